"""Turn Python's arguments into the operands of any instruction, as the grammar describes them."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce

from spirvane.authoring.types import Type, Types, bits_of, whole_number
from spirvane.authoring.values import Value, as_value
from spirvane.edit.preamble import require_import
from spirvane.errors import UsageError
from spirvane.grammar import kind, op
from spirvane.grammar.lookup import CORE, Opcode, Operand, enumeration, find_extended_set, opcode_info
from spirvane.ir.code import NO_ID
from spirvane.ir.definitions import Expectations
from spirvane.ir.strings import string_words
from spirvane.spelling import suggestion

_NAMED_BY_CONSTANTS = {kind.ID_SCOPE: kind.SCOPE, kind.ID_MEMORY_SEMANTICS: kind.MEMORY_SEMANTICS}
# The Builder writes these itself, since each has its place in a module.
_STRUCTURAL = ("Control-Flow", "Function", "Debug", "Annotation", "Extension", "Mode-Setting", "Constant-Creation")


def enumerant(operand_kind: int, given: object) -> int:
    """From its name, or for a mask from several with | between them."""
    names = enumeration(operand_kind)
    if not isinstance(given, str):
        raise UsageError(f"a {names.name} is given by its name, found {given!r:.60}")
    parts = [part.strip() for part in given.split("|")] if names.is_mask else [given]
    for part in parts:
        if part not in names.numbers():
            raise UsageError(f"no {names.name} is called {part!r}{suggestion(part, names.numbers())}")
    return reduce(operator.or_, [names.numbers()[part] for part in parts])


def encode(types: Types, signature: Opcode, given: Sequence[object], skipped: int = 0) -> list[int]:
    """The words of all operands but the first `skipped`."""
    words: list[int] = []
    expected = Expectations()
    expected.start(signature)
    for _ in range(skipped):
        expected.take()
    for position, each in enumerate(given):
        operand = expected.take()
        if operand is None:
            raise UsageError(f"{signature.name} takes {position} operand(s) here, found {len(given)}")
        words += _words(types, operand, each, f"{operand.name or 'an operand'} of {signature.name}")
        expected.follow(operand.kind, words[-1])
    if (missing := expected.missing()) is not None:
        raise UsageError(f"{signature.name} lacks its operand {missing.name}")
    return words


def _words(types: Types, operand: Operand, given: object, role: str) -> list[int]:
    if isinstance(given, str) and "\0" in given:
        raise UsageError(f"{role} cannot hold a null character")
    if operand.kind in _NAMED_BY_CONSTANTS and isinstance(given, str):
        return [types.index(enumerant(_NAMED_BY_CONSTANTS[operand.kind], given))]
    if operand.kind <= kind.LAST_ID and isinstance(given, str | Type):
        return [types.code.string(given) if isinstance(given, str) else types.own(given, role).id]
    if operand.kind <= kind.LAST_ID:
        return [as_value(types, given, role)._id]
    if operand.kind >= kind.FIRST_ENUMERATION:
        return [enumerant(operand.kind, given)]
    if operand.kind == kind.LITERAL_STRING:
        if not isinstance(given, str):
            raise UsageError(f"{role} must be text, found {given!r:.60}")
        return string_words(given)
    return [bits_of(given, types.f32, role) if operand.kind == kind.LITERAL_FLOAT else whole_number(given, role)]


def emit(types: Types, name: str, given: Sequence[object], set_name: str | None = None) -> Value | None:
    """If the instruction has a result, its type comes first."""
    code, instructions = types.code, CORE if set_name is None else find_extended_set(set_name)
    numbers = instructions.numbers()
    if name not in numbers:
        raise UsageError(f"{set_name or 'SPIR-V'} has no instruction called {name!r}{suggestion(str(name), numbers)}")
    signature = instructions.find(numbers[name])
    assert signature is not None
    info = signature if set_name is None else opcode_info(op.EXT_INST)
    is_structural = info.category in _STRUCTURAL and not name.startswith("OpDemote")
    if set_name is None and (is_structural or info.has_result != info.has_type or "Variable" in name):
        raise UsageError(f"{name} cannot be emitted: the Builder's own methods write the structure of a module")
    result: Type | None = None
    if info.has_type:
        result, given = types.own(given[0] if given else None, f"the first argument after {name}"), given[1:]
    words = encode(types, signature, given, 0 if set_name is None else 2)
    if set_name is not None:
        code.check_open()
        words = [_imported(types, set_name), signature.number, *words]
    value = code.add(info.number, NO_ID if result is None else result.id, words)
    return None if result is None else Value(result, value)


def _imported(types: Types, set_name: str) -> int:
    code = types.code
    imported = require_import(code.module, set_name)
    code.checking.check(code.module.definition(imported))
    return imported
