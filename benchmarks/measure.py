"""What the benchmarks share: clocks, and SPIRV-Tools both as programs and as a library."""

import ctypes
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

PEERS = Path(os.environ.get("SPIRVANE_PEERS") or Path.home() / ".cache/spirvane-peers")
SPIRVANE = [sys.executable, "-m", "spirvane"]
if not (PEERS / "bin/spirv-val").exists():
    sys.exit(f"SPIRV-Tools is not in {PEERS}; run scripts/install-peers")
os.environ["PATH"] = f"{PEERS / 'bin'}{os.pathsep}{os.environ['PATH']}"


def cpu_seconds(work: Callable[[], object], budget: float = 2.0) -> float:
    """The best of as many rounds as fit in the budget."""
    rounds: list[float] = []
    while sum(rounds) < budget and len(rounds) < 200:
        start = time.process_time()
        work()
        rounds.append(time.process_time() - start)
    return min(rounds)


class Usage(NamedTuple):
    status: int
    wall_seconds: float
    cpu_seconds: float
    megabytes: float  # The peak of the largest process.


def launch(command: Sequence[object], data: bytes = b"") -> Usage:
    start = time.perf_counter()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=quiet, stderr=quiet)
    assert process.stdin is not None
    with process.stdin:
        process.stdin.write(data)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return Usage(
        process.returncode, time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000
    )


class Library:
    """SPIRV-Tools in this process, so that neither side pays for starting. Each method says if it succeeded."""

    _AS_SPIRV_DIS_PRINTS = 0x48  # Indented, with friendly names.

    def __init__(self, target_env: str) -> None:
        self._tools = ctypes.CDLL(str(PEERS / "lib/libSPIRV-Tools.so"))
        self._optimizer = ctypes.CDLL(str(PEERS / "lib/libSPIRV-Tools-opt.so"))
        self._environment = ctypes.c_int()
        self._tools.spvParseTargetEnv(target_env.encode(), ctypes.byref(self._environment))
        self._context = _create(self._tools.spvContextCreate, self._environment)

    def assemble(self, text: bytes) -> bool:
        binary = ctypes.c_void_p()
        status = self._tools.spvTextToBinary(
            self._context, text, ctypes.c_size_t(len(text)), ctypes.byref(binary), None
        )
        self._tools.spvBinaryDestroy(binary)
        return not status

    def disassemble(self, binary: bytes) -> bool:
        text = ctypes.c_void_p()
        arguments = (self._context, binary, _word_count(binary), self._AS_SPIRV_DIS_PRINTS, ctypes.byref(text), None)
        status = self._tools.spvBinaryToText(*arguments)
        self._tools.spvTextDestroy(text)
        return not status

    def validate(self, binary: bytes) -> bool:
        return not self._tools.spvValidateBinary(self._context, binary, _word_count(binary), None)

    def optimize(self, binary: bytes, *, only_read_and_write: bool = False) -> bool:
        library, result = self._optimizer, ctypes.c_void_p()
        optimizer = _create(library.spvOptimizerCreate, self._environment)
        options = _create(library.spvOptimizerOptionsCreate)
        if only_read_and_write:
            library.spvOptimizerOptionsSetRunValidator(options, False)
        else:
            library.spvOptimizerRegisterPerformancePasses(optimizer)
        status = library.spvOptimizerRun(optimizer, binary, _word_count(binary), ctypes.byref(result), options)
        self._tools.spvBinaryDestroy(result)
        library.spvOptimizerOptionsDestroy(options)
        library.spvOptimizerDestroy(optimizer)
        return not status


def _create(function: "ctypes._NamedFuncPointer", *arguments: object) -> ctypes.c_void_p:
    function.restype = ctypes.c_void_p
    return ctypes.c_void_p(function(*arguments))


def _word_count(binary: bytes) -> ctypes.c_size_t:
    return ctypes.c_size_t(len(binary) // 4)
