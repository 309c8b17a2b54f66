"""The shaders of a run on a device: one entry point, or a vertex and a fragment shader that share their inputs."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from spirvane.analysis.entry_points import variables_used
from spirvane.devices.handles import sampling_uses
from spirvane.devices.job import Shader
from spirvane.errors import Unsupported, UsageError
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.interpreter.loading import LoadedModule
from spirvane.interpreter.runner import Runner
from spirvane.interpreter.scalar.resources import check_resources
from spirvane.reflection.datatypes import aligned_size
from spirvane.reflection.model import EntryPointInfo
from spirvane.wgsl.translation import spec_ids
from spirvane.workload.arrays import check_buffer_types
from spirvane.workload.generating import generate_inputs
from spirvane.workload.inputs import Inputs
from spirvane.workload.naming import Named, apply_values, find_named
from spirvane.workload.packing import port_types
from spirvane.workload.slots import describe_port


class Stage:
    """The one entry point that `inputs` select, with their specialization constants."""

    def __init__(self, loaded: LoadedModule, inputs: Inputs, memory_limit: int) -> None:
        self.loaded = loaded
        self.runner = Runner(loaded, inputs, memory_limit=memory_limit)
        self.entry = self.runner.entry
        if self.entry.stage == "kernel":
            raise Unsupported("running an OpenCL kernel on a device", advice="the interpreter can run it")
        self.modes = loaded.entry_points[self.entry.name, self.entry.stage]
        self.spec = inputs.spec_constants
        self.reflector = loaded.reflector(self.spec)
        self.uses = sampling_uses(loaded, self.modes)

    def shader(self) -> Shader:
        constants: dict[int, Any] = {}
        for each in self.entry.spec_constants:
            for key in self.spec.keys() & {each.name, each.spec_id}:
                dtype = bool if each.type.kind == "bool" else each.type.dtype()
                constants[each.spec_id] = np.array(self.spec[key]).astype(dtype)[()]
        return Shader(self.loaded.binary, self.entry.name, constants)

    def shared_bytes(self) -> int:
        """Blocks of shared memory lie over each other. Other variables follow each other."""
        module, sizes = self.loaded.module, [0]
        for variable in variables_used(module, self.loaded.calls, module.function(self.modes.function_id)):
            pointer = module.type_of(variable.result_id)
            if pointer.storage_class == StorageClass.WORKGROUP:
                held = self.reflector.type_of(variable.result_id)
                if module.annotations.has(pointer.element.id, Decoration.BLOCK):
                    sizes.append(held.size)
                else:
                    sizes[0] += aligned_size(held)
        return max(sizes)


class Pair:
    """A name or a specialization constant reaches each of the two that has it."""

    def __init__(self, vertex: LoadedModule, fragment: LoadedModule, inputs: Inputs, memory_limit: int) -> None:
        if inputs.stage not in (None, "vertex"):
            raise UsageError(f"a fragment shader follows a vertex shader, and not the stage {inputs.stage}")
        own, other = (dict(spec_ids(each.module)) for each in (vertex, fragment))
        given = inputs.spec_constants.items()
        spec = {key: value for key, value in given if key in own or key not in other}
        self.vertex = Stage(vertex, replace(inputs, stage="vertex", spec_constants=spec), memory_limit)
        spec = {key: value for key, value in given if key in other}
        self.fragment = Stage(fragment, replace(inputs, stage="fragment", spec_constants=spec), memory_limit)
        self._memory_limit = memory_limit
        first, second = self.vertex.entry, self.fragment.entry
        _check_interface(first, second)
        # The two modules may have the same ids, so those of the vertex shader are negated.
        self.uses = self.fragment.uses | {-handle: ways for handle, ways in self.vertex.uses.items()}
        self.entry = replace(
            second,
            inputs=[],
            descriptors=[*(replace(each, id=-each.id) for each in first.descriptors), *second.descriptors],
            push_constants=[*first.push_constants, *second.push_constants],
        )

    def complete(self, given: Inputs) -> Inputs:
        """As `Runner.complete`."""
        check_buffer_types(self.entry.descriptors, given.buffers.items())
        inputs = given if given.seed is None else generate_inputs(self.entry, given, given.seed, self._memory_limit)
        resources: list[list[Named]] = [[*each.reflector.resources()] for each in (self.vertex, self.fragment)]
        attributes = {}
        for name, value in given.values.items():
            if holders := [things for things in resources if _has(things, name)]:
                inputs = _with_value(holders, replace(inputs, values={name: value}), self._memory_limit)
            else:
                attributes[name] = value
        check_resources(self.entry, inputs)
        inputs = self.vertex.runner.complete(replace(inputs, values=attributes, seed=given.seed))
        return replace(inputs, entry_point=given.entry_point, stage=None, spec_constants=given.spec_constants)


def _has(things: list[Named], name: str) -> bool:
    with suppress(UsageError):
        return bool(find_named(things, str(name)))
    return False


def _with_value(holders: list[list[Named]], inputs: Inputs, memory_limit: int) -> Inputs:
    """Each stage may declare only its own members of a block, so it is enough that the value suits one."""
    errors, values = [], inputs.values
    for things in holders:
        try:
            inputs = apply_values(things, replace(inputs, values=values), memory_limit)
        except UsageError as error:
            errors.append(error)
    if len(errors) == len(holders):
        raise errors[0]
    return inputs


def _check_interface(vertex: EntryPointInfo, fragment: EntryPointInfo) -> None:
    written = port_types(vertex.outputs)
    for port, (scalar, count) in port_types([each for each in fragment.inputs if not each.builtin]).items():
        other, most = written.get(port, (scalar, 0))
        if most < count or other.name != scalar.name:
            found = f"{most} of {other.name}" if most else "nothing"
            raise UsageError(
                f"the fragment shader reads {count} of {scalar.name} at {describe_port(port)}, "
                f"where the vertex shader writes {found}"
            )
