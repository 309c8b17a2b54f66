"""The reducer edits as the optimizer does, so a smaller module still says what a driver must know."""

from pathlib import Path

import pytest

import spirvane
from spirvane.analysis.blocks import bodies
from spirvane.analysis.qualifiers import is_non_uniform
from spirvane.edit.values import replace_use
from spirvane.grammar import op
from spirvane.reducer import control, functions, values
from support.fragments import module_of

MARKED = """OpCapability ShaderNonUniform
OpExtension "SPV_EXT_descriptor_indexing"
OpDecorate %marked NonUniform
%source = OpNot %uint %a
"""
CALLEE = """%signature = OpTypeFunction %uint %uint
%callee = OpFunction %uint None %signature
{}
OpFunctionEnd
"""


def bypass(module):
    values.bypass(module, module.find_all(op.COPY_OBJECT))


def redirect_one_use(module):
    [store] = module.find_all(op.STORE)
    replace_use(module, store, 1, module.find_all(op.NOT)[0].result_id)


def forward(module):
    values.forward_stores(module, values.find_reloads(module, bodies(module)))


def join(module):
    control.remove_joints(module, control.find_joints(module, bodies(module)))


def inline(module):
    functions.inline(module, functions.find_lone_callees(module))


@pytest.mark.parametrize(
    ("reduction", "text"),
    [
        (bypass, "%marked = OpCopyObject %uint %source"),
        (redirect_one_use, "%marked = OpCopyObject %uint %source\nOpStore %out %marked"),
        (forward, "OpStore %out %source\n%marked = OpLoad %uint %out"),
        (join, "OpBranch %x1\n%x1 = OpLabel\nOpBranch %x2\n%x2 = OpLabel\n%marked = OpPhi %uint %source %x1"),
        (
            inline,
            "%call = OpFunctionCall %uint %callee %source\n"
            + CALLEE.format("%marked = OpFunctionParameter %uint\n%start = OpLabel\nOpReturnValue %marked"),
        ),
        (
            inline,
            "%marked = OpFunctionCall %uint %callee %source\n"
            + CALLEE.format("%given = OpFunctionParameter %uint\n%start = OpLabel\nOpReturnValue %given"),
        ),
    ],
    ids=["chain", "one use", "reload", "phi", "parameter", "result"],
)
def test_a_value_that_stands_for_a_non_uniform_one_is_marked(reduction, text):
    module = spirvane.load(module_of(MARKED + text))
    reduction(module)
    [source] = module.find_all(op.NOT)
    assert is_non_uniform(module, source.result_id)
    assert spirvane.validate(spirvane.dump(module)) == []


def test_an_inlined_variable_starts_from_its_initializer_in_each_lap():
    body = """%given = OpFunctionParameter %uint
    %start = OpLabel
    %counter = OpVariable %Function_uint Function %uint_7
    %old = OpLoad %uint %counter
    OpStore %counter %given
    OpReturnValue %old"""
    binary = module_of(f"""OpBranch %before
    %before = OpLabel
    OpBranch %loop
    %loop = OpLabel
    %lap = OpPhi %uint %uint_0 %before %next %loop
    %found = OpFunctionCall %uint %callee %lap
    %next = OpIAdd %uint %lap %uint_1
    %again = OpULessThan %bool %next %uint_2
    OpLoopMerge %after %loop None
    OpBranchConditional %again %loop %after
    %after = OpLabel
    OpStore %out %found
    {CALLEE.format(body)}""")
    module = spirvane.load(binary)
    inline(module)
    assert not module.find_all(op.FUNCTION_CALL)
    before, after = [spirvane.run(one, buffers={(0, 0): bytes(28)}) for one in (binary, spirvane.dump(module))]
    assert bytes(after.buffers[0, 0]) == bytes(before.buffers[0, 0]) != bytes(28)


def test_no_tool_redirects_uses_by_itself():
    package = Path(spirvane.__file__).parent
    callers = [path for path in package.rglob("*.py") if ".replace_uses(" in path.read_text(encoding="utf-8")]
    assert {path.parent.name for path in callers} == {"edit"}
