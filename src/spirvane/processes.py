"""Start child processes that end with this one, together with those that they started."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
from typing import Any


class ProcessGroup:
    """A child that leads a group of its own, so that Ctrl-C does not reach it and pass for a crash."""

    def __init__(self, command: list[str], megabytes: int | None = None, **options: Any) -> None:
        """Only on Windows can a parent limit the child's memory. Elsewhere the child calls `limit_own_memory`."""
        # The child holds one end of a pipe and we the other, which closes however we end.
        self._lifeline = list(os.pipe()) if sys.platform == "linux" else []
        if sys.platform == "win32":
            from spirvane.job_objects import Job

            self._job = Job(command, megabytes, **options)
            self.leader = self._job.leader
        else:
            try:
                self.leader = subprocess.Popen(command, start_new_session=True, pass_fds=self._lifeline[:1], **options)
            except BaseException:
                self._let_go()
                raise
            if self._lifeline:
                signal_on_close(self._lifeline[0], -self.leader.pid, signal.SIGKILL)

    def kill(self) -> None:
        if sys.platform == "win32":
            self._job.kill()
        elif self.leader.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.leader.pid, signal.SIGKILL)
        self.leader.wait()
        self._let_go()

    def _let_go(self) -> None:
        with contextlib.suppress(IndexError):  # Two threads may be doing this.
            while True:
                os.close(self._lifeline.pop())


def signal_on_close(pipe: int, owner: int, number: int) -> None:
    """Have Linux signal a process, or below 0 a group, once the pipe has no writer. It need not be able to run code."""
    if sys.platform == "linux":
        import fcntl

        with contextlib.suppress(ProcessLookupError):
            fcntl.fcntl(pipe, fcntl.F_SETOWN, owner)
            fcntl.fcntl(pipe, fcntl.F_SETSIG, number)
            fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)


def limit_own_memory(megabytes: int) -> None:
    if sys.platform == "linux":
        import resource

        # Drivers reserve far more address space than they use, so the limit is on data.
        most = resource.getrlimit(resource.RLIMIT_DATA)[1]
        resource.setrlimit(resource.RLIMIT_DATA, (min(megabytes << 20, most if most >= 0 else sys.maxsize), most))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def python_command(code: str) -> list[str]:
    """Run code in a Python that finds the packages that this one does, but none in the working folder."""
    here, home = os.path.realpath(os.curdir), os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
    folders = [folder for folder in map(os.path.realpath, sys.path) if folder != here]
    return [sys.executable, "-P", "-c", f"import sys; sys.path[:] = sys.argv[1:]; {code}", *folders, home]
