"""The text of a module under construction, with the values that the current block may use.

A type is its name: bool, u8, s64, f16, v3f32 (a vector), m2v2f32 (a matrix), a2_u32 (an array), S0 (a struct),
Function_u32 (a pointer).
"""

import re
from typing import NamedTuple

import numpy as np

from support.edges import edge_bits

INTEGERS = [sign + str(width) for width in (8, 16, 32, 64) for sign in "us"]
FLOATS = ["f16", "f32", "f64"]


class Value(NamedTuple):
    id: str
    type: str

    def __str__(self):
        return self.id


def is_numeric(kind):
    """Whether it is a scalar or a vector. Booleans count."""
    return bool(re.fullmatch(r"(v\d)?(bool|[usf]\d+)", kind))


def scalar_of(kind):
    return kind[2:] if kind[0] == "v" else kind


def lanes_of(kind):
    return int(kind[1]) if kind[0] == "v" else 1


def width_of(kind):
    return int(scalar_of(kind)[1:])


def shaped(scalar, like):
    return like[:2] + scalar if like[0] == "v" else scalar


def pointee(kind):
    return kind.split("_", 1)[1]


def random_bits(rng, scalar):
    """Mostly the numbers that identities speak of, and those at which they stop holding."""
    if scalar == "bool":
        return rng.randrange(2)
    width, roll = width_of(scalar), rng.random()
    if roll < 0.35:
        return rng.choice(edge_bits(scalar))
    if roll < 0.45:
        return rng.getrandbits(width)
    if scalar[0] == "f":
        number = rng.choice([0.0, 0.0, -0.0, 1, 1, -1, 2, 0.5, 3, 0.1, 1000.1])
        return int(np.array(number, f"f{width // 8}").view(f"u{width // 8}"))
    return rng.choice([0, 0, 1, 1, -1, 2, 3, 4, 8, 15, 255, -16]) % (1 << width)


class Assembly:
    def __init__(self, rng):
        self.rng = rng
        self.structs = {}
        self.decorations = []
        self.declarations = {}
        self.code = []
        self.scope = []  # What dominates the end of the code, oldest first.
        self._ids = 0

    def chance(self, share):
        return self.rng.random() < share

    def fresh(self, stem="t"):
        self._ids += 1
        return f"%{stem}{self._ids}"

    def parts(self, kind):
        """The types of a composite's members. A scalar has none."""
        if kind[0] in "vma":
            return [kind[2:].lstrip("_")] * int(kind[1])
        return self.structs.get(kind, [])

    def type(self, kind):
        if f"%{kind}" not in self.declarations:
            self.declarations[f"%{kind}"] = self._type_definition(kind)
        return f"%{kind}"

    def _type_definition(self, kind):
        if kind in ("void", "bool"):
            return f"OpType{kind.title()}"
        if kind in INTEGERS:
            return f"OpTypeInt {kind[1:]} {int(kind[0] == 's')}"
        if kind in FLOATS:
            return f"OpTypeFloat {kind[1:]}"
        if kind in self.structs:
            return "OpTypeStruct " + " ".join(map(self.type, self.structs[kind]))
        if kind[0] in "vm":
            return f"OpType{'Vector' if kind[0] == 'v' else 'Matrix'} {self.type(kind[2:])} {kind[1]}"
        if kind[0] == "a":
            return f"OpTypeArray {self.type(kind[3:])} {self.number(int(kind[1]))}"
        return f"OpTypePointer {kind.split('_')[0]} {self.type(pointee(kind))}"

    def declare(self, name, kind, opcode, *operands):
        self.declarations.setdefault(name, " ".join([f"Op{opcode}", self.type(kind), *map(str, operands)]))
        return Value(name, kind)

    def decorate(self, target, *decorations):
        self.decorations += [f"OpDecorate {target} {decoration}" for decoration in decorations]

    def number(self, bits, kind="u32"):
        """The constant with these bits in each lane."""
        if kind[0] == "v":
            lane = self.number(bits, scalar_of(kind))
            return self.declare(f"%v{kind[1]}{lane.id[1:]}", kind, "ConstantComposite", *[lane] * lanes_of(kind))
        if kind == "bool":
            return self.declare(f"%{bool(bits)}".lower(), kind, f"Constant{bool(bits)}")
        bits %= 1 << width_of(kind)
        return self.declare(f"%{kind}_{bits:x}", kind, "Constant", _literal(bits, kind))

    def constant(self, kind):
        if self.chance(0.05):
            return self.declare(f"%null_{kind}", kind, "ConstantNull")
        if not self.parts(kind) or (kind[0] == "v" and self.chance(0.6)):
            return self.number(random_bits(self.rng, scalar_of(kind)), kind)
        return self.declare(self.fresh("k"), kind, "ConstantComposite", *map(self.constant, self.parts(kind)))

    def undefined(self, kind):
        return self.declare(f"%undef_{kind}", kind, "Undef")

    def statement(self, opcode, *operands):
        self.code.append(" ".join([f"Op{opcode}", *map(str, operands)]))

    def emit(self, kind, opcode, *operands):
        """An opcode that starts with a dot is one of GLSL.std.450. The result does not join the scope."""
        value = Value(self.fresh(), kind)
        if opcode[0] == ".":
            opcode, operands = "ExtInst", ("%glsl", opcode[1:], *operands)
        self.code.append(" ".join([f"{value} = Op{opcode}", self.type(kind), *map(str, operands)]))
        return value

    def keep(self, value):
        self.scope = [*self.scope, value]
        return value

    def pick(self, kind, scope=None):
        """A value that needs no instruction. The newest are the likeliest."""
        found = [value for value in (self.scope if scope is None else scope) if value.type == kind]
        if not found:
            return self.constant(kind)
        return self.rng.choice(found[-3:] if self.chance(0.6) else found)


def _literal(bits, scalar):
    width = width_of(scalar)
    if scalar[0] != "f":
        return bits - (1 << width) if scalar[0] == "s" and bits >> (width - 1) else bits
    number = float(np.array(bits, f"u{width // 8}").view(f"f{width // 8}"))
    if np.isfinite(number):
        return number.hex()
    return f"{'-' * (number < 0)}0x1{'.8' * (number != number)}p+{np.finfo(f'f{width // 8}').maxexp}"
