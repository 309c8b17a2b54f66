"""A run that would pass its limit on memory is refused before it takes that much."""

import pytest

import spirvane
from spirvane.workload.inputs import read_inputs
from support.running import glsl

HEAD = "layout(local_size_x = 64) in; layout(std430, binding = 0) buffer B { uint d[]; };"
USE = "a[d[0] & 1u] = 5u; barrier(); if (a[d[0] & 1u] != 5u) d[1] = 1u;"
GREEDY = {
    "variables and values": f"void main() {{ uint a[5000]; {USE} }}",
    "variables and values of 64": f"uint a[5000]; void main() {{ {USE} }}",
    "shared variables": "shared uint a[1000000]; void main() { a[gl_LocalInvocationIndex] = d[0]; }",
    "generating the inputs": "layout(binding = 1) buffer C { uint e[200000]; }; void main() { d[0] == e[0]; }",
    "looking for races": """struct S { uint a[400]; }; shared S s[64];
        void main() { S t; for (int i = 0; i < 1; i++) t.a[i] = d[0]; s[gl_LocalInvocationIndex] = t; }""",
}


@pytest.mark.parametrize("purpose", GREEDY)
def test_each_use_of_memory_counts(purpose):
    binary = glsl(f"{HEAD} {GREEDY[purpose]}")
    with pytest.raises(spirvane.Unsupported, match=f"{purpose}.* the limit of 2 MiB"):
        spirvane.run(binary, seed=0, memory_limit=2)
    assert not spirvane.run(binary, seed=0, workgroups=(4, 1, 1), memory_limit=20).undefined


def test_given_buffers_count(tmp_path):
    binary = glsl(f"{HEAD} void main() {{ d[gl_LocalInvocationIndex] = 1u; }}")
    for given in ({"buffers": {(0, 0): bytes(1 << 20)}}, {"values": {"d": {"zeros": 1 << 20}}}):
        with pytest.raises(spirvane.Unsupported, match="limit of 2 MiB"):
            spirvane.run(binary, memory_limit=2, **given)
    (tmp_path / "inputs.json").write_text('{"buffers": {"0.0": {"zeros": 2000000}, "0.1": {"zeros": 2000000}}}')
    with pytest.raises(spirvane.Unsupported, match="limit of 2 MiB"):
        read_inputs(tmp_path / "inputs.json", None, 2)
