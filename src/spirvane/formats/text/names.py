"""Names for ids, the same as spirv-dis chooses: from OpName, BuiltIn, or what a type or constant is."""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import i64

from spirvane.formats.text.numbers import NumberType, join_words, number_type, numeral
from spirvane.grammar import kind, op
from spirvane.grammar.enums import Decoration, FPEncoding
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import Decorate, Name, TypeArray, TypeFloat, TypeInt, TypePointer, TypeVector
from spirvane.ir.code import Instruction

_LONGEST_DERIVED: Final = 1000  # Each level of a nested type repeats the name of the one inside.
_LEGAL_BYTES: Final = bytes(byte if bytes([byte]).isalnum() else ord("_") for byte in range(256))
_FIXED: Final = {
    op.TYPE_VOID: "void", op.TYPE_BOOL: "bool", op.TYPE_EVENT: "Event", op.TYPE_DEVICE_EVENT: "DeviceEvent",
    op.TYPE_RESERVE_ID: "ReserveId", op.TYPE_QUEUE: "Queue", op.TYPE_PIPE_STORAGE: "PipeStorage",
    op.TYPE_NAMED_BARRIER: "NamedBarrier", op.CONSTANT_TRUE: "true", op.CONSTANT_FALSE: "false",
}  # fmt: skip
# The first operand follows: the name of an id or enumerant, or a string.
_PREFIXES: Final = {
    op.TYPE_RUNTIME_ARRAY: "_runtimearr_", op.TYPE_NODE_PAYLOAD_ARRAY_AMDX: "_payloadarr_",
    op.TYPE_UNTYPED_POINTER_KHR: "_ptr_", op.TYPE_PIPE: "Pipe", op.TYPE_OPAQUE: "Opaque_",
}  # fmt: skip
_INTEGERS: Final = {8: "char", 16: "short", 32: "int", 64: "long"}
_FLOATS: Final = {16: "half", 32: "float", 64: "double"}
_ENCODINGS: Final = {
    FPEncoding.B_FLOAT16_KHR: "bfloat16", FPEncoding.FLOAT8E4M3_EXT: "fp8e4m3", FPEncoding.FLOAT8E5M2_EXT: "fp8e5m2",
    FPEncoding.FLOAT4E2M1_EXT: "fp4e2m1", FPEncoding.FLOAT6E2M3_EXT: "fp6e2m3", FPEncoding.FLOAT6E3M2_EXT: "fp6e3m2",
    FPEncoding.FLOAT8_UNSIGNED_E8M0_EXT: "fp8e8m0", FPEncoding.MX_INT8_EXT: "mxint8",
}  # fmt: skip
# By the grammar's name in lower case, without any gl_ or KHR. Other built-ins give no name.
_BUILT_INS: Final = {
    name.removeprefix("gl_").removesuffix("KHR").lower(): name
    for name in """
        gl_Position gl_PointSize gl_ClipDistance gl_CullDistance gl_VertexID gl_InstanceID gl_PrimitiveID
        gl_InvocationID gl_Layer gl_ViewportIndex gl_TessLevelOuter gl_TessLevelInner gl_TessCoord gl_PatchVertices
        gl_FragCoord gl_PointCoord gl_FrontFacing gl_SampleID gl_SamplePosition gl_SampleMask gl_FragDepth
        gl_HelperInvocation gl_NumWorkGroups gl_WorkGroupSize gl_WorkGroupID gl_LocalInvocationID
        gl_GlobalInvocationID gl_LocalInvocationIndex gl_VertexIndex gl_InstanceIndex gl_BaseInstance WorkDim
        GlobalSize EnqueuedWorkgroupSize GlobalOffset GlobalLinearId SubgroupSize SubgroupMaxSize NumSubgroups
        NumEnqueuedSubgroups SubgroupId SubgroupLocalInvocationId SubgroupEqMaskKHR SubgroupGeMaskKHR
        SubgroupGtMaskKHR SubgroupLeMaskKHR SubgroupLtMaskKHR
    """.split()  # noqa: SIM905
}


@final
class FriendlyNames:
    """Distinct, and legal in assembly. With no instructions, every id is named by its number."""

    def __init__(self, instructions: list[Instruction]) -> None:
        self._names = [""] * (len(instructions) + 16)  # By id; empty for one that has none yet.
        self._next_suffix: dict[str, int] = {}  # Has every name that is taken.
        # Only then can an id's own number be taken.
        self._has_numeric_names = _gives_numeric_names(instructions)
        self._number_types: dict[int, NumberType] = {}
        for instruction in instructions:
            self._take(instruction)

    def name(self, named: i64) -> str:
        """Without the %."""
        name = self._names[named] if named < len(self._names) else ""
        return name if len(name) else numeral(named)

    def override(self, names: dict[int, str]) -> None:
        """Use the names of the text that the module was assembled from."""
        for named, name in names.items():
            self._set(named, name)

    def _is_named(self, named: i64) -> bool:
        return named < len(self._names) and len(self._names[named]) > 0

    def _take(self, instruction: Instruction) -> None:
        opcode, operands = instruction.opcode, instruction.operands
        result_id: i64 = instruction.result_id
        if result_id:
            if opcode in (op.TYPE_INT, op.TYPE_FLOAT):
                self._number_types[result_id] = number_type(opcode, operands)
            if not self._is_named(result_id):
                name = self._derive(instruction) if instruction.info.is_type or instruction.info.is_constant else ""
                if 0 < len(name) <= _LONGEST_DERIVED:
                    self._claim(result_id, _legal(name) if opcode == op.TYPE_OPAQUE else name)
                elif self._has_numeric_names:
                    self._claim(result_id, str(result_id))
                else:
                    self._set(result_id, numeral(result_id))
        elif opcode == op.NAME and not self._is_named(operands[Name.TARGET]):
            self._claim(operands[Name.TARGET], _legal(instruction.string(Name.NAME)))
        elif (
            opcode == op.DECORATE
            and operands[Decorate.DECORATION] == Decoration.BUILT_IN
            and not self._is_named(operands[Decorate.TARGET])
        ):
            built_in = _BUILT_INS.get(spell(kind.BUILT_IN, operands[Decorate.PARAMETERS]).lower())
            if built_in is not None:
                self._claim(operands[Decorate.TARGET], built_in)

    def _derive(self, instruction: Instruction) -> str:
        opcode, operands = instruction.opcode, instruction.operands
        if opcode == op.CONSTANT and instruction.type_id in self._number_types:
            literal = self._number_types[instruction.type_id].format(join_words(operands, 0, len(operands)))
            if not _is_legal(literal):
                literal = _legal(literal.replace("-", "n"))
            return f"{self.name(instruction.type_id)}_{literal}"
        if opcode == op.TYPE_INT:
            width = operands[TypeInt.WIDTH]
            name = _INTEGERS.get(width) or (f"i{width}" if operands[TypeInt.SIGNEDNESS] else str(width))
            return name if operands[TypeInt.SIGNEDNESS] else f"u{name}"
        if opcode == op.TYPE_FLOAT:
            by_width = _FLOATS.get(operands[TypeFloat.WIDTH]) or f"fp{operands[TypeFloat.WIDTH]}"
            has_encoding = len(operands) > TypeFloat.FLOATING_POINT_ENCODING
            return _ENCODINGS.get(operands[TypeFloat.FLOATING_POINT_ENCODING], by_width) if has_encoding else by_width
        if opcode == op.TYPE_STRUCT:
            return f"_struct_{numeral(instruction.result_id)}"
        if opcode == op.TYPE_POINTER:
            pointee = operands[TypePointer.TYPE]
            return f"_ptr_{self._operand(instruction, TypePointer.STORAGE_CLASS)}_{self.name(pointee)}"
        if opcode in (op.TYPE_VECTOR, op.TYPE_MATRIX):
            count, part = operands[TypeVector.COMPONENT_COUNT], operands[TypeVector.COMPONENT_TYPE]
            return f"{'v' if opcode == op.TYPE_VECTOR else 'mat'}{numeral(count)}{self.name(part)}"
        if opcode == op.TYPE_ARRAY:
            return f"_arr_{self.name(operands[TypeArray.ELEMENT_TYPE])}_{self.name(operands[TypeArray.LENGTH])}"
        if opcode in _PREFIXES:
            return _PREFIXES[opcode] + self._operand(instruction, 0)
        return _FIXED.get(opcode, "")

    def _operand(self, instruction: Instruction, index: int) -> str:
        word, operand_kind = instruction.operands[index], instruction.kinds[index]
        if operand_kind <= kind.LAST_ID:
            return self.name(word)
        if operand_kind >= kind.FIRST_ENUMERATION:
            return spell(operand_kind, word)
        return instruction.string(index)

    def _claim(self, named: int, wanted: str) -> None:
        name = wanted
        while name in self._next_suffix:
            suffix = self._next_suffix[wanted]
            self._next_suffix[wanted] = suffix + 1
            name = f"{wanted}_{suffix}"
        self._next_suffix[name] = 0
        self._set(named, name)

    def _set(self, named: i64, name: str) -> None:
        if named >= len(self._names):
            self._names.extend([""] * (named + 64 - len(self._names)))
        self._names[named] = name


def _gives_numeric_names(instructions: list[Instruction]) -> bool:
    for instruction in instructions:
        if instruction.opcode == op.NAME and ord("0") <= instruction.operands[Name.NAME] & 0xFF <= ord("9"):
            return True
    return False


def _legal(name: str) -> str:
    if len(name) and _is_legal(name):
        return name
    return name.encode("utf-8", "surrogateescape").translate(_LEGAL_BYTES).decode() or "_"


def _is_legal(name: str) -> bool:
    legal = _LEGAL_BYTES
    end: i64 = len(name)
    for index in range(end):
        code: i64 = ord(name[index])
        if code > 0x7F or legal[code] != code:
            return False
    return True
