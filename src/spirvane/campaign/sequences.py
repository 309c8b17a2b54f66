"""Sequences of passes for the optimizers under test: random ones, and those behind -O and -Os."""

from __future__ import annotations

import random
import re
from collections.abc import Sequence

from spirvane.campaign.records import Passes
from spirvane.optimizer.recipes import RECIPES
from spirvane.optimizer.table import PASSES

_LENGTHS = (2, 16)
# Each keeps what a shader computes from the same inputs. A pass that needs another before it comes with that one.
SPIRV_OPT_PASSES = [
    tuple(f"--{name}" for name in row.split(","))
    for row in """
    canonicalize-ids ccp cfg-cleanup code-sink combine-access-chains compact-ids convert-local-access-chains
    copy-propagate-arrays eliminate-dead-branches eliminate-dead-code-aggressive eliminate-dead-const
    eliminate-dead-functions eliminate-dead-inserts eliminate-dead-members eliminate-dead-variables
    eliminate-local-single-block eliminate-local-single-store fix-func-call-param fix-storage-class if-conversion
    inline-entry-points-exhaustive local-redundancy-elimination loop-fission=4 loop-fusion=100
    loop-invariant-code-motion loop-peeling loop-unroll loop-unroll-partial=2 loop-unroll-partial=3 loop-unswitch
    merge-blocks eliminate-dead-branches,merge-return private-to-local reduce-load-size redundancy-elimination
    remove-duplicates scalar-replacement=0 simplify-instructions ssa-rewrite strength-reduction trim-capabilities
    unify-const vector-dce workaround-1209 wrap-opkill
    """.split()  # noqa: SIM905
]
# After these, the suite's inputs may no longer fit.
_OWN_LEFT_OUT = ("--freeze-spec-const", "--interface-variable-scalar-replacement")
_OWN_VALUES = {"--loop-unroll-partial": "=3", "--loop-fission": "=4", "--loop-fusion": "=100"}
OWN_PASSES = [
    (row.flags[0] + _OWN_VALUES.get(row.flags[0], ""),)
    for row in PASSES
    if row.keeps_behavior and row.flags[0] not in _OWN_LEFT_OUT
]
_PLAIN_FLAG = re.compile(r"-Os?|--[a-z][a-z0-9-]*(=\d+)?")


def draw(pool: Sequence[tuple[str, ...]], seed: int) -> Passes:
    """Half start by getting values out of memory, since few passes see through it."""
    chance = random.Random(seed)
    start = ("--inline-entry-points-exhaustive", "--ssa-rewrite")[chance.choice((0, 1, 2, 2)) :]
    return start + tuple(flag for row in chance.choices(pool, k=chance.randint(*_LENGTHS)) for flag in row)


def is_plain(flag: object) -> bool:
    """A flag that names no file, so that it may come from a stranger's finding."""
    return isinstance(flag, str) and bool(_PLAIN_FLAG.fullmatch(flag))


def own_recipe(flag: str) -> Passes:
    """Nearly what the recipe runs, as that repeats a stage only while it finds something."""
    stages = RECIPES[flag].stages if flag in RECIPES else []
    names = tuple(step.name for stage in stages for step in (stage.probes + stage.body) * min(stage.rounds, 2))
    return names or (flag,)


def listed_recipe(help_text: str, flag: str) -> Passes:
    """spirv-opt's help has the passes of a recipe, each on a line that starts with tabs."""
    section = re.search(rf"^  {re.escape(flag)}\r?\n((?:(?!  -).*\n)*)", help_text, re.MULTILINE)
    names = re.findall(r"^\t+([\w=-]+)\r?$", section[1], re.MULTILINE) if section else []
    return tuple(f"--{name}" for name in names) or (flag,)
