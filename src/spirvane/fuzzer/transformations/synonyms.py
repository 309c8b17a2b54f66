"""Replace one use of a value with a new value that equals it, and remember that they are synonyms.

These pass the value through composites, memory, control flow and calls. algebra.py has those by arithmetic.
"""

from __future__ import annotations

from typing import Final

from spirvane.analysis.effects import is_speculatable
from spirvane.fuzzer.blocks import CountedLoop, Diamond, add_function, add_phi, can_cut, end_block
from spirvane.fuzzer.facts import INVERTIBLE, Equation
from spirvane.fuzzer.kinds import DIVERGES, NOT_WGSL, SHADER, Coded, Kind
from spirvane.fuzzer.operands import Operand, is_computation
from spirvane.fuzzer.sorts import COMPOSITE, FLOAT_VECTOR, FLOATS, INT, INTS, PLAIN, SCALAR, VECTOR
from spirvane.fuzzer.step import Step, require
from spirvane.grammar import op
from spirvane.grammar.enums import StorageClass
from spirvane.grammar.environments import SPIRV_1_4
from spirvane.ir.code import NO_ID, Instruction
from spirvane.ir.edits import clone, copy_decorations, predecessors

_NEWEST: Final = 12  # How many of a value's synonyms are considered.


def _light_operand(step: Step, copies: int) -> Operand:
    operand = step.operand(PLAIN)
    require(step.cx.sorts.is_light([operand.type] * copies))
    return operand


def _cutting_operand(step: Step, sorts: int) -> Operand:
    operand = step.operand(sorts)
    require(can_cut(step.cx, operand.place))
    return operand


def _lanes(step: Step, operand: Operand, count: int, chosen: int) -> list[int]:
    return [operand.value if at == chosen else step.filler("other", operand.place, operand.type) for at in range(count)]


def _any_index(step: Step, place: Instruction) -> int:
    """From 0 to 3."""
    index = step.filler("index", place, step.cx.integer(32, False))
    return step.code(place).like(op.BITWISE_AND, [index, step.module.constants.uint(3)])


def _available_synonyms(step: Step, value: int, place: Instruction) -> list[int]:
    members = step.facts.synonyms(value)
    return [
        other
        for other in members[:1] + members[1:][-_NEWEST:]
        if step.facts.are_synonyms(value, other)
        and step.cx.sort_of(other)
        and step.cx.is_available(step.module.definition(other), place)
    ]


def replace_with_synonym(step: Step) -> None:
    operand = step.operand(PLAIN)
    synonym = step.among("synonym", _available_synonyms(step, operand.value, operand.place))
    step.module.set_operand(operand.user, operand.index, synonym)


def add_equation(step: Step) -> None:
    operand = step.operand(INTS)
    opcode = INVERTIBLE[step.number("operation", len(INVERTIBLE))]
    sides = _lanes(step, operand, 2, step.number("side", 2))
    step.facts.equations[step.code(operand.place).like(opcode, sides)] = Equation(opcode, sides[0], sides[1])


def solve_equation(step: Step) -> None:
    cx, module = step.cx, step.module
    result = step.site("result", INVERTIBLE)
    require(result.result_id in step.facts.equations)
    equation = step.facts.equations[result.result_id]
    is_left = step.flag("left")
    unknown, known = (equation.left, equation.right) if is_left else (equation.right, equation.left)
    for value in [result.result_id, unknown, known]:
        require(cx.sort_of(value) & INTS != 0 and module.definition(value).type_id == result.type_id)
    require(cx.is_defined(known) and not module.constants.is_fixed(unknown))
    operand = step.use_of(unknown, result)
    require(cx.is_available(module.definition(known), operand.place))
    opcode, operands = op.BITWISE_XOR if equation.opcode == op.BITWISE_XOR else op.I_SUB, [result.result_id, known]
    if equation.opcode == op.I_SUB:
        opcode, operands = (op.I_ADD, operands) if is_left else (op.I_SUB, [known, result.result_id])
    step.substitute(operand, step.code(operand.place).like(opcode, operands))


def synonym_by_copy(step: Step) -> None:
    operand = step.operand(PLAIN)
    step.substitute(operand, step.code(operand.place).like(op.COPY_OBJECT, [operand.value]))


def synonym_by_recomputing(step: Step) -> None:
    module = step.module
    operand = step.operand(INTS)  # Two copies of float arithmetic may be contracted differently.
    original = module.definition(operand.value)
    require(original.in_block and is_computation(module, original) and is_speculatable(module, original))
    require(operand.value not in step.facts.irrelevant and not step.cx.is_dead(original))
    copy = step.code(operand.place).place(clone(original, {operand.value: module.fresh_id()}))
    copy_decorations(module, operand.value, copy.result_id)
    step.substitute(operand, copy.result_id)


def synonym_by_bitcast(step: Step) -> None:
    """An integer never goes by way of a float, which need not keep the bits of a NaN or a subnormal."""
    operand = step.operand(INTS | FLOATS)
    given, types = operand.type, step.module.types
    require(step.cx.sorts.has_integers(given.width))
    require(given.scalar.is_float or step.cx.is_shader)
    other = types.vector(step.cx.integer(given.width, not given.is_signed), given.lanes)
    code = step.code(operand.place)
    step.substitute(operand, code.cast(code.value(op.BITCAST, other, [operand.value]), given))


def synonym_by_other_width(step: Step) -> None:
    operand = step.operand(INT)
    given, cx = operand.type, step.cx
    width = 8 << step.number("width", 4)
    require(width != given.width and 4 * width >= given.width and cx.sorts.has_integers(width))
    code, other = step.code(operand.place), cx.integer(width, False)
    if width < given.width:
        pieces = code.cast(operand.value, step.module.types.vector(other, given.width // width))
        step.substitute(operand, code.cast(pieces, given))
    else:
        wide = code.value(op.S_CONVERT if step.flag("signed") else op.U_CONVERT, other, [operand.value])
        step.substitute(operand, code.value(op.S_CONVERT, given, [wide]))


def synonym_by_vector(step: Step) -> None:
    operand = step.operand(SCALAR)
    count = step.number("lanes", 3) + 2
    lane, code = step.number("lane", count), step.code(operand.place)
    vector = code.construct(step.module.types.vector(operand.type, count), _lanes(step, operand, count, lane))
    step.substitute(operand, code.extract(vector, lane))


def synonym_by_dynamic_lane(step: Step) -> None:
    operand = step.operand(SCALAR)
    code, index = step.code(operand.place), _any_index(step, operand.place)
    vector = step.filler("other", operand.place, step.module.types.vector(operand.type, 4))
    vector = code.like(op.VECTOR_INSERT_DYNAMIC, [vector, operand.value, index])
    step.substitute(operand, code.value(op.VECTOR_EXTRACT_DYNAMIC, operand.type, [vector, index]))


def synonym_by_shuffle(step: Step) -> None:
    operand = step.operand(VECTOR)
    count, code = operand.type.count, step.code(operand.place)
    order = step.permutation("order", count)
    other = step.filler("other", operand.place, operand.type)
    mixed = code.like(op.VECTOR_SHUFFLE, [other, operand.value, *[count + lane for lane in order]])
    step.substitute(operand, code.like(op.VECTOR_SHUFFLE, [mixed, other, *[order.index(at) for at in range(count)]]))


def synonym_by_struct(step: Step) -> None:
    operand = _light_operand(step, 3)
    code, types = step.code(operand.place), step.module.types
    parts = [operand.value, step.filler("other", operand.place, step.cx.integer(32, False))]
    is_second = step.flag("second")
    parts = parts[::-1] if is_second else parts
    struct = code.construct(types.struct([step.module.type_of(part) for part in parts]), parts)
    step.substitute(operand, code.extract(struct, int(is_second)))


def synonym_by_array(step: Step) -> None:
    operand = _light_operand(step, 4)
    count, code = step.number("length", 4) + 1, step.code(operand.place)
    slot = step.number("slot", count)
    array = step.module.types.array(operand.type, step.module.constants.uint(count))
    step.substitute(operand, code.extract(code.construct(array, _lanes(step, operand, count, slot)), slot))


def synonym_by_matrix(step: Step) -> None:
    operand = step.operand(FLOAT_VECTOR)
    count, code, types = step.number("columns", 3) + 2, step.code(operand.place), step.module.types
    column = step.number("column", count)
    matrix = code.construct(types.matrix(operand.type, count), _lanes(step, operand, count, column))
    turned = code.value(
        op.TRANSPOSE, types.matrix(types.vector(operand.type.scalar, count), operand.type.count), [matrix]
    )
    step.substitute(operand, code.extract(code.value(op.TRANSPOSE, step.module.type_of(matrix), [turned]), column))


def synonym_by_rebuilding(step: Step) -> None:
    operand = step.operand(COMPOSITE)
    code = step.code(operand.place)
    step.substitute(operand, code.construct(operand.type, code.parts(operand.value)))


def synonym_by_insertion(step: Step) -> None:
    operand = step.operand(COMPOSITE)
    index, code = step.number("index", operand.type.count), step.code(operand.place)
    spoiled = code.insert(step.filler("other", operand.place, operand.type.child(index)), operand.value, index)
    step.substitute(operand, code.insert(code.extract(operand.value, index), spoiled, index))


def synonym_by_logical_copy(step: Step) -> None:
    module = step.module
    require(module.version >= SPIRV_1_4)
    operand = _light_operand(step, 2)
    code = step.code(operand.place)
    struct = code.construct(module.types.struct([operand.type]), [operand.value])
    twin = module.append(module.globals, module.create(op.TYPE_STRUCT, NO_ID, [operand.type.id]))
    step.substitute(operand, code.extract(code.value(op.COPY_LOGICAL, module.types.get(twin.result_id), [struct]), 0))


def _pass_through(step: Step, operand: Operand, pointer: int) -> None:
    code = step.code(operand.place)
    code.store(pointer, operand.value)
    step.substitute(operand, code.load(pointer))


def synonym_by_local(step: Step) -> None:
    operand = step.operand(PLAIN)
    _pass_through(step, operand, step.cx.add_local(operand.place.block.function, operand.type))


def synonym_by_private(step: Step) -> None:
    operand = step.operand(PLAIN)
    require(step.cx.may_use_private(operand.place.block.function))
    _pass_through(step, operand, step.cx.add_global(StorageClass.PRIVATE, operand.type))


def synonym_by_array_slot(step: Step) -> None:
    """The store to the next slot is to one that a compiler may fear is the same."""
    operand = _light_operand(step, 4)
    module, code = step.module, step.code(operand.place)
    array = step.cx.add_local(operand.place.block.function, module.types.array(operand.type, module.constants.uint(4)))
    index = _any_index(step, operand.place)
    code.store(code.chain(array, [index]), operand.value)
    neighbour = code.chain(array, [code.like(op.BITWISE_XOR, [index, module.constants.uint(1)])])
    code.store(neighbour, step.filler("other", operand.place, operand.type))
    step.substitute(operand, code.load(code.chain(array, [index])))


def synonym_by_branch(step: Step) -> None:
    operand = _cutting_operand(step, PLAIN)
    cx, is_true = step.cx, step.flag("taken")
    other = step.filler("other", operand.place, operand.type)
    diamond = Diamond(cx, operand.place, step.module.constants.boolean(is_true))
    step.facts.dead.add((diamond.otherwise if is_true else diamond.then).id)
    incoming = diamond.incoming(operand.value, other) if is_true else diamond.incoming(other, operand.value)
    step.substitute(operand, add_phi(cx, diamond.merge, operand.type, incoming))


def synonym_by_either_branch(step: Step) -> None:
    operand = _cutting_operand(step, PLAIN)
    diamond = Diamond(step.cx, operand.place, step.filler("condition", operand.place, step.module.types.boolean()))
    copy = step.code(diamond.then.terminator).like(op.COPY_OBJECT, [operand.value])
    step.substitute(operand, add_phi(step.cx, diamond.merge, operand.type, diamond.incoming(copy, operand.value)))


def synonym_by_phi(step: Step) -> None:
    cx = step.cx
    operand = step.operand(PLAIN)
    block = operand.place.block
    sources = predecessors(step.module, block)
    require(0 < len(sources) < 64 and step.module.definition(operand.value).parent is not block)
    require(all(source.id not in step.facts.unreachable for source in sources))
    incoming = []
    for source in sources:
        synonyms = _available_synonyms(step, operand.value, source.body_end) if not block.is_loop_header else []
        incoming += [synonyms[-1] if synonyms else operand.value, source.id]
    step.substitute(operand, add_phi(cx, block, operand.type, incoming))


def _use_after_loop(step: Step, operand: Operand, carried: int) -> None:
    """No fact is kept: inside the loop the phi is available too, and is not yet a synonym."""
    step.module.set_operand(operand.user, operand.index, carried)


def synonym_by_summing_loop(step: Step) -> None:
    operand = _cutting_operand(step, INTS)
    constants, trips = step.module.constants, step.number("trips", 4) + 1
    stride = step.filler("stride", operand.place, operand.type)
    code = step.code(operand.place)
    start = code.like(op.I_SUB, [operand.value, code.like(op.I_MUL, [stride, constants.splat(operand.type, trips)])])
    loop = CountedLoop(step.cx, operand.place, constants.uint(trips))
    total = loop.carry(start)
    loop.update(total, step.code(loop.body.terminator).like(op.I_ADD, [total, stride]))
    _use_after_loop(step, operand, total)


def synonym_by_rotating_loop(step: Step) -> None:
    """Phis that read one another trouble compilers as they leave SSA form."""
    operand = _cutting_operand(step, PLAIN)
    count, trips = step.number("values", 2) + 2, step.number("trips", 4) + 1
    values = _lanes(step, operand, count, trips % count)
    loop = CountedLoop(step.cx, operand.place, step.module.constants.uint(trips))
    carried = [loop.carry(value) for value in values]
    for at in range(count):
        loop.update(carried[at], carried[(at + 1) % count])
    _use_after_loop(step, operand, carried[0])


def synonym_by_byte_loop(step: Step) -> None:
    operand = _cutting_operand(step, INT)
    constants, given = step.module.constants, operand.type
    require(given.width == 32)
    loop = CountedLoop(step.cx, operand.place, constants.uint(4))
    total, code = loop.carry(constants.zero(given)), step.code(loop.body.terminator)
    shift = code.like(op.I_MUL, [loop.counter, constants.uint(8)])
    byte = code.like(
        op.BITWISE_AND, [operand.value, code.like(op.SHIFT_LEFT_LOGICAL, [constants.scalar(given, 255), shift])]
    )
    loop.update(total, code.like(op.BITWISE_OR, [total, byte]))
    _use_after_loop(step, operand, total)


def synonym_by_call(step: Step) -> None:
    operand = step.operand(PLAIN)
    function = add_function(step.cx, operand.type, [operand.type], operand.place.block.function)
    end_block(step.cx, function.entry, op.RETURN_VALUE, [function.parameters()[0].result_id])
    step.substitute(operand, step.code(operand.place).call(function.id, [operand.value]))


def synonym_by_out_parameter(step: Step) -> None:
    operand = step.operand(PLAIN)
    cx, module, caller = step.cx, step.module, operand.place.block.function
    variable = cx.add_local(caller, operand.type)
    function = add_function(cx, module.types.void(), [module.type_of(variable), operand.type], caller)
    pointer, value = function.parameters()
    step.code(end_block(cx, function.entry, op.RETURN, [])).store(pointer.result_id, value.result_id)
    code = step.code(operand.place)
    code.call(function.id, [variable, operand.value])
    step.substitute(operand, code.load(variable))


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
