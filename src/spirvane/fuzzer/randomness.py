"""Blackman and Vigna's xoshiro128** generator, so that a seed means the same on every Python and platform."""

from __future__ import annotations

from typing import Final, final

_MASK: Final = 0xFFFFFFFF


def _rotate(word: int, count: int) -> int:
    return (word << count | word >> (32 - count)) & _MASK


def _mix(word: int) -> int:
    word = (word ^ word >> 16) * 0x21F0AAAD & _MASK
    word = (word ^ word >> 15) * 0x735A2D97 & _MASK
    return word ^ word >> 15


@final
class Random:
    def __init__(self, seed: int) -> None:
        """Any integer will do, of either sign and any size."""
        state = [_mix(lane + int(seed < 0) * 4 + 1) for lane in range(4)]
        for shift in range(0, seed.bit_length() + 1, 32):
            for lane in range(4):
                state[lane] = _mix(state[lane] + state[lane - 1] + (abs(seed) >> shift & _MASK) & _MASK)
        self._first = state[0] | 1  # The state must not be all zeros.
        self._second = state[1]
        self._third = state[2]
        self._fourth = state[3]

    def word(self) -> int:
        result = _rotate(self._second * 5 & _MASK, 7) * 9 & _MASK
        shifted = self._second << 9 & _MASK
        self._third ^= self._first
        self._fourth ^= self._second
        self._second ^= self._third
        self._first ^= self._fourth
        self._third ^= shifted
        self._fourth = _rotate(self._fourth, 11)
        return result

    def below(self, limit: int) -> int:
        return self.word() % limit

    def between(self, low: int, high: int) -> int:
        """Both ends are included."""
        return low + self.below(high - low + 1)

    def chance(self, percent: int) -> bool:
        return self.below(100) < percent

    def early(self, limit: int) -> int:
        """As `below`, but small numbers are likelier."""
        return self.below(limit if self.chance(40) else self.below(self.below(limit) + 1) + 1)
