"""The variables that a client API binds: their types, blocks and bindings, and where layouts may not appear."""

from __future__ import annotations

from spirvane.analysis.entry_points import EntryPoint
from spirvane.analysis.layout import states_layout
from spirvane.analysis.variables import VARIABLES, is_block, is_buffer_class, is_local_class, is_variable, stored_type
from spirvane.grammar import kind, op
from spirvane.grammar.enums import Capability, Decoration, Dim, StorageClass
from spirvane.grammar.environments import SPIRV_1_4
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import Decorate, MemberDecorate, TypeImage, Variable
from spirvane.ir.code import Instruction
from spirvane.ir.types import NO_TYPE, Type
from spirvane.validator.checker import Checker
from spirvane.validator.faults import quoted
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.block_layout import untyped_view
from spirvane.validator.rules.pointers import TYPED_CHAINS, UNTYPED_CHAINS, is_heap, spell_classes, static_uses


def register(rules: Rulebook) -> None:
    rules.on_globals(VARIABLES, check_resource_type)
    rules.on_globals(VARIABLES, check_tile_attachment)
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
        return _missing_slot(cx, variable) if is_bound and not is_heap(cx, variable) else ""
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
    if not cx.is_vulkan or not (cx.has_capability(Capability.UNTYPED_POINTERS_KHR) or _may_have_strays(cx)):
        return
    marks = _layout_marks(cx)
    suspects = [
        declaration.result_id
        for declaration in cx.globals
        if declaration.result_id in marks and cx.types.get(declaration.result_id).is_pointer
    ]
    for pointer in suspects:
        for user in cx.users(pointer):
            if user.type_id == pointer and (is_variable(user) or user.opcode in TYPED_CHAINS + UNTYPED_CHAINS):
                _report_stray(cx, user, cx.types.get(pointer).storage_class, marks.pop(pointer))
                break
    if cx.has_capability(Capability.UNTYPED_POINTERS_KHR):
        for instruction in cx.instructions:
            storage_class, viewed = untyped_view(cx, instruction)
            if instruction.opcode == op.UNTYPED_VARIABLE_KHR:
                storage_class, viewed = (
                    instruction.operands[Variable.STORAGE_CLASS],
                    stored_type(cx.module, instruction),
                )
            if viewed.id in marks and not _allows_layout(cx, storage_class):
                _report_stray(cx, instruction, storage_class, marks.pop(viewed.id))


def _may_have_strays(cx: Checker) -> bool:
    for declared in cx.declared_types:
        is_aggregate = declared.element.is_struct or declared.element.is_array or declared.element.is_pointer
        if declared.is_pointer and is_aggregate and not _allows_layout(cx, declared.storage_class):
            return True
    return False


def _allows_layout(cx: Checker, storage_class: int) -> bool:
    if storage_class == StorageClass.WORKGROUP:
        return cx.has_capability(Capability.WORKGROUP_MEMORY_EXPLICIT_LAYOUT_KHR)
    if storage_class == StorageClass.UNIFORM_CONSTANT:
        return cx.has_capability(Capability.DESCRIPTOR_HEAP_EXT)
    return not is_local_class(storage_class) or cx.version <= SPIRV_1_4


def _layout_marks(cx: Checker) -> dict[int, Instruction]:
    """For each type that has a layout decoration, or holds a type that does, one such decoration."""
    marks: dict[int, Instruction] = {}
    for declaration in cx.globals:
        declared = cx.types.get(declaration.result_id)
        if (
            declared.is_struct
            or declared.is_array
            or (declared.is_pointer and not _allows_layout(cx, declared.storage_class))
        ):
            mark = None if declared.is_pointer else _own_mark(cx, declared)  # OpPtrAccessChain needs that stride.
            for inner in [declared.element, *declared.members] if mark is None else []:
                mark = mark or marks.get(inner.id)
            if mark is not None:
                marks[declared.id] = mark
    return marks


def _own_mark(cx: Checker, declared: Type) -> Instruction | None:
    if cx.annotations.is_decorated(declared.id):
        for applied in cx.annotations.all_decorations(declared.id):
            if states_layout(applied.decoration):
                return applied.instruction
    return None


def _report_stray(cx: Checker, user: Instruction, storage_class: int, mark: Instruction) -> None:
    index = MemberDecorate.DECORATION if mark.opcode == op.MEMBER_DECORATE else Decorate.DECORATION
    name = spell(kind.DECORATION, mark.operands[index])
    message = f"{spell_classes(storage_class)} memory has no explicit layout, but this type has a {name} decoration"
    cx.error("block-layout", user, message, "VUID-StandaloneSpirv-None-10684").note(mark, "it is decorated here")
