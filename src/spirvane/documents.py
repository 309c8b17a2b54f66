"""Read JSON strictly. Most keys may be left out, so one that is mistyped would pass for a default."""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from spirvane.errors import UsageError
from spirvane.spelling import suggestion


def parse_json(text: str) -> Any:
    try:
        return json.loads(text.removeprefix("\ufeff"), object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"cannot be read as JSON: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key!r} is there twice")
        found[key] = value
    return found


def check_keys(keys: Iterable[object], known: Collection[str], place: str = "") -> None:
    """`place` names the object, as in "entry 2 of the binding map"."""
    for key in keys:
        if key not in known:
            advice = suggestion(str(key), known) or f"; use {', '.join(known)}"
            raise UsageError(f"the key {key!r:.60}{f' of {place}' if place else ''} is unknown{advice}")


def parse_record(text: str, known: Collection[str], version: int) -> dict[str, Any]:
    """An object with no keys but `known` and "version", which is checked if it is there, and removed."""
    record = parse_json(text)
    if not isinstance(record, dict):
        raise UsageError(f'expected a JSON object, such as {{"version": {version}, ...}}')
    if (found := record.pop("version", version)) != version:
        raise UsageError(f"the file has version {found!r:.60}, but this spirvane reads version {version}")
    check_keys(record, [*known, "version"])
    return record


def check_fields(record: Any, types: Mapping[str, Any], place: str) -> None:
    """For an object that must have exactly these keys, each with a value of its type."""
    if not isinstance(record, dict):
        raise UsageError(f"{place} must be an object")
    check_keys(record, types, place)
    for key, kind in types.items():
        if key not in record or not isinstance(record[key], kind):
            raise UsageError(f"the key {key!r} of {place} is {'of the wrong type' if key in record else 'missing'}")
