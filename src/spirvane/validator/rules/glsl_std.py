"""The instructions of GLSL.std.450."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import op
from spirvane.grammar.enums import Capability, ExecutionModel, StorageClass
from spirvane.grammar.operands import GlslFrexp, GlslInterpolateAtCentroid, Load
from spirvane.ir.code import Instruction
from spirvane.validator.checker import Checker
from spirvane.validator.signatures import ExtendedTable, Row


def _check_interpolant(cx: Checker, instruction: Instruction) -> None:
    cx.require_capability(instruction, Capability.INTERPOLATION_FUNCTION, cx.operation_name(instruction))
    cx.require_models(instruction, (ExecutionModel.FRAGMENT,))
    interpolant = cx.definition(instruction.operands[GlslInterpolateAtCentroid.INTERPOLANT])
    result = cx.result_type(instruction)
    if cx.options.will_be_legalized and interpolant.type_id == result.id:
        return
    if cx.options.before_hlsl_legalization and interpolant.opcode == op.LOAD:
        # HLSL passes the value, and legalizing mends that.
        interpolant = cx.definition(interpolant.operands[Load.POINTER])
    pointer = cx.types.get(interpolant.type_id)
    if pointer.storage_class != StorageClass.INPUT or pointer.element is not result:
        cx.wrong_operand(instruction, GlslInterpolateAtCentroid.INTERPOLANT, f"a pointer to an Input of {result}")


def _check_exponent(cx: Checker, instruction: Instruction) -> None:
    result = cx.result_type(instruction)
    exponent = result.members[1] if result.is_struct else cx.operand_type(instruction, GlslFrexp.EXP).element
    if exponent.width == 16 and not cx.has_extension("SPV_AMD_gpu_shader_int16"):
        cx.error("extension", instruction, "an exponent of 16 bits needs extension SPV_AMD_gpu_shader_int16")


def _refuse_reserved(cx: Checker, instruction: Instruction) -> None:
    cx.error("extended-set", instruction, "IMix is reserved in GLSL.std.450; use OpSelect")


_INTEGER: Final = "ints shape=R width=R ..."

GLSL_STD: Final = ExtendedTable(
    (
        Row(
            "Round RoundEven Trunc FAbs FSign Floor Ceil Fract Sqrt InverseSqrt Normalize FMin FMax NMin NMax Step"
            " Reflect FClamp NClamp FMix SmoothStep Fma FaceForward",
            "floats <- =R ...",
        ),
        Row(
            "Radians Degrees Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Atan2 Pow Exp Log Exp2 Log2",
            "floats16/32 <- =R ...",
        ),
        Row("SAbs SSign UMin SMin UMax SMax UClamp SClamp FindILsb", f"ints <- {_INTEGER}"),
        Row("FindUMsb FindSMsb", f"ints32 <- {_INTEGER}"),
        Row("IMix", "_", _refuse_reserved),
        Row("Determinant", "float <- mat scalar=R element.count=A"),
        Row("MatrixInverse", "mat element.count=R <- =R"),
        Row("Modf", "floats <- =R, Pointer element=R"),
        Row("ModfStruct", "struct2 0:floats 1=R.0 <- =R.0"),
        Row("Frexp", "floats <- =R, ptr<ints16/32> element.shape=R", _check_exponent),
        Row("FrexpStruct", "struct2 0:floats 1:ints16/32 1.shape=R.0 <- =R.0", _check_exponent),
        Row("Ldexp", "floats <- =R, ints shape=R"),
        Row("PackSnorm4x8 PackUnorm4x8", "int32 <- vec4<float32>"),
        Row("PackSnorm2x16 PackUnorm2x16 PackHalf2x16", "int32 <- vec2<float32>"),
        Row("PackDouble2x32", "float64 <- vec2<int32>"),
        Row("UnpackSnorm4x8 UnpackUnorm4x8", "vec4<float32> <- int32"),
        Row("UnpackSnorm2x16 UnpackUnorm2x16 UnpackHalf2x16", "vec2<float32> <- int32"),
        Row("UnpackDouble2x32", "vec2<int32> <- float64"),
        Row("Length Distance", "float <- floats scalar=R, floats scalar=R shape=A"),
        Row("Cross", "vec3<float> <- =R, =R"),
        Row("Refract", "floats <- =R, =R, float"),
        Row("InterpolateAtCentroid InterpolateAtSample", "floats32 <- _, int32", _check_interpolant),
        Row("InterpolateAtOffset", "floats32 <- _, vec2<float32>", _check_interpolant),
    )
)
