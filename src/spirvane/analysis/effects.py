"""What an instruction does besides computing its result. One that we do not know may do anything."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.variables import is_buffer_class, is_local_class
from spirvane.grammar import op
from spirvane.grammar.enums import BuiltIn, Decoration, MemoryAccess, StorageClass
from spirvane.grammar.enums import ImageOperands as Image
from spirvane.grammar.extended import Glsl, OpenCl
from spirvane.grammar.lookup import Opcode, opcode_table
from spirvane.grammar.operands import AccessChain, CopyMemory, ExtInst, ImageRead, Load, UDiv
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type

PURE: Final = 0
READS: Final = 1  # Its result depends on memory or other state that can change.
WRITES: Final = 2  # It may change what a read sees, be it by making another invocation's writes visible.
OBSERVABLE: Final = 4  # It must run even if its result is unused. True of all that writes.
CONVERGENT: Final = 8  # It depends on which other invocations run it.
PARTIAL: Final = 16  # Its behaviour is undefined for some operands, so it may rely on the branches that guard it.
PINNED: Final = 32  # It belongs to its block: a phi, a variable, control flow.
SHARED: Final = 64  # Another invocation may change what it reads at any moment, so each read counts.
ANYTHING: Final = READS | WRITES | OBSERVABLE | CONVERGENT | PARTIAL | SHARED

_STORES: Final = WRITES | OBSERVABLE | PARTIAL
_LONGEST_DERIVATION: Final = 64  # Of a pointer. Following any length would be quadratic.
_MOST_MEMBERS: Final = 256  # Of a buffer that is looked through for each load, likewise.
_MOST_STRUCTS: Final = 64  # Within what one access reads or writes, likewise.

_QUERIES: Final = ("OpRayQueryGet", "OpRayQueryIs", "OpHitObjectGet", "OpHitObjectIs")
_BY_CATEGORY: Final = {
    "Arithmetic": PURE, "Bit": PURE, "Composite": PURE, "Conversion": PURE, "Relational_and_Logical": PURE,
    "Constant-Creation": PURE, "Derivative": CONVERGENT, "Non-Uniform": CONVERGENT | PARTIAL,
}  # fmt: skip

_ROWS: Final = (
    (PURE, (
        op.NOP, op.UNDEF, op.SIZE_OF, op.EXPECT_KHR, op.ACCESS_CHAIN, op.IN_BOUNDS_ACCESS_CHAIN, op.PTR_EQUAL,
        op.PTR_NOT_EQUAL, op.UNTYPED_ACCESS_CHAIN_KHR, op.UNTYPED_IN_BOUNDS_ACCESS_CHAIN_KHR, op.IMAGE,
        op.SAMPLED_IMAGE, op.IMAGE_SPARSE_TEXELS_RESIDENT, op.COOPERATIVE_MATRIX_LENGTH_KHR,
        op.COOPERATIVE_MATRIX_LENGTH_NV, op.CREATE_TENSOR_LAYOUT_NV, op.CREATE_TENSOR_VIEW_NV,
    )),
    (PARTIAL, (
        op.U_DIV, op.S_DIV, op.U_MOD, op.S_REM, op.S_MOD, op.VECTOR_EXTRACT_DYNAMIC, op.VECTOR_INSERT_DYNAMIC,
        op.CONVERT_F_TO_U, op.CONVERT_F_TO_S, op.BITCAST_EXTRACT_EXT,
        op.PTR_ACCESS_CHAIN, op.IN_BOUNDS_PTR_ACCESS_CHAIN, op.UNTYPED_PTR_ACCESS_CHAIN_KHR, op.PTR_DIFF,
        op.UNTYPED_IN_BOUNDS_PTR_ACCESS_CHAIN_KHR, op.RAW_ACCESS_CHAIN_NV, op.ARRAY_LENGTH,
        op.UNTYPED_ARRAY_LENGTH_KHR, op.IMAGE_TEXEL_POINTER, op.GENERIC_PTR_MEM_SEMANTICS,
        op.CONVERT_U_TO_ACCELERATION_STRUCTURE_KHR,
        # Sampled images cannot change while a shader runs.
        op.IMAGE_SAMPLE_EXPLICIT_LOD, op.IMAGE_SAMPLE_DREF_EXPLICIT_LOD, op.IMAGE_SAMPLE_PROJ_EXPLICIT_LOD,
        op.IMAGE_SAMPLE_PROJ_DREF_EXPLICIT_LOD, op.IMAGE_SPARSE_SAMPLE_EXPLICIT_LOD,
        op.IMAGE_SPARSE_SAMPLE_DREF_EXPLICIT_LOD, op.IMAGE_FETCH, op.IMAGE_SPARSE_FETCH, op.IMAGE_QUERY_FORMAT,
        op.IMAGE_QUERY_ORDER, op.IMAGE_QUERY_SIZE_LOD, op.IMAGE_QUERY_SIZE, op.IMAGE_QUERY_LEVELS,
        op.IMAGE_QUERY_SAMPLES, op.FRAGMENT_MASK_FETCH_AMD, op.FRAGMENT_FETCH_AMD,
        op.BUFFER_POINTER_EXT, op.FETCH_MICRO_TRIANGLE_VERTEX_POSITION_NV,
        op.FETCH_MICRO_TRIANGLE_VERTEX_BARYCENTRIC_NV,
    )),
    (CONVERGENT | PARTIAL, (
        op.IMAGE_SAMPLE_IMPLICIT_LOD, op.IMAGE_SAMPLE_DREF_IMPLICIT_LOD, op.IMAGE_SAMPLE_PROJ_IMPLICIT_LOD,
        op.IMAGE_SAMPLE_PROJ_DREF_IMPLICIT_LOD, op.IMAGE_SPARSE_SAMPLE_IMPLICIT_LOD,
        op.IMAGE_SPARSE_SAMPLE_DREF_IMPLICIT_LOD, op.IMAGE_QUERY_LOD, op.IMAGE_SAMPLE_FOOTPRINT_NV,
        op.IMAGE_GATHER, op.IMAGE_DREF_GATHER, op.IMAGE_SPARSE_GATHER, op.IMAGE_SPARSE_DREF_GATHER,
        op.IMAGE_GATHER_QCOM, op.COOPERATIVE_MATRIX_GET_COORDINATE_EXT,
        op.COOPERATIVE_MATRIX_MUL_ADD_KHR, op.COOPERATIVE_MATRIX_MUL_ADD_NV, op.COMPOSITE_EXTRACT_COOP_MAT_QCOM,
        op.SUBGROUP_BALLOT_KHR, op.SUBGROUP_FIRST_INVOCATION_KHR, op.SUBGROUP_ALL_KHR, op.SUBGROUP_ANY_KHR,
        op.SUBGROUP_ALL_EQUAL_KHR, op.SUBGROUP_READ_INVOCATION_KHR, op.GROUP_NON_UNIFORM_ROTATE_KHR,
        op.GROUP_ALL, op.GROUP_ANY, op.GROUP_BROADCAST, op.GROUP_I_ADD, op.GROUP_F_ADD, op.GROUP_F_MIN,
        op.GROUP_U_MIN, op.GROUP_S_MIN, op.GROUP_F_MAX, op.GROUP_U_MAX, op.GROUP_S_MAX,
        op.GROUP_I_ADD_NON_UNIFORM_AMD, op.GROUP_F_ADD_NON_UNIFORM_AMD, op.GROUP_F_MIN_NON_UNIFORM_AMD,
        op.GROUP_U_MIN_NON_UNIFORM_AMD, op.GROUP_S_MIN_NON_UNIFORM_AMD, op.GROUP_F_MAX_NON_UNIFORM_AMD,
        op.GROUP_U_MAX_NON_UNIFORM_AMD, op.GROUP_S_MAX_NON_UNIFORM_AMD,
    )),
    (READS | PARTIAL, (op.LOAD, op.IMAGE_READ, op.IMAGE_SPARSE_READ, op.IS_HELPER_INVOCATION_EXT)),
    (READS | SHARED, (op.READ_CLOCK_KHR,)),
    (_STORES, (op.STORE, op.IMAGE_WRITE)),
    (READS | _STORES, (op.COPY_MEMORY, op.COPY_MEMORY_SIZED)),
    (PINNED, (op.PHI, op.VARIABLE, op.UNTYPED_VARIABLE_KHR, op.FUNCTION_PARAMETER)),
    (OBSERVABLE | PINNED, (
        op.LABEL, op.SELECTION_MERGE, op.LOOP_MERGE, op.BRANCH, op.BRANCH_CONDITIONAL, op.SWITCH, op.RETURN,
        op.RETURN_VALUE, op.UNREACHABLE, op.KILL, op.TERMINATE_INVOCATION,
    )),
    # These call a function, or spread over several instructions.
    (ANYTHING, (op.COOPERATIVE_MATRIX_REDUCE_EXT, op.COMPOSITE_CONSTRUCT_CONTINUED_INTEL)),
)  # fmt: skip
_UNLISTED: Final = 0xFF
_BY_OPCODE: Final = opcode_table(
    {wanted: [one for found, row in _ROWS if found == wanted for one in row] for wanted, _ in _ROWS}, _UNLISTED
)


def effects(module: Module, instruction: Instruction) -> int:
    """The flags above that apply to an instruction of a function."""
    opcode = instruction.opcode
    if opcode == op.LOAD:
        return _load_effects(module, instruction)
    if opcode in (op.EXT_INST, op.EXT_INST_WITH_FORWARD_REFS_KHR):
        return _extended_effects(module, instruction)
    found = _BY_OPCODE[opcode]
    if found == _UNLISTED:
        found = _default_effects(instruction.info)
        return _computing_effects(module, instruction) if found == PURE else found
    if opcode in (op.U_DIV, op.S_DIV, op.U_MOD, op.S_REM, op.S_MOD):
        found |= _computing_effects(module, instruction)
        return PURE if _is_safe_divisor(module, instruction.operands[UDiv.OPERAND_2]) else found
    if opcode in (op.CONVERT_F_TO_U, op.CONVERT_F_TO_S):
        return found | _computing_effects(module, instruction)
    if opcode in (op.IMAGE_READ, op.IMAGE_SPARSE_READ):
        return found | _texel_effects(module, instruction)
    if opcode in (op.COPY_MEMORY, op.COPY_MEMORY_SIZED):
        has_access = len(instruction.operands) > CopyMemory.MEMORY_ACCESS
        is_shared = has_access or is_coherent(module, instruction.operands[CopyMemory.SOURCE])
        return found | SHARED if is_shared else found
    return found


def is_pure(module: Module, instruction: Instruction) -> bool:
    """Whether the same operands always give the same result, and nothing else happens."""
    return effects(module, instruction) & ~PARTIAL == PURE


def is_speculatable(module: Module, instruction: Instruction) -> bool:
    """Whether it may run wherever its operands are available, even where it did not before."""
    return effects(module, instruction) == PURE


def is_removable(module: Module, instruction: Instruction) -> bool:
    """Whether it may be erased if its result is unused."""
    return not effects(module, instruction) & OBSERVABLE


def is_convergent(module: Module, instruction: Instruction) -> bool:
    return bool(effects(module, instruction) & CONVERGENT)


def depends_on_lanes(module: Module, instruction: Instruction) -> bool:
    """Whether it could go wrong if invocations that now run it apart ran it together.

    Besides what is convergent, that is any access to a resource. The index of its descriptor may be uniform only among
    those that run it together now, and others may be waiting for what it stores.
    """
    if is_convergent(module, instruction):
        return True
    for value in [instruction.result_id, *instruction.ids()]:
        value_type = module.type_of(value)
        is_own = value_type.storage_class in (
            StorageClass.FUNCTION, StorageClass.PRIVATE, StorageClass.INPUT, StorageClass.OUTPUT,
            StorageClass.PUSH_CONSTANT,
        )  # fmt: skip
        if value_type.is_descriptor or (value_type.is_pointer and not is_own):
            return True
    return False


def is_access_chain(opcode: int) -> bool:
    """Whether the operands are a typed base and then one index for each step into it."""
    return opcode in (op.ACCESS_CHAIN, op.IN_BOUNDS_ACCESS_CHAIN)


def pointer_root(module: Module, pointer: int) -> Instruction:
    """What a pointer derives from through access chains and copies: a variable, a parameter, a phi..."""
    source = module.definition(pointer)
    for _ in range(_LONGEST_DERIVATION):
        if source.opcode not in (op.ACCESS_CHAIN, op.IN_BOUNDS_ACCESS_CHAIN, op.COPY_OBJECT):
            break
        source = module.definition(source.operands[AccessChain.BASE])
    return source


def is_volatile(module: Module, pointer: int) -> bool:
    """Whether a decoration says that each access through the pointer must happen as written."""
    if module.is_newer and module.type_of(pointer).storage_class not in (
        StorageClass.FUNCTION, StorageClass.INPUT, StorageClass.UNIFORM_CONSTANT, StorageClass.PUSH_CONSTANT,
    ):  # fmt: skip
        return True  # Something unknown may read it, write it, or make it an alias of other memory.
    return _is_qualified(module, pointer, Decoration.VOLATILE)


def is_coherent(module: Module, pointer: int) -> bool:
    """Whether a read may see what other invocations write meanwhile. So it may through a pointer of unknown origin."""
    storage = module.type_of(pointer).storage_class
    if storage in (StorageClass.WORKGROUP, StorageClass.TASK_PAYLOAD_WORKGROUP_EXT):
        return True
    is_buffer = is_buffer_class(storage)
    if is_buffer and pointer_root(module, pointer).opcode != op.VARIABLE:
        return True
    return _is_qualified(module, pointer, Decoration.COHERENT)


def is_read_only(module: Module, pointer: int) -> bool:
    """Whether what the pointer points to stays the same for the whole invocation, if it is not volatile."""
    storage = module.type_of(pointer).storage_class
    if storage in (StorageClass.UNIFORM_CONSTANT, StorageClass.PUSH_CONSTANT):
        return True
    if storage not in (StorageClass.INPUT, StorageClass.UNIFORM, StorageClass.STORAGE_BUFFER):
        return False
    root, annotations = pointer_root(module, pointer), module.annotations
    if root.opcode != op.VARIABLE:
        return False
    if storage == StorageClass.INPUT:
        built_in = annotations.value(root.result_id, Decoration.BUILT_IN)
        return built_in not in (BuiltIn.HELPER_INVOCATION, BuiltIn.RAY_TMAX_KHR)
    block = module.types.get(root.type_id).element.without_arrays()
    if storage == StorageClass.UNIFORM and annotations.has(block.id, Decoration.BLOCK):
        return True
    # Without Aliased, no other variable may be a way to write the same memory.
    is_promised = annotations.has(root.result_id, Decoration.NON_WRITABLE) or (
        block.is_struct
        and block.count <= _MOST_MEMBERS
        and all(annotations.has(block.id, Decoration.NON_WRITABLE, member) for member in range(block.count))
    )
    return is_promised and not annotations.has(root.result_id, Decoration.ALIASED) and not is_coherent(module, pointer)


def _default_effects(info: Opcode) -> int:
    if info.is_terminator:
        return ANYTHING | PINNED
    if info.category == "Reserved" and info.has_result and info.name.startswith(_QUERIES):
        return READS | PARTIAL
    return _BY_CATEGORY.get(info.category, ANYTHING)


def _computing_effects(module: Module, instruction: Instruction) -> int:
    result = module.types.get(instruction.type_id)
    if result.opcode in (op.TYPE_COOPERATIVE_MATRIX_KHR, op.TYPE_COOPERATIVE_MATRIX_NV):
        return CONVERGENT
    for applied in module.annotations.decorations(instruction.result_id):
        if applied.decoration in (Decoration.NO_SIGNED_WRAP, Decoration.NO_UNSIGNED_WRAP):
            return PARTIAL
    return PURE


def _load_effects(module: Module, load: Instruction) -> int:
    pointer = load.operands[Load.POINTER]
    access = load.operands[Load.MEMORY_ACCESS] if len(load.operands) > Load.MEMORY_ACCESS else 0
    if access & MemoryAccess.VOLATILE or is_volatile(module, pointer):
        return READS | SHARED | OBSERVABLE | PARTIAL
    if access & (MemoryAccess.MAKE_POINTER_VISIBLE | MemoryAccess.NON_PRIVATE_POINTER):
        found = READS | SHARED
    elif is_read_only(module, pointer):
        found = PURE
    else:
        found = READS | SHARED if is_coherent(module, pointer) else READS
    return found if _is_in_bounds(module, pointer) else found | PARTIAL


def _is_in_bounds(module: Module, pointer: int) -> bool:
    """A resource never is: the application need not bind one that the shader does not reach."""
    if module.type_of(pointer).storage_class not in (
        StorageClass.FUNCTION, StorageClass.PRIVATE, StorageClass.INPUT, StorageClass.PUSH_CONSTANT,
    ):  # fmt: skip
        return False
    source = module.definition(pointer)
    if is_access_chain(source.opcode):
        part = module.type_of(source.operands[AccessChain.BASE]).element
        for at in range(AccessChain.INDEXES, len(source.operands)):
            index = module.constants.index(source.operands[at])
            if not 0 <= index < part.count:
                return False
            part = part.child(index)
        source = module.definition(source.operands[AccessChain.BASE])
    return source.opcode == op.VARIABLE


def _is_qualified(module: Module, pointer: int, decoration: int) -> bool:
    """Whether the variable has the decoration, or a member on the way to the pointee or inside it."""
    annotations = module.annotations
    if not annotations.may_have(decoration):  # Shortcut: the search would find none.
        return False
    source = module.definition(pointer)
    pointer_type = module.types.get(source.type_id)
    has_members = not is_local_class(pointer_type.storage_class)
    pointee = pointer_type.element.without_arrays()
    # Shortcut: nothing has members but what `is_struct`.
    if has_members and pointee.is_struct and _has_qualified_member(module, pointee, decoration):
        return True
    for _ in range(_LONGEST_DERIVATION):
        if source.opcode not in (op.ACCESS_CHAIN, op.IN_BOUNDS_ACCESS_CHAIN, op.COPY_OBJECT):
            return annotations.has(source.result_id, decoration)
        if has_members:
            part = module.type_of(source.operands[AccessChain.BASE]).element
            for at in range(AccessChain.INDEXES, len(source.operands)):
                index = module.constants.bits(source.operands[at]) if part.is_struct else 0
                if part.is_struct and annotations.has(part.id, decoration, index):
                    return True
                part = part.child(index)
        source = module.definition(source.operands[AccessChain.BASE])
    return True


def _has_qualified_member(module: Module, whole: Type, decoration: int) -> bool:
    """At any depth. What holds too many kinds of struct to look through may have one."""
    structs = [whole]
    for struct in structs:
        for applied in module.annotations.member_decorations(struct.id):
            if applied.decoration == decoration:
                return True
        for member in struct.members:
            inner = member.without_arrays()
            if inner.is_struct and inner not in structs:
                structs.append(inner)
                if len(structs) > _MOST_STRUCTS:
                    return True
    return False


def _texel_effects(module: Module, read: Instruction) -> int:
    """An image that is not loaded straight from its resource may be any."""
    access = read.operands[ImageRead.IMAGE_OPERANDS] if len(read.operands) > ImageRead.IMAGE_OPERANDS else 0
    image = module.definition(read.operands[ImageRead.IMAGE])
    if access & Image.VOLATILE_TEXEL or not _is_resource_load(module, image):
        return SHARED | OBSERVABLE
    resource = image.operands[Load.POINTER]
    if is_volatile(module, resource):
        return SHARED | OBSERVABLE
    is_shared = access & (Image.MAKE_TEXEL_VISIBLE | Image.NON_PRIVATE_TEXEL) or is_coherent(module, resource)
    return SHARED if is_shared else PURE


def _is_resource_load(module: Module, value: Instruction) -> bool:
    if value.opcode != op.LOAD:
        return False
    root = pointer_root(module, value.operands[Load.POINTER])
    return root.opcode == op.VARIABLE and module.types.get(root.type_id).storage_class == StorageClass.UNIFORM_CONSTANT


def _is_safe_divisor(module: Module, divisor: int) -> bool:
    """Neither zero nor, for the sake of the most negative dividend, minus one."""
    definition = module.definition(divisor)
    lanes = definition.operands if definition.opcode == op.CONSTANT_COMPOSITE else [divisor]
    minus_one = (1 << module.type_of(divisor).width) - 1
    for lane in lanes:
        if not 0 < module.constants.bits(lane) < minus_one:
            return False
    return True


def _extended_effects(module: Module, instruction: Instruction) -> int:
    instructions, number = module.extended_set(instruction), instruction.operands[ExtInst.INSTRUCTION]
    if instructions.is_glsl:
        if number in (Glsl.MODF, Glsl.FREXP):
            return _STORES
        if number in (Glsl.INTERPOLATE_AT_CENTROID, Glsl.INTERPOLATE_AT_SAMPLE, Glsl.INTERPOLATE_AT_OFFSET):
            return CONVERGENT | PARTIAL
        return _computing_effects(module, instruction)
    if instructions.is_debug_info or instructions.is_non_semantic:
        return OBSERVABLE
    if instructions.name == "OpenCL.std" and number != OpenCl.PRINTF:
        takes_pointer = any(module.type_of(operand).is_pointer for operand in instruction.operands[ExtInst.OPERANDS :])
        return READS | _STORES if takes_pointer else PURE
    if instructions.name == "SPV_AMD_shader_ballot":
        return CONVERGENT | PARTIAL
    return PURE if instructions.name == "SPV_AMD_shader_trinary_minmax" else ANYTHING
