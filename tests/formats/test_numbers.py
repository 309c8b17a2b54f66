import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spirvane
from support import peers

TYPES = {
    "OpTypeInt 8 1": 8, "OpTypeInt 8 0": 8, "OpTypeInt 16 1": 16, "OpTypeInt 32 1": 32, "OpTypeInt 64 0": 64,
    "OpTypeInt 64 1": 64, "OpTypeFloat 16": 16, "OpTypeFloat 32": 32, "OpTypeFloat 64": 64,
    "OpTypeFloat 16 BFloat16KHR": 16, "OpTypeFloat 8 Float8E4M3EXT": 8, "OpTypeFloat 8 Float8E5M2EXT": 8,
}  # fmt: skip


def constant(declaration, literal):
    return f"%1 = {declaration}\n%2 = OpConstant %1 {literal}\n"


def bits_of(declaration, literal):
    return int.from_bytes(
        spirvane.assemble(constant(declaration, literal))[-8 if "64" in declaration else -4 :], "little"
    )


@pytest.mark.parametrize(
    ("declaration", "literal", "bits"),
    [
        ("OpTypeInt 8 1", "-128", 0xFFFFFF80),
        ("OpTypeInt 8 1", "0xff", 0xFFFFFFFF),
        ("OpTypeInt 8 0", "255", 0xFF),
        ("OpTypeInt 32 0", "010", 8),
        ("OpTypeInt 64 1", "-2", 2**64 - 2),
        ("OpTypeFloat 32", "-0", 0x80000000),
        ("OpTypeFloat 32", "1e-50", 0),
        ("OpTypeFloat 32", "1e-45", 1),
        ("OpTypeFloat 32", "0x1p+128", 0x7F800000),
        ("OpTypeFloat 32", "-0x1.8p+128", 0xFFC00000),
        ("OpTypeFloat 32", "0x1p+999999", 0x7F800000),
        # Just above, at and just below a tie, all of which are the same double.
        ("OpTypeFloat 32", "1.00000005960464477539062500001", 0x3F800001),
        ("OpTypeFloat 32", "1.000000059604644775390625", 0x3F800000),
        ("OpTypeFloat 32", "1.00000017881393432617187499999", 0x3F800001),
        ("OpTypeFloat 16", "1.9999", 0x3FFF),
        ("OpTypeFloat 16", "0x1p-24", 1),
        ("OpTypeFloat 16 BFloat16KHR", "1.5", 0x3FC0),
        ("OpTypeFloat 8 Float8E4M3EXT", "448", 0x7E),
        ("OpTypeFloat 64", "0.1", 0x3FB999999999999A),
    ],
)
def test_literal(declaration, literal, bits):
    assert bits_of(declaration, literal) == bits


@pytest.mark.parametrize(
    ("declaration", "literal"),
    [
        ("OpTypeInt 8 1", "128"),
        ("OpTypeInt 8 0", "-1"),
        ("OpTypeInt 32 0", "1.5"),
        ("OpTypeInt 32 0", "1_000"),
        ("OpTypeInt 32 0", "\u0661"),
        ("OpTypeInt 32 0", "9" * 5000),
        ("OpTypeFloat 32", "1e39"),
        ("OpTypeFloat 32", "nan"),
        ("OpTypeFloat 64", "1e999"),
        ("OpTypeFloat 16", "65536"),
        ("OpTypeFloat 32", "0x1.8"),
    ],
    ids=lambda value: value[:20],
)
def test_a_literal_that_does_not_fit_is_refused(declaration, literal):
    with pytest.raises(spirvane.InvalidModule, match=r"^2:20: error\[literal\]: expected a"):
        spirvane.assemble(constant(declaration, literal))


@given(st.sampled_from(sorted(TYPES)), st.lists(st.integers(0, 2**64 - 1), min_size=1, max_size=20))
def test_any_words_survive_printing(declaration, values):
    """Even those with stray high bits, which no literal can express."""
    width = TYPES[declaration]
    lines = [f"%1 = {declaration}"]
    for value in values + [value % 2**width for value in values]:
        words = struct.unpack("<2I", value.to_bytes(8, "little"))[: (width + 31) // 32]
        lines.append(f"%{len(lines) + 1} = OpConstant %1 {' '.join(f'!{word}' for word in words)}")
    binary = spirvane.assemble("\n".join(lines))
    assert spirvane.assemble(spirvane.disassemble(binary)) == binary


@pytest.mark.parametrize("declaration", [name for name, width in TYPES.items() if "Float" in name and width <= 16])
def test_small_floats_print_as_in_spirv_dis(declaration):
    patterns = range(0, 2 ** TYPES[declaration], 1 if TYPES[declaration] == 8 else 61)
    binary = spirvane.assemble(f"%1 = {declaration}\n" + "".join(f"%c{n} = OpConstant %1 !{n}\n" for n in patterns))
    assert spirvane.disassemble(binary) == peers.call("spirv-dis", "-", data=binary).stdout.decode()
