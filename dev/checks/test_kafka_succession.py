"""Backups, restores and retirement, where they meet erasure, import and the cloud's own topics."""

import json

import pytest
from confluent_kafka import OFFSET_END, TopicPartition
from confluent_kafka.admin import NewPartitions
from kafka_rig import eventually, fleet, table
from operator_year import rows

USERS = ["ann", "bob", "cy", "di"]


@pytest.fixture
def old(tmp_path):
    """A fleet that has archived five steps. Its worker runs as `old.worker`."""
    with fleet(tmp_path) as rig:
        rig.cloud = [f"kafka.{kind}_topic={rig.topic('own-' + kind)}" for kind in ["actions", "controls"]]
        rig.settings += rig.cloud
        rig.run("topics")
        rig.worker = rig.start("serve --out old --policy adaparl")
        rig.live(USERS, range(5))
        rig.decisions(20)
        rig.wait_for_archivers()
        yield rig


@pytest.fixture
def new(tmp_path):
    with fleet(tmp_path) as rig:
        rig.settings.append("kafka.partitions=5")
        yield rig


def archived(rig, archive):
    return {
        user for data_set in ["actions", "decisions"] for user, *_ in rows(rig.folder / archive, data_set)
    }


def listed(rig):
    return {row["user"] for row in table(rig.run("user list"))}


def test_an_erasure_names_the_old_fleet_until_that_is_retired_and_then_reaches_it(old, new):
    old.run("backup --out backup")
    assert f"adaparl retire {old.prefix} --set kafka.prefix={new.prefix}" in new.run("restore backup")
    new.start("serve --out new").wait_for("decide is ready")
    said = new.run("user erase ann", status=1)
    assert old.prefix in said and "rows are gone" not in said
    assert "ann" in archived(old, "old") & listed(old)

    assert "is running" in new.run(f"retire {old.prefix}", status=2)
    old.worker.stop()
    for _ in range(2):
        new.run(f"retire {old.prefix}")
    assert "rows are gone" in new.run("user erase bob")
    assert archived(old, "old") == {"cy", "di"}
    left = {name for name in old.admin.list_topics(timeout=30).topics if name.startswith(old.prefix)}
    assert left == {old.topic(name) for name in ["fleet", "own-actions", "own-controls"]}
    for command in ["topics", "serve", "user show cy"]:
        assert new.prefix in old.run(command, status=2)

    (new.folder / "old").rename(new.folder / "moved")
    assert "archive forget" in new.run("user erase cy", status=1)
    new.run("archive forget old")
    assert "rows are gone" in new.run("user erase cy")


def test_an_erasure_leaves_another_fleets_archive_alone(old, new):
    new.run("topics")
    new.run("user set ann --new --policy timer")
    assert "rows of another fleet" in new.run("user erase ann --out old", status=1)
    assert "ann" in archived(old, "old")


def test_a_copy_takes_neither_the_archive_nor_the_clouds_topic_and_can_be_retired(old, new, tmp_path):
    old.run("topics --set kafka.retention_days=30")
    old.worker.stop()
    old.run("backup --out backup")
    with fleet(tmp_path) as copy:
        for rig in [new, copy]:
            rig.settings += old.cloud
            rig.run("restore backup")
        assert new.setting("sensor-events", "retention.ms") == str(30 * 86_400_000)
        assert "give a new --out" in copy.run("serve --out old", status=2)
        new.start("serve --out new").wait_for("decide is ready")
        for rig in [copy, old]:
            assert f"written by the fleet {new.prefix}" in rig.run("serve --stage decide", status=2)

        assert f"adaparl retire {copy.prefix} --accept-loss" in new.run(f"retire {old.prefix}")
        assert "--accept-loss" in new.run(f"retire {copy.prefix}", status=2)
        assert "has a copy" not in new.run(f"retire {copy.prefix} --accept-loss")
        assert new.prefix in copy.run("user list", status=2)
        assert "rows are gone" in new.run("user erase ann")


def test_a_dead_letter_stays_erased_when_it_moves_to_the_new_fleet(old, new):
    old.produce([("ann", "no event"), ("bob", "no event")], "sensor-events")
    eventually(lambda: '"bob"' in (said := old.run("dead-letters list")) and '"ann"' in said)
    old.worker.stop()
    old.run("backup --out backup")
    new.run("restore backup")
    new.run("user erase ann", status=1)
    new.run(f"retire {old.prefix}")
    assert '"ann"' not in (said := new.run("dead-letters list")) and '"bob"' in said


def test_a_fleet_that_has_moved_on_is_not_retired_unless_the_loss_is_accepted(old, new):
    old.run("backup --out backup")
    old.live(USERS, range(5, 6))
    old.decisions(24)
    old.worker.kill()
    new.run("restore backup")
    assert "that the backup lacks" in new.run(f"retire {old.prefix}", status=2)
    assert old.prefix in new.run("retire another", status=2)
    assert listed(old) == set(USERS)
    new.run(f"retire {old.prefix} --accept-loss")
    assert len(rows(old.folder / "old", "actions")) == len(rows(old.folder / "old", "decisions")) == 24


def test_erasures_before_and_after_a_backup_hold_in_the_restored_fleet(old, new):
    new.settings += old.cloud
    old.run("user erase ann")
    old.run("backup --out backup")
    old.run("user erase bob")
    assert "left out: 1" in new.run("restore backup")
    assert "is being written by the fleet" in new.run("serve --out new", status=2)
    old.run("user erase cy")
    old.worker.stop()
    new.start("serve --out new")
    eventually(lambda: listed(new) == {"di"})
    new.live(USERS, range(5, 8))
    new.decisions(3)
    new.wait_for_archivers()
    assert archived(new, "new") == listed(new) == {"di"}
    assert len(old.consume("own-actions")) == 23


def test_erasures_find_their_rows_after_the_cloud_has_added_partitions(old):
    old.worker.stop()
    old.admin.create_partitions([NewPartitions(old.topic("own-actions"), 7)])[
        old.topic("own-actions")
    ].result()
    old.start("serve --out old")
    old.live(USERS, range(5, 10))
    old.decisions(40)
    assert len({message.partition() for message in old.consume("own-actions")}) > 2
    assert "rows are gone" in old.run("user erase ann bob cy")
    assert archived(old, "old") == {"di"}


def test_nothing_shows_an_erased_persons_past(old):
    step = old.decisions(20)[2]
    explain = f"user explain ann --at {step['time'].isoformat()}"
    old.produce([("ann", b"rubbish")])
    assert "The state was" in old.run(explain)
    eventually(lambda: '"ann"' in old.run("dead-letters list"))
    old.run("user erase ann")
    assert "The state was" not in old.run(explain, status=2)
    assert '"ann"' not in old.run("dead-letters list")


def test_a_removed_home_leaves_its_topic_with_no_further_write(old):
    old.configure("homes", {"segment.ms": "1500", "min.cleanable.dirty.ratio": "0.01"})
    old.run("home add ann")
    old.run("home remove ann")
    eventually(lambda: not any(message.value() for message in old.consume("homes")))


def test_a_fleet_that_has_lost_state_is_not_backed_up(old):
    old.worker.stop()
    ends = [TopicPartition(old.topic("decide-changelog"), partition, OFFSET_END) for partition in [0, 1]]
    old.configure("decide-changelog", {"cleanup.policy": "delete"})
    for deleted in old.admin.delete_records(ends).values():
        deleted.result()
    old.configure("decide-changelog", {"cleanup.policy": "compact"})
    assert "has lost some of its users' state" in old.run("backup --out backup", status=1)
    assert not (old.folder / "backup/backup.json").exists()


def test_a_restore_that_did_not_finish_starts_no_worker_and_can_be_repeated(old, new):
    old.run("backup --out backup")
    part = old.folder / "backup/part-00000.postcard"
    whole = part.read_bytes()
    part.write_bytes(whole[:-1])
    new.run("topics")
    assert "damaged" in new.run("restore backup", status=2)
    for command in ["serve", "topics", "backup --out other"]:
        assert "has not finished" in new.run(command, status=2)
    part.write_bytes(whole)
    assert "Restored 4 users" in new.run("restore backup")


@pytest.mark.parametrize("topic", ["fleet", "erasures", "homes"])
def test_a_stray_message_locks_nobody_out(old, topic):
    old.worker.stop()
    old.produce([("a", "hello"), ("b", json.dumps({"version": "3", "revision": 2})), ("c", None)], topic)
    old.start("serve --out old").wait_for("archive-decisions is ready")
    old.run("backup --out backup")
    assert "rows are gone" in old.run("user erase ann")
