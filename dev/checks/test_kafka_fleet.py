"""What an operator does over the years: the fleet's record, its homes, its backups and its users."""

import json
import signal
import time

import pytest
from kafka_rig import LISTEN, decode, eventually, fleet, table

WORKER = "serve --stage infer,decide"
USERS = [f"home-{number}" for number in range(12)]
LISTENING = "ingest is listening on "


@pytest.fixture
def rig(tmp_path):
    with fleet(tmp_path) as rig:
        rig.run("topics")
        yield rig


def test_a_worker_that_would_do_harm_is_refused_with_the_key_and_both_values(rig):
    own = ["thermostat.unit=C", "kafka.ticks=live", "time_zone=Europe/Berlin"]
    rig.start(f"{WORKER} --policy routine", *own).wait_for("decide is ready")
    for settings, words in [
        ([*own, "thermostat.unit=F"], ["thermostat.unit", '"F"', '"C"']),
        ([*own, "kafka.ticks=log"], ["kafka.ticks", '"log"', '"live"']),
        ([*own, "thermostat.step_seconds=60"], ["thermostat.step_seconds", "60", "360"]),
    ]:
        refusal = rig.run(WORKER, *settings, status=2)
        assert all(word in refusal for word in words), refusal
    assert "is 7 here, and 2 in the fleet" in rig.run("topics", *own, "kafka.partitions=7", status=2)
    rig.run("user set ann --new", "policy.p=0.1")
    assert 'policy: "routine" (the fleet\'s)' in rig.run("user show ann")


def test_a_new_policy_and_key_roll_out_and_show_until_all_agree(rig):
    differing = 'settings_differ{stage="decide"}'
    old = rig.start(f"{WORKER} --policy adaparl", LISTEN)
    rig.live(USERS, range(10))
    rig.decisions(120)
    rig.environment["ADAPARL_KEY"] = "7b" * 32
    rig.run("config apply --policy fixed")
    new = rig.start(f"{WORKER} --policy fixed", LISTEN)
    eventually(new.is_ready)
    assert new.metric('users{stage="decide"}'), "it was ready before it had a partition"
    eventually(lambda: old.metric(differing) == 2)
    assert new.metric(differing) == 0
    old.stop()
    rig.live(USERS, range(10, 20))
    decisions = rig.decisions(240)
    assert [decision["policy"] for decision in decisions] == (["adaparl"] * 10 + ["fixed"] * 10) * 12
    # A learner that began anew would know of no information after one step.
    assert all(decision["mi_bits"] > 0 for decision in decisions[10::20])


def test_a_fleet_restored_over_seven_partitions_goes_on_as_one_that_stayed(rig, tmp_path):
    rig.start(f"{WORKER} --policy adaparl")
    rig.live(USERS, range(20))
    rig.decisions(240)
    rig.run("user set home-3 --policy random")
    rig.run("home add home-3")
    assert "Backed up 12 users" in rig.run("backup --out backup")
    assert "give a new kafka.prefix" in rig.run("restore backup", status=2)
    with fleet(tmp_path) as grown:
        grown.settings.append("kafka.partitions=7")
        assert "over 7 partitions" in grown.run("restore backup")
        grown.start(WORKER)
        for each in (rig, grown):
            each.live(USERS, range(20, 40))
        later = [decision for index, decision in enumerate(rig.decisions(480)) if index % 40 >= 20]
        assert grown.decisions(240) == later
        assert "home-3,registry,true" in grown.run("home list")


def test_users_are_capped_and_the_silent_are_found_set_and_erased_in_bulk(rig, tmp_path):
    rig.start(f"{WORKER} --policy random", "kafka.max_users=6")
    rig.live(USERS, range(1))
    known = [decision["user"] for decision in rig.decisions(6)]
    assert (
        "kafka.max_users"
        in decode("private/dead-letter", rig.consume("dead-letters", 1)[0].value())["reason"]
    )
    rig.live(known[:2], range(1000, 1001))
    rig.decisions(8)
    (tmp_path / "silent.csv").write_text(silent := rig.run("user list --silent-days 3"))
    assert [row["user"] for row in table(silent)] == known[2:]

    rig.run("user set --from silent.csv --policy timer")
    assert 'policy: "timer" (the user\'s own)' in rig.run(f"user show {known[5]}")
    rig.run(f"user set {known[5]} --clear policy.name")
    assert 'policy: "random" (the fleet\'s)' in rig.run(f"user show {known[5]}")
    rig.run("user erase --from silent.csv")
    assert [row["user"] for row in table(rig.run("user list"))] == known[:2]


def post(ingest, home, token):
    reading = json.dumps({"sensor": "kitchen_motion", "value": "on"}).encode()
    return ingest.ask(LISTENING, f"/v1/homes/{home}/readings", reading, token)[0]


def test_homes_come_and_go_while_two_replicas_run(rig, tmp_path):
    (tmp_path / "homes.csv").write_text(
        "Name;time_zone\n" + "".join(f"{user};Asia/Tokyo\n" for user in USERS)
    )
    tokens = {row["name"]: row["token"] for row in table(rig.run("home add --from homes.csv"))}
    replicas = [rig.start(f"ingest --state {name}", "http.listen=127.0.0.1:0") for name in "ab"]
    assert [post(replica, "home-1", tokens["home-1"]) for replica in replicas] == [200, 200]
    assert not any(
        token.encode() in home.value() for home in rig.consume("homes") for token in tokens.values()
    )

    [late] = table(rig.run("home add late"))
    [renewed] = table(rig.run("home add home-2 --new-token"))
    rig.run("home remove home-1")
    expected = {("late", late["token"]): 200, ("home-2", renewed["token"]): 200}
    expected |= {(home, tokens[home]): 401 for home in ["home-1", "home-2"]}
    for replica in replicas:
        eventually(lambda replica=replica: post(replica, "home-1", tokens["home-1"]) == 401)
        assert {asked: post(replica, *asked) for asked in expected} == expected


def test_a_missing_token_file_costs_only_its_home_and_sighup_reads_the_config_again(rig, tmp_path):
    (tmp_path / "homes.toml").write_text("homes.a.token_file = 'a.token'\nhomes.b.token_file = 'b.token'\n")
    (tmp_path / "a.token").write_text("a" * 32)
    ingest = rig.start("ingest --config homes.toml", "http.listen=127.0.0.1:0")
    assert [post(ingest, home, home * 32) for home in "ab"] == [200, 401]
    (tmp_path / "c.token").write_text("c" * 32)
    (tmp_path / "homes.toml").write_text("homes.c.token_file = 'c.token'\n")
    ingest.popen.send_signal(signal.SIGHUP)
    eventually(lambda: post(ingest, "c", "c" * 32) == 200 or time.sleep(0.2))
    assert post(ingest, "a", "a" * 32) == 401
