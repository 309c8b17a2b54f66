"""Entry points and their execution modes."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.entry_points import EntryPoint
from spirvane.analysis.workgroups import size_built_ins, size_modes
from spirvane.grammar import kind, op
from spirvane.grammar.enums import Capability
from spirvane.grammar.enums import ExecutionMode as Mode
from spirvane.grammar.enums import ExecutionModel as Model
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import OpExecutionMode, OpFunction
from spirvane.ir.code import NO_INSTRUCTION, Instruction
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.validator.checker import Checker
from spirvane.validator.faults import either, quoted
from spirvane.validator.rulebook import Rulebook

_FRAGMENT: Final = [Model.FRAGMENT]
_GEOMETRY: Final = [Model.GEOMETRY]
_TESSELLATION: Final = [Model.TESSELLATION_CONTROL, Model.TESSELLATION_EVALUATION]
_MESH: Final = [Model.MESH_EXT, Model.MESH_NV]
_WITH_WORKGROUPS: Final = [Model.GL_COMPUTE, Model.TASK_EXT, Model.TASK_NV, *_MESH]

_ORIGINS: Final = [Mode.ORIGIN_UPPER_LEFT, Mode.ORIGIN_LOWER_LEFT]
_DEPTHS: Final = [Mode.DEPTH_GREATER, Mode.DEPTH_LESS, Mode.DEPTH_UNCHANGED]
INTERLOCKS: Final = (
    Mode.PIXEL_INTERLOCK_ORDERED_EXT, Mode.PIXEL_INTERLOCK_UNORDERED_EXT, Mode.SAMPLE_INTERLOCK_ORDERED_EXT,
    Mode.SAMPLE_INTERLOCK_UNORDERED_EXT, Mode.SHADING_RATE_INTERLOCK_ORDERED_EXT,
    Mode.SHADING_RATE_INTERLOCK_UNORDERED_EXT,
)  # fmt: skip
_FRONT_STENCILS: Final = [
    Mode.STENCIL_REF_UNCHANGED_FRONT_AMD,
    Mode.STENCIL_REF_GREATER_FRONT_AMD,
    Mode.STENCIL_REF_LESS_FRONT_AMD,
]
_BACK_STENCILS: Final = [
    Mode.STENCIL_REF_UNCHANGED_BACK_AMD,
    Mode.STENCIL_REF_GREATER_BACK_AMD,
    Mode.STENCIL_REF_LESS_BACK_AMD,
]
_SPACINGS: Final = [Mode.SPACING_EQUAL, Mode.SPACING_FRACTIONAL_EVEN, Mode.SPACING_FRACTIONAL_ODD]
_WINDINGS: Final = [Mode.VERTEX_ORDER_CW, Mode.VERTEX_ORDER_CCW]
_INPUTS: Final = [Mode.INPUT_POINTS, Mode.INPUT_LINES, Mode.INPUT_LINES_ADJACENCY, Mode.INPUT_TRIANGLES_ADJACENCY]
_STRIPS: Final = [Mode.OUTPUT_LINE_STRIP, Mode.OUTPUT_TRIANGLE_STRIP]

# The execution models that may have each mode. Any model may have one that is not here.
_PLACES: Final = (
    (_FRAGMENT, [*_ORIGINS, *_DEPTHS, *INTERLOCKS, *_FRONT_STENCILS, *_BACK_STENCILS]),
    (_FRAGMENT, [Mode.PIXEL_CENTER_INTEGER, Mode.EARLY_FRAGMENT_TESTS, Mode.DEPTH_REPLACING, Mode.POST_DEPTH_COVERAGE]),
    (_FRAGMENT, [Mode.EARLY_AND_LATE_FRAGMENT_TESTS_AMD, Mode.STENCIL_REF_REPLACING_EXT, Mode.REQUIRE_FULL_QUADS_KHR]),
    (_FRAGMENT, [Mode.NON_COHERENT_COLOR_ATTACHMENT_READ_EXT, Mode.NON_COHERENT_DEPTH_ATTACHMENT_READ_EXT]),
    (_FRAGMENT, [Mode.NON_COHERENT_STENCIL_ATTACHMENT_READ_EXT, Mode.NON_COHERENT_TILE_ATTACHMENT_READ_QCOM]),
    (_GEOMETRY, [Mode.INVOCATIONS, *_INPUTS, *_STRIPS]),
    (_TESSELLATION, [*_SPACINGS, *_WINDINGS, Mode.POINT_MODE, Mode.QUADS, Mode.ISOLINES]),
    (_GEOMETRY + _TESSELLATION, [Mode.TRIANGLES]),
    (_GEOMETRY + _TESSELLATION + _MESH, [Mode.OUTPUT_VERTICES]),
    (_GEOMETRY + _MESH, [Mode.OUTPUT_POINTS]),
    (_MESH, [Mode.OUTPUT_LINES_EXT, Mode.OUTPUT_TRIANGLES_EXT, Mode.OUTPUT_PRIMITIVES_EXT]),
    ([Model.FRAGMENT, Model.GL_COMPUTE], [Mode.QUAD_DERIVATIVES_KHR]),
    ([Model.GL_COMPUTE], [Mode.TILE_SHADING_RATE_QCOM]),
    ([Model.KERNEL, *_WITH_WORKGROUPS], [Mode.LOCAL_SIZE, Mode.LOCAL_SIZE_ID]),
    ([Model.KERNEL], [Mode.LOCAL_SIZE_HINT, Mode.LOCAL_SIZE_HINT_ID, Mode.VEC_TYPE_HINT, Mode.CONTRACTION_OFF]),
)
_MODELS_OF: Final = {mode: models for models, modes in _PLACES for mode in modes}
_PLACE_RULES: Final = {
    Mode.NON_COHERENT_TILE_ATTACHMENT_READ_QCOM: "VUID-StandaloneSpirv-Execution-10687",
    Mode.TILE_SHADING_RATE_QCOM: "VUID-StandaloneSpirv-Execution-10688",
}

# Modes of which an entry point of these models has at most one, and whether it needs one.
_CHOICES: Final = (
    (_FRAGMENT, _ORIGINS, True),
    (_FRAGMENT, _DEPTHS, False),
    (_FRAGMENT, list(INTERLOCKS), False),
    (_FRAGMENT, _FRONT_STENCILS, False),
    (_FRAGMENT, _BACK_STENCILS, False),
    (_TESSELLATION, _SPACINGS, False),
    (_TESSELLATION, _WINDINGS, False),
    (_TESSELLATION, [Mode.TRIANGLES, Mode.QUADS, Mode.ISOLINES], False),
    (_GEOMETRY, [*_INPUTS, Mode.TRIANGLES], True),
    (_GEOMETRY, [Mode.OUTPUT_POINTS, *_STRIPS], True),
    ([Model.MESH_EXT], [Mode.OUTPUT_POINTS, Mode.OUTPUT_LINES_EXT, Mode.OUTPUT_TRIANGLES_EXT], True),
    ([Model.MESH_EXT], [Mode.OUTPUT_VERTICES], True),
    ([Model.MESH_EXT], [Mode.OUTPUT_PRIMITIVES_EXT], True),
)
_CHOICES_OF: Final = {
    model: [(modes, is_needed) for models, modes, is_needed in _CHOICES if model in models]
    for model in [*_FRAGMENT, *_TESSELLATION, *_GEOMETRY, Model.MESH_EXT]
}

# These may come once for each width or type of float.
_PER_FLOAT: Final = (
    Mode.DENORM_PRESERVE, Mode.DENORM_FLUSH_TO_ZERO, Mode.SIGNED_ZERO_INF_NAN_PRESERVE, Mode.ROUNDING_MODE_RTE,
    Mode.ROUNDING_MODE_RTZ, Mode.ROUNDING_MODE_RTPINTEL, Mode.ROUNDING_MODE_RTNINTEL, Mode.FP_FAST_MATH_DEFAULT,
    Mode.FLOATING_POINT_MODE_ALTINTEL, Mode.FLOATING_POINT_MODE_IEEEINTEL,
)  # fmt: skip
_NOT_IN_VULKAN: Final = {
    Mode.ORIGIN_LOWER_LEFT: "VUID-StandaloneSpirv-OriginLowerLeft-04653",
    Mode.PIXEL_CENTER_INTEGER: "VUID-StandaloneSpirv-PixelCenterInteger-04654",
}
_MESH_COUNTS: Final = {
    Mode.OUTPUT_VERTICES: "VUID-StandaloneSpirv-MeshEXT-07330",
    Mode.OUTPUT_PRIMITIVES_EXT: "VUID-StandaloneSpirv-MeshEXT-07331",
}


def _name(instruction: Instruction) -> str:
    return spell(kind.EXECUTION_MODE, instruction.operands[OpExecutionMode.MODE])


def check_mode(cx: Checker, instruction: Instruction) -> None:
    mode = instruction.operands[OpExecutionMode.MODE]
    takes_ids = len(instruction.operands) > OpExecutionMode.PARAMETERS and instruction.is_id(OpExecutionMode.PARAMETERS)
    if takes_ids != (instruction.opcode == op.EXECUTION_MODE_ID):
        wanted = "OpExecutionModeId, as it takes ids" if takes_ids else "OpExecutionMode, as it takes no ids"
        cx.error("execution-mode", instruction, f"{_name(instruction)} needs {wanted}")
    elif takes_ids and mode != Mode.FP_FAST_MATH_DEFAULT:
        for operand in instruction.ids()[1:]:
            found = cx.definition(operand).info
            if not found.is_constant:
                cx.error("operand-value", instruction, f"{_name(instruction)} needs constants, found {found.name}")
            elif mode == Mode.OPACITY_MICROMAP_ID_KHR and not cx.type_of(operand).is_bool:
                cx.wrong_operand(instruction, OpExecutionMode.PARAMETERS, "a bool", role="OpacityMicromapIdKHR")
    if cx.is_vulkan and mode in _NOT_IN_VULKAN:
        cx.error("environment", instruction, f"Vulkan does not allow {_name(instruction)}", _NOT_IN_VULKAN[mode])
    if mode == Mode.LOCAL_SIZE_ID and cx.is_vulkan and cx.env.api_version < (1, 3) and not cx.options.allow_localsizeid:
        cx.error("environment", instruction, "LocalSizeId needs Vulkan 1.3, or maintenance4 and --allow-localsizeid")
    rates = instruction.operands[OpExecutionMode.PARAMETERS :] if mode == Mode.TILE_SHADING_RATE_QCOM else []
    if any(rate.bit_count() != 1 for rate in rates[:2]):
        cx.error("operand-value", instruction, "the x and y of TileShadingRateQCOM must be powers of 2")


def check_entry_points(cx: Checker) -> None:
    if not cx.entry_points and cx.capabilities.isdisjoint((Capability.LINKAGE, Capability.GRAPH_ARM)):
        cx.error("entry-point", NO_INSTRUCTION, "the module needs an entry point, or capability Linkage")
    functions = {entry.function_id for entry in cx.entry_points}
    for instruction in cx.module.execution_modes.instructions():
        target = instruction.operands[OpExecutionMode.ENTRY_POINT]
        if target not in functions:
            cx.error("execution-mode", instruction, f"%{target} is not an entry point")
    named: dict[tuple[int, str], EntryPoint] = {}
    sizes = size_built_ins(cx.module) if cx.entry_points else []
    for entry in cx.entry_points:
        first = named.setdefault((entry.model, entry.name), entry)
        if first is not entry and first.instruction.opcode == op.ENTRY_POINT:
            message = f"two {spell(kind.EXECUTION_MODEL, entry.model)} entry points are called {quoted(entry.name)}"
            cx.error("entry-point", entry.instruction, message).note(first.instruction, "the first is here")
        _check_function(cx, entry)
        _check_modes(cx, entry)
        _check_choices(cx, entry)
        _check_workgroup(cx, entry, sizes)
    if cx.is_vulkan and any(cx.calls_to(function) for function in cx.module.functions()):
        _check_recursion(cx)


def _check_function(cx: Checker, entry: EntryPoint) -> None:
    function = cx.module.function(entry.function_id)
    vuid = "VUID-StandaloneSpirv-None-04633"
    if not cx.result_type(function.definition).is_void:
        message = f"an entry point must return void, found {cx.result_type(function.definition)}"
        cx.error("entry-point", entry.instruction, message, vuid)
    if entry.model != Model.KERNEL and cx.types.get(function.definition.operands[OpFunction.FUNCTION_TYPE]).members:
        cx.error("entry-point", entry.instruction, "only a Kernel entry point may have parameters", vuid)
    for call in cx.calls_to(function):
        cx.error("entry-point", call, f"%{function.id} is an entry point, so it cannot be called")
    is_tiled = cx.is_vulkan and cx.has_capability(Capability.TILE_SHADING_QCOM)
    if is_tiled and entry.model not in (Model.FRAGMENT, Model.GL_COMPUTE):
        found = spell(kind.EXECUTION_MODEL, entry.model)
        message = f"capability TileShadingQCOM is only for Fragment and GLCompute, found {found}"
        cx.error("execution-model", entry.instruction, message, "VUID-StandaloneSpirv-TileShadingQCOM-10686")


def _check_recursion(cx: Checker) -> None:
    recursive = cx.calls.reaching_recursion()
    for entry in cx.entry_points:
        path = [cx.module.function(entry.function_id)]
        if path[0] in recursive:
            passed = set(path)
            while len(passed) == len(path):
                path.append(next(callee for callee in cx.calls.callees(path[-1]) if callee in recursive))
                passed.add(path[-1])
            message = f"Vulkan does not allow recursion, but %{path[-1].id} can call itself"
            cx.entry_error("function", path[-1].definition, entry, message, "VUID-StandaloneSpirv-None-04634")


def _check_modes(cx: Checker, entry: EntryPoint) -> None:
    seen: dict[tuple[int, int], Instruction] = {}
    for instruction in entry.modes:
        mode = instruction.operands[OpExecutionMode.MODE]
        subject = instruction.operands[OpExecutionMode.PARAMETERS] if mode in _PER_FLOAT else 0
        first = seen.setdefault((mode, subject), instruction)
        models = _MODELS_OF.get(mode)
        if first is not instruction:
            cx.error("execution-mode", instruction, f"{_name(instruction)} is given twice").note(first, "first here")
        elif models is not None and entry.model not in models:
            wanted = either([spell(kind.EXECUTION_MODEL, model) for model in models])
            message = (
                f"{_name(instruction)} needs execution model {wanted}, found {spell(kind.EXECUTION_MODEL, entry.model)}"
            )
            cx.error("execution-mode", instruction, message, _PLACE_RULES.get(mode, ""))
        elif (
            cx.is_vulkan
            and entry.model == Model.MESH_EXT
            and mode in _MESH_COUNTS
            and not instruction.operands[OpExecutionMode.PARAMETERS]
        ):
            cx.error("execution-mode", instruction, f"{_name(instruction)} must be at least 1", _MESH_COUNTS[mode])


def _check_choices(cx: Checker, entry: EntryPoint) -> None:
    for modes, is_needed in _CHOICES_OF.get(entry.model, []):
        if is_needed or len(entry.modes) > 1:
            given = [instruction for instruction in entry.modes if instruction.operands[OpExecutionMode.MODE] in modes]
            if is_needed and not given:
                wanted = either([spell(kind.EXECUTION_MODE, mode) for mode in modes])
                message = f"a {spell(kind.EXECUTION_MODEL, entry.model)} entry point needs execution mode {wanted}"
                cx.error("execution-mode", entry.instruction, message)
            elif given and given[0].operands[OpExecutionMode.MODE] != given[-1].operands[OpExecutionMode.MODE]:
                fault = cx.error("execution-mode", given[-1], f"{_name(given[-1])} cannot go with {_name(given[0])}")
                fault.note(given[0], f"{_name(given[0])} is here")


def _check_workgroup(cx: Checker, entry: EntryPoint, constants: list[Instruction]) -> None:
    modes = size_modes(entry)
    if entry.has_mode(Mode.TILE_SHADING_RATE_QCOM):
        if modes and cx.is_vulkan:
            message = f"{_name(modes[0])} cannot go with TileShadingRateQCOM"
            cx.error("execution-mode", modes[0], message, "VUID-StandaloneSpirv-TileShadingRateQCOM-10692")
    elif cx.is_vulkan and entry.model in _WITH_WORKGROUPS and not modes and not constants:
        wanted = "execution mode LocalSize or LocalSizeId, or a WorkgroupSize built-in"
        message = f"a {spell(kind.EXECUTION_MODEL, entry.model)} entry point needs {wanted}"
        cx.error("execution-mode", entry.instruction, message, "VUID-StandaloneSpirv-None-10685")
    for mode in [] if constants else modes:  # The built-in overrides the modes.
        sizes = mode.operands[OpExecutionMode.PARAMETERS :]
        are_ids = mode.is_id(OpExecutionMode.PARAMETERS)
        _check_size(cx, entry, mode, [cx.integer_value(size) for size in sizes] if are_ids else sizes)
    for constant in constants:
        if constant.opcode == op.CONSTANT_COMPOSITE and len(constant.operands) == 3:
            _check_size(cx, entry, constant, [cx.integer_value(size) for size in constant.operands])


def _check_size(cx: Checker, entry: EntryPoint, place: Instruction, sizes: list[int]) -> None:
    if NOT_CONSTANT in sizes:
        return
    x, y, z = sizes
    if not x * y * z:
        problem, vuid = "a workgroup cannot be empty", ""
    elif entry.has_mode(Mode.DERIVATIVE_GROUP_QUADS_KHR) and (x % 2 or y % 2):
        problem = "DerivativeGroupQuadsKHR needs an even width and height"
        vuid = "VUID-StandaloneSpirv-DerivativeGroupQuadsKHR-10151"
    elif entry.has_mode(Mode.DERIVATIVE_GROUP_LINEAR_KHR) and x * y * z % 4:
        problem = "DerivativeGroupLinearKHR needs a multiple of 4 invocations"
        vuid = "VUID-StandaloneSpirv-DerivativeGroupLinearKHR-10152"
    else:
        return
    cx.error("execution-mode", place, f"{problem}, but the workgroup size is {x} by {y} by {z}", vuid)


def register(rules: Rulebook) -> None:
    rules.on((op.EXECUTION_MODE, op.EXECUTION_MODE_ID), check_mode)
    rules.on_module(check_entry_points)
