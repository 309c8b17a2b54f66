"""Replace SPV_AMD_shader_ballot, SPV_AMD_gcn_shader and SPV_AMD_shader_trinary_minmax with what any vendor has.

    FMin3AMD %x %y %z    =>    FMin (FMin %x %y) %z

Subgroup operations take SPIR-V 1.3, and the time SPV_KHR_shader_clock. Keeps the CFG.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Final, final

from spirvane.analysis.blocks import bodies
from spirvane.edit.builder import Builder
from spirvane.edit.preamble import remove_extension, require_capability, require_extension
from spirvane.edit.values import replace_value
from spirvane.grammar import op
from spirvane.grammar.enums import Capability, GroupOperation, Scope
from spirvane.grammar.environments import SPIRV_1_3
from spirvane.grammar.extended import AmdGcnShader, AmdShaderBallot, AmdTrinaryMinMax, Glsl
from spirvane.grammar.operands import Extension, ExtInst, ExtInstImport, GroupNonUniformIAdd
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.optimizer.legality import refuse, require_version
from spirvane.optimizer.options import Options

_BALLOT: Final = "SPV_AMD_shader_ballot"
_GCN: Final = "SPV_AMD_gcn_shader"
_TRINARY: Final = "SPV_AMD_shader_trinary_minmax"

# Vulkan has the operations of the Groups capability only with the ballot extension, so they go too.
_REDUCTIONS: Final = (
    (op.GROUP_I_ADD_NON_UNIFORM_AMD, op.GROUP_I_ADD, op.GROUP_NON_UNIFORM_I_ADD),
    (op.GROUP_F_ADD_NON_UNIFORM_AMD, op.GROUP_F_ADD, op.GROUP_NON_UNIFORM_F_ADD),
    (op.GROUP_F_MIN_NON_UNIFORM_AMD, op.GROUP_F_MIN, op.GROUP_NON_UNIFORM_F_MIN),
    (op.GROUP_U_MIN_NON_UNIFORM_AMD, op.GROUP_U_MIN, op.GROUP_NON_UNIFORM_U_MIN),
    (op.GROUP_S_MIN_NON_UNIFORM_AMD, op.GROUP_S_MIN, op.GROUP_NON_UNIFORM_S_MIN),
    (op.GROUP_F_MAX_NON_UNIFORM_AMD, op.GROUP_F_MAX, op.GROUP_NON_UNIFORM_F_MAX),
    (op.GROUP_U_MAX_NON_UNIFORM_AMD, op.GROUP_U_MAX, op.GROUP_NON_UNIFORM_U_MAX),
    (op.GROUP_S_MAX_NON_UNIFORM_AMD, op.GROUP_S_MAX, op.GROUP_NON_UNIFORM_S_MAX),
)
_GROUP_OPERATIONS: Final = {
    op.GROUP_ALL: (op.GROUP_NON_UNIFORM_ALL, Capability.GROUP_NON_UNIFORM_VOTE),
    op.GROUP_ANY: (op.GROUP_NON_UNIFORM_ANY, Capability.GROUP_NON_UNIFORM_VOTE),
    op.GROUP_BROADCAST: (op.GROUP_NON_UNIFORM_SHUFFLE, Capability.GROUP_NON_UNIFORM_SHUFFLE),
    **{old: (new, Capability.GROUP_NON_UNIFORM_ARITHMETIC) for *olds, new in _REDUCTIONS for old in olds},
}

_TWICE: Final = {
    AmdTrinaryMinMax.F_MIN3_AMD: Glsl.F_MIN, AmdTrinaryMinMax.F_MAX3_AMD: Glsl.F_MAX,
    AmdTrinaryMinMax.U_MIN3_AMD: Glsl.U_MIN, AmdTrinaryMinMax.U_MAX3_AMD: Glsl.U_MAX,
    AmdTrinaryMinMax.S_MIN3_AMD: Glsl.S_MIN, AmdTrinaryMinMax.S_MAX3_AMD: Glsl.S_MAX,
}  # fmt: skip
_MEDIANS: Final = {
    AmdTrinaryMinMax.F_MID3_AMD: (Glsl.F_MIN, Glsl.F_MAX),
    AmdTrinaryMinMax.U_MID3_AMD: (Glsl.U_MIN, Glsl.U_MAX),
    AmdTrinaryMinMax.S_MID3_AMD: (Glsl.S_MIN, Glsl.S_MAX),
}
_ALL_BITS: Final = 0xFFFFFFFF


def replace_amd_extensions(module: Module, options: Options) -> bool:
    declared = [one.string(Extension.NAME) for one in module.extensions.instructions()]
    imports = [one for one in module.imports.instructions() if one.string(ExtInstImport.NAME) in _BY_SET]
    for function in bodies(module):
        for instruction in function.code():
            name = module.extended_set(instruction).name
            if name in _BY_SET:
                number, arguments = instruction.operands[ExtInst.INSTRUCTION], instruction.operands[ExtInst.OPERANDS :]
                code = _Code(module, options, instruction)
                replace_value(module, instruction, _BY_SET[name](code, number, arguments))
            elif instruction.opcode in _GROUP_OPERATIONS and _BALLOT in declared:
                _replace_group_operation(_Code(module, options, instruction), instruction)
    for instructions in imports:
        module.erase(instructions)
    for capability in module.capabilities.instructions() if _BALLOT in declared else []:
        if capability.operands == [Capability.GROUPS]:
            module.erase(capability)
    removals = [remove_extension(module, name) for name in _BY_SET]
    return any(removals) or bool(imports)


@final
class _Code:
    """What replaces one instruction."""

    def __init__(self, module: Module, options: Options, replaced: Instruction) -> None:
        self.module = module
        self.builder = Builder.before(module, replaced)
        self.result = module.types.get(replaced.type_id)
        self._options = options

    @property
    def uint(self) -> Type:
        return self.module.types.integer(32, False)

    def number(self, value: float) -> int:
        return self.module.constants.splat(self.result, int.from_bytes(struct.pack(">f", value)))

    def require_subgroups(self, capability: int) -> None:
        require_version(self.module, self._options, SPIRV_1_3, "replacing AMD's subgroup operations")
        require_capability(self.module, capability)

    def subgroup(self, opcode: int, result: Type, operands: list[int]) -> int:
        is_shuffle = opcode == op.GROUP_NON_UNIFORM_SHUFFLE
        self.require_subgroups(
            Capability.GROUP_NON_UNIFORM_SHUFFLE if is_shuffle else Capability.GROUP_NON_UNIFORM_BALLOT
        )
        return self.builder.value(opcode, result, [self.module.constants.uint(Scope.SUBGROUP), *operands])

    def count_below(self, ballot: int) -> int:
        """Of the bits that stand for earlier invocations."""
        return self.subgroup(op.GROUP_NON_UNIFORM_BALLOT_BIT_COUNT, self.uint, [GroupOperation.EXCLUSIVE_SCAN, ballot])


def _replace_group_operation(code: _Code, instruction: Instruction) -> None:
    module, operands = code.module, instruction.operands.copy()
    if module.constants.bits(operands[GroupNonUniformIAdd.EXECUTION]) != Scope.SUBGROUP:
        raise refuse(module, instruction, "replacing a group operation whose scope is not Subgroup")
    opcode, capability = _GROUP_OPERATIONS[instruction.opcode]
    code.require_subgroups(capability)
    if opcode == op.GROUP_NON_UNIFORM_SHUFFLE:
        operands[-1] = code.builder.index_as(operands[-1], code.uint)
    module.rewrite(instruction, opcode, operands)


def _trinary(code: _Code, number: int, arguments: list[int]) -> int:
    def apply(function: int, one: int, other: int) -> int:
        return code.builder.glsl(function, code.result, [one, other])

    x, y, z = arguments
    if number in _TWICE:
        return apply(_TWICE[number], apply(_TWICE[number], x, y), z)
    least, greatest = _MEDIANS[number]
    return apply(greatest, apply(least, x, y), apply(least, apply(greatest, x, y), z))


def _ballot(code: _Code, number: int, arguments: list[int]) -> int:
    module, builder, uint = code.module, code.builder, code.uint
    constants, ballot = module.constants, module.types.vector(uint, 4)
    if number == AmdShaderBallot.MBCNT_AMD:
        (mask,) = arguments
        count = module.type_of(mask).width // 32
        words = [builder.cast(mask, module.types.vector(uint, count)), *[constants.uint(0)] * (4 - count)]
        return builder.cast(code.count_below(builder.construct(ballot, words)), code.result)
    own = code.count_below(constants.splat(ballot, _ALL_BITS))  # Its index, with no input to add to each interface.
    if number == AmdShaderBallot.WRITE_INVOCATION_AMD:
        given, written, index = arguments
        return builder.select(builder.test(op.I_EQUAL, [own, index]), written, given)
    data, pattern = arguments
    if number == AmdShaderBallot.SWIZZLE_INVOCATIONS_AMD:
        lane = builder.like(op.BITWISE_AND, [own, constants.uint(3)])
        offset = builder.value(op.VECTOR_EXTRACT_DYNAMIC, module.type_of(pattern).element, [pattern, lane])
        source = builder.like(op.I_ADD, [builder.like(op.BITWISE_XOR, [own, lane]), offset])
    else:
        kept, added, flipped = builder.parts(pattern)
        source = builder.like(op.BITWISE_AND, [own, builder.like(op.BITWISE_OR, [constants.uint(~31), kept])])
        source = builder.like(op.BITWISE_XOR, [builder.like(op.BITWISE_OR, [source, added]), flipped])
    active = code.subgroup(op.GROUP_NON_UNIFORM_BALLOT, ballot, [constants.boolean(True)])
    is_active = code.subgroup(op.GROUP_NON_UNIFORM_BALLOT_BIT_EXTRACT, module.types.boolean(), [active, source])
    fetched = code.subgroup(op.GROUP_NON_UNIFORM_SHUFFLE, code.result, [data, source])
    return builder.select(is_active, fetched, constants.zero(code.result))


def _gcn(code: _Code, number: int, arguments: list[int]) -> int:
    module, builder = code.module, code.builder
    if number == AmdGcnShader.TIME_AMD:
        require_capability(module, Capability.SHADER_CLOCK_KHR)
        require_extension(module, "SPV_KHR_shader_clock")
        return builder.value(op.READ_CLOCK_KHR, code.result, [module.constants.uint(Scope.SUBGROUP)])
    (direction,) = arguments
    scalar = code.result.scalar
    x, y, z = builder.parts(direction)
    size_x, size_y, size_z = builder.parts(builder.glsl(Glsl.F_ABS, module.type_of(direction), [direction]))
    is_z = builder.test(op.F_ORD_GREATER_THAN_EQUAL, [size_z, builder.glsl(Glsl.F_MAX, scalar, [size_x, size_y])])
    is_y = builder.test(op.F_ORD_GREATER_THAN_EQUAL, [size_y, size_x])

    def by_axis(of_x: int, of_y: int, of_z: int) -> int:
        return builder.select(is_z, of_z, builder.select(is_y, of_y, of_x))

    is_negative = builder.test(op.F_ORD_LESS_THAN, [by_axis(x, y, z), module.constants.zero(scalar)])

    def by_face(positive: list[int], negative: list[int]) -> int:
        return builder.select(is_negative, by_axis(*negative), by_axis(*positive))

    if number == AmdGcnShader.CUBE_FACE_INDEX_AMD:
        faces = [code.number(face) for face in range(6)]
        return by_face(faces[::2], faces[1::2])
    minus_x, minus_y, minus_z = builder.parts(builder.like(op.F_NEGATE, [direction]))
    across = by_face([minus_z, x, x], [z, x, minus_x])
    down = by_face([minus_y, z, minus_y], [minus_y, minus_z, minus_y])
    size = builder.construct(code.result, [by_axis(size_x, size_y, size_z)] * 2)
    place = builder.like(op.F_DIV, [builder.construct(code.result, [across, down]), size])
    return builder.like(op.F_ADD, [builder.like(op.F_MUL, [place, code.number(0.5)]), code.number(0.5)])


_BY_SET: Final[dict[str, Callable[[_Code, int, list[int]], int]]] = {_BALLOT: _ballot, _GCN: _gcn, _TRINARY: _trinary}
