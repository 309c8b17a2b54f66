"""Modf and Frexp write through a pointer, and have no room for memory operands or for an untyped one.

%f = Modf %x %p    =>    %both = ModfStruct %x; OpStore %p (member 1); %f = (member 0)
"""

from __future__ import annotations

from typing import Final

from spirvane.edit.builder import Builder
from spirvane.grammar import op
from spirvane.grammar.extended import Glsl
from spirvane.grammar.operands import ExtInst
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module

_RETURNING_BOTH: Final = {Glsl.MODF: Glsl.MODF_STRUCT, Glsl.FREXP: Glsl.FREXP_STRUCT}


def writes_second_result(module: Module, instruction: Instruction) -> bool:
    return module.extended_set(instruction).is_glsl and instruction.operands[ExtInst.INSTRUCTION] in _RETURNING_BOTH


def store_second_result(module: Module, instruction: Instruction) -> Instruction:
    """Returns the store."""
    _, number, value, pointer = instruction.operands
    first, second = module.types.get(instruction.type_id), module.type_of(pointer).element
    builder = Builder.before(module, instruction)
    both = builder.glsl(_RETURNING_BOTH[number], module.types.struct([first, second]), [value])
    module.rewrite(instruction, op.COMPOSITE_EXTRACT, [both, 0])
    return builder.store(pointer, builder.part(both, 1))
