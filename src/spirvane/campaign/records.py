"""What passes between a campaign, its store and its workers. All of it is plain data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from spirvane.documents import check_fields
from spirvane.errors import UsageError

CRASH, WRONG_RESULT, INVALID_OUTPUT, TIMEOUT = KINDS = ("crash", "wrong-result", "invalid-output", "timeout")
# The outcomes that blame nobody.
PASSED = "passed"
REFUSED = "refused"  # The target, or our side of it, lacks a feature.
FLAKY = "flaky"  # It failed, but not in the same way twice.
INCONCLUSIVE = "inconclusive"  # Rounding may explain it, or the variant itself is at fault.

RUN, PROVE = JUDGES = ("run", "prove")  # Of a module that a tool has made.

OURS = "spirvane"  # The target under which the fuzzer's and the interpreter's own faults are listed.


@dataclass(frozen=True)
class Settings:
    """All that decides what a campaign finds, and so cannot change when it is resumed."""

    targets: tuple[str, ...] = ("self",)
    seed: int = 0
    target_env: str | None = None
    timeout: float = 20
    memory: int = 4096  # In MiB.
    tolerance: float = 1e-3
    exact: bool = False
    judge: str = RUN
    proof_timeout: float = 5

    @staticmethod
    def from_json(record: Any) -> Settings:
        if isinstance(record, dict):  # Version 1 may leave these out.
            record = {"judge": Settings.judge, "proof_timeout": Settings.proof_timeout, **record}
        check_fields(record, _SETTING_TYPES, "the settings")
        if record["judge"] not in JUDGES or not 0 < record["proof_timeout"] < 1e6:
            raise UsageError("the judge in the settings must be run or prove, with a time above 0")
        if not all(isinstance(target, str) for target in record["targets"]):
            raise UsageError("the targets in the settings must be text")
        return Settings(**{**record, "targets": tuple(record["targets"])})


_SETTING_TYPES: dict[str, Any] = {
    "targets": list,
    "seed": int,
    "target_env": str | None,
    "timeout": int | float,
    "memory": int,
    "tolerance": int | float,
    "exact": bool,
    "judge": str,
    "proof_timeout": int | float,
}


@dataclass(frozen=True)
class Subject:
    """A shader of the suite."""

    name: str
    binary: bytes
    inputs: str = ""  # The text of an inputs file that leaves nothing out.
    target_env: str = ""
    set_aside: str = ""  # Why it is not used.


@dataclass(frozen=True)
class Plan:
    """How to make one variant, and where to run it."""

    settings: Settings
    subject: Subject
    targets: tuple[str, ...]
    seed: int | None = None  # None stands for the original.
    donors: tuple[bytes, ...] = ()


@dataclass(frozen=True)
class Outcome:
    """Of one module on one target."""

    target: str
    kind: str
    signature: str = ""  # A wrong result has none until it is shrunk. A pass has the prover's verdict, if any.
    log: str = ""
    results: str = ""  # The text of a results file, if the target got that far.
    inputs: str = ""  # The text of an inputs file, if it fails on the prover's and not on the suite's.

    @property
    def is_failure(self) -> bool:
        return self.kind in KINDS

    def repeats(self, other: Outcome) -> bool:
        is_alike = self.target == other.target and self.kind == other.kind
        return is_alike and (self.kind == WRONG_RESULT or self.signature == other.signature)


@dataclass(frozen=True)
class Case:
    """A failure, shrunk."""

    outcome: Outcome
    binary: bytes
    transformations: str  # The text of a transformations file.
    length: int
    may_round: bool


@dataclass(frozen=True)
class Finding:
    """The smallest case of a group of failures that look like one bug."""

    case: Case
    subject: Subject
    variant: int  # Below 0 for an original.
    count: int
    first_seconds: float  # Into the campaign.
