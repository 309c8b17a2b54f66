"""Count how often each instruction runs and each branch goes each way, for coverage and for the profile."""

from __future__ import annotations

import re
from collections import Counter

from spirvane.analysis.flow import control_flow
from spirvane.grammar import op
from spirvane.grammar.enums import StorageClass
from spirvane.grammar.operands import ExtInst
from spirvane.interpreter.debugging.lines import Line, Lines
from spirvane.interpreter.scalar.writer import Probe, Writer
from spirvane.ir.code import NO_INSTRUCTION, Block, Function, Instruction
from spirvane.workload.observations import Coverage, FileCoverage, LineCost
from spirvane.workload.results import RunResult

_OWN = (StorageClass.FUNCTION, StorageClass.PRIVATE, StorageClass.INPUT, StorageClass.OUTPUT)
_TEXEL_READ = re.compile("OpImage(Sparse)?(Sample|Fetch|Gather|DrefGather|Read)")


class Counting(Probe):
    """Instructions share a counter up to the end of their block, or to a call, which may not return."""

    def __init__(self, writer: Writer, lines: Lines, wants_coverage: bool, wants_profile: bool) -> None:
        self._writer = writer
        self._module = writer.module
        self._lines = lines
        self._wants_coverage = wants_coverage
        self._wants_profile = wants_profile
        self._counts: Counter[int] = Counter()
        self._name = writer.constant(self._counts)
        self._counters: dict[object, int] = {}  # By instruction, and by the labels of an edge.
        self._last = NO_INSTRUCTION

    def before(self, instruction: Instruction) -> None:
        last, self._last = self._last, instruction
        if last is instruction.previous and last.opcode != op.FUNCTION_CALL:
            self._counters[instruction] = self._counters[last]
        else:
            self._count(instruction)

    def at_edge(self, source: Block, label: int) -> None:
        if source.terminator.opcode != op.BRANCH:
            self._count((source.id, label))

    def _count(self, key: object) -> None:
        counter = self._counters.setdefault(key, len(self._counters))
        self._writer.line(f"{self._name}[{counter}] += not monitor.current.is_padding")

    def _runs(self, key: object) -> int:
        return self._counts[self._counters.get(key, -1)]

    def start(self) -> None:
        self._counts.clear()

    def collect(self, result: RunResult) -> None:
        if self._wants_coverage:
            result.coverage = Coverage()
            for function in self._module.functions():
                if not function.is_declaration:
                    self._cover(result.coverage, function)
        if self._wants_profile:
            result.profile = self._profile()

    def _cover(self, coverage: Coverage, function: Function) -> None:
        """Code that no path reaches is left out, since no test could cover it."""
        first = self._lines.in_source(function.definition)
        for block in control_flow(self._module, function).order():
            line = None  # A branch that has none belongs to the code before it.
            for instruction in filter(self._lines.is_code, block.instructions()):
                if own := self._lines.in_source(instruction):
                    first, line, counts = first or own, own, coverage.files.setdefault(own.file, FileCoverage()).lines
                    counts[own.number] = max(counts.get(own.number, 0), self._runs(instruction))
            labels = dict.fromkeys(block.terminator.targets())
            if line and len(labels) > 1:
                ways = [self._runs((block.id, label)) for label in labels]
                coverage.files[line.file].branches.setdefault(line.number, []).append(ways)
        if first:
            functions = coverage.files.setdefault(first.file, FileCoverage()).functions
            name = re.sub(r"[^\w.]", "_", self._module.annotations.name(function.id).partition("(")[0], flags=re.ASCII)
            name = f"{name}_{function.id}" if not name or name in functions else name
            functions[name] = first.number, self._runs(function.entry.first)

    def _profile(self) -> list[LineCost]:
        """The costliest first."""
        costs: dict[Line | None, LineCost] = {}
        for instruction in self._counters:
            if isinstance(instruction, Instruction) and self._lines.is_code(instruction) and self._runs(instruction):
                line, runs = self._lines.of(instruction), self._runs(instruction)
                if line not in costs:
                    costs[line] = LineCost(*line, self._lines.text(instruction)) if line else LineCost("", 0, "")
                reads, writes = self._accesses(instruction)
                costs[line].instructions += runs
                costs[line].reads += runs * reads
                costs[line].writes += runs * writes
        return sorted(costs.values(), key=lambda cost: (-cost.instructions, cost.file, cost.line))

    def _accesses(self, instruction: Instruction) -> tuple[bool, bool]:
        """Whether it reads, and whether it writes, memory that is not the invocation's own."""
        module, opcode, name = self._module, instruction.opcode, instruction.info.name
        types = [each for each in map(module.type_of, instruction.ids()) if each.is_pointer]
        is_shared = [each.storage_class not in _OWN and not _is_handle(each.element.opcode) for each in types]
        if opcode in (op.COPY_MEMORY, op.COPY_MEMORY_SIZED, op.GROUP_ASYNC_COPY):
            return is_shared[1], is_shared[0]
        if not any(is_shared[:1]):
            return bool(_TEXEL_READ.match(name)), opcode == op.IMAGE_WRITE
        if instruction.info.category == "Atomic":
            return opcode != op.ATOMIC_STORE, opcode != op.ATOMIC_LOAD
        if opcode == op.EXT_INST:
            extended = module.extended_set(instruction).find(instruction.operands[ExtInst.INSTRUCTION])
            name = extended.name if extended else ""
        return opcode == op.LOAD or name.startswith("vload"), opcode == op.STORE or name.startswith("vstore")


def _is_handle(opcode: int) -> bool:
    return opcode in (op.TYPE_IMAGE, op.TYPE_SAMPLER, op.TYPE_SAMPLED_IMAGE)
