"""Valid shaders that are wide or repetitive, in which the work for one part must not grow with the others."""

_MODULE = """; Version: {version}
OpCapability Shader
OpMemoryModel Logical GLSL450
{entries}
{modes}
OpDecorate %Data Block
OpMemberDecorate %Data 0 Offset 0
OpDecorate %data DescriptorSet 0
OpDecorate %data Binding 0
OpDecorate %index BuiltIn LocalInvocationIndex
{decorations}
%void = OpTypeVoid
%bool = OpTypeBool
%u32 = OpTypeInt 32 0
%procedure = OpTypeFunction %void
%zero = OpConstant %u32 0
%one = OpConstant %u32 1
%workgroup = OpConstant %u32 2
%Data = OpTypeStruct %u32
%data_pointer = OpTypePointer StorageBuffer %Data
%word_pointer = OpTypePointer StorageBuffer %u32
%input_pointer = OpTypePointer Input %u32
%local_pointer = OpTypePointer Function %u32
%private_pointer = OpTypePointer Private %u32
%data = OpVariable %data_pointer StorageBuffer
%index = OpVariable %input_pointer Input
{declarations}
{functions}
"""
_UPDATE = """%at@ = OpAccessChain %word_pointer %data %zero
%old@ = OpLoad %u32 %at@
%new@ = OpIAdd %u32 %old@ %one
OpStore %at@ %new@
"""
_BUFFER = "%buffer# = OpVariable %data_pointer StorageBuffer\n"


def _each(template, count):
    """# stands for the number, and ^ for the next."""
    return "".join(template.replace("#", str(n)).replace("^", str(n + 1)) + "\n" for n in range(count))


def _function(name, code):
    return f"%{name} = OpFunction %void None %procedure\n%{name}_start = OpLabel\n{code}\nOpReturn\nOpFunctionEnd\n"


def _update(tag, buffer="data"):
    return _UPDATE.replace("@", f"_{tag}").replace("%data", f"%{buffer}")


def _module(count, code, helpers="", declarations="", decorations="", interface="", version="1.3"):
    """There are `count` entry points with that code."""
    entries = _each(f'OpEntryPoint GLCompute %main# "main#" %index {interface}', count)
    modes = _each("OpExecutionMode %main# LocalSize 1 1 1", count)
    functions = _each(_function("main#", code), count) + helpers
    return _MODULE.format_map(locals())


def _buffers(count, binding):
    decorations = _each(f"OpDecorate %buffer# DescriptorSet 1\nOpDecorate %buffer# Binding {binding}", count)
    return {"declarations": _each(_BUFFER, count), "decorations": decorations}


def entry_points_with_own_buffers(count):
    return _module(count, _update("#", "buffer#"), **_buffers(count, 0), interface="%buffer#", version="1.4")


def entry_points_with_own_variables(count):
    declarations = "%shared_pointer = OpTypePointer Workgroup %u32\n%null = OpConstantNull %u32\n"
    declarations += _each("%c# = OpSpecConstant %u32 #\n%own# = OpVariable %private_pointer Private %c#", count)
    declarations += _each("%shared# = OpVariable %shared_pointer Workgroup %null", count)
    code = "%x# = OpLoad %u32 %own#\nOpStore %shared# %x#\n" + _update("#")
    return _module(count, code, declarations=declarations, decorations=_each("OpDecorate %c# SpecId #", count))


def entry_points_that_read_undefined_values(count):
    code = "%local# = OpVariable %local_pointer Function\n%x# = OpLoad %u32 %local#\n" + _update("#")
    return _module(count, code + "OpStore %at_# %x#")


def entry_points_that_share_helpers(count):
    code = "%i# = OpLoad %u32 %index\nOpControlBarrier %workgroup %workgroup %zero\n" + _update("#")
    helpers = _function("all", _each("%call# = OpFunctionCall %void %helper#", count))
    return _module(count, "%r# = OpFunctionCall %void %all", helpers + _each(_function("helper#", code), count))


def descriptors(count):
    return _module(1, _each(_update("#", "buffer#"), count), **_buffers(count, "#"))


def descriptors_of_one_wide_block(count):
    declarations = f"%Wide = OpTypeStruct{' %u32' * count}\n%wide_pointer = OpTypePointer StorageBuffer %Wide\n"
    buffers = _buffers(count, "#")
    declarations += buffers["declarations"].replace("data_pointer", "wide_pointer")
    decorations = (
        buffers["decorations"] + "OpDecorate %Wide Block\n" + _each("OpMemberDecorate %Wide # NonWritable", count)
    )
    decorations += "".join(f"OpMemberDecorate %Wide {n} Offset {4 * n}\n" for n in range(count))
    code = "%p# = OpAccessChain %word_pointer %buffer# %zero\n%x# = OpLoad %u32 %p#\nOpStore %at_x %x#"
    return _module(1, _update("x") + _each(code, count), "", declarations, decorations)


def entry_points_with_own_built_ins(count):
    declarations = _each("%id# = OpVariable %input_pointer Input", count)
    decorations = _each("OpDecorate %id# BuiltIn LocalInvocationIndex", count)
    text = _module(
        count, _update("#") + "%x# = OpLoad %u32 %id#\nOpStore %at_# %x#", "", declarations, decorations, "%id#"
    )
    return text.replace('" %index ', '" ')


def breaks_of_one_loop(count):
    step = f"{_update('#')} %is# = OpIEqual %bool %old_# %one\nOpBranchConditional %is# %end %b^\n%b^ = OpLabel"
    code = "OpBranch %head\n%head = OpLabel\nOpLoopMerge %end %next None\nOpBranch %b0\n%b0 = OpLabel\n"
    code += _each(step, count) + "OpBranch %end\n%next = OpLabel\nOpBranch %head\n%end = OpLabel\n"
    return _module(1, f"{code}%phi = OpPhi %u32 {_each('%one %b#', count + 1)}OpStore %at_0 %phi")


def chain_of_calls_with_own_buffers(count):
    link = _function("f#", _update("#", "buffer#") + "%r# = OpFunctionCall %void %f^")
    helpers = _each(link, count) + _function(f"f{count}", "")
    return _module(1, "%r = OpFunctionCall %void %f0", helpers, **_buffers(count, "#"))


def loops_in_a_row(count):
    loop = f"""OpBranch %head#\n%head# = OpLabel\nOpLoopMerge %end# %body# None\nOpBranch %body#\n%body# = OpLabel
        {_update("#")} %again# = OpIEqual %bool %old_# %one
        OpBranchConditional %again# %head# %end#\n%end# = OpLabel"""
    return _module(1, _each(loop, count))


def branches_with_own_variables(count):
    branch = f"""{_update("#")} %is# = OpIEqual %bool %old_# %one
        OpSelectionMerge %end# None\nOpBranchConditional %is# %then# %end#\n%then# = OpLabel\nOpStore %v^ %new_#
        OpBranch %end#\n%end# = OpLabel\n%x# = OpLoad %u32 %v#\nOpStore %at_# %x#"""
    barrier = "OpControlBarrier %workgroup %workgroup %zero"
    return _module(
        1, _each("%v# = OpVariable %local_pointer Function %one", count + 1) + _each(branch, count) + barrier
    )


def cases_with_own_variables(count):
    code = _each("%v# = OpVariable %local_pointer Function %one", count) + _update("x")
    code += f"OpSelectionMerge %end None\nOpSwitch %old_x %end {_each('# %case#', count)}"
    code += _each("%case# = OpLabel\nOpStore %v# %new_x\nOpBranch %end", count)
    code += f"%end = OpLabel\n%phi = OpPhi %u32 %one %main0_start {_each('%zero %case#', count)}"
    code += _each("%x# = OpLoad %u32 %v#\nOpStore %at_x %x#", count)
    return _module(1, code + "OpStore %at_x %phi\nOpControlBarrier %workgroup %workgroup %zero")


def cases_that_fall_through(count):
    code = _update("x") + f"OpSelectionMerge %case{count} None\nOpSwitch %old_x %case{count} {_each('# %case#', count)}"
    return _module(
        1, code + _each(f"%case# = OpLabel\n{_update('#')}OpBranch %case^", count) + f"%case{count} = OpLabel"
    )


SHAPES = (
    entry_points_with_own_buffers, entry_points_with_own_variables, entry_points_that_read_undefined_values,
    entry_points_that_share_helpers, descriptors, chain_of_calls_with_own_buffers, loops_in_a_row,
    branches_with_own_variables, cases_with_own_variables, cases_that_fall_through,
    descriptors_of_one_wide_block, entry_points_with_own_built_ins, breaks_of_one_loop,
)  # fmt: skip


def libraries(count):
    """Inputs for the linker, each with an entry point that calls a function of the next."""
    decorations = 'OpDecorate %own LinkageAttributes "f{}" Export\nOpDecorate %next LinkageAttributes "f{}" Import\n'
    decorations += "OpDecorate %size BuiltIn WorkgroupSize"
    declarations = "%v3 = OpTypeVector %u32 3\n%size = OpConstantComposite %v3 %one %one %one\n"
    declarations += "%next = OpFunction %void None %procedure\nOpFunctionEnd"
    text = _module(1, "%r = OpFunctionCall %void %next", _function("own", _update("x")), declarations, decorations)
    text = text.replace('"main0"', '"main{}"').replace("OpMemoryModel", "OpCapability Linkage\nOpMemoryModel")
    return [text.format(n, n, (n + 1) % count) for n in range(count)]
