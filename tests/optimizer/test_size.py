"""The passes of -Os, on random shaders in the shapes that they look for."""

import itertools
import random

import pytest

import spirvane
from spirvane.grammar import op
from spirvane.grammar.extended import Glsl
from spirvane.optimizer.passes.values import ranges
from spirvane.semantics.expressions import GLSL
from spirvane.semantics.operations import UNDEFINED, evaluate
from support import peers
from support.fragments import module_of

HEAD = """#version 450
struct Pair { ivec2 v; int n; };
layout(binding = 0) uniform Given { ivec4 k; Pair pair; } given;
#define DATA Data { ivec4 u; Pair pair; int list[4]; } data;
"""
STAGES = {
    "comp": "layout(local_size_x = 1) in; shared ivec4 o; shared int w[4]; layout(binding = 1) buffer DATA",
    "vert": "layout(location = 0) out ivec4 o; layout(location = 1) out int w[4]; layout(location = 5) out DATA",
}
PLACES = ["a", "b", "o.$", "v.$", "w[#]", "w[a & 3]", "data.u.$", "data.list[#]", "data.list[b & 3]", "data.pair.n"]
VALUES = """
    (E+E) (E-E+E) (E*N) (E&N) (E|N) (E^E) (E>>#) (E<<#) min(E,N) max(E,E) clamp(E,-#,#) abs(E) (C?N:N) (C?E:E)
    int(uint(E)%5u) int(uint(E)>>29) (V).$
"""
VECTORS = "v o data.u given.k ivec4(E) ivec4(E,E,E,E) (V+V) (V).wzyx ivec4((V).xy*N,E,N) ivec4(v.y&N,v.x&N,v.w&N,E)"
CONDITIONS = "(E<N) (E>=E) (E==N) (uint(E)<=#u) (a<N) (a>N&&b<=N) !(b>N||a!=N)"
STATEMENTS = [
    *["P=E;", "P+=E;", "P=P;", "o=V;", "v=V;", "data.u=V;", "data.pair=given.pair;"],
    *["o.x=E;o.y=E;o.z=E;o.w=E;", "w[0]=E;w[1]=E;w[3]=E;w[2]=E;", "data.pair.n=E;data.pair.v.x=E;data.pair.v.y=E;"],
    *[
        "if(C){SS}",
        "if(C){SP=E;}else{SP=E;}",
        "if(C){@S@}else{@S@}",
        "switch(a&3){case 0:@break;case 2:@break;case 3:S}",
    ],
    *["for(int i=-#;i<#;i++){a=i;SS}", "for(int i=#;i>=0;i-=2){b=i;S}"],
]


def expand(rng, text, depth):
    """Each capital and sign stands for a random piece of code. All the @ of one piece are the same statement."""
    rich = {"E": VALUES.split() + PLACES, "V": VECTORS.split(), "S": STATEMENTS}
    plain = {"E": [*PLACES, "N", "given.k.$"], "V": VECTORS.split()[:4], "S": STATEMENTS[:3]}
    choices = {"P": PLACES, "C": CONDITIONS.split(), "$": "xyzw", "#": "0123", "N": ["(-1)", "0", "1", "3", "7", "8"]}
    choices |= rich if depth > 0 else plain
    text = text.replace("@", expand(rng, "S", 1)) if "@" in text else text
    return "".join(expand(rng, rng.choice(choices[part]), depth - 1) if part in choices else part for part in text)


@pytest.mark.parametrize("seed", range(12))
def test_small_code_computes_the_same(seed):
    stage = list(STAGES)[seed % 2]
    start = "int a = given.k.x, b = given.k.y; ivec4 v = given.k.wzyx; o = given.k; w = int[4](a, 1, b, 2);"
    start += "data.u = -v; data.pair = given.pair; data.list = w;" * (stage == "vert")
    body = expand(random.Random(seed), "SSSSS data.u += o + v + a * b + w[a & 3];", 3)
    binary = peers.compile_glsl(f"{HEAD}{STAGES[stage]} void main() {{ {start} {body} }}", stage, "vulkan1.1")
    small = spirvane.optimize(binary, ["-Os"], target_env="vulkan1.1")
    assert spirvane.validate(small, target_env="vulkan1.1") == []
    assert spirvane.equiv(binary, small, runs=6), body


OPERATIONS = {
    1: [op.NOT, op.S_NEGATE, op.BIT_COUNT, GLSL + Glsl.S_ABS],
    2: [
        op.I_ADD, op.I_SUB, op.I_MUL, op.U_DIV, op.S_DIV, op.U_MOD, op.S_REM, op.S_MOD, op.BITWISE_AND, op.BITWISE_OR,
        op.BITWISE_XOR, op.SHIFT_LEFT_LOGICAL, op.SHIFT_RIGHT_LOGICAL, op.SHIFT_RIGHT_ARITHMETIC, op.I_EQUAL,
        op.I_NOT_EQUAL, *ranges.ORDERINGS, *ranges.EXTREMES,
    ],
    3: [op.BIT_FIELD_U_EXTRACT, *ranges.CLAMPS],
}  # fmt: skip


@pytest.mark.parametrize(("count", "key"), [(count, key) for count, keys in OPERATIONS.items() for key in keys])
def test_a_range_holds_every_result(count, key):
    rng, types = random.Random(key), spirvane.load(module_of("")).types
    byte = types.integer(8, False)
    result = types.boolean() if key in (*ranges.ORDERINGS, op.I_EQUAL, op.I_NOT_EQUAL) else byte
    width, informed = max(result.width, 1), 0
    for _ in range(100):
        values = [rng.choices([0, 1, 2, 3, 4, 6, 7, 8, 96, 127, 128, 129, 252, 255], k=2) for _ in range(count)]
        operands = [ranges.exactly(8, one).join(ranges.exactly(8, other)) for one, other in values]
        found, unchanged = ranges.range_of(key, width, operands), ranges.unchanged_operand(key, operands)
        informed += found is not None
        for given in itertools.product(*values):
            [bits] = evaluate(key, result, [byte] * count, [[one] for one in given])
            if bits != UNDEFINED:
                assert found is None or not found.meet(ranges.exactly(width, bits)).is_empty, values
                assert unchanged < 0 or bits == given[unchanged], values
    assert informed
