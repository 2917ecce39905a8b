"""What a release stored, as files under `fixtures/RELEASE`, and the way back from them to a running fleet."""

import gzip
import json
import tarfile
from base64 import b64decode, b64encode
from pathlib import Path

from confluent_kafka import Consumer, ConsumerGroupTopicPartitions, Producer, TopicPartition
from confluent_kafka.admin import ConfigResource, NewTopic
from kafka_rig import Rig

FIXTURES = Path(__file__).parent / "fixtures"
# Stands for the fleet's prefix in a frozen fleet. Every rig has a prefix of its own.
PREFIX = "frozen"
GROUPS = ["import", "infer", "decide", "archive-actions", "archive-decisions"]


def text(data):
    return None if data is None else b64encode(data).decode()


def data(text):
    return None if text is None else b64decode(text)


def pack(folder, path):
    with tarfile.open(path, "w:xz") as tar:
        tar.add(folder, arcname=".")


def unpack(release, name, folder):
    with tarfile.open(FIXTURES / release / f"{name}.tar.xz") as tar:
        tar.extractall(folder, filter="data")
    return folder


def freeze_fleet(rig: Rig, path: Path) -> None:
    """Writes every topic of the rig, with its settings and committed records, and its groups' offsets."""
    topics = {}
    for name, topic in rig.admin.list_topics(timeout=30).topics.items():
        if not name.startswith(f"{rig.prefix}."):
            continue
        short, resource = name.removeprefix(f"{rig.prefix}."), ConfigResource("topic", name)
        settings = rig.admin.describe_configs([resource])[resource].result().values()
        partitions = [{"end": rig.end(short, number), "records": []} for number in topic.partitions]
        for message in rig.consume(short):
            headers = [[key, text(value)] for key, value in message.headers() or []]
            record = [message.offset(), message.timestamp()[1], text(message.key()), text(message.value())]
            partitions[message.partition()]["records"].append([*record, headers])
        topics[short] = {
            "settings": {entry.name: entry.value for entry in settings if entry.source == 1},
            "partitions": partitions,
        }
    offsets = {}
    for group in GROUPS:
        asked = ConsumerGroupTopicPartitions(rig.topic(group))
        found = rig.admin.list_consumer_group_offsets([asked])[rig.topic(group)].result().topic_partitions
        offsets[group] = [
            [each.topic.removeprefix(f"{rig.prefix}."), each.partition, each.offset, each.metadata or ""]
            for each in found
        ]
    path.write_bytes(gzip.compress(json.dumps({"topics": topics, "offsets": offsets}).encode(), mtime=0))


def thaw_fleet(rig: Rig, release: str, name: str, places: dict[str, Path]) -> None:
    """Makes the frozen topics under the rig's prefix, with every record at its old offset and time.

    `places` moves the folders that the fleet's record and its archivers' notes name.
    """
    frozen = json.loads(gzip.decompress((FIXTURES / release / f"{name}.json.gz").read_bytes()))

    def moved(words):
        for old, new in places.items():
            words = words.replace(old, str(new))
        return words.replace(f'"{PREFIX}.', f'"{rig.prefix}.')

    # The broker keeps a record's own timestamp only under CreateTime.
    wishes = [
        NewTopic(
            rig.topic(short),
            len(topic["partitions"]),
            config=topic["settings"] | {"message.timestamp.type": "CreateTime"},
        )
        for short, topic in frozen["topics"].items()
    ]
    for created in rig.admin.create_topics(wishes).values():
        created.result()
    writer = Writer(rig)
    for short, topic in frozen["topics"].items():
        for number, partition in enumerate(topic["partitions"]):
            records = [
                [
                    offset,
                    time,
                    data(key),
                    moved(data(value).decode()) if short == "fleet" else data(value),
                    headers,
                ]
                for offset, time, key, value, headers in partition["records"]
            ]
            writer.fill(short, number, records, partition["end"])
        if topic["settings"]:
            rig.configure(short, topic["settings"])
    for group, offsets in frozen["offsets"].items():
        consumer = Consumer(rig.client | {"group.id": rig.topic(group)})
        places_read = [
            TopicPartition(rig.topic(short), number, offset, moved(note))
            for short, number, offset, note in offsets
        ]
        if places_read:
            consumer.commit(offsets=places_read, asynchronous=False)
        consumer.close()


class Writer:
    """Writes records at given offsets. Transactions' markers fill the gaps between them, as they did before."""

    def __init__(self, rig):
        self.rig, quick = rig, {"linger.ms": 0, "retry.backoff.ms": 2}
        self.plain = Producer(rig.client | quick | {"enable.idempotence": True})
        self.transactional = Producer(rig.client | quick | {"transactional.id": rig.topic("thaw")})
        self.transactional.init_transactions()

    def fill(self, topic, partition, records, end):
        def send(producer, record):
            _, time, key, value, headers = record
            headers = [(name, data(header)) for name, header in headers]
            producer.produce(
                self.rig.topic(topic), value, key, partition=partition, timestamp=time, headers=headers
            )

        assert not records or records[0][0] == 0
        for record, following in zip(records, [record[0] for record in records[1:]] + [end], strict=False):
            gap = following - record[0] - 1
            if gap != 1:
                send(self.plain, record)
            if gap == 0:
                continue
            self.plain.flush()
            self.transactional.begin_transaction()
            for _ in range(max(gap - 1, 1)):
                send(self.transactional, record)
            self.transactional.flush()
            if gap == 1:
                self.transactional.commit_transaction()
            else:
                self.transactional.abort_transaction()
            # The marker is written after the commit has returned, and the next plain record must follow it.
            while self.rig.end(topic, partition) < following:
                pass
        self.plain.flush()
