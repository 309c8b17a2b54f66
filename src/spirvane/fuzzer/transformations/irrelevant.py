"""Add code that runs but whose results do not matter, and change what does not matter."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.effects import pointer_root
from spirvane.fuzzer.blocks import CountedLoop, cutting_place
from spirvane.fuzzer.chooser import Chooser, require
from spirvane.fuzzer.kinds import DIVERGES, NOT_WGSL, Coded, Kind
from spirvane.fuzzer.operands import Operand
from spirvane.fuzzer.transformations.constants import scalar_type
from spirvane.fuzzer.type_classes import PLAIN
from spirvane.grammar import op
from spirvane.grammar.enums import StorageClass
from spirvane.grammar.operands import FunctionCall, Store
from spirvane.ir.code import Function, Instruction
from spirvane.ir.types import Type

# These are defined for all operands.
_ON_INTEGERS: Final = (op.I_ADD, op.I_SUB, op.I_MUL, op.BITWISE_AND, op.BITWISE_OR, op.BITWISE_XOR)
_ON_FLOATS: Final = (op.F_ADD, op.F_SUB, op.F_MUL)
_ON_BOOLS: Final = (op.LOGICAL_AND, op.LOGICAL_OR, op.LOGICAL_NOT_EQUAL)
_TESTS: Final = (op.I_EQUAL, op.U_LESS_THAN, op.S_GREATER_THAN)
_TOTAL: Final = frozenset((*_ON_INTEGERS, *_ON_FLOATS, *_ON_BOOLS, *_TESTS))
_NEWEST: Final = 16


def _numeric_type(chooser: Chooser) -> Type:
    return chooser.module.types.vector(scalar_type(chooser), max(chooser.number("lanes", 5), 1))


def scratch_local(chooser: Chooser, function: Function, pointee: Type) -> int:
    variable = chooser.cx.add_local(function, pointee, chooser.module.constants.zero(pointee))
    chooser.facts.scratch.add(variable)
    return variable


def _scratch_pointer(chooser: Chooser, place: Instruction) -> int:
    """A pointer into a variable whose contents do not matter: an old one if there is one to reuse."""
    cx, module, function = chooser.cx, chooser.module, place.block.function
    known = [one.result_id for one in function.variables()[:_NEWEST] if one.result_id in chooser.facts.scratch]
    known = [one for one in known + cx.privates[-_NEWEST:] if cx.classes.of(module.type_of(one).element)]
    if chooser.number("reuse", 4) and known:
        pointer = chooser.among("variable", known)
    else:
        pointee = _numeric_type(chooser)
        if chooser.flag("array"):
            pointee = module.types.array(pointee, module.constants.uint(4))
        if chooser.flag("private") and cx.may_touch_memory():
            pointer = cx.add_global(StorageClass.PRIVATE, pointee, module.constants.zero(pointee))
            chooser.facts.scratch.add(pointer)
            cx.privates.append(pointer)
        else:
            pointer = scratch_local(chooser, function, pointee)
    pointee = module.type_of(pointer).element
    if not pointee.is_array:
        return pointer
    code, index = chooser.code(place), chooser.filler("index", place, cx.integer(32, False))
    return code.chain(pointer, [code.like(op.U_MOD, [index, module.constants.uint(pointee.count)])])


def _combine(chooser: Chooser, place: Instruction, first: int) -> int:
    given = chooser.module.type_of(first)
    if not (given.is_scalar or given.is_vector):
        return first
    opcodes = _ON_INTEGERS if given.scalar.is_int else _ON_FLOATS if given.scalar.is_float else _ON_BOOLS
    opcode = opcodes[chooser.number("operation", len(opcodes))]
    result = chooser.code(place).like(opcode, [first, chooser.filler("operand", place, given)])
    chooser.facts.irrelevant.add(result)
    return result


def _load(chooser: Chooser, place: Instruction, pointer: int) -> int:
    loaded = chooser.code(place).load(pointer)
    chooser.facts.irrelevant.add(loaded)
    return loaded


def add_irrelevant_load(chooser: Chooser) -> None:
    place = chooser.place()
    _load(chooser, place, _scratch_pointer(chooser, place))


def add_irrelevant_store(chooser: Chooser) -> None:
    place = chooser.place()
    pointer = _scratch_pointer(chooser, place)
    chooser.code(place).store(pointer, chooser.filler("value", place, chooser.module.type_of(pointer).element))


def add_irrelevant_arithmetic(chooser: Chooser) -> None:
    place = chooser.place()
    _combine(chooser, place, chooser.filler("operand", place, _numeric_type(chooser)))


def add_irrelevant_test(chooser: Chooser) -> None:
    place = chooser.place()
    integer = chooser.cx.integer(32, chooser.flag("signed"))
    operands = [chooser.filler("operand", place, integer) for _ in range(2)]
    chooser.facts.irrelevant.add(chooser.code(place).test(_TESTS[chooser.number("operation", len(_TESTS))], operands))


def add_irrelevant_loop(chooser: Chooser) -> None:
    place = cutting_place(chooser)
    pointer = _scratch_pointer(chooser, place)
    trips = chooser.filler("trips", place, chooser.cx.integer(32, False))
    trips = chooser.code(place).like(op.BITWISE_AND, [trips, chooser.module.constants.uint(3)])
    inside = CountedLoop(chooser.cx, place, trips).body.terminator
    chooser.code(inside).store(pointer, _combine(chooser, inside, _load(chooser, inside, pointer)))


def _is_irrelevant(chooser: Chooser, operand: Operand) -> bool:
    user, facts = operand.user, chooser.facts
    if user.opcode == op.STORE:
        return pointer_root(chooser.module, user.operands[Store.POINTER]).result_id in facts.scratch
    if user.opcode == op.FUNCTION_CALL:
        callee = chooser.module.function(user.operands[FunctionCall.FUNCTION])
        return callee.parameters()[operand.index - FunctionCall.ARGUMENTS].result_id in facts.irrelevant
    return user.result_id in facts.irrelevant and user.opcode in _TOTAL


def _change(chooser: Chooser, operand: Operand) -> None:
    bound = chooser.module.bound
    other = chooser.filler("value", operand.place, operand.type)
    require(other != operand.value or chooser.module.bound > bound)
    chooser.module.set_operand(operand.user, operand.index, other)


def change_irrelevant_operand(chooser: Chooser) -> None:
    operand = chooser.operand(PLAIN, (op.STORE, op.FUNCTION_CALL, *_ON_INTEGERS, *_ON_FLOATS, *_TESTS))
    require(_is_irrelevant(chooser, operand))
    _change(chooser, operand)


def change_dead_operand(chooser: Chooser) -> None:
    require(len(chooser.facts.dead) > 0)
    operand = chooser.operand(PLAIN)
    require(chooser.cx.is_dead(operand.place) and operand.user.info.category != "Memory")
    _change(chooser, operand)


def any_arguments(chooser: Chooser, place: Instruction, callee: Function) -> list[int]:
    """Declines unless each parameter is plain, or points to a local that is."""
    module, classes = chooser.module, chooser.cx.classes
    types = [module.types.get(parameter.type_id) for parameter in callee.parameters()]
    require(all(classes.of(one.element if one.storage_class == StorageClass.FUNCTION else one) for one in types))
    return [
        scratch_local(chooser, place.block.function, one.element)
        if one.is_pointer
        else chooser.filler("argument", place, one)
        for one in types
    ]


def add_dead_call(chooser: Chooser) -> None:
    """To call only what the function calls already rules out recursion, and code meant for other stages."""
    call, place = chooser.site("call", (op.FUNCTION_CALL,)), chooser.place(dead=True)
    require(call.block.function is place.block.function)
    callee = chooser.module.function(call.operands[FunctionCall.FUNCTION])
    chooser.code(place).call(callee.id, any_arguments(chooser, place, callee))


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
