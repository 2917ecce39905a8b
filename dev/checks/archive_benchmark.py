"""What one day's audit and one erasure cost in a year's archive, against a month's. See docs/archive.md."""

import argparse
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

import small_files
from pyarrow.fs import LocalFileSystem

OPTIONS = argparse.ArgumentParser(description=__doc__)
OPTIONS.add_argument("binary", type=lambda path: Path(path).resolve())
OPTIONS.add_argument("--users", type=int, default=12)
OPTIONS.add_argument("--partitions", type=int, default=6)
OPTIONS.add_argument("--files-per-day", type=int, default=2, help="in each partition, before compaction")


def cpu_seconds(binary: Path, folder: Path, arguments: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([binary, *arguments.split()], cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(options: argparse.Namespace, folder: Path, days: int) -> float:
    def run(arguments: str) -> float:
        return cpu_seconds(options.binary, folder, arguments)

    def files() -> set[Path]:
        return set(folder.glob("archive/**/*.parquet"))

    run(f"run --no-audit --out run --set sim.users={options.users} --set sim.days={days}")
    archive = str(folder / "archive")
    small_files.write(folder / "run", LocalFileSystem(), archive, options.partitions, options.files_per_day)
    small = len(files())
    compaction = run("archive compact archive")
    audit = statistics.median(run("audit archive --from 2026-01-20 --to 2026-01-21") for _ in range(5))
    merged = files()
    erasure = run("archive erase archive H1")
    rewritten = len(merged - files())
    print(f"{days} days: {small} files became {len(merged)} in {compaction:.2f} CPU-s")
    print(f"  one day's audit: {audit:.3f} CPU-s")
    print(f"  one erasure: {rewritten} files rewritten, {rewritten / days:.2f} a day, in {erasure:.2f} CPU-s")
    return audit


if __name__ == "__main__":
    given = OPTIONS.parse_args()
    with tempfile.TemporaryDirectory() as month, tempfile.TemporaryDirectory() as year:
        short, long = measure(given, Path(month), 30), measure(given, Path(year), 365)
    print(f"A day's audit costs {long / short:.2f} times as much in the year's archive")
