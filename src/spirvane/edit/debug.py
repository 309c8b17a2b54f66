"""Keep debug information valid and useful while the code that it describes changes.

A debug instruction keeps nothing alive, so a module optimizes to the same code with it and without.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.debug import NOT_DEBUG, debug_number
from spirvane.edit.builder import Builder
from spirvane.grammar import op
from spirvane.grammar.extended import ShaderDebugInfo as Debug
from spirvane.grammar.operands import (
    DebugDeclare,
    DebugExpression,
    DebugInlinedAt,
    DebugLine,
    DebugOperation,
    DebugScope,
    ExtInst,
    Line,
)
from spirvane.ir.code import NO_ID, NO_INSTRUCTION, NO_LOCATION, Instruction, Location
from spirvane.ir.module import Module
from spirvane.ir.uses import Use

_DEREF: Final = 0


def erase_all(module: Module, instructions: list[Instruction]) -> None:
    """Erase instructions that may use each other. What still uses one must be debug information or never run."""
    for instruction in instructions:
        module.erase(instruction)
    for instruction in instructions:
        # Shortcut: there would be no users to visit.
        if instruction.result_id and module.use_count(instruction.result_id):
            release(module, instruction)


def release(module: Module, gone: Instruction) -> None:
    """Make the users of something that is erased, or about to be, do without it."""
    for use in module.uses(gone.result_id):
        user = use.user
        number = debug_number(module, user)
        if not user.is_placed:
            continue
        if number == NOT_DEBUG or (number == Debug.DEBUG_VALUE and module.types.get(gone.type_id).scalar.is_scalar):
            module.set_operand(user, use.index, module.intern(op.UNDEF, gone.type_id, []))
        else:
            _drop_mention(module, use)


def stop_describing(module: Module, value: Instruction) -> None:
    """For a value that stays, but that debug information can no longer describe."""
    for use in module.uses(value.result_id):
        if use.user.is_placed and debug_number(module, use.user) != NOT_DEBUG:
            _drop_mention(module, use)


def _drop_mention(module: Module, use: Use) -> None:
    if use.user.in_block:
        module.erase(use.user)
    else:
        module.set_operand(use.user, use.index, _nothing(module, use.user))


def detach_markers(module: Module) -> None:
    """A scope or line is written only while some code has it, so a name or a non-semantic user could outlive it."""
    pending = module.markers.instructions()
    for used in pending:
        for user in module.annotations.about(used.result_id) + module.users(used.result_id):
            module.erase(user)
            pending.append(user)


def _nothing(module: Module, user: Instruction) -> int:
    """A DebugInfoNone. Right after its type it precedes all users, and is found again at once."""
    void = module.definition(user.type_id)
    operands = [user.operands[ExtInst.SET], Debug.DEBUG_INFO_NONE]
    following = void.next
    # Implied: the user comes after its type, so `following is not None`.
    if following is not None and (following.opcode, following.operands) == (op.EXT_INST, operands):
        return following.result_id
    return module.insert_after(void, module.create(op.EXT_INST, user.type_id, operands)).result_id


def _create(module: Module, like: Instruction, number: int, operands: list[int]) -> Instruction:
    return module.create(op.EXT_INST, like.type_id, [like.operands[ExtInst.SET], number, *operands])


def _declare(module: Module, like: Instruction, number: int, operands: list[int]) -> int:
    return module.append(module.globals, _create(module, like, number, operands)).result_id


def _takes_ids(module: Module, instruction: Instruction) -> bool:
    """The non-semantic set has constants where the older ones have literals."""
    return module.extended_set(instruction).is_non_semantic


# Source variables


@final
class Declaration:
    """A source variable, or a part of one, that lives in a local variable."""

    def __init__(self, instruction: Instruction, expression: int) -> None:
        self.instruction = instruction
        self.expression = expression  # For its value, as opposed to its address.
        self.indices = instruction.operands[DebugDeclare.INDEXES :]

    def describe(self, module: Module, anchor: Instruction, value: int) -> None:
        """Say that from `anchor` on, the source variable has this value."""
        declared = self.instruction
        operands = [declared.operands[DebugDeclare.LOCAL_VARIABLE], value, self.expression, *self.indices]
        note = _create(module, declared, Debug.DEBUG_VALUE, operands)
        here, scope = anchor.location or NO_LOCATION, (declared.location or NO_LOCATION).scope
        note.location = here if here.scope is scope else Location(here.line, here.debug_line, scope)
        module.insert_before(anchor, note)

    def declare_part(self, module: Module, index: int, variable: int) -> None:
        """Say that one member of it now lives in a variable of its own."""
        declared = self.instruction
        number, expression = declared.operands[ExtInst.INSTRUCTION], declared.operands[DebugDeclare.EXPRESSION]
        if number == Debug.DEBUG_DECLARE and not _takes_ids(module, declared):  # There it has no indexes.
            dereference = _declare(module, declared, Debug.DEBUG_OPERATION, [_DEREF])
            operations = [dereference, *module.definition(expression).operands[DebugExpression.OPERANDS :]]
            number, expression = Debug.DEBUG_VALUE, _declare(module, declared, Debug.DEBUG_EXPRESSION, operations)
        local = declared.operands[DebugDeclare.LOCAL_VARIABLE]
        operands = [local, variable, expression, *self.indices, module.constants.uint(index)]
        Builder.before(module, declared).place(_create(module, declared, number, operands))


def declarations(module: Module, variable: int) -> list[Declaration]:
    found = []
    for user in module.users(variable):
        number = debug_number(module, user)
        if number not in (Debug.DEBUG_DECLARE, Debug.DEBUG_VALUE) or module.extended_set(user).name == "DebugInfo":
            continue
        expression = user.operands[DebugDeclare.EXPRESSION]
        operations = module.definition(expression).operands[DebugExpression.OPERANDS :]
        if number == Debug.DEBUG_DECLARE:
            found.append(Declaration(user, expression))
        elif operations and _is_dereference(module, module.definition(operations[0])):
            found.append(Declaration(user, _declare(module, user, Debug.DEBUG_EXPRESSION, operations[1:])))
    return found


def _is_dereference(module: Module, operation: Instruction) -> bool:
    code = operation.operands[DebugOperation.OP_CODE]
    return (module.constants.bits(code) if _takes_ids(module, operation) else code) == _DEREF


def repair_declare(module: Module, declare: Instruction) -> None:
    """A DebugDeclare must name a variable or a parameter, which an inlined call's argument need not be."""
    subject = module.definition(declare.operands[DebugDeclare.VARIABLE])
    if subject.opcode not in (op.VARIABLE, op.FUNCTION_PARAMETER):
        if not module.types.get(subject.type_id).is_pointer and module.extended_set(declare).name != "DebugInfo":
            expression = declare.operands[DebugDeclare.EXPRESSION]
            Declaration(declare, expression).describe(module, declare, subject.result_id)
        module.erase(declare)


def declare_local(module: Module, described: Instruction, variable: Instruction) -> None:
    """Describe a local variable as the DebugGlobalVariable described the one that it stands in for."""
    if module.extended_set(described).name != "DebugInfo":
        name_to_parent, flags = described.operands[2:8], described.operands[10]
        local = _declare(module, described, Debug.DEBUG_LOCAL_VARIABLE, [*name_to_parent, flags])
        operands = [local, variable.result_id, _declare(module, described, Debug.DEBUG_EXPRESSION, [])]
        declare = _create(module, described, Debug.DEBUG_DECLARE, operands)
        Builder.before(module, variable.block.body_start).place(declare)


# Inlining


@final
class InlinedScopes:
    """The locations of a callee's instructions, as they are once inlined at one call."""

    def __init__(self, module: Module, call: Instruction) -> None:
        self._module = module
        self._call = call.location or NO_LOCATION
        self._locations: dict[Location, Location] = {}
        self._scopes: dict[Instruction, Instruction] = {NO_INSTRUCTION: self._call.scope}
        self._sites: dict[int, int] = {}  # By the callee's own DebugInlinedAt, or NO_ID.

    def translate(self, location: Location) -> Location:
        if not self._call.scope.is_placed:
            return location
        if location not in self._locations:
            self._locations[location] = Location(location.line, location.debug_line, self._scope(location.scope))
        return self._locations[location]

    def _scope(self, marker: Instruction) -> Instruction:
        if marker not in self._scopes:
            is_inlined = len(marker.operands) > DebugScope.INLINED_AT
            site = self._site(marker.operands[DebugScope.INLINED_AT] if is_inlined else NO_ID)
            inlined = _create(self._module, marker, Debug.DEBUG_SCOPE, [marker.operands[DebugScope.SCOPE], site])
            self._scopes[marker] = self._module.append(self._module.markers, inlined)
        return self._scopes[marker]

    def _site(self, innermost: int) -> int:
        """A copy of a chain of DebugInlinedAt that ends with this call."""
        module, scope = self._module, self._call.scope
        if not self._sites:
            place = [self._line(), *scope.operands[DebugScope.SCOPE :]]
            self._sites[NO_ID] = _declare(module, scope, Debug.DEBUG_INLINED_AT, place)
        chain = []
        site = innermost
        while site not in self._sites and debug_number(module, module.definition(site)) == Debug.DEBUG_INLINED_AT:
            self._sites[site] = NO_ID
            chain.append(module.definition(site))
            operands = chain[-1].operands
            site = operands[DebugInlinedAt.INLINED] if len(operands) > DebugInlinedAt.INLINED else NO_ID
        outer = self._sites.get(site) or self._sites[NO_ID]
        for link in reversed(chain):
            line_and_scope = link.operands[DebugInlinedAt.LINE : DebugInlinedAt.INLINED]
            outer = _declare(module, link, Debug.DEBUG_INLINED_AT, [*line_and_scope, outer])
            self._sites[link.result_id] = outer
        return outer

    def _line(self) -> int:
        call = self._call
        line = call.line.operands[Line.LINE] if call.line.is_placed else 0
        if not _takes_ids(self._module, call.scope):
            return line
        if call.debug_line.is_placed:
            return call.debug_line.operands[DebugLine.LINE_START]
        return self._module.constants.uint(line)
