import re
from pathlib import Path

import pytest

import spirvane
from spirvane.wgsl.differences import DIFFERENCES
from support.commands import spirvane_command
from support.running import glsl

CULLS = "out float gl_CullDistance[1];\nvoid main() { gl_Position = vec4(1); gl_CullDistance[0] = -1; }"
HALVES = """
    #extension GL_EXT_shader_16bit_storage : require
    layout(binding = 0) buffer Data { float whole; float16_t rounded; };
    void main() { rounded = float16_t(whole); }
"""
EARLY = "layout(early_fragment_tests) in; layout(location = 0) out vec4 color;\n"


def check_refused(binary, code):
    with pytest.raises(spirvane.Unsupported, match=f"--allow {code} "):
        spirvane.to_wgsl(binary)
    (warning,) = spirvane.to_wgsl(binary, allow=[code]).warnings
    assert DIFFERENCES[code][1] in warning


def test_a_difference_is_refused_until_it_is_allowed(tmp_path):
    (tmp_path / "culls.spv").write_bytes(glsl(CULLS, "vert"))
    refused = spirvane_command("wgsl", tmp_path / "culls.spv")
    assert refused.status and "translate with --allow cull-distance to accept that nothing is culled" in refused.errors
    allowed = spirvane_command("wgsl", "--allow", "cull-distance", tmp_path / "culls.spv")
    assert allowed.status == 0 and "warning: writing CullDistance (in function 'main')" in allowed.errors


@pytest.mark.parametrize(
    ("code", "stage", "source"),
    [
        ("point-size", "vert", "void main() { gl_Position = vec4(1); gl_PointSize = float(gl_VertexIndex); }"),
        ("point-size", "frag", EARLY + "void main() { color = gl_PointCoord.xyxy; }"),
        ("helper-invocation", "frag", EARLY + "void main() { color = vec4(dFdx(float(gl_HelperInvocation))); }"),
        ("early-tests", "frag", EARLY + "void clip() { if (gl_FrontFacing) discard; } void main() { clip(); }"),
        ("early-tests", "frag", EARLY + "layout(binding = 0) buffer Seen { int seen; }; void main() { seen = 1; }"),
        ("early-tests", "frag", EARLY + "void main() { gl_SampleMask[0] = 1; }"),
    ],
)
def test_each_difference(code, stage, source):
    check_refused(glsl(source, stage), code)


@pytest.mark.parametrize(
    ("code", "mode"), [("pixel-origin", "PixelCenterInteger"), ("float-controls", "RoundingModeRTZ 32")]
)
def test_modes(code, mode):
    text = spirvane.disassemble(glsl(EARLY + "void main() { color = gl_FragCoord; }", "frag"))
    text = text.replace("EarlyFragmentTests", mode)
    text = text.replace("OpCapability Shader", "OpCapability Shader OpCapability RoundingModeRTZ")
    check_refused(spirvane.assemble(text, target_env="spv1.4"), code)


def test_a_conversion_may_only_round_to_nearest():
    def converting(mode):
        text = spirvane.disassemble(glsl(HALVES))
        result = re.search(r"(%\w+) = OpFConvert", text)[1]
        decorated = text.replace("OpDecorate", f"OpDecorate {result} FPRoundingMode {mode} OpDecorate", 1)
        return spirvane.assemble(decorated, target_env=None)

    assert spirvane.to_wgsl(converting("RTE")).warnings == []
    check_refused(converting("RTZ"), "float-controls")


def test_a_large_offset_is_exact_only_at_the_first_level():
    def offset_by_nine(lod):
        read = f"textureLodOffset(picture, gl_FragCoord.xy, {lod}, ivec2(7, 3))"
        binary = glsl(
            f"{EARLY}layout(binding = 0) uniform sampler2D picture; void main() {{ color = {read}; }}", "frag"
        )
        return spirvane.assemble(spirvane.disassemble(binary).replace("%int 7", "%int 9"), target_env=None)

    assert spirvane.to_wgsl(offset_by_nine(0.0)).warnings == []
    check_refused(offset_by_nine(1.0), "texel-offset")


def test_early_tests_ignore_the_depth_that_a_shader_writes():
    output = spirvane.to_wgsl(glsl(EARLY + "void main() { color = vec4(1); gl_FragDepth = 0.5; }", "frag"))
    assert "frag_depth" not in output.source and output.warnings == []


def test_an_unknown_code_is_an_error():
    with pytest.raises(spirvane.UsageError, match=r"allow cannot be 'cull'; use one of: .*cull-distance"):
        spirvane.to_wgsl(glsl(CULLS, "vert"), allow=["cull"])


def test_every_code_is_documented():
    section = (Path(__file__).parents[2] / "docs/wgsl.md").read_text().split("## Differences")[1].split("\n## ")[0]
    assert sorted(re.findall(r"^\| `([a-z0-9-]+)` \|", section, re.MULTILINE)) == sorted(DIFFERENCES)
