"""Follow a number to a part of a variable that keeps its type.

load (offset, 1), where 1 is struct { float a; vec2 b[8]; }    =>    load &b[(offset - 8) / 8]
"""

from __future__ import annotations

from typing import Final, NamedTuple

from spirvane.analysis.layout import Layout
from spirvane.edit.builder import Builder
from spirvane.errors import Unsupported
from spirvane.grammar import op
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.wgsl.pointers.chains import (
    OFFSET,
    VARIABLE,
    Chain,
    Root,
    apply,
    element_of,
    half,
    is_buffer_array,
    is_within,
)

_MOST_PARTS: Final = 10_000
_ENDLESS: Final = 1 << 32


class Part(NamedTuple):
    """All the parts of a variable that one path reaches, with any indices."""

    root: Root
    steps: tuple[tuple[Layout, int], ...]  # Each composite, and its member if it is a struct.

    def holds(self, builder: Builder, chain: Chain) -> int:
        condition = is_within(builder, half(builder, chain.base, VARIABLE), self.root.first, self.root.extent)
        for (layout, member), offset in zip(self.steps, self._offsets(builder, chain), strict=True):
            if layout.type.is_struct and layout.count > 1:
                start = layout.offsets[member]
                end = min([other for other in layout.offsets if other > start], default=_ENDLESS)
                condition = builder.like(op.LOGICAL_AND, [condition, is_within(builder, offset, start, end - start)])
        return condition

    def access(self, builder: Builder, user: Instruction, at: int, chain: Chain) -> int:
        """Do what the user does, with its operand `at` pointing here."""
        indices = element_of(builder, self.root, half(builder, chain.base, VARIABLE))
        for (layout, member), offset in zip(self.steps, self._offsets(builder, chain), strict=True):
            is_struct = layout.type.is_struct
            indices.append(
                builder.module.constants.uint(member) if is_struct else apply(builder, op.U_DIV, offset, layout.stride)
            )
        operands = user.operands.copy()
        operands[at] = builder.access_chain(self.root.variable, [*indices, *chain.indices])
        return builder.place(builder.module.create(user.opcode, user.type_id, operands)).result_id

    def _offsets(self, builder: Builder, chain: Chain) -> list[int]:
        """Within each composite on the way."""
        offsets = [half(builder, chain.base, OFFSET)]
        for layout, member in self.steps[:-1]:
            if layout.type.is_struct:
                offsets.append(apply(builder, op.I_ADD, offsets[-1], -layout.offsets[member]))
            else:
                offsets.append(builder.like(op.U_MOD, [offsets[-1], builder.module.constants.uint(layout.stride)]))
        return offsets[: len(self.steps)]


def find_parts(module: Module, root: Root, layout: Layout, wanted: Type) -> list[Part]:
    """No variable pointer may lead into a matrix."""
    found: list[Part] = []
    pending = [(layout.element if is_buffer_array(module, root.held) else layout, Part(root, ()))]
    for _ in range(_MOST_PARTS):
        if not pending:
            return found[::-1]
        layout, part = pending.pop()
        if layout.type is wanted:
            found.append(part)
        elif layout.type.is_struct or (layout.stride and not layout.type.is_matrix):
            members = range(layout.count if layout.type.is_struct else 1)
            pending += [(layout.child(at), Part(root, (*part.steps, (layout, at)))) for at in members]
    raise Unsupported("a variable pointer into a type with this many parts", "", "choose by index in the source")
