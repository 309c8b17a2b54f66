"""Dominator trees, by Lengauer and Tarjan's algorithm with path compression."""

from __future__ import annotations

from typing import Final, final

from spirvane.ir.code import Block

_NONE: Final = -1


def immediate_dominators(successors: list[list[int]], root: int) -> tuple[list[int], list[int]]:
    """The nodes that `root` reaches, in depth-first preorder, and for each the position of its dominator."""
    position = [_NONE] * len(successors)
    nodes: list[int] = []
    parent: list[int] = []
    sources: list[list[int]] = []
    stack = [root, _NONE]
    while stack:
        source = stack.pop()
        node = stack.pop()
        if position[node] != _NONE:
            sources[position[node]].append(source)
            continue
        here = position[node] = len(nodes)
        nodes.append(node)
        parent.append(source)
        sources.append([])
        for successor in reversed(successors[node]):
            stack.append(successor)
            stack.append(here)

    count = len(nodes)
    forest = _Forest(count)
    semi = forest.semi
    dominator = parent.copy()
    waiting = [_NONE] * count  # The head of a chain of the nodes with this semidominator.
    next_waiting = [_NONE] * count
    for node in range(count - 1, 0, -1):
        above = least = parent[node]
        for source in sources[node]:
            least = min(least, semi[forest.lowest(source)])
        semi[node] = least
        next_waiting[node] = waiting[least]
        waiting[least] = node
        forest.ancestor[node] = above
        pending = waiting[above]
        waiting[above] = _NONE
        while pending != _NONE:
            lowest = forest.lowest(pending)
            dominator[pending] = lowest if semi[lowest] < semi[pending] else above
            pending = next_waiting[pending]
    for node in range(1, count):
        if dominator[node] != semi[node]:
            dominator[node] = dominator[dominator[node]]
    return nodes, dominator


@final
class _Forest:
    def __init__(self, count: int) -> None:
        self.semi = list(range(count))
        self.ancestor = [_NONE] * count
        self._best = list(range(count))

    def lowest(self, start: int) -> int:
        """The node with the least semidominator on the way up from `start`, the root aside."""
        ancestor, best = self.ancestor, self._best
        path = []
        node = start
        while ancestor[node] != _NONE and ancestor[ancestor[node]] != _NONE:
            path.append(node)
            node = ancestor[node]
        for node in reversed(path):
            above = ancestor[node]
            if self.semi[best[above]] < self.semi[best[node]]:
                best[node] = best[above]
            ancestor[node] = ancestor[above]
        return best[start]


@final
class DominatorTree:
    """Over the blocks that the root reaches. No other block dominates or is dominated."""

    def __init__(self, blocks: list[Block | None], successors: list[list[int]], root: int) -> None:
        """Nodes are block numbers. A node without a block is a made-up root."""
        nodes, dominator = immediate_dominators(successors, root)
        sizes = [1] * len(nodes)
        for at in range(len(nodes) - 1, 0, -1):
            sizes[dominator[at]] += sizes[at]

        # Number the tree in preorder, so that each subtree is a range.
        self._start = [_NONE] * len(successors)
        self._end = [_NONE] * len(successors)
        self._parents: list[Block | None] = [None] * len(successors)
        self._ordered: list[Block | None] = [None] * len(nodes)
        free = [1] * len(nodes)
        for at, node in enumerate(nodes):
            start = 0
            if at:
                start = free[dominator[at]]
                free[dominator[at]] += sizes[at]
                self._parents[node] = blocks[nodes[dominator[at]]]
            free[at] = start + 1
            self._start[node] = start
            self._end[node] = start + sizes[at]
            self._ordered[start] = blocks[node]

    def contains(self, block: Block) -> bool:
        return block.number < len(self._start) and self._start[block.number] != _NONE

    def dominates(self, upper: Block, lower: Block) -> bool:
        """A block dominates itself."""
        if not (self.contains(upper) and self.contains(lower)):
            return False
        return self._start[upper.number] <= self._start[lower.number] < self._end[upper.number]

    def start(self, block: Block) -> int:
        """The block's position in preorder. It dominates the positions from there up to `end`."""
        return self._start[block.number]

    def end(self, block: Block) -> int:
        return self._end[block.number]

    def parent(self, block: Block) -> Block | None:
        return self._parents[block.number] if block.number < len(self._parents) else None

    def children(self, block: Block) -> list[Block]:
        found = []
        at = self._start[block.number] + 1
        while at < self._end[block.number]:
            child = self._ordered[at]
            assert child is not None
            found.append(child)
            at = self._end[child.number]
        return found

    def preorder(self) -> list[Block]:
        """Each block is followed at once by all that it dominates."""
        return [block for block in self._ordered if block is not None]
