"""Passes that change how an address is reached, and not what is there. Both keep the CFG."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.effects import is_access_chain, is_read_only, is_volatile
from spirvane.analysis.pointers import is_only_picked_from
from spirvane.edit.builder import Builder
from spirvane.edit.values import inherit, replace_value
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.grammar.operands import AccessChain, CompositeExtract, Load
from spirvane.ir.code import NO_ID, Function, Instruction
from spirvane.ir.module import Module

_MOST_INDICES: Final = 255


def combine_chains(module: Module, functions: list[Function]) -> bool:
    """%p = OpAccessChain %v %i; %q = OpAccessChain %p %j    =>    %q = OpAccessChain %v %i %j"""
    changed = False
    for function in functions:
        for instruction in function.code():
            if _is_any_chain(instruction.opcode) and _combine(module, instruction):
                changed = True
    return changed


def _is_any_chain(opcode: int) -> bool:
    return is_access_chain(opcode) or _has_element(opcode)


def _has_element(opcode: int) -> bool:
    return opcode in (op.PTR_ACCESS_CHAIN, op.IN_BOUNDS_PTR_ACCESS_CHAIN)


def _combine(module: Module, outer: Instruction) -> bool:
    base = module.definition(outer.operands[AccessChain.BASE])
    if len(outer.operands) == 1 and outer.type_id == base.type_id:
        replace_value(module, outer, base.result_id)
        return True
    # Implied: a valid module has no chain that is `not base.in_block`.
    if not _is_any_chain(base.opcode) or not base.in_block or len(base.operands) + len(outer.operands) > _MOST_INDICES:
        return False
    head, tail = base.operands.copy(), outer.operands[AccessChain.INDEXES :]
    if _has_element(outer.opcode):
        element = tail.pop(0)
        if module.constants.bits(element) != 0:
            head[-1] = _advance(module, base, outer, element)
            if head[-1] == NO_ID:
                return False
    is_in_bounds = _is_in_bounds(base.opcode) and _is_in_bounds(outer.opcode)
    if _has_element(base.opcode):
        module.rewrite(outer, op.IN_BOUNDS_PTR_ACCESS_CHAIN if is_in_bounds else op.PTR_ACCESS_CHAIN, head + tail)
    else:
        module.rewrite(outer, op.IN_BOUNDS_ACCESS_CHAIN if is_in_bounds else op.ACCESS_CHAIN, head + tail)
    if not module.use_count(base.result_id):
        module.erase(base)
    return True


def _is_in_bounds(opcode: int) -> bool:
    return opcode in (op.IN_BOUNDS_ACCESS_CHAIN, op.IN_BOUNDS_PTR_ACCESS_CHAIN)


def _advance(module: Module, base: Instruction, outer: Instruction, element: int) -> int:
    """The last index of `base` plus `element`, or NO_ID unless the two count in steps of the same size."""
    if len(base.operands) == 1:  # Shortcut: the last operand is then a pointer, which has no index's width.
        return NO_ID
    # The array or pointer type that the last index steps through.
    stepped = module.type_of(base.operands[AccessChain.BASE])
    part = stepped.element
    for index in base.operands[AccessChain.INDEXES + int(_has_element(base.opcode)) :]:
        stepped, part = part, part.child(module.constants.bits(index))
    last, counter = base.operands[-1], module.type_of(base.operands[-1])
    strides = {module.annotations.value(owner, Decoration.ARRAY_STRIDE) for owner in (stepped.id, base.type_id)}
    if (
        not (stepped.is_array or stepped.is_pointer)
        or len(strides) > 1
        or module.type_of(element).width != counter.width
    ):
        return NO_ID
    if module.constants.bits(last) >= 0 and module.constants.bits(element) >= 0:
        return module.constants.scalar(counter, module.constants.bits(last) + module.constants.bits(element))
    return Builder.before(module, outer).value(op.I_ADD, counter, [last, element])


def narrow_loads(module: Module, functions: list[Function], share: float) -> bool:
    """Load only the members that are extracted, if they are less than `share` of a read-only struct or array."""
    changed = False
    for function in functions:
        for load in function.code():
            if load.opcode == op.LOAD and _is_wasteful(module, load, share):
                builder = Builder.before(module, load)
                inherit(module, load, load.operands[Load.POINTER])
                for extract in module.users(load.result_id):
                    indices = [module.constants.uint(index) for index in extract.operands[CompositeExtract.INDEXES :]]
                    pointer = builder.access_chain(load.operands[Load.POINTER], indices)
                    replace_value(module, extract, builder.load(pointer))
                module.erase(load)
                changed = True
    return changed


def _is_wasteful(module: Module, load: Instruction, share: float) -> bool:
    whole, pointer = module.types.get(load.type_id), load.operands[Load.POINTER]
    if (
        not (whole.is_struct or whole.is_array)
        or len(load.operands) > Load.MEMORY_ACCESS
        or module.type_of(pointer).element is not whole
    ):
        return False
    if not is_only_picked_from(module, load):
        return False
    picked = {user.operands[CompositeExtract.INDEXES] for user in module.users(load.result_id)}
    if not picked or (whole.count and len(picked) >= share * whole.count and share < 1):
        return False
    is_shared = module.type_of(pointer).storage_class == StorageClass.UNIFORM or is_read_only(module, pointer)
    return is_shared and not is_volatile(module, pointer)


def parse_share(text: str) -> float:
    share = float(text)
    if not share >= 0:
        raise ValueError("expected a number from 0 up")
    return share
