"""Decide which memory of one module is which of the other, and check that both ask the same of a device."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Final

from spirvane.analysis.effects import is_read_only
from spirvane.analysis.variables import initializer_of, is_block, is_buffer_class, is_storage_buffer, stored_type
from spirvane.grammar import kind, op
from spirvane.grammar.enums import Decoration, ExecutionMode, ExecutionModel, StorageClass
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import OpExecutionMode, OpMemoryModel, Variable
from spirvane.ir.code import Instruction
from spirvane.prover.declarations import Declarations
from spirvane.prover.logic import Undecided
from spirvane.prover.values import Region
from spirvane.prover.world import World
from spirvane.workload.slots import describe_slot

_STAGES: Final = (ExecutionModel.VERTEX, ExecutionModel.FRAGMENT, ExecutionModel.GL_COMPUTE)
_OTHER_ARITHMETIC: Final = (ExecutionMode.ROUNDING_MODE_RTZ, ExecutionMode.DENORM_FLUSH_TO_ZERO)
# With these a device may do what it otherwise may not. Their effect is not modelled, so B may not bring them in.
_LIBERTIES: Final = (Decoration.RELAXED_PRECISION, Decoration.RESTRICT, Decoration.RESTRICT_POINTER)


def match(world: World, first: Declarations, second: Declarations) -> None:
    """Gives each variable that needs one its region."""
    if first.entry.model not in _STAGES:
        raise Undecided(f"the {first.entry.stage} stage is not modelled")
    for what, facts in (("memory models", _memory_model), ("execution modes", _modes), ("sample rates", _per_sample)):
        if facts(first) != facts(second):
            raise Undecided(f"their {what} differ")
    for decoration in _liberties(second) - _liberties(first):
        raise Undecided(f"only B uses {spell(kind.DECORATION, decoration)}")
    _match_buffers(world, first, second)
    _match_shared(world, first, second)


def storage_of(variable: Instruction) -> int:
    return variable.operands[Variable.STORAGE_CLASS]


def _memory_model(side: Declarations) -> list[int]:
    models = [each for each in side.module.memory_model.instructions() if each.opcode == op.MEMORY_MODEL]
    return [model.operands[OpMemoryModel.MEMORY_MODEL] for model in models]


def _modes(side: Declarations) -> set[Hashable]:
    """Sizes are compared as terms."""
    found: set[Hashable] = set()
    for instruction in side.entry.modes:
        mode = instruction.operands[OpExecutionMode.MODE]
        if mode in _OTHER_ARITHMETIC:
            raise Undecided(f"the mode {spell(kind.EXECUTION_MODE, mode)} is not modelled")
        if mode not in (ExecutionMode.LOCAL_SIZE, ExecutionMode.LOCAL_SIZE_ID):
            words = list(enumerate(instruction.operands))[OpExecutionMode.MODE :]
            found.add(tuple(_fixed(side, word) if instruction.is_id(at) else word for at, word in words))
    return found


def _fixed(side: Declarations, operand: int) -> Hashable:
    if operand in side.signatures:
        return "type", side.signatures[operand]
    if not side.module.constants.is_fixed(operand):
        raise Undecided("an execution mode that is specialized is not modelled")
    return side.module.constants.bits(operand)


def _per_sample(side: Declarations) -> bool:
    """Merely having such an input makes a fragment shader run for each sample."""
    notes = side.module.annotations
    for part in side.reflected.inputs if side.entry.model == ExecutionModel.FRAGMENT else []:
        held = side.module.type_of(part.id).element.without_arrays()
        applied = notes.decorations(part.id) + notes.member_decorations(held.id)
        if part.builtin in ("SampleId", "SamplePosition") or any(
            one.decoration == Decoration.SAMPLE for one in applied
        ):
            return True
    return False


def _liberties(side: Declarations) -> set[int]:
    marks = [
        each for each in side.module.decorations.instructions() if each.opcode in (op.DECORATE, op.MEMBER_DECORATE)
    ]
    return {each.operands[1 + each.info.has_member] for each in marks} & set(_LIBERTIES)


def _match_buffers(world: World, first: Declarations, second: Declarations) -> None:
    users: dict[tuple[int, int] | None, list[tuple[Declarations, Instruction]]] = {}
    for side in (first, second):
        for variable in side.variables:
            if is_buffer_class(storage_of(variable)):
                users.setdefault(side.slot(variable.result_id), []).append((side, variable))
            elif storage_of(variable) == StorageClass.PUSH_CONSTANT:
                users.setdefault(None, []).append((side, variable))
    for slot, pairs in users.items():
        name = f"the buffer at {describe_slot(slot)}" if slot else "the push constants"
        ours, theirs = ({_promises(*pair) for pair in pairs if pair[0] is side} for side in (first, second))
        if ours and not theirs <= ours:
            raise Undecided(f"they declare {name} differently")
        region = world.device
        if not any(side.module.annotations.has(each.result_id, Decoration.ALIASED) for side, each in pairs):
            region = world.regions[slot] = Region(name)
            region.slot = slot
            region.is_wide = any(stored_type(side.module, each).is_array for side, each in pairs)
            region.is_constant = all(is_read_only(side.module, each.result_id) for side, each in pairs)
        for side, variable in pairs:
            side.regions[variable.result_id] = region


def _promises(side: Declarations, variable: Instruction) -> tuple[bool, ...]:
    module, key = side.module, variable.result_id
    is_storage = is_storage_buffer(module, storage_of(variable), stored_type(module, variable))
    return is_storage, *(module.annotations.has(key, each) for each in (Decoration.ALIASED, Decoration.RESTRICT))


def _match_shared(world: World, first: Declarations, second: Declarations) -> None:
    """Workgroup variables have no binding. Any pairing of them is sound, so this only has to guess well."""
    ours, theirs = (
        [each for each in side.variables if storage_of(each) == StorageClass.WORKGROUP] for side in (first, second)
    )
    for side, variables in ((first, ours), (second, theirs)):
        for variable in variables:
            if is_block(side.module, stored_type(side.module, variable).without_arrays()):  # All of these overlap.
                is_zeroed = any(map(initializer_of, variables))
                side.regions[variable.result_id] = _shared_region(world, ("blocks", is_zeroed))
    for clue in (lambda side, key: side.module.annotations.name(key) or side, lambda side, key: key, lambda *_: None):
        waiting: dict[Hashable, list[int]] = {}
        for side, variables in ((first, ours[::-1]), (second, theirs)):
            for variable in variables:
                key, signature = variable.result_id, side.signatures[stored_type(side.module, variable).id]
                alike = waiting.setdefault((clue(side, key), signature, bool(initializer_of(variable))), [])
                if key not in side.regions and side is first:
                    alike.append(key)
                elif key not in side.regions and alike:
                    second.regions[key] = first.regions[alike.pop()] = _shared_region(world, ("pair", key))
    for side, variables in ((first, ours), (second, theirs)):
        for key in [variable.result_id for variable in variables if variable.result_id not in side.regions]:
            side.regions[key] = _shared_region(world, (side, key))
            side.regions[key].is_dropped = side is first


def _shared_region(world: World, key: Hashable) -> Region:
    region = world.regions.setdefault(key, Region("workgroup memory"))
    region.is_workgroup = True
    return region
