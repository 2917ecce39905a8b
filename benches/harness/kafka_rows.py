"""The measurements that need a broker. Each gives its raw figures."""

import time
import zlib
from dataclasses import asdict
from typing import Any

from . import work
from .broker import Broker
from .contenders import SNAPSHOT_EVERY, Contender, Floor, Installed, KafkaStreams, Quix, Released, is_user
from .programs import Failure, build_released, say
from .sizes import Sizes
from .trial import Trial, bench, trial

Figures = dict[str, Any]

POLICIES = ["adaparl", "schedule"]

# A rate is sustained if nearly all of it is achieved, with no queue to speak of.
SUSTAINED_SHARE, SUSTAINED_P99_MS = 0.95, 500


def work_of(running: Trial) -> work.Work:
    running.drain()
    # adaparl's last snapshots come as it stops.
    running.stop()
    # A transaction's markers reach its partitions one by one.
    time.sleep(0.5)
    done, (actions, decisions, changelog) = (
        work.Work({}, {}, {}),
        map(running.broker.records, running.outputs),
    )
    for record in actions:
        done.actions.setdefault(record.key() or b"", []).append(
            (record.timestamp()[1], record.value() or b"")
        )
    for record in decisions:
        done.decisions.setdefault(record.key() or b"", []).append(record.value() or b"")
    for record in changelog:
        if (key := record.key()) and is_user(key):
            done.snapshots[key.removesuffix(running.contender.key_suffix)] = record.value() or b""
    return done


def same_work(broker: Broker, sizes: Sizes) -> Figures:
    done = {}
    for contender in [Contender(), KafkaStreams(), Quix()]:
        with trial(broker, contender, sizes.checked_users, sizes.checked_backlog) as running:
            done[contender.name] = work_of(running)
    ours = done.pop("adaparl")
    for peer, theirs in done.items():
        work.check(ours, theirs, peer, sizes.checked_backlog)
    return {"users": sizes.checked_users, "decisions": sizes.checked_backlog, "peers": list(done)}


def throughput(broker: Broker, sizes: Sizes) -> Figures:
    figures, sums = {}, {}
    ours = [Contender(policy=policy) for policy in [*POLICIES, "routine"]] + [Installed()]
    if sizes.with_last_release:
        build_released()
        ours.append(Released())
    for contender in [
        *ours,
        KafkaStreams(),
        KafkaStreams(is_sparse=True),
        Floor(),
        *[Quix()] * bool(sizes.quix_backlog),
    ]:
        backlog = sizes.quix_backlog if isinstance(contender, Quix) else sizes.backlog
        with trial(broker, contender, sizes.users, backlog) as running:
            figures[contender.name] = asdict(running.throughput())
            if contender.policy == "adaparl" and not isinstance(contender, Floor | Released):
                actions = broker.records(running.topic("actions"), range(1))
                sums[contender.name] = [zlib.crc32(record.value() or b"") for record in actions]
    # A shorter backlog is the start of a longer one.
    for name, theirs in sums.items():
        if not theirs or theirs != sums["adaparl"][: len(theirs)]:
            raise Failure(f"while it was timed, {name} wrote other actions than adaparl")
    return figures


def highest_sustained(running: Trial, seconds: int) -> tuple[int, list[Figures]]:
    """Comes down from the rate on a backlog, where no generator or reader takes a share of the cores."""
    rate, tried = round(running.throughput().decisions_per_second), []
    while rate >= 100:
        say(f"offering {rate:,} a second")
        tried.append(result := running.offer(rate, seconds))
        achieved = result["achieved_per_second"]
        if achieved >= SUSTAINED_SHARE * rate and result["latency_ms"]["p99"] <= SUSTAINED_P99_MS:
            return rate, tried
        rate = round(min(0.85 * rate, achieved))
    raise Failure(f"{running.contender.name} sustains no rate: is the machine busy?")


def latency(broker: Broker, sizes: Sizes) -> Figures:
    with trial(broker, KafkaStreams(), sizes.users, sizes.backlog) as running:
        sustained, tried = highest_sustained(running, sizes.search_seconds)
        theirs = running.offer(sustained // 2, sizes.load_seconds)

    def offer(contender: Contender, warming_backlog: int) -> Figures:
        with trial(broker, contender, sizes.users, warming_backlog) as running:
            running.drain()
            return running.offer(sustained // 2, sizes.load_seconds)

    ours = {policy: offer(Contender(policy=policy), sizes.users) for policy in POLICIES}
    shorter = {
        f"{each.name}, a commit every {commit_ms} ms": offer(each, sizes.backlog // 3)
        for commit_ms in sizes.shorter_commit_ms
        for each in (Contender(commit_ms), KafkaStreams(commit_ms))
    }
    return {
        "sustained_per_second": sustained,
        "search": tried,
        **ours,
        "kafka-streams": theirs,
        "shorter_commits": shorter,
    }


def memory(broker: Broker, sizes: Sizes) -> Figures:
    figures: Figures = {}
    for contender in [*(Contender(policy=policy) for policy in POLICIES), KafkaStreams(is_frugal=True)]:
        with trial(broker, contender, sizes.many_users, sizes.many_users) as running:
            running.drain()
            figures[contender.name] = {"resident_bytes": running.worker.memory_info().rss}
    return figures | {"jvm_options": KafkaStreams(is_frugal=True).jvm_options(sizes.many_users)}


def restart(broker: Broker, sizes: Sizes) -> Figures:
    """A clean stop leaves one snapshot for each user, once compacted. For Kafka Streams, so does a crash."""
    figures: Figures = {}
    for contender in [*(Contender(policy=policy) for policy in POLICIES), KafkaStreams()]:
        with trial(broker, contender, sizes.many_users, 600) as running:
            running.drain()
            running.stop()
            figures[contender.name] = {"clean_seconds": running.restart()}
    for policy in POLICIES:
        # By then the snapshots are as far behind as they ever fall.
        with trial(
            broker, Contender(policy=policy), sizes.many_users, SNAPSHOT_EVERY * sizes.many_users
        ) as running:
            running.drain()
            running.worker.kill()
            figures[policy] |= {"crash_seconds": running.restart(), "stop_seconds": running.stop()}
    return figures


def scaling(broker: Broker, sizes: Sizes) -> Figures:
    def measure(users: int, backlog: int) -> Figures:
        with trial(broker, Contender(), users, backlog) as running:
            return {"users": users, "backlog": backlog} | asdict(running.throughput())

    return {
        "users": [measure(users, sizes.backlog) for users in (sizes.many_users // 10, sizes.many_users)],
        "backlog": [
            measure(sizes.users, backlog) for backlog in (sizes.long_backlog // 10, sizes.long_backlog)
        ],
    }


def pipeline(broker: Broker, sizes: Sizes) -> Figures:
    def runs(policy: str) -> list[Figures]:
        say(f"{policy}: infer and decide")
        rates, seconds = ",".join(map(str, sizes.pipeline_rates)), f"--seconds={sizes.load_seconds}"
        live = bench(broker, policy, "--live", f"--users={sizes.many_users}", seconds, "--set=time_zone=UTC")
        logged = bench(broker, policy, f"--users={sizes.users}", f"--rate={rates}", seconds)
        return [run | {"live": report["live"]} for report in (live, logged) for run in report["runs"]]

    return {policy: runs(policy) for policy in POLICIES}
