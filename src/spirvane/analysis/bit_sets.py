"""Sets of small numbers as the bits of an int, so that a union costs one step for each 30 of them."""

from __future__ import annotations


def members(bits: int) -> list[int]:
    """In rising order."""
    found = []
    while bits:
        found.append(bits.bit_length() - 1)
        bits ^= 1 << found[-1]
    found.reverse()
    return found


def lowest(bits: int) -> int:
    return (bits & -bits).bit_length() - 1
