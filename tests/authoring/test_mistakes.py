"""A mistake raises at its line, and leaves the Builder whole."""

import traceback

import pytest

import spirvane
from spirvane import Builder

PRELUDE = """
x, n, v = b.f32(1) + 1, b.u32(1) + 1, b.vec3(1) + 1
data, fixed = b.buffer("data", b.array(b.vec2)), b.buffer("fixed", b.array(b.u32, 4), readonly=True)
"""
# The last line of each is the guilty one. A semicolon and a space start a new line.
MISTAKES = {
    "x + n": r"each operand of \+ must be f32, found u32; convert",
    "n + -1": "u32, which cannot hold -1",
    "n * 0.5": "cannot hold 0.5",
    "x + True": "cannot hold True",
    "x + 'a'": "must be f32, found 'a'",
    "b.variable(None)": "must be a type",
    "b.variable(b.texture('t'))": "must be data",
    "b.buffer('more', b.void)": "must hold data",
    "b.f16(1e6)": "cannot hold",
    "n / 2": "use //",
    "n ** -1": "a negative power takes floats",
    "x & x": "takes signed integers, unsigned integers or bools, found f32",
    "n << 32": "from 0 to 31",
    "v + v.xy": "must be vec3<f32>, found vec2<f32>",
    "b.mat2() * b.mat2()": "their product is @",
    "b.mat2() @ v": "there is no product",
    "v.w": "has no part called 'w'",
    "v[3]": "from -3 to 2",
    "v[x]": "cannot be indexed by f32",
    "x[0]": "cannot be indexed",
    "data[-1]": "from 0 to",
    "fixed[b.u32(4)]": "from -4 to 3",
    "len(data)": "array_length",
    "data.load()": "has no length",
    "v.x = 1": "put it in a variable",
    "data[0].xx = (1, 2)": "twice",
    "data[0] = v": "must be vec2<f32>, found vec3<f32>",
    "fixed[0] = 1": "the read-only buffer fixed cannot be written",
    "b.atomic_add(fixed[0], 1)": "cannot be written",
    "b.builtin('WorkgroupId').x = 1": "cannot be written",
    "b.atomic_add(b.variable(n), 1)": "must point into storage class",
    "b.atomic_add(n, 1)": "must be a variable",
    "b.vec4(v)": "takes 4 number",
    "b.struct('S', a=b.f32)(c=1)": "takes a by name",
    "if x > 1: pass": "Python cannot test",
    "0 < x < 1": "Python cannot test",
    "range(n)": "Python cannot use a number",
    "float(x)": "Python cannot use a number",
    "b.sqrt(n)": "sqrt takes floats, found u32",
    "b.sqrt(x, x)": "takes 1 argument",
    "b.sin(b.f64(1))": "Sin must be",
    "b.sqr(x)": "did you mean sqrt",
    "b.dpdx(x)": "needs execution mode",
    "b.discard()": "Fragment",
    "b.builtin('FragCoord')": "no built-in FragCoord",
    "b.builtin('GlobalInvocationID')": "did you mean GlobalInvocationId",
    "b.input('a', b.f32)": "has no inputs",
    "b.buffer('flag', b.bool)": "bool",
    "b.buffer('data', b.f32)": "already has something called 'data'",
    "b.buffer('more', b.f32, binding=1)": "binding 1 is taken",
    "b.buffer('more', float)": "must be a type",
    "b.uniform('more', b.array(b.f32))": "(?i)runtime",
    "b.struct('S', a=b.array(b.f32), c=b.f32)": "must be data with a size",
    "b.array(b.f32, n)": "spec_constant",
    "b.write(b.storage_image('i', 'Rgba8', access='read'), (0, 0), 0)": "cannot be written",
    "b.sample(b.texture('t'), (0, 0))": "and a sampler",
    "b.emit('OpIAdd', b.u32, n, x)": "of OpIAdd must be",
    "b.emit('OpIAdd', b.u32, n)": "lacks its operand",
    "b.emit('OpIAdd', b.u32, n, n, n)": "takes 2 operand",
    "b.emit('OpIAd')": "did you mean OpIAdd",
    "b.emit('OpReturn')": "cannot be emitted",
    "b.emit('OpTypeInt', 8, 0)": "cannot be emitted",
    "x + Builder().f32(1)": "a value of another Builder",
    "b.variable(Builder().f32)": "a type of another Builder",
    "with b.if_(n): pass": "a condition must be bool",
    "with b.if_(n > 1): y = x + 1; y + 1": "made in the if_ of line 4 is used after its end",
    "with b.range(3) as i: pass; data[i]": "the loop of line 4",
    "with b.loop(): y = b.variable(x); y += 1": "after its end",
    "b.function()(lambda: x + 1)": "is used in another function",
    "b.function()(lambda: 1)": "state its type with returns=",
    "b.function(returns=b.f32)(lambda: None)": "without returning f32",
    "b.function(b.f32)(lambda a: None)(n)": "argument 1 of <lambda> must be f32",
    "b.function(b.reference(b.vec2))(lambda a: None)(data[0])": "whole variable",
    "with b.loop(): b.function()(b.break_)": "inside a loop of the same function",
    "with b.while_(n > 1): pass": "lambda",
    "if b.if_(n > 1): pass": "`with` statement",
    "for i in b.range(3): pass": "`with` statement",
    "b.loop(); b.build()": r"loop\(\) of line 4 does nothing",
    "import copy; copy.copy(b)": "cannot be copied",
    "with b.range(x): pass": "integers",
    "with b.range(0, 4, 0): pass": "must not be 0",
    "with b.if_(n > 1): pass; x + 1; with b.else_(): pass": "right after",
    "with b.if_(n > 1): b.return_(), x + 1": "nothing can follow",
    "with b.switch(n): x + 1": "inside a case",
    "with b.switch(n), b.case(1, 1): pass": "only once",
    "with b.case(1): pass": "right inside a switch",
    "with b.loop(): b.build()": "outside every",
    "b.build(); x + 1": "has been built",
    "y = data[0]; y.x = 1; y + 1": "read before it was assigned",
    "y = data[0]; with b.loop(): y.x += 1": "read outside the construct",
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_mistake(mistake):
    b, text = Builder(), PRELUDE + mistake.replace("; ", "\n")
    with pytest.raises(spirvane.UsageError, match=MISTAKES[mistake]) as caught:
        exec(compile(text, "user.py", "exec"), {"b": b, "Builder": Builder})
    lines = [frame.lineno for frame in traceback.extract_tb(caught.tb) if frame.filename == "user.py"]
    assert lines[-1] == text.count("\n") + 1
    assert spirvane.validate(b.build(), target_env="vulkan1.1") == []


def test_what_the_target_lacks():
    b = Builder(target_env="vulkan1.0")
    with pytest.raises(spirvane.UsageError, match="GroupNonUniform"):
        b.subgroup_add(1)
    assert spirvane.validate(b.build(), target_env="vulkan1.0") == []


def test_a_bool_cannot_pass_between_stages():
    b = Builder("fragment")
    with pytest.raises(spirvane.UsageError, match="hold a bool"):
        b.input("flags", b.array(b.bool, 2))
    b.output("facing", b.u32).store(b.u32(b.builtin("FrontFacing")))
    assert spirvane.validate(b.build(), target_env="vulkan1.1") == []


def test_a_fault_of_the_whole_module_has_its_line():
    b = Builder()
    b.function()(lambda: b.discard())()
    with pytest.raises(spirvane.InvalidModule, match=r"from .*test_mistakes\.py:\d+"):
        b.build()
