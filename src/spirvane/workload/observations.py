"""What the interpreter can see of a run besides its results. Text from the module is harmless in all of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

_COLUMNS = ("instructions", "reads", "writes")


class Printed(NamedTuple):
    invocation: tuple[int, ...]
    text: str


@dataclass
class TraceStep:
    """One visit to a source line or, in a module without lines, to an instruction. An undefined number is None."""

    file: str  # Empty for an instruction.
    line: int  # For an instruction, its offset in words.
    text: str  # Empty if the module does not hold its source.
    reads: dict[str, Any] = field(default_factory=dict)  # The first value that it read under each name.
    writes: dict[str, Any] = field(default_factory=dict)  # The last that it wrote.

    def __str__(self) -> str:
        lines = [_heading(self)]
        for verb, values in (("reads", self.reads), ("sets ", self.writes)):
            if values:
                lines.append(f"    {verb} " + ", ".join(f"{name} = {_shown(values[name])}" for name in values))
        return "\n".join(lines)


@dataclass
class LineCost:
    """`file`, `line` and `text` are as in a TraceStep. Accesses are those to buffers, images and shared memory."""

    file: str
    line: int
    text: str
    instructions: int = 0
    reads: int = 0
    writes: int = 0


@dataclass
class FileCoverage:
    lines: dict[int, int] = field(default_factory=dict)  # How often each that has code was run.
    functions: dict[str, tuple[int, int]] = field(default_factory=dict)  # The line of each, and its calls.
    branches: dict[int, list[list[int]]] = field(default_factory=dict)  # By line: how often each way of each was taken.


@dataclass
class Coverage:
    files: dict[str, FileCoverage] = field(default_factory=dict)

    def lcov(self) -> str:
        """The text of an LCOV tracefile."""
        rows = []
        for name, file in sorted(self.files.items()):
            rows += ["TN:", f"SF:{name}", *(f"FN:{line},{each}" for each, (line, _) in file.functions.items())]
            rows += [f"FNDA:{calls},{each}" for each, (_, calls) in file.functions.items()]
            rows += _totals("FN", [calls for _, calls in file.functions.values()])
            for line, branches in sorted(file.branches.items()):
                for number, ways in enumerate(branches):
                    rows += [f"BRDA:{line},{number},{way},{n if any(ways) else '-'}" for way, n in enumerate(ways)]
            rows += _totals("BR", [count for branches in file.branches.values() for ways in branches for count in ways])
            rows += [f"DA:{line},{count}" for line, count in sorted(file.lines.items())]
            rows += [*_totals("L", list(file.lines.values())), "end_of_record"]
        return "".join(f"{row}\n" for row in rows)


def profile_text(costs: list[LineCost]) -> str:
    total = LineCost("", 0, "", *(sum(getattr(each, name) for each in costs) for name in _COLUMNS))
    rows = [("{:>12} {:>10} {:>10}".format(*_COLUMNS), "line")]
    for each in [*costs, total]:
        where = "in all" if each is total else _heading(each)
        rows.append((f"{each.instructions:>12,} {each.reads:>10,} {each.writes:>10,}", where))
    return "".join(f"{counts}  {where}\n" for counts, where in rows)


def _totals(prefix: str, counts: list[int]) -> list[str]:
    return [f"{prefix}F:{len(counts)}", f"{prefix}H:{sum(map(bool, counts))}"]


def _heading(of: TraceStep | LineCost) -> str:
    place = f"{of.file}:{of.line}" if of.file else f"word {of.line}" if of.line else "on no line"
    return f"{place}: {of.text}" if of.text else place


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_shown, value))}]"
    return "undefined" if value is None else "..." if value is ... else str(value).lower()
