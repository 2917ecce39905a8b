"""From one observation's bytes to those of its action, decision and snapshot."""

import json
import math
import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np
from blake3 import blake3
from fastavro.schema import fingerprint, to_parsing_canonical_form

from .learner import ACTIONS, LOWEST_FAHRENHEIT, STATES
from .snapshot import advance

SCHEMAS = Path(__file__).resolve().parents[2] / "schemas"
STEP_SECONDS = 360
DOUBLE, SOME_DOUBLE, STREAM_NAME = struct.Struct("<d"), struct.Struct("<Bd"), struct.Struct("<xq")
WARMTH = struct.Struct("<3f")


class Outputs(NamedTuple):
    time: int
    action: bytes
    decision: bytes
    snapshot: bytes


def header(name: str) -> bytes:
    schema = json.loads((SCHEMAS / f"{name}.avsc").read_text())
    return b"\xc3\x01" + bytes.fromhex(fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO"))


def long(number: int) -> bytes:
    """Avro's form of a number that is not negative."""
    number, out = number << 1, bytearray()
    while number > 0x7F:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    out.append(number)
    return bytes(out)


def string(text: bytes) -> bytes:
    return long(len(text)) + text


def read_long(record: bytes, at: int) -> tuple[int, int]:
    zigzag = shift = 0
    while True:
        byte = record[at]
        zigzag, shift, at = zigzag | (byte & 0x7F) << shift, shift + 7, at + 1
        if byte < 0x80:
            return zigzag >> 1 ^ -(zigzag & 1), at


OBSERVATION, DECISION = header("private/observation"), header("private/decision")
ACTION = header("public/action")
ENVELOPE = header("private/snapshot") + long(3) + string(b"thermostat")
ENVELOPE += long(STATES) + long(ACTIONS) + long(STEP_SECONDS)
STATE_NAMES = [b"\2" + string(name) for name in (b"sleeping", b"away", b"working", b"relaxed")]
# No quiz, not modelled, the policy, the reason and no zone or device, by whether the action explores.
ENDS = [b"\0\0\2" + string(b"adaparl") + b"\2" + string(why) + bytes(4) for why in (b"learnt", b"explored")]
SCRATCH = np.zeros(2048, np.uint8)


def decide(secret: bytes, user: bytes, record: bytes, snapshot: bytes | None) -> Outputs | None:
    """None for a step that the user has had."""
    name = string(user)
    if not record.startswith(OBSERVATION + name) or not (snapshot or ENVELOPE).startswith(ENVELOPE):
        raise ValueError("expected an observation of the key's user, and a thermostat's snapshot")
    time_at = len(OBSERVATION) + len(name)
    time, body_at = read_long(record, time_at)
    state, label_at = record[body_at + 1] >> 1, body_at + 2
    at = sum(read_long(record, label_at + 1)) if record[label_at] else label_at + 1
    if record[body_at] or record[at] or state >= STATES:
        raise ValueError("expected an estimate of a thermostat's state, with measured feedback")
    label, at, unions = record[label_at:at], at + 1, []
    for _ in range(5):
        unions.append(record[at : (at := at + (9 if record[at] else 1))])
    measured, pmv, celsius, outdoor, energy = unions
    sleeping, working, relaxed = WARMTH.unpack_from(record, at)
    room = number(celsius), (sleeping, 0.0, working, relaxed)

    step = time // (STEP_SECONDS * 1000)
    seed = blake3(STREAM_NAME.pack(step) + user, key=secret).digest()
    size, action, explored, reward, mi_bits, lambda_bits, vote = advance(
        snapshot or b"", len(ENVELOPE), seed, step, state, number(measured), number(outdoor), room, SCRATCH
    )
    if not size:
        return None
    fields = name + long(step) + record[time_at:body_at] + DOUBLE.pack(LOWEST_FAHRENHEIT + action)
    earned = b"\0" if math.isnan(reward) else SOME_DOUBLE.pack(2, reward)
    pmv = pmv if math.isnan(vote) else SOME_DOUBLE.pack(2, vote)
    bits = SOME_DOUBLE.pack(2, mi_bits) + SOME_DOUBLE.pack(2, lambda_bits)
    decision = b"".join(
        (DECISION, fields, STATE_NAMES[state], label, earned, bits, pmv, energy, ENDS[explored])
    )
    return Outputs(time, ACTION + fields, decision, ENVELOPE + string(SCRATCH[:size].tobytes()))


def number(union: bytes) -> float:
    return DOUBLE.unpack_from(union, 1)[0] if union[0] else math.nan
