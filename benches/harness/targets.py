"""The targets, and how each one's result follows from the raw figures."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .programs import RELEASED_VERSION
from .sizes import Sizes

STREAMS = "Kafka Streams"


@dataclass(frozen=True)
class Result:
    """One entry of ratios.json, with its row of the table."""

    key: str
    measure: str
    ours: float
    theirs: float
    # How to print one of those two.
    unit: str
    peer: str
    bound: float
    is_least: bool = False

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs

    @property
    def is_met(self) -> bool:
        return self.ratio >= self.bound if self.is_least else self.ratio <= self.bound


def throughput(row: dict[str, Any]) -> Iterator[Result]:
    key, measure = "decisions_per_cpu_second", "Decisions per CPU-second, exactly once"
    peers = [
        ("", "kafka-streams", STREAMS, 3),
        ("_vs_sparse", "kafka-streams-sparse", f"{STREAMS} with sparse snapshots", 1.5),
        ("_vs_quix", "quix", "Quix Streams", 10),
        ("_vs_floor", "floor", "the floor", 0.5),
        ("_vs_released", RELEASED_VERSION, RELEASED_VERSION, 1.35),
    ]
    for suffix, name, peer, least in peers:
        if name in row:
            yield Result(
                key + suffix, measure, row["adaparl"][key], row[name][key], "{:,.0f}", peer, least, True
            )
    ours, theirs = row["cargo-install"][key], row["kafka-streams"][key]
    yield Result(
        f"{key}_installed", f"{measure}, from `cargo install`", ours, theirs, "{:,.0f}", STREAMS, 2, True
    )
    for policy, most in [("schedule", 1), ("routine", 1)]:
        ours, theirs = (1e6 / row[name][key] for name in (policy, "adaparl"))
        yield Result(
            f"cpu_under_{policy}",
            f"CPU a decision under `{policy}`",
            ours,
            theirs,
            "{:.2f} µs",
            "`adaparl`",
            most,
        )
    yield Result(
        "bytes_vs_130",
        "Bytes written a decision",
        row["adaparl"]["bytes_written"],
        130,
        "{:.0f} B",
        "130 B",
        1,
    )


def under(policy: str, raw: dict[str, Any], sizes: Sizes) -> Iterator[Result]:
    """The rows that each policy has. The peer's learner is always `adaparl`."""
    many, (suffix, words) = (
        f"{sizes.many_users:,} users",
        ("", "") if policy == "adaparl" else (f"_{policy}", f", `{policy}`"),
    )

    def result(
        key: str, measure: str, ours: float, theirs: float, unit: str, peer: str, most: float
    ) -> Result:
        return Result(key + suffix, measure + words, ours, theirs, unit, peer, most)

    if row := raw.get("latency"):
        ours, theirs = (row[name]["latency_ms"]["p99"] for name in (policy, "kafka-streams"))
        measure = f"p99 latency at {row['sustained_per_second'] // 2:,}/s, half of what {STREAMS} sustains"
        yield result("p99_latency", measure, ours, theirs, "{:,.0f} ms", STREAMS, 0.7)
    if row := raw.get("memory"):
        ours, theirs = (row[name]["resident_bytes"] / sizes.many_users for name in (policy, "kafka-streams"))
        yield result("memory", f"Memory a user, {many}", ours, theirs, "{:,.0f} B", STREAMS, 1)
    if row := raw.get("restart"):
        theirs = row["kafka-streams"]["clean_seconds"]
        for key, figure, after, most in [
            ("restart", "clean", "clean stop", 0.5),
            ("restart_after_crash", "crash", "crash", 1),
        ]:
            measure = f"Restart to every partition after a {after}, {many}"
            yield result(key, measure, row[policy][f"{figure}_seconds"], theirs, "{:.1f} s", STREAMS, most)
    if (row := raw.get("fleet")) and policy in row:
        ours, theirs = (
            row[name]["worker_cores"] + row[name]["broker_cores"] for name in (policy, "released")
        )
        measure = f"Worker and broker CPU, {many} live"
        yield result("fleet_cpu", measure, ours, theirs, "{:.2f} cores", RELEASED_VERSION, 0.6)
    if row := raw.get("replay"):
        ours, theirs = (row[name]["seconds"] for name in (policy, "duckdb"))
        measure = f"Replay of a CSV of {sizes.replay_rows:,} rows"
        yield result("replay_vs_duckdb", measure, ours, theirs, "{:.2f} s", "DuckDB's CSV to Parquet", 4)


def results(raw: dict[str, Any], sizes: Sizes) -> Iterator[Result]:
    if row := raw.get("throughput"):
        yield from throughput(row)
    for policy in ("adaparl", "schedule"):
        yield from under(policy, raw, sizes)
    for what, (small, large) in raw.get("scaling", {}).items():
        ours, theirs = (1e6 / each["decisions_per_cpu_second"] for each in (large, small))
        measure = f"CPU a decision, with ten times the {what} ({large[what]:,})"
        yield Result(
            f"cpu_at_ten_times_the_{what}",
            measure,
            ours,
            theirs,
            "{:.2f} µs",
            f"that at {small[what]:,}",
            1.5,
        )
