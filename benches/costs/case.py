"""One build at one size, with the files and the figures that it has made so far."""

import itertools
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from harness.broker import Broker
from harness.programs import Failure

from .process import Cost, Process, running

STEPS_A_DAY = 240
SERIALS = itertools.count()

Measure = Callable[["Case"], Cost]


@dataclass
class Case:
    binary: Path
    # The share of the full size.
    scale: float
    folder: Path
    # For the input files, which every build and every repeat at this size reads.
    inputs: Path
    # Starts the broker when it is first needed.
    broker: Callable[[], Broker]
    outcomes: dict[Measure, Cost | Failure] = field(default_factory=dict)

    def sized(self, full: int) -> int:
        return max(1, round(full * self.scale))

    def measured(self, measure: Measure) -> Cost:
        """Measures only once, so that a feature can ask for the one whose output it needs."""
        if measure not in self.outcomes:
            try:
                self.outcomes[measure] = measure(self)
            except Failure as failure:
                self.outcomes[measure] = failure
        if isinstance(outcome := self.outcomes[measure], Failure):
            raise outcome
        return outcome

    def start(self, *arguments: object) -> AbstractContextManager[Process]:
        return running([self.binary, *arguments], self.folder, f"{arguments[0]}-{next(SERIALS)}")

    def run(self, *arguments: object, units: int = 1) -> Cost:
        with self.start(*arguments) as process:
            return process.finish(units)

    def input(self, name: str, make: Callable[[Path], object]) -> Path:
        if not (path := self.inputs / name).exists():
            make(unfinished := self.folder / name)
            unfinished.rename(path)
        return path
