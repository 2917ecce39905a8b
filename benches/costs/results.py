"""A feature's figures, and its row of the table."""

import math
import statistics
from dataclasses import dataclass, field

from .features import Feature
from .process import Cost

# Each with the width that it is printed in. Rows are printed as they come, so none can be fitted to them.
COLUMNS = {"Feature": 19, "Unit": 7, "Units": 9, "CPU a unit": 26, "Growth": 6, "Peak MB": 7}
AGAINST_COLUMNS = {"Other's CPU a unit": 26, "Its growth": 10, "Its MB": 6, "CPU over its": 20}


def ratio(one: float, other: float) -> float:
    return one / other if other else math.nan


def figure(number: float) -> str:
    """With three significant digits, and no exponent."""
    return "-" if math.isnan(number) else f"{number:,.0f}" if number >= 99.95 else f"{number:#.3g}"


def spread(values: list[float], unit: str = "") -> str:
    """The median and, of several, the range."""
    median = f"{figure(statistics.median(values))} {unit}".strip()
    return median if len(values) == 1 else f"{median} ({figure(min(values))} to {figure(max(values))})"


def seconds_a_unit(costs: list[Cost]) -> list[float]:
    return [cost.cpu_seconds / cost.units for cost in costs]


@dataclass
class Samples:
    """One build's costs, one for each repeat at each size."""

    small: list[Cost] = field(default_factory=list)
    large: list[Cost] = field(default_factory=list)
    failure: str | None = None
    is_unsupported: bool = False

    def unit_cost(self) -> float:
        return statistics.median(seconds_a_unit(self.large))

    def growth(self) -> float:
        return ratio(self.unit_cost(), statistics.median(seconds_a_unit(self.small)))

    def peak_bytes(self) -> int:
        return max(cost.peak_bytes for cost in self.large)

    def cells(self) -> list[str]:
        if self.failure:
            return ["cannot do it" if self.is_unsupported else "FAILED", "-", "-"]
        factor, unit = (1e3, "ms") if self.unit_cost() >= 1e-3 else (1e6, "µs")
        cost = spread([factor * seconds for seconds in seconds_a_unit(self.large)], unit)
        return [cost, figure(self.growth()), f"{self.peak_bytes() / 1e6:,.0f}"]

    def over(self, other: "Samples") -> str:
        """The ratios of the repeats, each of which was taken close in time to the other's."""
        if self.failure or other.failure:
            return "-"
        return spread(list(map(ratio, seconds_a_unit(self.large), seconds_a_unit(other.large))))


def row(feature: Feature, results: dict[str, list[Samples]]) -> list[str]:
    """`results` has each feature's samples: ours, and then any other build's."""
    ours, *others = builds = results[feature.name]
    units = f"{ours.large[0].units:,}" if ours.large else "-"
    cells = [feature.name, feature.unit, units, *ours.cells()]
    for other in others:
        cells += [*other.cells(), ours.over(other)]
    notes = [samples.large[-1].note if samples.large else "" for samples in builds]
    if feature.relative_to:
        pairs = zip(builds, results[feature.relative_to], strict=True)
        notes = [f"{samples.over(plain)} times {feature.relative_to}" for samples, plain in pairs]
    return [*cells, "; the other: ".join(filter(None, notes))]
