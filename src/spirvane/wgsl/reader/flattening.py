"""Give a workgroup array one dimension if specialization constants size the inner ones.

    shared float tile[ROWS][COLUMNS];  tile[y][x]    =>    shared float tile[ROWS * COLUMNS];  tile[y * COLUMNS + x]

WGSL lets only the outermost length be an override. It edits the module, before anything of it is read.
"""

from __future__ import annotations

from spirvane.grammar import op
from spirvane.grammar.enums import StorageClass
from spirvane.grammar.operands import AccessChain, TypeArray, Variable
from spirvane.ir.code import TYPE_OPERAND, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type


def flatten_array(module: Module, variable: Instruction) -> None:
    """Unless some use takes more than an element."""
    levels = _levels(module.type_of(variable.result_id).element)
    lengths = [level.definition.operands[TypeArray.LENGTH] for level in levels]
    end = AccessChain.INDEXES + len(levels)
    chains = [user for user in module.users(variable.result_id) if not _is_mention(module, user)]
    if len(variable.operands) > Variable.INITIALIZER or not all(
        chain.opcode in (op.ACCESS_CHAIN, op.IN_BOUNDS_ACCESS_CHAIN)
        and len(chain.operands) >= end
        and all(module.type_of(number).width == 32 for number in chain.operands[AccessChain.INDEXES : end] + lengths)
        for chain in chains
    ):
        return
    integer = module.type_of(lengths[0]).id

    def before(anchor: Instruction, opcode: int, type_id: int, operands: list[int]) -> int:
        return module.insert_before(anchor, module.create(opcode, type_id, operands)).result_id

    total = lengths[0]
    for length in lengths[1:]:
        total = before(variable, op.SPEC_CONSTANT_OP, integer, [op.I_MUL, total, length])
    array = before(variable, op.TYPE_ARRAY, 0, [levels[-1].element.id, total])
    module.set_operand(variable, TYPE_OPERAND, before(variable, op.TYPE_POINTER, 0, [StorageClass.WORKGROUP, array]))
    for chain in chains:
        index, *inner = chain.operands[AccessChain.INDEXES : end]
        for length, step in zip(lengths[1:], inner, strict=True):
            index = before(chain, op.I_ADD, integer, [before(chain, op.I_MUL, integer, [index, length]), step])
        module.set_operands(chain, [variable.result_id, index, *chain.operands[end:]])


def _levels(array: Type) -> list[Type]:
    """Down to the last whose length is not known."""
    levels = []
    while array.is_array:
        levels.append(array)
        array = array.element
    while levels[-1].count:
        levels.pop()
    return levels


def _is_mention(module: Module, user: Instruction) -> bool:
    return user.opcode == op.ENTRY_POINT or (user.opcode == op.EXT_INST and module.extended_set(user).is_non_semantic)
