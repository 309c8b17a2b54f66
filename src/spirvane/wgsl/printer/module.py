"""Print a lowered program as WGSL."""

from __future__ import annotations

from typing import Final, final

from spirvane.wgsl.ir import Function, Node, Program
from spirvane.wgsl.printer.inlining import plan_expressions
from spirvane.wgsl.printer.statements import INDENT, Statements
from spirvane.wgsl.types import ARRAY, NOTHING, STRUCT, U32, Type

_WIDTH: Final = 100


@final
class Printer(Statements):
    """After `print`, `functions` and `declared` have the names that were chosen."""

    def __init__(self, program: Program, dialect: str) -> None:
        super().__init__()
        self._program = program
        self._dialect = dialect

    def print(self) -> str:
        program = self._program
        plan_expressions(program)
        for function in program.entry_points() + [function for function in program.functions if not function.stage]:
            self.functions[function] = self.names.claim(function.name, "main" if function.stage else "func")
        for node in program.globals:
            self.declared[node] = self.names.claim(node.name or _name_by_type(node.type), "global")
        constants = [self._constant(node) for node in program.constants if node.uses and _needs_name(node)]
        variables = [self._global(node) for node in program.globals]
        functions = [self._function(function) for function in program.functions]
        structs = {}
        for struct in self.structs:  # The list grows meanwhile.
            structs[struct] = self._struct(struct)
        ordered = [structs[of_type] for of_type in program.types.by_text.values() if of_type in structs]
        sections = [self._directives(), *ordered, "\n".join(constants), "\n".join(variables)]
        return "\n\n".join([text for text in sections if text] + list(program.helpers.values()) + functions) + "\n"

    def _directives(self) -> str:
        directives = self._program.directives + (["enable f16"] if self.needs_f16 else [])
        if self._dialect == "naga":
            directives = [directive for directive in directives if directive != "enable subgroups"]
        return "\n".join([f"{directive};" for directive in sorted(directives)][::-1])

    def _struct(self, struct: Type) -> str:
        names = self.members(struct)
        lines = [
            _join(member.text, f"{names[at]}: {self.type(member.type)}") for at, member in enumerate(struct.members)
        ]
        body = "".join([f"{INDENT}{line},\n" for line in lines or ["unused: u32"]])  # WGSL has no empty structs.
        return f"struct {self.type(struct)} {{\n{body}}}"

    def _constant(self, node: Node) -> str:
        parts = self.parts(node)
        name = self.declared[node] = self.names.claim(node.name, "TABLE" if node.type.kind == ARRAY else "CONSTANT")
        return _listed(f"const {name} = {self.type(node.type)}(", parts, ");", True)

    def _global(self, node: Node) -> str:
        name, space = self.declared[node], node.type.space
        if node.op == "resource":
            return f"{node.text} var {name}: {self.type(node.type)};"
        if node.op != "var":
            spec_id = f"@id({node.attributes['SpecId']})" if "SpecId" in node.attributes else ""
            return _join(spec_id, f"override {name}: {self.type(node.type)} = {self.expression(node)};")
        content = node.type.element
        if space == "workgroup" and node.arguments:
            return f"var<workgroup> {name}: array<{self.type(content.element)}, {self.value(node.arguments[0])}>;"
        access = "" if space != "storage" else ", read_write" if "Writable" in node.attributes else ", read"
        initial = f" = {self.value(node.arguments[0])}" if node.arguments else ""
        return _join(node.text, f"var<{space}{access}> {name}: {self.type(content)}{initial};")

    def _function(self, function: Function) -> str:
        self.begin_function(function)
        self.lines = [f"@{function.stage}{self._workgroup_size(function.workgroup_size)}"] if function.stage else []
        result = "" if function.result is NOTHING else f" -> {_join(function.result_text, self.type(function.result))}"
        parameters = []
        for parameter in function.parameters:
            of_type = self.type(parameter.type)
            name = self.declared[parameter] = self.names.claim_local(parameter.name, "argument")
            parameters.append(_join(parameter.text, f"{name}: {of_type}"))
        self.lines.append(_listed(f"fn {self.functions[function]}(", parameters, f"){result} {{", False))
        self.block(function.body, INDENT, "return")
        self.lines.append("}")
        return "\n".join(self.lines)

    def _workgroup_size(self, sizes: list[Node]) -> str:
        if not sizes:
            return ""
        is_mixed = len({size.type for size in sizes if size.op != "constant"}) > 1
        texts = [str(size.bits) if size.op == "constant" else self.value(size) for size in sizes]
        texts = [f"u32({text})" if is_mixed and sizes[at].type is not U32 else text for at, text in enumerate(texts)]
        while len(texts) > 1 and texts[-1] == "1":
            texts.pop()
        return f" @workgroup_size({', '.join(texts)})"


def _needs_name(constant: Node) -> bool:
    of_type = constant.type
    if constant.op != "composite" or (of_type.kind != ARRAY and of_type.kind != STRUCT):
        return False
    return constant.uses > 1 or of_type.count > 4 or of_type.depth > 2 or constant.name != ""


def _name_by_type(of_type: Type) -> str:
    """For a block that has no instance name."""
    name = of_type.element.name
    return name.lower() if name.isupper() else name[:1].lower() + name[1:]


def _join(attributes: str, declaration: str) -> str:
    return f"{attributes} {declaration}" if attributes else declaration


def _listed(opening: str, items: list[str], closing: str, fills_lines: bool) -> str:
    line = f"{opening}{', '.join(items)}{closing}"
    if len(line) <= _WIDTH or not items:
        return line
    lines = [opening]
    for item in items:
        if fills_lines and len(lines) > 1 and len(lines[-1]) + len(item) < _WIDTH:
            lines[-1] += f" {item},"
        else:
            lines.append(f"{INDENT}{item},")
    return "\n".join([*lines, closing])
