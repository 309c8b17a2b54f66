"""Where in a structured function invocations part, and where they meet again.

Those that enter a construct together meet at its merge block, unless some leave by a break, a `continue` or a return.
Everything is first worked out among those that entered the innermost construct together. That way, a counter is the
same for all that run its loop, even if only some do.
"""

from __future__ import annotations

from collections import defaultdict
from typing import Final

from spirvane.analysis.blocks import target_for
from spirvane.analysis.constructs import CONTINUE, LOOP, Construct
from spirvane.analysis.divergence.graph import FIXED, Graph, Node
from spirvane.analysis.flow import ControlFlow
from spirvane.grammar import op
from spirvane.grammar.operands import BranchConditional
from spirvane.ir.code import NO_ID, Block
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.ir.module import Module

RETURN: Final = NO_ID  # In place of a label.


class Paths:
    def __init__(self, module: Module, graph: Graph, flow: ControlFlow, entry: Node) -> None:
        self._module = module
        self._graph = graph
        self._constructs = flow.constructs()
        self.decisions: dict[Block, Node] = {}  # Of each branch. Linking its condition is left to the caller.
        self.reaching: dict[Block, Node] = {}  # Whether a block runs.
        self.choices: dict[int, Node] = defaultdict(Node)  # By label: which way it is come to, and in which lap.
        self._arrivals: dict[int, Node] = defaultdict(Node)  # Whether it is come to, within its construct.
        self._laps: dict[Construct, Node] = defaultdict(Node)  # Whether a loop is repeated.
        self._escapes: dict[Construct, dict[int, Node]] = defaultdict(lambda: defaultdict(Node))  # By target.
        self._entries = {self._constructs.body: entry}
        self._leavings: dict[tuple[Construct, Construct | None], Node] = {}
        self.meetings = {self._constructs.body: RETURN}  # The first block after each construct that is ever come to.
        for block in flow.structural_order():
            if flow.is_reachable(block):
                self._visit(flow, block)
        for construct in reversed(self._constructs.all):
            if construct in self._entries:
                self._close(construct)

    def leaving(self, inner: Construct | None, outer: Construct | None) -> Node:
        """What decides the lap from which a value of one loop is left for code in another loop, or in none."""
        if inner is None or inner is outer:
            return FIXED
        if (inner, outer) not in self._leavings:
            left: list[Node] = []
            source: Construct | None = inner
            target = outer
            while source is not None and source is not target:
                if target is not None and target.depth > source.depth:
                    target = _around(target).loop
                else:
                    left.append(self.choices[source.merge_id])
                    source = _around(source).loop
            self._leavings[inner, outer] = self._graph.join(left)
        return self._leavings[inner, outer]

    def level(self, block: Block) -> Construct:
        """Its innermost construct, with a continue construct counted as its loop."""
        construct = self._constructs.innermost(block)
        return _around(construct) if construct.kind == CONTINUE else construct

    def _visit(self, flow: ControlFlow, block: Block) -> None:
        graph, level, here = self._graph, self.level(block), self._arrivals[block.id]
        if block.merge is None:
            self.reaching[block] = graph.join([self._entries[level], here])
        else:
            entry = self._entries[level] = graph.join([self._entries[_around(level)], here])
            has_merge = flow.is_reachable(self._module.block(level.merge_id))
            self.meetings[level] = level.merge_id if has_merge else self.meetings[_around(level)]
            here = self._laps[level] if level.kind == LOOP else FIXED
            self.reaching[block] = graph.join([entry, here])
        labels = self._targets(block)
        if len(labels) > 1:
            self.decisions[block] = Node(block.terminator)
            here = graph.join([self.decisions[block], here])
        if block.terminator.opcode in (op.RETURN, op.RETURN_VALUE):
            labels, here = [RETURN], graph.gather([here], Node(block.terminator))
        for label in labels:
            self._go(level, label, here)

    def _targets(self, block: Block) -> list[int]:
        terminator = block.terminator
        labels = list(dict.fromkeys(terminator.targets()))
        if len(labels) > 1:
            bits = self._module.constants.bits(terminator.operands[BranchConditional.CONDITION])
            return labels if bits == NOT_CONSTANT else [target_for(self._module, terminator, bits)]
        return labels

    def _go(self, level: Construct, label: int, who: Node) -> None:
        """Some of the invocations in a construct go to a label."""
        link, loop, breakable = self._graph.link, level.loop, level.breakable
        if level is loop and label == level.header.id:
            link(who, self._laps[level])
            return
        is_own = label in (level.merge_id, level.continue_id) if label != RETURN else level.parent is None
        is_outer = (
            label == RETURN
            or (loop is not None and label in (loop.merge_id, loop.continue_id))
            or (breakable is not None and label == breakable.merge_id)
        )
        if is_own:
            link(who, self.choices[label])
        elif is_outer:
            link(who, self._escapes[level][label])
        else:
            link(who, self.choices[label])
            link(who, self._arrivals[label])
        if level is loop and label in (RETURN, level.merge_id):
            link(who, self._continuing(level))

    def _continuing(self, loop: Construct) -> Node:
        return self._laps[loop] if loop.continue_id == loop.header.id else self._arrivals[loop.continue_id]

    def _close(self, construct: Construct) -> None:
        graph, before, after = self._graph, self._arrivals[construct.header.id], self._arrivals[construct.merge_id]
        graph.link(before, after)
        if construct.kind == LOOP:
            graph.link(self._laps[construct], self._continuing(construct))
        for label, who in self._escapes[construct].items():
            graph.link(who, after)
            self._go(_around(construct), label, graph.join([who, before]))


def _around(construct: Construct) -> Construct:
    parent = construct.parent
    assert parent is not None
    return parent.parent if parent.kind == CONTINUE and parent.parent is not None else parent
