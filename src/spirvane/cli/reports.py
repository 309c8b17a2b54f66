"""The results of `val` and `lint` for other programs: our own JSON, and SARIF 2.1.0."""

import json
import os
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from urllib.parse import quote

from spirvane.cli.batch import Outcome
from spirvane.cli.main import describe, version_line
from spirvane.errors import CANNOT_JUDGE, CannotJudge, Diagnostic, InvalidModule
from spirvane.linter import codes as linter_codes
from spirvane.validator.codes import CODES

JSON_VERSION = 1
_MEANINGS = CODES | linter_codes.CODES

Checked = Outcome[list[Diagnostic]]  # The result of a valid file is its warnings.
Record = dict[str, object]


def write_report(style: str, outcomes: list[Checked]) -> str:
    report = _sarif(outcomes) if style == "sarif" else {"version": JSON_VERSION, "files": list(map(_file, outcomes))}
    return json.dumps(report, indent=2) + "\n"


def _errors(outcome: Checked) -> list[Diagnostic]:
    return [one for one in _diagnostics(outcome) if one.code != CANNOT_JUDGE]


def _unknowns(outcome: Checked) -> list[Diagnostic]:
    return [one for one in _diagnostics(outcome) if one.code == CANNOT_JUDGE]


def _diagnostics(outcome: Checked) -> list[Diagnostic]:
    return outcome.error.diagnostics if isinstance(outcome.error, InvalidModule | CannotJudge) else []


def _verdict(outcome: Checked) -> str:
    if outcome.error is None:
        return "valid"
    return "invalid" if _errors(outcome) else CANNOT_JUDGE if _unknowns(outcome) else "unreadable"


def _failure(outcome: Checked) -> str | None:
    """Why the file could not be checked at all."""
    return None if outcome.error is None or _diagnostics(outcome) else describe(outcome.error)


def _file(outcome: Checked) -> Record:
    return {
        "path": outcome.task.path,
        "valid": outcome.error is None,
        "verdict": _verdict(outcome),
        "errors": list(map(_diagnostic, _errors(outcome))),
        "warnings": list(map(_diagnostic, outcome.result or [])),
        "unknowns": list(map(_diagnostic, _unknowns(outcome))),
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
        # SARIF's own way to say that a tool had too little information to decide.
        results += [_result(outcome.task.path, unknown, "none") | {"kind": "open"} for unknown in _unknowns(outcome)]
    codes = sorted({str(result["ruleId"]) for result in results})
    texts = ("shortDescription", "fullDescription", "help")  # Code scanning wants all three.
    rules = [{"id": code, **{key: {"text": _MEANINGS.get(code, code)} for key in texts}} for code in codes]
    failures = [{"level": "error", "message": {"text": text}} for text in map(_failure, outcomes) if text]
    run = {
        "tool": {"driver": {"name": "spirvane", "fullName": version_line(), "rules": rules}},
        "invocations": [{"executionSuccessful": not failures, "toolExecutionNotifications": failures}],
        "results": results,
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(path: str, diagnostic: Diagnostic, level: str) -> Record:
    rule = f" [{diagnostic.vuid}]" if diagnostic.vuid else ""
    places = _places(path, diagnostic)
    related = [("the instruction" if diagnostic.line is None else "its source", place) for place in places[1:]]
    related = [(note.message, _places(path, note)[0]) for note in diagnostic.notes] + related
    return {
        "ruleId": diagnostic.code,
        "level": level,
        "message": {"text": diagnostic.message + rule},
        "locations": places[:1],
        "relatedLocations": [
            {"id": at, "message": {"text": text}, **place} for at, (text, place) in enumerate(related)
        ],
        "properties": {name: value for name in ("vuid", "source") if (value := getattr(diagnostic, name))},
    }


def _places(path: str, diagnostic: Diagnostic) -> list[Record]:
    """In the module and in the shader's source. Code scanning shows only the first, so that is one to edit."""
    region: Record = {"startLine": 1}  # Code scanning wants a line even of a binary.
    if diagnostic.line is not None:
        region = {"startLine": diagnostic.line, "startColumn": diagnostic.column or 1}
    elif diagnostic.offset is not None:
        region |= {"byteOffset": 4 * diagnostic.offset, "byteLength": 4 * (diagnostic.length or 0)}
    if diagnostic.excerpt:
        region["snippet"] = {"text": diagnostic.excerpt}
    places = [_place(Path(path), region)]
    file, _, line = (diagnostic.source or "").rpartition(":")
    if file and int(line):  # The module may come from any system.
        source = PureWindowsPath(file) if "\\" in file or file[1:3] == ":/" else PurePosixPath(file)
        places.insert(diagnostic.line is not None, _place(source, {"startLine": int(line)}))
    return places


def _place(path: PurePath, region: Record) -> Record:
    uri = quote(os.fsencode(path.as_posix()), "/:" if path.is_absolute() else "/")
    if path.is_absolute():
        uri = "file:" + ("" if uri.startswith("//") else "//" if uri.startswith("/") else "///") + uri
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}
