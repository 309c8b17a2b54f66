"""Bring in functions from other modules, and call them where their results do not matter."""

from __future__ import annotations

from typing import Final

from spirvane.errors import SpirvError
from spirvane.fuzzer.donors import MOST_DONATED, read_donation
from spirvane.fuzzer.kinds import DIVERGES, NOT_WGSL, SHADER, Coded, Kind
from spirvane.fuzzer.step import Declined, Step, require
from spirvane.fuzzer.transformations.irrelevant import any_arguments, scratch_local
from spirvane.fuzzer.transplant import Transplant, can_transplant
from spirvane.grammar.enums import Capability
from spirvane.ir.code import Function, Instruction
from spirvane.ir.module import Module

DONOR: Final = "donor"  # The lines of a module whose last function is donated, with its callees.
KEPT: Final = "kept"  # The positions in its code of the instructions that are copied. Shrinking drops some.

_MOST_FUNCTIONS: Final = 24  # That count as donated, in one variant.


def _calling_place(step: Step) -> Instruction:
    """Donated code calling more of it could recurse, and would multiply the work that a call takes."""
    place = step.place()
    require(place.block.function.id not in step.facts.donated and step.cx.may_touch_memory())
    return place


def _call(step: Step, place: Instruction, callee: Function) -> None:
    code = step.code(place)
    result = code.call(callee.id, any_arguments(step, place, callee))
    returned = step.module.type_of(result)
    if not returned.is_void:
        step.facts.irrelevant.add(result)
        code.store(scratch_local(step, place.block.function, returned), result)


def _read_donor(step: Step) -> Module:
    lines = [str(line) for line in step.given.get(DONOR, [])]
    if not lines and step.random is not None:
        lines = step.cx.donors.draw(step.random)
    require(len(lines) > 0)
    try:
        donor = read_donation(lines)
    except SpirvError:
        raise Declined from None
    step.fields[DONOR] = [*lines]
    return donor


def donate_function(step: Step) -> None:
    require(len(step.facts.donated) < _MOST_FUNCTIONS)
    require(Capability.KERNEL not in step.cx.capabilities)  # Which forbids the donor's signed types.
    place = _calling_place(step)
    donor = _read_donor(step)
    try:
        code = [instruction for function in donor.functions() for instruction in function.code()]
        require(len(code) <= MOST_DONATED and can_transplant(donor))
        positions = set(step.given.get(KEPT, range(len(code))))
        kept = [at for at, one in enumerate(code) if at in positions and not one.info.is_terminator]
        _call(step, place, Transplant(step.cx, donor, {code[at] for at in kept}).run())
        step.fields[KEPT] = [*kept]
    finally:
        donor.release()


def call_donated_function(step: Step) -> None:
    callee = step.module.function(step.among("callee", sorted(step.facts.live_safe)))
    _call(step, _calling_place(step), callee)


KINDS: Final[list[Kind]] = [
    Coded(donate_function, "Copy a function from a donor, make it safe, and call it", SHADER | NOT_WGSL | DIVERGES),
    Coded(call_donated_function, "Call a donated function again, with other arguments", SHADER | NOT_WGSL | DIVERGES),
]
