"""The instructions of OpenCL.std."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import op
from spirvane.grammar.enums import AddressingModel, StorageClass
from spirvane.grammar.extended import OpenCl
from spirvane.grammar.operands import ExtInst, OpenClPrintf, OpenClUUpsample, OpenClVloadn, OpenClVstoren
from spirvane.ir.code import Instruction
from spirvane.validator.checker import Checker
from spirvane.validator.patterns import scalar_of
from spirvane.validator.rules.groups import require_size
from spirvane.validator.signatures import ExtendedTable, Row


def _require_offset(cx: Checker, instruction: Instruction, index: int) -> None:
    if cx.addressing_model in (AddressingModel.PHYSICAL32, AddressingModel.PHYSICAL64):
        require_size(cx, instruction, index)
    else:
        message = f"{cx.operation_name(instruction)} needs addressing model Physical32 or Physical64"
        cx.error("pointer", instruction, message)


def _check_load(cx: Checker, instruction: Instruction) -> None:
    _require_offset(cx, instruction, OpenClVloadn.OFFSET)
    is_vector_load = instruction.operands[ExtInst.INSTRUCTION] != OpenCl.VLOAD_HALF
    if is_vector_load and instruction.operands[OpenClVloadn.N] != cx.result_type(instruction).count:
        cx.wrong_result(instruction, f"a vector of {instruction.operands[OpenClVloadn.N]} components, as n says")


def _check_second_offset(cx: Checker, instruction: Instruction) -> None:
    _require_offset(cx, instruction, OpenClVstoren.OFFSET)


def _check_upsample(cx: Checker, instruction: Instruction) -> None:
    half = scalar_of(cx.result_type(instruction)).width // 2
    if scalar_of(cx.operand_type(instruction, OpenClUUpsample.HI)).width != half:
        cx.wrong_operand(instruction, OpenClUUpsample.HI, f"made of {half}-bit integers, half as wide as the result's")


def _check_printf(cx: Checker, instruction: Instruction) -> None:
    pointer = cx.operand_type(instruction, OpenClPrintf.FORMAT)
    letter = pointer.element.element if pointer.element.opcode == op.TYPE_ARRAY else pointer.element
    is_relaxed = cx.has_extension("SPV_EXT_relaxed_printf_string_address_space")
    if pointer.storage_class != StorageClass.UNIFORM_CONSTANT and not is_relaxed:
        cx.wrong_operand(instruction, OpenClPrintf.FORMAT, "a pointer into UniformConstant")
    elif pointer.opcode == op.TYPE_POINTER and not (letter.is_int and letter.width == 8):
        cx.wrong_operand(instruction, OpenClPrintf.FORMAT, "a pointer to 8-bit integers")


_WRITABLE: Final = "in:Generic/CrossWorkgroup/Workgroup/Function"
_READABLE: Final = f"{_WRITABLE}/UniformConstant"
_SHORT: Final = "float|vec2/3/4<float>"
_SHUFFLED: Final = "vec2/4/8/16"
_MASK: Final = "vec<int> shape=R width=R"

OPENCL_STD: Final = ExtendedTable(
    (
        Row(
            "acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos cosh cospi erfc"
            " erf exp exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod hypot lgamma log log2 log10 log1p logb mad"
            " maxmag minmag nextafter pow powr remainder rint round rsqrt sin sinh sinpi sqrt tan tanh tanpi tgamma"
            " trunc half_cos half_divide half_exp half_exp2 half_exp10 half_log half_log2 half_log10 half_powr"
            " half_recip half_rsqrt half_sin half_sqrt half_tan native_cos native_divide native_exp native_exp2"
            " native_exp10 native_log native_log2 native_log10 native_powr native_recip native_rsqrt native_sin"
            " native_sqrt native_tan fclamp degrees fmax_common fmin_common mix radians step smoothstep sign",
            "floats <- =R ...",
        ),
        Row("fract modf sincos", f"floats <- =R, {_WRITABLE} element=R"),
        Row("frexp lgamma_r", f"floats <- =R, {_WRITABLE} element:ints32 element.shape=R"),
        Row("remquo", f"floats <- =R, =R, {_WRITABLE} element:ints32 element.shape=R"),
        Row("ilogb", "ints32 <- floats shape=R"),
        Row("ldexp pown rootn", "floats <- =R, ints32 shape=R"),
        Row("nan", "floats <- ints shape=R width=R"),
        Row(
            "s_abs s_abs_diff s_add_sat u_add_sat s_hadd u_hadd s_rhadd u_rhadd s_clamp u_clamp clz ctz s_mad_hi"
            " u_mad_sat s_mad_sat s_max u_max s_min u_min s_mul_hi rotate s_sub_sat u_sub_sat popcount u_abs"
            " u_abs_diff u_mul_hi u_mad_hi",
            "ints <- =R ...",
        ),
        Row("s_mad24 u_mad24 s_mul24 u_mul24", "ints32 <- =R ..."),
        Row("u_upsample s_upsample", "ints16/32/64 <- ints shape=R, =A", _check_upsample),
        Row("cross", "vec3/4<float> <- =R, =R"),
        Row("length fast_length distance fast_distance", f"float <- {_SHORT} scalar=R, =A"),
        Row("normalize fast_normalize", f"{_SHORT} <- =R"),
        Row("bitselect", "numbers <- =R ..."),
        Row("select", "numbers <- =R, =R, ints shape=R width=R"),
        Row("vloadn", f"vec<number> <- _, Pointer {_READABLE} element=R.element", _check_load),
        Row("vload_half", f"float <- _, {_READABLE} element:float16", _check_load),
        Row("vload_halfn vloada_halfn", f"vec<float> <- _, {_READABLE} element:float16", _check_load),
        Row("vstoren", f"Void <- vec<number>, _, {_WRITABLE} element=A.element", _check_second_offset),
        Row("vstore_half vstore_half_r", f"Void <- float32/64, _, {_WRITABLE} element:float16", _check_second_offset),
        Row(
            "vstore_halfn vstore_halfn_r vstorea_halfn vstorea_halfn_r",
            f"Void <- vec<float32/64>, _, {_WRITABLE} element:float16",
            _check_second_offset,
        ),
        Row("shuffle", f"{_SHUFFLED}<number> <- {_SHUFFLED} element=R.element, {_MASK}"),
        Row("shuffle2", f"{_SHUFFLED}<number> <- {_SHUFFLED} element=R.element, =A, {_MASK}"),
        Row("printf", f"int32 <- {_READABLE}", _check_printf),
        Row("prefetch", "Void <- in:CrossWorkgroup element:ints|fps", _check_second_offset),
    )
)
