"""Every row of algebra.py gives the same result as what it replaces, on all pairs of edge values."""

import itertools

import numpy as np
import pytest

import spirvane
from spirvane.fuzzer.kinds import ROUNDS
from spirvane.fuzzer.templates import Identity
from spirvane.fuzzer.transformations.algebra import IDENTITIES, REWRITES
from spirvane.grammar.lookup import CORE, find_extended_set
from spirvane.workload.comparison import differences

INTEGERS = [0, 1, 2, 7, 31, 0x7FFFFFFF, 0x80000000, 0x80000001, 0x9E3779B9, 0xFFFFFFFE, 0xFFFFFFFF]
FLOATS = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3e38, np.inf, -np.inf, np.nan, 7.25]
PAIRS = np.array(list(itertools.product(range(len(INTEGERS)), repeat=2)))
TRIPLES = np.column_stack([PAIRS, PAIRS @ (3, 5) % len(INTEGERS)])
WORDS = np.hstack([np.uint32(INTEGERS)[TRIPLES], np.float32(FLOATS).view(np.uint32)[TRIPLES]])
TO_WORD = {
    "uint": "%out{0} = OpCopyObject %uint %{0}",
    "bool": "%out{0} = OpSelect %uint %{0} %c1 %c0",
    "float": "%bits{0} = OpBitcast %uint %{0} %nan{0} = OpIsNan %bool %{0}"  # One NaN is as good as another.
    " %out{0} = OpSelect %uint %nan{0} %c1 %bits{0}",
}


def operation(name):
    """Its result's type, and its assembly."""
    is_core = f"Op{name}" in CORE.numbers()
    instructions = CORE if is_core else find_extended_set("GLSL.std.450")
    info = instructions.find(instructions.numbers()[f"Op{name}" if is_core else name])
    is_float = name[0] == "F" or name in ("NClamp", "Ceil", "Step")
    sort = "bool" if name.startswith("Logical") else "float" if is_float else "uint"
    operands = [f"%{sort}{index}" for index in range(len(info.operands) - (0 if is_core else 2))]
    if name == "Select":
        return sort, f"OpSelect %{sort} %bool0 {' '.join(operands[1:])}"
    result = "bool" if info.category == "Relational_and_Logical" else sort
    head = f"Op{name} %{result}" if is_core else f"OpExtInst %{result} %glsl {name}"
    return result, f"{head} {' '.join(operands)}"


def shader(names):
    """Each invocation reads a row of WORDS, and writes the result of each operation, which has id 1000 and up."""
    code = []
    for index in range(6):
        sort = "uint" if index < 3 else "float"
        code += [f"%at{index} = OpAccessChain %to_word %data %c0 %row %c{index} %word{index} = OpLoad %uint %at{index}"]
        code += [f"%{sort}{index % 3} = OpBitcast %{sort} %word{index}"]
    code += [f"%bool{index} = OpSLessThan %bool %uint{index} %c0" for index in range(3)]
    for number, name in enumerate(names):
        result, text = operation(name)
        code += [f"%{1000 + number} = {text}", TO_WORD[result].format(1000 + number)]
        code += [f"%to{number} = OpAccessChain %to_word %data %c0 %row %c{6 + number}"]
        code += [f"OpStore %to{number} %out{1000 + number}"]
    width = 6 + len(names)
    text = f"""
        OpCapability Shader %glsl = OpExtInstImport "GLSL.std.450" OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %index OpExecutionMode %main LocalSize {len(WORDS)} 1 1
        OpDecorate %index BuiltIn LocalInvocationIndex OpDecorate %data DescriptorSet 0 OpDecorate %data Binding 0
        OpDecorate %Data Block OpMemberDecorate %Data 0 Offset 0
        OpDecorate %Row ArrayStride 4 OpDecorate %Rows ArrayStride {4 * width}
        %void = OpTypeVoid %action = OpTypeFunction %void %bool = OpTypeBool %float = OpTypeFloat 32
        %uint = OpTypeInt 32 0
        {" ".join(f"%c{number} = OpConstant %uint {number}" for number in range(width + 1))}
        %Row = OpTypeArray %uint %c{width} %Rows = OpTypeRuntimeArray %Row %Data = OpTypeStruct %Rows
        %to_data = OpTypePointer StorageBuffer %Data %to_word = OpTypePointer StorageBuffer %uint
        %to_index = OpTypePointer Input %uint
        %data = OpVariable %to_data StorageBuffer %index = OpVariable %to_index Input
        %main = OpFunction %void None %action %entry = OpLabel %row = OpLoad %uint %index
        {" ".join(code)} OpReturn OpFunctionEnd
    """
    return spirvane.assemble(text, target_env="vulkan1.1", preserve_numeric_ids=True)


def run(binary, count):
    return spirvane.run(binary, buffers={(0, 0): np.hstack([WORDS, np.zeros((len(WORDS), count), np.uint32)])})


@pytest.mark.parametrize("kind", [*IDENTITIES, *REWRITES], ids=lambda kind: kind.name)
def test_rows(kind):
    if isinstance(kind, Identity):
        names, waiting = ["IAdd", "FMul", "LogicalEqual"], {("", form) for form in range(len(kind.rows))}
    else:
        heads = [row.partition(":")[0] for row in kind.rows]
        names = list(dict.fromkeys(heads))
        waiting = {(f"%{1000 + at}", form) for at, name in enumerate(names) for form in range(heads.count(name))}
    original = shader(names)
    expected = run(original, len(names))
    assert expected.is_comparable
    for seed in range(3000):
        for step in spirvane.fuzz(original, seed=seed, passes=[kind.name]).transformations[:1]:
            site = step.fields["user" if isinstance(kind, Identity) else "instruction"][0]
            row = ("" if isinstance(kind, Identity) else site, step.fields.get("form", [0])[0])
            if row in waiting and site[0] == "%" and int(site[1:]) in range(1000, 1000 + len(names)):
                waiting.remove(row)
                found = run(spirvane.replay(original, [step]).binary, len(names))
                assert not list(differences(expected, found, 1e-6 if kind.flags & ROUNDS else 0)), step
        if not waiting:
            break
    assert not waiting
