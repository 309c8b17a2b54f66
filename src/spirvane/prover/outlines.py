"""A condition in outline, as SMT-LIB: its logic, selections and equalities, with every other operation any function.

Most of what an optimizer does to branches is settled so, with no bits for z3 to look at. It reads text far faster than
Python can call it.
"""

from __future__ import annotations

import math
from typing import Final

from spirvane.prover.logic import BOOL, Logic, Term, reached
from spirvane.prover.terms import COMPUTED, float_operands, is_commutative
from spirvane.semantics.values import float_from_bits

_BUILT_IN: Final = {"invert": "not", "both": "and", "same": "=", "equal": "=", "select": "ite"}


def outline(logic: Logic, condition: Term) -> str:
    functions: dict[tuple[object, ...], str] = {}
    declarations, bindings, facts, constants = ["(declare-sort Bits 0)"], [], [], []

    def apply(name: object, widths: list[int], operands: list[str]) -> str:
        """The last width is the result's."""
        if (key := (name, *widths)) not in functions:
            *given, result = ("Bits" if width else "Bool" for width in widths)
            functions[key] = f"f{len(functions)}"
            declarations.append(f"(declare-fun {functions[key]} ({' '.join(given)}) {result})")
        return f"({functions[key]} {' '.join(operands)})" if operands else functions[key]

    def quiet(text: str, width: int) -> str:
        return apply(("quiet", None), [width, width], [text])

    for term in reached([condition]):
        logic.spend(4)
        own, operands = f"t{term.number}", [f"t{part.number}" for part in term.parts]
        widths = [*(part.width for part in term.parts), term.width]
        for at, part in enumerate(term.parts[: float_operands(term)]):
            operands[at] = operands[at] if part.kind in COMPUTED else quiet(operands[at], part.width)
        if term.is_constant and term.width == BOOL:
            text = "true" if term.detail else "false"
        elif term.kind in _BUILT_IN:
            text = f"({_BUILT_IN[term.kind]} {' '.join(operands)})"
        else:
            text = apply((term.kind, term.detail), widths, operands)
        bindings.append(f"(let (({own} {text}))")
        if is_commutative(term):
            one, other, *rest = operands
            facts.append(f"(= {own} {apply((term.kind, term.detail), widths, [other, one, *rest])})")
        if term.is_constant and term.width:
            constants.append(own)
        if term.kind in COMPUTED or _is_number(term):
            facts.append(f"(= {own} {quiet(own, term.width)})")
    facts += [f"(distinct {' '.join(constants)})"] * (len(constants) > 1)
    body = f"(and true {' '.join(facts)} t{condition.number})"
    return "\n".join([*declarations, "(assert", *bindings, body, ")" * (len(bindings) + 1)])


def _is_number(term: Term) -> bool:
    return term.is_constant and term.width in (16, 32, 64) and not math.isnan(float_from_bits(term.detail, term.width))
