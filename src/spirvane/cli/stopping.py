"""Let a command that starts other programs tidy up when it is told to stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from spirvane.cli.main import Terminated


@contextmanager
def termination_as_interrupt() -> Iterator[None]:
    """Inside the block, SIGTERM acts as Ctrl-C does. Not for long stretches of compiled code, which would delay it."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _terminate(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # A second one is not kept waiting.
    raise Terminated
