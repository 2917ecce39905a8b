"""Simulated homes, each with a holiday of 7 to 10 days on a date of its own, and only home and away as truth.

As a script, it audits them under each policy and prints a table:
`python dev/checks/holidays.py target/release/adaparl shield schedule`
"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb

HOMES = 50
DAYS = 42
OCCUPANTS = ["regular", "medium", "irregular"]


def write_log(binary: str, policy: str, folder: Path, homes: int = HOMES, first_seed: int = 100) -> Path:
    """One Parquet log of all homes. The same seed gives the same life under every policy."""
    for seed in range(first_seed, first_seed + homes):
        draw = random.Random(seed)
        length = draw.randint(7, 10)
        settings = {
            "sim.users": 1,
            "sim.days": DAYS,
            "sim.home.occupants": f'["{OCCUPANTS[seed % 3]}"]',
            "sim.home.holiday_day": draw.randint(10, DAYS - length - 1),
            "sim.home.holiday_days": length,
        }
        flags = [f"--set={key}={value}" for key, value in settings.items()]
        run = [binary, "run", "--no-audit", f"--policy={policy}", f"--seed={seed}", *flags]
        subprocess.run([*run, f"--out={folder}/home-{seed}"], check=True, capture_output=True)
    log = folder / "log.parquet"
    duckdb.sql(
        """select regexp_extract(filename, 'home-[0-9]+') as user, time, action,
                  if(label = 'away', 'away', 'home') as state
           from read_parquet($files, filename = true) order by 1, 2""",
        params={"files": f"{folder}/home-*/windows/decisions/**/*.parquet"},
    ).write_parquet(str(log))
    return log


def audit(binary: str, log: Path) -> tuple[float, ...]:
    """The shares called `leaks` and passed at 0.2, and the mean advantage."""
    gate = ["--secret=away", "--max-advantage=0.2"]
    command = [binary, "audit", log, *gate, f"--out={log.parent}/audit"]
    ended = subprocess.run(command, capture_output=True, check=False)
    assert ended.returncode in (0, 3, 4), ended.stderr
    figures = duckdb.read_parquet(f"{log.parent}/audit/scores.parquet").aggregate(
        "avg((verdict = 'leaks')::int), avg((gate = 'passed')::int), avg(secret_advantage)"
    )
    return figures.fetchall()[0]


if __name__ == "__main__":
    print("| Policy | Called `leaks` | Pass at 0.2 | Mean advantage |\n|---|---|---|---|")
    for policy in sys.argv[2:]:
        with tempfile.TemporaryDirectory() as folder:
            leaks, passed, advantage = audit(sys.argv[1], write_log(sys.argv[1], policy, Path(folder)))
        print(f"| `{policy}` | {leaks:.0%} | {passed:.0%} | {advantage:.2f} |")
