"""Spell scalar constants so that they read back to the same bits."""

from __future__ import annotations

import struct
from typing import Final

from spirvane.wgsl.types import BOOL, F16, F32, F64, I32, U32, Type

_SIGN: Final = 1 << 31
_FORMATS: Final = {F32: "<f", F16: "<e", F64: "<d"}
# Decimals are used between these. Outside, the nearest short one may be out of range, or be flushed to zero.
_DECIMAL_RANGES: Final = {F32: (1.2e-38, 3.4e38), F16: (6.2e-5, 60000.0)}


def number_of(scalar: Type, bits: int) -> float:
    if scalar.is_float:
        number: float = struct.unpack(_FORMATS[scalar], bits.to_bytes(scalar.width // 8, "little"))[0]
        return number
    return float(bits - 2 * _SIGN if scalar is I32 and bits >= _SIGN else bits)


def bits_of(scalar: Type, number: float) -> int:
    if scalar.is_float:
        return int.from_bytes(struct.pack(_FORMATS[scalar], number), "little")
    return int(number)


def spell_literal(scalar: Type, bits: int, has_suffix: bool) -> str:
    """Of a finite number. An i32 or f32 needs no suffix where something else decides its type."""
    if scalar is U32:
        return f"{hex(bits)}u" if bits >= 0xFFFF and bits % 1000 else f"{bits}u"
    if scalar is I32:
        digits = str(bits - 2 * _SIGN if bits >= _SIGN else bits)
        return digits if not has_suffix else f"i32({digits})" if bits == _SIGN else f"{digits}i"
    if scalar is BOOL:
        return "true" if bits else "false"
    return _spell_float(scalar, bits) + ("h" if scalar is F16 else "f" if has_suffix else "")


def _spell_float(scalar: Type, bits: int) -> str:
    number = number_of(scalar, bits)
    low, high = _DECIMAL_RANGES[scalar]
    if number != 0 and not low < abs(number) < high:
        fraction, exponent = number.hex().split("p")
        return f"{fraction.rstrip('0').rstrip('.')}p{exponent}"
    if abs(number) < 1e9 and number * 16 == int(number * 16):
        return repr(number)
    for digits in range(3 if scalar is F16 else 6, 9):
        shorter = float(f"{number:.{digits}g}")
        if bits_of(scalar, shorter) == bits:
            return repr(shorter)
    return repr(float(f"{number:.9g}"))
