"""The transformations file, which is JSON with one record on each line, and the facts file."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Final

from spirvane.errors import SpirvError
from spirvane.fuzzer.records import Fields, Transformation
from spirvane.fuzzer.uniforms import check_facts

FORMAT: Final = "spirvane-transformations"
VERSION: Final = 1


def record_to_json(record: Transformation) -> dict[str, object]:
    """A field with one choice is written without its list."""
    return {"kind": record.kind, **{key: one[0] if len(one) == 1 else one for key, one in record.fields.items()}}


def record_from_json(entry: object) -> Transformation:
    if not isinstance(entry, dict) or not isinstance(entry.get("kind"), str):
        raise SpirvError(f'a transformation is damaged: expected an object with a "kind", found {entry!r:.60}')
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
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise SpirvError(f'this is not a transformations file of spirvane: it lacks "format": "{FORMAT}"')
    version, entries = document.get("version"), document.get("transformations")
    if type(version) is int and version > VERSION:
        raise SpirvError(f"the transformations file has version {version}, but this spirvane reads up to {VERSION}")
    if version != VERSION or not isinstance(entries, list):
        raise SpirvError('the transformations file is damaged: it needs a "version" and a list of "transformations"')
    return [record_from_json(entry) for entry in entries]


def read_facts(text: str) -> list[object]:
    document = _parse(text, "facts")
    entries = document.get("fact", []) if isinstance(document, dict) and set(document) <= {"fact"} else None
    if not isinstance(entries, list):
        raise SpirvError('the facts file is damaged: expected an object that holds only a list called "fact"')
    check_facts(entries)
    return entries


def _parse(text: str, what: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise SpirvError(f"the {what} file is damaged: it is not JSON: {error}") from None
