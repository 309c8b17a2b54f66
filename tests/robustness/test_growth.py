"""Work stays in step with the input. It is counted in calls, which in a compiled build leaves out the compiled ones."""

import sys

import pytest

import spirvane
from spirvane.formats.api import cfg
from spirvane.formats.binary.loader import load_module
from spirvane.fuzzer.catalog import KINDS
from spirvane.fuzzer.randomness import Random
from spirvane.fuzzer.transformer import Transformer
from support import extremes, wide

JOBS = {
    "val": lambda binary: spirvane.validate(binary, target_env="vulkan1.2"),
    "reflect": spirvane.reflect,
    "link": lambda binary: spirvane.link([binary], warn=len),
    "wgsl": spirvane.to_wgsl,
    "equiv": lambda binary: spirvane.equiv(binary, binary, runs=1),
    "diff": lambda binary: spirvane.diff(binary, binary),
    "cfg": cfg,
}
# Here the steps that are run, or the bytes of the buffers, are themselves quadratic.
INHERENT = {("equiv", wide.entry_points_that_share_helpers), ("equiv", wide.descriptors_of_one_wide_block)}


def calls_in(job, given):
    count = 0

    def note(frame, event, argument):
        nonlocal count
        count += event in ("call", "c_call")

    sys.setprofile(note)
    try:
        job(given)
    finally:
        sys.setprofile(None)
    return count


def check_linear(job, build):
    """A second equal step in size may cost hardly more than the first."""
    job(build(2))  # So that imports and tables are not counted.
    small, middle, large = (calls_in(job, build(size)) for size in (2, 12, 22))
    assert large - middle <= 1.05 * (middle - small) + 50


def assembled(text):
    return spirvane.assemble(text, target_env=None)


@pytest.mark.parametrize(
    ("job", "shape"), [(job, shape) for job in JOBS for shape in wide.SHAPES if (job, shape) not in INHERENT]
)
def test_shape(job, shape):
    check_linear(JOBS[job], lambda size: assembled(shape(size)))


def test_linking_many_inputs():
    check_linear(lambda inputs: spirvane.link(inputs, warn=len), lambda size: [*map(assembled, wide.libraries(size))])


def test_the_fuzzer_does_not_measure_a_long_function_for_each_cut():
    binary = assembled(wide.loops_in_a_row(330))
    one, many = (
        calls_in(lambda count: spirvane.fuzz(binary, seed=1, passes=["split-block"], count=count), count)
        for count in (1, 50)
    )
    assert many < one + 50 * 1000


def test_the_fuzzer_stops_nesting_before_the_limit():
    binary = assembled(extremes.selections(979).replace("OpStore %word %y\n", "OpStore %word %y\n" * 3000))
    transformer, random = Transformer(load_module(binary), len(binary) // 4, [], {}), Random(1)
    applied = [transformer.attempt(KINDS["wrap-in-selection"], {}, random) for _ in range(100)]
    assert any(applied)
    assert not any(applied[50:])
