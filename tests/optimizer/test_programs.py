"""Whole shaders compute the same, and stay valid, after recipes and after passes in any order."""

import random
import struct

import pytest

import spirvane
from support import peers
from support.programs.checking import ANY_ORDER
from support.random_shaders import WORDS, random_shader

REPORTS = sorted(path.name for path in (peers.SHADERS / "reports").glob("opt_*"))
PROGRAMS = sorted(path.name for path in (peers.SHADERS / "programs").glob("[clp][aoh][lmoi]*"))


def optimized(binary, passes):
    result = spirvane.optimize(binary, passes, target_env="vulkan1.1")
    assert peers.complaint(result, "vulkan1.1") == "", passes
    return result


@pytest.mark.parametrize("name", REPORTS)
def test_shaders_in_the_shapes_of_bug_reports(name):
    binary = peers.build_shader(f"reports/{name}")
    for passes in [
        ["-O"],
        ["-Os"],
        ["--interface-variable-scalar-replacement"],
        ["--loop-invariant-code-motion"],
        ["--scalar-replacement", "--ssa-rewrite", "--if-conversion", "--simplify-instructions"],
    ]:
        assert spirvane.equiv(binary, optimized(binary, passes), runs=4), passes


def test_a_length_can_still_be_specialized():
    binary = peers.build_shader("reports/opt_sroa_spec_length.comp")
    assert spirvane.equiv(binary, optimized(binary, ["-O"]), runs=4, spec_constants={7: 11})


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs_shrink(name):
    binary = peers.build_shader(f"programs/{name}")
    result = optimized(binary, ["-O"])
    assert len(result) <= len(binary)
    assert spirvane.equiv(binary, result, runs=1, tolerance=1e-3)


@pytest.mark.parametrize("seed", range(12))
def test_random_shaders_and_random_passes(seed):
    rng = random.Random(seed)
    debug = ["-gVS"] if seed % 4 == 3 else []
    binary = peers.compile_glsl(random_shader(seed), "comp", "vulkan1.1", *debug)
    buffers = [{(0, 0): struct.pack(f"{WORDS}I", *rng.choices(range(9), k=WORDS))} for _ in range(3)]
    expected = [spirvane.run(binary, buffers=given, strict=True).buffers for given in buffers]
    for passes in [[rng.choice(["-O", "-Os", "--legalize-hlsl"])], ["--ssa-rewrite", *rng.choices(ANY_ORDER, k=8)]]:
        result = optimized(binary, passes)
        assert [spirvane.run(result, buffers=given, strict=True).buffers for given in buffers] == expected, passes


def test_debug_information_follows_inlining_and_changes_no_code():
    source = (peers.SHADERS / "programs/call_out_euclid.comp").read_text()
    plain, described = (
        optimized(peers.compile_glsl(source, "comp", "vulkan1.1", *flags), ["-O"]) for flags in ([], ["-gVS"])
    )
    text = spirvane.disassemble(described)
    assert all(word in text for word in ("DebugInlinedAt", "DebugValue", "DebugLine"))

    def opcodes(binary):
        module = spirvane.load(spirvane.optimize(binary, ["--strip-debug"], target_env="vulkan1.1"))
        return sorted(instruction.opcode for function in module.functions() for instruction in function.code())

    assert opcodes(described) == opcodes(plain)
