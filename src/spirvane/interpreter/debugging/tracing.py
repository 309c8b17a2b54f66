"""Follow one invocation from line to line, with the named values that each reads and writes."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

from spirvane.analysis.debug import debug_number
from spirvane.grammar import op
from spirvane.grammar.extended import ShaderDebugInfo
from spirvane.grammar.operands import AtomicIAdd, DebugValue, Load, Store
from spirvane.interpreter.debugging.lines import Line, Lines
from spirvane.interpreter.debugging.names import Names, Path, number_of
from spirvane.interpreter.scalar.monitor import Place
from spirvane.interpreter.scalar.writer import Probe, Writer
from spirvane.ir.code import Instruction
from spirvane.semantics.values import Value
from spirvane.workload.observations import TraceStep
from spirvane.workload.results import RunResult

MOST_STEPS = 100_000


class _Sighting(NamedTuple):
    path: Path
    value: int
    is_written: bool


class Tracing(Probe):
    def __init__(self, writer: Writer, lines: Lines, place: Place, is_signless: bool) -> None:
        """A kernel's integers have no sign, and are shown as signed."""
        self._writer = writer
        self._module = writer.module
        self._lines = lines
        self._names = Names(writer.module)
        self._place = place
        self._is_signless = is_signless
        self.start()

    def start(self) -> None:
        self._steps: list[TraceStep] = []
        self._omitted = 0
        self._line: Line | None = None
        self._seen: set[Instruction] = set()  # In this step. A second time is a loop's next turn.

    def collect(self, result: RunResult) -> None:
        result.trace, result.steps_omitted = self._steps, self._omitted

    def before(self, instruction: Instruction) -> None:
        if instruction.opcode == op.FUNCTION_CALL or instruction.next is None:
            self._write(instruction, None)

    def after(self, instruction: Instruction) -> None:
        sighting = self._sighting(instruction)
        if sighting and not (sighting.path and self._writer.can_show(sighting.value)):
            sighting = None
        if sighting or (self._lines.is_code(instruction) and instruction.opcode != op.FUNCTION_CALL):
            self._write(instruction, sighting)

    def _sighting(self, instruction: Instruction) -> _Sighting | None:
        module, opcode, operands, path = self._module, instruction.opcode, instruction.operands, self._names.path
        if opcode == op.STORE:
            return _Sighting(path(operands[Store.POINTER]), operands[Store.OBJECT], True)
        if not self._lines.has_source:
            is_shown = instruction.result_id and self._lines.is_code(instruction)
            return (
                _Sighting([self._lines.text(instruction).split()[0]], instruction.result_id, True) if is_shown else None
            )
        if opcode == op.LOAD or (instruction.info.category == "Atomic" and instruction.result_id):
            pointer = operands[Load.POINTER if opcode == op.LOAD else AtomicIAdd.POINTER]
            return _Sighting(path(pointer), instruction.result_id, False)
        if debug_number(module, instruction) == ShaderDebugInfo.DEBUG_VALUE and (
            name := self._names.of_local(instruction)
        ):
            indices = [each for each in operands[DebugValue.INDEXES :] if module.type_of(each).is_int]
            steps: Path = [piece for index in indices for piece in ("[", index, "]")]
            return _Sighting([name, *steps], operands[DebugValue.VALUE], True)
        return None

    def _write(self, instruction: Instruction, sighting: _Sighting | None) -> None:
        writer = self._writer
        values = [sighting.value, *(each for each in sighting.path if isinstance(each, int))] if sighting else []
        line = self._lines.of(instruction) if self._lines.is_code(instruction) else None
        note = writer.call(partial(self._note, instruction, line, sighting), values)
        writer.line(f"if monitor.current.place == {self._place}: {note}")

    def _note(self, site: Instruction, line: Line | None, sighting: _Sighting | None, values: list[Value]) -> None:
        """What has no line belongs to the step before."""
        if line is not None and (line != self._line or site in self._seen):
            self._line = line
            self._seen.clear()
            if len(self._steps) < MOST_STEPS:
                self._steps.append(TraceStep(*line, self._lines.text(site)))
            else:
                self._omitted += 1
        self._seen.add(site)
        if sighting is None or self._omitted or not self._steps:
            return
        step, indices = self._steps[-1], iter(values[1:])
        name = "".join(each if isinstance(each, str) else self._index(each, next(indices)) for each in sighting.path)
        layout = self._writer.specialization.in_scalars.of(self._module.type_of(sighting.value))
        for part, value in self._names.parts(name, layout, values[0], self._is_signless):
            if sighting.is_written:
                step.writes[part] = value
            elif part not in step.writes:
                step.reads.setdefault(part, value)

    def _index(self, index: int, scalars: Value) -> str:
        number: Any = number_of(scalars[0], self._module.type_of(index), True)
        return "undefined" if number is None else str(number)
