"""Generated programs compute the same bits after any passes. scripts/compare_passes.py tries more, and shrinks."""

import pytest

import spirvane
from spirvane.grammar import op
from support.programs.checking import find_fault, run, sequences, undefined
from support.programs.generating import generate


def prepared(seed):
    program = generate(seed)
    binary = spirvane.assemble(program.text, target_env=program.target_env)
    return program, binary, run(program, binary)


@pytest.mark.parametrize("seed", range(48))
def test_passes_keep_every_defined_bit(seed):
    program, binary, expected = prepared(seed)
    assert expected.is_comparable
    assert max(undefined(expected, slot).mean() for slot in expected.buffers) < 0.2
    for passes in sequences(seed):
        assert find_fault(program, binary, expected, passes) is None, passes


def test_a_wrong_pass_is_caught():
    def subtract_instead(module):
        for instruction in module.instructions():
            if instruction.opcode == op.F_ADD:
                module.rewrite(instruction, op.F_SUB, instruction.operands)

    assert any((find_fault(*prepared(seed), [subtract_instead]) or "").startswith("different") for seed in range(8))
