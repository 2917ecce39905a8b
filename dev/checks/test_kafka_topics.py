"""`topics` on topics that exist, and the rights that it prints."""

import pytest
from confluent_kafka.admin import AdminClient
from kafka_rig import eventually, fleet, own_brokers
from test_kafka import acl_bindings

DAY_MS = 86_400_000


@pytest.fixture
def rig(tmp_path):
    with fleet(tmp_path) as rig:
        rig.run("topics")
        yield rig


def days(rig, topic):
    return int(rig.setting(topic, "retention.ms")) / DAY_MS


def test_a_retention_that_is_given_is_applied_and_a_default_changes_nothing(rig):
    rig.configure("decisions", {"max.message.bytes": "2000000", "message.timestamp.type": "CreateTime"})
    assert "decisions now has message.timestamp.type=LogAppendTime, retention.ms=" in rig.run(
        "topics", "kafka.retention_days=30"
    )
    eventually(lambda: days(rig, "decisions") == days(rig, "dead-letters") == 30)
    assert "now has" not in rig.run("topics")
    assert rig.setting("decisions", "max.message.bytes") == "2000000"


def test_a_retention_too_short_for_a_replay_is_refused_and_a_worker_saves_sooner(rig):
    rig.configure("observations", {"retention.ms": "4000"})
    assert "kafka.snapshot_seconds" in rig.run("topics", status=2)
    worker = rig.start(
        "serve --stage infer,decide", "kafka.snapshot_every=1000", "monitor.listen=127.0.0.1:0"
    )
    for step in range(2):
        rig.live(["ann"], range(step, step + 1))
        rig.decisions(step + 1)
    eventually(lambda: worker.metric('unsaved_users{stage="decide"}') == 0)
    rig.run("topics", "kafka.retention_days=7")


def test_a_fleet_that_goes_live_no_longer_keeps_its_actions_for_ever(rig):
    worker = rig.start("serve --stage infer,decide", "time_zone=UTC")
    worker.wait_for("decide is ready")
    worker.stop()
    assert rig.setting("actions", "retention.ms") == "-1"
    rig.run("config apply", "time_zone=UTC", "kafka.ticks=live")
    rig.start("serve --stage infer,decide", "kafka.ticks=live").wait_for("decide is ready")
    assert (days(rig, "actions"), days(rig, "erasures"), rig.setting("actions", "segment.ms")) == (
        7,
        9,
        str(DAY_MS),
    )


def test_the_printed_acls_cover_a_fleets_growth(tmp_path):
    with (
        own_brokers(tmp_path / "broker", "--secure") as address,
        fleet(tmp_path, address) as old,
        fleet(tmp_path, address) as new,
    ):

        def login(user):
            return {
                "security.protocol": "SASL_SSL",
                "ssl.ca.location": str(tmp_path / "broker/broker.crt"),
                "sasl.mechanism": "PLAIN",
                "sasl.username": user,
                "sasl.password": f"{user}-secret",
            }

        admin = AdminClient(old.client | login("admin"))

        def grant(rig):
            lines = [
                line for line in rig.run("topics --acls").splitlines() if line.startswith("kafka-acls.sh")
            ]
            for created in admin.create_acls(
                [rule for line in lines for rule in acl_bindings(line)]
            ).values():
                created.result()

        for rig in [old, new]:
            rig.client |= login("admin")
            rig.settings += [f"kafka.client.{key}={value}" for key, value in login("adaparl").items()]
        grant(old)
        old.run("topics")
        worker = old.start("serve --out old")
        old.live(["ann", "bob"], range(3))
        old.decisions(6)
        worker.stop()
        old.run("backup --out backup")
        assert f"topics --acls --set kafka.prefix={new.prefix}" in new.run("restore backup", status=2)
        grant(new)
        new.run("restore backup", "kafka.partitions=3")
        new.run(f"retire {old.prefix}")
        new.start("serve --out new").wait_for("archive-actions is ready")
        assert "rows are gone" in new.run("user erase ann")
