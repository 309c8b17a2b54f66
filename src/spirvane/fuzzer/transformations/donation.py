"""Bring in functions from other modules, and call them where their results do not matter."""

from __future__ import annotations

from typing import Final

from spirvane.errors import SpirvError
from spirvane.fuzzer.chooser import Chooser, Declined, require
from spirvane.fuzzer.donors import MOST_DONATED, read_donation
from spirvane.fuzzer.kinds import DIVERGES, NOT_WGSL, SHADER, Coded, Kind
from spirvane.fuzzer.transformations.irrelevant import any_arguments, scratch_local
from spirvane.fuzzer.transplant import Transplant, can_transplant
from spirvane.grammar.enums import Capability
from spirvane.ir.code import Function, Instruction
from spirvane.ir.module import Module

DONOR: Final = "donor"  # The lines of a module whose last function is donated, with its callees.
KEPT: Final = "kept"  # The positions in its code of the instructions that are copied. Shrinking drops some.

_MOST_FUNCTIONS: Final = 24  # That count as donated, in one variant.


def _calling_place(chooser: Chooser) -> Instruction:
    """Donated code calling more of it could recurse, and would multiply the work that a call takes."""
    place = chooser.place()
    require(place.block.function.id not in chooser.facts.donated and chooser.cx.may_touch_memory())
    return place


def _call(chooser: Chooser, place: Instruction, callee: Function) -> None:
    code = chooser.code(place)
    result = code.call(callee.id, any_arguments(chooser, place, callee))
    returned = chooser.module.type_of(result)
    if not returned.is_void:
        chooser.facts.irrelevant.add(result)
        code.store(scratch_local(chooser, place.block.function, returned), result)


def _read_donor(chooser: Chooser) -> Module:
    lines = [str(line) for line in chooser.given.get(DONOR, [])]
    if not lines and chooser.random is not None:
        lines = chooser.cx.donors.draw(chooser.random)
    require(len(lines) > 0)
    try:
        donor = read_donation(lines)
    except SpirvError:
        raise Declined from None
    chooser.fields[DONOR] = [*lines]
    return donor


def donate_function(chooser: Chooser) -> None:
    require(len(chooser.facts.donated) < _MOST_FUNCTIONS)
    require(Capability.KERNEL not in chooser.cx.capabilities)  # Which forbids the donor's signed types.
    place = _calling_place(chooser)
    donor = _read_donor(chooser)
    try:
        code = [instruction for function in donor.functions() for instruction in function.code()]
        require(len(code) <= MOST_DONATED and can_transplant(donor))
        positions = set(chooser.given.get(KEPT, range(len(code))))
        kept = [at for at, one in enumerate(code) if at in positions and not one.info.is_terminator]
        _call(chooser, place, Transplant(chooser.cx, donor, {code[at] for at in kept}).run())
        chooser.fields[KEPT] = [*kept]
    finally:
        donor.release()


def call_donated_function(chooser: Chooser) -> None:
    callee = chooser.module.function(chooser.among("callee", sorted(chooser.facts.live_safe)))
    _call(chooser, _calling_place(chooser), callee)


KINDS: Final[list[Kind]] = [
    Coded(donate_function, "Copy a function from a donor, make it safe, and call it", SHADER | NOT_WGSL | DIVERGES),
    Coded(call_donated_function, "Call a donated function again, with other arguments", SHADER | NOT_WGSL | DIVERGES),
]
