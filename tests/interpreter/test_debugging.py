"""debugPrintf, the trace, coverage and the profile."""

import numpy as np
import pytest

import spirvane
from spirvane.interpreter.debugging import tracing
from spirvane.interpreter.scalar import printing
from support.commands import spirvane_command
from support.peers import compile_glsl
from support.running import DATA, compute_assembly, glsl, run_on

PRINTF = "#extension GL_EXT_debug_printf : enable\n"
SUMS = f"""#version 450
layout(local_size_x = 4) in; {DATA} struct Pair {{ ivec2 first; float second; }};
int twice(int x) {{
    if (x > 100)
        return 0;
    return x * 2;
}}
void main() {{
    uint id = gl_GlobalInvocationID.x;
    Pair pair = Pair(ivec2(-1, id), 0.1);
    int total = 0;
    for (int i = 0; i < id; i++)
        total += twice(data[i]);
    barrier();
    data[id + 4] = total + pair.first.x;
}}"""
NUMBERS = [1, 2, 3, 4, 0, 0, 0, 0]
FORMATS = {
    '"%d %i %u %x %X %o", -1, 2, 3u, 255, 255, 8': "-1 2 3 ff FF 10",
    '"%5d|%-5d|%05d|%+d|% d|%.3d|%#x|%#o", 1, 2, -3, 4, 5, 6, 7, 8': "    1|2    |-0003|+4| 5|006|0x7|010",
    '"%f %.2e %E %g %G %08.2f", 1.5, 1.5, 1.5, 1e-5, 1e-5, -1.5': "1.500000 1.50e+00 1.500000E+00 1e-05 1E-05 -0001.50",
    '"%a %A %.1a %a", 1.5, 0.25, 1.96875, 0.0': "0x1.8p+0 0X1P-2 0x2.0p+0 0x0p+0",
    '"%v2d %1.1v3f", ivec2(1, -2), vec3(1, 2, 3)': "1, -2 1.0, 2.0, 3.0",
    '"%lu %ul %lx %ld %v2lu", 1ul << 40, 5ul, ~0ul, -2l, u64vec2(1, 2)': "1099511627776 5 ffffffffffffffff -2 1, 2",
    '"%ul %lf %f %d", 5u, 0.5lf, 0.5hf, true': "5l 0.500000 0.500000 1",
    '"%x %f %F", 1.0, 0x40000000, 1.0 / float(data[0])': "3f800000 2.000000 INF",
    '"100%% %d %d %y", 7 / data[0]': "100% undefined %d %y",
    '"%999999999d", 1': " " * 1023 + "1",
}


def sums(*flags):
    return compile_glsl(SUMS, "comp", "vulkan1.1", *flags)


def test_each_form_of_format():
    calls = "".join(f"debugPrintfEXT({arguments});" for arguments in FORMATS)
    result = run_on(glsl(f"{PRINTF}{DATA} void main() {{ {calls} }}"), [0])
    assert [each.text for each in result.printed] == list(FORMATS.values())


def test_printing_has_one_order_and_a_limit(monkeypatch):
    monkeypatch.setattr(printing, "MOST_MESSAGES", 100)
    source = 'layout(local_size_x = 64) in; void main() { debugPrintfEXT("%u", gl_GlobalInvocationID.x); }'
    result = spirvane.run(glsl(PRINTF + source), workgroups=(2, 1, 1))
    assert result.printed == [((number, 0, 0), str(number)) for number in range(100)]
    assert result.prints_omitted == 28


def test_helpers_print_nothing_and_text_is_harmless():
    binary = glsl(PRINTF + 'void main() { debugPrintfEXT("QQ{}"); }', "frag").replace(b"QQ", b"\x1b\r")
    assert spirvane.run(binary, size=(1, 1)).printed == [((0, 0), "??{}")]


@pytest.mark.parametrize("flag", ["-g", "-gVS"])
def test_a_trace_has_each_line_with_its_values(flag):
    steps = run_on(sums(flag), NUMBERS, trace=1).trace
    assert [step.line for step in steps] == [9, 10, 11, 12, 13, 4, 6, 13, 12, 14, 15, 16]
    assert steps[1].writes == {"pair.first": [-1, 1], "pair.second": 0.1}
    assert (steps[4].reads, steps[4].writes) == ({"i": 0, "data[0]": 1}, {})
    assert steps[-2].text == "data[id + 4] = total + pair.first.x;"
    assert (steps[-2].reads, steps[-2].writes) == ({"id": 1, "total": 2, "pair.first.x": -1}, {"data[5]": 1})


def test_a_trace_of_optimized_code_has_the_values_of_variables_that_are_gone():
    steps = run_on(spirvane.optimize(sums("-gVS")), NUMBERS, trace=2).trace
    assert 6 in [step.writes.get("total") for step in steps]


def test_a_trace_without_lines_has_instructions():
    steps = run_on(compute_assembly("%sum = OpIAdd %u32 %in %in\nOpStore %out %sum"), [4], trace=0).trace
    assert [list(step.writes.values()) for step in steps if "OpIAdd" in step.text] == [[8]]
    assert steps[-1].text == "OpReturn"


@pytest.mark.parametrize(
    ("stage", "statement", "place", "writes"),
    [
        ("frag", "o = gl_FragCoord.xy + dFdx(gl_FragCoord.x);", (3, 2), {"o": [4.5, 3.5]}),
        ("vert", "float unset; o = vec2(gl_VertexIndex, unset);", 2, {"o": [2.0, None]}),
    ],
)
def test_a_trace_in_the_other_stages(stage, statement, place, writes):
    binary = glsl(f"layout(location = 0) out vec2 o; void main() {{\n{statement}\n}}", stage, "-g")
    assert spirvane.run(binary, trace=place).trace[0].writes == writes


def test_a_trace_has_a_limit(monkeypatch):
    monkeypatch.setattr(tracing, "MOST_STEPS", 5)
    result = run_on(sums("-g"), NUMBERS, trace=1)
    assert (len(result.trace), result.steps_omitted) == (5, 7)


@pytest.mark.parametrize("given", [{"trace": 4}, {"trace": (0, 0, 0, 0)}, {"trace": "0"}, {"coverage": True}])
def test_what_cannot_be_watched_is_refused(given):
    with pytest.raises(spirvane.UsageError, match=r"trace|-g"):
        run_on(sums(), NUMBERS, **given)


def test_coverage_and_the_profile():
    result = run_on(sums("-g"), NUMBERS, coverage=True, profile=True)
    [file] = result.coverage.files.values()
    assert [file.lines[line] for line in (4, 5, 6, 9, 12, 13)] == [6, 0, 6, 4, 10, 6]
    assert {name: calls for name, (_, calls) in file.functions.items()} == {"main": 4, "twice": 6}
    assert file.branches == {4: [[0, 6]], 12: [[6, 4]]}
    assert {"BRDA:4,0,0,0", "FNDA:6,twice", "DA:5,0", "BRH:3", "end_of_record"} <= set(result.coverage.lcov().split())
    assert {each.line: (each.reads, each.writes) for each in result.profile if each.reads or each.writes} == {
        13: (6, 0),
        15: (0, 4),
    }
    assert [each.instructions for each in result.profile if each.line == 6] == [18]


def test_padding_and_code_after_a_discard_are_not_counted():
    source = "void drop() { if (gl_FragCoord.x < 1) discard; }\nvoid main() { drop();\ngl_FragDepth = 1; }"
    [file] = spirvane.run(glsl(source, "frag", "-g"), size=(3, 1), coverage=True).coverage.files.values()
    assert file.lines == {1: 3, 2: 3, 3: 2}


def test_a_wide_run_is_counted_too():
    binary = glsl(f"layout(local_size_x = 64) in; {DATA} void main() {{ data[gl_GlobalInvocationID.x] = 1; }}")
    assert sum(each.writes for each in run_on(binary, np.zeros(512), workgroups=(8, 1, 1), profile=True).profile) == 512


def test_the_command(tmp_path):
    flags = ["--set", f"data={NUMBERS}", "--trace", "1", "--profile", "--coverage", tmp_path / "shader.info"]
    done = spirvane_command("run", "-", *flags, data=sums("-g"))
    assert ":11: int total = 0;\n    sets  total = 0\n" in done.text
    assert "in all\n" in done.text
    assert "DA:5,0\n" in (tmp_path / "shader.info").read_text()
