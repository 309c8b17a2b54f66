"""Give a call a whole variable where it was given a pointer into one, which logical addressing does not allow.

    OpFunctionCall %f (OpAccessChain %local %i)    =>    copy to %part; OpFunctionCall %f %part; copy back

An argument stays if the callee could tell the copy from the original: if it is in memory that the callee may reach on
its own, or if another argument may overlap it. Keeps the CFG.
"""

from __future__ import annotations

from spirvane.analysis.blocks import bodies
from spirvane.analysis.capabilities import has_capability
from spirvane.analysis.effects import is_access_chain, is_volatile
from spirvane.edit.builder import Builder
from spirvane.edit.functions import add_local
from spirvane.grammar import op
from spirvane.grammar.enums import Capability, StorageClass
from spirvane.grammar.operands import FunctionCall
from spirvane.ir.code import TYPE_OPERAND, Instruction
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.ir.module import Module
from spirvane.optimizer.passes.legalize.descriptors import path_from_root


def copy_arguments(module: Module) -> bool:
    if has_capability(module, Capability.ADDRESSES):
        return False  # Any pointer may be passed, and the callee may keep it.
    calls = [one for function in bodies(module) for one in function.code() if one.opcode == op.FUNCTION_CALL]
    changes = [_copy_for(module, call) for call in calls]
    return any(changes)


def _copy_for(module: Module, call: Instruction) -> bool:
    arguments = dict(enumerate(call.operands[FunctionCall.ARGUMENTS :], FunctionCall.ARGUMENTS))
    local = {at: one for at, one in arguments.items() if module.type_of(one).storage_class == StorageClass.FUNCTION}
    changed = False
    for at, pointer in local.items():
        is_part = is_access_chain(module.definition(pointer).opcode) and not is_volatile(module, pointer)
        if is_part and not any(_may_overlap(module, pointer, other) for place, other in local.items() if place != at):
            assert call.next is not None
            part = add_local(module, call.block.function, module.type_of(pointer).element)
            before, after = Builder.before(module, call), Builder(module, call.block, call.location, call.next)
            before.store(part.result_id, before.load(pointer))
            after.store(pointer, after.load(part.result_id))
            module.set_operand(part, TYPE_OPERAND, module.type_of(pointer).id)  # It may have a twin.
            module.set_operand(call, at, part.result_id)
            changed = True
    return changed


def _may_overlap(module: Module, one: int, other: int) -> bool:
    (root, path), (other_root, other_path) = path_from_root(module, one), path_from_root(module, other)
    if root is not other_root:
        opcodes = {root.opcode, other_root.opcode}
        return opcodes not in ({op.VARIABLE}, {op.VARIABLE, op.FUNCTION_PARAMETER})
    steps = zip(map(module.constants.bits, path), map(module.constants.bits, other_path), strict=False)
    return all(first == second or NOT_CONSTANT in (first, second) for first, second in steps)
