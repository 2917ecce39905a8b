"""A live fleet under this build and under the last release, with the same readings from outside."""

import csv
import io
import itertools
import json
import random
import subprocess
import time
import uuid
from datetime import datetime
from pathlib import Path
from typing import Any

import fastavro
import psutil
from confluent_kafka import Producer
from fastavro.schema import fingerprint, to_parsing_canonical_form

from .broker import PARTITIONS, Broker
from .programs import DIST, ENVIRONMENT, RELEASED, RELEASED_COMMIT, ROOT, Failure, build_released, run, say
from .sizes import Sizes
from .trial import cpu_seconds

STEP_SECONDS = 360
WRITTEN = ["sensor-events", "observations", "actions", "decisions", "infer-changelog", "decide-changelog"]
# How long `ingest` lets readings gather.
LINGER_MS = 50


def long(number: int) -> bytes:
    out = io.BytesIO()
    fastavro.schemaless_writer(out, "long", number)
    return out.getvalue()


class Readings:
    """Those of simulated homes, in the last release's format, which both builds read."""

    def __init__(self) -> None:
        schema = json.loads(
            run("git", "-C", ROOT, "show", f"{RELEASED_COMMIT}:schemas/private/sensor-event.avsc")
        )
        self.header = b"\xc3\x01" + bytes.fromhex(
            fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO")
        )
        homes, parsed = 16, fastavro.parse_schema(schema)
        table = run(DIST / "adaparl", "simulate", f"--set=sim.users={homes}", "--set=sim.days=7")
        rows = [row for row in csv.DictReader(table.splitlines()) if row["sensor"]]
        times = [datetime.fromisoformat(row["time"]).timestamp() for row in rows]
        self.per_home_second = len(rows) / homes / (max(times) - min(times))

        def body(row: dict[str, str]) -> bytes:
            text, out = row["value"], io.BytesIO()
            value = text == "on" if text in ("on", "off") else text if text.isalpha() else float(text)
            reading = ("adaparl.Reading", {"sensor": row["sensor"], "role": None, "value": value})
            fastavro.schemaless_writer(out, parsed, {"user": "", "time": 0, "body": reading})
            return out.getvalue()[2:]

        self.bodies = itertools.cycle([body(row) for row in random.Random(0).sample(rows, 10_000)])

    def send(self, producer: Producer, topic: str, homes: list[int]) -> None:
        now = long(time.time_ns() // 1_000_000)
        for home in homes:
            user = b"home-%07d" % home
            producer.produce(
                topic, b"".join((self.header, bytes([2 * len(user)]), user, now, next(self.bodies))), user
            )
        producer.poll(0)


def measure(broker: Broker, name: str, binary: Path, readings: Readings, sizes: Sizes) -> dict[str, float]:
    say(f"{name}: {sizes.many_users:,} live homes")
    prefix, draws = f"f{uuid.uuid4().hex[:8]}", random.Random(1)
    settings = [f"kafka.prefix={prefix}", f"kafka.partitions={PARTITIONS}", "time_zone=UTC"]
    flags = ["--brokers", broker.address, *(f"--set={setting}" for setting in settings)]
    run(binary, "topics", *flags)
    own = {"partitioner": "murmur2_random", "linger.ms": LINGER_MS, "compression.type": "lz4"}
    producer = Producer(broker.client | own | {"queue.buffering.max.messages": 0, "enable.idempotence": True})
    topics = [f"{prefix}.{topic}" for topic in WRITTEN]
    command = [str(binary), "serve", "--stage=infer,decide", "--policy=schedule", *flags]
    worker = psutil.Popen(command, env=ENVIRONMENT | {"ADAPARL_LOG": "warn"}, stdout=subprocess.DEVNULL)

    def live(seconds: float) -> None:
        started, sent = time.monotonic(), 0
        while (elapsed := time.monotonic() - started) < seconds:
            due = int(elapsed * readings.per_home_second * sizes.many_users)
            readings.send(producer, topics[0], [draws.randrange(sizes.many_users) for _ in range(due - sent)])
            sent = due
            time.sleep(0.002)

    def counters() -> list[float]:
        with broker.reader(topics[2], range(PARTITIONS), is_late=True) as actions:
            offsets = sum(each.offset for each in actions.assignment())
        return [
            time.monotonic(),
            cpu_seconds(worker),
            cpu_seconds(broker.process),
            broker.bytes_in(topics),
            offsets,
        ]

    try:
        for first in range(0, sizes.many_users, 1000):
            readings.send(producer, topics[0], list(range(first, first + 1000)))
        live(sizes.fleet_seconds)
        before = counters()
        live(sizes.fleet_seconds)
        seconds, own_cpu, broker_cpu, written, actions = (
            b - a for a, b in zip(before, counters(), strict=True)
        )
        steps = seconds * sizes.many_users / STEP_SECONDS
        # The offsets also count each transaction's marker.
        if not 0.95 < actions / steps < 1.15:
            raise Failure(f"{name} gave about {actions:.0f} actions for {steps:.0f} steps")
        return {
            "worker_cores": own_cpu / seconds,
            "broker_cores": broker_cpu / seconds,
            "bytes_a_step": written / steps,
            "resident_bytes": worker.memory_info().rss,
            "readings_a_step": readings.per_home_second * STEP_SECONDS,
        }
    finally:
        worker.kill()
        worker.wait()
        producer.flush(30)
        broker.delete_topics()


def fleet(broker: Broker, sizes: Sizes) -> dict[str, Any]:
    build_released()
    binaries = {"released": RELEASED / "adaparl", "schedule": DIST / "adaparl"}
    readings = Readings()
    return {name: measure(broker, name, binary, readings, sizes) for name, binary in binaries.items()}
