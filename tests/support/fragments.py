"""Make a whole module of a fragment of assembly, so that a test shows only what matters.

Lines may come in any order: each goes to its section, and loose code becomes the body of %main. The common types
(%uint, %v2float, %Function_uint, %struct_int_and_v2int...), constants (%uint_7, %float_n0_5, %null_v2int, %spec_7...)
and variables (%var_Private_int) are declared where they are used; `_COMMON` has them all.
Unless the fragment has an OpEntryPoint of its own, it is a compute shader with one buffer, and may use

    %a, %b    any two uints          %x, %y    any two floats         %c, %d    any two bools
    %out, %out2, %fout    pointers to two uints and a float in the buffer

One that uses %debug without importing it gets the non-semantic debug set, with a source variable %local, an empty
expression %plain, and a %name, %source, %unit and %number to describe more.
"""

import re

import spirvane

_SECTIONS = [
    "Capability", "Extension", "ExtInstImport", "(MemoryModel|SamplerImageAddressing)", "EntryPoint", "ExecutionMode",
    "(String|Source)", "(Member)?Name ", "(Member|Group|GroupMember)?Decorat",
    r"(Type|(Spec|Graph)?Constant|Undef|(Untyped)?Variable(KHR)? %\w+ (?!Function)"
    r"|ExtInst %\w+ %debug Debug(?!Declare|Value|Scope|Line|FunctionDefinition))",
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

_DEBUG = """OpExtension "SPV_KHR_non_semantic_info"
%debug = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"
%name = OpString "v"
%source = OpExtInst %void %debug DebugSource %name
%unit = OpExtInst %void %debug DebugCompilationUnit %uint_1 %uint_4 %source %uint_2
%number = OpExtInst %void %debug DebugTypeBasic %name %uint_32 %uint_6 %uint_0
%local = OpExtInst %void %debug DebugLocalVariable %name %number %source %uint_1 %uint_1 %unit %uint_4
%plain = OpExtInst %void %debug DebugExpression
"""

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
    r"(fp4|fp6|scale)": lambda name: f"OpTypeFloat {_MICROSCALING[name]}",
    "half()": lambda _: "OpTypeFloat 16",
    "(u?)(char|short|long)": lambda unsigned, name: f"OpTypeInt {_WIDTHS[name]} {int(not unsigned)}",
    r"(u?(?:short|long))_(\d+)": lambda kind, value: f"OpConstant %{kind} {value}",
    r"spec_(\d+)": lambda value: f"OpSpecConstant %uint {value}",
    r"null_(\w+)": lambda kind: f"OpConstantNull %{kind}",
    r"runtime_(\w+)": lambda element: f"OpTypeRuntimeArray %{element}",
    r"struct_(\w+)": lambda members: "OpTypeStruct %" + members.replace("_and_", " %"),
    r"untyped_(\w+)": lambda storage: f"OpTypeUntypedPointerKHR {storage}",
    r"var_([A-Za-z]+)_(\w+)": lambda storage, held: f"OpVariable %{storage}_{held} {storage}",
    r"image_([^_]+)(\w*)": lambda dim, traits: _image(dim, traits.split("_")),
    r"sampled_(\w+)": lambda image: f"OpTypeSampledImage %image_{image}",
    r"coop_([a-z]+)_(\d+)x(\d+)_([ABC])": lambda scalar, rows, columns, use: (
        f"OpTypeCooperativeMatrixKHR %{scalar} %uint_3 %uint_{rows} %uint_{columns} %uint_{'ABC'.index(use)}"
    ),
    r"coopvec(\d+)_([a-z]+)": lambda count, scalar: f"OpTypeVectorIdEXT %{scalar} %uint_{count}",
}
_MICROSCALING = {"fp4": "4 Float4E2M1EXT", "fp6": "6 Float6E2M3EXT", "scale": "8 Float8UnsignedE8M0EXT"}
_WIDTHS = {"char": 8, "short": 16, "long": 64}


def _image(dim, traits):
    """As %image_2D, or %image_Cube_uint_array_storage_R32ui."""
    scalar = next((trait for trait in traits if trait in ("int", "uint")), "float")
    flags = " ".join(str(int(flag in traits)) for flag in ("depth", "array", "ms"))
    texel = next((trait for trait in traits if trait.startswith("R")), "Unknown")
    return f"OpTypeImage %{scalar} {dim} {flags} {2 if 'storage' in traits else 1} {texel}"


def module_of(fragment, target_env="vulkan1.1"):
    return spirvane.assemble(whole_text(fragment), target_env=target_env)


def whole_text(fragment):
    text = re.sub(";.*", "", fragment)
    text = _DEBUG + text if "%debug " in text and "%debug =" not in text else text
    text = "OpCapability Shader\n" * ("OpEntryPoint Kernel" not in text) + (
        text if "OpEntryPoint" in text else _COMPUTE + text
    )
    text += "" if "OpMemoryModel" in text else "\nOpMemoryModel Logical GLSL450"
    text += '\n%glsl = OpExtInstImport "GLSL.std.450"' if "%glsl" in text else ""
    return "\n".join(arranged([line.strip() for line in text.splitlines() if line.strip()], _GIVEN))


def arranged(lines, given):
    """Put each line in its section, and declare the common names and the `given` ones."""
    sections, body, functions = _sort(lines)
    variables = [line for line in body if re.search("Op(Untyped)?Variable", line)]
    code = _declaring([line for line in body if line not in variables], given.get)
    main = [
        "%main = OpFunction %void None %fn_void",
        "%entry = OpLabel",
        *variables,
        *code,
        "OpReturn",
        "OpFunctionEnd",
    ]
    declarations = sections.pop(_GLOBALS)
    mentions = " ".join(["; mentioned:", *[line for section in sections for line in section]])
    imported = functions[:2] if functions[1:2] == ["OpFunctionEnd"] else []  # It must precede all with a body.
    functions = imported + main + functions[len(imported) :]
    lines = _declaring(declarations + functions + [mentions], _common, before=functions[0])[:-1]
    names = re.findall(r"^%(\w+) =", "\n".join(lines), re.MULTILINE)
    sections[_NAMES] += [f'OpName %{name} "{name}"' for name in names]
    return [line for section in sections for line in section] + lines


def _sort(lines):
    sections, body, functions = [[] for _ in _SECTIONS], [], []
    for line in lines:
        places = [place for pattern, place in zip(_SECTIONS, sections, strict=True) if re.search("Op" + pattern, line)]
        is_open = functions and not functions[-1].startswith(("OpFunctionEnd", "OpGraphE"))
        is_in_function = is_open or re.search("Op(Function|GraphARM|GraphEntryPointARM) ", line)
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
