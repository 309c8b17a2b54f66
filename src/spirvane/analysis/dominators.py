"""Dominator trees, by Lengauer and Tarjan's algorithm with path compression."""

from __future__ import annotations

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from spirvane.ir.code import Block

_NONE: Final = -1


def _filled(count: int, value: i64) -> vec[i64]:
    """Unboxed, since lists of large numbers miss the cache at every step."""
    return vec[i64]([value] * count)


@final
class _Search:
    """The nodes that a root reaches. All else names a node by its position in this depth-first preorder."""

    def __init__(self, successors: list[list[Block]], root: int) -> None:
        nodes, parents, sources, earlier = vec[i64](), vec[i64](), vec[i64](), vec[i64]()
        positions = _filled(len(successors), _NONE)
        last_edge = _filled(len(successors), _NONE)
        stack = [root, _NONE]
        while stack:
            source: i64 = stack.pop()
            node: i64 = stack.pop()
            here = positions[node]
            if here != _NONE:
                earlier = append(earlier, last_edge[here])
                last_edge[here] = len(sources)
                sources = append(sources, source)
                continue
            here = len(nodes)
            positions[node] = here
            nodes = append(nodes, node)
            parents = append(parents, source)
            for successor in reversed(successors[node]):
                stack.append(successor.number)
                stack.append(here)
        self.nodes = nodes
        self.parents = parents
        # The other edges into a node form a chain.
        self.last_edge = last_edge
        self.earlier = earlier
        self.sources = sources


def _immediate_dominators(search: _Search) -> vec[i64]:
    count = len(search.nodes)
    forest = _Forest(count)
    semi = forest.semi
    dominator = search.parents[:]
    waiting = _filled(count, _NONE)  # The head of a chain of the nodes with this semidominator.
    next_waiting = _filled(count, _NONE)
    for node in range(count - 1, 0, -1):
        above = least = search.parents[node]
        edge = search.last_edge[node]
        while edge != _NONE:
            least = min(least, semi[forest.lowest(search.sources[edge])])
            edge = search.earlier[edge]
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
    return dominator


@final
class _Forest:
    def __init__(self, count: int) -> None:
        self.semi = vec[i64](range(count))
        self.ancestor = _filled(count, _NONE)
        self._best = self.semi[:]
        self._path = _filled(count, _NONE)

    def lowest(self, start: i64) -> i64:
        """The node with the least semidominator on the way up from `start`, the root aside."""
        ancestor, best, path = self.ancestor, self._best, self._path
        length: i64 = 0
        node = start
        while ancestor[node] != _NONE and ancestor[ancestor[node]] != _NONE:
            path[length] = node
            length += 1
            node = ancestor[node]
        while length:
            length -= 1
            node = path[length]
            above = ancestor[node]
            if self.semi[best[above]] < self.semi[best[node]]:
                best[node] = best[above]
            ancestor[node] = ancestor[above]
        return best[start]


@final
class DominatorTree:
    """Over the blocks that the root reaches. No other block dominates or is dominated."""

    def __init__(self, blocks: list[Block | None], successors: list[list[Block]], root: int) -> None:
        """Both lists go by block number. A root without a block is a made-up one."""
        search = _Search(successors, root)
        nodes, dominator = search.nodes, _immediate_dominators(search)
        count = len(nodes)
        sizes = _filled(count, 1)
        for at in range(count - 1, 0, -1):
            sizes[dominator[at]] += sizes[at]

        # Number the tree in preorder, so that each subtree is a range.
        self._start = _filled(len(successors), _NONE)
        self._end = _filled(len(successors), _NONE)
        self._parents: list[Block | None] = [None] * len(successors)
        self._ordered: list[Block | None] = [None] * count
        free = _filled(count, 1)
        for at in range(count):
            node = nodes[at]
            start: i64 = 0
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
