"""A test's own fleet, and a client for it that knows only `schemas/` and docs/formats.md."""

import csv
import io
import json
import os
import re
import shlex
import subprocess
import time
import urllib.error
import urllib.request
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import fastavro
from confluent_kafka import Consumer, ConsumerGroupTopicPartitions, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewTopic,
    OffsetSpec,
)
from conftest import BINARY, ROOT
from fastavro.schema import fingerprint, to_parsing_canonical_form

PATIENCE_SECONDS = int(os.environ.get("PATIENCE_SECONDS", "120"))
STEP_MS = 360_000
START_MS = 1_767_600_000_000
LISTEN, PROBES = "monitor.listen=127.0.0.1:0", "probes and metrics are at "
SETTINGS = [
    "kafka.ticks=log",
    "archive.flush_seconds=0.5",
    "kafka.client.session.timeout.ms=3000",
    "kafka.client.transaction.timeout.ms=5000",
]


def dev(script: str, *arguments: object) -> str:
    """Runs a script of `dev/`, and gives the last line that it printed."""
    printed = subprocess.check_output([ROOT / "dev" / script, *map(str, arguments)], text=True)
    return printed.strip().rpartition("\n")[2]


def eventually(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)


def schema(name: str) -> Any:
    return json.loads((ROOT / "schemas" / f"{name}.avsc").read_text())


def header(of: Any) -> bytes:
    return b"\xc3\x01" + bytes.fromhex(fingerprint(to_parsing_canonical_form(of), "CRC-64-AVRO"))


def datum(of: Any, record: Any) -> bytes:
    out = io.BytesIO()
    fastavro.schemaless_writer(out, of, record)
    return out.getvalue()


def decode(name: str, value: bytes) -> Any:
    """Reads today's schema, and the decisions of 0.2.0, whose state is never null."""
    today = schema(name)
    fields = [field | {"type": "string"} if field["name"] == "state" else field for field in today["fields"]]
    known = [today, today | {"fields": fields}] if name == "private/decision" else [today]
    [writer] = [each for each in known if header(each) == value[:10]]
    return fastavro.schemaless_reader(io.BytesIO(value[10:]), writer, None)


def step_events(user: str, step: int) -> list[dict[str, Any]]:
    """One step of a small life: a reading, and the tick that decides it."""
    reading = {"sensor": ["bed", "kitchen_motion"][step // 3 % 2], "role": None, "value": step % 4 != 3}
    at = START_MS + step * STEP_MS
    return [
        {"user": user, "time": at, "body": body}
        for body in [("adaparl.Reading", reading), ("adaparl.Tick", {})]
    ]


class Process:
    def __init__(self, popen: subprocess.Popen[bytes], log: Path) -> None:
        self.popen, self.log = popen, log

    def wait_for(self, words: str) -> None:
        eventually(lambda: words in self.log.read_text() or self.popen.poll() is not None)
        assert words in self.log.read_text()

    def exits(self, status: int) -> str:
        assert self.popen.wait(PATIENCE_SECONDS) == status
        return self.log.read_text()

    def ask(self, server: str, path: str, body: bytes | None = None, token: str = "") -> tuple[int, str]:
        """A request to the address that follows the words `server` in its log."""
        self.wait_for(server)
        address = self.log.read_text().partition(server)[2].split()[0]
        request = urllib.request.Request(address + path, body, {"Authorization": f"Bearer {token}"})
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
                return answer.status, answer.read().decode()
        except urllib.error.HTTPError as refusal:
            return refusal.code, refusal.read().decode()

    def metric(self, series: str) -> float | None:
        found = re.search(
            rf"^adaparl_{re.escape(series)} (.*)", self.ask(PROBES, "/metrics")[1], re.MULTILINE
        )
        return float(found[1]) if found else None

    def is_ready(self) -> bool:
        return self.ask(PROBES, "/readyz")[0] == 200

    def kill(self) -> None:
        self.popen.kill()
        self.popen.wait()

    def stop(self) -> None:
        self.popen.terminate()
        self.exits(0)


def table(printed: str) -> list[dict[str, str]]:
    """The rows of the CSV among what a command printed."""
    return list(csv.DictReader(line for line in printed.splitlines() if "," in line and ": " not in line))


def from_manual(page: str, language: str, holding: str) -> str:
    """The block of a page that holds these words."""
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    return next(block for block in blocks if holding in block)


class Rig:
    def __init__(self, folder: Path, address: str) -> None:
        self.folder, self.prefix = folder, f"check-{uuid.uuid4().hex[:12]}"
        self.client: dict[str, Any] = {"bootstrap.servers": address}
        self.settings = [
            f"kafka.brokers={address}",
            f"kafka.prefix={self.prefix}",
            "kafka.partitions=2",
            *SETTINGS,
        ]
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith(("ADAPARL_", "AWS_"))
        }
        self.environment["ADAPARL_KEY"] = "5a" * 32
        self.processes: list[Process] = []
        self.admin = AdminClient(self.client)

    def topic(self, name: str) -> str:
        return f"{self.prefix}.{name}"

    def start(self, command: str, *settings: str) -> Process:
        flags = [word for setting in [*self.settings, *settings] for word in ["--set", setting]]
        log = self.folder / f"{self.prefix}-{len(self.processes)}.log"
        with open(log, "w") as out:
            line = [str(BINARY), *shlex.split(command), *flags]
            popen = subprocess.Popen(line, cwd=self.folder, env=self.environment, stdout=out, stderr=out)
        self.processes.append(Process(popen, log))
        return self.processes[-1]

    def run(self, command: str, *settings: str, status: int = 0) -> str:
        return self.start(command, *settings).exits(status)

    def create(self, topic: str, partitions: int) -> None:
        self.admin.create_topics([NewTopic(self.topic(topic), partitions)])[self.topic(topic)].result()
        eventually(lambda: self.topic(topic) in self.admin.list_topics(timeout=30).topics)

    def delete(self, topic: str) -> None:
        self.admin.delete_topics([self.topic(topic)])[self.topic(topic)].result()
        eventually(lambda: self.topic(topic) not in self.admin.list_topics(timeout=30).topics)

    def recreate(self, topic: str) -> None:
        self.delete(topic)
        self.run("topics")

    def end(self, topic: str, partition: int) -> int:
        """The offset after a partition's last record, committed or not."""
        asked = TopicPartition(self.topic(topic), partition)
        return self.admin.list_offsets({asked: OffsetSpec.latest()})[asked].result().offset

    def setting(self, topic: str, key: str) -> str:
        resource = ConfigResource("topic", self.topic(topic))
        return self.admin.describe_configs([resource])[resource].result()[key].value

    def configure(self, topic: str, settings: dict[str, str]) -> None:
        entries = [
            ConfigEntry(key, value, incremental_operation=AlterConfigOpType.SET)
            for key, value in settings.items()
        ]
        resource = ConfigResource("topic", self.topic(topic), incremental_configs=entries)
        self.admin.incremental_alter_configs([resource])[resource].result()
        eventually(lambda: all(self.setting(topic, key) == value for key, value in settings.items()))

    def produce(
        self, records: list[tuple[Any, Any]], topic: str = "sensor-events", partition: int = -1
    ) -> None:
        failures: list[KafkaError | None] = []
        producer = Producer(self.client | {"partitioner": "murmur2_random", "max.in.flight": 1})
        for key, value in records:
            producer.produce(
                self.topic(topic),
                value,
                key,
                on_delivery=lambda error, _: failures.append(error),
                partition=partition,
            )
        producer.flush(PATIENCE_SECONDS)
        assert failures == [None] * len(records)

    def live(self, users: list[str], steps: range, partition: int = -1) -> None:
        events = [event for step in steps for user in users for event in step_events(user, step)]
        ours = schema("private/sensor-event")
        self.produce(
            [(event["user"], header(ours) + datum(ours, event)) for event in events],
            "sensor-events",
            partition=partition,
        )

    def consume(self, topic: str, count: int | None = None, isolation: str = "read_committed") -> list[Any]:
        """A topic's first `count` committed records, or all that it has now."""
        consumer = Consumer(
            self.client
            | {
                "group.id": self.topic("check"),
                "enable.auto.commit": False,
                "enable.partition.eof": True,
                "isolation.level": isolation,
                "fetch.wait.max.ms": 10,
            }
        )
        unread = set(consumer.list_topics(self.topic(topic), 30).topics[self.topic(topic)].partitions)
        consumer.assign([TopicPartition(self.topic(topic), partition, 0) for partition in unread])
        messages: list[Any] = []
        deadline = time.monotonic() + PATIENCE_SECONDS
        while unread if count is None else len(messages) < count:
            assert time.monotonic() < deadline, f"only {len(messages)} records came"
            if (message := consumer.poll(0.1)) is None:
                continue
            if (error := message.error()) is None:
                messages.append(message)
            else:
                assert error.code() == KafkaError._PARTITION_EOF, error
                unread.discard(message.partition() or 0)
        consumer.close()
        return messages

    def wait_for_archivers(self) -> None:
        """Until both have written every row that there is now."""
        last = {message.partition(): message.offset() for message in self.consume("decisions")}

        def has_passed(group):
            asked = ConsumerGroupTopicPartitions(self.topic(group))
            found = self.admin.list_consumer_group_offsets([asked])[self.topic(group)].result()
            offsets = {
                each.partition: each.offset
                for each in found.topic_partitions
                if each.topic == self.topic("decisions")
            }
            return all(offsets.get(partition, 0) > offset for partition, offset in last.items())

        eventually(lambda: has_passed("archive-actions") and has_passed("archive-decisions"))

    def decisions(self, count: int) -> list[Any]:
        """Waits for `count` decisions, and gives all that there are, each user's in order."""
        self.consume("decisions", count)
        found = [decode("private/decision", message.value()) for message in self.consume("decisions")]
        return sorted(found, key=lambda decision: decision["user"])


@cache
def shared_broker() -> str:
    return dev("kafka", "start")


@contextmanager
def own_brokers(folder: Path, *flags: object) -> Iterator[str]:
    try:
        yield dev("kafka", "start", "--dir", folder, *flags)
    finally:
        dev("kafka", "stop", "--kill", "--dir", folder)


@contextmanager
def fleet(folder: Path, address: str | None = None) -> Iterator[Rig]:
    """Ends the rig's processes at the end, and prints their logs, which pytest shows after a failure."""
    rig = Rig(folder, address or shared_broker())
    try:
        yield rig
    finally:
        for process in rig.processes:
            process.kill()
            print(process.log.read_text())
