"""Numbers that WGSL lacks. On every pair of edge values, wgpu must give the bits that the interpreter gives."""

import itertools
import re

import numpy as np
import pytest

import spirvane
from spirvane.devices.running import DeviceRun
from spirvane.wgsl.text.parser import parse_program
from spirvane.wgsl.text.writer import write_program
from support import devices
from support.running import compute_assembly, glsl
from support.translating import accepted, check_on_wgpu, verify_each_lowering

INTEGER_OPERATIONS = """
    a + b; a - b; a * b; -a; ~a; a & b; a | b; a ^ b; a / divisor; a % divisor; a << count; a >> count;
    a >> uint8_t(count); T(uint(a) << uint64_t(count & 31)); min(a, b); max(a, b); clamp(a, min(b, T(9)), T(9));
    T(a < b); T(a <= b); T(a > b); T(a >= b); T(a == b); T(a != b); T(int8_t(a)); T(uint8_t(a)); T(int16_t(a));
    T(uint16_t(a)); T(int(a)); T(uint(a)); T(int64_t(a) >> 5); T(uint64_t(a) >> 40); T(floatBitsToUint(float(a)) >> 3);
    T(doubleBitsToUint64(double(a))); T(float(a >> 1)); T(double(a >> 1)); (V(a, b, 3) * V(b, a, a).zxy)[count % 3]
"""
DOUBLE_OPERATIONS = """
    a + b; a - b; a * b; a / b; -a; abs(a); sqrt(abs(a)); floor(a); ceil(a); trunc(a); roundEven(a); T(a < b);
    T(a <= b); T(a > b); T(a >= b); T(a == b); T(a != b); T(isnan(a)); T(isinf(a)); T(float(a)); T(float16_t(a));
    sign(x); min(x, y); max(x, y); fract(x); step(x, y); T(int(clamp(x, -2e9lf, 2e9lf)));
    T(uint64_t(min(abs(x), 1.8e19lf))); T(int64_t(clamp(x, -9e18lf, 9e18lf))); frexp(x, exponent);
    T(exponent); modf(x, whole); whole; ldexp(clamp(x, -9.0lf, 9.0lf), int(id % 99) - 50)
"""


def on_both(binary, slot=(0, 1), **given):
    """A buffer, from the interpreter and from wgpu."""
    verify_each_lowering(binary)
    accepted(binary)
    expected = spirvane.run(binary, strict=True, maintenance8=True, **given)
    prepared = DeviceRun(binary, expected.inputs, "webgpu", spirvane.to_wgsl)
    return expected.buffers[slot], prepared.result(devices.on_webgpu(prepared.job)).buffers[slot]


def check_operations(name, vector, operations, setup, pairs):
    operations = [each.strip() for each in operations.split(";")]
    stores = "".join(f"results[id * {len(operations)} + {at}] = {each};" for at, each in enumerate(operations))
    binary = glsl(f"""#define T {name}
        #define V {vector}
        layout(binding = 0) readonly buffer Operands {{ T operands[]; }};
        layout(binding = 1) buffer Results {{ T results[]; }};
        layout(local_size_x = 4) in;
        void main() {{
            uint id = gl_GlobalInvocationID.x;
            T a = operands[2 * id], b = operands[2 * id + 1];
            {setup} {stores}
        }}""")
    buffers = {(0, 0): pairs.ravel(), (0, 1): np.zeros(len(pairs) * len(operations), pairs.dtype)}
    expected, actual = on_both(binary, buffers=buffers, workgroups=(len(pairs) // 4, 1, 1))
    differs = (expected.view(f"u{pairs.itemsize}") != actual.view(f"u{pairs.itemsize}")) & ~(
        np.isnan(expected) & np.isnan(actual)
    )
    wrong = {
        operations[at % len(operations)]: (pairs[at // len(operations)], expected[at], actual[at])
        for at in np.flatnonzero(differs)
    }
    assert wrong == {}


@pytest.mark.parametrize("width", [8, 16, 64])
@pytest.mark.parametrize("sign", ["i", "u"])
def test_integers(sign, width):
    top, half = 1 << width - 1, 1 << width // 2
    edges = [0, 1, 7, half - 1, half, top - 1, top, top + (top >> 24) + 1, 2 * top - 3, 2 * top - 1]
    random = np.random.default_rng(width).integers(0, 2 * top, (28, 2), f"u{width // 8}")
    pairs = np.array(
        [*itertools.product(edges, edges), *(random >> np.arange(56, dtype="u1").reshape(28, 2) % width)], random.dtype
    )
    name = f"{'u' * (sign == 'u')}int{width}_t"
    setup = f"uint count = id % {width}; T divisor = b == T(0) || (b == T(-1) && a == T({top}ul)) ? T(3) : b;"
    operations = INTEGER_OPERATIONS + ("; abs(a | T(1)); sign(a)" if sign == "i" else "")
    check_operations(name, f"{sign}{width}vec3", operations, setup, pairs.view(f"{sign}{width // 8}"))


def test_doubles():
    edges = [0.0, -0.0, 5e-324, -2.2250738585072014e-308, 2.0**-53, -0.5, 1.0, -1 - 2.0**-52, 2.5, 1 + 2.0**-24]
    edges += [1 + 2.0**-11 + 2.0**-40, 2.0**52 - 0.5, 1.7976931348623157e308, np.inf, -np.inf, np.nan]
    generator = np.random.default_rng(0)
    near = generator.normal(size=(64, 2)) * 2.0 ** generator.integers(-30, 30, (64, 2))
    anywhere = generator.integers(0, 1 << 64, (32, 2), np.uint64).view(np.float64)
    setup = "T x = isnan(a) || isinf(a) || a == 0 ? 3 : a, y = isnan(b) ? 2 : b, whole; int exponent;"
    pairs = np.array([*itertools.product(edges, edges), *near, *anywhere])
    check_operations("double", "dvec3", DOUBLE_OPERATIONS, setup, pairs)


def check_assembly(body, declarations, preamble, words, decorations=""):
    """The body reads %in0, %in1... and leaves words in %out0, %out1..."""
    inputs = range(len(words))
    outputs = range(len(set(re.findall(r"%out\d+", body))))
    places = "".join(f"%at{at} = OpConstant %u32 {at} " for at in range(max(len(inputs), len(outputs))))
    loads = "".join(f"%p{at} = OpAccessChain %to_word %data %c0 %at{at} %in{at} = OpLoad %u32 %p{at} " for at in inputs)
    stores = "".join(f"%q{at} = OpAccessChain %to_word %data %c0 %at{at} OpStore %q{at} %out{at} " for at in outputs)
    binary = compute_assembly(f"{loads}{body} {stores}", declarations + places, "", preamble, decorations)
    data = np.array(words + [0] * len(outputs), np.uint32)
    expected, actual = on_both(binary, (0, 0), buffers={(0, 0): data})
    assert actual.tolist() == expected.tolist()


@pytest.mark.parametrize("width", [8, 16, 64])
def test_what_only_assembly_can_say(width):
    pairs = [f"Op{name} %pair %a %b" for name in ("IAddCarry", "ISubBorrow", "UMulExtended", "SMulExtended")]
    values = [f"OpCompositeExtract %T %pair{at} {half}" for at in range(4) for half in (0, 1)]
    values += [f"Op{name} %T %a %small" for name in ("SRem", "SMod", "SDiv", "ShiftRightArithmetic")]
    values += [f"OpBitField{name} %T %a %c3 %small" for name in ("SExtract", "UExtract")]
    values += ["OpBitFieldInsert %T %a %b %small %c2", "OpBitReverse %T %a", "OpBitCount %T %signed"]
    values += ["OpUDotAccSat %T %tiny %tiny %a", "OpSDotAccSat %T %tiny %tiny %b", "OpSUDot %T %negative %tiny"]
    narrow = "OpBitcast %T" if width == 64 else "OpUConvert %T"
    body = f"""
        %first = OpCompositeConstruct %words2 %in0 %in1 %second = OpCompositeConstruct %words2 %in2 %in3
        %a = {narrow} {"%first" if width == 64 else "%in1"} %b = {narrow} {"%second" if width == 64 else "%in3"}
        %signed = OpBitcast %S %a %small = OpUConvert %T %in4 %minus = OpSNegate %T %small
        %tiny = OpCompositeConstruct %V %small %small %negative = OpCompositeConstruct %V %minus %small
        {" ".join(f"%pair{at} = {each}" for at, each in enumerate(pairs))}"""
    for at, value in enumerate(values):
        body += f" %value{at} = {value}"
        if width == 64:
            body += f" %split{at} = OpBitcast %words2 %value{at}"
            body += "".join(f" %out{2 * at + half} = OpCompositeExtract %u32 %split{at} {half}" for half in (0, 1))
        else:
            body += f" %out{at} = OpUConvert %u32 %value{at}"
    declarations = f"""%T = OpTypeInt {width} 0 %S = OpTypeInt {width} 1 %V = OpTypeVector %T 2
        %pair = OpTypeStruct %T %T %words2 = OpTypeVector %u32 2 """
    preamble = f"""OpCapability Int{width} OpCapability DotProduct OpCapability DotProductInputAll
        OpCapability DotProductInput4x8Bit OpExtension "SPV_KHR_integer_dot_product" """
    for words in ([0xFFFFFFF0, 0xFFFFFFFF, 0xFFFFFFF3, 0x7FFFFFFF, 5], [0x9ABCDEF1, 0x87658391, 7, 0xC000F0F1, 3]):
        check_assembly(body, declarations, preamble, words)


@pytest.mark.parametrize("words", [[1, 0], [1, 1], [0xFFFFFFFF, 0xFFFFFFFF], [0, 1]])
def test_a_switch_on_64_bits(words):
    body = """%both = OpCompositeConstruct %words2 %in0 %in1 %selector = OpBitcast %i64 %both
        OpSelectionMerge %merge None OpSwitch %selector %merge 1 %low 0x100000001 %high -1 %low
        %low = OpLabel OpBranch %merge %high = OpLabel OpBranch %merge
        %merge = OpLabel %out0 = OpPhi %u32 %c3 %entry %c2 %low %c0 %high"""
    check_assembly(body, "%i64 = OpTypeInt 64 1 %words2 = OpTypeVector %u32 2 ", "OpCapability Int64", words)


def test_long_vectors():
    body = """%four = OpCompositeConstruct %words4 %in0 %in1 %in2 %in3 %a = OpCompositeConstruct %words6 %in1 %four %c3
        %b = OpVectorShuffle %words6 %a %four 9 0 5 5 2 6 %sum = OpIAdd %words6 %a %b
        %less = OpULessThan %bools6 %a %b %mixed = OpSelect %words6 %less %sum %a
        %changed = OpVectorInsertDynamic %words6 %mixed %c2 %in3 %out0 = OpVectorExtractDynamic %u32 %changed %in2
        %floats = OpConvertUToF %floats6 %changed %square = OpDot %f32 %floats %floats
        %out1 = OpConvertFToU %u32 %square
        %bytes = OpBitcast %bytes24 %changed %picked = OpVectorShuffle %bytes4 %bytes %bytes 20 0 1 8
        %out2 = OpBitcast %u32 %picked %any = OpAny %bool %less %out3 = OpSelect %u32 %any %c1 %c2"""
    declarations = """%f32 = OpTypeFloat 32 %u8 = OpTypeInt 8 0 %words4 = OpTypeVector %u32 4
        %bytes4 = OpTypeVector %u8 4
        %words6 = OpTypeVector %u32 6 %bools6 = OpTypeVector %bool 6 %floats6 = OpTypeVector %f32 6
        %bytes24 = OpTypeVector %u8 24 """
    preamble = 'OpCapability Int8 OpCapability LongVectorEXT OpExtension "SPV_EXT_long_vector"'
    check_assembly(body, declarations, preamble, [700, 300, 1, 4])


def test_a_vector_is_as_long_as_its_constant_says():
    binary = compute_assembly(
        """%all = OpCompositeConstructReplicateEXT %lanes %in %float = OpConvertUToF %floats %all
        %square = OpDot %f32 %float %float %word = OpConvertFToU %u32 %square OpStore %out %word""",
        """%count = OpSpecConstant %u32 5 %f32 = OpTypeFloat 32
        %lanes = OpTypeVectorIdEXT %u32 %count %floats = OpTypeVectorIdEXT %f32 %count""",
        preamble="""OpCapability LongVectorEXT OpCapability ReplicatedCompositesEXT
        OpExtension "SPV_EXT_long_vector" OpExtension "SPV_EXT_replicated_composites" """,
        decorations="OpDecorate %count SpecId 0",
    )
    assert "cannot be an override" in spirvane.to_wgsl(binary).warnings[0]
    assert [accepted(binary, spec={0: count}).source.count(" * ") for count in (5, 7)] == [5, 7]
    with pytest.raises(spirvane.Unsupported, match="a vector of this length"):
        spirvane.to_wgsl(binary, spec={0: 1025})


def test_a_precise_dot_product_of_long_vectors_rounds_each_step():
    body = """%float = OpConvertUToF %f32 %in %all = OpCompositeConstruct %floats %float %float %float %float %float
        %square = OpDot %f32 %all %all %word = OpConvertFToU %u32 %square OpStore %out %word"""
    types = "%f32 = OpTypeFloat 32 %floats = OpTypeVector %f32 5"
    preamble = 'OpCapability LongVectorEXT OpExtension "SPV_EXT_long_vector"'
    source = accepted(compute_assembly(body, types, "", preamble, "OpDecorate %square NoContraction")).source
    assert len(re.findall(r"spv_rounded_f32\([^;]*?\* ", source)) == 5


def test_a_64_bit_constant_is_fixed_with_all_its_bits():
    source = """layout(constant_id = 0) const uint64_t key = 0x100000000ul;
        layout(binding = 0) buffer Result { uint64_t result; }; void main() { result = key; }"""
    assert "cannot be an override" in spirvane.to_wgsl(glsl(source)).warnings[0]
    assert "vec2u(1u, 0x80000000u)" in spirvane.to_wgsl(glsl(source), spec={"key": np.uint64(2**63 + 1)}).source


def test_stage_inputs_and_outputs():
    source = """layout(location = 0) in i16vec2 cell; layout(location = 0) out uint16_t number;
        void main() { number = uint16_t(cell.x * cell.y); gl_Position = vec4(cell, number, 1); }"""
    accepted(glsl(f"layout(location = 1) out dvec4 unwritten; {source}", "vert"))
    check_on_wgpu(glsl(source, "vert"))
    with pytest.raises(spirvane.Unsupported, match="vectors of 64-bit numbers, as a stage input"):
        spirvane.to_wgsl(glsl(source.replace("i16vec2", "i64vec2"), "vert"))


@pytest.mark.parametrize(
    ("statement", "is_copy"),
    [
        ("halves[0] = mixed * 2.0hf;", False),
        ("mixed = halves[0] + 1.0hf;", False),
        ("halves[0] = mixed;", True),
        ("mixed = halves[0];", True),
        ("mixed = 1e-7hf;", True),
        ("float16_t own; pass(mixed, own); mixed = same(f16vec2(own, 1).yx.y);", True),
    ],
)
def test_halves_are_cast_only_where_they_are_copied(statement, is_copy):
    binary = glsl(f"""layout(binding = 0) buffer Words {{ uint8_t byte; float16_t mixed; }};
        layout(binding = 1) buffer Halves {{ float16_t halves[2]; }};
        void pass(float16_t from, out float16_t to) {{ to = from; }}
        float16_t same(float16_t value) {{ return value; }}
        void main() {{ {statement} }}""")
    assert ("bitcast" in spirvane.to_wgsl(binary).source) == is_copy


def test_the_text_of_the_ir_has_these_types():
    source = """layout(binding = 0) buffer Data { dvec2 wide; int8_t narrow; };
        void main() { wide *= 0.5; narrow -= int8_t(-3); }"""
    text = spirvane.to_wgsl(glsl(source), emit="ir").source
    assert "f64#3fe0000000000000" in text and "i8#fd" in text and write_program(parse_program(text)) == text
