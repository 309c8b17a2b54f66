"""Check each use of a Vulkan built-in against its row in built_in_table.py."""

from __future__ import annotations

from typing import final

from spirvane.analysis.entry_points import EntryPoint
from spirvane.analysis.variables import is_variable, stored_type
from spirvane.grammar import kind, op
from spirvane.grammar.enums import BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel
from spirvane.grammar.lookup import enumeration, spell
from spirvane.grammar.operands import OpExecutionMode, Variable
from spirvane.ir.annotations import WHOLE, Applied
from spirvane.ir.code import Instruction
from spirvane.ir.types import IEEE, NO_TYPE, Type
from spirvane.validator.checker import Checker
from spirvane.validator.faults import either
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.built_in_table import Clause, clauses
from spirvane.validator.rules.pointers import spell_classes, static_uses


def register(rules: Rulebook) -> None:
    rules.on_module(check_built_ins)


def check_built_ins(cx: Checker) -> None:
    if not cx.is_vulkan:
        return
    guilty = {fault.instruction for fault in cx.faults}
    taken: dict[tuple[int, EntryPoint], Instruction] = {}
    for target in cx.globals:
        if not cx.annotations.is_decorated(target.result_id):
            continue
        for applied in cx.annotations.all_decorations(target.result_id):
            if applied.decoration == Decoration.BUILT_IN and applied.source not in guilty:
                _BuiltIn(cx, target, applied, taken).check()


def _fits(declared: Type, pattern: str) -> bool:
    if pattern.endswith("]"):
        element, _, length = pattern[:-1].rpartition("[")
        has_length = not length or declared.count == int(length)
        return declared.opcode == op.TYPE_ARRAY and has_length and _fits(declared.element, element)
    if pattern == "integer":
        return declared.is_int
    name = str(declared)
    return declared.encoding == IEEE and pattern in (name, name.replace("u32", "int").replace("i32", "int"))


def _describe(pattern: str) -> str:
    if pattern.endswith("]"):
        element, _, length = pattern[:-1].rpartition("[")
        return f"array<{_describe(element)}{length and ', '}{length}>"
    return "an integer" if pattern == "integer" else pattern.replace("int", "i32 or u32")


@final
class _BuiltIn:
    """One BuiltIn decoration, with the variables that hold its target and the entry points that use them."""

    def __init__(
        self,
        cx: Checker,
        target: Instruction,
        applied: Applied,
        taken: dict[tuple[int, EntryPoint], Instruction],
    ) -> None:
        self._cx = cx
        self._target = target
        self._applied = applied
        self._taken = taken
        self._name = spell(kind.BUILT_IN, applied.value)
        self._is_member = applied.member != WHOLE
        if self._is_member:
            self._type = cx.types.get(target.result_id).child(applied.member)
        else:
            self._type = stored_type(cx.module, target) if is_variable(target) else cx.result_type(target)
        self._holders = self._find_holders() if self._is_member else [target]
        self._uses = [(holder, entry) for holder in self._holders for entry, _ in static_uses(cx, holder)]

    def check(self) -> None:
        if self._applied.value == BuiltIn.VERTEX_ID:
            self._refuse("is not in Vulkan; use VertexIndex", "")
        elif self._applied.value == BuiltIn.WORKGROUP_SIZE and self._is_member:
            self._refuse("must be a constant", "VUID-WorkgroupSize-WorkgroupSize-04426")
        for clause in clauses(self._applied.value):
            self._check_clause(clause)
        for _, entry in self._uses:
            self._check_capabilities(entry)

    def _find_holders(self) -> list[Instruction]:
        """The pointer types and variables that are built on a struct."""
        found = [self._target]
        seen = set(found)
        for declaration in found:
            for user in self._cx.users(declaration.result_id):
                if (user.info.is_type or is_variable(user)) and user not in seen:
                    seen.add(user)
                    found.append(user)
        return [holder for holder in found if is_variable(holder) or holder.opcode == op.TYPE_POINTER]

    def _refuse(self, problem: str, vuid: str, entry: EntryPoint | None = None) -> None:
        message = f"{self._name} {problem}"
        if entry is None:
            self._cx.error("built-in", self._applied.source, message, vuid)
        else:
            self._cx.entry_error("built-in", self._applied.source, entry, message, vuid)

    def _has(self, decoration: int) -> bool:
        return self._cx.annotations.has(self._target.result_id, decoration, self._applied.member)

    def _check_clause(self, clause: Clause) -> None:
        verb, vuid = clause.verb, clause.vuids[0]
        if verb == "is":
            if self._type_problem(clause.words[0], False):
                self._refuse(self._type_problem(clause.words[0], False), vuid)
        elif clause.classes:
            self._check_storage_class(clause)
        elif verb == "whole":
            if self._is_member:
                self._refuse("cannot be a member of a struct", vuid)
        elif verb == "patch":
            if not self._has(Decoration.PATCH):
                self._refuse("must also be decorated Patch", "VUID-StandaloneSpirv-TessLevelInner-10880")
        else:
            for holder, entry in self._uses:
                problem = self._problem_in(clause, holder, entry)
                if problem:
                    self._refuse(problem, clause.vuids[-1] if self._is_member else vuid, entry)
                    return

    def _problem_in(self, clause: Clause, holder: Instruction, entry: EntryPoint) -> str:
        verb = clause.verb
        if verb == "only" and entry.model not in clause.models:
            wanted = either([spell(kind.EXECUTION_MODEL, model) for model in clause.models])
            return f"needs execution model {wanted}, found {spell(kind.EXECUTION_MODEL, entry.model)}"
        if verb == "needs" and not entry.has_mode(enumeration(kind.EXECUTION_MODE).numbers()[clause.words[0]]):
            return f"needs execution mode {clause.words[0]}"
        if verb == "per-vertex":
            has_one_vertex = entry.model in (ExecutionModel.VERTEX, ExecutionModel.FRAGMENT)
            return self._type_problem(clause.words[0], not self._is_member and not has_one_vertex)
        if entry.model == ExecutionModel.MESH_EXT:
            return self._mesh_problem(clause, holder, entry) if is_variable(holder) else ""
        if verb in ("maybe-array", "plain"):
            return self._type_problem(clause.words[0], verb == "maybe-array" and not self._is_member)
        return ""

    def _type_problem(self, pattern: str, may_be_array: bool) -> str:
        if self._type is NO_TYPE or _fits(self._type, pattern) or (may_be_array and _fits(self._type, f"{pattern}[]")):
            return ""
        return f"must be {_describe(pattern)}{', or an array of that' if may_be_array else ''}, found {self._type}"

    def _mesh_problem(self, clause: Clause, variable: Instruction, entry: EntryPoint) -> str:
        cx, verb = self._cx, clause.verb
        if verb == "per-primitive" and not self._is_member:
            is_sized = self._type.count > 0 or not self._type.is_array
            return self._type_problem(f"{clause.words[0]}[]", False) if is_sized else "must have a fixed length"
        if verb == "per-primitive":
            in_block = cx.annotations.has(self._target.result_id, Decoration.BLOCK)
            return self._type_problem(clause.words[0], True) if in_block else "must be in a Block, if it is a member"
        if verb == "flagged" and not self._has(Decoration.PER_PRIMITIVE_EXT):
            return "must also be decorated PerPrimitiveEXT in a mesh shader"
        if verb == "unique" and self._taken.setdefault((self._applied.value, entry), variable) is not variable:
            return "is declared twice in one interface"
        mode, array = entry.find_mode(ExecutionMode.OUTPUT_PRIMITIVES_EXT), stored_type(cx.module, variable)
        if (
            verb == "primitives"
            and mode is not None
            and array.is_array
            and array.count not in (0, mode.operands[OpExecutionMode.PARAMETERS])
        ):
            wanted = mode.operands[OpExecutionMode.PARAMETERS]
            return f"must have {wanted} elements, by OutputPrimitivesEXT, found {array.count}"
        return ""

    def _check_storage_class(self, clause: Clause) -> None:
        wanted = f"must be in {spell_classes(*clause.classes)}"
        if not clause.models:
            for holder in self._holders:
                if holder.operands[Variable.STORAGE_CLASS] not in clause.classes and not holder.info.is_constant:
                    found = spell_classes(holder.operands[Variable.STORAGE_CLASS])
                    self._refuse(f"{wanted}, found {found}", clause.vuids[0])
                    return
        for holder, entry in self._uses:
            if entry.model in clause.models and holder.operands[Variable.STORAGE_CLASS] not in clause.classes:
                model = spell(kind.EXECUTION_MODEL, entry.model)
                found = spell_classes(holder.operands[Variable.STORAGE_CLASS])
                self._refuse(f"{wanted} in {model}, found {found}", clause.vuids[0], entry)
                return

    def _check_capabilities(self, entry: EntryPoint) -> None:
        built_in, is_early = (
            self._applied.value,
            entry.model in (ExecutionModel.VERTEX, ExecutionModel.TESSELLATION_EVALUATION),
        )
        if built_in == BuiltIn.LAYER and is_early:
            needed, vuid = (
                [Capability.SHADER_VIEWPORT_INDEX_LAYER_EXT, Capability.SHADER_LAYER],
                "VUID-Layer-Layer-04273",
            )
        elif built_in == BuiltIn.VIEWPORT_INDEX and is_early:
            needed = [Capability.SHADER_VIEWPORT_INDEX_LAYER_EXT, Capability.SHADER_VIEWPORT_INDEX]
            vuid = "VUID-ViewportIndex-ViewportIndex-04405"
        elif built_in == BuiltIn.PRIMITIVE_ID and entry.model == ExecutionModel.FRAGMENT:
            needed = [
                Capability.GEOMETRY,
                Capability.TESSELLATION,
                Capability.MESH_SHADING_EXT,
                Capability.MESH_SHADING_NV,
            ]
            vuid = "VUID-PrimitiveId-Fragment-04333"
        else:
            return
        if self._cx.capabilities.isdisjoint(needed):
            names = either([spell(kind.CAPABILITY, capability) for capability in needed])
            self._refuse(f"needs capability {names} in {spell(kind.EXECUTION_MODEL, entry.model)}", vuid, entry)
