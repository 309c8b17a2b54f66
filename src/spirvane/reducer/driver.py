"""Try each kind of reduction in turn, on as many sites as the test allows, until none helps."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from spirvane.analysis.blocks import bodies
from spirvane.collector import PausedCollector
from spirvane.errors import Diagnostic, InvalidModule, SpirvError
from spirvane.formats.binary.loader import load_module
from spirvane.formats.binary.writer import write_module
from spirvane.ir.code import Function
from spirvane.ir.module import Module
from spirvane.reducer import control, functions, members, values
from spirvane.reducer.delta import minimize
from spirvane.reducer.oracle import Oracle

Site = TypeVar("Site")


@dataclass(frozen=True)
class Reduction(Generic[Site]):
    """`find` must list the same sites each time that it sees a module, and `apply` must take any of them."""

    name: str
    find: Callable[[Module, list[Function]], list[Site]]
    apply: Callable[[Module, list[Site]], None]
    is_local: bool = True  # It edits only the functions that `find` is given.
    is_exact: bool = False  # It should never break a module. Others leave it to the validator to say where they fit.


def _of_module(
    name: str, find: Callable[[Module], list[Site]], apply: Callable[[Module, list[Site]], None], is_exact: bool = False
) -> Reduction[Site]:
    return Reduction(name, lambda module, _: find(module), apply, False, is_exact)


_UNUSED = _of_module("unused declarations", values.find_unused, values.remove_unused, is_exact=True)

# Those that remove much for few calls come first, so that the rest have less to search.
REDUCTIONS: tuple[Reduction[Any], ...] = (
    _of_module("debug information", values.find_debug, values.erase, is_exact=True),
    _of_module("entry points", values.find_entry_points, values.remove_entry_points),
    Reduction("instructions", values.find_code, values.remove_code),
    Reduction("constructs", control.find_headers, control.flatten),
    Reduction("first branches", control.find_branches, partial(control.take_branch, 0)),
    Reduction("last branches", control.find_branches, partial(control.take_branch, -1)),
    Reduction("switch cases", control.find_cases, control.remove_cases),
    Reduction("loops", control.find_loops, control.run_once),
    Reduction("blocks", control.find_joints, control.remove_joints, is_exact=True),
    _UNUSED,
    _of_module("calls", functions.find_lone_callees, functions.inline),
    _of_module("parameters", functions.find_parameters, functions.remove_parameters),
    _of_module("results", functions.find_results, functions.remove_results),
    Reduction("reloads", values.find_reloads, values.forward_stores),
    Reduction("chains", values.find_bypasses, values.bypass),
    _of_module("constants", values.find_constants, values.nullify_constants),
    _of_module("struct members", members.find_members, members.remove_members),
    _UNUSED,
    _of_module("settings", values.find_settings, values.erase),
)


@dataclass
class Reducer:
    best: bytes
    oracle: Oracle
    faults_of: Callable[[bytes], list[Diagnostic]]
    target_function: int
    fail_on_validation_error: bool
    on_progress: Callable[[bytes], object] | None

    def run(self) -> bytes:
        """Every step makes the module shorter, so this ends."""
        reductions = [one for one in REDUCTIONS if one.is_local or not self.target_function]
        before = b""
        while self.best != before:
            before = self.best
            for reduction in reductions:
                if not self.oracle.is_spent:
                    self._reduce(reduction, self.best)
        return self.best

    def _reduce(self, reduction: Reduction[Any], start: bytes) -> None:
        def build(sites: list[int], kept: list[int]) -> bytes | None:
            return self._candidate(reduction, start, sorted(set(sites).difference(kept)))

        # Validity costs no calls of the test, so first set aside the sites that would break the module.
        sites = list(range(self._count(reduction, start)))
        needed = set(minimize(sites, partial(build, sites), Oracle(bool), until_stable=False))
        sites = [site for site in sites if site not in needed]

        def smaller(kept: list[int]) -> bytes | None:
            candidate = build(sites, kept)
            return candidate if candidate is not None and len(candidate) < len(self.best) else None

        minimize(sites, smaller, self.oracle, self._accept, until_stable=False)

    def _accept(self, _: list[int], binary: bytes) -> None:
        self.best = binary
        if self.on_progress is not None:
            self.on_progress(binary)

    def _find(self, reduction: Reduction[Site], module: Module) -> list[Site]:
        return reduction.find(module, [one for one in bodies(module) if self.target_function in (0, one.id)])

    def _count(self, reduction: Reduction[Any], start: bytes) -> int:
        with PausedCollector():
            module = load_module(start)
            count = len(self._find(reduction, module))
            module.release()
        return count

    def _candidate(self, reduction: Reduction[Any], start: bytes, chosen: list[int]) -> bytes | None:
        """The module without those sites, if that is valid."""
        with PausedCollector():
            module = load_module(start)
            sites = self._find(reduction, module)
            reduction.apply(module, [sites[number] for number in chosen])
            candidate = write_module(module)
            module.release()
        faults = self.faults_of(candidate)
        if faults and reduction.is_exact and self.fail_on_validation_error:
            raise SpirvError(f"reducing {reduction.name} gave an invalid module:\n{InvalidModule(faults)}")
        return None if faults else candidate
