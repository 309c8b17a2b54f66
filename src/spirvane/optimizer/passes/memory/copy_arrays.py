"""Read from the original where a local array or struct is only ever a copy of it.

    %a = OpLoad %source; OpStore %v %a; OpAccessChain %v %i    =>    OpAccessChain %source %i

The source must not change, and the copy may be made member by member, as between types that differ in layout.
A copy of a constant becomes the variable's initializer. Keeps the CFG.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.blocks import bodies
from spirvane.analysis.debug import is_debug, real_users
from spirvane.analysis.effects import depends_on_lanes, is_read_only, is_volatile, pointer_root
from spirvane.analysis.flow import control_flow
from spirvane.analysis.pointers import derives_pointer, is_plain_access, is_plain_variable, part_at
from spirvane.analysis.qualifiers import is_non_uniform
from spirvane.analysis.variables import is_local_class
from spirvane.edit.builder import Builder
from spirvane.edit.debug import erase_all
from spirvane.edit.pointers import retype_derived
from spirvane.edit.values import inherit, replace_use
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.grammar.operands import AccessChain, CompositeExtract, Load, Store, Variable
from spirvane.ir.code import NO_INSTRUCTION, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type

_DEEPEST_COPY: Final = 12


def propagate_copies(module: Module) -> bool:
    changed = False
    only_stores: dict[Instruction, Instruction | None] = {}
    for function in bodies(module):
        for variable in [] if function.is_sealed else function.variables():
            if is_plain_variable(module, variable) and _Copy(module, variable, only_stores).propagate():
                changed = True
    return changed


def _may_diverge(module: Module, load: Instruction, readers: list[Instruction]) -> bool:
    """Whether the index of the source's descriptor, uniform at the load, might not be where the copy is read."""
    pointer = load.operands[Load.POINTER]
    is_chosen = module.types.get(pointer_root(module, pointer).type_id).element.is_array
    if not (is_chosen and depends_on_lanes(module, load)) or is_non_uniform(module, pointer):
        return False
    flow = control_flow(module, load.block.function)
    around = flow.constructs().innermost(load.block).breakable
    if around is None:
        return False
    end = module.block(around.merge_id)
    pending = readers.copy()
    for reader in pending:
        if flow.structural_dominators().dominates(end, reader.block):
            return True
        pending += real_users(module, reader.result_id) if derives_pointer(reader.opcode) else []
    return False


@final
class _Source:
    """A part of what a load read."""

    def __init__(self, load: Instruction, path: list[int]) -> None:
        self.load = load
        self.path = path


@final
class _Copy:
    def __init__(
        self, module: Module, variable: Instruction, only_stores: dict[Instruction, Instruction | None]
    ) -> None:
        self._module = module
        self._variable = variable
        self._only_stores = only_stores

    def propagate(self) -> bool:
        module, variable = self._module, self._variable
        store = self._only_store(variable)
        if store is None or store is NO_INSTRUCTION or len(variable.operands) > Variable.INITIALIZER:
            return False
        value = module.definition(store.operands[Store.OBJECT])
        if value.info.is_constant and value.type_id == module.types.get(variable.type_id).element.id:
            module.set_operands(variable, [StorageClass.FUNCTION, value.result_id])
            module.erase(store)
            self._only_stores[variable] = NO_INSTRUCTION
            return True
        source = self._trace(value, _DEEPEST_COPY)
        if source is None or not self._never_changes_after(source.load) or not self._reads_alike(source):
            return False
        flow = control_flow(module, store.block.function)
        users = [user for user in real_users(module, variable.result_id) if user is not store]
        if not all(flow.is_available(store, user) for user in users):
            return False
        if _may_diverge(module, source.load, users):
            return False
        indices = [module.constants.uint(index) for index in source.path]
        inherit(module, source.load, source.load.operands[Load.POINTER])
        pointer = Builder.before(module, store).access_chain(source.load.operands[Load.POINTER], indices)
        for user in users:
            replace_use(module, user, Load.POINTER, pointer)
        retype_derived(module, users)
        erase_all(module, [store, variable])
        return True

    def _only_store(self, variable: Instruction) -> Instruction | None:
        """The one store to all of it, NO_INSTRUCTION if it is only read, and otherwise None."""
        if variable not in self._only_stores:
            self._only_stores[variable] = self._find_only_store(variable)
        return self._only_stores[variable]

    def _find_only_store(self, variable: Instruction) -> Instruction | None:
        found = NO_INSTRUCTION
        pointers = [variable.result_id]
        for pointer in pointers:
            for user in self._module.users(pointer):
                is_access = is_plain_access(user, pointer)
                if derives_pointer(user.opcode):
                    pointers.append(user.result_id)
                elif (
                    is_access and user.opcode == op.STORE and pointer == variable.result_id and found is NO_INSTRUCTION
                ):
                    found = user
                elif not (is_access and user.opcode == op.LOAD) and not self._is_mention(user):
                    return None
        return found

    def _is_mention(self, user: Instruction) -> bool:
        return user.opcode == op.ENTRY_POINT or is_debug(self._module, user)

    def _trace(self, value: Instruction, depth: int) -> _Source | None:
        module = self._module
        if value.opcode == op.LOAD:
            return _Source(value, []) if len(value.operands) == 1 else None
        if depth == 0 or value.opcode not in (
            op.COMPOSITE_EXTRACT,
            op.COMPOSITE_CONSTRUCT,
            op.COPY_LOGICAL,
            op.COPY_OBJECT,
        ):
            return None
        if not value.operands:
            return None
        first = self._trace(module.definition(value.operands[CompositeExtract.COMPOSITE]), depth - 1)
        if first is None or value.opcode != op.COMPOSITE_CONSTRUCT:
            return first and _Source(first.load, first.path + value.operands[CompositeExtract.INDEXES :])
        whole = _Source(first.load, first.path[:-1])
        source_type, copy_type = self._type_at(whole), module.types.get(value.type_id)
        if source_type.opcode != copy_type.opcode or not source_type.count == copy_type.count == len(value.operands):
            return None
        for index, operand in enumerate(value.operands):
            part = self._trace(module.definition(operand), depth - 1) if index else first
            if part is None or part.load is not whole.load or part.path != [*whole.path, index]:
                return None
        return whole

    def _type_at(self, source: _Source) -> Type:
        part = self._module.type_of(source.load.operands[Load.POINTER]).element
        for index in source.path:
            part = part.child(index)
        return part

    def _never_changes_after(self, load: Instruction) -> bool:
        module, pointer = self._module, load.operands[Load.POINTER]
        if is_volatile(module, pointer):
            return False
        if is_read_only(module, pointer):
            return True
        root = pointer_root(module, pointer)
        is_shared = module.annotations.has(root.result_id, Decoration.LINKAGE_ATTRIBUTES)  # Exported or imported.
        # Implied: if `root is self._variable`, its only store follows the load.
        if root.opcode != op.VARIABLE or root is self._variable or is_shared:
            return False
        store = self._only_store(root) if is_local_class(root.operands[Variable.STORAGE_CLASS]) else None
        if store is None or store is NO_INSTRUCTION:
            return store is not None
        # The store dominates the copy and that its readers, so each time that it runs again the copy does too.
        return root.in_block and control_flow(module, load.block.function).is_available(store, load)

    def _reads_alike(self, source: _Source) -> bool:
        """Whether each load from the variable would have the same type if it read the source."""
        module = self._module
        pending = [(self._variable.result_id, self._type_at(source))]
        while pending:
            pointer, part = pending.pop()
            for user in module.users(pointer):
                if user.opcode == op.LOAD and user.type_id != part.id:
                    return False
                if derives_pointer(user.opcode):
                    pending.append((user.result_id, part_at(module, part, user.operands[AccessChain.INDEXES :])))
        return bool(self._type_at(source).id)
