"""Suggest a name for a value or variable that the source did not name.

    let light = scene.lights[i];    let old_count = count;    let albedo_texel = textureSample(albedo, ...);

A name says where the value comes from, or else what it is for, or else what operation made it.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.wgsl.ir import NO_NODE, Function, Node
from spirvane.wgsl.types import ARRAY, BOOL, MATRIX, POINTER, STRUCT, VECTOR, Type

_COMPILERS_NAMES: Final = ("param", "indexable", "swizzleTemp", "flattenTemp")  # glslang's, which say nothing.
_FARTHEST: Final = 4  # How many operands back to look for a name.
_LONGEST_SUBJECT: Final = 24
_NOUNS: Final = {
    "add": "sum", "sub": "difference", "mul": "product", "div": "quotient", "mod": "remainder", "neg": "negated",
    "and": "masked", "or": "merged", "xor": "toggled", "not": "inverted", "shl": "shifted", "shr": "shifted",
    "bitcast": "bits", "convert": "converted", "select": "choice", "mix": "blend", "fma": "sum",
    "normalize": "direction", "length": "magnitude", "abs": "magnitude", "min": "minimum",
    "max": "maximum", "clamp": "clamped", "sqrt": "root", "pow": "power", "sin": "sine", "cos": "cosine",
    "floor": "floored", "round": "rounded", "fract": "fraction", "transpose": "transposed", "reflect": "reflected",
    "floorMod": "remainder", "extractBits": "field", "insertBits": "merged", "arrayLength": "length",
    "textureDimensions": "size", "textureNumLevels": "levels", "textureNumLayers": "layers",
    "textureNumSamples": "samples", "atRunTime": "value", "let": "value", "modf.fract": "fraction",
    "modf.whole": "whole", "frexp.fract": "significand", "frexp.exp": "exponent",
}  # fmt: skip
_PREDICATES: Final = {
    "eq": "is_equal", "ne": "is_different", "lt": "is_less", "le": "is_at_most", "gt": "is_greater",
    "ge": "is_at_least", "and": "all_hold", "or": "any_holds", "all": "all_hold", "any": "any_holds",
}  # fmt: skip
_PLURALS: Final = (
    ("ices", "ex"), ("ies", "y"), ("sses", "ss"), ("xes", "x"), ("ches", "ch"), ("shes", "sh"), ("ss", "ss"),
    ("us", "us"), ("is", "is"), ("as", "as"), ("os", "os"), ("s", ""),
)  # fmt: skip


def needs_suggestion(node: Node) -> bool:
    return not node.name or node.name in _COMPILERS_NAMES


@final
class Suggestions:
    """For one function."""

    def __init__(self, function: Function) -> None:
        self._roles: dict[Node, str] = {}  # What a value, or a variable's content, is first used as.
        self._first_values: dict[Node, Node] = {}  # By variable.
        self._counters: set[Node] = set()
        self._source_names = {parameter.name for parameter in function.parameters}
        for node in function.nodes():
            if node.name:
                self._source_names.add(node.name)
            if node.arguments:
                self._note(node)

    def name(self, node: Node) -> str:
        """It leaves the source's own names to their owners."""
        name = self._best_name(node)
        return _compound(name, "copy" if node.op == "var" else "value") if name in self._source_names else name

    def _best_name(self, node: Node) -> str:
        role = self._roles.get(node, "")
        if node.op != "var":
            if node.op == "let" and not node.arguments[0].is_constant:
                node = node.arguments[0]
            return _origin(node) or role or _description(node)
        if node in self._counters:
            return "counter"
        first = node.arguments[0] if node.arguments else self._first_values.get(node, NO_NODE)
        if "Phi" in node.attributes or not node.arguments:  # It has other values besides the first.
            noun = _noun_of_type(node.type.element)
            if role or node.type.element is BOOL:
                return role or noun
            return _description(first) if first.op.startswith("texture") else _compound(_subject(first), noun)
        is_copy = first.op == "load" and first.arguments[0].op != "access"
        if is_copy or first.is_constant:
            return role or _compound(_subject(first), "copy" if is_copy else _noun_of_type(first.type))
        return _origin(first) or role or _description(first)

    def _note(self, node: Node) -> None:
        op, arguments = node.op, node.arguments
        first = arguments[0]
        if op == "store":
            value = arguments[1]
            if first.op == "var":
                self._first_values.setdefault(first, value)
                if _is_step(first, value):
                    self._counters.add(first)
            if not value.is_inline or value.op == "load":
                self._assign(value, _prefixed("new", _path_name(first)))
        elif op == "access" or op == "extract":
            if not arguments[1].is_constant:
                self._assign(arguments[1], _compound(_singular(_path_name(first)), "index"))
        elif op == "let" or op == "var":
            if not needs_suggestion(node):
                self._assign(first, _prefixed("new", node.name))
        elif op == "construct" and node.type.kind == STRUCT:
            for index, member in enumerate(node.type.members):
                self._assign(arguments[index], member.name)
        elif op == "return" or op == "switch":
            self._assign(first, "result" if op == "return" else "selector")
        elif node.callee is not None:
            for index, parameter in enumerate(node.callee.parameters):
                self._assign(arguments[index], parameter.name)

    def _assign(self, value: Node, role: str) -> None:
        if role:
            self._roles.setdefault(value.arguments[0] if value.op == "load" and value.is_inline else value, role)


def _is_step(variable: Node, value: Node) -> bool:
    if value.op != "add" or not value.type.is_integer or value.arguments[1].bits != 1:
        return False
    left = value.arguments[0]
    return left.op == "load" and left.arguments[0] is variable


def _origin(node: Node) -> str:
    """For what is read from somewhere that has a name."""
    op = node.op
    if op == "load" or op.startswith("atomic"):
        pointer = node.arguments[0]
        is_earlier = op != "atomicLoad" and (op != "load" or pointer.op != "access")
        return _prefixed("old", _path_name(pointer)) if is_earlier else _path_name(pointer)
    if op == "extract" or op == "swizzle":
        return _path_name(node)
    if node.callee is not None:
        return _compound(node.callee.name.partition("(")[0], "result")
    return ""


def _path_name(node: Node) -> str:
    """Of a variable or value, or a part of one: `lights[i]` is a light, and `light.color.x` is color_x."""
    suffix, is_element = "", False
    for _ in range(2 * _FARTHEST):
        op, name = node.op, ""
        if not needs_suggestion(node):
            name = node.name
        elif op == "swizzle":
            suffix = suffix or node.text
        elif op == "access" or op == "extract":
            whole, index = node.arguments[0].type, node.arguments[1]
            whole = whole.element if whole.kind == POINTER else whole
            if whole.kind == STRUCT:
                name = whole.members[index.bits].name
            elif whole.kind == ARRAY:
                is_element = True
            elif not suffix:
                is_lane = whole.kind == VECTOR and index.op == "constant" and index.bits < whole.count
                suffix = "xyzw"[index.bits] if is_lane else "column" if whole.kind == MATRIX else "component"
        elif op != "load":
            break
        if name:
            if is_element and not suffix and _singular(name) == name:
                suffix = "element"
            name = _singular(name) if is_element else name
            return _compound(name, suffix) if suffix else name
        node = node.arguments[0]
    return ""


def _description(node: Node) -> str:
    """By the operation, and the nearest operand that has a name."""
    op, of_type = node.op, node.type
    if op.startswith("spv_"):
        op = op.split("_")[1]
    if of_type.scalar is BOOL:
        return _compound(_subject(node), _PREDICATES[op]) if op in _PREDICATES else "condition"
    if op in _NOUNS:
        return _compound(_subject(node), _NOUNS[op])
    if op.startswith("texture"):
        textures = [argument.name for argument in node.arguments if argument.type.dimension]
        return _compound(textures[0] if textures else "", "texel")
    if op in ("load", "extract", "swizzle", "construct", "call") or op.startswith("atomic"):
        is_struct = of_type.kind == STRUCT and of_type.name != ""
        return _compound("" if is_struct else _subject(node), _noun_of_type(of_type))
    subject = _subject(node)
    return _compound(subject, op) if subject else _compound(op, "result")


def _subject(node: Node) -> str:
    for _ in range(_FARTHEST):
        name = _path_name(node)
        if name:
            return name if len(name) <= _LONGEST_SUBJECT else ""
        operands = [argument for argument in node.arguments if not argument.is_constant]
        if not operands:
            break
        node = operands[0]
    return ""


def _noun_of_type(of_type: Type) -> str:
    kind = of_type.kind
    if kind == STRUCT:
        return of_type.name[:1].lower() + of_type.name[1:] or "record"
    if of_type is BOOL:
        return "condition"
    return "table" if kind == ARRAY else "matrix" if kind == MATRIX else "vector" if kind == VECTOR else "value"


def _singular(name: str) -> str:
    if name.endswith("s") and len(name) > 3:
        for plural, singular in _PLURALS:
            if name.endswith(plural):
                return name[: -len(plural)] + ("ix" if name.endswith("atrices") else singular)
    return name


def _compound(subject: str, noun: str) -> str:
    subject = subject.removeprefix("gl_").rstrip("_")
    return noun if not subject else subject if subject.rpartition("_")[2] == noun else f"{subject}_{noun}"


def _prefixed(adjective: str, name: str) -> str:
    return f"{adjective}_{name.removeprefix('gl_').lstrip('_')}" if name else ""
