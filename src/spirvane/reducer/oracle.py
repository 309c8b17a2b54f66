"""Ask a user's test whether modules are interesting, as seldom as possible."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from spirvane.errors import SpirvError, UsageError
from spirvane.files import write_file
from spirvane.processes import ProcessGroup

Key = TypeVar("Key")


class Oracle:
    """Remembers every verdict, so the test never sees the same bytes twice."""

    def __init__(self, is_interesting: Callable[[bytes], bool], jobs: int = 1, call_limit: int | None = None) -> None:
        """With more than one job, the test is called from several threads at once."""
        if jobs < 1:
            raise UsageError(f"jobs must be at least 1, found {jobs}")
        self.calls = 0
        self._is_interesting = is_interesting
        self._jobs = jobs
        self._call_limit = call_limit
        self._verdicts: dict[bytes, bool] = {}

    @property
    def is_spent(self) -> bool:
        return self._call_limit is not None and self.calls >= self._call_limit

    def require(self, start: bytes) -> None:
        """Check the starting point. This call does not count."""
        if not self._is_interesting(start):
            raise SpirvError("the test does not find the starting module interesting; it must succeed on it")
        self._verdicts[_digest(start)] = True

    def first(self, candidates: Iterable[tuple[Key, bytes]]) -> tuple[Key, bytes] | None:
        """The earliest interesting candidate, whatever the number of jobs. Later ones may never be built."""
        remaining = iter(candidates)
        while not self.is_spent:
            room = self._jobs if self._call_limit is None else min(self._jobs, self._call_limit - self.calls)
            batch = [(_digest(candidate[1]), candidate) for candidate in itertools.islice(remaining, room)]
            if not batch:
                break
            self._judge({digest: binary for digest, (_, binary) in batch if digest not in self._verdicts})
            for digest, candidate in batch:
                if self._verdicts[digest]:
                    return candidate
        return None

    def _judge(self, binaries: dict[bytes, bytes]) -> None:
        self.calls += len(binaries)
        if len(binaries) <= 1:
            verdicts = [self._is_interesting(binary) for binary in binaries.values()]
        else:
            pool = ThreadPoolExecutor(len(binaries))
            try:
                verdicts = list(pool.map(self._is_interesting, binaries.values()))
            finally:
                pool.shutdown(wait=False)  # On Ctrl-C, the caller must get the chance to end running tests.
        self._verdicts.update(zip(binaries, map(bool, verdicts), strict=True))


def _digest(binary: bytes) -> bytes:
    return hashlib.sha256(binary).digest()


class CommandTest:
    """A command that gets a module's path as its last argument, and exits with 0 if that is interesting.

    Use it in a `with` statement, whose end stops the commands that are still running. A command that
    outlasts the timeout is stopped with its children, and its module is not interesting.
    """

    def __init__(self, command: Sequence[str], timeout: float | None = None, keep_prefix: str | None = None) -> None:
        """With `keep_prefix`, modules stay as PREFIX0000.spv, PREFIX0001.spv... but for names that are taken."""
        self.command = list(command)
        self._timeout = timeout
        self._keep_prefix = keep_prefix
        self._scratch = tempfile.TemporaryDirectory(prefix="spirvane-", ignore_cleanup_errors=True)
        self._numbers = itertools.count()
        self._running: set[ProcessGroup] = set()

    def __enter__(self) -> CommandTest:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._running.copy():
            process.kill()
        self._scratch.cleanup()

    def __call__(self, binary: bytes) -> bool:
        prefix = os.path.join(self._scratch.name, "") if self._keep_prefix is None else self._keep_prefix
        while os.path.lexists(path := f"{prefix}{next(self._numbers):04}.spv"):
            pass
        write_file(path, binary)
        quiet = subprocess.DEVNULL
        process = ProcessGroup([*self.command, path], stdin=quiet, stdout=quiet, stderr=quiet)
        self._running.add(process)
        try:
            return process.leader.wait(self._timeout) == 0
        except subprocess.TimeoutExpired:
            return False
        finally:
            process.kill()
            self._running.discard(process)
            if self._keep_prefix is None:
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(path)
