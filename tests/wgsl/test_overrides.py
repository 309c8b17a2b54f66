"""Overrides that a pipeline sets, which `spirvane.run` would fix before translating."""

from dataclasses import replace

import numpy as np
import pytest

import spirvane
from spirvane.devices.job import DeviceError
from spirvane.devices.running import DeviceRun
from spirvane.workload.comparison import find_difference
from support import devices
from support.running import glsl
from support.translating import accepted

_DATA = "layout(binding = 0) buffer Data { int data[64]; };\n#define ID int(gl_LocalInvocationIndex)\n"
_N = "layout(local_size_x = 4) in; layout(constant_id = 0) const int N = 4;"
_LOCAL = (
    _N + "void main() { int own[N + 1]; for (int i = 0; i <= N; i++) own[i] = data[8 + i] + ID; data[ID] = own[N]; }"
)
_STORED = """OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main"
    OpExecutionMode %main LocalSize 1 1 1
    OpDecorate %n SpecId 0
    OpDecorate %array ArrayStride 4
    OpDecorate %block Block
    OpMemberDecorate %block 0 Offset 0
    OpDecorate %data DescriptorSet 0
    OpDecorate %data Binding 0
    %void = OpTypeVoid
    %action = OpTypeFunction %void
    %int = OpTypeInt 32 1
    %n = OpSpecConstant %int 4
    %array = OpTypeArray %int %n
    %block = OpTypeStruct %array
    %pointer = OpTypePointer StorageBuffer %block
    %data = OpVariable %pointer StorageBuffer
    %zeros = OpConstantNull %block
    %main = OpFunction %void None %action
    %start = OpLabel
    OpStore %data %zeros
    OpReturn
    OpFunctionEnd"""
_SHARED_ID = """layout(local_size_x_id = 0) in;
    layout(constant_id = 0) const int N = 32;
    layout(constant_id = 9) const bool IS_SET = false;
    void main() { data[ID] = N + 100 * int(gl_WorkGroupSize.x) + 10000 * int(IS_SET); }"""


def reversing(length):
    return f"""{_N} const int LENGTH = {length}; shared int held[LENGTH];
        void main() {{
            for (int i = ID; i < LENGTH; i += 4) held[i] = data[i];
            barrier();
            for (int i = ID; i < LENGTH; i += 4) data[i] = held[LENGTH - 1 - i];
        }}"""


def compiled(source):
    """GLSL cannot give two constants one id, so 9 stands for a second 0."""
    text = source if source is _STORED else spirvane.disassemble(glsl(_DATA + source))
    return spirvane.assemble(text.replace("SpecId 9", "SpecId 0"), target_env="vulkan1.1")


def check(source, constants):
    binary = compiled(source)
    expected = spirvane.run(binary, spirvane.Inputs(seed=1, spec_constants=constants), strict=True)
    prepared = DeviceRun(binary, expected.inputs, "webgpu", lambda code, spec, **rest: spirvane.to_wgsl(code, **rest))
    shader = replace(prepared.job.shaders["compute"], constants={key: np.int32(constants[key]) for key in constants})
    actual = prepared.result(devices.on_webgpu(replace(prepared.job, shaders={"compute": shader})))
    assert find_difference(expected, actual, 0) is None
    output = accepted(binary)
    assert output.warnings == []
    assert devices.pipeline_complaint(output, constants) == ""


@pytest.mark.parametrize(
    "length", ["N", "N > 5 && N != 9 ? N << 1 : 1", "-N % 5 + (N >> 1 | 8)", "int(gl_WorkGroupSize.x) * (~N & 7 ^ 2)"]
)
def test_a_workgroup_array_follows_its_length(length):
    check(reversing(length), {0: 11})


def test_a_workgroup_array_follows_the_size_of_the_workgroup():
    source = """layout(local_size_x_id = 0) in; shared int held[gl_WorkGroupSize.x];
        void main() { held[ID] = data[ID]; barrier(); data[ID] = held[int(gl_WorkGroupSize.x) - 1 - ID]; }"""
    check(source, {0: 9})


def test_inner_dimensions_of_a_workgroup_array_follow_too():
    source = """shared ivec2 held[4][N][N + 1][2];
        void main() {
            for (int i = 0; i < N; i++) held[ID][i][N - i][1].y = data[i] + ID;
            barrier();
            for (int i = 0; i < N; i++) data[16 + ID] += (i + 1) * held[3 - ID][i][N - i][1].y;
        }"""
    check(_N + source, {0: 7})


def test_a_workgroup_array_is_cleared_to_its_length():
    source = "#extension GL_EXT_null_initializer : require\nshared int held[N] = {};"
    source = f"{_N}\n{source} void main() {{ data[ID] = held[N - 1 - ID]; }}"
    check(source, {0: 9})
    assert "held[i] = 0" in spirvane.to_wgsl(compiled(source)).source


def test_the_memory_needed_is_that_of_the_defaults():
    output = spirvane.to_wgsl(glsl(_DATA + reversing("N > 3 ? (-N % 5) << 13 : 1")))
    assert output.requirements["requiredLimits"] == {"maxComputeWorkgroupStorageSize": 4 << 13}


@pytest.mark.parametrize(("source", "value"), [(_LOCAL, 2), (_LOCAL, 4), (_STORED, 4)])
def test_another_array_has_room_for_the_default(source, value):
    check(source, {0: value})


@pytest.mark.parametrize(("source", "value", "name"), [(_LOCAL, 5, "at_most_5"), (_STORED, 3, "must_be_4")])
def test_a_length_that_does_not_fit_makes_no_pipeline(source, value, name):
    output = spirvane.to_wgsl(compiled(source))
    assert name in output.source
    assert "1 / 0" in devices.pipeline_complaint(output, {0: value})
    with pytest.raises(DeviceError):
        check(source, {0: value})


def test_an_unused_array_sets_no_limit():
    check(_N + "int unused[N]; void main() { data[ID] = N; }", {0: 9})


@pytest.mark.parametrize("constants", [{}, {0: 1}])
def test_constants_with_one_id_keep_their_own_defaults(constants):
    check(_SHARED_ID, constants)


def test_a_constant_shares_its_id_with_the_size_of_the_workgroup():
    check(_SHARED_ID.replace("= 9)", "= 8)"), {0: 8})


def test_constants_with_one_id_and_default_may_differ_in_type():
    declared = "layout(constant_id = 9) const uint U = 4;"
    check(_N + declared + "void main() { data[ID] = N * 10 + int(U); }", {0: 0})


def test_two_defaults_are_refused_if_every_value_could_be_meant():
    source = _N + "layout(constant_id = 9) const int M = 5; void main() { data[ID] = N + M; }"
    with pytest.raises(spirvane.Unsupported, match="--spec 0=VALUE"):
        spirvane.to_wgsl(compiled(source))
