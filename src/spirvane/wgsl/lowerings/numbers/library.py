"""Find the WGSL routines for 64-bit numbers, and add those that a program calls to it."""

from __future__ import annotations

import re
from functools import cache
from importlib.resources import files

from spirvane.wgsl.ir import Program
from spirvane.wgsl.types import Type

_NAME = re.compile(r"\bspv_\w+")


@cache
def _routines() -> dict[str, str]:
    """By name. Each is a paragraph of a file, after the one that introduces it."""
    texts = [files(__package__).joinpath(name).read_text("utf-8") for name in ("integers.wgsl", "doubles.wgsl")]
    return {_NAME.findall(routine)[0]: routine for text in texts for routine in text.strip().split("\n\n")[1:]}


def find_routine(op: str, operand: Type) -> str:
    """Its name, or "". Where the sign makes no difference, signed integers share that of the unsigned."""
    suffixes = [operand.text, "u64"] if operand.is_signed else [operand.text]
    function, _, member = op.partition(".")
    names = [f"spv_{function}{member.title()}_{suffix}" for suffix in suffixes]
    return next((name for name in names if name in _routines()), "")


def include_routine(program: Program, name: str) -> None:
    pending = [name]
    while pending:
        name = pending.pop()
        if name not in program.helpers:
            program.helpers[name] = _routines()[name]
            pending += _NAME.findall(program.helpers[name])
