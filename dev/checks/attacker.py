"""An eavesdropper built on scikit-learn that shares nothing with the audit, to check it against.

As a script, it sets its figures beside the audit's: `python dev/checks/attacker.py RUN_FOLDER...`
"""

import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

# As in the audit, a fold is a run of days, and a model learns from three of five.
FOLDS = 5


@dataclass(frozen=True)
class Steps:
    """One user's scored steps."""

    features: pd.DataFrame
    truth: np.ndarray
    fold: np.ndarray


def read_decisions(run: Path) -> pd.DataFrame:
    """All rows of a run's private data set."""
    files = sorted((run / "windows" / "decisions").rglob("*.parquet"))
    return pd.concat(map(pd.read_parquet, files), ignore_index=True)


def steps_of(decisions: pd.DataFrame, time_zone: str = "UTC") -> Steps:
    """The clock, the action, its run, its neighbours and moving means, from one user's decisions."""
    rows = decisions.sort_values("time").reset_index(drop=True)
    local, action = rows["time"].dt.tz_convert(time_zone), rows["action"]
    run = action.groupby(action.ne(action.shift()).cumsum())
    features = pd.DataFrame(
        {
            "minute": local.dt.hour * 60 + local.dt.minute,
            "weekend": local.dt.day_of_week >= 5,
            "action": action,
            "run_so_far": run.cumcount(),
            "run_length": run.transform("size"),
        }
        | {f"neighbour_{rows_away}": action.shift(rows_away) for rows_away in (-3, -2, -1, 1, 2, 3)}
        | {
            f"mean_{width}": action.rolling(width, center=True, min_periods=1).mean()
            for width in (5, 11, 31, 61)
        }
    )
    truth = rows["label"] if rows["label"].notna().any() else rows["state"]
    scored = truth.notna().to_numpy()
    day = pd.factorize(local.dt.date[scored])[0]
    fold = day // 7 if day.max() >= 35 else day * FOLDS // (day.max() + 1)
    return Steps(features[scored], truth[scored].to_numpy(dtype=str), fold % FOLDS)


def held_out(features: pd.DataFrame, truth: np.ndarray, fold: np.ndarray) -> pd.DataFrame:
    """Each step's probability of each class, from a model that never saw its day."""
    beliefs = pd.DataFrame(0.0, index=range(len(truth)), columns=np.unique(truth))
    for own in range(FOLDS):
        tested, taught = fold == own, ~np.isin(fold, [own, (own + 2) % FOLDS])
        model = HistGradientBoostingClassifier(early_stopping=False, random_state=0)
        # On so few rows, more threads only wait for each other.
        with threadpool_limits(1):
            model.fit(features[taught], truth[taught])
            beliefs.loc[tested, list(model.classes_)] = model.predict_proba(features[tested])
    return beliefs


def accuracy(decisions: pd.DataFrame, time_zone: str = "UTC") -> float:
    """How often gradient boosting names one user's state."""
    steps = steps_of(decisions, time_zone)
    guesses = held_out(steps.features, steps.truth, steps.fold).idxmax(axis="columns")
    return float(np.mean(guesses.to_numpy() == steps.truth))


def main(runs: list[Path]) -> None:
    print("run user scikit_learn best_attack")
    for run in runs:
        time_zone = tomllib.loads((run / "config.toml").read_text())["time_zone"]
        scores = pd.read_parquet(run / "scores.parquet").set_index("user")
        for user, rows in read_decisions(run).groupby("user"):
            print(
                run,
                user,
                f"{accuracy(rows, time_zone):.3f} {scores.loc[str(user), 'best_attack_accuracy']:.3f}",
            )


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
