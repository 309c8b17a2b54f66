"""Shaders with the warnings that they should get, as glslang writes them and with their locals turned into values."""

import json
import re
import struct

import pytest

import spirvane
from spirvane.grammar import op
from spirvane.linter.codes import CODES
from support import peers
from support.commands import spirvane_command
from support.running import glsl

FRAGMENT = """layout(location = 0) in vec2 uv; layout(location = 1) flat in int k; layout(location = 0) out vec4 o;
layout(binding = 0) uniform sampler2D t; layout(binding = 1) uniform U { int n; float f; };
layout(binding = 2) uniform sampler2D many[8]; layout(binding = 3) buffer B { int v; } buffers[8];
layout(binding = 4) uniform texture2D images[8]; layout(binding = 5) uniform sampler s;
struct Pair { float a, b; }; float g;
#define T o += texture(t, uv);
"""
COMPUTE = """layout(local_size_x = 64) in; layout(binding = 0) buffer Data { uint n; uint data[]; };
shared uint total; shared uint tile[128];
#define ID gl_LocalInvocationIndex
"""
D, KILLED, BARRIER, UNSET, MISSING, MISPLACED = CODES


def fragment(body, functions=""):
    return "frag", f"{FRAGMENT}{functions}\nvoid main() {{ o = vec4(0); {body} }}"


def compute(body, functions=""):
    return "comp", f"{COMPUTE}{functions}\nvoid main() {{ {body} }}"


CASES = [
    (fragment("if (uv.x > 0) T"), [D]),
    (fragment("if (uv.x > 0) o.x = dFdx(uv.y);"), [D]),
    (fragment("if (uv.x > 0) o = textureLod(t, uv, 0) + textureGather(t, uv); T"), []),
    (fragment("if (f > 0 || k > 0 || gl_FrontFacing) T"), []),
    (fragment("if (subgroupAny(uv.x > 0)) T"), []),
    (fragment("if (subgroupQuadBroadcast(uv.x, 0) > 0) T"), []),
    (fragment("if (uv.x > 0) return; T"), [D]),
    (fragment("if (f > 0) { if (uv.x > 0) return; } else T"), []),
    (fragment("if (uv.x > 0) discard; T"), [KILLED]),
    (fragment("T if (uv.x > 0) discard;"), []),
    (fragment("if (uv.x > 0) demote; T"), []),
    (fragment("if (f > 0) discard; T"), []),
    (fragment("for (int i = 0; i < n; i++) { T if (uv.x > i) discard; }"), [KILLED]),
    (fragment("clip(uv.x); T", "void clip(float x) { if (x < 0) discard; }"), [KILLED]),
    (fragment("clip(f); T clip(uv.x);", "void clip(float x) { if (x < 0) discard; }"), []),
    (fragment("for (int i = 0; i < n; i++) { T if (uv.x > i) break; }"), [D]),
    (fragment("for (int i = 0; i < n; i++) { T if (uv.x > i) continue; o.x++; }"), []),
    (fragment("for (int i = 0; i < n; i++) { if (uv.x > i) continue; T }"), [D]),
    (fragment("for (int i = 0; i < uv.x; i++) o.x++; T"), []),
    (fragment("do { T if (uv.x > 0) break; o.x++; } while (false);"), []),
    (fragment("int i = 0; while (i < uv.x) i++; if (i > 3) T"), [D]),
    (fragment("int i = 0; while (i < uv.x) i++; o.x = i; for (i = 0; i < n; i++) T"), []),
    (fragment("float x = 0; if (uv.x > 0) x = f; if (x > 0) T"), [D]),
    (fragment("switch (int(uv.x)) { case 0: o.x++; case 1: T }"), [D]),
    (fragment("switch (n) { case 0: if (uv.x > 0) break; o.x++; } T"), []),
    (fragment("Pair p = Pair(uv.x, f), q = p; if (q.b > 0) T"), []),
    (fragment("Pair p = Pair(uv.x, f), q = p; if (q.a > 0) T"), [D]),
    (fragment("float a[2] = float[2](f, f); a[int(uv.x)] = 1; if (a[0] > 0) T"), [D]),
    (fragment("o.x = twice(uv.x); if (twice(f) > 0) T", "float twice(float x) { return 2 * x; }"), []),
    (fragment("if (pick(uv.x) > 0) T", "float pick(float x) { if (x > 0) return f; return 0; }"), [D]),
    (fragment("float x; get(x); if (x > 0) T", "void get(out float x) { x = uv.x; }"), [D]),
    (fragment("if (uv.x > 0) add();", "void add() { T }"), [D]),
    (fragment("if (uv.x > 0) add();", "void unused() { if (uv.x > 0) T } void add() { o.x++; }"), []),
    (fragment("g = 0; if (uv.x > 0) set(); if (g > 0) T", "void set() { g = f; }"), [D]),
    (fragment("set(); if (g > 0) T", "void set() { g = f; }"), []),
    (compute("if (ID < 32) barrier();"), [BARRIER]),
    (compute("if (gl_GlobalInvocationID.x >= n) return; barrier();"), [BARRIER]),
    (compute("if (gl_GlobalInvocationID.y >= n || gl_WorkGroupID.x > 3) return; barrier();"), []),
    (compute("if (gl_SubgroupID == 0) barrier();"), [BARRIER]),
    (compute("if (ID < 32) subgroupBarrier();"), []),
    (compute("for (uint i = ID; i < n; i += 64) barrier();"), [BARRIER]),
    (compute("for (uint i = 32; i > 0; i >>= 1) { if (ID < i) data[ID]++; barrier(); }"), []),
    (compute("if (ID == 0) total = n; barrier(); if (total > 0) barrier();"), []),
    (compute("if (atomicAdd(n, 1) > 0) barrier();"), [BARRIER]),
    (compute("early(); barrier();", "void early() { if (ID > 0) return; n++; }"), []),
    (fragment("float x; o.x = x;"), [UNSET]),
    (fragment("float x; if (f > 0) x = 1; o.x = x;"), []),
    (fragment("float x; if (f > 0) x = 1; else o.x = x;"), [UNSET]),
    (fragment("float x; for (int i = 0; i < n; i++) x += f; o.x = x;"), [UNSET]),
    (fragment("float x; for (int i = 0; i < n; i++) { if (i > 0) o.x += x; x = f * i; }"), []),
    (fragment("float x; for (int i = 0; i < n; i++) { float y = x; if (i > 0) o.x += y; x = f * i; }"), []),
    (fragment("float x; for (int i = 0; i < n; i++) x = f * i; o.x = x;"), []),
    (fragment("vec4 v; v.xy = uv; o.xy = (v * v).xy;"), []),
    (fragment("vec4 v; v.xy = uv; o.x = dot(v, v);"), [UNSET]),
    (fragment("Pair p; p.a = f; Pair q = p; o.x = q.a;"), []),
    (fragment("Pair p; p.a = f; Pair q = p; o.x = q.b;"), [UNSET]),
    (fragment("float a[4]; a[n] = f; o.x = a[0];"), []),
    (fragment("o.x = g * f;"), [UNSET]),
    (fragment("float x; set(x); o.x = x;", "void set(inout float x) { x = f; }"), []),
    (fragment("float x; add(x); o.x = x;", "void add(out float x) { x += f; }"), [UNSET]),
    (fragment("Pair p; set(p); o.x = p.b;", "void set(out Pair p) { p.a = f; }"), [UNSET]),
    (("frag", f"{FRAGMENT}void main() {{ T }}"), [UNSET]),
    (compute("atomicAdd(total, 1); barrier(); n = total;"), [UNSET]),
    (compute("n = tile[ID];"), [UNSET]),
    (compute("tile[ID] = 1; barrier(); n = tile[ID + 1];"), []),
    (fragment("o = texture(many[k], uv);"), [MISSING]),
    (fragment("buffers[k].v = 1;"), [MISSING]),
    (fragment("o = texture(many[nonuniformEXT(k)], uv) + buffers[nonuniformEXT(k)].v + texture(many[n], uv);"), []),
    (fragment("o = texture(many[subgroupBroadcastFirst(k)], uv);"), []),
    (fragment("if (uv.x > 0) for (int i = 0; i < n; i++) o += textureLod(many[i], uv, 0);"), []),
    (fragment("for (;;) if (k == subgroupBroadcastFirst(k)) { o = textureLod(many[k], uv, 0); break; }"), []),
    (fragment("o = look(many[k]);", "vec4 look(sampler2D one) { return texture(one, uv); }"), [MISSING]),
    (fragment("o = texture(sampler2D(images[nonuniformEXT(k)], s), uv);"), [MISPLACED]),
    (fragment("o = texture(nonuniformEXT(sampler2D(images[k], s)), uv);"), []),
]


@pytest.mark.parametrize(("shader", "codes"), CASES, ids=[text.split("\n", 6)[-1][-90:] for (_, text), _ in CASES])
def test_verdict(shader, codes):
    stage, text = shader
    binary = glsl(text, stage)
    assert [warning.code for warning in spirvane.lint(binary, skip_validation=True)] == codes
    if not {UNSET, MISPLACED} & set(codes):
        promoted = spirvane.optimize(
            binary, ["--inline-entry-points-exhaustive", "--ssa-rewrite"], skip_validation=True
        )
        assert [warning.code for warning in spirvane.lint(promoted, skip_validation=True)] == codes


def test_a_sum_that_starts_undefined_is_found_in_optimized_code():
    stage, text = fragment("float x; for (int i = 0; i < n; i++) x += f; o.x = x;")
    assert [warning.code for warning in spirvane.lint(spirvane.optimize(glsl(text, stage)))] == [UNSET]


def test_notes_trace_the_cause_with_source_lines():
    text = "\n".join(
        [*FRAGMENT.splitlines(), "void add() { T }", "void main() { o = vec4(0);", "if (uv.x > 0)", "add(); }"]
    )
    [warning] = spirvane.lint(glsl(text, "frag", "-g"))
    found = [
        (part.source.rpartition(":")[2], re.sub(r"%\d+", "%N", part.message)) for part in [warning, *warning.notes]
    ]
    assert found == [
        ("7", "OpImageSampleImplicitLod needs its whole quad, but only a part of that may come here"),
        ("10", "the difference passes through this call of %add_"),
        ("9", "this branches on %N, which can differ within a quad"),
        ("9", "this reads %uv, which can differ within a quad"),
    ]


@pytest.fixture
def folder(tmp_path):
    for name, (stage, text) in {"clean": fragment("T"), "killed": fragment("if (uv.x > 0) discard; T")}.items():
        (tmp_path / f"{name}.spv").write_bytes(glsl(text, stage))
    return tmp_path


def test_exit_status(folder):
    done = spirvane_command("lint", folder)
    assert done.status == 1
    assert f"warning[{KILLED}]" in done.errors
    assert done.errors.endswith("1 of 2 files are clean\n")
    assert spirvane_command("lint", folder, "--disable", KILLED).status == 0
    assert spirvane_command("lint", folder, "--exit-zero").status == 0
    assert spirvane_command("lint", folder, "--disable", "nothing").status == 2
    (folder / "broken.spv").write_bytes((folder / "clean.spv").read_bytes()[:-4])
    assert spirvane_command("lint", folder, "--exit-zero").status == 1


def test_reports(folder):
    files = json.loads(spirvane_command("lint", folder, "--format", "json").output)["files"]
    assert [[warning["code"] for warning in file["warnings"]] for file in files] == [[], [KILLED]]
    [run] = json.loads(spirvane_command("lint", folder, "--format", "sarif").output)["runs"]
    assert [rule["shortDescription"]["text"] for rule in run["tool"]["driver"]["rules"]] == [CODES[KILLED]]
    assert [result["level"] for result in run["results"]] == ["warning"]


def test_the_launcher_fails_only_where_the_original_does(folder):
    killed = folder / "killed.spv"
    done = spirvane_command("spirv-lint", killed)
    assert (done.status, KILLED in done.errors) == (0, True)
    for arguments in [[], [killed, killed], [folder / "absent.spv"], ["--nothing", killed]]:
        assert spirvane_command("spirv-lint", *arguments).status == 1


def test_the_manual_has_every_code():
    page = (peers.SHADERS.parent.parent / "docs/lint.md").read_text()
    assert [code for code in CODES if f"`{code}`" not in page] == []


def test_a_capability_from_a_later_grammar_changes_nothing():
    stage, text = fragment("float x; if (uv.x > x) T")
    binary = glsl(text, stage)
    future = binary[:20] + struct.pack("<2I", 2 << 16 | op.CAPABILITY, 60_000) + binary[20:]
    assert [warning.code for warning in spirvane.lint(future)] == [UNSET, D]
