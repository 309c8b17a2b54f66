"""Loads, stores and copies."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.variables import is_buffer_class, is_variable, stored_type
from spirvane.grammar import op
from spirvane.grammar.enums import (
    AddressingModel,
    BuiltIn,
    Capability,
    Decoration,
    ExecutionModel,
    MemoryAccess,
    StorageClass,
)
from spirvane.grammar.environments import SPIRV_1_4
from spirvane.grammar.operands import (
    BufferPointerEXT,
    CopyMemory,
    CopyMemorySized,
    Load,
    PredicatedLoadINTEL,
    PredicatedStoreINTEL,
    Store,
    Variable,
)
from spirvane.ir.annotations import ABSENT
from spirvane.ir.code import Instruction
from spirvane.ir.constants import NOT_CONSTANT, to_signed
from spirvane.ir.types import NO_TYPE, Type
from spirvane.validator.checker import Checker
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.memory_access import READS, READS_AND_WRITES, WRITES, check_access, mask_indexes
from spirvane.validator.rules.pointers import origin, spell_classes
from spirvane.validator.rules.variables import NARROW_STORAGE, narrow_width
from spirvane.validator.signatures import Row

# With logical addressing, what may make a pointer that is dereferenced: always, and with variable pointers.
_FIXED_SOURCES: Final = frozenset(
    (
        op.VARIABLE, op.UNTYPED_VARIABLE_KHR, op.ACCESS_CHAIN, op.IN_BOUNDS_ACCESS_CHAIN, op.UNTYPED_ACCESS_CHAIN_KHR,
        op.UNTYPED_IN_BOUNDS_ACCESS_CHAIN_KHR, op.FUNCTION_PARAMETER, op.IMAGE_TEXEL_POINTER, op.COPY_OBJECT,
        op.RAW_ACCESS_CHAIN_NV, op.ALLOCATE_NODE_PAYLOADS_AMDX, op.BUFFER_POINTER_EXT,
        op.UNTYPED_IMAGE_TEXEL_POINTER_EXT,
    )
)  # fmt: skip
_VARYING_SOURCES: Final = (
    op.SELECT, op.PHI, op.FUNCTION_CALL, op.PTR_ACCESS_CHAIN, op.UNTYPED_PTR_ACCESS_CHAIN_KHR, op.LOAD,
    op.CONSTANT_NULL,
)  # fmt: skip
_READ_ONLY: Final = (
    StorageClass.UNIFORM_CONSTANT, StorageClass.INPUT, StorageClass.PUSH_CONSTANT,
    StorageClass.SHADER_RECORD_BUFFER_KHR,
)  # fmt: skip
_HANDLES: Final = (op.TYPE_IMAGE, op.TYPE_SAMPLER, op.TYPE_SAMPLED_IMAGE, op.TYPE_ACCELERATION_STRUCTURE_KHR)

# The heap that each kind of descriptor comes from, unless it has a binding.
_HEAPS: Final = {
    op.TYPE_SAMPLER: (BuiltIn.SAMPLER_HEAP_EXT, "SamplerHeapEXT", "VUID-StandaloneSpirv-Result-11336"),
    op.TYPE_IMAGE: (BuiltIn.RESOURCE_HEAP_EXT, "ResourceHeapEXT", "VUID-StandaloneSpirv-Result-11337"),
    op.TYPE_ACCELERATION_STRUCTURE_KHR: (
        BuiltIn.RESOURCE_HEAP_EXT,
        "ResourceHeapEXT",
        "VUID-StandaloneSpirv-Result-11339",
    ),
}


def register(rules: Rulebook) -> None:
    rules.on([op.LOAD], check_load)
    rules.on([op.STORE], check_store)
    rules.on([op.COPY_MEMORY, op.COPY_MEMORY_SIZED], check_copy)
    rules.on([op.BUFFER_POINTER_EXT], check_buffer_pointer)
    rules.on([op.PREDICATED_LOAD_INTEL], Row("", "ints|fps <- ptr, bool, =R", check_predicated))
    rules.on([op.PREDICATED_STORE_INTEL], Row("", "ptr, ints|fps, bool", check_predicated))


def accessed_pointer(cx: Checker, instruction: Instruction) -> Type:
    """The type of the first operand, or NO_TYPE after reporting that it cannot be dereferenced."""
    source = cx.definition(instruction.operands[Load.POINTER])
    pointer = cx.types.get(source.type_id)
    if not pointer.is_pointer:
        cx.wrong_operand(instruction, Load.POINTER, "a pointer")
        return NO_TYPE
    if source.opcode in (op.VARIABLE, op.ACCESS_CHAIN) or cx.addressing_model != AddressingModel.LOGICAL:
        return pointer
    may_vary = cx.has_capability(Capability.VARIABLE_POINTERS_STORAGE_BUFFER)
    if source.opcode in _FIXED_SOURCES or (may_vary and source.opcode in _VARYING_SOURCES):
        return pointer
    message = f"with logical addressing, {instruction.info.name} cannot use a pointer that {source.info.name} made"
    cx.error("pointer", instruction, message).note(source, f"%{source.result_id} is defined here")
    return NO_TYPE


def check_load(cx: Checker, instruction: Instruction) -> None:
    pointer, loaded = accessed_pointer(cx, instruction), cx.result_type(instruction)
    if pointer is NO_TYPE:
        return
    if pointer.element is not loaded and pointer.opcode == op.TYPE_POINTER:
        cx.wrong_result(instruction, f"{pointer.element}, which Pointer points to")
        return
    if len(instruction.operands) > Load.MEMORY_ACCESS or pointer.storage_class == StorageClass.PHYSICAL_STORAGE_BUFFER:
        check_access(cx, instruction, Load.MEMORY_ACCESS, pointer, loaded, READS)
    if pointer.storage_class == StorageClass.OUTPUT:
        vuid = "VUID-StandaloneSpirv-MeshEXT-07107"
        cx.forbid_models(instruction, (ExecutionModel.MESH_EXT,), "a load from Output", vuid)
    if loaded.width:
        return
    if cx.contains(loaded, op.TYPE_RUNTIME_ARRAY) and not cx.options.before_hlsl_legalization:
        cx.wrong_result(instruction, "of a known size, without a runtime array")
    _check_narrow_aggregate(cx, instruction, loaded)
    if cx.is_vulkan and loaded.opcode in _HEAPS and cx.has_capability(Capability.DESCRIPTOR_HEAP_EXT):
        _check_descriptor_source(cx, instruction, loaded)


def check_store(cx: Checker, instruction: Instruction) -> None:
    pointer, stored = accessed_pointer(cx, instruction), cx.operand_type(instruction, Store.OBJECT)
    if pointer is NO_TYPE:
        return
    if pointer.storage_class != StorageClass.FUNCTION:
        _check_writable(cx, instruction, pointer.storage_class)
    if stored.is_void:
        cx.wrong_operand(instruction, Store.OBJECT, "a value that is not void")
        return
    if pointer.element is not stored and pointer.opcode == op.TYPE_POINTER:
        if not cx.options.relax_struct_store or not _have_one_layout(cx, pointer.element, stored):
            cx.wrong_operand(instruction, Store.OBJECT, f"{pointer.element}, which Pointer points to")
        return
    if len(instruction.operands) > Store.MEMORY_ACCESS or pointer.storage_class == StorageClass.PHYSICAL_STORAGE_BUFFER:
        check_access(cx, instruction, Store.MEMORY_ACCESS, pointer, stored, WRITES)
    if stored.width:
        return
    _check_narrow_aggregate(cx, instruction, stored)
    may_store_handles = not cx.is_vulkan or cx.options.before_hlsl_legalization
    if not may_store_handles and any(cx.contains(stored, opcode) for opcode in _HANDLES):
        message = "an image, sampler or acceleration structure cannot be stored"
        cx.error("operand-type", instruction, message, "VUID-StandaloneSpirv-OpTypeImage-06924")


def check_predicated(cx: Checker, instruction: Instruction) -> None:
    pointer, is_load = accessed_pointer(cx, instruction), instruction.opcode == op.PREDICATED_LOAD_INTEL
    moved = cx.result_type(instruction) if is_load else cx.operand_type(instruction, PredicatedStoreINTEL.OBJECT)
    index = PredicatedLoadINTEL.MEMORY_ACCESS if is_load else PredicatedStoreINTEL.MEMORY_ACCESS
    if pointer.opcode == op.TYPE_POINTER and pointer.element is not moved:
        cx.wrong_operand(instruction, PredicatedLoadINTEL.POINTER, f"a pointer to {moved}")
    elif index < len(instruction.operands) and instruction.operands[index] & MemoryAccess.VOLATILE:
        cx.error("memory-access", instruction, f"{instruction.info.name} cannot be Volatile")
    elif pointer is not NO_TYPE:
        check_access(cx, instruction, index, pointer, moved, READS if is_load else WRITES)


def check_copy(cx: Checker, instruction: Instruction) -> None:
    target, source = cx.operand_type(instruction, CopyMemory.TARGET), cx.operand_type(instruction, CopyMemory.SOURCE)
    is_sized = instruction.opcode == op.COPY_MEMORY_SIZED
    for index, pointer in enumerate([target, source]):
        if not pointer.is_pointer or (pointer.element.is_void and not is_sized):
            cx.wrong_operand(instruction, index, "a pointer" if is_sized else "a pointer to data")
            return
    copied = source.element if target.element is NO_TYPE else target.element
    if is_sized:
        _check_size(cx, instruction, [target.storage_class, source.storage_class])
    elif copied is NO_TYPE:
        cx.error("operand-type", instruction, "Target or Source of OpCopyMemory must be a typed pointer")
    elif source.element is not copied and source.element is not NO_TYPE:
        cx.wrong_operand(instruction, CopyMemory.SOURCE, f"a pointer to {copied}, as Target is")
    elif cx.is_shader and (narrow_width(cx, copied, 8) or narrow_width(cx, copied, 16)):
        cx.error("capability", instruction, "8- and 16-bit numbers that are only stored cannot be copied")
    masks = mask_indexes(instruction) or [len(instruction.operands)]
    if len(masks) > 1 and cx.version < SPIRV_1_4:
        cx.error("version", instruction, "separate memory operands for Target and Source need SPIR-V 1.4")
        return
    before = len(cx.faults)
    check_access(cx, instruction, masks[0], target, NO_TYPE, WRITES if masks[1:] else READS_AND_WRITES)
    if len(cx.faults) == before:
        check_access(cx, instruction, masks[-1], source, NO_TYPE, READS if masks[1:] else READS_AND_WRITES)


def check_buffer_pointer(cx: Checker, instruction: Instruction) -> None:
    result, heap = cx.result_type(instruction), origin(cx, instruction.operands[BufferPointerEXT.BUFFER])
    if not is_buffer_class(result.storage_class):
        cx.wrong_result(instruction, "a pointer into Uniform or StorageBuffer", "VUID-StandaloneSpirv-Result-11346")
    elif cx.operand_type(instruction, BufferPointerEXT.BUFFER).opcode != op.TYPE_UNTYPED_POINTER_KHR:
        cx.wrong_operand(instruction, BufferPointerEXT.BUFFER, "an untyped pointer")
    elif cx.annotations.value(heap.result_id, Decoration.BUILT_IN) != BuiltIn.RESOURCE_HEAP_EXT:
        cx.error("pointer", instruction, "Buffer must point into the ResourceHeapEXT built-in")


def _check_writable(cx: Checker, instruction: Instruction, storage_class: int) -> None:
    if storage_class in _READ_ONLY:
        cx.error("storage-class", instruction, f"{spell_classes(storage_class)} memory cannot be written")
    elif storage_class == StorageClass.HIT_ATTRIBUTE_KHR:
        models = (ExecutionModel.ANY_HIT_KHR, ExecutionModel.CLOSEST_HIT_KHR)
        cx.forbid_models(
            instruction, models, "a store to HitAttributeKHR", "VUID-StandaloneSpirv-HitAttributeKHR-04703"
        )
    elif storage_class == StorageClass.UNIFORM and cx.is_vulkan:
        variable = origin(cx, instruction.operands[Store.POINTER])
        if is_variable(variable) and cx.annotations.has(
            stored_type(cx.module, variable).without_arrays().id, Decoration.BLOCK
        ):
            message = f"%{variable.result_id} is a uniform buffer, which cannot be written"
            cx.error("storage-class", instruction, message, "VUID-StandaloneSpirv-Uniform-06925")


def _check_narrow_aggregate(cx: Checker, instruction: Instruction, moved: Type) -> None:
    if cx.is_shader and (narrow_width(cx, moved, 8) or narrow_width(cx, moved, 16)):
        message = f"8- and 16-bit numbers that are only stored must move as scalars, vectors or matrices, found {moved}"
        cx.error("capability", instruction, message)


def _check_descriptor_source(cx: Checker, instruction: Instruction, loaded: Type) -> None:
    heap, name, vuid = _HEAPS[loaded.opcode]
    variable = origin(cx, instruction.operands[Load.POINTER])
    own_classes = (StorageClass.FUNCTION, StorageClass.PRIVATE)
    is_external = is_variable(variable) and variable.operands[Variable.STORAGE_CLASS] not in own_classes
    if not is_external and variable.opcode != op.BUFFER_POINTER_EXT:
        return
    is_bound = cx.annotations.has(variable.result_id, Decoration.BINDING)
    if not is_bound and cx.annotations.value(variable.result_id, Decoration.BUILT_IN) != heap:
        cx.error(
            "pointer", instruction, f"{loaded} must be loaded from a variable with a binding, or from {name}", vuid
        )


def _have_one_layout(cx: Checker, first: Type, second: Type) -> bool:
    """Whether two structs have matching members, and no member has two different offsets."""
    pending = [(first, second)]
    seen = set(pending)
    for one, other in pending:
        if not one.is_struct or not other.is_struct or one.count != other.count:
            return False
        for index, pair in enumerate(zip(one.members, other.members, strict=True)):
            offsets = [cx.annotations.value(struct.id, Decoration.OFFSET, index) for struct in (one, other)]
            if offsets[0] != offsets[1] and ABSENT not in offsets:
                return False
            if pair[0] is not pair[1] and pair not in seen:
                seen.add(pair)
                pending.append(pair)
    return True


def _check_size(cx: Checker, instruction: Instruction, storage_classes: list[int]) -> None:
    size_type = cx.operand_type(instruction, CopyMemorySized.SIZE)
    bits = cx.integer_value(instruction.operands[CopyMemorySized.SIZE])
    size = to_signed(bits, size_type.width) if size_type.is_signed else bits
    if not size_type.is_int:
        cx.wrong_operand(instruction, CopyMemorySized.SIZE, "an integer scalar")
    elif bits != NOT_CONSTANT and size <= 0:
        cx.error("operand-value", instruction, f"Size must be positive, found {size}")
    elif bits != NOT_CONSTANT and cx.is_shader:
        unit = max(_smallest_access(cx, storage_class) for storage_class in storage_classes)
        if size % unit:
            message = f"without capabilities for narrower storage, Size must be a multiple of {unit}, found {size}"
            cx.error("operand-value", instruction, message, "VUID-RuntimeSpirv-Size-11165")


def _smallest_access(cx: Checker, storage_class: int) -> int:
    for width, general in ((8, Capability.INT8), (16, Capability.INT16)):
        if cx.has_capability(general) or cx.has_capability(NARROW_STORAGE.get((width, storage_class), -1)):
            return width // 8
    return 4
