"""How far the things reach that the built-in grammar lacks.

Any word of one may be an id that it uses or defines, and an unknown instruction may have any effect. An unknown
decoration changes what its target means, and so what is made of that. An unknown mode changes all that its entry point
runs. The module need not be valid.
"""

from __future__ import annotations

from spirvane.analysis.variables import is_variable
from spirvane.grammar import op
from spirvane.grammar.environments import SPIRV_1_6, format_version
from spirvane.grammar.operands import Decorate
from spirvane.ir.code import NO_INSTRUCTION, Function, Instruction
from spirvane.ir.module import Module
from spirvane.ir.unknowns import unknown_part, unknown_words
from spirvane.spelling import abridged

_NAME_ENTRY_POINTS = (op.ENTRY_POINT, op.CONDITIONAL_ENTRY_POINT_INTEL, op.EXECUTION_MODE, op.EXECUTION_MODE_ID)


class Reach:
    def __init__(self, module: Module) -> None:
        self._module = module
        self.unknowns = [one for one in module.instructions() if unknown_part(module.definitions, one)[0]]
        self.meaningful = [one for one in self.unknowns if not only_describes(module, one)]
        self.fixed: set[int] = set()  # The numbers that unknown words may mean as ids.
        self.named: dict[Function | None, set[int]] = {}  # Those of them that are defined, by where the words are.
        self.obscure: set[int] = set()  # The ids whose meaning is not fully known.
        self.sealed: set[Function] = set()  # The functions whose meaning is not.
        self.unshaped: set[Function] = set()  # Those in which an unknown opcode may be a branch or a merge.
        self._altered: list[Function] = []  # Those that pass this on to what they call.
        self._alters_all = module.version > SPIRV_1_6 or module.breaks_known_rules
        self._entries = {one for entry in module.entry_points.instructions() for one in entry.ids()}

        for unknown in self.unknowns:
            self._take_words(unknown)
        self._among_annotations = self._find_possible_annotations()
        for unknown in self.meaningful:
            self._take_meaning(unknown)
        if self._alters_all:
            self.sealed.update(module.functions())
        self._spread_to_users()
        self.sealed |= self._with_callees(self._altered)

    def summary(self) -> str:
        """Such as "Capability 9998 and opcode 9999"."""
        module = self._module
        things = [unknown_part(module.definitions, one)[0] for one in self.meaningful or self.unknowns]
        return abridged(list(dict.fromkeys(things)) or [f"version {format_version(module.version)}"])

    def named_or_reached(self) -> dict[Function | None, set[int]]:
        """As `named`. But where a word may call a function, also the variables that any such call may reach."""
        module = self._module
        callees = {owner: self._functions_among(sorted(ids - self._entries)) for owner, ids in self.named.items()}
        called = self._with_callees([one for owner, found in callees.items() if owner is not None for one in found])
        used = [module.definition(one) for function in called for code in function.code() for one in code.ids()]
        used += [module.definition(one) for function in called for one in self.named.get(function, ())]
        reached = {one.result_id for one in used if is_variable(one) and not one.in_block}
        return {owner: ids | reached if callees[owner] else ids for owner, ids in self.named.items()}

    def touches(self, instruction: Instruction) -> bool:
        """Whether it defines or uses an obscure id, or a value of an obscure type."""
        mentioned = [instruction.result_id, *instruction.ids()]
        types = [self._module.definition(one).type_id for one in mentioned]
        return not self.obscure.isdisjoint(mentioned + types)

    def _take_words(self, unknown: Instruction) -> None:
        module, owner = self._module, unknown.owner
        for word in unknown_words(unknown):
            if not 0 < word < module.bound:
                continue
            definition = module.definition(word)
            home = definition.owner
            is_out_of_sight = None not in (owner, home) and home is not owner and definition.opcode != op.FUNCTION
            if is_out_of_sight or (only_describes(module, definition) and not only_describes(module, unknown)):
                continue
            self.fixed.add(word)
            if definition is not NO_INSTRUCTION:
                self.named.setdefault(owner, set()).add(word)
            if home is not None and definition.opcode != op.FUNCTION:
                self.sealed.add(home)
            elif home is not None and word not in self._entries:  # It may be called, in a way that we do not know.
                self._altered.append(home)

    def _find_possible_annotations(self) -> set[Instruction]:
        """Nothing shows whether what comes just before the first known declaration is one."""
        found = set()
        declaration = self._module.globals.first
        while declaration is not None and declaration.info.is_unknown:
            found.add(declaration)
            declaration = declaration.next
        return found

    def _take_meaning(self, unknown: Instruction) -> None:
        module = self._module
        self.obscure.update([unknown.result_id] if unknown.result_id else [])
        if unknown.owner is not None:
            self.sealed.add(unknown.owner)
            if _may_shape_flow(unknown):
                self.unshaped.add(unknown.owner)
            if unknown.opcode == op.FUNCTION or unknown.owner in self.unshaped:
                self._altered.append(unknown.owner)
        elif unknown.info.has_target:
            self.obscure.add(unknown.operands[Decorate.TARGET])
        elif unknown.opcode in _NAME_ENTRY_POINTS:
            self._altered += self._functions_among(unknown.ids())
        elif unknown.opcode == op.MEMORY_MODEL:
            self._alters_all = True
        elif unknown.info.is_unknown:
            self._take_declaration(module, unknown)

    def _take_declaration(self, module: Module, unknown: Instruction) -> None:
        """What declares nothing is there for its effect: on what it names, or on the declaration that it continues."""
        annotations = module.strays.get(module.sections().index(module.decorations))
        if unknown.parent not in (module.globals, annotations):
            self._alters_all = True  # It may be a mode, or a body of a new sort.
        if not unknown.result_id or unknown.parent is annotations or unknown in self._among_annotations:
            self.obscure.update(unknown.ids(), self.fixed.intersection(unknown_words(unknown)))
        if not unknown.result_id and unknown.previous is not None and unknown.previous.result_id:
            self.obscure.add(unknown.previous.result_id)

    def _spread_to_users(self) -> None:
        module = self._module
        made_by_code = {one.result_id for one in self.meaningful if one.in_block}
        pending = sorted(self.obscure - made_by_code)
        for obscure in pending:
            for user in [module.definition(obscure), *module.users(obscure)]:
                if user.owner is not None:
                    self._altered.append(user.owner)
                elif user.result_id and user.result_id not in self.obscure and not only_describes(module, user):
                    self.obscure.add(user.result_id)
                    pending.append(user.result_id)

    def _with_callees(self, functions: list[Function]) -> set[Function]:
        seen = set()
        for function in functions:
            if function not in seen:
                seen.add(function)
                functions += self._functions_among([one for code in function.code() for one in code.ids()])
        return seen

    def _functions_among(self, ids: list[int]) -> list[Function]:
        return [self._module.function(one) for one in ids if self._module.definition(one).opcode == op.FUNCTION]


def _may_shape_flow(unknown: Instruction) -> bool:
    following = unknown.next
    is_before_branch = following is not None and bool(following.targets())
    return unknown.info.is_terminator or (is_before_branch and unknown.info.is_unknown and not unknown.type_id)


def only_describes(module: Module, instruction: Instruction) -> bool:
    """Whether it has no bearing on what the module does, and nothing that has may use it."""
    if instruction.opcode == op.EXT_INST_IMPORT:
        imported = module.definitions.imported_set(instruction.result_id)
    else:
        imported = module.extended_set(instruction)
    return instruction.opcode == op.SOURCE or imported.is_non_semantic or imported.is_debug_info
