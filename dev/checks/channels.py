"""Seeded logs in which the relation of actions to states is known.

As a script, it writes one: `python dev/checks/channels.py half_shown log.parquet`
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

STATES = np.array(["sleeping", "away", "working", "relaxed"])
SET_POINTS = np.array([62.0, 66.0, 70.0, 74.0])


@dataclass(frozen=True)
class Life:
    """One made-up user's steps."""

    random: np.random.Generator
    time: pd.DatetimeIndex
    step_hours: float

    def slow(self, choices: np.ndarray, hours: float) -> np.ndarray:
        """Holds each of the choices for a random time, whose mean is `hours`."""
        changes = self.random.random(len(self.time)) < self.step_hours / hours
        return choices[np.maximum.accumulate(np.where(changes, np.arange(len(changes)), 0))]

    def anything(self, kinds: int = 4) -> np.ndarray:
        return self.random.integers(kinds, size=len(self.time))

    def states(self, hours: float) -> np.ndarray:
        """Habits by the hour and the kind of day, broken two times in five, and held for about `hours`."""
        hour, weekend = np.asarray(self.time.hour), np.asarray(self.time.day_of_week) >= 5
        habit = np.select([hour < 7, hour < 9, (hour < 17) & ~weekend, hour < 19], [0, 2, 1, 2], 3)
        return self.slow(np.where(self.random.random(len(hour)) < 0.6, habit, self.anything()), hours)

    def programme(self, days: int) -> np.ndarray:
        """Set-points by the hour that repeat after `days`."""
        table = self.random.choice(SET_POINTS, size=(days, 8))
        return table[np.asarray(self.time.day_of_week) % days, np.asarray(self.time.hour) // 3]


CHANNELS: dict[str, Callable[[Life, np.ndarray], np.ndarray]] = {
    "slow_and_independent": lambda life, _: life.slow(SET_POINTS[life.anything()], hours=6),
    "spells_of_days": lambda life, _: life.slow(SET_POINTS[life.anything()], hours=72),
    "daily_programme": lambda life, _: life.programme(days=1),
    "weekly_programme": lambda life, _: life.programme(days=7),
    "half_shown": lambda life, states: SET_POINTS[np.where(life.anything(2), states, life.anything())],
}


def log(channel: str, users: int = 200, days: int = 30, step_minutes: int = 6) -> pd.DataFrame:
    """The columns time, user, action and state."""
    time = pd.date_range(
        "2026-01-05", periods=days * 1440 // step_minutes, freq=f"{step_minutes}min", tz="UTC"
    )

    def rows(user: int) -> pd.DataFrame:
        life = Life(np.random.default_rng([user, *channel.encode()]), time, step_minutes / 60)
        states = life.states(hours=72 if channel == "spells_of_days" else 1.5)
        actions = CHANNELS[channel](life, states)
        return pd.DataFrame(
            {"time": time, "user": f"user-{user}", "action": actions, "state": STATES[states]}
        )

    return pd.concat(map(rows, range(users)), ignore_index=True)


if __name__ == "__main__":
    log(sys.argv[1]).to_parquet(sys.argv[2])
