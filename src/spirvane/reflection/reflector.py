"""Describe a valid module's interface."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from dataclasses import replace
from functools import partial, reduce
from numbers import Integral, Real
from typing import Any, TypeVar

from spirvane.analysis.calls import CallGraph
from spirvane.analysis.entry_points import EntryPoint, entry_points, variables_used
from spirvane.analysis.layout import Layout, Layouts
from spirvane.analysis.resources import counter_of, descriptor_kind, is_found_by_location
from spirvane.analysis.variables import is_descriptor_class, is_variable, stored_type
from spirvane.analysis.workgroups import has_workgroups, size_constants, size_modes
from spirvane.errors import Unsupported, UsageError
from spirvane.grammar import kind, op
from spirvane.grammar.enums import Decoration, ExecutionModel, StorageClass
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import OpExecutionMode, Variable
from spirvane.ir.annotations import ABSENT
from spirvane.ir.code import Instruction
from spirvane.ir.constants import to_signed
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.reflection.datatypes import DataType, Member
from spirvane.reflection.model import (
    Descriptor,
    EntryPointInfo,
    ImageType,
    Payload,
    PushConstants,
    Reflection,
    SpecConstant,
    StageVariable,
)
from spirvane.reflection.stage_variables import StageVariables, text_of
from spirvane.reflection.usage import Path, Usage, member_at, member_names, scalars_at
from spirvane.semantics.specialization import Specialization
from spirvane.semantics.values import from_bits, from_number, is_modelled, to_bits

SpecValues = Mapping[Any, Any]  # From the name or SpecId of a specialization constant to its value.

_COMPOSITE_KINDS = {op.TYPE_VECTOR: "vector", op.TYPE_MATRIX: "matrix", op.TYPE_STRUCT: "struct"}
_ACCESS = {(True, True): "read_write", (True, False): "read", (False, True): "write", (False, False): "none"}
_PAYLOAD_KINDS = {
    StorageClass.RAY_PAYLOAD_KHR: "ray_payload",
    StorageClass.INCOMING_RAY_PAYLOAD_KHR: "incoming_ray_payload",
    StorageClass.CALLABLE_DATA_KHR: "callable_data",
    StorageClass.INCOMING_CALLABLE_DATA_KHR: "incoming_callable_data",
    StorageClass.HIT_ATTRIBUTE_KHR: "hit_attribute",
    StorageClass.HIT_OBJECT_ATTRIBUTE_NV: "hit_object_attribute",
    StorageClass.HIT_OBJECT_ATTRIBUTE_EXT: "hit_object_attribute",
    StorageClass.SHADER_RECORD_BUFFER_KHR: "shader_record",
    StorageClass.TASK_PAYLOAD_WORKGROUP_EXT: "task_payload",
}
# The models of each bit of VkShaderStageFlagBits, lowest first.
_STAGE_BITS = (
    [ExecutionModel.VERTEX], [ExecutionModel.TESSELLATION_CONTROL], [ExecutionModel.TESSELLATION_EVALUATION],
    [ExecutionModel.GEOMETRY], [ExecutionModel.FRAGMENT], [ExecutionModel.GL_COMPUTE],
    [ExecutionModel.TASK_EXT, ExecutionModel.TASK_NV], [ExecutionModel.MESH_EXT, ExecutionModel.MESH_NV],
    [ExecutionModel.RAY_GENERATION_KHR], [ExecutionModel.ANY_HIT_KHR], [ExecutionModel.CLOSEST_HIT_KHR],
    [ExecutionModel.MISS_KHR], [ExecutionModel.INTERSECTION_KHR], [ExecutionModel.CALLABLE_KHR],
)  # fmt: skip
_STAGE_FLAGS = {model: 1 << bit for bit, models in enumerate(_STAGE_BITS) for model in models}
_COUNTER_NAMES = ("{}@count", "counter.var.{}")  # From glslang and DXC, where they leave out the decoration.
_LONGEST_TYPE_NAME = 200

_Block = TypeVar("_Block", Descriptor, PushConstants)


class Reflector:
    def __init__(self, module: Module, spec_values: SpecValues, calls: CallGraph | None = None) -> None:
        self._module = module
        self._notes = module.annotations
        self._calls = calls or CallGraph(module)
        self._described: dict[Layout, DataType] = {}
        self._throughout: dict[tuple[Type, int], bool] = {}  # Whether all members of a block have a decoration.
        self._struct_names: set[str] = set()
        declared = module.globals.instructions()
        constants = [each for each in declared if self._notes.has(each.result_id, Decoration.SPEC_ID)]
        self.specialization = Specialization(module, self._overrides(constants, spec_values))
        self._stage_variables = StageVariables(module, self._data_type, self.specialization.in_locations)
        self._spec_constants = [self._spec_constant(constant) for constant in constants]
        self._descriptors: dict[int, Descriptor] = {}
        self._push_constants: dict[int, PushConstants] = {}
        self._found_by_location: list[int] = []
        self._size_constants = size_constants(module)
        for instruction in declared:
            self._take(instruction)
        self._find_counters()

    def reflection(self) -> Reflection:
        entries = entry_points(self._module)
        plain = [self.entry_point(entry) for entry in entries]
        usage = Usage(self._module, self._calls, entries)
        found = [
            replace(
                info,
                inputs=self._with_use(info.inputs, usage, position),
                outputs=self._with_use(info.outputs, usage, position),
                descriptors=self._with_members(info.descriptors, usage, position),
                push_constants=self._with_members(info.push_constants, usage, position),
                payloads=self._payloads(entries[position]),
            )
            for position, info in enumerate(plain)
        ]
        descriptors = self._with_members(sorted(self._descriptors.values(), key=Descriptor.slot), usage, usage.anyone)
        pushed = self._with_members(list(self._push_constants.values()), usage, usage.anyone)
        return Reflection(found, descriptors, pushed, self._spec_constants)

    def resources(self) -> list[Descriptor | PushConstants]:
        return [*self._descriptors.values(), *self._push_constants.values()]

    def entry_point(self, entry: EntryPoint) -> EntryPointInfo:
        """What a run needs to know. Only `reflection` finds payloads, and which parts of a variable are used."""
        module, used = self._module, self._mentioned(entry)
        stage: dict[int, list[StageVariable]] = {StorageClass.INPUT: [], StorageClass.OUTPUT: []}
        for variable in dict.fromkeys(entry.interface() + used):
            storage_class = module.type_of(variable).storage_class
            if storage_class in stage:
                held = stored_type(module, module.definition(variable))
                stage[storage_class] += self._stage_variables.of(variable, held, entry.model)
        inputs, outputs = (sorted(found, key=_stage_order) for found in stage.values())
        descriptors = sorted((self._descriptors[at] for at in used if at in self._descriptors), key=Descriptor.slot)
        pushed = [self._push_constants[at] for at in used if at in self._push_constants]
        size, size_ids = self._workgroup_size(entry)
        flag, constants = _STAGE_FLAGS.get(entry.model, 0), self._spec_constants
        return EntryPointInfo(
            entry.name, entry.stage, size, inputs, outputs, descriptors, pushed, constants, flag, size_ids
        )

    def type_of(self, variable: int) -> DataType:
        """Of all that a module-scope variable holds."""
        return self._data_type(stored_type(self._module, self._module.definition(variable)))

    def _mentioned(self, entry: EntryPoint) -> list[int]:
        function = self._module.function(entry.function_id)
        return [each.result_id for each in variables_used(self._module, self._calls, function)]

    def _payloads(self, entry: EntryPoint) -> list[Payload]:
        found = []
        for variable in dict.fromkeys(entry.interface() + self._mentioned(entry) + self._found_by_location):
            if payload := _PAYLOAD_KINDS.get(self._module.type_of(variable).storage_class):
                held = stored_type(self._module, self._module.definition(variable))
                location = self._number(variable, Decoration.LOCATION)
                found.append(Payload(self._name(variable, held), payload, location, self._data_type(held), variable))
        return found

    def _with_members(self, blocks: list[_Block], usage: Usage, position: int) -> list[_Block]:
        found = []
        for block in blocks:
            if block.type.members:
                held, arrays = stored_type(self._module, self._module.definition(block.id)), 0
                while held.is_array:
                    held, arrays = held.element, arrays + 1
                members = usage.of(block.id, position, partial(member_at, block.type, arrays))
                block = replace(block, used_members=member_names(block.type, dict(members)))
            found.append(block)
        return found

    def _with_use(self, variables: list[StageVariable], usage: Usage, position: int) -> list[StageVariable]:
        used: dict[int, int] = {}
        for variable in variables:
            if variable.id not in used:
                used[variable.id] = reduce(
                    operator.or_, usage.of(variable.id, position, partial(self.scalars_at, variable)), 0
                )
        return [
            replace(each, is_used=_has_bit(used[each.id] >> each.first_scalar, each.value_type.scalars))
            for each in variables
        ]

    def scalars_at(self, variable: StageVariable, path: Path) -> int:
        """A bit for each scalar of one vertex that a path into the module's variable can lead to."""
        layout = self.specialization.in_scalars.of(stored_type(self._module, self._module.definition(variable.id)))
        return scalars_at(layout, path) if variable.vertices is None else scalars_at(layout.element, path[1:])

    def _take(self, instruction: Instruction) -> None:
        target = instruction.result_id
        if is_variable(instruction):
            held = stored_type(self._module, instruction)
            if is_descriptor_class(instruction.operands[Variable.STORAGE_CLASS]):
                self._descriptors[target] = self._descriptor(instruction, held)
            elif instruction.operands[Variable.STORAGE_CLASS] == StorageClass.PUSH_CONSTANT:
                self._push_constants[target] = PushConstants(self._name(target, held), self._data_type(held), target)
            elif is_found_by_location(self._module, target):
                self._found_by_location.append(target)

    def _name(self, variable: int, held: Type) -> str:
        """A block without a name of its own goes by its type's."""
        return self._notes.name(variable) or self._notes.name(held.without_arrays().id)

    def _number(self, target: int, decoration: int) -> int | None:
        value = self._notes.value(target, decoration)
        return None if value == ABSENT else value

    def _workgroup_size(self, entry: EntryPoint) -> tuple[tuple[int, int, int] | None, tuple[int | None, ...] | None]:
        """With the SpecIds that set it."""
        sizes: list[Any] = []
        constants: list[int] = []
        if self._size_constants and has_workgroups(entry.model):
            sizes = self.specialization.value(self._size_constants[-1].result_id)
            if self._size_constants[-1].opcode == op.SPEC_CONSTANT_COMPOSITE:
                constants = self._size_constants[-1].operands
        elif modes := size_modes(entry):
            mode = max(modes, key=lambda each: each.opcode == op.EXECUTION_MODE_ID)
            sizes = mode.operands[OpExecutionMode.PARAMETERS :]
            if mode.opcode == op.EXECUTION_MODE_ID:
                constants, sizes = sizes, [self.specialization.value(constant)[0] for constant in sizes]
        is_whole = len(sizes) == 3 and all(isinstance(size, int) for size in sizes)
        ids = tuple(self._number(constant, Decoration.SPEC_ID) for constant in constants)
        return (sizes[0], sizes[1], sizes[2]) if is_whole else None, ids if set(ids) - {None} else None

    # Specialization constants

    def _overrides(self, constants: list[Instruction], spec_values: SpecValues) -> dict[int, int]:
        by_key: dict[object, Instruction] = {}
        for constant in constants:
            by_key[self._notes.value(constant.result_id, Decoration.SPEC_ID)] = constant
            by_key[self._notes.name(constant.result_id)] = constant
        overrides = {}
        for key, value in spec_values.items():
            if key in by_key and key != "":
                constant = by_key[key]
                bits = _spec_bits(key, value, self._module.types.get(constant.type_id))
                overrides[self._notes.value(constant.result_id, Decoration.SPEC_ID)] = bits
            elif not isinstance(key, int):  # As in Vulkan, an id that the module lacks has no effect.
                names = ", ".join(repr(name) for name in by_key if isinstance(name, str) and name) or "none with a name"
                raise UsageError(f"there is no specialization constant called {key!r}; the module has {names}")
        return overrides

    def _spec_constant(self, constant: Instruction) -> SpecConstant:
        scalar, bits = self._module.types.get(constant.type_id), self._module.constants.default_bits(constant)
        default = to_signed(bits, scalar.width) if scalar.is_signed else bits
        if is_modelled(scalar) and not scalar.is_int:
            default = from_bits(bits, scalar)
        spec_id = self._notes.value(constant.result_id, Decoration.SPEC_ID)
        return SpecConstant(self._notes.name(constant.result_id), spec_id, self._data_type(scalar), default)

    # Descriptors

    def _descriptor(self, variable: Instruction, held: Type) -> Descriptor:
        target, storage_class = variable.result_id, variable.operands[Variable.STORAGE_CLASS]
        layout, count = self.specialization.in_bytes.of(held), 1
        while layout.type.is_array:
            layout, count = layout.element, count * layout.count
        single = layout.type
        image = single.element if single.opcode == op.TYPE_SAMPLED_IMAGE else single
        name = descriptor_kind(self._module, storage_class, single)
        can_read = not self._has_throughout(target, single, Decoration.NON_READABLE)
        can_write = name.startswith("storage") and not self._has_throughout(target, single, Decoration.NON_WRITABLE)
        return Descriptor(
            self._name(target, held),
            max(self._notes.value(target, Decoration.DESCRIPTOR_SET), 0),
            self._number(target, Decoration.BINDING),
            name,
            count,
            _ACCESS[can_read, can_write],
            self._data_type(single),
            self._image_type(image) if image.opcode == op.TYPE_IMAGE else None,
            target,
            self._number(target, Decoration.INPUT_ATTACHMENT_INDEX),
            text_of(self._module, target, Decoration.USER_TYPE_GOOGLE),
        )

    def _find_counters(self) -> None:
        buffers = {target: each for target, each in self._descriptors.items() if each.kind == "storage_buffer"}
        by_name = {each.name: each for each in buffers.values()}
        for target, owner in buffers.items():
            named = [by_name.get(pattern.format(owner.name)) for pattern in _COUNTER_NAMES]
            if counter := next(filter(None, [buffers.get(counter_of(self._module, target)), *named]), None):
                self._descriptors[target] = replace(owner, counter=counter)

    def _has_throughout(self, variable: int, block: Type, decoration: int) -> bool:
        if (block, decoration) not in self._throughout:
            members = [self._notes.has(block.id, decoration, index) for index in range(len(block.members))]
            self._throughout[block, decoration] = bool(members) and all(members)
        return self._notes.has(variable, decoration) or self._throughout[block, decoration]

    def _image_type(self, image: Type) -> ImageType:
        _, dimension, depth, arrayed, multisampled, _, texel_format = image.definition.operands[:7]
        format_name, texel = spell(kind.IMAGE_FORMAT, texel_format), self._data_type(image.element)
        return ImageType(spell(kind.DIM, dimension), bool(arrayed), bool(multisampled), depth == 1, format_name, texel)

    # Types

    def _data_type(self, of_type: Type) -> DataType:
        return self.data_type(of_type, self.specialization.in_bytes)

    def data_type(self, of_type: Type, layouts: Layouts) -> DataType:
        described = self._described
        wanted = layouts.of(of_type)
        stack = [wanted]
        pointers: list[tuple[DataType, Layout]] = []
        while stack:
            layout = stack.pop()
            if layout in described:
                continue
            children = layout.members if layout.type.is_struct or not layout.type.is_composite else [layout.element]
            if missing := [child for child in children if child not in described]:
                stack += [layout, *reversed(missing)]
                continue
            described[layout] = self._describe(layout).seal()
            if described[layout].kind == "pointer":
                pointers.append((described[layout], layouts.of(layout.type.element)))
                stack.append(pointers[-1][1])
        for pointer, pointee in pointers:
            pointer.pointee = described[pointee]
            pointer.name = f"ptr<{pointer.pointee.name[:_LONGEST_TYPE_NAME]}>"
        return described[wanted]

    def _describe(self, layout: Layout) -> DataType:
        whole = layout.type
        found = DataType(_kind_of(whole), str(whole), layout.size, layout.scalars, is_row_major=layout.is_row_major)
        if whole.is_struct:
            found.name = _claim(self._notes.name(whole.id) or f"_{whole.id}", whole.id, self._struct_names)
            taken: set[str] = set()
            for index, member in enumerate(layout.members):
                name = _claim(self._notes.name(whole.id, index) or f"_{index}", index, taken)
                found.members.append(Member(name, layout.offsets[index], self._described[member]))
        elif whole.is_composite:
            found.count, found.stride, found.element = layout.count, layout.stride, self._described[layout.element]
            if whole.is_array:
                if not layout.count and layout.stride < found.element.size:
                    place = f"%{whole.id} has stride {layout.stride} and elements of {found.element.size} bytes"
                    raise Unsupported("a runtime array whose elements overlap", place)
                element = found.element.name if len(found.element.name) < _LONGEST_TYPE_NAME else "..."
                found.name = f"array<{element}, {layout.count}>" if layout.count else f"array<{element}>"
        elif found.kind == "opaque" and not whole.is_scalar:
            found.name = whole.definition.info.name.removeprefix("OpType") if whole.id else "untyped"
            found.size = found.size if whole.id else 0
        return found


def _claim(name: str, number: int, taken: set[str]) -> str:
    while name in taken:
        name = f"{name}_{number}"
    taken.add(name)
    return name


def _kind_of(whole: Type) -> str:
    if whole.is_composite:
        return _COMPOSITE_KINDS.get(whole.opcode, "array")
    if is_modelled(whole):
        return "bool" if whole.is_bool else "float" if whole.is_float else "int" if whole.is_signed else "uint"
    return "pointer" if whole.storage_class == StorageClass.PHYSICAL_STORAGE_BUFFER else "opaque"


def _has_bit(bits: int, count: int) -> bool:
    """Whether one of the lowest `count` is set."""
    return 0 < (bits & -bits).bit_length() <= count


def _stage_order(variable: StageVariable) -> tuple[bool, int, int]:
    return variable.location is None, variable.location or 0, variable.component


def _spec_bits(key: object, value: object, scalar: Type) -> int:
    if is_modelled(scalar):
        if isinstance(value, Integral):
            number = operator.index(value)
            low = -(1 << (scalar.width - 1)) if scalar.is_int else 0
            if scalar.is_float or low <= number < max(1 << scalar.width, 2):
                return to_bits(from_number(number, scalar), scalar)
        elif isinstance(value, Real) and scalar.is_float:
            return to_bits(from_number(float(value), scalar), scalar)
    raise UsageError(f"the specialization constant {key!r} is {scalar}, which cannot hold {value!r}")
