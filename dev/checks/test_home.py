"""A live run in a home with the real Home Assistant, or the real zigbee2mqtt, as docs/homes.md sets it up."""

import copy
import json
import re
import subprocess
import time
from contextlib import closing

import duckdb
import pytest
from conftest import BINARY, ROOT, run_in
from home_rig import HomeAssistant, Household, Zigbee2mqtt
from kafka_rig import eventually, from_manual

FIRST_CONFIG = from_manual("homes.md", "toml", "[mqtt]")
# The guard takes a set-point that comes this soon after a mode, a preset or a restart for part of that.
APART_SECONDS = 2.5
# So that it is day for the home whenever the test runs.
MIDDAY = f"Etc/GMT{time.gmtime().tm_hour - 12:+d}"

ENTITIES = {
    "homeassistant": {"unit_system": "metric", "time_zone": "UTC", "country": "DE"},
    "input_boolean": {"boiler": None},
    "mqtt": [
        {"binary_sensor": {"name": "sofa", "state_topic": "sofa", "device_class": "occupancy"}},
        {
            "sensor": {
                "name": "room",
                "state_topic": "room",
                "unit_of_measurement": "°C",
                "device_class": "temperature",
            }
        },
        {
            "climate": {
                "name": "heat pump",
                "modes": ["off", "heat", "cool", "heat_cool", "auto"],
                "temperature_unit": "C",
                "current_temperature_topic": "room",
                **{
                    f"{key}_command_topic": f"pump/{key}"
                    for key in ["mode", "temperature", "temperature_low", "temperature_high"]
                },
            }
        },
    ],
    "climate": {
        "platform": "generic_thermostat",
        "name": "hall",
        "heater": "input_boolean.boiler",
        "target_sensor": "sensor.room",
        "initial_hvac_mode": "heat",
        "target_temp": 15,
        "away_temp": 14,
    },
}


@pytest.fixture
def home(tmp_path):
    with closing(Household(tmp_path)) as household:
        yield household


def test_home_assistant(home):
    hub = HomeAssistant(home, copy.deepcopy(ENTITIES))
    config = FIRST_CONFIG.replace('zigbee2mqtt = "zigbee2mqtt"', 'statestream = "ha"')
    run = lambda *settings: home.run(config, f"time_zone={MIDDAY}", *settings)
    handed_over = ["homes.flat.thermostat.mode=apply", "homes.flat.thermostat.entity=climate.hall"]
    hall_is = lambda degrees: eventually(lambda: hub.shows("climate.hall", "temperature") == degrees)
    status_says = lambda words: eventually(lambda: words in hub.shows("sensor.adaparl_flat_status"))
    press = lambda button: hub.call("press", f"button.adaparl_flat_{button}")

    # It only watches.
    running = run()
    home.say("room", "19.5", retain=True)
    home.say("sofa", "ON")
    status_says("Only watching. It would set")
    planned = home.status("set_point")
    assert 20.5 <= planned <= 21.5 and hub.shows("climate.hall", "temperature") == 15
    assert hub.shows("sensor.adaparl_flat_absences_hidden") == "yes"
    assert [float(hub.shows(f"number.adaparl_flat_{name}")) for name in ["awake", "asleep"]] == [21, 18]
    running.stop()

    running = run(*handed_over)
    hall_is(planned)
    status_says(f"Keeping {planned:g} °C. From ")

    hub.call("set_temperature", "climate.hall", temperature=24)
    status_says("Your setting stands until")
    time.sleep(APART_SECONDS)
    assert hub.shows("climate.hall", "temperature") == 24
    press("resume")
    hall_is(planned)
    # A vote starts from what the guard has heard, and Home Assistant's API is ahead of its MQTT messages.
    eventually(lambda: float(home.said("ha/climate/hall/temperature")[-1]) == planned)

    # The turn and two votes suggest a change, which counts once it is accepted.
    for warmer in [1, 2]:
        press("too_cold")
        hall_is(planned + warmer)
    eventually(lambda: hub.shows("sensor.adaparl_flat_suggestion") == "Change to 21.5 °C while awake?")
    assert home.status("set_point") == planned
    press("accept_suggestion")
    eventually(lambda: hub.shows("number.adaparl_flat_awake") == "21.5")
    hub.call("set_value", "number.adaparl_flat_awake", value=20)
    hub.call("set_value", "text.adaparl_flat_bed", value="22:00")
    eventually(lambda: hub.shows("text.adaparl_flat_bed") == "22:00")
    press("resume")
    planned -= 1
    hall_is(planned)

    with home.without_a_hold():
        hub.call("set_preset_mode", "climate.hall", preset_mode="away")
        status_says("Paused until the thermostat leaves its preset")
        time.sleep(APART_SECONDS)
        assert hub.shows("climate.hall", "temperature") == 14
        hub.call("set_preset_mode", "climate.hall", preset_mode="none")
        home.guard_is("active")
        hub.call("set_hvac_mode", "climate.hall", hvac_mode="off")
        home.guard_is("off")
        hub.call("set_hvac_mode", "climate.hall", hvac_mode="heat")
        home.guard_is("active")
        # This thermostat starts from 15 again.
        hub.restart()
        hall_is(planned)
        time.sleep(APART_SECONDS)
    running.stop()

    pump = "climate.heat_pump"
    hub.config["automation"][0]["use_blueprint"]["input"]["thermostats"] = [pump]
    hub.config["homeassistant"]["unit_system"] = "us_customary"
    hub.restart()
    in_fahrenheit = [handed_over[0], f"homes.flat.thermostat.entity={pump}", "homes.flat.unit=F"]
    heating, cooling = round(planned * 1.8 + 32), 77
    running = run(*in_fahrenheit)
    hub.call("set_hvac_mode", pump, hvac_mode="heat_cool")
    status_says("Standing by: the thermostat cools")
    running.stop()

    run(*in_fahrenheit, "homes.flat.thermostat.cooling.enabled=true")
    with home.without_a_hold():
        eventually(
            lambda: [hub.shows(pump, f"target_temp_{end}") for end in ["low", "high"]] == [heating, cooling]
        )
        for mode, degrees in [("cool", cooling), ("heat", heating)]:
            hub.call("set_hvac_mode", pump, hvac_mode=mode)
            eventually(lambda degrees=degrees: hub.shows(pump, "temperature") == degrees)
        hub.call("set_hvac_mode", pump, hvac_mode="auto")
        status_says("Standing by: the thermostat's mode is not heating")
        assert hub.shows("binary_sensor.adaparl_flat_problem") == "on"
    assert "ERROR" not in hub.process.log.read_text()


def test_a_winter_with_home_assistant(home):
    """A window, a restart, Eco, a holiday, a guard that stays away, and a change of season."""
    entities = copy.deepcopy(ENTITIES)
    entities["climate"]["eco_temp"] = 17
    entities["input_boolean"]["sash"] = {"initial": False}
    # Its state changes as Home Assistant starts, which statestream does not publish.
    entities["template"] = {
        "binary_sensor": {"name": "window", "state": "{{ is_state('input_boolean.sash', 'on') }}"}
    }
    hub = HomeAssistant(home, entities, thermostats=["climate.hall", "climate.heat_pump"], offline_minutes=0)
    config = FIRST_CONFIG.replace('zigbee2mqtt = "zigbee2mqtt"', 'statestream = "ha"')
    valves = "mode = 'apply', entity = 'climate.hall', entities = ['climate.heat_pump']"
    config += f"thermostat = {{ {valves}, windows = ['binary_sensor.window'], cooling.enabled = true }}\n"
    run = lambda: home.run(config, f"time_zone={MIDDAY}")
    is_at = lambda name, degrees: eventually(lambda: hub.shows(f"climate.{name}", "temperature") == degrees)
    status_says = lambda words: eventually(lambda: words in hub.shows("sensor.adaparl_flat_status"))
    type_in = lambda entity, value: hub.call("set_value", entity, value=value)

    running = run()
    home.say("room", "19.5", retain=True)
    home.say("sofa", "ON")
    hub.call("set_hvac_mode", "climate.heat_pump", hvac_mode="heat")
    is_at("hall", 21)
    is_at("heat_pump", 21)

    hub.call("turn_on", "input_boolean.sash")
    is_at("hall", 12)
    assert hub.shows("climate.heat_pump", "temperature") == 21
    hub.restart()
    assert hub.shows("binary_sensor.window") == "off"
    is_at("hall", 21)
    hub.call("set_hvac_mode", "climate.heat_pump", hvac_mode="heat")
    status_says("Keeping 21 °C.")
    time.sleep(APART_SECONDS)

    with home.without_a_hold():
        type_in("number.adaparl_flat_awake", 17)
        is_at("hall", 17)
        assert hub.shows("climate.hall", "preset_mode") == "eco"
        status_says("Keeping 17 °C.")
        time.sleep(APART_SECONDS)
        hub.call("set_preset_mode", "climate.hall", preset_mode="away")
        status_says("Paused until the thermostat leaves its preset")
        eventually(lambda: hub.shows("sensor.adaparl_flat_absences_hidden") == "no")
        type_in("number.adaparl_flat_awake", 21)
        is_at("heat_pump", 21)
        assert hub.shows("climate.hall", "temperature") == 14
        hub.call("set_preset_mode", "climate.hall", preset_mode="none")
        is_at("hall", 21)

        back = time.strftime("%Y-%m-%d 18:00", time.gmtime(time.time() + 9 * 86400))
        hub.call("set_hvac_mode", "climate.heat_pump", hvac_mode="heat_cool")
        low_end_is = lambda degrees: eventually(
            lambda: hub.shows("climate.heat_pump", "target_temp_low") == degrees
        )
        # At this temperature Home Assistant names the preset Away.
        type_in("number.adaparl_flat_holiday_floor", 14)
        type_in("text.adaparl_flat_holiday_until", back)
        is_at("hall", 14)
        low_end_is(14)
        eventually(lambda: hub.shows("text.adaparl_flat_holiday_until") == back)
        time.sleep(APART_SECONDS)
        running.kill()
        is_at("hall", 19)
        low_end_is(19)
        running = run()
        is_at("hall", 14)
        low_end_is(14)
        hub.call("press", "button.adaparl_flat_resume")
        is_at("hall", 21)
        eventually(lambda: hub.shows("text.adaparl_flat_holiday_until") == "off")
        low_end_is(21)

        written = len(home.said("adaparl/flat/command"))
        for season, mode, degrees in [("cooling", "cool", 25), ("heating", "heat", 21)]:
            run_in(
                home.folder, "user", "set", "flat", "--out", "flat", "--set", f"thermostat.season={season}"
            )
            time.sleep(2 * APART_SECONDS)
            hub.call("set_hvac_mode", "climate.heat_pump", hvac_mode=mode)
            is_at("heat_pump", degrees)
        commands = [json.loads(text) for text in home.said("adaparl/flat/command")[written:]]
        assert [(it["entity_id"], it["temperature"]) for it in commands] == [
            ("climate.heat_pump", 25),
            ("climate.heat_pump", 21),
        ]

    home.say("room", "2", retain=True)
    status_says("Problem: the room is cold")
    eventually(lambda: hub.shows("binary_sensor.adaparl_flat_problem") == "on")
    assert "ERROR" not in hub.process.log.read_text()


def test_zigbee2mqtt(home, adaparl):
    thermostat = [0, 1, 513]
    devices = {
        "living_trv": ("SONOFF", "TRVZB", thermostat),
        # Its set-point is current_heating_setpoint.
        "bedroom_trv": ("Siterwell", "ivfvd7h", [0, 0xEF00]),
        "kitchen_motion": ("SONOFF", "SNZB-06P", [0, 1030]),
        "kitchen_window": ("LUMI", "lumi.sensor_magnet.aq2", [0, 6]),
    }
    radio = Zigbee2mqtt(home, devices)
    config = FIRST_CONFIG + from_manual("homes.md", "toml", 'mode = "apply"') + "setback = 3\n"
    valve = lambda: home.last("zigbee2mqtt/living_trv").get("occupied_heating_setpoint")
    valve_is = lambda degrees: eventually(lambda: valve() == degrees)
    # A neighbour with the same settings, to whom nothing happens.
    running = home.run(config, f"time_zone={MIDDAY}", "homes.quiet.zigbee2mqtt=quiet")
    home.say("quiet/hall_motion", '{"occupancy":true}')
    radio.report("living_trv", "hvacThermostat", occupiedHeatingSetpoint=1700, localTemp=1950, systemMode=4)
    radio.report("kitchen_motion", "msOccupancySensing", occupancy=1)

    eventually(lambda: home.status("set_point"))
    planned = home.status("set_point")
    valve_is(planned)
    eventually(lambda: home.last("zigbee2mqtt/bedroom_trv/set") == {"current_heating_setpoint": planned})
    assert home.status("absences_hidden") == "no"

    time.sleep(APART_SECONDS)
    radio.report("living_trv", "hvacThermostat", occupiedHeatingSetpoint=2450)
    home.guard_is("held")
    time.sleep(APART_SECONDS)
    assert valve() == 24.5
    home.say("adaparl/flat/resume", "now")
    valve_is(planned)
    home.say("adaparl/flat/vote", "too_warm")
    valve_is(planned - 1)
    home.say("adaparl/flat/resume", "now")
    valve_is(planned)

    time.sleep(APART_SECONDS)
    with home.without_a_hold():
        radio.report("kitchen_window", "genOnOff", onOff=1)
        radio.report("living_trv", "hvacThermostat", systemMode=1, occupiedHeatingSetpoint=1900)
        home.guard_is("standby")
        assert "heating_modes" in home.status("alert")
        radio.report("living_trv", "hvacThermostat", systemMode=4)
        valve_is(planned)
        valve_is(16)
        eventually(lambda: home.status("text").startswith("Paused until the window is shut"))
        radio.report("kitchen_window", "genOnOff", onOff=0)
        valve_is(planned)
    running.stop()
    assert "No converter available for 'set'" not in radio.process.log.read_text()

    rows = lambda name: f"'{home.folder}/flat/windows/{name}/**/*.parquet'"
    # Each home has its own offset within the step.
    sent = f'select step, action, epoch_ms(time) % 2000 from {rows("actions")} where "user" = ? order by 1'
    eventful, quiet = (duckdb.execute(sent, [name]).fetchall() for name in ["flat", "quiet"])
    assert len(eventful) > 15 and len({offset for _, _, offset in eventful}) == 1
    assert " ".join(str(row[:2]) for row in eventful[2:-2]) in " ".join(str(row[:2]) for row in quiet)
    shown = f"select distinct device_set_point from {rows('decisions')} where \"user\" = 'flat'"
    assert {(planned,), (24.5,)} <= set(duckdb.sql(shown).fetchall())
    adaparl("audit", "flat", "--view", "device", "--out", "device")
    assert json.loads((home.folder / "device" / "report.json").read_text())["scope"]["view"] == "device"


def test_the_systemd_unit_is_sound_and_its_command_runs(home):
    unit = (ROOT / "home" / "adaparl.service").read_text().replace("/usr/local/bin/adaparl", str(BINARY))
    (home.folder / "adaparl.service").write_text(unit)
    verdict = subprocess.run(
        ["systemd-analyze", "verify", home.folder / "adaparl.service"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert (verdict.returncode, "adaparl.service" in verdict.stderr) == (0, False), verdict.stderr

    (home.folder / "home.toml").write_text(
        FIRST_CONFIG.replace('"localhost"', f'"127.0.0.1"\nport = {home.port}')
    )
    (home.folder / "state").mkdir()
    command = re.search("ExecStart=(.*)", unit)[1].replace("/etc/adaparl/", "")
    running = home.start("sh", "-c", f"exec {command}", STATE_DIRECTORY="state")
    home.guard_is("shadow")
    with open(home.folder / "home.toml", "a") as config:
        config.write('[homes.attic]\nzigbee2mqtt = "attic"\n')
    subprocess.run(
        re.search("ExecReload=(.*)", unit)[1], shell=True, env={"MAINPID": str(running.popen.pid)}, check=True
    )
    eventually(lambda: home.said("adaparl/attic/status"))
    running.stop()
