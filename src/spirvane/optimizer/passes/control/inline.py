"""Replace calls with the code of the function called, and remove the functions that this leaves unused.

Callers go before their callees, so each instruction is copied once, straight to where it ends up, and the last
call to a function takes its blocks without a copy. A call stays if its function is recursive or marked DontInline,
if the module has no room for the copies, if constructs would nest too deeply, or if it is in a continue construct and
the function can end the invocation.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.blocks import MAX_NESTING, has_early_return, is_structured
from spirvane.analysis.calls import CallGraph, calls_to
from spirvane.analysis.debug import real_users
from spirvane.analysis.flow import control_flow
from spirvane.analysis.linkage import is_pinned
from spirvane.analysis.pointers import is_handle
from spirvane.edit.functions import make_return
from spirvane.edit.inlining import inline_call
from spirvane.edit.pruning import prune_blocks
from spirvane.grammar import op
from spirvane.grammar.enums import FunctionControl
from spirvane.grammar.operands import FunctionCall, OpFunction
from spirvane.ir.code import Function, Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.passes.control.dead_branches import remove_dead_branches_of
from spirvane.optimizer.passes.control.merge_returns import merge_returns_of
from spirvane.optimizer.passes.module.dead_globals import remove_dead_functions

_UNLIMITED: Final = 1 << 60
_MOST_DEBUG_USES: Final = 4  # Of a function's id. With more uses than this, some are calls.


def inline_all(module: Module) -> bool:
    return inline_within(module, _UNLIMITED)


def inline_within(module: Module, growth: int) -> bool:
    """Inline each function whose extra copies come to at most `growth` instructions."""
    return _inline(module, growth, False)


def inline_opaque(module: Module) -> bool:
    """Inline the functions that take or return images, samplers and the like."""
    return _inline(module, _UNLIMITED, True)


def _inline(module: Module, growth: int, only_opaque: bool) -> bool:
    changed = remove_dead_functions(module)
    if len(module.functions()) < 2:  # Shortcut: there would be no call to inline.
        return changed
    calls = CallGraph(module)
    order = calls.bottom_up(calls.functions)
    recursive = calls.reaching_recursion()
    candidates = [
        function
        for function in order
        if not (function.is_declaration or function.is_sealed or function in recursive)
        and not function.definition.operands[OpFunction.FUNCTION_CONTROL] & FunctionControl.DONT_INLINE
        and (not only_opaque or _passes_handles(module, function))
    ]
    inliner = _Inliner(module, _affordable(module, candidates, growth))
    for function in [function for function in reversed(order) if not function.is_sealed]:
        # Shortcut: a function that no longer `is_placed` has no code left.
        if function.definition.is_placed and calls.callees(function) and inliner.inline_into(function):
            changed = True
    return changed


def _passes_handles(module: Module, function: Function) -> bool:
    signature = module.types.get(function.definition.operands[OpFunction.FUNCTION_TYPE])
    passed = [part.element if part.is_pointer else part for part in [signature.element, *signature.members]]
    return any(not part.is_void and is_handle(part) for part in passed)


def _affordable(module: Module, candidates: list[Function], growth: int) -> set[Function]:
    """Callees must come before their callers, whose sizes include theirs."""
    chosen = set()
    gained: dict[Function, int] = {}
    room = module.room
    for function in candidates:
        calls = calls_to(module, function)
        size = len(function.code()) + len(function.blocks()) + gained.get(function, 0)
        extra = size * max(len(calls) - int(not is_pinned(module, function)), 0)
        if extra <= max(min(growth, room), 0):
            room -= extra
            chosen.add(function)
            for call in calls:
                gained[call.block.function] = gained.get(call.block.function, 0) + size
    return chosen


@final
class _Site:
    """A call, and the constructs around it."""

    def __init__(self, call: Instruction, depth: int, in_continue: bool) -> None:
        self.call = call
        self.depth = depth
        self.in_continue = in_continue


@final
class _Body:
    """What inlining needs to know of a function."""

    def __init__(self, module: Module, function: Function, structured: bool) -> None:
        self.sites: list[_Site] = []
        self.depth = 0
        self.returns = False
        self.dead_ends: list[Instruction] = []  # Terminators that neither branch nor return.
        self.is_inlinable = not has_early_return(module, function, structured)
        is_nested = structured and function.first_block is not function.last_block
        constructs = control_flow(module, function).constructs() if is_nested else None
        for block in function.blocks():
            depth, in_continue = 0, False
            if constructs is not None:
                construct = constructs.innermost(block)
                depth, in_continue = construct.depth, construct.in_continue
                self.depth = max(self.depth, depth)
            for instruction in block.instructions():
                if instruction.opcode == op.FUNCTION_CALL:
                    self.sites.append(_Site(instruction, depth, in_continue))
            last = block.terminator
            if last.opcode in (op.RETURN, op.RETURN_VALUE):
                self.returns = True
            elif last.opcode not in (op.BRANCH, op.BRANCH_CONDITIONAL, op.SWITCH):
                self.dead_ends.append(last)


@final
class _Inliner:
    def __init__(self, module: Module, chosen: set[Function]) -> None:
        self._module = module
        self._chosen = chosen
        self._structured = is_structured(module)
        self._bodies: dict[Function, _Body] = {}
        self._has_cut_off_code = False

    def inline_into(self, caller: Function) -> bool:
        module = self._module
        changed = prune_blocks(module, caller)
        pending = _Body(module, caller, self._structured).sites
        while pending:  # Last first, so that cutting a block at a call moves no instruction twice.
            site = pending.pop()
            callee = module.function(site.call.operands[FunctionCall.FUNCTION])
            if callee in self._chosen:
                changed = changed or callee not in self._bodies
                body = self._prepare(callee, site.in_continue)
                fits = site.depth + body.depth <= MAX_NESTING and not (site.in_continue and body.dead_ends)
                if body.is_inlinable and fits:
                    pending += self._inline(site, callee, body)
                    changed = True
        if changed and self._has_cut_off_code:  # Shortcut: there would be nothing to prune.
            prune_blocks(module, caller)
        return changed

    def _prepare(self, callee: Function, in_continue: bool) -> _Body:
        module, body = self._module, self._bodies.get(callee)
        if body is None:
            prune_blocks(module, callee)
            if merge_returns_of(module, callee, self._structured):
                remove_dead_branches_of(module, callee, self._structured)  # Often it needs no switch after all.
            body = self._bodies[callee] = _Body(module, callee, self._structured)
        if in_continue and {end.opcode for end in body.dead_ends} == {op.UNREACHABLE}:
            # Every path through a continue construct must lead to its back edge, even one that is never taken.
            for end in body.dead_ends:
                make_return(module, end)
            merge_returns_of(module, callee, self._structured)
            body = self._bodies[callee] = _Body(module, callee, self._structured)
        return body

    def _inline(self, site: _Site, callee: Function, body: _Body) -> list[_Site]:
        """Returns the calls that came along."""
        module = self._module
        renamed = inline_call(module, site.call, self._is_last_call(callee))
        self._has_cut_off_code = self._has_cut_off_code or not body.returns
        sites = []
        for inner in body.sites:
            inner_call = module.definition(renamed.get(inner.call.result_id, inner.call.result_id))
            sites.append(_Site(inner_call, site.depth + inner.depth, site.in_continue or inner.in_continue))
        return sites

    def _is_last_call(self, callee: Function) -> bool:
        module = self._module
        # Shortcut: `use_count` saves listing every call at each of them.
        if module.use_count(callee.id) > _MOST_DEBUG_USES or is_pinned(module, callee):
            return False
        return len(real_users(module, callee.id)) == 1
