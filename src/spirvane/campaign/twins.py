"""Rewrite a module so that the interpreter makes another of the choices that Vulkan leaves to a device.

    %q = OpFDiv %f32 %a %b    =>    %exact = OpFDiv %f32 %a %b
                                    %q = OpFMul %f32 %exact %just_over_one

Each function edits a valid module that the interpreter can run, and returns whether it found anything to change.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Iterator

import numpy as np

from spirvane.analysis.qualifiers import is_relaxed
from spirvane.edit.builder import Builder
from spirvane.edit.preamble import require_capability
from spirvane.grammar import op
from spirvane.grammar.enums import BuiltIn, Capability, Decoration, StorageClass
from spirvane.grammar.extended import Glsl
from spirvane.grammar.operands import AccessChain, ExtInst, ImageSampleImplicitLod, Load
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type

Change = Callable[[Builder, int], int]  # Makes a value from a value.

_FEW_PLACES, _HALF_PLACE = 2.0**-21, 2.0**-10  # Relative errors, of a float and of one with 16 bits.
# The relative and the absolute error that Vulkan allows, where that is more than a few of the last places.
_ERRORS = {
    name: errors
    for errors, names in {
        (0.0, 2.0**-11): "Sin Cos",
        (2.0**-11, 2.0**-11): "Tan",
        (2.0**-11, 0.0): "Asin Acos Atan Atan2",
        (2.0**-18, 2.0**-21): "Exp Exp2 Log Log2 Pow Sinh Cosh Tanh Asinh Acosh Atanh",
        (_HALF_PLACE, 0.0): "OpQuantizeToF16",
    }.items()
    for name in names.split()
}
_EXACT = """
    FAbs FSign Floor Ceil Trunc Round RoundEven Fract FMin FMax FClamp NMin NMax NClamp Step Modf Frexp Ldexp
    UnpackHalf2x16 OpFNegate OpTranspose OpBitcast
    """.split()  # noqa: SIM905
_ROUNDING = ("Arithmetic", "Conversion", "Extension", "Derivative", "Non-Uniform")
_BREAKING_TIES = ("Round", "Pack")  # Of their operands, either way.
_OTHER_GRAIN = {
    op.DPDX: op.DPDX_COARSE, op.DPDY: op.DPDY_COARSE, op.FWIDTH: op.FWIDTH_COARSE,
    op.DPDX_COARSE: op.DPDX_FINE, op.DPDY_COARSE: op.DPDY_FINE, op.FWIDTH_COARSE: op.FWIDTH_FINE,
}  # fmt: skip
_SCATTER = 7919  # A prime above any side of a workgroup.


def code_of(module: Module) -> Iterator[Instruction]:
    for function in module.functions():
        for each in function.code():
            imported = module.extended_set(each)
            if not imported.is_non_semantic and not imported.is_debug_info:
                yield each


def name_of(module: Module, instruction: Instruction) -> str:
    """That of an extended instruction within its set."""
    is_extended = instruction.opcode == op.EXT_INST
    found = module.extended_set(instruction).find(instruction.operands[ExtInst.INSTRUCTION]) if is_extended else None
    return (found or instruction.info).name


def is_sampling(instruction: Instruction) -> bool:
    return instruction.info.name.startswith(("OpImageSample", "OpImageGather", "OpImageDrefGather", "OpImageQueryLod"))


def _is_real(of_type: Type) -> bool:
    return of_type.scalar.is_float and not of_type.is_matrix


def _real(builder: Builder, of_type: Type, number: float) -> int:
    width = of_type.scalar.width
    if width == 16:  # The module may only have been allowed to store them.
        require_capability(builder.module, Capability.FLOAT16)
    return builder.module.constants.splat(of_type, np.array(number, f"f{width // 8}").view(f"u{width // 8}").item())


def _change_result(module: Module, instruction: Instruction, change: Change) -> None:
    builder = Builder.before(module, instruction)
    value = change(builder, builder.copy(instruction, {}).result_id)
    module.rewrite(instruction, op.COPY_OBJECT, [value])


def _change_operand(module: Module, instruction: Instruction, value: int, change: Change) -> None:
    uses = [use.index for use in module.uses(value) if use.user is instruction]
    changed = change(Builder.before(module, instruction), value)
    for index in uses:
        module.set_operand(instruction, index, changed)


def _off_by(relative: float, absolute: float = 0.0) -> Change:
    def change(builder: Builder, value: int) -> int:
        of_type = builder.module.type_of(value)
        least = _HALF_PLACE if of_type.scalar.width == 16 and relative else 0.0
        factor = 1 + math.copysign(max(abs(relative), least), relative)
        if of_type.is_matrix:
            return builder.like(op.MATRIX_TIMES_SCALAR, [value, _real(builder, of_type.element.element, factor)])
        scaled = builder.like(op.F_MUL, [value, _real(builder, of_type, factor)])
        return builder.like(op.F_ADD, [scaled, _real(builder, of_type, absolute)])

    return change


def _unless_exact(instruction: Instruction, change: Change) -> Change:
    """Sums, products and conversions from integers are rounded correctly, so one that fits has no error."""
    opcode, operands = instruction.opcode, instruction.operands

    def guarded(builder: Builder, value: int) -> int:
        of_type, (first, *others) = builder.module.type_of(value), operands
        second = others[-1] if others else first
        if opcode in (op.CONVERT_S_TO_F, op.CONVERT_U_TO_F):
            limit = 2.0 ** (np.finfo(f"f{of_type.scalar.width // 8}").nmant + 1)
            is_off = builder.test(op.F_ORD_GREATER_THAN_EQUAL, [_size(builder, value), _real(builder, of_type, limit)])
        elif opcode in (op.F_ADD, op.F_SUB):
            second = builder.like(op.F_NEGATE, [second]) if opcode == op.F_SUB else second
            pairs = ((first, second), (second, first))
            tests = [builder.test(op.F_ORD_NOT_EQUAL, [builder.like(op.F_SUB, [value, a]), b]) for a, b in pairs]
            is_off = builder.like(op.LOGICAL_OR, tests)
        else:
            if builder.module.type_of(second) is not of_type:
                second = builder.construct(of_type, [second] * of_type.count)
            error = builder.glsl(Glsl.FMA, of_type, [first, second, builder.like(op.F_NEGATE, [value])])
            is_off = builder.test(op.F_ORD_NOT_EQUAL, [error, _real(builder, of_type, 0)])
        return builder.select(is_off, change(builder, value), value)

    is_rounded_once = opcode in (op.F_ADD, op.F_SUB, op.F_MUL, op.VECTOR_TIMES_SCALAR)
    return guarded if is_rounded_once or opcode in (op.CONVERT_S_TO_F, op.CONVERT_U_TO_F) else change


def _size(builder: Builder, value: int) -> int:
    return builder.glsl(Glsl.F_ABS, builder.module.type_of(value), [value])


def round_otherwise(seed: int, sign: int, module: Module) -> bool:
    """Every error is as large as it may be. With the seed 0 all have the one sign, and with another they are mixed."""
    chance, changed = random.Random(seed), False
    for each in list(code_of(module)):
        way, name = sign * (chance.choice((-1, 1)) if seed else 1), name_of(module, each)
        result = module.types.get(each.type_id)
        if name.startswith(_BREAKING_TIES) and name != "RoundEven":
            operand = each.operands[ExtInst.OPERANDS]
            if _is_real(module.type_of(operand)):
                _change_operand(module, each, operand, _off_by(way * _FEW_PLACES))
                changed = True
        if each.opcode == op.PHI or not (result.element if result.is_matrix else result).scalar.is_float:
            continue
        if is_relaxed(module, each):
            _change_result(module, each, _off_by(way * _HALF_PLACE))
        elif (each.info.category in _ROUNDING and name not in _EXACT) or _is_interpolated(module, each):
            relative, absolute = _ERRORS.get(name, (_FEW_PLACES, 0.0))
            _change_result(module, each, _unless_exact(each, _off_by(way * relative, way * absolute)))
        else:
            continue
        changed = True
    return changed


def _loaded_variable(module: Module, instruction: Instruction) -> tuple[int, list[int]]:
    """With the indices into it, if the instruction is a load of an input."""
    pointer = instruction.operands[Load.POINTER] if instruction.opcode == op.LOAD else 0
    indices: list[int] = []
    if not pointer or module.type_of(pointer).storage_class != StorageClass.INPUT:
        return 0, []
    while (source := module.definition(pointer)).opcode in (op.ACCESS_CHAIN, op.IN_BOUNDS_ACCESS_CHAIN, op.COPY_OBJECT):
        pointer, indices = source.operands[AccessChain.BASE], source.operands[AccessChain.INDEXES :] + indices
    return pointer, indices


def _is_interpolated(module: Module, instruction: Instruction) -> bool:
    variable, marks = _loaded_variable(module, instruction)[0], module.annotations
    return bool(variable) and not marks.has(variable, Decoration.BUILT_IN) and not marks.has(variable, Decoration.FLAT)


def narrow_integers(module: Module) -> bool:
    """A relaxed integer need have only 16 bits."""

    def narrow(builder: Builder, value: int) -> int:
        of_type = module.type_of(value)
        sixteen = module.constants.splat(of_type, 16)
        shift = op.SHIFT_RIGHT_ARITHMETIC if of_type.scalar.is_signed else op.SHIFT_RIGHT_LOGICAL
        return builder.like(shift, [builder.like(op.SHIFT_LEFT_LOGICAL, [value, sixteen]), sixteen])

    found = [each for each in code_of(module) if each.opcode != op.PHI and is_relaxed(module, each)]
    found = [each for each in found if (scalar := module.types.get(each.type_id).scalar).is_int and scalar.width == 32]
    for each in found:
        _change_result(module, each, narrow)
    return bool(found)


def replace_floats(kind: str, number: float, module: Module) -> bool:
    """Wherever a float is read, `number` stands for one that is "zero", "subnormal" or "not finite"."""

    def change(builder: Builder, value: int) -> int:
        of_type = module.type_of(value)
        limits, size = np.finfo(f"f{of_type.scalar.width // 8}"), _size(builder, value)
        comparison, limit = {
            "zero": (op.F_ORD_EQUAL, 0.0),
            "subnormal": (op.F_ORD_LESS_THAN, float(limits.tiny)),
            "not finite": (op.F_UNORD_GREATER_THAN, float(limits.max)),
        }[kind]
        other = _real(builder, of_type, number)
        other = builder.like(op.F_MUL, [value, other]) if kind == "subnormal" else other  # It keeps its sign.
        return builder.select(builder.test(comparison, [size, _real(builder, of_type, limit)]), other, value)

    changed = False
    for each in list(code_of(module)):
        for value in dict.fromkeys(each.ids()) if each.opcode not in (op.PHI, op.VARIABLE) else ():
            if _is_real(module.type_of(value)) and module.definition(value).opcode != op.FUNCTION:
                _change_operand(module, each, value, change)
                changed = True
    return changed


def move_samples(offset: float, module: Module) -> bool:
    found = [each for each in code_of(module) if is_sampling(each)]
    for each in found:
        coordinate = each.operands[ImageSampleImplicitLod.COORDINATE]
        if _is_real(module.type_of(coordinate)):
            _change_operand(module, each, coordinate, _off_by(0.0, offset))
    return bool(found)


def regrain_derivatives(module: Module) -> bool:
    """A plain derivative may be coarse, and a coarse one may come from any row of the quad."""
    found = [each for each in code_of(module) if each.opcode in _OTHER_GRAIN]
    for each in found:
        require_capability(module, Capability.DERIVATIVE_CONTROL)
        module.rewrite(each, _OTHER_GRAIN[each.opcode], each.operands)
    return bool(found)


def scatter_invocations(size: tuple[int, int, int], module: Module) -> bool:
    """Each invocation takes the ids of another in its workgroup, and so has other neighbours in its subgroup."""

    def scatter(builder: Builder, value: int, axis: int, stride: int = 1) -> int:
        def by(opcode: int, left: int, number: int) -> int:
            return builder.like(opcode, [left, module.constants.scalar(module.types.integer(32, False), number)])

        whole = builder.cast(value, module.types.integer(32, False))
        old = by(op.U_MOD, by(op.U_DIV, whole, stride), size[axis])
        new = by(op.U_MOD, by(op.I_ADD, by(op.I_MUL, old, _SCATTER), 1), size[axis])
        moved = builder.like(op.I_ADD, [whole, by(op.I_MUL, builder.like(op.I_SUB, [new, old]), stride)])
        return builder.cast(moved, module.type_of(value))

    changed = False
    for each in list(code_of(module)):
        variable, indices = _loaded_variable(module, each)
        built_in = module.annotations.value(variable, Decoration.BUILT_IN) if variable else None
        builder = Builder.before(module, each)
        if built_in == BuiltIn.LOCAL_INVOCATION_INDEX:
            value = builder.load(variable)
            for axis in range(3):
                value = scatter(builder, value, axis, math.prod(size[:axis]))
        elif built_in in (BuiltIn.LOCAL_INVOCATION_ID, BuiltIn.GLOBAL_INVOCATION_ID):
            whole = builder.load(variable)
            parts = [scatter(builder, part, axis) for axis, part in enumerate(builder.parts(whole))]
            value = builder.construct(module.type_of(whole), parts)
            if indices:
                value = builder.value(op.VECTOR_EXTRACT_DYNAMIC, module.types.get(each.type_id), [value, *indices])
        else:
            continue
        module.rewrite(each, op.COPY_OBJECT, [value])
        changed = True
    return changed
