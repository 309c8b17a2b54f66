"""The instructions that compute a value from other values. Undefined scalars spread as they do in the interpreter."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import kind, op
from spirvane.grammar.enums import Decoration
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import Bitcast, CompositeConstructReplicateEXT, CopyObject
from spirvane.ir.code import Instruction
from spirvane.ir.types import Type
from spirvane.prover.declarations import is_address, width_of
from spirvane.prover.logic import BOOL, Term, ordered
from spirvane.prover.machine import Handler, Machine, refusal
from spirvane.prover.terms import COMPUTED
from spirvane.prover.values import Pointer, Scalar, Value, any_undefined, choose, choose_value, pick
from spirvane.prover.world import MAYBE
from spirvane.semantics.integers import is_negative, regroup
from spirvane.semantics.operations import operation_arguments, operation_key, rounding_of
from spirvane.semantics.plans import Plan, plan_of
from spirvane.semantics.specialization import UNUSED_COMPONENT

# Where these have no result, the specification goes further than the interpreter, and leaves behaviour undefined.
_RISKY: Final = (op.U_DIV, op.S_DIV, op.U_MOD, op.S_REM, op.S_MOD)
# These promise something about the operands.
_PROMISES: Final = (Decoration.NO_SIGNED_WRAP, Decoration.NO_UNSIGNED_WRAP, Decoration.FP_FAST_MATH_MODE)


def compute(machine: Machine, instruction: Instruction) -> list[Scalar]:
    """By its row of the table of semantics."""
    module = machine.module
    key, result = operation_key(module, instruction), module.types.get(instruction.type_id)
    return apply(
        machine, instruction, key, result.members if result.is_struct else [result], operation_arguments(instruction)
    )


def apply(machine: Machine, instruction: Instruction, key: int, results: list[Type], ids: list[int]) -> list[Scalar]:
    module, terms = machine.module, machine.terms
    plan = plan_of(key, results, [module.type_of(each) for each in ids], rounding_of(module, instruction))
    if plan is None:
        raise refusal(machine, instruction, " on these types" if instruction.info.category == "Arithmetic" else "")
    operands = [machine.scalars(each) for each in ids]
    values = [[scalar.value for scalar in operand] for operand in operands]
    is_float = [part.scalar.is_float and not plan.keeps_bits for part in results]
    promises = [each for each in module.annotations.decorations(instruction.result_id) if each.decoration in _PROMISES]
    found: dict[int, Scalar] = {}
    for step in plan.steps:
        read = [operands[at][place] for at, places in enumerate(step.reads) for place in places]
        outcome = plan.take(step, terms, list(values))
        undefined = terms.either(_spread(machine, plan, read), outcome.undefined or terms.false)
        if key in (op.S_REM, op.S_MOD):  # Vulkan gives these a result for negative operands only with maintenance8.
            is_signed = terms.any_of(is_negative(terms, value, value.width) for value, _ in read)
            undefined = terms.either(undefined, terms.both(is_signed, terms.unknown((MAYBE, "maintenance8"), BOOL)))
        for place, value in zip(step.writes, outcome.values, strict=True):
            is_quieted = is_float[place * len(results) // plan.size]
            found[place] = Scalar(terms.quiet(value) if is_quieted else value, undefined)
        if key in _RISKY and outcome.undefined:
            machine.risk(outcome.undefined, "a division that has no result")
        for promise in promises:
            given = [scalar.value for scalar in read]
            given = list(ordered(*given)) if key in (op.I_ADD, op.I_MUL, op.F_ADD, op.F_MUL) else given
            if not all(each.is_constant for each in given):
                is_broken = terms.unknown(("broken", promise.decoration, promise.value, key), BOOL, *given)
                machine.risk(is_broken, f"what {spell(kind.DECORATION, promise.decoration)} rules out")
    return [found[place] for place in range(plan.size)]


def _spread(machine: Machine, plan: Plan, read: list[Scalar]) -> Term:
    terms = machine.terms
    undefined = any_undefined(terms, read)
    if undefined is terms.false or plan.deciding is None:
        return undefined
    deciding = (
        terms.integer(int(plan.deciding), read[0].value.width) if read[0].value.width else terms.boolean(plan.deciding)
    )
    decides = [terms.both(terms.invert(each.undefined), machine.world.equal(each.value, deciding)) for each in read]
    return terms.both(undefined, terms.invert(terms.any_of(decides)))


def _select(machine: Machine, instruction: Instruction) -> Value:
    terms, (condition, *choices) = machine.terms, instruction.operands
    conditions, result = machine.scalars(condition), machine.module.types.get(instruction.type_id)
    if result.is_pointer and not is_address(result):
        chosen = choose_value(terms, conditions[0].value, *map(machine.value, choices))
        assert isinstance(chosen, Pointer)
        return Pointer(chosen.places, terms.either(chosen.invalid, conditions[0].undefined))
    found = []
    for lane, (one, other) in enumerate(zip(*map(machine.scalars, choices), strict=True)):
        test, is_unknown = conditions[lane % len(conditions)]
        value, undefined = choose(terms, test, one, other)
        if is_unknown is not terms.false:  # Then it has a value only if both choices do, and the same.
            is_same = machine.world.equal(one.value, other.value)
            is_open = terms.any_of([one.undefined, other.undefined, terms.invert(is_same)])
            undefined = terms.select(is_unknown, is_open, undefined)
        found.append(Scalar(value, undefined))
    return found


def _bitcast(machine: Machine, instruction: Instruction) -> Value:
    """Also converts between device addresses and integers."""
    terms, operand = machine.terms, instruction.operands[Bitcast.OPERAND]
    source, target = machine.module.type_of(operand), machine.module.types.get(instruction.type_id)
    if source.scalar.is_float and not target.scalar.is_float and machine.reference is None:
        for value, _ in machine.scalars(operand):
            if value.kind in COMPUTED or value.kind == "select":
                machine.trace.is_vague = terms.either(machine.trace.is_vague, machine.reaching(terms.is_nan(value)))
    if not source.is_pointer and not target.is_pointer:
        return compute(machine, instruction)
    scalars, widths = machine.scalars(operand), (width_of(source.scalar), width_of(target.scalar))
    values = [scalar.value for scalar in scalars]
    parts = (
        regroup(terms, values, *widths)
        if instruction.opcode == op.BITCAST
        else [terms.resize(values[0], *widths, False)]
    )
    return [Scalar(part, any_undefined(terms, scalars)) for part in parts]


def _copy(machine: Machine, instruction: Instruction) -> Value:
    return machine.value(instruction.operands[CopyObject.OPERAND])


def construct(machine: Machine, instruction: Instruction) -> list[Scalar]:
    machine.side.widths(machine.module.types.get(instruction.type_id))
    return [scalar for part in instruction.operands for scalar in machine.scalars(part)]


def replicate(machine: Machine, instruction: Instruction) -> list[Scalar]:
    whole = machine.module.types.get(instruction.type_id)
    machine.side.widths(whole)
    return machine.scalars(instruction.operands[CompositeConstructReplicateEXT.VALUE]) * whole.count


def _locate(machine: Machine, whole: int, indices: list[int]) -> tuple[list[Scalar], int, int]:
    of_type = machine.module.type_of(whole)
    machine.side.widths(of_type)
    start, part = machine.side.in_scalars.of(of_type).locate(indices)
    scalars = machine.value(whole)
    assert isinstance(scalars, list)
    return scalars, start, start + part.size


def _extract(machine: Machine, instruction: Instruction) -> list[Scalar]:
    whole, *indices = instruction.operands
    scalars, start, end = _locate(machine, whole, indices)
    return scalars[start:end]


def _insert(machine: Machine, instruction: Instruction) -> list[Scalar]:
    part, whole, *indices = instruction.operands
    scalars, start, end = _locate(machine, whole, indices)
    return scalars[:start] + machine.scalars(part) + scalars[end:]


def _shuffle(machine: Machine, instruction: Instruction) -> list[Scalar]:
    first, second, *indices = instruction.operands
    unused = machine.filled(machine.module.types.get(instruction.type_id), machine.terms.true)[0]
    both = machine.scalars(first) + machine.scalars(second)
    return [unused if index == UNUSED_COMPONENT else both[index] for index in indices]


def _index_dynamically(machine: Machine, instruction: Instruction) -> list[Scalar]:
    terms = machine.terms
    vector, *inserted, [(index, is_unknown)] = map(machine.scalars, instruction.operands)
    is_outside = terms.less(terms.integer(len(vector) - 1, index.width), index, index.width, False)
    machine.risk(is_outside, "an index outside a vector")
    lanes = [(terms.equal(index, terms.integer(at, index.width)), [lane]) for at, lane in enumerate(vector)]
    found = (
        [choose(terms, is_hit, inserted[0][0], lane) for is_hit, [lane] in lanes] if inserted else pick(terms, lanes)
    )
    return [Scalar(value, terms.any_of([is_unknown, is_outside, undefined])) for value, undefined in found]


def undefined(machine: Machine, instruction: Instruction) -> Value:
    return _blank(machine, instruction, machine.terms.true)


def null(machine: Machine, instruction: Instruction) -> Value:
    return _blank(machine, instruction, machine.terms.false)


def _blank(machine: Machine, instruction: Instruction, is_undefined: Term) -> Value:
    of_type = machine.module.types.get(instruction.type_id)
    if of_type.is_pointer and not is_address(of_type):
        return Pointer([], machine.terms.true)
    return machine.filled(of_type, is_undefined)


def _assume(machine: Machine, instruction: Instruction) -> None:
    [(value, is_unknown)] = map(machine.scalar, instruction.operands)
    machine.risk(machine.terms.either(is_unknown, machine.terms.invert(value)), "a false assumption")


HANDLERS: Final[dict[int, Handler]] = {
    op.UNDEF: undefined,
    op.SELECT: _select,
    op.VECTOR_SHUFFLE: _shuffle,
    op.COMPOSITE_EXTRACT: _extract,
    op.COMPOSITE_INSERT: _insert,
    op.COMPOSITE_CONSTRUCT: construct,
    op.COMPOSITE_CONSTRUCT_REPLICATE_EXT: replicate,
    op.ASSUME_TRUE_KHR: _assume,
    **dict.fromkeys((op.BITCAST, op.CONVERT_PTR_TO_U, op.CONVERT_U_TO_PTR), _bitcast),
    **dict.fromkeys((op.COPY_OBJECT, op.COPY_LOGICAL, op.EXPECT_KHR), _copy),
    **dict.fromkeys((op.VECTOR_EXTRACT_DYNAMIC, op.VECTOR_INSERT_DYNAMIC), _index_dynamically),
}
