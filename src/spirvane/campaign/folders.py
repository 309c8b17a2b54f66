"""Write findings.json and a folder for each finding, and read such a folder back."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from spirvane.campaign.amber import amber_script
from spirvane.campaign.keeping import Keeper
from spirvane.campaign.records import OURS, Finding, Outcome, Reduction, Settings, Subject
from spirvane.campaign.sequences import is_plain
from spirvane.campaign.subjects import standalone
from spirvane.campaign.targets import programs_among, target_flags
from spirvane.campaign.trial import trial_of
from spirvane.command_lines import join_command
from spirvane.documents import check_fields, parse_record
from spirvane.errors import SpirvError
from spirvane.files import confined, decode_text, read_file
from spirvane.formats.api import disassemble
from spirvane.formats.source import Source
from spirvane.fuzzer.api import load_transformations
from spirvane.fuzzer.storage import record_to_json
from spirvane.terminal import printable
from spirvane.workload.inputs import inputs_json, parse_inputs, read_inputs
from spirvane.workload.results import parse_result, result_json

VERSION = 1
_RECORD = "finding.json"
_SUITE_INPUTS = "suite.inputs.json"  # Where inputs.json has the prover's.
_RECORD_TYPES = {
    **dict.fromkeys(("kind", "target", "signature", "shader", "folder", "target_env"), str),
    "count": int,
    "may_round": bool,
    "is_refuted": bool,
    "passes": list,
    "settings": dict,
}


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


def targets_of(failure: Outcome, settings: Settings) -> tuple[str, ...]:
    """On which to run a finding again."""
    return settings.targets if failure.target == OURS else (failure.target,)


def reproduce_command(campaign: Path, settings: Settings, finding: Finding) -> str:
    targets = targets_of(finding.case.outcome, settings)
    named = target_flags(targets) if programs_among(targets) else []
    return join_command(["spirvane", "hunt", "--recheck", str(campaign / folder_name(finding)), *named])


def write_findings(keeper: Keeper, settings: Settings, findings: list[Finding]) -> None:
    entries = [_write_folder(keeper, settings, finding) for finding in findings]
    keeper.write({"findings.json": json.dumps(entries, indent=1) + "\n"})


def _write_folder(keeper: Keeper, settings: Settings, finding: Finding) -> dict[str, Any]:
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
    expected, tolerance = trial.evidence(case)
    files: dict[str, bytes | str] = {
        "original.spv": subject.binary,
        "variant.spv": case.binary,
        "transformations.json": case.transformations,
        "inputs.json": subject.inputs,
        "expected.json": result_json(expected),
        "log.txt": f"{outcome.log}\n",
        "reproduce.txt": f"{reproduce_command(keeper.folder, settings, finding)}\n",
        **({"actual.json": outcome.results} if outcome.results else {}),
    }
    if outcome.passes:
        record["passes"] = outcome.passes
    if case.reduction:
        files["reduced.spvasm"] = _reduced_text(case.reduction)
    if outcome.inputs:
        record["is_refuted"], files[_SUITE_INPUTS] = True, subject.inputs
    try:
        inputs = parse_inputs(outcome.inputs) if outcome.inputs else trial.inputs_for(case.binary)
        actual = parse_result(outcome.results) if outcome.results else None
        files["inputs.json"] = inputs_json(inputs)
        plain = inputs if outcome.inputs else trial.without_unread_levels(inputs)
        files["shader.amber"] = amber_script(case.binary, plain, expected, actual, max(tolerance, 0))
    except SpirvError:
        files["shader.amber"] = "#!amber\n# There is no script for this case: the variant cannot be run.\n"
    files[_RECORD] = json.dumps({**record, "settings": asdict(settings)}, indent=1) + "\n"
    keeper.write({f"{folder_name(finding)}/{name}": content for name, content in files.items()})
    return {**entry, "transformations": [record_to_json(each) for each in load_transformations(case.transformations)]}


def _reduced_text(reduction: Reduction) -> str:
    passes = f"; It fails with {printable(join_command(list(reduction.passes)))}\n" if reduction.passes else ""
    return disassemble(reduction.binary) + passes


def read_findings(folder: Path) -> list[StoredFinding]:
    """Of a campaign, or from one finding's own folder."""
    if (folder / _RECORD).exists():
        return [_read_folder(folder, folder)]
    if not (folder / "findings.json").exists():
        raise SpirvError(f"{folder} holds neither a campaign's findings.json nor a {_RECORD}")
    return [_read_folder(path.parent, folder) for path in sorted(folder.glob(f"findings/*/{_RECORD}"))]


def _read_folder(folder: Path, root: Path) -> StoredFinding:
    def read(name: str) -> bytes:
        return read_file(confined(folder / name, root))

    with Source(str(folder / _RECORD), b""):
        record = {"is_refuted": False, "passes": [], **parse_record(decode_text(read(_RECORD)), _RECORD_TYPES, VERSION)}
        check_fields(record, _RECORD_TYPES, "the finding")
        settings = Settings.from_json(record["settings"])
    passes = tuple(record["passes"]) if all(map(is_plain, record["passes"])) else ()
    original, variant, is_refuted = read("original.spv"), read("variant.spv"), record["is_refuted"]
    inputs = standalone(original, read_inputs(folder / (_SUITE_INPUTS if is_refuted else "inputs.json"), str(root)))
    witness = standalone(variant, read_inputs(folder / "inputs.json", str(root))) if is_refuted else ""
    subject = Subject(record["shader"], original, inputs, record["target_env"])
    failure = Outcome(record["target"], record["kind"], record["signature"], inputs=witness, passes=passes)
    return StoredFinding(folder, settings, subject, failure, variant, record["may_round"])
