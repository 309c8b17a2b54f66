"""Random GLSL compute shaders that are dense in control flow and local memory, and have no undefined behaviour.

Each reads the first half of a buffer of 64 words at set 0, binding 0, and writes the second half.
"""

import random

WORDS = 64

_HEAD = """#version 450
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x = 1) in;
layout(std430, set = 0, binding = 0) buffer B { uint d[]; };
struct Inner { uvec2 v; uint n[2]; };
struct Outer { Inner i; uint m; };
uint trace = 1u;
uint g[2] = uint[2](3u, 4u);
"""
_LOCALS = (
    "uint a = x + 1u, b = d[2]; uvec3 v = uvec3(x, 2u, y); uint t[4] = uint[4](x, 5u, y, 7u);"
    " Outer s = Outer(Inner(uvec2(y), uint[2](1u, x)), 9u), r = s;"
)


def random_shader(seed):
    return _Writer(random.Random(seed)).shader()


class _Writer:
    def __init__(self, rng):
        self.rng = rng
        self.functions = 0
        self.counters = []
        self.names = 0
        self.returns = ""
        self.indexes_dynamically = False

    def shader(self):
        parts = [_HEAD]
        for number in range(self.rng.randint(1, 3)):
            parts.append(f"uint f{number}(uint x, inout uint y) {{ {self.body('return {};')} return {self.value()}; }}")
            self.functions += 1
        results = " ".join(
            f"d[{40 + at}] = {name};" for at, name in enumerate(["a", "b", "v.y", "t[1]", "s.i.n[1]", "trace"])
        )
        parts.append(f"void main() {{ uint x = d[0], y = d[1]; {self.body('return;')} {results} }}")
        return "\n".join(parts)

    def body(self, returns):
        self.returns = returns
        self.indexes_dynamically = self.rng.random() < 0.5
        return _LOCALS + self.block(3, []) + self.block(3, [])

    def place(self):
        places = ["a", "b", "x", "y", "v.x", "v.y", "t[1]", "t[2]", "s.m", "s.i.v.x", "s.i.n[1]", "r.i.n[1]", "g[0]"]
        places += [f"t[{counter} & 3u]" for counter in self.counters] + [f"d[{self.rng.randint(32, 34)}]"]
        if self.indexes_dynamically:
            places += ["t[a & 3u]", "v[b % 3u]", "s.i.n[x & 1u]", "g[a & 1u]", "d[32u + (a & 3u)]"]
        return self.rng.choice(places)

    def value(self, depth=2):
        if depth == 0 or self.rng.random() < 0.3:
            leaves = [self.place(), self.place(), f"{self.rng.randint(0, 9)}u", f"d[{self.rng.randint(0, 31)}]"]
            return self.rng.choice(leaves + self.counters)
        return f"({self.value(depth - 1)} {self.rng.choice('+-*^|&')} {self.value(depth - 1)})"

    def condition(self):
        plain = f"({self.value(1)} & 3u) {self.rng.choice(['==', '!=', '<'])} {self.rng.randint(1, 2)}u"
        counted = [f"{counter} == 1u" for counter in self.counters]
        return self.rng.choice([plain] * 4 + ["true", "false", "(d[3] & 1u) == 0u", f"{plain} && a > d[4]", *counted])

    def call(self):
        if not self.functions:
            return "a += 3u"
        return f"b = f{self.rng.randrange(self.functions)}({self.value(1)}, {self.rng.choice(['a', 's.m', 'v.y'])})"

    def block(self, depth, jumps):
        statements = [self.statement(depth, jumps) for _ in range(self.rng.randint(1, 3))]
        if depth < 3 and self.rng.random() < 0.25:
            statements.append(self.jump(jumps))
        return "{\n" + "\n".join(statements) + "\n}"

    def jump(self, jumps):
        return self.rng.choice([self.returns.format(self.value(1)), *jumps, *jumps])

    def statement(self, depth, jumps):
        sort = self.rng.choice(
            ["set", "set", "trace", "copy", "call", "jump"] + ["if", "if", "loop", "loop", "switch"] * bool(depth)
        )
        if sort == "set":
            return f"{self.place()} = {self.value()};"
        if sort == "trace":
            return f"{self.rng.choice(['trace', 'd[63]'])} = trace * 31u + d[63] + {self.value(1)};"
        if sort == "copy":
            return self.rng.choice(["r = s;", "s = r;", "s.i = r.i;", "g = s.i.n;", "r.i.n = g;", "v = v.yzx;"])
        if sort == "call":
            return self.call() + ";"
        if sort == "jump":
            return f"if ({self.condition()}) {self.jump(jumps)}"
        if sort == "if":
            otherwise = f" else {self.block(depth - 1, jumps)}" if self.rng.random() < 0.5 else ""
            return f"if ({self.condition()}) {self.block(depth - 1, jumps)}{otherwise}"
        return self.loop(depth) if sort == "loop" else self.switch(depth, jumps)

    def switch(self, depth, jumps):
        labels = self.rng.sample(["case 0u:", "case 1u:", "case 2u:", "default:"], self.rng.randint(1, 4))
        cases = [
            f"{label} {self.block(depth - 1, [*jumps, 'break;'])} {self.rng.choice(['break;', ''])}" for label in labels
        ]
        return f"switch ({self.rng.choice(['1u', self.value(1) + ' & 3u'])}) {{ {' '.join(cases)} }}"

    def loop(self, depth):
        self.names += 1
        counter = f"k{self.names}"
        bound = self.rng.choice(["0u", "1u", "2u", "3u", "3u", "(d[5] & 3u)", *self.counters])
        step = self.rng.choice([f"++{counter}"] * 3 + [f"++{counter}, {self.call()}"])
        hint = self.rng.choice(["", "[[unroll]]"])
        self.counters.append(counter)
        body = self.block(depth - 1, ["break;", "continue;"])
        self.counters.pop()
        return self.rng.choice(
            [
                f"{hint} for (uint {counter} = 0u; {counter} < {bound}; {step}) {body}",
                f"{hint} for (uint {counter} = 0u; {counter} < {bound}; {step}) {body}",
                f"uint {counter} = 0u; {hint} do {body} while (++{counter} < {bound});",
                f"uint {counter} = 0u; do {body} while (false);",
                f"uint {counter} = 0u; {hint} while (true) {{ if (++{counter} > {bound}) break; {body} }}",
            ]
        )
