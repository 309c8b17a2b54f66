"""Task and mesh shaders: their two instructions, their payload, and per-primitive data."""

from __future__ import annotations

from spirvane.analysis.entry_points import EntryPoint
from spirvane.analysis.variables import is_variable, stored_type
from spirvane.grammar import kind, op
from spirvane.grammar.enums import Capability, Decoration, ExecutionMode, ExecutionModel, StorageClass
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import EmitMeshTasksEXT, OpExecutionMode, Variable
from spirvane.ir.code import Instruction
from spirvane.validator.checker import Checker
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.pointers import spell_classes


def register(rules: Rulebook) -> None:
    rules.on([op.EMIT_MESH_TASKS_EXT], check_emit_tasks)
    rules.on([op.SET_MESH_OUTPUTS_EXT], check_set_outputs)
    rules.on_module(check_one_generation)
    rules.on_module(check_mesh_interfaces)


def check_emit_tasks(cx: Checker, instruction: Instruction) -> None:
    cx.require_models(instruction, (ExecutionModel.TASK_EXT,))
    _check_counts(cx, instruction, 3)
    if len(instruction.operands) > EmitMeshTasksEXT.PAYLOAD:
        payload = cx.definition(instruction.operands[EmitMeshTasksEXT.PAYLOAD])
        wanted = StorageClass.TASK_PAYLOAD_WORKGROUP_EXT
        if payload.opcode != op.VARIABLE or payload.operands[Variable.STORAGE_CLASS] != wanted:
            cx.wrong_operand(instruction, EmitMeshTasksEXT.PAYLOAD, "a variable in TaskPayloadWorkgroupEXT")


def check_set_outputs(cx: Checker, instruction: Instruction) -> None:
    cx.require_models(instruction, (ExecutionModel.MESH_EXT,))
    _check_counts(cx, instruction, 2)
    for entry in cx.entry_points_reaching(instruction):
        for index, mode in enumerate([ExecutionMode.OUTPUT_VERTICES, ExecutionMode.OUTPUT_PRIMITIVES_EXT]):
            count, limit = cx.integer_value(instruction.operands[index]), entry.find_mode(mode)
            if limit is not None and count > limit.operands[OpExecutionMode.PARAMETERS]:
                most = f"{limit.operands[OpExecutionMode.PARAMETERS]}, by {spell(kind.EXECUTION_MODE, mode)}"
                message = f"{cx.operand_name(instruction, index)} must be at most {most}, found {count}"
                cx.entry_error("operand-value", instruction, entry, message)


def check_one_generation(cx: Checker) -> None:
    older = [entry for entry in cx.entry_points if entry.model in (ExecutionModel.TASK_NV, ExecutionModel.MESH_NV)]
    if older and any(entry.model in (ExecutionModel.TASK_EXT, ExecutionModel.MESH_EXT) for entry in cx.entry_points):
        message = "a module cannot have both the NV and the EXT kind of task or mesh shader"
        cx.error("entry-point", older[0].instruction, message, "VUID-StandaloneSpirv-MeshEXT-07102")


def check_mesh_interfaces(cx: Checker) -> None:
    for entry in cx.entry_points if cx.has_capability(Capability.MESH_SHADING_EXT) else []:
        for variable in map(cx.definition, entry.interface()):
            if is_variable(variable):
                _check_interface_variable(cx, entry, variable)


def _check_counts(cx: Checker, instruction: Instruction, count: int) -> None:
    for index in range(count):
        found = cx.operand_type(instruction, index)
        if not found.is_int or found.is_signed or found.width != 32:
            cx.wrong_operand(instruction, index, "u32")


def _check_interface_variable(cx: Checker, entry: EntryPoint, variable: Instruction) -> None:
    storage_class, is_mesh = variable.operands[Variable.STORAGE_CLASS], entry.model == ExecutionModel.MESH_EXT
    wanted = StorageClass.OUTPUT if is_mesh else StorageClass.INPUT
    is_per_primitive = cx.annotations.has(variable.result_id, Decoration.PER_PRIMITIVE_EXT)
    is_built_in = cx.annotations.has(variable.result_id, Decoration.BUILT_IN)
    if is_per_primitive and storage_class != wanted and (is_mesh or entry.model == ExecutionModel.FRAGMENT):
        message = (
            f"PerPrimitiveEXT needs storage class {spell_classes(wanted)} here, found {spell_classes(storage_class)}"
        )
        cx.entry_error("decoration", variable, entry, message, "VUID-PrimitiveId-PrimitiveId-04336" if is_mesh else "")
    elif (
        is_mesh
        and storage_class == StorageClass.OUTPUT
        and not is_built_in
        and not stored_type(cx.module, variable).is_array
    ):
        message = f"an output of a mesh shader must be an array, found {stored_type(cx.module, variable)}"
        cx.entry_error("interface", variable, entry, message)
