"""Turn a model into inputs, and have the interpreter say whether the modules differ on them."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Final, NamedTuple, final

import numpy as np

from spirvane.errors import SpirvError
from spirvane.interpreter.runner import Runner
from spirvane.prover.declarations import Declarations, Wire
from spirvane.prover.givens import along, input_of
from spirvane.prover.logic import Term, reached
from spirvane.prover.solver import Model
from spirvane.prover.values import OFFSET_WIDTH, Region
from spirvane.prover.world import BASE, CONTENTS, COUNT, INPUT, MAYBE, SIZE, SPECIALIZED, UNMAPPED, World
from spirvane.semantics.values import float_from_bits
from spirvane.workload.comparison import SAME_BITS, Difference, find_difference
from spirvane.workload.inputs import Inputs
from spirvane.workload.packing import port_types
from spirvane.workload.slots import DEVICE_MEMORY, FIRST_ADDRESS, Slot

_MOST_BYTES: Final = 1 << 20  # In a buffer that is made up.
_MOST_DESCRIPTORS: Final = 16
_MOST_WORKGROUPS: Final = 256
# From the plainest inputs to any: the bytes of a runtime array, and the workgroups along x and along the others.
_SCALES: Final = ((1024, 4, 1), (_MOST_BYTES, _MOST_WORKGROUPS, 1), (_MOST_BYTES, 16, 4), (_MOST_BYTES, -1, -1))
# What a run may cost. These are estimates, on the safe side.
_MOST_SECONDS: Final = 10
_INSTRUCTIONS_A_SECOND: Final = 500_000
_PASSES_TO_START: Final = 60
_STEPS_IN_A_PASS: Final = 2
_DEEPEST_WISH: Final = 4


class Witness(NamedTuple):
    inputs: Inputs
    difference: Difference


def _unknowns(roots: list[Term], *names: str) -> list[Term]:
    return [term for term in reached(roots) if term.kind == "unknown" and (not names or term.detail[0] in names)]


@final
class Witnesses:
    def __init__(self, world: World, first: Declarations, second: Declarations) -> None:
        self._world = world
        self._terms = world.terms
        self._sides = first, second
        self._bases: dict[tuple[int, int], int] = {}  # For each Aliased binding, a number of its own.
        self._runners: dict[str, list[Runner]] = {}  # By specialization.
        self.size: list[Term] = []

    def wishes(self, condition: Term) -> Iterator[Term]:
        """Conditions under which a model is something that a run can be given. The plainest inputs come first."""
        terms, alone, roots = self._terms, dict[Term, Term](), [condition]
        for _ in range(_DEEPEST_WISH):
            fresh = [term for term in _unknowns(roots) if term in self._world.if_alone and term not in alone]
            alone |= {term: self._world.if_alone[term]() for term in fresh}
            roots = [alone[term] for term in fresh]
        unknowns = _unknowns([condition, *alone.values()])
        is_alone = terms.all_of(self._world.equal(*pair) for pair in alone.items())
        tame = [terms.all_of(self._tame(term, *scale) for term in unknowns) for scale in _SCALES]
        yield from dict.fromkeys([*(terms.both(each, is_alone) for each in tame), tame[-1]])

    def _tame(self, unknown: Term, extra_bytes: int, first: int, across: int) -> Term:
        terms, name = self._terms, unknown.detail[0]

        def at_most(term: Term, limit: int) -> Term:
            return terms.invert(terms.less(terms.integer(limit, term.width), term, term.width, False))

        if name == MAYBE:
            return terms.invert(unknown)
        if name == SIZE:
            is_whole = terms.equal(terms.bit_and(unknown, terms.integer(3, 32)), terms.integer(0, 32))
            is_enough = terms.invert(at_most(unknown, max(self._least_size(unknown.detail[1]), 4) - 1))
            is_small = at_most(unknown, self._least_size(unknown.detail[1]) + extra_bytes)
            return terms.all_of([is_whole, is_enough, is_small, at_most(unknown.parts[0], _MOST_DESCRIPTORS - 1)])
        if name == COUNT:
            return terms.equal(unknown, terms.integer(_MOST_DESCRIPTORS, 32))
        if name == BASE:  # The interpreter keeps bindings apart.
            number = self._bases.setdefault(unknown.detail[1], len(self._bases) + 1)
            index = terms.add(terms.resize(unknown.parts[0], 32, 64, False), terms.integer(number << 8, 64), 64)
            return terms.equal(unknown, terms.shift_left(index, terms.integer(OFFSET_WIDTH - 2, 64), 64))
        if name == UNMAPPED:
            inside = terms.subtract(unknown.parts[0], terms.integer(FIRST_ADDRESS, 64), 64)
            return terms.same(terms.invert(unknown), at_most(inside, _MOST_BYTES - 1))
        if name == INPUT and unknown.detail[1].port in ("NumWorkgroups", "WorkgroupId"):
            axis = unknown.detail[1].channel
            place, count = along(terms, "WorkgroupId", axis), along(terms, "NumWorkgroups", axis)
            return terms.both(terms.less(place, count, 32, False), at_most(count, across if axis else first))
        if name == INPUT and unknown.detail[1].port == "HelperInvocation":
            return terms.invert(unknown)
        return terms.true

    def _least_size(self, slot: Slot) -> int:
        descriptors = [each for side in self._sides for each in side.reflected.descriptors]
        return max((each.type.size for each in descriptors if each.slot() == slot), default=0)

    def from_model(self, model: Model, condition: Term) -> Witness | None:
        unknowns = _unknowns([condition], INPUT, SPECIALIZED, CONTENTS, SIZE)
        constants = {term.detail[1]: model.value(term) for term in unknowns if term.detail[0] == SPECIALIZED}
        given = Inputs(size=(1, 1), vertices=1, spec_constants=self._constants(constants), seed=0)
        return self._try(given, model, unknowns)

    def from_seed(self, seed: int) -> Witness | None:
        return self._try(Inputs(size=(2, 2), seed=seed), None, [])

    def _constants(self, chosen: dict[int, int]) -> dict[int, Any]:
        found: dict[int, Any] = {}
        for each in [each for side in self._sides for each in side.reflected.spec_constants if each.spec_id in chosen]:
            bits, width = chosen[each.spec_id], 8 * each.type.size
            signed = bits - (bits >> (width - 1) << width)
            numbers = {"bool": bool(bits), "int": signed, "uint": bits}
            found[each.spec_id] = numbers[each.type.kind] if each.type.kind in numbers else float_from_bits(bits, width)
        return found

    def _try(self, given: Inputs, model: Model | None, unknowns: list[Term]) -> Witness | None:
        entry = self._sides[0].entry
        given = replace(given, entry_point=entry.name, stage=entry.stage, maintenance8=True)  # As the table is.
        try:
            key = repr(given.spec_constants)
            if key not in self._runners:
                self._runners[key] = [Runner(side.loaded, given) for side in self._sides]
            first, second = self._runners[key]
            inputs = second.complete(replace(first.complete(given), seed=given.seed))
            if model is not None:
                inputs = self._with_stage_inputs(self._with_memory(inputs, model, unknowns), model, unknowns)
            limit = self._step_limit(math.prod(first.entry.workgroup_size or (4,)), math.prod(inputs.workgroups))
            if not limit:
                return None
            expected = first.run(inputs, limit)
            if not expected.is_comparable or expected.depends_on_order:
                return None
            actual = second.run(inputs, limit)
        except SpirvError:
            return None
        difference = find_difference(expected, actual, SAME_BITS)
        if difference is None or any(each.code == "step-limit" for each in actual.undefined):
            return None
        return Witness(inputs, difference)

    def _step_limit(self, invocations: int, workgroups: int) -> int:
        """With which the interpreter ends in time, or 0 if there is none. No clock can stop it."""
        seconds, code = (
            min(self._terms.deadline - time.monotonic(), _MOST_SECONDS),
            sum(side.module.size for side in self._sides),
        )
        passes = int(seconds * _INSTRUCTIONS_A_SECOND / code)  # Through all the code.
        if passes < invocations * workgroups + _PASSES_TO_START:
            return 0
        return _STEPS_IN_A_PASS * passes // workgroups

    def _with_memory(self, inputs: Inputs, model: Model, unknowns: list[Term]) -> Inputs:
        buffers = {slot: bytearray(data) for slot, data in inputs.buffers.items()}
        buffers[None] = bytearray(inputs.push_constants)
        if DEVICE_MEMORY in buffers or any(term.detail[1] is self._world.device for term in unknowns):
            buffers[DEVICE_MEMORY] = buffers.get(DEVICE_MEMORY, bytearray()).ljust(_MOST_BYTES, b"\0")
        for term in unknowns:
            if term.detail[0] == SIZE and (slot := _slot(term.detail[1], model.value(term.parts[0]))) in buffers:
                size = min(model.value(term), len(buffers[slot]) + _MOST_BYTES)
                buffers[slot] = buffers[slot][:size].ljust(size, b"\0")
        for term in unknowns:
            if term.detail[0] == CONTENTS:
                slot, offset = self._locate(term.detail[1], model.value(term.parts[0]))
                if 0 <= offset <= len(buffers.get(slot, b"")) - term.width // 8:
                    buffers[slot][offset : offset + term.width // 8] = model.value(term).to_bytes(
                        term.width // 8, "little"
                    )
        pushed = bytes(buffers.pop(None))
        return replace(inputs, buffers={slot: bytes(data) for slot, data in buffers.items()}, push_constants=pushed)

    def _locate(self, region: Region, address: int) -> tuple[Slot, int]:
        high, offset = divmod(address, 1 << OFFSET_WIDTH)
        if region is not self._world.device:
            return region.slot and _slot(region.slot, high), offset
        for slot, number in self._bases.items():
            if high >> 8 == number:
                return _slot(slot, high & 0xFF), offset
        return DEVICE_MEMORY, address - FIRST_ADDRESS

    def _with_stage_inputs(self, inputs: Inputs, model: Model, unknowns: list[Term]) -> Inputs:
        """A dispatch provides its own built-ins if it is small enough. Any other is given a value."""
        wires: dict[Wire, int] = {term.detail[1]: model.value(term) for term in unknowns if term.detail[0] == INPUT}
        counts = {wire.channel: number for wire, number in wires.items() if wire.port == "NumWorkgroups"}
        workgroups = counts.get(0, 1), counts.get(1, 1), counts.get(2, 1)
        dispatched = ("NumWorkgroups", "WorkgroupId", "LocalInvocationId")
        if math.prod(workgroups) <= _MOST_WORKGROUPS:
            inputs = replace(inputs, workgroups=workgroups)
            wires = {wire: bits for wire, bits in wires.items() if wire.port not in dispatched}
        else:
            derived = [Wire("GlobalInvocationId", axis, 0, 32, False, frozenset()) for axis in range(3)]
            wires |= {wire: model.value(input_of(self._world, self.size, wire)) for wire in derived}
        ports = {port: np.array(rows[:1]) for port, rows in inputs.stage_inputs.items()}
        types = port_types(self._sides[0].reflected.inputs) | port_types(self._sides[1].reflected.inputs)
        for wire, bits in wires.items():
            if wire.port in types and wire.channel < types[wire.port][1]:
                scalar, count = types[wire.port]
                row = ports.setdefault(wire.port, np.zeros((1, count), scalar.dtype()))
                row.view(f"u{row.itemsize}")[0, wire.channel] = bits % (1 << 8 * row.itemsize)
        return replace(inputs, stage_inputs=ports)


def _slot(binding: tuple[int, int], index: int) -> Slot:
    return (*binding, index) if index else binding
