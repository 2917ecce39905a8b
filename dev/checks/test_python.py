"""The Python package, and through it `diff`. dev/wheel runs these tests on a real installation."""

import importlib.util
import runpy
import sys

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import BINARY, ROOT
from kafka_rig import from_manual

LOG = ROOT / "replay-data/vendor.csv"
COLUMNS = {"time": "at", "user": "flat", "action": "target", "state": "occupancy"}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """The installed one, or else the checkout's, with the record that pip would leave of the debug build."""
    if not importlib.util.find_spec("adaparl"):
        record = tmp_path_factory.mktemp("site") / "adaparl-0.dist-info"
        record.mkdir()
        (record / "METADATA").write_text("Name: adaparl\n")
        (record / "RECORD").write_text(f"{BINARY},,\n")
        sys.path += [str(record.parent), str(ROOT / "python")]
    return importlib.import_module("adaparl")


def release(firmware):
    log = pd.read_csv(LOG).query(f"firmware == {firmware}").drop(columns="firmware")
    return log.assign(at=pd.to_datetime(log["at"], utc=True).dt.tz_convert("Europe/Berlin"))


def test_the_manuals_example_goes_from_a_frame_to_a_statement(package, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "replay-data").symlink_to(LOG.parent)
    (tmp_path / "example.py").write_text(from_manual("python.md", "python", "adaparl.diff"))
    names = runpy.run_path("example.py")
    printed = capsys.readouterr().out
    assert printed.startswith("failed passed") and printed.endswith("The new one clearly leaks less.\n")
    assert "clearly leaks less" in (tmp_path / "statement.html").read_text()
    assert list(names["old"].scores["gate"]) == ["failed"] * 3
    assert names["old"].report["scope"]["time_zone"] == "Europe/Berlin"
    assert "Who failed the gate" in names["old"].report._repr_html_()
    assert names["old"]._repr_html_() == names["old"].statement._repr_html_()
    assert repr(names["old"]) == "Audit(verdict='leaks', gate='failed')"


def test_every_kind_of_table_scores_as_its_file_does(package, tmp_path):
    frame = release(1)
    frame.to_csv(tmp_path / "log.csv", index=False)
    expected = package.audit(tmp_path / "log.csv", columns=COLUMNS, time_zone="Europe/Berlin")
    assert expected.gate is None and list(expected.scores["verdict"]) == ["leaks"] * 3
    for table in [
        frame.set_index("at").astype({"occupancy": "category", "target": object}),
        pl.from_pandas(frame).with_columns(pl.col("occupancy").cast(pl.Categorical)),
        pa.Table.from_pandas(frame, preserve_index=False),
        duckdb.from_df(frame),
    ]:
        scores = package.audit(table, columns=COLUMNS, time_zone="Europe/Berlin").scores
        pd.testing.assert_frame_equal(scores, expected.scores)
    assert list(package.audit(frame, columns=COLUMNS, users="b").scores["user"]) == ["b"]


def test_errors_carry_the_programs_messages(package):
    with pytest.raises(package.InputError, match="asleep.*away"):
        package.audit(release(1), columns=COLUMNS, secret="asleep")
    with pytest.raises(ValueError, match="from 0 to 1"):
        package.audit(release(1), columns=COLUMNS, max_advantage=20)
    with pytest.raises(package.InputError, match="not a list"):
        package.audit([1, 2])


def test_a_diff_finds_one_user_who_is_worse_off_and_no_change_in_the_same_log(package, adaparl, tmp_path):
    one_leaks = pd.concat([release(1).query("flat == 'b'"), release(2).query("flat != 'b'")])
    old = package.audit(release(2), columns=COLUMNS, secret="away", out=tmp_path / "old")
    new = package.audit(one_leaks, columns=COLUMNS, out=tmp_path / "new")
    worse = package.diff(old, new)
    assert worse.leaks_more and worse.report["worse_users"] == ["b"]
    change = worse.changes.set_index("name").loc["advantage.away"]
    assert change["interval"][0] <= change["change"] == pytest.approx(1 / 3, abs=0.05)
    assert "clearly leaks more" in adaparl("diff", "old", "new", status=3)
    assert not package.diff(new, new).leaks_more

    strangers = package.audit(release(2).assign(flat=lambda log: log["flat"] + "2"), columns=COLUMNS)
    with pytest.raises(package.InputError, match="no user in common"):
        package.diff(old, strangers)
