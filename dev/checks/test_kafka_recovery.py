"""Restarts after an outside client has left the topics in the states that have broken other stream processors."""

import pytest
from confluent_kafka import OFFSET_END, Producer, TopicPartition
from confluent_kafka.admin import NewPartitions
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


def delete_records(rig, topic, before=OFFSET_END):
    ends = [TopicPartition(rig.topic(topic), partition, before) for partition in [0, 1]]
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
        rig.configure(topic, {"segment.ms": "1", "min.cleanable.dirty.ratio": "0.01"})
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
    rig.configure("decide-changelog", {"cleanup.policy": "delete"})
    delete_records(rig, "decide-changelog")
    rig.configure("decide-changelog", {"cleanup.policy": "compact"})
    assert "has lost some of its users' state" in rig.run("serve --stage decide", status=1)

    rig.live(USERS, range(5, 6))
    delete_records(rig, "sensor-events")
    assert "no longer has the records" in rig.run("serve --stage infer", status=1)


@pytest.mark.parametrize("last_step", [6, 20])
def test_a_recreated_sensor_topic_is_refused_whatever_its_length_and_then_read_whole(
    rig, undisturbed, last_step
):
    rig.worker.stop()
    rig.recreate("sensor-events")
    rig.live(USERS, range(5, last_step))
    assert "is not the one that infer last read" in rig.run(WORKER, status=1)
    assert "goes on from its oldest record" in rig.run("topics --accept-loss")
    rig.live(USERS, range(last_step, 10))
    rig.start(WORKER)
    steps = {decision["step"] for decision in undisturbed}
    assert [row for row in rig.decisions(4 * max(10, last_step)) if row["step"] in steps] == undisturbed
    assert "Nothing is lost" in rig.run("topics --accept-loss")


@pytest.mark.parametrize("stage", ["infer", "decide"])
def test_an_emptied_changelog_is_refused_though_the_offsets_are_gone_too(rig, stage):
    rig.worker.stop()
    rig.recreate(f"{stage}-changelog")
    rig.admin.delete_consumer_groups([rig.topic(stage)])[rig.topic(stage)].result()
    assert "has lost some of its users' state" in rig.run(WORKER, status=1)
    assert "afresh" in rig.run("topics --accept-loss")
    rig.live(USERS, range(5, 10))
    rig.start(WORKER)
    rows = [(row["user"], row["step"]) for row in rig.decisions(40)]
    assert len(rows) == len(set(rows)) == 40


def test_an_erasure_that_is_lost_with_its_input_is_shown_and_carried_out(rig):
    rig.worker.stop()
    assert "is waiting" in rig.run("user erase ann")
    delete_records(rig, "sensor-events")
    assert "erasure: not yet carried out" in rig.run("user show ann")
    assert "--accept-loss" in rig.run(WORKER, status=1)
    rig.run("topics --accept-loss")
    rig.start(WORKER)
    rig.consume("erasures", 1)
    rig.run("user show ann", status=2)


def test_an_erased_snapshot_leaves_an_idle_partition(rig):
    for topic in CHANGELOGS:
        rig.configure(topic, {"segment.ms": "1500", "min.cleanable.dirty.ratio": "0.01"})
    rig.live(["eve"], range(1))
    rig.run("user erase eve")

    def is_kept(message):
        return message.value() and b"eve" in message.key() + message.value()

    eventually(lambda: not any(is_kept(message) for topic in CHANGELOGS for message in rig.consume(topic)))


def test_more_partitions_are_refused(rig):
    rig.worker.stop()
    topics = [rig.topic(name) for name in ["sensor-events", "observations", "infer-changelog"]]
    for grown in rig.admin.create_partitions([NewPartitions(topic, 3) for topic in topics]).values():
        grown.result()
    assert "had 2 partitions" in rig.run("serve --stage infer", status=2)
