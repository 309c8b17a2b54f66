"""Add code that runs but whose results do not matter, and change what does not matter."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.effects import pointer_root
from spirvane.fuzzer.blocks import CountedLoop, cutting_place
from spirvane.fuzzer.kinds import DIVERGES, NOT_WGSL, Coded, Kind
from spirvane.fuzzer.operands import Operand
from spirvane.fuzzer.sorts import PLAIN
from spirvane.fuzzer.step import Step, require
from spirvane.fuzzer.transformations.constants import scalar_type
from spirvane.grammar import op
from spirvane.grammar.enums import StorageClass
from spirvane.ir.code import Function, Instruction
from spirvane.ir.types import Type

# These are defined for all operands.
_ON_INTEGERS: Final = (op.I_ADD, op.I_SUB, op.I_MUL, op.BITWISE_AND, op.BITWISE_OR, op.BITWISE_XOR)
_ON_FLOATS: Final = (op.F_ADD, op.F_SUB, op.F_MUL)
_ON_BOOLS: Final = (op.LOGICAL_AND, op.LOGICAL_OR, op.LOGICAL_NOT_EQUAL)
_TESTS: Final = (op.I_EQUAL, op.U_LESS_THAN, op.S_GREATER_THAN)
_TOTAL: Final = frozenset((*_ON_INTEGERS, *_ON_FLOATS, *_ON_BOOLS, *_TESTS))
_NEWEST: Final = 16


def _numeric_type(step: Step) -> Type:
    return step.module.types.vector(scalar_type(step), max(step.number("lanes", 5), 1))


def scratch_local(step: Step, function: Function, pointee: Type) -> int:
    variable = step.cx.add_local(function, pointee, step.module.constants.zero(pointee))
    step.facts.scratch.add(variable)
    return variable


def _scratch_pointer(step: Step, place: Instruction) -> int:
    """A pointer into a variable whose contents do not matter: an old one if there is one to reuse."""
    cx, module, function = step.cx, step.module, place.block.function
    known = [one.result_id for one in function.variables()[:_NEWEST] if one.result_id in step.facts.scratch]
    known = [one for one in known + cx.privates[-_NEWEST:] if cx.sorts.of(module.type_of(one).element)]
    if step.number("reuse", 4) and known:
        pointer = step.among("variable", known)
    else:
        pointee = _numeric_type(step)
        if step.flag("array"):
            pointee = module.types.array(pointee, module.constants.uint(4))
        if step.flag("private") and cx.may_touch_memory():
            pointer = cx.add_global(StorageClass.PRIVATE, pointee, module.constants.zero(pointee))
            step.facts.scratch.add(pointer)
            cx.privates.append(pointer)
        else:
            pointer = scratch_local(step, function, pointee)
    pointee = module.type_of(pointer).element
    if not pointee.is_array:
        return pointer
    code, index = step.code(place), step.filler("index", place, cx.integer(32, False))
    return code.chain(pointer, [code.like(op.U_MOD, [index, module.constants.uint(pointee.count)])])


def _combine(step: Step, place: Instruction, first: int) -> int:
    given = step.module.type_of(first)
    if not (given.is_scalar or given.is_vector):
        return first
    opcodes = _ON_INTEGERS if given.scalar.is_int else _ON_FLOATS if given.scalar.is_float else _ON_BOOLS
    opcode = opcodes[step.number("operation", len(opcodes))]
    result = step.code(place).like(opcode, [first, step.filler("operand", place, given)])
    step.facts.irrelevant.add(result)
    return result


def _load(step: Step, place: Instruction, pointer: int) -> int:
    loaded = step.code(place).load(pointer)
    step.facts.irrelevant.add(loaded)
    return loaded


def add_irrelevant_load(step: Step) -> None:
    place = step.place()
    _load(step, place, _scratch_pointer(step, place))


def add_irrelevant_store(step: Step) -> None:
    place = step.place()
    pointer = _scratch_pointer(step, place)
    step.code(place).store(pointer, step.filler("value", place, step.module.type_of(pointer).element))


def add_irrelevant_arithmetic(step: Step) -> None:
    place = step.place()
    _combine(step, place, step.filler("operand", place, _numeric_type(step)))


def add_irrelevant_test(step: Step) -> None:
    place = step.place()
    integer = step.cx.integer(32, step.flag("signed"))
    operands = [step.filler("operand", place, integer) for _ in range(2)]
    step.facts.irrelevant.add(step.code(place).test(_TESTS[step.number("operation", len(_TESTS))], operands))


def add_irrelevant_loop(step: Step) -> None:
    place = cutting_place(step)
    pointer = _scratch_pointer(step, place)
    trips = step.filler("trips", place, step.cx.integer(32, False))
    trips = step.code(place).like(op.BITWISE_AND, [trips, step.module.constants.uint(3)])
    inside = CountedLoop(step.cx, place, trips).body.terminator
    step.code(inside).store(pointer, _combine(step, inside, _load(step, inside, pointer)))


def _is_irrelevant(step: Step, operand: Operand) -> bool:
    user, facts = operand.user, step.facts
    if user.opcode == op.STORE:
        return pointer_root(step.module, user.operands[0]).result_id in facts.scratch
    if user.opcode == op.FUNCTION_CALL:
        return step.module.function(user.operands[0]).parameters()[operand.index - 1].result_id in facts.irrelevant
    return user.result_id in facts.irrelevant and user.opcode in _TOTAL


def _change(step: Step, operand: Operand) -> None:
    bound = step.module.bound
    other = step.filler("value", operand.place, operand.type)
    require(other != operand.value or step.module.bound > bound)
    step.module.set_operand(operand.user, operand.index, other)


def change_irrelevant_operand(step: Step) -> None:
    operand = step.operand(PLAIN, (op.STORE, op.FUNCTION_CALL, *_ON_INTEGERS, *_ON_FLOATS, *_TESTS))
    require(_is_irrelevant(step, operand))
    _change(step, operand)


def change_dead_operand(step: Step) -> None:
    require(len(step.facts.dead) > 0)
    operand = step.operand(PLAIN)
    require(step.cx.is_dead(operand.place) and operand.user.info.category != "Memory")
    _change(step, operand)


def any_arguments(step: Step, place: Instruction, callee: Function) -> list[int]:
    """Declines unless each parameter is plain, or points to a local that is."""
    module, sorts = step.module, step.cx.sorts
    types = [module.types.get(parameter.type_id) for parameter in callee.parameters()]
    require(all(sorts.of(one.element if one.storage_class == StorageClass.FUNCTION else one) for one in types))
    return [
        scratch_local(step, place.block.function, one.element)
        if one.is_pointer
        else step.filler("argument", place, one)
        for one in types
    ]


def add_dead_call(step: Step) -> None:
    """To call only what the function calls already rules out recursion, and code meant for other stages."""
    call, place = step.site("call", (op.FUNCTION_CALL,)), step.place(dead=True)
    require(call.block.function is place.block.function)
    callee = step.module.function(call.operands[0])
    step.code(place).call(callee.id, any_arguments(step, place, callee))


KINDS: Final[list[Kind]] = [
    Coded(add_irrelevant_load, "Load from a variable whose contents do not matter", NOT_WGSL),
    Coded(add_irrelevant_store, "Store to a variable whose contents do not matter"),
    Coded(add_irrelevant_arithmetic, "Compute a value that does not matter"),
    Coded(add_irrelevant_test, "Compute a bool that does not matter"),
    Coded(
        add_irrelevant_loop, "Update a variable that does not matter, a varying number of times", NOT_WGSL | DIVERGES
    ),
    Coded(change_irrelevant_operand, "Change an operand or argument that does not matter"),
    Coded(change_dead_operand, "Change an operand in a dead block", NOT_WGSL),
    Coded(add_dead_call, "Call a function from a dead block", NOT_WGSL),
]
