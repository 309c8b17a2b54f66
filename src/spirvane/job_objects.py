"""Windows has no process groups to kill. A job object ends a child and all that it started, even if we are killed."""

from __future__ import annotations

import ctypes
import signal
import subprocess
import sys
import weakref
from ctypes import wintypes
from typing import Any

assert sys.platform == "win32"

_CREATE_SUSPENDED = 0x4
_EXTENDED_LIMITS = 9
_LIMIT_PROCESS_MEMORY, _NO_CRASH_DIALOG, _KILL_ON_CLOSE = 0x100, 0x400, 0x2000
_CTRL_C = 0

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = wintypes.HANDLE
_jobs: weakref.WeakSet[Job] = weakref.WeakSet()


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION"""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("active_processes", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", wintypes.DWORD * 2),
        ("counters", ctypes.c_uint64 * 6),
        ("process_memory", ctypes.c_size_t),
        ("other_memory", ctypes.c_size_t * 3),
    )


class Job:
    def __init__(self, command: list[str], megabytes: int | None, **options: Any) -> None:
        self._handle = wintypes.HANDLE(_checked(_kernel.CreateJobObjectW(None, None)))
        weakref.finalize(self, _kernel.CloseHandle, self._handle)
        flags = _KILL_ON_CLOSE | _NO_CRASH_DIALOG | (_LIMIT_PROCESS_MEMORY if megabytes else 0)
        limits = _Limits(flags=flags, process_memory=(megabytes or 0) << 20)
        size = ctypes.sizeof(limits)
        _checked(_kernel.SetInformationJobObject(self._handle, _EXTENDED_LIMITS, ctypes.byref(limits), size))
        # It waits until it is in the job, or its first children would not be.
        creation = _CREATE_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP
        self.leader = subprocess.Popen(command, creationflags=creation, **options)
        process = wintypes.HANDLE(self.leader._handle)  # type: ignore[attr-defined]
        try:
            _checked(_kernel.AssignProcessToJobObject(self._handle, process))
        except OSError:
            self.leader.kill()
            raise
        _jobs.add(self)
        ctypes.windll.ntdll.NtResumeProcess(process)

    def kill(self) -> None:
        _kernel.TerminateJobObject(self._handle, 1)


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


def _on_console_event(event: int) -> bool:
    """Ctrl-C does not interrupt a wait for a child on Windows, so end the children, which ends the wait."""
    if event != _CTRL_C or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        return False
    signal.raise_signal(signal.SIGINT)  # First, so that the main thread takes no child's end for a result.
    for job in list(_jobs):
        job.kill()
    return True


_handler = ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.DWORD)(_on_console_event)
_kernel.SetConsoleCtrlHandler(_handler, True)
