"""One layout for the stages of a pipeline, and where they disagree."""

import json

import pytest

import spirvane
from support import peers
from support.commands import spirvane_command
from support.running import glsl

VERTEX = """
    layout(location = 0) in vec2 place; layout(location = 0, component = 2) in float depth;
    layout(location = 1) in mat2x3 turn; layout(location = 0) out vec4 uv;
    layout(constant_id = 0) const int COUNT = 2;
    layout(push_constant) uniform P { mat4 view; }; layout(binding = 0) uniform Frame { float time; };
    layout(set = 1, binding = 2) uniform texture2D maps[COUNT];
    void main() { uv = view * vec4(turn * place, time + depth) + texelFetch(maps[1], ivec2(0), 0); }"""
FRAGMENT = """
    layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color;
    layout(push_constant) uniform P { layout(offset = 64) vec3 tint; };
    layout(binding = 0) uniform Frame { float time; float gain; }; layout(binding = 1) uniform Idle { int idle; };
    layout(set = 1, binding = 2) uniform sampler2D maps[2];
    void main() { color = texture(maps[0], uv) * tint.x * gain; }"""


def test_the_layout():
    pipeline = spirvane.reflect_pipeline([glsl(FRAGMENT, "frag"), glsl(VERTEX, "vert")])
    assert [stage.stage for stage in pipeline.stages] == ["vertex", "fragment"]
    assert [(each.set, each.binding, each.kind, each.count, each.stage_flags) for each in pipeline.bindings] == [
        (0, 0, "uniform_buffer", 1, 0x11),
        (1, 2, "combined_image_sampler", 2, 0x11),
    ]
    ranges = [(each.offset, each.size, each.stages) for each in pipeline.push_constant_ranges]
    assert ranges == [(0, 64, ("vertex",)), (64, 12, ("fragment",))]
    attributes = [(each.location, each.name, each.format, each.size) for each in pipeline.vertex_attributes]
    names = ["place, depth", "turn[0]", "turn[1]"]
    assert attributes == [(at, name, "VK_FORMAT_R32G32B32_SFLOAT", 12) for at, name in enumerate(names)]
    assert pipeline.errors + pipeline.warnings == []


def test_a_constant_holds_for_the_stages_that_have_it():
    stages = [glsl(FRAGMENT, "frag"), glsl(VERTEX, "vert")]
    pipeline = spirvane.reflect_pipeline(stages, spec_constants={"COUNT": 5})
    assert (pipeline.bindings[1].count, len(pipeline.warnings)) == (5, 1)
    with pytest.raises(spirvane.UsageError, match="no stage has a specialization constant called 'OTHER'"):
        spirvane.reflect_pipeline(stages, spec_constants={"OTHER": 5})


def faults(earlier, later):
    pipeline = spirvane.reflect_pipeline([glsl(*earlier), glsl(*later)])
    return [each.message for each in pipeline.errors], [each.message for each in pipeline.warnings]


@pytest.mark.parametrize(
    ("given", "wanted", "fault"),
    [
        ("0) out vec4 a", "0) in vec2 b", None),
        ("0) out dvec4 a[2]", "2) flat in dvec3 b", None),
        ("1) out B { mat2 m; int i; } a", "3) flat in uint b", None),
        (
            "0) out vec2 a",
            "0) in vec3 b",
            "b is vec3<f32> and takes location 0, component 2, but the vertex stage has no",
        ),
        ("0) out dvec2 a", "0) flat in dvec3 b", "takes location 1, but"),
        ("0) out mat2 a", "1) flat in int b", "b is i32 and takes location 1, but the vertex output a is mat2x2<f32>"),
        ("0) out double a", "0) in vec2 b", "the vertex output a is f64"),
    ],
)
def test_inputs_that_outputs_do_not_provide(given, wanted, fault):
    source = "layout(location = {}; void main() {{}}".format
    errors, _ = faults((source(given), "vert"), (source(wanted), "frag"))
    assert [fault in message for message in errors] == [True] * bool(fault)


def test_patch_variables_and_arrays_of_vertices():
    control = "layout(vertices = 3) out; layout(location = 0) out vec2 a[]; layout(location = 1) patch out float b;"
    evaluation = "layout(triangles) in; layout(location = 0) in vec2 a[]; layout(location = 1) in float b[];"
    errors, _ = faults((control + "void main() {}", "tesc"), (evaluation + "void main() {}", "tese"))
    assert [message.partition("but ")[2] for message in errors] == [
        "the tessellationcontrol output b is per patch, not per vertex"
    ]


@pytest.mark.parametrize(
    ("first", "second", "error", "warning"),
    [
        ("uniform U { float x; };", "buffer U { float x; };", "uniform_buffer (U) in the vertex stage, but", ""),
        ("uniform U { float x; };", "uniform U { float y; float x; };", "", "x: f32 at offset 0, but the fragment"),
        ("uniform U { float x; };", "uniform U { int y; float z; };\n#define x z\n", "", "stage y: i32 at offset 0"),
        ("uniform U { float y[2]; float x; };", "uniform U { layout(offset = 32) float x; };", "", ""),
        ("uniform texture2D t;\n#define x textureSize(t, 0).x\n",
         "uniform texture3D t;\n#define x textureSize(t, 0).x\n", "", "a 2D image of f32 (t) in the vertex"),
    ],
)  # fmt: skip
def test_descriptors_that_disagree(first, second, error, warning):
    source = "layout(binding = 3) {}\n layout(location = 0) out float o; void main() {{ o = x; }}".format
    found = faults((source(first), "vert"), (source(second), "frag"))
    for messages, expected in zip(found, (error, warning), strict=True):
        assert [expected in message and "set 0, binding 3" in message for message in messages] == [True] * bool(
            expected
        )


def test_a_task_shader_and_its_mesh_shader():
    head = "#version 460\n#extension GL_EXT_mesh_shader : require\nlayout(local_size_x = 1) in;"
    task = head + "taskPayloadSharedEXT uint ids[4]; void main() { ids[0] = 1; EmitMeshTasksEXT(1, 1, 1); }"
    mesh = """taskPayloadSharedEXT float ids[4]; layout(points, max_vertices = 1, max_primitives = 1) out;
        layout(location = 0) perprimitiveEXT out vec2 uv[]; void main() { uv[0] = vec2(ids[0]); }"""
    stages = [peers.compile_glsl(task, "task", "vulkan1.2"), peers.compile_glsl(head + mesh, "mesh", "vulkan1.2")]
    pipeline = spirvane.reflect_pipeline([glsl(FRAGMENT, "frag"), *stages])
    assert [(each.kind, each.size) for each in pipeline.stages[0].payloads] == [("task_payload", 16)]
    assert [each.code for each in pipeline.errors + pipeline.warnings] == ["stage-interface", "stage-payload"]
    assert "is per primitive, not per vertex" in pipeline.errors[0].message


def test_the_command(tmp_path):
    paths = [tmp_path / name for name in ("v.spv", "f.spv", "wrong.spv", "cut.spv")]
    wrong = glsl(FRAGMENT.replace("location = 0) in", "location = 4) in"), "frag")
    for path, binary in zip(paths, [glsl(VERTEX, "vert"), glsl(FRAGMENT, "frag"), wrong, wrong[:80]], strict=True):
        path.write_bytes(binary)
    found = json.loads(spirvane_command("reflect", "--pipeline", "--json", *paths[:2]).text)
    assert found["push_constant_ranges"][1] == {"offset": 64, "size": 12, "stages": ["fragment"], "stage_flags": 16}
    assert found["bindings"][0]["stages"] == ["vertex", "fragment"]
    for arguments, status, message in [
        (paths[:3:2], 1, "error[stage-interface]: the fragment input uv"),
        (paths[::3], 1, "cut.spv: "),
        (paths[:3], 2, "no fragment stage follows a fragment stage"),
        ([paths[0], "--entry-point", "other"], 2, "no module has an entry point called 'other'"),
    ]:
        done = spirvane_command("reflect", "--pipeline", *arguments)
        assert (done.status, message in done.errors) == (status, True), done.errors
    assert "add --pipeline" in spirvane_command("reflect", paths[0], "--entry-point", "main").errors
