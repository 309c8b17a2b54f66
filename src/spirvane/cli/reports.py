"""The results of `spirvane val` for other programs: our own JSON, and SARIF 2.1.0."""

import json
import os
from pathlib import Path
from urllib.parse import quote

from spirvane.cli.batch import Outcome
from spirvane.cli.main import describe, version_line
from spirvane.errors import Diagnostic, InvalidModule
from spirvane.validator.codes import CODES

JSON_VERSION = 1

Checked = Outcome[list[Diagnostic]]  # The result of a valid file is its warnings.
Record = dict[str, object]


def write_report(style: str, outcomes: list[Checked]) -> str:
    report = _sarif(outcomes) if style == "sarif" else {"version": JSON_VERSION, "files": list(map(_file, outcomes))}
    return json.dumps(report, indent=2) + "\n"


def _errors(outcome: Checked) -> list[Diagnostic]:
    return outcome.error.diagnostics if isinstance(outcome.error, InvalidModule) else []


def _failure(outcome: Checked) -> str | None:
    """Why the file could not be checked at all."""
    return None if outcome.error is None or isinstance(outcome.error, InvalidModule) else describe(outcome.error)


def _file(outcome: Checked) -> Record:
    return {
        "path": outcome.task.path,
        "valid": outcome.error is None,
        "errors": list(map(_diagnostic, _errors(outcome))),
        "warnings": list(map(_diagnostic, outcome.result or [])),
        "failure": _failure(outcome),
    }


def _diagnostic(diagnostic: Diagnostic) -> Record:
    fields = ("code", "message", "vuid", "offset", "line", "column", "excerpt", "source")
    return {
        **{field: getattr(diagnostic, field) for field in fields},
        "notes": list(map(_diagnostic, diagnostic.notes)),
    }


def _sarif(outcomes: list[Checked]) -> Record:
    results = []
    for outcome in outcomes:
        results += [_result(outcome.task.path, error, "error") for error in _errors(outcome)]
        results += [_result(outcome.task.path, warning, "warning") for warning in outcome.result or []]
    codes = sorted({str(result["ruleId"]) for result in results})
    rules = [{"id": code, "shortDescription": {"text": CODES.get(code, code)}} for code in codes]
    failures = [{"level": "error", "message": {"text": text}} for text in map(_failure, outcomes) if text]
    run = {
        "tool": {"driver": {"name": "spirvane", "fullName": version_line(), "rules": rules}},
        "invocations": [{"executionSuccessful": not failures, "toolExecutionNotifications": failures}],
        "results": results,
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(path: str, diagnostic: Diagnostic, level: str) -> Record:
    rule = f" [{diagnostic.vuid}]" if diagnostic.vuid else ""
    notes = [
        {"id": number, "message": {"text": note.message}, **_location(path, note)}
        for number, note in enumerate(diagnostic.notes)
    ]
    return {
        "ruleId": diagnostic.code,
        "level": level,
        "message": {"text": diagnostic.message + rule},
        "locations": [_location(path, diagnostic)],
        "relatedLocations": notes,
        "properties": {name: value for name in ("vuid", "source") if (value := getattr(diagnostic, name))},
    }


def _location(path: str, diagnostic: Diagnostic) -> Record:
    uri = Path(path).as_uri() if os.path.isabs(path) else quote(os.fsencode(Path(path).as_posix()))
    place: Record = {"artifactLocation": {"uri": uri}}
    region: Record = {}
    if diagnostic.line is not None:
        region = {"startLine": diagnostic.line, "startColumn": diagnostic.column or 1}
    elif diagnostic.offset is not None:
        region = {"byteOffset": 4 * diagnostic.offset}
    if region:
        place["region"] = region | ({"snippet": {"text": diagnostic.excerpt}} if diagnostic.excerpt else {})
    return {"physicalLocation": place}
