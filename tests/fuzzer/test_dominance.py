"""What is told from the branches around a block agrees with the analysis of its whole function."""

import pytest

import spirvane
from spirvane.analysis.constructs import LOOP, SWITCH
from spirvane.analysis.flow import ControlFlow
from spirvane.fuzzer.dominance import immediate_dominator, may_be_under
from spirvane.grammar import op
from support.variants import subject


def kinds_around(flow, block):
    construct = flow.constructs().innermost(block)
    while construct is not None:
        if construct.header is not block:
            yield construct.kind
        construct = construct.parent


@pytest.mark.parametrize("seed", range(3))
def test_each_block_of_a_variant(seed):
    module = spirvane.load(spirvane.fuzz(subject(), seed=seed, count=250, enable_all_passes=True).binary)
    blocks = analysed = outside = 0
    for function in module.functions():
        flow = ControlFlow(module, function)
        unreachable = {block.id for block in flow.blocks if not flow.is_reachable(block)}
        for block in flow.order():
            function.cached_flow = None
            for opcode, kind in ((op.LOOP_MERGE, LOOP), (op.SWITCH, SWITCH)):
                if not may_be_under(module, block, unreachable, opcode):
                    assert kind not in kinds_around(flow, block)
                    outside += 1
            assert immediate_dominator(module, block, unreachable, True) is flow.dominators().parent(block)
            blocks += 1
            analysed += function.cached_flow is not None
    assert analysed < blocks / 4 < outside
