"""The measurements on files. Each gives its raw figures."""

import csv
import itertools
import math
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb

from .programs import BENCHES, ENVIRONMENT, RELEASE, ROOT, Failure, run, say
from .sizes import Sizes

INPUTS = ROOT / ".dev" / "bench-inputs"

# scikit-learn's restarts can miss the best clustering, which adaparl finds exactly. Ten miss it for
# about one user in eight; with 150, each of nine such users that we tried got adaparl's score.
LEAST_AGREEMENT = 0.8


def cached(name: str, make: Callable[[Path], object]) -> Path:
    if not (path := INPUTS / name).exists():
        say(f"making {path}")
        INPUTS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=INPUTS) as unfinished:
            make(Path(unfinished) / name)
            (Path(unfinished) / name).rename(path)
    return path


def timed(job: Callable[[Path], object], repeats: int) -> dict[str, float]:
    """The medians. Each run gets a path to write to."""

    def cpu() -> float:
        return sum(
            sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        )

    walls, cpus = [], []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory(dir=INPUTS) as folder:
            started, used = time.monotonic(), cpu()
            job(Path(folder) / "out")
            walls.append(time.monotonic() - started)
            cpus.append(cpu() - used)
    return {"seconds": statistics.median(walls), "cpu_seconds": statistics.median(cpus)}


def write_events(path: Path, rows: int) -> None:
    # A home gives well over a thousand rows, so there are homes to spare.
    command = [str(RELEASE / "adaparl"), "simulate", f"--set=sim.users={rows // 1000}"]
    with subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE) as homes, path.open("wb") as file:
        written = sum(bool(file.write(line)) for line in itertools.islice(homes.stdout or [], rows + 1))
        homes.kill()
    if written <= rows:
        raise Failure(f"`adaparl simulate` gave {written} lines, and {rows} rows are needed")


def replay(sizes: Sizes) -> dict[str, Any]:
    events = cached(f"events-{sizes.replay_rows}.csv", lambda path: write_events(path, sizes.replay_rows))
    say(f"replaying {sizes.replay_rows:,} rows")

    def convert(out: Path) -> None:
        with duckdb.connect(config={"preserve_insertion_order": False}) as database:
            database.execute("SET enable_progress_bar = false")
            database.read_csv(str(events)).write_parquet(str(out))

    ours = timed(
        lambda out: run(RELEASE / "adaparl", "run", events, "--no-audit", "--out", out), sizes.repeats
    )
    return {"csv_bytes": events.stat().st_size, "adaparl": ours, "duckdb": timed(convert, sizes.repeats)}


def agreement(ours: str, theirs: str) -> float:
    """The share of users with the same clusters and score. Their information must all be the same."""
    a, b = ({row.pop("user"): row for row in csv.DictReader(table.splitlines())} for table in (ours, theirs))

    def same(user: str, column: str) -> bool:
        return math.isclose(float(a[user][column]), float(b[user][column]), abs_tol=1e-9)

    if not a or a.keys() != b.keys() or not all(same(user, "mi_bits") for user in a):
        raise Failure("scikit-learn found other users or other information than adaparl")
    share = statistics.fmean(same(user, "clusters") and same(user, "clustering_accuracy") for user in a)
    if share < LEAST_AGREEMENT:
        raise Failure(f"scikit-learn's privacy score is adaparl's for only {share:.0%} of the users")
    return share


def score(sizes: Sizes) -> dict[str, Any]:
    simulate = [RELEASE / "adaparl", "run", "--no-audit", f"--set=sim.users={sizes.scored_users}", "--out"]
    folder = cached(f"run-{sizes.scored_users}", lambda path: run(*simulate, path))
    say(f"scoring {sizes.scored_users:,} users")
    tables: list[str] = []
    ours = timed(lambda _: tables.append(run(RELEASE / "score", folder)), sizes.repeats)
    theirs = timed(lambda _: tables.append(run(sys.executable, BENCHES / "analyst.py", folder)), 1)
    return {"adaparl": ours, "scikit-learn": theirs, "agreement": agreement(tables[0], tables[-1])}
