"""Every operation on scalars, in a shader, on edge values: against the folder's `evaluate`, and against lavapipe."""

from functools import cache
from itertools import product

import numpy as np
import pytest

import spirvane
from spirvane.semantics.operations import UNDEFINED, evaluate, operation_arguments, operation_key
from support.edges import edge_bits
from support.running import on_lavapipe

RELATIONS = ("LessThan", "LessThanEqual", "GreaterThan", "GreaterThanEqual")
# Each row is the letters of the operands, then operations. Those that do not start with Op are of GLSL.std.450.
INTEGER = [
    "ab OpIAdd OpISub OpIMul OpUDiv OpUMod OpSDiv OpSRem OpSMod OpBitwiseAnd OpBitwiseOr OpBitwiseXor",
    "ab OpShiftLeftLogical OpShiftRightLogical OpShiftRightArithmetic UMin SMin UMax SMax",
    "ak OpSDiv OpSRem OpSMod OpShiftLeftLogical OpShiftRightArithmetic OpSLessThan SMin",
    "am OpSDiv OpSRem OpSMod OpShiftRightLogical OpSLessThan SMax",
    "a OpSNegate OpNot SAbs SSign",
    "abc UClamp SClamp",
    "ab OpIEqual OpINotEqual " + " ".join(f"Op{sign}{each}" for sign in "US" for each in RELATIONS),
]
ONLY_32_BITS = [
    "a OpBitCount OpBitReverse FindILsb FindSMsb FindUMsb",
    "abc OpBitFieldSExtract OpBitFieldUExtract",
    "ambc OpBitFieldInsert",
]
EXACT = [
    "ab OpFAdd OpFSub OpFMul FMin FMax NMin NMax Step",
    "a OpFNegate FAbs FSign Floor Ceil Trunc RoundEven OpIsNan OpIsInf",
    "abc FClamp NClamp",
    "ab " + " ".join(f"OpF{order}{each}" for order in ("Ord", "Unord") for each in (*RELATIONS, "Equal", "NotEqual")),
]
APPROXIMATE = [
    "ab OpFDiv OpFRem OpFMod Atan2 Pow",
    "a Fract Radians Degrees Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh",
    "a Exp Log Exp2 Log2 Sqrt InverseSqrt OpQuantizeToF16",
    "abc FMix SmoothStep Fma",
]
MODERATE = np.array([-2.75, -1, -0.3, 0.125, 0.7, 1, 1.1, 4.25], np.float32).view(np.uint32).tolist()
FAMILIES = {
    **{f"u{width}": (f"u{width}", INTEGER + ONLY_32_BITS * (width == 32), None) for width in (8, 16, 32, 64)},
    **{f"f{width}": (f"f{width}", EXACT, None) for width in (16, 32, 64)},
    "functions": ("f32", APPROXIMATE, MODERATE),
    "functions on edges": ("f32", APPROXIMATE, None),
}


def build(scalar, operations):
    """Each workgroup takes %a, %b and %c from one row of the buffer, and puts the results after them."""
    width, is_float, code = int(scalar[1:]), scalar[0] == "f", []
    for number, (name, letters) in enumerate(operations):
        operands = " ".join(f"%{letter}" for letter in letters)
        if any(word in name for word in ("Than", "Equal", "OpIs")):
            code.append(f"%t{number} = {name} %bool {operands} %r{number} = OpSelect %T %t{number} %one %zero")
        else:
            code.append(f"%r{number} = {f'{name} %T' if name[:2] == 'Op' else f'OpExtInst %T %glsl {name}'} {operands}")
        code.append(f"%p{number} = OpAccessChain %to_T %data %i0 %row %i{number + 3} OpStore %p{number} %r{number}")
    count = len(operations) + 3
    storage = {8: "OpCapability StorageBuffer8BitAccess", 16: "OpCapability StorageBuffer16BitAccess"}.get(width, "")
    text = f"""
        OpCapability Shader {f"OpCapability {'Float' if is_float else 'Int'}{width}" * (width != 32)} {storage}
        {'OpExtension "SPV_KHR_8bit_storage"' * (width == 8)}
        %glsl = OpExtInstImport "GLSL.std.450"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %group
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %group BuiltIn WorkgroupId OpDecorate %data DescriptorSet 0 OpDecorate %data Binding 0
        OpDecorate %Row ArrayStride {width // 8} OpDecorate %Rows ArrayStride {count * width // 8}
        OpDecorate %Data Block OpMemberDecorate %Data 0 Offset 0
        %void = OpTypeVoid %bool = OpTypeBool %action = OpTypeFunction %void
        %int = OpTypeInt 32 1 %ivec3 = OpTypeVector %int 3
        %T = {f"OpTypeFloat {width}" if is_float else f"OpTypeInt {width} 0"}
        {" ".join(f"%i{number} = OpConstant %int {number}" for number in range(count + 1))}
        %zero = OpConstant %T 0 %one = OpConstant %T 1 %k = OpConstant %T 3
        %m = OpConstant %T {-3 if is_float else 2**width - 3}
        %Row = OpTypeArray %T %i{count} %Rows = OpTypeRuntimeArray %Row %Data = OpTypeStruct %Rows
        %to_data = OpTypePointer StorageBuffer %Data %to_T = OpTypePointer StorageBuffer %T
        %to_group = OpTypePointer Input %ivec3
        %data = OpVariable %to_data StorageBuffer %group = OpVariable %to_group Input
        %main = OpFunction %void None %action
        %entry = OpLabel
        %groups = OpLoad %ivec3 %group %row = OpCompositeExtract %int %groups 0
        %pa = OpAccessChain %to_T %data %i0 %row %i0 %a = OpLoad %T %pa
        %pb = OpAccessChain %to_T %data %i0 %row %i1 %b = OpLoad %T %pb
        %pc = OpAccessChain %to_T %data %i0 %row %i2 %c = OpLoad %T %pc
        {" ".join(code)}
        OpReturn
        OpFunctionEnd"""
    return spirvane.assemble(text, target_env="spv1.3")


class Experiment:
    def __init__(self, scalar, rows, edges):
        edges = edges or edge_bits(scalar)
        self.scalar = scalar
        self.operations = [(name, row.split()[0]) for row in rows for name in row.split()[1:]]
        self.binary = build(scalar, self.operations)
        table = np.zeros((len(edges) ** 2, len(self.operations) + 3), f"u{int(scalar[1:]) // 8}")
        for row, (first, second) in zip(table, product(range(len(edges)), repeat=2), strict=True):
            row[:3] = edges[first], edges[second], edges[(3 * first + 5 * second + 1) % len(edges)]
        self.inputs = spirvane.Inputs(workgroups=(len(table), 1, 1), buffers={(0, 0): self.numbers(table)})
        result = spirvane.run(self.binary, self.inputs, maintenance8=True)
        assert result.is_comparable
        self.table = result.buffers[0, 0].view(table.dtype)
        unknown = result.undefined_bytes.get((0, 0), bytes(table.nbytes))
        self.is_undefined = np.frombuffer(unknown, table.dtype).reshape(table.shape) != 0

    def numbers(self, table):
        return table.view(f"{self.scalar[0]}{table.itemsize}")

    def mismatches(self, is_wrong, other):
        ours, theirs = self.numbers(self.table), self.numbers(other)
        firsts = {column: row for row, column in np.argwhere(is_wrong)[::-1]}
        return [
            f"{self.operations[at - 3]} of {ours[row, :3]}: {ours[row, at]}, {theirs[row, at]}"
            for at, row in firsts.items()
        ]


@cache
def experiment(family):
    return Experiment(*FAMILIES[family])


@pytest.mark.parametrize("family", FAMILIES)
def test_the_interpreter_agrees_with_the_folder(family):
    done = experiment(family)
    module, folded = spirvane.load(done.binary), done.table.copy()
    is_undefined = np.zeros_like(done.is_undefined)
    code = list(module.functions()[0].code())
    loaded = [each.result_id for each in code if each.info.name == "OpLoad"][1:]
    stored = [module.definition(each.operands[1]) for each in code if each.info.name == "OpStore"]
    for column, last in enumerate(stored, 3):
        is_test = last.info.name == "OpSelect"
        instruction = module.definition(last.operands[0]) if is_test else last
        key, arguments = operation_key(module, instruction), operation_arguments(instruction)
        result, *types = map(module.type_of, [instruction.result_id, *arguments])
        for row, given in enumerate(done.table[:, :3].tolist()):
            operands = [[given[loaded.index(at)] if at in loaded else module.constants.bits(at)] for at in arguments]
            [bits] = evaluate(key, result, types, operands)
            is_undefined[row, column] = bits == UNDEFINED
            folded[row, column] = module.constants.bits(last.operands[2 - bits]) if is_test else max(bits, 0)
    is_nan = np.isnan(done.numbers(folded)) & np.isnan(done.numbers(done.table))
    assert done.mismatches((is_undefined != done.is_undefined) | (folded != done.table) & ~is_nan, folded) == []


@pytest.mark.parametrize("family", list(FAMILIES)[:-1])
def test_the_interpreter_agrees_with_lavapipe(family):
    done = experiment(family)
    other = np.frombuffer(on_lavapipe(done.binary, done.inputs).buffers[0, 0], done.table.dtype).reshape(
        done.table.shape
    )
    ours, theirs = done.numbers(done.table), done.numbers(other)
    is_wrong = ours != theirs
    if done.scalar[0] == "f":
        # Vulkan lets a driver flush subnormal numbers, and assume that there are no NaNs or infinities.
        is_plain = np.isfinite(ours) & ((ours == 0) | (abs(ours) >= np.finfo(ours.dtype).tiny))
        is_wrong &= is_plain & is_plain[:, :3].all(axis=1, keepdims=True)
    if family == "functions":
        is_wrong &= ~np.isclose(ours, theirs, rtol=1e-3, atol=1e-3)
    assert done.mismatches(is_wrong & ~done.is_undefined, other) == []
