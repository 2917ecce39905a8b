"""A crash between snapshots, and what may change before the next start."""

import json

import pytest
from confluent_kafka import Producer
from kafka_rig import LISTEN, eventually, fleet
from test_kafka_recovery import USERS, delete_records

WORKER = "serve --stage infer,decide --policy adaparl"
RARELY = "kafka.snapshot_every=1000"
REPLAYED = "replayed what its snapshots lacked"


@pytest.fixture
def rig(tmp_path):
    """A fleet that has decided 30 steps, of which its snapshots hold the first five at most."""
    with fleet(tmp_path) as rig:
        rig.run("topics")
        rig.worker = rig.start(WORKER, RARELY, LISTEN)
        for steps in [range(5), range(5, 30)]:
            rig.live(USERS, steps)
            rig.decisions(4 * steps.stop)
        eventually(lambda: rig.worker.metric('unsaved_users{stage="decide"}') == 4)
        yield rig


def state(rig, user="ann"):
    printed = rig.run(f"user export {user}")
    return {stage: json.loads(printed[printed.index("{\n") :])[stage] for stage in ["infer", "decide"]}


def steps_of(decisions):
    return [(decision["user"], decision["step"]) for decision in decisions]


def test_show_and_export_are_current_and_a_clean_stop_leaves_nothing_to_replay(rig):
    last = rig.decisions(120)[29]["step"]
    assert f"last step: {last}," in rig.run("user show ann")
    replayed = state(rig)
    rig.worker.stop()
    assert state(rig) == replayed
    heir = rig.start(WORKER)
    heir.wait_for("decide is ready")
    assert REPLAYED not in heir.log.read_text()


@pytest.mark.parametrize(
    ("key", "settings"),
    [("7b", []), ("5a", ["policy.zeta=0.1", "sensors.bed=kitchen"])],
    ids=["another key", "another config"],
)
def test_a_crash_and_a_change_lose_nothing_learnt_and_release_nothing_twice(rig, key, settings):
    before = state(rig)
    rig.worker.kill()
    rig.environment["ADAPARL_KEY"] = key * 32
    rig.run(f"config apply {WORKER[WORKER.index('--policy') :]}", *settings)
    heir = rig.start(WORKER, *settings, LISTEN)
    eventually(heir.is_ready)
    heir.stop()
    assert REPLAYED in heir.log.read_text() and state(rig) == before
    rig.start(WORKER, *settings)
    rig.live(USERS, range(30, 35))
    steps = steps_of(rig.decisions(140))
    assert len(steps) == len(set(steps)) == 140


def test_a_replay_does_not_bring_an_erased_user_back(rig):
    rig.run("user erase ann")
    rig.worker.kill()
    heir = rig.start(WORKER)
    rig.live(["bob"], range(30, 31))
    rig.decisions(121)
    heir.stop()
    assert REPLAYED in heir.log.read_text()
    assert "ann" not in rig.run("user list")


def test_an_idle_user_is_saved_by_time_and_then_needs_no_input(rig):
    before = state(rig)
    rig.worker.kill()
    heir = rig.start(WORKER, RARELY, "kafka.snapshot_seconds=1", LISTEN)
    series = [f'unsaved_users{{stage="{stage}"}}' for stage in ["infer", "decide"]]
    eventually(lambda: heir.is_ready() and [heir.metric(name) for name in series] == [0, 0])
    rig.live(["bob"], range(30, 31))
    rig.decisions(121)
    eventually(lambda: rig.run("user list").count("\n") == 5 and not any(map(heir.metric, series)))
    heir.stop()
    for topic in ["sensor-events", "observations"]:
        delete_records(rig, topic)
    assert state(rig) == before


def test_input_that_retention_took_before_its_replay_is_reported(rig):
    rig.worker.kill()
    delete_records(rig, "observations", before=20)
    assert "no longer has the records since its users' last snapshots" in rig.run(WORKER, status=1)
    rig.run("topics --accept-loss")
    rig.start(WORKER)
    rig.live(USERS, range(30, 35))
    steps = steps_of(rig.decisions(140))
    assert len(steps) == len(set(steps)) == 140


def test_a_step_that_was_aborted_under_the_old_key_gets_no_second_sample(tmp_path):
    users = [f"home-{number}" for number in range(20)]
    with fleet(tmp_path) as rig, fleet(tmp_path) as undisturbed:
        for each in [rig, undisturbed]:
            each.run("topics")
            each.live(users, range(3))
            each.worker = each.start("serve --stage infer,decide --policy random")
            each.decisions(60)
        rig.worker.stop()
        for each in [rig, undisturbed]:
            each.live(users, range(3, 6))
        undisturbed.decisions(120)
        rig.start("serve --stage infer")
        rig.consume("observations", 120)
        # What the old worker would have left, had it died before its commit.
        aborted = Producer(rig.client | {"transactional.id": rig.topic("dying")})
        aborted.init_transactions()
        aborted.begin_transaction()
        committed = {message.value() for message in rig.consume("actions")}
        for message in undisturbed.consume("actions"):
            if message.value() not in committed:
                place = {"partition": message.partition(), "timestamp": message.timestamp()[1]}
                aborted.produce(rig.topic("actions"), message.value(), message.key(), **place)
        aborted.flush()
        aborted.abort_transaction()

        rig.environment["ADAPARL_KEY"] = "7b" * 32
        worker = rig.start("serve --stage decide --policy random")
        rig.decisions(120)
        assert (
            len({message.value() for message in rig.consume("actions", isolation="read_uncommitted")}) == 120
        )
        # A replay must credit the repeated actions too.
        worker.kill()
        assert all(state(rig, user) == state(undisturbed, user) for user in users[:4])
        rig.start("serve --stage decide --policy random")
        for each in [rig, undisturbed]:
            each.live(users, range(6, 9))
        assert rig.decisions(180) != undisturbed.decisions(180), "the new key has no effect"
