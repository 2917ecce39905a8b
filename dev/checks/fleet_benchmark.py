"""Every process of a large fleet, against the sizes of the production overlay.

Usage, after `cargo build --release`: $(dev/python) dev/checks/fleet_benchmark.py [HOMES]

Each home is registered with a token, a zigbee2mqtt and a valve. One process of each kind holds them all, under the
default policy, with steps six times as often as by default. The status is 1 if a limit is passed.
"""

import os
import re
import sys
import tempfile
import time
from pathlib import Path

import kafka_rig
import yaml
from conftest import ROOT
from k8s_node import free_port
from kafka_rig import LISTEN, datum, eventually, fleet, header, own_brokers, schema, table
from test_k8s_workloads import mosquitto
from test_kafka_fleet import post

START_SECONDS, REVOKE_SECONDS, STEP_SECONDS = 30, 5, 60


def peak_bytes(pid):
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def asked_for():
    """Each workload's request: its cores and its bytes."""
    documents = yaml.safe_load_all((ROOT / "k8s/overlays/production/sizes.yaml").read_text())
    pods = {found["metadata"]["name"]: found["spec"].get("template") for found in documents}
    requests = {
        name: pod["spec"]["containers"][0]["resources"]["requests"] for name, pod in pods.items() if pod
    }
    return {name: (int(it["cpu"][:-1]) / 1000, int(it["memory"][:-2]) << 20) for name, it in requests.items()}


def measure(rig, homes, port):
    """Yields each finding, and whether it is within its limit."""
    names = [f"home-{number:06}" for number in range(homes)]
    rows = "".join(f"{name},z/{name},trv\n" for name in names)
    (rig.folder / "homes.csv").write_text(f"name,zigbee2mqtt,thermostat.device\n{rows}")
    rig.settings = [
        setting for setting in rig.settings if setting.startswith(("kafka.brokers", "kafka.prefix"))
    ]
    rig.settings += ["kafka.partitions=24", "time_zone=Europe/Berlin", "thermostat.unit=C", LISTEN]
    rig.settings += [
        f"thermostat.step_seconds={STEP_SECONDS}",
        "archive.flush_seconds=50",
        "http.listen=127.0.0.1:0",
    ]
    rig.settings += ["mqtt.host=127.0.0.1", f"mqtt.port={port}"]
    rig.run("topics")
    token = table(rig.run("home add --from homes.csv --new-token"))[0]["token"]
    running = {
        stage: rig.start(f"serve --stage {stage} --out archive") for stage in ["infer", "decide", "archive"]
    }
    running["cloud"] = rig.start("cloud")
    eventually(lambda: all(process.is_ready() for process in running.values()))
    for name in ["ingest", "guard"]:
        started, running[name] = time.monotonic(), rig.start(name)
        eventually(running[name].is_ready)
        seconds, used = time.monotonic() - started, peak_bytes(running[name].popen.pid)
        yield f"{name} is ready after {seconds:.1f} s, in {used / 1e6:.0f} MB", seconds < START_SECONDS

    assert post(running["ingest"], names[0], token) == 200
    rig.run(f"home remove {names[0]}")
    removed = time.monotonic()
    eventually(lambda: post(running["ingest"], names[0], token) == 401)
    yield (
        f"a revoked token fails after {time.monotonic() - removed:.1f} s",
        time.monotonic() - removed < REVOKE_SECONDS,
    )

    event = schema("private/sensor-event")
    start = header(event)
    for sensor, value in [("kitchen_motion", True), ("bed", False), ("room_temperature", 20.5)]:
        body = ("adaparl.Reading", {"sensor": sensor, "role": None, "value": value})
        rest = datum(event, {"user": "", "time": int(time.time() * 1000), "body": body})[1:]
        for first in range(0, homes, 50_000):
            rig.produce(
                [
                    (name, start + bytes([2 * len(name)]) + name.encode() + rest)
                    for name in names[first : first + 50_000]
                ]
            )
    time.sleep(10)
    before = {name: cpu_seconds(process.popen.pid) for name, process in running.items()}
    time.sleep(STEP_SECONDS)
    users = running["decide"].metric('users{stage="decide"}')
    # One home was removed.
    yield f"decide holds {users:.0f} users", users == homes - 1
    for name, (cores, memory) in asked_for().items():
        # One step's work, over the default step's length.
        busy, used = (
            (cpu_seconds(running[name].popen.pid) - before[name]) / 360,
            peak_bytes(running[name].popen.pid),
        )
        yield (
            f"{name}: {busy:.3f} of {cores} cores, and at most {used >> 20} of {memory >> 20} MiB",
            busy < cores and used < memory,
        )


def main(homes):
    kafka_rig.BINARY, port, has_failed = kafka_rig.BINARY.parents[1] / "release/adaparl", free_port(), False
    with (
        tempfile.TemporaryDirectory() as name,
        own_brokers((folder := Path(name)) / "kafka") as address,
        mosquitto(folder, f"listener {port} 127.0.0.1\nallow_anonymous true"),
        fleet(folder, address) as rig,
    ):
        for finding, holds in measure(rig, homes, port):
            print(finding if holds else f"{finding}: PAST ITS LIMIT", file=sys.stderr)
            has_failed |= not holds
        # Their logs are of use only after an error.
        for process in rig.processes:
            process.log.write_text("")
    return has_failed


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 200_000))
