"""Run the checks that are wanted, and turn what they find into diagnostics."""

from __future__ import annotations

from spirvane.analysis.blocks import is_structured
from spirvane.analysis.calls import CallGraph
from spirvane.analysis.cells import Cells
from spirvane.analysis.divergence.program import Divergence
from spirvane.analysis.entry_points import entry_points
from spirvane.analysis.flow import control_flow
from spirvane.analysis.linkage import is_linked
from spirvane.analysis.unknowns import Reach
from spirvane.collector import PausedCollector
from spirvane.errors import Diagnostic, UsageError
from spirvane.ir.module import Module
from spirvane.linter.codes import CODES
from spirvane.linter.convergence import check_convergence
from spirvane.linter.descriptors import check_descriptors
from spirvane.linter.uninitialized import check_initialization
from spirvane.validator.api import loaded
from spirvane.validator.explain import Explainer
from spirvane.validator.faults import Fault


def chosen_codes(disabled: list[str]) -> set[str]:
    for code in disabled:
        if code not in CODES:
            raise UsageError(f"the linter has no check {code!r}; it has: {' '.join(CODES)}")
    return set(CODES) - set(disabled)


def check_binary(binary: bytes, codes: set[str], is_trusted: bool, names: dict[int, str]) -> list[Diagnostic]:
    """`names` outrank those of OpName."""
    with PausedCollector(), loaded(binary, is_trusted, True) as module:
        faults = [fault for fault in _find_faults(module) if fault.code in codes]
        return Explainer(module.definitions, module.instructions(), names).diagnostics(faults, 0) if faults else []


def _find_faults(module: Module) -> list[Fault]:
    """Only in code that can run."""
    calls = CallGraph(module)
    roots = [module.function(entry.function_id) for entry in entry_points(module)]
    roots += [function for function in calls.functions if is_linked(module, function.id)]
    functions = [function for function in calls.bottom_up(roots) if not function.is_declaration]
    cells = Cells(module, calls)
    has_unseen_writes = module.has_unknowns and bool(Reach(module).sealed)
    faults = [] if has_unseen_writes else check_initialization(module, calls, cells, functions)
    if is_structured(module):
        divergence = Divergence(module, calls, cells, trusts_memory=True)
        blocks = [block for function in functions for block in control_flow(module, function).order()]
        code = [instruction for block in blocks for instruction in block.instructions()]
        faults += check_convergence(module, divergence, code) + check_descriptors(module, divergence, code)
    return faults
