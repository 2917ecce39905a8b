"""One step of a learner, from its postcard body to the next, in one compiled call."""

import math
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from .learner import (
    ACTIONS,
    AWAY,
    STATES,
    Room,
    bound,
    choose,
    comfort_reward,
    count,
    learn,
    set_back_reward,
    vote,
)

Buffer = NDArray[np.uint8]

CELLS = STATES * ACTIONS


@njit(cache=True)
def read_varint(source: bytes, at: int) -> tuple[int, int]:
    number = shift = 0
    while source[at] >= 0x80:
        number, shift, at = number | (source[at] & 0x7F) << shift, shift + 7, at + 1
    return number | source[at] << shift, at + 1


@njit(cache=True)
def read_floats(source: bytes, at: int, floats: NDArray[Any]) -> int:
    raw = floats.view(np.uint8)
    for index in range(len(raw)):
        raw[index] = source[at + index]
    return at + len(raw)


@njit(cache=True)
def write_varints(out: Buffer, at: int, numbers: Any) -> int:
    for number in numbers:
        while number >= 0x80:
            out[at], number, at = number & 0x7F | 0x80, number >> 7, at + 1
        out[at], at = number, at + 1
    return at


@njit(cache=True)
def write_floats(out: Buffer, at: int, floats: NDArray[Any]) -> int:
    raw = floats.view(np.uint8)
    for index in range(len(raw)):
        out[at + index] = raw[index]
    return at + len(raw)


@njit(cache=True)
def advance(
    snapshot: bytes,
    at: int,
    seed: bytes,
    step: int,
    state: int,
    measured: float,
    outdoor: float,
    room: Room,
    out: Buffer,
) -> tuple[int, int, bool, float, float, float, float]:
    """Reads the body whose length is at `at`, and writes the next to `out`.

    Gives that one's size, which is 0 for a repeated step, the action, whether it explores,
    the reward, the information, λ and the person's vote.
    """
    values, cells = np.zeros(CELLS, np.float32), np.zeros(CELLS, np.int64)
    q, counts = values.reshape(STATES, ACTIONS), cells.reshape(STATES, ACTIONS)
    sums, leak, updates, reward = np.zeros(9), np.full(1, math.nan), 0, math.nan
    first_zigzag = step << 1
    if len(snapshot):
        zigzag, at = read_varint(snapshot, read_varint(snapshot, at)[1] + 1)
        if step <= zigzag >> 1:
            return 0, 0, False, math.nan, math.nan, math.nan, math.nan
        first_zigzag, at = read_varint(snapshot, at)
        if snapshot[at] or snapshot[at + 1] or snapshot[at + 2] != ACTIONS:
            raise ValueError("expected a thermostat's learner with one run of steps and no settings")
        updates, at = read_varint(snapshot, read_floats(snapshot, at + 4, values))
        at += 2
        for cell in range(CELLS):
            cells[cell], at = read_varint(snapshot, at)
        at = read_floats(snapshot, read_varint(snapshot, at)[1], sums)
        last_state, last_action = snapshot[at + 1], snapshot[at + 2]
        if snapshot[at + 3]:
            read_floats(snapshot, at + 4, leak)
        if step - 1 == zigzag >> 1:
            if last_state == AWAY:
                reward = set_back_reward(last_action, outdoor)
            else:
                reward = comfort_reward(last_state, room, measured)
        if not math.isnan(reward):
            learn(q, last_state, last_action, reward, leak[0], state)
            updates += 1

    action, explored = choose(q[state], updates, seed)
    leak[0] = mi_bits = count(counts, sums, state, action)
    lambda_bits = bound(sums)

    # In postcard, 1 starts something optional and 0 stands for nothing: no settings, plan or house.
    at = write_floats(out, write_varints(out, 0, (1, step << 1, first_zigzag, 0, 0, ACTIONS, CELLS)), values)
    at = write_varints(out, write_varints(out, at, (updates, ACTIONS, CELLS)), cells)
    at = write_floats(out, write_varints(out, at, (cells.sum(),)), sums)
    at = write_varints(out, at, (1, state, action, int(mi_bits >= lambda_bits)))
    if mi_bits >= lambda_bits:
        at = write_floats(out, at, leak)
    return (
        write_varints(out, at, (0, 0, 0)),
        action,
        explored,
        reward,
        mi_bits,
        lambda_bits,
        vote(state, room),
    )
