"""Literals of the Open Compute Project's MX formats."""

import pytest

import spirvane
from support import peers

FORMATS = ["4 Float4E2M1EXT", "6 Float6E2M3EXT", "6 Float6E3M2EXT", "8 Float8UnsignedE8M0EXT", "8 MXInt8EXT"]


def constants(encoding, literals):
    lines = [f"%{number} = OpConstant %1 {literal}" for number, literal in enumerate(literals, 2)]
    return spirvane.assemble("\n".join([f"%1 = OpTypeFloat {encoding}", *lines]))


@pytest.mark.parametrize("encoding", FORMATS)
def test_every_value_is_printed_as_spirv_dis_does_and_read_back(encoding):
    binary = constants(encoding, [f"!{bits}" for bits in range(1 << int(encoding[0]))])
    text = spirvane.disassemble(binary)
    assert spirvane.assemble(text) == binary
    assert text == peers.call("spirv-dis", "-", data=binary, folder=peers.NEWEST).stdout.decode()


@pytest.mark.parametrize(("encoding", "literal"), list(zip(FORMATS, ["8", "0x1p+3", "32", "3", "0.3"], strict=True)))
def test_a_number_that_the_format_lacks_is_refused(encoding, literal):
    with pytest.raises(spirvane.InvalidModule, match=r"range|power of 2|multiple of 1/64"):
        constants(encoding, [literal])
