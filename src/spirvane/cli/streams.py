"""The standard streams as every command has them: nothing is cut short, and no message drives the terminal."""

import errno
import io
import os
import sys
from collections.abc import Callable
from typing import Any

from spirvane.files import write_whole
from spirvane.terminal import printable_lines


class _Descriptor(io.RawIOBase):
    """Takes all that it is given, or raises."""

    def __init__(self, number: int, is_open: bool) -> None:
        self._number = number
        self._is_open = is_open

    def fileno(self) -> int:
        return self._number

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return os.isatty(self._number)

    def write(self, data: Any) -> int:
        try:
            if not self._is_open:
                raise OSError(errno.EBADF, "standard output is closed")
            write_whole(self._number, data)
        except OSError as error:
            if self._number == 1:  # If standard error fails, there is nowhere to say so, and the work can go on.
                is_closed_pipe = os.name == "nt" and error.errno == errno.EINVAL
                raise BrokenPipeError if is_closed_pipe else error from None
        return len(data)


def open_streams() -> None:
    """For a process of our own. Python's streams drop what a pipe has no room for, and are None if closed."""
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if stream is None:
            os.open(os.devnull, os.O_RDONLY)  # It takes the free number, which a file of the user's would get next.
    sys.stdout, sys.stderr = _reopened(1, sys.stdout), _reopened(2, sys.stderr)


def _reopened(number: int, stream: Any) -> Any:
    if stream not in (sys.__stdout__, sys.__stderr__):
        return stream  # The caller has put its own there.
    if os.name == "nt" and stream and stream.isatty():  # A console takes text and not bytes.
        stream.reconfigure(errors="backslashreplace")
        return stream
    raw: Any = _Descriptor(number, stream is not None)
    return io.TextIOWrapper(raw, stream and stream.encoding, "backslashreplace", write_through=True)


class _Messages:
    def __init__(self, stream: Any) -> None:
        self.unguarded = stream

    def write(self, text: str) -> int:
        self.unguarded.write(printable_lines(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.unguarded, name)


class GuardedStreams:
    """Inside the block, all that is printed is printable. A command's product goes through `write_file` instead."""

    def __enter__(self) -> None:
        self._before = sys.stdout, sys.stderr
        sys.stdout, sys.stderr = _Messages(sys.stdout), _Messages(sys.stderr)

    def __exit__(self, *_: object) -> None:
        sys.stdout, sys.stderr = self._before


def progress_console() -> Any:
    """A progress bar needs control characters. It replaces the streams, so guard them again inside its block."""
    from rich.console import Console

    stream: Any = sys.stderr
    return Console(file=getattr(stream, "unguarded", stream))


def warner(name: str) -> Callable[[str], object]:
    """For the `warn` of a public function. `name` is the file that the warnings are about."""
    return lambda message: print(f"{name}: warning: {message}", file=sys.stderr)
