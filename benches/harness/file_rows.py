"""The measurements on files. Each gives its raw figures."""

import itertools
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb

from .programs import DIST, ENVIRONMENT, ROOT, Failure, run, say
from .sizes import Sizes

INPUTS = ROOT / ".dev" / "bench-inputs"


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
    command = [str(DIST / "adaparl"), "simulate", f"--set=sim.users={rows // 1000}"]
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

    def under(policy: str) -> dict[str, float]:
        command = [DIST / "adaparl", "run", events, "--no-audit", "--policy", policy, "--out"]
        return timed(lambda out: run(*command, out), sizes.repeats)

    ours = {policy: under(policy) for policy in ("adaparl", "schedule")}
    return {"csv_bytes": events.stat().st_size, **ours, "duckdb": timed(convert, sizes.repeats)}


def audit(sizes: Sizes) -> dict[str, Any]:
    def under(policy: str) -> dict[str, float]:
        simulate = [
            DIST / "adaparl",
            "run",
            "--no-audit",
            "--policy",
            policy,
            f"--set=sim.users={sizes.audited_users}",
        ]
        folder = cached(f"{policy}-{sizes.audited_users}", lambda path: run(*simulate, "--out", path))
        say(f"auditing {sizes.audited_users:,} users under {policy}")
        return timed(lambda out: run(DIST / "adaparl", "audit", folder, "--out", out), 1)

    return {policy: under(policy) for policy in ("adaparl", "schedule")}
