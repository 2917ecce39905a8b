"""A vendor's compacted topic of homes, and settings where they meet crashes, restores and other releases."""

import json
import time
import tomllib

import pytest
from kafka_rig import START_MS, STEP_MS, decode, eventually, fleet, table

WORKER = "serve --stage import,infer,decide"


@pytest.fixture
def rig(tmp_path):
    """Live ticks with steps of two seconds."""
    with fleet(tmp_path) as rig:
        rig.create("vendors-homes", 3)
        rig.create("telemetry", 2)
        rig.settings += [
            "kafka.ticks=live",
            "time_zone=UTC",
            "thermostat.step_seconds=2",
            f"kafka.import.settings_topic={rig.topic('vendors-homes')}",
            f"kafka.import.topic={rig.topic('telemetry')}",
        ]
        rig.run("topics")
        yield rig


def enrol(rig, homes):
    rig.produce(
        [(name, None if keys is None else json.dumps(keys)) for name, keys in homes.items()], "vendors-homes"
    )


def outcomes(rig):
    return {row["name"]: row["outcome"] for row in table(rig.run("home outcomes").replace(": ", " "))}


def stepping(rig):
    """The last decision of each home that has a step in the next few seconds."""
    start = time.time() * 1000

    def since(delay):
        decisions = [decode("private/decision", message.value()) for message in rig.consume("decisions")]
        return {row["user"]: row for row in decisions if row["time"].timestamp() * 1000 > start + delay}

    eventually(lambda: since(6000))
    return since(2000)


def test_the_topic_enrols_changes_and_removes_homes_and_each_record_has_an_outcome(rig):
    enrol(rig, {"ann": {"time_zone": "Asia/Tokyo", "policy": {"name": "timer"}}, "bob": {}, "cy": {}})
    enrol(rig, {"cy": {"policy": {"wkae": "06:00"}}, "di": {"policy": {"bed": "07:00"}}, "ed": [1]})
    rig.produce([(None, "{}")], "vendors-homes", partition=0)
    reading = {"time": int(time.time() * 1000), "sensor": "bed", "value": True}
    rig.produce([(user, json.dumps(reading | {"user": user})) for user in ["bob", "test-rig"]], "telemetry")
    rig.start(WORKER).wait_for("decide is ready")
    homes = stepping(rig)
    assert {user: (row["policy"], row["time_zone"], row["state"] is None) for user, row in homes.items()} == {
        "ann": ("timer", "Asia/Tokyo", True),
        "bob": ("schedule", None, False),
        "cy": ("schedule", None, True),
    }
    assert "not enrolled" in rig.run("dead-letters list")
    found = outcomes(rig)
    assert [found.pop(name) for name in ["ann", "bob"]] == ["enrolled"] * 2
    assert list(found.values()) == ["refused"] * 4 and "policy.wkae" in rig.run("home outcomes cy")

    rig.run("user set ann --policy constant")
    enrol(rig, {"ann": {"policy": {"name": "random"}}, "bob": None})
    eventually(lambda: outcomes(rig)["bob"] == "removed")
    homes = stepping(rig)
    assert (
        set(homes) == {"ann", "cy"}
        and homes["ann"]["policy"] == "constant"
        and homes["ann"]["time_zone"] != "Asia/Tokyo"
    )
    assert "last step: none" not in rig.run("user show bob")


def test_an_erasure_ends_an_enrolment_until_a_later_record_also_after_a_restore(rig, tmp_path):
    enrol(rig, {"ann": {}, "bob": {}})
    worker = rig.start(WORKER)
    eventually(lambda: len(outcomes(rig)) == 2)
    rig.run("backup --out backup")
    enrol(rig, {"ann": {"policy": {"wake": "06:00"}}, "cy": {}})
    eventually(lambda: len(outcomes(rig)) == 3)
    rig.run("user erase ann cy")
    assert set(stepping(rig)) == set(outcomes(rig)) == {"bob"}
    worker.stop()

    with fleet(tmp_path) as new:
        new.settings.remove("kafka.ticks=log")
        new.run("restore backup")
        new.start(WORKER).wait_for("import is ready")
        assert set(stepping(new)) == set(outcomes(new)) == {"bob"}
        enrol(rig, {"ann": {}})
        eventually(lambda: "ann" in outcomes(new))
        assert set(stepping(new)) == {"ann", "bob"}


def test_ten_thousand_homes_run_from_the_topic_alone(rig):
    rig.settings = [setting for setting in rig.settings if "import.topic" not in setting]
    rig.settings.append("thermostat.step_seconds=20")
    enrol(rig, {f"home-{n}": {"policy": {"wake": f"0{5 + n % 4}:30"}} for n in range(10_000)})
    rig.start(WORKER)
    eventually(lambda: len({message.key() for message in rig.consume("actions")}) == 10_000)
    assert not rig.consume("dead-letters")


def test_only_the_topic_in_force_says_what_a_home_has(rig):
    def zone():
        return stepping(rig)["ann"]["time_zone"]

    rig.create("other-homes", 1)
    enrol(rig, {"ann": {"time_zone": "Asia/Tokyo"}})
    rig.produce([("ann", json.dumps({"time_zone": "Europe/Oslo"}))], "other-homes")
    rig.start(WORKER).wait_for("decide is ready")
    rig.run("config apply", f"kafka.import.settings_topic={rig.topic('other-homes')}")
    assert zone() == "Europe/Oslo"
    rig.run("config apply")
    assert "settings_topic" in rig.run("home add ann", "homes.ann.time_zone=UTC", status=2)
    rig.run("home add ann")
    rig.run("home remove ann")
    assert zone() == "Asia/Tokyo"


def test_a_running_worker_starts_to_import_when_a_topic_is_applied(tmp_path):
    with fleet(tmp_path) as rig:
        rig.run("topics")
        rig.start("serve").wait_for("decide is ready")
        topic = f"kafka.import.topic={rig.topic('telemetry')}"
        assert "does not exist" in rig.run("config apply", topic, status=2)
        rig.create("telemetry", 1)
        rig.run("config apply", topic)
        readings = [
            {"user": "ann", "time": START_MS + n * STEP_MS, "sensor": "bed", "value": True} for n in range(3)
        ]
        rig.produce([("ann", json.dumps(reading)) for reading in readings], "telemetry")
        assert rig.decisions(2)


def test_a_crash_is_replayed_under_the_settings_that_its_steps_had(tmp_path):
    def learner(kills):
        with fleet(tmp_path) as rig:
            rig.settings.append("kafka.snapshot_every=1000")
            rig.run("topics")
            for round_number, alpha in enumerate([0.5, 0.1, 0.9]):
                rig.run("config apply --policy none", f"learner.alpha={alpha}")
                worker = rig.start("serve --stage infer,decide")
                rig.live(["ann"], range(10 * round_number, 10 * round_number + 10))
                rig.decisions(10 * round_number + 10)
                worker.kill() if kills else worker.stop()
            return json.loads("{" + rig.run("user export ann").partition("{")[2])["decide"]["learner"]

    assert learner(kills=True) == learner(kills=False)


def test_going_live_after_a_replay_keeps_the_temperatures_and_the_history(tmp_path):
    with fleet(tmp_path) as rig:
        rig.run("topics")
        rig.start("serve").wait_for("decide is ready")
        rig.processes[-1].stop()
        before = tomllib.loads(rig.run("config show"))
        assert "No setting" in rig.run("topics --amend")
        assert "time_zone must be given" in rig.run("config apply", "kafka.ticks=live", status=2)
        rig.run("config apply", "kafka.ticks=live", "time_zone=Europe/Oslo")
        after = tomllib.loads(rig.run("config show"))
        assert after["thermostat"] == before["thermostat"] and after["thermostat"]["heating"]["awake"] == 70
        assert after["archive"]["keep_decisions_days"] == "always"
