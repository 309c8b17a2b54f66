"""Each kind of undefined behaviour, and its defined twin."""

import pickle

import numpy as np
import pytest

import spirvane
from support.running import DATA, codes, compute, compute_assembly, glsl, run_on

SHARED = "shared int cells[4];"
BUFFERS = "layout(binding = 1) buffer Part { int value; } parts[2];"
# The code, a shader for one invocation, and the values of `n` that make it undefined and defined.
BY_INPUT = {
    "read past a buffer": ("out-of-bounds", "int unused = data[n];", 4, 3),
    "write past a buffer": ("out-of-bounds", "data[n] = 1;", 4, 3),
    "negative index": ("out-of-bounds", "data[n] = 1;", -1, 0),
    "atomic past a buffer": ("out-of-bounds", "atomicAdd(data[n], 1);", 4, 3),
    "local array": ("out-of-bounds", "int a[2]; a[n] = 1;", 2, 1),
    "inner array": ("out-of-bounds", "int a[2][2]; a[0][n] = 1;", 2, 1),
    "shared array": ("out-of-bounds", "cells[n] = 1;", 4, 3),
    "array of buffers": ("out-of-bounds", "parts[n].value = 1;", 2, 1),
    "uninitialized local": ("undefined-output", "int x; if (n > 0) x = 1; data[1] = x;", 0, 1),
    "uninitialized element": ("undefined-output", "ivec2 v; v.x = 1; data[1] = (v + v)[n];", 1, 0),
    "uninitialized shared": ("undefined-output", "cells[0] = 1; data[1] = cells[n];", 1, 0),
    "division by zero": ("undefined-output", "data[1] = 7 / n;", 0, 1),
    "remainder by zero": ("undefined-output", "data[1] = int(7u % uint(n));", 0, 1),
    "division that overflows": ("undefined-output", "data[1] = (-2147483647 - 1) / n;", -1, -2),
    "oversized shift": ("undefined-output", "data[1] = 1 << n;", 32, 31),
    "negative shift": ("undefined-output", "data[1] = 1 >> n;", -1, 0),
    "float too large": ("undefined-output", "data[1] = int(exp2(float(n)));", 31, 30),
    "root of a negative": ("undefined-output", "data[1] = int(sqrt(float(n)));", -1, 0),
    "overwritten": ("undefined-output", "data[1] = 1 / data[3]; if (n > 0) data[1] = 1;", 0, 1),
    "masked away": ("undefined-output", "int x; data[1] = x & n;", 1, 0),
    "not selected": ("undefined-output", "int x; data[1] = mix(x, 1, n > 0);", 0, 1),
    "condition": ("undefined-branch", "if (7 / n > 1) data[1] = 1;", 0, 1),
    "selector": ("undefined-branch", "switch (7 / n) { case 1: data[1] = 1; }", 0, 1),
    "index": ("undefined-address", "data[1 / n] = 1;", 0, 1),
    "endless loop": ("step-limit", "while (n != 0) n -= 2;", 7, 8),
}


@pytest.mark.parametrize("name", BY_INPUT)
def test_one_input_is_undefined_and_the_other_is_not(name):
    code, body, bad, good = BY_INPUT[name]
    binary = compute(f"int n = data[0]; {body}", SHARED + BUFFERS)
    assert codes(run_on(binary, [bad, 0, 0, 0], seed=0, step_limit=1000)) == [code]
    assert codes(run_on(binary, [good, 0, 0, 0], seed=0, step_limit=1000)) == []


# The code, and two shaders for two workgroups of four. `me` is the local index.
BY_SHADER = {
    "barrier in a branch": ("divergent-barrier", "if (me < 2) barrier();", "if (id < 4) barrier();"),
    "return before a barrier": (
        "divergent-barrier",
        "if (me == 3) return; barrier();",
        "barrier(); if (me == 3) return;",
    ),
    "two barriers": ("divergent-barrier", "if (me < 2) barrier(); else barrier();", "barrier(); barrier();"),
    "barrier in a loop": (
        "divergent-barrier",
        "for (int i = 0; i < 2; i++) if (i == me % 2) barrier();",
        "for (int i = 0; i < 2; i++) if (i == id / 4) barrier();",
    ),
    "barrier in two calls": ("divergent-barrier", "if (me < 2) wait(); else wait();", "wait(); wait();"),
    "two writes": ("data-race", "data[0] = id;", "data[id] = id;"),
    "write and read": ("data-race", "data[id] = data[id ^ 1];", "int x = data[id ^ 1]; barrier(); data[id] = x;"),
    "shared": (
        "data-race",
        "cells[me] = 1; int x = cells[0];",
        "cells[me] = 1; barrier(); int x = cells[0];",
    ),
    "across workgroups": ("data-race", "barrier(); data[me] = 1; barrier();", "cells[me] = 1;"),
    "atomic and plain": ("data-race", "atomicAdd(data[0], 1); int x = data[0];", "atomicAdd(data[0], 1);"),
    "across subgroups": (
        "data-race",
        "cells[me] = 1; subgroupBarrier(); int x = cells[me & 1];",
        "cells[me] = 1; subgroupBarrier(); int x = cells[me ^ 1];",
    ),
    "flag without a fence": (
        "data-race",
        "if (id == 0) { data[1] = 1; atomicAdd(data[0], 1); } else if (atomicAdd(data[0], 0) > 0) int x = data[1];",
        """if (id == 0) { data[1] = 1; memoryBarrierBuffer(); atomicAdd(data[0], 1); }
           else if (atomicAdd(data[0], 0) > 0) { memoryBarrierBuffer(); int x = data[1]; }""",
    ),
    "texel": ("data-race", "imageStore(image, ivec2(me), vec4(1));", "imageStore(image, ivec2(id), vec4(1));"),
    "inactive lane": (
        "undefined-output",
        "if (me % 2 == 0) data[id] = subgroupShuffle(id, 1);",
        "if (me % 2 == 1) data[id] = subgroupShuffle(id, 1);",
    ),
    "texel outside": (
        "undefined-output",
        "data[id] = int(imageLoad(image, ivec2(16)).x);",
        "data[id] = int(imageLoad(image, ivec2(15)).x);",
    ),
}


@pytest.mark.parametrize("name", BY_SHADER)
def test_one_shader_is_undefined_and_its_twin_is_not(name):
    code, *bodies = BY_SHADER[name]
    declarations = SHARED + "layout(binding = 1, r32f) uniform image2D image; void wait() { barrier(); }"
    binaries = [compute(f"int me = id % 4; {body}", declarations, 4) for body in bodies]
    bad, good = (run_on(binary, [0] * 8, workgroups=(2, 1, 1), subgroup_size=2, seed=0) for binary in binaries)
    assert (set(codes(bad)), codes(good)) == ({code}, [])


@pytest.mark.parametrize(
    ("code", "arm"), [("unreachable", "OpUnreachable"), ("undefined-output", "OpStore %out %undefined OpBranch %end")]
)
def test_what_glsl_cannot_say(code, arm):
    body = f"""
        %is_bad = OpIEqual %bool %in %c1
        OpSelectionMerge %end None
        OpBranchConditional %is_bad %bad %end
        %bad = OpLabel {arm}
        %end = OpLabel"""
    binary = compute_assembly(body, "%undefined = OpUndef %u32")
    assert (codes(run_on(binary, [1])), codes(run_on(binary, [0]))) == ([code], [])


@pytest.mark.parametrize(
    ("bad", "good"),
    [
        ("if (gl_FragCoord.x > 1) color = vec4(1);", "if (gl_FragCoord.x < 1) discard; color = vec4(1);"),
        ("color.rgb = vec3(1);", "color.rgb = vec3(1); color.a = 1;"),
        ("if (gl_FragCoord.x < 1) discard; color = dFdx(at);", "if (gl_FragCoord.x < 1) demote; color = dFdx(at);"),
    ],
)
def test_the_outputs_of_a_fragment(bad, good):
    source = "layout(location = 0) out vec4 color; void main() {{ vec4 at = gl_FragCoord; {} }}"
    results = [spirvane.run(glsl(source.format(body), "frag"), size=(2, 2)) for body in (bad, good)]
    assert [codes(result) for result in results] == [["undefined-output"], []]
    assert [np.ma.is_masked(result["color"]) for result in results] == [True, False]


@pytest.mark.parametrize("flag", ["-g", "-gV"])
def test_a_report_has_the_instruction_the_line_and_the_invocation(flag):
    source = f"""layout(local_size_x = 4) in; {DATA}
        void main() {{
            int share = 12 / data[gl_LocalInvocationIndex];
            if (share > 3)
                data[gl_LocalInvocationIndex] = 1;
        }}"""
    [report] = run_on(glsl(source, "comp", flag), [1, 2, 0, 4]).undefined
    assert "OpBranchConditional" in report.excerpt
    assert report.source.endswith(":4")
    assert "invocation (2, 0, 0)" in report.message
    assert "OpSDiv" in report.notes[0].excerpt
    assert report.notes[0].source.endswith(":3")


def test_undefined_values_are_masked_and_the_rest_are_kept():
    result = run_on(compute("data[id] = 6 / data[id];", size=3), [2, 0, 3])
    assert result["data"].tolist() == [3, None, 2]
    assert result.undefined_bytes[0, 0] == bytes([0] * 4 + [1] * 4 + [0] * 4)
    assert result.is_comparable


def test_a_strict_run_raises():
    with pytest.raises(spirvane.UndefinedBehavior, match="bytes 8 to 11 are outside") as raised:
        run_on(compute("data[2] = 1;"), [0], strict=True)
    assert pickle.loads(pickle.dumps(raised.value)).diagnostics[0].code == "out-of-bounds"
