"""The features that need no broker."""

from pathlib import Path

import duckdb
from harness.programs import ROOT, run

from .case import STEPS_A_DAY, Case, Measure
from .process import Cost

HOMES, DAYS, AUDITED_USERS = 200, 34, 50


def lines_in(path: Path) -> int:
    with path.open("rb") as file:
        return sum(1 for _ in file)


def export(query: str, path: Path) -> None:
    """In the format that the path's extension names."""
    with duckdb.connect() as database:
        database.execute(f"SET enable_progress_bar = false; COPY ({query}) TO '{path}'")


def with_checks(code: str, *arguments: object) -> None:
    """Runs Python that imports from dev/checks, whose packages are not the benchmarks'."""
    python, imports = run(ROOT / "dev" / "python").strip(), "from sys import argv; from pathlib import Path"
    run(python, "-c", f"{imports}; {code}", *arguments, PYTHONPATH=str(ROOT / "dev" / "checks"))


def simulated_run(case: Case, policy: str, users: int, days: int = DAYS) -> Path:
    if not (folder := case.folder / f"{policy}-{users}-{days}").exists():
        sizes = [f"--set=sim.users={users}", f"--set=sim.days={days}"]
        case.run("run", "--no-audit", "--policy", policy, *sizes, "--out", folder)
    return folder


def events(case: Case, extension: str) -> tuple[Path, int]:
    """An event file of simulated homes, and its rows."""

    def write(path: Path) -> None:
        with case.start("simulate", f"--set=sim.users={case.sized(HOMES)}") as process:
            process.finish(1)
            process.output.rename(path)

    table = case.input("events.csv", write)
    query = f"FROM read_csv('{table}', types = {{value: 'VARCHAR', label: 'VARCHAR'}})"
    return case.input(f"events.{extension}", lambda path: export(query, path)), lines_in(table) - 1


def simulate(case: Case) -> Cost:
    homes = case.sized(HOMES)
    sizes = [f"--set=sim.users={homes}", f"--set=sim.days={DAYS}"]
    return case.run("run", "--no-audit", *sizes, "--out=simulated", units=homes * DAYS * STEPS_A_DAY)


def replay(extension: str) -> Measure:
    def measure(case: Case) -> Cost:
        path, rows = events(case, extension)
        return case.run("run", path, "--no-audit", f"--out=replayed-{extension}", units=rows)

    return measure


def sensors(case: Case) -> Cost:
    path, rows = events(case, "csv")
    return case.run("sensors", path, units=rows)


def audit(policy: str) -> Measure:
    def measure(case: Case) -> Cost:
        users = case.sized(AUDITED_USERS)
        return case.run("audit", simulated_run(case, policy, users), f"--out=audit-{policy}", units=users)

    return measure


def foreign_log(case: Case) -> Cost:
    users = case.sized(AUDITED_USERS)

    def write(path: Path) -> None:
        decisions = simulated_run(case, "adaparl", users) / "windows" / "decisions"
        export(f"SELECT time, user, action, label AS state FROM '{decisions}/*.parquet'", path)

    return case.run("audit", case.input("log.csv", write), "--out=audit-log", units=users)


def merge(case: Case) -> Cost:
    """Of copies of a few users' scores, since scoring so many would take ten minutes."""
    users, shard, copies = case.sized(20_000), case.folder / "shard", case.folder / "copies"
    case.run("audit", simulated_run(case, "schedule", 8), "--shard=1/1", "--out", shard)
    code = "import audit_benchmark; audit_benchmark.copy_scores(Path(argv[1]), Path(argv[2]), int(argv[3]))"
    with_checks(code, shard, copies, users)
    return case.run("audit", copies, "--out=merged", units=users)


def compare(case: Case) -> Cost:
    users = case.sized(10)
    sweeps = [f"--set=compare.{key}=[]" for key in ("zeta", "lambda_percent")]
    flags = ["--seeds=1", '--set=compare.policies=["adaparl", "schedule", "none"]', *sweeps]
    return case.run("compare", *flags, f"--set=sim.users={users}", "--out=compared", units=users)


def eeg(case: Case) -> Cost:
    def write(path: Path) -> None:
        keys = [
            f"users={case.sized(20)}",
            "days=1",
            "classroom.lectures_per_day=1",
            "classroom.eeg_seconds=100",
        ]
        case.run("simulate", "--set=app=classroom", *(f"--set=sim.{key}" for key in keys), "--out", path)

    folder = case.input("class", write)
    tables = sorted(folder.glob("*.csv"))
    samples = sum(lines_in(table) - 1 for table in tables if table.name != "answers.csv")
    config = folder / "classroom.toml"
    return case.run("run", *tables, "--config", config, "--no-audit", "--out=lectures", units=samples)


def archive_check(case: Case) -> Cost:
    return case.run("archive", "check", "simulated", units=case.measured(simulate).units)


def archive_erase(case: Case) -> Cost:
    steps = case.measured(simulate).units
    actions = case.folder / "simulated" / "windows" / "actions"
    [(user,)] = duckdb.read_parquet(f"{actions}/*.parquet").min("user").fetchall()
    return case.run("archive", "erase", "simulated", user, units=steps)


def archive_compact(case: Case) -> Cost:
    """Of two partitions, with six files a day in each."""
    rows, archive = simulated_run(case, "schedule", 12, case.sized(DAYS)), case.folder / "small-files"
    code = "import small_files, pyarrow.fs as fs; small_files.write(argv[1], fs.LocalFileSystem(), argv[2], 2, 6)"
    with_checks(code, rows, archive)
    return case.run("archive", "compact", archive, units=len(list(archive.rglob("*.parquet"))))
