"""How far each value of a module, and the fact of getting to each instruction, can differ between invocations.

Local variables are followed cell by cell and point by point, as if they were values. A private variable has one level
for each cell. Functions are visited once, callees first: the results of a call follow only that call's arguments, and
the code of a function has the worst level of all its calls. Needs structured control flow.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from spirvane.analysis.bit_sets import members
from spirvane.analysis.calls import CallGraph
from spirvane.analysis.cells import Cells, Place, bound_parameters
from spirvane.analysis.constructs import Construct
from spirvane.analysis.debug import is_debug
from spirvane.analysis.divergence.graph import (
    AT_MOST,
    FIXED,
    PER_INVOCATION,
    Graph,
    Node,
    into_callee,
    into_global,
    out_of_callee,
)
from spirvane.analysis.divergence.paths import RETURN, Paths
from spirvane.analysis.divergence.sources import Sources
from spirvane.analysis.flow import control_flow
from spirvane.analysis.linkage import is_linked
from spirvane.grammar import op
from spirvane.grammar.operands import (
    BranchConditional,
    CompositeExtract,
    CompositeInsert,
    CopyMemory,
    FunctionCall,
    Load,
    Store,
)
from spirvane.ir.code import Block, Function, Instruction
from spirvane.ir.module import Module

Cell = tuple[Instruction, int]  # A root, and a number within it.


class Divergence:
    """With `trusts_memory`, invocations that read one address of a buffer or of workgroup memory get one value.

    That is what a shader's author means if it is to have no races, but it is not enough for changing the code.
    """

    def __init__(self, module: Module, calls: CallGraph, cells: Cells, trusts_memory: bool) -> None:
        self.module = module
        self.cells = cells
        self.sources = Sources(module, trusts_memory)
        self.graph = Graph()
        self.values: dict[int, Node] = {}
        self.globals: dict[Cell, Node] = defaultdict(Node)
        self.bodies: dict[Function, _Body] = {}
        recursive = calls.reaching_recursion()
        for function in calls.bottom_up(calls.functions):
            if not function.is_declaration:
                has_unseen_calls = function in recursive or (is_linked(module, function.id) and not trusts_memory)
                self.bodies[function] = _Body(self, function, has_unseen_calls)
                self.graph.settle()

    def of_value(self, value: int, block: Block) -> Node:
        """Among the invocations that run the block together. A value that was added since may differ in any way."""
        body = self.bodies[block.function]
        if value not in self.values and self.module.definition(value).owner is not None:
            return self.graph.seed(Node(), PER_INVOCATION)
        node = body.seen_from(self.values.get(value, FIXED), body.paths.level(block).loop)
        self.graph.settle()
        return node

    def of_flow(self, block: Block) -> Node:
        """Whether the block runs, among the invocations that have not ended."""
        return self.bodies[block.function].paths.reaching.get(block, FIXED)

    def of_survival(self, instruction: Instruction) -> Node:
        """Whether a discard or the like has ended the invocation by then. Being demoted to a helper does not."""
        return self.bodies[instruction.block.function].survivals.get(instruction, FIXED)


class _Body:
    """The nodes of one function."""

    def __init__(self, program: Divergence, function: Function, has_unseen_calls: bool) -> None:
        self._program = program
        self._module, self._graph, self._cells = program.module, program.graph, program.cells
        self._flow = control_flow(self._module, function)
        self._parts: dict[int, list[Node]] = {}  # Of the composite values that are known cell by cell.
        self._held: dict[Cell, Node] = {}  # What local memory holds at the point that the walk has come to.
        self._undoing: list[tuple[Cell, Node]] = []
        self._loop: Construct | None = None

        self.inputs = [Node()]  # Whether it is called; then each parameter, and the cells that it points to.
        self.result = Node()
        self.outputs: dict[Cell, Node] = {}  # What it leaves in the cells of its parameters that it may write.
        self.survivals: dict[Instruction, Node] = {}
        self.survival_at: dict[int, Node] = defaultdict(Node)  # By label, or RETURN.
        self.paths = Paths(self._module, self._graph, self._flow, self.inputs[0])
        for parameter in function.parameters():
            self._add_parameter(parameter)
        for position, node in enumerate(self.inputs):
            self._graph.mark_input(node, position)
            self._graph.seed(node, PER_INVOCATION if has_unseen_calls else 0)
        self._joins = self._place_joins()
        self._walk()

    def seen_from(self, node: Node, loop: Construct | None) -> Node:
        """Invocations that leave a loop in different laps take different values out of it."""
        leaving = self.paths.leaving(node.loop, loop)
        return node if leaving is FIXED else self._graph.gather([node, leaving], Node(loop=loop))

    def _add_parameter(self, parameter: Instruction) -> None:
        node = self._program.values[parameter.result_id] = Node()
        self.inputs.append(node)
        place = self._cells.place(parameter.result_id)
        for number in [] if place is None else place.span.cells:
            node = self._held[parameter, number] = Node()
            self.inputs.append(node)

    def _place_joins(self) -> dict[Block, dict[Cell, Node]]:
        """Where each cell would have a phi: the iterated dominance frontier of the blocks that write it."""
        writers: dict[Cell, dict[Block, None]] = defaultdict(dict)
        for block in self._flow.order():
            for instruction in block.instructions():
                for place, bits in self._cells.writes(instruction):
                    for number in members(bits) if place.root.owner is not None else []:
                        writers[place.root, number][block] = None
        alike: dict[tuple[Block, ...], list[Cell]] = defaultdict(list)
        for cell, blocks in writers.items():
            alike[tuple(blocks)].append(cell)
            if cell[0].opcode == op.FUNCTION_PARAMETER:
                self.outputs[cell] = Node()
        joins: dict[Block, dict[Cell, Node]] = defaultdict(dict)
        for writing, cells in alike.items():
            pending = list(writing)
            while pending:
                for join in self._flow.frontier(pending.pop()):
                    if cells[0] not in joins[join]:
                        joins[join].update({cell: Node(loop=self.paths.level(join).loop) for cell in cells})
                        pending.append(join)
        return joins

    def _walk(self) -> None:
        tree, order = self._flow.dominators(), self._flow.order()
        for block in order:
            phis = {phi.result_id: Node(loop=self.paths.level(block).loop) for phi in block.phis()}
            self._program.values.update(phis)
            ways = [one for one in self._flow.predecessors(block) if tree.contains(one)]
            if sum(not tree.dominates(block, way) for way in ways) > 1:
                for node in [*phis.values(), *self._joins[block].values()]:
                    self._graph.link(self.paths.choices[block.id], node)
        if sum(block.terminator.opcode in (op.RETURN, op.RETURN_VALUE) for block in order) > 1:
            for node in [self.result, *self.outputs.values()]:
                self._graph.link(self.paths.choices[RETURN], node)
        incoming: dict[int, list[tuple[int, int]]] = defaultdict(list)  # By predecessor: each phi with its value.
        for phi in [phi for block in order for phi in block.phis()]:
            for value, label in phi.incoming():
                incoming[label].append((phi.result_id, value))

        open_blocks: list[tuple[Block, int]] = []
        for block in tree.preorder():
            while open_blocks and not tree.dominates(open_blocks[-1][0], block):
                mark = open_blocks.pop()[1]
                self._held.update(reversed(self._undoing[mark:]))
                del self._undoing[mark:]
            open_blocks.append((block, len(self._undoing)))
            self._visit(block)
            for phi_id, value in incoming[block.id]:
                self._hand_on(self._program.values.get(value, FIXED), self._program.values[phi_id])

    def _visit(self, block: Block) -> None:
        graph, self._loop = self._graph, self.paths.level(block).loop
        for cell, node in self._joins[block].items():
            self._hold(cell, node)
        survival = self.survival_at[block.id]
        for instruction in block.instructions():
            self.survivals[instruction] = survival
            if instruction.opcode == op.FUNCTION_CALL:
                survival = graph.join([survival, self._call(instruction, survival)])
            elif instruction.opcode != op.PHI and not is_debug(self._module, instruction):
                _HANDLERS.get(instruction.opcode, _Body._compute)(self, instruction)

        terminator = block.terminator
        if block in self.paths.decisions:
            graph.link(self._value(terminator.operands[BranchConditional.CONDITION]), self.paths.decisions[block])
        for successor in self._flow.successors(block):
            graph.link(survival, self.survival_at[successor.id])
            for cell, node in self._joins[successor].items():
                self._hand_on(self._held.get(cell, FIXED), node)
        if terminator.opcode in (op.RETURN, op.RETURN_VALUE):
            graph.link(survival, self.survival_at[RETURN])
            for value in terminator.ids():
                self._hand_on(self._value(value), self.result)
            for cell, node in self.outputs.items():
                self._hand_on(self._held.get(cell, FIXED), node)
        elif not terminator.targets() and terminator.opcode != op.UNREACHABLE:
            ending = graph.gather([self.paths.reaching[block]], Node(terminator))
            graph.gather([ending, survival], self.survival_at[self.paths.meetings[self.paths.level(block)]])

    def _hand_on(self, source: Node, target: Node) -> None:
        self._graph.link(self.seen_from(source, target.loop), target)

    def _holding(self, cell: Cell) -> Node:
        return self.seen_from(self._held.get(cell, FIXED), self._loop)

    def _hold(self, cell: Cell, node: Node) -> None:
        self._undoing.append((cell, self._held.get(cell, FIXED)))
        self._held[cell] = node

    # Values

    def _value(self, value: int) -> Node:
        return self.seen_from(self._program.values.get(value, FIXED), self._loop)

    def _parts_of(self, value: int) -> list[Node]:
        if value in self._parts:
            return [self.seen_from(part, self._loop) for part in self._parts[value]]
        return [self._value(value)] * self._cells.count(self._module.type_of(value))

    def _join(self, nodes: list[Node]) -> Node:
        return self._graph.join(nodes, self._loop)

    def _define(self, instruction: Instruction, parts: list[Node]) -> None:
        """From a node for each of its cells, or else from any number that all of it depends on."""
        value, whole = instruction.result_id, self._join(parts)
        promised = self._program.sources.promised(value)
        if promised < PER_INVOCATION:
            whole = self._graph.gather([whole], Node(loop=self._loop), promised)
        elif len(parts) == self._cells.count(self._module.type_of(value)) > 1:
            self._parts[value] = parts
        self._program.values[value] = whole

    def _compute(self, instruction: Instruction) -> None:
        if not instruction.result_id and not self._cells.writes(instruction):
            return
        operands = [self._value(operand) for operand in instruction.ids()]
        least, greatest = self._program.sources.computed(instruction)
        is_local = self._module.extended_set(instruction).is_glsl and bool(self._cells.writes(instruction))
        if (least, greatest) == (0, PER_INVOCATION) or is_local:
            node = self._join(operands)
        else:
            node = self._graph.gather(operands, self._graph.seed(Node(instruction, self._loop), least), greatest)
        if instruction.result_id:
            self._define(instruction, [node])
        for place, _ in self._cells.writes(instruction):
            self._write(instruction, Place(place.root, place.span._replace(is_exact=False)), [node])

    def _construct(self, instruction: Instruction) -> None:
        self._define(instruction, [part for operand in instruction.ids() for part in self._parts_of(operand)])

    def _extract(self, instruction: Instruction) -> None:
        whole = instruction.operands[CompositeExtract.COMPOSITE]
        span = self._cells.part(self._module.type_of(whole), instruction.operands[CompositeExtract.INDEXES :])
        self._define(instruction, self._parts_of(whole)[span.first : span.first + span.length])

    def _insert(self, instruction: Instruction) -> None:
        whole, part = instruction.operands[CompositeInsert.COMPOSITE], instruction.operands[CompositeInsert.OBJECT]
        span = self._cells.part(self._module.type_of(whole), instruction.operands[CompositeInsert.INDEXES :])
        parts = self._parts_of(whole)
        inserted = self._parts_of(part) if span.is_exact else [self._join([parts[span.first], self._value(part)])]
        parts[span.first : span.first + span.length] = inserted
        self._define(instruction, parts)

    def _shuffle(self, instruction: Instruction) -> None:
        first, second, *picks = instruction.operands
        lanes = self._parts_of(first) + self._parts_of(second)
        self._define(instruction, [lanes[pick] if pick < len(lanes) else FIXED for pick in picks])

    # Memory

    def _read(self, instruction: Instruction, pointer: int) -> list[Node]:
        """A node for each cell that the pointer's type has."""
        place, address = self._cells.place(pointer), self._value(pointer)
        if place is None or self._program.sources.is_shared(place.root):
            levels = self._program.sources.loaded(pointer)
            parts = [self._graph.seed(Node(instruction, self._loop), level) if level else FIXED for level in levels]
        elif place.root.owner is None:
            parts = [self._program.globals[place.root, number] for number in place.span.cells]
        else:
            parts = [self._holding((place.root, number)) for number in place.span.cells]
        count = self._cells.count(self._module.type_of(pointer).element)
        if len(parts) != count or (place is not None and not place.span.is_exact):
            return [self._join([*parts, address])] * count
        return [self._join([part, address]) for part in parts]

    def _write(self, instruction: Instruction, place: Place, parts: list[Node], bits: int = -1) -> None:
        """With an exact place there is a node for each cell, and only those in `bits` are written."""
        root, span = place
        whole = FIXED if span.is_exact else self._join(parts)
        for number in members(span.bits & bits):
            node = parts[number - span.first] if span.is_exact else whole
            if root.owner is None:
                written = self._graph.gather([node, self.paths.reaching[instruction.block]], Node(instruction))
                self._graph.link(written, self._program.globals[root, number], into_global)
            elif span.is_exact:
                self._hold((root, number), node)
            else:
                self._hold((root, number), self._join([node, self._holding((root, number))]))

    def _write_through(self, instruction: Instruction, pointer: int, parts: list[Node], bits: int = -1) -> None:
        place = self._cells.place(pointer)
        if place is not None:
            self._write(instruction, place, parts if place.span.is_exact else [*parts, self._value(pointer)], bits)

    def _load(self, load: Instruction) -> None:
        self._define(load, self._read(load, load.operands[Load.POINTER]))

    def _store(self, store: Instruction) -> None:
        self._write_through(store, store.operands[Store.POINTER], self._parts_of(store.operands[Store.OBJECT]))

    def _copy(self, copy: Instruction) -> None:
        self._write_through(copy, copy.operands[CopyMemory.TARGET], self._read(copy, copy.operands[CopyMemory.SOURCE]))

    # Calls

    def _call(self, call: Instruction, survival: Node) -> Node:
        """Returns whether it ends the invocation."""
        graph, function = self._graph, self._module.function(call.operands[FunctionCall.FUNCTION])
        callee = self._program.bodies.get(function)
        if callee is None:
            self._define(call, [graph.seed(Node(call), PER_INVOCATION)])
            return FIXED
        given = [self.paths.reaching[call.block]]
        for parameter, argument in bound_parameters(self._module, call):
            given.append(self._value(argument))
            if self._cells.place(parameter.result_id) is not None:
                given += self._read(call, argument)
        for source, target in zip(
            [*given, survival], [*callee.inputs, callee.survival_at[function.entry.id]], strict=True
        ):
            if source is not FIXED:
                graph.link(graph.gather([source], Node(call)), target, into_callee)

        back = partial(self._returned, given)
        self._define(call, [back(callee.result)])
        for parameter, argument in bound_parameters(self._module, call):
            place, inner = self._cells.place(argument), self._cells.place(parameter.result_id)
            if place is None or inner is None:
                continue
            written = [number for number in inner.span.cells if (parameter, number) in callee.outputs]
            parts = [back(callee.outputs[parameter, at]) if at in written else FIXED for at in inner.span.cells]
            bits = sum(1 << number for number in written) << place.span.first if place.span.is_exact else -1
            if written:
                self._write_through(call, argument, parts, bits)
        return back(callee.survival_at[RETURN])

    def _returned(self, given: list[Node], output: Node) -> Node:
        node = Node(loop=self._loop)
        self._graph.link(output, node, out_of_callee)
        for position, source in enumerate(given):
            if level := output.follows(position):
                self._graph.link(source, node, AT_MOST[level])
        return node


_HANDLERS: dict[int, Callable[[_Body, Instruction], None]] = {
    op.LOAD: _Body._load,
    op.STORE: _Body._store,
    op.COPY_MEMORY: _Body._copy,
    op.COMPOSITE_CONSTRUCT: _Body._construct,
    op.COPY_OBJECT: _Body._construct,
    op.COMPOSITE_EXTRACT: _Body._extract,
    op.COMPOSITE_INSERT: _Body._insert,
    op.VECTOR_SHUFFLE: _Body._shuffle,
}
