"""Execute an entry point once, with its calls inline and its states joined wherever branches meet.

A loop is unrolled for as long as the bounds allow. After that it is cut off, or handed to induction.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from itertools import count
from typing import Any, Final, NamedTuple, final

from spirvane.analysis.variables import initializer_of
from spirvane.grammar import op
from spirvane.grammar.operands import Branch, FunctionCall, Switch
from spirvane.ir.code import NO_ID, Block, Function, Instruction
from spirvane.prover import givens
from spirvane.prover.declarations import Declarations, is_address
from spirvane.prover.induction import Induction
from spirvane.prover.instructions import execute
from spirvane.prover.logic import Term, Undecided
from spirvane.prover.machine import Machine, refusal
from spirvane.prover.paths import Path, State, join
from spirvane.prover.shapes import Shape
from spirvane.prover.traces import Trace
from spirvane.prover.values import Scalar, Value
from spirvane.prover.world import World

# It yields the tasks that must be done before it goes on, so that no nesting takes Python's stack.
Task = Iterator[Any]

END: Final = "end"
_RETURN: Final = NO_ID  # Stands for the label that returns go to, and for the id of what they carry.


class Bounds(NamedTuple):
    """How many times a loop's back edge is followed."""

    counted: int  # While each iteration decides on known values not to leave.
    other: int


@final
class _Frame:
    def __init__(self, shape: Shape, site: int) -> None:
        self.shape = shape
        self.site = site  # A number for the chain of calls.
        self.waiting: dict[int, list[State]] = {}  # By the label that they have branched to.
        self.has_decided = False


@final
class Execution:
    def __init__(
        self, world: World, side: Declarations, reference: Trace | None, bounds: Bounds, induction: Induction | None
    ) -> None:
        self._machine = Machine(world, side, reference, givens.declare, givens.start)
        self._terms = world.terms
        self._bounds = bounds
        self._induction = induction
        self._shapes: dict[Function, Shape] = {}
        self._running: set[Function] = set()

    def run(self) -> Trace:
        machine = self._machine
        machine.trace.size = givens.workgroup_size(machine)
        tasks = [self._entry_point()]
        while tasks:
            if (task := next(tasks[-1], None)) is None:
                tasks.pop()
            else:
                tasks.append(task)
        return machine.trace

    def _entry_point(self) -> Task:
        machine, returns = self._machine, list[State]()
        side = machine.side
        yield self._function(machine.module.function(side.entry.function_id), machine.world.number(side), returns)
        if not returns:
            return
        machine.state = state = returns[0]
        outputs: dict[Hashable, Scalar] = {}
        for key in side.outputs:
            variable = machine.module.definition(key)
            if key in state.cells or initializer_of(variable):
                for wire, scalar in zip(side.wires(variable), machine.cells(key), strict=True):
                    if wire in outputs:
                        raise Undecided("two outputs are at one place")
                    value, undefined = state.path.narrow(scalar)
                    outputs[wire] = Scalar(self._terms.quiet(value) if wire.is_float else value, undefined)
                    if initializer_of(variable):
                        machine.trace.note_output(wire)
        machine.event(END, "the end", outputs, machine.trace.memory.everything(), is_final=True)

    def _function(self, function: Function, site: int, returns: list[State]) -> Task:
        """Adds the state after it to `returns`, unless it never comes back."""
        machine = self._machine
        if function.is_declaration or function in self._running:
            raise Undecided(
                f"a function that {'has no body' if function.is_declaration else 'calls itself'} is not modelled"
            )
        if function not in self._shapes:
            self._shapes[function] = Shape(machine.module, function)
        frame = _Frame(self._shapes[function], site)
        frame.waiting[function.entry.id] = [machine.state._replace(carried={})]
        self._running.add(function)
        yield self._body(frame, None)
        self._running.remove(function)
        states = frame.waiting.pop(_RETURN, [])
        if frame.waiting:
            raise Undecided("control flow that is not structured is not modelled")
        for state in states:
            for variable in function.variables():
                state.cells.pop(variable.result_id, None)
        returns += [self._join(states)] if states else []

    def _join(self, states: list[State]) -> State:
        return join(self._terms, states, self._machine.initial)

    def _body(self, frame: _Frame, header: Block | None) -> Task:
        machine = self._machine
        self._terms.spend(len(frame.shape.bodies[header]) // 8)
        for block in frame.shape.bodies[header]:
            if block.id not in frame.waiting:
                continue
            if block is not header and block in frame.shape.bodies:
                yield self._loop(frame, block)
                continue
            machine.state = self._join(frame.waiting.pop(block.id))
            machine.values.update(machine.state.carried)
            *code, terminator = block.instructions()
            for instruction in code:
                self._terms.spend(4)
                if instruction.opcode != op.FUNCTION_CALL:
                    value = execute(machine, instruction)
                else:
                    returns: list[State] = []
                    yield self._call(frame, instruction, returns)
                    if not returns:
                        break
                    machine.state, value = returns[0], returns[0].carried.get(_RETURN)
                if value is not None:
                    machine.values[instruction.result_id] = value
            else:
                self._leave(frame, block, terminator)

    def _call(self, frame: _Frame, call: Instruction, returns: list[State]) -> Task:
        machine = self._machine
        callee = machine.module.function(call.operands[FunctionCall.FUNCTION])
        for parameter, argument in zip(callee.parameters(), call.operands[FunctionCall.ARGUMENTS :], strict=True):
            machine.values[parameter.result_id] = machine.value(argument)
        return self._function(callee, machine.world.number((frame.site, call.result_id)), returns)

    def _loop(self, frame: _Frame, header: Block) -> Task:
        machine, induction, had_decided = self._machine, self._induction, frame.has_decided
        site = machine.world.number((frame.site, header.id))
        frame.has_decided = False
        for iteration in count():
            if header.id not in frame.waiting:
                break
            machine.state = self._join(frame.waiting.pop(header.id))
            is_over = iteration > (self._bounds.counted if frame.has_decided else self._bounds.other)
            is_inductive = induction is not None and (is_over or induction.has(site))
            if (is_over or is_inductive) and machine.world.never(machine.state.path.condition):
                break
            if induction is not None and is_inductive:
                visit = induction.enter(machine, site, frame.has_decided)
                frame.waiting[header.id] = [machine.state]
                yield self._body(frame, header)
                again = frame.waiting.pop(header.id, [])
                induction.leave(machine, visit, self._join(again) if again else None)
            elif is_over:
                machine.trace.is_cut = self._terms.either(machine.trace.is_cut, machine.state.path.condition)
                machine.trace.bound = min(machine.trace.bound or iteration, iteration)
            else:
                frame.waiting[header.id], frame.has_decided = [machine.state], False
                yield self._body(frame, header)
        frame.has_decided = had_decided

    def _leave(self, frame: _Frame, block: Block, terminator: Instruction) -> None:
        machine, opcode = self._machine, terminator.opcode
        if opcode == op.BRANCH:
            self._go(frame, block, terminator.operands[Branch.TARGET_LABEL], machine.state.path)
        elif opcode in (op.BRANCH_CONDITIONAL, op.SWITCH):
            self._branch(frame, block, terminator)
        elif opcode in (op.RETURN, op.RETURN_VALUE):
            carried = {_RETURN: self._carry(*terminator.operands)} if terminator.operands else {}
            frame.waiting.setdefault(_RETURN, []).append(machine.state._replace(carried=carried))
        elif opcode in (op.KILL, op.TERMINATE_INVOCATION):
            machine.event(opcode, terminator.info.name, {}, machine.trace.memory.everything(), is_final=True)
        elif opcode == op.UNREACHABLE:
            machine.fault(self._terms.true, "reaching OpUnreachable")
        else:
            raise refusal(machine, terminator)

    def _branch(self, frame: _Frame, block: Block, terminator: Instruction) -> None:
        machine, terms, selector = self._machine, self._terms, terminator.operands[Switch.SELECTOR]
        value, undefined = machine.scalar(selector)
        machine.fault(undefined, "a branch on an undefined value")
        is_decided = value.is_constant and machine.module.definition(selector).in_block
        frame.has_decided |= is_decided and not frame.shape.exits.isdisjoint(terminator.targets())
        cases: dict[int, Term] = {}
        if terminator.opcode == op.SWITCH:
            last = terminator.operands[Switch.DEFAULT]
            for literal, label in terminator.cases():
                is_hit = terms.equal(value, terms.integer(literal, value.width))
                cases[label] = terms.either(cases.get(label, terms.false), is_hit)
        else:
            label, last = terminator.targets()
            cases[label] = value
        cases = {label: condition for label, condition in cases.items() if label != last} | {last: terms.true}
        path, state = machine.state.path, machine.state
        for label, condition in cases.items():
            condition = path.decide(condition)
            if condition is not terms.false:
                machine.state = state._replace(cells=dict(state.cells))
                terms.spend(len(state.cells) // 32)
                self._go(frame, block, label, path.where(condition))
            if condition is terms.true:
                break
            path = path.where(terms.invert(condition))

    def _go(self, frame: _Frame, block: Block, label: int, path: Path) -> None:
        machine = self._machine
        if path.condition is self._terms.false:
            return
        machine.state = machine.state._replace(path=path)
        carried = {phi.result_id: self._carry(sources[block.id]) for phi, sources in frame.shape.phis[label]}
        carried |= {value: self._carry(value) for value in frame.shape.leaving.get(label, ())}
        frame.waiting.setdefault(label, []).append(machine.state._replace(carried=carried))

    def _carry(self, key: int) -> Value:
        machine = self._machine
        value = machine.value(key)
        return machine.scalars(key) if isinstance(value, list) or is_address(machine.module.type_of(key)) else value
