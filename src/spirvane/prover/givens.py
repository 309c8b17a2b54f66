"""What an entry point starts with: constants, specialization constants, inputs, and the size of its workgroup."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.variables import initializer_of, is_variable, stored_type
from spirvane.analysis.workgroups import has_workgroups, size_constants, size_modes
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.grammar.lookup import opcode_info
from spirvane.grammar.operands import OpExecutionMode
from spirvane.ir.annotations import ABSENT
from spirvane.ir.code import Instruction
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.prover import computing
from spirvane.prover.declarations import Wire, width_of
from spirvane.prover.logic import Logic, Term, Undecided
from spirvane.prover.machine import Handler, Machine, refusal
from spirvane.prover.matching import storage_of
from spirvane.prover.pointers import to_variable
from spirvane.prover.values import Scalar, Value
from spirvane.prover.world import INPUT, SPECIALIZED, World

_OF_WORKGROUPS: Final = (
    "LocalInvocationId",
    "LocalInvocationIndex",
    "GlobalInvocationId",
    "WorkgroupId",
    "NumWorkgroups",
)


_OF_COMPOSITES: Final = (op.COMPOSITE_EXTRACT, op.COMPOSITE_INSERT, op.VECTOR_SHUFFLE)
_OF_ANY_WIDTHS: Final = (*_OF_COMPOSITES, op.SHIFT_LEFT_LOGICAL, op.SHIFT_RIGHT_LOGICAL, op.SHIFT_RIGHT_ARITHMETIC)


def _operation(machine: Machine, constant: Instruction) -> Value:
    """The validator does not look into these, so their operands may be anything."""
    machine.side.loaded.reflector({}).specialization.value(constant.result_id)
    opcode, *operands = constant.operands
    inner = Instruction(opcode_info(opcode), constant.type_id, constant.result_id, operands, constant.kinds[1:])
    types = [machine.module.type_of(operand).scalar for operand in inner.ids()]
    if opcode not in _OF_ANY_WIDTHS and len({each.width for each in types[opcode == op.SELECT :]}) > 1:
        raise refusal(machine, constant, " on these operands")
    is_logical = opcode_info(opcode).name.startswith("OpLogical") or opcode == op.SELECT
    if opcode not in _OF_COMPOSITES and types[0].is_bool != is_logical:
        raise refusal(machine, constant, " on these operands")
    found = computing.HANDLERS.get(opcode, computing.compute)(machine, inner)
    widths = machine.side.widths(machine.module.types.get(constant.type_id))
    if not isinstance(found, list) or [scalar.value.width for scalar in found] != widths:
        raise refusal(machine, constant, " on these operands")
    return found


_CONSTANTS: Final[dict[int, Handler]] = {
    op.UNDEF: computing.undefined,
    op.CONSTANT_NULL: computing.null,
    op.SPEC_CONSTANT_OP: _operation,
    **dict.fromkeys((op.CONSTANT_COMPOSITE, op.SPEC_CONSTANT_COMPOSITE), computing.construct),
    **dict.fromkeys(
        (op.CONSTANT_COMPOSITE_REPLICATE_EXT, op.SPEC_CONSTANT_COMPOSITE_REPLICATE_EXT), computing.replicate
    ),
}


def declare(machine: Machine, definition: Instruction) -> Value:
    """The value of what is declared outside functions."""
    module, terms = machine.module, machine.terms
    if is_variable(definition):
        return to_variable(machine, definition)
    if definition.opcode in _CONSTANTS and (found := _CONSTANTS[definition.opcode](machine, definition)) is not None:
        return found
    bits = module.constants.default_bits(definition)
    if bits == NOT_CONSTANT:
        raise refusal(machine, definition)
    width = width_of(module.types.get(definition.type_id))
    spec_id = module.annotations.value(definition.result_id, Decoration.SPEC_ID)
    if spec_id == ABSENT or not definition.info.is_spec_constant:
        return [machine.defined(terms.integer(bits, width) if width else terms.boolean(bits))]
    # It may be left unspecialized, so it is the same as another module's only if the default is.
    return [machine.defined(terms.unknown((SPECIALIZED, spec_id, bits), width))]


def start(machine: Machine, variable: Instruction) -> list[Scalar]:
    """What a variable holds at first."""
    if storage_of(variable) == StorageClass.INPUT:
        return [
            machine.defined(input_of(machine.world, machine.trace.size, wire)) for wire in machine.side.wires(variable)
        ]
    if not initializer_of(variable):
        return machine.filled(stored_type(machine.module, variable), machine.terms.true)
    value = machine.value(initializer_of(variable))
    if not isinstance(value, list):
        raise Undecided("a pointer in memory is not modelled")
    return value


def workgroup_size(machine: Machine) -> list[Term]:
    """Empty for a stage that has none."""
    entry, terms = machine.side.entry, machine.terms
    if not has_workgroups(entry.model):
        return []
    sizes = [[value for value, _ in machine.scalars(each.result_id)] for each in size_constants(machine.module)]
    for mode in [] if sizes else size_modes(entry):
        words = mode.operands[OpExecutionMode.PARAMETERS :]
        is_literal = mode.opcode == op.EXECUTION_MODE
        sizes.append([terms.integer(word, 32) if is_literal else machine.scalar(word).value for word in words])
    if not sizes or any(size != sizes[0] for size in sizes) or [each.width for each in sizes[0]] != [32] * 3:
        raise Undecided("the size of a workgroup is not plain")
    return sizes[0]


def along(terms: Logic, port: str, axis: int) -> Term:
    """One number of a built-in that says where an invocation is in a dispatch."""
    return terms.unknown((INPUT, Wire(port, axis, 0, 32, False, frozenset())), 32)


def input_of(world: World, size: list[Term], wire: Wire) -> Term:
    terms = world.terms
    if not size or wire.port not in _OF_WORKGROUPS or wire.width != 32 or wire.channel > 2:
        return terms.unknown((INPUT, wire), wire.width)

    def local(axis: int) -> Term:
        if size[axis].is_constant and size[axis].detail == 1:
            return terms.integer(0, 32)
        world.facts[terms.less(along(terms, "LocalInvocationId", axis), size[axis], 32, False)] = None
        return along(terms, "LocalInvocationId", axis)

    def linear(outer: Term, axis: int) -> Term:
        return terms.add(terms.multiply(outer, size[axis], 32), local(axis), 32)

    axis = wire.channel
    if wire.port == "LocalInvocationIndex":
        return linear(linear(local(2), 1), 0)
    if wire.port == "LocalInvocationId":
        return local(axis)
    if wire.port == "GlobalInvocationId":
        return linear(along(terms, "WorkgroupId", axis), axis)
    return along(terms, str(wire.port), axis)
