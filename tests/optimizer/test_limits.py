"""Modules at the specification's limits, which recursion would not survive."""

import pytest

import spirvane
from spirvane.analysis.layout import Layouts
from spirvane.analysis.loops import TALLEST_NEST
from spirvane.grammar import op
from support.fragments import module_of


def nested_selections(depth):
    opening = [
        f"OpSelectionMerge %m{n} None\nOpBranchConditional %c %t{n} %m{n}\n%t{n} = OpLabel" for n in range(depth)
    ]
    closing = [f"OpBranch %m{n}\n%m{n} = OpLabel" for n in reversed(range(depth))]
    variable = "%v = OpVariable %Function_uint Function %uint_1"
    return [variable, *opening, "OpStore %v %a", *closing, "%r = OpLoad %uint %v\nOpStore %out %r"]


def call_chain(length):
    functions = [
        f"%f{n} = OpFunction %uint None %fn_uint_uint\n%p{n} = OpFunctionParameter %uint\n%l{n} = OpLabel\n"
        + (f"%r{n} = OpFunctionCall %uint %f{n - 1} %p{n}" if n else "%r0 = OpNot %uint %p0")
        + f"\nOpReturnValue %r{n}\nOpFunctionEnd"
        for n in range(length)
    ]
    return [f"%r = OpFunctionCall %uint %f{length - 1} %a\nOpStore %out %r", *functions]


def nested_structs(depth):
    types = ["%S0 = OpTypeStruct %uint", *[f"%S{n} = OpTypeStruct %S{n - 1} %uint" for n in range(1, depth)]]
    return [
        *types,
        f"%pointer = OpTypePointer Function %S{depth - 1}\n%v = OpVariable %pointer Function",
        "%p = OpAccessChain %Function_uint %v" + " %uint_0" * depth,
        "OpStore %p %a\n%r = OpLoad %uint %p\nOpStore %out %r",
    ]


@pytest.mark.parametrize("lines", [nested_selections(1023), call_chain(1100), nested_structs(255)], ids=len)
def test_deep_modules_are_optimized(lines):
    binary = module_of("\n".join(lines))
    result = spirvane.optimize(binary, target_env="vulkan1.1")
    (main,) = spirvane.load(result).functions()
    assert op.VARIABLE not in [instruction.opcode for instruction in main.code()]
    assert spirvane.equiv(binary, result, runs=3)


def test_chains_stay_apart_where_one_would_have_too_many_indices():
    lines = ["%A0 = OpTypeArray %uint %uint_1", *[f"%A{n} = OpTypeArray %A{n - 1} %uint_1" for n in range(1, 256)]]
    lines.append("%row = OpAccessChain %Private_A0 %var_Private_A255" + " %uint_0" * 255)
    lines.append("%cell = OpAccessChain %Private_uint %row %uint_0")
    binary = module_of("\n".join(lines))
    assert spirvane.optimize(binary, ["--combine-access-chains"], target_env="vulkan1.1")[20:] == binary[20:]


def test_a_call_stays_where_inlining_would_nest_too_deeply():
    callee = "%f = OpFunction %void None %fn_void\n%start = OpLabel\nOpSelectionMerge %end None\n"
    callee += "OpBranchConditional %true %arm %end\n%arm = OpLabel\nOpBranch %end\n"
    callee += "%end = OpLabel\nOpReturn\nOpFunctionEnd"
    text = "\n".join([*nested_selections(1023), callee]).replace("OpStore %v %a", "%call = OpFunctionCall %void %f")
    result = spirvane.optimize(module_of(text), ["--inline-entry-points-exhaustive"])
    assert spirvane.load(result).find_all(op.FUNCTION_CALL)


@pytest.mark.parametrize(("height", "is_unrolled"), [(TALLEST_NEST, True), (TALLEST_NEST + 1, False)])
def test_only_a_nest_of_limited_height_is_unrolled(height, is_unrolled):
    opening = [
        f"OpBranch %h{n}\n%h{n} = OpLabel\nOpLoopMerge %e{n} %l{n} {'DontUnroll' if n else 'Unroll'}\n"
        f"OpBranch %b{n}\n%b{n} = OpLabel"
        for n in range(height)
    ]
    closing = [
        f"OpBranch %l{n}\n%l{n} = OpLabel\nOpBranchConditional {'%c' if n else '%false'} %h{n} %e{n}\n%e{n} = OpLabel"
        for n in reversed(range(height))
    ]
    binary = module_of("\n".join([*opening, *nested_selections(1), *closing]))
    assert (spirvane.optimize(binary, ["--loop-unroll"])[20:] != binary[20:]) == is_unrolled


def test_a_struct_cannot_go_without_the_instruction_that_continues_it():
    text = 'OpCapability LongCompositesINTEL\nOpExtension "SPV_INTEL_long_composites"\n'
    binary = module_of(text + "%Long = OpTypeStruct %uint\nOpTypeStructContinuedINTEL %uint\nOpStore %out %a")
    assert spirvane.optimize(binary, ["--eliminate-dead-globals"])[20:] == binary[20:]


def test_extractions_are_not_joined_past_the_limit_on_indices():
    types = ["%A0 = OpTypeArray %uint %uint_1", *[f"%A{n} = OpTypeArray %A{n - 1} %uint_1" for n in range(1, 300)]]
    code = [
        "%v = OpVariable %Private_A299 Private\n%whole = OpLoad %A299 %v",
        "%part = OpCompositeExtract %A99 %whole" + " 0" * 200,
        "%r = OpCompositeExtract %uint %part" + " 0" * 100 + "\nOpStore %out %r",
    ]
    binary = module_of("\n".join(types + code))
    assert spirvane.optimize(binary, ["--simplify-instructions"], target_env="vulkan1.1")[20:] == binary[20:]


def test_returns_are_not_merged_past_the_limit_on_nesting():
    lines = nested_selections(1023)
    lines[1024] = "OpReturn\n%never = OpLabel"
    result = spirvane.optimize(module_of("\n".join(lines)), ["--merge-return"], target_env="vulkan1.1")
    assert spirvane.validate(result, target_env="vulkan1.1") == []


def test_a_constant_that_is_continued_is_refused_and_not_folded_in_part():
    binary = module_of("""OpCapability LongCompositesINTEL
        OpExtension "SPV_INTEL_long_composites"
        %one = OpConstant %uint 1
        %row = OpConstantComposite %arr2_uint %one
        OpConstantCompositeContinuedINTEL %one
        %last = OpCompositeExtract %uint %row 1
        OpStore %out %last""")
    assert spirvane.validate(binary) == []
    for job in (spirvane.optimize, spirvane.run):
        with pytest.raises(spirvane.Unsupported, match="continued"):
            job(binary)


def test_the_size_of_nested_arrays_stops_growing():
    arrays = "".join(f"%a{depth + 1} = OpTypeArray %a{depth} %many\n" for depth in range(100))
    module = spirvane.load(module_of(f"%many = OpConstant %uint 0xFFFFFFFF\n%a0 = OpTypeFloat 64\n{arrays}"))
    last = [each for each in module.globals.instructions() if each.opcode == op.TYPE_ARRAY][-1]
    layout = Layouts(module).of(module.types.get(last.result_id))
    assert 1 << 64 < min(layout.size, layout.scalars) <= max(layout.size, layout.scalars) < 1 << 200
