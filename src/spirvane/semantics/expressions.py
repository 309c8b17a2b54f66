"""The notation of the optimizer's rules and the fuzzer's identities: "(IAdd (UMin a b) 1)".

An operation is named as in SPIR-V without "Op", or as in GLSL.std.450. What other words mean is for each reader to say.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, TypeVar

from spirvane.grammar.lookup import CORE, find_extended_set

Node = TypeVar("Node")

# An operation's key is its opcode, or for an extended instruction one of these plus its number.
GLSL: Final = 1 << 16
TRINARY: Final = 2 << 16
# This plus the opcode of a signed remainder is that remainder in Vulkan without maintenance8.
NON_NEGATIVE: Final = 3 << 16
# These only name what the interpreter runs in a kernel. Plus a number in OpenCL.std:
OPENCL: Final = 4 << 16
OTHER_TYPES: Final = 5 << 16  # `select` on vectors, and `bitselect` on floats.
# Plus the opcode of a conversion:
ROUNDED: Final = 6 << 16
SATURATED: Final = 7 << 16


def operation_named(name: str) -> int:
    return CORE.numbers().get("Op" + name) or GLSL + find_extended_set("GLSL.std.450").numbers()[name]


def parse_expression(text: str, make: Callable[[str, list[Node]], Node]) -> Node:
    """`make` gets each operation's name with its operands, and each other word with none."""
    unfinished: list[tuple[str, list[Node]]] = [("", [])]
    for word in text.replace(")", " )").split():
        if word.startswith("("):
            unfinished.append((word[1:], []))
        else:
            name, operands = unfinished.pop() if word == ")" else (word, [])
            unfinished[-1][1].append(make(name, operands))
    return unfinished[0][1][0]
