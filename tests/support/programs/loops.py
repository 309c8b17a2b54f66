"""Seeded GLSL programs of loops that are alike enough to join, with branches that peeling and unswitching decide.

Each invocation has a row of the buffer to itself, so there are no races.
"""

import random

import numpy as np

import spirvane
from support.programs.generating import Program
from support.running import glsl

_INVOCATIONS, _CELLS = 4, 32
_TEXT = """layout(local_size_x = {invocations}) in;
layout(binding = 0) buffer Data {{ int rows[{invocations}][{cells}]; }};
layout(binding = 1) readonly buffer Given {{ int given[4]; }};
int p[{cells}];
void bump(inout int x) {{ x += 3; p[9] += x; }}
void work(int id) {{
    int a[{cells}] = rows[id], b[{cells}] = rows[id];
    p = a;
    int n = given[0] & 7, own = a[0] & 7, s = a[1], t = given[2], u = given[3];
    bool uniformly = given[1] > 0, apart = a[4] > 0;
    {loops}
    for (int k = 0; k < {cells}; k++) rows[id][k] += a[k] * 3 + b[k] * 5 + p[k] * 7 + s + t * 11 + u * 13;
}}
void main() {{ work(int(gl_LocalInvocationIndex)); }}"""

# The start, the test and the step of a counter, which stays between -1 and 8.
_COUNTS = [
    ("0", "{} < 6", "++"), ("0", "{} < n", "++"), ("0", "{} < own", "++"), ("1", "{} <= n", "++"),
    ("0", "n > {}", "++"), ("0", "{} != 6", "++"), ("5", "{} >= 0", "--"), ("n", "{} > 0", "--"),
    ("0", "{} < 7", " += 2"), ("0", "{} < 1", "++"), ("own", "{} < 7", "++"), ("3", "{} < 2", "++"),
    ("0", "uint({}) < uint(n)", "++"),
]  # fmt: skip
_CONDITIONS = [
    "uniformly", "apart", "!uniformly", "n > 3", "own > 3", "{} == 0", "{} != 0", "{} > 0", "{} < 2", "{} == 5",
    "{} >= 4", "{} == n - 1", "{} < n - 1", "{} == own - 1", "{} < own", "{} == own", "{} == 2", "s > t", "u > 0",
    "uint({} - 2) < 2u", "{} + 2147483645 > 0", "{} == n", "{} == 1", "{} * 1073741824 == 0", "a[{} + 2] > 0",
]  # fmt: skip
_INDICES = [
    "{} + 2",
    "{} + 2",
    "{} + 2",
    "{} + 3",
    "{} + 1",
    "2 * {} + 4",
    "2 * {} + 5",
    "12 - {}",
    "4",
    "20",
    "{} + n + 2",
]


class _Writer:
    def __init__(self, rng):
        self.rng = rng
        self.is_tame = rng.random() < 0.5  # With nothing that rules out splitting and joining.
        self.scalars = ["s", "t", "u"]

    def loops(self, counters):
        rng, name = self.rng, "ij"[len(counters)]
        count, is_tested_last = rng.choice(_COUNTS), rng.random() < 0.15
        texts = []
        for position in range(1 if counters else rng.randint(2, 3)):
            if self.is_tame and not counters:
                self.scalars = ["ust"[position]]
            start, test, step = count if rng.random() < 0.85 else rng.choice(_COUNTS)
            body = self.block([*counters, name], 2, rng.randint(2, 3))
            if is_tested_last:
                body = body.replace("continue;", "")
                texts.append(f"{{ int {name} = {start}; do {{ {body} {name}{step}; }} while ({test.format(name)}); }}")
            else:
                texts.append(f"for (int {name} = {start}; {test.format(name)}; {name}{step}) {{ {body} }}")
            texts += [self.assignment(["1"])] * (rng.random() < 0.2)
        return "\n".join(texts)

    def block(self, counters, depth, length):
        return " ".join(self.statement(counters, depth) for _ in range(length))

    def statement(self, counters, depth):
        rng = self.rng
        condition, kind = rng.choice(_CONDITIONS).format(rng.choice(counters)), rng.random() if depth else 1
        if kind < 0.25:
            arms = [self.block(counters, depth - 1, 1) for _ in range(rng.randint(1, 2))]
            return f"if ({condition}) {{ {' } else { '.join(arms)} }}"
        if kind < 0.32:
            return (
                f"if ({condition}) {{ {'continue' if self.is_tame else rng.choice(['continue', 'break', 'return'])}; }}"
            )
        if kind < 0.36:
            arms = [self.block(counters, 0, 1) for _ in range(3)]
            selector, ending = rng.choice(["n", "own", counters[-1]]), rng.choice(["break;", "", "continue;"])
            cases = f"case 1: case 4: {arms[0]} {ending} case 2: {arms[1]} break; default: {arms[2]}"
            return f"switch ({selector}) {{ {cases} }}"
        if kind < 0.41 and len(counters) == 1:
            return self.loops(counters)
        if rng.random() < 0.1:
            return rng.choice(
                [f"{self.scalars[-1]} += subgroupAdd({self.value(counters)});", "" if self.is_tame else "bump(t);"]
            )
        return self.assignment(counters)

    def assignment(self, counters):
        target = self.place(counters)
        return f"{target} = {self.rng.choice([f'{target} * 3 + ', ''])}{self.value(counters)};"

    def place(self, counters):
        rng = self.rng
        index = rng.choice(_INDICES).format(rng.choice(counters))
        return rng.choice([*self.scalars, *[f"{array}[{index}]" for array in ("a", "a", "b", "p", "rows[id]")]])

    def value(self, counters):
        return self.rng.choice([self.place(counters), self.place(counters), *counters, "n"])


def generate_loops(seed, is_promoted=True):
    """The program, whose text is GLSL, and its binary."""
    rng = random.Random(seed)
    text = _TEXT.format(invocations=_INVOCATIONS, cells=_CELLS, loops=_Writer(rng).loops([]))
    rows = np.array([[rng.randint(-99, 99) for _ in range(_CELLS)] for _ in range(_INVOCATIONS)], np.int32)
    given = np.array([rng.randint(-20, 20) for _ in range(4)], np.int32)
    tidying = rng.choice(
        [[], ["--merge-blocks"], ["--eliminate-dead-code", "--cfg-cleanup", "--redundancy-elimination"]]
    )
    binary = spirvane.optimize(glsl(text), ["--ssa-rewrite", *tidying] * is_promoted, skip_validation=True)
    return Program(text, "vulkan1.1", {(0, 0): rows, (0, 1): given}, {}), binary
