"""Number literals as assembly text. Values are unsigned bit patterns."""

from __future__ import annotations

import math
import re
import struct
from typing import Final, final

from librt.strings import read_f32_le
from mypy_extensions import i64

from spirvane.grammar import op
from spirvane.grammar.enums import FPEncoding
from spirvane.grammar.operands import TypeFloat, TypeInt
from spirvane.ir.constants import to_signed

_INTEGER: Final = r"([+-]?)(?:0[xX]([0-9a-fA-F]+)|(0[0-7]*)|([1-9][0-9]{0,999}))"
_HEX_FLOAT: Final = r"([+-]?)0[xX]([0-9a-fA-F]*)(?:\.([0-9a-fA-F]*))?[pP]([+-]?[0-9]{1,12})"
_NUMERALS: Final = [""] * 4096  # Each is made when it is first needed.


class NumberType:
    """How the literals of one type are written. `parse` raises ValueError, saying what it expected."""

    def __init__(self, width: int, is_signed: bool) -> None:
        self.width = width
        self.is_signed = is_signed
        self.word_count = max(1, (width + 31) // 32)

    def format(self, words: int) -> str:
        """From all the bits of the literal's words. Empty if no literal would give those back."""
        if self.width > 64:
            return f"0x{words:0{8 * self.word_count}x}"
        if words < 0x80 and self.width >= 8:
            return numeral(words)
        value = to_signed(words, 32 * self.word_count) if self.is_signed else words
        return str(value) if self._holds(value) else ""

    def parse(self, text: str) -> int:
        """All the bits of the literal's words: a negative integer's sign fills the last."""
        value: int = _short_decimal(text)
        if value < 0:
            value = self._parse_integer(text)
        if not self._holds(value):
            raise ValueError(f"a number that fits in a {self._describe()}")
        return value if value >= 0 else value + (1 << 32 * self.word_count)

    def _parse_integer(self, text: str) -> int:
        match = re.fullmatch(_INTEGER, text)
        if match is None:
            raise ValueError(f"a {self._describe()}")
        sign, hexadecimal, octal, decimal = match.groups("")
        value = int(hexadecimal, 16) if hexadecimal else int(octal, 8) if octal else int(decimal)
        if sign == "-":
            return -value
        is_bit_pattern = self.is_signed and bool(hexadecimal) and value.bit_length() <= self.width
        return to_signed(value, self.width) if is_bit_pattern else value

    def _holds(self, value: int) -> bool:
        if self.width >= 32 and 0 <= value <= 0x7FFFFFFF:
            return True
        if self.is_signed:
            return (value if value >= 0 else ~value).bit_length() < self.width
        return value >= 0 and value.bit_length() <= self.width

    def _describe(self) -> str:
        return f"{self.width}-bit {'signed' if self.is_signed else 'unsigned'} integer"


@final
class FloatType(NumberType):
    """Infinities and NaNs are hex floats whose exponent is one more than any finite value's."""

    def __init__(self, width: int, fraction_bits: int, has_infinity: bool = True, has_nan: bool = True) -> None:
        super().__init__(width, False)
        self._fraction_bits = fraction_bits
        self._sign = 1 << (width - 1)
        self._bias = (1 << (width - fraction_bits - 2)) - 1
        # The least pattern that is not a finite number. With no infinity, that is the only NaN.
        self._overflow = self._sign - (1 << fraction_bits if has_infinity else int(has_nan))

    def format(self, words: int) -> str:
        if words >> self.width:
            return ""
        magnitude = words & (self._sign - 1)
        if self.width < 32 or magnitude >= self._overflow or 0 < magnitude < 1 << self._fraction_bits:
            return ("-" if words & self._sign else "") + self._format_hex(magnitude)
        if self.width == 32:
            value = read_f32_le(words.to_bytes(4, "little"), 0)
            is_whole = words == magnitude and value < 1e9 and value == float(int(value))
            return numeral(int(value)) if is_whole else format(value, ".9g")
        return format(struct.unpack("<d", words.to_bytes(8, "little"))[0], ".17g")

    def _format_hex(self, magnitude: int) -> str:
        if magnitude == 0:
            return "0x0p+0"
        fraction_bits = self._fraction_bits
        exponent = (magnitude >> fraction_bits) - self._bias
        if magnitude >> fraction_bits == 0:
            shift = fraction_bits + 1 - magnitude.bit_length()
            magnitude <<= shift
            exponent += 1 - shift
        digits = (fraction_bits + 3) // 4
        fraction = (magnitude & ((1 << fraction_bits) - 1)) << (4 * digits - fraction_bits)
        return f"0x1.{fraction:0{digits}x}".rstrip("0").rstrip(".") + f"p{exponent:+}"

    def parse(self, text: str) -> int:
        sign = self._sign if text.startswith("-") else 0
        if _is_decimal_float(text):
            magnitude = self._parse_decimal(text.lstrip("+-"))
            if magnitude >= self._overflow:
                raise ValueError(f"a number within the range of a {self.width}-bit float")
            return sign | magnitude
        match = re.fullmatch(_HEX_FLOAT, text)
        if match is None or not (match[2] or match[3]):
            raise ValueError("a decimal or hex float, such as 1.5 or 0x1.8p+0")
        _, whole, fraction, exponent = match.groups("")
        magnitude = self._truncate(int(whole + fraction, 16), int(exponent) - 4 * len(fraction))
        if magnitude >= self._sign == self._overflow:
            raise ValueError(f"a number within the range of a {self.width}-bit float")
        return sign | (magnitude if magnitude < self._sign else self._overflow)

    def _parse_decimal(self, text: str) -> int:
        """Types under 32 bits are cut from the nearest 32-bit float, as spirv-as has it."""
        if self.width == 64:
            return int.from_bytes(struct.pack("<d", float(text)), "little")
        single = _nearest_single(text)
        if self.width == 32:
            return single
        exponent = single >> 23
        return self._truncate(single & 0x7FFFFF | (0x800000 if exponent else 0), max(exponent, 1) - 150)

    def _truncate(self, significand: int, exponent: int) -> int:
        """The pattern of significand * 2**exponent, rounded towards zero. It may be too large for the type."""
        if significand == 0:
            return 0
        biased = max(1, significand.bit_length() - 1 + exponent + self._bias)
        shift = exponent + self._fraction_bits + self._bias - biased
        return ((biased - 1) << self._fraction_bits) + (significand << shift if shift >= 0 else significand >> -shift)


@final
class MicroscalingByte(NumberType):
    """The two MX formats that are not laid out as floats: a bare exponent, and a signed count of 64ths."""

    def __init__(self, is_exponent: bool) -> None:
        super().__init__(8, False)
        self._is_exponent = is_exponent

    def _value(self, bits: int) -> float:
        return math.ldexp(1.0, bits - 127) if self._is_exponent else to_signed(bits, 8) / 64

    def format(self, words: int) -> str:
        return "" if words >> 8 else re.sub(r"\.?0*p", "p", self._value(words).hex())

    def parse(self, text: str) -> int:
        try:
            value = float.fromhex(text) if re.fullmatch(_HEX_FLOAT, text) else float(text)
            return [self._value(bits) for bits in range(256)].index(value)
        except (ValueError, OverflowError):
            wanted = "a power of 2 from 0x1p-127 up" if self._is_exponent else "a multiple of 1/64 from -2 to below 2"
            raise ValueError(wanted) from None


def numeral(number: i64) -> str:
    """The same as `str`, for a number that is not negative."""
    if number >= len(_NUMERALS):
        return str(number)
    found = _NUMERALS[number]
    if not len(found):
        found = _NUMERALS[number] = str(number)
    return found


def _short_decimal(text: str) -> i64:
    """The value of up to nine decimal digits, or -1 for any other text."""
    end: i64 = len(text)
    value: i64 = 0
    for index in range(end):
        code: i64 = ord(text[index])
        if not ord("0") <= code <= ord("9") or (index and not 0 < value < 100_000_000):
            return -1
        value = 10 * value + code - ord("0")
    return value if end else -1


def _is_decimal_float(text: str) -> bool:
    if text.strip("0123456789.+-eE"):  # Python takes more: inf, nan, 1_0 and the digits of other scripts.
        return False
    try:
        float(text)
    except ValueError:
        return False
    return True


def _nearest_single(text: str) -> int:
    """Going through a double would round twice, which is wrong just beside a tie."""
    value = float(text)
    if value >= 2.0**128:
        return 0x7F800000
    exponent = max(math.frexp(value)[1], -125) if value else -125
    steps = math.ldexp(value, 24 - exponent)
    rounded = round(steps)
    if steps % 1.0 == 0.5:
        from decimal import Decimal

        side = int(Decimal(text).compare(Decimal(value)))
        rounded = math.floor(steps) + int(side > 0) if side else rounded
    return ((exponent + 125) << 23) + rounded


WORD: Final = NumberType(32, False)
SIGNED_WORD: Final = NumberType(32, True)
SINGLE: Final = FloatType(32, 23)
_NO_ENCODING: Final = -1
_FLOAT_TYPES: Final[dict[tuple[int, int], NumberType]] = {
    (16, _NO_ENCODING): FloatType(16, 10),
    (32, _NO_ENCODING): SINGLE,
    (64, _NO_ENCODING): FloatType(64, 52),
    (16, FPEncoding.B_FLOAT16_KHR): FloatType(16, 7),
    (8, FPEncoding.FLOAT8E4M3_EXT): FloatType(8, 3, has_infinity=False),
    (8, FPEncoding.FLOAT8E5M2_EXT): FloatType(8, 2),
    (8, FPEncoding.FLOAT8_UNSIGNED_E8M0_EXT): MicroscalingByte(is_exponent=True),
    (8, FPEncoding.MX_INT8_EXT): MicroscalingByte(is_exponent=False),
    (6, FPEncoding.FLOAT6E2M3_EXT): FloatType(6, 3, has_infinity=False, has_nan=False),
    (6, FPEncoding.FLOAT6E3M2_EXT): FloatType(6, 2, has_infinity=False, has_nan=False),
    (4, FPEncoding.FLOAT4E2M1_EXT): FloatType(4, 1, has_infinity=False, has_nan=False),
}


def number_type(opcode: int, operands: list[int]) -> NumberType:
    """For an OpTypeInt or OpTypeFloat. A float of no known format is written as its bits."""
    width = operands[TypeInt.WIDTH]
    if opcode == op.TYPE_INT:
        return NumberType(width, operands[TypeInt.SIGNEDNESS] != 0)
    has_encoding = len(operands) > TypeFloat.FLOATING_POINT_ENCODING
    found = _FLOAT_TYPES.get((width, operands[TypeFloat.FLOATING_POINT_ENCODING] if has_encoding else _NO_ENCODING))
    return NumberType(width, False) if found is None else found


def join_words(words: list[int], start: int, count: int) -> int:
    if count == 1:
        return words[start]
    return int.from_bytes(struct.pack(f"<{count}I", *words[start : start + count]), "little")


def split_words(bits: int, count: int) -> list[int]:
    return [bits] if count == 1 else list(struct.unpack(f"<{count}I", bits.to_bytes(4 * count, "little")))
