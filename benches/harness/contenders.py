"""How each contender is started, and what it calls its group and its changelog."""

import sys
from dataclasses import dataclass
from pathlib import Path

from confluent_kafka import Producer
from confluent_kafka.admin import NewTopic

from .broker import PARTITIONS, Broker
from .programs import DIST, RELEASE, RELEASED, RELEASED_VERSION, STREAMS, Failure

# The peers' codec. Keep it that of connectors/kafka/src/client.rs.
COMPRESSION = "lz4"

# As `kafka.snapshot_every` has it by default.
SNAPSHOT_EVERY = 16
# Short, so that a crashed worker is soon out of its group. No timing includes it.
SESSION_MS = 6000


def is_user(key: bytes) -> bool:
    """The other keys of a changelog are the worker's own."""
    return not key.startswith(b"\xff")


@dataclass(frozen=True)
class Place:
    """Where one run of a contender happens."""

    broker: Broker
    name: str
    users: int
    folder: Path


@dataclass
class Contender:
    """adaparl itself. The others say how they differ."""

    commit_ms: int = 100
    policy: str = "adaparl"
    # What follows the user's id in a changelog's key.
    key_suffix = b""
    program = DIST / "adaparl"
    # Writes the learners and the observations.
    backlog = RELEASE / "backlog"

    @property
    def name(self) -> str:
        return self.policy

    def prefix(self, place: Place) -> str:
        return place.name

    def group(self, place: Place) -> str:
        return f"{place.name}.decide"

    def changelog(self, place: Place) -> str:
        return f"{self.prefix(place)}.decide-changelog"

    def prepare(self, place: Place) -> None:
        """Runs once the aged learners are in adaparl's changelog."""

    def command(self, place: Place) -> list[object]:
        fleet = [
            "--brokers",
            place.broker.address,
            f"--set=kafka.prefix={place.name}",
            f"--policy={self.policy}",
            f"--set=kafka.client.session.timeout.ms={SESSION_MS}",
            "--set=kafka.ticks=log",
            f"--set=kafka.commit_ms={self.commit_ms}",
        ]
        return [self.program, "serve", "--stage", "decide", *fleet]


class Installed(Contender):
    """What a plain `cargo install` builds."""

    program = RELEASE / "adaparl"

    @property
    def name(self) -> str:
        return "cargo-install"


class Released(Contender):
    program = RELEASED / "adaparl"
    backlog = RELEASED / "backlog"

    @property
    def name(self) -> str:
        return RELEASED_VERSION


class Floor(Contender):
    @property
    def name(self) -> str:
        return "floor"

    def command(self, place: Place) -> list[object]:
        return [RELEASE / "floor", "--brokers", place.broker.address, "--prefix", place.name]


@dataclass
class KafkaStreams(Contender):
    """With a roomy heap for speed, or a tight one for memory."""

    is_frugal: bool = False
    is_sparse: bool = False

    @property
    def name(self) -> str:
        return "kafka-streams-sparse" if self.is_sparse else "kafka-streams"

    def prefix(self, place: Place) -> str:
        return f"{place.name}-ks"

    def group(self, place: Place) -> str:
        return place.name

    def jvm_options(self, users: int) -> list[str]:
        young, old = (
            (64, 96 + users * 800 // 2**20) if self.is_frugal else (1024, 512 + users * 2000 // 2**20)
        )
        sizes = [f"-Xmx{young + old}m", f"-Xmn{young}m", *([] if self.is_frugal else [f"-Xms{young + old}m"])]
        on = [f"-XX:+{name}" for name in ("UseSerialGC", "UseTransparentHugePages", "ExitOnOutOfMemoryError")]
        # The compiler's threads must stay, for their time to be taken out.
        return [*sizes, *on, "-XX:-UseDynamicNumberOfCompilerThreads"]

    def command(self, place: Place) -> list[object]:
        classes = f"{STREAMS}/target/classes:{STREAMS}/target/dependency/*"
        settings = {
            "bootstrap.servers": place.broker.address,
            "application.id": place.name,
            "state.dir": place.folder / "state",
            "producer.compression.type": COMPRESSION,
            "commit.interval.ms": self.commit_ms,
            "peer.users": place.users,
            "peer.snapshot.every": SNAPSHOT_EVERY if self.is_sparse else 1,
        }
        arguments = [f"{key}={value}" for key, value in settings.items()]
        return ["java", *self.jvm_options(place.users), "-cp", classes, "adaparl.peer.Main", *arguments]


class Quix(Contender):
    key_suffix = b"|s"

    @property
    def name(self) -> str:
        return "quix"

    def changelog(self, place: Place) -> str:
        return f"changelog__{self.group(place)}--{place.name}.observations--default"

    def prepare(self, place: Place) -> None:
        broker, topic = place.broker, self.changelog(place)
        broker.admin.create_topics([NewTopic(topic, PARTITIONS, config={"cleanup.policy": "compact"})])[
            topic
        ].result()
        producer = Producer(
            broker.client | {"compression.type": COMPRESSION, "queue.buffering.max.messages": 0}
        )
        for record in broker.records(super().changelog(place)):
            if (user := record.key()) and is_user(user):
                producer.produce(
                    topic,
                    record.value(),
                    user + self.key_suffix,
                    record.partition() or 0,
                    headers={"__column_family__": b"default"},
                )
        if producer.flush(120):
            raise Failure("the learners could not be copied to Quix Streams' changelog")

    def command(self, place: Place) -> list[object]:
        fleet = ["--brokers", place.broker.address, "--prefix", place.name, "--compression", COMPRESSION]
        return [sys.executable, "-m", "quix", *fleet, "--state-dir", place.folder / "state"]
