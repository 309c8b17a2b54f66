"""A negative index into logical memory is invalid if it is a constant, even in code that never runs.

Any pass that learns a value can make one. So passes need not care, and the driver hides them behind copies afterwards.
"""

from __future__ import annotations

from spirvane.edit.builder import Builder
from spirvane.grammar import op
from spirvane.grammar.enums import AddressingModel, StorageClass
from spirvane.grammar.operands import OpMemoryModel
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module


def hide_negative_indices(module: Module) -> None:
    model = module.memory_model.first
    physical = (AddressingModel.PHYSICAL32, AddressingModel.PHYSICAL64)
    # Implied: no valid module's `model is None`.
    if model is None or model.operands[OpMemoryModel.ADDRESSING_MODEL] in physical:
        return
    for constant in module.globals.instructions():
        index = module.types.get(constant.type_id)
        if constant.opcode == op.CONSTANT and index.is_signed and constant.operands[-1] >> 31:
            for use in module.uses(constant.result_id):
                if _is_logical_index(module, use.user, use.index):
                    copy = Builder.before(module, use.user).value(op.COPY_OBJECT, index, [constant.result_id])
                    module.set_operand(use.user, use.index, copy)


def _is_logical_index(module: Module, user: Instruction, position: int) -> bool:
    name = user.info.name
    if not name.endswith(("AccessChain", "AccessChainKHR")):
        return False
    first = 1 + int("Untyped" in name) + int("Ptr" in name)  # After the base, its type and the element.
    return position >= first and module.types.get(user.type_id).storage_class != StorageClass.PHYSICAL_STORAGE_BUFFER
