"""A vendor's platform team at work, with plain clients and the examples of docs/integrating.md."""

import json
import os
import shlex
import signal
import time
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import pytest
from confluent_kafka.admin import NewTopic
from kafka_rig import LISTEN, PROBES, START_MS, eventually, fleet, from_manual, table

PAGE = "integrating.md"
WORKER = "serve --stage infer,decide"


@pytest.fixture
def rig(tmp_path):
    with fleet(tmp_path) as rig:
        yield rig


def command(holding):
    """A command of the manual, without the program's name."""
    line = next(line for line in from_manual(PAGE, "sh", holding).splitlines() if holding in line)
    return shlex.join(shlex.split(line.partition(" >")[0], comments=True)[1:])


def rows(folder, columns="user, step, action", data_set="actions"):
    return duckdb.sql(
        f"select {columns} from '{folder}/windows/{data_set}/**/*.parquet' order by all"
    ).fetchall()


def their_topics(rig):
    """The manual's config, under this test's prefix."""
    text = from_manual(PAGE, "toml", "[kafka.import]")
    for name in ["telemetry", "set-points", "set-points-granted"]:
        text = text.replace(f'"{name}"', f'"{rig.topic(name)}"')
    (rig.folder / "vendor.toml").write_text(text)
    rig.environment["ADAPARL_CONFIG"] = "vendor.toml"
    rig.admin.create_topics([NewTopic(rig.topic("telemetry"), 3)])[rig.topic("telemetry")].result()
    rig.run("topics")


def their_reading(user, time, sensor, value):
    record = json.loads(from_manual(PAGE, "json", '"device"'))
    return json.dumps(record | {"ts": time, "home": user, "device": {"name": sensor}, "state": value})


def test_their_json_gives_the_actions_of_run_through_kills(rig):
    their_topics(rig)
    rig.settings += ["policy.name=adaparl"]
    recorded = table(rig.run("simulate", "sim.users=4", "sim.days=3"))
    recorded = sorted((row for row in recorded if row["sensor"]), key=lambda row: row["time"])
    columns = ["user", "time", "sensor", "value"]
    (rig.folder / "all.csv").write_text(
        "\n".join(",".join(row[key] for key in columns) for row in [{key: key for key in columns}, *recorded])
    )
    rig.run("run all.csv --no-audit --out run")

    rig.start("cloud")
    for third in range(3):
        worker = rig.start("serve --stage import,infer,decide")
        worker.wait_for("import is ready")
        part = recorded[third * len(recorded) // 3 : (third + 1) * len(recorded) // 3]
        # Keyed by something other than the home.
        rig.produce(
            [(f"gateway-of-{row['user']}", their_reading(*(row[key] for key in columns))) for row in part],
            "telemetry",
        )
        rig.consume("set-points", 700 * third + 200)
        worker.kill()
    rig.start("serve --stage import,infer,decide")
    expected = rows(rig.folder / "run")
    rig.consume("set-points", len(expected) - 4)
    messages = rig.consume("set-points")
    actions = [json.loads(message.value()) for message in messages]
    assert {tuple(action) for action in actions} == {("user", "step", "time", "action")}
    assert not any(message.headers() for message in messages)
    # The end of a file closes each home's last step, and a topic has no end.
    last = {user: step for user, step, _ in expected}
    found = sorted((action["user"], action["step"], action["action"]) for action in actions)
    assert [row for row in found if row[1] != last[row[0]]] == [
        row for row in expected if row[1] != last[row[0]]
    ]
    assert json.loads(rig.consume("set-points-granted", 1)[0].value())["value"] in range(55, 81)


def test_a_dead_letter_says_what_to_send_and_its_correction_counts(rig):
    their_topics(rig)
    rig.settings += ["kafka.ticks=live", "time_zone=UTC", "thermostat.step_seconds=1"]
    rig.start("serve --stage import,infer,decide")
    now = datetime.now(UTC).isoformat()
    readings = [("kitchen_motion", "on"), ("node_7", "on"), ("bed", "perhaps")]
    rig.produce([("a", their_reading("flat-4", now, *reading)) for reading in readings], "telemetry")
    rig.consume("dead-letters", 2)
    listed = rig.run("dead-letters list")
    assert "node_7" in listed and '"on" or "off"' in listed
    assert "Records sent again: 1" in rig.run(command("dead-letters replay --set"), status=2)
    [letter] = [line for line in rig.run("dead-letters list --json").splitlines() if line.startswith("{")]
    (rig.folder / "letters.jsonl").write_text(letter.replace("perhaps", "on"))
    rig.run(command("replay letters.jsonl"))
    assert "not been replayed: 0" in rig.run("dead-letters list")
    eventually(lambda: {"bed", "node_7"} <= {row["sensor"] for row in table(rig.run("readings"))})
    eventually(lambda: "node_7" in rig.run("user export flat-4") or "sleeping" in str(rig.decisions(1)))
    assert len(rig.consume("dead-letters")) <= 4 and "not been replayed: 0" in rig.run("dead-letters list")


def test_a_canary_is_audited_as_a_cohort_and_a_benchmark_changes_no_figure(rig):
    canary = from_manual(PAGE, "toml", "[canary]")
    (rig.folder / "canary.toml").write_text(canary.replace("percent = 5", "percent = 40"))
    rig.environment["ADAPARL_CONFIG"] = "canary.toml"
    rig.settings += ["sim.users=5", "sim.days=21"]
    rig.run("topics")
    rig.run("send")
    worker = rig.start("serve --out archive")
    rig.consume("decisions", 5 * 21 * 240)
    rig.wait_for_archivers()

    def audit(out):
        printed = rig.run(f"audit archive --out {out}")
        return printed, json.loads((rig.folder / out / "report.json").read_text())

    printed, before = audit("before")
    cohorts = {cohort["policy"]: cohort for cohort in before["fleet"]["policies"]}
    assert cohorts["schedule"]["leaks"] == 0 and cohorts["adaparl"]["leaks"] == cohorts["adaparl"]["users"]
    assert "Under adaparl" in printed and "`adaparl` leaks most" in before["findings"]["advice"][0]
    for _ in range(2):
        rig.run("bench --attach --name twice --users 30 --rate 100 --seconds 1 --warm-up 0")
    assert "bench~" not in rig.run("user list")
    assert any(message.key().startswith(b"bench~") for message in rig.consume("actions"))
    worker.stop()
    assert audit("after")[1]["fleet"] == before["fleet"]


def test_a_step_is_explained_and_its_readings_are_exported(rig):
    rig.run("topics")
    rig.start(f"{WORKER} --policy schedule")
    rig.live(["flat-4", "other"], range(8))
    step = rig.decisions(16)[2]
    at = step["time"].isoformat()
    told = rig.run(command("user explain").replace("2027-01-15T07:30", at))
    assert f"`{step['state']}`" in told and "bed (bed) said on" in told
    assert f"`schedule` chose {step['action']:.0f} °F, because the programme" in told
    day = datetime.fromtimestamp(START_MS / 1000, UTC).date()
    exported = rig.run(command("adaparl readings").replace("2027-01-10", str(day)))
    assert [row["user"] for row in table(exported)] == ["flat-4"] * 8
    (rig.folder / "flat-4.csv").write_text(exported)
    rig.run(command("adaparl run flat-4.csv"))


def test_a_live_fleet_shows_its_latency_and_takes_an_attached_benchmark(rig):
    rig.settings += ["kafka.ticks=live", "time_zone=UTC", "thermostat.step_seconds=2"]
    rig.run("topics")
    worker = rig.start(WORKER, LISTEN)
    rig.run("user set flat-4 --new --policy timer")
    rig.run("bench --attach --users 30 --rate 100 --seconds 1 --warm-up 0")
    rig.live(["flat-4"], range(1))
    eventually(lambda: worker.metric('action_latency_seconds_count{stage="decide"}'))
    eventually(
        lambda: 'last_action_age_seconds{stage="decide",partition=' in worker.ask(PROBES, "/metrics")[1]
    )
    assert [row["user"] for row in table(rig.run("user list"))] == ["flat-4"]


def slowed(bench):
    """Lets a benchmark's worker run for a tenth of each second."""
    children = Path(f"/proc/{bench.popen.pid}/task/{bench.popen.pid}/children")
    bench.wait_for("Offering")
    [worker] = map(int, children.read_text().split())
    while bench.popen.poll() is None and Path(f"/proc/{worker}").exists():
        for sent, seconds in [(signal.SIGSTOP, 1.8), (signal.SIGCONT, 0.2)]:
            if Path(f"/proc/{worker}").exists():
                os.kill(worker, sent)
                time.sleep(seconds)
    return bench


def test_the_gate_catches_a_slowed_worker_and_refuses_a_run_of_another_kind(rig):
    small = "bench --users 50 --age-days 2 --rate 200 --seconds 3 --warm-up 1"
    rig.run(f"{small} --out old")
    # So wide that a busy machine passes, and a worker that stands still for seconds does not.
    gate = "--baseline old/bench.json --tolerance 400"
    rig.run(f"{small} {gate} --out same")
    assert "p99" in slowed(rig.start(f"{small} {gate} --out slow")).exits(3)
    assert "policy" in rig.run(f"{small} {gate} --policy random", status=2)
