"""Slang's compiler, from slangpy."""

import ctypes
import importlib.util
from functools import cache
from pathlib import Path

import pytest


@cache
def slang_session():
    """The package has the compiler as a library, but not as a program."""
    package = importlib.util.find_spec("slangpy") or pytest.skip("slangpy is not installed")
    library = ctypes.CDLL(next(Path(package.origin).parent.glob("libslang-compiler.*")))
    for name in ("spCreateSession", "spCreateCompileRequest", "spGetCompileRequestCode"):
        getattr(library, name).restype = ctypes.c_void_p
    library.spGetDiagnosticOutput.restype = ctypes.c_char_p
    return library, ctypes.c_void_p(library.spCreateSession(None))


def slangc(*arguments):
    """The module that the program would write for these arguments."""
    library, session = slang_session()
    request = ctypes.c_void_p(library.spCreateCompileRequest(session))
    words = [str(word).encode() for word in arguments]
    failed = library.spProcessCommandLineArguments(request, (ctypes.c_char_p * len(words))(*words), len(words))
    assert not (failed or library.spCompile(request)), library.spGetDiagnosticOutput(request).decode()
    size = ctypes.c_size_t()
    code = library.spGetCompileRequestCode(request, ctypes.byref(size))
    return ctypes.string_at(code, size.value)
