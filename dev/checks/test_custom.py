"""A team with its own application follows docs/tutorials/own-application.md and docs/custom.md."""

import json
import re
import shlex
import subprocess
import sys
from contextlib import closing

import duckdb
import pytest
from conftest import BINARY, ROOT
from home_rig import Household
from kafka_rig import START_MS, eventually, fleet, from_manual

PAGE = "tutorials/own-application.md"
LAMP = (ROOT / "replay-data" / "lamp.toml").read_text()
BEST = {"empty": 1, "reading": 4, "dining": 3, "film": 2}
THERMOSTATS_WORDS = (
    r"\b(homes?|thermostat|set-points?|smart meter|heat\w*|holidays?|comfort\w*|kWh|inference|day away)\b"
)


def command(holding):
    """A command of the manual, without the program's name or a redirection."""
    line = next(line for line in from_manual(PAGE, "sh", holding).splitlines() if holding in line)
    return shlex.split(line.partition(" 2> ")[0], comments=True)[1:]


def assert_printed(printed, holding):
    for line in from_manual(PAGE, "text", holding).splitlines():
        assert line == "..." or line in printed


def words_of(page):
    return re.sub(r"<style>.*?</style>|<[^>]*>", " ", page.read_text(), flags=re.DOTALL)


def rows(folder, columns):
    return duckdb.sql(
        f"select {columns} from '{folder}/windows/decisions/**/*.parquet' order by all"
    ).fetchall()


@pytest.fixture(autouse=True)
def in_the_repository(tmp_path):
    (tmp_path / "replay-data").symlink_to(ROOT / "replay-data")


def sample(*flags):
    return subprocess.check_output([sys.executable, ROOT / "replay-data" / "lamp.py", *flags], text=True)


def test_the_lamp_learns_and_is_compared_in_its_own_words(adaparl, tmp_path):
    assert from_manual(PAGE, "toml", "[custom]") == LAMP
    assert sample() == (ROOT / "replay-data" / "lamp.csv").read_text()
    assert_printed(adaparl(*command("--policy none")), "Strongest attacker")
    late = rows(tmp_path / "lamp", "step, state, action")[-4000:]
    assert sum(action == BEST[state] for _, state, action in late) >= 0.85 * len(late)
    assert_printed(adaparl(*command("adaparl compare")), "k-means")

    pages = [
        words_of(tmp_path / page)
        for page in ["lamp/report.html", "lamp/statement.html", "lamp-policies/report.html"]
    ]
    assert [re.findall(THERMOSTATS_WORDS, page, re.IGNORECASE) for page in pages] == [[], [], []]
    assert "bright" in pages[0].partition("What was sent")[2][:2000] and "Rewards are modelled" in pages[0]


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        (f"custom.states={[f's{n}' for n in range(65)]}", "must list 2 to 64, not 65"),
        ("custom.actions=['off', 'Off']", "twice"),
        ("custom.actions=['off', 1]", "all names or all numbers"),
        ("custom.rewards={ empty = [1, 0, 0, 0] }", 'lacks the state "reading"'),
        ("policy.programme={ '07:00' = 'disco' }", "none of off, dim, warm, bright"),
        ("policy.name=shield", "choose none, random"),
    ],
)
def test_a_bad_description_is_refused_with_its_cause(adaparl, setting, cause):
    assert cause in adaparl(*command("--policy none")[:4], "--set", setting, status=2)


def test_64_states_and_actions_run_under_every_policy(adaparl, tmp_path):
    lines = [f"{START_MS + 300_000 * step},u,s{step % 64},{step % 3 - 1}" for step in range(700)]
    (tmp_path / "big.csv").write_text("\n".join(["time,user,state,reward", *lines]))
    config = f"app = 'custom'\ncustom.states = {[f's{n}' for n in range(64)]}\ncustom.actions = {list(range(2700, 9100, 100))}"
    (tmp_path / "big.toml").write_text(config + "\npolicy.programme = { '00:00' = 2700 }")
    for policy in ["none", "random", "fixed", "adaparl", "constant", "schedule"]:
        adaparl("run", "big.csv", "--config", "big.toml", "--policy", policy, "--out", policy, "--no-audit")
        assert {modelled for (modelled,) in rows(tmp_path / policy, "modelled")} == {False}


def test_a_state_becomes_unknown_and_the_actions_go_on(adaparl, tmp_path):
    (tmp_path / "gap.csv").write_text("time,state\n2026-01-05T00:00Z,film\n2026-01-08T00:00Z,film\n")
    adaparl("run", "gap.csv", "--config", "replay-data/lamp.toml", "--no-audit", "--out", "gap")
    states = [state for _, state in rows(tmp_path / "gap", "step, state")]
    assert states[:432] == ["film"] * 144 + [None] * 288


def test_the_classroom_follows_a_typed_plan_from_the_start_of_each_lecture(adaparl, tmp_path):
    plan = ["--set", "app=classroom", "--set", "policy.programme=[4, 1, 3, 1, 5]", "--set", "sim.days=3"]
    adaparl("run", *plan, "--policy", "schedule", "--out", "class")
    lectures, last = [], None
    for user, step, action in rows(tmp_path / "class", "user, step, action"):
        lectures += [] if last == (user, step - 1) else [[]]
        lectures[-1].append(action)
        last = (user, step)
    assert len(lectures) > 3 and all(own == ([4, 1, 3, 1, 5] * 3)[: len(own)] for own in lectures)
    pages = [words_of(tmp_path / "class" / page) for page in ["report.html", "statement.html"]]
    assert "change content" in pages[0] and not re.search("homes|day away|smart meter", pages[1])


def test_the_lamp_on_kafka_gives_the_rows_of_run_through_kills(tmp_path):
    with fleet(tmp_path) as rig:
        config = LAMP + from_manual(PAGE, "toml", "[kafka.import]")
        for name in ["lamp-telemetry", "lamp-actions"]:
            config = config.replace(f'"{name}"', f'"{rig.topic(name)}"')
        (tmp_path / "fleet.toml").write_text(config)
        (tmp_path / "lamp.jsonl").write_text(sample("--json"))
        run = lambda holding: rig.run(shlex.join(command(holding)))
        assert_printed(run("try-import"), "Taken")
        rig.run("run replay-data/lamp.csv --config fleet.toml --policy random --no-audit --out run")
        columns = "user, step, state, action, reward, modelled"
        expected = rows(tmp_path / "run", columns)

        rig.create("lamp-telemetry", 1)
        run("adaparl topics")
        messages = sample("--json").splitlines()
        for third in range(3):
            worker = rig.start(shlex.join(command("adaparl serve")))
            part = messages[third * len(messages) // 3 : (third + 1) * len(messages) // 3]
            framed = [
                b"\0\0\0\0\7" * (third == 1) + message.encode()
                for message in [*part, '{"kind": "heartbeat"}']
            ]
            rig.produce([(None, message) for message in framed], "lamp-telemetry")
            rig.consume("lamp-actions", 5000 * third + 2000)
            worker.kill()
        worker = rig.start(shlex.join(command("adaparl serve")))
        action = json.loads(rig.consume("lamp-actions", len(expected) - 4)[0].value())
        assert list(action) == ["user", "step", "time", "action"]
        rig.wait_for_archivers()
        # The end of a file closes each user's last step, and a topic has no end.
        last = {user: step for user, step, *_ in expected}
        early = lambda found: [row for row in found if row[1] != last[row[0]]]
        assert early(rows(tmp_path / "archive", columns)) == early(expected)
        assert "The actions give away" in run("adaparl audit")
        assert re.search("chose `(off|dim|warm|bright)`", run("user explain"))

        events = [{"scene": "disco"}, {"scene": "film", "at": "2026-02-01T23:59:00Z"}, {"reward": 7}]
        rig.produce(
            [(None, json.dumps({"kind": "report", "lamp": "lamp-1", "events": events}))], "lamp-telemetry"
        )
        rig.consume("dead-letters", 1)
        [letter] = [
            json.loads(line) for line in rig.run("dead-letters list --json").splitlines() if line[0] == "{"
        ]
        assert "one of empty, reading, dining, film" in letter["reason"]
        assert letter["record"]["events"] == [events[0], events[2]]
        rig.run("user set lamp-2 --policy schedule --set \"policy.programme={ '06:00' = 'dim' }\"")
        rig.run("user erase lamp-1 --out archive")
        assert "lamp-1" not in {user for (user,) in rows(tmp_path / "archive", "user")}
        worker.stop()
        (tmp_path / "fleet.toml").write_text(config.replace('"empty", "reading"', '"reading", "empty"'))
        assert "must keep its order" in rig.run("config apply --config fleet.toml --policy random", status=2)


def test_a_replay_says_what_it_cannot_know(adaparl, tmp_path):
    (tmp_path / "bare.toml").write_text(LAMP.split("# What each")[0])
    (tmp_path / "states.csv").write_text(
        "time,state\n2026-01-05T00:00Z,film\n2026-01-05T01:00Z,unknown\n2026-01-05T03:00Z,film\n"
    )
    (tmp_path / "rewards.csv").write_text("time,reward\n2026-01-05T00:30Z,1\n")
    bare = ["--config", "bare.toml"]
    assert "custom.rewards must say" in adaparl("compare", "states.csv", *bare, status=2)
    assert "no usable sensor" in adaparl("run", "replay-data/flat.csv", *bare, status=2)
    assert "no rewards" in adaparl("run", "states.csv", *bare, "--out", "out")
    assert [state for _, state in rows(tmp_path / "out", "step, state")][:18] == ["film"] * 6 + [None] * 12
    assert "recorded rewards" in adaparl(
        "run", "states.csv", "rewards.csv", "--as-user", "a", *bare, "--out", "both"
    )


def test_nothing_that_leaks_is_a_deployments_default(tmp_path):
    with fleet(tmp_path) as rig:
        (tmp_path / "fleet.toml").write_text(LAMP.partition("[policy]")[0])
        rig.run("topics --config fleet.toml --policy constant")
        assert "must name its policy" in rig.run("serve --config fleet.toml --out archive", status=2)


def test_a_live_run_takes_states_and_publishes_actions(tmp_path):
    with closing(Household(tmp_path)) as home:
        config = LAMP.replace("600", "1").replace('"17:00" = "dim", "23:00" = "off"', '"17:00" = "warm"')
        (tmp_path / "home.toml").write_text(
            f"mqtt = {{ host = '127.0.0.1', port = {home.port} }}\n{config}[homes.desk]\n"
        )
        running = home.start(BINARY, "run", "--config", "home.toml", "--out", "desk")
        running.wait_for("ingest is connected")
        home.say("adaparl/desk/readings", '{"state": "Reading", "reward": 0.5}')
        eventually(lambda: len(home.said("adaparl/desk/action")) > 2)
        assert [home.last("adaparl/desk/action")[key] for key in ["action", "name"]] == [3, "warm"]
        running.stop()
        assert rows(tmp_path / "desk", "distinct state, policy") == [("reading", "schedule")]
