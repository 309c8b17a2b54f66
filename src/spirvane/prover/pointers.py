"""Make pointers. An index out of bounds makes one invalid, and following that is undefined behaviour."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Final

from spirvane.analysis.variables import is_block, stored_type
from spirvane.grammar import kind, op
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.grammar.lookup import spell
from spirvane.ir.annotations import ABSENT, WHOLE
from spirvane.ir.code import NO_ID, Instruction
from spirvane.ir.types import NO_TYPE, Type
from spirvane.prover.declarations import is_address
from spirvane.prover.logic import Term, Undecided
from spirvane.prover.machine import Handler, Machine, refusal
from spirvane.prover.matching import storage_of
from spirvane.prover.values import ADDRESS_WIDTH, OFFSET_WIDTH, Place, Pointer, Scalar, pick
from spirvane.prover.world import BASE, COUNT, SIZE

IN_CELLS: Final = (StorageClass.FUNCTION, StorageClass.PRIVATE, StorageClass.INPUT, StorageClass.OUTPUT)

_UNTYPED_CHAINS: Final = (
    op.UNTYPED_ACCESS_CHAIN_KHR, op.UNTYPED_IN_BOUNDS_ACCESS_CHAIN_KHR, op.UNTYPED_PTR_ACCESS_CHAIN_KHR,
    op.UNTYPED_IN_BOUNDS_PTR_ACCESS_CHAIN_KHR,
)  # fmt: skip
_ELEMENT_CHAINS: Final = (op.PTR_ACCESS_CHAIN, op.IN_BOUNDS_PTR_ACCESS_CHAIN, *_UNTYPED_CHAINS[2:])
_LARGEST_SIZE: Final = (1 << OFFSET_WIDTH) - 1


def to_variable(machine: Machine, variable: Instruction) -> Pointer:
    side, terms, key = machine.side, machine.terms, variable.result_id
    held, storage, region = stored_type(machine.module, variable), storage_of(variable), side.regions.get(key)
    if region is None:
        if storage not in (*IN_CELLS, StorageClass.UNIFORM_CONSTANT) or held is NO_TYPE:
            raise Undecided(f"this variable in {spell(kind.STORAGE_CLASS, storage)} is not modelled")
        return Pointer([(terms.true, Place(key, side.in_scalars.of(held)))], terms.false)
    is_packed = region.is_workgroup and not is_block(machine.module, held.without_arrays())
    if is_packed and (held.element if held.is_array else held).id in side.unsized:
        raise Undecided("a specialized length inside a workgroup variable is not modelled")
    place = _qualified(machine, Place(key, (side.packed if is_packed else side.in_bytes).of(held), region=region), key)
    if place.layout.size > _LARGEST_SIZE:
        raise Undecided("a variable has 4 GiB or more")
    if storage not in (StorageClass.WORKGROUP, StorageClass.PUSH_CONSTANT):
        place = (
            replace(place, is_buffer_array=True) if held.is_array else _in_buffer(machine, place, terms.integer(0, 32))
        )
    return Pointer([(terms.true, place)], terms.false)


def _in_buffer(machine: Machine, place: Place, index: Term) -> Place:
    """At the start of one buffer of an array of them."""
    terms, slot, base = machine.terms, machine.side.slot(place.variable), None
    if place.region is machine.world.device:  # Any multiple of the largest unit, so it may overlap any other.
        base = terms.multiply(terms.unknown((BASE, slot), ADDRESS_WIDTH, index), terms.integer(4, 64), ADDRESS_WIDTH)
    elif place.region and place.region.is_wide:
        base = terms.shift_left(terms.resize(index, 32, 64, False), terms.integer(OFFSET_WIDTH, 64), ADDRESS_WIDTH)
    return replace(place, base=base, size=terms.unknown((SIZE, slot), OFFSET_WIDTH, index), is_buffer_array=False)


def _qualified(machine: Machine, place: Place, target: int, member: int = WHOLE) -> Place:
    has = machine.module.annotations.has
    if has(target, Decoration.VOLATILE, member):
        return replace(place, is_shared=True, is_volatile=True)
    return replace(place, is_shared=True) if has(target, Decoration.COHERENT, member) else place


def pointer_of(machine: Machine, key: int, viewed_as: Type = NO_TYPE) -> Pointer:
    """An untyped one takes its layout from the type that it is used with."""
    value, of_type, side = machine.value(key), machine.module.type_of(key), machine.side
    if not isinstance(value, Pointer):
        if not is_address(of_type):
            raise Undecided("this use of a pointer is not modelled")
        address, is_unknown = machine.scalar(key)
        place = Place(NO_ID, side.in_bytes.of(of_type.element), region=machine.world.device, base=address)
        value = Pointer([(machine.terms.true, place)], is_unknown)
    if of_type.opcode == op.TYPE_POINTER or all(place.layout.type is viewed_as for _, place in value.places):
        return value
    if any(not place.region or place.region.is_workgroup or place.is_buffer_array for _, place in value.places):
        raise Undecided("an untyped pointer that reinterprets this memory is not modelled")
    layout = side.in_bytes.of(viewed_as)
    return value._replace(places=[(when, replace(at, layout=layout, is_open=True)) for when, at in value.places])


def _chain(machine: Machine, instruction: Instruction) -> Pointer:
    module, terms, operands = machine.module, machine.terms, instruction.operands
    viewed_as = NO_TYPE
    if instruction.opcode in _UNTYPED_CHAINS:
        base_type, *operands = operands
        viewed_as = module.types.get(base_type)
    base, *indices = operands
    places, invalid = pointer_of(machine, base, viewed_as)
    if instruction.opcode in _ELEMENT_CHAINS:
        stride = module.annotations.value(module.type_of(base).id, Decoration.ARRAY_STRIDE)
        if stride == ABSENT or not is_address(module.type_of(base)):
            raise refusal(machine, instruction, " outside device memory")
        element, is_unknown = machine.scalar(indices.pop(0))
        places = [(when, _moved(machine, place, element, stride, 0)) for when, place in places]
        invalid = terms.either(invalid, is_unknown)
    for index, is_unknown in map(machine.scalar, indices):
        earlier, places, invalid = places, [], terms.either(invalid, is_unknown)
        for when, place in earlier:
            parts, is_outside = _step(machine, place, index)
            places += [(terms.both(when, is_hit), part) for is_hit, part in parts]
            invalid = terms.either(invalid, terms.both(when, is_outside))
    return Pointer([(when, place) for when, place in places if when is not terms.false], invalid)


def _step(machine: Machine, place: Place, index: Term) -> tuple[list[tuple[Term, Place]], Term]:
    """The parts that an index may lead to, and the condition for it being out of bounds."""
    terms, layout, width = machine.terms, place.layout, index.width
    if layout.type.is_struct:
        part = replace(place, layout=layout.members[index.detail], start=place.start + layout.offsets[index.detail])
        return [(terms.true, _qualified(machine, part, layout.type.id, index.detail))], terms.false
    if not layout.type.is_composite:
        raise Undecided(f"{layout.type.definition.info.name} is not modelled")
    limit = min(layout.count or 1 << width, 1 << (width - 1))  # Indices are signed.
    is_descriptor = place.is_buffer_array or (not place.region and layout.type.without_arrays().is_descriptor)
    if not layout.count and place.variable and not is_descriptor:
        limit = min(limit, max(_LARGEST_SIZE - place.start - place.farthest, 0) // max(layout.stride, 1))
    is_inside = terms.less(index, terms.integer(limit, width), width, False)
    length = _length(machine, place, is_descriptor)
    if length is not None:
        wide = [terms.resize(each, each.width, 64, False) for each in (index, length)]
        is_inside = terms.both(is_inside, terms.less(wide[0], wide[1], 64, False))
    part = replace(place, layout=layout.element, is_open=place.is_open or not layout.count)
    if place.is_buffer_array:
        if layout.element.type.is_array:
            raise Undecided("an array of arrays of buffers is not modelled")
        parts = [(terms.true, _in_buffer(machine, replace(part, is_open=False), terms.resize(index, width, 32, False)))]
    elif index.is_constant:
        parts = [(is_inside if length is None else terms.true, _at(machine, part, index, layout.stride, limit))]
    elif place.region or storage_of(machine.module.definition(place.variable)) not in IN_CELLS:
        parts = [(terms.true, _moved(machine, part, index, layout.stride, limit))]
    else:
        machine.side.widths(layout.type)
        hits = [terms.equal(index, terms.integer(at, width)) for at in range(min(limit, index.largest + 1))]
        parts = [(is_hit, replace(part, start=place.start + at * layout.stride)) for at, is_hit in enumerate(hits)]
    return parts, terms.invert(is_inside)


def _length(machine: Machine, place: Place, is_descriptor: bool) -> Term | None:
    """Of an array, unless it is fixed or ends where its buffer does."""
    array = place.layout.type
    if array.is_array and array.element.id in machine.side.unsized and not (place.region and is_descriptor):
        raise Undecided("an array of what has no fixed length is not modelled")
    if array.opcode == op.TYPE_ARRAY and not array.count:
        return machine.scalar(machine.side.length_of(array)).value
    if array.opcode == op.TYPE_RUNTIME_ARRAY and is_descriptor:
        return machine.terms.unknown((COUNT, machine.side.slot(place.variable)), 32)
    return None


def _at(machine: Machine, place: Place, index: Term, stride: int, limit: int) -> Place:
    start = place.start + index.detail * stride
    return replace(place, start=start) if start < _LARGEST_SIZE >> 1 else _moved(machine, place, index, stride, limit)


def _moved(machine: Machine, place: Place, index: Term, stride: int, limit: int) -> Place:
    terms, strides = machine.terms, math.gcd(place.strides, stride)
    if not place.variable and place.base:  # A device address has no bounds that would keep an offset small.
        step = terms.multiply(terms.resize(index, index.width, 64, True), terms.integer(stride, 64), ADDRESS_WIDTH)
        return replace(place, base=terms.add(place.base, step, ADDRESS_WIDTH), strides=strides)
    step = terms.multiply(terms.resize(index, index.width, 32, False), terms.integer(stride, 32), OFFSET_WIDTH)
    moved = terms.add(place.moved, step, OFFSET_WIDTH) if place.moved else step
    farthest = place.farthest + min(max(limit - 1, 0), index.largest) * stride
    return replace(place, moved=moved, farthest=farthest, strides=strides)


def _array_length(machine: Machine, instruction: Instruction) -> list[Scalar]:
    terms, (*declared, block, member) = machine.terms, instruction.operands
    pointer = pointer_of(machine, block, machine.module.types.get(declared[0]) if declared else NO_TYPE)
    machine.fault(pointer.invalid, "an index out of bounds")
    lengths = []
    for when, place in pointer.places:
        if place.size is None:
            raise refusal(machine, instruction, " outside a buffer")
        start = machine.offset(place, place.layout.offsets[member])
        stride = terms.integer(max(place.layout.members[member].stride, 1), OFFSET_WIDTH)
        length = terms.divide(terms.subtract(place.size, start, OFFSET_WIDTH), stride, OFFSET_WIDTH, False)
        length = terms.select(terms.less(place.size, start, OFFSET_WIDTH, False), terms.integer(0, 32), length)
        width = machine.module.types.get(instruction.type_id).width
        lengths.append((when, [machine.defined(terms.resize(length, OFFSET_WIDTH, width, False))]))
    return (
        pick(terms, lengths) if lengths else machine.filled(machine.module.types.get(instruction.type_id), terms.true)
    )


HANDLERS: Final[dict[int, Handler]] = {
    **dict.fromkeys((op.VARIABLE, op.UNTYPED_VARIABLE_KHR), to_variable),
    **dict.fromkeys((op.ACCESS_CHAIN, op.IN_BOUNDS_ACCESS_CHAIN, *_UNTYPED_CHAINS, *_ELEMENT_CHAINS), _chain),
    **dict.fromkeys((op.ARRAY_LENGTH, op.UNTYPED_ARRAY_LENGTH_KHR), _array_length),
}
