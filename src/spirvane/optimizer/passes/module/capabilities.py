"""Remove the capabilities that a module does not need, and the extensions that only they needed or that are core.

The grammar says which capabilities enable each instruction and enumerant, but some are also needed for
reasons that it leaves out. So only those listed here, whose every reason is known, are ever removed.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.capabilities import with_implied
from spirvane.analysis.variables import any_member_has, stored_type
from spirvane.edit.preamble import remove_extension
from spirvane.grammar import kind, op
from spirvane.grammar.enums import Capability, Decoration, Dim, ImageFormat, Scope, StorageClass
from spirvane.grammar.environments import SPIRV_1_3, SPIRV_1_4, SPIRV_1_5, SPIRV_1_6
from spirvane.grammar.lookup import Entry, enumeration, opcode_info
from spirvane.grammar.operands import ExtInst, ImageRead, OpCapability, TypeImage, TypeInt, TypePointer, Variable
from spirvane.ir.code import Instruction
from spirvane.ir.definitions import is_extended
from spirvane.ir.module import Module

_BY_GRAMMAR: Final = (
    Capability.CLIP_DISTANCE, Capability.CULL_DISTANCE, Capability.DERIVATIVE_CONTROL, Capability.DEVICE_GROUP,
    Capability.COMPUTE_DERIVATIVE_GROUP_LINEAR_KHR, Capability.COMPUTE_DERIVATIVE_GROUP_QUADS_KHR,
    Capability.DEMOTE_TO_HELPER_INVOCATION, Capability.DRAW_PARAMETERS, Capability.GEOMETRY,
    Capability.FRAGMENT_SHADER_PIXEL_INTERLOCK_EXT, Capability.FRAGMENT_SHADER_SAMPLE_INTERLOCK_EXT,
    Capability.FRAGMENT_SHADER_SHADING_RATE_INTERLOCK_EXT, Capability.GEOMETRY_STREAMS, Capability.GROUPS,
    Capability.GROUP_NON_UNIFORM, Capability.GROUP_NON_UNIFORM_ARITHMETIC, Capability.GROUP_NON_UNIFORM_BALLOT,
    Capability.GROUP_NON_UNIFORM_CLUSTERED, Capability.GROUP_NON_UNIFORM_PARTITIONED_EXT,
    Capability.GROUP_NON_UNIFORM_QUAD, Capability.GROUP_NON_UNIFORM_SHUFFLE, Capability.GROUP_NON_UNIFORM_VOTE,
    Capability.GROUP_NON_UNIFORM_SHUFFLE_RELATIVE, Capability.IMAGE_QUERY, Capability.INPUT_ATTACHMENT,
    Capability.INTERPOLATION_FUNCTION, Capability.MIN_LOD, Capability.MULTI_VIEW, Capability.QUAD_CONTROL_KHR,
    Capability.RAY_QUERY_KHR, Capability.RAY_TRACING_KHR, Capability.SAMPLE_RATE_SHADING, Capability.SHADER_CLOCK_KHR,
    Capability.SPARSE_RESIDENCY, Capability.STENCIL_EXPORT_EXT, Capability.STORAGE_IMAGE_EXTENDED_FORMATS,
    Capability.SUBGROUP_BALLOT_KHR, Capability.SUBGROUP_VOTE_KHR, Capability.TESSELLATION,
    Capability.TRANSFORM_FEEDBACK, Capability.PHYSICAL_STORAGE_BUFFER_ADDRESSES,
)  # fmt: skip

_BY_SCALAR: Final = {
    (op.TYPE_INT, 8): Capability.INT8,
    (op.TYPE_INT, 16): Capability.INT16,
    (op.TYPE_INT, 64): Capability.INT64,
    (op.TYPE_FLOAT, 16): Capability.FLOAT16,
    (op.TYPE_FLOAT, 64): Capability.FLOAT64,
}

# What it takes to keep scalars of a width in a storage class.
_BUFFERS: Final = (StorageClass.STORAGE_BUFFER, StorageClass.PHYSICAL_STORAGE_BUFFER, StorageClass.UNIFORM)
_BY_STORAGE: Final[dict[int, tuple[int, tuple[int, ...]]]] = {
    Capability.STORAGE_BUFFER_16_BIT_ACCESS: (16, _BUFFERS),
    Capability.UNIFORM_AND_STORAGE_BUFFER_16_BIT_ACCESS: (16, (StorageClass.UNIFORM,)),
    Capability.STORAGE_PUSH_CONSTANT16: (16, (StorageClass.PUSH_CONSTANT,)),
    Capability.STORAGE_INPUT_OUTPUT16: (16, (StorageClass.INPUT, StorageClass.OUTPUT)),
    Capability.STORAGE_BUFFER_8_BIT_ACCESS: (8, _BUFFERS),
    Capability.UNIFORM_AND_STORAGE_BUFFER_8_BIT_ACCESS: (8, (StorageClass.UNIFORM,)),
    Capability.STORAGE_PUSH_CONSTANT8: (8, (StorageClass.PUSH_CONSTANT,)),
}

_BY_CODE: Final = (
    Capability.IMAGE_MS_ARRAY, Capability.STORAGE_IMAGE_READ_WITHOUT_FORMAT,
    Capability.STORAGE_IMAGE_WRITE_WITHOUT_FORMAT, Capability.VULKAN_MEMORY_MODEL_DEVICE_SCOPE,
)  # fmt: skip
_MADE_CORE: Final = {
    SPIRV_1_3: """SPV_KHR_16bit_storage SPV_KHR_device_group SPV_KHR_multiview SPV_KHR_shader_draw_parameters
        SPV_KHR_storage_buffer_storage_class SPV_KHR_variable_pointers""",
    SPIRV_1_4: """SPV_GOOGLE_decorate_string SPV_GOOGLE_hlsl_functionality1 SPV_KHR_float_controls
        SPV_KHR_no_integer_wrap_decoration""",
    SPIRV_1_5: """SPV_EXT_descriptor_indexing SPV_EXT_physical_storage_buffer SPV_EXT_shader_viewport_index_layer
        SPV_KHR_8bit_storage SPV_KHR_physical_storage_buffer SPV_KHR_vulkan_memory_model""",
    SPIRV_1_6: """SPV_EXT_demote_to_helper_invocation SPV_KHR_integer_dot_product SPV_KHR_non_semantic_info
        SPV_KHR_terminate_invocation""",
}
_REMOVABLE: Final = frozenset([*_BY_GRAMMAR, *_BY_SCALAR.values(), *_BY_STORAGE, *_BY_CODE])


def trim_capabilities(module: Module) -> bool:
    declarations = [one for one in module.capabilities.instructions() if one.opcode == op.CAPABILITY]
    declared = [declaration.operands[OpCapability.CAPABILITY] for declaration in declarations]
    if Capability.LINKAGE in declared:
        return False  # What it is linked with may need them.
    needs = _Needs(module, declared)
    kept = {one for one in declared if one in needs.capabilities or one not in _REMOVABLE}
    for capability in declared:
        # It may be the only source of another that it implies, as Geometry is of Shader.
        # Shortcut: `not in kept` only spares the search.
        if capability not in kept and (with_implied([capability]) & needs.capabilities) - with_implied(list(kept)):
            kept.add(capability)
    orphans: set[str] = set()
    for declaration in declarations:
        if declaration.operands[OpCapability.CAPABILITY] not in kept:
            orphans.update(_entry(declaration.operands[OpCapability.CAPABILITY]).extensions)
            module.erase(declaration)
    for capability in with_implied(list(kept)):
        needs.add_extensions(_entry(capability))
    core = {name for version, names in _MADE_CORE.items() if version <= module.version for name in names.split()}
    removals = [remove_extension(module, name) for name in (orphans | core) - needs.extensions]
    return len(kept) < len(set(declared)) or any(removals)


def _entry(capability: int) -> Entry:
    found = enumeration(kind.CAPABILITY).find(capability)
    assert found is not None
    return found


@final
class _Needs:
    """Where any of several capabilities would do, all count as needed."""

    def __init__(self, module: Module, declared: list[int]) -> None:
        self.module = module
        self.capabilities: set[int] = {Capability.SHADER, Capability.MATRIX}
        self.extensions: set[str] = set()
        self._declared = declared
        self._widths: dict[int, int] = {}  # For each type, 8 and 16 ored together if it holds scalars so wide.
        for instruction in module.instructions():
            if instruction.opcode != op.CAPABILITY:
                self._add_grammar(instruction)
                self._add_rules(instruction)
        for declaration in module.globals.instructions():
            if declaration.opcode in (op.TYPE_POINTER, op.TYPE_UNTYPED_POINTER_KHR):
                is_typed = declaration.opcode == op.TYPE_POINTER
                widths = self._widths.get(declaration.operands[TypePointer.TYPE], 0) if is_typed else 8 | 16
                for capability, (width, classes) in _BY_STORAGE.items():
                    if widths & width and declaration.operands[TypePointer.STORAGE_CLASS] in classes:
                        self.capabilities.add(capability)

    def _add(self, entry: Entry | None) -> None:
        if entry is not None:
            self.capabilities.update(entry.capabilities)
            self.add_extensions(entry)

    def add_extensions(self, entry: Entry) -> None:
        if self.module.version < entry.first_version:
            self.extensions.update(entry.extensions)

    def _add_grammar(self, instruction: Instruction) -> None:
        self._add(instruction.info)
        operands = instruction.operands
        if is_extended(instruction.opcode):
            instructions = self.module.extended_set(instruction)
            self._add(instructions.find(operands[ExtInst.INSTRUCTION]))
            self.extensions.add(instructions.name)  # A vendor's set is named after its extension.
        for index, word in enumerate(operands):
            operand_kind = instruction.kinds[index]
            if operand_kind >= kind.FIRST_ENUMERATION:
                names = enumeration(operand_kind)
                for part in names.parts(word):
                    self._add(names.find(part))
            elif operand_kind == kind.LITERAL_SPEC_CONSTANT_OP_INTEGER:
                self._add(opcode_info(word))
            elif operand_kind == kind.ID_SCOPE and self.module.constants.bits(word) <= Scope.DEVICE:
                self.capabilities.add(Capability.VULKAN_MEMORY_MODEL_DEVICE_SCOPE)

    def _add_rules(self, instruction: Instruction) -> None:
        opcode, operands = instruction.opcode, instruction.operands
        if opcode in (op.TYPE_INT, op.TYPE_FLOAT):
            self._add_scalar(instruction)
        elif opcode == op.TYPE_IMAGE:
            if operands[TypeImage.ARRAYED] and operands[TypeImage.MS] and operands[TypeImage.SAMPLED] != 1:
                self.capabilities.add(Capability.IMAGE_MS_ARRAY)
        elif opcode == op.VARIABLE and operands[Variable.STORAGE_CLASS] == StorageClass.OUTPUT:
            if any_member_has(self.module, stored_type(self.module, instruction), Decoration.OFFSET):
                self.capabilities.add(Capability.TRANSFORM_FEEDBACK)
        elif instruction.info.is_type and opcode != op.TYPE_POINTER:
            widths = 0
            for part in instruction.ids():
                widths |= self._widths.get(part, 0)
            self._widths[instruction.result_id] = widths
        elif opcode in (op.IMAGE_READ, op.IMAGE_SPARSE_READ, op.IMAGE_WRITE):
            image = self.module.type_of(operands[ImageRead.IMAGE]).definition.operands
            if image[TypeImage.IMAGE_FORMAT] == ImageFormat.UNKNOWN and image[TypeImage.DIM] != Dim.SUBPASS_DATA:
                self.capabilities.add(
                    Capability.STORAGE_IMAGE_WRITE_WITHOUT_FORMAT
                    if opcode == op.IMAGE_WRITE
                    else Capability.STORAGE_IMAGE_READ_WITHOUT_FORMAT
                )

    def _add_scalar(self, scalar: Instruction) -> None:
        width = scalar.operands[TypeInt.WIDTH]
        self._widths[scalar.result_id] = width & (8 | 16)
        arithmetic = _BY_SCALAR.get((scalar.opcode, width))
        if arithmetic in self._declared and arithmetic is not None:  # Implied: what is declared `is not None`.
            self.capabilities.add(arithmetic)
        else:  # Then it is a capability for storage that allows the type at all.
            self.capabilities.update([one for one, (stored, _) in _BY_STORAGE.items() if stored == width])
