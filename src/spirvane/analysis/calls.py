"""Which functions call which. A snapshot: build another after adding or removing calls."""

from __future__ import annotations

from typing import final

from spirvane.grammar import op
from spirvane.grammar.operands import FunctionCall
from spirvane.ir.code import Function, Instruction
from spirvane.ir.module import Module


def calls_to(module: Module, function: Function) -> list[Instruction]:
    """From the use lists, so always current."""
    return [
        use.user
        for use in module.uses(function.id)
        if use.user.opcode == op.FUNCTION_CALL and use.index == FunctionCall.FUNCTION and use.user.in_block
    ]


@final
class CallGraph:
    def __init__(self, module: Module, calls: list[Instruction] | None = None) -> None:
        """`calls`, if the caller has them at hand, are all of them, in the order of the functions called."""
        self.functions = module.functions()
        self._callees: dict[Function, list[Function]] = {function: [] for function in self.functions}
        self._callers: dict[Function, list[Function]] = {function: [] for function in self.functions}
        self.cached_variables: object = None  # Kept by `variables_used`.
        if calls is None:
            calls = [call for callee in self.functions for call in calls_to(module, callee)]
        for call in calls:
            caller, callee = call.block.function, module.function(call.operands[FunctionCall.FUNCTION])
            callees = self._callees[caller]
            if not callees or callees[-1] is not callee:
                callees.append(callee)
                self._callers[callee].append(caller)

    def callees(self, function: Function) -> list[Function]:
        """Each comes once."""
        return self._callees[function]

    def bottom_up(self, roots: list[Function]) -> list[Function]:
        """The roots and all that they call. Recursion aside, a callee comes before its callers."""
        order = []
        visited: dict[Function, int] = {}  # How many callees of each function have been followed.
        for root in roots:
            stack = [] if root in visited else [root]
            while stack:
                function = stack[-1]
                done = visited.get(function, 0)
                visited[function] = done + 1
                callees = self._callees[function]
                if done == len(callees):
                    order.append(stack.pop())
                elif callees[done] not in visited:
                    stack.append(callees[done])
        return order

    def from_callees(self, own: dict[Function, int]) -> dict[Function, int]:
        """For each function, the union of the sets of bits that it and all that it reaches own."""
        return _spread(own, self._cycles()[::-1], self._callees)

    def from_callers(self, own: dict[Function, int]) -> dict[Function, int]:
        """Likewise, of it and all that reach it."""
        return _spread(own, self._cycles(), self._callers)

    def _cycles(self) -> list[list[Function]]:
        """The strongly connected components, callers first, by Kosaraju's algorithm."""
        cycles = []
        seen: set[Function] = set()
        for first in reversed(self.bottom_up(self.functions)):
            if first not in seen:
                seen.add(first)
                cycle = [first]
                for function in cycle:
                    callers = [caller for caller in self._callers[function] if caller not in seen]
                    seen.update(callers)
                    cycle.extend(callers)
                cycles.append(cycle)
        return cycles

    def reaching_recursion(self) -> set[Function]:
        """The functions that are recursive, or call one that is."""
        finite: set[Function] = set()
        for function in self.bottom_up(self.functions):
            if all(callee in finite for callee in self._callees[function]):
                finite.add(function)
        return set(self.functions) - finite

    def path(self, root: Function, target: Function) -> list[Function]:
        """A shortest chain of calls, with both ends, or [] if there is none."""
        caller_of = {root: root}
        queue = [root]
        for function in queue:
            for callee in self._callees[function]:
                if callee not in caller_of:
                    caller_of[callee] = function
                    queue.append(callee)
        path = [target] if target in caller_of else []
        while path and path[-1] is not root:
            path.append(caller_of[path[-1]])
        return path[::-1]


def _spread(
    own: dict[Function, int], cycles: list[list[Function]], sources: dict[Function, list[Function]]
) -> dict[Function, int]:
    found: dict[Function, int] = {}
    for cycle in cycles:
        bits = 0
        for function in cycle:
            bits |= own.get(function, 0)
            for source in sources[function]:
                bits |= found.get(source, 0)
        for function in cycle:
            found[function] = bits
    return found
