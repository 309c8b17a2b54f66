"""The stages that may use each storage class."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import op
from spirvane.grammar.enums import ExecutionModel, StorageClass
from spirvane.grammar.operands import Variable
from spirvane.validator.checker import Checker
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.pointers import spell_classes

_GENERATION: Final = ExecutionModel.RAY_GENERATION_KHR
_INTERSECTION: Final = ExecutionModel.INTERSECTION_KHR
_ANY_HIT: Final = ExecutionModel.ANY_HIT_KHR
_CLOSEST_HIT: Final = ExecutionModel.CLOSEST_HIT_KHR
_MISS: Final = ExecutionModel.MISS_KHR
_CALLABLE: Final = ExecutionModel.CALLABLE_KHR
_MESHING: Final = (ExecutionModel.TASK_EXT, ExecutionModel.MESH_EXT, ExecutionModel.TASK_NV, ExecutionModel.MESH_NV)
_DRAWING: Final = (
    ExecutionModel.VERTEX, ExecutionModel.TESSELLATION_CONTROL, ExecutionModel.TESSELLATION_EVALUATION,
    ExecutionModel.GEOMETRY, ExecutionModel.FRAGMENT,
)  # fmt: skip

_STAGES: Final[dict[int, tuple[tuple[int, ...], str]]] = {
    StorageClass.CALLABLE_DATA_KHR: ((_GENERATION, _CLOSEST_HIT, _MISS, _CALLABLE), "CallableDataKHR-04704"),
    StorageClass.INCOMING_CALLABLE_DATA_KHR: ((_CALLABLE,), "IncomingCallableDataKHR-04705"),
    StorageClass.RAY_PAYLOAD_KHR: ((_GENERATION, _CLOSEST_HIT, _MISS), "RayPayloadKHR-04698"),
    StorageClass.INCOMING_RAY_PAYLOAD_KHR: ((_ANY_HIT, _CLOSEST_HIT, _MISS), "IncomingRayPayloadKHR-04699"),
    StorageClass.HIT_ATTRIBUTE_KHR: ((_INTERSECTION, _ANY_HIT, _CLOSEST_HIT), "HitAttributeKHR-04701"),
    StorageClass.SHADER_RECORD_BUFFER_KHR: (
        (_GENERATION, _INTERSECTION, _ANY_HIT, _CLOSEST_HIT, _MISS, _CALLABLE),
        "ShaderRecordBufferKHR-07119",
    ),
    StorageClass.TASK_PAYLOAD_WORKGROUP_EXT: (_MESHING[:2], ""),
    StorageClass.HIT_OBJECT_ATTRIBUTE_NV: ((_GENERATION, _CLOSEST_HIT, _MISS), ""),
    StorageClass.HIT_OBJECT_ATTRIBUTE_EXT: ((_GENERATION, _CLOSEST_HIT, _MISS), ""),
}
_VULKAN_STAGES: Final[dict[int, tuple[tuple[int, ...], str]]] = {
    **_STAGES,
    StorageClass.OUTPUT: (_DRAWING + _MESHING, "None-04644"),
    StorageClass.WORKGROUP: ((ExecutionModel.GL_COMPUTE, *_MESHING), "None-04645"),
    StorageClass.TILE_IMAGE_EXT: ((ExecutionModel.FRAGMENT,), "None-08720"),
}


def register(rules: Rulebook) -> None:
    rules.on_module(check_stages)


def check_stages(cx: Checker) -> None:
    """Code uses a class if it names a variable of it, or makes a pointer into it."""
    limits = _VULKAN_STAGES if cx.is_vulkan else _STAGES
    present = {entry.model for entry in cx.entry_points}
    classes = {declared.storage_class for declared in cx.declared_types if declared.is_pointer}
    at_risk = {one for one in classes if one in limits and any(model not in limits[one][0] for model in present)}
    for declaration in cx.globals if at_risk else []:
        has_class = declaration.opcode in (op.TYPE_POINTER, op.VARIABLE)
        if has_class and declaration.operands[Variable.STORAGE_CLASS] in at_risk:
            storage_class = declaration.operands[Variable.STORAGE_CLASS]
            models, rule = limits[storage_class]
            what, vuid = f"storage class {spell_classes(storage_class)}", rule and f"VUID-StandaloneSpirv-{rule}"
            for user in cx.users(declaration.result_id):
                if not cx.require_models(user, models, what, vuid):
                    at_risk.remove(storage_class)
                    break
