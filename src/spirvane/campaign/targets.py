"""The compilers, drivers and programs under test. Each runs in a child process, within the campaign's limits."""

from __future__ import annotations

import re
import shutil
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import TypeVar

from spirvane.campaign.records import Settings
from spirvane.command_lines import split_command
from spirvane.devices.drivers import device_name, run_job
from spirvane.devices.isolation import Crashed, Isolated, TimedOut, describe_exit
from spirvane.devices.job import DeviceError
from spirvane.devices.running import DeviceRun
from spirvane.errors import InvalidModule, UsageError
from spirvane.files import read_file
from spirvane.formats.binary.reader import has_magic_number
from spirvane.optimizer.api import optimize
from spirvane.wgsl.api import to_wgsl
from spirvane.workload.inputs import Inputs, inputs_json
from spirvane.workload.results import RunResult, read_result

Result = TypeVar("Result")
Product = RunResult | bytes | None  # What the shader computed, a module to check, or nothing that can be checked.

WEBGPU_TARGETS = ("webgpu", "naga")
_PRESETS = {"spirv-opt": "cmd:spirv-opt -O --target-env={env} {input} -o {output}"}
_NEEDED_WORDS = {"cmd": ("{input}",), "exec": ("{input}", "{results}")}
_SECONDS_TO_START = 120


class InvalidOutput(Crashed):
    """The target ended normally, but what it made cannot be used."""


class Target(ABC):
    makes_modules = False
    is_exact = False  # It promises to take no liberties with floats.

    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self.description = name  # Once it has started, with the device or the program's path.
        self._seconds = settings.timeout
        self._child = Isolated(settings.timeout, settings.memory)

    def start(self) -> None:
        """Raises SpirvError if the target is missing. The time that this takes is not charged to a variant."""
        if not self._child.is_running:
            self.description = self._child.call(*self._first_call(), seconds=_SECONDS_TO_START)

    @abstractmethod
    def run(self, binary: bytes, inputs: Inputs, target_env: str) -> Product:
        """Raises Crashed, InvalidOutput, TimedOut, DeviceError or Unsupported."""

    @abstractmethod
    def _first_call(self) -> tuple[Callable[..., str], *tuple[str, ...]]:
        """A function that readies the child and describes the target, and then its arguments."""

    def _call(self, function: Callable[..., Result], *arguments: object) -> Result:
        self.start()
        try:
            return self._child.call(function, *arguments)
        except (TimedOut, DeviceError) as error:
            if isinstance(error, TimedOut) or "lost" in str(error).lower():
                self._child.close()  # A program may have left children behind, and a lost device stays lost.
            raise


class _Optimizer(Target):
    makes_modules = is_exact = True

    def _first_call(self) -> tuple[Callable[..., str], *tuple[str, ...]]:
        return _program_name, ""

    def run(self, binary: bytes, inputs: Inputs, target_env: str) -> Product:
        try:
            return self._call(_optimize, binary, target_env)
        except InvalidModule as error:
            raise InvalidOutput(str(error)) from None


class _Device(Target):
    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(name, settings)
        kind, _, self._wanted = name.partition(":")
        self._api = "vulkan" if kind == "vulkan" else "webgpu"
        self._translate = to_wgsl if kind == "webgpu" else None

    def _first_call(self) -> tuple[Callable[..., str], *tuple[str, ...]]:
        return device_name, self._api, self._wanted

    def run(self, binary: bytes, inputs: Inputs, target_env: str) -> Product:
        prepared = DeviceRun(binary, inputs, self._api, self._translate)
        return prepared.result(self._call(run_job, self._api, self._wanted, prepared.job))


class _Program(Target):
    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(name, settings)
        kind, _, line = _PRESETS.get(name, name).partition(":")
        try:
            self._words = split_command(line)
        except ValueError as error:
            raise UsageError(f"cannot split the target {name!r} into words: {error}") from None
        for word in _NEEDED_WORDS[kind]:
            if word not in "".join(self._words[1:]):
                raise UsageError(f"the target {name!r} needs {word} among its arguments")
        self.makes_modules = kind == "cmd"

    def _first_call(self) -> tuple[Callable[..., str], *tuple[str, ...]]:
        return _program_name, self._words[0]

    def run(self, binary: bytes, inputs: Inputs, target_env: str) -> Product:
        text = "" if self.makes_modules else inputs_json(inputs)
        self.start()
        words = [self.description, *self._words[1:]]  # By its path, or Windows would not find a batch file.
        # The folder goes only after a program that hangs, since Windows removes no file that is open.
        with tempfile.TemporaryDirectory(prefix="spirvane-", ignore_cleanup_errors=True) as scratch:
            return self._call(_run_program, words, binary, text, target_env, self._seconds, Path(scratch))


_CLASSES: dict[str, type[Target]] = {
    "self": _Optimizer,
    **dict.fromkeys(("vulkan", "vulkan:", *WEBGPU_TARGETS), _Device),
    **dict.fromkeys(("cmd:", "exec:", *_PRESETS), _Program),
}


def programs_among(targets: Iterable[str]) -> list[str]:
    """Those that start another program. Only the user may ask for that, and never a campaign's files."""
    return [name for name in targets if _CLASSES.get(_kind(name)) is _Program]


def target_flags(targets: Iterable[str]) -> list[str]:
    return [word for name in targets for word in ("--target", name)]


def _kind(name: str) -> str:
    return "".join(name.partition(":")[:2])


@cache
def find_target(name: str, settings: Settings) -> Target:
    """One for each process, so that its child lasts from task to task."""
    kind = _kind(name)
    if kind not in _CLASSES:
        raise UsageError(f"there is no target {name!r}; use one of: {' '.join(_CLASSES)}")
    return _CLASSES[kind](name, settings)


# What follows runs in the child.


def _optimize(binary: bytes, target_env: str) -> bytes:
    return optimize(binary, target_env=target_env)


def _program_name(program: str) -> str:
    path = shutil.which(program) if program else "spirvane opt -O"
    if path is None:
        raise UsageError(f"cannot find the program {program!r}, or it is not executable")
    return path


def _run_program(
    words: list[str], binary: bytes, inputs: str, target_env: str, seconds: float, scratch: Path
) -> Product:
    names = {"input": "input.spv", "output": "output.spv", "inputs": "inputs.json", "results": "results.json"}
    paths = {key: scratch / name for key, name in names.items()}
    paths["input"].write_bytes(binary)
    paths["inputs"].write_text(inputs, "utf-8")
    for key, value in {**paths, "env": target_env}.items():
        words = [word.replace(f"{{{key}}}", str(value)) for word in words]
    with open(scratch / "log", "w+b") as log:
        try:
            # This limit comes just before the parent's, and holds even if the parent has been killed.
            ended = subprocess.run(words, stdin=subprocess.DEVNULL, stdout=log, stderr=log, timeout=seconds * 0.98)
        except subprocess.TimeoutExpired:
            raise TimedOut(f"no answer in {seconds:g} s") from None
        except OSError as error:
            raise UsageError(f"cannot start {words[0]}: {error.strerror}") from None
        if ended.returncode:
            log.seek(0)
            raise Crashed(describe_exit(ended.returncode, _without_folder(log.read(), scratch)))
    if inputs:
        return _read_results(paths["results"])
    made = read_file(paths["output"]) if paths["output"].exists() else b""
    return made if has_magic_number(made) else None


def _without_folder(log: bytes, folder: Path) -> bytes:
    """Its name changes with every run. A program may print it with either slash, escaped, or in another encoding."""
    slash = rb"[/\\]{1,2}"
    *parents, name = map(re.escape, re.split(slash, bytes(folder)))
    return re.sub(b"(?:%b)?%b(?:%b)?" % (b"".join(parent + slash for parent in parents), name, slash), b"", log)


def _read_results(path: Path) -> RunResult:
    try:
        return read_result(path)
    except UsageError as error:
        raise InvalidOutput(f"the results file is wrong: {error}") from None
    except OSError as error:
        raise InvalidOutput(f"the results cannot be read: {error.strerror}") from None
