"""An operator's year, drawn at random and held to a small model after every operation.

    $(dev/python) dev/checks/operator_year.py [--seeds 30] [--first 0] [--operations 25]

Model-based testing: the fleet imports a vendor's readings while it is configured, enrolled in, erased from,
backed up, restored, rotated, compacted, restarted and killed. A quiet twin reads the same topic and gets the same settings and erasures,
and nothing else happens to it. The homes are simulated.
"""

import argparse
import json
import random
import shutil
import sys
import tempfile
import time
import tomllib
import traceback
from collections import Counter, defaultdict
from contextlib import ExitStack, redirect_stdout
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import duckdb
from confluent_kafka import ConsumerGroupTopicPartitions
from kafka_rig import START_MS, STEP_MS, decode, eventually, fleet, own_brokers, table

SENSORS = ["bed", "kitchen_motion", "sofa", "front_door"]
COMPACTED = ["infer-changelog", "decide-changelog", "homes", "guard-changelog"]
DAY_MS = 86_400_000
# Each key's default, and the values that a config may give it.
APPLIED = {
    "policy.name": ["schedule", "adaparl", "none", "routine"],
    "policy.wake": ["07:00", "05:30", "09:00"],
    "learner.alpha": [0.01, 0.2, 0.5],
    "canary.percent": [0, 30, 100],
}


@dataclass
class Backup:
    folder: str
    # The readings that it certainly reflects.
    imported: Counter
    homes: set
    # A change of settings or of the key since then would be lost with a restore, and the twin would differ.
    is_current: bool = True


def query(archive, data_set, columns):
    files = [str(path) for path in Path(archive, "windows", data_set).rglob("*.parquet")]
    try:
        return duckdb.execute(f"select {columns} from read_parquet(?)", [files]).fetchall() if files else []
    except duckdb.IOException:  # A file was merged away.
        return query(archive, data_set, columns)


def rows(archive, data_set):
    private = ", state, policy, mi_bits" if data_set == "decisions" else ""
    return query(archive, data_set, "user, step, action" + private)


def settle(rig, vendor, has_homes=False):
    """Waits until every stage has dealt with all of its input."""

    def has_caught_up(group, owner, topic):
        asked = ConsumerGroupTopicPartitions(rig.topic(group))
        found = rig.admin.list_consumer_group_offsets([asked])[rig.topic(group)].result().topic_partitions
        offsets = {each.partition: each.offset for each in found if each.topic == owner.topic(topic)}
        partitions = rig.admin.list_topics(owner.topic(topic), 30).topics[owner.topic(topic)].partitions
        return all(offsets.get(number, 0) >= owner.end(topic, number) for number in partitions)

    stages = [
        ("import", vendor, "telemetry"),
        *[("import", vendor, "vendors-homes")] * has_homes,
        ("infer", rig, "sensor-events"),
        ("decide", rig, "observations"),
    ]
    for stage in [*stages, ("archive-decisions", rig, "decisions")]:
        eventually(lambda stage=stage: has_caught_up(*stage))


class Year:
    def __init__(self, folder: Path, seed: int, stack: ExitStack, address: str | None) -> None:
        self.folder, self.stack, self.random = folder, stack, random.Random(seed)
        self.address = address
        self.users = [f"home-{number}" for number in range(8)]
        self.step, self.key = 0, "5a" * 32
        self.sent, self.erased, self.homes, self.policies = Counter(), set(), set(), {}
        self.backups, self.archives, self.earlier = [], [], []
        # What earlier fleets have imported, and whether a restore has gone back in time and so repeats steps.
        self.imported, self.has_gone_back = Counter(), False

        self.vendor = self.new_rig()
        self.vendor.create("telemetry", 3)
        self.common = [f"kafka.import.topic={self.vendor.topic('telemetry')}"]
        self.applied, self.enrolled = {"policy.name": "adaparl"}, set()
        self.has_homes = self.random.random() < 0.5
        if self.has_homes:
            self.vendor.create("vendors-homes", 2)
            self.common.append(f"kafka.import.settings_topic={self.vendor.topic('vendors-homes')}")
            self.tell(dict.fromkeys(self.users, "{}"))
        self.has_own_topics = self.random.random() < 0.5
        self.twin = self.new_rig(*self.common, "kafka.partitions=1")
        self.fleet = self.new_fleet()
        for rig in [self.twin, self.fleet]:
            rig.run("topics")
            rig.run("config apply", *self.as_flags(self.applied))
        self.twin_worker = self.twin.start("serve --out twin")
        self.serve_in_a_new_archive()

    def new_rig(self, *settings):
        rig = self.stack.enter_context(fleet(self.folder, self.address))
        rig.settings += settings
        rig.environment["ADAPARL_KEY"] = self.key
        return rig

    def new_fleet(self):
        own = ["kafka.actions_format=json"] + [
            f"kafka.{kind}_topic={self.vendor.topic(kind)}" for kind in ["actions", "controls"]
        ]
        partitions = f"kafka.partitions={self.random.randint(1, 5)}"
        return self.new_rig(*self.common, partitions, *(own if self.has_own_topics else []))

    def serve(self):
        given = self.as_flags(self.applied) if self.random.random() < 0.5 else []
        self.worker = self.fleet.start(f"serve --out {self.archives[-1]}", *given)

    def serve_in_a_new_archive(self):
        self.archives.append(self.folder / f"archive-{len(self.archives)}")
        self.serve()

    @staticmethod
    def as_flags(settings):
        return [f"{key}={value}" for key, value in settings.items()]

    def tell(self, homes):
        self.vendor.produce(list(homes.items()), "vendors-homes")
        self.enrolled |= set(homes)

    def known(self):
        return ({user for user, *_ in self.sent} | self.enrolled) - self.erased

    def someone(self):
        known = sorted({user for user, *_ in self.sent} - self.erased)
        return self.random.choice(known) if known else None

    # The operations.

    def send(self):
        """Erased homes go on sending, with dates before their erasure. Now and then a date or a value is wrong."""
        records = []
        for _ in range(self.random.randint(3, 30)):
            self.step += 1
            for user in self.random.sample(self.users, 5):
                reading = {
                    "user": user,
                    "time": START_MS + self.step * STEP_MS,
                    "sensor": self.random.choice(SENSORS),
                }
                self.sent[tuple(reading.values())] += 1
                records.append((user, json.dumps(reading | {"value": self.random.random() < 0.6})))
                if user not in self.erased and self.random.random() < 0.02:
                    records.append((user, json.dumps(reading | {"value": "perhaps"})))
        if (user := self.someone()) and self.random.random() < 0.3:
            misdated = {"user": user, "time": START_MS + self.step * STEP_MS + 100 * DAY_MS, "sensor": "bed"}
            self.sent[tuple(misdated.values())] += 1
            records.insert(len(records) // 2, (user, json.dumps(misdated | {"value": True})))
        self.vendor.produce(records, "telemetry")

    def kill(self):
        self.send()
        time.sleep(self.random.uniform(0.8, 1.5))
        self.worker.kill()
        self.serve()

    def restart(self):
        self.send()
        self.stop()
        self.serve()

    def stop(self):
        self.worker.wait_for("the archive is")
        self.worker.wait_for(" is ready")
        self.worker.stop()

    def rotate(self):
        self.key = f"{self.random.getrandbits(256):064x}"
        for rig in [self.fleet, self.twin]:
            rig.environment["ADAPARL_KEY"] = self.key
        old = self.worker
        self.serve()
        self.worker.wait_for("decide is ready" if self.random.random() < 0.5 else "the archive is")
        (old.stop if self.random.random() < 0.5 else old.kill)()
        self.twin_worker.wait_for(" is ready")
        self.twin_worker.stop()
        self.twin_worker = self.twin.start("serve --out twin")
        self.outdate_backups()

    def outdate_backups(self):
        for backup in self.backups:
            backup.is_current = False

    def set(self):
        if user := self.someone():
            self.policies[user] = self.random.choice(["random", "schedule", "none", "fixed"])
            for rig in [self.fleet, self.twin]:
                rig.run(f"user set {user} --policy {self.policies[user]}")
            self.outdate_backups()

    def apply(self):
        """A whole config, in which each key may be left out, while the worker runs or is down."""
        drawn = {
            key: self.random.choice(values)
            for key, (_, *values) in APPLIED.items()
            if self.random.random() < 0.6
        }
        self.applied = drawn | ({"canary.policy": "random"} if "canary.percent" in drawn else {})
        if is_down := self.random.random() < 0.3:
            self.worker.kill()
        self.twin.run("config apply", *self.as_flags(self.applied))
        self.fleet.run("config apply", *self.as_flags(self.applied))
        if is_down:
            self.serve()
        self.outdate_backups()

    def start_a_stray_worker(self):
        assert "config apply" in self.fleet.run("serve --policy follow", status=2)

    def enrol(self):
        """A new home or, through the vendor's topic, also a change or a removal."""
        user = self.someone()
        if self.has_homes and user and self.random.random() < 0.6:
            keys = {"policy": {"name": self.random.choice(["timer", "fixed"])}, "time_zone": "Asia/Tokyo"}
            self.tell({user: self.random.choice([json.dumps(keys), None])})
            self.outdate_backups()
            return
        self.users.append(user := f"home-{len(self.users)}")
        self.enrolled.add(user)
        for rig in [self.fleet, self.twin]:
            rig.run(f"user set {user} --new")
        self.outdate_backups()

    def register(self):
        if user := self.someone():
            self.fleet.run(f"home add {user}")
            self.twin.run(f"user set {user} --new")
            if self.has_homes:
                self.outdate_backups()
            self.homes.add(user)

    def erase(self, user=None, status=0):
        if not (user := user or self.someone()):
            return
        if user in self.homes:
            self.fleet.run(f"home remove {user}")
            self.homes.discard(user)
        said = self.fleet.run(f"user erase {user}", status=status)
        self.erased.add(user)
        if "rows are gone" in said:
            self.check_no_rows_of(user)
        self.twin.run(f"user erase {user}")
        self.users.append(f"home-{len(self.users)}")
        if self.has_homes:
            self.tell({self.users[-1]: "{}"})

    def erase_while_stopped(self):
        self.stop()
        self.erase()
        self.serve()

    def back_up(self, while_importing=True):
        backup = Backup(f"backup-{len(self.backups)}", self.sent.copy(), self.homes.copy())
        if while_importing:
            self.send()
            time.sleep(self.random.uniform(0.5, 1.2))
        self.fleet.run(f"backup --out {backup.folder}")
        self.backups.append(backup)

    def grow(self):
        """As the manual has it. The old fleet may have been killed, with rows that it has not archived."""
        self.imported = self.sent.copy()
        self.send()
        time.sleep(self.random.uniform(0, 2))
        if self.random.random() < 0.5:
            self.stop()
        self.worker.kill()
        self.back_up(while_importing=False)
        self.backups[-1].imported = self.imported
        self.replace_fleet(self.backups[-1], "")

    def recover(self):
        """Goes back to an earlier backup, and imports again from there."""
        if backups := [backup for backup in self.backups if backup.is_current]:
            self.worker.kill()
            backup = self.random.choice(backups)
            self.imported, self.homes, self.has_gone_back = backup.imported, backup.homes - self.erased, True
            self.replace_fleet(backup, "--accept-loss")

    def replace_fleet(self, backup, flags):
        old, self.fleet = self.fleet, self.new_fleet()
        if self.random.random() < 0.4:
            self.interrupt_a_restore(backup)
        else:
            self.fleet.run(f"restore {backup.folder}")
        self.earlier.append(old)
        if self.random.random() < 0.3 and (listed := table(self.fleet.run("user list"))):
            settle(self.twin, self.vendor, self.has_homes)
            self.erase(self.random.choice(listed)["user"], status=1)
        self.fleet.run(f"retire {old.prefix} {flags}")
        self.serve_in_a_new_archive()

    def interrupt_a_restore(self, backup):
        restore = self.fleet.start(f"restore {backup.folder}")
        eventually(
            lambda: self.fleet.topic("sensor-events") in self.fleet.admin.list_topics(timeout=30).topics
        )
        time.sleep(self.random.uniform(0, 0.5))
        restore.kill()
        again = self.fleet.start(f"restore {backup.folder}")
        assert again.popen.wait() == 0 or "a fleet which has run" in again.log.read_text()

    def stage(self):
        """Nothing that is done to a copy reaches production."""
        if self.backups and (user := self.someone()):
            copy = self.new_rig(*self.common, "kafka.partitions=1")
            copy.settings += ["kafka.actions_format=json"] * self.has_own_topics
            copy.run(f"restore {self.backups[-1].folder}")
            copy.run(f"user set {user} --new --policy timer")
            copy.run("config apply --policy follow")
            assert "has not been retired" in copy.run(
                f"user erase {user} --out {self.archives[-1]}", status=1
            )

    def stray(self):
        self.fleet.produce([("stray", self.random.choice(["hello", "{}", '{"version":"3"}']))], "fleet")

    def compact(self):
        for topic in COMPACTED:
            self.fleet.configure(topic, {"segment.ms": "1500", "min.cleanable.dirty.ratio": "0.01"})
        # A new worker writes often at first.
        self.restart()
        self.fleet.run(f"archive compact {self.archives[-1]}")

        def holds_anyone_erased(topic):
            kept = [(message.key() or b"", message.value()) for message in self.fleet.consume(topic)]
            return any(key.decode(errors="replace") in self.erased and value for key, value in kept)

        eventually(lambda: not any(holds_anyone_erased(topic) for topic in COMPACTED))

    OPERATIONS = (
        *[send, kill, erase, apply] * 2,
        *[enrol, start_a_stray_worker],
        *[restart, rotate, set, register, erase_while_stopped, back_up, grow, recover, stage, stray, compact],
    )

    # The model.

    def check(self):
        for rig in [self.twin, self.fleet]:
            settle(rig, self.vendor, self.has_homes)
        self.check_readings()
        self.check_rows()
        self.check_actions()
        self.check_people()
        self.check_settings()

    def check_settings(self):
        """The settings in force are the last ones applied."""
        shown = tomllib.loads(self.fleet.run("config show"))
        for key, (default, *_) in APPLIED.items():
            table, name = key.split(".")
            assert shown[table][name] == self.applied.get(key, default), key

    def check_readings(self):
        """Every reading counts once."""
        events = [
            decode("private/sensor-event", message.value()) for message in self.fleet.consume("sensor-events")
        ]
        found = Counter(
            (event["user"], round(event["time"].timestamp() * 1000), event["body"]["sensor"])
            for event in events
            if "sensor" in event["body"]
        )
        assert not found - (self.sent - self.imported), "readings were imported twice"
        # A backup that ran beside the import may reflect more than `imported`. The rows show any that are lost.
        assert self.earlier or found == self.sent, "readings were lost"

    def check_rows(self):
        """The archives hold the rows of the quiet twin."""
        for data_set in ["decisions", "actions"]:

            def agree(data_set=data_set):
                self.expected = Counter(rows(self.folder / "twin", data_set))
                self.found = Counter(row for archive in self.archives for row in rows(archive, data_set))
                if self.has_gone_back:
                    return set(self.found) == set(self.expected)
                return self.found == self.expected

            # Files are being merged, erased from and written.
            deadline = time.monotonic() + 20
            while not agree():
                missing, extra = self.expected - self.found, self.found - self.expected
                assert time.monotonic() < deadline, (
                    f"{data_set}: {list(missing)[:3]} missing, {list(extra)[:3]} extra"
                )
                time.sleep(0.2)
        assert all(step * STEP_MS <= START_MS + (self.step + 1) * STEP_MS for _, step, _ in self.found)
        for user in self.erased:
            self.check_no_rows_of(user)

    def check_no_rows_of(self, user):
        for archive in self.archives:
            assert not [
                row for kind in ["actions", "decisions"] for row in rows(archive, kind) if row[0] == user
            ]

    def check_actions(self):
        """The cloud gets each step once, and one sample of it even from aborted transactions."""
        owner, read = self.fleet, lambda value: decode("public/action", value)
        if self.has_own_topics:
            owner, read = self.vendor, json.loads
        samples = defaultdict(set)
        for action in [
            read(message.value()) for message in owner.consume("actions", isolation="read_uncommitted")
        ]:
            samples[action["user"], action["step"]].add(action["action"])
        assert all(len(values) == 1 for values in samples.values()), "a step has a second sample"
        committed = [read(message.value()) for message in owner.consume("actions")]
        steps = Counter((action["user"], action["step"]) for action in committed)
        assert self.has_gone_back or set(steps.values()) <= {1}, "a step was released twice"

    def check_people(self):
        """Commands that exited 0 did what they said, and an erased person is in no place that we manage."""
        fleet, known = self.fleet, self.known()
        assert {row["user"] for row in table(fleet.run("user list"))} == known
        assert {row["name"] for row in table(fleet.run("home list"))} == self.homes
        if own := sorted(known & set(self.policies)):
            user = self.random.choice(own)
            assert f'policy: "{self.policies[user]}" (the user' in fleet.run(f"user show {user}")
        if self.erased:
            user = self.random.choice(sorted(self.erased))
            [(_, at, _), *_] = [reading for reading in self.sent if reading[0] == user]
            at = datetime.fromtimestamp(at / 1000 + 1800, UTC).isoformat()
            asked = [f"user export {user}", f"user explain {user} --at {at}", f"readings --user {user}"]
            fleet.run(self.random.choice(asked), status=2)
            assert f'"{user}"' not in fleet.run("dead-letters list")
        topics = fleet.admin.list_topics(timeout=30).topics
        for old in self.earlier if self.erased else []:
            for topic in [topic for topic in COMPACTED if old.topic(topic) in topics]:
                last = {message.key(): message.value() for message in old.consume(topic)}
                assert not any(last.get(user.encode()) for user in self.erased), (
                    f"{old.topic(topic)} has them"
                )


def live_a_year(folder: Path, seed: int, operations: int, first=(), address=None) -> None:
    with ExitStack() as stack:
        year = Year(folder, seed, stack, address)
        drawn = [year.random.choice(Year.OPERATIONS) for _ in range(operations)]
        for number, operation in enumerate([Year.send, *first, *drawn]):
            print(f"seed {seed}, operation {number}: {operation.__name__}", file=sys.stderr, flush=True)
            operation(year)
            year.check()
        year.stop()
        for archive in year.archives:
            year.fleet.run(f"archive check {archive}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--operations", type=int, default=25)
    options, failed = parser.parse_args(), []
    for seed in range(options.first, options.first + options.seeds):
        folder = Path(tempfile.mkdtemp(prefix=f"year-{seed}-"))
        try:
            with (
                open(folder / "logs", "w") as logs,
                redirect_stdout(logs),
                own_brokers(folder / "kafka") as address,
            ):
                live_a_year(folder, seed, options.operations, address=address)
        except AssertionError:
            traceback.print_exc()
            print(f"seed {seed} failed: {folder} has its logs", flush=True)
            failed.append(seed)
        else:
            shutil.rmtree(folder)
    print(f"{options.seeds - len(failed)} of {options.seeds} seeds passed")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
