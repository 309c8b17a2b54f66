"""Hide something known behind an unused number, do a job, and put the number back: the result must be right."""

import random

import numpy as np
import pytest

import spirvane
from spirvane.formats.api import cfg
from spirvane.grammar import op
from spirvane.optimizer.table import PASSES
from support.hiding import hide, reveal, things
from support.running import compute, data_after

NUMBERS = [3, 1, 4, 1, 5, 9, 2, 6]


@pytest.fixture(scope="module")
def shader():
    functions = """
        int total = 1; shared int slot;
        int scale(int x) { int y[2] = int[2](x, 3); return abs(y[0] * y[1]) + 2 * 2; }
        void count(inout int x) { total += x; x = x ^ 5; }
    """
    body = """
        int a = data[0]; slot = a; count(a);
        [[unroll]] for (int i = 0; i < 2; i++) switch (data[i]) { case 1: a -= scale(a); break; default: a <<= 1; }
        data[1] = a + total + slot + int(float(a) * 0.5);
    """
    return compute(body, f"\n#extension GL_EXT_control_flow_attributes : enable\n{functions}")


@pytest.mark.parametrize("part", range(4))
def test_each_thing_of_a_shader(shader, part):
    expected = data_after(shader, NUMBERS)
    for thing in things(shader)[part::8]:
        hidden = hide(shader, thing)
        assert {found.code for found in spirvane.validate(hidden)} == {"cannot-judge"}, thing
        again = spirvane.assemble(spirvane.disassemble(hidden), target_env=None)
        assert spirvane.diff(shader, reveal(again, thing)) == "", thing
        optimized = spirvane.optimize(hidden, ["-O", "--strip-debug", "--canonicalize-ids"], warn=id)
        assert data_after(reveal(optimized, thing), NUMBERS) == expected, thing


def test_every_pass_carries_or_refuses(shader):
    rng, expected = random.Random(0), data_after(shader, NUMBERS)
    choices = [(None, op.BITWISE_XOR), (None, op.I_MUL), (None, op.TYPE_FLOAT), (None, op.SWITCH)]
    rows = [row for row in PASSES if row.value is None and row.keeps_behavior]
    rng.shuffle(rows)
    for index, thing in enumerate(choices):
        binary, refused = hide(shader, thing), 0
        for row in rows[index::4]:
            try:
                binary = spirvane.optimize(binary, row.flags[:1], warn=id)
            except spirvane.Unsupported:
                refused += 1
        assert refused < len(rows) / 8
        assert data_after(reveal(binary, thing), NUMBERS) == expected, thing


def test_words_that_may_be_ids_come_back_from_text(shader):
    hidden = hide(shader, (None, op.LOAD))  # One of which gives a switch its selector.
    for options in ({}, {"header": False}, {"comment": True, "nested_indent": True}):
        assert spirvane.assemble(spirvane.disassemble(hidden, **options), target_env=None)[12:] == hidden[12:]


@pytest.mark.parametrize("opcode", [op.LOAD, op.ACCESS_CHAIN, op.TYPE_VECTOR, op.TYPE_RUNTIME_ARRAY])
def test_reflection_sees_what_unknown_words_may_use(shader, opcode):
    warned = []
    (entry,) = spirvane.reflect(hide(shader, (None, opcode)), warn=warned.append).entry_points
    assert [(descriptor.binding, list(descriptor.used_members)) for descriptor in entry.descriptors] == [(0, ["data"])]
    assert bool(warned) == (opcode in (op.TYPE_VECTOR, op.TYPE_RUNTIME_ARRAY))


def test_reflection_follows_what_may_be_a_call():
    binary = compute("put();", "void set() { data[0] = 1; } void put() { set(); }")
    assert len(spirvane.reflect(hide(binary, (None, op.FUNCTION_CALL))).entry_points[0].descriptors) == 1


def test_an_unknown_terminator_is_drawn_with_its_possible_edges(shader):
    drawn = cfg(hide(shader, (None, op.BRANCH_CONDITIONAL)))
    assert "OpUnknown" in drawn and drawn.count('[label="?"]') == 2


def test_what_must_know_the_meaning_refuses(shader):
    hidden = hide(shader, (None, op.I_MUL))
    jobs = [
        lambda: spirvane.run(hidden, buffers={(0, 0): np.array(NUMBERS, np.int32)}),
        lambda: spirvane.to_wgsl(hidden),
        lambda: spirvane.to_wgsl(hidden, optimize=True),
        lambda: spirvane.prove(shader, hidden),
        lambda: spirvane.fuzz(hidden, seed=0),
        lambda: spirvane.reduce(hidden, lambda binary: True),
    ]
    for job in jobs:
        with pytest.raises(spirvane.CannotJudge, match="opcode 60000"):
            job()
