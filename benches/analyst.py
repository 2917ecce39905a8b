"""Each user's privacy score and mutual information, with pandas and scikit-learn: python analyst.py RUN"""

import math
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from sklearn import config_context
from sklearn.cluster import KMeans
from sklearn.metrics import mutual_info_score

MOST_CLUSTERS = 8
RESTARTS = 10


def clusters_at_the_elbow(actions: NDArray[np.float64], uses: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each distinct action's cluster. Weights give the fit to all rows, from a few points."""
    if len(actions) <= MOST_CLUSTERS:
        return np.arange(len(actions))
    with config_context(assume_finite=True, skip_parameter_validation=True):
        fits = [
            KMeans(k, n_init=RESTARTS if k > 1 else 1, random_state=0).fit(
                actions[:, None], sample_weight=uses
            )
            for k in range(1, MOST_CLUSTERS + 1)
        ]
    logs = np.log([fit.inertia_ for fit in fits])
    return np.asarray(fits[np.argmax(np.linspace(logs[0], logs[-1], MOST_CLUSTERS) - logs)].labels_)


def score(user: str, actions: NDArray[np.float64], joint: NDArray[np.int64]) -> tuple[str, float, int, float]:
    """`joint` counts the rows of each action and true state."""
    clusters = clusters_at_the_elbow(actions, joint.sum(axis=1))
    confusion = np.eye(clusters.max() + 1)[clusters].T @ joint
    right = confusion[linear_sum_assignment(confusion, maximize=True)].sum()
    return (
        user,
        right / joint.sum(),
        len(confusion),
        mutual_info_score(None, None, contingency=joint) / math.log(2),
    )


def main(run: Path) -> None:
    names = ["user", "state", "label"]
    rows = pd.read_parquet(run / "windows" / "decisions", columns=[*names, "action"], read_dictionary=names)
    labelled = rows["label"].notna().groupby(rows["user"]).transform("any")
    tables = [
        part.groupby(["user", "action", truth]).size().unstack(fill_value=0)
        for part, truth in [(rows[labelled], "label"), (rows[~labelled], "state")]
    ]
    scores = Parallel(n_jobs=-1)(
        delayed(score)(user, joint.index.get_level_values("action").to_numpy(), joint.to_numpy())
        for table in tables
        for user, joint in table.groupby("user")
    )
    columns = ["user", "clustering_accuracy", "clusters", "mi_bits"]
    pd.DataFrame(sorted(scores), columns=columns).to_csv(sys.stdout, index=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
