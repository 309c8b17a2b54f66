"""Every kind of transformation, in families, and which families do well after which."""

from __future__ import annotations

from typing import Final

from spirvane.fuzzer.kinds import Kind
from spirvane.fuzzer.transformations import (
    algebra,
    composites,
    constants,
    control,
    dead_code,
    donation,
    functions,
    hints,
    irrelevant,
    memory,
    motion,
    synonyms,
)

FAMILIES: Final[dict[str, list[Kind]]] = {
    "declarations": constants.DECLARATIONS,
    "constants": constants.KINDS,
    "identities": algebra.IDENTITIES,
    "synonyms": synonyms.KINDS,
    "rewrites": algebra.REWRITES,
    "linear algebra": [*composites.LINEAR_ALGEBRA],
    "composites": composites.KINDS,
    "dead code": dead_code.KINDS,
    "control flow": control.KINDS,
    "motion": motion.KINDS,
    "functions": functions.KINDS,
    "memory": memory.KINDS,
    "irrelevant code": irrelevant.KINDS,
    "donation": donation.KINDS,
    "hints": hints.KINDS,
}

# What one family makes, these can work on: a dead block's guard is a constant to hide, and so on.
SUCCESSORS: Final[dict[str, list[str]]] = {
    "declarations": ["constants"],
    "constants": ["synonyms", "rewrites"],
    "identities": ["constants", "rewrites", "synonyms"],
    "synonyms": ["memory", "control flow", "composites", "functions"],
    "rewrites": ["constants", "motion"],
    "linear algebra": ["composites", "motion"],
    "composites": ["synonyms", "memory"],
    "dead code": ["constants", "constants", "irrelevant code", "dead code"],
    "control flow": ["motion", "hints"],
    "motion": ["constants", "dead code", "control flow"],
    "functions": ["functions", "hints", "irrelevant code"],
    "memory": ["memory", "motion"],
    "irrelevant code": ["identities", "memory", "irrelevant code"],
    "donation": ["functions", "donation", "constants"],
    "hints": ["functions"],
}

KINDS: Final[dict[str, Kind]] = {kind.name: kind for kinds in FAMILIES.values() for kind in kinds}
