"""Rewrite what an older input may hold, and the version of the result no longer allows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from spirvane.edit.builder import Builder
from spirvane.edit.values import replace_value
from spirvane.grammar import op
from spirvane.grammar.enums import Dim
from spirvane.grammar.environments import SPIRV_1_4, SPIRV_1_5, SPIRV_1_6
from spirvane.grammar.operands import BranchConditional, SampledImage, TypeImage, TypeSampledImage
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.linker.buffer_blocks import replace_buffer_blocks
from spirvane.linker.local_layouts import remove_local_layouts


def _replace_weak_exchanges(module: Module) -> None:
    for exchange in module.find_all(op.ATOMIC_COMPARE_EXCHANGE_WEAK):
        module.rewrite(exchange, op.ATOMIC_COMPARE_EXCHANGE, exchange.operands)


def _replace_less_or_greater(module: Module) -> None:
    for comparison in module.find_all(op.LESS_OR_GREATER):
        module.rewrite(comparison, op.F_ORD_NOT_EQUAL, comparison.operands)


def separate_branch_targets(module: Module) -> None:
    for branch in module.find_all(op.BRANCH_CONDITIONAL):
        if branch.operands[BranchConditional.TRUE_LABEL] == branch.operands[BranchConditional.FALSE_LABEL]:
            if branch.block.merge is None or branch.block.is_loop_header:
                module.rewrite(branch, op.BRANCH, [branch.operands[BranchConditional.TRUE_LABEL]])
            else:
                _add_detour(module, branch)


def _add_detour(module: Module, branch: Instruction) -> None:
    """A selection keeps its two ways, since code inside it may branch to its merge block."""
    header, target = branch.block, module.block(branch.operands[BranchConditional.TRUE_LABEL])
    detour = module.add_block(header.function, header)
    Builder(module, detour).branch(target)
    module.set_operand(branch, BranchConditional.FALSE_LABEL, detour.id)
    for use in module.uses(header.id):
        if use.user.opcode == op.PHI and use.user.parent is target:
            module.add_incoming(use.user, use.user.operands[use.index - 1], detour.id)


def _unwrap_texel_buffers(module: Module) -> None:
    """A texel buffer has no use for a sampler, so the image stands for the pair."""
    for declaration in module.globals.instructions():
        if declaration.opcode == op.TYPE_SAMPLED_IMAGE:
            image = module.definition(declaration.operands[TypeSampledImage.IMAGE_TYPE])
            if image.operands[TypeImage.DIM] == Dim.BUFFER:
                replace_value(module, declaration, image.result_id)
    for instruction in module.instructions():
        is_wrapping = instruction.opcode in (op.SAMPLED_IMAGE, op.IMAGE)
        if is_wrapping and module.types.get(instruction.type_id).opcode == op.TYPE_IMAGE:
            source = instruction.operands[SampledImage.IMAGE]
            if module.type_of(source).opcode == op.TYPE_IMAGE:
                module.rewrite(instruction, op.COPY_OBJECT, [source])


# Each with the first version that needs it.
_UPGRADES: Final[tuple[tuple[int, Callable[[Module], None]], ...]] = (
    (SPIRV_1_4, replace_buffer_blocks),
    (SPIRV_1_4, _replace_weak_exchanges),
    (SPIRV_1_5, remove_local_layouts),
    (SPIRV_1_6, _replace_less_or_greater),
    (SPIRV_1_6, separate_branch_targets),
    (SPIRV_1_6, _unwrap_texel_buffers),
)


def upgrade(module: Module, oldest: int) -> None:
    """Needs the inputs' types to be still apart. It may leave types that repeat, and leaves interfaces alone."""
    for version, rewrite in _UPGRADES:
        if oldest < version <= module.version:
            rewrite(module)
