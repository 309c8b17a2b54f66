"""The instructions whose results are not computed here. Each is one of three things.

A function: the same operands give the same result. Reading a texture is one.
An exchange between invocations: the same invocations, with the same operands, get the same results.
An event, which both modules must have at the same position.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Final

from spirvane.analysis.effects import CONVERGENT, READS, SHARED, WRITES, effects
from spirvane.grammar import kind, op
from spirvane.grammar.enums import ImageOperands
from spirvane.grammar.operands import AtomicIAdd, AtomicStore, GlslInterpolateAtCentroid, ImageRead, ImageTexelPointer
from spirvane.ir.code import Instruction
from spirvane.ir.types import Type
from spirvane.prover.accesses import follow, load, only_place, read_region, results_of_event, shape_of
from spirvane.prover.declarations import Handle
from spirvane.prover.logic import BOOL, Term
from spirvane.prover.machine import DEMOTED, POSITION, Handler, Machine, refusal
from spirvane.prover.pointers import pointer_of
from spirvane.prover.traces import Exchange
from spirvane.prover.values import ADDRESS_WIDTH, EVERYWHERE, Scalar, any_undefined
from spirvane.prover.world import MOST_GUESSES

CATEGORIES: Final = ("Image", "Derivative", "Non-Uniform", "Group", "Barrier")
# Sets of instructions that only compute, or exchange values.
SETS: Final = ("SPV_AMD_shader_ballot", "SPV_AMD_gcn_shader")
_SHARED_TEXEL: Final = ImageOperands.MAKE_TEXEL_VISIBLE | ImageOperands.NON_PRIVATE_TEXEL | ImageOperands.VOLATILE_TEXEL


def _described(machine: Machine, instruction: Instruction, skipped: int = 0) -> tuple[Hashable, list[Scalar]]:
    """All that is fixed about it, and the scalars of its operands. To an image or a derivative, NaNs are alike."""
    module, side, terms = machine.module, machine.side, machine.terms
    name: list[Hashable] = [instruction.opcode, module.extended_set(instruction).name]
    name.append(side.signatures.get(instruction.type_id))
    scalars: list[Scalar] = []
    for at, word in list(enumerate(instruction.operands))[skipped:]:
        of_type = module.type_of(word)
        if not instruction.is_id(at):
            is_offset = instruction.kinds[at] == kind.IMAGE_OPERANDS and word & ImageOperands.OFFSET
            name.append(word ^ ImageOperands.OFFSET | ImageOperands.CONST_OFFSET if is_offset else word)
        elif of_type.is_pointer:
            raise refusal(machine, instruction)
        elif of_type.id:
            name.append(side.signatures[of_type.id])
            is_quieted = of_type.scalar.is_float and instruction.info.category in ("Image", "Derivative")
            scalars += [
                Scalar(terms.quiet(value) if is_quieted else value, flag) for value, flag in machine.scalars(word)
            ]
    return tuple(name), scalars


def execute(machine: Machine, instruction: Instruction) -> list[Scalar] | None:
    found = effects(machine.module, instruction)
    name, scalars = _described(machine, instruction)
    result = machine.module.types.get(instruction.type_id)
    is_read = instruction.opcode in (op.IMAGE_READ, op.IMAGE_SPARSE_READ)
    if is_read:  # Here the image is known even if it was an argument.
        found = READS | SHARED * (_texel_sharing(instruction) != 0 or not _is_private(scalars[0].value))
    if found & (WRITES | SHARED):
        is_ordering = not is_read and instruction.opcode != op.IMAGE_WRITE
        position = _event(machine, instruction, name, scalars, is_ordering)
        return results_of_event(machine, position, result, []) if result.id else None
    if found & CONVERGENT:
        if instruction.info.category == "Group" and instruction.info.name.startswith("OpGroup"):
            machine.risk(machine.terms.unknown(("divergent", machine.state.path.condition), BOOL), "a group operation")
        return _exchange(machine, name, scalars, result)
    values = [scalar.value for scalar in scalars] + [machine.counter(POSITION)] * bool(found & READS)
    undefined = any_undefined(machine.terms, scalars)
    lanes = [machine.world.opaque((name, at), width, *values) for at, width in enumerate(machine.side.widths(result))]
    return [Scalar(value, machine.terms.either(undefined, flag)) for value, flag in lanes]


def _texel_sharing(read: Instruction) -> int:
    return sum(read.operands[ImageRead.IMAGE_OPERANDS :][:1]) & _SHARED_TEXEL


def _is_private(image: Term) -> bool:
    return isinstance(image.detail, Handle) and not image.detail.is_coherent and not image.detail.is_volatile


def _event(
    machine: Machine, instruction: Instruction, name: Hashable, scalars: list[Scalar], is_ordering: bool
) -> Term:
    memory = machine.trace.memory
    extents = memory.everything() if is_ordering else {}
    position = machine.event(name, instruction.info.name, dict[Hashable, Scalar](enumerate(scalars)), extents)
    memory.forget(machine.state.path, extents, position)
    return position


def _exchange(machine: Machine, name: Hashable, scalars: list[Scalar], result: Type) -> list[Scalar]:
    """The operands are in the unknown's name, not its arguments: being equal in one invocation is not enough."""
    exchange = Exchange(name, machine.loop, machine.state.path.condition, machine.counter(DEMOTED), tuple(scalars))
    if exchange not in (machine.reference or machine.trace).exchanges:
        exchange = _counterpart(machine, exchange)
    machine.trace.exchanges[exchange] = None
    number = machine.world.number(exchange)
    return [
        machine.world.opaque(("exchange", number, at), width) for at, width in enumerate(machine.side.widths(result))
    ]


def _counterpart(machine: Machine, own: Exchange) -> Exchange:
    """One of A's that is the same for every input, or else its own."""
    world, terms, reference = machine.world, machine.terms, machine.reference or machine.trace
    terms.spend(len(reference.exchanges))
    alike = [other for other in reference.exchanges if (other.kind, other.loop) == (own.kind, own.loop)]
    alike = alike if machine.reference else [other for other in alike if other.scalars == own.scalars]
    alike = [] if world.is_rehearsal else alike
    alike.sort(
        key=lambda other: (world.distance(zip(other.scalars, own.scalars, strict=True)), other.active is not own.active)
    )
    for other in alike[:MOST_GUESSES]:
        is_defined, active = terms.invert(reference.is_faulty), [machine.defined(each.active) for each in (other, own)]
        pairs = [
            (machine.defined(other.demoted), machine.defined(own.demoted)),
            *zip(other.scalars, own.scalars, strict=True),
        ]
        if world.shows(terms.both(is_defined, other.active), pairs) and world.shows(
            is_defined, [(active[0], active[1])]
        ):
            return other
    return own


def interpolate(machine: Machine, instruction: Instruction) -> list[Scalar]:
    name, scalars = _described(machine, instruction, GlslInterpolateAtCentroid.INTERPOLANT + 1)
    result = machine.module.types.get(instruction.type_id)
    _, number, interpolant, *_ = instruction.operands
    return _exchange(machine, (name, number), scalars + load(machine, pointer_of(machine, interpolant), result), result)


def _sampled_image(machine: Machine, instruction: Instruction) -> list[Scalar]:
    parts = [machine.scalar(part) for part in instruction.operands]
    handle = machine.terms.unknown(("sampled",), ADDRESS_WIDTH, *(part.value for part in parts))
    return [Scalar(handle, any_undefined(machine.terms, parts))]


def _image(machine: Machine, instruction: Instruction) -> list[Scalar]:
    [(handle, undefined)] = map(machine.scalar, instruction.operands)
    is_made_here = handle.kind == "unknown" and handle.detail == ("sampled",)
    return [Scalar(handle.parts[0] if is_made_here else machine.terms.unknown(("image",), 64, handle), undefined)]


def _texel_pointer(machine: Machine, instruction: Instruction) -> list[Scalar]:
    """Only atomic operations take one, so it is just its operands."""
    image = instruction.operands[ImageTexelPointer.IMAGE]
    handle = load(machine, pointer_of(machine, image), machine.module.type_of(image).element)
    return handle + _described(machine, instruction, ImageTexelPointer.COORDINATE)[1]


def atomic(machine: Machine, instruction: Instruction) -> list[Scalar] | None:
    module, target = machine.module, instruction.operands[AtomicIAdd.POINTER]
    name, scalars = _described(machine, instruction, AtomicIAdd.POINTER + 1)
    result, before = module.types.get(instruction.type_id), []
    held = module.type_of(instruction.operands[AtomicStore.VALUE]) if instruction.opcode == op.ATOMIC_STORE else result
    if module.definition(target).opcode == op.IMAGE_TEXEL_POINTER:
        where: Hashable = len(machine.scalars(target))
        scalars += machine.scalars(target)
    elif places := follow(machine, pointer_of(machine, target, held)):
        region, place, address = only_place(machine, places)
        where, before = (region, shape_of(place.layout)), read_region(machine, region, place)
        if region.is_dropped and _is_relaxed(machine, instruction):  # No event: whatever it gives, B must do the same.
            anything = machine.terms.unknown(("dropped", machine.world.number(object())), 32)
            machine.trace.memory.forget(machine.state.path, {region: EVERYWHERE}, anything)
            return results_of_event(machine, anything, result, []) if result.id else None
        scalars.append(address)
    else:
        where = None
    position = _event(machine, instruction, (name, where), scalars, is_ordering=True)
    return results_of_event(machine, position, result, before) if result.id else None


def _is_relaxed(machine: Machine, atomic: Instruction) -> bool:
    semantics = [word for at, word in enumerate(atomic.operands) if atomic.kinds[at] == kind.ID_MEMORY_SEMANTICS]
    return all(machine.scalar(each).value is machine.terms.integer(0, 32) for each in semantics)


def _demote(machine: Machine, instruction: Instruction) -> None:
    """Later stores do not happen, so the earlier ones must be alike by now."""
    machine.event(instruction.opcode, instruction.info.name, {}, machine.trace.memory.everything())
    machine.state.cells[DEMOTED] = [machine.defined(machine.terms.true)]


def _is_helper(machine: Machine, instruction: Instruction) -> list[Scalar]:
    return [machine.defined(machine.terms.either(machine.terms.unknown(("helper",), BOOL), machine.counter(DEMOTED)))]


HANDLERS: Final[dict[int, Handler]] = {
    op.SAMPLED_IMAGE: _sampled_image,
    op.IMAGE: _image,
    op.IMAGE_TEXEL_POINTER: _texel_pointer,
    op.DEMOTE_TO_HELPER_INVOCATION: _demote,
    op.IS_HELPER_INVOCATION_EXT: _is_helper,
    **dict.fromkeys((op.BEGIN_INVOCATION_INTERLOCK_EXT, op.END_INVOCATION_INTERLOCK_EXT, op.READ_CLOCK_KHR), execute),
    **dict.fromkeys((op.FRAGMENT_MASK_FETCH_AMD, op.FRAGMENT_FETCH_AMD), execute),
}
