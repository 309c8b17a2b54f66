"""Follow pointers: loads, stores and copies. One that is coherent or volatile is an event as well."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator
from functools import partial
from typing import Final, NamedTuple

from spirvane.analysis.effects import is_volatile
from spirvane.analysis.layout import Layout, scalar_bytes
from spirvane.grammar import op
from spirvane.grammar.enums import BuiltIn, Decoration, MemoryAccess, StorageClass
from spirvane.ir.code import NO_ID, Instruction
from spirvane.ir.types import Type
from spirvane.prover.declarations import width_of
from spirvane.prover.logic import BOOL, Term, Undecided
from spirvane.prover.machine import DEMOTED, Again, Handler, Machine
from spirvane.prover.matching import storage_of
from spirvane.prover.memory import Stored
from spirvane.prover.pointers import IN_CELLS, pointer_of
from spirvane.prover.values import (
    ADDRESS_WIDTH,
    EVERYWHERE,
    OFFSET_WIDTH,
    Extent,
    Place,
    Pointer,
    Region,
    Scalar,
    any_undefined,
    choose,
    pick,
)
from spirvane.prover.world import UNMAPPED
from spirvane.semantics.integers import regroup

_HINTS: Final = MemoryAccess.ALIGNED | MemoryAccess.NONTEMPORAL
_SCOPED: Final = (MemoryAccess.MAKE_POINTER_AVAILABLE, MemoryAccess.MAKE_POINTER_VISIBLE)
_KNOWN: Final = _HINTS | sum(_SCOPED) | MemoryAccess.VOLATILE | MemoryAccess.NON_PRIVATE_POINTER


class Manner(NamedTuple):
    """What the memory operands say."""

    sharing: int = 0  # Their flags, without hints.
    alignment: int = 1
    scopes: tuple[int, ...] = ()


PLAIN: Final = Manner()


class _Sharing(NamedTuple):
    flags: int
    is_volatile: bool
    shape: Hashable
    scopes: tuple[int, ...]


def _manners(words: list[int]) -> list[Manner]:
    found, rest = [], iter(words)
    for flags in rest:
        if flags & ~_KNOWN:
            raise Undecided("this memory operand is not modelled")
        alignment = next(rest) if flags & MemoryAccess.ALIGNED else 1
        found.append(Manner(flags & ~_HINTS, alignment, tuple(next(rest) for flag in _SCOPED if flags & flag)))
    return found or [PLAIN]


def follow(machine: Machine, pointer: Pointer, alignment: int = 1) -> list[tuple[Term, Place]]:
    """Its places. Notes when following it is undefined, and sees that it is to whole units."""
    terms = machine.terms
    machine.fault(pointer.invalid, "an index that is undefined or out of bounds")
    for when, place in pointer.places:
        region, layout = place.region, place.layout
        if region is None:
            continue
        machine.side.widths(layout.type)
        if place.is_buffer_array:
            raise Undecided("an access to a whole array of buffers is not modelled")
        sizes = [number for offset, leaf in layout.leaves() for number in (offset, scalar_bytes(leaf))]
        if (unit := math.gcd(region.unit, place.start, place.strides, *sizes)) != region.unit:
            region.unit = unit
            raise Again
        if place.size is not None and place.is_open:
            is_beyond = terms.less(place.size, machine.offset(place, layout.size), OFFSET_WIDTH, False)
            machine.fault(terms.both(when, is_beyond), "an access beyond the end of a buffer")
        if not place.variable:
            needed = terms.integer(max(alignment, unit) - 1, ADDRESS_WIDTH)
            is_aligned = terms.equal(terms.bit_and(machine.address(place), needed), terms.integer(0, ADDRESS_WIDTH))
            machine.fault(terms.both(when, terms.invert(is_aligned)), "a device address that is not aligned")
            for _, units in _units(machine, region, place):
                for address, _ in units:
                    machine.fault(terms.both(when, terms.unknown((UNMAPPED,), BOOL, address)), "a stray device address")
    return pointer.places


def _units(machine: Machine, region: Region, place: Place) -> Iterator[tuple[Type, list[tuple[Term, Extent]]]]:
    """For each scalar its type, and the address and extent of each of its units."""
    for offset, leaf in place.layout.leaves():
        units = []
        for at in range(offset, offset + scalar_bytes(leaf), region.unit):
            extent = Extent(place.start + at, place.start + at + place.farthest + region.unit, place.strides)
            units.append((machine.address(place, at), EVERYWHERE if region is machine.world.device else extent))
        yield leaf, units


def read_region(machine: Machine, region: Region, place: Place) -> list[Scalar]:
    terms, found = machine.terms, []
    for leaf, units in _units(machine, region, place):
        parts = [machine.trace.memory.load(region, address, extent, machine.state.path) for address, extent in units]
        value = _joined(machine, [part.value for part in parts])
        value = value if width_of(leaf) else terms.invert(terms.equal(value, terms.integer(0, value.width)))
        found.append(Scalar(value, any_undefined(terms, parts)))
    return found


def _joined(machine: Machine, parts: list[Term]) -> Term:
    width, whole = parts[0].width, parts[0].parts[0] if parts[0].kind == "resize" else None
    if whole and whole.width == width * len(parts) and regroup(machine.terms, [whole], whole.width, width) == parts:
        return whole
    return regroup(machine.terms, parts, width, width * len(parts))[0]


def _write_region(machine: Machine, region: Region, place: Place, when: Term, scalars: list[Scalar]) -> None:
    terms, log = machine.terms, machine.trace.memory.logs[region]
    if region.is_constant:
        raise Undecided("a store to memory that is declared read-only is not modelled")
    for (leaf, units), (value, undefined) in zip(_units(machine, region, place), scalars, strict=True):
        bits = value if value.width else terms.select(value, terms.integer(1, 32), terms.integer(0, 32))
        is_float = leaf.is_float and len(units) == 1
        for (address, extent), part in zip(units, regroup(terms, [bits], bits.width, 8 * region.unit), strict=True):
            log.append(Stored(machine.state.path, extent, when, address, Scalar(part, undefined), is_float))


def _sharing(machine: Machine, places: list[tuple[Term, Place]], manner: Manner) -> _Sharing | None:
    """None for an access that others cannot take part in. A composite is shared if any member is."""
    notes, marks = machine.module.annotations, set[int]()
    shared = [place for _, place in places if place.region]
    stack = [shared[0].layout.type] if shared else []
    while stack and (notes.may_have(Decoration.COHERENT) or notes.may_have(Decoration.VOLATILE)):
        machine.terms.spend()
        struct = stack.pop().without_arrays()
        marks |= {applied.decoration for applied in notes.member_decorations(struct.id)}
        stack += set(struct.members) if struct.is_struct else ()
    is_volatile = Decoration.VOLATILE in marks or manner.sharing & MemoryAccess.VOLATILE != 0
    is_shared = is_volatile or Decoration.COHERENT in marks or manner.sharing != 0
    kinds = {
        (is_volatile or place.is_volatile, shape_of(place.layout)) for place in shared if is_shared or place.is_shared
    }
    if not kinds:
        return None
    if len(kinds) > 1 or not (is_shared or all(place.is_shared for place in shared)):
        raise Undecided("a pointer that is coherent only on some paths is not modelled")
    return _Sharing(manner.sharing, *kinds.pop(), manner.scopes)


def shape_of(layout: Layout) -> Hashable:
    return tuple((offset, width_of(leaf)) for offset, leaf in layout.leaves())


def only_place(machine: Machine, places: list[tuple[Term, Place]]) -> tuple[Region, Place, Scalar]:
    """For an event: the one region that they are in, one of them, and the address."""
    region = places[0][1].region
    if region is None or any(place.region is not region for _, place in places):
        raise Undecided("an atomic, coherent or volatile access through this pointer is not modelled")
    [address] = pick(machine.terms, [(when, [machine.defined(machine.address(place))]) for when, place in places])
    return region, places[0][1], address


def _shared_event(
    machine: Machine, name: str, places: list[tuple[Term, Place]], sharing: _Sharing, scalars: list[Scalar]
) -> Term:
    """Returns its position."""
    memory, (region, _, address) = machine.trace.memory, only_place(machine, places)
    operands = dict[Hashable, Scalar](enumerate([address, *map(machine.scalar, sharing.scopes), *scalars]))
    # What is made available or visible may be any memory. Any other load may see what this invocation has stored.
    extents = memory.everything() if sharing.scopes else {} if scalars else {region: EVERYWHERE}
    position = machine.event((name, region, *sharing[:-1]), f"a coherent or volatile {name}", operands, extents)
    memory.forget(machine.state.path, extents if sharing.scopes else {}, position)
    return position


def load(machine: Machine, pointer: Pointer, held: Type, manner: Manner = PLAIN, site: int = NO_ID) -> list[Scalar]:
    """`site` is the id of the instruction."""
    world, loads, places = machine.world, machine.trace.shared_loads, follow(machine, pointer, manner.alignment)
    if not places:
        return machine.filled(held, machine.terms.true)
    found = pick(machine.terms, [(when, _read(machine, place)) for when, place in places])
    sharing = _sharing(machine, places, manner)
    if sharing is None:
        return found
    is_optional = site != NO_ID and not sharing.is_volatile and not sharing.scopes
    if is_optional and (machine.side, site) in world.unused:
        return [world.opaque(("unused", world.number(object())), value.width) for value, _ in found]
    found = results_of_event(machine, _shared_event(machine, "load", places, sharing, []), held, found)
    if is_optional:
        loads.setdefault((machine.side, site), []).extend(value for value, _ in found)
    return found


def results_of_event(machine: Machine, position: Term, of_type: Type, if_alone: list[Scalar]) -> list[Scalar]:
    world, widths = machine.world, machine.side.widths(of_type)
    found = [world.opaque(("result", lane), width, position) for lane, width in enumerate(widths)]
    for scalar, alone in zip(found, if_alone, strict=False):
        world.if_alone.setdefault(scalar.value, partial(getattr, alone, "value"))
    return found


def _read(machine: Machine, place: Place) -> list[Scalar]:
    if place.region:
        return read_region(machine, place.region, place)
    terms, variable = machine.terms, machine.module.definition(place.variable)
    count = len(machine.side.widths(place.layout.type))
    if storage_of(variable) not in IN_CELLS:
        if not place.layout.type.without_arrays().is_descriptor:
            raise Undecided("a uniform outside a block is not modelled")
        name = machine.side.handle(variable)
        return [machine.defined(terms.unknown(name, ADDRESS_WIDTH, machine.offset(place, at))) for at in range(count)]
    scalars = machine.cells(place.variable)[place.start : place.start + count]
    if machine.module.annotations.value(place.variable, Decoration.BUILT_IN) == BuiltIn.HELPER_INVOCATION:
        demoted = machine.counter(DEMOTED)  # Only a volatile load is sure to see that.
        is_stale = terms.false if is_volatile(machine.module, place.variable) else terms.unknown(("stale",), BOOL)
        return [
            Scalar(terms.either(value, terms.both(demoted, terms.invert(is_stale))), flag) for value, flag in scalars
        ]
    return scalars


def store(machine: Machine, pointer: Pointer, scalars: list[Scalar], manner: Manner = PLAIN) -> None:
    terms, places = machine.terms, follow(machine, pointer, manner.alignment)
    if scalars and (sharing := _sharing(machine, places, manner)):
        _shared_event(machine, "store", places, sharing, scalars)
    changed: dict[int, list[Scalar]] = {}
    for when, place in places:
        when = terms.true if len(places) == 1 else machine.state.path.decide(when)
        if place.region:
            _write_region(machine, place.region, place, when, scalars)
            continue
        if place.variable not in changed:
            changed[place.variable] = list(machine.cells(place.variable))
            terms.spend(len(changed[place.variable]) // 64)
        cells = changed[place.variable]
        for at, scalar in enumerate(scalars, place.start):
            cells[at] = scalar if when is terms.true else choose(terms, when, scalar, cells[at])
        variable = machine.module.definition(place.variable)
        if storage_of(variable) == StorageClass.OUTPUT:
            for wire in machine.side.wires(variable)[place.start : place.start + len(scalars)]:
                machine.trace.note_output(wire)
    machine.state.cells.update(changed)


def _load(machine: Machine, instruction: Instruction) -> list[Scalar]:
    source, *words = instruction.operands
    held = machine.module.types.get(instruction.type_id)
    return load(machine, pointer_of(machine, source, held), held, _manners(words)[0], instruction.result_id)


def _store(machine: Machine, instruction: Instruction) -> None:
    target, value, *words = instruction.operands
    pointer = pointer_of(machine, target, machine.module.type_of(value))
    store(machine, pointer, machine.scalars(value), _manners(words)[0])


def _copy_memory(machine: Machine, instruction: Instruction) -> None:
    target, source, *words = instruction.operands
    held, manners = machine.module.type_of(target).element, _manners(words)
    held = held if held.id else machine.module.type_of(source).element
    scalars = load(machine, pointer_of(machine, source, held), held, manners[-1])
    store(machine, pointer_of(machine, target, held), scalars, manners[0])


HANDLERS: Final[dict[int, Handler]] = {op.LOAD: _load, op.STORE: _store, op.COPY_MEMORY: _copy_memory}
