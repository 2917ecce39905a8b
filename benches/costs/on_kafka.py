"""The stages on a backlog, and the commands of a fleet."""

import json
import random
from collections.abc import Iterator

from confluent_kafka.admin import NewTopic
from harness.broker import PARTITIONS

from .case import STEPS_A_DAY, Case, Measure
from .fleet import START_MS, STEP_MS, SWITCHES, Body, Fleet, home_names, reading
from .process import Cost

BACKLOG_HOMES, RESTARTED_HOMES, STORED_HOMES = 2_000, 20_000, 100_000


def send(case: Case) -> Cost:
    fleet, homes = Fleet(case, "backlog"), case.sized(BACKLOG_HOMES)
    fleet.run("topics")
    return fleet.run("send", f"--set=sim.users={homes}", "--set=sim.days=1", units=homes * STEPS_A_DAY)


def infer(case: Case) -> Cost:
    steps, fleet = case.measured(send).units, Fleet(case, "backlog")
    records = fleet.records_in("sensor-events")
    with fleet.start("serve", "--stage=infer") as worker:
        worker.wait_for_records("infer", records)
        return worker.stop(steps)


def after(earlier: Measure, stage: str, *command: str) -> Measure:
    """A stage that reads the record that `earlier` wrote for each step."""

    def measure(case: Case) -> Cost:
        steps = case.measured(earlier).units
        with Fleet(case, "backlog").start(*command) as worker:
            worker.wait_for_records(stage, steps)
            return worker.stop(steps)

    return measure


decide = after(infer, "decide", "serve", "--stage=decide")
archive = after(decide, "archive-", "serve", "--stage=archive", "--out=archive")
cloud = after(decide, "cloud", "cloud")


def import_json(case: Case) -> Cost:
    homes, rounds = home_names(case.sized(3_000)), 100
    topic = f"{Fleet(case, 'import').prefix}.telemetry"
    fleet = Fleet(case, "import", f"kafka.import.topic={topic}")
    fleet.broker.admin.create_topics([NewTopic(topic, PARTITIONS)])[topic].result()
    fleet.run("topics")

    def messages() -> Iterator[tuple[str, bytes]]:
        for number in range(rounds):
            said = {"sensor": SWITCHES[number % len(SWITCHES)], "value": ["on", "off"][number % 2]}
            for home in homes:
                yield home, json.dumps({"time": START_MS + 60_000 * number, "user": home} | said).encode()

    fleet.produce("telemetry", messages())
    with fleet.start("serve", "--stage=import") as worker:
        worker.wait_for_records("import", rounds * len(homes))
        return worker.stop(rounds * len(homes))


def restarted(fleet: Fleet, homes: list[str], readings: list[Body], units: int) -> Cost:
    """A worker that restores the homes, takes the readings of each, and decides their second step."""
    fleet.first_step(homes)
    fleet.send_step(homes, 1, readings)
    with fleet.start("serve", "--stage=infer,decide") as worker:
        worker.wait_for_records("decide", len(homes))
        return worker.stop(units)


def restart(choices: int) -> Measure:
    """Each of a home's four times is one of `choices`, five minutes apart."""

    def measure(case: Case) -> Cost:
        fleet, homes = Fleet(case, f"times-{choices}"), home_names(case.sized(RESTARTED_HOMES))
        draws, earliest_hours = random.Random(1), {"wake": 5, "bed": 20, "weekend_wake": 6, "weekend_bed": 20}

        def clock(hour: int) -> str:
            return json.dumps("{:02}:{:02}".format(*divmod(60 * hour + 5 * draws.randrange(choices), 60)))

        def settings() -> Body:
            keys = {f"policy.{key}": clock(hour) for key, hour in earliest_hours.items()}
            return "adaparl.Settings", {"keys": keys}

        fleet.run("topics")
        fleet.send_events(([home], START_MS - STEP_MS // 2, settings()) for home in homes)
        return restarted(fleet, homes, [], len(homes))

    return measure


def readings_with_role(role: str | None) -> Measure:
    def measure(case: Case) -> Cost:
        fleet, homes = Fleet(case, f"role-{role or 'guessed'}"), home_names(case.sized(RESTARTED_HOMES))
        readings = [reading(SWITCHES[0], role, place % 2 == 0) for place in range(10)]
        fleet.run("topics")
        return restarted(fleet, homes, readings, len(readings) * len(homes))

    return measure


def backup(case: Case) -> Cost:
    fleet, homes = Fleet(case, "stored"), home_names(case.sized(STORED_HOMES))
    fleet.run("topics")
    fleet.first_step(homes)
    return fleet.run("backup", "--out=backup", units=len(homes))


def restore(case: Case) -> Cost:
    return Fleet(case, "restored").run("restore", "backup", units=case.measured(backup).units)


def user_list(case: Case) -> Cost:
    return Fleet(case, "stored").run("user", "list", units=case.measured(backup).units)
