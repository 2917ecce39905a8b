"""pipeline/edge/src/learn under the adaparl policy, compiled by Numba. NaN stands for null."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from .noise import below, draws, share

STATES, ACTIONS, AWAY = 4, 21, 1
# The actions within the default margin of the Awake and Asleep temperatures: 61 to 73 °F.
FIRST_ALLOWED, LAST_ALLOWED = 1, 13
LOWEST_FAHRENHEIT, USUAL_OUTDOOR_CELSIUS, SET_BACK_MARGIN = 60.0, 10.0, 1.2
ALPHA, GAMMA, ZETA, LAMBDA_PERCENT = 0.01, 0.001, 0.6, 80.0
EPSILON_MAX, EPSILON_MIN, EPSILON_DECAY, MEMORY_STEPS = 0.9, 0.1, 0.01, 14_400

# The ends of each state's default comfortable range, in Celsius. An empty home has none.
COOLEST = (np.array([63.1, math.nan, 65.5, 69.1]) - 32) / 1.8
WARMEST = (np.array([71.56, math.nan, 73.78, 74.86]) - 32) / 1.8

# The room's temperature, and how much warmer than its range the person likes each state.
Room = tuple[float, tuple[float, float, float, float]]
Values = NDArray[np.float32]
Counts = NDArray[np.int64]
Sums = NDArray[np.float64]


@njit(cache=True)
def vote(state: int, room: Room) -> float:
    """Where the room's temperature lies in a state's range, whose ends are at ±0.5."""
    celsius, warmth = room
    middle = (COOLEST[state] + WARMEST[state]) / 2
    return float((celsius - warmth[state] - middle) / (WARMEST[state] - COOLEST[state]))


@njit(cache=True)
def comfort_reward(state: int, room: Room, measured: float) -> float:
    felt = vote(state, room)
    return measured if math.isnan(felt) else 1.0 if abs(felt) <= 0.5 else -1.0


@njit(cache=True)
def set_back_reward(action: int, outdoor: float) -> float:
    lowest = (LOWEST_FAHRENHEIT + FIRST_ALLOWED - 32) / 1.8
    highest = (LOWEST_FAHRENHEIT + LAST_ALLOWED - 32) / 1.8
    cheapest = min(max(USUAL_OUTDOOR_CELSIUS if math.isnan(outdoor) else outdoor, lowest), highest)
    distance = (LOWEST_FAHRENHEIT + action - 32) / 1.8 - cheapest
    return 1.0 if abs(0.5 * distance / SET_BACK_MARGIN) <= 0.5 else -1.0


@njit(cache=True)
def learn(q: Values, state: int, action: int, reward: float, leak_bits: float, next_state: int) -> None:
    shaped = reward if math.isnan(leak_bits) else (1 - ZETA) * reward - ZETA * leak_bits
    value = np.float64(q[state, action])
    best = np.float64(q[next_state, FIRST_ALLOWED : LAST_ALLOWED + 1].max())
    q[state, action] = value + ALPHA * (shaped + GAMMA * best - value)


@njit(cache=True)
def choose(row: Values, updates: int, seed: bytes) -> tuple[int, bool]:
    """The action, and whether it explores."""
    words = draws(seed)
    allowed = row[FIRST_ALLOWED : LAST_ALLOWED + 1]
    if share(words) < EPSILON_MIN + (EPSILON_MAX - EPSILON_MIN) * math.exp(-EPSILON_DECAY * updates):
        return FIRST_ALLOWED + int(below(words, len(allowed))), True
    tied = np.flatnonzero(allowed == allowed.max())
    return FIRST_ALLOWED + int(tied[below(words, len(tied))]), False


@njit(cache=True)
def n_log_n(n: int) -> float:
    return n * math.log2(n) if n else 0.0


@njit(cache=True)
def rise(n: int) -> float:
    return float(n_log_n(n + 1) - n_log_n(n))


@njit(cache=True)
def add_newest(sums: Sums, start: int, end: int, newest: float) -> None:
    for done in range(start, end - 1):
        for k in range(end - 1, done, -1):
            sums[k] += sums[k - 1]
    sums[start] += newest


@njit(cache=True)
def count(counts: Counts, sums: Sums, state: int, action: int) -> float:
    """Gives the information. `sums` is its terms, then the parabola's five sums of ages and three of values."""
    if counts.sum() >= MEMORY_STEPS:
        counts //= 2
        sums /= 2
        sums[0] = sum([n_log_n(n) for n in counts.ravel()])
        sums[0] -= sum([n_log_n(n) for n in counts.sum(axis=1)])
        sums[0] -= sum([n_log_n(n) for n in counts.sum(axis=0)])
    sums[0] += rise(counts[state, action]) - rise(counts[state].sum()) - rise(counts[:, action].sum())
    counts[state, action] += 1
    total = counts.sum()
    bits = max(0.0, (n_log_n(total) + sums[0]) / total)
    add_newest(sums, 1, 6, 1.0)
    add_newest(sums, 6, 9, bits)
    return float(bits)


@njit(cache=True)
def bound(sums: Sums) -> float:
    """λ, from the highest value of the parabola."""
    _, n, s1, s2, s3, s4, y0, y1, y2 = sums
    if n < 3:
        return float(max(y1, y0 - y1) * LAMBDA_PERCENT / 100)
    xx, xq, qq = s2 - s1 * s1 / n, s3 - s1 * s2 / n, s4 - s2 * s2 / n
    xy, qy = y1 - s1 * y0 / n, y2 - s2 * y0 / n
    determinant = xx * qq - xq * xq
    slope, bend = (xy * qq - qy * xq) / determinant, (qy * xx - xy * xq) / determinant
    level, oldest = (y0 - slope * s1 - bend * s2) / n, n - 1
    vertex = min(max(-slope / (2 * bend), 0.0), oldest) if bend < 0 else 0.0
    highest = level + max((slope + bend * vertex) * vertex, (slope + bend * oldest) * oldest)
    return float(highest * LAMBDA_PERCENT / 100)
