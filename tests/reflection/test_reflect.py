"""What reflection finds, as objects, as NumPy types, as JSON and as tables."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import spirvane
from support.commands import spirvane_command
from support.running import compute_assembly, glsl, stored_shader

HERE = Path(__file__).parent
EXAMPLES = HERE.parent.parent / "examples"
BLOCK = """
    struct Part {{ float a; vec3 b; }};
    layout(binding = 0, {}) buffer Block {{
        float one; vec3 three; float list[2]; mat2x3 columns; layout(row_major) mat2x3 rows; Part parts[];
    }};
    void main() {{ one = 0; three.z = 1; list[1] = 2; columns[1][2] = 3; rows[1][2] = 4; parts[1].b.y = 5; }}"""


@pytest.mark.parametrize(
    ("layout", "offsets", "strides"),
    [
        ("std140", [0, 16, 32, 64, 96, 144], [16, 16, 16, 32]),
        ("std430", [0, 16, 28, 48, 80, 112], [4, 16, 8, 32]),
        ("scalar", [0, 4, 16, 24, 48, 72], [4, 12, 8, 16]),
    ],
)
def test_offsets_and_strides(layout, offsets, strides):
    block = spirvane.reflect(glsl(BLOCK.format(layout))).descriptors[0].type
    assert [member.offset for member in block.members] == offsets
    assert [member.type.matrix_stride for member in block.members[2:]] == strides
    assert block.size_for(3) == offsets[-1] + 3 * strides[-1] == block.dtype(3).itemsize


@pytest.mark.parametrize("layout", ["std140", "std430", "scalar"])
def test_a_numpy_type_finds_what_the_shader_wrote(layout):
    binary = glsl(BLOCK.format(layout))
    blank = np.zeros((), spirvane.reflect(binary).descriptors[0].type.dtype(2))
    after = spirvane.run(binary, buffers={(0, 0): blank}, strict=True).buffers[0, 0]
    plain = {
        name: after[name]["value"] if after[name].dtype.names == ("value",) else after[name]
        for name in after.dtype.names
    }
    found = plain["three"][2], plain["list"][1], plain["columns"][1, 2], plain["rows"][2, 1], plain["parts"][1]["b"][1]
    assert found == (1, 2, 3, 4, 5)


def test_each_kind_of_descriptor():
    source = """
        layout(binding = 0) uniform U { int a; } u;
        layout(binding = 1) readonly buffer S { int b; } s[3];
        layout(binding = 2) uniform sampler2DArrayShadow c;
        layout(binding = 3) uniform utexture3D t[];
        layout(binding = 4) uniform sampler p;
        layout(binding = 5, rgba8) writeonly uniform image2D i;
        layout(binding = 6) uniform samplerBuffer b;
        layout(binding = 7, r32i) uniform iimageBuffer w;
        layout(set = 2, binding = 0, input_attachment_index = 0) uniform subpassInput n;
        layout(location = 0) flat in int at; layout(location = 0) out ivec3 o;
        void main() { o = textureSize(t[at], u.a); }"""
    reflection = spirvane.reflect(glsl(source, "frag"))
    assert [(each.name, each.kind, each.count, each.access) for each in reflection.descriptors] == [
        ("u", "uniform_buffer", 1, "read"),
        ("s", "storage_buffer", 3, "read"),
        ("c", "combined_image_sampler", 1, "read"),
        ("t", "sampled_image", 0, "read"),
        ("p", "sampler", 1, "read"),
        ("i", "storage_image", 1, "write"),
        ("b", "uniform_texel_buffer", 1, "read"),
        ("w", "storage_texel_buffer", 1, "read_write"),
        ("n", "input_attachment", 1, "read"),
    ]
    shadow = reflection.descriptors[2].image
    assert (shadow.dimension, shadow.is_arrayed, shadow.is_depth, shadow.texel.name) == ("2D", True, True, "f32")
    assert [each.name for each in reflection.entry_points[0].descriptors] == ["u", "t"]


def test_specialization_decides_lengths_and_workgroup_sizes():
    binary = glsl("""
        layout(local_size_x_id = 0, local_size_y = 2) in;
        layout(constant_id = 1) const int COUNT = 3;
        layout(constant_id = 2) const float16_t SCALE = -1.5hf;
        layout(constant_id = 3) const bool IS_ON = true;
        layout(push_constant) uniform Pushed { int list[COUNT + 1]; };
        void main() { int x = IS_ON ? list[0] : int(SCALE); }""")
    plain, chosen = spirvane.reflect(binary), spirvane.reflect(binary, spec_constants={0: 64, "COUNT": 9})
    named = {each.name: (each.spec_id, each.type.name, each.default) for each in chosen.spec_constants if each.name}
    assert named == {"COUNT": (1, "i32", 3), "SCALE": (2, "f16", -1.5), "IS_ON": (3, "bool", True)}
    assert [each.entry_points[0].workgroup_size for each in (plain, chosen)] == [(1, 2, 1), (64, 2, 1)]
    assert [each.push_constants[0].type.size for each in (plain, chosen)] == [16, 40]
    for value, message in ((-1, "length of an array .* is 0"), (0.5, "cannot hold"), (1 << 32, "cannot hold")):
        with pytest.raises(spirvane.UsageError, match=message):
            spirvane.reflect(binary, spec_constants={"COUNT": value})


def test_each_member_of_an_interface_block_is_a_variable():
    [entry] = spirvane.reflect(stored_shader("reports/val_component_block_arrays.vert")).entry_points
    assert [(each.name, each.location, each.component, each.builtin) for each in entry.outputs[:3]] == [
        ("o.uv", 1, 0, None),
        ("o.fade", 1, 2, None),
        ("gl_Position", None, 0, "Position"),
    ]


def test_a_struct_may_point_to_itself():
    source = """
        layout(buffer_reference) buffer Node;
        layout(buffer_reference) buffer Node { Node next; int value; };
        layout(push_constant) uniform Pushed { Node head; };
        void main() { head.next.value = 1; }"""
    node = spirvane.reflect(glsl(source)).push_constants[0].type.members[0].type.pointee
    assert node.members[0].type.pointee is node
    assert node.dtype()["next"] == np.uint64


def without_later_keys(found, stored):
    if isinstance(stored, list):
        return [without_later_keys(*pair) for pair in zip(found, stored, strict=True)]
    return {key: without_later_keys(found[key], stored[key]) for key in stored} if isinstance(stored, dict) else found


def test_version_1_of_the_json_is_kept():
    done = spirvane_command("reflect", "--json", EXAMPLES / "tint.spvasm")
    stored = json.loads((HERE / "reflection-1.json").read_text())
    assert without_later_keys(json.loads(done.text), stored) == stored


def test_one_bad_file_does_not_stop_the_rest():
    done = spirvane_command("reflect", "--json", *(EXAMPLES / f"{name}.spvasm" for name in ("blur", "broken", "tint")))
    assert done.status == 1
    assert [json.loads(line)["entry_points"][0]["stage"] for line in done.text.splitlines()] == ["compute", "fragment"]


def test_tables_keep_names_from_driving_the_terminal():
    binary = compute_assembly("").replace(b"block", b"\x1b[2J\n")
    done = spirvane_command("reflect", "-", data=binary)
    assert "  0    0        ?[2J?  storage_buffer  1      read_write" in done.text


def test_reflections_compare_by_what_they_describe():
    def described(weight):
        return spirvane.reflect(
            glsl(f"""#extension GL_EXT_buffer_reference : require
            layout(buffer_reference) buffer Node;
            layout(buffer_reference) buffer Node {{ Node next; {weight} weight; }};
            layout(binding = 0) buffer List {{ Node first; }};
            void main() {{ first = first.next; }}""")
        ).descriptors

    assert described("float") == described("float") == pickle.loads(pickle.dumps(described("float")))
    assert len({*described("float"), *described("float"), *described("int")}) == 2


def test_a_length_that_only_a_device_knows_is_refused():
    binary = spirvane.assemble("""
        OpCapability Shader OpCapability Linkage OpCapability CooperativeMatrixKHR OpCapability VulkanMemoryModel
        OpExtension "SPV_KHR_cooperative_matrix"
        OpMemoryModel Logical Vulkan
        %u32 = OpTypeInt 32 0 %zero = OpConstant %u32 0 %three = OpConstant %u32 3
        %matrix = OpTypeCooperativeMatrixKHR %u32 %three %three %three %zero
        %length = OpSpecConstantOp %u32 CooperativeMatrixLengthKHR %matrix
        %array = OpTypeArray %u32 %length""")
    with pytest.raises(spirvane.Unsupported, match="length of a cooperative matrix"):
        spirvane.reflect(binary)
