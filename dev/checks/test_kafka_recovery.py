"""Restarts after an outside client has left the topics in the states that have broken other stream processors."""

import pytest
from confluent_kafka import OFFSET_END, Producer, TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, NewPartitions
from kafka_rig import eventually, fleet

WORKER = "serve --stage infer,decide"
USERS = ["ann", "bob", "cy", "di"]
CHANGELOGS = ["infer-changelog", "decide-changelog"]


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    with fleet(tmp_path_factory.mktemp("undisturbed")) as rig:
        rig.run("topics")
        rig.live(USERS, range(10))
        rig.start(WORKER)
        return rig.decisions(40)


@pytest.fixture
def rig(tmp_path):
    """A fleet that has decided five steps, and whose worker runs as `rig.worker`."""
    with fleet(tmp_path) as rig:
        rig.run("topics")
        rig.live(USERS, range(5))
        rig.worker = rig.start(WORKER)
        rig.decisions(20)
        yield rig


def configure(rig, topic, settings):
    entries = [
        ConfigEntry(key, value, incremental_operation=AlterConfigOpType.SET)
        for key, value in settings.items()
    ]
    resource = ConfigResource("topic", rig.topic(topic), incremental_configs=entries)
    rig.admin.incremental_alter_configs([resource])[resource].result()
    key, value = next(iter(settings.items()))
    eventually(lambda: rig.admin.describe_configs([resource])[resource].result()[key].value == value)


def delete_records(rig, topic):
    ends = [TopicPartition(rig.topic(topic), partition, OFFSET_END) for partition in [0, 1]]
    for deleted in rig.admin.delete_records(ends).values():
        deleted.result()


def open_transaction(rig):
    """A writer that has put rubbish into every changelog partition, and has not committed."""
    producer = Producer(
        rig.client | {"transactional.id": rig.topic("stranger"), "transaction.timeout.ms": 600_000}
    )
    producer.init_transactions()
    producer.begin_transaction()
    for topic in CHANGELOGS:
        for partition in [0, 1]:
            producer.produce(rig.topic(topic), b"rubbish", b"ann", partition)
    producer.flush()
    return producer


def test_a_changelog_may_end_in_an_aborted_batch_and_the_offsets_may_be_gone(rig, undisturbed):
    rig.worker.stop()
    open_transaction(rig).abort_transaction()
    for deleted in rig.admin.delete_consumer_groups([rig.topic("infer"), rig.topic("decide")]).values():
        deleted.result()
    rig.live(USERS, range(5, 10))
    worker = rig.start(WORKER, "kafka.client.auto.offset.reset=latest")
    assert rig.decisions(40) == undisturbed
    worker.stop()
    assert "infer has stopped records=40 " in worker.log.read_text()


def test_a_restore_waits_out_an_open_transaction_and_survives_a_rebalance(rig, undisturbed):
    stranger = open_transaction(rig)
    rig.live(USERS, range(5, 8))
    rig.decisions(32)
    rig.worker.stop()
    rig.live(USERS, range(8, 10))

    def shares():
        group = rig.admin.describe_consumer_groups([rig.topic("decide")])[rig.topic("decide")].result()
        return [len(member.assignment.topic_partitions) for member in group.members if member.assignment]

    heir = rig.start(WORKER)
    eventually(lambda: shares() == [2])
    visitor = rig.start(WORKER)
    eventually(lambda: shares() == [1, 1])
    visitor.stop()
    eventually(lambda: shares() == [2])
    assert "is ready partitions=2" not in heir.log.read_text()
    stranger.abort_transaction()
    assert rig.decisions(40) == undisturbed


def test_compaction_removes_an_erased_user_and_leaves_gaps_that_restore(rig, undisturbed):
    for topic in CHANGELOGS:
        configure(rig, topic, {"segment.ms": "1", "min.cleanable.dirty.ratio": "0.01"})
    rig.live(["eve"], range(1))
    rig.run("user erase eve")
    rig.live(USERS, range(5, 8))
    eventually(
        lambda: not any(m.key() == b"eve" and m.value() for topic in CHANGELOGS for m in rig.consume(topic))
    )
    rig.worker.stop()
    rig.live(USERS, range(8, 10))
    rig.start(WORKER)
    assert rig.decisions(41)[:40] == undisturbed


def test_deleted_state_and_deleted_input_are_reported(rig):
    rig.worker.stop()
    configure(rig, "decide-changelog", {"cleanup.policy": "delete"})
    delete_records(rig, "decide-changelog")
    configure(rig, "decide-changelog", {"cleanup.policy": "compact"})
    assert "has lost some of its users' state" in rig.run("serve --stage decide", status=1)

    rig.live(USERS, range(5, 6))
    delete_records(rig, "sensor-events")
    assert "no longer has the records" in rig.run("serve --stage infer", status=1)


def test_more_partitions_are_refused(rig):
    rig.worker.stop()
    topics = [rig.topic(name) for name in ["sensor-events", "observations", "infer-changelog"]]
    for grown in rig.admin.create_partitions([NewPartitions(topic, 3) for topic in topics]).values():
        grown.result()
    assert "had 2 partitions" in rig.run("serve --stage infer", status=2)
