"""One contender at work on fresh topics, watched from outside."""

import json
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from .broker import PARTITIONS, Broker
from .contenders import Contender, Place
from .programs import DIST, ENVIRONMENT, Failure, run, say

STALL_SECONDS = 120
LOOK_SECONDS = 0.02
# The status of a `bench` that could not keep its rate.
NOT_KEPT = 3


@dataclass(frozen=True)
class Mark:
    """The counters at the moment when a commit was seen."""

    decisions: int
    partitions: int
    seconds: float
    worker_cpu: float
    broker_cpu: float


@dataclass(frozen=True)
class Throughput:
    decisions: int
    decisions_per_cpu_second: float
    decisions_per_second: float
    broker_cpu_microseconds: float
    bytes_written: float


def cpu_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    return float(times.user + times.system)


def compiling_seconds(process: psutil.Process) -> float:
    """The time of a JVM's compiler, which one that has run for days no longer spends."""

    def compiles(thread: int) -> bool:
        with suppress(OSError):
            return "CompilerThre" in Path(f"/proc/{process.pid}/task/{thread}/comm").read_text()
        return False

    return float(sum(it.user_time + it.system_time for it in process.threads() if compiles(it.id)))


def committed(group: Consumer, partitions: list[TopicPartition]) -> list[int]:
    try:
        return [each.offset for each in group.committed(partitions, STALL_SECONDS) if each.offset > 0]
    except KafkaException as failure:
        # A new broker answers so until it has made its topic of offsets.
        if failure.args[0].code() in (KafkaError.NOT_COORDINATOR, KafkaError.COORDINATOR_LOAD_IN_PROGRESS):
            return []
        raise


class Trial:
    def __init__(self, contender: Contender, place: Place, backlog: int) -> None:
        self.contender, self.place, self.broker, self.backlog = contender, place, place.broker, backlog
        self.prefix = contender.prefix(place)
        self.next_step = self.add_backlog(backlog, after=0)
        contender.prepare(place)
        self.outputs = [self.topic("actions"), self.topic("decisions"), contender.changelog(place)]
        self.seeded_bytes = self.broker.bytes_in(self.outputs)
        self.log = place.folder / "worker.log"
        self.start()

    def add_backlog(self, steps: int, after: int) -> int:
        """Gives the first step that nobody has had."""
        sizes = ["--users", self.place.users, "--steps", steps, "--after", after, "--partitions", PARTITIONS]
        # A routine has times of its own only after some weeks.
        lives = [
            "--policy",
            self.contender.policy,
            "--age-days",
            60 if self.contender.policy == "routine" else 21,
        ]
        made = run(
            self.contender.backlog, "--brokers", self.broker.address, "--prefix", self.prefix, *sizes, *lives
        )
        return int(json.loads(made)["next_step"])

    def start(self) -> None:
        with self.log.open("w") as log:
            self.started = time.monotonic()
            command = list(map(str, self.contender.command(self.place)))
            self.worker = psutil.Popen(command, env=ENVIRONMENT, stdout=log, stderr=subprocess.STDOUT)

    def stop(self) -> float:
        """Gives the seconds that it took."""
        asked = time.monotonic()
        self.worker.terminate()
        self.worker.wait()
        return time.monotonic() - asked

    def restart(self) -> float:
        """Seconds from a new start to an action in every partition, once the group has missed the worker."""
        self.worker.wait()
        self.add_backlog(100 * PARTITIONS, after=self.backlog)
        while self.broker.has_members(self.contender.group(self.place)):
            time.sleep(0.2)
        seen: set[int | None] = set()
        with self.broker.reader(self.topic("actions"), range(PARTITIONS), is_late=True) as reader:
            self.start()
            while len(seen) < PARTITIONS:
                if (message := reader.poll(1)) is None:
                    self.check_alive(self.started)
                elif error := message.error():
                    raise Failure(f"the actions could not be read: {error}")
                else:
                    seen.add(message.partition())
            return time.monotonic() - self.started

    def topic(self, name: str) -> str:
        return f"{self.prefix}.{name}"

    def check_alive(self, last_progress: float) -> None:
        has_ended = self.worker.poll() is not None
        if has_ended or time.monotonic() > last_progress + STALL_SECONDS:
            fate = "ended" if has_ended else f"made no progress for {STALL_SECONDS} s"
            raise Failure(f"{self.contender.name} {fate}. Its log ends:\n{self.log.read_text()[-3000:]}")

    def drain(self) -> list[Mark]:
        """Waits for the end of the backlog. Its offsets have no gaps, so their sum counts the decisions."""
        marks = [Mark(0, 0, time.monotonic(), 0, 0)]
        partitions = [TopicPartition(self.topic("observations"), number) for number in range(PARTITIONS)]
        with closing(self.broker.onlooker(self.contender.group(self.place))) as group:
            while marks[-1].decisions < self.backlog:
                time.sleep(LOOK_SECONDS)
                offsets = committed(group, partitions)
                self.check_alive(marks[-1].seconds)
                if sum(offsets) > marks[-1].decisions:
                    used = (
                        cpu_seconds(self.worker) - compiling_seconds(self.worker),
                        cpu_seconds(self.broker.process),
                    )
                    marks.append(Mark(sum(offsets), len(offsets), time.monotonic(), *used))
        return marks

    def throughput(self) -> Throughput:
        """From when every partition is restored and a third of the backlog has warmed the worker up."""
        warm = [
            each
            for each in self.drain()
            if each.partitions == PARTITIONS and each.decisions >= self.backlog / 3
        ]
        # The last commit may have waited for more input.
        timed = warm[:-1]
        if len(timed) < 2:
            raise Failure(f"{self.contender.name} finished a backlog of {self.backlog} too soon to be timed")
        first, last = timed[0], timed[-1]
        decisions = last.decisions - first.decisions
        return Throughput(
            decisions,
            decisions / (last.worker_cpu - first.worker_cpu),
            decisions / (last.seconds - first.seconds),
            1e6 * (last.broker_cpu - first.broker_cpu) / decisions,
            (self.broker.bytes_in(self.outputs) - self.seeded_bytes) / self.backlog,
        )

    def offer(self, rate: int, seconds: int) -> dict[str, Any]:
        """One open-loop run of `adaparl bench`, which fails if an action is lost or repeated."""
        attach = ["--attach", "--stage=decide", "--name=home", "--keep", f"--first-step={self.next_step}"]
        load = [f"--users={self.place.users}", f"--rate={rate}", f"--seconds={seconds}"]
        report = bench(
            self.broker,
            self.contender.policy,
            *attach,
            *load,
            f"--set=kafka.prefix={self.prefix}",
            "--set=kafka.ticks=log",
        )
        self.next_step = report["next_step"]
        return dict(report["runs"][0])


def bench(broker: Broker, policy: str, *arguments: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as out:
        run(
            DIST / "adaparl",
            "bench",
            "--brokers",
            broker.address,
            f"--policy={policy}",
            "--warm-up=2",
            "--out",
            out,
            *arguments,
            allowed=NOT_KEPT,
        )
        report: dict[str, Any] = json.loads((Path(out) / "bench.json").read_text())
    for each in report["runs"]:
        del each["latency_ms"]["quantiles"]
    return report


@contextmanager
def trial(broker: Broker, contender: Contender, users: int, backlog: int) -> Iterator[Trial]:
    say(f"{contender.name}: {users:,} users, a backlog of {backlog:,}")
    with tempfile.TemporaryDirectory(dir=broker.folder) as folder:
        running = Trial(contender, Place(broker, f"b{uuid.uuid4().hex[:8]}", users, Path(folder)), backlog)
        try:
            yield running
        finally:
            if running.worker.poll() is None:
                running.worker.kill()
            running.worker.wait()
    broker.delete_topics()
