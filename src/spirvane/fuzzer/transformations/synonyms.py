"""Replace one use of a value with a new value that equals it, and remember that they are synonyms.

These pass the value through composites, memory, control flow and calls. algebra.py has those by arithmetic.
"""

from __future__ import annotations

from typing import Final

from spirvane.analysis.blocks import predecessors
from spirvane.analysis.effects import is_speculatable
from spirvane.edit.values import replace_use
from spirvane.fuzzer.blocks import CountedLoop, Diamond, can_cut, end_block, new_function, new_phi
from spirvane.fuzzer.chooser import Chooser, require
from spirvane.fuzzer.facts import INVERTIBLE, Equation
from spirvane.fuzzer.kinds import DIVERGES, NOT_WGSL, SHADER, Coded, Kind
from spirvane.fuzzer.operands import Operand, is_computation
from spirvane.fuzzer.type_classes import COMPOSITE, FLOAT_VECTOR, FLOATS, INT, INTS, PLAIN, SCALAR, VECTOR
from spirvane.grammar import op
from spirvane.grammar.enums import StorageClass
from spirvane.grammar.environments import SPIRV_1_4
from spirvane.ir.code import NO_ID, Instruction

_NEWEST: Final = 12  # How many of a value's synonyms are considered.


def _light_operand(chooser: Chooser, copies: int) -> Operand:
    operand = chooser.operand(PLAIN)
    require(chooser.cx.classes.is_light([operand.type] * copies))
    return operand


def _cutting_operand(chooser: Chooser, classes: int) -> Operand:
    operand = chooser.operand(classes)
    require(can_cut(chooser.cx, operand.place))
    return operand


def _lanes(chooser: Chooser, operand: Operand, count: int, chosen: int) -> list[int]:
    return [
        operand.value if at == chosen else chooser.filler("other", operand.place, operand.type) for at in range(count)
    ]


def _any_index(chooser: Chooser, place: Instruction) -> int:
    """From 0 to 3."""
    index = chooser.filler("index", place, chooser.cx.integer(32, False))
    return chooser.code(place).like(op.BITWISE_AND, [index, chooser.module.constants.uint(3)])


def _available_synonyms(chooser: Chooser, value: int, place: Instruction) -> list[int]:
    members = chooser.facts.synonyms(value)
    return [
        other
        for other in members[:1] + members[1:][-_NEWEST:]
        if chooser.facts.are_synonyms(value, other)
        and chooser.cx.sort_of(other)
        and chooser.cx.is_available(chooser.module.definition(other), place)
    ]


def replace_with_synonym(chooser: Chooser) -> None:
    operand = chooser.operand(PLAIN)
    synonym = chooser.among("synonym", _available_synonyms(chooser, operand.value, operand.place))
    replace_use(chooser.module, operand.user, operand.index, synonym)


def add_equation(chooser: Chooser) -> None:
    operand = chooser.operand(INTS)
    opcode = INVERTIBLE[chooser.number("operation", len(INVERTIBLE))]
    sides = _lanes(chooser, operand, 2, chooser.number("side", 2))
    chooser.facts.equations[chooser.code(operand.place).like(opcode, sides)] = Equation(opcode, sides[0], sides[1])


def solve_equation(chooser: Chooser) -> None:
    cx, module = chooser.cx, chooser.module
    result = chooser.site("result", INVERTIBLE)
    require(result.result_id in chooser.facts.equations)
    equation = chooser.facts.equations[result.result_id]
    is_left = chooser.flag("left")
    unknown, known = (equation.left, equation.right) if is_left else (equation.right, equation.left)
    for value in [result.result_id, unknown, known]:
        require(cx.sort_of(value) & INTS != 0 and module.definition(value).type_id == result.type_id)
    require(cx.is_defined(known) and not module.constants.is_fixed(unknown))
    operand = chooser.use_of(unknown, result)
    require(cx.is_available(module.definition(known), operand.place))
    opcode, operands = op.BITWISE_XOR if equation.opcode == op.BITWISE_XOR else op.I_SUB, [result.result_id, known]
    if equation.opcode == op.I_SUB:
        opcode, operands = (op.I_ADD, operands) if is_left else (op.I_SUB, [known, result.result_id])
    chooser.substitute(operand, chooser.code(operand.place).like(opcode, operands))


def synonym_by_copy(chooser: Chooser) -> None:
    operand = chooser.operand(PLAIN)
    chooser.substitute(operand, chooser.code(operand.place).like(op.COPY_OBJECT, [operand.value]))


def synonym_by_recomputing(chooser: Chooser) -> None:
    module = chooser.module
    operand = chooser.operand(INTS)  # Two copies of float arithmetic may be contracted differently.
    original = module.definition(operand.value)
    require(original.in_block and is_computation(module, original) and is_speculatable(module, original))
    require(operand.value not in chooser.facts.irrelevant and not chooser.cx.is_dead(original))
    chooser.substitute(operand, chooser.code(operand.place).copy(original, {}).result_id)


def synonym_by_bitcast(chooser: Chooser) -> None:
    """An integer never goes by way of a float, which need not keep the bits of a NaN or a subnormal."""
    operand = chooser.operand(INTS | FLOATS)
    given, types = operand.type, chooser.module.types
    require(chooser.cx.classes.has_integers(given.width))
    require(given.scalar.is_float or chooser.cx.is_shader)
    other = types.vector(chooser.cx.integer(given.width, not given.is_signed), given.lanes)
    code = chooser.code(operand.place)
    chooser.substitute(operand, code.cast(code.value(op.BITCAST, other, [operand.value]), given))


def synonym_by_other_width(chooser: Chooser) -> None:
    operand = chooser.operand(INT)
    given, cx = operand.type, chooser.cx
    width = 8 << chooser.number("width", 4)
    require(width != given.width and 4 * width >= given.width and cx.classes.has_integers(width))
    code, other = chooser.code(operand.place), cx.integer(width, False)
    if width < given.width:
        pieces = code.cast(operand.value, chooser.module.types.vector(other, given.width // width))
        chooser.substitute(operand, code.cast(pieces, given))
    else:
        wide = code.value(op.S_CONVERT if chooser.flag("signed") else op.U_CONVERT, other, [operand.value])
        chooser.substitute(operand, code.value(op.S_CONVERT, given, [wide]))


def synonym_by_vector(chooser: Chooser) -> None:
    operand = chooser.operand(SCALAR)
    count = chooser.number("lanes", 3) + 2
    lane, code = chooser.number("lane", count), chooser.code(operand.place)
    vector = code.construct(chooser.module.types.vector(operand.type, count), _lanes(chooser, operand, count, lane))
    chooser.substitute(operand, code.part(vector, lane))


def synonym_by_dynamic_lane(chooser: Chooser) -> None:
    operand = chooser.operand(SCALAR)
    code, index = chooser.code(operand.place), _any_index(chooser, operand.place)
    vector = chooser.filler("other", operand.place, chooser.module.types.vector(operand.type, 4))
    vector = code.like(op.VECTOR_INSERT_DYNAMIC, [vector, operand.value, index])
    chooser.substitute(operand, code.value(op.VECTOR_EXTRACT_DYNAMIC, operand.type, [vector, index]))


def synonym_by_shuffle(chooser: Chooser) -> None:
    operand = chooser.operand(VECTOR)
    count, code = operand.type.count, chooser.code(operand.place)
    order = chooser.permutation("order", count)
    other = chooser.filler("other", operand.place, operand.type)
    mixed = code.like(op.VECTOR_SHUFFLE, [other, operand.value, *[count + lane for lane in order]])
    chooser.substitute(operand, code.like(op.VECTOR_SHUFFLE, [mixed, other, *[order.index(at) for at in range(count)]]))


def synonym_by_struct(chooser: Chooser) -> None:
    operand = _light_operand(chooser, 3)
    code, types = chooser.code(operand.place), chooser.module.types
    parts = [operand.value, chooser.filler("other", operand.place, chooser.cx.integer(32, False))]
    is_second = chooser.flag("second")
    parts = parts[::-1] if is_second else parts
    struct = code.construct(types.struct([chooser.module.type_of(part) for part in parts]), parts)
    chooser.substitute(operand, code.part(struct, int(is_second)))


def synonym_by_array(chooser: Chooser) -> None:
    operand = _light_operand(chooser, 4)
    count, code = chooser.number("length", 4) + 1, chooser.code(operand.place)
    slot = chooser.number("slot", count)
    array = chooser.module.types.array(operand.type, chooser.module.constants.uint(count))
    chooser.substitute(operand, code.part(code.construct(array, _lanes(chooser, operand, count, slot)), slot))


def synonym_by_matrix(chooser: Chooser) -> None:
    operand = chooser.operand(FLOAT_VECTOR)
    count, code, types = chooser.number("columns", 3) + 2, chooser.code(operand.place), chooser.module.types
    column = chooser.number("column", count)
    matrix = code.construct(types.matrix(operand.type, count), _lanes(chooser, operand, count, column))
    turned = code.value(
        op.TRANSPOSE, types.matrix(types.vector(operand.type.scalar, count), operand.type.count), [matrix]
    )
    chooser.substitute(operand, code.part(code.value(op.TRANSPOSE, chooser.module.type_of(matrix), [turned]), column))


def synonym_by_rebuilding(chooser: Chooser) -> None:
    operand = chooser.operand(COMPOSITE)
    code = chooser.code(operand.place)
    chooser.substitute(operand, code.construct(operand.type, code.parts(operand.value)))


def synonym_by_insertion(chooser: Chooser) -> None:
    operand = chooser.operand(COMPOSITE)
    index, code = chooser.number("index", operand.type.count), chooser.code(operand.place)
    spoiled = code.insert(chooser.filler("other", operand.place, operand.type.child(index)), operand.value, index)
    chooser.substitute(operand, code.insert(code.part(operand.value, index), spoiled, index))


def synonym_by_logical_copy(chooser: Chooser) -> None:
    module = chooser.module
    require(module.version >= SPIRV_1_4)
    operand = _light_operand(chooser, 2)
    code = chooser.code(operand.place)
    struct = code.construct(module.types.struct([operand.type]), [operand.value])
    twin = module.append(module.globals, module.create(op.TYPE_STRUCT, NO_ID, [operand.type.id]))
    chooser.substitute(operand, code.part(code.value(op.COPY_LOGICAL, module.types.get(twin.result_id), [struct]), 0))


def _pass_through(chooser: Chooser, operand: Operand, pointer: int) -> None:
    code = chooser.code(operand.place)
    code.store(pointer, operand.value)
    chooser.substitute(operand, code.load(pointer))


def synonym_by_local(chooser: Chooser) -> None:
    operand = chooser.operand(PLAIN)
    _pass_through(chooser, operand, chooser.cx.add_local(operand.place.block.function, operand.type))


def synonym_by_private(chooser: Chooser) -> None:
    operand = chooser.operand(PLAIN)
    require(chooser.cx.may_use_private(operand.place.block.function))
    _pass_through(chooser, operand, chooser.cx.add_global(StorageClass.PRIVATE, operand.type))


def synonym_by_array_slot(chooser: Chooser) -> None:
    """The store to the next slot is to one that a compiler may fear is the same."""
    operand = _light_operand(chooser, 4)
    module, code = chooser.module, chooser.code(operand.place)
    array = chooser.cx.add_local(
        operand.place.block.function, module.types.array(operand.type, module.constants.uint(4))
    )
    index = _any_index(chooser, operand.place)
    code.store(code.chain(array, [index]), operand.value)
    neighbour = code.chain(array, [code.like(op.BITWISE_XOR, [index, module.constants.uint(1)])])
    code.store(neighbour, chooser.filler("other", operand.place, operand.type))
    chooser.substitute(operand, code.load(code.chain(array, [index])))


def synonym_by_branch(chooser: Chooser) -> None:
    operand = _cutting_operand(chooser, PLAIN)
    cx, is_true = chooser.cx, chooser.flag("taken")
    other = chooser.filler("other", operand.place, operand.type)
    diamond = Diamond(cx, operand.place, chooser.module.constants.boolean(is_true))
    chooser.facts.dead.add((diamond.otherwise if is_true else diamond.then).id)
    incoming = diamond.incoming(operand.value, other) if is_true else diamond.incoming(other, operand.value)
    chooser.substitute(operand, new_phi(cx, diamond.merge, operand.type, incoming))


def synonym_by_either_branch(chooser: Chooser) -> None:
    operand = _cutting_operand(chooser, PLAIN)
    diamond = Diamond(
        chooser.cx, operand.place, chooser.filler("condition", operand.place, chooser.module.types.boolean())
    )
    copy = chooser.code(diamond.then.terminator).like(op.COPY_OBJECT, [operand.value])
    chooser.substitute(operand, new_phi(chooser.cx, diamond.merge, operand.type, diamond.incoming(copy, operand.value)))


def synonym_by_phi(chooser: Chooser) -> None:
    cx = chooser.cx
    operand = chooser.operand(PLAIN)
    block = operand.place.block
    sources = predecessors(chooser.module, block)
    require(0 < len(sources) < 64 and chooser.module.definition(operand.value).parent is not block)
    require(all(source.id not in chooser.facts.unreachable for source in sources))
    incoming = []
    for source in sources:
        synonyms = _available_synonyms(chooser, operand.value, source.body_end) if not block.is_loop_header else []
        incoming += [synonyms[-1] if synonyms else operand.value, source.id]
    chooser.substitute(operand, new_phi(cx, block, operand.type, incoming))


def _use_after_loop(chooser: Chooser, operand: Operand, carried: int) -> None:
    """No fact is kept: inside the loop the phi is available too, and is not yet a synonym."""
    replace_use(chooser.module, operand.user, operand.index, carried)


def synonym_by_summing_loop(chooser: Chooser) -> None:
    operand = _cutting_operand(chooser, INTS)
    constants, trips = chooser.module.constants, chooser.number("trips", 4) + 1
    stride = chooser.filler("stride", operand.place, operand.type)
    code = chooser.code(operand.place)
    start = code.like(op.I_SUB, [operand.value, code.like(op.I_MUL, [stride, constants.splat(operand.type, trips)])])
    loop = CountedLoop(chooser.cx, operand.place, constants.uint(trips))
    total = loop.carry(start)
    loop.update(total, chooser.code(loop.body.terminator).like(op.I_ADD, [total, stride]))
    _use_after_loop(chooser, operand, total)


def synonym_by_rotating_loop(chooser: Chooser) -> None:
    """Phis that read one another trouble compilers as they leave SSA form."""
    operand = _cutting_operand(chooser, PLAIN)
    count, trips = chooser.number("values", 2) + 2, chooser.number("trips", 4) + 1
    values = _lanes(chooser, operand, count, trips % count)
    loop = CountedLoop(chooser.cx, operand.place, chooser.module.constants.uint(trips))
    carried = [loop.carry(value) for value in values]
    for at in range(count):
        loop.update(carried[at], carried[(at + 1) % count])
    _use_after_loop(chooser, operand, carried[0])


def synonym_by_byte_loop(chooser: Chooser) -> None:
    operand = _cutting_operand(chooser, INT)
    constants, given = chooser.module.constants, operand.type
    require(given.width == 32)
    loop = CountedLoop(chooser.cx, operand.place, constants.uint(4))
    total, code = loop.carry(constants.zero(given)), chooser.code(loop.body.terminator)
    shift = code.like(op.I_MUL, [loop.counter, constants.uint(8)])
    byte = code.like(
        op.BITWISE_AND, [operand.value, code.like(op.SHIFT_LEFT_LOGICAL, [constants.scalar(given, 255), shift])]
    )
    loop.update(total, code.like(op.BITWISE_OR, [total, byte]))
    _use_after_loop(chooser, operand, total)


def synonym_by_call(chooser: Chooser) -> None:
    operand = chooser.operand(PLAIN)
    function = new_function(chooser.cx, operand.type, [operand.type], operand.place.block.function)
    end_block(chooser.cx, function.entry, op.RETURN_VALUE, [function.parameters()[0].result_id])
    chooser.substitute(operand, chooser.code(operand.place).call(function.id, [operand.value]))


def synonym_by_out_parameter(chooser: Chooser) -> None:
    operand = chooser.operand(PLAIN)
    cx, module, caller = chooser.cx, chooser.module, operand.place.block.function
    variable = cx.add_local(caller, operand.type)
    function = new_function(cx, module.types.void(), [module.type_of(variable), operand.type], caller)
    pointer, value = function.parameters()
    chooser.code(end_block(cx, function.entry, op.RETURN, [])).store(pointer.result_id, value.result_id)
    code = chooser.code(operand.place)
    code.call(function.id, [variable, operand.value])
    chooser.substitute(operand, code.load(variable))


KINDS: Final[list[Kind]] = [
    Coded(replace_with_synonym, "Replace a use of a value with a synonym made earlier"),
    Coded(add_equation, "Combine two integers, and remember the equation"),
    Coded(solve_equation, "Recover a value from an equation that it is part of"),
    Coded(synonym_by_copy, "Pass a value through OpCopyObject"),
    Coded(synonym_by_recomputing, "Compute a value again where it is used"),
    Coded(synonym_by_bitcast, "Cast a value to another type and back"),
    Coded(synonym_by_other_width, "Widen an integer, or cut it into narrower ones, and undo that", NOT_WGSL),
    Coded(synonym_by_vector, "Put a scalar in a vector and take it out"),
    Coded(synonym_by_dynamic_lane, "Insert a scalar at a computed lane and extract it"),
    Coded(synonym_by_shuffle, "Shuffle a vector and shuffle it back"),
    Coded(synonym_by_struct, "Put a value in a struct and take it out"),
    Coded(synonym_by_array, "Put a value in an array and take it out"),
    Coded(synonym_by_matrix, "Put a vector in a matrix, transpose that twice and take it out", SHADER),
    Coded(synonym_by_rebuilding, "Take a composite apart and build it again"),
    Coded(synonym_by_insertion, "Overwrite part of a composite and restore it"),
    Coded(synonym_by_logical_copy, "Pass a value through OpCopyLogical"),
    Coded(synonym_by_local, "Store a value in a local variable and load it"),
    Coded(synonym_by_private, "Store a value in a Private variable and load it", SHADER | NOT_WGSL),
    Coded(synonym_by_array_slot, "Store a value at a computed index, store beside it, and load it"),
    Coded(synonym_by_branch, "Merge a value with another from a dead branch"),
    Coded(synonym_by_either_branch, "Merge a value with its copy after a branch on any condition", NOT_WGSL | DIVERGES),
    Coded(synonym_by_phi, "Merge a value with its synonyms at the start of a block"),
    Coded(synonym_by_summing_loop, "Count up to an integer in a loop"),
    Coded(synonym_by_rotating_loop, "Pass a value around the phis of a loop"),
    Coded(synonym_by_byte_loop, "Gather the bytes of an integer in a loop"),
    Coded(synonym_by_call, "Pass a value through a function that returns it"),
    Coded(synonym_by_out_parameter, "Have a function store a value through a pointer"),
]
