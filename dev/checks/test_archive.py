"""Compaction and erasure through kills, in a folder and on a real S3 server, as other readers see them."""

import os
import random
import re
import subprocess
import time

import duckdb
import pandas as pd
import pytest
import small_files
from conftest import BINARY
from kafka_rig import dev
from pyarrow.fs import FileSelector, LocalFileSystem, S3FileSystem


@pytest.fixture(params=["folder", "s3"])
def place(request, tmp_path, monkeypatch):
    """A store, the archive's root in it, and its location as the command takes it."""
    if request.param == "folder":
        yield LocalFileSystem(), str(tmp_path / "archive"), str(tmp_path / "archive")
        return
    endpoint = dev("s3", "start", "--dir", tmp_path / "s3")
    settings = {
        "AWS_ENDPOINT": endpoint,
        "AWS_ALLOW_HTTP": "true",
        "AWS_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "adaparl",
        "AWS_SECRET_ACCESS_KEY": "adaparl-secret",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    login = {"access_key": "adaparl", "secret_key": "adaparl-secret", "region": "us-east-1"}
    yield S3FileSystem(endpoint_override=endpoint, **login), "archive/fleet", "s3://archive/fleet"
    dev("s3", "stop", "--dir", tmp_path / "s3")


def names(store, root):
    while True:
        try:
            found = store.get_file_info(FileSelector(f"{root}/windows", recursive=True))
            return {info.path for info in found if info.is_file}
        except FileNotFoundError:  # A file went while it was being listed.
            continue


def through_kills(store, root, arguments, after_each):
    """Starts the command again and again, and kills it soon after it has changed a file. Counts the kills."""
    moments, kills = random.Random(1), 0
    while True:
        before = names(store, root)
        with subprocess.Popen([BINARY, *arguments], env=os.environ, stdout=subprocess.DEVNULL) as process:
            while kills < 6 and process.poll() is None and names(store, root) == before:
                time.sleep(0.001)
            if kills < 6:
                time.sleep(moments.uniform(0, 0.02))
                process.kill()
            if process.wait() == 0:
                return kills
        assert process.returncode == -9
        kills += 1
        after_each()


def test_kills_during_compaction_and_erasure_lose_and_repeat_no_row(adaparl, tmp_path, place):
    store, root, location = place
    adaparl("run", "--no-audit", "--out", "run", "--set", "sim.users=3", "--set", "sim.days=30")
    small_files.write(tmp_path / "run", store, root, partitions=1, files_per_day=3)

    def assert_rows(users):
        for data_set in small_files.DATA_SETS:
            expected = small_files.rows(LocalFileSystem(), str(tmp_path / "run"), data_set).to_pandas()
            expected = expected[expected.user.isin(users)].reset_index(drop=True)
            pd.testing.assert_frame_equal(small_files.rows(store, root, data_set).to_pandas(), expected)
        assert len(names(store, root)) == 2 * 30 + 2

    def assert_whole(least):
        rows = re.search(r"is whole: ([\d,]+) rows", adaparl("archive", "check", location))[1]
        assert 2 * least * 30 * 240 <= int(rows.replace(",", "")) <= 2 * 3 * 30 * 240

    assert through_kills(store, root, ["archive", "compact", location], lambda: assert_whole(3)) > 0
    assert_rows(["H1", "H2", "H3"])
    assert through_kills(store, root, ["archive", "erase", location, "H2"], lambda: assert_whole(2)) > 0
    assert_rows(["H1", "H3"])


def test_duckdb_and_pandas_read_a_folder_as_it_lies(adaparl, tmp_path):
    adaparl("run", "--no-audit", "--out", "run", "--set", "sim.days=2")
    small_files.write(tmp_path / "run", LocalFileSystem(), str(tmp_path / "archive"), 2, 4)
    adaparl("archive", "compact", "archive")
    decisions = tmp_path / "archive/windows/decisions"
    assert duckdb.execute(f"select count(*) from '{decisions}/**/*.parquet'").fetchall() == [(1440,)]
    assert len(pd.read_parquet(decisions)) == 1440
