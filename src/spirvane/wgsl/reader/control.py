"""Turn a function's blocks into nested regions, and its phis into variables.

Each frame fills one region with a chain of blocks. A construct pushes frames for its parts, and the
frame below goes on at the merge block. A block that several branches reach, though it is no merge
block, runs under a flag after the `if` that dominates it.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.flow import control_flow
from spirvane.errors import Unsupported
from spirvane.grammar import op
from spirvane.grammar.operands import Branch, SelectionMerge, Switch
from spirvane.ir.code import NO_ID, Block, Instruction
from spirvane.ir.code import Function as SpirvFunction
from spirvane.wgsl.ir import DEFAULT, Function, Node, Region
from spirvane.wgsl.reader.instructions import InstructionReader, variable_pointer
from spirvane.wgsl.types import BOOL, NOTHING

_PHI: Final = {"Phi": 1}
_NO_CASES: Final[dict[int, Region]] = {}


@final
class _Frame:
    def __init__(self, region: Region, label: int, outer: _Frame | None) -> None:
        self.region = region
        self.label = label  # Where control goes next, or NO_ID when the region is complete.
        self.is_entering = False  # Whether to read that block even if a branch to it is a jump.
        self.joins: list[int] = []  # Blocks to run under their flags before going on, last first.
        self.join_stop = NO_ID
        self.continuing: _Frame | None = None  # Of a loop whose body this is.
        self.is_continuing = False
        self.stop: int = NO_ID if outer is None else outer.stop  # Reached by falling off the region's end.
        self.header: int = NO_ID if outer is None else outer.header  # These three are the innermost loop's.
        self.next_trip: int = NO_ID if outer is None else outer.next_trip
        self.loop_exit: int = NO_ID if outer is None else outer.loop_exit
        self.exit: int = NO_ID if outer is None else outer.exit  # Of the innermost loop or switch.
        self.cases: dict[int, Region] = _NO_CASES if outer is None else outer.cases
        self.case: Region | None = None if outer is None else outer.case


@final
class ControlReader:
    def __init__(self, reader: InstructionReader, source: SpirvFunction, function: Function) -> None:
        self._reader = reader
        self._module = reader.module
        self._function = function
        self._flow = control_flow(reader.module, source)
        self._frames = [_Frame(function.body, source.entry.id, None)]
        self._incoming: dict[int, list[tuple[int, int]]] = {}  # By edge: each phi, and its value.
        self._flags: dict[int, Node] = {}
        self._joins: dict[int, list[int]] = {}  # By dominator.
        self._switches: list[Node] = []
        self._falls_into: dict[Region, Region] = {}

    def read(self) -> None:
        if len(self._flow.blocks) > 1:
            self._survey()
        reader = self._reader
        while self._frames:
            frame = self._frames[-1]
            reader.region = frame.region
            if frame.joins:
                label = frame.joins.pop()
                joined = self._push(reader.nest("if", [reader.load(self._flags[label])])[0], label, frame)
                joined.stop = frame.join_stop
                joined.is_entering = True
            elif frame.label == NO_ID:
                if frame.continuing is not None and frame.region.last_op == "continue":
                    frame.region.nodes.pop()
                self._frames.pop().region.is_closed = True
            else:
                self._advance(frame)
        for switch in self._switches:
            switch.regions = self._in_fallthrough_order(switch.regions)

    def _survey(self) -> None:
        """Make a variable for each phi, and a flag for each block that needs one."""
        flow, reader = self._flow, self._reader
        expected: set[int] = set()
        arrivals: dict[int, int] = {}
        for block in flow.order():
            for phi in block.phis():
                of_type = reader.type_of(phi)
                if of_type.space or of_type.is_handle or self._module.types.get(phi.type_id).is_pointer:
                    raise variable_pointer()
                variable = reader.local(of_type, self._module.annotations.name(phi.result_id))
                variable.attributes = _PHI
                reader.phis[phi.result_id] = variable
                for value, label in phi.incoming():
                    if self._module.definition(value).opcode != op.UNDEF and value != phi.result_id:
                        self._incoming.setdefault(_edge(label, block.id), []).append((phi.result_id, value))
            if arrivals.get(block.id, 0) > 1 and block.id not in expected:
                dominator = flow.dominators().parent(block)
                assert dominator is not None
                self._joins.setdefault(dominator.id, []).append(block.id)
                self._flags[block.id] = reader.local(BOOL, "is_reached")
            merge = block.merge
            if merge is not None:
                expected.update(merge.ids())
                if block.terminator.opcode == op.SWITCH:
                    expected.update(block.terminator.targets())
            for successor in flow.successors(block):
                arrivals[successor.id] = arrivals.get(successor.id, 0) + 1

    def _push(self, region: Region, label: int, outer: _Frame) -> _Frame:
        frame = _Frame(region, label, outer)
        self._frames.append(frame)
        return frame

    def _advance(self, frame: _Frame) -> None:
        label, is_entering = frame.label, frame.is_entering
        frame.label = NO_ID
        frame.is_entering = False
        if not is_entering and self._leave(frame, label):
            return
        block = self._module.block(label)
        if block.previous_block is not None and not self._flow.is_reachable(block):
            return
        merge = block.merge
        if merge is not None and merge.opcode == op.LOOP_MERGE:
            frame = self._open_loop(frame, block, merge)
        instruction: Instruction | None = block.first
        end = block.body_end
        while instruction is not None and instruction is not end:
            if instruction.opcode != op.PHI:
                self._reader.read(instruction)
            instruction = instruction.next
        if merge is None or merge.opcode == op.LOOP_MERGE:
            self._terminate(frame, block, NO_ID)
        else:
            self._terminate(frame, block, merge.operands[SelectionMerge.MERGE_BLOCK])

    def _jump_to(self, frame: _Frame, label: int) -> str:
        """The statement that takes control to a block, if there is one."""
        if label == frame.stop:
            return ""
        if label == frame.exit:
            return "break"
        if label == frame.loop_exit:
            return "break_loop"
        return "continue" if label == frame.next_trip else ""

    def _leave(self, frame: _Frame, label: int) -> bool:
        """If the block is outside the frame's region, build what takes control there."""
        reader = self._reader
        continuing = frame.continuing
        if continuing is not None and label == continuing.label and self._suits_body(frame, label):
            continuing.label = NO_ID
            frame.next_trip = frame.header
            return False
        jump = self._jump_to(frame, label)
        if jump:
            reader.statement(jump, [])
        elif label in self._flags:
            reader.store(self._flags[label], reader.boolean(True))
        elif label in frame.cases and frame.case is not None:
            self._falls_into[frame.case] = frame.cases[label]
            reader.statement("fallthrough", [])
        else:
            return label == frame.stop
        return True

    def _suits_body(self, frame: _Frame, target: int) -> bool:
        """Whether to read a continue construct as the end of the body, where it sees the body's values."""
        sources = self._flow.predecessors(self._module.block(target))
        return len(sources) == 1 and bool(self._module.block(frame.header).phis())

    def _open_loop(self, outer: _Frame, header: Block, merge: Instruction) -> _Frame:
        exit_label, target = merge.operands[0], merge.operands[1]
        outer.label = exit_label
        body_region, continuing_region = self._reader.nest("loop", [])
        continuing = self._push(continuing_region, NO_ID if target == header.id else target, outer)
        body = self._push(body_region, NO_ID, outer)
        for frame in (continuing, body):
            frame.header = header.id
            frame.exit = frame.loop_exit = exit_label
            frame.cases = _NO_CASES
        continuing.is_entering = continuing.is_continuing = True
        continuing.stop = header.id
        continuing.next_trip = body.stop = NO_ID
        body.next_trip = target
        body.continuing = continuing
        self._reader.region = body_region
        return body

    def _terminate(self, frame: _Frame, block: Block, merge: int) -> None:
        reader, terminator = self._reader, block.terminator
        opcode, operands = terminator.opcode, terminator.operands
        if opcode == op.BRANCH:
            self._store_phis(block, operands[Branch.TARGET_LABEL])
            frame.label = operands[Branch.TARGET_LABEL]
        elif opcode in (op.BRANCH_CONDITIONAL, op.SWITCH):
            for label in self._joins.get(block.id, []):
                reader.store(self._flags[label], reader.boolean(False))
                frame.joins.append(label)
            frame.joins.reverse()
            frame.join_stop = merge or frame.stop
            frame.label = merge
            if opcode == op.SWITCH:
                self._switch(frame, block, merge)
            else:
                condition, if_true, if_false = operands[:3]
                self._branch(frame, block, merge, reader.value(condition), [if_true, if_false])
        elif opcode in (op.RETURN, op.RETURN_VALUE):
            reader.statement("return", reader.values(operands))
        elif opcode in (op.KILL, op.TERMINATE_INVOCATION):
            # WGSL's discard only demotes, so the function is left as well. A lowering sees to its callers.
            reader.statement("discard" if self._function.stage else "kill", [])
            result = self._function.result
            reader.statement("return", [] if result is NOTHING else [reader.declarations.zero(result)])
        elif opcode != op.UNREACHABLE:
            raise Unsupported(terminator.info.name, "", "WGSL has nothing like it")

    def _branch(self, frame: _Frame, block: Block, merge: int, condition: Node, targets: list[int]) -> None:
        reader = self._reader
        if targets[0] == targets[1] and not merge:
            self._store_phis(block, targets[0])
            frame.label = targets[0]
            return
        if frame.stop == frame.header and frame.header in targets and not merge:
            self._end_continuing(frame, block, condition, targets)
            return
        if merge in targets:
            self._store_phis(block, merge)
        arms = reader.nest("if", [condition])
        jumps = [self._jump_to(frame, target) for target in targets]
        # Beside a jump, the other way needs no region of its own.
        staying = -1 if merge or frame.joins or not (jumps[0] or jumps[1]) else int(jumps[0] != "")
        if staying >= 0 and jumps[0] == "continue" and jumps[1]:
            staying = 0
        for index in (1, 0):
            reader.region = frame.region if index == staying else arms[index]
            if targets[index] != merge:
                self._store_phis(block, targets[index])
            if index == staying:
                frame.label = targets[index]
            else:
                self._push(arms[index], targets[index], frame).stop = merge or frame.stop

    def _end_continuing(self, frame: _Frame, block: Block, condition: Node, targets: list[int]) -> None:
        reader = self._reader
        if not frame.is_continuing:
            raise Unsupported("a loop's last test inside a selection", "", "add -O, which simplifies control flow")
        if any(_edge(block.id, target) in self._incoming for target in targets):
            for arm, target in zip(reader.nest("if", [condition]), targets, strict=True):
                reader.region = arm
                self._store_phis(block, target)
        reader.region = frame.region
        reader.statement("break_if", [reader.negate(condition) if targets[0] == frame.header else condition])

    def _switch(self, frame: _Frame, block: Block, merge: int) -> None:
        reader, terminator = self._reader, block.terminator
        selector = reader.value(terminator.operands[Switch.SELECTOR])
        cases: dict[int, Region] = {}
        for bits, label in [*terminator.cases(), (DEFAULT, terminator.operands[Switch.DEFAULT])]:
            if label not in cases:
                cases[label] = Region()
            region = cases[label]
            if region.cases is None:
                region.cases = []
                # An edge that is not taken does no harm, as the one that is taken stores to the same phis.
                self._store_phis(block, label)
            region.cases.append(bits)
        switch = reader.statement("switch", [selector])
        switch.regions = list(cases.values())
        self._switches.append(switch)
        for label in reversed(list(cases)):
            case = self._push(cases[label], label, frame)
            case.stop = NO_ID
            case.exit = merge
            case.cases = cases
            case.case = case.region
            case.is_entering = not self._jump_to(case, label)

    def _in_fallthrough_order(self, cases: list[Region]) -> list[Region]:
        fallen_into = {self._falls_into[case] for case in cases if case in self._falls_into}
        ordered = []
        for first in cases:
            case = None if first in fallen_into else first
            while case is not None:
                ordered.append(case)
                case = self._falls_into.get(case)
        return ordered

    def _store_phis(self, source: Block, target: int) -> None:
        """All values are read before any is stored, because one phi may be another's value."""
        pairs = self._incoming.get(_edge(source.id, target))
        if pairs is not None:
            reader = self._reader
            values = [reader.value(value) for _, value in pairs]
            for index, value in enumerate(values):
                reader.store(reader.phis[pairs[index][0]], value)


def _edge(source: int, target: int) -> int:
    return source << 24 | target
