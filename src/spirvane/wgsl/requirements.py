"""Find the features and limits beyond WebGPU's defaults that a lowered program needs of a device."""

from __future__ import annotations

from typing import Any, Final

from spirvane.errors import Unsupported
from spirvane.ir.constants import to_signed
from spirvane.wgsl.ir import Function, Node
from spirvane.wgsl.lowerings.bindings import entry_points_using
from spirvane.wgsl.lowerings.shapes import round_up, scalar_size, structs_within
from spirvane.wgsl.options import Job, Resource
from spirvane.wgsl.types import ARRAY, BOOL, I32, MATRIX, STRUCT, Type

_DEFAULT_LIMITS: Final = {
    "maxBindGroups": 4, "maxBindingsPerBindGroup": 1000, "maxImmediateSize": 64,
    "maxSampledTexturesPerShaderStage": 16, "maxSamplersPerShaderStage": 16, "maxStorageTexturesPerShaderStage": 4,
    "maxStorageBuffersPerShaderStage": 8, "maxUniformBuffersPerShaderStage": 12,
    "maxUniformBufferBindingSize": 1 << 16, "maxStorageBufferBindingSize": 1 << 27, "maxBufferSize": 1 << 28,
    "maxVertexAttributes": 16, "maxInterStageShaderVariables": 16, "maxColorAttachments": 8,
    "maxComputeWorkgroupSizeX": 256, "maxComputeWorkgroupSizeY": 256, "maxComputeWorkgroupSizeZ": 64,
    "maxComputeInvocationsPerWorkgroup": 256, "maxComputeWorkgroupStorageSize": 1 << 14,
}  # fmt: skip
_FEWEST_PER_STAGE: Final = 4  # Of any kind of resource.
_STORAGE_FORMATS: Final = """
    rgba8unorm rgba8snorm rgba8uint rgba8sint rgba16uint rgba16sint rgba16float r32uint r32sint r32float
    rg32uint rg32sint rg32float rgba32uint rgba32sint rgba32float
""".split()  # noqa: SIM905
_TIER_2_READ_WRITE: Final = """
    r8unorm r8uint r8sint rgba8unorm rgba8uint rgba8sint r16uint r16sint r16float rgba16uint rgba16sint rgba16float
    rgba32uint rgba32sint rgba32float
""".split()  # noqa: SIM905


def find_requirements(job: Job, needs_f16: bool) -> dict[str, Any]:
    """A GPUDeviceDescriptor. Raises Unsupported if no device could make the pipeline."""
    program = job.program
    features = {each[7:].replace("_", "-") for each in program.directives if each.startswith("enable ")}
    if needs_f16:
        features.add("shader-f16")
    limits: dict[str, int] = {}
    for resource in job.resources:
        _need_resource(resource, features, limits)
    if len(job.resources) > _FEWEST_PER_STAGE:
        _need_counts(job.resources, limits)
    for entry in program.entry_points():
        if entry.stage == "compute":
            _need_workgroup(entry, limits)
        else:
            _need_locations(entry, limits)
    _need_memory(job, limits)
    return {"requiredFeatures": sorted(features), "requiredLimits": limits}


def _need(limits: dict[str, int], name: str, value: int) -> None:
    if value > limits.get(name, _DEFAULT_LIMITS[name]):
        limits[name] = value


def _need_resource(resource: Resource, features: set[str], limits: dict[str, int]) -> None:
    of_type, size = resource.variable.type, resource.variable.attributes.get("Size", 0)
    _need(limits, "maxBindGroups", resource.group + 1)
    _need(limits, "maxBindingsPerBindGroup", resource.binding + 1)
    if of_type.space:
        _need(
            limits, "maxUniformBufferBindingSize" if of_type.space == "uniform" else "maxStorageBufferBindingSize", size
        )
        _need(limits, "maxBufferSize", size)
    elif of_type.format == "bgra8unorm" and of_type.access == "write":
        features.add("bgra8unorm-storage")
    elif of_type.access == "read_write" and of_type.format in _TIER_2_READ_WRITE:
        features.add("texture-formats-tier2")
    elif of_type.format == "bgra8unorm" or (of_type.access == "read_write" and not of_type.format.startswith("r32")):
        place = f"{resource.variable.name or resource.kind!r} is {of_type.format}"
        advice = "give it another format, such as one of 32-bit red or of four channels, or use two images"
        raise Unsupported("a storage image that WebGPU cannot read and write in its format", place, advice)
    elif of_type.format and of_type.format not in _STORAGE_FORMATS:
        features.add("texture-formats-tier1")


def _need_counts(resources: list[Resource], limits: dict[str, int]) -> None:
    slots: dict[tuple[Function, str], set[tuple[int, int]]] = {}
    for resource in resources:
        of_type = resource.variable.type
        if of_type.space:
            things = "UniformBuffers" if of_type.space == "uniform" else "StorageBuffers"
        else:
            things = "StorageTextures" if of_type.format else "SampledTextures" if of_type.dimension else "Samplers"
        for entry in resource.entry_points:
            slots.setdefault((entry, things), set()).add((resource.group, resource.binding))
    for (_, things), taken in slots.items():
        _need(limits, f"max{things}PerShaderStage", len(taken))


def _need_locations(entry: Function, limits: dict[str, int]) -> None:
    inputs = [parameter.text for parameter in entry.parameters]
    outputs = [entry.result_text] + [member.text for member in entry.result.members]
    if entry.stage == "vertex":
        # Each four clip distances take the place of a variable.
        distances = sum([member.type.count for member in entry.result.members if member.type.kind == ARRAY])
        _need(limits, "maxVertexAttributes", _location_count(inputs))
        _need(limits, "maxInterStageShaderVariables", _location_count(outputs) + (distances + 3) // 4)
    else:
        # So does each built-in input but the position.
        variables = len([text for text in inputs if not text.startswith("@builtin(position)")])
        _need(limits, "maxInterStageShaderVariables", max(_location_count(inputs), variables))
        _need(limits, "maxColorAttachments", _location_count(outputs))


def _location_count(attributes: list[str]) -> int:
    count = 0
    for text in attributes:
        if text.startswith("@location("):
            count = max(count, int(text[len("@location(") : text.index(")")]) + 1)
    return count


def _need_workgroup(entry: Function, limits: dict[str, int]) -> None:
    invocations = 1
    for axis, node in enumerate(entry.workgroup_size):
        size = _default_value(node)
        _need(limits, "maxComputeWorkgroupSize" + "XYZ"[axis], size)
        invocations *= size
    _need(limits, "maxComputeInvocationsPerWorkgroup", invocations)


def _need_memory(job: Job, limits: dict[str, int]) -> None:
    sizes: dict[Node, int] = {}
    for variable in job.program.globals:
        if variable.type.space == "immediate":
            _need(limits, "maxImmediateSize", variable.attributes.get("Size", 0))
        elif variable.type.space == "workgroup":
            content = variable.type.element
            if variable.arguments:  # An override gives the length.
                content = job.program.types.array(content.element, _default_value(variable.arguments[0]))
            sizes[variable] = round_up(_natural_size(content), 16)
    if sum(sizes.values()) > _DEFAULT_LIMITS["maxComputeWorkgroupStorageSize"]:
        totals: dict[Function, int] = {}
        for variable, entries in entry_points_using(job.program).items():
            for entry in entries:
                totals[entry] = totals.get(entry, 0) + sizes.get(variable, 0)
                _need(limits, "maxComputeWorkgroupStorageSize", totals[entry])


def _natural_size(whole: Type) -> int:
    structs: dict[Type, tuple[int, int]] = {}
    for struct in structs_within(whole):
        end, widest = 0, 1
        for member in struct.members:
            size, alignment = _size_and_alignment(member.type, structs)
            end, widest = round_up(end, alignment) + size, max(widest, alignment)
        structs[struct] = round_up(end, widest), widest
    return _size_and_alignment(whole, structs)[0]


def _size_and_alignment(whole: Type, structs: dict[Type, tuple[int, int]]) -> tuple[int, int]:
    inner, count = whole, 1
    while inner.kind == ARRAY or inner.kind == MATRIX:
        inner, count = inner.element, count * inner.count
    if inner.kind == STRUCT:
        size, alignment = structs[inner]
    else:
        size = scalar_size(inner) * inner.lanes
        alignment = scalar_size(inner) * (4 if inner.lanes == 3 else inner.lanes)
    return size if inner is whole else count * round_up(size, alignment), alignment


def _default_value(root: Node) -> int:
    """Of an integer that overrides may decide, if the pipeline sets none of them."""
    values: dict[Node, int] = {}
    pending = [root]
    while pending:
        node = pending[-1]
        missing = [argument for argument in node.arguments if argument not in values]
        if missing:
            pending += missing
        else:
            values[pending.pop()] = _evaluate(node, [values[argument] for argument in node.arguments]) & 0xFFFFFFFF
    return values[root]


def _evaluate(node: Node, operands: list[int]) -> int:
    op = node.op
    if op == "select":
        return operands[operands[2]]
    if op == "not" or op == "neg":
        return -operands[0] if op == "neg" else operands[0] ^ (1 if node.type is BOOL else -1)
    if len(operands) < 2:  # A constant, an override or a change of sign.
        return operands[0] if operands else node.bits
    left, right = operands[0], operands[1]
    if node.arguments[0].type is I32:
        left, right = to_signed(left, 32), to_signed(right, 32)
    quotient = int(left / right) if right else 0
    return {
        "add": left + right, "sub": left - right, "mul": left * right, "div": quotient, "mod": left - quotient * right,
        "shl": left << (right & 31), "shr": left >> (right & 31), "and": left & right, "or": left | right,
        "xor": left ^ right, "eq": int(left == right), "ne": int(left != right), "lt": int(left < right),
        "le": int(left <= right), "gt": int(left > right), "ge": int(left >= right),
    }[op]  # fmt: skip
