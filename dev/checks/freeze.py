"""Has a release write everything that it stores, as the fixtures that later releases must open.

    CHECKED_BINARY=path/to/the/release/adaparl $(dev/python) dev/checks/freeze.py 0.2.0

Run it once for each release, and never again for that one. All lives in it are simulated.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from confluent_kafka.admin import NewTopic
from frozen import FIXTURES, PREFIX, freeze_fleet, pack
from k8s_node import free_port
from kafka_rig import START_MS, STEP_MS, eventually, fleet, own_brokers
from test_k8s_workloads import mosquitto

POLICIES = {
    "thermostat": [
        "none",
        "random",
        "fixed",
        "adaparl",
        "constant",
        "routine",
        "shield",
        "schedule",
        "timer",
        "follow",
    ],
    "classroom": ["none", "random", "fixed", "adaparl", "constant", "routine", "shield"],
}
# Kafka's retention goes by the records' timestamps, which a thawed fleet keeps.
FOR_EVER = "kafka.retention_days=36500"

REPLAYED = f"""time_zone = "Europe/Berlin"
thermostat.unit = "C"
sensors.node_7 = "living"
policy.name = "adaparl"

[kafka]
actions_format = "json"
actions_topic = "{PREFIX}.set-points"
controls_topic = "{PREFIX}.set-points-granted"
import.topic = "{PREFIX}.telemetry"
"""

LIVE = """time_zone = "Europe/Berlin"
thermostat.unit = "C"
thermostat.step_seconds = 2
mqtt.host = "127.0.0.1"
"""

HOMES = """[homes.held]
zigbee2mqtt = "held"
discovery = "homeassistant"
thermostat = { mode = "apply", device = "trv", hold_minutes = 0 }

[homes.airing]
zigbee2mqtt = "airing"
time_zone = "Asia/Tokyo"
thermostat = { mode = "apply", device = "trv", devices = ["second"], windows = ["window"] }
"""


def readings(users, steps):
    """One reading a step for each user, as a vendor's topic has them."""
    sensors = ["bed", "kitchen_motion", "node_7"]
    for step in steps:
        for user in users:
            reading = {"sensor": sensors[step // 5 % 3], "value": step % 4 != 3}
            yield user, json.dumps(reading | {"user": user, "time": START_MS + step * STEP_MS})


def export(rig, user):
    printed = rig.run(f"user export {user}")
    return json.JSONDecoder().raw_decode(printed[printed.index("{") :])[0] | {"decisions": []}


def snapshots(folder, address, out):
    """Both stages' snapshots under every policy, each beside what `user export` made of it."""
    for app, policies in POLICIES.items():
        with fleet(folder, address) as rig:
            days = 30 if app == "thermostat" else 3
            rig.settings += [f"app={app}", f"sim.users={len(policies)}", f"sim.days={days}"]
            rig.settings += ["sim.classroom.signal=features", "policy.delay_days=7"]
            rig.run("topics")
            letter = "H" if app == "thermostat" else "P"
            users = [f"{letter}{number + 1}" for number in range(len(policies))]
            for user, policy in zip(users, policies, strict=True):
                rig.run(
                    f"user set {user} --new --policy {policy}", "policy.wake=06:30", "policy.delay_days=7"
                )
            rig.run("send")
            worker = rig.start("serve --stage infer,decide")
            worker.wait_for("decide is ready")
            for user in users:
                rig.run(f"user set {user}", "time_zone=Europe/Berlin")
            worker.stop()
            for stage in ["infer", "decide"]:
                last = {message.key(): message.value() for message in rig.consume(f"{stage}-changelog")}
                for user, policy in list(zip(users, policies, strict=True))[
                    : None if stage == "decide" else 1
                ]:
                    stem = f"{app}-decide-{policy}" if stage == "decide" else f"{app}-infer"
                    (out / f"{stem}.avro").write_bytes(last[user.encode()])
                    (out / f"{stem}.json").write_text(json.dumps(export(rig, user)[stage]) + "\n")


def frozen_rig(rig, config):
    rig.settings = [setting.replace(rig.prefix, PREFIX) for setting in rig.settings] + [FOR_EVER]
    rig.prefix = PREFIX
    (rig.folder / "fleet.toml").write_text(config)
    rig.environment["ADAPARL_CONFIG"] = "fleet.toml"


def replayed_fleet(folder, address, out):
    """A fleet that imports JSON, killed between snapshots, with its archive and a backup."""
    with fleet(folder, address) as rig:
        frozen_rig(rig, REPLAYED)
        users = [*POLICIES["thermostat"], "erased", "fleets"]
        telemetry = NewTopic(rig.topic("telemetry"), 3, config={"retention.ms": "-1"})
        rig.admin.create_topics([telemetry])[rig.topic("telemetry")].result()
        rig.run("topics")
        worker = rig.start(f"serve --out {folder}/archive")
        worker.wait_for("import is ready")
        for policy in POLICIES["thermostat"]:
            rig.run(f"user set {policy} --new --policy {policy}")
        rig.produce(list(readings(users, range(21))), "telemetry")
        rig.consume("decisions", 12 * 20)
        rig.run("user erase erased")
        rig.run("backup --out backup")
        rig.produce(list(readings(users, range(21, 28))), "telemetry")
        rig.consume("decisions", 12 * 20 + 11 * 7)
        time.sleep(3)
        worker.kill()
        # So that the archive is behind its topics.
        worker = rig.start("serve --stage import,infer,decide")
        rig.produce(list(readings(users, range(28, 31))), "telemetry")
        rig.consume("decisions", 12 * 20 + 11 * 10)
        time.sleep(3)
        worker.kill()
        exports = {user: export(rig, user) for user in users if user != "erased"}
        freeze_fleet(rig, out / "replayed-fleet.json.gz")
        (folder / "kept").mkdir()
        (folder / "kept/exports.json").write_text(json.dumps(exports))
        (folder / "kept/place").write_text(str(folder))
        for name in ["archive", "backup", "fleet.toml"]:
            (folder / name).rename(folder / "kept" / name)
        pack(folder / "kept", out / "replayed-fleet.tar.xz")
        delete_topics(rig)


def delete_topics(rig):
    names = [name for name in rig.admin.list_topics(timeout=30).topics if name.startswith(PREFIX)]
    for deleted in rig.admin.delete_topics(names).values():
        deleted.result()
    eventually(lambda: not set(names) & set(rig.admin.list_topics(timeout=30).topics))


def households(port):
    """In one home a hand turns the dial and sets a time, and in the other a window stays open."""

    def publish(topic, message):
        subprocess.run(["mosquitto_pub", "-p", str(port), "-q", "1", "-t", topic, "-m", message], check=True)

    def report(valve, set_point):
        state = {"occupied_heating_setpoint": set_point, "local_temperature": 19.5, "system_mode": "heat"}
        publish(valve, json.dumps(state))

    for valve in ["held/trv", "airing/trv", "airing/second"]:
        report(valve, 20)
    for home in ["held", "airing"]:
        publish(f"{home}/kitchen_motion", '{"occupancy":true}')
    publish("airing/window", '{"contact":false}')
    publish("adaparl/held/settings/wake", "06:30")
    time.sleep(20)
    report("held/trv", 24.5)
    time.sleep(20)


def live_fleet(folder, address, out, port):
    """A fleet with live ticks and a canary, whose registered homes have guards."""
    with fleet(folder, address) as rig:
        frozen_rig(rig, f"{LIVE}mqtt.port = {port}\n")
        rig.settings += ["kafka.ticks=live"]
        (folder / "homes.toml").write_text(f"{LIVE}mqtt.port = {port}\n{HOMES}")
        rig.run("topics")
        rig.start("serve --stage infer,decide", "canary.policy=routine", "canary.percent=50")
        rig.processes[-1].wait_for("decide is ready")
        rig.run("home add --all --config homes.toml")
        rig.run("home add by-http")
        rig.start("cloud")
        rig.start("ingest --state ingest", "http.listen=127.0.0.1:0").wait_for("ingest is connected")
        rig.start("guard --state guard").wait_for("guard is connected")
        time.sleep(3)
        households(port)
        for process in rig.processes:
            if process.popen.poll() is None:
                process.stop()
        freeze_fleet(rig, out / "live-fleet.json.gz")


def live_folder(folder, address, out, port):
    with fleet(folder, address) as rig:
        rig.settings = ["archive.flush_seconds=10"]
        del rig.environment["ADAPARL_KEY"]
        (folder / "home.toml").write_text(f'{LIVE}mqtt.port = {port}\nhttp.listen = "127.0.0.1:0"\n{HOMES}')
        run = rig.start("run --config home.toml --out live")
        run.wait_for("guard is connected")
        run.wait_for("ingest is connected")
        rig.run("home add by-http --out live")
        households(port)
        rig.run("user set airing --out live --policy routine")
        time.sleep(5)
        run.kill()
        pack(folder / "live", out / "live-folder.tar.xz")


def audit(folder, address, out):
    with fleet(folder, address) as rig:
        rig.settings = []
        rig.run("run --no-audit --out run", "sim.users=2", "sim.days=8")
        rig.run("audit run --out audit")
        pack(folder / "audit", out / "audit.tar.xz")


def main():
    out = FIXTURES / sys.argv[1]
    out.mkdir()
    port = free_port()
    with (
        tempfile.TemporaryDirectory(prefix="freeze-") as scratch,
        own_brokers(Path(scratch) / "kafka") as address,
    ):
        folders = [Path(scratch) / name for name in ["snapshots", "replayed", "fleet", "folder", "audit"]]
        for folder in [*folders, out / "snapshots"]:
            folder.mkdir()
        snapshots(folders[0], address, out / "snapshots")
        replayed_fleet(folders[1], address, out)
        for write, folder in [(live_fleet, folders[2]), (live_folder, folders[3])]:
            with mosquitto(folder, f"listener {port} 127.0.0.1\nallow_anonymous true"):
                write(folder, address, out, port)
        audit(folders[4], address, out)


if __name__ == "__main__":
    main()
