"""Print a program, one node on a line.

struct $0 name="Light" {
  member:f32 name="power" Offset=0
}
%1:ptr<uniform, $0> = var name="light" Binding=0
function @0:f32 name="shade" {
  %2:f32 = param
  %3:bool = lt %2, 0.5f
  if %3 {
    return 0.0f
  } else {
  }
"""

from __future__ import annotations

import json
import math

from spirvane.wgsl.ir import DEFAULT, Function, Node, Program, Region
from spirvane.wgsl.literals import number_of, spell_literal
from spirvane.wgsl.types import I32, NOTHING, STRUCT

_DEEPEST_INDENT = 64


def write_program(program: Program) -> str:
    return _Writer(program).write()


def _fields(attributes: dict[str, int], **texts: str) -> str:
    quoted = [f" {key}={json.dumps(text)}" for key, text in texts.items() if text]
    return "".join(quoted + [f" {key}={value}" for key, value in attributes.items()])


class _Writer:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._lines: list[str] = []
        self._numbers: dict[Node, int] = {}
        self._functions = {function: index for index, function in enumerate(program.functions)}

    def write(self) -> str:
        program, lines = self._program, self._lines
        lines += [f"directive{_fields({}, text=text)}" for text in program.directives]
        lines += [f"helper{_fields({}, name=name, text=text)}" for name, text in program.helpers.items()]
        for struct in program.types.by_text.values():
            if struct.kind == STRUCT:
                lines.append(f"struct {struct.text}{_fields({}, name=struct.name)} {{")
                for member in struct.members:
                    lines.append(
                        f"  member:{member.type}{_fields(member.attributes, name=member.name, text=member.text)}"
                    )
                lines.append("}")
        lines += [self._line(node) for node in self._composites_used() + program.globals]
        for function in program.functions:
            self._function(function)
        return "\n".join(lines) + "\n"

    def _composites_used(self) -> list[Node]:
        program = self._program
        users = program.globals + [node for function in program.functions for node in function.nodes()]
        used = {argument for node in users for argument in node.arguments}
        for constant in reversed(program.constants):
            if constant in used:
                used.update(constant.arguments)
        return [constant for constant in program.constants if constant in used and constant.op != "constant"]

    def _function(self, function: Function) -> None:
        lines = self._lines
        fields = _fields({}, name=function.name, stage=function.stage, text=function.result_text)
        lines.append(f"function @{self._functions[function]}:{function.result}{fields} {{")
        for word, nodes in (("interface", function.interface), ("workgroup_size", function.workgroup_size)):
            if nodes:
                lines.append(f"  {word} {', '.join([self._operand(node) for node in nodes])}")
        pending: list[tuple[Node | str, int]] = [("}", 0)]
        pending += [(node, 1) for node in reversed(function.parameters + function.body.nodes)]
        while pending:
            item, depth = pending.pop()
            text = item if isinstance(item, str) else self._line(item)
            if isinstance(item, Node) and item.regions:
                text += f"{_cases(item.regions[0])} {{"
                pending.append(("}", depth))
                for region in reversed(item.regions):
                    pending += [(node, depth + 1) for node in reversed(region.nodes)]
                    if region is not item.regions[0]:
                        word = _cases(region) or (" else" if item.op == "if" else " continuing")
                        pending.append((f"}}{word} {{", depth))
            lines.append("  " * min(depth, _DEEPEST_INDENT) + text)

    def _line(self, node: Node) -> str:
        operands = [] if node.callee is None else [f"@{self._functions[node.callee]}"]
        operands += [self._operand(argument) for argument in node.arguments]
        text = f"{node.op} {', '.join(operands)}".rstrip() + _fields(node.attributes, name=node.name, text=node.text)
        return text if node.type is NOTHING else f"{self._operand(node)}:{node.type} = {text}"

    def _operand(self, node: Node) -> str:
        if node.op != "constant":
            return f"%{self._numbers.setdefault(node, len(self._numbers) + 1)}"
        has_literal = not (node.type.is_narrow or node.type.width == 64 or (node.type is I32 and node.bits == 1 << 31))
        if has_literal and math.isfinite(number_of(node.type, node.bits)):
            return spell_literal(node.type, node.bits, True)
        return f"{node.type}#{node.bits:x}"


def _cases(region: Region) -> str:
    if region.cases is None:
        return ""
    return f" case {' '.join(['default' if bits == DEFAULT else str(bits) for bits in region.cases])}"
