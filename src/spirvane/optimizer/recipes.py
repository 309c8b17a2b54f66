"""The sequences of passes behind -O, -Os and --legalize-hlsl."""

from __future__ import annotations

from typing import Final, final


@final
class While:
    """Run the passes of `probes`. If any changed the module, run `body` and start again, `rounds` times at most."""

    def __init__(self, probes: str, body: str, rounds: int) -> None:
        self.probes = probes.split()
        self.body = body.split()
        self.rounds = rounds


@final
class Recipe:
    """A stage that is a string is flags, to run once in that order."""

    def __init__(self, summary: str, stages: list[str | While], is_frugal: bool = False) -> None:
        self.summary = summary
        self.is_frugal = is_frugal  # Whether it can do its job without inlining or unrolling everything.
        self.stages = [While(stage, "", 1) if isinstance(stage, str) else stage for stage in stages]


_PROMOTE: Final = "--promote-locals --simplify-instructions"


def _fold_control(unroll: str) -> While:
    """Each branch or loop that folds may make more indices constant."""
    return While(f"--eliminate-dead-branches {unroll}", f"--merge-blocks --simplify-instructions {_PROMOTE}", 6)


def _expose_values(inline: str, unroll: str) -> list[str | While]:
    """Get values out of calls and memory."""
    return [f"{inline} --private-to-local --merge-blocks {_PROMOTE}", _fold_control(unroll)]


_REDUCE: Final[list[str | While]] = [
    "--copy-propagate-arrays --combine-access-chains --redundancy-elimination",
    While("--eliminate-local-single-block", f"{_PROMOTE} --redundancy-elimination", 1),
    While("--vector-dce", "--simplify-instructions", 1),
    "--eliminate-dead-code",
    While("--if-conversion", "--simplify-instructions --redundancy-elimination --eliminate-dead-code", 1),
    "--eliminate-dead-branches --cfg-cleanup --eliminate-dead-globals",
]

RECIPES: Final = {
    "-O": Recipe("Optimize for speed", _expose_values("--inline", "--loop-unroll") + _REDUCE, is_frugal=True),
    "-Os": Recipe("Optimize for size", _expose_values("--inline=100", "--loop-unroll-short") + _REDUCE, is_frugal=True),
    "--legalize-hlsl": Recipe(
        "Make what an HLSL compiler emits legal for Vulkan",
        [
            "--wrap-opkill --inline-entry-points-opaque",  # What must be inlined gets the room for growth first.
            *_expose_values("--inline-entry-points-exhaustive --fix-storage-class", "--loop-unroll"),
            "--fix-storage-class --copy-propagate-arrays",
            While("--resolve-resources", f"--private-to-local {_PROMOTE}", 1),
            _fold_control("--fix-constant-offsets --loop-unroll"),
            While("--copy-propagate-arrays", _PROMOTE, 4),
            "--combine-access-chains --interpolate-fixup --vector-dce --reduce-load-size",
            "--eliminate-dead-code --fix-resource-operands",
            "--eliminate-dead-code-aggressive --legalize-descriptor-structs --legalize-multidim-array",
            "--fix-constant-offsets --place-interlocks",
            "--eliminate-dead-code-aggressive --remove-unused-interface-variables --fix-opextinst-opcodes",
        ],
    ),
}
