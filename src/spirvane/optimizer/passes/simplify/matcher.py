"""Apply the rows of rules.py to an instruction."""

from __future__ import annotations

import sys
from typing import Final, final

from spirvane.analysis.qualifiers import is_relaxed
from spirvane.edit.annotations import copy_decorations, undecorate
from spirvane.edit.builder import Builder
from spirvane.edit.preamble import require_import
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration
from spirvane.grammar.lookup import opcode_info
from spirvane.grammar.operands import ExtInst
from spirvane.ir.code import NO_ID, NO_INSTRUCTION, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import IEEE, NO_TYPE, Type
from spirvane.optimizer.passes.simplify.floats import REASSOCIATE
from spirvane.optimizer.passes.simplify.folding import Folder, splat_bits
from spirvane.optimizer.passes.simplify.patterns import (
    ANY_CONSTANT,
    ANY_VALUE,
    LITERAL,
    VARIABLES,
    WIDTH,
    Node,
    Rule,
    parse,
)
from spirvane.optimizer.passes.simplify.rules import RULES
from spirvane.semantics.expressions import GLSL
from spirvane.semantics.operations import UNDEFINED, evaluate, operation_key
from spirvane.semantics.values import float_from_bits

_NORMAL_SIZES: Final = {16: (2.0**-14, 65504.0), 32: (2.0**-126, 2.0**128), 64: (2.0**-1022, sys.float_info.max)}
_SHIFTS: Final = (op.SHIFT_LEFT_LOGICAL, op.SHIFT_RIGHT_LOGICAL, op.SHIFT_RIGHT_ARITHMETIC)  # Of any two widths.


@final
class _Case:
    """A rule, with its commutative operands in one order."""

    def __init__(self, rule: Rule, pattern: Node) -> None:
        self.assumes = rule.assumes
        self.pattern = pattern
        self.result = parse(rule.result)
        self.condition = parse(rule.when) if rule.when else None
        # What the first two operands must be, so that most cases are ruled out by two comparisons.
        keys = [max(operand.key, ANY_CONSTANT) for operand in pattern.operands]
        self.first = keys[0]
        self.second = keys[1] if len(keys) > 1 else ANY_VALUE


@final
class RuleSet:
    """The rows for an operation are parsed when it is first met."""

    def __init__(self, rules: list[Rule], is_thrifty: bool = False) -> None:
        self.is_thrifty = is_thrifty  # Whether a row applies only if all that it matches goes.
        self._rules: dict[str, list[Rule]] = {}
        self._cases: dict[int, list[_Case]] = {}
        for rule in rules:
            self._rules.setdefault(rule.pattern[1 : rule.pattern.index(" ")], []).append(rule)

    def cases(self, module: Module, instruction: Instruction, key: int) -> list[_Case]:
        found = self._cases.get(key)
        if found is None:
            if key >= GLSL:
                imported, number = instruction.operands[ExtInst.SET], instruction.operands[ExtInst.INSTRUCTION]
                name = module.definitions.extended_info(imported, number).name
            else:
                name = instruction.info.name.removeprefix("Op")
            rules = self._rules.get(name, [])
            found = self._cases[key] = [_Case(rule, one) for rule in rules for one in parse(rule.pattern).variants()]
        return found


ALL_RULES: Final = RuleSet(RULES)


@final
class _Number:
    """A constant that is not declared yet, and may never be."""

    def __init__(self, numeric: Type, scalars: list[int]) -> None:
        self.type = numeric
        self.scalars = scalars


@final
class Matcher:
    def __init__(self, folder: Folder, rules: RuleSet) -> None:
        self.module = folder.module
        self.folder = folder
        self.created: list[Instruction] = []  # For the caller to simplify in turn.
        self._rules = rules
        self._bound = [NO_ID] * len(VARIABLES)
        self._root = NO_INSTRUCTION

    def apply(self, instruction: Instruction) -> int:
        """The value to use in its place, its own id if it was rewritten, or NO_ID."""
        key = operation_key(self.module, instruction)
        cases = self._rules.cases(self.module, instruction, key)
        if not cases:  # Shortcut: the loop below would find nothing.
            return NO_ID
        self._root = instruction
        start = _first_argument(instruction)
        first = self._shape(instruction.operands[start])
        second = self._shape(instruction.operands[start + 1]) if start + 1 < len(instruction.operands) else ANY_VALUE
        for case in cases:
            # Shortcut: the operands would not match.
            if case.first in (ANY_VALUE, first) and case.second in (ANY_VALUE, second):
                if case.assumes and not self.folder.floats.may_allow(instruction):  # Shortcut: as the match would find.
                    continue
                for slot in range(len(self._bound)):
                    self._bound[slot] = NO_ID
                if self._matches_operands(case, case.pattern, instruction) and self._is_applicable(case, instruction):
                    return self._replace(case.result, instruction)
        return NO_ID

    def _shape(self, value: int) -> int:
        definition = self.module.definition(value)
        if definition.info.is_constant and not definition.info.is_spec_constant:
            return ANY_CONSTANT
        return operation_key(self.module, definition)

    def _matches_operands(self, case: _Case, node: Node, instruction: Instruction) -> bool:
        start = _first_argument(instruction)
        for at, operand in enumerate(node.operands):
            if not self._matches(case, operand, instruction.operands[start + at]):
                return False
        for numeric in [self.module.type_of(instruction.operands[start]), self.module.types.get(instruction.type_id)]:
            scalar = numeric.scalar
            if not scalar.is_scalar or scalar.encoding != IEEE:
                return False
            if scalar.is_float and not self.folder.floats.allows(instruction, scalar.width, case.assumes):
                return False
        return True

    def _matches(self, case: _Case, node: Node, value: int) -> bool:
        module = self.module
        if node.key == LITERAL:
            scalar = module.type_of(value).scalar
            return scalar.is_bool == node.is_boolean and splat_bits(module, value) == node.bits(scalar)
        if node.key in (ANY_VALUE, ANY_CONSTANT):
            if self._bound[node.slot] == NO_ID and (node.key == ANY_VALUE or module.constants.is_fixed(value)):
                self._bound[node.slot] = value
            return self._bound[node.slot] == value
        definition = module.definition(value)
        if operation_key(module, definition) != node.key:
            return False
        if case.result.cost and is_relaxed(module, definition) != is_relaxed(module, self._root):
            return False  # Its work would be done at the root's precision.
        # New instructions are only worth it if the old ones go.
        must_go = case.result.cost > 1 or self._rules.is_thrifty
        return (not must_go or module.use_count(value) == 1) and self._matches_operands(case, node, definition)

    def _is_applicable(self, case: _Case, instruction: Instruction) -> bool:
        result = self.module.types.get(instruction.type_id)
        for node in [case.pattern, *case.pattern.operands]:
            # A scalar may choose between vectors, and then cannot stand in for one.
            if node.key == op.SELECT and case.result.key != op.SELECT:
                condition = self._bound[VARIABLES.index("c")]
                if self.module.type_of(condition).lanes != result.lanes:
                    return False
        if case.condition is not None:
            verdict = self._compute(case.condition, NO_TYPE, False)
            if verdict is None or 0 in verdict.scalars:
                return False
        return self._has_constants(case.result, result, bool(case.assumes & REASSOCIATE))

    def _has_constants(self, node: Node, context: Type, must_be_ordinary: bool) -> bool:
        if node.is_constant:
            return self._compute(node, context, must_be_ordinary) is not None
        return all(self._has_constants(operand, context, must_be_ordinary) for operand in node.operands)

    def _compute(self, node: Node, context: Type, must_be_ordinary: bool) -> _Number | None:
        """A literal has the type of the operand before it, or else that of the context."""
        if node.key == LITERAL:
            bits = self.module.types.get(self._root.type_id).width if node.word == WIDTH else node.bits(context.scalar)
            return _Number(context, [bits] * context.lanes)
        if node.key == ANY_CONSTANT:
            return _Number(self.module.type_of(self._bound[node.slot]), self.folder.scalars(self._bound[node.slot]))
        operands: list[_Number] = []
        for operand in node.operands:
            number = self._compute(operand, operands[-1].type if operands else context, must_be_ordinary)
            if number is None or (operands and number.type.width != operands[0].type.width and node.key not in _SHIFTS):
                return None
            operands.append(number)
        result = self._result_type(node, operands[0].type)
        found = evaluate(node.key, result, [one.type for one in operands], [one.scalars for one in operands])
        if found is None or UNDEFINED in found:
            return None
        if must_be_ordinary:
            # Regrouping must not overflow or underflow where the original might not have.
            may_vanish = node.key not in (op.F_MUL, op.F_DIV)
            width = 16 if is_relaxed(self.module, self._root) else result.width
            for bits in found:
                size = float_from_bits(bits, result.width)
                if not (is_ordinary_size(size, width) or (may_vanish and size == 0)):
                    return None
        return _Number(result, found)

    def _result_type(self, node: Node, first_operand: Type) -> Type:
        if node.key < GLSL and opcode_info(node.key).category == "Relational_and_Logical":
            return self.module.types.vector(self.module.types.boolean(), first_operand.lanes)
        return first_operand

    def _replace(self, node: Node, instruction: Instruction) -> int:
        module = self.module
        result = module.types.get(instruction.type_id)
        undecorate(module, instruction.result_id, Decoration.NO_SIGNED_WRAP)
        undecorate(module, instruction.result_id, Decoration.NO_UNSIGNED_WRAP)
        if node.cost:
            module.rewrite(instruction, _opcode(node), self._operands(node, instruction))
            return instruction.result_id
        value = self._build(node, instruction)
        if module.type_of(value) is result:
            return value
        module.rewrite(instruction, op.BITCAST, [value])
        return instruction.result_id

    def _operands(self, node: Node, root: Instruction) -> list[int]:
        values = [self._build(operand, root) for operand in node.operands]
        return values if node.key < GLSL else [require_import(self.module, "GLSL.std.450"), node.key - GLSL, *values]

    def _build(self, node: Node, root: Instruction) -> int:
        module = self.module
        if node.key in (ANY_VALUE, ANY_CONSTANT):
            return self._bound[node.slot]
        if node.is_constant:
            number = self._compute(node, module.types.get(root.type_id), False)
            assert number is not None
            return self.folder.constant(number.type, number.scalars)
        value = Builder.before(module, root).value(
            _opcode(node), module.types.get(root.type_id), self._operands(node, root)
        )
        copy_decorations(module, root.result_id, value)
        self.created.append(module.definition(value))
        return value


def is_ordinary_size(number: float, width: int) -> bool:
    least, greatest = _NORMAL_SIZES[width]
    return least <= abs(number) <= greatest


def _opcode(node: Node) -> int:
    return node.key if node.key < GLSL else op.EXT_INST


def _first_argument(instruction: Instruction) -> int:
    return 2 if instruction.opcode == op.EXT_INST else 0
