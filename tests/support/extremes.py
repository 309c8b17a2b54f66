"""Valid compute shaders that go as far in one direction as SPIR-V allows. Each updates one word of a buffer."""

_HEAD = """
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %Data Block
OpMemberDecorate %Data 0 Offset 0
OpDecorate %data DescriptorSet 0
OpDecorate %data Binding 0
{decorations}
%void = OpTypeVoid
%bool = OpTypeBool
%u32 = OpTypeInt 32 0
%procedure = OpTypeFunction %void
%unary = OpTypeFunction %u32 %u32
%zero = OpConstant %u32 0
%one = OpConstant %u32 1
%Data = OpTypeStruct %u32
%data_pointer = OpTypePointer StorageBuffer %Data
%word_pointer = OpTypePointer StorageBuffer %u32
%local_pointer = OpTypePointer Function %u32
%data = OpVariable %data_pointer StorageBuffer
{declarations}
%main = OpFunction %void None %procedure
%entry = OpLabel
{variables}
%word = OpAccessChain %word_pointer %data %zero
%x = OpLoad %u32 %word
%is_set = OpINotEqual %bool %x %zero
{code}
OpReturn
OpFunctionEnd
{functions}
"""
_INCREMENT = "%y = OpIAdd %u32 %x %one\nOpStore %word %y\n"


def _shader(code, declarations="", variables="", functions="", decorations=""):
    return "; Version: 1.3" + _HEAD.format_map(locals())


def _repeat(template, numbers):
    return "".join(template.format(n=n, m=n + 1) + "\n" for n in numbers)


def selections(depth):
    opening = "OpSelectionMerge %end{n} None\nOpBranchConditional %is_set %then{n} %end{n}\n%then{n} = OpLabel"
    closing = "OpBranch %end{n}\n%end{n} = OpLabel"
    return _shader(_repeat(opening, range(depth)) + _INCREMENT + _repeat(closing, reversed(range(depth))))


def switches(depth):
    opening = "OpSelectionMerge %end{n} None\nOpSwitch %x %case{n} {n} %end{n}\n%case{n} = OpLabel"
    closing = "OpBranch %end{n}\n%end{n} = OpLabel"
    return _shader(_repeat(opening, range(depth)) + _INCREMENT + _repeat(closing, reversed(range(depth))))


def loops(depth):
    opening = "OpBranch %head{n}\n%head{n} = OpLabel\nOpLoopMerge %end{n} %next{n} None\nOpBranch %body{n}"
    closing = (
        "OpBranch %next{n}\n%next{n} = OpLabel\n%now{n} = OpLoad %u32 %word\n%again{n} = OpIEqual %bool %now{n} %x\n"
        "OpBranchConditional %again{n} %head{n} %end{n}\n%end{n} = OpLabel"
    )
    heads = _repeat(opening + "\n%body{n} = OpLabel", range(depth))
    return _shader(heads + _INCREMENT + _repeat(closing, reversed(range(depth))))


def _nested_types(level, depth, index_count):
    declarations = "%t0 = OpTypeStruct %u32\n" + _repeat(level, range(depth - 1))
    declarations += f"%pointer = OpTypePointer Function %t{depth - 1}\n%null = OpConstantNull %t{depth - 1}"
    code = f"%whole = OpLoad %t{depth - 1} %local\n"
    if index_count:
        code = f"%inner = OpAccessChain %local_pointer %local{' %zero' * index_count}\nOpStore %inner %x\n{code}"
        code += f"%part = OpCompositeExtract %u32 %whole{' 0' * index_count}\n"
        code += "%y = OpIAdd %u32 %part %one\nOpStore %word %y"
    else:
        code += "OpStore %local %whole\n" + _INCREMENT
    return _shader(code, declarations, "%local = OpVariable %pointer Function %null")


def structs(depth):
    return _nested_types("%t{m} = OpTypeStruct %t{n} %u32", depth, depth)


def doubling_structs(depth):
    """The text is short, but the outermost type has 2 ** depth words."""
    return _nested_types("%t{m} = OpTypeStruct %t{n} %t{n}", depth, depth)


def arrays(depth):
    """The specification does not limit how deep these go."""
    return _nested_types("%t{m} = OpTypeArray %t{n} %one", depth, 0)


def long_array(length):
    declarations = f"%length = OpConstant %u32 {length}\n%array = OpTypeArray %u32 %length\n"
    code = "%first = OpAccessChain %local_pointer %local %zero\nOpStore %first %x\n%whole = OpLoad %array %local\n"
    code += "%part = OpCompositeExtract %u32 %whole 0\n%y = OpIAdd %u32 %part %one\nOpStore %word %y"
    declarations += "%pointer = OpTypePointer Function %array"
    return _shader(code, declarations, "%local = OpVariable %pointer Function")


def _chain_of_calls(body, length):
    head = "%f{n} = OpFunction %u32 None %unary\n%p{n} = OpFunctionParameter %u32\n%start{n} = OpLabel\n"
    tail = "\nOpReturnValue %r{n}\nOpFunctionEnd"
    functions = _repeat(head + body + tail, range(length))
    functions += _repeat(head + "%r{n} = OpIAdd %u32 %p{n} %one" + tail, [length])
    return _shader("%y = OpFunctionCall %u32 %f0 %x\nOpStore %word %y", functions=functions)


def calls(length):
    return _chain_of_calls("%r{n} = OpFunctionCall %u32 %f{m} %p{n}", length)


def doubling_calls(length):
    """Inlined, it would have 2 ** length additions."""
    return _chain_of_calls("%q{n} = OpFunctionCall %u32 %f{m} %p{n}\n%r{n} = OpFunctionCall %u32 %f{m} %q{n}", length)


def operations(length):
    code = "%v0 = OpIMul %u32 %x %x\n" + _repeat("%v{m} = OpIMul %u32 %v{n} %x", range(length))
    return _shader(f"{code}OpStore %word %v{length}")


def pointer_copies(length):
    code = "%v0 = OpCopyObject %word_pointer %word\n" + _repeat(
        "%v{m} = OpCopyObject %word_pointer %v{n}", range(length)
    )
    return _shader(f"{code}%y = OpIAdd %u32 %x %one\nOpStore %v{length} %y")


def spec_constants(length):
    chain = "%c0 = OpSpecConstant %u32 1\n" + _repeat("%c{m} = OpSpecConstantOp %u32 IAdd %c{n} %one", range(length))
    code = f"%y = OpIAdd %u32 %x %c{length}\nOpStore %word %y"
    return _shader(code, chain, decorations="OpDecorate %c0 SpecId 0")


def blocks(length):
    step = "OpBranch %b{m}\n%b{m} = OpLabel\n%v{m} = OpPhi %u32 %v{n} %b{n}"
    code = "OpBranch %b0\n%b0 = OpLabel\n%v0 = OpIAdd %u32 %x %one\n" + _repeat(step, range(length))
    return _shader(f"{code}OpStore %word %v{length}")


def cases(count):
    code = f"OpSelectionMerge %end None\nOpSwitch %x %end {_repeat('{n} %case{n}', range(count))}"
    code += _repeat("%case{n} = OpLabel\n%y{n} = OpIAdd %u32 %x %one\nOpStore %word %y{n}\nOpBranch %end", range(count))
    return _shader(code + "%end = OpLabel")


def members(count):
    code = f"%whole = OpCompositeConstruct %wide{' %x' * count}\nOpStore %local %whole\n%again = OpLoad %wide %local\n"
    code += f"%part = OpCompositeExtract %u32 %again {count - 1}\n%y = OpIAdd %u32 %part %one\nOpStore %word %y"
    declarations = f"%wide = OpTypeStruct{' %u32' * count}\n%pointer = OpTypePointer Function %wide"
    return _shader(code, declarations, "%local = OpVariable %pointer Function")
