"""Keep a fragment that a called function has ended away from the loops that follow.

    require(stride != 0);    =>    require(stride != 0); if is_discarded { return; }

After WGSL's `discard` an invocation runs on without effect, on values that the source never had to cope with.
That does harm only in a loop. If none follows, it is left to run, and so helps its neighbours with derivatives.
"""

from __future__ import annotations

from typing import final

from spirvane.wgsl.builder import Visiting
from spirvane.wgsl.ir import NO_NODE, Function, Node, Program, Region
from spirvane.wgsl.options import Job
from spirvane.wgsl.types import BOOL, NOTHING


def leave_after_discards(job: Job) -> None:
    _Discards(job.program).builder.run()


@final
class _Discards:
    def __init__(self, program: Program) -> None:
        self.builder = Visiting(program, self.visit)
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
                self.builder.store(self._flag, self.builder.boolean(True))
            return self.builder.statement("discard", [])
        if node.op == "loop" and self._stuck:
            self.builder.region = test = Region()
            self._leave("break", [])
            node.regions[0].nodes = test.nodes + node.regions[0].nodes
        elif node.callee in self._killing and self._flag is not NO_NODE and node not in self._stuck:
            call, result = self.builder.copy(node, node.arguments), self.builder.function.result
            self._leave("return", [] if result is NOTHING else [self.builder.program.zero(result)])
            return call
        return None

    def _leave(self, jump: str, arguments: list[Node]) -> None:
        self.builder.region = self.builder.nest("if", [self.builder.load(self._flag)])[0]
        self.builder.statement(jump, arguments)
