"""A slip in a generated program is never proved the same where the interpreter sees a difference."""

import random

import pytest

import spirvane
from support.glslang import compile_glsl
from support.mutants import mutant
from support.programs.generating import generate
from support.random_shaders import random_shader

pytest.importorskip("z3")


def typed(seed):
    program = generate(seed)
    given = {"buffers": program.buffers, "spec_constants": program.spec_constants, "runs": 1}
    return spirvane.assemble(program.text, target_env=program.target_env), given


def branching(seed):
    return compile_glsl(random_shader(seed), "comp"), {"runs": 3}


@pytest.mark.parametrize(("make", "seed"), [(typed, 23), (branching, 5)])
def test_slips_that_show_are_not_proved(make, seed, monkeypatch):
    # The interpreter is the judge here, so the prover may not ask it.
    monkeypatch.setattr("spirvane.prover.witnesses.Witnesses._try", lambda *_: None)
    (binary, given), rng = make(seed), random.Random(seed)
    for turn in range(6):
        pair = [binary, mutant(binary, rng)][:: 1 if turn % 2 else -1]
        if spirvane.prove(*pair, timeout=0.5):
            assert spirvane.equiv(*pair, step_limit=10_000, **given).difference is None


@pytest.mark.parametrize(("make", "seed"), [(typed, 23), (branching, 5)])
def test_optimized_programs_are_proved(make, seed):
    binary, _ = make(seed)
    assert spirvane.prove(binary, spirvane.optimize(binary, ["-O"], target_env="vulkan1.3"), timeout=120)
