"""--verify=prove: prove the result equal to the input, or find the first pass that can be refuted.

The whole is tried first, since that is one proof. If it stays open, each pass is proved by itself: its two sides are
nearly equal, and proofs of all the steps make one of the whole.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Final, final

from spirvane.errors import ChangedByPass, Unsupported
from spirvane.interpreter.api import equiv
from spirvane.interpreter.runner import Runner
from spirvane.optimizer.driver import Driver
from spirvane.optimizer.verification import Verifier
from spirvane.prover.api import TIMEOUT, prove
from spirvane.prover.proofs import UNKNOWN, Proof
from spirvane.prover.solver import require_z3
from spirvane.workload.inputs import Inputs
from spirvane.workload.ordinary import with_ordinary_floats

_OUT_OF_TIME: Final = Proof(UNKNOWN, "the time ran out")
_LIBERTY: Final = Proof(UNKNOWN, "the difference found may be a liberty with floats, which can hide others")


@final
class ProvingVerifier(Verifier):
    def __init__(self, driver: Driver, binary: bytes, seconds: float | None, warn: Callable[[str], object]) -> None:
        require_z3()
        super().__init__(driver, binary)
        self._seconds = seconds or TIMEOUT
        self._warn = warn

    def check(self) -> None:
        if not self._since:
            return
        whole = self._prove(self._start, self._since[-1][1], self._seconds)
        if whole.inputs is not None:
            raise self._blame(whole, whole.inputs)
        if not whole and (doubts := self._prove_each() if len(self._since) > 1 else [(self._since[0][0], whole)]):
            (name, first), count = doubts[0], f"{len(doubts)} of {len(self._since)} steps"
            self._warn(
                f"not proved: {count} could not be settled; the first is {name} ({first.verdict}: {first.reason})"
            )

    def _prove(self, before: bytes, after: bytes, seconds: float) -> Proof:
        if seconds <= 0:
            return _OUT_OF_TIME
        try:
            proof = prove(before, after, timeout=seconds)
        except Unsupported as error:
            return Proof(UNKNOWN, str(error))
        if proof.inputs is None or not self._tolerance:
            return proof
        inputs = with_ordinary_floats(Runner(before, proof.inputs).entry, proof.inputs)
        difference = self._difference(before, after, inputs)
        return Proof(proof.verdict, difference, inputs) if difference else _LIBERTY

    def _difference(self, before: bytes, after: bytes, inputs: Inputs) -> str:
        return str(equiv(before, after, inputs, runs=1, tolerance=self._tolerance).difference or "")

    def _prove_each(self) -> list[tuple[str, Proof]]:
        """The steps that stay open. Together they have the time of one proof, and each at most half of what is left."""
        deadline, before, doubts = time.monotonic() + self._seconds, self._start, []
        for name, after in self._since:
            proof = self._prove(before, after, (deadline - time.monotonic()) / 2)
            if proof.inputs is not None:
                raise ChangedByPass(name, proof.reason, proof.inputs)
            if not proof:
                doubts.append((name, proof))
            before = after
        return doubts

    def _blame(self, proof: Proof, inputs: Inputs) -> ChangedByPass:
        """The first step that the inputs refute, unless other inputs refute an earlier one."""
        steps = self._since
        while True:
            differences = (self._difference(self._start, binary, inputs) for _, binary in steps[:-1])
            at, reason = next(
                ((at, each) for at, each in enumerate(differences) if each), (len(steps) - 1, proof.reason)
            )
            name, steps = steps[at][0], steps[:at]
            proof = self._prove(self._start, steps[-1][1], self._seconds) if steps else _OUT_OF_TIME
            if proof.inputs is None:
                return ChangedByPass(name, reason, inputs)
            inputs = proof.inputs
