"""The draws of pipeline/edge/src/key.rs from a seed: ChaCha12, sampled as rand does."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

Words = NDArray[np.int64]

WORD = 0xFFFFFFFF
CONSTANT = (0x61707865, 0x3320646E, 0x79622D32, 0x6B206574)


@njit(cache=True, inline="always")
def stir(v: Words, a: int, b: int, d: int, bits: int) -> None:
    v[a] = (v[a] + v[b]) & WORD
    mixed = v[d] ^ v[a]
    v[d] = (mixed << bits | mixed >> (32 - bits)) & WORD


@njit(cache=True)
def draws(seed: bytes) -> Words:
    """The stream's first four words, which are all that a choice can take."""
    v = np.zeros(16, np.int64)
    for index in range(4):
        v[index] = CONSTANT[index]
    for index in range(32):
        v[4 + index // 4] |= seed[index] << 8 * (index % 4)
    for turn in range(12):
        slant = turn % 2
        for a in range(4):
            b, c, d = 4 + (a + slant) % 4, 8 + (a + 2 * slant) % 4, 12 + (a + 3 * slant) % 4
            stir(v, a, b, d, 16)
            stir(v, c, d, b, 12)
            stir(v, a, b, d, 8)
            stir(v, c, d, b, 7)
    for index in range(4):
        v[index] = (v[index] + CONSTANT[index]) & WORD
    return v[:4]


@njit(cache=True)
def share(words: Words) -> float:
    return float((words[1] << 21 | words[0] >> 11) / 2.0**53)


@njit(cache=True)
def below(words: Words, bound: int) -> int:
    """The draw after `share`, by Canon's method."""
    return int((words[2] * bound + (words[3] * bound >> 32)) >> 32)
