"""Move resources to other descriptor sets and bindings."""

from __future__ import annotations

from spirvane.analysis.calls import CallGraph
from spirvane.analysis.entry_points import entry_points, variables_used
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration
from spirvane.grammar.operands import Decorate
from spirvane.ir.annotations import ABSENT
from spirvane.ir.module import Module
from spirvane.optimizer.options import whole_number


def parse_set_pair(text: str) -> tuple[int, int]:
    old, colon, new = text.partition(":")
    if not colon or max(whole_number(old), whole_number(new)) >> 32:
        raise ValueError("expected two descriptor sets, as in 0:2")
    return int(old), int(new)


def switch_descriptor_set(module: Module, pair: tuple[int, int]) -> bool:
    changed = False
    for decoration in module.decorations.instructions():
        wanted = [Decoration.DESCRIPTOR_SET, pair[0]]
        if decoration.opcode == op.DECORATE and decoration.operands[Decorate.DECORATION :] == wanted:
            module.set_operand(decoration, Decorate.PARAMETERS, pair[1])
            changed = True
    return changed


def resolve_binding_conflicts(module: Module) -> bool:
    """Move a sampler that shares its binding with an image to the next one, and push later bindings along.

    Only resources that one entry point uses together can conflict. Other resources that share a binding
    are meant as aliases, and stay together.
    """
    calls, annotations = CallGraph(module), module.annotations
    used_by: dict[int, list[int]] = {}
    for number, entry in enumerate(entry_points(module)):
        for variable in variables_used(module, calls, module.function(entry.function_id)):
            used_by.setdefault(variable.result_id, []).append(number)

    slots: dict[tuple[int, int, bool], list[int]] = {}
    for resource in used_by:
        group = annotations.value(resource, Decoration.DESCRIPTOR_SET)
        binding = annotations.value(resource, Decoration.BINDING)
        if ABSENT not in (group, binding):
            is_sampler = module.type_of(resource).element.without_arrays().opcode == op.TYPE_SAMPLER
            slots.setdefault((group, binding, is_sampler), []).append(resource)

    changed = False
    next_free: dict[tuple[int, int], int] = {}  # By entry point and set.
    for (group, binding, _), resources in sorted(slots.items()):
        taken: dict[tuple[int, int], int] = {}
        for resource in resources:
            places = [(number, group) for number in used_by[resource]]
            moved = max([binding] + [next_free.get(place, 0) for place in places])
            for place in places:
                taken[place] = max(taken.get(place, 0), moved + 1)
            applied = annotations.find(resource, Decoration.BINDING)
            if applied is not None and moved != binding:  # Implied: it has a binding, so `applied is not None`.
                module.set_operand(applied.instruction, Decorate.PARAMETERS, moved)
                changed = True
        next_free.update(taken)
    return changed
