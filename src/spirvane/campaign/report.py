"""Gather what report.html shows."""

from __future__ import annotations

import base64
import contextlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from spirvane.campaign import records
from spirvane.campaign.folders import folder_name, reproduce_command
from spirvane.campaign.keeping import Keeper
from spirvane.campaign.records import Finding, Settings
from spirvane.campaign.store import Store
from spirvane.campaign.trial import trial_of
from spirvane.differ.api import diff
from spirvane.errors import SpirvError
from spirvane.formats.api import disassemble
from spirvane.fuzzer.api import load_transformations
from spirvane.workload.comparison import differences
from spirvane.workload.encoding import png_bytes
from spirvane.workload.results import RunResult, parse_result
from spirvane.workload.slots import describe_port, describe_slot

_COLUMNS = (records.PASSED, *records.KINDS, records.REFUSED, records.FLAKY, records.INCONCLUSIVE)


def write_report(keeper: Keeper, settings: Settings, store: Store, findings: list[Finding]) -> None:
    by_target: dict[str, list[dict[str, Any]]] = {}
    for finding in findings:
        by_target.setdefault(finding.case.outcome.target, []).append(_describe(keeper.folder, settings, finding))
    template = jinja2.Template(Path(__file__).with_name("report.html").read_text("utf-8"), autoescape=True)
    page = template.render(
        settings=settings,
        variants=store.variant_count(),
        seconds=max(store.seconds, 0.001),
        columns=_COLUMNS,
        tally=store.tally(),
        by_target=by_target,
        moments=sorted(finding.first_seconds for finding in findings),
        unused=store.unused(),
        ours=records.OURS,
    )
    keeper.write({"report.html": page.encode(errors="replace")})


def _describe(campaign: Path, settings: Settings, finding: Finding) -> dict[str, Any]:
    case, outcome = finding.case, finding.case.outcome
    shown: dict[str, Any] = {
        "outcome": outcome,
        "count": finding.count,
        "shader": finding.subject.name,
        "folder": folder_name(finding),
        "command": reproduce_command(campaign, settings, finding),
        "kinds": Counter(record.kind for record in load_transformations(case.transformations)),
    }
    with contextlib.suppress(SpirvError):  # A variant that is our own fault may not even be readable.
        shown["diff"] = diff(finding.subject.binary, case.binary, context=2).splitlines()
    if case.reduction:
        shown["reduced"] = disassemble(case.reduction.binary)
    if outcome.results:
        expected, tolerance = trial_of(settings, finding.subject).evidence(case)
        actual = parse_result(outcome.results)
        shown["wrong"] = list(differences(expected, actual, tolerance))
        shown["pictures"] = list(_pictures(expected, actual, max(tolerance, 0)))
    return shown


def _pictures(expected: RunResult, actual: RunResult, tolerance: float) -> Iterator[tuple[str, list[str]]]:
    """For each image that differs: as expected, as found, and the pixels that differ."""
    pairs = [(describe_port(port), each, actual.outputs.get(port)) for port, each in expected.outputs.items()]
    pairs += [(describe_slot(slot), each, actual.images.get(slot)) for slot, each in expected.images.items()]
    for name, wanted, found in pairs:
        if found is not None and wanted.ndim == 3 and wanted.shape == found.shape:
            is_wrong = ~np.isclose(np.ma.getdata(found), np.ma.getdata(wanted), tolerance, tolerance, True)
            marks = (is_wrong & ~np.ma.getmaskarray(wanted)).any(axis=2).astype(float)
            if marks.any():
                images = (wanted[..., :3], found[..., :3], marks)
                yield name, [base64.b64encode(png_bytes(image)).decode() for image in images]
