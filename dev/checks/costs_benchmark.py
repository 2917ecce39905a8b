"""What a fleet pays for people's own times, for roles that are guessed, and for single readings over HTTP.

Usage, after `cargo build --release`: CHECKED_BINARY=target/release/adaparl $(dev/python) dev/checks/costs_benchmark.py
"""

import asyncio
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from fleet_benchmark import cpu_seconds
from kafka_rig import LISTEN, START_MS, STEP_MS, datum, eventually, fleet, header, schema, table
from test_kafka_fleet import LISTENING

HOMES = [f"home-{number:05}" for number in range(20_000)]
EVENT = schema("private/sensor-event")
SENSOR = "binary_sensor.kitchen_motion_occupancy"
ROUNDS, CONNECTIONS, SECONDS = 3, 1000, 8


def send(rig, bodies, step):
    """Every home gets the same events."""
    start = header(EVENT)
    for place, body in enumerate(bodies):
        rest = datum(EVENT, {"user": "", "time": START_MS + step * STEP_MS + 1000 * place, "body": body})[1:]
        rig.produce([(name, start + bytes([2 * len(name)]) + name.encode() + rest) for name in HOMES])


def a_step(rig, step, readings=()):
    """The CPU-seconds of a worker that starts, takes the readings, and decides a step for every home."""
    send(rig, [*readings, ("adaparl.Tick", {})], step)
    worker = rig.start("serve --stage infer,decide", LISTEN)
    eventually(lambda: (worker.metric('records_total{stage="decide"}') or 0) >= len(HOMES))
    seconds = cpu_seconds(worker.popen.pid)
    worker.stop()
    return seconds


def enrol(rig, has_own_times):
    draw = random.Random(1)
    clock = lambda first: "{}:{:02}".format(
        *divmod((60 * first + 5 * draw.randrange(48) * has_own_times) % 1440, 60)
    )
    rows = "".join(f"{name},{clock(5)},{clock(21)},{clock(6)},{clock(22)}\n" for name in HOMES)
    (rig.folder / "times.csv").write_text(f"user,wake,bed,weekend_wake,weekend_bed\n{rows}")
    worker = rig.start("serve --stage infer,decide")
    worker.wait_for("decide is ready")
    rig.run("user set --from times.csv --new")
    worker.stop()


def restart(rig, has_own_times):
    enrol(rig, has_own_times)
    return [a_step(rig, step) for step in range(ROUNDS + 1)][1:]


def readings(rig, role):
    said = [
        ("adaparl.Reading", {"sensor": SENSOR, "role": role, "value": place % 2 == 0}) for place in range(10)
    ]
    return [a_step(rig, step, said) for step in range(ROUNDS + 1)][1:]


async def post(address, homes, answers):
    reader, writer = await asyncio.open_connection(*address.removeprefix("http://").split(":"))
    body, end = f'{{"sensor":"{SENSOR}","value":"on"}}', time.monotonic() + SECONDS
    while time.monotonic() < end:
        home = random.choice(homes)
        writer.write(
            f"POST /v1/homes/{home['name']}/readings HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {home['token']}\r\n"
            f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        answers[(await reader.readuntil(b"}"))[9:12].decode()] += 1
    writer.close()


def http(rig):
    (rig.folder / "homes.csv").write_text("name\n" + "\n".join(HOMES))
    homes, answers = table(rig.run("home add --from homes.csv")), Counter()
    ingest = rig.start("ingest", "http.listen=127.0.0.1:0")
    ingest.wait_for(LISTENING)
    address = ingest.log.read_text().partition(LISTENING)[2].split()[0]

    async def load():
        await asyncio.gather(*(post(address, homes, answers) for _ in range(CONNECTIONS)))

    asyncio.run(load())
    return f"{answers['200'] / SECONDS:,.0f} a second at {CONNECTIONS} connections, and these answers: {dict(answers)}"


def in_a_fleet(measure, *arguments):
    with tempfile.TemporaryDirectory() as folder, fleet(Path(folder)) as rig:
        rig.run("topics")
        found = measure(rig, *arguments)
        for process in rig.processes:
            process.log.write_text("")
        return found


def ratio(measure, one, other):
    runs = [in_a_fleet(measure, argument) for argument in (one, other)]
    spreads = " and ".join(f"{min(own):.2f} to {max(own):.2f}" for own in runs)
    return f"{statistics.median(runs[0]) / statistics.median(runs[1]):.2f}, from {spreads} CPU-seconds"


if __name__ == "__main__":
    print(
        "A restart with own times, over one with equal times:", ratio(restart, True, False), file=sys.stderr
    )
    print(
        "A worker whose readings' role is guessed, over one given it:",
        ratio(readings, None, "kitchen"),
        file=sys.stderr,
    )
    print("Single readings over HTTP:", in_a_fleet(http), file=sys.stderr)
