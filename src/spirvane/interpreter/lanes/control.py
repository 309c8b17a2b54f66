"""Build the graph of an entry point: its blocks in order, with those of each callee in place of the call."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from spirvane.analysis.capabilities import has_capability
from spirvane.analysis.flow import control_flow
from spirvane.grammar import op
from spirvane.grammar.enums import Capability
from spirvane.grammar.operands import BranchConditional, FunctionCall, ReturnValue, Switch
from spirvane.interpreter.lanes import atomics, collectives, computing, images, pointers, stages
from spirvane.interpreter.lanes.builder import Builder
from spirvane.interpreter.lanes.columns import Causes, Column
from spirvane.interpreter.lanes.graph import Declined, Graph, Node
from spirvane.interpreter.lanes.machine import Machine
from spirvane.interpreter.scalar.program import WITHOUT_EFFECT, Program
from spirvane.interpreter.scalar.stages import Interface
from spirvane.ir.code import Block, Function, Instruction

_MOST_ATTEMPTS = 4  # The first finds the variables that are indexed while running, and nearly always all of them.
_PRINTF = "NonSemantic.DebugPrintf"


def _is_helper(builder: Builder, instruction: Instruction) -> None:
    builder.define(instruction.result_id, builder.compute(lambda machine: [machine.are_helpers()], [], 1))


_BUILDERS: dict[int, Callable[[Builder, Instruction], None]] = {
    **computing.BUILDERS,
    **pointers.BUILDERS,
    **atomics.BUILDERS,
    **collectives.BUILDERS,
    **images.BUILDERS,
    op.IS_HELPER_INVOCATION_EXT: _is_helper,
}


def build_graph(program: Program, interface: Interface, has_outputs: bool) -> tuple[Graph, Causes]:
    """Raises Declined. The graph serves any inputs, since only the layout of the interface is used."""
    if not has_capability(program.writer.module, Capability.SHADER):
        raise Declined  # Only shaders must have structured control flow.
    in_tables: set[int] = set()
    for _ in range(_MOST_ATTEMPTS):
        known, builder = len(in_tables), Builder(program, in_tables)
        _Inliner(builder, interface).build(has_outputs)
        if len(in_tables) == known:
            builder.graph.finish()
            return builder.graph, builder.causes
    raise Declined


class _Inliner:
    def __init__(self, builder: Builder, interface: Interface) -> None:
        self._builder = builder
        self._module = builder.module
        self._interface = interface
        self._cells = stages.Cells(builder)

    def build(self, has_outputs: bool) -> None:
        builder, program = self._builder, self._builder.program
        builder.begin(Node())
        for variable in dict.fromkeys([*program.used, *program.cell_offsets]):
            builder.writer.site = self._module.definition(variable)
            pointers.declare(builder, builder.site)
        stages.build_inputs(builder, self._cells, self._interface)
        stack = [self._inline(program.function, 0)]
        while stack:
            call = next(stack[-1], None)
            if call is None:
                stack.pop()
            else:
                stack.append(self._inline(self._enter(call), call.result_id))
        if has_outputs:
            stages.build_outputs(builder, self._cells, self._interface)
        builder.end()

    def _enter(self, call: Instruction) -> Function:
        callee = self._module.function(call.operands[FunctionCall.FUNCTION])
        self._builder.node.calls += 1
        for parameter, argument in zip(callee.parameters(), call.operands[FunctionCall.ARGUMENTS :], strict=True):
            self._builder.copy(parameter.result_id, argument)
        return callee

    def _inline(self, function: Function, result: int) -> Iterator[Instruction]:
        """Goes on in the current node, and yields each call. It leaves open the node in which the caller goes on."""
        builder, flow = self._builder, control_flow(self._module, function)
        blocks = [block for block in flow.structural_order() if flow.is_reachable(block)]
        returned = self._module.types.get(function.definition.type_id)
        nodes, after = {block.id: Node() for block in blocks}, Node()
        answer = [] if returned.is_void else builder.fresh(len(builder.leaves(returned)))
        phis, moves = self._phis(blocks)
        is_open = True
        for at, block in enumerate(blocks):
            if not is_open:
                builder.begin(nodes[block.id])
                builder.node.is_loop = block.is_loop_header
            for phi in block.phis():
                builder.define(phi.result_id, builder.read(phis[phi.result_id]))
            for instruction in block.instructions():
                builder.writer.site = instruction
                builder.spend(1)
                if instruction.opcode == op.FUNCTION_CALL:
                    yield instruction
                elif instruction is not block.terminator:
                    self._build(instruction)
            for phi_id, value in moves.get(block.id, []):  # No other block that it may lead to reads the cells.
                builder.write(phis[phi_id], builder.value(value))
            branch, following = block.terminator, blocks[at + 1 : at + 2]
            if branch.opcode == op.RETURN_VALUE:
                builder.write(answer, builder.value(branch.operands[ReturnValue.VALUE]))
            if branch.opcode in (op.RETURN, op.RETURN_VALUE):
                is_open = not following and not after.is_reached
                after.is_reached = True
            else:
                is_next = branch.opcode == op.BRANCH and following == flow.successors(block)
                is_open = is_next and len(flow.predecessors(following[0])) == 1 and not following[0].is_loop_header
            if not is_open:
                self._end(branch, nodes, after)
        if not is_open:
            builder.begin(after)
        builder.define(result, builder.read(answer))

    def _phis(self, blocks: list[Block]) -> tuple[dict[int, list[int]], dict[int, list[tuple[int, int]]]]:
        """The cells of each phi, and for each block the phis that it gives a value."""
        cells: dict[int, list[int]] = {}
        moves: dict[int, list[tuple[int, int]]] = {}
        for phi in (phi for block in blocks for phi in block.phis()):
            cells[phi.result_id] = self._builder.fresh(len(self._builder.leaves(self._module.type_of(phi.result_id))))
            for value, source in phi.incoming():
                moves.setdefault(source, []).append((phi.result_id, value))
        return cells, moves

    def _build(self, instruction: Instruction) -> None:
        builder, imported = self._builder, self._module.extended_set(instruction)
        if imported.name == _PRINTF:
            raise Declined
        if instruction.opcode == op.DEMOTE_TO_HELPER_INVOCATION:
            builder.effect(_demote)
            for pointer in map(self._cells.pointer, builder.program.helper_cells):
                pointers.store(builder, pointer, [builder.literal(True, pointer.layout.type)])
        elif instruction.opcode not in WITHOUT_EFFECT and not imported.is_non_semantic and not imported.is_debug_info:
            _BUILDERS.get(instruction.opcode, computing.build_operation)(builder, instruction)

    def _end(self, branch: Instruction, nodes: dict[int, Node], after: Node) -> None:
        builder, node = self._builder, self._builder.node
        labels = list(dict.fromkeys(branch.targets()))
        if branch.opcode in (op.RETURN, op.RETURN_VALUE):
            builder.end(after)
            return
        if branch.opcode == op.BRANCH_CONDITIONAL:
            [node.selector], labels = (
                builder.value(branch.operands[BranchConditional.CONDITION]),
                branch.targets()[::-1],
            )
        elif branch.opcode == op.SWITCH:
            selector = branch.operands[Switch.SELECTOR]
            mask, numbers = (1 << self._module.type_of(selector).width) - 1, {at: n for n, at in enumerate(labels)}
            [node.selector] = builder.value(selector)
            node.cases = {literal & mask: numbers[label] for literal, label in branch.cases()[::-1]} or {0: 0}
        elif branch.opcode in (op.KILL, op.TERMINATE_INVOCATION):
            builder.effect(lambda machine: stages.end_lanes(machine, True))
        elif branch.opcode == op.UNREACHABLE:
            builder.effect(partial(_report_unreachable, branch))
        elif branch.opcode != op.BRANCH:
            raise Declined
        builder.end(*(nodes[label] for label in labels))


def _demote(machine: Machine) -> Sequence[Column]:
    machine.helpers = machine.marked(machine.helpers)
    return ()


def _report_unreachable(site: Instruction, machine: Machine) -> Sequence[Column]:
    machine.report("unreachable", site, np.ones(1, bool))
    return ()
