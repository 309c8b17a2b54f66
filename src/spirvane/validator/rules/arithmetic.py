"""Arithmetic, linear algebra and dot products."""

from __future__ import annotations

from typing import Final

from spirvane.grammar.enums import Capability, FPEncoding
from spirvane.grammar.operands import FDot2MixAcc32VALVE, SDot
from spirvane.ir.code import Instruction
from spirvane.ir.types import IEEE
from spirvane.validator.checker import Checker
from spirvane.validator.patterns import is_vector, scalar_of
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.signatures import Row, register_rows


def _check_dot(cx: Checker, instruction: Instruction) -> None:
    if cx.result_type(instruction).encoding == FPEncoding.B_FLOAT16_KHR:
        cx.require_capability(instruction, Capability.B_FLOAT16_DOT_PRODUCT_KHR, "OpDot of bfloat16 vectors")


def _check_integer_dot(cx: Checker, instruction: Instruction) -> None:
    factor = cx.operand_type(instruction, SDot.VECTOR_1)
    width = scalar_of(factor).width
    if not is_vector(factor):
        width = 8
        if instruction.is_id(len(instruction.operands) - 1):
            message = f"{instruction.info.name} needs a Packed Vector Format, since its vectors are {factor} scalars"
            cx.error("operand-count", instruction, message)
    elif not (width == 8 and factor.count == 4 and cx.has_capability(Capability.DOT_PRODUCT_INPUT4X_8_BIT)):
        cx.require_capability(instruction, Capability.DOT_PRODUCT_INPUT_ALL, f"{instruction.info.name} of {factor}")
    if cx.result_type(instruction).width < width:
        cx.wrong_result(instruction, f"at least {width} bits wide, like the components of the vectors")


def _check_mixed_dot(cx: Checker, instruction: Instruction) -> None:
    factor, result = cx.operand_type(instruction, FDot2MixAcc32VALVE.VECTOR_1).element, cx.result_type(instruction)
    if result.width == factor.width and result is not factor:
        cx.wrong_result(instruction, f"{factor}, like the components of the vectors")
    elif factor.encoding != IEEE:
        cx.require_capability(instruction, Capability.DOT_PRODUCT_B_FLOAT16_ACC_VALVE, f"a dot product of {factor}")
    elif result.width == 32:
        cx.require_capability(instruction, Capability.DOT_PRODUCT_FLOAT16_ACC_FLOAT32_VALVE, "a dot product of f16")
    else:
        cx.require_capability(instruction, Capability.DOT_PRODUCT_FLOAT16_ACC_FLOAT16_VALVE, "a dot product of f16")


# Integer operands may differ from the result in signedness.
_INTEGER: Final = "ints|coop<int> shape=R width=R"
_FACTOR: Final = "vec<int>|int32"
_UNSIGNED_FACTOR: Final = "vec<uint>|int32"
_LIKE_FACTOR: Final = "shape=A width=A"

ROWS: Final = (
    Row("FAdd FSub FDiv FNegate", "floats|coop<float> <- ~R, ~R"),
    Row("FMul", "floats|coopkhr<float> <- ~R, ~R"),
    Row("FRem FMod", "floats <- =R, =R"),
    Row("FmaKHR", "fps16/32/64|coop<fp16/32/64> <- ~R, ~R, ~R"),
    Row("IAdd ISub SDiv SNegate", f"ints|coop<int> <- {_INTEGER}, {_INTEGER}"),
    Row("IMul", f"ints|coopkhr<int> <- {_INTEGER}, {_INTEGER}"),
    Row("SRem SMod", "ints <- ints shape=R width=R, ints shape=R width=R"),
    Row("UDiv", "uints|coop<uint> <- ~R, ~R"),
    Row("UMod", "uints <- =R, =R"),
    Row("IAddCarry ISubBorrow UMulExtended", "struct2 0:uints 1=R.0 <- =R.0, =R.0"),
    Row("SMulExtended", "struct2 0:ints 1=R.0 <- =R.0, =R.0"),
    # Linear algebra
    Row("Dot", "fp16/32/64 <- vec element=R, vec element=R shape=A", _check_dot),
    Row("VectorTimesScalar", "vec<float> <- ~R, =R.element"),
    Row("MatrixTimesScalar", "mat<vec<float>>|coop<number> <- =R, =R.scalar"),
    Row("VectorTimesMatrix", "vec<float> <- vec element=R.element, mat scalar=R.element count=R element.count=A"),
    Row("MatrixTimesVector", "vec<float> <- mat element=R, vec element=R.element count=A"),
    Row("MatrixTimesMatrix", "mat<vec<float>> <- mat element=R.element, mat scalar=R.scalar count=R element.count=A"),
    Row("OuterProduct", "mat<vec<float>> <- =R.element, vec element=R.scalar count=R"),
    # Dot products of small numbers
    Row("SDot", f"int <- {_FACTOR}, {_FACTOR} {_LIKE_FACTOR}", _check_integer_dot),
    Row("SDotAccSat", f"int <- {_FACTOR}, {_FACTOR} {_LIKE_FACTOR}, =R", _check_integer_dot),
    Row("SUDot", f"int <- {_FACTOR}, {_UNSIGNED_FACTOR} {_LIKE_FACTOR}", _check_integer_dot),
    Row("SUDotAccSat", f"int <- {_FACTOR}, {_UNSIGNED_FACTOR} {_LIKE_FACTOR}, =R", _check_integer_dot),
    Row("UDot", f"uint <- {_UNSIGNED_FACTOR}, {_UNSIGNED_FACTOR} {_LIKE_FACTOR}", _check_integer_dot),
    Row("UDotAccSat", f"uint <- {_UNSIGNED_FACTOR}, {_UNSIGNED_FACTOR} {_LIKE_FACTOR}, =R", _check_integer_dot),
    Row("FDot2MixAcc32VALVE", "float32 <- vec2<fp16>, vec2 element=A.element, =R", _check_mixed_dot),
    Row("FDot2MixAcc16VALVE", "fp16 <- vec2<fp16>, vec2 element=A.element, =R", _check_mixed_dot),
    Row("FDot4MixAcc32VALVE", "float32 <- vec4<fp8>, vec4<fp8>, =R"),
)


def register(rules: Rulebook) -> None:
    register_rows(rules, ROWS)
