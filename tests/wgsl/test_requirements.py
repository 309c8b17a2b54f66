"""What a translation says it needs must be enough for Dawn to make a pipeline, and no less may be."""

import pytest

import spirvane
from support.devices import pipeline_complaint
from support.running import compute, glsl
from support.translating import check_on_wgpu

COLOR = "layout(location = 0) out vec4 color;"
COPY = "imageStore(it, ivec2(0), imageLoad(it, ivec2(1)));"
WRITE = "imageStore(it, ivec2(0), vec4(1));"


def each_of(count, text):
    return " ".join(text.replace("#", str(number + 1)) for number in range(count))


def image(layout, body):
    return "comp", f"layout({layout}) uniform image2D it;", body


def many(count, declaration, use):
    return "frag", COLOR + each_of(count, f"layout(binding = #) {declaration}"), each_of(count, f"color += {use};")


CASES = [
    (image("binding = 0, r32f", COPY), {}),
    (image("binding = 0, rg32f", WRITE), {}),
    (image("binding = 0, rg16f", WRITE), {"texture-formats-tier1": None}),
    (image("binding = 0, rgba8", COPY), {"texture-formats-tier2": None}),
    (image("set = 3, binding = 999, r32f", WRITE), {}),
    (many(5, "layout(r32f) uniform image2D i#;", "imageLoad(i#, ivec2(0))"), {"maxStorageTexturesPerShaderStage": 5}),
    (many(9, "readonly buffer B# { vec4 v#; };", "v#"), {"maxStorageBuffersPerShaderStage": 9}),
    (many(12, "uniform B# { vec4 v#; };", "v#"), {}),
    (many(17, "uniform texture2D t#;", "texelFetch(t#, ivec2(0), 0)"), {"maxSampledTexturesPerShaderStage": 17}),
    (
        ("comp", "layout(local_size_x = 2, local_size_y = 257) in;", ""),
        {"maxComputeWorkgroupSizeY": 257, "maxComputeInvocationsPerWorkgroup": 514},
    ),
    (
        ("comp", "struct S { vec3 a; mat2x3 b; float c; }; shared S all[256]; shared int one;", "all[one].c = 1;"),
        {"maxComputeWorkgroupStorageSize": 16400},
    ),
    (
        (
            "comp",
            "layout(constant_id = 0) const int n = -9; shared vec3 all[((n / 2 + 604) << 1) - 1];",
            "all[1].x = 1;",
        ),
        {"maxComputeWorkgroupStorageSize": 1199 * 16},
    ),
    (("frag", f"{COLOR} layout(location = 16) in vec4 v;", "color = v;"), {"maxInterStageShaderVariables": 17}),
    (
        (
            "frag",
            f"{COLOR} layout(location = 0) in vec4 v[16];",
            "color = gl_FrontFacing ? v[int(gl_FragCoord.x)] : v[0];",
        ),
        {"maxInterStageShaderVariables": 17},
    ),
    (
        ("vert", "layout(location = 15) out vec4 v;", "gl_Position = v = vec4(1); gl_ClipDistance[0] = 1;"),
        {"clip-distances": None, "maxInterStageShaderVariables": 17},
    ),
    (("vert", "layout(location = 16) in vec4 v;", "gl_Position = v;"), {"maxVertexAttributes": 17}),
    (("frag", COLOR, "color = subgroupAdd(gl_FragCoord);"), {"subgroups": None}),
    (("frag", COLOR, "color = vec4(f16vec4(gl_FragCoord) * 3.5hf);"), {"shader-f16": None}),
]


def translate(shader, **options):
    stage, declarations, body = shader
    return spirvane.to_wgsl(glsl(f"{declarations} void main() {{ {body} }}", stage), **options)


def requiring(needs):
    """A feature has None for its value."""
    limits = {name: value for name, value in needs.items() if value}
    return {"requiredFeatures": sorted(needs.keys() - limits.keys()), "requiredLimits": limits}


@pytest.mark.parametrize(("shader", "needs"), CASES)
def test_each_requirement_is_needed_and_all_are_enough(shader, needs):
    output = translate(shader)
    assert output.requirements == requiring(needs)
    assert pipeline_complaint(output) == ""
    for name, value in needs.items():
        less = {other: needs[other] for other in needs if other != name} | ({name: value - 1} if value else {})
        assert pipeline_complaint(output._replace(requirements=requiring(less)))


@pytest.mark.parametrize(
    ("shader", "options", "needs"),
    [
        (image("set = 4, binding = 1000, r32f", WRITE), {}, {"maxBindGroups": 5, "maxBindingsPerBindGroup": 1001}),
        (("frag", "layout(location = 8) out vec4 color;", "color = vec4(1);"), {}, {"maxColorAttachments": 9}),
        (
            ("frag", f"{COLOR} layout(push_constant) uniform P {{ mat4 m; vec4 v; }};", "color = m * v;"),
            {"immediates": True},
            {"maxImmediateSize": 80},
        ),
    ],
)
def test_limits_that_dawn_may_not_offer(shader, options, needs):
    output = translate(shader, **options)
    assert output.requirements == requiring(needs)
    assert pipeline_complaint(output._replace(requirements={}))


def test_a_limit_that_dawn_checks_only_in_a_bind_group():
    output = translate(many(1, "uniform B { vec4 v[4097]; };", "v[1]"))
    assert output.requirements == requiring({"maxUniformBufferBindingSize": 65552})


def test_formats_that_no_device_reads_and_writes():
    unstated = ("comp", "layout(binding = 0) writeonly uniform image2D it;", WRITE)
    assert translate(unstated, storage_format="bgra8unorm").requirements == requiring({"bgra8unorm-storage": None})
    with pytest.raises(spirvane.Unsupported, match="cannot read and write"):
        translate(image("binding = 0, rg32f", COPY))


def test_a_sampler_for_integers_and_for_floats_is_bound_twice():
    declarations = """
        layout(binding = 1) uniform sampler how;
        layout(binding = 2) uniform itexture2D ids;
        layout(binding = 3) uniform texture2D picture;"""
    picks = "data[0] = textureGather(isampler2D(ids, how), vec2(0.3)).x;"
    filters = "data[1] = int(64 * textureLod(sampler2D(picture, how), vec2(0.5), 0).x);"
    for body, expected in [
        (picks, {"sampler": "non-filtering"}),
        (picks + filters, {"sampler": "filtering", "non-filtering-sampler": "non-filtering"}),
    ]:
        binary = compute(body, declarations)
        output = spirvane.to_wgsl(
            binary, binding_map=[{"kind": "sampler", "source_binding": 1, "group": 1, "binding": 0}]
        )
        samplers = [each for each in output.bindings if each["source_binding"] == 1]
        assert {each["kind"]: each["entry"]["sampler"]["type"] for each in samplers} == expected
        assert pipeline_complaint(output) == "" and output.warnings == []
    check_on_wgpu(compute(picks, declarations))
