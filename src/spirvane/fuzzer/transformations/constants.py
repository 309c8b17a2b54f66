"""Declare useful constants, and hide constants from the compiler."""

from __future__ import annotations

from typing import Final

from spirvane.edit.annotations import decorate
from spirvane.edit.values import replace_use
from spirvane.fuzzer.chooser import Chooser, Declined, require
from spirvane.fuzzer.kinds import DECLARES, NOT_WGSL, SHADER, Coded, Kind
from spirvane.fuzzer.operands import Operand
from spirvane.fuzzer.type_classes import BOOL, COMPOSITE, FLOAT, INT, PLAIN, SAMPLES, SCALAR, sample_constant
from spirvane.fuzzer.uniforms import Uniform
from spirvane.grammar import op
from spirvane.grammar.enums import BuiltIn, Decoration, ExecutionModel, StorageClass
from spirvane.ir.constants import literal_words
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.semantics.values import float_bits

SCALAR_TYPES: Final = 4  # In a record's "type": bool, signed, unsigned, float.
_WORDS: Final = 1 << 32


def scalar_type(chooser: Chooser) -> Type:
    number, types = chooser.number("type", SCALAR_TYPES), chooser.module.types
    if number in (1, 2):
        return chooser.cx.integer(32, number == 1)
    return types.floating(32) if number else types.boolean()


def _bits(chooser: Chooser, operand: Operand) -> int:
    bits = chooser.module.constants.bits(operand.value)
    require(bits >= 0)
    return bits


def _uniform(chooser: Chooser, candidates: list[Uniform]) -> Uniform:
    """A record names one by its address, never by an id."""
    address: object = chooser.given.get("uniform")
    found = [] if address is None else [uniform for uniform in candidates if uniform.address == address]
    if not found and candidates and chooser.random is not None:
        found = [candidates[chooser.random.below(len(candidates))]]
    if not found:
        raise Declined
    for number in found[0].address:
        chooser.note("uniform", number)
    return found[0]


def _loadable_uniforms(chooser: Chooser) -> list[Uniform]:
    """A device may flush a subnormal as it loads one."""
    require(len(chooser.facts.uniforms) > 0 and chooser.cx.may_touch_memory())
    return [one for one in chooser.facts.uniforms if one.scalar.is_int or one.exponent > 0 or one.bits == 0]


def _constant_of(module: Module, uniform: Uniform) -> int:
    """NO_ID if the module has no constant of that value."""
    return module.find_interned(op.CONSTANT, uniform.scalar.id, literal_words(uniform.scalar, uniform.bits))


def _indices(chooser: Chooser, uniform: Uniform) -> list[int]:
    return [chooser.module.constants.scalar(chooser.cx.integer(32, True), index) for index in uniform.path]


def _load_uniform(chooser: Chooser, operand: Operand, uniform: Uniform) -> int:
    chooser.cx.expose(uniform.variable)
    code = chooser.code(operand.place)
    return code.load(code.chain(uniform.variable, _indices(chooser, uniform)))


def _substitute_test(chooser: Chooser, operand: Operand, holds: int, fails: int, operands: list[int]) -> None:
    """Replace a bool constant with the comparison that holds for the operands, or the one that fails."""
    opcode = holds if chooser.module.constants.bits(operand.value) else fails
    chooser.substitute(operand, chooser.code(operand.place).test(opcode, operands))


def add_type(chooser: Chooser) -> None:
    bound = chooser.module.bound
    scalar_type(chooser)
    require(chooser.module.bound > bound)


def add_constant(chooser: Chooser) -> None:
    bound = chooser.module.bound
    sample_constant(chooser.module, scalar_type(chooser), chooser.number("sample", SAMPLES))
    require(chooser.module.bound > bound)


def add_uniform_constants(chooser: Chooser) -> None:
    module, bound = chooser.module, chooser.module.bound
    uniform = _uniform(chooser, chooser.facts.uniforms)
    module.types.pointer(StorageClass.UNIFORM, uniform.scalar)
    module.constants.scalar(uniform.scalar, uniform.bits)
    _indices(chooser, uniform)
    require(module.bound > bound)


def constant_from_uniform(chooser: Chooser) -> None:
    module = chooser.module
    uniform = _uniform(
        chooser, [one for one in _loadable_uniforms(chooser) if module.use_count(_constant_of(module, one))]
    )
    constant = _constant_of(module, uniform)
    operand = chooser.use_of(constant, module.definition(constant))
    chooser.substitute(operand, _load_uniform(chooser, operand, uniform))


def constant_from_uniform_bits(chooser: Chooser) -> None:
    uniforms = _loadable_uniforms(chooser)
    operand = chooser.operand(INT | FLOAT, constant=True)
    bits, width = _bits(chooser, operand), operand.type.width
    uniform = _uniform(
        chooser, [one for one in uniforms if one.scalar.width == width and chooser.cx.classes.has_integers(width)]
    )
    code, words = chooser.code(operand.place), chooser.cx.integer(width, False)
    loaded = code.cast(_load_uniform(chooser, operand, uniform), words)
    opcode, other = (op.I_ADD, bits - uniform.bits) if chooser.flag("add") else (op.BITWISE_XOR, bits ^ uniform.bits)
    mixed = code.like(opcode, [loaded, chooser.module.constants.scalar(words, other)])
    chooser.substitute(operand, code.cast(mixed, operand.type))


def bool_from_uniform(chooser: Chooser) -> None:
    uniforms = _loadable_uniforms(chooser)
    operand = chooser.operand(BOOL, constant=True)
    uniform = _uniform(chooser, uniforms)
    operands = [_load_uniform(chooser, operand, uniform), chooser.module.constants.scalar(uniform.scalar, uniform.bits)]
    tests = [(op.I_EQUAL, op.I_NOT_EQUAL), (op.S_LESS_THAN_EQUAL, op.U_GREATER_THAN)]
    if uniform.scalar.is_float:
        tests = [(op.F_ORD_EQUAL, op.F_UNORD_NOT_EQUAL), (op.F_ORD_GREATER_THAN_EQUAL, op.F_ORD_LESS_THAN)]
    holds, fails = tests[chooser.number("form", 2)]
    _substitute_test(chooser, operand, holds, fails, operands)


def bool_from_comparison(chooser: Chooser) -> None:
    operand = chooser.operand(BOOL, constant=True)
    module, low = chooser.module, chooser.number("low", 200) - 100
    if chooser.flag("float"):
        floats = [module.constants.scalar(module.types.floating(32), float_bits(low + gap, 32)) for gap in [0.0, 0.25]]
        _substitute_test(chooser, operand, op.F_ORD_LESS_THAN, op.F_UNORD_GREATER_THAN_EQUAL, floats)
    else:
        integers = [module.constants.scalar(chooser.cx.integer(32, True), low + gap) for gap in [0, 1]]
        _substitute_test(chooser, operand, op.S_LESS_THAN, op.S_GREATER_THAN_EQUAL, integers)


def bool_from_number_theory(chooser: Chooser) -> None:
    """Modulo 4 a square is 0 or 1, and the product of neighbours is even."""
    operand = chooser.operand(BOOL, constant=True)
    code, constants = chooser.code(operand.place), chooser.module.constants
    factor = number = chooser.filler("number", operand.place, chooser.cx.integer(32, False))
    is_square = chooser.flag("square")
    if not is_square:
        factor = code.like(op.I_ADD, [number, constants.uint(1)])
    bit = code.like(op.BITWISE_AND, [code.like(op.I_MUL, [number, factor]), constants.uint(2 if is_square else 1)])
    _substitute_test(chooser, operand, op.I_EQUAL, op.I_NOT_EQUAL, [bit, constants.uint(0)])


def _built_in(chooser: Chooser, built_in: int, wanted: Type) -> int:
    cx, module = chooser.cx, chooser.module
    for variable in cx.entry_points[0].interface():
        if module.annotations.value(variable, Decoration.BUILT_IN) == built_in:
            return variable
    variable = cx.add_global(StorageClass.INPUT, wanted)
    decorate(module, variable, Decoration.BUILT_IN, [built_in])
    return variable


def bool_from_built_in(chooser: Chooser) -> None:
    """The value is the same for all invocations, though a compiler must assume that it may differ."""
    cx, module = chooser.cx, chooser.module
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
    operand = chooser.operand(BOOL, constant=True)
    code = chooser.code(operand.place)
    if is_compute:
        index = code.load(_built_in(chooser, built_in, cx.integer(32, False)))
        limit = module.constants.scalar(module.type_of(index), 1 << 20)
        _substitute_test(chooser, operand, op.U_LESS_THAN, op.U_GREATER_THAN_EQUAL, [index, limit])
    else:
        scalar = module.types.floating(32)
        coordinate = code.part(code.load(_built_in(chooser, built_in, module.types.vector(scalar, 4))), 0)
        limit = module.constants.scalar(scalar, float_bits(-16.0, 32))
        _substitute_test(chooser, operand, op.F_ORD_GREATER_THAN, op.F_ORD_LESS_THAN, [coordinate, limit])


def _split(chooser: Chooser, operand: Operand) -> list[int]:
    """An opcode and two constants that it makes the operand from."""
    bits, other = _bits(chooser, operand), chooser.number("other", _WORDS)
    forms = [(op.I_ADD, bits - other), (op.I_SUB, bits + other), (op.BITWISE_XOR, bits ^ other)]
    opcode, first = forms[chooser.number("form", len(forms))]
    return [
        opcode,
        chooser.module.constants.scalar(operand.type, first),
        chooser.module.constants.scalar(operand.type, other),
    ]


def constant_from_arithmetic(chooser: Chooser) -> None:
    operand = chooser.operand(INT, constant=True)
    split = _split(chooser, operand)
    chooser.substitute(operand, chooser.code(operand.place).like(split[0], split[1:]))


def constant_from_specialization(chooser: Chooser) -> None:
    module = chooser.module
    operand = chooser.operand(INT, constant=True)
    require(operand.type.width == 32)
    split = _split(chooser, operand)
    # With no SpecId, nothing can give it another value.
    first = module.create(op.SPEC_CONSTANT, operand.type.id, module.definition(split[1]).operands.copy())
    split[1] = module.append(module.globals, first).result_id
    made = module.append(module.globals, module.create(op.SPEC_CONSTANT_OP, operand.type.id, split))
    chooser.substitute(operand, made.result_id)


def constant_from_null(chooser: Chooser) -> None:
    module = chooser.module
    operand = chooser.operand(PLAIN, constant=True)
    definition = module.definition(operand.value)
    parts = definition.operands if definition.opcode == op.CONSTANT_COMPOSITE else [operand.value]
    require(definition.opcode != op.CONSTANT_NULL and all(module.constants.bits(part) == 0 for part in parts))
    replace_use(module, operand.user, operand.index, module.intern(op.CONSTANT_NULL, operand.type.id, []))


def constant_from_parts(chooser: Chooser) -> None:
    module = chooser.module
    operand = chooser.operand(COMPOSITE, constant=True)
    definition = module.definition(operand.value)
    parts = definition.operands.copy()
    if definition.opcode == op.CONSTANT_NULL:
        parts = [module.constants.zero(operand.type.child(at)) for at in range(operand.type.count)]
    else:
        require(definition.opcode == op.CONSTANT_COMPOSITE)
    chooser.substitute(operand, chooser.code(operand.place).construct(operand.type, parts))


def constant_from_table(chooser: Chooser) -> None:
    module, cx = chooser.module, chooser.cx
    operand = chooser.operand(SCALAR, constant=True)
    count = chooser.number("length", 7) + 2
    slot = chooser.number("slot", count)
    entries = [operand.value if at == slot else sample_constant(module, operand.type, at) for at in range(count)]
    array = module.types.array(operand.type, module.constants.uint(count))
    contents = module.constants.composite(array, entries)
    if chooser.flag("private") and cx.may_touch_memory():
        table = cx.add_global(StorageClass.PRIVATE, array, contents)
    else:
        table = cx.add_local(operand.place.block.function, array, contents)
    code = chooser.code(operand.place)
    chooser.substitute(operand, code.load(code.member(table, slot)))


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
