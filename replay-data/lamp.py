"""Prints four simulated weeks of what four people do in their living rooms, as CSV or, with --json, as a gateway's messages."""

import json
import random
import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

START = datetime(2026, 1, 5, tzinfo=UTC)
DAYS = 28
USERS = ["lamp-1", "lamp-2", "lamp-3", "lamp-4"]


def life(draw: random.Random) -> Iterator[tuple[datetime, str]]:
    """Each change of one person's state. Between rising and bed they do one thing after another."""
    for day in range(DAYS):
        hour, bed, state = draw.gauss(7, 0.7), draw.gauss(23, 0.7), "empty"
        while hour < bed:
            weights = {
                "empty": 3 if hour < 17 else 1,
                "reading": 1,
                "dining": 1,
                "film": 1 if hour < 17 else 3,
            }
            del weights[state]
            [state] = draw.choices(list(weights), list(weights.values()))
            yield START + timedelta(days=day, seconds=round(hour * 3600)), state
            hour += draw.uniform(0.5, 2.5)
        yield START + timedelta(days=day, seconds=round(bed * 3600)), "empty"


def main() -> None:
    rows = sorted((time, user, state) for user in USERS for time, state in life(random.Random(user)))
    if "--json" not in sys.argv:
        print("time,user,state")
    for time, user, state in rows:
        stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ")
        message = {"kind": "report", "lamp": user, "events": [{"at": stamp, "scene": state}]}
        print(json.dumps(message) if "--json" in sys.argv else f"{stamp},{user},{state}")


if __name__ == "__main__":
    main()
