"""The variables that an entry point lists: that the list is complete, and that they can be there together."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.entry_points import EntryPoint
from spirvane.analysis.variables import any_member_has, is_listed_class, is_variable, stored_type
from spirvane.grammar import kind, op
from spirvane.grammar.enums import Capability, Decoration, ExecutionModel, FPEncoding, StorageClass
from spirvane.grammar.environments import SPIRV_1_4
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import Variable
from spirvane.ir.code import Instruction
from spirvane.ir.types import IEEE
from spirvane.validator.checker import Checker
from spirvane.validator.faults import quoted
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.pointers import parts, spell_classes, static_uses

_INTERFACE: Final = (StorageClass.INPUT, StorageClass.OUTPUT)
_INTERPOLATIONS: Final = (Decoration.FLAT, Decoration.NO_PERSPECTIVE, Decoration.SAMPLE, Decoration.CENTROID)

# Vulkan lets an entry point list one variable of each of these classes.
_SINGLE: Final = {
    StorageClass.PUSH_CONSTANT: "VUID-StandaloneSpirv-OpVariable-06673",
    StorageClass.INCOMING_RAY_PAYLOAD_KHR: "VUID-StandaloneSpirv-IncomingRayPayloadKHR-04700",
    StorageClass.HIT_ATTRIBUTE_KHR: "VUID-StandaloneSpirv-HitAttributeKHR-04702",
    StorageClass.INCOMING_CALLABLE_DATA_KHR: "VUID-StandaloneSpirv-IncomingCallableDataKHR-04706",
}


def register(rules: Rulebook) -> None:
    rules.on_module(check_interfaces)


def check_interfaces(cx: Checker) -> None:
    listing: dict[int, int] = {}  # For each variable, a bit for each entry point that lists it.
    for number, entry in enumerate(cx.entry_points):
        variables = _listed_variables(cx, entry)
        for listed in entry.interface():
            listing[listed] = listing.get(listed, 0) | 1 << number
        _check_single_variables(cx, entry, variables)
        shared = [one for one in variables if one.operands[Variable.STORAGE_CLASS] == StorageClass.WORKGROUP]
        _check_workgroup_blocks(cx, entry, shared)
        for storage_class in _INTERFACE:
            side = [variable for variable in variables if variable.operands[Variable.STORAGE_CLASS] == storage_class]
            _check_built_ins(cx, entry, side)
            for variable in side:
                _check_offsets(cx, variable)
                if cx.is_vulkan:
                    _check_interpolation(cx, entry, variable)
                    _check_passed_types(cx, variable)
        if cx.annotations.has(entry.function_id, Decoration.LINKAGE_ATTRIBUTES):
            cx.error("entry-point", entry.instruction, "an entry point cannot have LinkageAttributes")
    for variable in cx.variables:
        is_due = is_listed_class(cx.module, variable.operands[Variable.STORAGE_CLASS])
        listers = listing.get(variable.result_id, 0)
        if is_due and listers != (1 << len(cx.entry_points)) - 1:
            for entry, user in static_uses(cx, variable, listers):
                message = f"entry point {quoted(entry.name)} uses %{variable.result_id}, but does not list it"
                cx.error("interface", entry.instruction, message).note(user, "it is used here")


def _listed_variables(cx: Checker, entry: EntryPoint) -> list[Instruction]:
    found: dict[Instruction, None] = {}
    for listed in entry.interface():
        variable = cx.definition(listed)
        if not is_variable(variable) or variable.operands[Variable.STORAGE_CLASS] == StorageClass.FUNCTION:
            problem = f"must be a module-scope variable, found {variable.info.name}"
        elif not is_listed_class(cx.module, variable.operands[Variable.STORAGE_CLASS]):
            place = spell_classes(variable.operands[Variable.STORAGE_CLASS])
            problem = f"must be in Input or Output before SPIR-V 1.4, found {place}"
        elif cx.version >= SPIRV_1_4 and variable in found:
            problem = "is listed twice"
        else:
            found[variable] = None
            continue
        cx.error("interface", entry.instruction, f"%{listed} in the interface {problem}")
    return list(found)


def _report_second(
    cx: Checker, entry: EntryPoint, first: Instruction, second: Instruction, what: str, vuid: str
) -> None:
    message = f"entry point {quoted(entry.name)} can have one {what}, found %{first.result_id} and %{second.result_id}"
    cx.error("interface", entry.instruction, message, vuid)


def _check_single_variables(cx: Checker, entry: EntryPoint, variables: list[Instruction]) -> None:
    first: dict[int, Instruction] = {}
    for variable in variables:
        storage_class = variable.operands[Variable.STORAGE_CLASS]
        if storage_class == StorageClass.PUSH_CONSTANT and cx.has_capability(Capability.PUSH_CONSTANT_BANKS_NV):
            continue
        if storage_class == StorageClass.TASK_PAYLOAD_WORKGROUP_EXT or (cx.is_vulkan and storage_class in _SINGLE):
            other = first.setdefault(storage_class, variable)
            if other is not variable:
                what = f"variable in {spell_classes(storage_class)}"
                _report_second(cx, entry, other, variable, what, _SINGLE.get(storage_class, ""))


def _check_workgroup_blocks(cx: Checker, entry: EntryPoint, variables: list[Instruction]) -> None:
    """Blocks in Workgroup all overlay the same memory."""
    in_blocks = {one for one in variables if cx.annotations.has(stored_type(cx.module, one).id, Decoration.BLOCK)}
    blocks = {variable for variable in in_blocks if variable.opcode == op.VARIABLE}
    asks_for_blocks = cx.is_shader and not cx.is_vulkan  # Vulkan has that rule on each variable, listed or not.
    for variable in variables:
        if variable in in_blocks and not cx.has_capability(Capability.WORKGROUP_MEMORY_EXPLICIT_LAYOUT_KHR):
            problem = "is a Block in Workgroup, which needs capability WorkgroupMemoryExplicitLayoutKHR"
        elif variable.opcode == op.UNTYPED_VARIABLE_KHR:
            problem = "must be a Block, as it is untyped" if asks_for_blocks and variable not in in_blocks else ""
        elif variable not in blocks:
            problem = "must be a Block, as another one in Workgroup is" if blocks else ""
        else:
            is_aliased = len(blocks) == 1 or cx.annotations.has(variable.result_id, Decoration.ALIASED)
            problem = "" if is_aliased else "must be Aliased, as there are several blocks in Workgroup"
        if problem:
            cx.entry_error("interface", variable, entry, f"%{variable.result_id} {problem}")


def _check_built_ins(cx: Checker, entry: EntryPoint, variables: list[Instruction]) -> None:
    blocks: list[Instruction] = []
    holders: dict[int, Instruction] = {}
    for variable in variables:
        held = stored_type(cx.module, variable)
        decorations = cx.annotations.decorations(variable.result_id) + cx.annotations.member_decorations(held.id)
        built_ins = [applied.value for applied in decorations if applied.decoration == Decoration.BUILT_IN]
        if not built_ins:
            continue
        if any_member_has(cx.module, held, Decoration.BUILT_IN):
            blocks.append(variable)
            if not cx.annotations.has(held.id, Decoration.BLOCK):
                message = f"%{held.id} has built-in members, so it must be decorated Block"
                cx.error("interface", variable, message, "VUID-StandaloneSpirv-Location-04919")
        if not cx.is_vulkan:
            continue
        for applied in cx.annotations.decorations(variable.result_id):
            if applied.decoration in (Decoration.LOCATION, Decoration.COMPONENT):
                message = f"%{variable.result_id} is a built-in, so it cannot have a Location or Component"
                cx.error("location", applied.source, message, "VUID-StandaloneSpirv-Location-04915")
        for built_in in built_ins:
            if built_in in holders:
                rule = "09658" if variable.operands[Variable.STORAGE_CLASS] == StorageClass.INPUT else "09659"
                what = f"{spell(kind.BUILT_IN, built_in)} in {spell_classes(variable.operands[Variable.STORAGE_CLASS])}"
                _report_second(
                    cx, entry, holders[built_in], variable, what, f"VUID-StandaloneSpirv-OpEntryPoint-{rule}"
                )
            holders[built_in] = variable
    if len(blocks) > 1:
        _report_second(
            cx,
            entry,
            blocks[0],
            blocks[1],
            f"block of built-ins in {spell_classes(blocks[0].operands[Variable.STORAGE_CLASS])}",
            "",
        )


def _check_offsets(cx: Checker, variable: Instruction) -> None:
    held = stored_type(cx.module, variable)
    if not held.is_struct or cx.options.allow_idle_offsets or not any_member_has(cx.module, held, Decoration.OFFSET):
        return
    if cx.has_capability(Capability.MESH_SHADING_NV):  # What its tasks pass on is laid out.
        return
    if variable.operands[Variable.STORAGE_CLASS] == StorageClass.INPUT:
        cx.error(
            "interface", variable, "a member of an input cannot have an Offset", "VUID-StandaloneSpirv-Offset-12509"
        )
    elif not cx.has_capability(Capability.TRANSFORM_FEEDBACK):
        message = "an Offset on a member of an output needs capability TransformFeedback"
        cx.error("interface", variable, message, "VUID-StandaloneSpirv-Offset-04716")


def _check_interpolation(cx: Checker, entry: EntryPoint, variable: Instruction) -> None:
    is_input = variable.operands[Variable.STORAGE_CLASS] == StorageClass.INPUT
    is_fragment = entry.model == ExecutionModel.FRAGMENT
    if (entry.model == ExecutionModel.VERTEX) if is_input else is_fragment:
        for applied in cx.annotations.decorations(variable.result_id):
            if applied.decoration in _INTERPOLATIONS:
                side, rule = ("a vertex input", "06202") if is_input else ("a fragment output", "06201")
                message = f"{side} cannot be decorated {spell(kind.DECORATION, applied.decoration)}"
                cx.entry_error("decoration", applied.source, entry, message, f"VUID-StandaloneSpirv-Flat-{rule}")
    elif is_input and is_fragment:
        held = stored_type(cx.module, variable)
        is_stepwise = held.scalar.is_int or (held.scalar.is_float and held.width == 64 and not held.is_matrix)
        if is_stepwise and not cx.annotations.has(variable.result_id, Decoration.FLAT):
            message = f"a fragment input of type {held} cannot be interpolated, so it must be decorated Flat"
            cx.entry_error("decoration", variable, entry, message, "VUID-StandaloneSpirv-Flat-04744")


def _check_passed_types(cx: Checker, variable: Instruction) -> None:
    held = stored_type(cx.module, variable)
    for part in [held] if held.width else parts(held):
        if part.storage_class == StorageClass.PHYSICAL_STORAGE_BUFFER:
            rule = "Input-09557"
        elif part.encoding != IEEE and part.width >= 8:  # No variable here can hold a narrower one.
            rule = "OpTypeFloat-10370" if part.encoding == FPEncoding.B_FLOAT16_KHR else "OpTypeFloat-10823"
        else:
            continue
        cx.error("interface", variable, f"{part} cannot pass between stages", f"VUID-StandaloneSpirv-{rule}")
        return
