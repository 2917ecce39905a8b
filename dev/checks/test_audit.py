"""The audit beside scikit-learn, SciPy and DuckDB, and its calibration."""

import attacker
import channels
import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.metrics import mutual_info_score

POLICIES = ["none", "random", "adaparl"]


def scores(folder):
    return pd.read_parquet(folder / "scores.parquet").set_index("user")


def kmeans_accuracy(actions, truth, k):
    levels, level, uses = np.unique(actions, return_inverse=True, return_counts=True)
    model = KMeans(k, n_init=200, random_state=0).fit(levels[:, None], sample_weight=uses)
    table = pd.crosstab(truth, model.labels_[level]).to_numpy()
    return table[linear_sum_assignment(-table)].sum() / table.sum()


def agrees_with_scikit_learn(run):
    for user, rows in attacker.read_decisions(run).groupby("user"):
        ours, labelled = scores(run).loc[user], rows.dropna(subset="label")
        actions, truth = labelled["action"].to_numpy(), labelled["label"].to_numpy()
        assert ours["steps"] == len(labelled)
        assert ours["mi_bits"] == pytest.approx(mutual_info_score(truth, actions) / np.log(2), abs=1e-9)
        for column, k in [
            ("clustering_accuracy", ours["clusters"]),
            ("clustering_accuracy_known_k", len(set(truth))),
        ]:
            assert ours[column] == pytest.approx(kmeans_accuracy(actions, truth, k), abs=1e-9)
        assert ours["inference_accuracy"] == pytest.approx((labelled["state"] == labelled["label"]).mean())
        theirs = attacker.accuracy(rows)
        assert ours["best_attack_accuracy"] >= theirs - 0.03


@pytest.mark.parametrize("policy", POLICIES)
def test_a_simulated_run_agrees_with_scikit_learn(adaparl, tmp_path, policy):
    adaparl("run", "--policy", policy, "--out", "run")
    agrees_with_scikit_learn(tmp_path / "run")


@pytest.mark.parametrize("policy", POLICIES)
def test_a_real_home_agrees_with_scikit_learn(adaparl, tmp_path, shared, policy):
    home = shared / "homes" / "casas"
    adaparl("run", f"{home}.csv", "--config", f"{home}.toml", "--policy", policy, "--out", "run")
    agrees_with_scikit_learn(tmp_path / "run")


@pytest.mark.parametrize("channel", channels.CHANNELS)
def test_the_verdict_is_calibrated(adaparl, tmp_path, channel):
    channels.log(channel, step_minutes=30).to_parquet(tmp_path / "log.parquet")
    adaparl("audit", "log.parquet", "--out", "audit")
    called_leaks = (scores(tmp_path / "audit")["verdict"] == "leaks").mean()
    assert called_leaks >= 0.95 if channel == "half_shown" else called_leaks <= 0.07


@pytest.mark.parametrize(
    "times",
    [
        lambda time: time.dt.as_unit("ns"),
        lambda time: time.dt.tz_localize(None),
        lambda time: time.dt.strftime("%Y-%m-%d %H:%M:%S"),
        lambda time: time.dt.as_unit("s").astype("int64"),
    ],
    ids=["nanoseconds", "no zone", "text", "unix seconds"],
)
def test_parquet_from_another_tool_scores_as_its_csv_does(adaparl, tmp_path, times):
    log = channels.log("half_shown", users=2, days=10, step_minutes=30)
    log.to_csv(tmp_path / "log.csv", index=False)
    theirs = log.assign(time=times(log["time"]), action=log["action"].astype("int16"))
    theirs = theirs.astype({"state": "category"}).rename(columns={"action": "target", "user": "User"})
    theirs.sample(frac=1, random_state=0).to_parquet(tmp_path / "log.parquet", compression="zstd")

    adaparl("audit", "log.csv", "--out", "csv")
    assert "--column action=NAME" in adaparl("audit", "log.parquet", status=2)
    adaparl("audit", "log.parquet", "--column", "action=target", "--out", "parquet")
    pd.testing.assert_frame_equal(scores(tmp_path / "parquet"), scores(tmp_path / "csv"))


def test_duckdb_reads_a_run_as_it_lies_and_agrees_on_utility(adaparl, tmp_path):
    adaparl("run", "--set", "sim.days=8", "--out", "run")
    theirs = duckdb.sql(f"""
        select user, avg((abs(pmv) <= 0.5)::int) filter (label != 'away') as time_in_comfort,
               stddev_pop(pmv) filter (label != 'away') as pmv_std, avg(energy_kwh) * 240 as energy_kwh_per_day
        from '{tmp_path}/run/windows/decisions/**/*.parquet'
        join '{tmp_path}/run/windows/actions/**/*.parquet' using (user, step, time, action)
        group by user order by user""").df()
    for column in theirs.columns[1:]:
        assert list(scores(tmp_path / "run")[column]) == pytest.approx(list(theirs[column]), rel=1e-5)
