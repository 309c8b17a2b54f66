"""Estimate how many values a loop needs at once. A vector counts as one, as it does for spirv-opt's thresholds."""

from __future__ import annotations

from itertools import accumulate

from spirvane.analysis.debug import is_debug
from spirvane.analysis.loops import Loop
from spirvane.analysis.variables import is_variable
from spirvane.grammar import op
from spirvane.ir.module import Module


def register_pressure(module: Module, loops: list[Loop]) -> int:
    """Of one loop, or of the loop that joining several would make.

    What comes in from outside, and what is carried from lap to lap, is always live. Any other value is live from its
    definition to its last use, in the order of the blocks.
    """
    code = [one for loop in loops for one in loop.code() if not is_debug(module, one)]
    starts = {one.result_id: position for position, one in enumerate(code) if one.type_id}
    lasting = {phi.result_id for loop in loops for phi in loop.header.phis()}
    ends: dict[int, int] = {}
    for position, user in enumerate(code):
        for value in user.ids():
            source = module.definition(value)
            if value in starts:
                is_carried = starts[value] >= position
                ends[value] = max(ends.get(value, 0), len(code) if is_carried else position)
            elif source.owner is not None and source.opcode != op.LABEL and not is_variable(source):
                lasting.add(value)
    changes = [0] * (len(code) + 1)
    for value, end in ends.items():
        if value not in lasting:
            changes[starts[value]] += 1
            changes[end] -= 1
    return len(lasting) + max(accumulate(changes))
