"""`import` over the years: its position, its outages, and records with wrong times."""

import json
import time

import pytest
from confluent_kafka import Producer
from kafka_rig import LISTEN, START_MS, STEP_MS, eventually, fleet

WORKER = "serve --stage import,infer,decide"


@pytest.fixture
def rig(tmp_path):
    with fleet(tmp_path) as rig:
        rig.settings.append(f"kafka.import.topic={rig.topic('telemetry')}")
        rig.create("telemetry", 2)
        rig.run("topics")
        yield rig


def reading(user, step, value=True):
    sensor = ["bed", "kitchen_motion"][step % 2]
    return user, json.dumps(
        {"user": user, "time": START_MS + step * STEP_MS, "sensor": sensor, "value": value}
    )


def send(rig, steps, users=("ann", "bob", "cy", "di")):
    rig.produce([reading(user, step) for step in steps for user in users], "telemetry")


def assert_imported(rig, count):
    rig.consume("sensor-events", count)
    time.sleep(1.5)
    assert len(rig.consume("sensor-events")) == count


def test_its_position_outlives_the_groups_offsets_and_a_restore(rig, tmp_path):
    worker = rig.start(WORKER)
    send(rig, range(5))
    rig.consume("sensor-events", 20)
    worker.stop()
    rig.admin.delete_consumer_groups([rig.topic("import")])[rig.topic("import")].result()
    rig.start(WORKER)
    send(rig, range(5, 7))
    assert_imported(rig, 28)
    rig.run("backup --out backup")
    with fleet(tmp_path) as grown:
        grown.settings.append(rig.settings[-1])
        grown.run("restore backup")
        grown.start(WORKER)
        send(rig, range(7, 8))
        assert_imported(grown, 4)


@pytest.mark.parametrize(("start", "count"), [("latest", 4), ("Earliest", 12), ("2020-01-01", 12)])
def test_a_new_fleet_chooses_where_to_start(rig, start, count):
    send(rig, range(2))
    assert "kafka.import.start" in rig.run(WORKER, "kafka.import.start=soon", status=2)
    rig.start(WORKER, f"kafka.import.start={start}").wait_for("import is ready")
    send(rig, range(2, 3))
    assert_imported(rig, count)


def test_deciding_goes_on_while_the_imported_topic_is_gone(rig):
    assert "kafka.import.topic" in rig.run(WORKER, "kafka.import.topic=mistyped", status=2)
    worker = rig.start(WORKER, LISTEN)
    send(rig, range(3))
    rig.consume("sensor-events", 12)
    rig.delete("telemetry")
    eventually(lambda: not worker.is_ready())
    worker.stop()
    worker = rig.start(WORKER, LISTEN)
    rig.live(["eve"], range(2))
    eventually(lambda: any(decision["user"] == "eve" for decision in rig.decisions(1)))
    # The new topic is longer than the old one was.
    rig.create("telemetry", 2)
    send(rig, range(3, 9))
    assert_imported(rig, 12 + 4 + 24)
    eventually(worker.is_ready)


def test_it_is_not_ready_while_all_is_refused_and_alone_its_breaker_stops_it(rig):
    bad = [reading(f"home-{number}", 0, "perhaps") for number in range(60)]
    worker = rig.start(WORKER, LISTEN)
    eventually(worker.is_ready)
    rig.produce(bad, "telemetry")
    eventually(lambda: not worker.is_ready())
    send(rig, range(1))
    eventually(worker.is_ready)
    worker.stop()
    alone = rig.start("serve --stage import", "kafka.max_dead_letters_per_minute=50")
    rig.produce(bad, "telemetry")
    assert "kafka.max_dead_letters_per_minute" in alone.exits(1)


def test_a_wrong_date_releases_no_future_action(rig):
    steps = [*range(5), 24_000, *range(5, 8), 48_000, *range(8, 11)]
    rig.produce([reading("ann", step) for step in steps], "telemetry")
    rig.start(WORKER)
    rig.consume("sensor-events", len(steps))
    rig.decisions(10)
    time.sleep(1)
    found = [decision["step"] for decision in rig.decisions(10)]
    assert found == list(range(found[0], found[0] + 10))


def test_a_timestamp_from_the_future_holds_up_no_partition(rig):
    rig.start(WORKER).wait_for("import is ready")
    producer = Producer(rig.client)

    def write(partition, user, step, **more):
        producer.produce(rig.topic("telemetry"), reading(user, step)[1], user, partition=partition, **more)
        producer.flush()

    write(0, "ann", 0, timestamp=int(time.time() * 1000) + 30 * 60_000)
    write(0, "ann", 1)
    # The other partition is never quiet.
    for step in range(40):
        write(1, "bob", step)
        time.sleep(0.1)
    assert sum(message.key() == b"ann" for message in rig.consume("sensor-events")) == 2
