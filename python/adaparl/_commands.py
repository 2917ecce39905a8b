"""`adaparl audit` and `adaparl diff`."""

import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Literal

from ._program import run
from ._results import Audit, Diff
from ._tables import Data, as_path


def audit(
    data: Data,
    *,
    secret: str | None = None,
    max_advantage: float | None = None,
    gate: Literal["every", "fleet"] | None = None,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    truth: Data | None = None,
    predictions: Data | None = None,
    given: str | Sequence[str] = (),
    users: str | Sequence[str] = (),
    start: str | date | None = None,
    end: str | date | None = None,
    time_zone: str | None = None,
    view: Literal["actions", "device"] | None = None,
    settings: Mapping[str, object] | None = None,
    out: str | PathLike[str] | None = None,
) -> Audit:
    """Scores what the actions in a table, a log, a run or an archive tell about its people.

    The arguments are the flags of `adaparl audit`. `columns` maps our names to the data's, as in
    `{"action": ["target", "mode"]}`; `start` and `end` are `--from` and `--to`; `settings` is `--set`.
    `time_zone` is by default that of the table's times. Without `out`, the files last as long as the result.
    """
    with tempfile.TemporaryDirectory(prefix="adaparl-") as scratch:
        path, own_zone = as_path(data, Path(scratch, "table.parquet"))
        beside = {"truth": truth, "predictions": predictions}
        files = {
            flag: as_path(table, Path(scratch, f"{flag}.parquet"))[0]
            for flag, table in beside.items()
            if table is not None
        }
        zone = time_zone or named(own_zone)
        keys = {**({"time_zone": zone} if zone else {}), **(settings or {})}
        folder = Path(out or Path(scratch, "audit"))
        flags = {
            "secret": secret,
            "max-advantage": max_advantage,
            "gate": gate,
            "column": [f"{ours}={name}" for ours, theirs in (columns or {}).items() for name in each(theirs)],
            "given": each(given),
            "user": each(users),
            "from": start,
            "to": end,
            "view": view,
            "set": [f"{key}={value}" for key, value in keys.items()],
            "out": folder,
        }
        summary = run("audit", [path], flags | files)
        if out:
            return Audit(folder.resolve(), summary)
        # The copy of the table goes at once.
        kept = Path(tempfile.mkdtemp(prefix="adaparl-"))
        result = Audit(folder.rename(kept / "audit"), without_paths(summary))
        weakref.finalize(result, shutil.rmtree, kept, ignore_errors=True)
        return result


def diff(
    old: Audit | str | PathLike[str],
    new: Audit | str | PathLike[str],
    *,
    secret: str | None = None,
    tolerance: float | None = None,
    out: str | PathLike[str] | None = None,
) -> Diff:
    """Compares two audits of the same users, or their folders, as `adaparl diff` does."""
    with tempfile.TemporaryDirectory(prefix="adaparl-") as scratch:
        folder = Path(out or scratch)
        sides = [side.folder if isinstance(side, Audit) else side for side in (old, new)]
        summary = run("diff", sides, {"secret": secret, "tolerance": tolerance, "out": folder})
        return Diff(folder, summary if out else without_paths(summary))


def each(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def named(zone: str | None) -> str | None:
    """Arrow writes a fixed offset as +01:00, for which IANA has a name if it is whole hours."""
    if zone and zone[0] in "+-":
        return f"Etc/GMT{-int(zone[:3]):+d}" if zone.endswith(":00") else None
    return zone


def without_paths(summary: str) -> str:
    return summary.partition("Statement, to pass on:")[0].strip()
