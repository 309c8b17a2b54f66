"""Give each interpolation function a pointer to the input, where an HLSL compiler gave it the input's value.

    InterpolateAtSample (OpVectorShuffle (OpLoad %in)) %n    =>    OpVectorShuffle (InterpolateAtSample %in %n)

The value may have been taken apart, put together, selected and kept in a local array since it was loaded. Anything else
cannot be done at another point of the pixel, so then the instruction stays as it is. Keeps the CFG.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.blocks import bodies
from spirvane.analysis.debug import real_users
from spirvane.analysis.effects import is_access_chain
from spirvane.analysis.flow import control_flow
from spirvane.analysis.pointers import is_interpolation
from spirvane.edit.annotations import copy_decorations
from spirvane.edit.builder import Builder
from spirvane.edit.cloning import clone
from spirvane.edit.values import replace_value
from spirvane.grammar import op
from spirvane.grammar.enums import StorageClass
from spirvane.grammar.operands import AccessChain, CompositeExtract, GlslInterpolateAtCentroid, Load, Store
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module

_MOST_MOVES: Final = 256

# The instructions that only move lanes, and which of their operands those come from.
_MOVES: Final = {
    op.COPY_OBJECT: slice(1), op.COMPOSITE_EXTRACT: slice(1), op.VECTOR_EXTRACT_DYNAMIC: slice(1),
    op.VECTOR_SHUFFLE: slice(2), op.COMPOSITE_INSERT: slice(2), op.COMPOSITE_CONSTRUCT: slice(None),
    op.SELECT: slice(1, 3),
}  # fmt: skip


def fix_interpolants(module: Module) -> bool:
    changed = False
    for function in bodies(module):
        for instruction in function.code():
            if is_interpolation(module, instruction) and _Mover(module, instruction).run():
                changed = True
    return changed


@final
class _Mover:
    def __init__(self, module: Module, interpolation: Instruction) -> None:
        self._module = module
        self._interpolation = interpolation
        self._builder = Builder.before(module, interpolation)

    def run(self) -> bool:
        module, interpolant = self._module, self._interpolation.operands[GlslInterpolateAtCentroid.INTERPOLANT]
        steps = self._trace(interpolant)
        renamed: dict[int, int] = {}
        for step in steps:
            if self._is_input(step):
                renamed[step.result_id] = self._interpolate(self._pointer_to(step))
            else:
                if step.opcode == op.LOAD:
                    self._copy_variable(step, renamed)
                renamed[step.result_id] = module.fresh_id()
                self._builder.place(clone(step, renamed))
        if steps:
            replace_value(module, self._interpolation, renamed[interpolant])
        return bool(steps)

    def _trace(self, interpolant: int) -> list[Instruction]:
        """The reads of inputs and the moves that make a value, operands first. Empty if anything else has a part."""
        module = self._module
        found: dict[Instruction, None] = {}
        pending = [module.definition(interpolant)]
        while pending:
            step = pending[-1]
            if not self._is_input(step):
                sources = [module.definition(source) for source in self._sources(step)]
                if not sources or len(found) + len(pending) > _MOST_MOVES:
                    return []
                missing = [one for one in sources if one not in found and not _is_same_everywhere(one)]
                if missing:
                    pending.append(missing[0])
                    continue
            elif not self._has_only_floats(step):
                return []
            found[pending.pop()] = None
        return list(found)

    def _sources(self, step: Instruction) -> list[int]:
        if step.opcode == op.LOAD:
            return [store.operands[Store.OBJECT] for store in self._stores_before(step)]
        return step.operands[_MOVES[step.opcode]] if step.opcode in _MOVES else []

    def _stores_before(self, load: Instruction) -> list[Instruction]:
        """All those to the local variable that it reads, in order. Empty unless each always runs, to a fixed place."""
        module, flow = self._module, control_flow(self._module, load.block.function)
        variable = self._base(load.operands[Load.POINTER])
        if (
            variable.opcode != op.VARIABLE
            or not variable.in_block
            or module.use_count(variable.result_id) > _MOST_MOVES
        ):
            return []
        stores = []
        for pointer in [variable, *[user for user in module.users(variable.result_id) if is_access_chain(user.opcode)]]:
            is_fixed = all(module.constants.is_fixed(index) for index in pointer.ids()[1:])
            for user in real_users(module, pointer.result_id):
                if user.opcode == op.STORE and is_fixed and flow.is_available(user, load):
                    stores.append(user)
                elif user.opcode != op.LOAD and not (pointer is variable and is_access_chain(user.opcode)):
                    return []
        return sorted(stores, key=lambda store: sum([flow.is_available(other, store) for other in stores]))

    def _base(self, pointer: int) -> Instruction:
        definition = self._module.definition(pointer)
        if is_access_chain(definition.opcode):
            return self._module.definition(definition.operands[AccessChain.BASE])
        return definition

    def _copy_variable(self, load: Instruction, renamed: dict[int, int]) -> None:
        """Fill a new variable with what was interpolated, and rename the load's pointer to point into that."""
        module, variable = self._module, self._base(load.operands[Load.POINTER])
        copy = clone(variable, {variable.result_id: module.fresh_id()})
        renamed[variable.result_id] = module.insert_after(variable, copy).result_id
        for access in [*self._stores_before(load), load]:
            pointer = module.definition(access.operands[Load.POINTER])
            if pointer is not variable:
                renamed[pointer.result_id] = module.fresh_id()
                self._builder.place(clone(pointer, renamed))
            if access is not load:
                self._builder.place(clone(access, renamed))

    def _load_under(self, value: Instruction) -> Instruction:
        """A member of an array or struct is interpolated by itself, and a lane with the rest of its vector."""
        is_member = (
            value.opcode == op.COMPOSITE_EXTRACT
            and not self._module.type_of(value.operands[CompositeExtract.COMPOSITE]).is_vector
        )
        return self._module.definition(value.operands[CompositeExtract.COMPOSITE]) if is_member else value

    def _is_input(self, value: Instruction) -> bool:
        load = self._load_under(value)
        if load.opcode != op.LOAD:  # Implied: it would be a pointer, which is no float.
            return False
        return self._module.type_of(load.operands[Load.POINTER]).storage_class == StorageClass.INPUT

    def _has_only_floats(self, value: Instruction) -> bool:
        return self._module.types.get(value.type_id).scalar.is_float

    def _pointer_to(self, value: Instruction) -> int:
        load = self._load_under(value)
        path = [] if load is value else value.operands[CompositeExtract.INDEXES :]
        indices = [self._module.constants.uint(index) for index in path]
        return self._builder.access_chain(load.operands[Load.POINTER], indices)

    def _interpolate(self, pointer: int) -> int:
        module, builder, original = self._module, self._builder, self._interpolation
        result = module.type_of(pointer).element
        if result.is_matrix:
            columns = [builder.member(pointer, at) for at in range(result.count)]
            return builder.construct(result, [self._interpolate(column) for column in columns])
        operands = original.operands.copy()
        operands[GlslInterpolateAtCentroid.INTERPOLANT] = pointer
        value = builder.value(original.opcode, result, operands)
        copy_decorations(module, original.result_id, value)
        return value


def _is_same_everywhere(value: Instruction) -> bool:
    return value.info.is_constant or value.opcode == op.UNDEF
