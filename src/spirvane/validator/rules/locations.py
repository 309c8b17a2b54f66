"""Vulkan's assignment of locations and components: each input and output has a place, and no two share one."""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.entry_points import EntryPoint
from spirvane.analysis.interface import component_count, is_per_patch, is_per_vertex, location_count
from spirvane.analysis.layout import IN_LOCATIONS, Layouts
from spirvane.analysis.variables import any_member_has, is_stage_class, is_variable, stored_type
from spirvane.grammar import op
from spirvane.grammar.enums import Capability, Decoration, ExecutionModel, StorageClass
from spirvane.grammar.operands import Variable
from spirvane.ir.annotations import ABSENT, WHOLE
from spirvane.ir.code import Instruction
from spirvane.ir.types import NO_TYPE, Type
from spirvane.validator.checker import Checker
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.pointers import parts

_MOST_LOCATIONS: Final = 4096  # Far above any device's limit. It bounds the work on huge arrays.
_RULE: Final = "VUID-StandaloneSpirv-"
_SPACE_SHIFT: Final = 34  # Above any component's number.


def register(rules: Rulebook) -> None:
    rules.on_module(check_locations)


def check_locations(cx: Checker) -> None:
    for entry in cx.entry_points if cx.is_vulkan else []:
        if entry.model <= ExecutionModel.FRAGMENT:
            places = _Places(cx, entry)
            for listed in dict.fromkeys(entry.interface()):
                variable = cx.definition(listed)
                if not is_variable(variable):
                    continue
                if is_stage_class(variable.operands[Variable.STORAGE_CLASS]):
                    places.add(variable)


@final
class _Owner:
    def __init__(self, variable: Instruction, member: int) -> None:
        self._variable = variable.result_id
        self._member = member

    def __str__(self) -> str:
        return f"%{self._variable}" if self._member == WHOLE else f"member {self._member} of %{self._variable}"


@final
class _Places:
    def __init__(self, cx: Checker, entry: EntryPoint) -> None:
        self._cx = cx
        self._entry = entry
        self._layouts = Layouts(cx.module, None, IN_LOCATIONS)
        self._owners: dict[int, _Owner] = {}  # By space, and by component from the first location on.

    def add(self, variable: Instruction) -> None:
        cx, target = self._cx, variable.result_id
        if cx.annotations.has(target, Decoration.BUILT_IN) or not self._check_qualifiers(variable):
            return
        held = stored_type(cx.module, variable)
        if held.is_array and is_per_vertex(cx.module, variable, self._entry.model):
            held = held.element
        if held.is_struct and any_member_has(cx.module, held, Decoration.BUILT_IN):
            return
        is_patch = is_per_patch(cx.module, variable)
        if cx.annotations.has(target, Decoration.LOCATION):
            self._place(variable, held, target, WHOLE, is_patch)
        elif not cx.annotations.has(held.id, Decoration.BLOCK):
            self._refuse(
                variable, f"%{target} needs a Location", "Location-04917" if held.is_struct else "Location-04916"
            )
        else:
            for index, member in enumerate(held.members):
                if cx.annotations.has(held.id, Decoration.LOCATION, index):
                    self._place(variable, member, held.id, index, is_patch)
                else:
                    self._refuse(
                        variable, f"%{target} has no Location, so its member {index} needs one", "Location-04919"
                    )

    def _refuse(self, variable: Instruction, message: str, rule: str) -> None:
        self._cx.entry_error("location", variable, self._entry, message, rule and _RULE + rule)

    def _check_qualifiers(self, variable: Instruction) -> bool:
        cx, is_fragment = self._cx, self._entry.model == ExecutionModel.FRAGMENT
        is_marked = cx.annotations.has(variable.result_id, Decoration.PER_VERTEX_KHR)
        if not is_fragment and cx.annotations.has(variable.result_id, Decoration.INDEX):
            self._refuse(variable, "only a fragment output can have an Index", "")
        elif is_marked and not is_fragment:
            self._refuse(variable, "only a fragment input can be PerVertexKHR", "PerVertexKHR-06777")
        elif is_marked and not stored_type(cx.module, variable).is_array:
            self._refuse(
                variable,
                f"a PerVertexKHR input must be an array, found {stored_type(cx.module, variable)}",
                "Input-06778",
            )
        else:
            return True
        return False

    def _place(self, variable: Instruction, held: Type, target: int, member: int, is_patch: bool) -> None:
        annotations = self._cx.annotations
        location = annotations.value(target, Decoration.LOCATION, member)
        component = max(annotations.value(target, Decoration.COMPONENT, member), 0)
        leaf, count = held, 1
        while leaf.opcode == op.TYPE_ARRAY:
            leaf, count = leaf.element, min(count * max(leaf.count, 1), _MOST_LOCATIONS)
        span = self._span(variable, leaf)
        if span == ABSENT:
            return
        # Scalars and vectors leave the rest of their location to others. Anything else takes all of it.
        words = 4 * span if leaf.is_matrix or leaf.is_struct else component_count(leaf.width, leaf.lanes)
        is_output = variable.operands[Variable.STORAGE_CLASS] == StorageClass.OUTPUT
        # Inputs, outputs, patches, each blend index and each stream count their locations separately.
        space = int(is_output) | 2 * is_patch
        space |= 4 * (annotations.value(variable.result_id, Decoration.INDEX) == 1)
        if (
            is_output
            and self._entry.model == ExecutionModel.GEOMETRY
            and self._cx.has_capability(Capability.GEOMETRY_STREAMS)
        ):
            space |= 8 * max(annotations.value(variable.result_id, Decoration.STREAM), 0)
        owner = _Owner(variable, member)
        for first in range(location, min(location + count * span, _MOST_LOCATIONS), max(span, 1)):
            for word in range(4 * first + component, 4 * first + component + words):
                other = self._owners.get(space << _SPACE_SHIFT | word)
                if other is not None:
                    place = f"{'output' if is_output else 'input'} location {word // 4}, component {word % 4}"
                    message = f"{owner} and {other} both take {place}"
                    self._refuse(variable, message, "OpEntryPoint-08722" if is_output else "OpEntryPoint-08721")
                    return
                self._owners[space << _SPACE_SHIFT | word] = owner

    def _span(self, variable: Instruction, outer: Type) -> int:
        """How many locations a type takes, or ABSENT after a fault."""
        if outer.width and not outer.is_matrix:
            return location_count(outer.width, outer.lanes)
        for part in parts(outer):
            if part.is_struct and any_member_has(self._cx.module, part, Decoration.LOCATION):
                self._refuse(
                    variable, f"%{part.id} has a place already, so its members cannot have a Location", "Location-04918"
                )
                return ABSENT
            is_whole = part.is_struct or part.opcode in (op.TYPE_ARRAY, op.TYPE_VECTOR_ID_EXT)
            if not (is_whole or part.width or part.storage_class == StorageClass.PHYSICAL_STORAGE_BUFFER):
                if not part.is_bool:  # The variable has been refused for that.
                    self._refuse(variable, f"{part} cannot be given a location", "")
                return ABSENT
        return ABSENT if outer is NO_TYPE else min(self._layouts.of(outer).size, _MOST_LOCATIONS)
