"""Replace what a shader's stage lacks, as when one source serves several stages.

    OpImageSampleImplicitLod %t %uv, in a vertex shader    =>    OpImageSampleExplicitLod %t %uv Lod 0

Without neighbours, nothing varies from one to the next: derivatives are zero, and sampling takes the base level. A
barrier with nobody to wait for goes. Keeps the CFG.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from spirvane.analysis.blocks import bodies
from spirvane.analysis.calls import CallGraph
from spirvane.analysis.capabilities import has_capability
from spirvane.analysis.entry_points import EntryPoint, entry_points
from spirvane.edit.values import replace_value
from spirvane.grammar import kind, op
from spirvane.grammar.enums import Capability, ExecutionMode, ExecutionModel, ImageOperands
from spirvane.grammar.environments import SPIRV_1_3
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.legality import refuse
from spirvane.optimizer.passes.memory_model.masks import cut_at_mask, mask_words, read_mask

_EXPLICIT: Final = {
    op.IMAGE_SAMPLE_IMPLICIT_LOD: op.IMAGE_SAMPLE_EXPLICIT_LOD,
    op.IMAGE_SAMPLE_DREF_IMPLICIT_LOD: op.IMAGE_SAMPLE_DREF_EXPLICIT_LOD,
    op.IMAGE_SAMPLE_PROJ_IMPLICIT_LOD: op.IMAGE_SAMPLE_PROJ_EXPLICIT_LOD,
    op.IMAGE_SAMPLE_PROJ_DREF_IMPLICIT_LOD: op.IMAGE_SAMPLE_PROJ_DREF_EXPLICIT_LOD,
    op.IMAGE_SPARSE_SAMPLE_IMPLICIT_LOD: op.IMAGE_SPARSE_SAMPLE_EXPLICIT_LOD,
    op.IMAGE_SPARSE_SAMPLE_DREF_IMPLICIT_LOD: op.IMAGE_SPARSE_SAMPLE_DREF_EXPLICIT_LOD,
}
_WITHOUT_WORKGROUPS: Final = (
    ExecutionModel.VERTEX, ExecutionModel.TESSELLATION_EVALUATION, ExecutionModel.GEOMETRY, ExecutionModel.FRAGMENT,
)  # fmt: skip


def replace_invalid_opcodes(module: Module) -> bool:
    if has_capability(module, Capability.LINKAGE):
        return False  # Any stage may come to call its functions.
    changed = _replace(module, _has_derivatives, _takes_derivatives, _without_derivatives)
    if module.version < SPIRV_1_3:
        changed |= _replace(module, _has_barriers, lambda one: one.opcode == op.CONTROL_BARRIER, Module.erase)
    return changed


def _replace(
    module: Module,
    has_it: Callable[[EntryPoint], bool],
    needs_it: Callable[[Instruction], bool],
    do_without: Callable[[Module, Instruction], None],
) -> bool:
    """A function that nothing calls counts as called by every entry point."""
    calls, entries = CallGraph(module), entry_points(module)
    able, unable = [
        set(calls.bottom_up([module.function(entry.function_id) for entry in entries if has_it(entry) == wanted]))
        for wanted in (True, False)
    ]
    functions = [function for function in bodies(module) if function in unable or not able]
    found = [one for function in functions for one in function.code() if needs_it(one)]
    for instruction in found:
        if instruction.block.function in able:
            feature = "replacing an instruction that only some of the stages which reach it lack"
            raise refuse(module, instruction, feature, "run --inline-entry-points-exhaustive first")
        do_without(module, instruction)
    return bool(found)


def _has_barriers(entry: EntryPoint) -> bool:
    return entry.model not in _WITHOUT_WORKGROUPS


def _has_derivatives(entry: EntryPoint) -> bool:
    groups = (ExecutionMode.DERIVATIVE_GROUP_QUADS_KHR, ExecutionMode.DERIVATIVE_GROUP_LINEAR_KHR)
    return entry.model == ExecutionModel.FRAGMENT or any(map(entry.has_mode, groups))


def _takes_derivatives(instruction: Instruction) -> bool:
    return instruction.info.category == "Derivative" or instruction.opcode in (*_EXPLICIT, op.IMAGE_QUERY_LOD)


def _without_derivatives(module: Module, instruction: Instruction) -> None:
    if instruction.opcode not in _EXPLICIT:
        replace_value(module, instruction, module.constants.zero(module.types.get(instruction.type_id)))
        return
    head, words = cut_at_mask(instruction, kind.IMAGE_OPERANDS)
    bits, _ = read_mask(kind.IMAGE_OPERANDS, words)
    bits.pop(ImageOperands.BIAS, None)
    bits[ImageOperands.LOD] = bits.pop(ImageOperands.MIN_LOD, []) or [module.constants.zero(module.types.floating(32))]
    module.rewrite(instruction, _EXPLICIT[instruction.opcode], head + mask_words(bits))
