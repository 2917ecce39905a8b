"""One case's topics, the commands that work on them, and a client that writes to them."""

import io
import json
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any

import fastavro
from confluent_kafka import Producer
from fastavro.schema import fingerprint, to_parsing_canonical_form
from harness.broker import PARTITIONS
from harness.programs import RELEASED_COMMIT, RELEASED_PRINTS, ROOT, Failure, run

from .case import Case
from .process import Cost, Process

START_MS, STEP_MS = 1_767_600_000_000, 360_000
EVENT_SCHEMA = "schemas/private/sensor-event.avsc"
# As Home Assistant names them, so that each role has to be guessed.
SWITCHES = [
    "binary_sensor.kitchen_motion_occupancy",
    "binary_sensor.living_room_motion_occupancy",
    "binary_sensor.bathroom_motion_occupancy",
    "binary_sensor.bedroom_motion_occupancy",
    "binary_sensor.front_door_contact",
]

# A branch of a sensor event's body: its name, and its fields.
Body = tuple[str, dict[str, Any]]
TICK: Body = ("adaparl.Tick", {})


def home_names(count: int) -> list[str]:
    return [f"home-{number:06}" for number in range(count)]


def reading(sensor: str, role: str | None, value: bool) -> Body:
    return "adaparl.Reading", {"sensor": sensor, "role": role, "value": value}


class Fleet:
    """The same case and name give the same topics."""

    def __init__(self, case: Case, name: str, *settings: str) -> None:
        self.case, self.broker, self.prefix = case, case.broker(), f"{case.folder.name}-{name}"
        own = [f"kafka.prefix={self.prefix}", f"kafka.partitions={PARTITIONS}", "kafka.ticks=log", *settings]
        self.flags = ["--brokers", self.broker.address, *(f"--set={setting}" for setting in own)]

    def start(self, *arguments: object) -> AbstractContextManager[Process]:
        return self.case.start(*arguments, *self.flags, "--set=monitor.listen=127.0.0.1:0")

    def run(self, *arguments: object, units: int = 1) -> Cost:
        return self.case.run(*arguments, *self.flags, units=units)

    def records_in(self, topic: str) -> int:
        """Of a topic with no transactions, whose offsets therefore have no gaps."""
        with self.broker.reader(f"{self.prefix}.{topic}", range(PARTITIONS), is_late=True) as reader:
            return sum(each.offset for each in reader.assignment())

    def produce(self, topic: str, records: Iterable[tuple[str, bytes]]) -> None:
        own = {"partitioner": "murmur2_random", "compression.type": "lz4", "enable.idempotence": True}
        producer = Producer(self.broker.client | own | {"queue.buffering.max.messages": 0, "linger.ms": 50})
        errors: list[object] = []
        for key, value in records:
            producer.produce(
                f"{self.prefix}.{topic}", value, key, on_delivery=lambda error, _: errors.append(error)
            )
        if producer.flush(120) or any(errors):
            raise Failure(f"not every record reached {self.prefix}.{topic}")

    def send_events(self, events: Iterable[tuple[list[str], int, Body]]) -> None:
        """Each is for some homes, at a time. They are in the build's own schema."""
        if run(self.case.binary, "--version").split()[-1] == RELEASED_PRINTS:
            schema = json.loads(run("git", "-C", ROOT, "show", f"{RELEASED_COMMIT}:{EVENT_SCHEMA}"))
        else:
            schema = json.loads((ROOT / EVENT_SCHEMA).read_text())
        header = b"\xc3\x01" + bytes.fromhex(fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO"))
        parsed = fastavro.parse_schema(schema)

        def records(homes: list[str], time: int, body: Body) -> Iterable[tuple[str, bytes]]:
            # The user is the first field, so the rest is encoded once for all the homes.
            out = io.BytesIO()
            fastavro.schemaless_writer(out, parsed, {"user": "", "time": time, "body": body})
            rest = out.getvalue()[1:]
            return ((home, header + bytes([2 * len(home)]) + home.encode() + rest) for home in homes)

        self.produce("sensor-events", (record for event in events for record in records(*event)))

    def send_step(self, homes: list[str], step: int, bodies: list[Body]) -> None:
        """Gives every home the same events, and then the tick that decides the step."""
        start = START_MS + step * STEP_MS
        events = [(homes, start + 1000 * place, body) for place, body in enumerate(bodies)]
        # Ticks lie exactly a step apart, so each finds one step of every home due.
        self.send_events([*events, (homes, start + 60_000, TICK)])

    def first_step(self, homes: list[str]) -> None:
        """Leaves every home with a snapshot in both stages, and no record unread."""
        self.send_step(homes, 0, [reading(SWITCHES[0], "kitchen", True)])
        actions = f"{self.prefix}.actions"
        with self.start("serve", "--stage=infer,decide") as worker:
            worker.wait_for_records("decide", len(homes))
            worker.wait_until(lambda: sum(1 for _ in self.broker.records(actions)) >= len(homes))
            worker.stop(1)
