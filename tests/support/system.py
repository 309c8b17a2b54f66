"""What tests need from the system, on Unix and on Windows."""

import ctypes
import os
import signal
import subprocess
import sys

import pytest

from spirvane.command_lines import join_command

IS_WINDOWS = os.name == "nt"
IS_WINE = IS_WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")
needs_named_pipes = pytest.mark.skipif(IS_WINDOWS, reason="Windows has no named pipes in folders")

# Ctrl-C on Windows goes to all that share a console, so the command gets one to itself and the event comes from inside.
_WITH_CONSOLE = """
import ctypes, runpy, sys, threading
def press():
    sys.stdin.buffer.raw.read(1)
    ctypes.windll.kernel32.GenerateConsoleCtrlEvent(0, 0)
ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)
import numpy  # Loading a library waits for as long as another thread reads standard input.
threading.Thread(target=press, daemon=True).start()
runpy.run_module("spirvane", run_name="__main__")
"""


def python_line(*arguments):
    """A command line for a Python that starts quickly."""
    return join_command([sys.executable, "-I", "-S", *map(str, arguments)])


def link(target, name):
    """Windows lets only some users make a link, and Wine pretends to."""
    try:
        os.symlink(target, name)
    except OSError:
        if not IS_WINDOWS:
            raise
    if not os.path.islink(name):
        pytest.skip("symbolic links cannot be made here")


class Stoppable(subprocess.Popen):
    """A command, and three ways to stop it. Windows has no SIGTERM but the one that kills."""

    def __init__(self, *arguments):
        if IS_WINDOWS:
            start, options = ["-c", _WITH_CONSOLE], {"creationflags": subprocess.CREATE_NO_WINDOW}
        else:  # A test run that was started in the background ignores Ctrl-C, and so would its children.
            start, options = ["-m", "spirvane"], {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        super().__init__([sys.executable, *start, *map(str, arguments)], **streams, **options)

    def stop(self, how):
        """Returns the exit status to expect."""
        if how == "interrupt" and IS_WINDOWS:
            os.write(self.stdin.fileno(), b"!")
        elif how == "interrupt":
            self.send_signal(signal.SIGINT)
        else:
            getattr(self, how)()
        return {"interrupt": 130, "terminate": 1 if IS_WINDOWS else 143, "kill": 1 if IS_WINDOWS else -9}[how]
