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
    def __init__(self, summary: str, stages: list[str | While]) -> None:
        self.summary = summary
        self.stages = stages  # A string is flags, to run once in that order.


RECIPES: Final = {
    "-O": Recipe(
        "Optimize for speed",
        [
            "--inline --private-to-local --scalar-replacement=0 --ssa-rewrite",
            "--eliminate-dead-branches --loop-unroll --eliminate-dead-code-aggressive --cfg-cleanup",
        ],
    ),
}
