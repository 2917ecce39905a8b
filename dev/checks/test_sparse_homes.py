"""Homes whose sensors say little, or stop. All are simulated."""

import sys

import pandas as pd
import pytest
from conftest import ROOT

sys.path.append(str(ROOT / "dev" / "occupancy"))
import homes

START = pd.Timestamp("2026-01-05", tz="UTC")


@pytest.fixture
def replay(adaparl, tmp_path):
    def run(rows):
        out = tmp_path / f"run-{len(list(tmp_path.glob('run-*')))}"
        pd.DataFrame(rows).sort_values("time", kind="stable").to_csv(tmp_path / "home.csv", index=False)
        printed = adaparl("run", "home.csv", "--policy", "schedule", "--no-audit", "--out", out)
        return pd.read_parquet(out / "windows" / "decisions").set_index("time").sort_index(), printed

    return run


def at(hours):
    return START + pd.Timedelta(hours=hours)


def pulses(sensor, hours):
    return [
        {"time": at(hour + late), "sensor": sensor, "value": value}
        for hour in hours
        for late, value in [(0, "on"), (0.003, "off")]
    ]


def test_a_quiet_day_among_contacts_is_neither_sleep_nor_an_absence(adaparl, replay):
    # No constant was chosen on this waking time.
    home = homes.at_home_all_day(5.75)
    names = {"door": "front_door"}
    rows = [
        {
            "time": pd.Timestamp(it.time, unit="ms", tz="UTC"),
            "sensor": names.get(it.sensor, it.sensor),
            "value": it.on,
        }
        for it in home.switches
    ]
    rows += [
        {"time": pd.Timestamp(time, unit="ms", tz="UTC"), "label": states[0]} for time, states in home.labels
    ]
    steps, printed = replay(rows)
    up = steps[steps.label.isin(["relaxed", "working"])]
    assert (up.state == "away").mean() < 0.15 and (up.state == "sleeping").mean() < 0.1
    # The mistakes are those of the days in which the home learns how quiet it is.
    assert (up[at(10 * 24) :].state == "away").mean() < 0.02
    assert "cannot tell rest from sleep" in printed and "cannot tell rest from sleep" in adaparl(
        "sensors", "home.csv"
    )


def test_stillness_in_a_seat_at_night_is_sleep(replay):
    rows = []
    for day in range(0, 24 * 6, 24):
        rows += pulses("kitchen_motion", [day + 7 + step / 10 for step in range(120)])
        rows += pulses(
            "armchair_motion",
            [day + hour for hour in [*(19 + step / 8 for step in range(25)), 23.2, 24.4, 25.3]],
        )
        rows += pulses("bathroom_motion", [day + 26.5]) + pulses("bedroom_motion", [day + 26.6])
    steps, _ = replay(rows)
    assert (steps.between_time("23:00", "02:20").state == "sleeping").mean() > 0.9
    assert (steps.between_time("19:10", "22:00").state == "relaxed").all()


def test_lost_telemetry_is_no_absence_and_a_holiday_is_one(adaparl, replay, tmp_path):
    def simulated(*flags):
        (tmp_path / "life.csv").write_text(
            adaparl("simulate", "--set", "sim.users=1", "--set", "sim.days=24", *flags)
        )
        rows = pd.read_csv(tmp_path / "life.csv").assign(
            time=lambda rows: pd.to_datetime(rows.time, format="ISO8601")
        )
        every = pd.date_range(START, at(24 * 24), freq="10min")
        return pd.concat(
            [rows, pd.DataFrame({"time": every, "user": "H1", "sensor": "temperature", "value": 20})]
        )

    life = simulated()
    whole, printed = replay(life)
    assert whole.state.notna().all() and "cannot tell" not in printed
    for start, end in [(5 * 24 + 9, 5 * 24 + 21), (3 * 24 + 20, 19 * 24 + 20)]:
        cut = life[~life.time.between(at(start), at(end))]
        steps, _ = replay(cut)
        assert steps[at(start + 1) : at(end)].state.isna().all()
        assert (steps[at(end + 3) :].state == whole[at(end + 3) :].state).mean() > 0.97
    weather = life[life.sensor == "temperature"].assign(sensor="outdoor_temperature", value=5)
    steps, _ = replay(pd.concat([cut, weather]))
    assert steps[at(start + 1) : at(end)].state.isna().all()
    assert "cannot tell" in replay(life[life.sensor == "front_door"])[1]
    # With no thermometer, only days of silence after no exit show it.
    steps, _ = replay(cut[cut.sensor != "temperature"])
    assert steps[at(start + 25) : at(end)].state.isna().all()
    # A thermometer that dies alone changes nothing.
    steps, _ = replay(life[~((life.sensor == "temperature") & (life.time > at(60)))])
    assert steps[at(72) :].state.notna().all()
    steps, _ = replay(simulated("--set", "sim.home.holiday_day=7"))
    assert (steps[at(9 * 24) : at(20 * 24)].state == "away").mean() > 0.97


def test_a_count_of_people_is_someone_there(replay):
    counts = [
        {"time": at(10 + step / 10), "sensor": "living_room_people_count", "value": 1 + step % 3}
        for step in range(30)
    ]
    steps, printed = replay(counts)
    assert (steps.state == "relaxed").all() and "unusable" not in printed.lower()
