"""What a job needs of a Vulkan device: a version, extensions, features and properties.

    OpCapability Float16    =>    shaderFloat16 or VK_AMD_gpu_shader_half_float

The registry's table answers for capabilities and extensions. The rest is in the specification's prose, and so here.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from spirvane.analysis.capabilities import enabled_capabilities
from spirvane.analysis.entry_points import EntryPoint, select_entry_points
from spirvane.devices import registry
from spirvane.devices.description import FLOAT_MODES
from spirvane.devices.job import KEPT_PIPELINES, Job, Sampler, Texture, lacking
from spirvane.errors import InvalidModule, Unsupported
from spirvane.grammar import kind, op
from spirvane.grammar.enums import Capability, Decoration, Scope, StorageClass
from spirvane.grammar.lookup import enumeration, spell
from spirvane.grammar.operands import AtomicLoad, GroupNonUniformBroadcast, OpExecutionMode, Variable
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.reflection.reflector import Reflector
from spirvane.validator.api import load_valid, validate

PORTABILITY_FEATURES = registry.STRUCTURES["PortabilitySubsetFeaturesKHR"][2].split()
_ENVIRONMENT = "vulkan1.4"
_SPIRV_1_6 = 0x10600
# The validator's options, the broadest first, and the feature that allows what each does.
_RELAXATIONS = {
    "scalar_block_layout": ("scalarBlockLayout", "the layout of a block"),
    "uniform_buffer_standard_layout": ("uniformBufferStandardLayout", "the layout of a uniform block"),
    "workgroup_scalar_block_layout": ("workgroupMemoryExplicitLayoutScalarBlockLayout", "the layout of a shared block"),
    "allow_offset_texture_operand": ("maintenance8", "an offset that is not constant"),
    "allow_vulkan_32_bit_bitwise": ("maintenance9", "bit operations that are not of 32 bits"),
}
_MODES = {
    "LocalSizeId": "maintenance4",
    "SubgroupUniformControlFlowKHR": "shaderSubgroupUniformControlFlow",
    "MaximallyReconvergesKHR": "shaderMaximalReconvergence",
    "EarlyAndLateFragmentTestsAMD": "shaderEarlyAndLateFragmentTests",
}
_OPCODES = {
    op.TERMINATE_INVOCATION: "shaderTerminateInvocation",
    op.EXT_INST_WITH_FORWARD_REFS_KHR: "shaderRelaxedExtendedInstruction",
}
_FLOAT_ATOMICS = {op.ATOMIC_F_ADD_EXT: "Add", op.ATOMIC_F_MIN_EXT: "MinMax", op.ATOMIC_F_MAX_EXT: "MinMax"}
_ATOMIC_PLACES = {StorageClass.WORKGROUP: "Shared", StorageClass.IMAGE: "Image"}
_STORES = {"vertex": "vertexPipelineStoresAndAtomics", "fragment": "fragmentStoresAndAtomics"}
_NARROW_STORAGE = {
    StorageClass.STORAGE_BUFFER: "storageBuffer{}BitAccess",
    StorageClass.UNIFORM: "uniformAndStorageBuffer{}BitAccess",
    StorageClass.PUSH_CONSTANT: "storagePushConstant{}",
    StorageClass.INPUT: "storageInputOutput{}",
    StorageClass.OUTPUT: "storageInputOutput{}",
}
_ROTATE_OPERANDS = 3  # Without a cluster size.


class Need(NamedTuple):
    ways: tuple[str, ...]  # Any one will do. They are spelled as in the registry's table, or a feature by itself.
    reason: str
    is_optional: bool = False


def _need(way: str, reason: str) -> Need:
    return Need((way,), reason)


def choose(needs: Iterable[Need], offered: Container[str], device: str) -> set[str]:
    """The first way on offer to meet each need. Raises Unsupported with all that cannot be met."""
    chosen = set()
    unmet: dict[str, str] = {}
    for ways, reason, is_optional in needs:
        if way := next((way for way in ways if way in offered), None):
            chosen.add(way)
        elif ways and not is_optional:
            names = dict.fromkeys(way if " " in way else way.rpartition(".")[2] for way in ways)
            unmet.setdefault(" or ".join(names), reason)
    if unmet:
        raise lacking(", and no ".join(unmet), device, f"needed for {', and for '.join(unmet.values())}")
    return chosen


def needs_of(job: Job) -> Iterator[Need]:
    """Raises Unsupported for a module that Vulkan does not allow, on which a driver may do anything."""
    # So that a shader that strays outside a resource harms only its own result.
    yield from (Need((each,), "safety", True) for each in ("robustBufferAccess", "robustImageAccess"))
    if job.maintenance8 is not False:
        yield Need(("maintenance8",), "the signed remainders of negative numbers", job.maintenance8 is None)
    if "vertex" in job.shaders:
        yield _need("queue that draws", "a draw")
    if "fragment" in job.shaders:
        yield Need(("maintenance4",), "an output that is wider than its input", True)
    if job.gives_depth and not job.clips_depth:
        yield _need("depthClamp", "a depth that is written")
    for resource in job.resources.values():
        sampler = resource.sampler if isinstance(resource, Texture) else resource
        if isinstance(sampler, Sampler) and sampler.compare:
            yield _need("mutableComparisonSamplers", "a sampler that compares")
        if isinstance(resource, Texture) and resource.view == "cube-array":
            yield _need("imageCubeArray", "an array of cubes")
    for stage, shader in job.shaders.items():
        assert isinstance(shader.code, bytes)
        yield from _of_shader(shader.code, shader.entry_point, stage)


@lru_cache(KEPT_PIPELINES)
def _of_shader(binary: bytes, entry_point: str, stage: str) -> list[Need]:
    module, relaxations = _load(binary)
    needs = [_need(*_RELAXATIONS[each]) for each in relaxations]
    needs += _of_declarations(module)
    needs += _of_variables(module)
    needs += _of_entry_point(module, select_entry_points(module, entry_point, stage)[0])
    for function in module.functions():
        for instruction in function.code():
            needs += _of_instruction(module, instruction, stage)
    module.release()
    return list(dict.fromkeys(needs))


def _load(binary: bytes) -> tuple[Module, list[str]]:
    """With the relaxations that it cannot do without."""
    try:
        return load_valid(binary, target_env=_ENVIRONMENT), []
    except InvalidModule:
        options = dict.fromkeys(_RELAXATIONS, True)
    try:
        module = load_valid(binary, target_env=_ENVIRONMENT, max_errors=1, **options)
    except InvalidModule as error:
        feature, advice = (
            "running a module that Vulkan does not allow",
            f"see `spirvane val --target-env {_ENVIRONMENT}`",
        )
        raise Unsupported(feature, error.diagnostics[0].message, advice) from None
    for name in _RELAXATIONS:
        options[name] = bool(validate(binary, target_env=_ENVIRONMENT, max_errors=1, **{**options, name: False}))
    return module, [name for name in options if options[name]]


def _of_declarations(module: Module) -> Iterator[Need]:
    if module.version >= _SPIRV_1_6:
        yield _need("Vulkan 1.3", "SPIR-V 1.6")
    capabilities, numbers = enabled_capabilities(module), enumeration(kind.CAPABILITY).numbers()
    known = {numbers[name]: ways for name, ways in registry.CAPABILITIES.items() if name in numbers}
    for number in sorted(capabilities):
        name = spell(kind.CAPABILITY, number)
        yield Need(known.get(number, (f"support for {name}",)), f"the capability {name}")
    # A set of instructions may be imported without its extension being declared.
    imported = [each.string(0) for each in module.imports.instructions() if each.string(0) in registry.EXTENSIONS]
    for name in (*(each.string(0) for each in module.extensions.instructions()), *imported):
        yield Need(registry.EXTENSIONS.get(name, (f"support for {name}",)), f"the extension {name}")
    if Capability.INTERPOLATION_FUNCTION in capabilities:
        yield _need("shaderSampleRateInterpolationFunctions", "the capability InterpolationFunction")


def _of_variables(module: Module) -> Iterator[Need]:
    """A module that has the capability for a narrow number may store it without declaring another."""
    widths: dict[int, set[int]] = {}  # For each type, of the narrow numbers in it.
    for declaration in module.globals.instructions():
        if declaration.opcode == op.VARIABLE:
            pointer = module.type_of(declaration.result_id)
            storage_class, held = pointer.storage_class, pointer.element
            if storage_class == StorageClass.WORKGROUP and len(declaration.operands) > Variable.INITIALIZER:
                yield _need("shaderZeroInitializeWorkgroupMemory", "a shared variable with an initializer")
            is_old_buffer = module.annotations.has(held.without_arrays().id, Decoration.BUFFER_BLOCK)
            for width in sorted(widths.get(held.id, ())) if storage_class in _NARROW_STORAGE else ():
                reason = f"numbers of {width} bits in {spell(kind.STORAGE_CLASS, storage_class)}"
                yield Need((_NARROW_STORAGE[storage_class].format(width),), reason, is_old_buffer)
                if is_old_buffer:
                    yield _need(_NARROW_STORAGE[StorageClass.STORAGE_BUFFER].format(width), reason)
        elif declaration.info.name.startswith("OpType") and declaration.result_id:
            declared = module.types.get(declaration.result_id)
            if declared.is_composite:
                widths[declared.id] = {width for part in declaration.ids() for width in widths.get(part, ())}
            elif (declared.is_int or declared.is_float) and declared.width < 32:
                widths[declared.id] = {declared.width}


def _of_entry_point(module: Module, entry: EntryPoint) -> Iterator[Need]:
    for mode in module.execution_modes.instructions():
        name = spell(kind.EXECUTION_MODE, mode.operands[OpExecutionMode.MODE])
        if way := f"shader{name}Float{mode.operands[-1]}" if name in FLOAT_MODES else _MODES.get(name):
            yield _need(way, f"the execution mode {name}")
    if entry.stage in _STORES:
        for each in Reflector(module, {}).entry_point(entry).descriptors:
            if each.kind.startswith("storage") and "write" in each.access:
                yield _need(_STORES[entry.stage], f"a resource that a {entry.stage} shader may write")


def _of_instruction(module: Module, instruction: Instruction, stage: str) -> Iterator[Need]:
    opcode, name, operands = instruction.opcode, instruction.info.name, instruction.operands
    if opcode in _OPCODES:
        yield _need(_OPCODES[opcode], name)
    elif opcode == op.READ_CLOCK_KHR:
        yield _need(
            f"shader{'Device' if module.constants.bits(operands[-1]) == Scope.DEVICE else 'Subgroup'}Clock", name
        )
    elif opcode == op.FMA_KHR:
        yield _need(f"shaderFmaFloat{module.types.get(instruction.type_id).scalar.width}", name)
    elif name.startswith("OpAtomic"):
        pointer = module.type_of(operands[AtomicLoad.POINTER])
        held = module.type_of(instruction.result_id or operands[-1])
        if held.is_float or (held.is_int and held.width == 64):
            place, number = _ATOMIC_PLACES.get(pointer.storage_class, "Buffer"), "Float" if held.is_float else "Int"
            yield _need(f"shader{place}{number}{held.width}Atomic{_FLOAT_ATOMICS.get(opcode, 's')}", name)
    elif name.startswith("OpGroupNonUniform"):
        yield from _of_subgroup_operation(module, instruction, stage)


def _of_subgroup_operation(module: Module, instruction: Instruction, stage: str) -> Iterator[Need]:
    opcode, name, operands = instruction.opcode, instruction.info.name, instruction.operands
    yield _need(f"subgroups in {stage} shaders", name)
    if "Quad" in name and stage == "vertex":
        yield _need("subgroupQuadOperationsInAllStages", name)
    for value in (instruction.result_id, *instruction.ids()):
        scalar = module.type_of(value).scalar
        if scalar.width != 32 and (scalar.is_int or (scalar.is_float and scalar.width == 16)):
            yield _need("shaderSubgroupExtendedTypes", f"{name} on {scalar}")
    is_broadcast = opcode in (op.GROUP_NON_UNIFORM_BROADCAST, op.GROUP_NON_UNIFORM_QUAD_BROADCAST)
    if is_broadcast and module.definition(operands[GroupNonUniformBroadcast.INVOCATION_ID]).in_block:
        yield _need("subgroupBroadcastDynamicId", f"{name} from a lane that is not constant")
    if opcode == op.GROUP_NON_UNIFORM_ROTATE_KHR and len(operands) > _ROTATE_OPERANDS:
        yield _need("shaderSubgroupRotateClustered", f"{name} in clusters")
