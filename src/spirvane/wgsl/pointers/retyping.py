"""Give the type of a number to the pointers that became numbers, and to all that memory holds."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from spirvane.edit.functions import update_signature
from spirvane.grammar import op
from spirvane.ir.module import Module
from spirvane.ir.types import NO_TYPE
from spirvane.wgsl.pointers.chains import number_type
from spirvane.wgsl.pointers.families import can_vary, is_address

_HOLDERS: Final = (op.TYPE_POINTER, op.TYPE_STRUCT, op.TYPE_ARRAY, op.TYPE_RUNTIME_ARRAY)


def change_types(module: Module, is_number: Callable[[int], bool]) -> None:
    """This goes behind the module's back, so that it can then only be written."""
    number = number_type(module)
    for needed in (number, number.element):
        first = module.globals.first
        if first is not None and first is not needed.definition:
            module.insert_before(first, needed.definition)
    everything = module.instructions()
    for each in everything:
        if each.opcode == op.TYPE_FORWARD_POINTER:
            module.erase(each)
    for each in [each for each in everything if each.type_id and is_number(each.result_id)]:
        each.type_id = number.id
    for function in module.functions():
        update_signature(module, function)
    for each in everything:
        if each.opcode in _HOLDERS or each.opcode == op.TYPE_FUNCTION:
            held = [module.types.get(word) if each.is_id(at) else NO_TYPE for at, word in enumerate(each.operands)]
            each.operands = [
                number.id if is_address(part) or (can_vary(part) and each.opcode in _HOLDERS) else word
                for part, word in zip(held, each.operands, strict=True)
            ]
