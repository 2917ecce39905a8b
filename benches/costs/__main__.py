"""Times every feature at a tenth of its size and at all of it. benches/README.md gives the method.

The status is 1 if a measurement failed, other than by the other build's refusing it.
"""

import argparse
import functools
import json
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from confluent_kafka import KafkaException
from harness import broker, report
from harness.programs import DIST, Failure, run, say

from .case import SERIALS, Case
from .features import FEATURES, GROUPS, Feature
from .process import Refused
from .results import AGAINST_COLUMNS, COLUMNS, Samples, row

QUICK_SCALE = 0.01


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benches/features", description=__doc__)
    parser.add_argument("--binary", type=Path, default=DIST / "adaparl", metavar="PATH", help="the build")
    parser.add_argument("--against", type=Path, metavar="PATH", help="another build, measured alternately")
    parser.add_argument("--only", metavar="NAME,...", help=f"of {', '.join(FEATURES)}")
    parser.add_argument("--quick", action="store_true", help="a hundredth of the sizes, to see that all runs")
    parser.add_argument("--repeats", type=int, default=1, metavar="N", help="gives the median and the range")
    parser.add_argument("--out", type=Path, metavar="DIR", help="for features.json and features.md")
    options = parser.parse_args()
    options.only = options.only.split(",") if options.only else list(FEATURES)
    if unknown := [name for name in options.only if name not in FEATURES]:
        parser.error(f"--only has no feature {unknown[0]!r}: choose from {', '.join(FEATURES)}")
    options.only += [FEATURES[name].relative_to for name in options.only]
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    options.builds = [path.resolve() for path in (options.binary, options.against) if path]
    if missing := [path for path in options.builds if not path.is_file()]:
        parser.error(f"there is no {missing[0]}: `cargo build --profile=dist` makes the default one")
    if options.out and options.out.exists() and (not options.out.is_dir() or any(options.out.iterdir())):
        parser.error(f"--out must be a new or empty folder, and {options.out} is not")
    return options


def measure(feature: Feature, rounds: list[list[Case]]) -> list[Samples]:
    """Each round has a case for each build. Small and large rounds alternate."""
    builds = [Samples() for _ in rounds[0]]
    for number, cases in enumerate(rounds):
        for samples, case in zip(builds, cases, strict=True):
            if samples.failure:
                continue
            try:
                (samples.large if number % 2 else samples.small).append(case.measured(feature.measure))
            except (Failure, KafkaException) as failure:
                samples.failure = str(failure)
                samples.is_unsupported = isinstance(failure, Refused) and samples is not builds[0]
                if not samples.is_unsupported:
                    say(f"{feature.name} failed: {failure}")
    return builds


def measure_all(options: argparse.Namespace) -> Iterator[tuple[Feature, list[Samples]]]:
    large = QUICK_SCALE if options.quick else 1.0
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="features-")))
        kafka = functools.cache(lambda: stack.enter_context(broker.started(scratch / "broker")))

        def case(binary: Path, scale: float) -> Case:
            folder, inputs = scratch / "group" / f"case{next(SERIALS)}", scratch / "group" / f"inputs-{scale}"
            for each in (folder, inputs):
                each.mkdir(parents=True, exist_ok=True)
            return Case(binary, scale, folder, inputs, kafka)

        for group in GROUPS:
            scales = [large / 10, large] * options.repeats
            rounds = [[case(binary, scale) for binary in options.builds] for scale in scales]
            yield from ((each, measure(each, rounds)) for each in group if each.name in options.only)
            shutil.rmtree(scratch / "group")
            if kafka.cache_info().currsize:
                kafka().delete_topics()


def main() -> int:
    options = arguments()
    # So that the broker and the worker are stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    builds = [f"{run(binary, '--version').strip()} at {binary}" for binary in options.builds]
    columns = COLUMNS | (AGAINST_COLUMNS if options.against else {}) | {"Note": 0}

    def show(cells: list[str]) -> None:
        print("  ".join(map(str.ljust, cells, columns.values())).rstrip(), flush=True)

    print(title := ", against ".join(builds))
    show(list(columns))
    results: dict[str, list[Samples]] = {}
    rows = []
    for feature, samples in measure_all(options):
        results[feature.name] = samples
        rows.append(row(feature, results))
        show(rows[-1])
        # Written after each feature, so that a run that is interrupted keeps what it has.
        if options.out:
            figures = {name: list(map(asdict, each)) for name, each in results.items()}
            whole = {"builds": builds, "quick": options.quick, "features": figures}
            options.out.mkdir(parents=True, exist_ok=True)
            (options.out / "features.json").write_text(json.dumps(whole, indent=2) + "\n")
            (options.out / "features.md").write_text(f"{title}\n\n{report.table(list(columns), rows)}\n")
    return int(any(each.failure and not each.is_unsupported for row in results.values() for each in row))


try:
    sys.exit(main())
except Failure as failure:
    sys.exit(str(failure))
except KeyboardInterrupt:
    sys.exit("interrupted")
