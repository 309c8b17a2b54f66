"""Declare useful constants, and hide constants from the compiler."""

from __future__ import annotations

from typing import Final

from spirvane.fuzzer.kinds import DECLARES, NOT_WGSL, SHADER, Coded, Kind
from spirvane.fuzzer.operands import Operand
from spirvane.fuzzer.sorts import BOOL, COMPOSITE, FLOAT, INT, PLAIN, SAMPLES, SCALAR, sample_constant
from spirvane.fuzzer.step import Declined, Step, require
from spirvane.fuzzer.uniforms import Uniform
from spirvane.grammar import op
from spirvane.grammar.enums import BuiltIn, Decoration, ExecutionModel, StorageClass
from spirvane.ir.constants import literal_words
from spirvane.ir.edits import decorate
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.semantics.values import float_bits

SCALAR_TYPES: Final = 4  # In a record's "type": bool, signed, unsigned, float.
_WORDS: Final = 1 << 32


def scalar_type(step: Step) -> Type:
    number, types = step.number("type", SCALAR_TYPES), step.module.types
    if number in (1, 2):
        return step.cx.integer(32, number == 1)
    return types.floating(32) if number else types.boolean()


def _bits(step: Step, operand: Operand) -> int:
    bits = step.module.constants.bits(operand.value)
    require(bits >= 0)
    return bits


def _uniform(step: Step, candidates: list[Uniform]) -> Uniform:
    """A record names one by its address, never by an id."""
    address: object = step.given.get("uniform")
    found = [] if address is None else [uniform for uniform in candidates if uniform.address == address]
    if not found and candidates and step.random is not None:
        found = [candidates[step.random.below(len(candidates))]]
    if not found:
        raise Declined
    for number in found[0].address:
        step.note("uniform", number)
    return found[0]


def _loadable_uniforms(step: Step) -> list[Uniform]:
    """A device may flush a subnormal as it loads one."""
    require(len(step.facts.uniforms) > 0 and step.cx.may_touch_memory())
    return [one for one in step.facts.uniforms if one.scalar.is_int or one.exponent > 0 or one.bits == 0]


def _constant_of(module: Module, uniform: Uniform) -> int:
    """NO_ID if the module has no constant of that value."""
    return module.find_interned(op.CONSTANT, uniform.scalar.id, literal_words(uniform.scalar, uniform.bits))


def _indices(step: Step, uniform: Uniform) -> list[int]:
    return [step.module.constants.scalar(step.cx.integer(32, True), index) for index in uniform.path]


def _load_uniform(step: Step, operand: Operand, uniform: Uniform) -> int:
    step.cx.expose(uniform.variable)
    code = step.code(operand.place)
    return code.load(code.chain(uniform.variable, _indices(step, uniform)))


def _substitute_test(step: Step, operand: Operand, holds: int, fails: int, operands: list[int]) -> None:
    """Replace a bool constant with the comparison that holds for the operands, or the one that fails."""
    opcode = holds if step.module.constants.bits(operand.value) else fails
    step.substitute(operand, step.code(operand.place).test(opcode, operands))


def add_type(step: Step) -> None:
    bound = step.module.bound
    scalar_type(step)
    require(step.module.bound > bound)


def add_constant(step: Step) -> None:
    bound = step.module.bound
    sample_constant(step.module, scalar_type(step), step.number("sample", SAMPLES))
    require(step.module.bound > bound)


def add_uniform_constants(step: Step) -> None:
    module, bound = step.module, step.module.bound
    uniform = _uniform(step, step.facts.uniforms)
    module.types.pointer(StorageClass.UNIFORM, uniform.scalar)
    module.constants.scalar(uniform.scalar, uniform.bits)
    _indices(step, uniform)
    require(module.bound > bound)


def constant_from_uniform(step: Step) -> None:
    module = step.module
    uniform = _uniform(step, [one for one in _loadable_uniforms(step) if module.use_count(_constant_of(module, one))])
    constant = _constant_of(module, uniform)
    operand = step.use_of(constant, module.definition(constant))
    step.substitute(operand, _load_uniform(step, operand, uniform))


def constant_from_uniform_bits(step: Step) -> None:
    uniforms = _loadable_uniforms(step)
    operand = step.operand(INT | FLOAT, constant=True)
    bits, width = _bits(step, operand), operand.type.width
    uniform = _uniform(
        step, [one for one in uniforms if one.scalar.width == width and step.cx.sorts.has_integers(width)]
    )
    code, words = step.code(operand.place), step.cx.integer(width, False)
    loaded = code.cast(_load_uniform(step, operand, uniform), words)
    opcode, other = (op.I_ADD, bits - uniform.bits) if step.flag("add") else (op.BITWISE_XOR, bits ^ uniform.bits)
    mixed = code.like(opcode, [loaded, step.module.constants.scalar(words, other)])
    step.substitute(operand, code.cast(mixed, operand.type))


def bool_from_uniform(step: Step) -> None:
    uniforms = _loadable_uniforms(step)
    operand = step.operand(BOOL, constant=True)
    uniform = _uniform(step, uniforms)
    operands = [_load_uniform(step, operand, uniform), step.module.constants.scalar(uniform.scalar, uniform.bits)]
    tests = [(op.I_EQUAL, op.I_NOT_EQUAL), (op.S_LESS_THAN_EQUAL, op.U_GREATER_THAN)]
    if uniform.scalar.is_float:
        tests = [(op.F_ORD_EQUAL, op.F_UNORD_NOT_EQUAL), (op.F_ORD_GREATER_THAN_EQUAL, op.F_ORD_LESS_THAN)]
    holds, fails = tests[step.number("form", 2)]
    _substitute_test(step, operand, holds, fails, operands)


def bool_from_comparison(step: Step) -> None:
    operand = step.operand(BOOL, constant=True)
    module, low = step.module, step.number("low", 200) - 100
    if step.flag("float"):
        floats = [module.constants.scalar(module.types.floating(32), float_bits(low + gap, 32)) for gap in [0.0, 0.25]]
        _substitute_test(step, operand, op.F_ORD_LESS_THAN, op.F_UNORD_GREATER_THAN_EQUAL, floats)
    else:
        integers = [module.constants.scalar(step.cx.integer(32, True), low + gap) for gap in [0, 1]]
        _substitute_test(step, operand, op.S_LESS_THAN, op.S_GREATER_THAN_EQUAL, integers)


def bool_from_number_theory(step: Step) -> None:
    """Modulo 4 a square is 0 or 1, and the product of neighbours is even."""
    operand = step.operand(BOOL, constant=True)
    code, constants = step.code(operand.place), step.module.constants
    factor = number = step.filler("number", operand.place, step.cx.integer(32, False))
    is_square = step.flag("square")
    if not is_square:
        factor = code.like(op.I_ADD, [number, constants.uint(1)])
    bit = code.like(op.BITWISE_AND, [code.like(op.I_MUL, [number, factor]), constants.uint(2 if is_square else 1)])
    _substitute_test(step, operand, op.I_EQUAL, op.I_NOT_EQUAL, [bit, constants.uint(0)])


def _built_in(step: Step, built_in: int, wanted: Type) -> int:
    cx, module = step.cx, step.module
    for variable in cx.entry_points[0].interface():
        if module.annotations.value(variable, Decoration.BUILT_IN) == built_in:
            return variable
    variable = cx.add_global(StorageClass.INPUT, wanted)
    decorate(module, variable, Decoration.BUILT_IN, [built_in])
    return variable


def bool_from_built_in(step: Step) -> None:
    """The value is the same for all invocations, though a compiler must assume that it may differ."""
    cx, module = step.cx, step.module
    is_compute = cx.is_only_stage(ExecutionModel.GL_COMPUTE)
    require(len(cx.entry_points) == 1 and cx.may_touch_memory())
    require(is_compute or cx.is_only_stage(ExecutionModel.FRAGMENT))
    built_in = BuiltIn.LOCAL_INVOCATION_INDEX if is_compute else BuiltIn.FRAG_COORD
    for variable in cx.entry_points[0].interface():
        given = module.type_of(variable)
        if module.annotations.value(variable, Decoration.BUILT_IN) == built_in:
            require(given.element.scalar.is_int == is_compute and given.element.lanes == (1 if is_compute else 4))
            require(given.element.width == 32 and given.storage_class == StorageClass.INPUT)
        members = module.annotations.member_decorations(given.element.id)
        require(not any(one.decoration == Decoration.BUILT_IN and one.value == built_in for one in members))
    operand = step.operand(BOOL, constant=True)
    code = step.code(operand.place)
    if is_compute:
        index = code.load(_built_in(step, built_in, cx.integer(32, False)))
        limit = module.constants.scalar(module.type_of(index), 1 << 20)
        _substitute_test(step, operand, op.U_LESS_THAN, op.U_GREATER_THAN_EQUAL, [index, limit])
    else:
        scalar = module.types.floating(32)
        coordinate = code.extract(code.load(_built_in(step, built_in, module.types.vector(scalar, 4))), 0)
        limit = module.constants.scalar(scalar, float_bits(-16.0, 32))
        _substitute_test(step, operand, op.F_ORD_GREATER_THAN, op.F_ORD_LESS_THAN, [coordinate, limit])


def _split(step: Step, operand: Operand) -> list[int]:
    """An opcode and two constants that it makes the operand from."""
    bits, other = _bits(step, operand), step.number("other", _WORDS)
    forms = [(op.I_ADD, bits - other), (op.I_SUB, bits + other), (op.BITWISE_XOR, bits ^ other)]
    opcode, first = forms[step.number("form", len(forms))]
    return [
        opcode,
        step.module.constants.scalar(operand.type, first),
        step.module.constants.scalar(operand.type, other),
    ]


def constant_from_arithmetic(step: Step) -> None:
    operand = step.operand(INT, constant=True)
    split = _split(step, operand)
    step.substitute(operand, step.code(operand.place).like(split[0], split[1:]))


def constant_from_specialization(step: Step) -> None:
    module = step.module
    operand = step.operand(INT, constant=True)
    require(operand.type.width == 32)
    split = _split(step, operand)
    # With no SpecId, nothing can give it another value.
    first = module.create(op.SPEC_CONSTANT, operand.type.id, module.definition(split[1]).operands.copy())
    split[1] = module.append(module.globals, first).result_id
    made = module.append(module.globals, module.create(op.SPEC_CONSTANT_OP, operand.type.id, split))
    step.substitute(operand, made.result_id)


def constant_from_null(step: Step) -> None:
    module = step.module
    operand = step.operand(PLAIN, constant=True)
    definition = module.definition(operand.value)
    parts = definition.operands if definition.opcode == op.CONSTANT_COMPOSITE else [operand.value]
    require(definition.opcode != op.CONSTANT_NULL and all(module.constants.bits(part) == 0 for part in parts))
    module.set_operand(operand.user, operand.index, module.intern(op.CONSTANT_NULL, operand.type.id, []))


def constant_from_parts(step: Step) -> None:
    module = step.module
    operand = step.operand(COMPOSITE, constant=True)
    definition = module.definition(operand.value)
    parts = definition.operands.copy()
    if definition.opcode == op.CONSTANT_NULL:
        parts = [module.constants.zero(operand.type.child(at)) for at in range(operand.type.count)]
    else:
        require(definition.opcode == op.CONSTANT_COMPOSITE)
    step.substitute(operand, step.code(operand.place).construct(operand.type, parts))


def constant_from_table(step: Step) -> None:
    module, cx = step.module, step.cx
    operand = step.operand(SCALAR, constant=True)
    count = step.number("length", 7) + 2
    slot = step.number("slot", count)
    entries = [operand.value if at == slot else sample_constant(module, operand.type, at) for at in range(count)]
    array = module.types.array(operand.type, module.constants.uint(count))
    contents = module.constants.composite(array, entries)
    if step.flag("private") and cx.may_touch_memory():
        table = cx.add_global(StorageClass.PRIVATE, array, contents)
    else:
        table = cx.add_local(operand.place.block.function, array, contents)
    code = step.code(operand.place)
    step.substitute(operand, code.load(code.member(table, slot)))


DECLARATIONS: Final[list[Kind]] = [
    Coded(add_type, "Declare bool or a 32-bit numeric type", DECLARES),
    Coded(add_constant, "Declare a scalar constant", DECLARES),
    Coded(add_uniform_constants, "Declare what it takes to load a known uniform", DECLARES),
]

KINDS: Final[list[Kind]] = [
    Coded(constant_from_uniform, "Load a constant from a uniform that holds it", SHADER),
    Coded(constant_from_uniform_bits, "Compute a constant from the bits of any known uniform", SHADER),
    Coded(bool_from_uniform, "Get true or false by testing a known uniform", SHADER),
    Coded(bool_from_comparison, "Get true or false by comparing two constants"),
    Coded(bool_from_number_theory, "Get true or false from a property that all integers have"),
    Coded(bool_from_built_in, "Get true or false by testing the range of a built-in input", SHADER | NOT_WGSL),
    Coded(constant_from_arithmetic, "Compute an integer constant from two others"),
    Coded(constant_from_specialization, "Compute an integer constant with OpSpecConstantOp"),
    Coded(constant_from_null, "Write a zero as OpConstantNull"),
    Coded(constant_from_parts, "Build a composite constant as the code runs"),
    Coded(constant_from_table, "Load a constant from an initialized array", NOT_WGSL),
]
