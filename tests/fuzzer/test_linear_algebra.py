"""The pass replace-linear-algebra, on every shape and width."""

import itertools

import numpy as np
import pytest

import spirvane
from support import peers
from support.variants import opcodes

OPERATIONS = {
    *["OpVectorTimesScalar", "OpMatrixTimesScalar", "OpVectorTimesMatrix", "OpMatrixTimesVector"],
    *["OpMatrixTimesMatrix", "OpDot", "OpTranspose", "OpOuterProduct"],
}
SIZES = (2, 3, 4)


def shader(width):
    """Each result is stored whole, to a member of its own."""
    prefix = f"f{width}"
    given = [f"float{width}_t s", *[f"{prefix}vec{size} v{size}" for size in SIZES]]
    results = [(f"float{width}_t", f"dot(v{size}, v{size})") for size in SIZES]
    results += [(f"{prefix}vec{size}", f"v{size} * s") for size in SIZES]
    for columns, rows in itertools.product(SIZES, SIZES):
        matrix, name = f"{prefix}mat{columns}x{rows}", f"m{columns}{rows}"
        given.append(f"{matrix} {name}")
        results += [
            (matrix, f"{name} * s"),
            (matrix, f"outerProduct(v{rows}, v{columns})"),
            (f"{prefix}mat{rows}x{columns}", f"transpose({name})"),
            (f"{prefix}vec{rows}", f"{name} * v{columns}"),
            (f"{prefix}vec{columns}", f"v{rows} * {name}"),
            *[(f"{prefix}mat{size}x{rows}", f"{name} * m{size}{columns}") for size in SIZES],
        ]
    return peers.compile_glsl(f"""#version 450
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(binding = 0) buffer Given {{ {"; ".join(given)}; }};
        layout(binding = 1) buffer Results {{ {"".join(f"{one[0]} r{at};" for at, one in enumerate(results))} }};
        void main() {{ {"".join(f"r{at} = {one[1]};" for at, one in enumerate(results))} }}""")


@pytest.mark.parametrize("width", [16, 32, 64])
def test_every_operation_is_written_out(width):
    original = shader(width)
    variant = spirvane.fuzz(original, seed=width, passes=["replace-linear-algebra"], count=1000)
    assert set(opcodes(original)) >= OPERATIONS
    assert set(opcodes(variant.binary)).isdisjoint(OPERATIONS)
    assert peers.complaint(variant.binary, "vulkan1.1") == ""

    buffers = {(0, 0): (np.arange(200) * 7 % 19 - 9).astype(f"f{width // 8}"), (0, 1): bytes(8192)}
    before, after = (spirvane.run(one, buffers=buffers).buffers[0, 1] for one in (original, variant.binary))
    assert bytes(before) == bytes(after) != bytes(8192)

    def results(binary):
        return {f"%{one.result_id}" for one in spirvane.load(binary).instructions() if one.result_id}

    fresh = [name for record in variant.transformations for name in record.fields["fresh"]]
    assert sorted(fresh) == sorted(results(variant.binary) - results(original))


def test_one_run_rewrites_each_by_chance():
    original = shader(32)
    variant = spirvane.fuzz(original, seed=1, passes=["replace-linear-algebra"])
    before, after = (sum(name in OPERATIONS for name in opcodes(one)) for one in (original, variant.binary))
    assert 0 < after < before / 2
    assert len(variant.transformations) == before - after
