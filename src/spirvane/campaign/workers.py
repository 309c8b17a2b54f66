"""Where a campaign's tasks run: in threads here or on a Dask cluster, each driving a worker process of its own.

A task carries all that it needs and returns all that it found, so workers share no files.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Generic, NamedTuple, TypeVar

from spirvane.devices.isolation import Crashed, Isolated, TimedOut
from spirvane.errors import SpirvError, UsageError, missing_extra

Result = TypeVar("Result")
_LONGEST_TASK_SECONDS = 3600
# A worker idles between tasks, and Dask spends longer on one than a worker does on a variant.
_LOCAL_BATCH_SECONDS, _CLUSTER_BATCH_SECONDS = 0.5, 2

_own = threading.local()
_processes: weakref.WeakSet[Isolated] = weakref.WeakSet()


class Task(NamedTuple, Generic[Result]):
    run: Callable[..., Result]
    give_up: Callable[..., Result]  # If `run` ends its process, this gets the log and then the same arguments.


class Workers:
    def __init__(self, executor: Executor, count: Callable[[], int], batch_seconds: float = 0) -> None:
        self._executor = executor
        self.count = count  # A cluster may grow or shrink.
        self.batch_seconds = batch_seconds  # How much work is worth sending at once.

    def submit(self, task: Task[Result], *arguments: object) -> Future[Result]:
        return self._submit(_in_own_process, task, *arguments)

    def submit_batch(self, task: Task[Result], arguments: list[Any]) -> Future[list[Result]]:
        """The task for each argument in turn."""
        return self._submit(_each_in_own_process, task, arguments)

    def _submit(self, function: Callable[..., Result], *arguments: object) -> Future[Result]:
        return self._executor.submit(function, *arguments)


class NoWorkers(Workers):
    """For a campaign that may be read, but not taken further."""

    def __init__(self, reason: str) -> None:
        super().__init__(Executor(), lambda: 1)
        self._reason = reason

    def _submit(self, function: Callable[..., Result], *arguments: object) -> Future[Result]:
        raise UsageError(self._reason)


def _in_own_process(task: Task[Result], *arguments: object) -> Result:
    if not hasattr(_own, "process"):
        _own.process = Isolated(_LONGEST_TASK_SECONDS, None)
        _processes.add(_own.process)
    process: Isolated = _own.process
    try:
        return process.call(task.run, *arguments)
    except (Crashed, TimedOut) as error:
        return task.give_up(str(error), *arguments)


def _each_in_own_process(task: Task[Result], arguments: list[Any]) -> list[Result]:
    """If the batch ends its process, each has a turn of its own, so that the right one is blamed."""
    together = Task(_run_each, lambda *_: [])
    found = _in_own_process(together, task.run, arguments) if len(arguments) > 1 else []
    is_stopped = hasattr(_own, "process") and _own.process not in _processes
    return found if found or is_stopped else [_in_own_process(task, argument) for argument in arguments]


def _run_each(run: Callable[[Any], Result], arguments: list[Any]) -> list[Result]:
    return list(map(run, arguments))


@contextmanager
def local_workers(count: int) -> Iterator[Workers]:
    pool = ThreadPoolExecutor(count)
    try:
        yield Workers(pool, lambda: count, _LOCAL_BATCH_SECONDS)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        while _processes:
            _processes.pop().close()


@contextmanager
def cluster_workers(address: str) -> Iterator[Workers]:
    """The scheduler runs a lost worker's tasks again elsewhere."""
    try:
        from distributed import Client
    except ImportError as error:
        raise SpirvError(missing_extra("cluster", error)) from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SpirvError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield Workers(
            client.get_executor(pure=False), lambda: max(1, sum(client.nthreads().values())), _CLUSTER_BATCH_SECONDS
        )
