"""The offsets and strides that a rule such as std430 gives a struct, with only the padding that it needs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, NamedTuple, final

from spirvane.analysis.layout import Field, Layouts, scalar_bytes
from spirvane.analysis.variables import is_block
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration
from spirvane.ir.annotations import WHOLE
from spirvane.ir.module import Module
from spirvane.ir.types import Type

_ROW: Final = 16  # In bytes.


class Rule(NamedTuple):
    aligns_vectors: bool  # To two or four scalars. Then aggregates also keep the padding at their ends.
    least_aggregate: int  # The alignment of any array, matrix or struct. Nothing smaller may straddle it.


STD140: Final = Rule(True, _ROW)
STD430: Final = Rule(True, 1)
SCALAR: Final = Rule(False, 1)
HLSL: Final = Rule(False, _ROW)


def _round_up(value: int, alignment: int) -> int:
    return -(-value // alignment) * alignment


@final
class Packer:
    def __init__(self, module: Module, rule: Rule, refuse: Callable[..., Exception]) -> None:
        """`refuse` makes the error from the declaration that cannot be packed, the reason, and any advice."""
        self._refuse = refuse
        self._module = module
        self._rule = rule
        self._layouts = Layouts(module)
        self._structs: dict[Type, tuple[int, int]] = {}  # The alignment and size of each, as of all else here.
        self.stated: dict[tuple[int, int, int], int] = {}  # By target, decoration and member.

    def pack(self, struct: Type) -> None:
        """The structs inside it must have been packed."""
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
            raise self._refuse(target.definition, "packing a struct of more than 4 GiB")
        if self.stated.setdefault((target.id, decoration, member), value) != value:
            raise self._refuse(target.definition, "packing an array type of both row and column major matrices")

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
                raise self._refuse(array.definition, feature, "run --freeze-spec-const first")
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
