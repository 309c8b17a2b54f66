"""Call functions in a child process with limits, so that a crash or a hang costs one call."""

from __future__ import annotations

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Mapping
from typing import IO, Any, TypeVar

from spirvane.errors import SpirvError
from spirvane.processes import ProcessGroup, limit_own_memory, python_command

Result = TypeVar("Result")
_LOG_BYTES = 4000
_WINDOWS_ERROR = 0xC  # The top bits of the status of a process that crashed there.


class Crashed(SpirvError):
    """The message has how the process ended, and what it printed last."""


class TimedOut(SpirvError):
    pass


class Isolated:
    """The child starts on the first call and again after it dies. One call at a time."""

    def __init__(self, seconds: float, megabytes: int | None, environment: Mapping[str, str] | None = None) -> None:
        self._seconds = seconds
        self._megabytes = megabytes
        self._environment = {**os.environ, **(environment or {})}
        self._child: _Child | None = None

    @property
    def is_running(self) -> bool:
        return self._child is not None and not self._child.has_ended

    def call(self, function: Callable[..., Result], *arguments: object, seconds: float | None = None) -> Result:
        """The function, its arguments and its result must pickle. Its SpirvError is raised here."""
        seconds = seconds or self._seconds
        child = self._child
        if child is None or child.has_ended:  # What ended it between calls is no fault of this one.
            child = self._child = _Child(self._megabytes, self._environment)
        timer = threading.Timer(seconds, child.kill)
        timer.start()
        try:
            result: Result | SpirvError = child.ask((function, arguments, seconds))
        except (EOFError, OSError, pickle.UnpicklingError):
            self._child = None
            raise (
                TimedOut(f"no answer in {seconds:g} s") if child.was_killed else Crashed(child.last_words())
            ) from None
        except BaseException:
            child.kill()
            raise
        finally:
            timer.cancel()
            timer.join()
            if child.was_killed:
                self._child = None
        if isinstance(result, SpirvError):
            raise result
        return result

    def close(self) -> None:
        """End the child. Another thread's call in progress raises TimedOut."""
        child, self._child = self._child, None
        if child is not None:
            child.kill()


class _Child:
    """It ends when nothing refers to it."""

    def __init__(self, megabytes: int | None, environment: Mapping[str, str]) -> None:
        self.was_killed = False
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        megabytes = megabytes and int(megabytes)
        command = python_command(f"from {__name__} import serve; serve({megabytes})")
        pipe = subprocess.PIPE
        self._group = ProcessGroup(command, megabytes, stdin=pipe, stdout=pipe, stderr=self._log, env=environment)
        self._process = self._group.leader
        weakref.finalize(self, _dispose, self._group, self._log)

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def ask(self, request: object) -> Any:
        assert self._process.stdin and self._process.stdout
        self._log.seek(0)  # On Windows the child does not append, but writes where we stand.
        self._log.truncate()
        pickle.dump(request, self._process.stdin)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)

    def kill(self) -> None:
        self.was_killed = True
        self._group.kill()

    def last_words(self) -> str:
        status = self._process.wait()
        self._log.seek(0)
        return describe_exit(status, self._log.read())


def describe_exit(status: int, output: bytes) -> str:
    if status < 0:
        ending = f"killed by signal {-status} ({signal.strsignal(-status)})"
    else:
        ending = f"killed by exception {status:#010x}" if status >> 28 == _WINDOWS_ERROR else f"exit status {status}"
    return f"{ending}\n{output[-_LOG_BYTES:].decode(errors='replace')}".replace("\r\n", "\n").strip()


def _dispose(group: ProcessGroup, log: IO[bytes]) -> None:
    group.kill()
    for stream in (group.leader.stdin, group.leader.stdout, log):
        with contextlib.suppress(OSError):
            assert stream is not None
            stream.close()


def serve(megabytes: int | None) -> None:
    """The child's side. Any exception but a SpirvError ends it with a traceback, which counts as a crash."""
    requests, replies = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Drivers print.
    if megabytes:
        limit_own_memory(megabytes)
    while requests.peek(1):
        function, arguments, seconds = pickle.load(requests)
        _set_alarm(int(seconds) + 5)  # Ends a hang even if the parent has been killed.
        try:
            result = function(*arguments)
        except SpirvError as error:
            result = error
        _set_alarm(0)
        pickle.dump(result, replies)
        replies.flush()


def _set_alarm(seconds: int) -> None:
    if sys.platform != "win32":
        signal.alarm(seconds)
