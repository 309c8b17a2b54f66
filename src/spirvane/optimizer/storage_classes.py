"""Mend the pointer types that an HLSL compiler leaves for inlining to make right.

It passes a pointer to any memory as a Function pointer, so once that is inlined, what derives from it is mistyped.
"""

from __future__ import annotations

from spirvane.ir.module import Module
from spirvane.optimizer.blocks import bodies
from spirvane.optimizer.pointers import derives_pointer, retype


def fix_storage_classes(module: Module) -> bool:
    changed = False
    for function in bodies(module):
        for instruction in function.code():
            if derives_pointer(instruction.opcode) and retype(module, instruction):
                changed = True
    return changed
