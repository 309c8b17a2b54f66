"""Which operands may be any value of their type, rather than a constant or a particular instruction."""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.blocks import place_of_use
from spirvane.analysis.effects import is_access_chain
from spirvane.analysis.pointers import is_interpolation
from spirvane.analysis.variables import is_buffer_class
from spirvane.fuzzer.context import Context
from spirvane.grammar import op
from spirvane.grammar.enums import Dim, StorageClass
from spirvane.grammar.operands import AccessChain, ImageRead, TypeImage
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module

_COMPUTING: Final = ("Arithmetic", "Bit", "Composite", "Conversion", "Relational_and_Logical")
_LAST_CORE_OPCODE: Final = op.PTR_DIFF
_ONE_FREE_OPERAND: Final = {
    op.STORE: 1, op.BRANCH_CONDITIONAL: 0, op.SWITCH: 0, op.RETURN_VALUE: 0, op.IMAGE_SAMPLE_IMPLICIT_LOD: 1,
    op.IMAGE_SAMPLE_EXPLICIT_LOD: 1, op.IMAGE_FETCH: 1, op.IMAGE_READ: 1, op.IMAGE_WRITE: 2, op.ATOMIC_STORE: 3,
    op.ATOMIC_EXCHANGE: 3, op.ATOMIC_I_ADD: 3, op.ATOMIC_I_SUB: 3, op.ATOMIC_S_MIN: 3, op.ATOMIC_U_MIN: 3,
    op.ATOMIC_S_MAX: 3, op.ATOMIC_U_MAX: 3, op.ATOMIC_AND: 3, op.ATOMIC_OR: 3, op.ATOMIC_XOR: 3,
}  # fmt: skip


@final
class Operand:
    """One use of a plain value. Code that makes a stand-in for it goes before `place`."""

    def __init__(self, module: Module, user: Instruction, index: int) -> None:
        self.user = user
        self.index = index
        self.value = user.operands[index]
        self.type = module.type_of(self.value)
        self.place = place_of_use(module, user, index)


def is_computation(module: Module, instruction: Instruction) -> bool:
    """Whether it is core arithmetic in the wide sense, or mathematics from GLSL.std.450."""
    if instruction.opcode == op.EXT_INST:
        return module.extended_set(instruction).is_glsl and not is_interpolation(module, instruction)
    return instruction.opcode <= _LAST_CORE_OPCODE and instruction.info.category in _COMPUTING


def is_replaceable(cx: Context, user: Instruction, index: int, classes: int) -> bool:
    if not 0 <= index < len(user.operands) or not user.is_id(index) or not cx.sort_of(user.operands[index]) & classes:
        return False
    if user.opcode == op.PHI:
        return user.operands[index + 1] not in cx.facts.unreachable
    if is_access_chain(user.opcode):
        return _is_free_index(cx.module, user, index)
    if user.opcode == op.FUNCTION_CALL or is_computation(cx.module, user):
        return True
    if (
        user.opcode == op.IMAGE_READ
        and cx.module.type_of(user.operands[ImageRead.IMAGE]).definition.operands[TypeImage.DIM] == Dim.SUBPASS_DATA
    ):
        return False  # Its coordinate must be a constant.
    return _ONE_FREE_OPERAND.get(user.opcode, -1) == index


def _is_free_index(module: Module, chain: Instruction, index: int) -> bool:
    """Members are chosen by constants, and choosing among descriptors or interface variables has its own rules."""
    base = module.type_of(chain.operands[AccessChain.BASE])
    is_local = base.storage_class in (StorageClass.FUNCTION, StorageClass.PRIVATE, StorageClass.WORKGROUP)
    is_buffer = is_buffer_class(base.storage_class)
    part = base.element
    is_inside_block = False
    for at in range(1, index):
        is_inside_block = is_inside_block or part.is_struct
        part = part.child(module.constants.bits(chain.operands[at]))
    return part.is_composite and not part.is_struct and (is_local or (is_buffer and is_inside_block))
