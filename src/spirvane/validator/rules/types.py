"""Type declarations. Images, tensors and graphs have theirs with their operations."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.variables import is_block, is_buffer_class
from spirvane.grammar import kind, op, tables
from spirvane.grammar.enums import Capability, Decoration, ExecutionMode, FPEncoding, Scope, StorageClass
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import (
    OpExecutionMode,
    TypeArray,
    TypeBufferEXT,
    TypeCooperativeMatrixKHR,
    TypeForwardPointer,
    TypeFunction,
    TypeMatrix,
    TypePointer,
    TypeVector,
)
from spirvane.ir.code import Instruction
from spirvane.ir.constants import NOT_CONSTANT, to_signed
from spirvane.ir.types import IEEE, NO_TYPE, Type
from spirvane.validator.availability import STORAGE_16_BIT
from spirvane.validator.checker import Checker
from spirvane.validator.patterns import is_microscaling
from spirvane.validator.rulebook import Rulebook

# The capabilities that let a module declare each width. A message names the first.
_INTEGER_WIDTHS: Final = {
    4: [Capability.INT4_TYPE_INTEL, Capability.ARBITRARY_PRECISION_INTEGERS_ALTERA],
    8: [
        Capability.INT8,
        Capability.STORAGE_BUFFER_8_BIT_ACCESS,
        Capability.STORAGE_PUSH_CONSTANT8,
        Capability.WORKGROUP_MEMORY_EXPLICIT_LAYOUT_8_BIT_ACCESS_KHR,
    ],
    16: [Capability.INT16, *STORAGE_16_BIT, Capability.WORKGROUP_MEMORY_EXPLICIT_LAYOUT_16_BIT_ACCESS_KHR],
    64: [Capability.INT64],
}
_FLOAT_WIDTHS: Final = {
    16: [
        Capability.FLOAT16,
        Capability.FLOAT16_BUFFER,
        *STORAGE_16_BIT,
        Capability.WORKGROUP_MEMORY_EXPLICIT_LAYOUT_16_BIT_ACCESS_KHR,
    ],
    64: [Capability.FLOAT64],
}

_ENCODED_WIDTHS: Final = {
    FPEncoding.B_FLOAT16_KHR: 16, FPEncoding.FLOAT8E4M3_EXT: 8, FPEncoding.FLOAT8E5M2_EXT: 8,
    FPEncoding.FLOAT8_UNSIGNED_E8M0_EXT: 8, FPEncoding.MX_INT8_EXT: 8, FPEncoding.FLOAT6E2M3_EXT: 6,
    FPEncoding.FLOAT6E3M2_EXT: 6, FPEncoding.FLOAT4E2M1_EXT: 4,
}  # fmt: skip
_NOT_IN_VULKAN: Final = (
    StorageClass.CROSS_WORKGROUP, StorageClass.GENERIC, StorageClass.ATOMIC_COUNTER, StorageClass.CODE_SECTION_INTEL,
    StorageClass.DEVICE_ONLY_ALTERA, StorageClass.HOST_ONLY_ALTERA,
)  # fmt: skip
_REPEATABLE: Final = (
    op.TYPE_ARRAY, op.TYPE_RUNTIME_ARRAY, op.TYPE_NODE_PAYLOAD_ARRAY_AMDX, op.TYPE_STRUCT, op.TYPE_POINTER,
    op.TYPE_UNTYPED_POINTER_KHR, op.TYPE_STRUCT_CONTINUED_INTEL,
)  # fmt: skip
_DESCRIPTORS: Final = (op.TYPE_IMAGE, op.TYPE_SAMPLER, op.TYPE_SAMPLED_IMAGE)
_OTHER_OPAQUE_TYPES: Final = (
    op.TYPE_OPAQUE, op.TYPE_EVENT, op.TYPE_DEVICE_EVENT, op.TYPE_RESERVE_ID, op.TYPE_QUEUE, op.TYPE_PIPE,
    op.TYPE_PIPE_STORAGE, op.TYPE_NAMED_BARRIER,
)  # fmt: skip
_RUNTIME_ARRAY_RULE: Final = "VUID-StandaloneSpirv-OpTypeRuntimeArray-04680"


def logically_match(first: Type, second: Type) -> bool:
    """Whether two types are the same but for the ids and decorations of their arrays and structs."""
    pending = [(first, second)]
    seen: set[tuple[int, int]] = set()
    while pending:
        one, other = pending.pop()
        if one is other or (one.id, other.id) in seen:
            continue
        seen.add((one.id, other.id))
        if one.opcode != other.opcode:
            return False
        is_array = one.opcode == op.TYPE_ARRAY
        if is_array and one.definition.operands[TypeArray.LENGTH] == other.definition.operands[TypeArray.LENGTH]:
            pending.append((one.element, other.element))
        elif one.is_struct and one.count == other.count:
            pending += zip(one.members, other.members, strict=True)
        else:
            return False
    return True


def _wrong_part(cx: Checker, instruction: Instruction, index: int, role: str, expected: str, vuid: str = "") -> None:
    part = cx.definition(instruction.operands[index])
    found = str(cx.types.get(part.result_id)) if part.info.is_type else part.info.name
    cx.error("type", instruction, f"{role} of {instruction.info.name} must be {expected}, found {found}", vuid)


def _is_data_type(cx: Checker, type_id: int) -> bool:
    definition = cx.definition(type_id)
    return definition.info.is_type and definition.opcode != op.TYPE_VOID


def _check_integer_constant(cx: Checker, instruction: Instruction, index: int) -> bool:
    operand = cx.definition(instruction.operands[index])
    if operand.info.is_constant and cx.result_type(operand).is_int:
        return True
    found = str(cx.result_type(operand)) if operand.info.is_constant else operand.info.name
    role = f"{cx.operand_name(instruction, index)} of {instruction.info.name}"
    cx.error("type", instruction, f"{role} must be an integer constant, found {found}")
    return False


def _check_width(cx: Checker, instruction: Instruction, capabilities: list[int]) -> None:
    if cx.capabilities.isdisjoint(capabilities):
        storage = ", or one for storage of that width" if len(capabilities) > 2 else ""
        wanted = spell(kind.CAPABILITY, capabilities[0])
        cx.error("capability", instruction, f"{cx.types.get(instruction.result_id)} needs capability {wanted}{storage}")


def check_unique(cx: Checker, instruction: Instruction) -> None:
    first = cx.first_declaration(instruction)
    if first is not instruction and not cx.has_extension("SPV_VALIDATOR_ignore_type_decl_unique"):
        fault = cx.error("type", instruction, "only an array, a struct or a pointer type may be declared twice")
        fault.note(first, "the first declaration is here")


def check_integer(cx: Checker, instruction: Instruction) -> None:
    width, signedness = instruction.operands
    if width in _INTEGER_WIDTHS:
        _check_width(cx, instruction, _INTEGER_WIDTHS[width])
    elif width != 32 and not (width and cx.has_capability(Capability.ARBITRARY_PRECISION_INTEGERS_ALTERA)):
        cx.error("type", instruction, f"an integer must have 8, 16, 32 or 64 bits, found {width}")
    if signedness > 1:
        cx.error("type", instruction, f"Signedness must be 0 or 1, found {signedness}")
    elif signedness and cx.is_kernel and width == 32:  # Kernels that sign other widths pass spirv-val.
        cx.error("type", instruction, "Signedness must be 0 with capability Kernel, found 1")


def check_float(cx: Checker, instruction: Instruction) -> None:
    declared = cx.types.get(instruction.result_id)
    width = declared.width
    if declared.encoding != IEEE:
        wanted = _ENCODED_WIDTHS.get(declared.encoding, width)
        if width != wanted:
            cx.error("type", instruction, f"{declared} must have {wanted} bits, found {width}")
    elif width not in (16, 32, 64):
        cx.error("type", instruction, f"a float without an encoding must have 16, 32 or 64 bits, found {width}")
    elif width == 64 or (width == 16 and not _has_half_float_extension(cx)):
        _check_width(cx, instruction, _FLOAT_WIDTHS[width])


def _has_half_float_extension(cx: Checker) -> bool:
    return cx.has_extension("SPV_AMD_gpu_shader_half_float") or cx.has_extension("SPV_AMD_gpu_shader_half_float_fetch")


def check_vector(cx: Checker, instruction: Instruction) -> None:
    vector = cx.types.get(instruction.result_id)
    vuid = "VUID-RuntimeSpirv-None-12295"
    is_gathered = vector.element.is_pointer and cx.has_capability(Capability.MASKED_GATHER_SCATTER_INTEL)
    if not vector.element.is_scalar and not is_gathered:
        _wrong_part(cx, instruction, TypeVector.COMPONENT_TYPE, "Component Type", "a scalar")
    elif 2 <= vector.count <= 4 or (vector.count and cx.has_capability(Capability.LONG_VECTOR_EXT)):
        return
    elif vector.count not in (8, 16):
        cx.error("type", instruction, f"a vector must have 2, 3 or 4 components, found {vector.count}", vuid)
    elif not cx.has_capability(Capability.VECTOR16):
        cx.error("capability", instruction, f"{vector} needs capability Vector16 or LongVectorEXT", vuid)


def check_vector_by_id(cx: Checker, instruction: Instruction) -> None:
    component = cx.types.get(instruction.operands[TypeVector.COMPONENT_TYPE])
    if component.is_bool and not cx.has_capability(Capability.LONG_VECTOR_EXT):
        _wrong_part(cx, instruction, TypeVector.COMPONENT_TYPE, "Component Type", "an integer or a float")
    elif not component.is_scalar:
        _wrong_part(cx, instruction, TypeVector.COMPONENT_TYPE, "Component Type", "a scalar")
    _check_length(cx, instruction)


def check_matrix(cx: Checker, instruction: Instruction) -> None:
    matrix = cx.types.get(instruction.result_id)
    if not matrix.element.is_vector or not matrix.scalar.is_float:
        _wrong_part(cx, instruction, TypeMatrix.COLUMN_TYPE, "Column Type", "a vector of floats")
    if not 2 <= matrix.count <= 4:
        cx.error("type", instruction, f"a matrix must have 2, 3 or 4 columns, found {matrix.count}")


def _check_length(cx: Checker, instruction: Instruction) -> None:
    if _check_integer_constant(cx, instruction, TypeArray.LENGTH):
        bits = cx.constants.bits(instruction.operands[TypeArray.LENGTH])
        scalar = cx.operand_type(instruction, TypeArray.LENGTH)
        if bits != NOT_CONSTANT and (length := to_signed(bits, scalar.width) if scalar.is_signed else bits) < 1:
            name = cx.operand_name(instruction, TypeArray.LENGTH)
            cx.error("type", instruction, f"{name} must be at least 1, found {length}")


def check_array(cx: Checker, instruction: Instruction) -> None:
    element = cx.types.get(instruction.operands[TypeArray.ELEMENT_TYPE])
    if not _is_data_type(cx, instruction.operands[TypeArray.ELEMENT_TYPE]):
        _wrong_part(cx, instruction, TypeArray.ELEMENT_TYPE, "Element Type", "a type other than void")
    elif cx.is_vulkan and element.opcode == op.TYPE_RUNTIME_ARRAY:
        role = "in Vulkan, Element Type"
        _wrong_part(cx, instruction, TypeArray.ELEMENT_TYPE, role, "of a known size", _RUNTIME_ARRAY_RULE)
    elif (
        cx.is_shader
        and is_block(cx.module, element)
        and cx.annotations.has(instruction.result_id, Decoration.ARRAY_STRIDE)
    ):
        cx.error(
            "decoration", instruction, f"an array of blocks cannot have an ArrayStride, and %{element.id} is a block"
        )
    if instruction.opcode == op.TYPE_ARRAY:
        _check_length(cx, instruction)


def _built_in_members(cx: Checker, struct: Type) -> set[int]:
    decorations = cx.annotations.member_decorations(struct.id)
    return {applied.member for applied in decorations if applied.decoration == Decoration.BUILT_IN}


def check_struct(cx: Checker, instruction: Instruction) -> None:
    struct = cx.types.get(instruction.result_id)
    for index, member in enumerate(struct.members):
        if not _is_data_type(cx, instruction.operands[index]):
            _wrong_part(cx, instruction, index, f"member {index}", "a type other than void")
        elif cx.is_vulkan:
            _check_vulkan_member(cx, instruction, struct, index, member)


def _check_vulkan_member(cx: Checker, instruction: Instruction, struct: Type, index: int, member: Type) -> None:
    if member.opcode == op.TYPE_RUNTIME_ARRAY:
        if index != struct.count - 1:
            message = f"in Vulkan only the last member may be a runtime array, but member {index} is one"
            cx.error("type", instruction, message, _RUNTIME_ARRAY_RULE)
        elif not is_block(cx.module, struct):
            message = "in Vulkan a struct with a runtime array must be decorated Block or BufferBlock"
            cx.error("decoration", instruction, message, _RUNTIME_ARRAY_RULE)
    inner = member.without_arrays()
    if inner.is_pointer:
        inner = inner.element.without_arrays()
    has_heaps = cx.has_capability(Capability.DESCRIPTOR_HEAP_EXT)
    if inner.opcode in _DESCRIPTORS:
        is_handle = has_heaps and inner.opcode != op.TYPE_SAMPLED_IMAGE
        is_opaque = not is_handle and not cx.has_capability(Capability.BINDLESS_TEXTURE_NV)
    else:
        is_opaque = inner.opcode in _OTHER_OPAQUE_TYPES
    if is_opaque and not cx.options.before_hlsl_legalization:
        vuid = "VUID-StandaloneSpirv-DescriptorHeapEXT-11482" if has_heaps else "VUID-StandaloneSpirv-None-04667"
        cx.error(
            "type", instruction, f"in Vulkan a struct cannot hold an opaque type, but member {index} has {inner}", vuid
        )


def check_struct_nesting(cx: Checker) -> None:
    """A struct of built-ins is nothing else and part of nothing else, and a block is part of no other block."""
    of_built_ins: set[int] = set()
    inner_blocks: dict[int, Type] = {}  # For each struct that is or holds a block.
    for instruction in cx.globals:
        if instruction.opcode != op.TYPE_STRUCT:
            continue
        struct = cx.types.get(instruction.result_id)
        block = NO_TYPE
        for index, member in enumerate(struct.members):
            block = inner_blocks.get(member.without_arrays().id, block)
            if member.id in of_built_ins:
                cx.error("built-in", instruction, f"member {index} is %{member.id}, a struct of built-ins")
        if is_block(cx.module, struct):
            if block is not NO_TYPE:
                cx.error("decoration", instruction, f"block %{struct.id} cannot hold another block, %{block.id}")
            block = struct
        if block is not NO_TYPE:
            inner_blocks[struct.id] = block
        built_ins = _built_in_members(cx, struct)
        if built_ins:
            of_built_ins.add(struct.id)
            plain = [index for index in range(struct.count) if index not in built_ins]
            if plain:
                message = f"if one member of a struct is a built-in then all must be, but member {plain[0]} is not"
                cx.error("built-in", instruction, message)


def check_pointer(cx: Checker, instruction: Instruction) -> None:
    if not cx.definition(instruction.operands[TypePointer.TYPE]).info.is_type:
        _wrong_part(cx, instruction, TypePointer.TYPE, "Type", "a type")
    if cx.is_vulkan and instruction.operands[TypePointer.STORAGE_CLASS] in _NOT_IN_VULKAN:
        found = spell(kind.STORAGE_CLASS, instruction.operands[TypePointer.STORAGE_CLASS])
        message = f"Vulkan does not allow storage class {found}"
        cx.error("storage-class", instruction, message, "VUID-StandaloneSpirv-None-04643")


def check_untyped_pointer(cx: Checker, instruction: Instruction) -> None:
    storage = instruction.operands[TypePointer.STORAGE_CLASS]
    if not cx.is_vulkan or storage in (
        StorageClass.STORAGE_BUFFER,
        StorageClass.PHYSICAL_STORAGE_BUFFER,
        StorageClass.UNIFORM,
        StorageClass.PUSH_CONSTANT,
    ):
        return
    if storage == StorageClass.WORKGROUP:
        if not cx.has_capability(Capability.WORKGROUP_MEMORY_EXPLICIT_LAYOUT_KHR):
            message = "in Vulkan an untyped Workgroup pointer needs capability WorkgroupMemoryExplicitLayoutKHR"
            cx.error("capability", instruction, message)
    elif storage not in (StorageClass.UNIFORM_CONSTANT, StorageClass.IMAGE) or not cx.has_capability(
        Capability.DESCRIPTOR_HEAP_EXT
    ):
        found = spell(kind.STORAGE_CLASS, storage)
        message = f"in Vulkan an untyped pointer needs a storage class with an explicit layout, found {found}"
        cx.error("storage-class", instruction, message, "VUID-StandaloneSpirv-OpTypeUntypedPointerKHR-11417")


def check_forward_pointer(cx: Checker, instruction: Instruction) -> None:
    pointer = cx.types.get(instruction.operands[TypeForwardPointer.POINTER_TYPE])
    storage = instruction.operands[TypeForwardPointer.STORAGE_CLASS]
    if not pointer.is_pointer:
        _wrong_part(cx, instruction, TypeForwardPointer.POINTER_TYPE, "Pointer Type", "a pointer type")
    elif pointer.storage_class != storage:
        wanted, found = spell(kind.STORAGE_CLASS, pointer.storage_class), spell(kind.STORAGE_CLASS, storage)
        cx.error("type", instruction, f"the storage class must be that of %{pointer.id}, {wanted}, found {found}")
    elif pointer.opcode == op.TYPE_POINTER and not pointer.element.is_struct:
        _wrong_part(cx, instruction, TypeForwardPointer.POINTER_TYPE, "Pointer Type", "a pointer to a struct")
    elif cx.is_vulkan and storage != StorageClass.PHYSICAL_STORAGE_BUFFER:
        vuid = "VUID-StandaloneSpirv-OpTypeForwardPointer-04711"
        role = "in Vulkan, Pointer Type"
        _wrong_part(cx, instruction, TypeForwardPointer.POINTER_TYPE, role, "a PhysicalStorageBuffer pointer", vuid)


def check_function_type(cx: Checker, instruction: Instruction) -> None:
    if not cx.definition(instruction.operands[TypeFunction.RETURN_TYPE]).info.is_type:
        _wrong_part(cx, instruction, TypeFunction.RETURN_TYPE, "Return Type", "a type")
    for index in range(TypeFunction.PARAMETER_TYPES, len(instruction.operands)):
        if not _is_data_type(cx, instruction.operands[index]):
            _wrong_part(cx, instruction, index, f"parameter {index - 1}", "a type other than void")
    for user in cx.users(instruction.result_id):
        is_pointed_to = user.opcode == op.TYPE_POINTER and cx.has_capability(Capability.FUNCTION_POINTERS_INTEL)
        if user.opcode not in (op.FUNCTION, op.ASM_INTEL) and not is_pointed_to and not cx.only_describes(user):
            cx.error("type", user, f"{user.info.name} cannot use %{instruction.result_id}, which is a function type")


def check_buffer(cx: Checker, instruction: Instruction) -> None:
    if not is_buffer_class(instruction.operands[TypeBufferEXT.STORAGE_CLASS]):
        found = spell(kind.STORAGE_CLASS, instruction.operands[TypeBufferEXT.STORAGE_CLASS])
        cx.error("storage-class", instruction, f"OpTypeBufferEXT needs Uniform or StorageBuffer, found {found}")


def check_cooperative_matrix(cx: Checker, instruction: Instruction) -> None:
    component = cx.types.get(instruction.operands[TypeCooperativeMatrixKHR.COMPONENT_TYPE])
    if not component.is_int and not component.is_float:
        _wrong_part(cx, instruction, TypeCooperativeMatrixKHR.COMPONENT_TYPE, "Component Type", "an integer or a float")
    elif component.encoding != IEEE and not is_microscaling(component):
        is_wide = component.encoding == FPEncoding.B_FLOAT16_KHR
        needed = Capability.B_FLOAT16_COOPERATIVE_MATRIX_KHR if is_wide else Capability.FLOAT8_COOPERATIVE_MATRIX_EXT
        if not cx.has_capability(needed):
            message = f"a cooperative matrix of {component} needs capability {spell(kind.CAPABILITY, needed)}"
            cx.error("capability", instruction, message)
    for index in range(TypeCooperativeMatrixKHR.SCOPE, len(instruction.operands)):
        _check_integer_constant(cx, instruction, index)
    scope = cx.integer_value(instruction.operands[TypeCooperativeMatrixKHR.SCOPE])
    if scope == Scope.WORKGROUP:
        _check_workgroup_is_known(cx, instruction)
    elif scope not in (NOT_CONSTANT, Scope.SUBGROUP):
        message = f"a cooperative matrix needs scope Subgroup or Workgroup, found {spell(kind.SCOPE, scope)}"
        cx.error("scope", instruction, message, "VUID-StandaloneSpirv-Scope-12243")


def _check_workgroup_is_known(cx: Checker, instruction: Instruction) -> None:
    for entry in cx.entry_points:
        by_id = entry.find_mode(ExecutionMode.LOCAL_SIZE_ID)
        if by_id is not None:
            for size in by_id.operands[OpExecutionMode.PARAMETERS :]:
                if cx.definition(size).offset > instruction.offset:
                    message = f"a cooperative matrix of Workgroup scope must come after %{size}, a workgroup size"
                    cx.error("type", instruction, message)
                    return
        elif not entry.has_mode(ExecutionMode.LOCAL_SIZE):
            message = "a cooperative matrix of Workgroup scope needs execution mode LocalSize or LocalSizeId"
            cx.entry_error("execution-mode", instruction, entry, message)


def register(rules: Rulebook) -> None:
    declarations = [opcode for opcode, row in tables.INSTRUCTIONS.items() if row.startswith("OpType")]
    rules.on([opcode for opcode in declarations if opcode not in _REPEATABLE], check_unique)
    rules.on((op.TYPE_INT,), check_integer)
    rules.on((op.TYPE_FLOAT,), check_float)
    rules.on((op.TYPE_VECTOR,), check_vector)
    rules.on((op.TYPE_VECTOR_ID_EXT,), check_vector_by_id)
    rules.on((op.TYPE_MATRIX,), check_matrix)
    rules.on((op.TYPE_ARRAY, op.TYPE_RUNTIME_ARRAY), check_array)
    rules.on((op.TYPE_STRUCT,), check_struct)
    rules.on((op.TYPE_POINTER,), check_pointer)
    rules.on((op.TYPE_UNTYPED_POINTER_KHR,), check_untyped_pointer)
    rules.on((op.TYPE_FORWARD_POINTER,), check_forward_pointer)
    rules.on((op.TYPE_FUNCTION,), check_function_type)
    rules.on((op.TYPE_BUFFER_EXT,), check_buffer)
    rules.on((op.TYPE_COOPERATIVE_MATRIX_KHR, op.TYPE_COOPERATIVE_MATRIX_NV), check_cooperative_matrix)
    rules.on_module(check_struct_nesting)
