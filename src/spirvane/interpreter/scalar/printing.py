"""Write debugPrintf, and format text as it and OpenCL's printf do."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable

from spirvane.grammar import op
from spirvane.grammar.enums import StorageClass
from spirvane.grammar.operands import String
from spirvane.interpreter.scalar.monitor import Monitor
from spirvane.interpreter.scalar.writer import Probe, Writer
from spirvane.ir.code import Instruction
from spirvane.ir.constants import to_signed
from spirvane.ir.types import Type
from spirvane.semantics.operations import operation_arguments
from spirvane.semantics.values import Scalar, Undefined, Value, float_from_bits, to_bits
from spirvane.terminal import printable_lines
from spirvane.workload.observations import Printed
from spirvane.workload.results import RunResult

DEBUG_PRINTF = "NonSemantic.DebugPrintf"
MOST_MESSAGES = 100_000
MOST_LETTERS = 1 << 22
_WIDEST = 1024  # Of a field, and of its precision.
_FIELD = re.compile(
    r"%%|%(?P<flags>[-+ #0]{0,9})(?P<width>[0-9]{0,9})(?:\.(?P<precision>[0-9]{0,9}))?(?:v[0-9]{1,2})?"
    r"(?P<length>hh|hl|ll|h|l)?(?P<letter>[diouxXaAeEfFgGcsp])(?P<suffix>l?)"
)
_SHORT_LENGTHS = {"hh": 8, "h": 16}


class Printer(Probe):
    """Keeps what a run prints, up to a limit."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self.start()

    def start(self) -> None:
        self._printed: list[Printed] = []
        self._omitted = 0
        self._room = MOST_LETTERS

    def collect(self, result: RunResult) -> None:
        result.printed, result.prints_omitted = self._printed, self._omitted

    def print(self, make_text: Callable[[], str]) -> None:
        current = self._monitor.current
        if current.is_helper:
            return
        if self._room <= 0 or len(self._printed) == MOST_MESSAGES:
            self._omitted += 1
            return
        text = printable_lines(make_text()[: self._room])
        self._room -= len(text)
        self._printed.append(Printed(current.place, text))


def letters_of(pattern: str) -> list[str]:
    """The conversion of each field that takes an argument."""
    return [field["letter"] for field in _FIELD.finditer(pattern) if field["letter"]]


def formatted(pattern: str, arguments: Iterable[tuple[Type, Value]], separator: str) -> str:
    """A scalar may be a str, for %s. A field without an argument stays as it is written."""
    remaining = iter(arguments)

    def fill(field: re.Match[str]) -> str:
        if field[0] == "%%":
            return "%"
        if (argument := next(remaining, None)) is None:
            return field[0]
        scalar, scalars = argument[0].scalar, argument[1]
        is_long = scalar.width == 64 and field["letter"] == "u" and separator != ","  # debugPrintf spells it %ul.
        return separator.join(_spell(field, scalar, each) for each in scalars) + field["suffix"] * (not is_long)

    return _FIELD.sub(fill, pattern)


def _spell(field: re.Match[str], scalar: Type, value: Scalar) -> str:
    """A number of the wrong kind is read by its bits, as on a device."""
    flags, letter, width = field["flags"], field["letter"], min(int(field["width"] or 0), _WIDEST)
    precision = None if field["precision"] is None else min(int(field["precision"] or 0), _WIDEST)
    if isinstance(value, Undefined | str):
        return _padded("", value[:precision] if isinstance(value, str) else "undefined", flags.replace("0", ""), width)
    bits, size = to_bits(value, scalar), scalar.width or (32 if scalar.is_bool else 64)
    if letter in "cs":
        return _padded("", chr(bits & 0xFF), flags.replace("0", ""), width)
    if letter in "aAeEfFgG":
        number = value if scalar.is_float else float(value) if size == 8 else float_from_bits(bits, size)
        sign, digits = _sign(math.copysign(1, number) < 0, flags), _real(abs(number), letter.lower(), flags, precision)
        prefix, flags = "0x" * digits.startswith("0x"), flags if math.isfinite(number) else flags.replace("0", "")
        text = _padded(sign + prefix, digits.removeprefix(prefix), flags, width)
    else:
        size = min(size, _SHORT_LENGTHS.get(field["length"], size))
        bits &= (1 << size) - 1
        whole = to_signed(bits, size) if letter in "di" else bits
        digits = format(abs(whole), "o" if letter == "o" else "x" if letter in "xXp" else "d")
        digits = "" if precision == 0 == whole else digits.zfill(precision or 0)
        prefix = _sign(whole < 0, flags) if letter in "di" else "0x" * (letter == "p")
        if "#" in flags and letter in "oxX":
            prefix = "0" * (digits[:1] != "0") if letter == "o" else "0x" * (whole != 0)
        text = _padded(prefix, digits, flags if precision is None else flags.replace("0", ""), width)
    return text.upper() if letter.isupper() else text


def _sign(is_negative: bool, flags: str) -> str:
    return "-" if is_negative else "+" if "+" in flags else " " * (" " in flags)


def _real(number: float, letter: str, flags: str, precision: int | None) -> str:
    if letter != "a" or not math.isfinite(number):
        return format(
            number, f"{'#' * ('#' in flags)}.{6 if precision is None else precision}{letter.replace('a', 'f')}"
        )
    mantissa, exponent = number.hex()[2:].split("p")
    digits = mantissa.replace(".", "")
    if precision is None:
        digits = digits[0] + digits[1:].rstrip("0")
    else:
        digits = f"{round(int(digits, 16) / 16 ** max(len(digits) - 1 - precision, 0)):x}".ljust(precision + 1, "0")
    return f"0x{digits[0]}{'.' * (len(digits) > 1 or '#' in flags)}{digits[1:]}p{exponent}"


def _padded(prefix: str, digits: str, flags: str, width: int) -> str:
    if "-" in flags:
        return (prefix + digits).ljust(width)
    return prefix + digits.rjust(width - len(prefix), "0") if "0" in flags else (prefix + digits).rjust(width)


def _is_printable(writer: Writer, value: int) -> bool:
    of_type = writer.module.type_of(value)
    is_address = of_type.storage_class == StorageClass.PHYSICAL_STORAGE_BUFFER
    return is_address or (of_type.scalar.is_scalar and writer.can_show(value))


def write_debug_printf(writer: Writer, printer: Printer, instruction: Instruction) -> None:
    """The instruction is not semantic, so one that makes no sense prints what it can."""
    module, ids = writer.module, operation_arguments(instruction)
    if not ids or module.definition(ids[0]).opcode != op.STRING:
        return
    pattern = module.definition(ids[0]).string(String.STRING)
    values = [each for each in ids[1:] if _is_printable(writer, each)]
    types = list(map(module.type_of, values))

    def run(operands: list[Value]) -> None:
        printer.print(lambda: formatted(pattern, zip(types, operands, strict=True), ", "))

    writer.line(writer.call(run, values))
