"""Lay out one struct afresh by a rule, leaving only the padding that the rule needs.

    struct { float a: Offset 0; vec2 b: Offset 32 }, by std430    =>    struct { a: Offset 0; b: Offset 8 }

The strides of its arrays and matrices, and the structs inside it, follow the same rule.
"""

from __future__ import annotations

from functools import partial
from typing import Final

from spirvane.analysis.packing import HLSL, SCALAR, STD140, STD430, Packer, Rule
from spirvane.analysis.variables import any_member_has, is_block
from spirvane.edit.annotations import decorate, undecorate
from spirvane.errors import SpirvError
from spirvane.grammar.enums import Decoration
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.optimizer.legality import refuse

# The longer names allow offsets of the author's own in a source language, and pack alike.
_RULES: Final = {
    "std140": STD140, "std140EnhancedLayout": STD140, "std430": STD430, "std430EnhancedLayout": STD430,
    "scalar": SCALAR, "scalarEnhancedLayout": SCALAR, "hlslCbuffer": HLSL, "hlslCbufferPackOffset": HLSL,
}  # fmt: skip


def parse_request(text: str) -> tuple[str, Rule]:
    name, _, rule = text.rpartition(":")
    if not name or rule not in _RULES:
        raise ValueError(f"expected the name of a struct, a colon, and one of {', '.join(_RULES)}")
    return name, _RULES[rule]


def pack_struct(module: Module, request: tuple[str, Rule]) -> bool:
    name, rule = request
    declared = [module.types.get(one.result_id) for one in module.globals.instructions() if one.info.is_type]
    laid_out = [one for one in declared if any_member_has(module, one, Decoration.OFFSET)]
    named = {struct for struct in laid_out if module.annotations.name(struct.id) == name}
    if not named:
        raise SpirvError(f"--struct-packing found no struct with offsets that is called {name!r}")
    inside = _with_parts(named)
    packer = Packer(module, rule, partial(refuse, module))
    for struct in declared:  # Parts come before wholes.
        # Shortcut: without `struct.is_struct` there are no members to place.
        if struct.is_struct and struct in inside:
            packer.pack(struct)
    changes = {place: value for place, value in packer.stated.items() if module.annotations.value(*place) != value}
    # Implied: what has a stride and not `one.is_array` is a pointer, which has no parts.
    strided = [one for one in declared if one.is_array and module.annotations.has(one.id, Decoration.ARRAY_STRIDE)]
    others = {one for one in laid_out if one not in inside or (one not in named and is_block(module, one))}
    elsewhere = _with_parts(others | {array for array in strided if array not in inside})
    for target, _, _ in changes:
        changed = module.types.get(target)
        if changed in elsewhere:
            feature = "packing a type that is also part of another layout"
            raise refuse(module, changed.definition, feature, "name the block that holds it, and share no type with it")
    for (target, decoration, member), value in changes.items():
        undecorate(module, target, decoration, member)
        decorate(module, target, decoration, [value], member)
    return bool(changes)


def _with_parts(outer: set[Type]) -> set[Type]:
    found: set[Type] = set()
    pending = list(outer)
    while pending:
        part = pending.pop()
        if part not in found:
            found.add(part)
            pending += [part.element] if part.is_array else part.members
    return found
