"""What the API returns can be printed, copied and pickled, and its mistakes are UsageErrors."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest

import spirvane
from spirvane.grammar import op

EXAMPLES = Path(__file__).parents[1] / "examples"
BLUR, QUAD, TINT = (spirvane.dump(spirvane.load(EXAMPLES / f"{name}.spvasm")) for name in ("blur", "quad", "tint"))
FAULTS = spirvane.validate(BLUR[:100])


def test_a_module_shows_itself():
    module = spirvane.load(BLUR)
    assert (str(module), bytes(module)) == (spirvane.disassemble(BLUR), BLUR)
    assert repr(module).startswith("<Module of SPIR-V 1.3: 2 function(s), ")
    with pytest.raises(spirvane.UsageError, match=r"pass bytes\(module\)"):
        spirvane.validate(module)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda module: pickle.loads(pickle.dumps(module))])
def test_a_copy_of_a_module_is_its_own(duplicate):
    module = spirvane.load(BLUR)
    other = duplicate(module)
    assert bytes(other) == BLUR
    other.erase(other.find_all(op.STORE)[0])
    assert bytes(module) == BLUR != bytes(other)


@pytest.mark.parametrize(
    "make",
    [
        lambda: FAULTS,
        lambda: spirvane.to_wgsl(TINT),
        lambda: spirvane.run(BLUR, seed=1),
        lambda: spirvane.equiv(BLUR, BLUR, runs=1),
        lambda: spirvane.reflect(BLUR),
        lambda: spirvane.reflect_pipeline([QUAD, TINT]),
        lambda: spirvane.Proof("same", "why"),
        lambda: spirvane.Inputs(samplers={(0, 0): spirvane.Sampler()}),
        lambda: spirvane.InvalidModule(FAULTS),
        lambda: spirvane.CannotJudge(FAULTS),
        lambda: spirvane.UndefinedBehavior(FAULTS),
        lambda: spirvane.Unsupported("feature", "place", "advice"),
        lambda: spirvane.UsageError("wrong"),
    ],
)
def test_results_and_errors_pickle(make):
    original = make()
    other = pickle.loads(pickle.dumps(original))
    assert (type(other), repr(other), str(other)) == (type(original), repr(original), str(original))


@pytest.mark.parametrize(
    ("given", "meant"), [(1, (1, 1, 1)), ((4, 2), (4, 2, 1)), (np.int64(3), (3, 1, 1)), (np.array([5]), (5, 1, 1))]
)
def test_fewer_than_three_numbers_of_workgroups(given, meant):
    assert spirvane.Inputs(workgroups=given).workgroups == meant


def test_numpys_integers_are_integers():
    assert spirvane.run(BLUR, seed=np.int64(1), subgroup_size=np.uint8(8)).inputs.subgroup_size == 8


def test_a_result_is_indexed_by_names():
    with pytest.raises(spirvane.UsageError, match="must be a str"):
        list(spirvane.run(BLUR, seed=1))


@pytest.mark.parametrize(
    "edit",
    [
        "module.create(op.F_ADD, addition.type_id, [1])",
        "module.create(op.F_ADD, -1, [1, 2])",
        "module.create(op.F_ADD, addition.type_id, [1, 1 << 30])",
        "module.create(op.EXT_INST, addition.type_id, [5, 5, 5])",
        "module.create(op.CONSTANT, addition.type_id, [-1])",
        "module.create(60000, 0, [])",
        "module.create(-1, 0, [])",
        "module.constants.scalar(module.type_of(0), 1)",
        "module.rewrite(addition, op.F_NEGATE, [])",
        "module.set_operand(addition, 2, 1)",
        "module.set_operand(addition, 0, 1 << 40)",
        "module.replace_uses(addition.result_id, -1)",
        "module.erase(module.definition(-1))",
        "module.erase(module.functions()[0].definition)",
        "module.insert_before(module.create(op.NOP, 0, []), addition)",
        "module.insert_after(module.create(op.NOP, 0, []), addition)",
    ],
)
def test_a_wrong_edit_is_refused_and_changes_nothing(edit):
    module = spirvane.load(BLUR)
    addition = module.find_all(op.F_ADD)[0]
    with pytest.raises(spirvane.UsageError):
        eval(edit)
    assert spirvane.disassemble(bytes(module), header=False) == spirvane.disassemble(BLUR, header=False)
    assert addition in module.users(addition.operands[0])


def test_an_instruction_beside_itself_stays():
    module = spirvane.load(BLUR)
    addition = module.find_all(op.F_ADD)[0]
    module.insert_before(addition, addition)
    module.insert_after(addition, addition)
    assert bytes(module) == BLUR
