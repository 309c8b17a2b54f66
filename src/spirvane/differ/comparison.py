"""Print what differs between two modules, with the ids and names of the first."""

from __future__ import annotations

from collections import Counter
from typing import Final, NamedTuple

from spirvane.differ.alignment import Pair, gaps
from spirvane.differ.matching import Matching, Side
from spirvane.edit.cloning import clone
from spirvane.formats.binary.reader import Stream
from spirvane.formats.text.names import FriendlyNames
from spirvane.formats.text.printer import GREEN, RED, InstructionPrinter
from spirvane.grammar import kind
from spirvane.grammar.environments import format_version
from spirvane.grammar.operands import Decorate
from spirvane.ir.code import Instruction
from spirvane.ir.definitions import Definitions
from spirvane.terminal import printable_lines

_SECTIONS: Final = (
    "capabilities", "extensions", "imports", "memory model", "entry points", "execution modes", "sources", "names",
    "processes", "decorations", "declarations",
)  # fmt: skip
_COLOURS: Final = {"-": RED, "+": GREEN, "@": "\x1b[36m"}
_RESULT_WIDTH: Final = 15  # With " = ", as `dis` has it.


class DiffStyle(NamedTuple):
    context: int | None  # How many unchanged lines of code stand around a change. None shows everything.
    color: bool
    indent: bool
    header: bool
    id_map: bool


class _Line(NamedTuple):
    mark: str  # A space, - or +.
    text: str


class Comparison:
    def __init__(self, old: Stream, new: Stream, use_bindings: bool, use_locations: bool) -> None:
        self._old, self._new = Side(old), Side(new)
        self._matching = Matching(self._old, self._new, use_bindings, use_locations)

        # The new module takes its partners' ids, and unused ones for the rest.
        first_fresh = max(_mentioned_ids(old), default=0) + 1
        unmatched = [mentioned for mentioned in _mentioned_ids(new) if mentioned not in self._new.partners]
        self._renamed = {**self._new.partners, **{one: first_fresh + at for at, one in enumerate(unmatched)}}
        self._copies = {instruction: clone(instruction, self._renamed) for instruction in new.instructions}
        definitions = Definitions()
        for copy in self._copies.values():
            if copy.result_id:
                definitions.add(copy)
        definitions.has_unknowns = new.definitions.has_unknowns
        self._names = FriendlyNames(
            old.instructions + [copy for copy in self._copies.values() if _subject(copy) >= first_fresh]
        )
        self._old_printer = InstructionPrinter(old.definitions, self._names)
        self._new_printer = InstructionPrinter(definitions, self._names)
        self._hunks = self._compare()

    def differs(self, with_header: bool) -> bool:
        return any(line.mark != " " for _, lines in self._hunks[int(not with_header) :] for line in lines)

    def text(self, style: DiffStyle) -> str:
        printed = []
        for position, (title, lines) in enumerate(self._hunks):
            is_code = position > len(_SECTIONS)
            if position == 0 and not style.header:
                continue
            for run in [lines] if style.context is None else _runs(lines, style.context if is_code else 0, is_code):
                if style.context is not None:
                    printed.append(f"@@ {title} @@")
                printed += [
                    line.mark + (_indented(line.text) if style.indent and position else line.text) for line in run
                ]
        printed = [printable_lines(line) for line in printed]
        if style.color:
            printed = [f"{_COLOURS[line[0]]}{line}\x1b[0m" if line[0] in _COLOURS else line for line in printed]
        if style.id_map:
            printed += [
                f"; %{old} -> %{new}" for old, new in sorted((old, new) for new, old in self._new.partners.items())
            ]
        return "".join(f"{line}\n" for line in printed)

    def _old_text(self, instruction: Instruction) -> str:
        text = self._old_printer.format(instruction)
        return text + self._readings(self._old, instruction) if self._old.stream.unknowns else text

    def _new_text(self, instruction: Instruction) -> str:
        text = self._new_printer.format(self._copies[instruction])
        return text + self._readings(self._new, instruction) if self._new.stream.unknowns else text

    def _readings(self, side: Side, instruction: Instruction) -> str:
        """An unknown word is the same in both modules only if it is so both as a number and as an id."""
        words = [word for at, word in enumerate(instruction.operands) if instruction.kinds[at] == kind.UNKNOWN]
        ids = [word for word in words if side.stream.definitions.get(word).result_id]
        names = [f"%{self._names.name(one if side is self._old else self._renamed[one])}" for one in ids]
        return f" ; may name {' '.join(names)}" if names else ""

    def _compare(self) -> list[tuple[str, list[_Line]]]:
        old, new = self._old, self._new
        hunks = [("header", _pair(*(f"; Version: {format_version(side.stream.version)}" for side in (old, new))))]
        hunks += [
            (title, self._compare_unordered(olds, news))
            for title, olds, news in zip(_SECTIONS, old.sections, new.sections, strict=True)
        ]
        functions = [(function, *self._matching.code.get(function, (0, []))) for function in old.functions]
        functions += [(0, function, []) for function in new.functions if function not in new.partners]
        for old_id, new_id, pairs in functions:
            lines = self._compare_code(old.functions.get(old_id, []), new.functions.get(new_id, []), pairs)
            hunks.append((f"function %{self._names.name(old_id or self._renamed[new_id])}", lines))
        return hunks

    def _compare_unordered(self, olds: list[Instruction], news: list[Instruction]) -> list[_Line]:
        """An added line follows the removed line that is about the same id."""
        old_texts, new_texts = list(map(self._old_text, olds)), list(map(self._new_text, news))
        removed, added = Counter(old_texts) - Counter(new_texts), Counter(new_texts) - Counter(old_texts)
        additions: dict[int, list[_Line]] = {}
        for instruction, text in zip(news, new_texts, strict=True):
            if added[text]:
                added[text] -= 1
                additions.setdefault(_subject(self._copies[instruction]), []).append(_Line("+", text))
        lines = []
        for instruction, text in zip(olds, old_texts, strict=True):
            if removed[text]:
                removed[text] -= 1
                lines += [_Line("-", text), *additions.pop(_subject(instruction), [])]
            else:
                lines.append(_Line(" ", text))
        return lines + [line for rest in additions.values() for line in rest]

    def _compare_code(self, olds: list[Instruction], news: list[Instruction], pairs: list[Pair]) -> list[_Line]:
        lines = []
        for removed, added in gaps(pairs, len(olds), len(news)):
            lines += [_Line("-", self._old_text(olds[index])) for index in removed]
            lines += [_Line("+", self._new_text(news[index])) for index in added]
            if removed.stop < len(olds) and added.stop < len(news):
                lines += _pair(self._old_text(olds[removed.stop]), self._new_text(news[added.stop]))
        return lines


def _mentioned_ids(stream: Stream) -> list[int]:
    mentioned = (one for line in stream.instructions for one in (line.result_id, line.type_id, *line.ids()) if one)
    return list(dict.fromkeys(mentioned))


def _subject(instruction: Instruction) -> int:
    return instruction.operands[Decorate.TARGET] if instruction.info.has_target else instruction.result_id


def _pair(old: str, new: str) -> list[_Line]:
    return [_Line(" ", old)] if old == new else [_Line("-", old), _Line("+", new)]


def _runs(lines: list[_Line], context: int, splits: bool) -> list[list[_Line]]:
    """The changes with their context, cut wherever lines are left out."""
    runs: list[list[_Line]] = []
    end = 0
    for index, line in enumerate(lines):
        if line.mark != " ":
            if not runs or (splits and index - context > end):
                runs.append([])
            runs[-1] += lines[max(index - context, end) : index + context + 1]
            end = index + context + 1
    return runs


def _indented(text: str) -> str:
    return " " * (_RESULT_WIDTH - (text.index(" = ") + 3 if text.startswith("%") else 0)) + text
