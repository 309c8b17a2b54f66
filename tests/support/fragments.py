"""Make a whole module of a fragment of assembly, so that a test shows only what matters.

Lines may come in any order: each goes to its section, and loose code becomes the body of %main. The common types
(%uint, %v2float, %Function_uint...) and constants (%uint_7, %float_n0_5, %true...) are declared where they are used.
Unless the fragment has an OpEntryPoint of its own, it is a compute shader with one buffer, and may use

    %a, %b    any two uints          %x, %y    any two floats         %c, %d    any two bools
    %out, %out2, %fout    pointers to two uints and a float in the buffer
"""

import re

import spirvane

_SECTIONS = [
    "Capability", "Extension", "ExtInstImport", "MemoryModel", "EntryPoint", "ExecutionMode", "(String|Source)",
    "(Member)?Name", "(Member|Group|GroupMember)?Decorat",
    r"(Type|Constant|SpecConstant|Undef|Variable %\w+ (?!Function)|ExtInst %void %debug Debug(?!Declare|Value))",
]  # fmt: skip
_NAMES, _GLOBALS = 7, 9

_COMPUTE = """OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %Data Block
OpDecorate %data DescriptorSet 0
OpDecorate %data Binding 0
%Data = OpTypeStruct %uint %uint %float %float %uint %uint %float
%data = OpVariable %StorageBuffer_Data StorageBuffer
""" + "".join(f"OpMemberDecorate %Data {member} Offset {4 * member}\n" for member in range(7))

_GIVEN = {
    "%a_in": "OpAccessChain %StorageBuffer_uint %data %uint_0",
    "%b_in": "OpAccessChain %StorageBuffer_uint %data %uint_1",
    "%x_in": "OpAccessChain %StorageBuffer_float %data %uint_2",
    "%y_in": "OpAccessChain %StorageBuffer_float %data %uint_3",
    "%out": "OpAccessChain %StorageBuffer_uint %data %uint_4",
    "%out2": "OpAccessChain %StorageBuffer_uint %data %uint_5",
    "%fout": "OpAccessChain %StorageBuffer_float %data %uint_6",
    "%a": "OpLoad %uint %a_in",
    "%b": "OpLoad %uint %b_in",
    "%x": "OpLoad %float %x_in",
    "%y": "OpLoad %float %y_in",
    "%c": "OpULessThan %bool %a %b",
    "%d": "OpFOrdLessThan %bool %x %y",
}
_COMMON = {
    "(void|bool)": lambda name: f"OpType{name.title()}",
    "(u?)int": lambda unsigned: f"OpTypeInt 32 {int(not unsigned)}",
    "(float|double)": lambda name: f"OpTypeFloat {32 if name == 'float' else 64}",
    r"v(\d)([a-z]+)": lambda count, scalar: f"OpTypeVector %{scalar} {count}",
    r"mat(\d)(v\d[a-z]+)": lambda count, column: f"OpTypeMatrix %{column} {count}",
    r"arr(\d+)_(\w+)": lambda count, element: f"OpTypeArray %{element} %uint_{count}",
    r"fn_(\w+)": lambda types: "OpTypeFunction %" + types.replace("_", " %"),
    r"([A-Z][A-Za-z]+)_(\w+)": lambda storage, pointee: f"OpTypePointer {storage} %{pointee}",
    "(true|false)": lambda value: f"OpConstant{value.title()} %bool",
    r"(u?int|float)_(n?[\d_]+)": lambda kind, value: f"OpConstant %{kind} {value.replace('n', '-').replace('_', '.')}",
    r"undef_(\w+)": lambda kind: f"OpUndef %{kind}",
    "texture()": lambda _: "OpTypeImage %float 2D 0 0 0 1 Unknown",
    "sampled()": lambda _: "OpTypeSampledImage %texture",
    "sampler()": lambda _: "OpTypeSampler",
}


def module_of(fragment, target_env="vulkan1.1"):
    return spirvane.assemble(whole_text(fragment), target_env=target_env)


def whole_text(fragment):
    text = re.sub(";.*", "", fragment)
    text = "OpCapability Shader\n" * ("OpCapability Kernel" not in text) + (
        text if "OpEntryPoint" in text else _COMPUTE + text
    )
    text += "" if "OpMemoryModel" in text else "\nOpMemoryModel Logical GLSL450"
    text += '\n%glsl = OpExtInstImport "GLSL.std.450"' if "%glsl" in text else ""
    sections, body, functions = _sort([line.strip() for line in text.splitlines() if line.strip()])
    variables = [line for line in body if "OpVariable" in line]
    code = _declaring([line for line in body if line not in variables], _GIVEN.get)
    main = [
        "%main = OpFunction %void None %fn_void",
        "%entry = OpLabel",
        *variables,
        *code,
        "OpReturn",
        "OpFunctionEnd",
    ]
    lines = _declaring(sections.pop(_GLOBALS) + main + functions, _common, before=main[0])
    names = re.findall(r"^%(\w+) =", "\n".join(lines), re.MULTILINE)
    sections[_NAMES] += [f'OpName %{name} "{name}"' for name in names]
    return "\n".join([line for section in sections for line in section] + lines)


def _sort(lines):
    sections, body, functions = [[] for _ in _SECTIONS], [], []
    for line in lines:
        places = [place for pattern, place in zip(_SECTIONS, sections, strict=True) if re.search("Op" + pattern, line)]
        is_in_function = "OpFunction " in line or (functions and functions[-1] != "OpFunctionEnd")
        (places[0] if places else functions if is_in_function else body).append(line)
    return sections, body, functions


def _common(name):
    for pattern, write in _COMMON.items():
        if match := re.fullmatch(pattern, name[1:]):
            return write(*match.groups())
    return None


def _declaring(lines, definition_of, before=None):
    """Add what the lines use and do not define: ahead of its first use, and never later than the line `before`."""
    defined, early, late = {line.split()[0] for line in lines}, [], []

    def declare(line):
        for name in re.findall(r"%\w+", line):
            if name not in defined and (definition := definition_of(name)):
                defined.add(name)
                declare(definition)
                early.append(f"{name} = {definition}")

    for line in lines:
        declare(line)
        (late if late or before in (None, line) else early).append(line)
    return early + late
