"""`spirvane prove`, and the arguments and limits of `spirvane.prove`."""

from pathlib import Path

import pytest

import spirvane
from support.commands import spirvane_command
from support.fragments import module_of

pytest.importorskip("z3")

PLAIN = module_of("OpStore %out %a")
RARE = module_of("%is = OpIEqual %bool %b %uint_77777\n%v = OpSelect %uint %is %b %a\nOpStore %out %v")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.spv").write_bytes(PLAIN)
    Path("b.spv").write_bytes(RARE)


def test_only_same_succeeds():
    done = spirvane_command("prove", "a.spv", "a.spv")
    assert (done.status, done.text) == (0, "same: B does what A does for every input\n")
    done = spirvane_command("prove", "a.spv", "b.spv", "--timeout", "1e-9")
    assert (done.status, done.text) == (1, "unknown: the time ran out\n")


def test_a_difference_is_saved_for_run():
    done = spirvane_command("prove", "a.spv", "b.spv", "--timeout", "120")
    assert done.status == 1 and done.text.startswith("different: ") and "--inputs difference.inputs.json" in done.text
    runs = [spirvane_command("run", name, "--inputs", "difference.inputs.json") for name in ("a.spv", "b.spv")]
    assert runs[0].status == runs[1].status == 0 and runs[0].text != runs[1].text


@pytest.mark.parametrize("flags", ["--timeout 0", "--timeout nan", "--entry-point other", "-o a.spv"])
def test_wrong_flags(flags):
    assert spirvane_command("prove", "a.spv", "b.spv", *flags.split()).status == 2
    assert Path("a.spv").read_bytes() == PLAIN


def test_an_invalid_module_is_named():
    Path("b.spv").write_bytes(RARE[:-4])
    done = spirvane_command("prove", "a.spv", "b.spv")
    assert done.status == 1 and done.errors.startswith("b.spv")


def test_without_z3_it_says_what_to_install(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(spirvane.UsageError, match=r"z3-solver is not installed.*\[proofs\]"):
        spirvane.prove(PLAIN, PLAIN)


def entry_points(**values):
    lines = []
    for name, value in values.items():
        lines += [f'OpEntryPoint Vertex %{name} "{name}" %var_Output_uint', f"%{name} = OpFunction %void None %fn_void"]
        lines += [f"%{name}_body = OpLabel", f"OpStore %var_Output_uint %uint_{value}", "OpReturn", "OpFunctionEnd"]
    return module_of("\n".join([*lines, "OpDecorate %var_Output_uint Location 0"]))


def test_the_worst_entry_point_decides():
    both, changed = entry_points(one=1, more=2), entry_points(one=1, more=3)
    assert spirvane.prove(both, changed, entry_point="one")
    proof = spirvane.prove(both, changed, timeout=120)
    assert proof.verdict == "different" and proof.inputs.entry_point == "more" and "'more'" in proof.reason
    assert not spirvane.prove(both, entry_points(one=1))
    assert spirvane.prove(entry_points(one=1), both)


def test_deep_calls_and_long_chains_take_no_stack():
    depth = 1050
    lines = ["%v = OpFunctionCall %uint %f0 %a", "OpStore %out %v"]
    for at in range(depth):
        lines += [f"%f{at} = OpFunction %uint None %fn_uint_uint", f"%p{at} = OpFunctionParameter %uint"]
        lines += [f"%l{at} = OpLabel", f"%m{at} = OpIMul %uint %p{at} %p{at}"]
        lines += [
            f"%r{at} = OpFunctionCall %uint %f{at + 1} %m{at}" if at + 1 < depth else f"%r{at} = OpNot %uint %m{at}"
        ]
        lines += [f"OpReturnValue %r{at}", "OpFunctionEnd"]
    binary = module_of("\n".join(lines))
    assert spirvane.prove(binary, binary, timeout=120)
