"""What passes between a campaign, its store and its workers. All of it is plain data."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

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

Passes = tuple[str, ...]  # An optimizer's flags.
Group = tuple[str, str, str]  # A target, a kind and a signature.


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


class Recipe(NamedTuple):
    """What steering chose for one variant."""

    shader: int
    length: int | None = None  # In transformations. None leaves it to the fuzzer.
    favored: tuple[str, ...] = ()  # Kinds of transformation.


@dataclass(frozen=True)
class Plan:
    """How to make one variant, and where to run it."""

    settings: Settings
    subject: Subject
    targets: tuple[str, ...]
    seed: int | None = None  # None stands for the original.
    donors: tuple[bytes, ...] = ()
    recipe: Recipe = Recipe(0)  # noqa: RUF009


@dataclass(frozen=True)
class Outcome:
    """Of one module on one target."""

    target: str
    kind: str
    signature: str = ""  # A wrong result has only its pass until it is shrunk. A pass has the prover's verdict, if any.
    log: str = ""
    results: str = ""  # The text of a results file, if the target got that far.
    inputs: str = ""  # The text of an inputs file, if it fails on the prover's and not on the suite's.
    passes: Passes = ()  # Those that ran, if the target has any. Once a failure is confirmed, the last is to blame.
    subgroup_size: int = 0  # The target's, if the reference was run with that and not with the suite's.

    @property
    def is_failure(self) -> bool:
        return self.kind in KINDS

    @property
    def group(self) -> Group:
        return self.target, self.kind, self.signature

    @property
    def last_pass(self) -> str:
        return self.passes[-1].partition("=")[0] if self.passes else ""

    def signed(self, symptom: str) -> Outcome:
        """With a signature of the last pass and the symptom."""
        return replace(self, signature=": ".join(filter(None, (self.last_pass, symptom))))

    def repeats(self, other: Outcome) -> bool:
        first, second = (each.signature.removeprefix(each.last_pass).removeprefix(": ") for each in (self, other))
        is_alike = self.target == other.target and self.kind == other.kind
        is_same_pass = self.last_pass == other.last_pass or not (self.passes and other.passes)
        return is_alike and is_same_pass and (self.kind == WRONG_RESULT or first == second)


class Reduction(NamedTuple):
    """A small module that fails as a case does, though it computes something else."""

    binary: bytes
    passes: Passes


@dataclass(frozen=True)
class Case:
    """A failure, shrunk."""

    outcome: Outcome
    binary: bytes
    transformations: str  # The text of a transformations file.
    length: int
    may_round: bool
    reduction: Reduction | None = None


@dataclass(frozen=True)
class Finding:
    """The smallest case of a group of failures that look like one bug."""

    case: Case
    subject: Subject
    variant: int  # Below 0 for an original.
    count: int
    first_seconds: float  # Into the campaign.
