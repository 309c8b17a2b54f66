"""Remove the code that nothing observable depends on: values, stores, and whole selections and loops.

Everything is dead until an effect is shown to need it, so cycles of phis go too. A store to a variable that only
the module can see is needed once something else needs the variable. A construct is needed once anything in it
is, or a phi tells its paths apart. A loop without effects is taken to end, unless it waits for another invocation.
"""

from __future__ import annotations

from typing import final

from spirvane.analysis.blocks import bodies, is_structured
from spirvane.analysis.constructs import CONTINUE, LOOP, SELECTION, SWITCH, Construct, Constructs
from spirvane.analysis.debug import is_debug
from spirvane.analysis.effects import OBSERVABLE, SHARED, effects, is_volatile, pointer_root
from spirvane.analysis.flow import ControlFlow, control_flow
from spirvane.analysis.pointers import is_plain_access
from spirvane.edit.debug import erase_all
from spirvane.edit.functions import make_return
from spirvane.edit.pruning import prune_blocks
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.grammar.operands import AtomicStore, CopyMemory, Store
from spirvane.ir.code import NO_ID, Block, Function, Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.options import Options
from spirvane.optimizer.passes.module.dead_globals import remove_dead_functions, remove_dead_globals


def remove_all_that_is_dead(module: Module, options: Options) -> bool:
    changes = [remove_dead_functions(module), remove_dead_code(module), remove_dead_globals(module, options)]
    return any(changes)


def remove_dead_code(module: Module) -> bool:
    """Only inside functions."""
    functions = [function for function in bodies(module) if not function.is_sealed]
    pruned = [prune_blocks(module, function) for function in functions]
    liveness = _Liveness(module)
    for function in functions:
        liveness.add_roots(function)
    for instruction in module.globals.instructions():
        if instruction.opcode in (op.VARIABLE, op.UNTYPED_VARIABLE_KHR, op.SPEC_CONSTANT_OP, op.CONSTANT_COMPOSITE):
            liveness.need_variables_in(instruction)
    liveness.need_waits()
    liveness.propagate()
    return liveness.sweep(functions) or any(pruned)


@final
class _Nesting:
    """The constructs of one function, and which of them are needed."""

    def __init__(self, flow: ControlFlow, constructs: Constructs) -> None:
        self.flow = flow
        self.constructs = constructs
        self.needed: set[Construct] = {constructs.body}
        self.branches: dict[Construct, list[Instruction]] = {}  # Those with a condition, directly in each.
        self.is_entered = [False] * flow.function.block_limit


@final
class _Liveness:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._is_needed = [False] * module.bound
        self._pending: list[Instruction] = []
        self._pending_constructs: list[Construct] = []
        self._stores: dict[int, list[Instruction]] = {}  # By variable, for as long as that is not needed.
        self._optional: list[Instruction] = []
        self._shared: list[Instruction] = []  # Reads that other invocations can affect.
        self._nestings: dict[Function, _Nesting] = {}
        self._structured: bool | None = None

    def add_roots(self, function: Function) -> None:
        nesting = self._find_nesting(function)
        for block in function.blocks():
            instruction = block.first
            while instruction is not None:
                opcode = instruction.opcode
                if opcode in (op.BRANCH_CONDITIONAL, op.SWITCH) and nesting is not None:
                    construct = nesting.constructs.innermost(block)
                    nesting.branches.setdefault(construct, []).append(instruction)
                    if construct is nesting.constructs.body:
                        self._pending.append(instruction)
                elif opcode in (op.STORE, op.COPY_MEMORY):
                    is_plain = is_plain_access(instruction, instruction.operands[Store.POINTER])
                    variable = self._private_target(instruction) if is_plain else NO_ID
                    (self._stores.setdefault(variable, []) if variable else self._pending).append(instruction)
                    # Shortcut: only `opcode == op.COPY_MEMORY` reads.
                    if opcode == op.COPY_MEMORY and effects(self._module, instruction) & SHARED:
                        self._shared.append(instruction)
                elif opcode in (op.BRANCH, op.SELECTION_MERGE, op.LOOP_MERGE, op.UNREACHABLE):
                    pass
                elif instruction.info.category == "Atomic":
                    self._add_atomic(instruction)
                else:
                    self._add_other(instruction)
                instruction = instruction.next
        self._pending += function.trailer.instructions()

    def _add_atomic(self, atomic: Instruction) -> None:
        """One that orders no other access is a store like any other, whose result needs the variable."""
        is_exchange = atomic.opcode in (op.ATOMIC_COMPARE_EXCHANGE, op.ATOMIC_COMPARE_EXCHANGE_WEAK)
        masks = atomic.operands[AtomicStore.SEMANTICS : AtomicStore.SEMANTICS + 1 + int(is_exchange)]
        is_relaxed = all(self._module.constants.bits(mask) == 0 for mask in masks)
        variable = self._private_target(atomic) if is_relaxed else NO_ID
        (self._stores.setdefault(variable, []) if variable else self._pending).append(atomic)
        self._shared.append(atomic)

    def _add_other(self, instruction: Instruction) -> None:
        found = effects(self._module, instruction)
        if not found & OBSERVABLE:
            self._optional.append(instruction)
            if found & SHARED:
                self._shared.append(instruction)
        elif not is_debug(self._module, instruction):
            self._pending.append(instruction)

    def need_waits(self) -> None:
        """The branches in loops that depend on what other invocations write there."""
        module = self._module
        pending = [read for read in self._shared if self._is_in_loop(read)]
        seen = set(pending)
        for instruction in pending:
            if instruction.info.is_terminator and self._is_in_loop(instruction):
                self._pending.append(instruction)
            is_store = instruction.opcode in (op.STORE, op.COPY_MEMORY)
            carrier = pointer_root(module, instruction.operands[Store.POINTER]) if is_store else instruction
            for user in [carrier] if is_store else module.users(carrier.result_id):
                if user not in seen:
                    seen.add(user)
                    pending.append(user)

    def _is_in_loop(self, instruction: Instruction) -> bool:
        nesting = self._nestings.get(instruction.block.function)
        return nesting is not None and nesting.constructs.innermost(instruction.block).loop is not None

    def _find_nesting(self, function: Function) -> _Nesting | None:
        if function.first_block is function.last_block:  # Shortcut: one block has no constructs.
            return None
        if self._structured is None:
            self._structured = is_structured(self._module)
        if not self._structured:
            return None
        flow = control_flow(self._module, function)
        nesting = self._nestings[function] = _Nesting(flow, flow.constructs())
        for construct in nesting.constructs.all:
            is_endless = construct.kind != CONTINUE and not flow.is_reachable(self._module.block(construct.merge_id))
            if is_endless and construct.in_continue:  # It cannot give way to a return there.
                self._need_construct(nesting, construct)
        return nesting

    def _private_target(self, store: Instruction) -> int:
        """The variable that it writes, or NO_ID if anything outside the module's code could tell."""
        module, pointer = self._module, store.operands[Store.POINTER]
        storage = module.type_of(pointer).storage_class
        if storage not in (StorageClass.FUNCTION, StorageClass.PRIVATE, StorageClass.WORKGROUP):
            return NO_ID
        root = pointer_root(module, pointer)
        if root.opcode != op.VARIABLE or is_volatile(module, pointer):
            return NO_ID
        if store.opcode == op.COPY_MEMORY and is_volatile(module, store.operands[CopyMemory.SOURCE]):
            return NO_ID
        has = module.annotations.has
        if storage == StorageClass.WORKGROUP and has(module.types.get(root.type_id).element.id, Decoration.BLOCK):
            return NO_ID  # Such blocks alias each other.
        return NO_ID if has(root.result_id, Decoration.LINKAGE_ATTRIBUTES) else root.result_id

    def need_variables_in(self, declaration: Instruction) -> None:
        """A global that holds the address of another lets it be read unseen."""
        if self._stores:
            for used in declaration.ids():
                self._pending += self._stores.pop(used, [])

    def propagate(self) -> None:
        while self._pending or self._pending_constructs:
            if self._pending:
                self._visit(self._pending.pop())
            else:
                self._visit_construct(self._pending_constructs.pop())

    def _visit(self, instruction: Instruction) -> None:
        for index, word in enumerate(instruction.operands):
            if instruction.is_id(index) and not self._is_needed[word]:
                self._is_needed[word] = True
                definition = self._module.definition(word)
                if definition.opcode == op.VARIABLE:
                    self._pending += self._stores.pop(word, [])
                # Shortcut: nothing in a function is needed through what is not `in_block`.
                if definition.in_block and definition.opcode != op.LABEL:
                    self._pending.append(definition)
        nesting = self._nestings.get(instruction.block.function) if self._nestings and instruction.in_block else None
        if nesting is None:
            return
        block = instruction.block
        if not nesting.is_entered[block.number]:
            nesting.is_entered[block.number] = True
            construct = nesting.constructs.innermost(block)
            runs_before = construct.header is block and construct.kind in (SELECTION, SWITCH)
            self._need_construct(nesting, construct.parent if runs_before else construct)
        if instruction.opcode == op.PHI:
            for predecessor in nesting.flow.predecessors(block):
                self._need_construct(nesting, nesting.constructs.innermost(predecessor))

    def _need_construct(self, nesting: _Nesting, construct: Construct | None) -> None:
        # Implied: only the body's parent fails `is not None`, and the body is needed from the start.
        if construct is not None and construct not in nesting.needed:
            nesting.needed.add(construct)
            self._pending_constructs.append(construct)

    def _visit_construct(self, construct: Construct) -> None:
        """It needs its own branches, and every construct inside it that breaks from it or continues it."""
        nesting = self._nestings[construct.header.function]
        self._need_construct(nesting, construct.parent)
        self._pending += nesting.branches.get(construct, [])
        exits: list[Block] = []
        if construct.kind != CONTINUE:
            exits.append(self._module.block(construct.merge_id))
        if construct.kind == LOOP:
            exits.append(self._module.block(construct.continue_id))
            self._need_construct(nesting, _continue_construct(nesting, exits[-1]))
        elif construct.kind == SWITCH:
            exits += nesting.flow.successors(construct.header)
        for block in exits:
            for predecessor in nesting.flow.predecessors(block):
                if block.id != construct.merge_id or not nesting.flow.structural_dominators().dominates(
                    block, predecessor
                ):
                    self._need_construct(nesting, nesting.constructs.innermost(predecessor))

    def sweep(self, functions: list[Function]) -> bool:
        module = self._module
        dead = [instruction for instruction in self._optional if not self._is_needed[instruction.result_id]]
        for stores in self._stores.values():
            dead += stores
        bypassed = []
        for function in functions:
            nesting = self._nestings.get(function)
            if nesting is not None and len(nesting.needed) <= len(nesting.constructs.all):
                bypassed.append(function)
                for construct in nesting.constructs.all:
                    if construct not in nesting.needed and construct.parent in nesting.needed:
                        self._bypass(construct)
        erase_all(module, dead)
        for function in bypassed:
            prune_blocks(module, function)
        return bool(dead or bypassed)

    def _bypass(self, construct: Construct) -> None:
        module, header = self._module, construct.header
        module.erase(header.body_end)
        module.rewrite(header.terminator, op.BRANCH, [construct.merge_id])
        merge = module.block(construct.merge_id)
        if merge.first is merge.terminator and merge.terminator.opcode == op.UNREACHABLE:
            make_return(module, merge.terminator)  # After an endless loop.


def _continue_construct(nesting: _Nesting, target: Block) -> Construct | None:
    """The target may head a construct of its own."""
    construct = nesting.constructs.innermost(target)
    return construct if construct.kind == CONTINUE or construct.continue_id == target.id else construct.parent
