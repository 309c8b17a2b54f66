"""The instruction that defines each id, and the kinds of operands, which depend on definitions."""

from __future__ import annotations

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64

from spirvane.grammar import kind, op
from spirvane.grammar.lookup import (
    CORE,
    NO_SET,
    UNKNOWN_EXTENDED,
    UNKNOWN_NON_SEMANTIC,
    UNKNOWN_WORDS,
    Enumeration,
    InstructionSet,
    Opcode,
    Operand,
    enumeration,
    find_extended_set,
)
from spirvane.grammar.operands import ExtInst, ExtInstImport, Switch, TypeInt
from spirvane.ir.code import NO_INSTRUCTION, Instruction
from spirvane.ir.strings import string_end

ID_LIMIT: Final = 1 << 23  # Twice the specification's. It caps the tables that ids index.


class Malformed(Exception):
    """Words that do not fit their instruction's signature. The arguments are a code and a message."""


class Declarer:
    """What types and constants need of their module."""

    def intern(self, opcode: int, type_id: int, operands: list[int]) -> int:
        raise AssertionError("Module has it")


@final
class Definitions:
    def __init__(self, expected_bound: int = 0) -> None:
        self._instructions = [NO_INSTRUCTION] * expected_bound
        self._sets: dict[int, InstructionSet] = {}
        self._last_import = 0  # Extended instructions come in runs of one set.
        self._last_set = NO_SET
        self.has_unknowns = False  # Whether anything was met that the built-in grammar lacks.

    def get(self, result_id: i64) -> Instruction:
        return self._instructions[result_id] if result_id < len(self._instructions) else NO_INSTRUCTION

    def add(self, instruction: Instruction) -> None:
        result_id: i64 = instruction.result_id
        if result_id >= len(self._instructions):
            self._instructions.extend([NO_INSTRUCTION] * (result_id + 64 - len(self._instructions)))
        self._instructions[result_id] = instruction
        if instruction.opcode == op.EXT_INST_IMPORT:
            self._sets[result_id] = find_extended_set(instruction.string(ExtInstImport.NAME))
            self._last_import = 0
            self.has_unknowns = self.has_unknowns or self._sets[result_id].is_unknown

    def remove(self, instruction: Instruction) -> None:
        self._instructions[instruction.result_id] = NO_INSTRUCTION
        if instruction.opcode == op.EXT_INST_IMPORT:
            del self._sets[instruction.result_id]
            self._last_import = 0

    def imported_set(self, import_id: int) -> InstructionSet:
        if import_id != self._last_import or not import_id:
            self._last_import, self._last_set = import_id, self._sets.get(import_id, NO_SET)
        return self._last_set

    def extended_info(self, import_id: int, number: int) -> Opcode:
        imported = self.imported_set(import_id)
        found = imported.find(number)
        if found is not None:
            return found
        if imported.is_non_semantic:
            return UNKNOWN_NON_SEMANTIC
        if import_id not in self._sets:
            raise Malformed("extended-set", f"%{import_id} is not the import of an instruction set")
        self.has_unknowns = True
        return UNKNOWN_EXTENDED

    def number_type(self, info: Opcode, type_id: int, operands: list[int]) -> Instruction:
        """The OpTypeInt or OpTypeFloat of a constant's value, or of a switch's cases."""
        if info.number == op.SWITCH:
            found = self.get(self.get(operands[Switch.SELECTOR]).type_id)
            if found.opcode != op.TYPE_INT:
                raise Malformed("literal-type", f"the selector %{operands[Switch.SELECTOR]} must be an integer scalar")
            return found
        found = self.get(type_id)
        if found.opcode not in (op.TYPE_INT, op.TYPE_FLOAT):
            raise Malformed("literal-type", f"%{type_id} must be an integer or float type, declared earlier")
        return found

    def classify(self, info: Opcode, type_id: int, operands: list[int]) -> bytes:
        """The operand kind of each word. The result may be longer than `operands`."""
        count: i64 = len(operands)
        if is_extended(info.number) and count >= 2:
            signature = self.extended_info(operands[ExtInst.SET], operands[ExtInst.INSTRUCTION])
        else:
            signature = info
        plain: i64 = len(signature.plain_kinds)
        spare: i64 = count - signature.fewest_plain
        if spare >= 0 and count <= plain and not spare & (signature.plain_step - 1):
            return signature.plain_kinds
        key = self._deciding_number(signature, type_id, operands) if plain < count else -1
        if not 0 <= key < len(signature.known_kinds):
            return self._decode(info, signature, type_id, operands)
        kinds = signature.known_kinds[key]
        if kinds is None or len(kinds) != count:
            kinds = self._decode(info, signature, type_id, operands)
            # The next module must decode what is unknown again, or it would not notice.
            if _is_plain_after(kinds, plain) and not self.has_unknowns:
                signature.known_kinds[key] = kinds
        return kinds

    def _deciding_number(self, signature: Opcode, type_id: int, operands: list[int]) -> i64:
        """The value of the first operand that is not plain, or for a literal its length. Negative if in doubt."""
        at = len(signature.plain_kinds)
        if signature.next_kind == kind.LITERAL_STRING:
            return string_end(operands, at)
        if signature.next_kind != kind.LITERAL_CONTEXT_DEPENDENT_NUMBER:
            return operands[at]
        declaration = self.get(type_id)
        is_number = declaration.opcode in (op.TYPE_INT, op.TYPE_FLOAT)
        return (declaration.operands[TypeInt.WIDTH] + 31) >> 5 if is_number else -1

    def _decode(self, info: Opcode, signature: Opcode, type_id: int, operands: list[int]) -> bytes:
        kinds = BytesWriter()
        expected = Expectations()
        expected.start(signature)
        at = 0
        while at < len(operands):
            operand = expected.take()
            if self.has_unknowns and (operand is None or self._has_unknown_width(operand, info, type_id, operands)):
                # A new capability may also give a known instruction more operands.
                return kinds.getvalue() + bytes([kind.UNKNOWN]) * (len(operands) - at)
            if operand is None:
                raise Malformed("operand-count", f"{signature.name} has {len(operands) - at} word(s) too many")
            end = at + 1
            if operand.kind == kind.LITERAL_STRING:
                end = string_end(operands, at)
                if end < 0:
                    raise Malformed("operand-count", f"{operand.name} of {signature.name} has no null at its end")
            elif operand.kind == kind.LITERAL_CONTEXT_DEPENDENT_NUMBER:
                end = at + max(1, (self.number_type(info, type_id, operands).operands[TypeInt.WIDTH] + 31) // 32)
                if end > len(operands):
                    raise Malformed("operand-count", f"{operand.name} of {signature.name} is shorter than its type")
            else:
                expected.follow(operand.kind, operands[at])
                if expected.has_unknowns:
                    self.has_unknowns = True
            kinds.append(operand.kind)
            for _ in range(at + 1, end):
                kinds.append(kind.CONTINUATION)
            at = end
        missing = expected.missing()
        if missing is not None:
            raise Malformed("operand-count", f"{signature.name} lacks its operand {missing.name}")
        return kinds.getvalue()

    def _has_unknown_width(self, operand: Operand, info: Opcode, type_id: int, operands: list[int]) -> bool:
        if operand.kind != kind.LITERAL_CONTEXT_DEPENDENT_NUMBER:
            return False
        source = self.get(operands[Switch.SELECTOR] if info.number == op.SWITCH else type_id)
        return self.get(source.type_id).info.is_unknown if source.type_id else source.info.is_unknown


def _is_plain_after(kinds: bytes, deciding: i64) -> bool:
    """Whether any words at all would do for the later operands."""
    for index in range(deciding + 1, len(kinds)):
        if kinds[index] > kind.LITERAL_INTEGER and kinds[index] != kind.CONTINUATION:
            return False
    return True


def is_extended(opcode: int) -> bool:
    return opcode in (op.EXT_INST, op.EXT_INST_WITH_FORWARD_REFS_KHR)


@final
class Expectations:
    """The operands that may still come. Enumerants add their parameters as they are met."""

    def __init__(self) -> None:
        self._operands: list[Operand] = []
        self._index = 0
        self._inserted: list[Operand] = []  # A stack of those that come before `_index`.
        self._depth = 0  # The stack's list never shrinks, so that it is allocated only once.
        self.has_unknowns = False

    def start(self, signature: Opcode) -> None:
        self._operands = signature.operands
        self._index = self._depth = 0

    def push(self, operands: list[Operand]) -> None:
        for operand in reversed(operands):
            self._push_one(operand)

    def _push_one(self, operand: Operand) -> None:
        if self._depth == len(self._inserted):
            self._inserted.append(operand)
        else:
            self._inserted[self._depth] = operand
        self._depth += 1

    def take(self) -> Operand | None:
        operand = self._peek()
        if operand is None:
            return None
        if not operand.repeats:
            if self._depth:
                self._depth -= 1
            else:
                self._index += 1
        if operand.partner is not None:
            self._push_one(operand.partner)
        return operand

    def missing(self) -> Operand | None:
        """The next operand, if the instruction cannot end without it."""
        operand = self._peek()
        return operand if operand is not None and operand.is_required else None

    def _peek(self) -> Operand | None:
        if self._depth:
            return self._inserted[self._depth - 1]
        return self._operands[self._index] if self._index < len(self._operands) else None

    def follow(self, operand_kind: int, word: int) -> None:
        """Expect whatever this value of the operand just taken brings with it."""
        if operand_kind >= kind.FIRST_ENUMERATION:
            names = enumeration(operand_kind)
            if not names.is_mask:
                self._follow_enumerant(names, word)
            elif word:
                for part in reversed(names.parts(word)):
                    self._follow_enumerant(names, part)
        elif operand_kind == kind.LITERAL_SPEC_CONSTANT_OP_INTEGER:
            inner = CORE.find(word)
            if inner is not None and not inner.has_type:
                raise Malformed("unknown-opcode", f"opcode {word} is not an operation with a result")
            self.has_unknowns = self.has_unknowns or inner is None or inner.is_unknown
            self.push(UNKNOWN_WORDS if inner is None else inner.operands)

    def _follow_enumerant(self, names: Enumeration, value: int) -> None:
        enumerant = names.find(value)
        if enumerant is None or enumerant.is_unknown:
            self.has_unknowns = True
        if enumerant is not None:
            self.push(enumerant.operands)
        elif names.has_parameters() or (names.is_mask and self.missing() is None):
            self.push(UNKNOWN_WORDS)
