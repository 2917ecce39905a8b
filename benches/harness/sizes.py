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
    fleet_seconds: int
    replay_rows: int
    audited_users: int
    repeats: int
    with_last_release: bool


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
    pipeline_rates=(10_000, 50_000),
    fleet_seconds=30,
    replay_rows=10_000_000,
    audited_users=60,
    repeats=3,
    with_last_release=True,
)
QUICK = Sizes(
    users=100_000,
    many_users=250_000,
    backlog=1_500_000,
    quix_backlog=0,
    long_backlog=2_500_000,
    checked_users=300,
    checked_backlog=12_000,
    search_seconds=3,
    load_seconds=4,
    shorter_commit_ms=(),
    pipeline_rates=(10_000,),
    fleet_seconds=15,
    replay_rows=1_000_000,
    audited_users=10,
    repeats=1,
    with_last_release=False,
)
