"""Run the invocations of one workgroup, quad or vertex.

Each runs until it has to wait. In a subgroup, those that are furthest behind then go on together,
which reconverges lanes as early as possible. A workgroup barrier opens once nothing else can run.
"""

from __future__ import annotations

from itertools import repeat
from operator import length_hint
from typing import Any

from spirvane.grammar import op
from spirvane.interpreter.scalar.control import Halt, OutOfSteps
from spirvane.interpreter.scalar.monitor import Finding, Invocation, Monitor
from spirvane.interpreter.scalar.program import Program
from spirvane.interpreter.scalar.subgroups import Meeting
from spirvane.semantics.values import UndefinedUse


class Scheduler:
    def __init__(self, program: Program, monitor: Monitor, subgroup_size: int, step_limit: int) -> None:
        self._program = program
        self._monitor = monitor
        self._subgroup_size = subgroup_size
        self._step_limit = step_limit
        self.steps = 0  # Calls and loop iterations, in all the groups so far.

    def run(self, invocations: list[Invocation]) -> bool:
        """Returns False if they reached the step limit, which ends the whole run."""
        allowed = self._step_limit + len(invocations)
        left = self._program.namespace["steps"] = repeat(None, allowed)
        self._monitor.behind_barrier = []
        size = self._subgroup_size
        subgroups = [invocations[start : start + size] for start in range(0, len(invocations), size)]
        try:
            for subgroup in subgroups:
                for invocation in subgroup:
                    self._resume(invocation, None)
                self._drain(subgroup)
            while waiting := [invocation for invocation in invocations if invocation.stack]:
                self._pass_barrier(invocations, waiting)
                for subgroup in subgroups:
                    for invocation in [each for each in subgroup if each.stack]:
                        self._resume(invocation, None)
                    self._drain(subgroup)
        except OutOfSteps as stop:
            message = f"still running after {self._step_limit:,} loop iterations and calls; the loop may be endless"
            self._monitor.record(Finding("step-limit", stop.site, message, self._monitor.current.place, None))
            return False
        self.steps += allowed - length_hint(left)
        return True

    def _resume(self, invocation: Invocation, result: Any) -> None:
        """Start it if its stack is empty. Afterwards the stack is empty unless it waits."""
        monitor, program, stack = self._monitor, self._program, invocation.stack
        monitor.current = invocation
        try:
            if not stack:
                started = program.start(invocation.cells)
                stack += [started] if program.is_generator else []
            while stack:
                try:
                    request = stack[-1].send(result)
                except StopIteration as finished:
                    stack.pop()
                    result = finished.value
                    continue
                if isinstance(request, tuple):
                    invocation.request = request
                    return
                stack.append(request)
                result = None
        except OutOfSteps:
            raise
        except Halt as halt:
            if halt.site.opcode == op.UNREACHABLE:
                monitor.report("unreachable", halt.site, "OpUnreachable is reached")
                invocation.is_abandoned = True
            else:
                invocation.is_helper = True
        except UndefinedUse as use:
            value = use.args[0]
            monitor.report(
                "undefined-branch", program.site_of(use.__traceback__), f"a branch depends on {value.cause}", value
            )
            invocation.is_abandoned = True
        stack.clear()

    def _drain(self, subgroup: list[Invocation]) -> None:
        """Until each member has finished or waits for the whole workgroup."""
        while waiting := [each for each in subgroup if each.stack and not each.request[1].spans_workgroup]:
            position, collective, _ = min((each.request for each in waiting), key=lambda request: request[0])
            present = [each for each in waiting if each.request[0] == position]
            results = {}
            if collective.resolve is None:
                self._synchronize(present, 0, max(each.stamp.subgroup_epoch for each in subgroup) + 1)
            else:
                operands = {each.lane: each.request[2] for each in present}
                results = collective.resolve(Meeting(operands, self._subgroup_size, collective.missing))
            for invocation in present:
                self._resume(invocation, results.get(invocation.lane))

    def _pass_barrier(self, invocations: list[Invocation], waiting: list[Invocation]) -> None:
        first = self._monitor.current = waiting[0]
        position, barrier, _ = first.request
        for other in invocations:
            if not other.is_abandoned and not (other.stack and other.request[0] == position):
                where = "waits at another barrier, or in another iteration" if other.stack else "has already returned"
                message = f"not all invocations reach this barrier: {self._monitor.describe(other.place)} {where}"
                self._monitor.report("divergent-barrier", barrier.site, message)
                break
        self._synchronize(waiting, 1, 0)
        for invocation in waiting:
            self._monitor.behind_barrier += invocation.unreleased
            invocation.unreleased.clear()

    def _synchronize(self, members: list[Invocation], epochs: int, subgroup_epoch: int) -> None:
        acquired = max(member.acquired for member in members)
        for member in members:
            member.acquired = acquired
            member.advance_stamp(member.stamp.epoch + epochs, subgroup_epoch)
