"""Replace each Input or Output array or matrix that has a Location with one variable for each scalar or vector.

    layout(location = 2) in mat2 m[2];    =>    four vec2, at locations 2 to 5

A variable that its stage arrays by vertex keeps that outermost array. Structs inside an array are split too.
"""

from __future__ import annotations

from typing import Final

from spirvane.analysis.capabilities import enabled_capabilities
from spirvane.analysis.entry_points import EntryPoint, entry_points
from spirvane.analysis.interface import is_per_vertex, location_count
from spirvane.analysis.layout import scalar_bytes, states_matrix_layout
from spirvane.analysis.leaves import Leaf, Shapes
from spirvane.analysis.variables import is_stage_class
from spirvane.edit.annotations import decorate, undecorate
from spirvane.edit.debug import erase_all
from spirvane.edit.declarations import add_sibling, replace_in_interfaces
from spirvane.errors import Unsupported
from spirvane.grammar import op
from spirvane.grammar.enums import Capability, Decoration
from spirvane.grammar.operands import TypeArray, Variable
from spirvane.ir.annotations import ABSENT
from spirvane.ir.code import NO_ID, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.optimizer.passes.interface.splitting import Splitter
from spirvane.optimizer.passes.simplify.folding import constant_part
from spirvane.optimizer.passes.simplify.simplifier import simplify_uses

_MOST_LEAVES: Final = 4096  # No device has so many locations.

# The members of a struct with one of these are placed one by one, and cannot follow on from the variable.
_PLACEMENTS: Final = (Decoration.LOCATION, Decoration.BUILT_IN, Decoration.OFFSET, Decoration.PER_VIEW_NV)


def split_interface_variables(module: Module) -> bool:
    listed_by: dict[int, list[EntryPoint]] = {}
    for entry in entry_points(module):
        for listed in entry.interface():
            if _is_candidate(module, module.definition(listed)):
                listed_by.setdefault(listed, []).append(entry)
    arrayed = {listed: _is_per_vertex_in_all(module, listed, entries) for listed, entries in listed_by.items()}

    shapes = Shapes(module, lambda composite: not composite.is_vector)
    capabilities = enabled_capabilities(module)
    successors: dict[int, list[int]] = {}
    for listed, is_arrayed in arrayed.items():
        splitter = Splitter(module, shapes, module.definition(listed), is_arrayed)
        if _can_split(splitter, capabilities):
            successors[listed] = _split(splitter)
    replace_in_interfaces(module, successors)
    erase_all(module, [module.definition(listed) for listed in successors])
    return bool(successors)


def _is_candidate(module: Module, variable: Instruction) -> bool:
    pointee, annotations = module.types.get(variable.type_id).element, module.annotations
    return (
        is_stage_class(variable.operands[Variable.STORAGE_CLASS])
        and (pointee.is_array or pointee.is_matrix)  # Shortcut: _can_split asks again.
        and annotations.has(variable.result_id, Decoration.LOCATION)
        and not annotations.has(variable.result_id, Decoration.BUILT_IN)
        and not annotations.has(variable.result_id, Decoration.PER_VIEW_NV)
    )


def _is_per_vertex_in_all(module: Module, variable: int, entries: list[EntryPoint]) -> bool:
    arraying = [entry for entry in entries if is_per_vertex(module, module.definition(variable), entry.model)]
    if 0 < len(arraying) < len(entries):
        other = next(entry for entry in entries if entry not in arraying)
        name = module.annotations.name(variable)
        raise Unsupported(
            "splitting a variable that is per-vertex for only some entry points",
            f"%{name or variable} is per-vertex for {arraying[0].stage} entry point {arraying[0].name!r},"
            f" but not for {other.stage} entry point {other.name!r}",
            "give each stage its own variable",
        )
    return bool(arraying)


def _can_split(splitter: Splitter, capabilities: set[int]) -> bool:
    module, whole = splitter.module, splitter.whole
    if not (whole.is_array or whole.is_matrix) or splitter.shapes.count(whole) > _MOST_LEAVES:
        return False
    for leaf in splitter.shapes.leaves(whole):
        scalar = leaf.type.scalar
        if not scalar.is_scalar or any(one in _PLACEMENTS for one, _ in _member_decorations(module, whole, leaf)):
            return False
        arithmetic = Capability.FLOAT16 if scalar.is_float else Capability.INT16
        if splitter.indirect and scalar.width == 16 and arithmetic not in capabilities:
            return False  # Such values may be loaded and stored, but not selected or put together.
        if len(splitter.variable.operands) > Variable.INITIALIZER and not _initializer(splitter, leaf):
            return False
    return splitter.is_possible()


def _split(splitter: Splitter) -> list[int]:
    module, original = splitter.module, splitter.variable
    location = module.annotations.value(original.result_id, Decoration.LOCATION)
    offset = module.annotations.value(original.result_id, Decoration.OFFSET)  # For transform feedback.
    variables = []
    for leaf in splitter.shapes.leaves(splitter.whole):
        initializer = _initializer(splitter, leaf) if len(original.operands) > Variable.INITIALIZER else NO_ID
        variable = add_sibling(module, original, _pointee(splitter, leaf), initializer)
        variables.append(variable)
        for decoration, parameters in _member_decorations(module, splitter.whole, leaf):
            if not states_matrix_layout(decoration) and not module.annotations.has(variable, decoration):
                decorate(module, variable, decoration, parameters)
        _redecorate(module, variable, Decoration.LOCATION, location)
        location += location_count(leaf.type.width, leaf.type.lanes)
        if offset != ABSENT:
            size = scalar_bytes(leaf.type.scalar)
            offset += -offset % size
            _redecorate(module, variable, Decoration.OFFSET, offset)
            offset += size * leaf.type.lanes
    splitter.split(lambda position, _: variables[position])
    simplify_uses(module, splitter.rebuilt)
    return variables


def _pointee(splitter: Splitter, leaf: Leaf) -> Type:
    outer, types = splitter.pointee, splitter.module.types
    if outer is splitter.whole:
        return leaf.type
    return types.declare(outer.opcode, [leaf.type.id, *outer.definition.operands[TypeArray.LENGTH :]])


def _initializer(splitter: Splitter, leaf: Leaf) -> int:
    """NO_ID if specialization decides it."""
    module, whole = splitter.module, splitter.variable.operands[Variable.INITIALIZER]
    if module.definition(whole).opcode == op.CONSTANT_NULL:
        return module.constants.zero(_pointee(splitter, leaf))
    if splitter.pointee is splitter.whole:
        return constant_part(module, whole, leaf.path)
    parts = [constant_part(module, whole, [vertex, *leaf.path]) for vertex in range(splitter.pointee.count)]
    is_fixed = bool(parts) and all(module.constants.is_fixed(part) for part in parts)
    return module.constants.composite(_pointee(splitter, leaf), parts) if is_fixed else NO_ID


def _member_decorations(module: Module, whole: Type, leaf: Leaf) -> list[tuple[int, list[int]]]:
    """Those of the struct members on the way to a leaf, with their parameters."""
    found = []
    for index in leaf.path:
        for applied in module.annotations.decorations(whole.id, index):
            if applied.instruction.opcode == op.MEMBER_DECORATE:
                found.append((applied.decoration, applied.parameters))
        whole = whole.child(index)
    return found


def _redecorate(module: Module, variable: int, decoration: int, value: int) -> None:
    undecorate(module, variable, decoration)
    decorate(module, variable, decoration, [value])
