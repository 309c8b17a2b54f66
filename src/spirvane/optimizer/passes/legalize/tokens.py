"""Put numbers in the place of the resources that a shader copies, so that they can go wherever data can.

    %t = OpLoad (OpAccessChain %maps %i); OpStore %v %t    =>    OpStore %v (OpCompositeConstruct %tag %i)

A token is the tag of an origin, and then the dynamic indices that the origin needs. Variables, phis, selects and
composites carry tokens from here on. What takes a resource itself is left with a token, for choices.py to mend.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.blocks import bodies
from spirvane.analysis.debug import is_debug
from spirvane.analysis.leaves import Shapes
from spirvane.analysis.pointers import derives_pointer
from spirvane.analysis.qualifiers import is_non_uniform
from spirvane.analysis.variables import is_descriptor_class, is_local_class
from spirvane.edit.builder import Builder
from spirvane.edit.cloning import clone
from spirvane.edit.declarations import declare_before
from spirvane.edit.leaves import assemble
from spirvane.edit.pointers import expand_copy
from spirvane.grammar import op
from spirvane.grammar.enums import StorageClass
from spirvane.grammar.operands import AccessChain, CompositeExtract, CopyLogical, CopyMemory, Load, Select, TypeArray
from spirvane.ir.code import NO_ID, TYPE_OPERAND, Function, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.optimizer.legality import refuse
from spirvane.optimizer.passes.legalize.descriptors import (
    References,
    needs_pointer,
    parts_of,
    steps_to,
)

JOINS: Final = (op.PHI, op.SELECT, op.COMPOSITE_CONSTRUCT, op.COMPOSITE_INSERT)
_COPIES: Final = (op.COPY_OBJECT, op.COPY_LOGICAL, op.COMPOSITE_EXTRACT)
_CHANGING: Final = (StorageClass.FUNCTION, StorageClass.PRIVATE, StorageClass.WORKGROUP)
_MOST_INDICES: Final = 3  # With the tag, they fill a vector.
_MOST_COPIED: Final = 4096
_UNTRACEABLE: Final = "a copy of a resource that cannot be traced to a descriptor"


@final
class Origin:
    """One way to reach a descriptor."""

    def __init__(self, tag: int, steps: list[Instruction], root: int) -> None:
        self.tag = tag
        self.steps = steps  # Copies that are not placed. With none, it is the root.
        self.root = root
        self.indices: dict[int, Type] = {}  # The operands of the steps that the token holds.
        self.owner: Function | None = None  # If it points into a local variable.


@final
class Tokens:
    def __init__(self, module: Module, references: References, handles: set[Type]) -> None:
        """`handles` are the types to replace."""
        self.module = module
        self.origins: list[Origin] = []
        self.variables: list[Instruction] = []
        self.takers: list[Instruction] = []  # What uses a token, or a step from one, as a resource.
        self.steps: dict[Instruction, bool] = {}  # Those from tokens, and whether each points into a variable.
        self.non_uniform: set[Type] = set()
        self.type = module.types.integer(32, False)
        self._references = references
        self._handles = handles
        self._holders: dict[Type, None] = {}
        for whole in references.types:
            if whole in handles or any(part in self._holders for part in parts_of(whole)):
                self._holders[whole] = None
        self._shapes = Shapes(module, lambda whole: whole in self._holders and whole not in handles)
        self._carriers: dict[Instruction, None] = {}
        self._cells: set[int] = set()  # The variables that hold tokens, and the pointers into them.
        self._known: dict[tuple[int, ...], Origin] = {}
        self._new_types: dict[Type, Type] = {}

    def introduce(self) -> None:
        module = self.module
        variables = [one for one in module.globals.instructions() if one.opcode == op.VARIABLE]
        code = [instruction for function in bodies(module) for instruction in function.code()]
        for instruction in variables + code:
            self._classify(instruction)
        sources = [source for carrier in self._carriers for source in self._sources(carrier)]
        width = 1 + max([len(origin.indices) for origin in self.origins], default=0)
        self.type = module.types.vector(self.type, width)
        for holder in self._holders:
            self._new_types[holder] = self._replacement(holder)
        for source in sources:
            module.set_operand(source.user, source.index, self._encode(source))
        for carrier in self._carriers:
            self._retype(carrier)

    def _classify(self, instruction: Instruction) -> None:
        """What dominates it has been classified."""
        module, opcode = self.module, instruction.opcode
        result = module.types.get(instruction.type_id)
        # Implied: without `opcode == op.VARIABLE` it would be a pointer into one, which is a cell too.
        if opcode == op.VARIABLE and is_local_class(result.storage_class) and result.element in self._holders:
            self._cells.add(instruction.result_id)
            self._carriers[instruction] = None
            self.variables.append(instruction)
        elif opcode in JOINS and result in self._holders:
            self._carriers[instruction] = None
        elif not any(self._is_affected(operand) for operand in instruction.ids()):
            return
        elif is_debug(module, instruction):
            module.erase(instruction)  # It would show the token as the resource.
        elif instruction.operands[Load.POINTER] in self._cells or opcode == op.COPY_MEMORY:
            self._classify_access(instruction)
        elif opcode in _COPIES and self.is_token(instruction.operands[CompositeExtract.COMPOSITE]):
            self._classify_copy(instruction)
        else:
            self._take(instruction)

    def _is_affected(self, value: int) -> bool:
        definition = self.module.definition(value)
        return definition in self._carriers or definition in self.steps

    def _classify_access(self, access: Instruction) -> None:
        module, opcode, operands = self.module, access.opcode, access.operands
        pointee = module.type_of(operands[Load.POINTER]).element
        if opcode == op.COPY_MEMORY:
            module.set_operands(access, operands[: CopyMemory.MEMORY_ACCESS])
            for half in expand_copy(module, access, pointee):
                self._classify(half)
        elif derives_pointer(opcode) or needs_pointer(opcode):
            indices = operands[AccessChain.INDEXES :]
            path = [module.constants.bits(index) for index in indices] if derives_pointer(opcode) else [0]
            depth = self._depth_of_handle(pointee, path)
            if depth < len(path):
                builder = Builder.before(module, access)
                cell = builder.access_chain(operands[AccessChain.BASE], indices[:depth])
                self._cells.add(cell)
                self._carriers[module.definition(cell)] = None
                self._take_rest(access, builder.load(cell), depth)
            else:
                self._carriers[access] = None
                self._cells.add(access.result_id)
        # Implied: nothing but `opcode in (op.LOAD, op.STORE)` takes a pointer to resources first.
        elif opcode in (op.LOAD, op.STORE) and pointee in self._holders:
            self._carriers[access] = None
        else:
            self._take(access)

    def _classify_copy(self, copy: Instruction) -> None:
        module, whole = self.module, self.module.type_of(copy.operands[CompositeExtract.COMPOSITE])
        path = copy.operands[CompositeExtract.INDEXES :] if copy.opcode == op.COMPOSITE_EXTRACT else []
        depth = self._depth_of_handle(whole, path)
        if depth < len(path):
            handle = Builder.before(module, copy).extract(copy.operands[CompositeExtract.COMPOSITE], path[:depth])
            self._take_rest(copy, handle, depth)
        elif module.types.get(copy.type_id) in self._holders:
            self._carriers[copy] = None

    def _depth_of_handle(self, whole: Type, path: list[int]) -> int:
        """How many of the indices it takes to get to a handle. The rest go into the resource."""
        for depth, index in enumerate(path):
            if whole in self._handles:
                return depth
            whole = whole.child(index)
        return len(path)

    def _take_rest(self, user: Instruction, token: int, depth: int) -> None:
        self._carriers[self.module.definition(token)] = None
        self.module.set_operands(user, [token, *user.operands[AccessChain.INDEXES + depth :]])
        self._take(user)

    def _take(self, user: Instruction) -> None:
        module = self.module
        for operand in user.ids():
            of_type = module.type_of(operand)
            is_whole = self.is_token(operand) and of_type not in self._handles
            is_cell = operand in self._cells and of_type.element in self._holders
            if is_whole or is_cell or (user.info.is_terminator and self._is_affected(operand)):
                raise refuse(module, user, "a copy of a resource that goes into or out of a call that stays")
        if not any(self.is_token(operand) or module.definition(operand) in self.steps for operand in user.ids()):
            return
        base = user.operands[AccessChain.BASE]
        points_to_variable = self.is_token(base) and module.type_of(base).storage_class in _CHANGING
        may_change = points_to_variable or self.steps.get(module.definition(base), False)
        if self._references.is_step(user) and not self._is_joined(user) and not (may_change and user.opcode == op.LOAD):
            self.steps[user] = may_change
        else:
            self.takers.append(user)

    def is_token(self, value: int) -> bool:
        return self.module.definition(value) in self._carriers and value not in self._cells

    def _is_joined(self, step: Instruction) -> bool:
        """If so, it gets tokens of its own in a later round."""
        return any(user.opcode in JOINS for user in self.module.users(step.result_id))

    def _sources(self, carrier: Instruction) -> list[_Source]:
        """The operands through which resources come in."""
        module = self.module
        found = []
        for index, value in enumerate(carrier.operands):
            is_resource = carrier.is_id(index) and module.type_of(value) in self._holders
            if is_resource and is_non_uniform(module, value):
                self.non_uniform.add(module.type_of(value))
            is_address = index == Load.POINTER and carrier.opcode not in JOINS and value in self._cells
            if is_resource and not is_address and not self.is_token(value):
                anchor = module.block(carrier.operands[index + 1]).body_end if carrier.opcode == op.PHI else carrier
                source = _Source(carrier, index, anchor, module.type_of(value))
                if module.definition(value).opcode != op.UNDEF and not module.definition(value).info.is_constant:
                    self._find_origins(source, value)
                found.append(source)
        if is_non_uniform(module, carrier.result_id):
            self.non_uniform.add(module.types.get(carrier.type_id))
        return found

    def _find_origins(self, source: _Source, value: int) -> None:
        module = self.module
        if source.user.opcode == op.VARIABLE:
            raise refuse(module, source.user, "a resource as the initializer of a variable")
        if self._shapes.count(source.type) > _MOST_COPIED:
            raise refuse(module, source.user, f"a copy of more than {_MOST_COPIED} resources, one by one")
        builder = Builder.before(module, source.anchor)
        for leaf in self._shapes.leaves(source.type):
            part = builder.extract(value, leaf.path)
            source.leaves.append((part, self._origin(source.user, part) if leaf.type in self._handles else None))

    def _origin(self, user: Instruction, value: int) -> Origin:
        module = self.module
        steps = [module.definition(step) for step in steps_to(module, user, [value], self._references.is_step)]
        positions = {step.result_id: -position for position, step in enumerate(steps, 1)}
        key = [NO_ID if steps else value]
        for step in steps:
            is_load = step.opcode == op.LOAD
            if is_load and not is_descriptor_class(module.type_of(step.operands[Load.POINTER]).storage_class):
                raise refuse(module, user, _UNTRACEABLE)
            key += [step.opcode, step.type_id, int(is_non_uniform(module, step.result_id)), len(step.operands)]
            key += [positions.get(word, word) if step.is_id(at) else word for at, word in enumerate(step.operands)]
        known = self._known.get(tuple(key))
        if known is not None:
            return known
        origin = self._known[tuple(key)] = Origin(len(self.origins), [clone(step, {}) for step in steps], value)
        self.origins.append(origin)
        for operand in [operand for step in steps for operand in step.ids()] or [value]:
            definition, of_type = module.definition(operand), module.type_of(operand)
            if operand in self._cells:
                raise refuse(module, user, "a copy of a pointer to a variable that holds resources")
            if definition.opcode == op.VARIABLE:
                origin.owner = definition.owner or origin.owner
            elif definition.owner is not None and operand not in positions:
                origin.indices[operand] = of_type
                if not of_type.is_int or len(origin.indices) > _MOST_INDICES:
                    raise refuse(module, user, _UNTRACEABLE)
        return origin

    def _replacement(self, holder: Type) -> Type:
        types = self.module.types
        if holder in self._handles:
            return self.type
        parts = [self._new_types.get(part, part) for part in parts_of(holder)]
        if holder.is_struct:
            return types.struct(parts)
        return types.array(parts[0], holder.definition.operands[TypeArray.LENGTH])

    def _encode(self, source: _Source) -> int:
        module, new_type = self.module, self._new_types[source.type]
        if not source.leaves:
            return module.constants.undefined(new_type)
        builder = Builder.before(module, source.anchor)
        values = [part if origin is None else self._token(builder, origin) for part, origin in source.leaves]
        return assemble(builder, self._shapes, source.type, values, self._new_types)

    def _token(self, builder: Builder, origin: Origin) -> int:
        constants = self.module.constants
        lanes = [constants.uint(origin.tag)] + [builder.index_as(index, self.type.scalar) for index in origin.indices]
        lanes += [constants.uint(0)] * (self.type.lanes - len(lanes))
        return builder.construct(self.type, lanes) if self.type.is_vector else lanes[0]

    def _retype(self, carrier: Instruction) -> None:
        module, old = self.module, self.module.types.get(carrier.type_id)
        if carrier.result_id in self._cells:
            new = module.types.pointer(old.storage_class, self._new_types.get(old.element, old.element))
        else:
            new = self._new_types.get(old, old)
        if not carrier.in_block:
            declare_before(module, carrier, new.id)
        if carrier.result_id:
            module.set_operand(carrier, TYPE_OPERAND, new.id)
        if carrier.opcode == op.COPY_LOGICAL and module.type_of(carrier.operands[CopyLogical.OPERAND]) is new:
            module.rewrite(carrier, op.COPY_OBJECT, carrier.operands.copy())
        if carrier.opcode == op.SELECT:
            condition = Builder.before(module, carrier).condition_for(carrier.operands[Select.CONDITION], new)
            module.set_operand(carrier, Select.CONDITION, condition)


@final
class _Source:
    """An operand of a carrier that is not one itself, and the origin of each resource in it."""

    def __init__(self, user: Instruction, index: int, anchor: Instruction, of_type: Type) -> None:
        self.user = user
        self.index = index
        self.anchor = anchor
        self.type = of_type
        self.leaves: list[tuple[int, Origin | None]] = []
