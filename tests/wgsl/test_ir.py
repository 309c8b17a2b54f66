"""The structured IR's text, and lowerings one at a time.

In lowerings/NAME.ir, `; CASE: title` starts a program, and FileCheck's directives apply to it after lowering NAME.
"""

import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spirvane
from spirvane.campaign.subjects import built_in_binaries
from spirvane.wgsl.driver import LOWERINGS
from spirvane.wgsl.literals import spell_literal
from spirvane.wgsl.options import Job, Options
from spirvane.wgsl.text.parser import parse_program
from spirvane.wgsl.text.writer import write_program
from spirvane.wgsl.types import F32
from spirvane.wgsl.verifier import verify
from support.checks import file_check
from support.running import compute_assembly
from support.translating import accepted, check_on_wgpu


def read_cases():
    for path in sorted(Path(__file__).with_name("lowerings").iterdir()):
        for case in path.read_text().split("; CASE: ")[1:]:
            title, text = case.split("\n", 1)
            yield pytest.param(path.stem, text, id=f"{path.stem}: {title}")


@pytest.mark.parametrize(("name", "text"), list(read_cases()))
def test_lowering(name, text):
    job = Job(parse_program(text), Options())
    verify(job.program, "parsing", False)
    next(lowering for lowering in LOWERINGS if lowering.name == name).run(job)
    verify(job.program, name, False)
    file_check(text, write_program(job.program))


@pytest.mark.parametrize("emit", ["ir", "lowered"])
def test_the_text_parses_back(emit):
    for binary in built_in_binaries():
        text = spirvane.to_wgsl(binary, emit=emit).source
        assert re.sub(r"\$\d+", "$", write_program(parse_program(text))) == re.sub(r"\$\d+", "$", text)


@pytest.mark.parametrize(
    ("body", "complaint"),
    [("%1:i32 = add 1i, 1u", "cannot make i32"), ("break", "nothing to leave"), ("return 1i", "return cannot")],
)
def test_the_verifier_finds_faults(body, complaint):
    with pytest.raises(spirvane.InvalidModule, match=complaint):
        verify(parse_program(f"function @0:void {{\n{body}\n}}"), "parsing", False)


def test_a_syntax_error_names_its_line():
    with pytest.raises(spirvane.InvalidModule, match=r"2: error\[ir-syntax\]"):
        parse_program("function @0:void {\n%1:i32 add\n}")


FLOATS = (
    "%f16 = OpTypeFloat 16 %half3 = OpTypeVector %f16 3 %pair = OpTypeVector %f16 2 %halves = OpTypeMatrix %half3 3"
)


@pytest.mark.parametrize(
    ("instruction", "line"),
    [
        ("OpFAdd %half3 %v %v", "vec3<f16> = add"),
        ("OpFRem %half3 %v %v", "vec3<f16> = mod"),
        ("OpVectorTimesScalar %half3 %v %s", "vec3<f16> = mul"),
        ("OpMatrixTimesVector %half3 %m %v", "vec3<f16> = mul"),
        ("OpMatrixTimesMatrix %halves %m %m", "mat3x3<f16> = mul"),
        ("OpUMod %u32 %in %in", "u32 = mod"),
        ("OpSDiv %u32 %in %in", "i32 = div"),
    ],
)
def test_arithmetic_becomes_operators(instruction, line):
    body = f"""%s = OpConvertUToF %f16 %in %v = OpCompositeConstruct %half3 %s %s %s
        %m = OpCompositeConstruct %halves %v %v %v %made = {instruction}"""
    binary = compute_assembly(body, FLOATS, preamble="OpCapability Float16")
    assert re.search(rf"%\d+:{line} %\d+, %\d+\n", spirvane.to_wgsl(binary, emit="ir").source)


@pytest.mark.parametrize("opcode", ["OpSDiv", "OpSRem", "OpSMod", "OpShiftRightArithmetic"])
def test_the_opcode_decides_the_sign(opcode):
    body = f"%low = OpBitwiseAnd %u32 %in %c1 %below = OpISub %u32 %low %c8 %made = {opcode} %u32 %below %c3"
    binary = compute_assembly(f"{body} OpStore %out %made", "%c8 = OpConstant %u32 8")
    accepted(binary)
    check_on_wgpu(binary)


def test_uncalled_functions_are_read_but_not_printed():
    spare = "%spare = OpFunction %void None %action %start = OpLabel OpReturn OpFunctionEnd"
    binary = compute_assembly("", functions=spare)
    assert spirvane.to_wgsl(binary, emit="ir").source.count("function @") == 2
    assert spirvane.to_wgsl(binary).source.count("fn ") == 1


@given(st.text(st.characters(exclude_characters='\0"\\', exclude_categories=["Cs"])))
def test_any_name_stays_a_name(name):
    body = "%sum = OpIAdd %u32 %in %c1 OpStore %out %sum"
    text = spirvane.disassemble(compute_assembly(body)).replace('"block"', f'"{name}"').replace('"data"', f'"{name}"')
    assert accepted(spirvane.assemble(text, target_env="spv1.3")).source.isascii()


@given(st.floats(width=32, allow_nan=False, allow_infinity=False))
def test_float_literals_keep_their_bits(number):
    text = spell_literal(F32, int(np.float32(number).view(np.uint32)), False)
    assert np.float32(float.fromhex(text) if "x" in text else float(text)).tobytes() == np.float32(number).tobytes()
