"""Passes that spell an instruction as its operands now require. Both keep the CFG."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.blocks import bodies
from spirvane.edit.preamble import remove_extension, require_extension
from spirvane.grammar import kind, op
from spirvane.grammar.enums import ImageOperands, LoopControl
from spirvane.grammar.operands import LoopMerge
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module

_FORWARD_REFERENCES: Final = "SPV_KHR_relaxed_extended_instruction"
_LONGEST_SEARCH: Final = 256
_GATHERS: Final = (op.IMAGE_GATHER, op.IMAGE_DREF_GATHER, op.IMAGE_SPARSE_GATHER, op.IMAGE_SPARSE_DREF_GATHER)
_BEFORE_OFFSET: Final = ((ImageOperands.BIAS, 1), (ImageOperands.LOD, 1), (ImageOperands.GRAD, 2))  # With their words.


def fix_constant_offsets(module: Module) -> bool:
    """Vulkan takes Offset only in gathers. A compiler emits it where the offset is a parameter or a loop's counter.

    Such a loop is marked Unroll, so that the offset is constant once that is done.
    """
    changed = False
    for function in bodies(module):
        for instruction in function.code():
            # Shortcut: other instructions have no image operands.
            if instruction.info.category == "Image" and _fix_offset(module, instruction):
                changed = True
    return changed


def _fix_offset(module: Module, instruction: Instruction) -> bool:
    operands = instruction.operands.copy()
    at = instruction.kinds.find(kind.IMAGE_OPERANDS, 0, len(operands))
    if at < 0 or not operands[at] & ImageOperands.OFFSET:
        return False
    offset = operands[at + 1 + sum([words for bit, words in _BEFORE_OFFSET if operands[at] & bit])]
    if not module.definition(offset).info.is_constant:
        return instruction.opcode not in _GATHERS and _mark_loops_of(module, offset)
    operands[at] ^= ImageOperands.OFFSET | ImageOperands.CONST_OFFSET
    module.set_operands(instruction, operands)
    return True


def _mark_loops_of(module: Module, value: int) -> bool:
    changed = False
    seen = {value}
    pending = [value]
    while pending and len(seen) < _LONGEST_SEARCH:
        source = module.definition(pending.pop())
        if not source.in_block:
            continue
        merge = source.block.body_end
        is_carried = source.opcode == op.PHI and source.block.is_loop_header
        if is_carried and merge.operands[LoopMerge.LOOP_CONTROL] == LoopControl.NONE:
            module.set_operand(merge, LoopMerge.LOOP_CONTROL, LoopControl.UNROLL)
            changed = True
        pending += [operand for operand in source.ids() if operand not in seen]
        seen.update(source.ids())
    return changed


def fix_extended_opcodes(module: Module) -> bool:
    changed = refers_forward = False
    defined: set[int] = set()
    for instruction in module.instructions():
        if module.extended_set(instruction).is_non_semantic:
            is_forward = not instruction.in_block and not defined.issuperset(instruction.ids())
            refers_forward = refers_forward or is_forward
            opcode = op.EXT_INST_WITH_FORWARD_REFS_KHR if is_forward else op.EXT_INST
            if opcode != instruction.opcode:
                module.rewrite(instruction, opcode, instruction.operands.copy())
                changed = True
        defined.add(instruction.result_id)
    return (require_extension if refers_forward else remove_extension)(module, _FORWARD_REFERENCES) or changed
