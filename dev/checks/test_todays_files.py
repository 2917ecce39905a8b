"""Files as today's tools write them give the result of a clean one, at the latest once a refusal's remedy is followed."""

import json
import re
import shlex
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from home_rig import Household

# pandas is giving up fastparquet, which its users still have.
pytestmark = pytest.mark.filterwarnings("ignore::pandas.errors.Pandas4Warning")

ZONE = "America/New_York"
LIMIT = ["--secret", "away", "--max-advantage", "0.2"]
OVER_THE_LIMIT = 3


@pytest.fixture
def log():
    """Four weeks across a change of the clocks, with a set-back for each absence."""
    time = pd.date_range("2026-02-23", periods=28 * 24, freq="h", tz=ZONE)
    is_away = np.repeat(np.random.default_rng(1).random(len(time) // 4) < 0.3, 4)
    return pd.DataFrame(
        {"time": time, "action": np.where(is_away, 16, 21), "state": np.where(is_away, "away", "home")}
    )


@pytest.fixture
def audit(adaparl, tmp_path):
    def scores(*arguments):
        out = tmp_path / f"audit-{len(list(tmp_path.glob('audit-*')))}"
        adaparl("audit", *arguments, *LIMIT, "--out", out, status=OVER_THE_LIMIT)
        return (
            pd.read_parquet(out / "scores.parquet")[["steps", "clock_accuracy", "secret_advantage"]]
            .round(6)
            .to_dict()
        )

    return scores


@pytest.fixture
def clean(log, audit, tmp_path):
    log.to_csv(tmp_path / "clean.csv", index=False)
    return audit("clean.csv")


def lines(log):
    return [json.dumps(row) for row in log.astype({"time": str}).to_dict("records")]


SAVINGS = {
    "microseconds": lambda log, path: log.astype({"time": f"datetime64[ns, {ZONE}]"}).to_parquet(
        path, coerce_timestamps="us"
    ),
    "seconds": lambda log, path: log.astype({"time": f"datetime64[s, {ZONE}]"}).to_parquet(path),
    "int96": lambda log, path: log.to_parquet(path, use_deprecated_int96_timestamps=True),
    "fastparquet": lambda log, path: log.to_parquet(path, engine="fastparquet"),
    "tombstones": lambda log, path: path.write_text("null\n" + "\nnull\n".join(lines(log))),
    "strings": lambda log, path: path.write_text("\n".join(map(json.dumps, lines(log)))),
    "connect": lambda log, path: path.write_text(
        "\n".join(f'{{"schema":{{"type":"struct"}},"payload":{line}}}' for line in lines(log))
    ),
    "row names": lambda log, path: log.set_axis(log.index + 1).to_csv(path, index_label=False),
    "full stops": lambda log, path: log.assign(state=log.state + np.where(log.index % 3, "", ".")).to_csv(
        path, index=False
    ),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_saving_gives_the_scores_of_a_clean_file(log, audit, clean, tmp_path, saving):
    SAVINGS[saving](log, tmp_path / "saved")
    assert audit("saved") == clean


def test_jacksons_times_are_local_ones(log, audit, clean, tmp_path):
    log.assign(time=[list(time.timetuple()[:5]) for time in log.time]).to_json(
        tmp_path / "log.json", orient="records"
    )
    assert audit("log.json", "--set", f"time_zone={ZONE}") == clean


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "values"])
def test_the_remedy_for_pandas_json_works(adaparl, log, audit, clean, tmp_path, orient):
    log.to_json(tmp_path / "log.json", orient=orient, date_format="iso")
    call = re.search("`(reset_index.*?)`", adaparl("audit", "log.json", status=2)).group(1)
    eval(f"log.set_index('time').{call}", {"log": log, "PATH": tmp_path / "log.json"})
    assert audit("log.json", "--set", f"time_zone={ZONE}") == clean


def test_rows_in_an_array_are_refused_by_its_name(adaparl, log, tmp_path):
    (tmp_path / "log.json").write_text(f'{{"items": [{",".join(lines(log))}]}}')
    assert """jq -c '.["items"][]'""" in adaparl("audit", "log.json", status=2)


@pytest.mark.parametrize("name", ["history ({})", "history-{}", "history.{}", "export {} copy"])
def test_the_remedy_for_numbered_files_works(adaparl, log, audit, clean, tmp_path, name):
    (tmp_path / "downloads").mkdir()
    for number in range(7):
        log[96 * number :][:96].to_csv(tmp_path / "downloads" / f"{name.format(number)}.csv", index=False)
    remedy = re.search(r"add (--as-user \w+)", adaparl("audit", "downloads", "--out", "apart")).group(1)
    assert audit("downloads", *shlex.split(remedy)) == clean


def test_the_columns_of_a_truth_file_can_be_named(adaparl, log, audit, tmp_path):
    log.drop(columns="state").rename(columns={"time": "sent"}).to_csv(tmp_path / "log.csv", index=False)
    starts = log.time[log.state == "away"]
    trips = pd.DataFrame({"start": starts, "end": starts + pd.Timedelta(hours=1), "state": "away"})
    own = ["log.csv", "--column", "time=sent", "--set", f"time_zone={ZONE}", "--truth", "trips.csv"]

    def with_truth(table, *flags):
        table.to_csv(tmp_path / "trips.csv", index=False)
        return audit(*own, *flags)

    expected = with_truth(trips)
    assert with_truth(trips.set_axis(["from", "to", "state"], axis=1)) == expected
    assert with_truth(trips.drop(columns="state")) == expected
    assert with_truth(trips.rename(columns={"state": "place"}), "--column", "ignore=place") == expected
    calendar = {
        f"{end.title()} {part}": trips[end].dt.strftime(spelling)
        for end in ["start", "end"]
        for part, spelling in [("Date", "%m/%d/%Y"), ("Time", "%I:%M %p")]
    }
    assert with_truth(pd.DataFrame({"Subject": "away", **calendar}), "--column", "state=Subject") == expected
    german = trips.set_axis(["von", "bis", "state"], axis=1)
    assert with_truth(german, "--column", "time=von", "--column", "end=bis") == expected
    assert "--column time=NAME" in adaparl("audit", *own, status=2)
    assert '"biss"' in adaparl("audit", *own, "--column", "time=von", "--column", "end=biss", status=2)


def test_any_number_of_other_states_is_the_rest(log, audit, clean, tmp_path):
    places = log.state.where(log.state == "away", "room " + (log.index // 4).astype(str))
    log.assign(state=places).to_csv(tmp_path / "log.csv", index=False)
    assert audit("log.csv")["secret_advantage"] == pytest.approx(clean["secret_advantage"], abs=0.02)


def test_casas_leaves_home_however_it_is_spelt(adaparl, tmp_path):
    for number, leaving in enumerate(["Leave_Home", "Leave home", "LeaveHome"]):
        rows = [
            ("07:00", "Kitchen ON"),
            ("08:00", f"OutsideDoor OPEN {leaving} begin"),
            ("08:01", f"OutsideDoor CLOSE {leaving} end"),
            ("16:00", "OutsideDoor OPEN Enter_Home begin"),
        ]
        (tmp_path / "home.txt").write_text("".join(f"2026-02-02 {time}:00.1 {rest}\n" for time, rest in rows))
        adaparl("run", "home.txt", "--no-audit", "--out", number)
        assert (pd.read_parquet(tmp_path / str(number) / "windows" / "decisions").label == "away").sum() == 80


def test_fastparquet_reads_our_rows_as_pyarrow_does(adaparl, tmp_path):
    adaparl("run", "--set", "sim.users=60", "--set", "sim.days=2", "--no-audit", "--out", "out")
    files = list((tmp_path / "out" / "windows").rglob("*.parquet"))
    assert files
    for path in files:
        ours, theirs = (
            pd.read_parquet(path, engine=engine, columns=["step", "time"])
            for engine in ["pyarrow", "fastparquet"]
        )
        assert (ours.step == theirs.step).all() and (
            ours.time.to_numpy("datetime64[ms]") == theirs.time.to_numpy()
        ).all()


def test_homes_are_added_from_what_a_spreadsheet_saves(adaparl, tmp_path):
    with closing(Household(tmp_path)) as home:
        running = home.run('[homes.flat]\nzigbee2mqtt = "z"\n')
        running.wait_for("guard is connected")
        running.stop()
    add = ["home", "add", "--from", home.folder / "homes.csv", "--out", home.folder / "flat"]
    header = "Name;Time Zone;Unit;zigbee2mqtt;Thermostat Device;thermostat.min;thermostat.cooling.enabled;Thermostat Mode\n"
    (home.folder / "homes.csv").write_text(header + "flat-4;Europe/Berlin;C;Z2M/4;Valve;16,5;TRUE;Apply\n")
    adaparl(*add)
    assert "flat-4" in adaparl("home", "list", "--out", home.folder / "flat")
    (home.folder / "homes.csv").write_text(header + "flat-5;Europe/Berlin;C;Z2M/5;Valve;warm;TRUE;Apply\n")
    assert '"warm"' in adaparl(*add, status=2)


def test_rs_na_is_an_empty_cell(adaparl, tmp_path):
    (tmp_path / "blank.csv").write_text(adaparl("simulate", "--set", "sim.users=1", "--set", "sim.days=2"))
    pd.read_csv(tmp_path / "blank.csv").to_csv(tmp_path / "na.csv", index=False, na_rep="NA")
    for name in ["blank", "na"]:
        adaparl("run", f"{name}.csv", "--seed", "1", "--no-audit", "--out", name)
    blank, na = (pd.read_parquet(tmp_path / name / "windows" / "decisions") for name in ["blank", "na"])
    assert blank.equals(na) and blank.label.notna().all()
