"""What the analysis calls uniform is so: a program computes the same if it relies on every such claim."""

from functools import partial

import pytest

import spirvane
from spirvane.analysis.blocks import bodies
from spirvane.analysis.calls import CallGraph
from spirvane.analysis.cells import Cells
from spirvane.analysis.divergence.graph import PER_INVOCATION, PER_SUBGROUP, PER_WORKGROUP
from spirvane.analysis.divergence.program import Divergence
from spirvane.analysis.flow import control_flow
from spirvane.edit.builder import Builder
from spirvane.edit.preamble import require_capability
from spirvane.grammar import op
from spirvane.grammar.enums import Capability, Scope
from support.programs.checking import find_fault, run
from support.programs.generating import generate
from support.programs.loops import generate_loops


def rely_on_uniformity(module, level=PER_SUBGROUP):
    """Broadcast each operand that is said to be uniform, and put a barrier in each block that is."""
    calls = CallGraph(module)
    divergence = Divergence(module, calls, Cells(module, calls), trusts_memory=False)
    blocks = [block for function in bodies(module) for block in control_flow(module, function).order()]
    together = [block for block in blocks if divergence.of_flow(block).level <= PER_WORKGROUP]
    operands = [
        (user, index, value)
        for block in blocks
        for user in block.instructions()
        if user.opcode in (op.STORE, op.BRANCH_CONDITIONAL, op.SWITCH, op.I_ADD)
        for index, value in enumerate(user.operands)
        if user.is_id(index) and module.definition(value).owner is not None and module.type_of(value).is_scalar
        if module.type_of(value).width in (0, 32) and divergence.of_value(value, block).level <= level
    ]
    require_capability(module, Capability.GROUP_NON_UNIFORM_BALLOT)
    subgroup, workgroup, none = map(module.constants.uint, (Scope.SUBGROUP, Scope.WORKGROUP, 0))
    for user, index, value in operands:
        builder = Builder.before(module, user.block.body_end if user.info.is_terminator else user)
        first = builder.value(op.GROUP_NON_UNIFORM_BROADCAST_FIRST, module.type_of(value), [subgroup, value])
        module.set_operand(user, index, first)
    for block in together:
        Builder.before(module, block.body_end).statement(op.CONTROL_BARRIER, [workgroup, workgroup, none])


def prepared(seed):
    if seed % 3:
        program, binary = generate_loops(seed, is_promoted=seed % 3 == 1)
    else:
        program = generate(seed)
        binary = spirvane.assemble(program.text, target_env=program.target_env)
    return program, binary, run(program, binary)


@pytest.mark.parametrize("seed", range(6))
def test_claims_hold(seed):
    assert find_fault(*prepared(seed), [rely_on_uniformity]) is None


def test_a_false_claim_is_caught():
    assert find_fault(*prepared(1), [partial(rely_on_uniformity, level=PER_INVOCATION)]) is not None
