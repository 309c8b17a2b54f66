"""The public function that compares modules by proof."""

from __future__ import annotations

import math
import time
from dataclasses import replace
from numbers import Real

from spirvane.arguments import as_binary, as_text
from spirvane.collector import PausedCollector
from spirvane.errors import UsageError
from spirvane.interpreter.loading import LoadedModule
from spirvane.prover.proofs import BOUNDED, DIFFERENT, SAME, UNKNOWN, Proof, prove_entry
from spirvane.prover.solver import require_z3

TIMEOUT = 10.0
_WORST_FIRST = (DIFFERENT, UNKNOWN, BOUNDED, SAME)


def prove(a: bytes, b: bytes, *, entry_point: str | None = None, timeout: float = TIMEOUT) -> Proof:
    """Ask whether `b` does what `a` does for every input, wherever that is defined.

    All entry points of `a` are compared, or those with the given name. `timeout` is in seconds, for them all.
    docs/proofs.md says what is assumed.
    """
    if not isinstance(timeout, Real) or not 0 < timeout < math.inf:
        raise UsageError(f"timeout must be a number of seconds above 0, found {timeout!r}")
    deadline = time.monotonic() + timeout
    require_z3()
    name = None if entry_point is None else as_text(entry_point, "entry_point")
    with PausedCollector():
        modules = [LoadedModule(as_binary(a, "a")), LoadedModule(as_binary(b, "b"))]
        entries, proofs = modules[0].select(name, None), []
        if not entries:
            return Proof(UNKNOWN, "A has no entry point")
        for at, entry in enumerate(entries):
            partner = modules[1].entry_points.get((entry.name, entry.stage))
            # One may take more than its share, since most take far less.
            until = deadline - (deadline - time.monotonic()) / 2 * (at + 1 < len(entries))
            proof = prove_entry(modules, [entry, partner], until) if partner else Proof(UNKNOWN, "B does not have it")
            if (len(entries) > 1 and not proof) or not partner:
                proof = replace(proof, reason=f"in the {entry.stage} entry point {entry.name!r}, {proof.reason}")
            proofs.append(proof)
            if proof.verdict == DIFFERENT:
                break
            if at + 1 < len(entries) and time.monotonic() > deadline:
                proofs.append(Proof(UNKNOWN, f"the time ran out after {at + 1} of {len(entries)} entry points"))
                break
    return min(proofs, key=lambda proof: _WORST_FIRST.index(proof.verdict))
