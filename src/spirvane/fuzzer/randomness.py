"""Blackman and Vigna's xoshiro128** generator, so that a seed means the same on every Python and platform."""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import i64

_MASK: Final = 0xFFFFFFFF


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
        self._first: i64 = state[0] | 1  # The state must not be all zeros.
        self._second: i64 = state[1]
        self._third: i64 = state[2]
        self._fourth: i64 = state[3]
        self.draws = 0

    def word(self) -> int:
        """In machine integers, since compiled code multiplies any others above 2**31 as big ones. None passes 2**44."""
        second = self._second
        scaled = second * 5 & _MASK
        third = self._third ^ self._first
        fourth = self._fourth ^ second
        self._first ^= fourth
        self._second = second ^ third
        self._third = third ^ (second << 9 & _MASK)
        self._fourth = (fourth << 11 | fourth >> 21) & _MASK
        self.draws += 1
        return (scaled << 7 | scaled >> 25) * 9 & _MASK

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
