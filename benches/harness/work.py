"""The check that a peer did the same work as adaparl."""

import io
import json
import math
import struct
from dataclasses import dataclass
from functools import cache
from typing import Any

import fastavro

from .programs import ROOT, Failure

HEADER_BYTES = 10


@dataclass(frozen=True)
class Work:
    """Each user's records in their order, with the Kafka timestamp of each action, and their last snapshot."""

    actions: dict[bytes, list[tuple[int, bytes]]]
    decisions: dict[bytes, list[bytes]]
    snapshots: dict[bytes, bytes]


@cache
def schema(name: str) -> Any:
    return fastavro.parse_schema(json.loads((ROOT / "schemas" / "private" / f"{name}.avsc").read_text()))


def fields(name: str, record: bytes) -> list[Any]:
    datum: Any = fastavro.schemaless_reader(io.BytesIO(record[HEADER_BYTES:]), schema(name))
    return [record[:HEADER_BYTES], *datum.values()]


def snapshot_fields(record: bytes) -> list[Any]:
    """The envelope's fields, then every number of the postcard body, then any bytes that are left."""
    *envelope, body = fields("snapshot", record)
    stream = io.BytesIO(body)

    def varints(count: int) -> list[int]:
        numbers = [0] * count
        for index in range(count):
            shift, byte = 0, 0x80
            while byte >= 0x80:
                [byte] = stream.read(1)
                numbers[index], shift = numbers[index] | (byte & 0x7F) << shift, shift + 7
        return numbers

    def floats(layout: str) -> tuple[float, ...]:
        return struct.unpack(layout, stream.read(struct.calcsize(layout)))

    *start, cells = varints(7)
    # Q; its updates, the counts with their shape, and their total; the running sums; the pending choice.
    numbers: list[Any] = [
        *start,
        cells,
        *floats(f"<{cells}f"),
        *varints(cells + 4),
        *floats("<9d"),
        *varints(4),
    ]
    return [*envelope, *numbers, *floats("<d" * numbers[-1]), stream.read()]


def alike(ours: list[Any], theirs: list[Any], rounding: float) -> bool:
    def same(a: object, b: object) -> bool:
        if isinstance(a, float) and isinstance(b, float):
            return math.isclose(a, b, rel_tol=rounding, abs_tol=rounding)
        return a == b

    return len(ours) == len(theirs) and all(map(same, ours, theirs))


def check(ours: Work, theirs: Work, peer: str, decisions: int) -> None:
    """Actions must be equal to the byte. The rest may differ by the rounding of each language's logarithm."""

    def require(holds: bool, what: str) -> None:
        if not holds:
            raise Failure(f"{peer} did other work than adaparl: {what}")

    for work in (ours, theirs):
        counts = [sum(map(len, records.values())) for records in (work.actions, work.decisions)]
        require(counts == [decisions] * 2, f"{decisions} observations gave {counts} actions and decisions")
    require(ours.snapshots.keys() == theirs.snapshots.keys(), "other users have snapshots")
    for user, actions in ours.actions.items():
        whose = user.decode()
        for pair in zip(ours.decisions[user], theirs.decisions.get(user, []), strict=False):
            a, b = (fields("decision", record) for record in pair)
            require(alike(a, b, 1e-9), f"{whose} has the decision {b[1:]} in place of {a[1:]}")
        require(actions == theirs.actions.get(user), f"{whose} has other actions")
        a, b = (snapshot_fields(work.snapshots[user]) for work in (ours, theirs))
        require(alike(a, b, 1e-6), f"{whose} has another snapshot")
