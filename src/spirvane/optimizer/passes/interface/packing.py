"""Lay out one struct afresh by a rule, leaving only the padding that the rule needs.

    struct { float a: Offset 0; vec2 b: Offset 32 }, by std430    =>    struct { a: Offset 0; b: Offset 8 }

The strides of its arrays and matrices, and the structs inside it, follow the same rule.
"""

from __future__ import annotations

from typing import Final, NamedTuple, final

from spirvane.analysis.layout import Field, Layouts, scalar_bytes
from spirvane.analysis.variables import any_member_has, is_block
from spirvane.edit.annotations import decorate, undecorate
from spirvane.errors import UsageError
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration
from spirvane.ir.annotations import WHOLE
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.optimizer.legality import refuse

_ROW: Final = 16  # In bytes.


class Rule(NamedTuple):
    aligns_vectors: bool  # To two or four scalars. Then aggregates also keep the padding at their ends.
    least_aggregate: int  # The alignment of any array, matrix or struct. Nothing smaller may straddle it.


_STD140: Final = Rule(True, _ROW)
_STD430: Final = Rule(True, 1)
_SCALAR: Final = Rule(False, 1)
_HLSL: Final = Rule(False, _ROW)
# The longer names allow offsets of the author's own in a source language, and pack alike.
_RULES: Final = {
    "std140": _STD140, "std140EnhancedLayout": _STD140, "std430": _STD430, "std430EnhancedLayout": _STD430,
    "scalar": _SCALAR, "scalarEnhancedLayout": _SCALAR, "hlslCbuffer": _HLSL, "hlslCbufferPackOffset": _HLSL,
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
        raise UsageError(f"--struct-packing found no struct with offsets that is called {name!r}")
    inside = _with_parts(named)
    packer = _Packer(module, rule)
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


def _round_up(value: int, alignment: int) -> int:
    return -(-value // alignment) * alignment


@final
class _Packer:
    def __init__(self, module: Module, rule: Rule) -> None:
        self._module = module
        self._rule = rule
        self._layouts = Layouts(module)
        self._structs: dict[Type, tuple[int, int]] = {}  # The alignment and size of each, as of all else here.
        self.stated: dict[tuple[int, int, int], int] = {}  # By target, decoration and member.

    def pack(self, struct: Type) -> None:
        end, widest = 0, self._rule.least_aggregate
        for field in self._layouts.fields(struct):
            alignment, size = self._measure(field)
            offset, row = _round_up(end, alignment), self._rule.least_aggregate
            if offset % row + size > row:
                offset = _round_up(offset, row)
            self._state(struct, Decoration.OFFSET, field.index, offset)
            end, widest = offset + size, max(widest, alignment)
        self._structs[struct] = widest, _round_up(end, widest) if self._rule.aligns_vectors else end

    def _state(self, target: Type, decoration: int, member: int, value: int) -> None:
        if value >> 32:
            raise refuse(self._module, target.definition, "packing a struct of more than 4 GiB")
        if self.stated.setdefault((target.id, decoration, member), value) != value:
            raise refuse(self._module, target.definition, "packing an array type of both row and column major matrices")

    def _measure(self, field: Field) -> tuple[int, int]:
        leaf = field.leaf
        if leaf.is_struct:
            alignment, size = self._structs[leaf]
        elif leaf.is_matrix:
            lanes, count = leaf.element.count, leaf.count
            if field.order == Decoration.ROW_MAJOR:
                lanes, count = count, lanes
            alignment, size, stride = self._repeated(*self._vector(leaf.scalar, lanes), count)
            self._state(field.struct, Decoration.MATRIX_STRIDE, field.index, stride)
        else:
            alignment, size = self._vector(leaf.scalar, leaf.lanes)
        arrays = [field.type]
        while arrays[-1].is_array:
            arrays.append(arrays[-1].element)
        for array in reversed(arrays[:-1]):
            is_last = array is field.type and field.index == field.struct.count - 1
            if (
                array.opcode == op.TYPE_ARRAY
                and not array.count
                and not (is_last and is_block(self._module, field.struct))
            ):
                feature = "packing what follows an array of specialized length"
                raise refuse(self._module, array.definition, feature, "run --freeze-spec-const first")
            alignment, size, stride = self._repeated(alignment, size, max(array.count, 1))
            self._state(array, Decoration.ARRAY_STRIDE, WHOLE, stride)
        return alignment, size

    def _vector(self, scalar: Type, lanes: int) -> tuple[int, int]:
        size = scalar_bytes(scalar)
        return size * (lanes if lanes < 3 else 4) if self._rule.aligns_vectors else size, size * lanes

    def _repeated(self, alignment: int, size: int, count: int) -> tuple[int, int, int]:
        """With the stride."""
        alignment = max(alignment, self._rule.least_aggregate)
        stride = _round_up(size, alignment)
        return alignment, stride * (count - 1) + (stride if self._rule.aligns_vectors else size), stride
