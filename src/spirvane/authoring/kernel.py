"""The public class that calls a compute shader as a function."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from spirvane.arguments import as_binary
from spirvane.authoring.blocks import Block
from spirvane.errors import Diagnostic, UsageError
from spirvane.interpreter.loading import LoadedModule
from spirvane.interpreter.runner import STEP_LIMIT, Runner
from spirvane.reflection.model import Descriptor, EntryPointInfo, PushConstants
from spirvane.spelling import suggestion
from spirvane.workload.budget import MEMORY_LIMIT
from spirvane.workload.inputs import Inputs
from spirvane.workload.naming import Named, find_named, locate
from spirvane.workload.results import RunResult, UndefinedBehavior

_KEPT = 16  # Specializations.
_Constants = tuple[
    tuple[str, str, Any], ...
]  # Names and values, with the repr that tells 1 from 1.0, and 0.0 from -0.0.


class _Output(NamedTuple):
    role: str  # The argument's name, and the keys if it came in a dict.
    given: object
    result: Any
    is_changed: bool


class Kernel:
    """A compute shader, compiled once, that takes its resources and constants by their names.

    Calling it changes the arrays in place, and `run` returns new ones. `device` is as for `spirvane.run`.
    On the interpreter, undefined behaviour raises UndefinedBehavior; without `strict`, it is listed in `undefined`.
    """

    def __init__(
        self,
        binary: bytes,
        *,
        device: str | None = None,
        entry_point: str | None = None,
        spec_constants: Mapping[Any, Any] | None = None,
        strict: bool = True,
        subgroup_size: int = 32,
        step_limit: int = STEP_LIMIT,
        memory_limit: int = MEMORY_LIMIT,
        maintenance8: bool | None = None,
    ) -> None:
        self._inputs = Inputs(
            entry_point,
            "compute",
            subgroup_size=subgroup_size,
            spec_constants=spec_constants or {},
            maintenance8=maintenance8,
        )
        self._options: dict[str, Any] = {
            "device": device, "entry_point": entry_point, "spec_constants": dict(spec_constants or {}),
            "strict": strict, "subgroup_size": subgroup_size, "step_limit": step_limit, "memory_limit": memory_limit,
            "maintenance8": maintenance8,
        }  # fmt: skip
        self._loaded = LoadedModule(as_binary(binary))
        self._turn = threading.Lock()
        self._specialized = lru_cache(_KEPT)(self._specialize)
        self._translations: dict[str, Any] = {}
        self._constants = {each.name: each.spec_id for each in self._specialized(())[0].entry.spec_constants}
        self.undefined: list[Diagnostic] = []  # Of the last call.
        if device is not None:
            from spirvane.devices.device import open_device

            if (subgroup_size, step_limit) != (32, STEP_LIMIT):
                raise UsageError("subgroup_size and step_limit are for the interpreter")
            open_device(device)

    def __reduce__(self) -> tuple[object, ...]:
        return partial(Kernel, **self._options), (self._loaded.binary,)

    def __repr__(self) -> str:
        entry = self.entry
        names = [each.name or each.type.name for each in entry.descriptors]
        names += [member.name for block in entry.push_constants for member in block.type.members]
        names += [f"{each.name}={each.default}" for each in entry.spec_constants if each.name]
        return f"<Kernel {entry.name}({', '.join(names)}) on {self._options['device'] or 'the interpreter'}>"

    @property
    def entry(self) -> EntryPointInfo:
        """As `reflect` describes it."""
        return self._specialized(())[0].entry

    def dtype(self, name: str, length: int = 0) -> np.dtype[Any]:
        """The layout of an argument, with its padding. For a runtime array, that of one element.

        `length` is for a struct that ends with a runtime array.
        """
        thing, _, steps = find_named(self._specialized(())[1], name)
        part = locate(thing.type, steps, name)[1]
        if len(part.members) == 1 and not steps:
            part = part.members[0].type
        if part.kind != "array" or part.count:
            return part.dtype(length)
        element = part.dtype(1)
        return np.dtype((element.base, element.shape[1:]))

    def __call__(self, workgroups: object = None, /, **arguments: object) -> None:
        """Run `workgroups`, which is one to three numbers, and leave the results in the arrays that were given.

        If it raises, none of them has changed.
        """
        changed = [output for output in self._run(workgroups, arguments) if output.is_changed]
        targets: list[Any] = [output.given for output in changed]
        for output, target in zip(changed, targets, strict=True):
            if not isinstance(target, np.ndarray) or not target.flags.writeable:
                found = "a read-only array" if isinstance(target, np.ndarray) else type(target).__name__
                raise UsageError(f"the kernel writes {output.role!r}, found {found}; pass an array, or use run()")
        for (first, one), (second, other) in combinations(zip(changed, targets, strict=True), 2):
            if np.shares_memory(one, other):
                raise UsageError(f"the kernel writes both {first.role!r} and {second.role!r}, which share memory")
        for output, target in zip(changed, targets, strict=True):
            target[...] = output.result

    def run(self, workgroups: object = None, /, **arguments: object) -> dict[str, Any]:
        """As a call, but what it is given stays as it is. Returns a new array for each argument that may be written."""
        return {output.role: output.result for output in self._run(workgroups, arguments)}

    def _specialize(self, constants: _Constants) -> tuple[Runner, list[Named], Inputs]:
        given = self._options["spec_constants"]
        overridden = {key for name, _, _ in constants for key in (name, self._constants[name])}
        values = {key: given[key] for key in given if key not in overridden}
        inputs = replace(self._inputs, spec_constants=values | {name: value for name, _, value in constants})
        runner = Runner(self._loaded, inputs, memory_limit=self._options["memory_limit"])
        return runner, list(self._loaded.reflector(inputs.spec_constants).resources()), inputs

    def _run(self, workgroups: Any, arguments: dict[str, object]) -> list[_Output]:
        workgroups = arguments.pop("workgroups", None) if workgroups is None else workgroups
        if workgroups is None:
            raise UsageError("a kernel's first argument is the number of workgroups")
        constants = [(name, _number(name, arguments.pop(name))) for name in self._constants if name in arguments]
        with self._turn:
            runner, things, inputs = self._specialized(tuple((name, repr(value), value) for name, value in constants))
            blocks, handles = self._sorted(runner.entry, things, arguments)
            buffers = {slot: block.pack() for slot, (_, block) in blocks.items()}
            pushed = buffers.pop(None, b"")
            inputs = replace(inputs, workgroups=workgroups, buffers=buffers, push_constants=pushed, values=handles)
            result = self._dispatch(runner, inputs)
        outputs = []
        for slot, (thing, block) in blocks.items():
            if isinstance(thing, Descriptor) and "write" in thing.access:
                changed = block.unpack(result.buffers[slot])
                outputs += [_Output(one.role, one.given, one.result, one in changed) for one in block.parts]
        for name, given in handles.items():
            image, index, _ = find_named(things, name)
            if isinstance(image, Descriptor) and image.kind.startswith("storage") and "write" in image.access:
                texels = np.ma.getdata(result.images[image.slot(index)])
                outputs.append(_Output(name, given, texels, not np.array_equal(texels, given)))  # type: ignore[arg-type]
        return outputs

    def _sorted(
        self, entry: EntryPointInfo, things: list[Named], arguments: dict[str, object]
    ) -> tuple[dict[Any, tuple[Descriptor | PushConstants, Block]], dict[str, object]]:
        """The blocks by slot, or None for the push constants, and the images and samplers by name."""
        blocks: dict[Any, tuple[Descriptor | PushConstants, Block]] = {}
        handles = {}
        for name, given in arguments.items():
            try:
                thing, index, steps = find_named(things, name)
            except UsageError as error:
                raise UsageError(f"{error}{'' if '?' in str(error) else suggestion(name, self._constants)}") from None
            if isinstance(thing, PushConstants) or (isinstance(thing, Descriptor) and thing.is_buffer):
                slot = thing.slot(index) if isinstance(thing, Descriptor) else None
                is_storage = isinstance(thing, Descriptor) and thing.kind == "storage_buffer"
                first, block = blocks.setdefault(slot, (thing, Block(thing.type, not is_storage)))
                if first is not thing:
                    raise UsageError(f"{name!r} is the same memory as {first.name or first.type.name!r}; give only one")
                block.add(name, steps, given)
            else:
                handles[name] = given
        for thing, block in blocks.values():
            if missing := ", ".join(block.missing()):
                raise UsageError(f"{thing.name or thing.type.name!r} also needs {missing}")
        if entry.push_constants and None not in blocks:
            members = [member.name for member in entry.push_constants[0].type.members]
            raise UsageError(f"the kernel also needs the push constants {', '.join(members)}")
        return blocks, handles

    def _dispatch(self, runner: Runner, inputs: Inputs) -> RunResult:
        if self._options["device"] is not None:
            from spirvane.devices.device import open_device

            return open_device(self._options["device"]).run(self._loaded, runner.complete(inputs), self._translate)
        result = runner.run(inputs, self._options["step_limit"])
        self.undefined = result.undefined
        if result.undefined and self._options["strict"]:
            raise UndefinedBehavior(result.undefined)
        return result

    def _translate(self, binary: bytes, **options: Any) -> Any:
        from spirvane.wgsl.api import to_wgsl

        key, kept = repr(options), self._translations
        output = kept[key] = kept.pop(key, None) or to_wgsl(binary, **options)
        if len(kept) > _KEPT:
            del kept[next(iter(kept))]
        return output


def _number(name: str, given: object) -> object:
    if not isinstance(given, int | float | np.number | np.bool_):
        raise UsageError(f"the specialization constant {name!r} must be a number, found {given!r:.60}")
    return given.item() if isinstance(given, np.generic) else given
