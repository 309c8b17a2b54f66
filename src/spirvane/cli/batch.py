"""Run one job over many files, in several processes if asked. One bad file does not stop the rest."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Generic, TypeVar

from spirvane.cli import launchers
from spirvane.cli.main import OUT_OF_MEMORY, REFUSED, SUCCESS, describe
from spirvane.cli.outputs import MODULE_SUFFIXES, Output, claim, namesake, result_of
from spirvane.cli.search import Search
from spirvane.cli.search import Task as Task
from spirvane.cli.streams import GuardedStreams, progress_console
from spirvane.errors import SpirvError, UsageError
from spirvane.files import confined, identity, is_stream, is_within, write_file
from spirvane.formats.source import Source

Result = TypeVar("Result")
_MARKER = ".spirvane-outputs"
_MARKER_TEXT = "This folder holds outputs of spirvane, which does not take them for inputs when it writes here.\n"


class Outcome(Generic[Result]):
    """What a job returned for one file, or else the error that it raised."""

    def __init__(self, task: Task, result: Result | None, error: SpirvError | OSError | None) -> None:
        self.task = task
        self.result = result
        self.error = error


class Batch:
    def __init__(
        self, inputs: list[str], suffixes: tuple[str, ...] = MODULE_SUFFIXES, stays_inside: bool = False
    ) -> None:
        """Folders are searched, to any depth, for files with these suffixes."""
        if launchers.program is not None:
            launchers.check_inputs(inputs)
            suffixes = (".spv",)
        self._inputs = inputs
        self._suffixes = suffixes
        self._search = Search(suffixes, stays_inside)
        self.tasks = [task for path in inputs or ["-"] for task in self._search.tasks(path)]
        self.is_single = len(self.tasks) == 1 and self.tasks[0].folder is None

    def send_to(
        self,
        output: str,
        suffix: str,
        *,
        also: Callable[[list[Task]], Iterable[Output]] | None = None,
        reads: Iterable[str] = (),
        in_place: bool = False,
    ) -> None:
        """Set each task's output: `output` itself, or for many files a namesake under that folder.

        `also` then gives the command's other outputs, and `reads` are its other inputs that it has yet to read.
        With `in_place`, a folder may be its own output, as a file may. Raises UsageError if a file would be lost.
        """
        marks = []
        if self.is_single:
            outputs = [result_of(self.tasks[0].path, output, suffix)]
        elif is_stream(output):
            raise UsageError("many inputs need an output folder: add -o FOLDER")
        else:
            if suffix in self._suffixes and self._is_among_inputs(output):
                self._leave_out_earlier_outputs(output)
                marks = [Output(confined(os.path.join(output, _MARKER), output), "the mark of an output folder")]
            in_place = in_place and list(map(identity, self._inputs)) == [identity(output)]
            outputs = [
                Output(
                    confined(os.path.join(output, namesake(task.relative, suffix)), output),
                    f"the result of {task.path}",
                    (task.path,) if in_place else (),
                )
                for task in self.tasks
            ]
        for task, each in zip(self.tasks, outputs, strict=True):
            task.output = each.path
        claim([*outputs, *marks, *(also(self.tasks) if also else ())], [*reads, *(task.path for task in self.tasks)])
        for folder in {os.path.dirname(each.path) for each in outputs if not self.is_single}:
            os.makedirs(folder, exist_ok=True)
        for mark in marks:
            write_file(mark.path, _MARKER_TEXT)

    def _is_among_inputs(self, folder: str) -> bool:
        """Whether the search goes through it, or will the next time, without the user having named it as an input."""
        is_named = identity(folder) in [identity(path) for path in self._inputs if os.path.isdir(path)]
        path = os.path.realpath(folder)
        while path not in self._search.visited and path != os.path.dirname(path):
            path = os.path.dirname(path)
        return path in self._search.visited and not is_named

    def _leave_out_earlier_outputs(self, folder: str) -> None:
        inside = {task for task in self.tasks if task.folder is not None and is_within(task.path, folder)}
        if inside and not os.path.exists(os.path.join(folder, _MARKER)):
            example = min(task.path for task in inside)
            raise UsageError(
                f"the output folder {folder} holds inputs, such as {example}; move them, or choose another"
            )
        self.tasks = [task for task in self.tasks if task not in inside]
        if not self.tasks:
            raise UsageError(f"there are no inputs but the earlier outputs in {folder}")

    def outcomes(self, job: Callable[[Task], Result], jobs: int) -> Iterator[Outcome[Result]]:
        """In the order of the tasks. For more than one process, the job and its result must pickle."""
        outcomes = _attempt_all(partial(_attempt, job), self.tasks, jobs)
        if self.is_single or not sys.stderr.isatty():
            return outcomes
        return _with_progress(outcomes, len(self.tasks))

    def run(self, job: Callable[[Task], object], jobs: int, verb: str) -> int:
        """Print each error and a summary such as "3 of 4 files assembled", and return the exit status."""
        failures = 0
        for outcome in self.outcomes(job, jobs):
            if outcome.error is not None:
                failures += 1
                self.report(outcome.error)
        return self.summarize(failures, verb)

    def report(self, error: SpirvError | OSError) -> None:
        if self.is_single:
            raise error  # It may be one that has an exit status of its own.
        print(describe(error), file=sys.stderr)

    def summarize(self, failures: int, verb: str, ending: str = "") -> int:
        if not self.is_single:
            print(f"{len(self.tasks) - failures} of {len(self.tasks)} files {verb}{ending}", file=sys.stderr)
        return REFUSED if failures else SUCCESS


@contextmanager
def about_inputs(sources: list[Source]) -> Iterator[list[bytes]]:
    """For a function that takes many modules. An error about its "input 2" gets that file's name and lines."""
    try:
        yield [source.binary for source in sources]
    except SpirvError as error:
        for position, source in enumerate(sources, 1):
            if error.file == f"input {position}":
                error.file = ""
                with source:
                    raise
        raise


def _with_progress(outcomes: Iterator[Outcome[Result]], count: int) -> Iterator[Outcome[Result]]:
    from rich.progress import Progress

    with Progress(console=progress_console(), transient=True, redirect_stdout=False) as progress, GuardedStreams():
        yield from progress.track(outcomes, count, description="")


def _attempt(job: Callable[[Task], Result], task: Task) -> Outcome[Result]:
    try:
        return Outcome(task, job(task), None)
    except SpirvError as error:
        error.file = error.file or task.path
        return Outcome(task, None, error.with_traceback(None))
    except OSError as error:
        return Outcome(task, None, error)
    except MemoryError:
        pass  # Once out of this block, the job's memory is free again.
    return Outcome(task, None, OSError(0, OUT_OF_MEMORY, task.path))


def _attempt_all(attempt: Callable[[Task], Outcome[Result]], tasks: list[Task], jobs: int) -> Iterator[Outcome[Result]]:
    if jobs == 1 or len(tasks) == 1:
        return map(attempt, tasks)
    from spirvane.cli.pool import map_in_processes

    return map_in_processes(attempt, tasks, jobs)
