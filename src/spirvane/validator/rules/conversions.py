"""Conversions between numbers, between pointers, and from one to the other."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import kind, op
from spirvane.grammar.enums import AddressingModel, Capability, StorageClass
from spirvane.grammar.environments import SPIRV_1_5
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import Bitcast, BitcastExtractEXT, ConvertPtrToU, FConvert, GenericCastToPtrExplicit
from spirvane.ir.code import Instruction
from spirvane.ir.types import Type
from spirvane.validator.checker import Checker
from spirvane.validator.patterns import is_cooperative_matrix, is_microscaling, is_vector, lanes_of, scalar_of
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.signatures import Row, register_rows


def _check_width_changes(cx: Checker, instruction: Instruction) -> None:
    result = scalar_of(cx.result_type(instruction))
    source = scalar_of(cx.operand_type(instruction, FConvert.FLOAT_VALUE))
    if result.width == source.width and result.encoding == source.encoding:
        expected = f"of another width{' or encoding' if result.is_float else ''} than {result}"
        cx.wrong_operand(instruction, FConvert.FLOAT_VALUE, expected)


def _check_integer_conversion(cx: Checker, instruction: Instruction) -> None:
    for side in (cx.result_type(instruction), cx.operand_type(instruction, FConvert.FLOAT_VALUE)):
        if cx.is_vulkan and is_microscaling(scalar_of(side)):
            message = f"Vulkan has no conversion between {scalar_of(side)} and integers"
            cx.error("environment", instruction, message, "VUID-StandaloneSpirv-OpConvertFToU-12465")


def _check_float_conversion(cx: Checker, instruction: Instruction) -> None:
    result = scalar_of(cx.result_type(instruction))
    if cx.is_vulkan and is_microscaling(result):
        message = f"Vulkan can convert from {result}, but not to it"
        cx.error("environment", instruction, message, "VUID-StandaloneSpirv-OpFConvert-12466")
    _check_width_changes(cx, instruction)


def _check_extraction(cx: Checker, instruction: Instruction) -> None:
    result = scalar_of(cx.result_type(instruction))
    base = scalar_of(cx.operand_type(instruction, BitcastExtractEXT.BASE))
    if cx.is_vulkan and not (result.is_float and result.width < 8):
        cx.wrong_result(instruction, "made of 4- or 6-bit floats in Vulkan", "VUID-StandaloneSpirv-Result-12468")
    elif cx.is_vulkan and not base.is_int:
        vuid = "VUID-StandaloneSpirv-Base-12469"
        cx.wrong_operand(instruction, BitcastExtractEXT.BASE, "made of integers in Vulkan", vuid)
    elif base.width <= result.width:
        cx.wrong_operand(instruction, BitcastExtractEXT.BASE, f"made of numbers that are wider than {result}")


def _check_address(cx: Checker, instruction: Instruction) -> None:
    number, pointer = cx.result_type(instruction), cx.operand_type(instruction, ConvertPtrToU.POINTER)
    if instruction.opcode == op.CONVERT_U_TO_PTR:
        number, pointer = pointer, number
    name = instruction.info.name
    if is_vector(number):
        cx.require_capability(instruction, Capability.MASKED_GATHER_SCATTER_INTEL, f"{name} of vectors")
    if cx.addressing_model == AddressingModel.LOGICAL:
        cx.error("pointer", instruction, f"{name} needs an addressing model other than Logical")
    elif cx.addressing_model == AddressingModel.PHYSICAL_STORAGE_BUFFER64:
        if scalar_of(pointer).storage_class != StorageClass.PHYSICAL_STORAGE_BUFFER:
            cx.error("storage-class", instruction, f"{name} needs a PhysicalStorageBuffer pointer, found {pointer}")
        elif cx.is_vulkan and scalar_of(number).width != 64:
            message = f"{name} needs a 64-bit integer for a PhysicalStorageBuffer address, found {number}"
            cx.error("operand-type", instruction, message, "VUID-StandaloneSpirv-PhysicalStorageBuffer64-04710")


def _check_explicit_cast(cx: Checker, instruction: Instruction) -> None:
    storage_class = instruction.operands[GenericCastToPtrExplicit.STORAGE]
    if cx.result_type(instruction).storage_class != storage_class:
        cx.wrong_result(instruction, f"a pointer into {spell(kind.STORAGE_CLASS, storage_class)}, as Storage says")


def _holds_address(cx: Checker, found: Type) -> bool:
    if found.is_pointer or found.is_int:
        return True
    takes_vectors = cx.version >= SPIRV_1_5 or cx.has_extension("SPV_KHR_physical_storage_buffer")
    return takes_vectors and is_vector(found) and found.element.is_int and found.element.width == 32


_SAME_SHAPE: Final = Row("Bitcast", "_ <- shape=R width=R")


def _check_bitcast(cx: Checker, instruction: Instruction) -> None:
    result, source = cx.result_type(instruction), cx.operand_type(instruction, Bitcast.OPERAND)
    if is_cooperative_matrix(result) or is_cooperative_matrix(source):
        _SAME_SHAPE.check(cx, instruction)
    elif result.is_pointer or source.is_pointer:
        expected = "a pointer, an integer scalar or, from SPIR-V 1.5, a vector of 32-bit integers"
        if not _holds_address(cx, source):
            cx.wrong_operand(instruction, Bitcast.OPERAND, expected)
        elif not _holds_address(cx, result):
            cx.wrong_result(instruction, expected)
    else:
        wanted, found = lanes_of(result) * scalar_of(result).width, lanes_of(source) * scalar_of(source).width
        if wanted != found and (result.opcode != source.opcode or (wanted and found)):
            cx.wrong_operand(instruction, Bitcast.OPERAND, f"as large as the result type, {result}")


_FLOATS: Final = "fps|coop<fp>"
_INTEGERS: Final = "ints|coop<int>"
_BITS: Final = "ints|fps|ptr|coop"
_NAMED_STORAGE: Final = "in:Workgroup/CrossWorkgroup/Function/CodeSectionINTEL"

ROWS: Final = (
    Row("ConvertFToU", f"uints|coop<uint> <- {_FLOATS} shape=R", _check_integer_conversion),
    Row("ConvertFToS", f"{_INTEGERS} <- {_FLOATS} shape=R", _check_integer_conversion),
    Row("ConvertSToF ConvertUToF", f"{_FLOATS} <- {_INTEGERS} shape=R", _check_integer_conversion),
    Row("UConvert", f"uints|coop<uint> <- {_INTEGERS} shape=R", _check_width_changes),
    Row("SConvert", f"{_INTEGERS} <- {_INTEGERS} shape=R", _check_width_changes),
    Row("FConvert", f"{_FLOATS} <- {_FLOATS} shape=R", _check_float_conversion),
    Row("QuantizeToF16", "floats32 <- =R"),
    Row("SatConvertSToU SatConvertUToS", "ints <- ints shape=R"),
    Row("Bitcast", f"{_BITS} <- {_BITS}", _check_bitcast),
    Row("BitcastExtractEXT", "ints|fps <- ints|fps shape=R, int", _check_extraction),
    Row("ConvertPtrToU", "uints <- ptr|vec<ptr> shape=R", _check_address),
    Row("ConvertUToPtr", "ptr|vec<ptr> <- ints shape=R", _check_address),
    Row("PtrCastToGeneric", f"in:Generic <- {_NAMED_STORAGE} element=R.element"),
    Row("GenericCastToPtr", f"{_NAMED_STORAGE} <- in:Generic element=R.element"),
    Row("GenericCastToPtrExplicit", f"{_NAMED_STORAGE} <- in:Generic element=R.element", _check_explicit_cast),
    Row("ConvertUToAccelerationStructureKHR", "AccelerationStructureKHR <- uint64|vec2<uint32>"),
)


def register(rules: Rulebook) -> None:
    register_rows(rules, ROWS)
