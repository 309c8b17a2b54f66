"""Run one job over many files, in several processes if asked. One bad file does not stop the rest."""

import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Generic, TypeVar

from spirvane.cli.main import OUT_OF_MEMORY, REFUSED, SUCCESS, describe
from spirvane.errors import SpirvError, UsageError

Result = TypeVar("Result")
MODULE_SUFFIXES = (".spv", ".spvasm")


class Task:
    def __init__(self, path: str, relative: str) -> None:
        self.path = path
        self.relative = relative  # To the folder that it was found in.
        self.output = "-"


class Outcome(Generic[Result]):
    """What a job returned for one file, or else the error that it raised."""

    def __init__(self, task: Task, result: Result | None, error: SpirvError | OSError | None) -> None:
        self.task = task
        self.result = result
        self.error = error


class Batch:
    def __init__(self, inputs: list[str], suffixes: tuple[str, ...] = MODULE_SUFFIXES) -> None:
        """Folders are searched, to any depth, for files with these suffixes."""
        self.is_single = len(inputs) <= 1 and not any(map(os.path.isdir, inputs))
        self.tasks = [task for path in inputs or ["-"] for task in _find_tasks(path, suffixes)]

    def send_to(self, output: str, suffix: str) -> None:
        """Set each task's output: `output` itself, or for many files a namesake under that folder."""
        if self.is_single and not os.path.isdir(output):
            self.tasks[0].output = output
            return
        if output == "-":
            raise UsageError("many inputs need an output folder: add -o FOLDER")
        writers: dict[str, str] = {}
        for task in self.tasks:
            stem, old_suffix = os.path.splitext(task.relative)
            task.output = os.path.join(output, (stem if old_suffix in MODULE_SUFFIXES else task.relative) + suffix)
            if writers.setdefault(task.output, task.path) != task.path:
                raise UsageError(f"{writers[task.output]} and {task.path} would both be written to {task.output}")
        for folder in {os.path.dirname(path) for path in writers}:
            os.makedirs(folder, exist_ok=True)

    def outcomes(self, job: Callable[[Task], Result], jobs: int) -> Iterator[Outcome[Result]]:
        """In the order of the tasks. For more than one process, the job and its result must pickle."""
        outcomes = _attempt_all(partial(_attempt, job), self.tasks, jobs)
        if self.is_single or not sys.stderr.isatty():
            return outcomes
        from rich.console import Console
        from rich.progress import track

        return iter(track(outcomes, "", len(self.tasks), console=Console(stderr=True), transient=True))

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

    def summarize(self, failures: int, verb: str) -> int:
        if not self.is_single:
            print(f"{len(self.tasks) - failures} of {len(self.tasks)} files {verb}", file=sys.stderr)
        return REFUSED if failures else SUCCESS


def _find_tasks(path: str, suffixes: tuple[str, ...]) -> list[Task]:
    if not os.path.isdir(path):
        return [Task(path, os.path.basename(path))]
    found = [
        os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names if name.endswith(suffixes)
    ]
    if not found:
        raise UsageError(f"the folder {path} has no {' or '.join(suffixes)} files")
    return [Task(file, os.path.relpath(file, path)) for file in sorted(found)]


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
        yield from map(attempt, tasks)
        return
    import signal
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    # Workers ignore Ctrl-C and finish the files in hand, so that the user sees no tracebacks.
    pool = ProcessPoolExecutor(jobs, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
    try:
        yield from pool.map(attempt, tasks, chunksize=max(1, min(32, len(tasks) // (8 * jobs))))
    except BrokenExecutor:
        raise SpirvError("a worker process was killed, perhaps for lack of memory; try fewer --jobs") from None
    finally:
        pool.shutdown(cancel_futures=True)
