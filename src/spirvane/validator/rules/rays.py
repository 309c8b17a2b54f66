"""Ray tracing pipelines, ray queries, and the hit objects that reorder invocations."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import op
from spirvane.grammar.enums import Capability, ExecutionModel, RayFlags
from spirvane.grammar.operands import RayQueryInitializeKHR, RayQueryProceedKHR, TraceRayKHR
from spirvane.ir.code import Instruction
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.validator.checker import Checker
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.signatures import Row, register_rows

_TRACING_MODELS: Final = (ExecutionModel.RAY_GENERATION_KHR, ExecutionModel.CLOSEST_HIT_KHR, ExecutionModel.MISS_KHR)


def _check_flags(cx: Checker, instruction: Instruction, index: int) -> None:
    flags = cx.integer_value(instruction.operands[index])
    if flags != NOT_CONSTANT and flags & RayFlags.FORCE_OPACITY_MICROMAP2_STATE_KHR:
        what = "ray flag ForceOpacityMicromap2StateKHR"
        cx.require_capability(instruction, Capability.RAY_TRACING_OPACITY_MICROMAP_KHR, what)


def _check_tracing(cx: Checker, instruction: Instruction) -> None:
    cx.require_models(instruction, _TRACING_MODELS)
    if instruction.opcode == op.TRACE_RAY_KHR:
        _check_flags(cx, instruction, TraceRayKHR.RAY_FLAGS)


def _check_calling(cx: Checker, instruction: Instruction) -> None:
    cx.require_models(instruction, (*_TRACING_MODELS, ExecutionModel.CALLABLE_KHR))


def _check_reporting(cx: Checker, instruction: Instruction) -> None:
    cx.require_models(instruction, (ExecutionModel.INTERSECTION_KHR,))


def _check_any_hit(cx: Checker, instruction: Instruction) -> None:
    cx.require_models(instruction, (ExecutionModel.ANY_HIT_KHR,))


def _check_query(cx: Checker, instruction: Instruction) -> None:
    """The first operand, which holds a ray query, must name its memory directly."""
    source = cx.definition(instruction.operands[RayQueryProceedKHR.RAY_QUERY])
    if source.opcode not in (op.VARIABLE, op.FUNCTION_PARAMETER, op.ACCESS_CHAIN):
        subject = f"{cx.operand_name(instruction, RayQueryProceedKHR.RAY_QUERY)} of {instruction.info.name}"
        message = f"{subject} must be a variable, a parameter or an OpAccessChain, found {source.info.name}"
        cx.error("operand-value", instruction, message)
    if instruction.opcode == op.RAY_QUERY_INITIALIZE_KHR:
        _check_flags(cx, instruction, RayQueryInitializeKHR.RAY_FLAGS)


def _check_hint(cx: Checker, instruction: Instruction) -> None:
    cx.require_models(instruction, (ExecutionModel.RAY_GENERATION_KHR,))
    if len(instruction.operands) == len(instruction.info.operands) - 1:
        cx.error("operand-count", instruction, f"{instruction.info.name} must have both Hint and Bits, or neither")


_POINT: Final = "vec3<float32>"
_TRANSFORM: Final = f"mat4<{_POINT}>"
_RAY: Final = f"{_POINT}, float32, {_POINT}, float32"  # Origin, start, direction and end.
_SCENE: Final = "AccelerationStructureKHR"
_PAYLOAD: Final = "variable in:RayPayloadKHR/IncomingRayPayloadKHR"
_ATTRIBUTES: Final = "variable in:HitObjectAttributeNV/HitObjectAttributeEXT"
_HINT: Final = "int32, int32"
_QUERY: Final = "ptr<RayQueryKHR>"

PIPELINE_ROWS: Final = (
    Row("TraceRayKHR", f"{_SCENE}, int32, int32, int32, int32, int32, {_RAY}, {_PAYLOAD}", _check_tracing),
    Row("ExecuteCallableKHR", "uint32, variable in:CallableDataKHR/IncomingCallableDataKHR", _check_calling),
    Row("ReportIntersectionKHR", "bool <- float32, uint32", _check_reporting),
    Row("IgnoreIntersectionKHR TerminateRayKHR", "_", _check_any_hit),
)


def _query(names: str, signature: str) -> Row:
    """A name that has no vendor is KHR's."""
    full = [f"RayQuery{name}{'' if name.endswith('NV') else 'KHR'}" for name in names.split()]
    return Row(" ".join(full), signature, _check_query)


def _intersection(names: str, result: str) -> Row:
    """A property of the candidate or the committed intersection."""
    return _query(" ".join([f"GetIntersection{name}" for name in names.split()]), f"{result} <- {_QUERY}, int32 const")


QUERY_ROWS: Final = (
    _query("Initialize", f"{_QUERY}, {_SCENE}, int32, int32, {_RAY}"),
    _query("Terminate ConfirmIntersection GenerateIntersection", f"{_QUERY}, float32"),
    _query("Proceed GetIntersectionCandidateAABBOpaque IsSphereHitNV IsLSSHitNV", f"bool <- {_QUERY}, int32 const"),
    _query("GetRayTMin", f"float32 <- {_QUERY}"),
    _query("GetRayFlags", f"int32 <- {_QUERY}"),
    _query("GetWorldRayOrigin GetWorldRayDirection", f"{_POINT} <- {_QUERY}"),
    _intersection("FrontFace", "bool"),
    _intersection("Type InstanceCustomIndex InstanceId GeometryIndex PrimitiveIndex ClusterIdNV", "int32"),
    _intersection("InstanceShaderBindingTableRecordOffset", "int32"),
    _intersection("T SphereRadiusNV LSSHitValueNV", "float32"),
    _intersection("Barycentrics", "vec2<float32>"),
    _intersection("ObjectRayOrigin ObjectRayDirection SpherePositionNV", _POINT),
    _intersection("ObjectToWorld WorldToObject", _TRANSFORM),
    _intersection("TriangleVertexPositions", f"array3<{_POINT}>"),
    _intersection("LSSPositionsNV", f"array2<{_POINT}>"),
    _intersection("LSSRadiiNV", "array2<float32>"),
)


def _hit(vendors: str, names: str, result: str, operands: str = "") -> list[Row]:
    """A row for each vendor's instructions on its own type of hit object."""
    return [
        Row(
            " ".join([f"HitObject{name}{vendor}" for name in names.split()]),
            f"{result} <- ptr<HitObject{vendor}>, {operands}",
            _check_hint if "Reorder" in names else _check_tracing,
        )
        for vendor in vendors.split()
    ]


_HIT: Final = f"{_SCENE}, int32, int32, int32, uint32"  # With instance, primitive, geometry and kind.
_TRACE: Final = f"{_SCENE}, int32, uint32, uint32, uint32, uint32, {_RAY}"  # With flags, mask and table indexes.

HIT_OBJECT_ROWS: Final = (
    *_hit("NV EXT", "IsEmpty IsHit IsMiss", "bool"),
    *_hit("NV EXT", "GetHitKind GetPrimitiveIndex GetGeometryIndex GetInstanceId GetInstanceCustomIndex", "int32"),
    *_hit("NV EXT", "GetShaderBindingTableRecordIndex", "int32"),
    *_hit("NV EXT", "GetShaderRecordBufferHandle", "vec2<int32>"),
    *_hit("NV EXT", "GetCurrentTime GetRayTMin GetRayTMax", "float32"),
    *_hit("NV EXT", "GetObjectRayOrigin GetObjectRayDirection GetWorldRayOrigin GetWorldRayDirection", _POINT),
    *_hit("NV EXT", "GetObjectToWorld GetWorldToObject", _TRANSFORM),
    *_hit("NV EXT", "RecordEmpty", "_"),
    *_hit("NV EXT", "TraceRay", "_", f"{_TRACE}, {_PAYLOAD}"),
    *_hit("NV EXT", "TraceRayMotion", "_", f"{_TRACE}, float32, {_PAYLOAD}"),
    *_hit("NV", "GetAttributes", "_", "variable in:HitObjectAttributeNV"),
    *_hit("NV", "ExecuteShader", "_", "variable in:RayPayloadKHR"),
    *_hit("NV", "RecordHit", "_", f"{_HIT}, uint32, uint32, {_RAY}, {_ATTRIBUTES}"),
    *_hit("NV", "RecordHitMotion", "_", f"{_HIT}, uint32, uint32, {_RAY}, float32, {_ATTRIBUTES}"),
    *_hit("NV", "RecordHitWithIndex", "_", f"{_HIT}, uint32, {_RAY}, {_ATTRIBUTES}"),
    *_hit("NV", "RecordHitWithIndexMotion", "_", f"{_HIT}, uint32, {_RAY}, float32, {_ATTRIBUTES}"),
    *_hit("NV", "RecordMiss RecordMissMotion", "_", f"uint32, {_RAY}, float32"),
    *_hit("NV", "IsSphereHit IsLSSHit", "bool"),
    *_hit("NV", "GetClusterId", "int32"),
    *_hit("NV", "GetSphereRadius", "float32"),
    *_hit("NV", "GetSpherePosition", _POINT),
    *_hit("NV", "GetLSSPositions", f"array2<{_POINT}>"),
    *_hit("NV", "GetLSSRadii", "array2<float32>"),
    *_hit("EXT", "GetAttributes", "_", "variable in:HitObjectAttributeEXT"),
    *_hit("EXT", "ExecuteShader", "_", _PAYLOAD),
    *_hit("EXT", "GetRayFlags", "int32"),
    *_hit("EXT", "GetIntersectionTriangleVertexPositions", f"array3<{_POINT}>"),
    *_hit("EXT", "SetShaderBindingTableRecordIndex", "_", "int32"),
    *_hit("EXT", "RecordFromQuery", "_", f"{_QUERY}, int32, variable in:HitObjectAttributeEXT, uint32"),
    *_hit("EXT", "RecordMiss RecordMissMotion", "_", f"int32, uint32, {_RAY}, float32"),
    *_hit("EXT", "ReorderExecuteShader", "_", f"{_PAYLOAD}, {_HINT}"),
    *_hit("EXT", "TraceReorderExecute", "_", f"{_TRACE}, {_PAYLOAD}, {_HINT}"),
    *_hit("EXT", "TraceMotionReorderExecute", "_", f"{_TRACE}, float32, {_PAYLOAD}, {_HINT}"),
    Row("ReorderThreadWithHitObjectNV", f"ptr<HitObjectNV>, {_HINT}", _check_hint),
    Row("ReorderThreadWithHitObjectEXT", f"ptr<HitObjectEXT>, {_HINT}", _check_hint),
    Row("ReorderThreadWithHintNV ReorderThreadWithHintEXT", _HINT, _check_hint),
)


def register(rules: Rulebook) -> None:
    register_rows(rules, PIPELINE_ROWS + QUERY_ROWS + HIT_OBJECT_ROWS)
