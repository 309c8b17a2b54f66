"""Keep a fragment that a called function has ended away from the loops that follow.

    require(stride != 0);    =>    require(stride != 0); if is_discarded { return; }

After WGSL's `discard` an invocation runs on without effect, on values that the source never had to cope with.
That does harm only in a loop. If none follows, it is left to run, and so helps its neighbours with derivatives.
"""

from __future__ import annotations

from typing import final

from spirvane.wgsl.builder import Rewriter
from spirvane.wgsl.ir import NO_NODE, Function, Node, Program, Region
from spirvane.wgsl.options import Job
from spirvane.wgsl.types import BOOL, NOTHING


def leave_after_discards(job: Job) -> None:
    _Discards(job.program).run()


@final
class _Discards(Rewriter):
    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self._killing: set[Function] = set()
        self._looping: set[Function] = set()
        self._stuck: set[Node] = set()  # Calls in a continuing region, which no return may leave.
        self._flag = NO_NODE
        exposed = [function for function in program.functions if self._survey(function)]
        if exposed:
            self._flag = program.declare("var", program.types.pointer("private", BOOL), "is_discarded")

    def _survey(self, function: Function) -> bool:
        """Whether a loop may turn after a call that kills."""
        last_loop = -1
        for node in function.nodes():
            if node.op == "loop" or node.callee in self._looping:
                last_loop = node.position
                self._looping.add(function)
            if node.op == "kill" or node.callee in self._killing:
                self._killing.add(function)
        is_followed = False
        pending = [(function.body, False, False)]
        for region, in_loop, in_continuing in pending:
            for node in region.nodes:
                is_loop = node.op == "loop"
                for index, inner in enumerate(node.regions):
                    pending.append((inner, in_loop or is_loop, in_continuing or (is_loop and index == 1)))
                if node.callee in self._killing:
                    is_followed = is_followed or in_loop or node.position < last_loop
                    if in_continuing:
                        self._stuck.add(node)
        return is_followed

    def visit(self, node: Node) -> Node | None:
        if node.op == "kill":
            if self._flag is not NO_NODE:
                self.store(self._flag, self.boolean(True))
            return self.statement("discard", [])
        if node.op == "loop" and self._stuck:
            self.region = test = Region()
            self._leave("break", [])
            node.regions[0].nodes = test.nodes + node.regions[0].nodes
        elif node.callee in self._killing and self._flag is not NO_NODE and node not in self._stuck:
            call, result = self.copy(node, node.arguments), self.function.result
            self._leave("return", [] if result is NOTHING else [self.program.zero(result)])
            return call
        return None

    def _leave(self, jump: str, arguments: list[Node]) -> None:
        self.region = self.nest("if", [self.load(self._flag)])[0]
        self.statement(jump, arguments)
