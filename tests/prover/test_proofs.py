"""Verdicts on pairs of small shaders. Each that must not be `same` stands for one way of being wrong."""

import pytest

import spirvane
from support.fragments import module_of
from support.running import glsl

pytest.importorskip("z3")

SECONDS = 120  # Never reached.
COMPUTE = """layout(local_size_x = 4) in;
layout(binding = 0) buffer B { uint x, y; int i, j; float f, g; uint r; uint table[8]; uint data[]; };
layout(binding = 1) buffer C { uint other[]; };
layout(binding = 2) coherent buffer D { uint flag; };
layout(binding = 3, r32ui) uniform uimage2D image;
layout(binding = 4) buffer E { uint word; } many[2];
layout(buffer_reference) buffer Far { uint word; };
layout(push_constant) uniform P { uint pushed; Far near, far; };
layout(constant_id = 0) const uint special = 3;
shared uint common_a, common_b, row[special];
#define id gl_GlobalInvocationID.x
uint twice(inout uint v) { v += v; if (v > 9u) return 1u; return 0u; }
void main() { %s }"""
FRAGMENT = """layout(location = 0) in vec2 uv; layout(location = 1) flat in int n; layout(location = 0) out vec4 colour;
layout(binding = 0) uniform sampler2D a; layout(binding = 1) uniform sampler2D b;
layout(binding = 2) buffer B { int count; };
void main() { %s }"""
VERTEX = "layout(location = 0) in vec4 p; layout(location = 0) out float t; void main() { %s }"


def build(body):
    """A body says its stage by what it writes. Only one invocation runs it, unless it asks for its id."""
    if "colour" in body or "gl_Position" in body:
        return glsl(FRAGMENT % body, "frag") if "colour" in body else glsl(VERTEX % body, "vert")
    is_several = any(word in body for word in ("id", "ubgroup", "barrier"))
    return glsl((COMPUTE if is_several else COMPUTE.replace("= 4) in", "= 1) in")) % body)


def prove(first, second):
    return spirvane.prove(build(first), build(second), timeout=SECONDS)


COUNTED = "uint n = 0u; for (uint k = 0u; k < x; ++k) n += data[k]; r = n;"
SAME = [
    ("r = (x & y) + (x | y);", "r = x + y;"),
    ("r = x * (2u * y + 3u);", "r = 2u * (x * y) + 3u * x;"),
    ("r = uint(uint8_t(x) + uint8_t(y));", "r = x + y & 255u;"),
    ("r = uint(uint64_t(x) * 3ul >> 32);", "uint low; umulExtended(x, 3u, r, low);"),
    ("f = f * g + sin(f);", "f = sin(f) + g * f;"),
    ("j = i % 4;", "j = i & 3;"),
    ("f = g * 1.0;", "f = g;"),
    ("float16_t h = float16_t(f); r = uint(h * h < 0.0hf);", "r = 0u;"),
    ("uint v = x; r = twice(v) + v;", "r = 2u * x + uint(2u * x > 9u);"),
    ("switch (x) { case 1u: y += 2u; case 2u: y += 3u; }", "y += x == 1u ? 5u : x == 2u ? 3u : 0u;"),
    ("uint t[2] = uint[](x, y); t[j & 1] = 7u; r = t[i & 1];", "r = ((i ^ j) & 1) == 0 ? 7u : (i & 1) == 0 ? x : y;"),
    ("table[i] = 1u; r = x;", "r = x; table[i] = 1u;"),
    ("other[0] = 1u; r = data[0];", "r = data[0]; other[0] = 1u;"),
    ("r = x < 8u ? table[x] : table[x];", "r = table[x & 7u];"),
    ("uint u; r = x > 1u ? u : 3u;", "r = 3u;"),
    ("r = data[3] * uint(data.length() > 3);", "r = data[3];"),
    ("r = special * 2u + pushed;", "r = pushed + special + special;"),
    ("near.word = 1u; r = near.word;", "near.word = 1u; r = 1u;"),
    ("data[id] = gl_LocalInvocationIndex / 4u;", "data[id] = 0u;"),
    ("row[id] = x; barrier(); data[id] = row[0];", "uint v = x; row[id] = v + 0u; barrier(); data[id] = row[0];"),
    ("if (x > 1u) atomicAdd(r, 1u); else atomicAdd(r, 2u);", "atomicAdd(r, x <= 1u ? 2u : 1u);"),
    ("atomicAdd(common_a, x); r = 1u;", "r = 1u;"),
    ("uint v = flag; r = flag;", "r = flag;"),
    ("subgroupElect(); data[id] = subgroupAdd(id + id);", "data[id] = subgroupAdd((id | id * 0u) * 2u);"),
    ("r = 0u; for (uint k = 0u; k < 20u; ++k) r += k;", "r = 190u;"),
    ("uint n = 0u; for (uint k = 0u; k < (x & 7u); ++k) n += 2u; r = n;", "r = x % 8u * 2u;"),
    (COUNTED, "uint k = 0u, n = 0u, m = x; while (true) { if (m <= k) break; n = data[k++] + n; } r = n;"),
    ("for (uint k = 0u; k < x; ++k) data[k] = y;", "uint v = y; for (uint k = 0u; k < x; ++k) data[k] = v;"),
    (
        "for (int k = 0; k < i; ++k) for (int m = k; m < j; ++m) { if (data[m] == 0u) return; ++other[k]; }",
        "for (int k = 0; i > k; k++) for (int m = k; j > m; m++) if (data[m] > 0u) other[k] += 1u; else return;",
    ),
    (COUNTED, "if (x < y && y < x) for (uint k = 0u; k < y; ++k) ++data[k]; " + COUNTED),
    ("uint n = 0u; for (uint k = 0u; k < x; ++k) n += k; r = y;", "r = y;"),
    (
        "colour = n > 0 ? textureLod(a, uv, 0) : textureLod(a, uv.yx, 0);",
        "colour = textureLod(a, n > 0 ? uv : uv.yx, 0);",
    ),
    ("if (n < 0) discard; colour = texture(a, uv);", "if (n >= 0) colour = texture(a, uv * 1.0 + -0.0); else discard;"),
    ("gl_Position = p * 2.0; t = p.x;", "t = p.x; gl_Position = p + p;"),
]  # fmt: skip
DIFFERENT = [
    ("r = y;", "r = x * 40503u == 12345u ? y + 1u : y;"),
    ("r = uint(abs(i) >= 0);", "r = 1u;"),
    ("f = g + 0.0;", "f = g;"),
    ("r = uint(f < g);", "r = uint(!(f >= g));"),
    ("r = uint(f + 1.0 > f);", "r = uint(!isnan(f) && !isinf(f));"),
    ("data[x] = 1u; r = data[y];", "r = data[y]; data[x] = 1u;"),
    ("r = 1u;", "r = data[x] * 0u + 1u;"),
    ("r = 1u;", "uint u; if (x != 77777u) u = 1u; r = u;"),
    ("r = uint(data.length() == 77);", "r = 0u;"),
    ("r = uint(special == 77777u);", "r = 0u;"),
    ("r = uint(pushed == 77777u);", "r = 0u;"),
    ("many[x].word = 77777u; r = many[1].word;", "r = many[1].word; many[x].word = 77777u;"),
    ("near.word = 77777u; r = far.word;", "r = far.word; near.word = 77777u;"),
    ("data[id] = uint(id == 7u);", "data[id] = 0u;"),
    ("if (id == 777u) r = 1u;", "if (id == 777u) r = 2u;"),
    ("r = uint(gl_WorkGroupID.y == 7777777u);", "r = 0u;"),
    ("r = uint(atomicAdd(x, 1u) == 77777u);", "atomicAdd(x, 1u); r = 0u;"),
    ("if (id == 0u) r = 1u;", "r = id == 0u ? 1u : r;"),
    (COUNTED, COUNTED.replace("data[k]", "data[k] == 77777u ? 0u : data[k]")),
    (COUNTED, COUNTED.replace("data[k]", "k == 4u && y == 77777u ? 0u : data[k]")),
    ("bool b; uint k = 0u; do b = y > k; while (++k < x); r = uint(b);", "uint k = 0u; do ; while (++k < x); r = 1u;"),
    ("for (uint k = 0u; k < x; ++k) y += r++;", "uint v = r; for (uint k = 0u; k < x; ++k) { y += v; r++; }"),
    ("colour = vec4(uv.x > 1234.5);", "colour = vec4(uv.x >= 1234.5);"),
    ("colour = vec4(1); if (n == 77777) discard;", "colour = vec4(1);"),
    ("colour = texture(a, uv);", "colour = texture(b, uv);"),
    ("gl_Position = p; t = float(gl_InstanceIndex == 77777);", "gl_Position = p; t = 0.0;"),
]  # fmt: skip
# These do differ, but not so that the interpreter is sure to show it.
NOT_SAME = [
    ("r = flag - flag;", "uint v = flag; r = v - v;"),
    ("common_a = 0u; atomicAdd(common_a, 1u); r = common_a;", "r = 0u;"),
    ("flag = 1u; flag = 2u;", "flag = 2u;"),
    ("atomicAdd(x, 1u); atomicAdd(y, 1u);", "atomicAdd(y, 1u); atomicAdd(x, 1u);"),
    ("r = 1u; memoryBarrier(); flag = 1u;", "memoryBarrier(); r = 1u; flag = 1u;"),
    ("barrier(); data[id] = common_a;", "uint v = common_a; barrier(); data[id] = v;"),
    ("barrier(); data[id] = common_a + common_b;", "barrier(); data[id] = common_a * 2u;"),
    ("if (id == 0u) common_a = 1u; barrier(); data[id] = common_a;", "barrier(); data[id] = common_a;"),
    ("barrier(); data[id] = 0u;", "data[id] = 0u;"),
    (
        "uint v = imageLoad(image, ivec2(i)).x; imageStore(image, ivec2(j), uvec4(1)); r = v;",
        "imageStore(image, ivec2(j), uvec4(1)); r = imageLoad(image, ivec2(i)).x;",
    ),
    ("if (id > 1u) data[id] = subgroupAdd(1u);", "uint v = subgroupAdd(1u); if (id > 1u) data[id] = v;"),
    ("uint v = subgroupMax(id); data[id] = id == x ? v : 0u;", "uint v = subgroupMax(x); data[id] = id == x ? v : 0u;"),
    (
        "uint k = 0u; for (;; ++k) if (k >= other[id]) { data[id] = subgroupAdd(1u); break; }",
        "uint k = 0u; for (;; ++k) if (k >= other[id]) break; data[id] = subgroupAdd(1u);",
    ),
    ("j = i & 3;", "j = i % 4;"),
    ("r = 0u;", "uint v = x / y; r = 0u;"),
    ("r = floatBitsToUint(f * 1.0);", "r = floatBitsToUint(f);"),
    ("r = 0u;", "while (x == 77777u); r = 0u;"),
    ("for (uint k = 0u; k != x; k += 2u); r = 0u;", "r = 0u;"),
    (COUNTED, COUNTED.replace("data[k]", "k == 77777u ? 0u : data[k]")),
    ("vec4 c = texture(a, uv); if (n > 0) colour = c;", "if (n > 0) colour = texture(a, uv);"),
    ("count = 1; demote; colour = vec4(0);", "demote; count = 1; colour = vec4(0);"),
    ("colour = vec4(0);", "colour = vec4(0); gl_FragDepth = 0.5;"),
    ("colour = vec4(gl_SampleID * 0);", "colour = vec4(0);"),
    ("gl_Position = p;", "gl_Position = p; gl_PointSize = 2.0;"),
    ("gl_Position = p; gl_ClipDistance[0] = 1.0;", "gl_Position = p; gl_ClipDistance[0] = gl_ClipDistance[1] = 1.0;"),
    ("data[id] = uint(gl_WorkGroupID.x < gl_NumWorkGroups.x);", "data[id] = 1u;"),
]  # fmt: skip


@pytest.mark.parametrize(("first", "second"), SAME)
def test_proved(first, second):
    proof = prove(first, second)
    assert proof and proof.verdict == "same" and proof.reason.startswith("B does what A does"), proof.reason
    assert proof.inputs is None


@pytest.mark.parametrize(("first", "second"), DIFFERENT)
def test_refuted_with_inputs_that_show_it(first, second, tmp_path):
    proof = prove(first, second)
    assert not proof and proof.verdict == "different", proof.reason
    proof.inputs.save(tmp_path / "inputs.json")
    inputs = spirvane.Inputs.load(tmp_path / "inputs.json")
    assert spirvane.equiv(build(first), build(second), inputs, runs=1).difference is not None


@pytest.mark.parametrize(("first", "second"), NOT_SAME)
def test_not_proved(first, second, monkeypatch):
    monkeypatch.setattr("spirvane.prover.proofs._FOR_UNROLLING", [])
    assert prove(first, second).verdict != "same"


def test_loops_that_do_not_pair_up_are_proved_up_to_a_bound(monkeypatch):
    from spirvane.prover.proofs import _FOR_UNROLLING

    monkeypatch.setattr("spirvane.prover.proofs._FOR_UNROLLING", _FOR_UNROLLING[:2])
    proof = prove("uint n = 0u; for (uint k = 0u; k < x; ++k) n += 2u; r = n;", "r = 2u * x;")
    assert not proof and proof.verdict == "bounded" and "more than 7 times" in proof.reason


def test_the_payload_of_a_computed_nan_is_no_difference():
    assert prove("r = floatBitsToUint(f * 1.0);", "r = floatBitsToUint(f);").verdict == "unknown"


def test_a_reference_that_is_never_defined_is_called_so():
    assert "A has a branch on an undefined value for every input" in prove("bool b; if (b) r = 1u;", "r = 2u;").reason


BUFFERS = "".join(
    f"OpDecorate %v{at} DescriptorSet 0\nOpDecorate %v{at} Binding {at}\n"
    f"%v{at} = OpVariable %StorageBuffer_Data StorageBuffer\n"
    for at in (1, 2)
)  # fmt: skip
POINTERS = "%p = OpAccessChain %StorageBuffer_uint %v1 %uint_0\n%q = OpAccessChain %StorageBuffer_uint %v2 %uint_0\n"
ALIASED = "OpDecorate %v1 Aliased\nOpDecorate %v2 Aliased\n"
READ_FIRST = BUFFERS + POINTERS + "%v = OpLoad %uint %q\nOpStore %p %a\nOpStore %out %v\n"
READ_LAST = BUFFERS + POINTERS + "OpStore %p %a\n%v = OpLoad %uint %q\nOpStore %out %v\n"
SUM = "%v = OpIAdd %uint %a %b\nOpStore %out %v\n"
SPECIAL = "OpDecorate %s SpecId 0\n%s = OpSpecConstant %uint {}\nOpStore %out %s"


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        (READ_FIRST, READ_LAST, "same"),
        (READ_FIRST + ALIASED, READ_FIRST + ALIASED, "same"),
        (READ_FIRST + ALIASED, READ_LAST + ALIASED, "unknown"),
        (READ_FIRST + ALIASED, READ_FIRST, "unknown"),
        (READ_FIRST.replace("Binding 2", "Binding 1"), READ_LAST.replace("Binding 2", "Binding 1"), "different"),
        (SPECIAL.format(1), SPECIAL.format(2), "different"),
        (SUM, SUM + "OpDecorate %v RelaxedPrecision", "unknown"),
        (SUM, SUM + 'OpExtension "SPV_KHR_no_integer_wrap_decoration"\nOpDecorate %v NoSignedWrap', "unknown"),
        (SUM + 'OpExtension "SPV_KHR_no_integer_wrap_decoration"\nOpDecorate %v NoSignedWrap', SUM, "same"),
    ],
)
def test_declarations_count(first, second, verdict):
    assert spirvane.prove(module_of(first), module_of(second), timeout=SECONDS).verdict == verdict


@pytest.mark.parametrize(
    ("template", "old", "new", "stage", "reason"),
    [
        (COMPUTE % "", "= 4) in", "= 8) in", "comp", "sizes may differ"),
        (FRAGMENT % "colour = vec4(0);", "void", "layout(early_fragment_tests) in; void", "frag", "modes differ"),
        (FRAGMENT % "colour = uv.xyxy;", "in vec2", "centroid in vec2", "frag", "location 0 may differ"),
        (VERTEX % "t = 1.0;", "out float", "invariant out float", "vert", "location 0 may differ"),
        ("layout(points) in; layout(points, max_vertices = 1) out; void main() {}", "", "", "geom", "geometry stage"),
    ],
)
def test_what_no_run_shows_is_unknown_with_its_reason(template, old, new, stage, reason):
    proof = spirvane.prove(glsl(template, stage), glsl(template.replace(old, new), stage), timeout=SECONDS)
    assert proof.verdict == "unknown" and reason in proof.reason
