"""Turn local variables into values and phis.

    OpStore %v %a ... %x = OpLoad %v             =>    uses of %x read %a, or a phi
    %p = OpAccessChain %v %one; OpStore %p %a    =>    OpCompositeInsert %a (the value of %v) 1

Takes each variable that is only loaded and stored, whole or through constant indices or a vector's lane.
One walk in the order of the dominator tree serves all variables, and a phi is made only when a load needs it.
Keeps the CFG.
"""

from __future__ import annotations

from bisect import bisect_right
from typing import Final, final

from spirvane.analysis.debug import is_debug
from spirvane.analysis.flow import control_flow
from spirvane.analysis.pointers import derives_pointer, is_handle, is_plain_access, is_plain_variable
from spirvane.edit.annotations import decorate
from spirvane.edit.blocks import add_phi
from spirvane.edit.builder import Builder
from spirvane.edit.debug import Declaration, declarations, erase_all
from spirvane.edit.pointers import expand_copy
from spirvane.edit.pruning import remove_trivial_phis
from spirvane.edit.values import replace_value
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration
from spirvane.grammar.operands import AccessChain, Load, Store, Variable
from spirvane.ir.code import NO_ID, Block, Function, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type

_FOREVER: Final = 1 << 40


def promote_locals(module: Module, functions: list[Function]) -> bool:
    changed = False
    for function in functions:
        if promote_variables(module, function, function.variables()):
            changed = True
    return changed


def promote_variables(module: Module, function: Function, candidates: list[Instruction]) -> bool:
    variables = []
    places: dict[int, _Place] = {}
    for candidate in candidates:
        if is_plain_variable(module, candidate):
            variable = _Variable(candidate, module.types.get(candidate.type_id).element)
            if _find_places(module, variable, places):
                variables.append(variable)
    return bool(variables) and _Promoter(module, function).run(variables, places)


@final
class _State:
    """The value of a variable from some block on, in the blocks that it dominates."""

    def __init__(self, end: int, value: int, join: Block | None) -> None:
        self.end = end  # A position in the dominator tree's preorder.
        self.value = value  # NO_ID while it is undefined, or a phi that nothing has needed yet.
        self.join = join


@final
class _Variable:
    def __init__(self, instruction: Instruction, pointee: Type) -> None:
        self.instruction = instruction
        self.pointee = pointee
        self.pointers = [instruction]
        self.declarations: list[Declaration] = []
        self.is_promoted = True
        self.writers: list[Block] = []
        self.overwritten_in: Block | None = None
        self.may_need_phis = False
        self.has_read_before = False  # Of a value that comes from another block.
        self.joins: list[int] = []  # The positions of the phis still to come, last first.
        is_set = len(instruction.operands) > Variable.INITIALIZER
        initial = _State(_FOREVER, instruction.operands[Variable.INITIALIZER] if is_set else NO_ID, None)
        self.open = [initial]
        self.times = [0]  # From each of these positions on, the state is that of `history`.
        self.history = [initial]

    def begin(self, position: int, state: _State) -> None:
        self.open.append(state)
        self.times.append(position)
        self.history.append(state)

    def close(self, position: int) -> None:
        while self.open[-1].end <= position:
            self.times.append(self.open.pop().end)
            self.history.append(self.open[-1])


@final
class _Place:
    """What a pointer points to: a part of a variable, and then perhaps a lane that is not constant."""

    def __init__(self, variable: _Variable, part: Type, path: list[int], lane_user: Instruction | None) -> None:
        self.variable = variable
        self.part = part  # The type at the end of the path.
        self.path = path
        self.lane_user = lane_user  # The access chain whose last operand is the lane.


def _find_places(module: Module, variable: _Variable, all_places: dict[int, _Place]) -> bool:
    """Record every pointer into a variable, unless one is used in a way that needs memory."""
    places = [_Place(variable, variable.pointee, [], None)]
    copies = []
    for position, pointer in enumerate(variable.pointers):
        for user in module.users(pointer.result_id):
            if is_plain_access(user, pointer.result_id):
                if user.opcode == op.COPY_MEMORY:
                    copies.append((user, module.types.get(pointer.type_id).element))
            elif derives_pointer(user.opcode):
                place = _step(module, places[position], user)
                if place is None:
                    return False
                places.append(place)
                variable.pointers.append(user)
            elif not is_debug(module, user):
                return False
    for copy, pointee in copies:
        if copy.opcode == op.COPY_MEMORY:
            expand_copy(module, copy, pointee)
    for position, pointer in enumerate(variable.pointers):
        all_places[pointer.result_id] = places[position]
    return True


def _step(module: Module, base: _Place, chain: Instruction) -> _Place | None:
    part, path, lane_user = base.part, base.path.copy(), base.lane_user
    for at in range(AccessChain.INDEXES, len(chain.operands)):
        index = module.constants.index(chain.operands[at])
        if 0 <= index < part.count:
            path.append(index)
            part = part.child(index)
        elif index < 0 and part.is_vector:
            lane_user = chain
        else:
            return None
    return _Place(base.variable, part, path, lane_user)


@final
class _Promoter:
    def __init__(self, module: Module, function: Function) -> None:
        self._module = module
        self._function = function
        self._flow = control_flow(module, function)
        self._tree = self._flow.dominators()
        self._preorder = self._tree.preorder()
        self._phis: list[Instruction] = []
        self._phi_variables: list[_Variable] = []

    def run(self, variables: list[_Variable], places: dict[int, _Place]) -> bool:
        module = self._module
        accesses = self._survey(places)
        for variable in variables:
            if variable.may_need_phis:
                variable.joins = self._find_joins(variable)
            # Shortcut: what `is_scalar` is no handle.
            if not variable.pointee.scalar.is_scalar and is_handle(variable.pointee):
                variable.is_promoted = not variable.joins
            if variable.is_promoted:
                self._declare(variable)
        promoted = [variable for variable in variables if variable.is_promoted]
        for access, place in accesses:
            if place.variable.is_promoted:
                self._replace(access, place)
        for position, phi in enumerate(self._phis):  # Filling one may make more.
            self._fill(phi, self._phi_variables[position])

        leftovers = []
        for variable in promoted:
            for pointer in variable.pointers:
                leftovers.append(pointer)
                if module.use_count(pointer.result_id):  # Those in unreachable blocks.
                    leftovers += [user for user in module.users(pointer.result_id) if _is_access(user)]
        erase_all(module, leftovers)
        remove_trivial_phis(module, self._phis)
        return bool(promoted)

    def _survey(self, places: dict[int, _Place]) -> list[tuple[Instruction, _Place]]:
        """The loads and stores, each after all that dominate it. Variables learn where they are written."""
        accesses = []
        for block in self._preorder:
            instruction = block.first
            while instruction is not None:
                place = places.get(instruction.operands[Load.POINTER]) if _is_access(instruction) else None
                if place is not None:
                    accesses.append((instruction, place))
                    self._note(block, place, instruction.opcode == op.STORE)
                instruction = instruction.next
        return accesses

    def _note(self, block: Block, place: _Place, is_store: bool) -> None:
        """No phi is needed if values never cross blocks, or if the only block that writes dominates the rest."""
        variable = place.variable
        writers = variable.writers
        if is_store and not place.path and place.lane_user is None:
            variable.overwritten_in = block
        elif variable.overwritten_in is not block:
            variable.has_read_before = True
            if not writers or not self._tree.dominates(writers[0], block):
                variable.may_need_phis = True
        if is_store and (not writers or writers[-1] is not block):
            writers.append(block)
        if variable.has_read_before and len(writers) > 1:
            variable.may_need_phis = True

    def _find_joins(self, variable: _Variable) -> list[int]:
        """The iterated dominance frontier of the blocks that write it."""
        joins: set[int] = set()
        pending = variable.writers.copy()
        while pending:
            for join in self._flow.frontier(pending.pop()):
                position = self._tree.start(join)
                if position not in joins:
                    joins.add(position)
                    pending.append(join)
        return sorted(joins, reverse=True)

    def _declare(self, variable: _Variable) -> None:
        variable.declarations = declarations(self._module, variable.instruction.result_id)
        for declaration in variable.declarations if variable.open[0].value else []:
            declaration.describe(self._module, self._function.entry.body_start, variable.open[0].value)

    def _advance(self, variable: _Variable, position: int) -> None:
        while variable.joins and variable.joins[-1] <= position:
            start = variable.joins.pop()
            join = self._preorder[start]
            variable.close(start)
            variable.begin(start, _State(self._tree.end(join), NO_ID, join))
        variable.close(position)

    def _value(self, variable: _Variable, state: _State) -> int:
        module, join = self._module, state.join
        if state.value:
            return state.value
        if join is None:
            state.value = module.constants.undefined(variable.pointee)
            return state.value
        phi = add_phi(module, join, variable.pointee.id, [])
        self._phis.append(phi)
        self._phi_variables.append(variable)
        state.value = phi.result_id
        if module.annotations.has(variable.instruction.result_id, Decoration.RELAXED_PRECISION):
            decorate(module, phi.result_id, Decoration.RELAXED_PRECISION, [])
        for declaration in variable.declarations:
            declaration.describe(module, join.body_start, phi.result_id)
        return state.value

    def _replace(self, access: Instruction, place: _Place) -> None:
        module, variable = self._module, place.variable
        position = self._tree.start(access.block)
        self._advance(variable, position)
        if access.opcode == op.LOAD:
            self._replace_load(access, place, self._value(variable, variable.open[-1]))
            return
        value = access.operands[Store.OBJECT]
        if place.path or place.lane_user is not None:
            whole = self._value(variable, variable.open[-1])
            builder = Builder.before(module, access)
            if place.lane_user is not None:
                operands = [builder.extract(whole, place.path), value, place.lane_user.operands[-1]]
                value = builder.value(op.VECTOR_INSERT_DYNAMIC, place.part, operands)
            if place.path:
                value = builder.value(op.COMPOSITE_INSERT, variable.pointee, [value, whole, *place.path])
        variable.begin(position, _State(self._tree.end(access.block), value, None))
        for declaration in variable.declarations:
            declaration.describe(module, access, value)
        module.erase(access)

    def _replace_load(self, load: Instruction, place: _Place, whole: int) -> None:
        module = self._module
        if place.lane_user is not None:
            vector = Builder.before(module, load).extract(whole, place.path)
            module.rewrite(load, op.VECTOR_EXTRACT_DYNAMIC, [vector, place.lane_user.operands[-1]])
        elif place.path:
            module.rewrite(load, op.COMPOSITE_EXTRACT, [whole, *place.path])
        else:
            replace_value(module, load, whole)

    def _fill(self, phi: Instruction, variable: _Variable) -> None:
        self._advance(variable, len(self._preorder))
        operands = []
        for predecessor in self._flow.predecessors(phi.block):
            value = phi.result_id  # Any value will do on an edge that is never taken.
            if self._tree.contains(predecessor):
                latest = bisect_right(variable.times, self._tree.start(predecessor)) - 1
                value = self._value(variable, variable.history[latest])
            operands += [value, predecessor.id]
        self._module.set_operands(phi, operands)


def _is_access(instruction: Instruction) -> bool:
    return instruction.opcode in (op.LOAD, op.STORE)
