"""Build the operations that WGSL lacks, in place or as functions of their own."""

from __future__ import annotations

from typing import Final, final

from spirvane.wgsl.builder import Rewriter
from spirvane.wgsl.ir import Node, Program
from spirvane.wgsl.lowerings.places import Place, store
from spirvane.wgsl.options import Job
from spirvane.wgsl.printer.names import spell_numeric
from spirvane.wgsl.types import BOOL, F32, I32, SCALAR, STRUCT, U32, like

# The parameters are a, b and c. T is the type of a; U, I and F have as many lanes of u32, i32 and f32.
_BODIES: Final = {
    "floorMod": "return a - b * floor(a / b);",
    "signedMod": "let rest = a % b;\nreturn select(rest, rest + b, (rest != {T}()) & ((rest ^ b) < {T}()));",
    "differs": "return (a < b) | (a > b);",
    "isNan": "return (bitcast<{U}>({F}(a)) & {U}(0x7fffffff)) > {U}(0x7f800000);",
    "isInf": "return (bitcast<{U}>({F}(a)) & {U}(0x7fffffff)) == {U}(0x7f800000);",
    "quantize": """\
let sign_bit = bitcast<{U}>(a) & {U}(0x80000000);
let rounded = select(quantizeToF16(a), bitcast<{T}>(sign_bit), abs(a) < {T}(0x1p-14));
return select(rounded, bitcast<{T}>(sign_bit | {U}(0x7f800000)), abs(a) >= {T}(65520));""",
    "highProduct": """\
let half = {T}(16);
let mask = {T}(0xffff);
let low = (a & mask) * (b & mask);
let middle = (a >> half) * (b & mask) + (low >> half);
let carried = (a & mask) * (b >> half) + (middle & mask);
return (a >> half) * (b >> half) + (middle >> half) + (carried >> half);""",
    "addUnsignedSaturated": "return a + min(b, ~a);",
    "addSaturated": "let sum = a + b;\nreturn select(sum, 0x7fffffff ^ (a >> 31), ((a ^ sum) & (b ^ sum)) < 0);",
    "lanesBelow": """\
let counts = vec4u(clamp(i32(a) - vec4i(0, 32, 64, 96), vec4i(0), vec4i(32)));
return select((vec4u(1) << counts) - 1, vec4u(0xffffffff), counts == vec4u(32));""",
    "ballotBit": "return ((a[b / 32] >> (b % 32)) & 1) == 1;",
    "ballotCount": "return dot(countOneBits(a), vec4u(1));",
    "ballotFirst": """\
let found = firstTrailingBit(a) | vec4u(0, 32, 64, 96);
return min(min(found.x, found.y), min(found.z, found.w));""",
    "ballotLast": """\
let found = vec4i(firstLeadingBit(a) | vec4u(0, 32, 64, 96));
return u32(max(max(found.x, found.y), max(found.z, found.w)));""",
    "inverse2": "return {T}(a[1].y, -a[0].y, -a[1].x, a[0].x) * (1 / determinant(a));",
    "inverse3": """\
let rows = {T}(cross(a[1], a[2]), cross(a[2], a[0]), cross(a[0], a[1]));
return transpose(rows) * (1 / dot(a[0], rows[0]));""",
    "inverse4": """\
let s = cross(a[0].xyz, a[1].xyz);
let t = cross(a[2].xyz, a[3].xyz);
let u = a[0].xyz * a[1].w - a[1].xyz * a[0].w;
let v = a[2].xyz * a[3].w - a[3].xyz * a[2].w;
let rows = {T}(
    vec4(cross(a[1].xyz, v) + t * a[1].w, -dot(a[1].xyz, t)),
    vec4(cross(v, a[0].xyz) - t * a[0].w, dot(a[0].xyz, t)),
    vec4(cross(a[3].xyz, u) + s * a[3].w, -dot(a[3].xyz, s)),
    vec4(cross(u, a[2].xyz) - s * a[2].w, dot(a[2].xyz, s)),
);
return transpose(rows) * (1 / (dot(s, v) + dot(t, u)));""",
    "rounded": """\
let bits = bitcast<{U}>(a);
let square = bits * bits;
return bitcast<{T}>(bits ^ (square & (square >> {U}(2)) & {U}(1)));""",
    "atRunTime": "return a;",
}
# WGSL has these only for vectors.
_SCALAR_BODIES: Final = {
    "normalize": "return sign(a);",
    "reflect": "return a - 2 * a * b * b;",
    "faceForward": "return select(-a, a, b * c < 0);",
    "refract": "return refract(vec2(a, 0), vec2(b, 0), c).x;",
}
POLYFILLED: Final = (*_BODIES, *_SCALAR_BODIES, "inverse", "choose", "reshape", "isHelper")


def add_polyfills(job: Job) -> None:
    _Polyfills(job.program).run()


def call_helper(program: Program, node: Node, body_name: str) -> None:
    """Make the node a call of one of the functions above, which is added to the program if it is new."""
    first = node.arguments[0].type
    name = f"spv_{node.op}_{spell_numeric(first)}"
    if name not in program.helpers:
        lanes = {letter: spell_numeric(like(first, scalar)) for letter, scalar in (("U", U32), ("I", I32), ("F", F32))}
        body = (_BODIES.get(body_name) or _SCALAR_BODIES[body_name]).format(T=spell_numeric(first), **lanes)
        parameters = ", ".join([f"{'abc'[at]}: {spell_numeric(value.type)}" for at, value in enumerate(node.arguments)])
        lines = "".join([f"    {line}\n" for line in body.split("\n")])
        program.helpers[name] = f"fn {name}({parameters}) -> {spell_numeric(node.type)} {{\n{lines}}}"
    node.op = name


@final
class _Polyfills(Rewriter):
    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self._is_demoted: Node | None = None
        if "isHelper" in program.ops:
            self._is_demoted = program.declare("var", program.types.pointer("private", BOOL), "is_demoted")

    def visit(self, node: Node) -> Node | None:
        op = node.op
        if op in _BODIES or (op in _SCALAR_BODIES and node.type.kind == SCALAR):
            call_helper(self.program, node, op)
        elif op == "inverse":
            call_helper(self.program, node, f"inverse{node.type.count}")
        elif op == "choose":
            return self._choose(node)
        elif op == "reshape":
            return self._reshape(node)
        elif self._is_demoted is not None:
            if op == "isHelper":
                is_demoted = self.load(self._is_demoted)
                return self.binary("or", node.arguments[0], is_demoted) if node.arguments else is_demoted
            if op == "discard":
                self.store(self._is_demoted, self.boolean(True))
        return None

    def _choose(self, node: Node) -> Node:
        """WGSL's select takes only scalars and vectors."""
        outer = self.region
        chosen = self.variable(node.type, node.name)
        self.store(chosen, node.arguments[2])
        self.region = self.nest("if", [node.arguments[0]])[0]
        self.store(chosen, node.arguments[1])
        self.region = outer
        return self.load(chosen)

    def _reshape(self, node: Node) -> Node:
        """A copy between structs of the same form."""
        source, target = node.arguments[0], node.type
        if target.kind == STRUCT and all(source.type.child(at) is target.child(at) for at in range(target.count)):
            return self.construct(target, [self.part(source, at) for at in range(target.count)])
        copy = self.variable(target, node.name)
        store(Place(self, target, copy), source)
        return self.load(copy)
