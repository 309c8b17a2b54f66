"""Run spirvane's commands inside the test's own process, which is much quicker than starting one."""

import contextlib
import io
import os
import sys
import tempfile
from typing import NamedTuple
from unittest import mock

from spirvane.cli.main import main


class Done(NamedTuple):
    status: int
    output: bytes
    errors: str

    @property
    def text(self):
        return self.output.decode()


def spirvane_command(*arguments, data=b""):
    output, errors = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", newline="", write_through=True), io.StringIO()
    with tempfile.TemporaryFile() as given:
        given.write(data)
        given.seek(0)
        with (
            mock.patch.object(sys, "stdin", given),
            contextlib.redirect_stdout(output),
            contextlib.redirect_stderr(errors),
        ):
            try:
                status = main([str(argument) for argument in arguments])
            except SystemExit as stop:
                status = stop.code
    return Done(status, output.buffer.getvalue(), errors.getvalue())


def kill_this_process(_):
    """A job for a worker process, which can import it from here."""
    os._exit(9)
