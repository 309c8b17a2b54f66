"""Stop computing the outputs, and the parts of them, that the next stage does not read.

    OpStore %unread %v                 =>    gone, and so is %unread if the next stage does not declare it
    OpStore %half_read (vec4 %a %b)    =>    OpStore %half_read (vec4 %a undefined)

An output that only its own invocation reads back becomes a private variable. Leaves dead code behind.
"""

from __future__ import annotations

from typing import NamedTuple

from spirvane.analysis.debug import real_users
from spirvane.analysis.layout import Layout
from spirvane.analysis.pointers import derives_pointer
from spirvane.analysis.variables import is_listed_class
from spirvane.edit.builder import Builder
from spirvane.edit.debug import erase_all
from spirvane.edit.declarations import declare_before, set_interface
from spirvane.edit.pointers import retype_derived
from spirvane.edit.values import replace_value
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, ExecutionModel, StorageClass
from spirvane.grammar.operands import CompositeInsert, Store, Variable
from spirvane.ir.code import TYPE_OPERAND, Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.passes.values.dead_lanes import remove_dead_lanes
from spirvane.optimizer.pipeline.sides import Side, Touch
from spirvane.reflection.matching import Place

_UNSHARED = (ExecutionModel.VERTEX, ExecutionModel.TESSELLATION_EVALUATION, ExecutionModel.GEOMETRY)
_MOST_PARTS = 64  # Of one stored value, that are looked at one by one.


class Demand(NamedTuple):
    """What a stage asks of the one before it."""

    declared: set[Place]
    read: set[Place]


def demand_of(inputs: Side) -> Demand:
    demand = Demand(set(), set())
    for variable, cells in inputs.cells.items():
        read = inputs.scalars_read(variable)
        demand.declared.update(place for place, _ in cells)
        demand.read.update(place for place, cell in cells if read >> cell.scalar & 1)
    return demand


def trim_outputs(outputs: Side, demand: Demand, keeps_variables: bool) -> None:
    module = outputs.module
    dead: list[Instruction] = []
    masks: list[Instruction] = []
    undeclared = []
    # All is asked before anything changes.
    found = [(one, outputs.touches(one), outputs.scalars_read(one)) for one in outputs.cells if outputs.is_free(one)]
    for variable, touches, live in found:
        if touches is None:
            continue
        for place, cell in outputs.cells[variable]:
            live |= (place in demand.read) << cell.scalar
        for touch in touches:  # What reads only dead parts is itself unused, so it goes too.
            scalars = outputs.reflector.scalars_at(outputs.first(variable), touch.path)
            if not scalars & live:
                dead.append(touch.instruction)
            # Shortcut: only an `op.STORE` with `scalars & ~live` has a value to mask.
            elif scalars & ~live and touch.instruction.opcode == op.STORE:
                masks += _mask(outputs, touch, _live_within(scalars, live, _layout(outputs, touch).scalars))
        if not keeps_variables and demand.declared.isdisjoint(place for place, _ in outputs.cells[variable]):
            undeclared.append(variable)
    erase_all(module, dead)
    remove_dead_lanes(module, list(dict.fromkeys(mask.block.function for mask in masks)))
    for mask in masks:  # They have done their work, and what was stored in a dead part does no harm.
        if mask.is_placed:
            replace_value(module, mask, mask.operands[CompositeInsert.COMPOSITE])
    _retire(outputs, undeclared)


def _layout(outputs: Side, touch: Touch) -> Layout:
    return outputs.reflector.specialization.in_scalars.of(outputs.module.type_of(touch.pointer).element)


def _live_within(scalars: int, live: int, count: int) -> int:
    """Which of a stored value's `count` scalars are live in any of the places that it may go to."""
    if scalars.bit_count() < count:  # It has a part for each vertex.
        return (1 << count) - 1
    positions = [at for at in range(scalars.bit_length()) if scalars >> at & 1]
    return sum({1 << number % count for number, at in enumerate(positions) if live >> at & 1})


def _mask(outputs: Side, store: Touch, live: int) -> list[Instruction]:
    """Overwrite the dead parts of a stored value, for `remove_dead_lanes` to see. Returns the insertions."""
    module, masks = outputs.module, []
    pending = [(store.instruction, Store.OBJECT, _layout(outputs, store), live)]
    for user, at, whole, bits in pending:
        source = module.definition(user.operands[at])
        is_own = source.opcode == op.COMPOSITE_CONSTRUCT and module.use_count(source.result_id) == 1
        for index in range(min(whole.count, _MOST_PARTS)):
            part = whole.child(index)
            part_bits = bits >> whole.offset_of(index) & ((1 << part.scalars) - 1)
            if not part_bits:
                operands = [module.constants.undefined(part.type), user.operands[at], index]
                masked = Builder.before(module, user).value(op.COMPOSITE_INSERT, whole.type, operands)
                module.set_operand(user, at, masked)
                masks.append(module.definition(masked))
            # Shortcut: only what `is_composite` has parts.
            elif is_own and part.type.is_composite:
                pending.append((source, index, part, part_bits))
    return masks


def _retire(outputs: Side, variables: list[int]) -> None:
    """Take outputs that the next stage does not declare off the interface, where their own stage can do without."""
    module, gone = outputs.module, set()
    for variable in variables:
        if not outputs.touches(variable):
            pointers = [module.definition(variable)]
            for pointer in pointers:
                pointers += [user for user in real_users(module, pointer.result_id) if derives_pointer(user.opcode)]
            erase_all(module, pointers[1:])
            gone.add(variable)
        # The members of a struct may have decorations that suit only an interface.
        elif outputs.entry.model in _UNSHARED and not outputs.value_type(variable).without_arrays().is_struct:
            _make_private(module, module.definition(variable))
            if not is_listed_class(module, StorageClass.PRIVATE):
                gone.add(variable)
    set_interface(module, outputs.entry, [listed for listed in outputs.entry.interface() if listed not in gone])


def _make_private(module: Module, variable: Instruction) -> None:
    for applied in module.annotations.decorations(variable.result_id).copy():
        if applied.decoration != Decoration.RELAXED_PRECISION:
            module.erase(applied.instruction)
    pointer = module.types.pointer(StorageClass.PRIVATE, module.type_of(variable.result_id).element)
    declare_before(module, variable, pointer.id)
    module.set_operand(variable, TYPE_OPERAND, pointer.id)
    module.set_operand(variable, Variable.STORAGE_CLASS, StorageClass.PRIVATE)
    retype_derived(module, module.users(variable.result_id))
