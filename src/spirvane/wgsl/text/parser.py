"""Read the text that `writer` prints. A line that starts with ; is a comment."""

from __future__ import annotations

import json
import re

from spirvane.errors import Diagnostic, InvalidModule
from spirvane.wgsl.ir import DEFAULT, Function, Node, Program, Region
from spirvane.wgsl.literals import bits_of
from spirvane.wgsl.types import (
    BOOL,
    COMPARISON_SAMPLER,
    F16,
    F32,
    I32,
    NOTHING,
    PLAIN_SAMPLER,
    SCALARS,
    U32,
    Member,
    Type,
    vector,
)

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[\w$%@#.+-]+|\S')
_SUFFIXES = {"i": I32, "u": U32, "f": F32, "h": F16}
_DEEPEST_TYPE = 64


def parse_program(text: str) -> Program:
    parser = _Parser()
    number, line = 0, ""
    try:
        for number, line in enumerate(text.removeprefix("\ufeff").split("\n"), 1):  # noqa: B007
            if line.strip() and not line.lstrip().startswith(";"):
                parser.read(_TOKEN.findall(line)[::-1])
        if parser.is_open:
            raise ValueError("expected }")
    except (ValueError, OverflowError) as error:
        raise InvalidModule([Diagnostic("ir-syntax", str(error), line=number, excerpt=line.strip())]) from None
    return parser.program


class _Parser:
    """Its methods raise ValueError, saying what they expected."""

    def __init__(self) -> None:
        self.program = Program()
        self._tokens: list[str] = []  # Last first.
        self._types = {each.text: each for each in (NOTHING, *SCALARS, PLAIN_SAMPLER, COMPARISON_SAMPLER)}
        self._values = {"true": self.program.constant(BOOL, 1), "false": self.program.constant(BOOL, 0)}
        self._functions: dict[str, Function] = {}
        self._struct: tuple[str, str, list[Member]] | None = None
        self._regions: list[tuple[Node | None, Region]] = []

    @property
    def is_open(self) -> bool:
        return bool(self._regions) or self._struct is not None

    def read(self, tokens: list[str]) -> None:
        self._tokens = tokens
        if self._struct is not None:
            self._member(*self._struct)
        elif self._accept("}"):
            self._close()
        elif not self._regions and tokens[-1] in ("directive", "helper", "struct", "function"):
            self._declaration(self._take())
        else:
            self._node()
        if tokens:
            raise ValueError(f"expected the end of the line, found {tokens[-1]}")

    def _take(self) -> str:
        if not self._tokens:
            raise ValueError("the line ends too soon")
        return self._tokens.pop()

    def _accept(self, token: str) -> bool:
        return self._tokens[-1:] == [token] and bool(self._tokens.pop())

    def _expect(self, token: str) -> None:
        if not self._accept(token):
            raise ValueError(f"expected {token}")

    def _fields(self) -> tuple[dict[str, str], dict[str, int]]:
        texts, attributes = {"name": "", "text": "", "stage": ""}, {}
        while self._tokens[-2:-1] == ["="]:
            key, _, value = self._take(), self._take(), self._take()
            if value.startswith('"'):
                texts[key] = json.loads(value)
            else:
                attributes[key] = int(value)
        return texts, attributes

    def _declaration(self, word: str) -> None:
        label = self._take() if word in ("struct", "function") else ""
        result = self._typed() if word == "function" else NOTHING
        texts = self._fields()[0]
        if word == "directive":
            self.program.require(texts["text"])
        elif word == "helper":
            self.program.helpers[texts["name"]] = texts["text"]
        elif word == "struct":
            self._struct = (label, texts["name"], [])
        else:
            function = self._functions[label] = Function(texts["name"], result)
            function.stage, function.result_text = texts["stage"], texts["text"]
            self.program.functions.append(function)
            self._regions.append((None, function.body))
        if label:
            self._expect("{")

    def _member(self, label: str, name: str, members: list[Member]) -> None:
        if self._accept("}"):
            self._types[label] = self.program.types.struct(name, members)
            self._struct = None
            return
        self._expect("member")
        of_type = self._typed()
        texts, attributes = self._fields()
        members.append(Member(texts["name"], of_type, attributes))
        members[-1].text = texts["text"]

    def _node(self) -> None:
        label, of_type = "", NOTHING
        if self._tokens[-1].startswith("%"):
            label, of_type = self._take(), self._typed()
            self._expect("=")
        node = Node(self._take(), of_type, [])
        if node.op == "call":
            node.callee = self._functions.get(self._take())
            if node.callee is None:
                raise ValueError("expected a function that came before")
            self._accept(",")
        while self._tokens and self._tokens[-1] not in ("{", "case") and self._tokens[-2:-1] != ["="]:
            node.arguments.append(self._operand(self._take()))
            self._accept(",")
        texts, node.attributes = self._fields()
        node.name, node.text = texts["name"], texts["text"]
        if label:
            self._values[label] = node
        self._place(node)

    def _place(self, node: Node) -> None:
        program = self.program
        program.ops.add(node.op)
        if not self._regions and node.op in ("constant", "composite", "zero"):
            program.add_constant(node)
        elif not self._regions:
            program.globals.append(node)
        elif node.op == "interface":
            program.functions[-1].interface = node.arguments
        elif node.op == "workgroup_size":
            program.functions[-1].workgroup_size = node.arguments
        elif node.op == "param":
            program.functions[-1].parameters.append(node)
        else:
            self._regions[-1][1].nodes.append(node)
            if self._tokens:
                node.regions = []
                self._open(node)

    def _open(self, owner: Node) -> None:
        region = Region()
        if self._accept("case"):
            region.cases = []
            while self._tokens[-1:] != ["{"]:
                region.cases.append(DEFAULT if self._accept("default") else int(self._take()))
        self._expect("{")
        owner.regions.append(region)
        self._regions.append((owner, region))

    def _close(self) -> None:
        if not self._regions:
            raise ValueError("there is nothing to close")
        owner = self._regions.pop()[0]
        if owner is not None and self._tokens:
            self._accept("else" if owner.op == "if" else "continuing")
            self._open(owner)

    def _operand(self, token: str) -> Node:
        if token in self._values:
            return self._values[token]
        name, _, digits = token.partition("#")
        scalar = self._types.get(name) if digits else _SUFFIXES.get(token[-1])
        if scalar is None or scalar.width == 0 or scalar is BOOL or token.startswith("%"):
            raise ValueError(f"expected a value that came before, or a literal, found {token}")
        if digits or scalar.is_integer:
            bits = int(digits, 16) if digits else int(token[:-1], 0)
            return self.program.constant(scalar, bits)
        number = float.fromhex(token[:-1]) if "x" in token else float(token[:-1])
        return self.program.constant(scalar, bits_of(scalar, number))

    def _typed(self) -> Type:
        self._expect(":")
        return self._type(0)

    def _type(self, depth: int) -> Type:
        name, types = self._take(), self.program.types
        if name in self._types:
            return self._types[name]
        if depth > _DEEPEST_TYPE or not self._accept("<"):
            raise ValueError(f"expected a type, found {name}")
        before = [self._word() for _ in range({"ptr": 1, "texture": 2}.get(name, 0))]
        element = self._type(depth + 1)
        after = []
        while self._accept(","):
            after.append(self._take())
        self._expect(">")
        shape = re.fullmatch("(?:mat([234])x(?=[234]$)|vec)([2-9]|[1-9][0-9]{1,3})", name)
        if shape is not None and element in SCALARS:
            column = vector(element, int(shape[2]))
            return types.matrix(column, int(shape[1])) if shape[1] else column
        if name == "array":
            return types.array(element, int(after[0]) if after else 0)
        if name == "ptr":
            return types.pointer(before[0], element)
        if name == "texture" and len(after) in (0, 2):
            texel_format, access = after or ["", ""]
            return types.texture(before[0].removeprefix("sampled"), before[1], element, texel_format, access)
        if name in ("atomic", "combined"):
            return types.atomic(element) if name == "atomic" else types.combined(element)
        raise ValueError(f"expected a type, found {name}")

    def _word(self) -> str:
        word = self._take()
        self._expect(",")
        return word
