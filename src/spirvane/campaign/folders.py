"""Write findings.json and a folder for each finding, and read such a folder back."""

from __future__ import annotations

import hashlib
import json
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from spirvane.campaign.amber import amber_script
from spirvane.campaign.records import Finding, Outcome, Settings, Subject
from spirvane.campaign.trial import trial_of
from spirvane.errors import SpirvError
from spirvane.files import decode_text, read_file, write_file
from spirvane.fuzzer.api import load_transformations
from spirvane.fuzzer.storage import record_to_json
from spirvane.interpreter.storage import inputs_json, parse_result, result_json

VERSION = 1
_RECORD = "finding.json"


class StoredFinding(NamedTuple):
    folder: Path
    settings: Settings
    subject: Subject
    failure: Outcome
    binary: bytes
    may_round: bool


def folder_name(finding: Finding) -> str:
    """It stays the same as a campaign goes on."""
    outcome = finding.case.outcome
    return (
        f"findings/{outcome.kind}-{hashlib.sha256(ascii((outcome.target, outcome.signature)).encode()).hexdigest()[:8]}"
    )


def reproduce_command(campaign: Path, finding: Finding) -> str:
    return shlex.join(["spirvane", "hunt", "--recheck", str(campaign / folder_name(finding))])


def write_findings(campaign: Path, settings: Settings, findings: list[Finding]) -> None:
    entries = [_write_folder(campaign, settings, finding) for finding in findings]
    write_file(campaign / "findings.json", json.dumps(entries, indent=1) + "\n")


def _write_folder(campaign: Path, settings: Settings, finding: Finding) -> dict[str, Any]:
    case, outcome, subject = finding.case, finding.case.outcome, finding.subject
    entry = {
        "kind": outcome.kind,
        "target": outcome.target,
        "signature": outcome.signature,
        "count": finding.count,
        "shader": subject.name,
        "folder": folder_name(finding),
    }
    record = {"version": VERSION, **entry, "target_env": subject.target_env, "may_round": case.may_round}
    trial = trial_of(settings, subject)
    files: dict[str, bytes | str] = {
        "original.spv": subject.binary,
        "variant.spv": case.binary,
        "transformations.json": case.transformations,
        "inputs.json": subject.inputs,
        "expected.json": result_json(trial.expected),
        "log.txt": f"{outcome.log}\n",
        "reproduce.txt": f"{reproduce_command(campaign, finding)}\n",
        **({"actual.json": outcome.results} if outcome.results else {}),
    }
    try:
        inputs, actual = trial.inputs_for(case.binary), parse_result(outcome.results) if outcome.results else None
        files["inputs.json"] = inputs_json(inputs)
        files["shader.amber"] = amber_script(
            case.binary, inputs, trial.expected, actual, trial.tolerance(case.may_round)
        )
    except SpirvError:
        files["shader.amber"] = "#!amber\n# There is no script for this case: the variant cannot be run.\n"
    files[_RECORD] = json.dumps({**record, "settings": asdict(settings)}, indent=1) + "\n"
    folder = campaign / folder_name(finding)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        write_file(folder / name, content)
    return {**entry, "transformations": [record_to_json(each) for each in load_transformations(case.transformations)]}


def read_findings(folder: Path) -> list[StoredFinding]:
    """Of a campaign, or from one finding's own folder."""
    if (folder / _RECORD).exists():
        return [_read_folder(folder)]
    if not (folder / "findings.json").exists():
        raise SpirvError(f"{folder} holds neither a campaign's findings.json nor a {_RECORD}")
    return [_read_folder(path.parent) for path in sorted(folder.glob(f"findings/*/{_RECORD}"))]


def _read_folder(folder: Path) -> StoredFinding:
    try:
        record = json.loads(decode_text(read_file(folder / _RECORD)))
        if record["version"] > VERSION:
            raise ValueError(f"it has version {record['version']}, but this spirvane reads up to {VERSION}")
        inputs = decode_text(read_file(folder / "inputs.json"))
        return StoredFinding(
            folder,
            Settings.from_json(record["settings"]),
            Subject(record["shader"], read_file(folder / "original.spv"), inputs, record["target_env"]),
            Outcome(record["target"], record["kind"], record["signature"]),
            read_file(folder / "variant.spv"),
            record["may_round"],
        )
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise SpirvError(f"cannot read {folder / _RECORD}: {problem}") from None
