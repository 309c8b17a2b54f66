"""The public function that adds Khronos's newer JSON grammars to the built-in one."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from spirvane.documents import parse_json
from spirvane.errors import UsageError
from spirvane.files import decode_text, read_file
from spirvane.grammar import kind, lookup
from spirvane.grammar.rows import BASIC_KINDS, EXTENDED_SETS, Json, Rows

_CORE_FILE = "spirv.core.grammar.json"
_SET_FILE = r"extinst\.(.+)\.grammar\.json"
_IMPORT_NAMES = {file: name for name, (file, _) in EXTENDED_SETS.items()}


def load_grammar(folder: str | os.PathLike[str]) -> None:
    """Learn the names and operands in a folder of JSON grammars, such as include/spirv/unified1 of SPIRV-Headers.

    It holds for the rest of the process. What is built in stays as it is, and what is added has no validation rules.
    Raises UsageError, and adds nothing, if a file is not a grammar.
    """
    if not isinstance(folder, str | os.PathLike):
        raise UsageError(f"the grammar folder must be a path, found {type(folder).__name__}")
    if os.path.abspath(folder) in lookup.LOADED_FOLDERS:
        return
    core_path, set_paths = _find_files(os.fspath(folder))
    core = _read(core_path) if core_path else {}
    kinds = BASIC_KINDS + [names.name for names in lookup.ENUMERATIONS]
    capabilities = lookup.enumeration(kind.CAPABILITY).numbers()
    enumerations: dict[str, tuple[bool, dict[int, str]]] = {}
    instructions: dict[str, dict[int, str]] = {}
    for name, path in {"": core_path, **set_paths}.items():
        sets = {name: _read(path)} if name else {}
        with _blaming(path):
            rows = Rows(core, sets, kinds, capabilities)
            kinds = rows.kinds
            instructions[name] = rows.instructions(sets.get(name, core))
            for title, declared in rows.enumerations.items():
                if title not in enumerations:
                    enumerations[title] = declared["category"] == "BitEnum", rows.enumerants(declared)
                    _check(enumerations[title][1], lookup.Enumeration(title, False, enumerations[title][1]), 32)
            _check(instructions[name], None, 16)
            if len(kinds) >= lookup.NO_KIND:
                raise ValueError(f"there may be at most {lookup.NO_KIND - 1} operand kinds")
    for number, title in enumerate(kinds):
        if title in enumerations:
            lookup.add_enumerants(number, title, *enumerations[title])
    for name, added in instructions.items():
        lookup.add_instructions(name, added)
    lookup.LOADED_FOLDERS.append(os.path.abspath(folder))


def _find_files(folder: str) -> tuple[str, dict[str, str]]:
    """The core grammar or "", and the others by import name. A file does not state that, so its own name stands in."""
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise UsageError(f"the grammar folder {folder} cannot be read: {error.strerror}") from None
    sets = {}
    for name in names:
        if match := re.fullmatch(_SET_FILE, name):
            usual = re.sub(r"^nonsemantic\.", "NonSemantic.", match[1])
            sets[_IMPORT_NAMES.get(match[1], usual)] = os.path.join(folder, name)
    if not sets and _CORE_FILE not in names:
        advice = "name include/spirv/unified1 of SPIRV-Headers"
        raise UsageError(f"{folder} has no {_CORE_FILE} and no extinst.NAME.grammar.json; {advice}")
    return os.path.join(folder, _CORE_FILE) if _CORE_FILE in names else "", sets


def _read(path: str) -> Json:
    with _blaming(path):
        grammar = parse_json(decode_text(read_file(path)))
        if not isinstance(grammar, dict) or grammar.keys().isdisjoint(["instructions", "operand_kinds"]):
            raise ValueError('expected an object with "instructions" or "operand_kinds"')
        return grammar


def _check(rows: dict[int, str], names: lookup.Enumeration | None, bits: int) -> None:
    """Rows are decoded on demand, so a fault in one would otherwise show in the middle of a job."""
    for number, row in rows.items():
        if not 0 <= number < 1 << bits:
            raise ValueError(f"the number of {row.partition('|')[0]} must fit in {bits} bits, found {number}")
        if names is None:
            lookup.Opcode(number, row)
        else:
            names.find(number)


@contextmanager
def _blaming(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except KeyError as error:
        raise UsageError(f"{path}: an entry lacks the key {error}") from None
    except (TypeError, AttributeError) as error:
        raise UsageError(f"{path}: a value has the wrong type: {error}") from None
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from None
