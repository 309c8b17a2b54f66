"""The transformations file, which is JSON with one record on each line, and the facts file."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable
from typing import Final

from spirvane.documents import check_keys, parse_json
from spirvane.errors import SpirvError, UsageError
from spirvane.fuzzer.catalog import KINDS
from spirvane.fuzzer.records import Fields, Transformation
from spirvane.fuzzer.uniforms import check_facts

FORMAT: Final = "spirvane-transformations"
VERSION: Final = 1
# What any kind of transformation calls a choice. One that is missing is taken as 0, so a mistyped one must be refused.
_CHOICES: Final = """
    access add argument array bare base block branch call callee case cases chain column columns condition control copy
    count declared distance donor falls first float form fresh function has_case index instruction kept kill lane lanes
    left length loop low merge nontemporal number offset operand operation order other parameter peel phi place pointer
    private result return reuse sample second selector side signed slot square start stride switch synonym taken trips
    type uniform user value values variable weight width workgroup
"""
_KEYS: Final = dict.fromkeys(["kind", *_CHOICES.split()])


def record_to_json(record: Transformation) -> dict[str, object]:
    """A field with one choice is written without its list."""
    return {"kind": record.kind, **{key: one[0] if len(one) == 1 else one for key, one in record.fields.items()}}


def record_from_json(entry: object) -> Transformation:
    if not isinstance(entry, dict) or not isinstance(entry.get("kind"), str):
        raise SpirvError(f'a transformation is damaged: expected an object with a "kind", found {entry!r:.60}')
    if entry["kind"] in KINDS:  # Another is refused when it is replayed.
        _check_keys(entry, _KEYS, f"a {entry['kind']} transformation")
    fields: Fields = {}
    for key, given in entry.items():
        choices = given if isinstance(given, list) else [given]
        if not all(type(choice) in (int, str) for choice in choices):
            raise SpirvError(f"a transformation is damaged: {key!r} must hold integers or strings, found {given!r:.60}")
        if key != "kind":
            fields[key] = choices.copy()
    return Transformation(entry["kind"], fields)


def write_records(records: Iterable[Transformation]) -> str:
    lines = ",".join([f"\n  {json.dumps(record_to_json(record))}" for record in records])
    return f'{{"format": "{FORMAT}", "version": {VERSION}, "transformations": [{lines}\n]}}\n'


def read_records(text: str) -> list[Transformation]:
    document = _parse(text, "transformations")
    if isinstance(document, dict) and _is_of_this_version(document):
        _check_keys(document, ("format", "version", "transformations"), "a transformations file")
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise SpirvError(f'this is not a transformations file of spirvane: it lacks "format": "{FORMAT}"')
    version, entries = document.get("version"), document.get("transformations")
    if type(version) is int and version > VERSION:
        raise SpirvError(f"the transformations file has version {version}, but this spirvane reads up to {VERSION}")
    if version != VERSION or not isinstance(entries, list):
        raise SpirvError('the transformations file is damaged: it needs a "version" and a list of "transformations"')
    return [record_from_json(entry) for entry in entries]


def _is_of_this_version(document: dict[str, object]) -> bool:
    """Though one of the two keys that say so may be mistyped."""
    return document.get("version", VERSION if document.get("format") == FORMAT else 0) == VERSION


def read_facts(text: str) -> list[object]:
    document = _parse(text, "facts")
    _check_keys(document if isinstance(document, dict) else (), ["fact"], "a facts file")
    entries = document.get("fact", []) if isinstance(document, dict) else None
    if not isinstance(entries, list):
        raise SpirvError('the facts file is damaged: expected an object that holds only a list called "fact"')
    check_facts(entries)
    return entries


def _parse(text: str, what: str) -> object:
    try:
        return parse_json(text)
    except UsageError as error:
        raise SpirvError(f"the {what} file is damaged: it {error}") from None


def _check_keys(keys: Iterable[object], known: Collection[str], place: str) -> None:
    """The file is damaged, which is no fault of the command line."""
    try:
        check_keys(keys, known, place)
    except UsageError as error:
        raise SpirvError(f"the file is damaged: {error}") from None
