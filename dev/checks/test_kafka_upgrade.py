"""What earlier releases stored, under today's program."""

import gzip
import json
import subprocess
import tomllib
from base64 import b64decode

import duckdb
import pytest
from confluent_kafka.admin import NewTopic
from conftest import ROOT
from freeze import FOR_EVER, HOMES, LIVE, POLICIES, export, readings
from frozen import PREFIX, thaw_fleet, unpack
from k8s_node import free_port
from kafka_rig import eventually, fleet, table
from test_k8s_workloads import mosquitto

# Two homes' first 16 steps: 8 are decided, 4 more wait as observations, and 4 as readings. Ann chose
# `constant` after the 8th. Each record is its offset, its key and its value.
FIXTURE = ROOT / "dev/checks/fixtures/topics-v1.json.gz"


def test_a_fleet_of_0_1_0_goes_on_where_it_stopped(tmp_path):
    with fleet(tmp_path) as rig:
        rig.run("topics", "kafka.partitions=1")
        for topic, records in json.loads(gzip.decompress(FIXTURE.read_bytes())).items():
            written = []
            for offset, key, value in records:
                record = (b64decode(key), b64decode(value))
                # Bookmarks count offsets, so a repeat stands in for each transaction's marker.
                written += [record] * (offset + 1 - len(written) if topic == "observations" else 1)
            rig.produce(written, topic)

        worker = rig.start("serve --out archive")
        archived = tmp_path / "archive/windows/decisions"
        query = f"select user, step, state, action from '{archived}/**/*.parquet' order by user, step"
        eventually(lambda: any(archived.rglob("*.parquet")) and len(duckdb.sql(query).fetchall()) >= 32)
        assert '"constant" (the user\'s own)' in rig.run("user show ann")
        worker.stop()

        rows = duckdb.sql(query).fetchall()
        for own in [rows[:16], rows[16:]]:
            assert [step - own[0][1] for _, step, _, _ in own] == list(range(16))
        assert len(rows) == 32 and len({action for *_, action in rows[8:16]}) == 1
        assert len(rig.consume("actions")) == 32 and not rig.consume("dead-letters")


USERS = [*POLICIES["thermostat"], "erased", "fleets"]


def unpack_replayed(rig):
    """The folder of the frozen fleet that imports JSON, with its config under the rig's prefix."""
    kept = unpack("0.2.0", "replayed-fleet", rig.folder / "kept")
    for folder in list(kept.rglob(PREFIX)):
        folder.rename(folder.with_name(rig.prefix))
    (rig.folder / "fleet.toml").write_text((kept / "fleet.toml").read_text().replace(PREFIX, rig.prefix))
    rig.environment["ADAPARL_CONFIG"] = "fleet.toml"
    rig.settings += [FOR_EVER]
    return kept


def assert_each_step_once(rig, archive, steps):
    for data_set in ["actions", "decisions"]:
        query = f"""select user, count(*), count(distinct step), max(step) - min(step) + 1
            from '{archive}/windows/{data_set}/**/*.parquet' group by user order by user"""
        assert duckdb.sql(query).fetchall() == [
            (user, *[steps] * 3) for user in sorted(USERS) if user != "erased"
        ]
    rig.run(f"archive check {archive}")


def test_a_fleet_of_0_2_0_that_was_killed_between_snapshots_goes_on(tmp_path):
    with fleet(tmp_path) as rig:
        kept = unpack_replayed(rig)
        thaw_fleet(rig, "0.2.0", "replayed-fleet", {(kept / "place").read_text(): kept})
        for user, released in json.loads((kept / "exports.json").read_text()).items():
            now, then = export(rig, user)["decide"], released["decide"]
            assert now["last_step"] == then["last_step"], user
            counted = [sum(side["learner"]["information"]["counts"]["cells"]) for side in (now, then)]
            assert counted[0] == counted[1], user
            # Under any other policy, 0.2.0 modelled the rewards of the replayed steps in the paper's house.
            assert now["learner"]["q"] == then["learner"]["q"] or user not in ["schedule", "routine"], user

        worker = rig.start("serve")
        rig.produce(list(readings(USERS, range(31, 36))), "telemetry")
        decisions = rig.decisions(20 + 11 * 35)
        policies = {decision["user"]: decision["policy"] for decision in decisions}
        assert policies == {user: user for user in USERS} | {"erased": "adaparl", "fleets": "adaparl"}
        rig.wait_for_archivers()
        worker.stop()
        assert_each_step_once(rig, kept / "archive", 35)
        assert len(rig.consume("set-points")) == len(decisions) == 20 + 11 * 35


def test_a_fleet_of_0_2_0_keeps_its_comfort_and_outlives_a_key_of_another_release(tmp_path):
    with fleet(tmp_path) as rig:
        kept = unpack_replayed(rig)
        thaw_fleet(rig, "0.2.0", "replayed-fleet", {(kept / "place").read_text(): kept})
        for topic in ["infer-changelog", "decide-changelog"]:
            for message in [message for message in rig.consume(topic) if message.key() == b"\xffrules"]:
                rules = json.loads(message.value())
                rules["config"]["policy"]["newer"] = rules["newer"] = 1
                rig.produce([(message.key(), json.dumps(rules))], topic, message.partition())
        rig.run("user show fleets")
        rig.run("backup --out backup")
        worker = rig.start("serve")
        worker.wait_for("decide is ready")
        assert "No setting" in rig.run("config apply")
        assert set(tomllib.loads(rig.run("config show"))["thermostat"]["comfort"].values()) == {"pmv"}


def test_a_backup_of_0_2_0_is_restored(tmp_path):
    with fleet(tmp_path) as rig:
        kept = unpack_replayed(rig)
        rig.admin.create_topics([NewTopic(rig.topic("telemetry"), 3)])[rig.topic("telemetry")].result()
        assert "Restored 11 users" in rig.run(f"restore {kept}/backup", "kafka.partitions=3")
        worker = rig.start("serve --out archive")
        rig.produce(list(readings(USERS, range(21, 26))), "telemetry")
        assert {decision["policy"] for decision in rig.decisions(11 * 5)} == set(POLICIES["thermostat"])
        rig.wait_for_archivers()
        worker.stop()
        assert_each_step_once(rig, tmp_path / "archive", 5)


def test_a_nameless_backup_of_0_2_0_retires_no_other_fleet(tmp_path):
    with fleet(tmp_path) as rig, fleet(tmp_path) as other:
        other.run("topics")
        other.start("serve --out other").wait_for("decide is ready")
        other.processes[-1].stop()
        kept = unpack_replayed(rig)
        assert "OLD_PREFIX" in rig.run(f"restore {kept}/backup")
        assert "this one never did" in rig.run(f"retire {other.prefix} --accept-loss", status=2)


def test_a_grown_fleet_of_0_2_0_imports_the_backlog_from_before_its_backup(tmp_path):
    with fleet(tmp_path) as old, fleet(tmp_path) as new:
        kept = unpack_replayed(old)
        thaw_fleet(old, "0.2.0", "replayed-fleet", {(kept / "place").read_text(): kept})
        backlog = list(readings(USERS[:2], range(31, 36)))
        old.produce(backlog, "telemetry")
        del old.environment["ADAPARL_CONFIG"]
        old.run("backup --out backup")
        new.run("restore backup")
        new.start(
            "serve --stage import",
            f"kafka.import.topic={old.topic('telemetry')}",
            "kafka.import.fields.user=@key",
        )
        assert len(new.consume("sensor-events", len(backlog))) == len(new.consume("sensor-events"))


@pytest.fixture
def mqtt_port(tmp_path):
    port = free_port()
    with mosquitto(tmp_path, f"listener {port} 127.0.0.1\nallow_anonymous true"):
        yield port


def assert_guards_go_on(port):
    """In the frozen homes, a hand has set one dial, and a window of the other is open."""

    def retained(topic):
        listen = f"mosquitto_sub -h 127.0.0.1 -p {port} -t adaparl/{topic} -C 1 -W 60".split()
        return json.loads(subprocess.check_output(listen))

    assert [retained(f"{home}/status")["guard"] for home in ["held", "airing"]] == ["held", "paused"]
    assert retained("held/settings")["wake"] == "06:30"


def test_the_registry_and_the_guards_of_0_2_0_go_on(tmp_path, mqtt_port):
    with fleet(tmp_path) as rig:
        (tmp_path / "fleet.toml").write_text(f"{LIVE}mqtt.port = {mqtt_port}")
        rig.environment["ADAPARL_CONFIG"] = "fleet.toml"
        rig.settings += ["kafka.ticks=live", FOR_EVER]
        thaw_fleet(rig, "0.2.0", "live-fleet", {})
        homes = {row["name"]: row["has_token"] for row in table(rig.run("home list"))}
        assert homes == {"airing": "false", "by-http": "true", "held": "false"}
        rig.start("guard")
        assert_guards_go_on(mqtt_port)
        worker = rig.start("serve --stage infer,decide")
        last = {decision["user"]: decision for decision in rig.decisions(44)}
        assert last["airing"]["time_zone"] == "Asia/Tokyo"

        # Only the old record holds the canary. The temperatures that it ran with become the fleet's defaults.
        worker.wait_for('canary.policy is "routine" in the fleet')
        before, changes = tomllib.loads(rig.run("config show")), rig.run("config apply")
        assert [line.partition(":")[0] for line in changes.splitlines() if "->" in line] == [
            "canary.percent",
            "canary.policy",
        ]
        after = tomllib.loads(rig.run("config show"))
        assert (
            after == before | {"canary": {"percent": 0}}
            and after["archive"]["keep_decisions_days"] == "always"
        )
        assert isinstance(after["thermostat"]["comfort"]["relaxed"], list)


def test_a_live_folder_of_0_2_0_goes_on(tmp_path, mqtt_port):
    with fleet(tmp_path) as rig:
        folder = unpack("0.2.0", "live-folder", tmp_path / "live")
        (tmp_path / "home.toml").write_text(
            f'{LIVE}mqtt.port = {mqtt_port}\nhttp.listen = "127.0.0.1:0"\n{HOMES}'
        )
        rig.settings = []
        query = f"select count(*), count(distinct (user, step)) from '{folder}/windows/decisions/*.parquet'"
        [(before, _)] = duckdb.sql(query).fetchall()
        run = rig.start("run --config home.toml --out live")
        assert_guards_go_on(mqtt_port)
        assert '"routine" (the user\'s own)' in rig.run("user show airing --out live")
        assert "by-http,registry,true" in rig.run("home list --out live")
        run.stop()
        [(rows, distinct)] = duckdb.sql(query).fetchall()
        assert rows == distinct > before
        assert "No setting" in rig.run("config apply --config home.toml --out live")
        rig.run("archive check live")


def test_an_audit_of_0_2_0_merges_and_compares(adaparl, tmp_path):
    unpack("0.2.0", "audit", tmp_path / "old")
    adaparl("audit", "old", "--out", "merged")
    old, merged = (json.loads((tmp_path / name / "report.json").read_text()) for name in ["old", "merged"])
    for field in ["users", "steps", "leaks"]:
        assert merged["fleet"][field] == old["fleet"][field]
    adaparl("diff", "old", "merged")
