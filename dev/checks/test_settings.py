"""Settings have one owner. Each rule is written once, and runs against a live run and against a fleet on Kafka."""

import json
import signal
import subprocess
import time
import tomllib

import pytest
from k8s_node import free_port
from kafka_rig import eventually, fleet
from operator_year import query
from test_k8s_workloads import mosquitto

BASE = """
time_zone = "UTC"
archive.flush_seconds = 0.2
thermostat = { unit = "C", step_seconds = 1 }
"""
CANARY = 'canary = { policy = "none", percent = 100 }\n'


class Deployment:
    """Steps of a second, in the archive `out`."""

    def __init__(self, rig):
        self.rig, self.process = rig, None

    def configure(self, text=""):
        (self.rig.folder / "config.toml").write_text(text + BASE + self.addresses)

    def start(self, flags="--config config.toml"):
        self.process = self.rig.start(f"{self.command} --out out {flags}")
        self.process.wait_for(self.ready)
        return self.process

    def restart(self, flags="--config config.toml"):
        self.process.stop()
        return self.start(flags)

    def run(self, command, status=0):
        return self.rig.run(f"{command} {self.place}", status=status)

    def apply(self, text="", status=0):
        self.configure(text)
        return self.run("config apply --config config.toml", status)

    def show(self):
        return tomllib.loads(self.run("config show"))

    def rows(self, user, columns="policy"):
        return [
            row[1:]
            for row in query(self.rig.folder / "out", "decisions", f"user, step, {columns}")
            if row[0] == user
        ]

    def next(self, user, columns="policy"):
        """Of the first step that begins after now."""
        step = int(time.time()) + 1
        eventually(lambda: any(row[0] >= step for row in self.rows(user, columns)))
        return min(row for row in self.rows(user, columns) if row[0] >= step)[1:]


class OnKafka(Deployment):
    command, ready, place, addresses = "serve", "decide is ready", "", ""

    def __init__(self, rig):
        super().__init__(rig)
        rig.settings = [
            setting for setting in rig.settings if setting.startswith("kafka.") and "ticks" not in setting
        ]
        rig.settings.append("archive.flush_seconds=0.2")
        rig.run("topics")


class InAFolder(Deployment):
    command, ready, place = "run", "Running live", "--out out"
    addresses = 'http.listen = "127.0.0.1:0"\nhomes.flat.token_env = "TOKEN"\n'

    def __init__(self, rig):
        super().__init__(rig)
        rig.settings, rig.environment["TOKEN"] = [], "t" * 32


@pytest.fixture(params=[InAFolder, OnKafka])
def running(request, tmp_path):
    """With one enrolled home, `ann`, which has no sensor."""
    with fleet(tmp_path) as rig:
        deployment = request.param(rig)
        deployment.configure()
        deployment.start()
        deployment.run("user set ann --new")
        yield deployment


def test_a_stray_start_changes_nothing_and_one_with_no_settings_follows(running):
    assert "kept for 90 days" in running.process.log.read_text()
    running.process.stop()
    said = running.rig.run(f"{running.command} --out out --policy none", status=2)
    assert "policy.name" in said and "adaparl config apply" in said
    running.start("")
    assert running.next("ann", "policy, state") == ("schedule", None)


def test_what_is_applied_holds_from_the_next_step_and_what_is_left_out_returns(running):
    assert 'canary.policy: not set -> "none"' in running.apply(CANARY)
    assert running.next("ann") == ("none",)
    assert "canary.percent: 100.0 -> 0.0" in running.apply()
    assert running.next("ann") == ("schedule",)
    assert "No setting" in running.apply()
    steps = [step for step, _ in running.rows("ann")]
    assert len(steps) == len(set(steps)) and running.process.popen.poll() is None


def test_what_is_shown_can_be_applied_and_holds_no_address(running):
    running.apply('policy.wake = "6:30"\nsensors = { "b*" = "bed", "a.1" = "seat" }\n')
    shown = running.run("config show")
    assert running.show()["policy"]["wake"] == "06:30" and list(running.show()["sensors"]) == ["b*", "a.1"]
    assert "127.0.0.1" not in shown and "5a5a" not in shown
    (running.rig.folder / "shown.toml").write_text(shown)
    assert "No setting" in running.run("config apply --config shown.toml")


def test_the_unit_and_the_step_change_only_on_purpose(running):
    before = running.show()
    assert "is running" in running.run("config apply --config config.toml --set thermostat.unit=F", 2)
    running.process.stop()
    assert "leaves it out" in running.run("config apply --set time_zone=UTC", 2)
    assert "does not fit" in running.run(
        "config apply --config config.toml --set thermostat.step_seconds=2", 2
    )
    assert running.show() == before
    running.start()
    running.run("user set ann --set thermostat.heating.awake=22")
    running.process.stop()
    assert "ann would lose" in running.run("config apply --config config.toml --set thermostat.unit=F", 2)
    running.run("user set ann --clear thermostat.heating")
    running.run("config apply --config config.toml --set thermostat.unit=F")
    running.start("")
    assert 60 <= running.next("ann", "action")[0] <= 71


def test_a_home_that_was_only_enrolled_can_be_removed(running):
    running.run("home remove ann")
    assert "not registered" in running.run("home remove ann", 2)


def test_a_deployment_sends_what_a_simulation_does(running):
    running.run("user set ann --set policy.wake=00:00 --set policy.bed=23:59")
    running.rig.run(
        "run --policy schedule --no-audit --out sim --set thermostat.unit=C --set sim.days=2 --set sim.users=1"
    )
    simulated = {action for (action,) in query(running.rig.folder / "sim", "actions", "action")}
    assert max(simulated) in [21, 21.5] and min(simulated) <= 18.5
    assert running.next("ann", "action")[0] in [21, 21.5]


def test_a_persons_change_is_refused_whole_or_applied_and_a_contradiction_stops_nothing(running):
    running.run("user set ann --set policy.wake=06:00 --set policy.bed=07:00")
    assert "must differ" in running.run("user set ann --set policy.bed=06:00 --policy timer", 2)
    assert "the same for everyone" in running.run("user set ann --set learner.alpha=0.5", 2)
    running.run("user set bob --new --set policy.bed=05:00 --policy timer")
    running.apply('policy.wake = "05:00"\n')
    assert running.next("bob") == ("timer",) and running.next("ann") == ("schedule",)
    assert 'wake: "13:00" (moved' in running.run("user show bob")


def test_a_table_gives_each_user_their_own_row(running):
    table = running.rig.folder / "homes.csv"
    table.write_text(
        "Homes of the north\n\nUser;Time Zone;policy.wake;Thrift;Policy;note\n"
        "bob;Asia/Tokyo;06:30:00;0,25;Timer;new\n;;;;;\ncy;;5:45;;;\n"
    )
    assert '"note"' in running.run("user set --new --from homes.csv --set policy.bed=22:00")
    bob, cy = (running.run(f"user show {user}") for user in ["bob", "cy"])
    assert all(
        f"{value} (the user's own)" in bob
        for value in ['"Asia/Tokyo"', '"06:30"', "0.25", '"timer"', '"22:00"']
    )
    assert '"05:45" (the user\'s own)' in cy and running.next("bob", "policy, time_zone") == (
        "timer",
        "Asia/Tokyo",
    )

    for text, words in [
        ("user,policy.wkae\nbob,08:00\n", "did you mean policy.wake"),
        ("user,wake\nbob,08:00\ncy,25:00\n", "line 3"),
        ("user,time_zone\nbob,UTC\ncy,Mars/Olympus\n", "line 3"),
        ("user,wake\nbob,08:00\nbob,09:00\n", "earlier row"),
    ]:
        table.write_text(text)
        assert words in running.run("user set --from homes.csv", 2)
    assert running.run("user show bob").count('"06:30"') == 1


def test_a_registered_home_gets_steps_until_it_is_removed_or_erased(running):
    running.run("home add loft --set homes.loft.time_zone=Asia/Tokyo")
    assert running.next("loft", "time_zone") == ("Asia/Tokyo",)
    running.run("user set loft --set time_zone=Europe/Oslo")
    running.run("home add loft --set homes.loft.time_zone=America/Denver")
    running.restart()
    assert running.next("loft", "time_zone") == ("Europe/Oslo",)
    running.run("user set loft --clear time_zone")
    assert running.next("loft", "time_zone") == ("America/Denver",)

    running.run("home remove loft")
    running.run("user set bob --new")
    running.run("user erase ann")
    running.restart()
    running.next("bob")
    steps = len(running.rows("loft"))
    running.next("bob")
    assert (len(running.rows("loft")), running.rows("ann")) == (steps, [])
    assert "enrolled: no longer" in running.run("user show loft")


def test_a_large_map_of_sensors_is_stored_and_one_past_the_limit_is_refused(running):
    def sensors(count, padding=""):
        return (
            "sensors = {"
            + ",".join(f'"{padding}building-7/floor-3/pir-{n}" = "living"' for n in range(count))
            + "}\n"
        )

    assert "a table of 36000 entries" in running.apply(sensors(36_000))
    running.restart()
    assert len(running.show()["sensors"]) == 36_000 and running.next("ann") == ("schedule",)
    assert "16 MiB" in running.apply(sensors(80_000, "x" * 200), 2)


def test_the_guard_shows_what_was_set_while_it_was_down_and_what_is_applied(running):
    port, rig = free_port(), running.rig

    def shown():
        listen = f"mosquitto_sub -h 127.0.0.1 -p {port} -t adaparl/den/settings -C 1 -W 60".split()
        return json.loads(subprocess.check_output(listen))

    running.addresses += f'mqtt = {{ host = "127.0.0.1", port = {port} }}\n'
    running.addresses += 'homes.den = { zigbee2mqtt = "z", discovery = "homeassistant" }\n'
    running.configure()
    running.process.stop()
    running.run("user set den --new --set policy.wake=05:15")
    with mosquitto(rig.folder, f"listener {port} 127.0.0.1\nallow_anonymous true"):
        if isinstance(running, OnKafka):
            rig.start("guard --config config.toml")
        else:
            running.start()
        eventually(lambda: shown()["wake"] == "05:15")
        assert shown()["awake"] == 21
        running.configure()
        running.run("config apply --config config.toml --set thermostat.heating.awake=22.5")
        eventually(lambda: shown()["awake"] == 22.5)


def test_a_live_run_reads_its_whole_config_again_at_sighup(tmp_path):
    with fleet(tmp_path) as rig:
        live = InAFolder(rig)
        live.configure(CANARY)
        live.start()
        live.run("user set ann --new")
        assert live.next("ann") == ("none",)
        live.configure()
        live.process.popen.send_signal(signal.SIGHUP)
        live.process.wait_for("Every step from now on")
        assert live.next("ann") == ("schedule",)


def test_a_folder_outlives_keys_of_another_release(tmp_path):
    with fleet(tmp_path) as rig:
        live = InAFolder(rig)
        live.configure()
        live.start().stop()
        path = tmp_path / "out/state/settings.json"
        stored = json.loads(path.read_text())
        stored["applied"]["policy.newer"] = stored["defaults"]["lamp.colour"] = 1
        del stored["defaults"]["policy.thrift"]
        path.write_text(json.dumps(stored))
        with open(tmp_path / "out/state/services.toml", "a") as services:
            services.write("[homes.flat.newer]\nkey = 1\n")
        live.start("")
        assert "newer" not in live.show()["policy"] and live.show()["policy"]["thrift"] == 0.5
