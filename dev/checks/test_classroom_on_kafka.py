"""The classroom's rows on a real broker, beside those of `adaparl run`."""

import shlex

import duckdb
import pytest
from conftest import ROOT
from kafka_rig import eventually, fleet

SAMPLE = ROOT / "replay-data" / "classroom"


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
def test_kafka_gives_the_same_rows(tmp_path, config, inputs, steps):
    config, inputs = (shlex.join(map(str, words)) for words in (config, inputs))
    config += " --policy random"
    with fleet(tmp_path) as rig:
        rig.run(f"run {config} {inputs} --no-audit --out embedded")
        rig.run(f"topics {config}")
        rig.run(f"send {config} {inputs}")
        rig.start(f"serve {config} --out kafka")
        for data_set in ("actions", "decisions"):
            eventually(lambda data_set=data_set: len(rows(tmp_path / "kafka", data_set)) >= steps)
            assert rows(tmp_path / "kafka", data_set) == rows(tmp_path / "embedded", data_set)
