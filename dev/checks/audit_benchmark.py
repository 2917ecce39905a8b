"""The nightly audit of a large fleet, against the sizes of the production overlay.

Usage, after `cargo build --release`: $(dev/python) dev/checks/audit_benchmark.py [HOMES]

One shard of a small fleet's archive is scored, and its time is scaled to all homes. Copies of its scores, one for
each home, are then merged. The status is 1 if a limit is passed.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import small_files
import yaml
from conftest import ROOT
from fleet_benchmark import cpu_seconds, peak_bytes
from pyarrow.fs import LocalFileSystem

SAMPLE, DAYS = 800, 28
HOMES = 200_000
# The most that merging so many homes' scores may take.
MERGE_BYTES = 10**9


def cost(folder, arguments):
    """The command's CPU-seconds, and its greatest memory."""
    command = [ROOT / "target/release/adaparl", *arguments.split()]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            # A process that has just ended has no memory to tell of.
            with suppress(TypeError):
                used = cpu_seconds(process.pid), peak_bytes(process.pid)
            time.sleep(0.02)
    assert process.returncode == 0, arguments
    return used


def job_in(path):
    documents = yaml.safe_load_all((ROOT / "k8s" / path).read_text())
    return next(found["spec"]["jobTemplate"]["spec"] for found in documents if found["kind"] == "CronJob")


def copy_scores(shard, copies, homes):
    copies.mkdir()
    report = json.loads((shard / "report.json").read_text())
    report["scope"]["shard"] = None
    (copies / "report.json").write_text(json.dumps(report))
    table = pq.read_table(shard / "scores.parquet")
    scores = [json.loads(details) for details in table["details"].to_pylist()]
    with pq.ParquetWriter(copies / "scores.parquet", table.schema, compression="zstd") as writer:
        for first in range(0, homes, len(scores)):
            named = [json.dumps(score | {"user": f"home-{first + at}"}) for at, score in enumerate(scores)]
            copy = table.set_column(table.column_names.index("details"), "details", pa.array(named))
            writer.write_table(copy[: homes - first])


def measure(folder, homes):
    """Yields each finding, and whether it is within its limit."""
    job = job_in("overlays/production/sizes.yaml")
    shards, asked = job["completions"], job["template"]["spec"]["containers"][0]["resources"]["requests"]
    deadline, memory = (
        job_in("base/trusted/audit.yaml")["activeDeadlineSeconds"],
        int(asked["memory"][:-2]) << 30,
    )

    cost(folder, f"run --no-audit --policy schedule --out run --set sim.users={SAMPLE} --set sim.days={DAYS}")
    small_files.write(folder / "run", LocalFileSystem(), str(folder / "archive"), 24, 1)
    shutil.rmtree(folder / "run")
    scoring, reading = cost(folder, f"audit archive --shard 0/{shards} --out shard")
    copy_scores(folder / "shard", folder / "copies", homes)
    merging, merged = cost(folder, "audit copies --max-advantage 0.2 --gate fleet --out report")

    seconds = scoring * homes / SAMPLE / int(asked["cpu"]) + merging
    yield f"the audit takes {seconds / 3600:.1f} of {deadline / 3600:.0f} hours", seconds < deadline
    for part, used in [("a shard", reading + merged // shards), ("the merge", merged)]:
        yield f"{part} takes {used >> 20} of {memory >> 20} MiB", used < memory
    allowed = MERGE_BYTES * max(homes, HOMES) // HOMES
    yield f"the merge takes {merged // homes} bytes a home, of {allowed // homes}", merged <= allowed
    print(f"a report takes {sum(it.stat().st_size for it in (folder / 'report').iterdir()) >> 20} MiB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        findings = list(measure(Path(name), int(sys.argv[1]) if sys.argv[1:] else HOMES))
    for finding, holds in findings:
        print(finding if holds else f"{finding}: PAST ITS LIMIT")
    sys.exit(not all(holds for _, holds in findings))
