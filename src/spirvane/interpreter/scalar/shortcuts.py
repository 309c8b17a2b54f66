"""The domain of Python source: an operation's meaning, traced into statements that do it directly.

    %r = OpSDiv %i32 %a %seven    =>    r = (a // 7 if a < 1073741823 else numbers.divide(a, 7, 32, True))

Only primitives are spelled here, never operations. The statements may raise instead of giving a result. They
do so if an operand that matters is an Undefined, or if the result would be one.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import Any

from spirvane.grammar.enums import FPRoundingMode
from spirvane.interpreter.scalar.writer import Writer, decline, listed
from spirvane.ir.constants import to_signed
from spirvane.semantics.numbers import NUMBERS
from spirvane.semantics.plans import Plan
from spirvane.semantics.table import WHOLE
from spirvane.semantics.values import Scalar, Value

_ONE_DIGIT = (1 << 30) - 1  # Python is several times quicker with integers up to this.
_MOST_IN_PLACE = 4  # Scalars of an operand or result.
_LITERAL = re.compile(r"\(?-?\d[-+.e\d]*\)?")
_PLACE = re.compile(r"\{(\d+)\}")
_PLAIN = {
    "invert": "(not {0})", "both": "({0} and {1})", "either": "({0} or {1})", "same": "({0} == {1})",
    "select": "({1} if {0} else {2})", "bit_and": "({0} & {1})", "bit_or": "({0} | {1})", "bit_xor": "({0} ^ {1})",
    "equal": "({0} == {1})", "count_ones": "int.bit_count({0})", "bit_length": "int.bit_length({0})",
    "negate": "(-{0})", "magnitude": "abs({0})", "copy_sign": "math.copysign({0}, {1})",
    "float_equal": "({0} == {1})", "float_less": "({0} < {1})", "float_at_most": "({0} <= {1})",
    "float_remainder": "math.fmod({0}, {1})", "is_nan": "({0} != {0})",
    "is_infinite": "({0} == 1e999 or {0} == -1e999)",
}  # fmt: skip
_ON_DOUBLES = {
    "float_add": "({0} + {1})", "float_subtract": "({0} - {1})", "float_multiply": "({0} * {1})",
    "float_divide": "({0} / {1})", "float_modulo": "({0} % {1})", "square_root": "math.sqrt({0})",
}  # fmt: skip
_OPPOSITES = {"same": ("==", "!="), "equal": ("==", "!="), "float_equal": ("==", "!="), "less": (") < (", ") >= (")}
_NAMES = {"numbers": NUMBERS, "math": math, "abs": abs, "int": int, "float": float}


@dataclass(eq=False)
class _Term:
    """A scalar that is only known when running. The others stand for themselves."""

    text: str  # With {0}, {1}... for its arguments.
    arguments: tuple[Any, ...] = ()
    primitive: str = ""
    is_narrowed: bool = False  # Then the text is a double, which is to be rounded to 32 bits.


def shortcut(writer: Writer, plan: Plan, operands: list[list[str]], names: list[str]) -> str:
    """Statements that assign each scalar of the result to its name."""
    writer.namespace.update(_NAMES)
    atoms = [atom for operand in operands for atom in operand]
    if not plan.is_lanewise and max(plan.size, *map(len, operands)) > _MOST_IN_PLACE:
        function = writer.constant(_function(plan, tuple(map(len, operands))))
        return f"{listed(names)} = {function}(float32, {', '.join(atoms)})"
    literals = tuple(tuple(atom if _LITERAL.fullmatch(atom) else "" for atom in operand) for operand in operands)
    return _trace(plan, literals).format(*atoms, *names)


@cache
def _function(plan: Plan, counts: tuple[int, ...]) -> object:
    """Python takes longer to compile an operation on matrices than to run it many times, so all uses share one."""
    atoms, names = [f"a{at}" for at in range(sum(counts))], [f"r{at}" for at in range(plan.size)]
    body = _trace(plan, tuple(("",) * count for count in counts)).format(*atoms, *names)
    namespace = {**_NAMES, "decline": decline}
    exec(f"def operate(float32, {', '.join(atoms)}): {body}; return {listed(names)}", namespace)
    return namespace["operate"]


@lru_cache(maxsize=4096)
def _trace(plan: Plan, literals: tuple[tuple[str, ...], ...]) -> str:
    """With {0}, {1}... for the scalars of the operands, and then for those of the result."""
    operands: list[Value] = []
    count = 0
    for operand in literals:
        operands.append([_number(text) if text else _Term(f"{{{count + at}}}") for at, text in enumerate(operand)])
        count += len(operand)
    found = plan.compute(_Source(), operands)
    guards = list(dict.fromkeys(undefined for _, undefined in found if undefined))
    printer = _Printer([*guards, *(value for value, _ in found)])
    for guard in guards:
        printer.statements.append(f"decline() if {printer.expression(guard)} else None")
    for at, (value, _) in enumerate(found, count):
        printer.statements.append(f"{{{at}}} = {printer.expression(value, is_last=True)}")
        if plan.key in WHOLE:  # The general way makes all NaNs one, and an Undefined spread to every lane.
            printer.statements.append(f"decline() if {{{at}}} != {{{at}}} else None")
    return "; ".join(printer.statements)


def _number(literal: str) -> Scalar:
    return int(literal) if literal.isdecimal() else float(literal.strip("()"))


class _Source:
    """A Domain whose every primitive is `_apply`."""

    def __getattr__(self, primitive: str) -> Callable[..., Scalar]:
        return partial(_apply, primitive)


def _apply(primitive: str, *arguments: Any) -> Scalar:
    if not any(isinstance(argument, _Term) for argument in arguments):
        return getattr(NUMBERS, primitive)(*arguments)
    use: list[Any] = [primitive, *arguments]
    match use:
        case "select", bool(condition), if_true, if_false:
            return if_true if condition else if_false
        case ("both" | "either", bool(known), other) | ("both" | "either", other, bool(known)):
            return other if known == (primitive == "both") else known
        case "invert", _Term(primitive=inner) as term if inner in _OPPOSITES:
            return _Term(term.text.replace(*_OPPOSITES[inner]), term.arguments)
        case "resize", bits, source, target, is_signed if source == target or (source < target and not is_signed):
            return bits
        case "convert", value, source, target, _ if source <= target:
            return value
    text, width = _on_doubles(primitive, arguments)
    if width >= 32:
        return _Term(text, arguments, primitive, width == 32)
    call = f"numbers.{primitive}({_places(0, len(arguments))})"
    return _Term(_PLAIN.get(primitive) or _on_bits(primitive, arguments, call), arguments, primitive)


def _places(start: int, end: int) -> str:
    return ", ".join(f"{{{at}}}" for at in range(start, end))


def _on_doubles(primitive: str, arguments: tuple[Any, ...]) -> tuple[str, int]:
    """A double that gives the result when rounded to the width, which is 0 if there is no such spelling."""
    use: list[Any] = [primitive, *arguments]
    match use:
        case "function", name, width, *_:
            return f"math.{name}({_places(2, len(arguments))})", width
        case "convert", _, _, target, FPRoundingMode.RTE:
            return "{0}", target
        case "to_float", _, source, target, is_signed, FPRoundingMode.RTE if source < 64:  # Or it is rounded twice.
            number = _read(arguments, 0, source, is_signed)
            return f"float{number}" if target == 64 else number, target
    return (_ON_DOUBLES[primitive], arguments[-1]) if primitive in _ON_DOUBLES else ("", 0)


def _on_bits(primitive: str, arguments: tuple[Any, ...], call: str) -> str:
    use: list[Any] = [primitive, *arguments]
    match use:
        case "add" | "multiply", _, _, width:
            mask, sign = (1 << width) - 1, "+" if primitive == "add" else "*"
            return f"(t if (t := {{0}} {sign} {{1}}) < {min(mask, _ONE_DIGIT)} else t & {mask})"
        case "subtract", _, _, width:
            return f"({{0}} - {{1}} & {(1 << width) - 1})"
        case "divide" | "remainder" | "modulo", _, _, width, *is_signed:
            limits = [0 if is_signed == [False] else _least_unusual(width)] * 2
            return _usually("{0} // {1}" if primitive == "divide" else "{0} % {1}", arguments, limits, call)
        case "shift_left", _, _, width:
            return _usually(f"{{0}} << {{1}} & {(1 << width) - 1}", arguments, [0, width], call)
        case "shift_right", _, _, width, is_signed:
            return _usually("{0} >> {1}", arguments, [_least_unusual(width) * is_signed], call)
        case "less", _, _, width, is_signed:
            return f"({_read(arguments, 0, width, is_signed)} < {_read(arguments, 1, width, is_signed)})"
        case "resize", _, source, target, is_signed:
            return f"({_read(arguments, 0, source, is_signed and source < target)} & {(1 << target) - 1})"
        case "to_integer", _, _, target, _:
            return f"(math.trunc({{0}}) & {(1 << target) - 1})"
    return call


def _least_unusual(width: int) -> int:
    return min(1 << (width - 1), _ONE_DIGIT)


def _usually(usual: str, arguments: tuple[Any, ...], limits: list[int], otherwise: str) -> str:
    """The usual text holds if each argument is below its limit, if it has one."""
    doubtful = [at for at, top in enumerate(limits) if isinstance(arguments[at], _Term) or arguments[at] >= top]
    tests = " and ".join(f"{{{at}}} < {limits[at]}" for at in doubtful if limits[at])
    return f"({usual} if {tests} else {otherwise})" if tests else f"({usual})"


def _read(arguments: tuple[Any, ...], at: int, width: int, is_signed: bool) -> str:
    """An argument as the number that it stands for."""
    bits, half = f"{{{at}}}", 1 << (width - 1)
    if not is_signed:
        return f"({bits})"
    if not isinstance(arguments[at], _Term):
        return f"({to_signed(arguments[at], width)})"
    return f"({bits} if {bits} < {_least_unusual(width)} else ({bits} ^ {half}) - {half})"


class _Printer:
    """A term that is read once is written in place. Any other gets a variable."""

    def __init__(self, roots: list[Scalar]) -> None:
        self.statements: list[str] = []
        self._variables: dict[_Term, str] = {}
        self._reads: Counter[_Term] = Counter()
        stack = list(roots)
        while stack:
            term = stack.pop()
            if isinstance(term, _Term) and term.arguments:
                self._reads[term] += 1
                if self._reads[term] == 1:
                    stack += [term.arguments[int(at)] for at in _PLACE.findall(term.text)]

    def expression(self, term: Scalar, is_last: bool = False) -> str:
        """`is_last` promises that nothing else is rounded before the expression is used."""
        if not isinstance(term, _Term):
            is_spelled = not isinstance(term, float) or math.isfinite(term)
            return f"({term!r})" if is_spelled else f"numbers.from_bits({NUMBERS.to_bits(term, 64)}, 64)"
        if not term.arguments or term in self._variables:
            return self._variables.get(term, term.text)
        # In a sum of products, each product then goes straight from being rounded into the sum.
        last = max((at for at, each in enumerate(term.arguments) if isinstance(each, _Term)), default=0)
        parts = [self.expression(each, term.is_narrowed and at == last) for at, each in enumerate(term.arguments)]
        text = term.text.format(*parts)
        if term.is_narrowed:
            self.statements.append(f"float32[0] = {text}")
            text = "float32[0]"
        if self._reads[term] > 1 or (term.is_narrowed and not is_last):
            self._variables[term] = f"t{len(self._variables)}"
            self.statements.append(f"{self._variables[term]} = {text}")
        return self._variables.get(term, text)
