"""How large each measurement is."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sizes:
    users: int
    many_users: int
    backlog: int
    quix_backlog: int
    long_backlog: int
    checked_users: int
    checked_backlog: int
    search_seconds: int
    load_seconds: int
    shorter_commit_ms: tuple[int, ...]
    pipeline_rates: tuple[int, ...]
    replay_rows: int
    scored_users: int
    repeats: int


FULL = Sizes(
    users=100_000,
    many_users=1_000_000,
    backlog=3_000_000,
    quix_backlog=300_000,
    long_backlog=10_000_000,
    checked_users=1_000,
    checked_backlog=100_000,
    search_seconds=6,
    load_seconds=15,
    shorter_commit_ms=(10,),
    pipeline_rates=(1_000, 10_000, 25_000, 50_000),
    replay_rows=10_000_000,
    scored_users=1_000,
    repeats=3,
)
QUICK = Sizes(
    users=100_000,
    many_users=250_000,
    backlog=900_000,
    quix_backlog=45_000,
    long_backlog=2_500_000,
    checked_users=300,
    checked_backlog=12_000,
    search_seconds=3,
    load_seconds=4,
    shorter_commit_ms=(),
    pipeline_rates=(10_000,),
    replay_rows=1_000_000,
    scored_users=100,
    repeats=1,
)
