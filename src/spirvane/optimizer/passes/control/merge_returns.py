"""Give a function one return, outside all constructs.

The body goes inside a switch that has only a default, so that a return can be a break. A return in a loop or
another switch breaks from that, and a guard at the merge block passes it on:

    loop { if (c) return a; }  rest    =>    loop { if (c) break; }  if (returned) break;  rest

Whether the function has returned, and with what, travel in phis.
"""

from __future__ import annotations

from typing import final

from spirvane.analysis.blocks import (
    MAX_NESTING,
    has_early_return,
    is_structured,
    place_of_use,
    predecessors,
    returning_blocks,
)
from spirvane.analysis.constructs import Construct
from spirvane.analysis.debug import debug_number
from spirvane.analysis.flow import control_flow
from spirvane.analysis.pointers import is_handle
from spirvane.edit.blocks import add_block_before, add_phi, funnel, open_breakable, split_block
from spirvane.edit.builder import Builder
from spirvane.edit.functions import add_local
from spirvane.edit.handles import recompute_before
from spirvane.edit.pruning import prune_blocks, remove_trivial_phis, sort_blocks
from spirvane.edit.values import replace_use
from spirvane.grammar import op
from spirvane.grammar.extended import ShaderDebugInfo
from spirvane.grammar.operands import BranchConditional, ReturnValue, SelectionMerge
from spirvane.ir.code import NO_ID, Block, Function, Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.passes.memory.promote import promote_variables


def merge_returns(module: Module, functions: list[Function]) -> bool:
    changed = False
    structured = is_structured(module)
    for function in functions:
        if has_early_return(module, function, structured):
            pruned = prune_blocks(module, function)
            if merge_returns_of(module, function, structured) or pruned:
                changed = True
    return changed


def merge_returns_of(module: Module, function: Function, structured: bool) -> bool:
    """Needs unreachable blocks to be pruned. Declines if the result would be invalid."""
    if not has_early_return(module, function, structured):
        return False
    result = module.types.get(function.definition.type_id)
    if result.opcode in (op.TYPE_IMAGE, op.TYPE_SAMPLER, op.TYPE_SAMPLED_IMAGE):
        return False
    return join_returns(module, function, structured)


def join_returns(module: Module, function: Function, structured: bool) -> bool:
    """Even if that takes a phi of images, which only legalization can remove again."""
    if structured:
        for construct in control_flow(module, function).constructs().all:
            if construct.depth >= MAX_NESTING:
                return False
    _Merger(module, function).run(structured)
    return True


@final
class _Merger:
    def __init__(self, module: Module, function: Function) -> None:
        self._module = module
        self._function = function
        self._result = module.types.get(function.definition.type_id)
        flow = control_flow(module, function)
        self._constructs = flow.constructs()
        self._tree = flow.structural_dominators()
        self._exit = module.add_block(function, function.last_block)
        self._leaving: dict[Construct | None, list[tuple[int, Block]]] = {None: []}  # With the value returned.
        self._phis: list[Instruction] = []

    def run(self, structured: bool) -> None:
        module, function, constructs = self._module, self._function, self._constructs
        for block in returning_blocks(function):
            operands = block.terminator.operands
            construct = _broken_from(constructs.innermost(block)) if structured else None
            self._leaving.setdefault(construct, []).append((operands[ReturnValue.VALUE] if operands else NO_ID, block))
        for construct in reversed(constructs.all):
            if construct in self._leaving:
                self._add_guard(construct)
        self._lead_to(self._exit, self._leaving[None])
        value = self._returned_value(self._exit, self._leaving[None], [])
        Builder(module, self._exit).statement(op.RETURN_VALUE if value else op.RETURN, [value] if value else [])
        if structured:
            self._wrap_body()
        sort_blocks(module, function)
        if len(self._leaving) > 1:
            _restore_dominance(module, function)
        remove_trivial_phis(module, self._phis)

    def _add_guard(self, construct: Construct) -> None:
        module, leaving = self._module, self._leaving[construct]
        assert construct.parent is not None
        rest = module.block(construct.merge_id)
        # The merge block may head the next loop, whose back edge must stay as it is.
        others = [source for source in predecessors(module, rest) if not self._tree.dominates(rest, source)]
        guard = add_block_before(module, rest)
        funnel(module, others, guard, rest)
        module.set_operand(construct.header.body_end, SelectionMerge.MERGE_BLOCK, guard.id)
        for phi in guard.phis():
            for _, source in leaving:
                module.add_incoming(phi, module.intern(op.UNDEF, phi.type_id, []), source.id)
        self._lead_to(guard, leaving)
        flags = [(module.constants.boolean(True), source) for _, source in leaving]
        flags += [(module.constants.boolean(False), source) for source in others]
        returned = self._add_phi(guard, module.types.boolean().id, flags)
        value = self._returned_value(guard, leaving, others)
        module.rewrite(guard.terminator, op.BRANCH_CONDITIONAL, [returned, self._exit.id, rest.id])
        self._leaving.setdefault(_broken_from(construct.parent), []).append((value, guard))

    def _lead_to(self, target: Block, leaving: list[tuple[int, Block]]) -> None:
        for _, source in leaving:
            if source.terminator.opcode == op.BRANCH_CONDITIONAL:
                self._module.set_operand(source.terminator, BranchConditional.TRUE_LABEL, target.id)
            else:
                self._module.rewrite(source.terminator, op.BRANCH, [target.id])

    def _returned_value(self, block: Block, leaving: list[tuple[int, Block]], others: list[Block]) -> int:
        if self._result.is_void:
            return NO_ID
        undefined = [(self._module.constants.undefined(self._result), source) for source in others]
        return self._add_phi(block, self._result.id, leaving + undefined)

    def _add_phi(self, block: Block, type_id: int, incoming: list[tuple[int, Block]]) -> int:
        operands = [word for value, source in incoming for word in (value, source.id)]
        self._phis.append(add_phi(self._module, block, type_id, operands))
        return self._phis[-1].result_id

    def _wrap_body(self) -> None:
        module, entry = self._module, self._function.entry
        body = split_block(module, entry.body_start)
        for instruction in body.instructions():
            if debug_number(module, instruction) == ShaderDebugInfo.DEBUG_FUNCTION_DEFINITION:
                module.append(entry, instruction)
        open_breakable(module, entry, body.id, self._exit.id)


def _broken_from(construct: Construct) -> Construct | None:
    """The outermost construct that one branch can leave. A break from a loop may skip switches."""
    return construct.loop or construct.breakable


def _restore_dominance(module: Module, function: Function) -> None:
    """The new edges to a guard bypass definitions, whose uses beyond it still run only after them.

    Such a value goes through a variable, which is then promoted. What cannot be in a phi is computed again.
    """
    tree = control_flow(module, function).dominators()
    carriers: dict[int, Instruction] = {}
    pending = function.code()
    for user in pending:
        for index, word in enumerate(user.operands):
            definition = module.definition(word) if user.is_id(index) else user
            # Shortcut: where `definition is user`, it dominates itself.
            if definition is user or not definition.in_block or definition.opcode == op.LABEL:
                continue
            place = place_of_use(module, user, index)
            if not tree.contains(place.block) or tree.dominates(definition.block, place.block):
                continue
            value_type = module.types.get(definition.type_id)
            if is_handle(value_type) and definition.opcode not in (op.PHI, op.FUNCTION_CALL):
                pending.append(recompute_before(module, place, definition))
                replace_use(module, user, index, pending[-1].result_id)
                continue
            if word not in carriers:
                carriers[word] = add_local(module, function, value_type)
                after = definition.block.body_start if definition.opcode == op.PHI else definition.next
                assert after is not None
                Builder.before(module, after).store(carriers[word].result_id, word)
            replace_use(module, user, index, Builder.before(module, place).load(carriers[word].result_id))
    promote_variables(module, function, list(carriers.values()))
