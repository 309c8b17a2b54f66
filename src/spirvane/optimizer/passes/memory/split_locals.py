"""Replace a local struct or array with one variable for each member that is used.

    %p = OpAccessChain %v %one %i    =>    %p = OpAccessChain %v_1 %i

A variable is split only if some access picks a member, and its members are split in turn only where they are
picked apart too. So a large struct that is copied whole costs no more than the paths into it. Keeps the CFG.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.debug import is_debug, real_users
from spirvane.analysis.effects import is_access_chain
from spirvane.analysis.pointers import derives_pointer, is_only_picked_from, is_plain_access, is_plain_variable
from spirvane.edit.annotations import decorate
from spirvane.edit.builder import Builder
from spirvane.edit.debug import declarations, erase_all
from spirvane.edit.declarations import new_variable
from spirvane.edit.pointers import expand_copy
from spirvane.edit.values import replace_value
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.grammar.operands import AccessChain, CompositeExtract, Store, Variable
from spirvane.ir.code import NO_ID, Function, Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.passes.memory.promote import promote_variables
from spirvane.optimizer.passes.simplify.folding import constant_part

# Whole loads and stores may become this many accesses, and so many more for each that picks a member.
_FREE_GROWTH: Final = 512
_GROWTH_PER_PICK: Final = 16
_FEW_EDITS: Final = 8


def split_locals(module: Module, functions: list[Function], limit: int) -> bool:
    """Leave alone what has more than `limit` members, unless that is 0."""
    changes = [_split_variables(module, function.variables(), limit, False) for function in functions]
    return any(changes)


def split_and_promote(module: Module, functions: list[Function]) -> bool:
    changed = False
    for function in functions:
        if split_and_promote_all_but(module, function, set()):
            changed = True
    return changed


def split_and_promote_all_but(module: Module, function: Function, kept: set[Instruction]) -> bool:
    is_split = _split_variables(module, [one for one in function.variables() if one not in kept], 0, True)
    return promote_variables(module, function, [one for one in function.variables() if one not in kept]) or is_split


def _split_variables(module: Module, pending: list[Instruction], limit: int, will_promote: bool) -> bool:
    changed = False
    while pending:
        variable = pending.pop()
        whole = module.types.get(variable.type_id).element
        is_aggregate = whole.is_struct or whole.opcode == op.TYPE_ARRAY
        if is_aggregate and 0 < whole.count <= (limit or whole.count) and is_plain_variable(module, variable):
            splitter = _Splitter(module, variable)
            if splitter.survey() and not (will_promote and splitter.is_edited_copy()):
                pending += splitter.split()
                changed = True
    return changed


@final
class _Splitter:
    def __init__(self, module: Module, variable: Instruction) -> None:
        self._module = module
        self._variable = variable
        self._whole = module.types.get(variable.type_id).element
        self._aliases = [variable]
        self._chains: list[Instruction] = []
        self._accesses: list[Instruction] = []
        self._members: dict[int, Instruction] = {}

    def survey(self) -> bool:
        """Whether the variable can be split, and gains by it."""
        module, variable = self._module, self._variable
        picks = 0
        for alias in self._aliases:
            for user in module.users(alias.result_id):
                if is_plain_access(user, alias.result_id):
                    self._accesses.append(user)
                    picks += int(user.opcode == op.LOAD and is_only_picked_from(self._module, user))
                elif derives_pointer(user.opcode) and len(user.operands) == 1:
                    self._aliases.append(user)
                elif (
                    is_access_chain(user.opcode)
                    and 0 <= module.constants.index(user.operands[AccessChain.INDEXES]) < self._whole.count
                ):
                    self._chains.append(user)
                elif not is_debug(module, user):
                    return False
        has_initializer = len(variable.operands) > Variable.INITIALIZER
        if has_initializer and not self._known_part(variable.operands[Variable.INITIALIZER], 0):
            return False
        growth = (len(self._accesses) - picks) * self._whole.count
        picks += len(self._chains)
        return (
            picks > 0 and growth <= _FREE_GROWTH + _GROWTH_PER_PICK * picks and min(growth, self._whole.count) < 0xFF00
        )

    def is_edited_copy(self) -> bool:
        """Whether one block stores all of it, edits a few members and loads it again. Inserts do that best."""
        module, accesses = self._module, self._accesses
        if len(accesses) != 2 or accesses[0].opcode == accesses[1].opcode or len(self._chains) > _FEW_EDITS:
            return False
        for chain in self._chains:
            if not all(module.constants.is_fixed(index) for index in chain.operands[AccessChain.INDEXES :]):
                return False
            for user in real_users(module, chain.result_id):
                if user.parent is not accesses[0].parent or not is_plain_access(user, chain.result_id):
                    return False
        return accesses[0].parent is accesses[1].parent

    def split(self) -> list[Instruction]:
        """Returns the new variables."""
        module = self._module
        for chain in self._chains:
            member = self._member(module.constants.bits(chain.operands[AccessChain.INDEXES]))
            # Implied: in a valid module, a chain with the member's type has `len(chain.operands) == 2`.
            if len(chain.operands) == 2 and chain.type_id == member.type_id:
                replace_value(module, chain, member.result_id)
            else:
                module.set_operands(chain, [member.result_id, *chain.operands[AccessChain.INDEXES + 1 :]])
        for copy in self._accesses:
            if copy.opcode == op.COPY_MEMORY:
                expand_copy(module, copy, self._whole)
        users = [user for alias in self._aliases for user in module.users(alias.result_id)]
        for user in users:  # Loads first, so that stores know which members are ever read.
            if user.opcode == op.LOAD:
                self._split_load(user)
        for user in users:
            if user.opcode == op.STORE:
                self._split_store(user)
        for declaration in declarations(module, self._variable.result_id):
            for index in sorted(self._members):
                declaration.declare_part(module, index, self._members[index].result_id)
        erase_all(module, self._aliases)
        return list(self._members.values())

    def _member(self, index: int) -> Instruction:
        if index in self._members:
            return self._members[index]
        module, variable, part = self._module, self._variable, self._whole.child(index)
        has_initializer = len(variable.operands) > Variable.INITIALIZER
        initial = self._known_part(variable.operands[Variable.INITIALIZER], index) if has_initializer else NO_ID
        is_set = module.definition(initial).opcode != op.UNDEF
        member = new_variable(module, StorageClass.FUNCTION, part, initial if is_set else NO_ID)
        self._members[index] = Builder.before(module, variable).place(member)
        has = module.annotations.has
        relaxed, restrict = Decoration.RELAXED_PRECISION, Decoration.RESTRICT_POINTER
        if has(variable.result_id, relaxed) or has(self._whole.id, relaxed, index):
            decorate(module, member.result_id, relaxed, [])
        if part.without_arrays().storage_class == StorageClass.PHYSICAL_STORAGE_BUFFER:
            aliasing = restrict if has(variable.result_id, restrict) else Decoration.ALIASED_POINTER
            decorate(module, member.result_id, aliasing, [])
        return member

    def _known_part(self, value: int, index: int) -> int:
        """NO_ID if it takes an instruction to get at the part."""
        definition = self._module.definition(value)
        # Implied: a valid module builds a struct or array from `self._whole.count` operands.
        if definition.opcode == op.COMPOSITE_CONSTRUCT and len(definition.operands) == self._whole.count:
            return definition.operands[index]
        return constant_part(self._module, value, [index])

    def _split_load(self, load: Instruction) -> None:
        module = self._module
        builder = Builder.before(module, load)
        if not is_only_picked_from(module, load):
            parts = [builder.load(self._member(index).result_id) for index in range(self._whole.count)]
            module.rewrite(load, op.COMPOSITE_CONSTRUCT, parts)
            return
        for extract in module.users(load.result_id):
            part = builder.load(self._member(extract.operands[CompositeExtract.INDEXES]).result_id)
            if len(extract.operands) == 2:
                replace_value(module, extract, part)
            else:
                module.set_operands(extract, [part, *extract.operands[CompositeExtract.INDEXES + 1 :]])
        module.erase(load)

    def _split_store(self, store: Instruction) -> None:
        builder = Builder.before(self._module, store)
        value = store.operands[Store.OBJECT]
        for index in sorted(self._members):
            part = self._known_part(value, index) or builder.extract(value, [index])
            builder.store(self._members[index].result_id, part)
        self._module.erase(store)
