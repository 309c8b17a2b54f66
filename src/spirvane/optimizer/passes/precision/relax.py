"""Allow every operation on 32-bit floats to be computed with less precision.

    %r = OpFMul %float %x %y    =>    OpDecorate %r RelaxedPrecision

Types, variables and parameters stay as they are.
"""

from __future__ import annotations

from spirvane.analysis.blocks import bodies
from spirvane.analysis.capabilities import has_capability
from spirvane.analysis.qualifiers import is_relaxed
from spirvane.edit.annotations import decorate
from spirvane.grammar import op
from spirvane.grammar.enums import Capability, Decoration
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type


def relax_floats(module: Module) -> bool:
    if not has_capability(module, Capability.SHADER):
        return False  # A kernel has no such decoration.
    code = [one for function in bodies(module) for one in function.code()]
    chosen = [one for one in code if _is_float_operation(module, one) and not is_relaxed(module, one)]
    for instruction in chosen:
        decorate(module, instruction.result_id, Decoration.RELAXED_PRECISION, [])
    return bool(chosen)


def is_single(of_type: Type) -> bool:
    """Whether it is a 32-bit float, or a vector or matrix of them."""
    return of_type.scalar.is_float and of_type.width == 32


def compares_singles(module: Module, instruction: Instruction) -> bool:
    is_test = instruction.info.name.startswith(("OpFOrd", "OpFUnord"))
    return is_test and all(is_single(module.type_of(operand)) for operand in instruction.operands)


def _is_float_operation(module: Module, instruction: Instruction) -> bool:
    if not is_single(module.types.get(instruction.type_id)):
        return compares_singles(module, instruction)
    if instruction.opcode == op.BITCAST:
        return False  # Its bits may be anything but a number.
    return (
        instruction.info.category in ("Arithmetic", "Composite", "Conversion", "Derivative", "Image")
        or instruction.opcode in (op.LOAD, op.PHI, op.SELECT)
        or module.extended_set(instruction).is_glsl
    )
