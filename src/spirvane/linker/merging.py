"""Merge the declarations that several inputs each had a copy of."""

from __future__ import annotations

from spirvane.analysis.declarations import types_that_hosts_see
from spirvane.edit.cloning import clone
from spirvane.edit.duplicates import Names, find_originals, merge_declarations, merge_repeats, names_to_keep
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.grammar.operands import Variable
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module


def merge_inputs(module: Module, wanted: list[tuple[int, int]], apart: set[int]) -> None:
    """`wanted` holds the pairs of types that must become one, if they differ only in names. `apart` never merge."""
    merge_repeats(module, [module.capabilities, module.extensions, module.imports, module.memory_model])
    candidates = [
        one for one in module.globals.instructions() if _is_mergeable(module, one) and one.result_id not in apart
    ]
    names = names_to_keep(module)
    if wanted:
        _agree_on_names(module, _counterparts(module, wanted, find_originals(module, candidates, {})), names)
    merge_declarations(module, candidates, names)


def _is_mergeable(module: Module, declaration: Instruction) -> bool:
    annotations, opcode = module.annotations, declaration.opcode
    if opcode == op.VARIABLE:
        is_input = declaration.operands[Variable.STORAGE_CLASS] == StorageClass.INPUT
        return is_input and annotations.has(declaration.result_id, Decoration.BUILT_IN)
    if opcode in (op.SPEC_CONSTANT, op.SPEC_CONSTANT_TRUE, op.SPEC_CONSTANT_FALSE):
        return annotations.has(declaration.result_id, Decoration.SPEC_ID)
    return declaration.info.is_type or declaration.info.is_constant or opcode == op.UNDEF


def _counterparts(module: Module, wanted: list[tuple[int, int]], shapes: dict[int, int]) -> dict[int, set[int]]:
    """For each declaration, those that it must merge with so that the wanted pairs do."""
    found: dict[int, set[int]] = {}
    pending = wanted.copy()
    while pending:
        one, other = pending.pop()
        if shapes.get(one, one) == shapes.get(other, other) and other not in found.get(one, ()):
            found.setdefault(one, set()).add(other)
            found.setdefault(other, set()).add(one)
            first, second = module.definition(one), module.definition(other)
            pending += zip([first.type_id, *first.ids()], [second.type_id, *second.ids()], strict=True)
    return found


def _agree_on_names(module: Module, counterparts: dict[int, set[int]], names: Names) -> None:
    """The names that a host can see win, and after those the earliest."""
    seen = types_that_hosts_see(module)
    named = [target for target in names if target in counterparts]
    settled: set[int] = set()
    for winner in sorted(named, key=lambda target: (not any(names[target]), target not in seen)):
        pending = [winner]
        while pending:
            target = pending.pop()
            if target not in settled:
                settled.add(target)
                pending += sorted(counterparts[target])
                if target != winner:
                    names[target] = names[winner]
                    _copy_names(module, winner, target)


def _copy_names(module: Module, source: int, target: int) -> None:
    for annotation in module.annotations.about(target):
        if annotation.parent is module.names:
            module.erase(annotation)
    for annotation in module.annotations.about(source):
        if annotation.parent is module.names:
            module.append(module.names, clone(annotation, {source: target}))
