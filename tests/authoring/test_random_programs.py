"""Call a Builder at random, rightly and wrongly. It may only raise UsageError, and must end with a valid module."""

import contextlib
import operator
import random

import pytest

import spirvane
from spirvane.authoring.library import FUNCTIONS
from spirvane.authoring.values import Value
from support import peers

OPERATORS = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "and_", "or_", "xor", "lshift"]
OPERATORS += ["rshift", "lt", "eq", "iadd", "getitem"]
# In a function, only build() can tell that the stage lacks these.
NAMES = [name for name in FUNCTIONS if name not in ("dpdx", "dpdy", "fwidth")]


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.target_env = self.pick(["vulkan1.0", "vulkan1.1", "vulkan1.2", "vulkan1.3"])
        self.b = b = spirvane.Builder(self.pick(["compute", "vertex", "fragment"]), target_env=self.target_env)
        self.types = [
            b.bool,
            b.i32,
            b.u32,
            b.f32,
            b.vec3,
            b.mat2,
            b.ivec2,
            self.pick([b.i8, b.u16, b.f16, b.f64, b.u64]),
        ]
        self.values = [b.variable(each) for each in self.types]
        self.functions = []
        self.successes = 0

    def pick(self, choices):
        return self.random.choice(choices)

    def value(self, wanted=None):
        fitting = [each for each in self.values if each.type is wanted] or [*self.values, 1, 2.5, True, (1, 0)]
        return self.pick(fitting[-12:] if self.random.random() < 0.5 else fitting)

    def block(self, depth):
        for _ in range(self.random.randint(1, 5) if depth else 60):
            with contextlib.suppress(spirvane.UsageError):
                made = self.pick([self.compute] * 4 + [self.declare] + [self.construct] * (depth < 3))(depth + 1)
                self.values += [made] if isinstance(made, Value) and made.type is not self.b.void else []
                self.successes += 1

    def compute(self, _):
        b, first = self.b, self.pick(self.values)
        second = self.value(first.type if self.random.random() < 0.7 else None)
        return self.pick([
            lambda: getattr(operator, self.pick(OPERATORS))(first, second),
            lambda: getattr(b, self.pick(NAMES))(*[first, second, second][: self.random.randint(1, 3)]),
            lambda: self.pick(self.types)(*[first, second][: self.random.randint(0, 2)]),
            lambda: first[self.pick([0, 1, "yx", "a", self.value(b.u32)])],
            lambda: first.store(second),
            lambda: operator.setitem(first, self.pick([0, "yx", self.value(b.i32)]), self.value()),
            lambda: b.select(self.value(b.bool), first, second),
            lambda: b.variable(first),
            lambda: self.pick(self.functions or [b.array_length])(first),
        ])()  # fmt: skip

    def declare(self, _):
        b, held, name = self.b, self.pick(self.types), f"name{self.random.randrange(99)}"
        return self.pick([
            lambda: self.types.append(b.array(held, self.pick([None, 1, 3]))),
            lambda: self.types.append(b.struct(name, a=held, b=self.pick(self.types))),
            lambda: self.pick([b.buffer, b.uniform])(name, held),
            lambda: self.pick([b.shared, b.private, b.input, b.output])(name, held),
            lambda: b.push_constants(a=held),
            lambda: b.spec_constant(name, held, 1),
            lambda: b.builtin(self.pick(["Position", "FragCoord", "SampleMask", "SubgroupSize", "WorkgroupId"])),
        ])()  # fmt: skip

    def construct(self, depth):
        b, choice = self.b, self.random.randrange(8)
        if choice < 2:
            with b.if_(self.value(b.bool)):
                self.block(depth)
            for _ in range(self.random.randrange(3)):
                with self.pick([b.else_, lambda: b.elif_(lambda: self.value(b.bool))])():
                    self.block(depth)
        elif choice < 4:
            loops = [b.loop, lambda: b.while_(lambda: self.value(b.bool)), lambda: b.range(0, self.value(b.i32), 3)]
            with self.pick(loops)():
                self.block(depth)
        elif choice == 4:
            with b.switch(self.value(b.u32)):
                for number in range(self.random.randrange(4)):
                    with b.case(number) if number != 1 else b.default():
                        self.block(depth)
        elif choice == 5:
            held = self.pick(self.types)
            self.functions.append(b.function(held, returns=held)(lambda given: self.body(given, depth)))
        elif depth > 1:
            self.pick([b.break_, b.continue_, b.return_])()

    def body(self, given, depth):
        self.values += [given, self.b.variable(True), self.b.variable(self.b.u32)]
        self.block(depth)
        return given


def check(seed):
    writer = Writer(seed)
    writer.block(0)
    assert writer.successes > 15
    return writer.b.build(), writer.target_env


@pytest.mark.parametrize("seed", range(20))
def test_what_is_built_is_valid(seed):
    binary, target_env = check(seed)
    assert peers.complaint(binary, target_env) == ""
