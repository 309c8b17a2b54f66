"""The variables that a client API binds: their types, blocks and bindings, and where layouts may not appear."""

from __future__ import annotations

from spirvane.analysis.entry_points import EntryPoint
from spirvane.analysis.layout import states_layout, states_matrix_layout
from spirvane.analysis.variables import VARIABLES, is_block, is_buffer_class, is_local_class, stored_type
from spirvane.grammar import kind, op
from spirvane.grammar.enums import Capability, Decoration, Dim, StorageClass
from spirvane.grammar.environments import SPIRV_1_4
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import TypeImage, Variable
from spirvane.ir.annotations import Applied
from spirvane.ir.code import Instruction
from spirvane.ir.types import NO_TYPE, Type
from spirvane.validator.checker import Checker
from spirvane.validator.faults import quoted
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.block_layout import needs_layout
from spirvane.validator.rules.pointers import is_heap, spell_classes, static_uses


def register(rules: Rulebook) -> None:
    rules.on_globals(VARIABLES, check_resource_type)
    rules.on_globals(VARIABLES, check_tile_attachment)
    rules.on_globals(VARIABLES, check_tile_image)
    rules.on_module(check_bindings)
    rules.on_module(check_stray_layouts)


def check_resource_type(cx: Checker, variable: Instruction) -> None:
    storage_class = variable.operands[Variable.STORAGE_CLASS]
    if not cx.is_vulkan:
        return
    held = stored_type(cx.module, variable)
    element = held.element if held.is_array else held
    if held is NO_TYPE:
        return
    if cx.options.will_be_legalized and (element.is_array or storage_class == StorageClass.UNIFORM_CONSTANT):
        return
    if storage_class == StorageClass.UNIFORM_CONSTANT and not element.is_descriptor:
        wanted, rule = (
            "an image, sampler, acceleration structure or tensor, or an array of them",
            "UniformConstant-04655",
        )
    elif storage_class == StorageClass.PUSH_CONSTANT and not held.is_struct:
        wanted, rule = "a struct", "PushConstant-06808"
    elif is_buffer_class(storage_class) and not element.is_struct:
        wanted, rule = "a struct or an array of structs", "Uniform-06807"
    elif storage_class == StorageClass.UNIFORM and not is_block(cx.module, element):
        wanted, rule = "a struct that is decorated Block or BufferBlock", "Uniform-06676"
    elif storage_class in (StorageClass.PUSH_CONSTANT, StorageClass.STORAGE_BUFFER) and not cx.annotations.has(
        element.id, Decoration.BLOCK
    ):
        wanted, rule = "a struct that is decorated Block", "PushConstant-06675"
    else:
        return
    message = f"a variable in {spell_classes(storage_class)} must hold {wanted}, found {held}"
    cx.error("variable", variable, message, f"VUID-StandaloneSpirv-{rule}")


def check_tile_attachment(cx: Checker, variable: Instruction) -> None:
    if variable.operands[Variable.STORAGE_CLASS] != StorageClass.TILE_ATTACHMENT_QCOM:
        return
    image, prefix = stored_type(cx.module, variable).definition, "VUID-StandaloneSpirv-"
    if image.opcode == op.TYPE_IMAGE and (
        image.operands[TypeImage.DIM] != Dim.DIM_2D or image.operands[TypeImage.SAMPLED] not in (1, 2)
    ):
        message = "a tile attachment must be a 2D image with Sampled 1 or 2"
        cx.error("variable", variable, message, prefix + "OpTypeImage-10693")
    if _missing_slot(cx, variable):
        message = f"a tile attachment needs {_missing_slot(cx, variable)}"
        cx.error("decoration", variable, message, prefix + "TileAttachmentQCOM-10695")
    for load in cx.users(variable.result_id):
        for user in cx.users(load.result_id) if load.opcode == op.LOAD else []:
            if user.info.name.startswith("OpImageQuery"):
                cx.error("image", user, "a tile attachment cannot be queried", prefix + "TileAttachmentQCOM-10697")


def check_tile_image(cx: Checker, variable: Instruction) -> None:
    if variable.operands[Variable.STORAGE_CLASS] != StorageClass.TILE_IMAGE_EXT:
        return
    held = stored_type(cx.module, variable)
    while held.opcode == op.TYPE_ARRAY:
        held = held.element
    if held.opcode != op.TYPE_IMAGE or held.definition.operands[TypeImage.DIM] != Dim.TILE_IMAGE_DATA_EXT:
        message = f"a variable in TileImageEXT must hold images whose Dim is TileImageDataEXT, found {held}"
        cx.error("variable", variable, message, "VUID-StandaloneSpirv-None-08724")
    elif cx.is_vulkan and not cx.annotations.has(variable.result_id, Decoration.LOCATION):
        cx.error("location", variable, "a tile image needs a Location", "VUID-StandaloneSpirv-TileImageEXT-08723")


def check_bindings(cx: Checker) -> None:
    if not cx.is_vulkan and not cx.env.is_opengl:
        return
    for variable in cx.variables:
        missing = _missing_binding(cx, variable)
        if missing and (cx.is_vulkan or static_uses(cx, variable)):
            place = spell_classes(variable.operands[Variable.STORAGE_CLASS])
            message = f"%{variable.result_id} is in {place}, so it needs {missing}"
            cx.error("decoration", variable, message, "VUID-StandaloneSpirv-UniformConstant-06677")
    constants = [one for one in cx.variables if one.operands[Variable.STORAGE_CLASS] == StorageClass.PUSH_CONSTANT]
    if cx.is_vulkan and len(constants) > 1 and not cx.has_capability(Capability.PUSH_CONSTANT_BANKS_NV):
        _check_one_push_constant(cx, constants)


def _missing_slot(cx: Checker, variable: Instruction) -> str:
    if not cx.annotations.has(variable.result_id, Decoration.DESCRIPTOR_SET):
        return "a DescriptorSet"
    return "" if cx.annotations.has(variable.result_id, Decoration.BINDING) else "a Binding"


def _missing_binding(cx: Checker, variable: Instruction) -> str:
    is_buffer = is_buffer_class(variable.operands[Variable.STORAGE_CLASS])
    if cx.is_vulkan:
        is_bound = is_buffer or variable.operands[Variable.STORAGE_CLASS] == StorageClass.UNIFORM_CONSTANT
        is_free = variable.opcode == op.UNTYPED_VARIABLE_KHR and is_heap(cx, variable)
        return _missing_slot(cx, variable) if is_bound and not is_free else ""
    is_bound = is_buffer and is_block(cx.module, stored_type(cx.module, variable))
    return "a Binding" if is_bound and not cx.annotations.has(variable.result_id, Decoration.BINDING) else ""


def _check_one_push_constant(cx: Checker, variables: list[Instruction]) -> None:
    first: dict[EntryPoint, Instruction] = {}
    for variable in variables:
        for entry, _ in static_uses(cx, variable):
            other = first.setdefault(entry, variable)
            if other is not variable:
                message = f"entry point {quoted(entry.name)} uses two push constant blocks"
                fault = cx.error("interface", variable, message, "VUID-StandaloneSpirv-OpEntryPoint-06674")
                fault.note(other, f"%{other.result_id} is the other one")


def check_stray_layouts(cx: Checker) -> None:
    """Vulkan forbids offsets and strides in memory that has no explicit layout."""
    if not cx.is_vulkan:
        return
    suspects = [variable for variable in cx.variables if _may_have_strays(cx, variable)]
    for function in cx.module.functions() if cx.version > SPIRV_1_4 else []:
        suspects += [variable for variable in function.variables() if _may_have_strays(cx, variable)]
    marks = _layout_marks(cx) if suspects else {}
    for variable in suspects:
        mark = marks.pop(stored_type(cx.module, variable).id, None)
        if mark is not None:
            place, name = (
                spell_classes(variable.operands[Variable.STORAGE_CLASS]),
                spell(kind.DECORATION, mark.decoration),
            )
            message = f"{place} memory has no explicit layout, but this type has a {name} decoration"
            fault = cx.error("block-layout", variable, message, "VUID-StandaloneSpirv-None-10684")
            fault.note(mark.instruction, "it is decorated here")


def _may_have_strays(cx: Checker, variable: Instruction) -> bool:
    storage_class, held = variable.operands[Variable.STORAGE_CLASS], stored_type(cx.module, variable)
    if not held.is_struct and not held.is_array:
        return False
    if is_local_class(storage_class):
        return cx.version > SPIRV_1_4
    if storage_class == StorageClass.WORKGROUP and cx.options.allow_idle_offsets:
        return False
    is_optional = storage_class in (StorageClass.WORKGROUP, StorageClass.UNIFORM_CONSTANT)
    return is_optional and not needs_layout(cx, variable)


def _layout_marks(cx: Checker) -> dict[int, Applied]:
    """For each type that has a layout decoration, or holds a type that does, one such decoration."""
    marks: dict[int, Applied] = {}
    for declared in cx.declared_types:
        if declared.is_struct or declared.is_array:
            mark = _own_mark(cx, declared)
            for inner in [declared.element, *declared.members] if mark is None else []:
                mark = mark or marks.get(inner.id)
            if mark is not None:
                marks[declared.id] = mark
    return marks


def _own_mark(cx: Checker, declared: Type) -> Applied | None:
    if cx.annotations.is_decorated(declared.id):
        for applied in cx.annotations.all_decorations(declared.id):
            is_by_id = applied.decoration in (Decoration.OFFSET_ID_EXT, Decoration.ARRAY_STRIDE_ID_EXT)
            if is_by_id or states_layout(applied.decoration) or states_matrix_layout(applied.decoration):
                return applied
    return None
