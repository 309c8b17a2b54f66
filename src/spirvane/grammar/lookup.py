"""Grammar entries as objects, decoded from tables.py the first time that each is asked for."""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import i64

from spirvane.grammar import kind, op, tables
from spirvane.grammar.environments import SPIRV_1_0, parse_version

NEVER: Final = 0xFFFFFFFF  # The version of what only an extension or a capability brings.
_SMALL: Final = 64
MAX_WORDS: Final = 0xFFFF  # In one instruction.

_TERMINATORS: Final = frozenset(
    (
        op.BRANCH, op.BRANCH_CONDITIONAL, op.SWITCH, op.RETURN, op.RETURN_VALUE, op.KILL, op.UNREACHABLE,
        op.TERMINATE_INVOCATION, op.IGNORE_INTERSECTION_KHR, op.TERMINATE_RAY_KHR, op.EMIT_MESH_TASKS_EXT,
        op.ABORT_KHR,
    )
)  # fmt: skip
_OF_MEMBERS: Final = (op.MEMBER_NAME, op.MEMBER_DECORATE, op.MEMBER_DECORATE_STRING, op.MEMBER_DECORATE_ID_EXT)
_WITH_TARGETS: Final = (op.NAME, op.DECORATE, op.DECORATE_ID, op.DECORATE_STRING, *_OF_MEMBERS)
NO_KIND: Final = 0xFF
LOADED_FOLDERS: Final[list[str]] = []  # Those whose grammars were added at run time.


@final
class Operand:
    """One operand of a signature. The two halves of a pair are an operand and its partner."""

    def __init__(self, operand_kind: int, quantifier: str, name: str, partner: Operand | None) -> None:
        self.kind = operand_kind
        self.is_required = not quantifier
        self.repeats = quantifier == "*"
        self.name = name
        self.partner = partner


def _parse_operands(text: str) -> list[Operand]:
    operands = []
    for item in text.split(";") if text else []:
        kinds, quantifier, name = item.split(":", 2)
        first, _, second = kinds.partition("+")
        partner = Operand(int(second), "", name, None) if second else None
        operands.append(Operand(int(first), quantifier, name, partner))
    return operands


class Entry:
    """What opcodes and enumerants share: names, operands, and what a module needs to use them."""

    def __init__(self, number: int, names: str, operands: str, needs: list[str]) -> None:
        self.number = number
        self.name = names.partition(" ")[0]
        self.operands = _parse_operands(operands)
        self.first_version = parse_version(needs[0]) if needs[0] else NEVER
        self.last_version = parse_version(needs[1]) if needs[1] else NEVER
        self.capabilities = [int(capability) for capability in needs[2].split()]  # Any one will do.
        self.extensions = needs[3].split()
        self.is_unknown = False  # No tool knows what it means: it is in no grammar, or only in a loaded one.
        self.is_universal = self.first_version == SPIRV_1_0 and self.last_version == NEVER and not self.capabilities


@final
class Enumerant(Entry):
    pass


@final
class Opcode(Entry):
    """A core or extended instruction. Its operands leave out the result and its type."""

    def __init__(self, number: int, row: str) -> None:
        fields = row.split("|")
        super().__init__(number, fields[0], fields[3], fields[4:])
        self.row = row
        self.category = fields[1]  # The grammar's class: "Arithmetic", "Image", "Non-Uniform"...
        self.has_type = "t" in fields[2]
        self.has_result = "r" in fields[2]
        self.is_type = self.has_result and self.name.startswith("OpType")
        self.is_spec_constant = self.has_result and self.name.startswith("OpSpecConstant")
        self.is_constant = self.is_spec_constant or (self.has_result and self.name.startswith("OpConstant"))
        is_core = self.name.startswith("Op")
        self.is_terminator = is_core and number in _TERMINATORS
        self.shapes_flow = self.is_terminator or (is_core and number in (op.SELECTION_MERGE, op.LOOP_MERGE))
        self.has_target = is_core and number in _WITH_TARGETS  # It names or decorates its first operand.
        self.has_member = is_core and number in _OF_MEMBERS
        self.is_annotation = self.has_target or (is_core and number in (op.GROUP_DECORATE, op.GROUP_MEMBER_DECORATE))

        # Most instructions hold only ids and one-word literals. Any count of operands from
        # `fewest_plain` to len(plain_kinds), in steps of `plain_step`, then needs no decoding.
        self.fewest_plain = sum(operand.is_required for operand in self.operands)
        self.plain_step = 1
        self.plain_kinds = b""
        self.next_kind = NO_KIND  # Of the operand after those.
        for operand in self.operands:
            kinds = [operand.kind] if operand.partner is None else [operand.kind, operand.partner.kind]
            if not all(one <= kind.LITERAL_INTEGER or one == kind.LITERAL_EXT_INST_INTEGER for one in kinds):
                self.next_kind = operand.kind
                break
            self.plain_step = len(kinds)
            self.plain_kinds += bytes(kinds) * (MAX_WORDS // len(kinds) if operand.repeats else 1)
        # Most others have one more operand that decides the rest: the kinds that were decoded for each small value of
        # an enumerant, or for each length of a literal.
        self.known_kinds: list[bytes | None] = [None] * (0 if self.next_kind == NO_KIND else _SMALL)


def _numbers_by_name(rows: dict[int, str]) -> dict[str, int]:
    return {name: number for number, row in rows.items() for name in row[: row.index("|")].split()}


def _merged(rows: dict[int, str], later: dict[int, str]) -> dict[int, str]:
    """An entry that is there only gains names."""
    merged = later | rows
    for number in rows.keys() & later.keys():
        names, _, rest = rows[number].partition("|")
        merged[number] = " ".join(dict.fromkeys(f"{names} {later[number].partition('|')[0]}".split())) + f"|{rest}"
    return merged


@final
class Enumeration:
    """An operand kind whose values have names. A mask's enumerants are its bits, and zero."""

    def __init__(self, name: str, is_mask: bool, rows: dict[int, str]) -> None:
        self.name = name
        self.is_mask = is_mask
        self._rows = self._built_in = rows
        self._decoded: dict[int, Enumerant] = {}
        self._small: list[Enumerant | None] = [None] * _SMALL  # The commonest of those again, found without hashing.
        self._numbers: dict[str, int] = {}

    def find(self, value: i64) -> Enumerant | None:
        found = self._small[value] if 0 <= value < _SMALL else self._decoded.get(value)
        if found is None and value in self._rows:
            fields = self._rows[value].split("|")
            found = self._decoded[value] = Enumerant(value, fields[0], fields[1], fields[2:])
            found.is_unknown = value not in self._built_in
            if value < _SMALL:
                self._small[value] = found
        return found

    def add(self, rows: dict[int, str]) -> None:
        self._rows = _merged(self._rows, rows)
        self._numbers = {}

    def has_parameters(self) -> bool:
        """Whether any enumerant brings operands, so that one which we do not know may too."""
        return any(row.split("|")[1] for row in self._rows.values())

    def parts(self, value: int) -> list[int]:
        """The values of the enumerants that a word holds, in the order of their parameters."""
        if not self.is_mask or value & (value - 1) == 0:
            return [value]
        return [1 << bit for bit in range(32) if value >> bit & 1]

    def spell(self, value: int) -> str:
        if self.is_mask and value & (value - 1):
            return "|".join([self.spell(part) for part in self.parts(value)])
        found = self.find(value)
        return str(value) if found is None else found.name

    def numbers(self) -> dict[str, int]:
        """Every name and alias, with its value."""
        if not self._numbers:
            self._numbers = _numbers_by_name(self._rows)
        return self._numbers


@final
class InstructionSet:
    """The core instructions, or one extended set."""

    def __init__(self, name: str, rows: dict[int, str]) -> None:
        self.name = name  # Without the version that follows some import names.
        self.is_glsl = name == "GLSL.std.450"
        self.is_non_semantic = name.startswith("NonSemantic.")
        self.is_debug_info = "DebugInfo" in name and "Graph" not in name
        self.is_unknown = not rows and not self.is_non_semantic
        self._rows = self._built_in = rows
        self._decoded: list[Opcode | None] = [None] * (max(rows, default=0) + 1)
        self._numbers: dict[str, int] = {}

    def find(self, number: i64) -> Opcode | None:
        if number >= len(self._decoded):
            return None
        found = self._decoded[number]
        if found is None and number in self._rows:
            found = self._decoded[number] = Opcode(number, self._rows[number])
            if number not in self._built_in and not self.is_non_semantic:
                found.is_unknown, found.category = True, ""  # A class would imply effects and rules.
        return found

    def add(self, rows: dict[int, str]) -> None:
        self._rows = _merged(self._rows, rows)
        self._decoded.extend([None] * (max(self._rows, default=0) + 1 - len(self._decoded)))
        self._numbers = {}

    def numbers(self) -> dict[str, int]:
        """Every name and alias, with its number."""
        if not self._numbers:
            self._numbers = _numbers_by_name(self._rows)
        return self._numbers


CORE: Final = InstructionSet("core", tables.INSTRUCTIONS)
NO_SET: Final = InstructionSet("", {})
_OTHER_NON_SEMANTIC_SET: Final = InstructionSet("NonSemantic.", {})
_EXTENDED_SETS: Final = {name: InstructionSet(name, rows) for name, rows in tables.EXTENDED_SETS.items()}
_LOADED_SETS: Final[dict[str, InstructionSet]] = {}  # By the name in their file's.
ENUMERATIONS: Final = [Enumeration(name, mask, rows) for name, mask, rows in tables.ENUMERATIONS.values()]

# Non-semantic instructions take only ids, so those that we do not know can still be read.
UNKNOWN_NON_SEMANTIC: Final = Opcode(
    0,
    f"Unknown||tr|{kind.ID_REF}::Set;{kind.LITERAL_EXT_INST_INTEGER}::Instruction;{kind.ID_REF}:*:Operand|1.0|||",
)
_UNKNOWN_WORDS: Final = f"{kind.UNKNOWN}:*:Word"
UNKNOWN_WORDS: Final = _parse_operands(_UNKNOWN_WORDS)  # All that is left of an instruction.
UNKNOWN_EXTENDED: Final = Opcode(
    0, f"Unknown||tr|{kind.ID_REF}::Set;{kind.LITERAL_EXT_INST_INTEGER}::Instruction;{_UNKNOWN_WORDS}|1.0|||"
)
_STAND_INS: Final[dict[tuple[int, str, bool, bool], Opcode]] = {}


def unknown_opcode(number: int, results: str = "", is_type: bool = False) -> Opcode:
    """The entry of an opcode that no grammar has. `results` is "", "r" or "tr", as in a row."""
    return _stand_in(number, f"OpUnknown||{results}|{_UNKNOWN_WORDS}|1.0|||", is_type, False)


def as_terminator(unknown: Opcode) -> Opcode:
    """No grammar says what ends a block, so only its place shows it."""
    return _stand_in(unknown.number, unknown.row, False, True)


def _stand_in(number: int, row: str, is_type: bool, is_terminator: bool) -> Opcode:
    key = (number, row, is_type, is_terminator)
    if key not in _STAND_INS:
        found = _STAND_INS[key] = Opcode(number, row)
        found.is_unknown, found.is_type, found.category = True, is_type, ""
        found.is_terminator = found.shapes_flow = is_terminator
    return _STAND_INS[key]


def add_enumerants(operand_kind: int, name: str, is_mask: bool, rows: dict[int, str]) -> None:
    """A new kind must be the next in number."""
    if operand_kind - kind.FIRST_ENUMERATION == len(ENUMERATIONS):
        ENUMERATIONS.append(Enumeration(name, is_mask, {}))
    enumeration(operand_kind).add(rows)


def add_instructions(set_name: str, rows: dict[int, str]) -> None:
    """To the core if the name is empty."""
    found = _EXTENDED_SETS.get(set_name) if set_name else CORE
    (found or _LOADED_SETS.setdefault(set_name.lower(), InstructionSet(set_name, {}))).add(rows)


def opcode_info(opcode: int) -> Opcode:
    """The entry of a core opcode that is known to exist."""
    found = CORE.find(opcode)
    assert found is not None, opcode
    return found


def opcode_table(opcodes_by_value: dict[int, list[int]], default: int = 0) -> bytes:
    """A small number for each opcode. For what is asked of every instruction, since a set or dict boxes its key."""
    table = bytearray([default]) * (1 << 16)
    for value, opcodes in opcodes_by_value.items():
        for opcode in opcodes:
            table[opcode] = value
    return bytes(table)


def enumeration(operand_kind: i64) -> Enumeration:
    return ENUMERATIONS[operand_kind - kind.FIRST_ENUMERATION]


def spell(operand_kind: int, value: int) -> str:
    """The name of an enumerant, as in `spell(kind.STORAGE_CLASS, 2)`."""
    return enumeration(operand_kind).spell(value)


def find_extended_set(import_name: str) -> InstructionSet:
    """The set that OpExtInstImport names, or NO_SET."""
    found = _EXTENDED_SETS.get(import_name)
    if found is not None:
        return found
    for name, candidate in _EXTENDED_SETS.items():
        if name.endswith(".") and import_name.startswith(name):
            return candidate
    for name, candidate in _LOADED_SETS.items():
        if f"{import_name.lower().replace('_', '-')}.".startswith(f"{name.replace('_', '-')}."):
            return candidate
    return _OTHER_NON_SEMANTIC_SET if import_name.startswith("NonSemantic.") else NO_SET
