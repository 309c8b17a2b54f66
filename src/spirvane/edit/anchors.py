"""Make the ids that unknown words may name count as used, for as long as a job looks at a module.

The words themselves are never ids to the IR, so that nothing rewrites them. An anchor is an instruction of no known
opcode that uses the ids in their stead. It must be lifted before the module is written.
"""

from __future__ import annotations

from collections.abc import Mapping

from spirvane.grammar import kind
from spirvane.grammar.lookup import unknown_opcode
from spirvane.ir.code import NO_ID, Function, Instruction
from spirvane.ir.module import Module

_ANCHOR = unknown_opcode(0xFFFF)


def drop_anchors(module: Module, named: Mapping[Function | None, set[int]]) -> dict[Instruction, list[int]]:
    """One in each function, and for None one among the declarations. Returns each with the ids that it starts with."""
    anchors = {}
    for function, ids in named.items():
        if function is None or function.is_declaration:
            ids = {one for one in ids if not module.definition(one).in_block}
        anchor = Instruction(_ANCHOR, NO_ID, NO_ID, sorted(ids), bytes([kind.ID_REF]) * len(ids))
        if function is None or function.is_declaration:
            module.append(module.globals, anchor)
        else:
            module.insert_before(function.entry.body_start, anchor)
        anchors[anchor] = sorted(ids)
    return anchors


def lift_anchors(module: Module, anchors: Mapping[Instruction, list[int]]) -> list[tuple[int, int]]:
    """Returns each id that an anchor held, with the one that has taken its place, or itself."""
    held: list[tuple[int, int]] = []
    for anchor, ids in anchors.items():
        if anchor.is_placed:
            held += zip(ids, anchor.operands, strict=True)
            module.erase(anchor)
    return held
