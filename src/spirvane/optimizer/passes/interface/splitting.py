"""Redirect the uses of a global variable to one variable for each of its leaves.

A pointer that reaches a leaf by constant indices now starts from that leaf's variable. Whole and partial
loads and stores are rebuilt leaf by leaf. With a dynamic index, a load selects among the leaves that it
could mean. A store must write no leaf but the one meant, so it calls a small function that branches.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, final

from spirvane.analysis.debug import is_debug
from spirvane.analysis.leaves import Shapes
from spirvane.analysis.pointers import derives_pointer, is_interpolation
from spirvane.edit.builder import Builder
from spirvane.edit.debug import erase_all
from spirvane.edit.functions import add_function, add_local
from spirvane.edit.leaves import assemble
from spirvane.edit.values import replace_value
from spirvane.grammar import op
from spirvane.grammar.enums import FunctionControl, SelectionControl
from spirvane.grammar.extended import Glsl
from spirvane.grammar.operands import AccessChain, CopyMemory, ExtInst, GlslModf, Store
from spirvane.ir.code import NO_ID, TYPE_OPERAND, Instruction
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.ir.module import Module
from spirvane.ir.types import Type

_ALWAYS: Final = NO_ID  # In place of a condition.


@final
class Access:
    """An operand that points into the variable, and all the indices that lead there."""

    def __init__(self, user: Instruction, index: int, path: list[int]) -> None:
        self.user = user
        self.index = index
        self.path = path


@final
class _Target:
    """What a path means: one of some runs of leaves, each given by its condition and its first leaf."""

    def __init__(self, part: Type, candidates: list[tuple[int, int]], indices: list[int]) -> None:
        self.part = part
        self.candidates = candidates
        self.indices = indices  # Into the variable of a leaf.


@final
class Splitter:
    def __init__(self, module: Module, shapes: Shapes, variable: Instruction, is_per_vertex: bool) -> None:
        """A per-vertex variable keeps its outermost array, in each leaf."""
        self.module = module
        self.shapes = shapes
        self.variable = variable
        self.pointee = module.types.get(variable.type_id).element
        self.whole = self.pointee.element if is_per_vertex else self.pointee
        self.direct: list[Access] = []  # They reach a leaf by constant indices.
        self.indirect: list[Access] = []
        self.rebuilt: list[int] = []  # The values that replace loads.
        self._kept = int(is_per_vertex)
        self._pointers: list[Instruction] = []
        self._leaves: dict[int, int] = {}
        self._survey()

    def is_possible(self) -> bool:
        for access in self.direct:
            # Implied: only an access chain gets from above a leaf to one.
            if not access.user.in_block or access.user.opcode == op.PHI:
                return False
        for access in self.indirect:
            is_known = self._is_read(access) or self._is_store(access) or self._is_expandable(access)
            if not is_known or (len(access.path) < self._kept and not self.pointee.count):
                return False
        return True

    def has_dynamic_index(self) -> bool:
        return any(self._walk(access.path)[1] for access in self.indirect)

    def split(self, declare_leaf: Callable[[int, Type], int]) -> None:
        """`declare_leaf` is asked once for the variable of each leaf that is used, by position and type."""
        expandable = {access.user: None for access in self.indirect if self._is_expandable(access)}
        if expandable:
            for user in expandable:
                self._expand(user)
            self._survey()
        for access in self.direct:
            self._redirect(access, declare_leaf)
        for access in self.indirect:
            if self._is_store(access):
                self._store(access, declare_leaf)
            else:
                self._read(access, declare_leaf)
        erase_all(self.module, self._pointers)

    def _survey(self) -> None:
        self.direct, self.indirect, self._pointers = [], [], []
        pending: list[tuple[int, list[int]]] = [(self.variable.result_id, [])]
        while pending:
            pointer, path = pending.pop()
            for use in self.module.uses(pointer):
                user = use.user
                if user.opcode == op.ENTRY_POINT or is_debug(self.module, user):
                    continue
                is_derived = derives_pointer(user.opcode)
                access = Access(user, use.index, path + user.operands[AccessChain.INDEXES :] if is_derived else path)
                part, is_dynamic = self._walk(access.path)
                if self.shapes.is_leaf(part) and not is_dynamic:
                    self.direct.append(access)
                elif is_derived:
                    self._pointers.append(user)
                    pending.append((user.result_id, access.path))
                else:
                    self.indirect.append(access)

    def _walk(self, path: list[int]) -> tuple[Type, bool]:
        """Where a path ends or meets a leaf, and whether it took a dynamic index to get there."""
        part, is_dynamic = self.whole, False
        for index in path[self._kept :]:
            if not self.shapes.is_leaf(part):
                is_dynamic = is_dynamic or self.module.constants.bits(index) == NOT_CONSTANT
                part = part.child(self.module.constants.bits(index))
        return part, is_dynamic

    def _is_read(self, access: Access) -> bool:
        user = access.user
        return user.opcode == op.LOAD or is_interpolation(self.module, user)

    def _is_store(self, access: Access) -> bool:
        return access.user.opcode == op.STORE and access.index == 0

    def _is_expandable(self, access: Access) -> bool:
        user = access.user
        if self.module.extended_set(user).is_glsl:
            return user.operands[ExtInst.INSTRUCTION] in (Glsl.MODF, Glsl.FREXP)
        return user.opcode == op.COPY_MEMORY

    def _expand(self, user: Instruction) -> None:
        """Spell out the load and store of an instruction that writes through a pointer."""
        module = self.module
        assert user.next is not None
        builder = Builder.before(module, user.next)
        if user.opcode == op.COPY_MEMORY:
            builder.store(user.operands[CopyMemory.TARGET], builder.load(user.operands[CopyMemory.SOURCE]))
            module.erase(user)
        else:
            pointer = user.operands[GlslModf.I]
            local = add_local(module, user.block.function, module.type_of(pointer).element).result_id
            module.set_operand(user, GlslModf.I, local)
            builder.store(pointer, builder.load(local))

    def _resolve(self, builder: Builder, path: list[int]) -> _Target:
        module, shapes = self.module, self.shapes
        target = _Target(self.whole, [(_ALWAYS, 0)], path[: self._kept])
        for index in path[self._kept :]:
            part, bits = target.part, module.constants.bits(index)
            if shapes.is_leaf(part):
                target.indices.append(index)
                continue
            if bits == NOT_CONSTANT:
                index_type, boolean = module.type_of(index), module.types.boolean()
                choices = [
                    (builder.value(op.I_EQUAL, boolean, [index, module.constants.scalar(index_type, at)]), at)
                    for at in range(min(part.count, 1 << index_type.width))
                ]
            else:
                choices = [(_ALWAYS, min(bits, part.count - 1))]  # Past the end, anything may happen.
            target.candidates = [
                (_both(builder, earlier, condition), first + shapes.offset(part, at))
                for earlier, first in target.candidates
                for condition, at in choices
            ]
            target.part = part.child(bits)
        return target

    def _leaf(self, position: int, leaf_type: Type, declare_leaf: Callable[[int, Type], int]) -> int:
        if position not in self._leaves:
            self._leaves[position] = declare_leaf(position, leaf_type)
        return self._leaves[position]

    def _redirect(self, access: Access, declare_leaf: Callable[[int, Type], int]) -> None:
        chain = access.user  # Only an access chain gets from above a leaf to one.
        target = self._resolve(Builder.before(self.module, chain), access.path)
        leaf = self._leaf(target.candidates[0][1], target.part, declare_leaf)
        is_decorated = self.module.annotations.is_decorated(chain.result_id)
        if target.indices or is_decorated or self.module.definition(leaf).type_id != chain.type_id:
            self.module.set_operands(chain, [leaf, *target.indices])
        else:
            replace_value(self.module, chain, leaf)

    def _vertex_paths(self, access: Access) -> list[list[int]]:
        if len(access.path) >= self._kept:
            return [access.path]
        return [[self.module.constants.uint(vertex)] for vertex in range(self.pointee.count)]

    def _read(self, access: Access, declare_leaf: Callable[[int, Type], int]) -> None:
        module, user = self.module, access.user
        builder = Builder.before(module, user)
        parts = []
        for path in self._vertex_paths(access):
            target = self._resolve(builder, path)
            values = []
            for position, leaf in enumerate(self.shapes.leaves(target.part)):
                value = NO_ID
                for condition, first in target.candidates:
                    variable = self._leaf(first + position, leaf.type, declare_leaf)
                    read = _read_like(builder, access, builder.access_chain(variable, target.indices))
                    value = builder.select(condition, read, value) if value else read
                values.append(value)
            parts.append(assemble(builder, self.shapes, target.part, values))
        result = parts[0] if len(access.path) >= self._kept else builder.construct(self.pointee, parts)
        replace_value(module, user, result)
        self.rebuilt.append(result)

    def _store(self, access: Access, declare_leaf: Callable[[int, Type], int]) -> None:
        module, store = self.module, access.user
        builder = Builder.before(module, store)
        is_guarded = self._walk(access.path)[1]
        value = store.operands[Store.OBJECT]
        if is_guarded:
            passed = [one for one in dict.fromkeys([*access.path, value]) if module.definition(one).owner is not None]
            builder, parameters = _call_new_function(builder, passed)
            access.path = [parameters.get(index, index) for index in access.path]
            value = parameters.get(value, value)
        for vertex, path in enumerate(self._vertex_paths(access)):
            target = self._resolve(builder, path)
            prefix = [] if len(access.path) >= self._kept else [vertex]
            leaves = self.shapes.leaves(target.part)
            values = [builder.extract(value, prefix + leaf.path) for leaf in leaves]
            for condition, first in target.candidates:
                inside = _open_selection(builder, condition) if is_guarded else builder
                for position, leaf in enumerate(leaves):
                    variable = self._leaf(first + position, leaf.type, declare_leaf)
                    pointer = inside.access_chain(variable, target.indices)
                    inside.statement(op.STORE, [pointer, values[position], *store.operands[Store.MEMORY_ACCESS :]])
        if is_guarded:
            builder.statement(op.RETURN, [])
        module.erase(store)


def _both(builder: Builder, first: int, second: int) -> int:
    if first == _ALWAYS or second == _ALWAYS:
        return first or second
    return builder.like(op.LOGICAL_AND, [first, second])


def _read_like(builder: Builder, access: Access, pointer: int) -> int:
    module, user = builder.module, access.user
    copy = builder.copy(user, {user.operands[access.index]: pointer})
    module.set_operand(copy, TYPE_OPERAND, module.type_of(pointer).element.id)
    return copy.result_id


def _call_new_function(caller: Builder, arguments: list[int]) -> tuple[Builder, dict[int, int]]:
    """A builder for the body of the function, and the parameter for each argument."""
    module = caller.module
    types = [module.type_of(argument) for argument in arguments]
    function = add_function(module, module.types.void(), types, FunctionControl.INLINE)
    parameters = {arguments[at]: parameter.result_id for at, parameter in enumerate(function.parameters())}
    caller.call(function.id, arguments)
    return Builder(module, module.add_block(function, None)), parameters


def _open_selection(builder: Builder, condition: int) -> Builder:
    """End the builder's block with an `if`, move the builder past it, and return one for its inside."""
    module, header = builder.module, builder.block
    body = module.add_block(header.function, header)
    merge = module.add_block(header.function, body)
    builder.statement(op.SELECTION_MERGE, [merge.id, SelectionControl.NONE])
    builder.statement(op.BRANCH_CONDITIONAL, [condition, body.id, merge.id])
    builder.block = merge
    return Builder.before(module, Builder(module, body).branch(merge))
