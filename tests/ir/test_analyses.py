from hypothesis import given
from hypothesis import strategies as st

import spirvane
from spirvane.analysis import constructs
from spirvane.analysis.calls import CallGraph
from spirvane.analysis.flow import control_flow
from spirvane.grammar import op

PREAMBLE = "%900 = OpTypeVoid %901 = OpTypeFunction %900 %902 = OpTypeInt 32 0 %903 = OpUndef %902\n"


def load_function(body):
    text = f"{PREAMBLE} %main = OpFunction %900 None %901 {body} OpFunctionEnd"
    module = spirvane.load(spirvane.assemble(text, preserve_numeric_ids=True))
    return module, module.functions()[0]


def reached(graph, avoided):
    seen, stack = set(), [0]
    while stack:
        node = stack.pop()
        if node != avoided and node not in seen:
            seen.add(node)
            stack += graph[node]
    return seen


@given(
    st.integers(1, 12).flatmap(lambda n: st.lists(st.lists(st.integers(0, n - 1), max_size=3), min_size=n, max_size=n))
)
def test_a_dominator_is_a_block_that_no_path_avoids(graph):
    def terminator(targets):
        cases = [f"{literal} %b{target}" for literal, target in enumerate(targets[1:])]
        return f"OpSwitch %903 %b{targets[0]} {' '.join(cases)}" if targets else "OpReturn"

    module, function = load_function(" ".join(f"%b{n} = OpLabel {terminator(edges)}" for n, edges in enumerate(graph)))
    blocks, tree = function.blocks(), control_flow(module, function).dominators()
    for upper in range(len(graph)):
        dominated = {lower for lower in range(len(graph)) if tree.dominates(blocks[upper], blocks[lower])}
        assert dominated == reached(graph, None) - reached(graph, upper)


LOOP = """
    %1 = OpLabel OpBranch %2
    %2 = OpLabel OpLoopMerge %7 %6 None OpBranch %3
    %3 = OpLabel OpSelectionMerge %5 None OpBranchConditional %903 %4 %5
    %4 = OpLabel OpBranch %7
    %5 = OpLabel OpBranch %6
    %6 = OpLabel OpBranch %2
    %7 = OpLabel OpReturn
"""


def test_each_block_is_in_its_innermost_construct():
    module, function = load_function(LOOP)
    found = control_flow(module, function).constructs()
    body, loop, selection = constructs.FUNCTION_BODY, constructs.LOOP, constructs.SELECTION
    kinds = [found.innermost(block).kind for block in function.blocks()]
    assert kinds == [body, loop, selection, selection, loop, constructs.CONTINUE, body]


def test_flow_is_kept_until_a_branch_changes():
    module, function = load_function(LOOP)
    flow = control_flow(module, function)
    module.insert_before(module.block(4).terminator, module.create(op.UNDEF, 902, []))
    assert control_flow(module, function) is flow
    module.set_operand(module.block(4).terminator, 0, 5)
    assert not control_flow(module, function).is_reachable(module.block(7))


def test_a_long_call_chain_needs_no_recursion():
    count = 3000
    functions = [
        f"%f{n} = OpFunction %900 None %901 %l{n} = OpLabel %c{n} = OpFunctionCall %900 %f{min(n + 1, count - 1)}"
        " OpReturn OpFunctionEnd"
        for n in range(count)
    ]
    module = spirvane.load(spirvane.assemble(PREAMBLE + "\n".join(functions)))
    graph, functions = CallGraph(module), module.functions()
    assert graph.bottom_up(functions[:1]) == functions[::-1]
    assert graph.path(functions[0], functions[-1]) == functions
    assert graph.reaching_recursion() == set(functions)
