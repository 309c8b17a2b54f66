"""Write one function's control flow, whatever its shape or depth.

    def f7(cells, at, v8_0):        A block with one predecessor is written where that branches to it.
        b = 0                       Each other block heads a numbered segment, in reverse postorder. A
        for _ in steps:             jump forward sets `b` and falls through; a jump back continues the
            if b == 0: ...          loop. `steps` is shared by all functions, and ends at the limit.
            if b == 1: ...

A function that waits for other invocations, or that heads a long chain of calls, is a generator. It
yields what it waits at, or the generator that it calls, and the scheduler keeps the stack.
"""

from __future__ import annotations

from collections.abc import Callable

from spirvane.analysis.constructs import Construct
from spirvane.analysis.flow import control_flow
from spirvane.grammar import op
from spirvane.grammar.operands import Branch, BranchConditional, FunctionCall, ReturnValue, Switch
from spirvane.interpreter.scalar.writer import Writer, listed
from spirvane.ir.code import Block, Function, Instruction

_DEEPEST_NESTING = 40  # Python allows 100 levels of indentation.
_SEGMENTS_IN_A_ROW = 4


class Halt(Exception):
    """An invocation ends before its entry point returns."""

    def __init__(self, site: Instruction) -> None:
        self.site = site


class OutOfSteps(Halt):
    pass


class FunctionWriter:
    def __init__(
        self,
        writer: Writer,
        function: Function,
        write_instruction: Callable[[Instruction], None],
        waits: bool,
    ) -> None:
        """`waits` tells whether it, or a function that it calls, waits for other invocations."""
        self._writer = writer
        self._module = writer.module
        self._function = function
        self._write_instruction = write_instruction
        self._waits = waits
        self._flow = control_flow(writer.module, function)
        self._heads = self._find_heads()
        self._segments = {head: number for number, head in enumerate(self._heads)}
        self._segment = 0
        self._counts_turns = waits and writer.is_structured  # Of loops, in the positions of invocations.
        order = self._flow.structural_order() if self._counts_turns else self._flow.order()
        self._ranks = {block: rank for rank, block in enumerate(order)} if waits else {}
        self._moves: dict[tuple[int, int], list[tuple[int, int]]] = {}  # For each edge, its (phi, value) pairs.
        self._phi_names: dict[int, list[str]] = {}

    def write(self) -> None:
        writer, function = self._writer, self._function
        writer.site, writer.depth = function.definition, 0
        parameters = [name for parameter in function.parameters() for name in writer.names(parameter.result_id)]
        writer.line(f"def f{function.id}({', '.join(['cells', 'at', *parameters])}):")
        writer.depth = 1
        for parameter in function.parameters():
            writer.take_parameter(parameter)
        for block in self._flow.order():
            for phi in block.phis():
                self._phi_names[phi.result_id] = writer.names(phi.result_id)
                for value, source in phi.incoming():
                    self._moves.setdefault((source, block.id), []).append((phi.result_id, value))
        writer.line("b = 0")
        writer.line("for _ in steps:")
        self._write_segments(0, len(self._heads), 2)
        writer.site, writer.depth = function.definition, 1
        places = [function.definition] + [head.body_end for head in self._heads[1:]]
        writer.line(f"raise OutOfSteps({writer.constant(places)}[b])")

    def _find_heads(self) -> list[Block]:
        flow, heads = self._flow, []
        depths: dict[Block, int] = {}
        for block in flow.order():
            sources = [source for source in flow.predecessors(block) if flow.is_reachable(source)]
            depth = _DEEPEST_NESTING
            if len(sources) == 1:
                branch = sources[0].terminator
                extra = (len(flow.successors(sources[0])) - 1).bit_length()
                is_repeated = branch.opcode == op.BRANCH_CONDITIONAL and not extra
                depth = depth if is_repeated else depths[sources[0]] + extra
            if depth >= _DEEPEST_NESTING:
                heads.append(block)
            depths[block] = depth if depth < _DEEPEST_NESTING else 0
        return heads

    def _write_segments(self, start: int, end: int, depth: int) -> None:
        """Nested tests let a jump skip many segments at once."""
        writer = self._writer
        while end - start > _SEGMENTS_IN_A_ROW:
            middle = (start + end) // 2
            writer.depth = depth
            writer.line(f"if b < {middle}:")
            self._write_segments(start, middle, depth + 1)
            start = middle
        for number in range(start, end):
            writer.depth, self._segment = depth, number
            writer.line(f"if b == {number}:")
            self._write_blocks(self._heads[number], depth + 1)

    def _write_blocks(self, first: Block | None, depth: int) -> None:
        writer, block = self._writer, first
        while block is not None:
            writer.depth = depth
            for count, instruction in enumerate(block.instructions()[:-1]):
                writer.site = instruction
                if self._waits:
                    loop = self._flow.constructs().innermost(block).loop if self._counts_turns else None
                    writer.position = f"{_prefix(loop)} + ({self._ranks[block]}, {count})"
                for probe in writer.probes:
                    probe.before(instruction)
                self._write_instruction(instruction)
                for probe in writer.probes:
                    probe.after(instruction)
            block = self._write_terminator(block, depth)

    def _write_terminator(self, block: Block, depth: int) -> Block | None:
        """Returns the block whose code goes next at this depth, if any."""
        writer, branch = self._writer, block.terminator
        writer.site = branch
        for probe in writer.probes:
            probe.before(branch)
        if branch.opcode == op.BRANCH:
            return self._take_edge(block, branch.operands[Branch.TARGET_LABEL])
        if branch.opcode == op.BRANCH_CONDITIONAL:
            condition = branch.operands[BranchConditional.CONDITION]
            for test, label in zip((f"if {writer.atom(condition)}:", "else:"), branch.targets(), strict=True):
                self._write_arm(block, test, [label], 0, depth)
        elif branch.opcode == op.SWITCH:
            numbers = {label: number for number, label in enumerate(dict.fromkeys(branch.targets()))}
            table = {literal & self._selector_mask(branch): numbers[label] for literal, label in branch.cases()[::-1]}
            writer.line(f"case = {writer.constant(table)}.get({writer.atom(branch.operands[Switch.SELECTOR])}, 0)")
            self._write_cases(block, list(numbers), 0, depth)
        elif branch.opcode == op.RETURN_VALUE:
            value = branch.operands[ReturnValue.VALUE]
            writer.line(f"return {writer.whole(value)}")
        elif branch.opcode == op.RETURN:
            writer.line("return")
        elif branch.opcode in (op.KILL, op.TERMINATE_INVOCATION, op.UNREACHABLE):
            writer.line(f"raise Halt({writer.constant(branch)})")
        else:
            raise writer.refusal()
        return None

    def _selector_mask(self, switch: Instruction) -> int:
        return (1 << self._module.type_of(switch.operands[Switch.SELECTOR]).width) - 1

    def _write_cases(self, block: Block, labels: list[int], first: int, depth: int) -> None:
        if len(labels) == 1:
            self._write_blocks(self._take_edge(block, labels[0]), depth)
        else:
            half = len(labels) // 2
            self._write_arm(block, f"if case < {first + half}:", labels[:half], first, depth)
            self._write_arm(block, "else:", labels[half:], first + half, depth)

    def _write_arm(self, block: Block, test: str, labels: list[int], first: int, depth: int) -> None:
        writer = self._writer
        writer.site, writer.depth = block.terminator, depth
        writer.line(test)
        writer.depth = depth + 1
        self._write_cases(block, labels, first, depth + 1)

    def _take_edge(self, source: Block, label: int) -> Block | None:
        writer, target = self._writer, self._module.block(label)
        for probe in writer.probes:
            probe.at_edge(source, label)
        names, atoms = [], []
        for phi, value in self._moves.get((source.id, label), []):
            names += self._phi_names[phi]
            atoms += arguments_of(writer, value)
        if names:
            writer.line(f"{', '.join(names)} = {', '.join(atoms)}")
        number = self._segments.get(target)
        is_backward = number is not None and number <= self._segment
        if self._counts_turns and target.is_loop_header:
            # A position holds the count of each loop around it, so that later iterations sort later.
            loop = self._flow.constructs().innermost(target)
            outer = _prefix(None if loop.parent is None else loop.parent.loop)
            count = f"{_prefix(loop)}[-1] + 1" if is_backward else "0"
            writer.line(f"{_prefix(loop)} = {outer} + ({self._ranks[target]}, {count})")
        if number is None:
            return target
        writer.line(f"b = {number}; continue" if is_backward else f"b = {number}")
        return None


def _prefix(loop: Construct | None) -> str:
    return "at" if loop is None else f"at{loop.header.id}"


def arguments_of(writer: Writer, value: int) -> list[str]:
    """What to assign to the names of a parameter or a phi."""
    return writer.atoms(value) if writer.is_small(value) else [writer.whole(value)]


def write_call(writer: Writer, call: Instruction, is_generator: bool, waits: bool) -> None:
    arguments = [atom for value in call.operands[FunctionCall.ARGUMENTS :] for atom in arguments_of(writer, value)]
    callee = call.operands[FunctionCall.FUNCTION]
    text = f"f{callee}({listed(['cells', writer.position if waits else 'at', *arguments])[1:-1]})"
    text = f"yield {text}" if is_generator else text
    if writer.module.types.get(call.type_id).is_void:
        writer.line(text)
    else:
        writer.define(call.result_id, text)
