"""No bytes make `validate` raise, and damaged modules get spirv-val's verdict."""

import random
import struct
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spirvane
from support import peers
from support.damage import damage

EXAMPLES = [Path(__file__).parents[2] / "examples" / name for name in ("blur.spvasm", "tint.spvasm")]
HEADER = struct.pack("<5I", 0x07230203, 0x10000, 0, 100, 0)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.binary(max_size=64))
def test_noise_is_refused(data):
    assert spirvane.validate(data)
    assert spirvane.validate(HEADER + data)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_damaged_modules_get_the_verdict_of_spirv_val(path):
    binary = spirvane.assemble(path.read_text(), target_env="vulkan1.1")
    for seed in range(80):
        damaged = damage(binary, random.Random(seed))
        found = spirvane.validate(damaged, target_env="vulkan1.1")
        complaint = peers.complaint(damaged, "vulkan1.1", folder=peers.NEWEST)
        assert bool(found) == bool(complaint), (seed, found, complaint)


def test_the_deepest_nesting_that_is_allowed():
    def nested(depth):
        opening = [
            f"OpSelectionMerge %m{n} None\nOpBranchConditional %c %b{n} %m{n}\n%b{n} = OpLabel" for n in range(depth)
        ]
        closing = [f"OpBranch %m{n}\n%m{n} = OpLabel" for n in reversed(range(depth))]
        head = "OpCapability Shader\nOpCapability Linkage\nOpMemoryModel Logical GLSL450\n%bool = OpTypeBool"
        start = "%c = OpUndef %bool\n%void = OpTypeVoid\n%fn = OpTypeFunction %void\n%f = OpFunction %void None %fn"
        return spirvane.assemble(
            "\n".join([head, start, "%entry = OpLabel", *opening, *closing, "OpReturn OpFunctionEnd"])
        )

    assert spirvane.validate(nested(1023)) == []
    assert [found.code for found in spirvane.validate(nested(1030))] == ["limit"]


@pytest.mark.parametrize(("version", "code"), [(0x10700, "version"), (0x10001, "header"), (0x10400, "version")])
def test_versions(version, code):
    binary = spirvane.assemble(EXAMPLES[0].read_text(), target_env="vulkan1.1")
    found = spirvane.validate(binary[:4] + struct.pack("<I", version) + binary[8:], target_env="vulkan1.1")
    assert found[0].code == code
