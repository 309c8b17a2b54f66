"""A sum over a buffer, built and tested with no GPU: pytest examples/test_reduction.py"""

import numpy as np
import pytest

import spirvane


def build_sum(size=64, synchronize=True):
    b = spirvane.Builder("compute", workgroup_size=size, lines=True)
    values = b.buffer("values", b.array(b.i32), readonly=True)
    total = b.buffer("total", b.i32)
    partial = b.shared("partial", b.array(b.i32, size))
    index, lane = b.builtin("GlobalInvocationId").x, b.builtin("LocalInvocationIndex")

    partial[lane] = 0
    with b.if_(index < b.array_length(values)):
        partial[lane] = values[index]
    for shift in range(1, size.bit_length()):  # Python's own loop, so it is unrolled.
        if synchronize:
            b.barrier()
        with b.if_(lane < size >> shift):
            partial[lane] += partial[lane + (size >> shift)]
    with b.if_(lane == 0):
        b.atomic_add(total, partial[0])
    return b.build()


@pytest.mark.parametrize("count", [1, 64, 1000])
def test_sum(count):
    values = np.random.default_rng(count).integers(-99, 99, count, np.int32)
    results = spirvane.Kernel(build_sum()).run((count + 63) // 64, values=values, total=0)
    assert results["total"] == values.sum()


def test_a_missing_barrier_is_found():
    kernel = spirvane.Kernel(build_sum(synchronize=False))
    with pytest.raises(spirvane.UndefinedBehavior, match=r"(?s)data-race.*test_reduction\.py:\d+"):
        kernel.run(1, values=np.ones(64, np.int32), total=0)
