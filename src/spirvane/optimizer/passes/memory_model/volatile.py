"""Make volatile the built-in inputs that can change while a shader runs, as Vulkan requires.

    OpDecorate %id BuiltIn SubgroupLocalInvocationId    =>    OpDecorate %id Volatile, in a ray tracing stage

The Vulkan memory model has no such decoration, so there each load that those stages reach is marked. Keeps the CFG.
"""

from __future__ import annotations

from typing import Final

from spirvane.analysis.calls import CallGraph
from spirvane.analysis.capabilities import has_capability
from spirvane.analysis.entry_points import entry_points
from spirvane.analysis.variables import stored_type
from spirvane.edit.annotations import decorate
from spirvane.grammar import kind, op
from spirvane.grammar.enums import BuiltIn, Capability, Decoration, ExecutionModel, MemoryAccess
from spirvane.grammar.environments import SPIRV_1_6
from spirvane.ir.code import Function
from spirvane.ir.module import Module
from spirvane.optimizer.passes.memory_model.masks import add_bits, add_bits_to_copy

# Tracing a ray or calling a shader may move an invocation to another subgroup.
_OF_SUBGROUP: Final = frozenset([
    BuiltIn.SMIDNV, BuiltIn.WARP_IDNV, BuiltIn.SUBGROUP_SIZE, BuiltIn.SUBGROUP_LOCAL_INVOCATION_ID,
    BuiltIn.SUBGROUP_EQ_MASK, BuiltIn.SUBGROUP_GE_MASK, BuiltIn.SUBGROUP_GT_MASK, BuiltIn.SUBGROUP_LE_MASK,
    BuiltIn.SUBGROUP_LT_MASK,
])  # fmt: skip
_CHANGING: Final = {
    ExecutionModel.RAY_GENERATION_KHR: _OF_SUBGROUP,
    ExecutionModel.CLOSEST_HIT_KHR: _OF_SUBGROUP,
    ExecutionModel.MISS_KHR: _OF_SUBGROUP,
    ExecutionModel.CALLABLE_KHR: _OF_SUBGROUP,
    ExecutionModel.INTERSECTION_KHR: _OF_SUBGROUP | {BuiltIn.RAY_TMAX_KHR},
}


def spread_volatile(module: Module) -> bool:
    changing = _CHANGING.copy()
    if module.version >= SPIRV_1_6:
        changing[ExecutionModel.FRAGMENT] = frozenset([BuiltIn.HELPER_INVOCATION])
    stages: dict[int, int] = {}  # For each variable, a bit for each entry point in which it may change.
    roots: dict[Function, int] = {}
    for number, entry in enumerate(entry_points(module)):
        function = module.function(entry.function_id)
        roots[function] = roots.get(function, 0) | 1 << number
        for variable in entry.interface():
            if not _built_ins(module, variable).isdisjoint(changing.get(entry.model, ())):
                stages[variable] = stages.get(variable, 0) | 1 << number
    if has_capability(module, Capability.VULKAN_MEMORY_MODEL):
        reaching = CallGraph(module).from_callers(roots)
        changes = [_mark_reads(module, variable, entries, reaching) for variable, entries in stages.items()]
        return any(changes)
    unmarked = [variable for variable in stages if not module.annotations.has(variable, Decoration.VOLATILE)]
    for variable in unmarked:
        decorate(module, variable, Decoration.VOLATILE, [])
    return bool(unmarked)


def _built_ins(module: Module, variable: int) -> set[int]:
    annotations, held = module.annotations, stored_type(module, module.definition(variable))
    decorations = annotations.decorations(variable) + annotations.member_decorations(held.id)
    return {applied.value for applied in decorations if applied.decoration == Decoration.BUILT_IN}


def _mark_reads(module: Module, variable: int, entries: int, reaching: dict[Function, int]) -> bool:
    changed = False
    seen = {variable}
    pending = [variable]
    while pending:
        for user in module.users(pending.pop()):
            if not user.in_block or not reaching[user.block.function] & entries:
                continue
            if user.opcode == op.LOAD:
                changed |= add_bits(module, user, kind.MEMORY_ACCESS, {MemoryAccess.VOLATILE: []})
            elif user.opcode == op.COPY_MEMORY:
                changed |= add_bits_to_copy(module, user, {}, {MemoryAccess.VOLATILE: []})
            # Shortcut: no load goes through anything else, and each is followed once.
            elif module.types.get(user.type_id).is_pointer and user.result_id not in seen:
                seen.add(user.result_id)
                pending.append(user.result_id)
    return changed
