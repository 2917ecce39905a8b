"""The classroom's rows on a real broker, beside those of `adaparl run`."""

import os
import subprocess
import time

import duckdb
import pytest
from conftest import BINARY, ROOT

KEY = {"ADAPARL_KEY": "5a" * 32}
SAMPLE = ROOT / "replay-data" / "classroom"
PATIENCE_SECONDS = 180


def rows(folder, data_set):
    files = [str(path) for path in (folder / "windows" / data_set).rglob("[!.]*.parquet")]
    query = "select * replace (epoch_ms(time) as time) from read_parquet(?, hive_partitioning = false)"
    return duckdb.execute(f"{query} order by user, step", [files]).fetchall() if files else []


@pytest.mark.parametrize(
    ("config", "inputs", "steps"),
    [
        (["--set", "app=classroom", "--set", "sim.days=1"], [], 450),
        (["--config", SAMPLE / "classroom.toml"], sorted(SAMPLE.glob("*.csv")), 10),
    ],
    ids=["simulated", "recorded"],
)
def test_kafka_gives_the_same_rows(adaparl, tmp_path, config, inputs, steps):
    adaparl("run", *config, *inputs, "--no-audit", "--out", "embedded", env=KEY)
    broker = subprocess.check_output([ROOT / "dev" / "kafka", "start"], text=True).split()[-1]
    fleet = [*config, "--brokers", broker, "--set", f"kafka.prefix=classroom-{time.time_ns()}"]
    for setting in ("kafka.partitions=2", "kafka.ticks=log", "archive.flush_seconds=1"):
        fleet += ["--set", setting]
    adaparl("topics", *fleet)
    adaparl("send", *fleet, *inputs, env=KEY)

    worker = subprocess.Popen([BINARY, "serve", *fleet, "--out", "kafka"], cwd=tmp_path, env=os.environ | KEY)
    deadline = time.monotonic() + PATIENCE_SECONDS
    try:
        for data_set in ("actions", "decisions"):
            while len(found := rows(tmp_path / "kafka", data_set)) < steps:
                assert worker.poll() is None and time.monotonic() < deadline, f"{len(found)} rows came"
                time.sleep(0.5)
            assert found == rows(tmp_path / "embedded", data_set)
    finally:
        worker.terminate()
        worker.wait()
