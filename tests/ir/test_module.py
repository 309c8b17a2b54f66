from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

import spirvane
from spirvane.edit.annotations import decorate
from spirvane.edit.cloning import clone
from spirvane.edit.values import replace_value
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration
from spirvane.ir.code import TYPE_OPERAND
from support import peers

BINARY = spirvane.assemble((Path(__file__).parents[2] / "examples/blur.spvasm").read_text(), target_env=None)


def test_loading_and_dumping_changes_nothing():
    assert spirvane.dump(spirvane.load(BINARY)) == BINARY


@given(st.randoms(use_true_random=False))
def test_use_lists_follow_every_edit(random):
    module = spirvane.load(BINARY)
    for _ in range(25):
        code = [each for function in module.functions() for each in function.code() if each.result_id and each.ids()]
        one, other = random.choice(code), random.choice(code)
        edit = random.randrange(5)
        if edit == 0:
            module.set_operand(one, one.operands.index(one.ids()[-1]), other.result_id)
        elif edit == 1 and one is not other:
            replace_value(module, one, other.result_id)
        elif edit == 2:
            module.rewrite(one, op.COMPOSITE_CONSTRUCT, [other.result_id] * random.randrange(1, 9))
        elif edit == 3:
            module.insert_after(other, clone(one, {one.result_id: module.fresh_id()}))
        elif one is not other:
            module.insert_before(other, one)
            assert other.block.precedes(one, other) and not other.block.precedes(other, one)

    expected = {used: set() for used in range(1, module.bound)}
    for user in module.instructions():
        if user.parent not in (module.names, module.decorations):
            places = [(word, index) for index, word in enumerate(user.operands) if user.is_id(index)]
            for used, index in places + [(user.type_id, TYPE_OPERAND)] * bool(user.type_id):
                expected[used].add((user, index))
    for used, uses in expected.items():
        assert {(use.user, use.index) for use in module.uses(used)} == uses
        assert module.use_count(used) == len(uses)


def test_types_and_constants_are_declared_once():
    module = spirvane.load(BINARY)
    bound = module.bound
    single = module.types.floating(32)
    module.constants.scalar(single, 0)
    assert module.bound == bound
    assert module.types.vector(single, 2) is module.types.vector(single, 2)
    assert module.bound == bound + 1


def test_a_decorated_aggregate_is_not_shared():
    module = spirvane.load(BINARY)
    members = [module.types.floating(32)]
    first = module.types.struct(members)
    decorate(module, first.id, Decoration.OFFSET, [0], member=0)
    assert module.types.struct(members) is not first


def test_erasing_takes_names_and_decorations_along():
    module = spirvane.load(BINARY)
    variable = next(
        each for each in module.find_all(op.VARIABLE) if module.annotations.name(each.result_id) == "target"
    )
    module.erase(variable)
    text = spirvane.disassemble(spirvane.dump(module))
    assert '"target"' not in text and "Binding 2" not in text and "Binding 1" in text


def test_an_instruction_that_moves_keeps_its_source_line():
    module = spirvane.load(
        peers.compile_glsl(
            peers.SHADERS.joinpath("programs/phi_short_circuit.comp").read_text(), "comp", "vulkan1.1", "-g"
        )
    )
    loads = module.find_all(op.LOAD)
    moved, line = loads[-1], loads[-1].location.line.operands
    assert loads[0].location.line.operands != line
    module.insert_before(loads[0], moved)
    assert spirvane.load(spirvane.dump(module)).definition(moved.result_id).location.line.operands == line
