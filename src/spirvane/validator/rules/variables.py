"""Variables: their pointer type, initializer and storage class, and what each class can hold."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.variables import (
    VARIABLES,
    any_member_has,
    is_buffer_class,
    is_descriptor_class,
    is_local_class,
    is_stage_class,
    is_storage_buffer,
    is_variable,
    stored_type,
)
from spirvane.grammar import kind, op
from spirvane.grammar.enums import Capability, Decoration, StorageClass
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import UntypedVariableKHR, Variable
from spirvane.ir.code import Instruction
from spirvane.ir.types import IEEE, NO_TYPE, Type
from spirvane.validator.checker import Checker
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.block_layout import needs_layout
from spirvane.validator.rules.pointers import (
    VARIABLE_POINTER_NEEDS,
    initializer,
    is_heap,
    is_laid_out,
    is_logical,
    may_vary,
    parts,
    spell_classes,
)

_LOCAL: Final = (StorageClass.FUNCTION, StorageClass.PRIVATE)
_HOLD_BOOLEANS: Final = (
    *_LOCAL, StorageClass.WORKGROUP, StorageClass.CROSS_WORKGROUP, StorageClass.UNIFORM_CONSTANT,
    StorageClass.RAY_PAYLOAD_KHR, StorageClass.INCOMING_RAY_PAYLOAD_KHR, StorageClass.HIT_ATTRIBUTE_KHR,
    StorageClass.CALLABLE_DATA_KHR, StorageClass.INCOMING_CALLABLE_DATA_KHR, StorageClass.TASK_PAYLOAD_WORKGROUP_EXT,
    StorageClass.HIT_OBJECT_ATTRIBUTE_NV, StorageClass.HIT_OBJECT_ATTRIBUTE_EXT, StorageClass.NODE_PAYLOAD_AMDX,
)  # fmt: skip
_HOLD_LONG_VECTORS: Final = (
    *_LOCAL, StorageClass.UNIFORM, StorageClass.WORKGROUP, StorageClass.STORAGE_BUFFER,
    StorageClass.PHYSICAL_STORAGE_BUFFER, StorageClass.PUSH_CONSTANT, StorageClass.SHADER_RECORD_BUFFER_KHR,
)  # fmt: skip

# The capability that lets a shader keep numbers of a width in a class, without computing on them.
NARROW_STORAGE: Final = {
    (8, StorageClass.STORAGE_BUFFER): Capability.STORAGE_BUFFER_8_BIT_ACCESS,
    (8, StorageClass.PHYSICAL_STORAGE_BUFFER): Capability.STORAGE_BUFFER_8_BIT_ACCESS,
    (8, StorageClass.UNIFORM): Capability.UNIFORM_AND_STORAGE_BUFFER_8_BIT_ACCESS,
    (8, StorageClass.PUSH_CONSTANT): Capability.STORAGE_PUSH_CONSTANT8,
    (8, StorageClass.WORKGROUP): Capability.WORKGROUP_MEMORY_EXPLICIT_LAYOUT_8_BIT_ACCESS_KHR,
    (16, StorageClass.STORAGE_BUFFER): Capability.STORAGE_BUFFER_16_BIT_ACCESS,
    (16, StorageClass.PHYSICAL_STORAGE_BUFFER): Capability.STORAGE_BUFFER_16_BIT_ACCESS,
    (16, StorageClass.UNIFORM): Capability.UNIFORM_AND_STORAGE_BUFFER_16_BIT_ACCESS,
    (16, StorageClass.PUSH_CONSTANT): Capability.STORAGE_PUSH_CONSTANT16,
    (16, StorageClass.INPUT): Capability.STORAGE_INPUT_OUTPUT16,
    (16, StorageClass.OUTPUT): Capability.STORAGE_INPUT_OUTPUT16,
    (16, StorageClass.WORKGROUP): Capability.WORKGROUP_MEMORY_EXPLICIT_LAYOUT_16_BIT_ACCESS_KHR,
}


def register(rules: Rulebook) -> None:
    rules.on(VARIABLES, check_variable)


def check_variable(cx: Checker, variable: Instruction) -> None:
    if not _check_form(cx, variable):
        return
    storage_class, held = variable.operands[Variable.STORAGE_CLASS], stored_type(cx.module, variable)
    if initializer(variable):
        _check_initializer(cx, variable, held)
    if not held.width and not cx.options.relax_logical_pointer:
        _check_held_pointers(cx, variable, held)
    if not is_local_class(storage_class):
        _check_shared_data(cx, variable, held)
    if cx.is_shader and cx.has_narrow_types:
        _check_narrow_numbers(cx, variable)
    if cx.is_vulkan and not held.scalar.is_scalar:
        _check_runtime_array(cx, variable, held)
    if cx.is_vulkan and not is_stage_class(storage_class):
        is_invariant = cx.annotations.has(variable.result_id, Decoration.INVARIANT)
        if is_invariant or (held.is_struct and any_member_has(cx.module, held, Decoration.INVARIANT)):
            message = f"Invariant needs storage class Input or Output, found {spell_classes(storage_class)}"
            cx.error("decoration", variable, message, "VUID-StandaloneSpirv-Invariant-04677")


def narrow_width(cx: Checker, declared: Type, width: int) -> bool:
    """Whether a type holds numbers of this width that the module may store, but not compute on."""
    if not cx.has_narrow_types:
        return False
    if width == 8:
        return not cx.has_capability(Capability.INT8) and cx.contains(declared, op.TYPE_INT, 8)
    has_integers = not cx.has_capability(Capability.INT16) and cx.contains(declared, op.TYPE_INT, 16)
    if has_integers or cx.has_capability(Capability.FLOAT16) or not cx.contains(declared, op.TYPE_FLOAT, 16):
        return has_integers
    return any(part.is_float and part.width == 16 and part.encoding == IEEE for part in parts(declared))


def _check_form(cx: Checker, variable: Instruction) -> bool:
    before = len(cx.faults)
    storage_class, pointer = variable.operands[Variable.STORAGE_CLASS], cx.result_type(variable)
    is_untyped = variable.opcode == op.UNTYPED_VARIABLE_KHR
    if not pointer.is_pointer or (is_untyped and pointer.opcode == op.TYPE_POINTER):
        cx.wrong_result(variable, "an untyped pointer" if is_untyped else "a pointer")
    elif storage_class in (StorageClass.GENERIC, StorageClass.PHYSICAL_STORAGE_BUFFER):
        cx.error("storage-class", variable, f"a variable cannot be in {spell_classes(storage_class)}")
    elif variable.in_block != (storage_class == StorageClass.FUNCTION):
        problem = "inside a function must" if variable.in_block else "outside functions cannot"
        cx.error("storage-class", variable, f"a variable {problem} have storage class Function")
    elif pointer.storage_class != storage_class:
        cx.wrong_result(variable, f"a pointer into {spell_classes(storage_class)}")
    elif is_untyped:
        _check_data_type(cx, variable)
    return len(cx.faults) == before


def _check_data_type(cx: Checker, variable: Instruction) -> None:
    storage_class, rule = variable.operands[Variable.STORAGE_CLASS], "VUID-StandaloneSpirv-OpUntypedVariableKHR-"
    if len(variable.operands) > UntypedVariableKHR.DATA_TYPE:
        if stored_type(cx.module, variable) is NO_TYPE:
            given = variable.operands[UntypedVariableKHR.DATA_TYPE]
            cx.error("id-kind", variable, f"the Data Type %{given} must be a type")
        elif cx.is_vulkan and storage_class == StorageClass.WORKGROUP and not needs_layout(cx, variable):
            message = "an untyped variable in Workgroup must hold a struct that is decorated Block"
            cx.error("variable", variable, message, "VUID-StandaloneSpirv-None-10684")
    elif cx.is_vulkan and storage_class == StorageClass.UNIFORM_CONSTANT:
        if not is_heap(cx, variable):
            cx.error("variable", variable, "only a descriptor heap may leave out its Data Type", rule + "11347")
    elif cx.is_vulkan or is_local_class(storage_class) or storage_class == StorageClass.WORKGROUP:
        message = f"an untyped variable in {spell_classes(storage_class)} needs a Data Type"
        cx.error("variable", variable, message, rule + "11167")


def _check_initializer(cx: Checker, variable: Instruction, held: Type) -> None:
    storage_class, value = variable.operands[Variable.STORAGE_CLASS], cx.definition(initializer(variable))
    index, rule = len(variable.operands) - 1, "VUID-StandaloneSpirv-OpVariable-"
    if cx.is_vulkan:
        is_allowed = is_local_class(storage_class) or storage_class in (StorageClass.OUTPUT, StorageClass.WORKGROUP)
    else:
        is_allowed = storage_class not in (
            StorageClass.INPUT, StorageClass.TASK_PAYLOAD_WORKGROUP_EXT, StorageClass.HIT_OBJECT_ATTRIBUTE_EXT,
        )  # fmt: skip
    if not value.info.is_constant and not (is_variable(value) and not value.in_block):
        message = f"an initializer must be a constant or a module-scope variable, found {value.info.name}"
        cx.error("variable", variable, message)
    elif value.type_id != held.id:
        cx.wrong_operand(variable, index, str(held))
    elif not is_allowed:
        message = f"a variable in {spell_classes(storage_class)} cannot have an initializer"
        cx.error("variable", variable, message, rule + "04651")
    elif cx.is_vulkan and storage_class == StorageClass.WORKGROUP and value.opcode != op.CONSTANT_NULL:
        message = f"the initializer of a Workgroup variable must be OpConstantNull, found {value.info.name}"
        cx.error("variable", variable, message, rule + "04734")


def _check_held_pointers(cx: Checker, variable: Instruction, held: Type) -> None:
    if not cx.contains(held, op.TYPE_POINTER) and not cx.contains(held, op.TYPE_UNTYPED_POINTER_KHR):
        return
    pointers = [part for part in parts(held) if is_logical(cx, part)]
    fixed = [pointer for pointer in pointers if not may_vary(cx, pointer.storage_class)]
    if fixed:
        cx.error("pointer", variable, f"a variable cannot hold {fixed[0]}: {VARIABLE_POINTER_NEEDS}")
    elif pointers and not is_local_class(variable.operands[Variable.STORAGE_CLASS]):
        found = spell_classes(variable.operands[Variable.STORAGE_CLASS])
        cx.error("pointer", variable, f"a logical pointer must be kept in Function or Private, found {found}")


def _check_shared_data(cx: Checker, variable: Instruction, held: Type) -> None:
    """Some types have no representation that anyone but the invocation could read."""
    storage_class = variable.operands[Variable.STORAGE_CLASS]
    if cx.contains(held, op.TYPE_BOOL) and storage_class not in _HOLD_BOOLEANS:
        if not is_stage_class(storage_class):
            cx.error("variable", variable, f"a variable in {spell_classes(storage_class)} cannot hold booleans")
        elif not cx.annotations.has(variable.result_id, Decoration.BUILT_IN) and _has_own_boolean(cx, held):
            message = f"only a built-in can be a boolean in {spell_classes(storage_class)}"
            cx.error("variable", variable, message, "VUID-StandaloneSpirv-Input-07290")
    may_be_narrow = cx.has_narrow_types and held.without_arrays().opcode != op.TYPE_TENSOR_ARM  # A tensor is a handle.
    if may_be_narrow and (cx.contains(held, op.TYPE_FLOAT, 4) or cx.contains(held, op.TYPE_FLOAT, 6)):
        cx.error("variable", variable, "4- and 6-bit floats must be kept in Function or Private")
    if cx.contains(held, op.TYPE_COOPERATIVE_MATRIX_KHR) or cx.contains(held, op.TYPE_COOPERATIVE_MATRIX_NV):
        cx.error("variable", variable, "a cooperative matrix must be kept in Function or Private")
    elif cx.is_vulkan and cx.has_capability(Capability.LONG_VECTOR_EXT):
        _check_long_vectors(cx, variable, held)
    elif cx.is_vulkan and cx.contains(held, op.TYPE_VECTOR_ID_EXT):
        cx.error("variable", variable, "a cooperative vector must be kept in Function or Private")


def _has_own_boolean(cx: Checker, held: Type) -> bool:
    """Whether it holds a boolean outside any struct of built-ins."""
    holders: set[int] = set()
    for part in parts(held):
        holds_one = part.is_bool or any(inner.id in holders for inner in [part.element, *part.members])
        if holds_one and not any_member_has(cx.module, part, Decoration.BUILT_IN):
            holders.add(part.id)
    return held.id in holders


def _check_long_vectors(cx: Checker, variable: Instruction, held: Type) -> None:
    storage_class = variable.operands[Variable.STORAGE_CLASS]
    counts = [part.count for part in parts(held) if part.opcode in (op.TYPE_VECTOR, op.TYPE_VECTOR_ID_EXT)]
    if storage_class not in _HOLD_LONG_VECTORS and any(count > 4 for count in counts):
        message = f"a variable in {spell_classes(storage_class)} cannot hold vectors of more than 4 components"
        cx.error("variable", variable, message, "VUID-RuntimeSpirv-Type-12297")
    elif 0 in counts and (is_laid_out(cx, storage_class) or storage_class == StorageClass.SHADER_RECORD_BUFFER_KHR):
        message = "memory with an explicit layout cannot hold a vector whose size is a specialization constant"
        cx.error("variable", variable, message, "VUID-StandaloneSpirv-Function-12294")


def _check_narrow_numbers(cx: Checker, variable: Instruction) -> None:
    pointer, held = cx.result_type(variable), stored_type(cx.module, variable)
    if held.width >= 32:
        return
    for _ in range(2):  # What counts for a variable that holds a pointer is where that points.
        if held.opcode == op.TYPE_POINTER:
            pointer, held = held, held.element
    storage_class = pointer.storage_class
    for width in (16, 8):
        if narrow_width(cx, held, width):
            is_storage = is_storage_buffer(cx.module, storage_class, held)
            acts_as = StorageClass.STORAGE_BUFFER if is_storage else storage_class
            needed = NARROW_STORAGE.get((width, acts_as), -1)
            if not cx.has_capability(needed):
                name = spell(kind.CAPABILITY, needed) if needed >= 0 else f"Int{width} or Float{width}"
                message = f"keeping {width}-bit numbers in {spell_classes(storage_class)} needs capability {name}"
                cx.error("capability", variable, message.removesuffix(" or Float8"))


def _check_runtime_array(cx: Checker, variable: Instruction, held: Type) -> None:
    storage_class = variable.operands[Variable.STORAGE_CLASS]
    if cx.options.will_be_legalized and is_local_class(storage_class):
        return
    problem = ""
    if held.opcode == op.TYPE_RUNTIME_ARRAY:
        if not cx.has_capability(Capability.RUNTIME_DESCRIPTOR_ARRAY):
            problem = "a variable that is a runtime array needs capability RuntimeDescriptorArray"
        elif not is_descriptor_class(storage_class):
            problem = "a variable that is a runtime array must be in StorageBuffer, Uniform or UniformConstant"
    elif held.is_struct and held.members and held.members[-1].opcode == op.TYPE_RUNTIME_ARRAY:
        if not is_buffer_class(storage_class):
            problem = "a struct that ends in a runtime array must be in StorageBuffer or Uniform"
        elif storage_class == StorageClass.STORAGE_BUFFER and not cx.annotations.has(held.id, Decoration.BLOCK):
            problem = "a struct in StorageBuffer that ends in a runtime array must be decorated Block"
    if problem:
        cx.error("variable", variable, problem, "VUID-StandaloneSpirv-OpTypeRuntimeArray-04680")
