"""Writes the homes that the occupancy filter's constants are chosen on, as one JSON document.

Arguments: a folder with `homes/NAME.csv`, `homes/NAME.toml` and `thermostats/ecobee/*.csv.gz`, and
a simulated event file.
"""

import csv
import gzip
import json
import random
import sys
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000
MONDAY = 1_767_571_200_000
SCENES = Path(__file__).parents[2] / "pipeline/edge/tests/occupancy/scenes.txt"
# The first of these that is in a made-up sensor's name gives its role.
WORDS = {"bedroom": "bedroom", "bed": "bed", "sofa": "seat", "door": "entrance", "living": "living"}
WORDS |= {"kitchen": "kitchen", "fridge": "kitchen", "bath": "bathroom", "toilet": "bathroom"}
WORDS |= {"hall": "other", "phone": "presence", "tracker": "presence"}


class Switch(NamedTuple):
    time: int
    sensor: str
    role: str
    on: bool


class Home(NamedTuple):
    """Each label is a time, and the states that are right from then on."""

    name: str
    weight: float
    switches: list[Switch]
    labels: list[tuple[int, list[str]]]

    def spans(self, state: str) -> list[tuple[int, int]]:
        return [(start, end) for (start, states), (end, _) in pairwise(self.labels) if states == [state]]

    def plus(self, name: str, weight: float, added: Iterable[Switch]) -> "Home":
        return Home(f"{self.name} + {name}", weight, [*self.switches, *added], self.labels)


def role_of(name: str) -> str | None:
    return next((role for word, role in WORDS.items() if word in name), None)


def hold(sensor: str, start: int, end: int, role: str | None = None) -> list[Switch]:
    role = role or role_of(sensor) or "other"
    return [Switch(start, sensor, role, True), Switch(end, sensor, role, False)]


def millis(text: str) -> int:
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() * 1000)


def read(name: str, weight: float, rows: Iterable[dict[str, str]], role: Callable[[str], str | None]) -> Home:
    home = Home(name, weight, [], [])
    for row in rows:
        states = [] if row["label"] == "unknown" else [row["label"]]
        if row["label"] and (not home.labels or home.labels[-1][1] != states):
            home.labels.append((millis(row["time"]), states))
        if found := role(row["sensor"]):
            home.switches.append(Switch(millis(row["time"]), row["sensor"], found, row["value"] == "on"))
    return home


def pet(home: Home, spans: list[tuple[int, int]], mean: int) -> Iterator[Switch]:
    """It trips the home's own motion sensors, or two more in a home that has none."""
    motion = {"Kitchen", "LivingRoom", "Bedroom", "hall", "kitchen"}
    own = sorted({(switch.sensor, switch.role) for switch in home.switches if switch.sensor in motion})
    rng = random.Random(1)
    for time, end in spans:
        while (time := time + 40_000 + int(rng.expovariate(1 / mean))) < end:
            sensor, role = rng.choice(own or [("living_motion", "living"), ("hall_motion", "other")])
            yield from hold(sensor, time, time + 30_000, role)


def misfires(home: Home) -> Iterator[Switch]:
    """One of its sensors indoors fires by itself, about twice in a day away."""
    indoors = sorted(
        {(it.sensor, it.role) for it in home.switches if it.role not in ("entrance", "bed", "seat")}
    )
    rng = random.Random(3)
    for time, end in home.spans("away"):
        while (time := time + int(rng.expovariate(1 / (12 * HOUR)))) < end:
            sensor, role = rng.choice(indoors)
            yield from hold(sensor, time, time + 5000, role)


def stuck_bed(home: Home) -> Iterator[Switch]:
    """Every other night it stays pressed until 21:00 of the next day."""
    nights: dict[int, list[int]] = defaultdict(list)
    for start, end in home.spans("sleeping"):
        nights[(start - 15 * HOUR) // DAY] += [start, end]
    yield Switch(home.switches[0].time, "mat", "bed", False)
    for day, times in nights.items():
        yield from hold("mat", times[0], (day + 1) * DAY + 21 * HOUR if day % 2 else times[-1], "bed")


def slow(home: Home) -> Home:
    """Each room's sensors rest for five minutes after a sign."""
    switches: list[Switch] = []
    last: dict[str, int] = defaultdict(int)
    for switch in home.switches:
        if switch.role in ("bed", "seat", "entrance"):
            switches.append(switch)
        elif switch.on and switch.time - last[switch.role] > 5 * MINUTE:
            last[switch.role] = switch.time
            switches += hold(switch.sensor, switch.time, switch.time + 1000, switch.role)
    return Home(f"{home.name}, with slow sensors", 0.5, switches, home.labels)


def contacts(home: Home) -> Home:
    """Only its doors and cupboards. A home with none has its kitchen, bathroom and entrance fire as seldom as they would."""
    words: tuple[str, ...] = (
        "door",
        "fridge",
        "refrigerator",
        "freezer",
        "cabinet",
        "drawer",
        "wardrobe",
        "cups",
        "plates",
        "pans",
    )
    words += ("groceries", "cutlery", "dresser")
    switches = [switch for switch in home.switches if any(word in switch.sensor.lower() for word in words)]
    if {switch.role for switch in switches} == {"entrance"}:
        last = -DAY
        for switch in home.switches:
            if switch.on and switch.role in ("kitchen", "bathroom"):
                switches += hold(switch.sensor, switch.time, switch.time + 5000, switch.role) * (
                    switch.time - last > 4 * MINUTE
                )
                last = switch.time
    return Home(f"{home.name}, cut down to its contacts", 0.9, sorted(switches), home.labels)


def shifted(home: Home, hours: int, weight: float) -> Home:
    switches = [switch._replace(time=switch.time + hours * HOUR) for switch in home.switches]
    labels = [(time + hours * HOUR, states) for time, states in home.labels]
    return Home(f"{home.name} {hours:+d} hours", weight, switches, labels)


def variants(home: Home) -> Iterator[Home]:
    start, end, away = home.switches[0].time, home.switches[-1].time, home.spans("away")
    radar = [switch for span in home.spans("relaxed") for switch in hold("living_radar", *span)]
    phone = [Switch(start, "phone", "presence", True)]
    for left, back in away:
        phone += [switch._replace(on=not switch.on) for switch in hold("phone", left + MINUTE, back + MINUTE)]
    yield from [home, slow(home), contacts(home), home.plus("a stuck bed", 0.2, stuck_bed(home))]
    yield from [shifted(home, -3, 0.2), shifted(contacts(home), -3, 0.2), shifted(home, 9, 0.1)]
    yield home.plus("misfires", 0.3, misfires(home))
    yield home.plus("a radar", 0.2, radar or hold("living_radar", start + HOUR, end))
    yield home.plus("a pet", 0.3, pet(home, [(start, end)], 20 * MINUTE))
    yield home.plus("a pet that roams when alone", 0.8, pet(home, away, 10 * MINUTE))
    yield home.plus("that pet and a phone", 0.2, [*pet(home, away, 10 * MINUTE), *phone])
    yield home.plus("a still tracker", 0, phone[:1])


def ecobee(path: Path) -> Home:
    """It has no labels. These stand in: asleep from 1 to 5, awake from 10 to 17, and at home in motion."""
    home = Home(f"ecobee {path.name.removesuffix('.csv.gz')}", 0.05, [], [])
    with gzip.open(path, "rt") as file:
        for row in csv.DictReader(line for line in file if line.strip() and not line.startswith("#")):
            time = millis(f"{row['Date']} {row['Time']}")
            for sensor, role in [("Thermostat Motion", "other"), ("Bedroom2", "bedroom")]:
                if row[sensor]:
                    home.switches.append(Switch(time, sensor, role, row[sensor] == "1"))
            hour = time % DAY // HOUR
            moves = "1" in (row["Thermostat Motion"], row["Bedroom2"])
            awake = ["working", "relaxed"] if moves else ["away", "working", "relaxed"]
            otherwise = ["sleeping", *awake] if moves else []
            states = ["sleeping"] if 1 <= hour < 5 else awake if 10 <= hour < 17 else otherwise
            home.labels.append((time, states))
    return home


def sparse(has_door: bool, is_even: bool) -> Home:
    """A simulated week with three motion sensors that seldom fire."""
    name = f"sparse, {'even' if is_even else 'uneven'}, {'a' if has_door else 'no'} door"
    home, rng = Home(name, 0.3, [], []), random.Random(2)

    def live(state: str, sensor: str, time: int, end: int, gaps: tuple[int, int]) -> None:
        home.labels.append((time, [state]))
        while time < end:
            home.switches.extend(hold(sensor, time, time + 72_000))
            time += int(MINUTE * (gaps[0] if is_even else gaps[1] * rng.uniform(0.3, 1.7)))

    for day in range(8):
        midnight, is_free = MONDAY + day * DAY, day % 4 == 0
        up, back = midnight + (570 if is_free else 420) * MINUTE, midnight + 17 * HOUR
        live("sleeping", "bedroom", midnight - HOUR, up, (1200, 60))
        live("working", "kitchen", up, up + HOUR, (9, 4))
        if not is_free:
            home.labels.append((up + HOUR, ["away"]))
            for time in [up + HOUR, back - MINUTE] if has_door else []:
                home.switches.extend(hold("door", time, time + 72_000))
        live("relaxed", "living", up + HOUR if is_free else back, midnight + 23 * HOUR, (24, 10))
    return home


def at_home_all_day(wake: float) -> Home:
    """A simulated fortnight of someone who mostly sits, among door and cupboard contacts."""
    home, rng = Home(f"simulated contacts, up at {wake:g}", 0.4, [], []), random.Random(int(wake * 10))

    def minutes(low: float, high: float) -> int:
        return int(rng.uniform(low, high) * MINUTE)

    def use(time: int, *sensors: str) -> None:
        home.switches.extend(hold(rng.choice(sensors), time, time + 9000))

    for day in range(14):
        up = time = MONDAY + day * DAY + int(wake * HOUR) + minutes(-25, 25)
        bed = up + minutes(920, 1000)
        use(up, "bedroom_drawer")
        for meal in (up + minutes(3, 15), up + minutes(300, 400), up + minutes(660, 740), bed):
            while (time := time + minutes(50, 220)) < meal - 30 * MINUTE:
                if rng.random() < 0.2 and time < meal - 2 * HOUR:
                    back = time + minutes(30, 110)
                    home.labels.extend([(time, ["away"]), (back, ["relaxed"])])
                    use(time, "door")
                    use(time := back, "door")
                else:
                    use(time, "toilet")
            time, end = meal, meal + minutes(20, 60) * (meal != bed)
            home.labels.append((meal, ["working"]))
            while time < end:
                use(time, "fridge", "kitchen_cupboard", "kitchen_drawer")
                time += minutes(2, 18)
            home.labels.append((time := end, ["relaxed"]))
        use(bed - 3 * MINUTE, "toilet")
        use(bed, "bedroom_drawer")
        home.labels.append((bed + 1, ["sleeping"]))
    return home._replace(switches=sorted(home.switches))


def scene(line: str) -> Home:
    def at(clock: str) -> int:
        parts = zip(clock.split(":"), [HOUR, MINUTE, 1000], strict=False)
        return MONDAY + sum(int(count) * unit for count, unit in parts)

    name, script, clock, state = line.split(" | ")
    home = Home(f"scene: {name}", 0.2, [], [(at(clock), [state]), (at(clock) + 6 * MINUTE, [])])
    for time, sensor, *value in map(str.split, script.split(",")):
        pulse = hold(sensor, at(time), at(time))
        home.switches.extend([pulse[value == ["off"]]] if value else pulse)
    return home


def homes(data: Path, simulated: Path) -> Iterator[Home]:
    for path in sorted(data.glob("homes/*.csv")):
        roles = tomllib.loads(path.with_suffix(".toml").read_text())["sensors"]
        yield from variants(read(path.stem, 1.6, csv.DictReader(path.read_text().splitlines()), roles.get))
    yield from map(ecobee, sorted(data.glob("thermostats/ecobee/*.csv.gz")))
    rows = list(csv.DictReader(simulated.read_text().splitlines()))
    for user in sorted({row["user"] for row in rows}):
        own = (row for row in rows if row["user"] == user and row["value"] in ("on", "off", ""))
        yield read(f"simulated {user}", 0.5, own, role_of)
    yield from (sparse(has_door, is_even) for has_door in (True, False) for is_even in (True, False))
    yield from map(at_home_all_day, (5, 6.5, 8.5))
    yield from (scene(line) for line in SCENES.read_text().splitlines() if not line.startswith("#"))


if __name__ == "__main__":
    json.dump([home._asdict() for home in homes(Path(sys.argv[1]), Path(sys.argv[2]))], sys.stdout)
