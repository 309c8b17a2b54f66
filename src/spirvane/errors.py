"""The ways a job can fail. Any other exception is a bug of ours."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from spirvane.terminal import printable, printable_lines

CANNOT_JUDGE = "cannot-judge"  # The code of a diagnostic about what is unknown, which need not be a fault.


class Diagnostic:
    """One fault in a module: its stable code, what is wrong, and where."""

    def __init__(
        self,
        code: str,
        message: str,
        *,
        vuid: str | None = None,
        offset: int | None = None,
        line: int | None = None,
        column: int | None = None,
        excerpt: str | None = None,
        source: str | None = None,
    ) -> None:
        self.code = code
        self.message = message
        self.vuid = vuid  # Vulkan's id for the rule.
        self.offset = offset  # In words, from the start of the binary.
        self.length: int | None = None  # Of the instruction there, in words. Known where a file was read.
        self.line = line  # In the assembly text, from 1, as is the column.
        self.column = column
        self.excerpt = excerpt  # The instruction, or the line of text.
        self.source = source  # "file:line" of the shader's own source, from its debug information.
        self.notes: list[Diagnostic] = []

    def render(self, file: str = "", severity: str = "error") -> str:
        """The diagnostic as a compiler prints it, with its excerpt and notes."""
        is_unknown = self.code == CANNOT_JUDGE and severity == "error"
        lines = self._lines(file, f"{'unknown' if is_unknown else severity}[{self.code}]")
        for note in self.notes:
            lines += note._lines(file, "note")
        return "\n".join(map(printable, lines))

    def _lines(self, file: str, label: str) -> list[str]:
        place = ":".join(str(part) for part in (file, self.line, self.column) if part)
        if self.line is None and self.offset is not None:
            place = f"{place}: word {self.offset}".removeprefix(": ")
        rule = f" [{self.vuid}]" if self.vuid else ""
        lines = [f"{place}: {label}: {self.message}{rule}".removeprefix(": ")]
        if self.excerpt:
            lines.append(f"    {self.excerpt}".replace("\t", " "))
            if self.column:
                lines.append("    " + "^".rjust(self.column))
        if self.source:
            lines.append(f"    from {self.source}")
        return lines

    def __str__(self) -> str:
        return self.render()

    def __repr__(self) -> str:
        return f"Diagnostic({self.code!r}, {self.message!r})"


class SpirvError(Exception):
    """The base of every error that input or options can cause."""

    file = ""  # The input that it is about, where that is known.

    def __str__(self) -> str:
        return printable_lines(super().__str__())

    def report(self) -> str:
        """The error as a command prints it."""
        return f"{self.file or 'spirvane'}: error: {self}"


class InvalidModule(SpirvError):
    """The input is not valid SPIR-V."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = list(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(diagnostic.render(self.file) for diagnostic in self.diagnostics)

    def report(self) -> str:
        return str(self)


class ChangedByPass(InvalidModule):
    """The optimizer's `verify` found a difference. `inputs` show it, and are what `run` takes."""

    def __init__(self, step: str, difference: str, inputs: Any) -> None:
        super().__init__([Diagnostic("changed-by-pass", f"{step} changed what the module does: {difference}")])
        self.args = (step, difference, inputs)
        self.inputs = inputs


class Unsupported(SpirvError):
    """The input is valid, but uses a feature that this job cannot handle."""

    def __init__(self, feature: str, place: str = "", advice: str = "") -> None:
        super().__init__(feature, place, advice)
        self.feature = feature  # Without names or numbers, so that refusals can be counted by cause.
        self.place = place
        self.advice = advice

    def __str__(self) -> str:
        place = f" ({self.place})" if self.place else ""
        advice = f"; {self.advice}" if self.advice else ""
        return printable(f"unsupported: {self.feature}{place}{advice}")


class CannotJudge(Unsupported):
    """The input holds something that the built-in grammar lacks, and nothing that is sure to be wrong."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = list(diagnostics)
        super().__init__("what the built-in grammar lacks", self.diagnostics[0].message)
        self.args = (self.diagnostics,)

    def __str__(self) -> str:
        return "\n".join(diagnostic.render(self.file) for diagnostic in self.diagnostics)

    def report(self) -> str:
        return f"{self}\n{self.file or 'spirvane'}: error: unsupported: {self.feature}"


class UsageError(SpirvError, ValueError):
    """An option or argument is wrong, whatever the module."""


class WrongEdit(UsageError):
    """A method of Module was given what makes no instruction, or one that is not in the module. Nothing changed."""


def is_unforeseen(error: Exception) -> bool:
    """Whether a job failed as it could not on a valid module."""
    return isinstance(error, WrongEdit) or not isinstance(error, SpirvError)


def missing_extra(extra: str, error: ImportError) -> str:
    return f"the package {error.name} is not installed; in spirvane's source folder, run: pip install '.[{extra}]'"
