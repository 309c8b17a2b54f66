"""What a module needs of a device, and what is said when the device lacks it."""

import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import spirvane
from spirvane.cli.main import main
from spirvane.devices import needs, registry
from spirvane.devices.description import distinct, pick
from spirvane.devices.device import open_device
from spirvane.devices.job import Buffer, DeviceMissing, Job, Sampler, Shader, Texture
from spirvane.devices.limits import array_lengths, check_limits
from spirvane.devices.running import DeviceRun
from support import devices, peers

DATA = "layout(binding = 0) buffer B { int data[]; };"
FEATURES = {member for _, _, members in registry.STRUCTURES.values() for member in members.split()}


def shader(extensions, declarations, body, stage="comp", target_env="vulkan1.2"):
    head = "".join(f"#extension GL_{name} : require\n" for name in extensions.split())
    return peers.compile_glsl(f"#version 460\n{head}{DATA} {declarations} void main() {{ {body} }}", stage, target_env)


def needed(binary):
    job = DeviceRun(binary, spirvane.Inputs(seed=0), "vulkan").job
    return {re.sub(r"^\w+\.", "", need.ways[0]) for need in needs.needs_of(job) if need.ways and not need.is_optional}


@pytest.mark.parametrize(
    ("body", "given", "optional"),
    [("% 3", True, [False]), ("% 3", None, [True]), ("% 3", False, []), ("/ 3", True, [])],
)
def test_signed_remainders_get_maintenance8(body, given, optional):
    binary = shader("", "", f"data[0] = data[0] {body};")
    inputs = spirvane.Inputs(buffers={(0, 0): np.array([-7], np.int32)}, maintenance8=given)
    found = needs.needs_of(DeviceRun(binary, inputs, "vulkan").job)
    assert [need.is_optional for need in found if need.ways == ("maintenance8",)] == optional
    if optional:
        assert spirvane.run(binary, inputs, device="vulkan").buffers[0, 0].tolist() == [2]


ARITHMETIC = "EXT_shader_explicit_arithmetic_types"
CASES = {
    "": ("", "", "data[0] = 1;"),
    "shaderInt64 shaderSharedInt64Atomics shaderBufferInt64Atomics": (
        f"{ARITHMETIC} EXT_shader_atomic_int64",
        "shared int64_t sum;",
        "sum = 1; atomicAdd(sum, 2l); data[0] = int(sum);",
    ),
    "VK_EXT_shader_atomic_float shaderBufferFloat32AtomicAdd shaderSharedFloat32AtomicAdd": (
        "EXT_shader_atomic_float",
        "shared float sum;",
        "sum = 1; atomicAdd(sum, 2.0); data[0] = int(sum);",
    ),
    "scalarBlockLayout": (
        "EXT_scalar_block_layout",
        "layout(binding = 1, scalar) buffer S { ivec3 rows[2]; };",
        "data[0] = rows[1].y;",
    ),
    "uniformBufferStandardLayout": (
        "EXT_scalar_block_layout",
        "layout(binding = 1, std430) uniform S { int rows[2]; };",
        "data[0] = rows[1];",
    ),
    "shaderZeroInitializeWorkgroupMemory": ("EXT_null_initializer", "shared int sum = {};", "data[0] = sum;"),
    "shaderInt16 shaderSubgroupExtendedTypes VK_SUBGROUP_FEATURE_BASIC_BIT VK_SUBGROUP_FEATURE_ARITHMETIC_BIT": (
        f"{ARITHMETIC} KHR_shader_subgroup_arithmetic EXT_shader_subgroup_extended_types_int16",
        "",
        "data[0] = subgroupAdd(int16_t(data[1]));",
    ),
    "shaderExpectAssume": ("EXT_expect_assume", "", "data[0] = expectEXT(data[1], 1);"),
    "runtimeDescriptorArray": (
        "EXT_nonuniform_qualifier",
        "layout(binding = 1) uniform itexture2D maps[]; layout(binding = 2) uniform sampler ways[];",
        "data[0] = textureLod(isampler2D(maps[data[1]], ways[data[2] + 40]), vec2(0.3), 0).x;",
    ),
}


@pytest.mark.parametrize("wanted", CASES)
def test_a_module_gets_what_it_needs_and_no_more(wanted):
    """The validation layer judges whether it is enough."""
    binary = shader(*CASES[wanted])
    assert {each for each in needed(binary) if " " not in each} == set(wanted.split())
    expected = spirvane.run(binary, seed=0, strict=True)
    assert expected.difference(spirvane.run(binary, expected.inputs, device="vulkan")) is None


def test_execution_modes_and_the_version():
    text = """
        OpCapability Shader
        OpCapability RoundingModeRTE
        OpExtension "SPV_KHR_maximal_reconvergence"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionModeId %main LocalSizeId %one %one %one
        OpExecutionMode %main RoundingModeRTE 32
        OpExecutionMode %main MaximallyReconvergesKHR
        %void = OpTypeVoid
        %uint = OpTypeInt 32 0
        %one = OpConstant %uint 1
        %action = OpTypeFunction %void
        %main = OpFunction %void None %action
        %entry = OpLabel
        OpReturn
        OpFunctionEnd"""
    binary = spirvane.assemble(text, target_env="vulkan1.3")
    assert needed(binary) >= {
        "Vulkan 1.3",
        "maintenance4",
        "shaderRoundingModeRTEFloat32",
        "shaderMaximalReconvergence",
    }
    spirvane.run(binary, device="vulkan")


def test_narrow_numbers_in_a_buffer_without_the_capability_for_that():
    binary = shader(ARITHMETIC, "layout(binding = 1) buffer S { i16vec2 pairs[]; };", "pairs[1] *= pairs[0];")
    text = spirvane.disassemble(binary).replace("OpCapability StorageBuffer16BitAccess", "")
    assert "storageBuffer16BitAccess" in needed(spirvane.assemble(text, target_env="vulkan1.2"))


@pytest.mark.parametrize("way", ["linear", "nearest"])
def test_wgpu_on_a_device_that_cannot_filter_wide_floats(way):
    body = "data[0] = int(64 * textureLod(map, vec2(0.5), 0).x);"
    binary = shader("", "layout(binding = 1) uniform sampler2D map;", body)
    given = {"images": {(0, 1): np.float32([[0.25, 0.5, 0.5, 1]])}, "samplers": {(0, 1): spirvane.Sampler(way)}}
    prepared = DeviceRun(binary, spirvane.Inputs(seed=0, **given), "webgpu", spirvane.to_wgsl)
    assert prepared.result(devices.on_webgpu_without("float32-filterable", prepared.job))["data"][0] == 32


def test_a_set_of_instructions_without_its_extension():
    text = spirvane.disassemble(shader("AMD_shader_trinary_minmax", "", "data[0] = min3(data[1], data[2], 3);"))
    text = text.replace('OpExtension "SPV_AMD_shader_trinary_minmax"', "")
    assert "VK_AMD_shader_trinary_minmax" in needed(spirvane.assemble(text, target_env="vulkan1.2"))


def test_an_index_beyond_an_array_without_a_length_meets_its_first_element():
    blocks = "layout(binding = 1) buffer S { int word; } blocks[];"
    binary = shader("EXT_nonuniform_qualifier", blocks, "data[0] = blocks[data[1]].word;")
    assert spirvane.run(binary, values={"data": [0, 900], "blocks[0].word": 7}, device="vulkan")["data"][0] == 7


def test_the_validation_layer_is_listening(layer_log):
    with suppress(spirvane.SpirvError):
        devices.on_vulkan(
            Job({"compute": Shader(shader("", "", "data[0] = 1;"))}, {(0, 0): Buffer(bytes(16), "uniform")})
        )
    assert "VUID-" in layer_log()


def test_the_table_is_the_registrys_and_has_every_feature_that_is_named():
    script = Path(__file__).parents[2] / "scripts/generate_vulkan_table.py"
    subprocess.run([sys.executable, script, peers.need("share/vulkan/registry/vk.xml"), "--check"], check=True)
    named = [*needs._MODES.values(), *needs._OPCODES.values(), *needs._STORES.values()]
    assert {*named, *(feature for feature, _ in needs._RELAXATIONS.values())} <= FEATURES


def test_all_that_a_device_lacks_is_named():
    binary = shader(ARITHMETIC, "", "data[0] = int(float16_t(data[1]) + double(data[2]));")
    job = DeviceRun(binary, spirvane.Inputs(seed=0), "vulkan").job
    with pytest.raises(spirvane.Unsupported) as raised:
        needs.choose(needs.needs_of(job), set(), "Toy")
    assert str(raised.value) == (
        "unsupported: running on a device that has no shaderFloat16 or VK_AMD_gpu_shader_half_float, and no "
        "shaderFloat64 (Toy; needed for the capability Float16, and for the capability Float64)"
    )
    offered = {"VK_AMD_gpu_shader_half_float", "Features.shaderFloat64", "Features.shaderInt64"}
    assert needs.choose(needs.needs_of(job), offered, "Toy") == offered - {"Features.shaderInt64"}


@pytest.mark.parametrize("device", ["vulkan", "webgpu"])
@pytest.mark.parametrize(
    ("declarations", "body", "given", "message"),
    [
        ("layout(local_size_x = 64, local_size_y = 64) in;", "", {}, "invocations in a workgroup: 4096"),
        ("", "", {"workgroups": (1, 1 << 20, 1)}, "workgroups in y: 1048576"),
        ("shared ivec4 a[9000], b[9000];", "a[data[1]] = b[0];", {}, "bytes of shared memory: 288000"),
    ],
)
def test_a_dispatch_beyond_the_limits(device, declarations, body, given, message):
    with pytest.raises(spirvane.Unsupported, match=message):
        spirvane.run(shader("", declarations, f"data[0] = 1; {body}"), seed=0, device=device, **given)


def picture(*shape, **fields):
    return {(0, 0): Texture(np.zeros((*shape, 4), np.float32), **fields)}


@pytest.mark.parametrize(
    ("limit", "fields"),
    [
        ("maxComputeWorkGroupSize[2]", {"workgroup_size": (1, 1, 3)}),
        ("maxPushConstantsSize", {"push_constants": bytes(3)}),
        ("maxBoundDescriptorSets", {"resources": {(2, 0): Sampler()}}),
        ("maxUniformBufferRange", {"resources": {(0, 0): Buffer(bytes(3), "uniform")}}),
        ("maxStorageBufferRange", {"resources": {(0, 0): Buffer(bytes(3))}}),
        ("maxPerStageDescriptorSamplers", {"resources": picture(1, 1, 1, sampler=Sampler()), "counts": {(0, 0): 3}}),
        ("maxDescriptorSetStorageImages", {"resources": picture(1, 1, 1, storage_access="x"), "counts": {(0, 0): 3}}),
        ("maxImageDimension2D", {"resources": picture(9, 3, 1)}),
        ("maxImageDimension3D", {"resources": picture(3, 1, 1, view="3d")}),
        ("maxImageArrayLayers", {"resources": picture(3, 9, 9)}),
        ("maxTexelBufferElements", {"resources": picture(1, 1, 3, view="buffer")}),
        ("maxFramebufferHeight", {"shaders": {}, "size": (9, 3)}),
        ("maxColorAttachments", {"shaders": {}, "targets": {2: "float32"}}),
        ("maxVertexInputAttributes", {"shaders": {}, "attributes": {2: None}}),
    ],
)
def test_each_limit_is_met_exactly(limit, fields):
    job, info = Job(**{"shaders": {"compute": None}, **fields}), open_device("vulkan").info()
    assert limit in info.limits
    check_limits(job, replace(info, limits={limit: 3}))
    with pytest.raises(spirvane.Unsupported, match=r": 3, but .* allows 2") as raised:
        check_limits(job, replace(info, limits={limit: 2}))
    assert limit in raised.value.feature


def test_arrays_without_a_length_share_the_room_that_is_left():
    slots, info = frozenset([(0, 0), (0, 1)]), open_device("vulkan").info()
    job = Job({}, dict.fromkeys(slots, Sampler()), counts={(0, 0): 4}, open_arrays=slots)
    small = replace(info, limits={**info.limits, "maxPerStageDescriptorSamplers": 16})
    assert array_lengths(job, small) == {(0, 0): 9, (0, 1): 6}


def test_floats_that_cannot_be_filtered_go_as_halves_only_if_that_is_exact():
    job = Job({}, {**picture(1, 2, 2), (0, 1): Sampler("linear")})
    assert job.with_halves(job.filtered(), "filter", "Toy").resources[0, 0].format.webgpu == "rgba16float"
    job.resources[0, 0].texels[0, 1, 1] = 0.1
    with pytest.raises(spirvane.Unsupported, match=r"has no filter .*set 0, binding 0"):
        job.with_halves(job.filtered(), "filter", "Toy")


def test_a_name_picks_a_device():
    names = distinct(["GPU 100 Ti", "GPU 100", "GPU 100"])
    assert [pick(names, wanted, "device") for wanted in ("", "gpu 100", "#2", "ti")] == [0, 1, 2, 0]
    with pytest.raises(DeviceMissing, match="found: GPU 100 Ti, GPU 100, GPU 100 #2"):
        pick(names, "other", "device")


def test_a_portability_driver_is_found_and_described(tmp_path, monkeypatch, capsys):
    path = Path(os.environ["VK_DRIVER_FILES"])
    driver = json.loads(path.read_text())["ICD"]
    if os.sep in driver["library_path"]:
        driver["library_path"] = str(path.parent / driver["library_path"])
    manifest = {"file_format_version": "1.0.1", "ICD": {**driver, "is_portability_driver": True}}
    (tmp_path / "driver.json").write_text(json.dumps(manifest))
    monkeypatch.setenv("VK_DRIVER_FILES", str(tmp_path / "driver.json"))
    assert main(["devices", "vulkan", "--format", "json"]) == 0
    (found,) = json.loads(capsys.readouterr().out)["devices"]
    assert "robustBufferAccess" in found["features"] and found["limits"]["maxComputeWorkGroupSize[0]"] >= 128
    size = shader("KHR_shader_subgroup_basic", "", "data[0] = int(gl_SubgroupSize);")
    assert spirvane.run(size, seed=0, device="vulkan")["data"][0] == found["subgroup_sizes"][0]


def test_the_list_as_text(capsys):
    assert main(["devices"]) == 0
    text = capsys.readouterr().out
    assert text.startswith(f"vulkan:{open_device('vulkan').info().name}\n") and "\nwebgpu:" in text
