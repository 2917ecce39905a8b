"""The targets, and how each one's result follows from the raw figures."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .sizes import Sizes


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


def results(raw: dict[str, Any], sizes: Sizes) -> Iterator[Result]:
    streams, many = "Kafka Streams", f"{sizes.many_users:,} users"
    if row := raw.get("throughput"):
        key, measure = "decisions_per_cpu_second", "Decisions per CPU-second, exactly once"
        for suffix, name, peer, least in [
            ("", "kafka-streams", streams, 3),
            ("_vs_quix", "quix", "Quix Streams", 10),
            ("_vs_floor", "floor", "the floor", 0.5),
        ]:
            yield Result(
                key + suffix, measure, row["adaparl"][key], row[name][key], "{:,.0f}", peer, least, True
            )
    if row := raw.get("latency"):
        ours, theirs = (row[name]["latency_ms"]["p99"] for name in ("adaparl", "kafka-streams"))
        measure = f"p99 latency at {row['sustained_per_second'] // 2:,}/s, half of what {streams} sustains"
        yield Result("p99_latency", measure, ours, theirs, "{:,.0f} ms", streams, 0.5)
    if row := raw.get("memory"):
        ours, theirs = (
            row[name]["resident_bytes"] / sizes.many_users for name in ("adaparl", "kafka-streams")
        )
        yield Result("memory_vs_2_kb", f"Memory a user, {many}", ours, 2000, "{:,.0f} B", "2 KB", 1)
        yield Result("memory", f"Memory a user, {many}", ours, theirs, "{:,.0f} B", streams, 1 / 3)
    if row := raw.get("restart"):
        ours, theirs = (row[name]["first_action_seconds"] for name in ("adaparl", "kafka-streams"))
        yield Result(
            "restart", f"From restart to the first action, {many}", ours, theirs, "{:.2f} s", streams, 0.5
        )
    if row := raw.get("replay"):
        ours, theirs = (row[name]["seconds"] for name in ("adaparl", "duckdb"))
        measure = f"Replay of a CSV of {sizes.replay_rows:,} rows"
        yield Result("replay_vs_duckdb", measure, ours, theirs, "{:.2f} s", "DuckDB's CSV to Parquet", 3)
    if row := raw.get("score"):
        ours, theirs = (sizes.scored_users / row[name]["seconds"] for name in ("adaparl", "scikit-learn"))
        measure = f"Privacy score and MI, {sizes.scored_users:,} users"
        yield Result(
            "score_vs_scikit_learn", measure, ours, theirs, "{:,.1f} users/s", "scikit-learn", 30, True
        )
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
