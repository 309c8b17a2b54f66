"""Settle the execution modes that WGSL cannot state. Each is refused only where the shader could tell its absence.

Needs written buffers to be marked, and inputs and outputs to be as the reader left them.
"""

from __future__ import annotations

from spirvane.grammar import kind
from spirvane.grammar.enums import BuiltIn, ExecutionMode
from spirvane.grammar.lookup import spell
from spirvane.wgsl.ir import Function, Node, Program
from spirvane.wgsl.lowerings.limits import is_writable
from spirvane.wgsl.options import Job, place_of

# For each mode, its code and the deeds that would show the difference. Any shader may show that of a float mode.
_SHOWN_BY = {
    ExecutionMode.EARLY_FRAGMENT_TESTS: ("early-tests", {"writes memory", "discards", "writes coverage"}),
    ExecutionMode.EARLY_AND_LATE_FRAGMENT_TESTS_AMD: ("early-tests", {"writes memory"}),
    ExecutionMode.POST_DEPTH_COVERAGE: ("early-tests", {"reads coverage"}),
    ExecutionMode.ORIGIN_LOWER_LEFT: ("pixel-origin", {"reads its place", "takes slopes along y"}),
    ExecutionMode.PIXEL_CENTER_INTEGER: ("pixel-origin", {"reads its place"}),
}
_BUILT_IN_DEEDS = {
    ("input", BuiltIn.FRAG_COORD): "reads its place",
    ("input", BuiltIn.SAMPLE_MASK): "reads coverage",
    ("var", BuiltIn.SAMPLE_MASK): "writes coverage",
}


def settle_modes(job: Job) -> None:
    deeds = _deeds_of_entry_points(job.program)
    for entry, mode in job.modes:
        code, telling = _SHOWN_BY.get(mode, ("float-controls", None))
        if telling is None or telling & deeds[entry]:
            job.differ(code, f"{spell(kind.EXECUTION_MODE, mode)} {place_of(entry)}")
        if mode == ExecutionMode.EARLY_FRAGMENT_TESTS:  # The depth is tested and stored before the shader writes one.
            entry.interface = [each for each in entry.interface if each.attributes.get("BuiltIn") != BuiltIn.FRAG_DEPTH]


def _deeds_of_entry_points(program: Program) -> dict[Function, set[str]]:
    deeds: dict[Function, set[str]] = {}
    for function in program.functions:
        found = deeds[function] = set()
        for node in function.nodes():
            found |= deeds[node.callee] if node.callee else {_deed(node)}
            found.update(map(_use, node.arguments))
    return deeds


def _deed(node: Node) -> str:
    return "discards" if node.op == "discard" else "takes slopes along y" if node.op.startswith("dpdy") else ""


def _use(variable: Node) -> str:
    if is_writable(variable):
        return "writes memory"
    return _BUILT_IN_DEEDS.get((variable.op, variable.attributes.get("BuiltIn", -1)), "")
