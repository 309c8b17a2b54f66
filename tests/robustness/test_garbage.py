"""A job frees its module as it ends. One left in a cycle would cost the collector more than a small job takes."""

import gc

import pytest

import spirvane
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from support.programs.generating import generate

JOBS = {
    "val": spirvane.validate,
    "dis": spirvane.disassemble,
    "opt": lambda binary: spirvane.optimize(binary, ["-O"]),
}


@pytest.mark.parametrize("job", JOBS)
def test_no_module_is_left_to_the_collector(job):
    program = generate(1)
    binary = spirvane.assemble(program.text, target_env=program.target_env)
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        JOBS[job](binary)
        gc.collect()
        left = sum(isinstance(value, Module | Instruction) for value in gc.garbage)
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
    assert left == 0
