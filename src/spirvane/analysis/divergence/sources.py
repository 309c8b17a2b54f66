"""Where differences between invocations start, and which operations even them out."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.divergence.graph import PER_DISPATCH, PER_INVOCATION, PER_QUAD, PER_SUBGROUP, PER_WORKGROUP
from spirvane.analysis.effects import (
    CONVERGENT,
    PARTIAL,
    PINNED,
    READS,
    effects,
    is_read_only,
    is_volatile,
    pointer_root,
)
from spirvane.analysis.entry_points import entry_points
from spirvane.analysis.variables import is_buffer_class, is_stage_class
from spirvane.analysis.workgroups import has_workgroups, size_constants, size_modes
from spirvane.grammar import op
from spirvane.grammar.enums import BuiltIn, Decoration, Dim, ExecutionMode, ExecutionModel, GroupOperation, Scope
from spirvane.grammar.enums import StorageClass as Storage
from spirvane.grammar.operands import AccessChain, GroupNonUniformIAdd, ImageRead, OpExecutionMode, TypeImage
from spirvane.ir.annotations import WHOLE
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module

_AXES: Final = 3
_BUILT_INS: Final = {
    built_in: level
    for level, row in {
        PER_DISPATCH: (
            BuiltIn.NUM_WORKGROUPS, BuiltIn.WORKGROUP_SIZE, BuiltIn.NUM_SUBGROUPS, BuiltIn.SUBGROUP_MAX_SIZE,
            BuiltIn.BASE_VERTEX, BuiltIn.BASE_INSTANCE, BuiltIn.DRAW_INDEX, BuiltIn.DEVICE_INDEX,
            BuiltIn.PATCH_VERTICES, BuiltIn.LAUNCH_SIZE_KHR, BuiltIn.WARPS_PER_SMNV, BuiltIn.SM_COUNT_NV,
        ),
        PER_WORKGROUP: (BuiltIn.WORKGROUP_ID, BuiltIn.SUBGROUP_SIZE, BuiltIn.MESH_VIEW_COUNT_NV),
        PER_SUBGROUP: (BuiltIn.SUBGROUP_ID, BuiltIn.WARP_IDNV, BuiltIn.SMIDNV),
    }.items()
    for built_in in row
}  # fmt: skip
# A quad of fragments belongs to one primitive.
_OF_PRIMITIVE: Final = (
    BuiltIn.FRONT_FACING, BuiltIn.PRIMITIVE_ID, BuiltIn.LAYER, BuiltIn.VIEWPORT_INDEX, BuiltIn.VIEW_INDEX,
    BuiltIn.SHADING_RATE_KHR, BuiltIn.FRAG_SIZE_EXT,
)  # fmt: skip
_NOT_INTERPOLATED: Final = (Decoration.FLAT, Decoration.PER_PRIMITIVE_EXT, Decoration.PER_VERTEX_KHR)
_OF_INVOCATION: Final = (BuiltIn.SAMPLE_ID, BuiltIn.SAMPLE_MASK, BuiltIn.SUBGROUP_LOCAL_INVOCATION_ID)
_SCOPES: Final = {Scope.WORKGROUP: PER_WORKGROUP, Scope.SUBGROUP: PER_SUBGROUP, Scope.DEVICE: PER_DISPATCH}

# The least and the greatest level of a result. Between those, it follows its operands.
_FOLLOWS: Final = (PER_DISPATCH, PER_INVOCATION)
_DIFFERS: Final = (PER_INVOCATION, PER_INVOCATION)
_RANGES: Final = {
    opcode: levels
    for levels, row in {
        (PER_DISPATCH, PER_SUBGROUP): (
            op.GROUP_NON_UNIFORM_BROADCAST, op.GROUP_NON_UNIFORM_BROADCAST_FIRST, op.GROUP_NON_UNIFORM_ALL,
            op.GROUP_NON_UNIFORM_ANY, op.GROUP_NON_UNIFORM_ALL_EQUAL, op.SUBGROUP_FIRST_INVOCATION_KHR,
            op.SUBGROUP_READ_INVOCATION_KHR, op.SUBGROUP_ALL_KHR, op.SUBGROUP_ANY_KHR, op.SUBGROUP_ALL_EQUAL_KHR,
        ),
        (PER_SUBGROUP, PER_SUBGROUP): (op.GROUP_NON_UNIFORM_BALLOT, op.SUBGROUP_BALLOT_KHR),
        (PER_DISPATCH, PER_QUAD): (
            op.GROUP_NON_UNIFORM_QUAD_BROADCAST, op.GROUP_NON_UNIFORM_QUAD_ALL_KHR, op.GROUP_NON_UNIFORM_QUAD_ANY_KHR,
            op.DPDX_COARSE, op.DPDY_COARSE, op.FWIDTH_COARSE,
        ),
        _FOLLOWS: (
            op.GROUP_NON_UNIFORM_BALLOT_BIT_EXTRACT, op.GROUP_NON_UNIFORM_BALLOT_FIND_LSB,
            op.GROUP_NON_UNIFORM_BALLOT_FIND_MSB, op.GROUP_NON_UNIFORM_QUAD_SWAP,
        ),
    }.items()
    for opcode in row
}  # fmt: skip


class Sources:
    def __init__(self, module: Module, trusts_memory: bool) -> None:
        self._module = module
        self._trusts_memory = trusts_memory
        self._models: dict[int, set[int]] = {}  # Of the entry points that list each variable.
        self._wide_axes: set[int] = set()  # Those along which a workgroup may have more than one invocation.
        constants = size_constants(module)
        for entry in entry_points(module):
            for variable in entry.interface():
                self._models.setdefault(variable, set()).add(entry.model)
            sizes = [list(map(module.constants.bits, constant.operands)) for constant in constants]
            for mode in [] if constants else size_modes(entry):
                given = mode.operands[OpExecutionMode.PARAMETERS :]
                is_literal = mode.operands[OpExecutionMode.MODE] == ExecutionMode.LOCAL_SIZE
                sizes.append(given if is_literal else list(map(module.constants.bits, given)))
            for size in (sizes or [[]]) if has_workgroups(entry.model) else []:
                self._wide_axes.update(axis for axis in range(_AXES) if size[axis : axis + 1] != [1])

    def is_shared(self, variable: Instruction) -> bool:
        """Whether several invocations have the same output or workgroup variable."""
        storage = self._module.types.get(variable.type_id).storage_class
        models = self._models.get(variable.result_id, set()) if storage == Storage.OUTPUT else set()
        has_groups = any(model == ExecutionModel.TESSELLATION_CONTROL or has_workgroups(model) for model in models)
        return has_groups or storage == Storage.WORKGROUP

    def promised(self, value: int) -> int:
        """The greatest level that its decorations leave it."""
        annotations = self._module.annotations
        if annotations.has(value, Decoration.UNIFORM_ID):
            scope = self._module.constants.bits(annotations.value(value, Decoration.UNIFORM_ID))
            return _SCOPES.get(scope, PER_INVOCATION)
        return PER_SUBGROUP if annotations.has(value, Decoration.UNIFORM) else PER_INVOCATION

    def computed(self, instruction: Instruction) -> tuple[int, int]:
        """The least and the greatest level of its result. It is no load, call or phi."""
        module, opcode = self._module, instruction.opcode
        if opcode in _RANGES:
            return _RANGES[opcode]
        if instruction.info.category == "Non-Uniform":
            return self._of_group_operation(instruction)
        found = effects(module, instruction) & ~(PARTIAL | PINNED)
        if opcode in (op.IMAGE_READ, op.IMAGE_SPARSE_READ):
            image = module.type_of(instruction.operands[ImageRead.IMAGE]).definition
            is_attachment = image.operands[TypeImage.DIM] == Dim.SUBPASS_DATA
            return _FOLLOWS if self._trusts_memory and not is_attachment else _DIFFERS
        if found == CONVERGENT and instruction.info.category in ("Image", "Derivative"):
            return _FOLLOWS
        if found == READS and opcode != op.IS_HELPER_INVOCATION_EXT and self._trusts_memory:
            return _FOLLOWS
        return _DIFFERS if found else _FOLLOWS

    def _of_group_operation(self, instruction: Instruction) -> tuple[int, int]:
        at = GroupNonUniformIAdd.OPERATION
        if (
            len(instruction.operands) <= at
            or instruction.is_id(at)
            or instruction.operands[at] != GroupOperation.REDUCE
        ):
            return _FOLLOWS if "Shuffle" in instruction.info.name and self._trusts_memory else _DIFFERS
        return _FOLLOWS if instruction.opcode == op.GROUP_NON_UNIFORM_BALLOT_BIT_COUNT else (PER_SUBGROUP, PER_SUBGROUP)

    def loaded(self, pointer: int) -> list[int]:
        """The level of what is read through a pointer that is itself the same for all: one, or one for each lane."""
        module = self._module
        storage, root = module.type_of(pointer).storage_class, pointer_root(module, pointer)
        promised = self.promised(root.result_id)
        if storage in (Storage.WORKGROUP, Storage.TASK_PAYLOAD_WORKGROUP_EXT) or self.is_shared(root):
            return [PER_WORKGROUP if self._trusts_memory else promised]
        if is_stage_class(storage):
            levels = self._of_input(module.definition(pointer), root) if storage == Storage.INPUT else [promised]
            return [min(level, promised) for level in levels]
        if storage == Storage.SHADER_RECORD_BUFFER_KHR:
            return [PER_DISPATCH if self._trusts_memory else promised]
        is_buffer = is_buffer_class(storage) or storage == Storage.PHYSICAL_STORAGE_BUFFER
        is_steady = is_read_only(module, pointer) or (is_buffer and self._trusts_memory)
        return [PER_DISPATCH if is_steady and not is_volatile(module, pointer) else promised]

    def _of_input(self, pointer: Instruction, variable: Instruction) -> list[int]:
        module, annotations = self._module, self._module.annotations
        built_in = annotations.value(variable.result_id, Decoration.BUILT_IN)
        models = self._models.get(variable.result_id, set())
        is_direct = pointer is not variable and pointer.operands[AccessChain.BASE] == variable.result_id
        steps = [module.constants.index(index) for index in pointer.operands[AccessChain.INDEXES :] if is_direct]
        if built_in in (BuiltIn.LOCAL_INVOCATION_ID, BuiltIn.GLOBAL_INVOCATION_ID):
            axes = steps if steps and steps[0] >= 0 else range(_AXES)
            return [PER_INVOCATION if axis in self._wide_axes else PER_WORKGROUP for axis in axes]
        if built_in == BuiltIn.LOCAL_INVOCATION_INDEX and not self._wide_axes:
            return [PER_DISPATCH]
        if built_in in _BUILT_INS:
            return [_BUILT_INS[built_in]]
        if self._trusts_memory and built_in == BuiltIn.VIEW_INDEX:
            return [PER_DISPATCH]
        if self._trusts_memory and models == {ExecutionModel.TESSELLATION_CONTROL}:  # Its workgroup is a patch.
            return [PER_INVOCATION if built_in in (BuiltIn.INVOCATION_ID, *_OF_INVOCATION) else PER_WORKGROUP]
        block = module.types.get(variable.type_id).element
        marks = annotations.decorations(variable.result_id)
        if block.is_struct:
            marks = marks + annotations.decorations(block.id, steps[0] if steps else WHOLE)
        is_flat = built_in < 0 and any(mark.decoration in _NOT_INTERPOLATED for mark in marks)
        if block.is_struct and not steps:
            is_flat |= all(annotations.has(block.id, Decoration.FLAT, member) for member in range(block.count))
        is_of_primitive = models == {ExecutionModel.FRAGMENT} and (is_flat or built_in in _OF_PRIMITIVE)
        return [PER_QUAD if is_of_primitive else PER_INVOCATION]
