"""The types that an instruction takes and gives, as one row of a table.

    Row("IAdd ISub", "ints <- ints shape=R width=R, ints shape=R width=R")

The result comes before the arrow, and then the operands, which the grammar names. Operands that are
absent or past the row's end are not checked, and `...` repeats the last. Each is a list of clauses:

    floats              Its type fits a pattern; see patterns.py. `_` fits anything.
    element:uints       So does a part of its type. A path has the steps element, scalar, 0 and 1.
                        What an untyped pointer points to passes every clause.
    =R                  It has the result's type. A, B, C... stand for the operands before it.
    scalar=A.element    These parts of the two types are the same.
    ~R                  They are the same, or may be after specialization.
    width=R             They have the same measure: the `width` of their scalars, their `count` of parts,
                        or their `shape` (vectors of one size, cooperative matrices of one size and use).
    in:Input/Output     It points into one of these storage classes.
    const  variable     It comes from a constant instruction, or from OpVariable.

What a row cannot say goes in its `then`, a rule that runs if the row holds.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.grammar import kind, op
from spirvane.grammar.enums import Capability, CooperativeMatrixUse, Decoration
from spirvane.grammar.lookup import CORE, InstructionSet, enumeration, spell
from spirvane.grammar.operands import ExtInst
from spirvane.ir.code import TYPE_OPERAND, Instruction
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.ir.types import Type
from spirvane.validator.checker import Checker
from spirvane.validator.faults import either
from spirvane.validator.patterns import is_cooperative_matrix, lanes_of, parse_pattern, scalar_of
from spirvane.validator.rulebook import InstructionRule, Rule, Rulebook

_FIRST_ARGUMENT: Final = 2  # Of an extended instruction, after its set and its number.

# Steps of a path. A member's step is its index.
_ELEMENT: Final = -1
_SCALAR: Final = -2
_STEPS: Final = {"element": _ELEMENT, "scalar": _SCALAR, "0": 0, "1": 1}

# What a relation compares.
_TYPE: Final = 0
_LIKENESS: Final = 1
_WIDTH: Final = 2
_COUNT: Final = 3
_SHAPE: Final = 4
_MEASURES: Final = {"width": _WIDTH, "count": _COUNT, "shape": _SHAPE}

# The operands of a cooperative matrix type.
SCOPE: Final = 1
ROWS: Final = 2
COLUMNS: Final = 3
USE: Final = 4


def matrix_parameter(cx: Checker, matrix: Type, index: int) -> int:
    """SCOPE, ROWS, COLUMNS or USE of a cooperative matrix, or NOT_CONSTANT."""
    operands = matrix.definition.operands
    return cx.integer_value(operands[index]) if index < len(operands) else NOT_CONSTANT


def may_be_equal(first: int, second: int) -> bool:
    return first == second or NOT_CONSTANT in (first, second)


def converts_matrices(opcode: int) -> bool:
    """Whether it may change the use of a cooperative matrix, and be decorated to transpose it."""
    return op.CONVERT_F_TO_U <= opcode <= op.F_CONVERT or opcode == op.COOPERATIVE_MATRIX_CONVERT_USE_EXT


def _may_change_use(cx: Checker, source: Type, result: Type) -> bool:
    goes_both_ways = cx.has_capability(Capability.COOPERATIVE_MATRIX_CONVERSIONS_EXT)
    if matrix_parameter(cx, source, USE) == CooperativeMatrixUse.MATRIX_ACCUMULATOR_KHR:
        return goes_both_ways or cx.has_capability(Capability.COOPERATIVE_MATRIX_CONVERSIONS_NV)
    return goes_both_ways and matrix_parameter(cx, result, USE) == CooperativeMatrixUse.MATRIX_ACCUMULATOR_KHR


def _same_shape(cx: Checker, found: Type, other: Type, user: Instruction) -> bool:
    if is_cooperative_matrix(found) or is_cooperative_matrix(other):
        if found.opcode != other.opcode:
            return False
        converts = converts_matrices(user.opcode)
        transposes = converts and cx.annotations.has(user.result_id, Decoration.COOPERATIVE_MATRIX_TRANSPOSE_EXT)
        for index in range(SCOPE, USE if converts and _may_change_use(cx, found, other) else USE + 1):
            facing = ROWS + COLUMNS - index if transposes and index in (ROWS, COLUMNS) else index
            if not may_be_equal(matrix_parameter(cx, found, index), matrix_parameter(cx, other, facing)):
                return False
        return True
    if lanes_of(found) == lanes_of(other):
        return True
    return found.opcode == other.opcode and not (found.count and other.count)


def _follow(found: Type, path: list[int]) -> Type:
    for step in path:
        found = found.element if step == _ELEMENT else scalar_of(found) if step == _SCALAR else found.child(step)
    return found


def _type_at(cx: Checker, instruction: Instruction, index: int) -> Type:
    return cx.result_type(instruction) if index == TYPE_OPERAND else cx.operand_type(instruction, index)


def _name_at(cx: Checker, instruction: Instruction, index: int, path: list[int]) -> str:
    """As "the result type" or "the column type of Matrix"."""
    name = "the result type" if index == TYPE_OPERAND else cx.operand_name(instruction, index)
    found = _type_at(cx, instruction, index)
    for step in path:
        inner = _follow(found, [step])
        if step >= 0:
            name = f"member {step} of {name}"
        elif inner is not found:
            part = "pointee" if found.is_pointer else "element" if found.is_array else "component"
            name = f"the {'column' if found.is_matrix and step == _ELEMENT else part} type of {name}"
        found = inner
    return name


class _Clause:
    def __init__(self, path: list[int]) -> None:
        self.path = path
        self.code = ""  # If not that of a wrong type.
        self.relies_on = 0  # A bit for each operand, above one for the result.

    def complaint(self, cx: Checker, instruction: Instruction, index: int, found: Type) -> str:
        """What follows "must", or nothing if the clause holds."""
        return ""


@final
class _Fits(_Clause):
    def __init__(self, path: list[int], pattern: str) -> None:
        super().__init__(path)
        self._pattern = parse_pattern(pattern)

    def complaint(self, cx: Checker, instruction: Instruction, index: int, found: Type) -> str:
        return "" if self._pattern.admits(found) else f"be {self._pattern}, found {found}"


@final
class _Relation(_Clause):
    def __init__(self, path: list[int], measure: int, other: int, other_path: list[int]) -> None:
        super().__init__(path)
        self.relies_on = 1 << (other + 1)
        self._measure = measure
        self._other = other
        self._other_path = other_path

    def complaint(self, cx: Checker, instruction: Instruction, index: int, found: Type) -> str:
        other = _follow(_type_at(cx, instruction, self._other), self._other_path)
        if found is other or self._holds(cx, instruction, found, other):
            return ""
        name = _name_at(cx, instruction, self._other, self._other_path)
        if self._measure == _WIDTH:
            return f"have {scalar_of(other).width}-bit components, like {name}, found {found}"
        if self._measure == _COUNT:
            parts = "columns" if found.is_matrix else "elements" if found.is_array else "components"
            return f"have {other.count} {parts} to match {name}, which is {other}, found {found}"
        if self._measure == _SHAPE:
            sameness = "scope, size and use" if is_cooperative_matrix(other) else "number of components"
            return f"have the same {sameness} as {name}, which is {other}, found {found}"
        return f"be {other}, like {name}, found {found}"

    def _holds(self, cx: Checker, instruction: Instruction, found: Type, other: Type) -> bool:
        if self._measure == _WIDTH:
            return scalar_of(found).width == scalar_of(other).width
        if self._measure == _COUNT:
            return found.count == other.count or not (found.count and other.count)
        if self._measure == _SHAPE:
            return _same_shape(cx, found, other, instruction)
        if self._measure == _LIKENESS and found.opcode == other.opcode and found.element is other.element:
            is_sized_by_ids = is_cooperative_matrix(found) or found.opcode == op.TYPE_VECTOR_ID_EXT
            return is_sized_by_ids and _same_shape(cx, found, other, instruction)
        return False


@final
class _PointsInto(_Clause):
    def __init__(self, names: list[str]) -> None:
        super().__init__([])
        self.code = "storage-class"
        self._names = names
        self._storage_classes = [enumeration(kind.STORAGE_CLASS).numbers()[name] for name in names]

    def complaint(self, cx: Checker, instruction: Instruction, index: int, found: Type) -> str:
        if found.storage_class in self._storage_classes:
            return ""
        shown = spell(kind.STORAGE_CLASS, found.storage_class) if found.is_pointer else str(found)
        return f"point into storage class {either(self._names)}, found {shown}"


@final
class _ComesFrom(_Clause):
    def __init__(self, is_constant: bool) -> None:
        super().__init__([])
        self.code = "operand-value"
        self._is_constant = is_constant

    def complaint(self, cx: Checker, instruction: Instruction, index: int, found: Type) -> str:
        definition = cx.definition(instruction.operands[index])
        if definition.info.is_constant if self._is_constant else definition.opcode == op.VARIABLE:
            return ""
        return f"be a {'constant' if self._is_constant else 'variable'}, found {definition.info.name}"


def _parse_clause(text: str, first: int) -> _Clause:
    if text in ("const", "variable"):
        return _ComesFrom(text == "const")
    own, relation, other = text.partition("~" if "~" in text else "=")
    if relation:
        steps = own.split(".") if own else []
        measure = _LIKENESS if relation == "~" else _TYPE
        if steps and steps[-1] in _MEASURES:
            measure = _MEASURES[steps.pop()]
        index = TYPE_OPERAND if other[0] == "R" else first + ord(other[0]) - ord("A")
        other_path = [_STEPS[step] for step in other.split(".")[1:]]
        return _Relation([_STEPS[step] for step in steps], measure, index, other_path)
    own, _, pattern = text.rpartition(":")
    if own == "in":
        return _PointsInto(pattern.split("/"))
    return _Fits([_STEPS[step] for step in own.split(".") if step], pattern)


def _parse_term(text: str, first: int) -> list[_Clause]:
    return [_parse_clause(clause, first) for clause in text.split() if clause not in ("_", "...")]


@final
class Row(Rule):
    def __init__(self, names: str, signature: str, then: InstructionRule | None = None) -> None:
        """`names` are those of instructions, without "Op". The signature is parsed when it is first needed."""
        self.names = names
        self.first = 0  # The operand that the signature starts at.
        self._signature = signature
        self._repeats = signature.endswith("...")
        self._then = then
        self._terms: list[list[_Clause]] = []  # The result's, and then each operand's.

    def terms(self) -> list[list[_Clause]]:
        if not self._terms:
            result, _, operands = self._signature.rpartition("<-")
            self._terms = [_parse_term(term, self.first) for term in [result, *operands.split(",")]]
        return self._terms

    def check(self, cx: Checker, instruction: Instruction) -> None:
        terms = self.terms()
        last = len(terms) - 1
        failed = int(not _check_term(cx, instruction, TYPE_OPERAND, terms[0], 0))
        count = len(instruction.operands) - self.first
        for position in range(count if self._repeats or count < last else last):
            index = self.first + position
            clauses = terms[position + 1 if position < last else last]
            if clauses and not _check_term(cx, instruction, index, clauses, failed):
                failed |= 2 << min(index, self.first + last)
        if not failed and self._then is not None:
            self._then(cx, instruction)


def _check_term(cx: Checker, instruction: Instruction, index: int, clauses: list[_Clause], failed: int) -> bool:
    found = _type_at(cx, instruction, index)
    for clause in clauses:
        if clause.relies_on & failed:
            return False
        if found.opcode == op.TYPE_UNTYPED_POINTER_KHR and clause.path:
            continue
        complaint = clause.complaint(cx, instruction, index, _follow(found, clause.path))
        if complaint:
            subject = f"{_name_at(cx, instruction, index, clause.path)} of {cx.operation_name(instruction)}"
            code = clause.code or ("result-type" if index == TYPE_OPERAND else "operand-type")
            fault = cx.error(code, instruction, f"{subject} must {complaint}")
            if index != TYPE_OPERAND:
                operand = instruction.operands[index]
                fault.note(cx.definition(operand), f"%{operand} is defined here")
            return False
    return True


def opcodes(names: str) -> list[int]:
    numbers = CORE.numbers()
    return [numbers[f"Op{name}"] for name in names.split()]


def register_rows(rules: Rulebook, rows: tuple[Row, ...]) -> None:
    for row in rows:
        rules.on(opcodes(row.names), row)


@final
class ExtendedTable:
    """The rows of one extended instruction set."""

    def __init__(self, rows: tuple[Row, ...]) -> None:
        self._rows = rows
        self._by_number: dict[int, Row] = {}
        for row in rows:
            row.first = _FIRST_ARGUMENT

    def check(self, cx: Checker, instruction: Instruction, imported: InstructionSet) -> None:
        if not self._by_number:
            numbers = imported.numbers()
            self._by_number = {numbers[name]: row for row in self._rows for name in row.names.split()}
        found = self._by_number.get(instruction.operands[ExtInst.INSTRUCTION])
        if found is not None:
            found.check(cx, instruction)
