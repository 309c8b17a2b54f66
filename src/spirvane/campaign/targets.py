"""The compilers, drivers and programs under test. Each runs in a child process, within the campaign's limits."""

from __future__ import annotations

import re
import shutil
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import TypeVar

from spirvane.campaign import sequences
from spirvane.campaign.liberties import ANY_SUBGROUP_SIZE, Freedom
from spirvane.campaign.records import Passes, Settings
from spirvane.command_lines import split_command
from spirvane.devices.drivers import device_info, device_name, run_job
from spirvane.devices.isolation import Crashed, Isolated, TimedOut, describe_exit
from spirvane.devices.job import DeviceError
from spirvane.devices.running import DeviceRun
from spirvane.errors import InvalidModule, UsageError
from spirvane.files import read_file
from spirvane.formats.binary.reader import has_magic_number
from spirvane.interpreter.runner import Runner
from spirvane.optimizer.api import optimize
from spirvane.optimizer.plan import Plan
from spirvane.wgsl.api import to_wgsl
from spirvane.workload.inputs import Inputs, inputs_json
from spirvane.workload.results import RunResult, read_result

Result = TypeVar("Result")
Product = RunResult | bytes | None  # What the shader computed, a module to check, or nothing that can be checked.

WEBGPU_TARGETS = ("webgpu", "naga")
_RANDOM = "random"  # In place of flags.
_STAGES = {"compute": "comp", "vertex": "vert", "fragment": "frag"}
_NEEDED_WORDS = {"cmd": ("{input}",), "exec": ("{input}", "{results}")}
_FILES = {
    "input": "input.spv", "output": "output.spv", "source": "source.txt",
    "inputs": "inputs.json", "results": "results.json",
}  # fmt: skip
_SECONDS_TO_START = 120


class InvalidOutput(Crashed):
    """The target ended normally, but what it made cannot be used."""


class Target(ABC):
    makes_modules = False
    is_exact = False  # It promises to take no liberties.
    is_random = False  # It draws its passes for each variant.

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
    def run(self, binary: bytes, inputs: Inputs, target_env: str, passes: Passes) -> Product:
        """Raises Crashed, InvalidOutput, TimedOut, DeviceError or Unsupported.

        A variant may use a resource that the original only declares, so `inputs` may leave that out.
        """

    @property
    def freedom(self) -> Freedom:
        return Freedom(ANY_SUBGROUP_SIZE, not self.makes_modules)

    def passes_for(self, seed: int | None) -> Passes:
        """For the variant with this seed, or for an original."""
        return ()

    def spelled_out(self, passes: Passes) -> Passes:
        """With each recipe replaced by its passes."""
        return passes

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


class _Interpreter(Target):
    """The variant is its own product, so the fuzzer, the validator and the interpreter check each other."""

    makes_modules = is_exact = True

    def start(self) -> None:
        """It needs no child."""

    def _first_call(self) -> tuple[Callable[..., str], *tuple[str, ...]]:
        return _program_name, ""

    def run(self, binary: bytes, inputs: Inputs, target_env: str, passes: Passes) -> Product:
        return binary


class _WithPasses(Target):
    """Its name may end in a colon and flags."""

    makes_modules = True
    _pool: Sequence[Passes]

    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(name, settings)
        flags = tuple(_split(name, name.partition(":")[2]))
        self.is_random = flags == (_RANDOM,)
        self._flags = ("-O",) if self.is_random or not flags else flags

    def passes_for(self, seed: int | None) -> Passes:
        return sequences.draw(self._pool, seed) if self.is_random and seed is not None else self._flags

    def spelled_out(self, passes: Passes) -> Passes:
        return tuple(each for flag in passes for each in self._recipe(flag))

    @abstractmethod
    def _recipe(self, flag: str) -> Passes: ...


class _Optimizer(_WithPasses):
    is_exact = True
    _pool = sequences.OWN_PASSES

    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(name, settings)
        if not all(map(sequences.is_plain, self._flags)):  # A campaign's files may name this target.
            raise UsageError(f"the target {name!r} takes only flags whose values, if any, are whole numbers")
        self.is_exact = not Plan(list(self._flags)).settings.get("fast_math")

    def _first_call(self) -> tuple[Callable[..., str], *tuple[str, ...]]:
        return _program_name, ""

    def _recipe(self, flag: str) -> Passes:
        return sequences.own_recipe(flag)

    def run(self, binary: bytes, inputs: Inputs, target_env: str, passes: Passes) -> Product:
        try:
            return self._call(_optimize, binary, passes, target_env)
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

    @cached_property
    def freedom(self) -> Freedom:
        return Freedom(self._call(device_info, self._api, self._wanted).subgroup_sizes or ANY_SUBGROUP_SIZE, True)

    def run(self, binary: bytes, inputs: Inputs, target_env: str, passes: Passes) -> Product:
        prepared = DeviceRun(binary, replace(inputs, seed=0), self._api, self._translate)
        return prepared.result(self._call(run_job, self._api, self._wanted, prepared.job))


class _Program(Target):
    _program: str

    def _first_call(self) -> tuple[Callable[..., str], *tuple[str, ...]]:
        return _program_name, self._program

    def _execute(self, words: list[str], binary: bytes, target_env: str, inputs: str = "", *later: str) -> Product:
        """`words` are the program's arguments. `later` is a command that makes the module from what it wrote."""
        self.start()
        commands = [[self.description, *words], list(later)]  # By its path, or Windows would not find a batch file.
        # The folder goes only after a program that hangs, since Windows removes no file that is open.
        with tempfile.TemporaryDirectory(prefix="spirvane-", ignore_cleanup_errors=True) as scratch:
            return self._call(_run_program, commands, binary, inputs, target_env, self._seconds, Path(scratch))


class _Command(_Program):
    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(name, settings)
        kind, _, line = name.partition(":")
        self._program, *self._words = _split(name, line) or [""]
        for word in _NEEDED_WORDS[kind]:
            if word not in "".join(self._words):
                raise UsageError(f"the target {name!r} needs {word} among its arguments")
        self.makes_modules = kind == "cmd"

    def run(self, binary: bytes, inputs: Inputs, target_env: str, passes: Passes) -> Product:
        text = "" if self.makes_modules else inputs_json(Runner(binary, inputs).complete(replace(inputs, seed=0)))
        return self._execute(self._words, binary, target_env, text)


class _SpirvOpt(_WithPasses, _Program):
    _program = "spirv-opt"
    _pool = sequences.SPIRV_OPT_PASSES

    @cached_property
    def _help(self) -> str:
        self.start()
        return self._call(_help_of, self.description)

    def _recipe(self, flag: str) -> Passes:
        return sequences.listed_recipe(self._help, flag) if flag.startswith("-O") else (flag,)

    def run(self, binary: bytes, inputs: Inputs, target_env: str, passes: Passes) -> Product:
        return self._execute([*passes, "--target-env={env}", "{input}", "-o", "{output}"], binary, target_env)


class _SpirvCross(_Program):
    """To GLSL, and back through glslang."""

    makes_modules = True
    _program = "spirv-cross"

    @cached_property
    def _glslang(self) -> str:
        return _program_name("glslang")

    def start(self) -> None:
        if self._glslang:
            super().start()

    def run(self, binary: bytes, inputs: Inputs, target_env: str, passes: Passes) -> Product:
        entry, stage = inputs.entry_point or "main", _STAGES[inputs.stage or "compute"]
        words = ["{input}", "--vulkan-semantics", "--version", "460", "--no-es", "--entry", entry, "--stage", stage]
        back = ["-V", "--target-env", "vulkan1.1", "-S", stage, "-e", entry, "--source-entrypoint", "main"]
        later = [self._glslang, *back, "--quiet", "{source}", "-o", "{output}"]
        return self._execute([*words, "--output", "{source}"], binary, target_env, "", *later)


_CLASSES: dict[str, type[Target]] = {
    **dict.fromkeys(("self", "self:"), _Optimizer),
    **dict.fromkeys(("spirv-opt", "spirv-opt:"), _SpirvOpt),
    "spirv-cross": _SpirvCross,
    "interpreter": _Interpreter,
    **dict.fromkeys(("vulkan", "vulkan:", *WEBGPU_TARGETS), _Device),
    **dict.fromkeys(("cmd:", "exec:"), _Command),
}


def _split(name: str, line: str) -> list[str]:
    try:
        return split_command(line)
    except ValueError as error:
        raise UsageError(f"cannot split the target {name!r} into words: {error}") from None


def programs_among(targets: Iterable[str]) -> list[str]:
    """Those that start another program. Only the user may ask for that, and never a campaign's files."""
    return [name for name in targets if issubclass(_CLASSES.get(_kind(name), Target), _Program)]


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


def _optimize(binary: bytes, passes: Passes, target_env: str) -> bytes:
    """The campaign has validated the module."""
    return optimize(binary, passes, target_env=target_env, skip_validation=True)


def _help_of(program: str) -> str:
    done = subprocess.run([program, "--help"], stdin=subprocess.DEVNULL, capture_output=True, check=False)
    return done.stdout.decode(errors="replace")


def _program_name(program: str) -> str:
    path = shutil.which(program) if program else "spirvane opt"
    if path is None:
        raise UsageError(f"cannot find the program {program!r}, or it is not executable")
    return path


def _run_program(
    commands: list[list[str]], binary: bytes, inputs: str, target_env: str, seconds: float, scratch: Path
) -> Product:
    paths = {key: scratch / name for key, name in _FILES.items()}
    paths["input"].write_bytes(binary)
    paths["inputs"].write_text(inputs, "utf-8")
    for words, failure in zip(commands, (Crashed, InvalidOutput), strict=True):
        for key, value in {**paths, "env": target_env}.items():
            words = [word.replace(f"{{{key}}}", str(value)) for word in words]
        if words and (log := _run_command(words, seconds, scratch)):
            raise failure(log)
    if inputs:
        return _read_results(paths["results"])
    made = read_file(paths["output"]) if paths["output"].exists() else b""
    return made if has_magic_number(made) else None


def _run_command(words: list[str], seconds: float, scratch: Path) -> str:
    """How it ended and what it printed, if it failed."""
    with open(scratch / "log", "w+b") as log:
        try:
            # This limit comes just before the parent's, and holds even if the parent has been killed.
            ended = subprocess.run(words, stdin=subprocess.DEVNULL, stdout=log, stderr=log, timeout=seconds * 0.98)
        except subprocess.TimeoutExpired:
            raise TimedOut(f"no answer in {seconds:g} s") from None
        except OSError as error:
            raise UsageError(f"cannot start {words[0]}: {error.strerror}") from None
        log.seek(0)
        return describe_exit(ended.returncode, _without_folder(log.read(), scratch)) if ended.returncode else ""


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
