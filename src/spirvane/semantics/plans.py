"""An operation laid out for its types: which scalars each use of its meaning reads and writes.

    OpIAdd on two uvec2    =>    result[0] = add(a[0], b[0]); result[1] = add(a[1], b[1])

A plan holds no values and no part of a module, so one serves every domain and every module.
"""

from __future__ import annotations

from functools import partial
from typing import Any, Final, final

from spirvane.grammar import op
from spirvane.grammar.enums import FPRoundingMode
from spirvane.ir.types import Type
from spirvane.semantics import vectors
from spirvane.semantics.domain import Domain
from spirvane.semantics.meanings import Form, Meaning, Outcome
from spirvane.semantics.table import DECIDING, LANEWISE, PRODUCTS, WHOLE
from spirvane.semantics.values import Value, from_number, is_modelled


@final
class Step:
    def __init__(self, reads: list[list[int]], writes: list[int]) -> None:
        self.reads = reads  # Places in each operand.
        self.writes = writes  # Places in the result.


@final
class Plan:
    """A step that reads an undefined scalar has no result, unless it also reads the `deciding` one.

    OpSelect is the exception: it depends only on its condition and on the scalar that it picks.
    """

    def __init__(self, key: int, meaning: Meaning, form: Form, steps: list[Step], result: Type) -> None:
        self.key = key
        self.meaning = meaning
        self.form = form
        self.steps = steps
        self.size = sum([len(step.writes) for step in steps])
        self.is_lanewise = key in LANEWISE
        self.keeps_bits = key in (op.BITCAST, op.TRANSPOSE, op.SELECT)  # Even those of a NaN.
        self.deciding = from_number(DECIDING[key], result) if key in DECIDING else None

    def take(self, step: Step, domain: Domain[Any], operands: list[Value]) -> Outcome[Any]:
        if self.is_lanewise and len(step.reads) == 2:  # The usual case is worth a call that needs no list.
            return self.meaning(domain, self.form, operands[0][step.reads[0][0]], operands[1][step.reads[1][0]])
        arguments: list[object] = [domain, self.form]
        for at, places in enumerate(step.reads):
            operand = operands[at]
            arguments.append(operand[places[0]] if self.is_lanewise else [operand[place] for place in places])
        return self.meaning(*arguments)

    def compute(self, domain: Domain[Any], operands: list[Value]) -> list[tuple[Any, Any]]:
        """From defined operands, each scalar of the result with the condition under which it is undefined, or None."""
        found: list[tuple[Any, Any]] = [(None, None)] * self.size
        for step in self.steps:
            outcome = self.take(step, domain, operands)
            for at, place in enumerate(step.writes):
                found[place] = (outcome.values[at], outcome.undefined)
        return found


_PLANS: Final[dict[tuple[int, ...], Plan | None]] = {}


def plan_of(key: int, results: list[Type], types: list[Type], rounding: int = FPRoundingMode.RTE) -> Plan | None:
    """None if the operation or a type is not modelled. `results` has the result's type, or its members."""
    shapes = [key, rounding, len(results)]
    for part in results + types:
        scalar = part.scalar
        if not is_modelled(scalar):
            return None
        shapes += [scalar.opcode, scalar.width, part.count if part.is_matrix else 0, scalar_count(part)]
    signature = tuple(shapes)
    if signature not in _PLANS:
        _PLANS[signature] = _lay_out(key, results, types, rounding) if types and results else None
    return _PLANS[signature]


def scalar_count(numeric: Type) -> int:
    """Of a scalar, vector or matrix."""
    return numeric.count * numeric.element.count if numeric.is_matrix else numeric.lanes


def _lay_out(key: int, results: list[Type], types: list[Type], rounding: int) -> Plan | None:
    source, target = types[0].scalar, results[0].scalar
    counts, size = [scalar_count(part) for part in types], scalar_count(results[0])
    steps: list[Step] = []
    meaning: Meaning
    if key in LANEWISE or key == op.SELECT:
        meaning = LANEWISE.get(key, vectors.select)
        for lane in range(size):  # A scalar among vectors serves every lane.
            steps.append(Step([[lane % count] for count in counts], list(range(lane, size * len(results), size))))
    elif key in WHOLE:
        meaning = WHOLE[key]
        steps.append(Step([list(range(count)) for count in counts], list(range(size))))
    elif key in PRODUCTS and (source.opcode, source.width) == (target.opcode, target.width):
        meaning, steps = vectors.dot, _product_steps(key, types[0], types[1])
    elif key == op.BITCAST:
        meaning = partial(vectors.bitcast, source.is_float, target.is_float)
        groups = min(counts[0], size)
        for group in range(groups):
            steps.append(Step([_share(counts[0], groups, group)], _share(size, groups, group)))
    elif key == op.TRANSPOSE:
        meaning, rows, columns = vectors.copy, types[0].element.count, types[0].count
        for place in range(size):
            steps.append(Step([[place % columns * rows + place // columns]], [place]))
    else:
        return None
    form = Form([part.scalar.width for part in types], [part.scalar.width for part in results], rounding)
    return Plan(key, meaning, form, steps, target)


def _share(count: int, groups: int, group: int) -> list[int]:
    return list(range(group * count // groups, (group + 1) * count // groups))


def _product_steps(opcode: int, left: Type, right: Type) -> list[Step]:
    if opcode == op.OUTER_PRODUCT:
        rows, inner, columns = left.count, 1, right.count
    else:
        rows, inner = left.element.count if left.is_matrix else 1, left.count
        columns = right.count if right.is_matrix else 1
    return [
        Step([list(range(row, rows * inner, rows)), _share(columns * inner, columns, column)], [column * rows + row])
        for column in range(columns)
        for row in range(rows)
    ]
