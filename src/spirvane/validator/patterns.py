"""Sets of types, written as short text.

    bool  int  uint  float  fp     A scalar. `float` is IEEE 754; `fp` also takes the other encodings.
    number  scalar                 int|float, and bool|int|float.
    int32  float16/32              Of these widths.
    ints  floats16/32              A scalar or a vector of them.
    vec<float>  vec2/4<float16>    A vector, of any count or of these. Likewise `mat`, `array` and `struct`.
    coop<int>  coopkhr  coopvec    A cooperative matrix of either extension, or of one; a cooperative vector.
    ptr<floats>  ptr               A pointer to these, or any pointer, typed or not.
    Sampler  RayQueryKHR           The type that OpTypeSampler or OpTypeRayQueryKHR declares.
    a|b                            Either.

An OpTypeVectorIdEXT counts as a vector. Its count is 0 if specialization decides it.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.grammar import op
from spirvane.grammar.enums import FPEncoding
from spirvane.grammar.lookup import CORE
from spirvane.ir.types import IEEE, Type
from spirvane.validator.faults import either

_BOOL: Final = 1
_SIGNED: Final = 2
_UNSIGNED: Final = 4
_IEEE_FLOAT: Final = 8
_OTHER_FLOAT: Final = 16

_SCALARS: Final = {
    "bool": (_BOOL, "bool"),
    "int": (_SIGNED | _UNSIGNED, "integer"),
    "uint": (_UNSIGNED, "unsigned integer"),
    "float": (_IEEE_FLOAT, "float"),
    "fp": (_IEEE_FLOAT | _OTHER_FLOAT, "float"),
    "number": (_SIGNED | _UNSIGNED | _IEEE_FLOAT, "integer or float"),
    "scalar": (_BOOL | _SIGNED | _UNSIGNED | _IEEE_FLOAT, "bool, integer or float"),
}

# Two opcodes, the noun, and what it has a count of.
_CONTAINERS: Final = {
    "vec": (op.TYPE_VECTOR, op.TYPE_VECTOR_ID_EXT, "vector", "components"),
    "coopvec": (op.TYPE_VECTOR_ID_EXT, op.TYPE_VECTOR_ID_EXT, "cooperative vector", ""),
    "mat": (op.TYPE_MATRIX, op.TYPE_MATRIX, "matrix", "columns"),
    "array": (op.TYPE_ARRAY, op.TYPE_ARRAY, "array", "elements"),
    "struct": (op.TYPE_STRUCT, op.TYPE_STRUCT, "struct", "members"),
    "coop": (op.TYPE_COOPERATIVE_MATRIX_KHR, op.TYPE_COOPERATIVE_MATRIX_NV, "cooperative matrix", ""),
    "coopkhr": (op.TYPE_COOPERATIVE_MATRIX_KHR, op.TYPE_COOPERATIVE_MATRIX_KHR, "KHR cooperative matrix", ""),
    "coopnv": (op.TYPE_COOPERATIVE_MATRIX_NV, op.TYPE_COOPERATIVE_MATRIX_NV, "NV cooperative matrix", ""),
    "ptr": (op.TYPE_POINTER, op.TYPE_UNTYPED_POINTER_KHR, "pointer", ""),
}


def is_vector(found: Type) -> bool:
    return found.opcode in (op.TYPE_VECTOR, op.TYPE_VECTOR_ID_EXT)


def is_cooperative_matrix(found: Type) -> bool:
    return found.opcode in (op.TYPE_COOPERATIVE_MATRIX_KHR, op.TYPE_COOPERATIVE_MATRIX_NV)


def is_microscaling(scalar: Type) -> bool:
    """Whether it is a float of the Open Compute Project's MX formats, which are mostly there to be converted from."""
    return FPEncoding.FLOAT6E2M3_EXT <= scalar.encoding <= FPEncoding.MX_INT8_EXT


def scalar_of(found: Type) -> Type:
    """As `Type.scalar`, for cooperative vectors and matrices too."""
    return found.element if is_vector(found) or is_cooperative_matrix(found) else found.scalar


def lanes_of(found: Type) -> int:
    return found.count if is_vector(found) else 1


class Pattern:
    """On its own, this admits every type."""

    def admits(self, found: Type) -> bool:
        return True

    def nouns(self, plural: bool) -> list[str]:
        """One for each alternative, without an article."""
        return ["values" if plural else "value"]

    def __str__(self) -> str:
        return either([with_article(noun) for noun in self.nouns(False)])


def with_article(noun: str) -> str:
    return f"{'an' if noun.startswith(('a', 'e', 'i', 'o', 'u', 'O', 'NV', '8')) else 'a'} {noun}"


ANY: Final = Pattern()


@final
class _Scalars(Pattern):
    def __init__(self, name: str, widths: list[int], takes_vectors: bool) -> None:
        self._kinds, self._noun = _SCALARS[name]
        self._widths = widths
        self._takes_vectors = takes_vectors

    def admits(self, found: Type) -> bool:
        if self._takes_vectors and is_vector(found):
            found = found.element
        if found.opcode == op.TYPE_FLOAT:
            sort = _IEEE_FLOAT if found.encoding == IEEE else _OTHER_FLOAT
        elif found.opcode == op.TYPE_INT:
            sort = _SIGNED if found.is_signed else _UNSIGNED
        else:
            sort = _BOOL if found.opcode == op.TYPE_BOOL else 0
        return sort & self._kinds != 0 and (not self._widths or found.width in self._widths)

    def nouns(self, plural: bool) -> list[str]:
        widths = f"{either([f'{width}-' for width in self._widths])}bit " if self._widths else ""
        if plural:
            return [f"{widths}{self._noun}{' scalars or vectors' if self._takes_vectors else 's'}"]
        return [f"{widths}{self._noun} scalar{' or vector' if self._takes_vectors else ''}"]


@final
class _Container(Pattern):
    def __init__(self, row: tuple[int, int, str, str], counts: list[int], element: Pattern) -> None:
        self._opcode, self._other_opcode, self._noun, self._parts = row
        self._counts = counts
        self._element = element

    def admits(self, found: Type) -> bool:
        if found.opcode != self._opcode and found.opcode != self._other_opcode:
            return False
        return (not self._counts or found.count in self._counts) and self._element.admits(found.element)

    def nouns(self, plural: bool) -> list[str]:
        noun = f"{self._noun}s".replace("matrixs", "matrices") if plural else self._noun
        if self._opcode == op.TYPE_POINTER:
            return [noun if self._element is ANY else f"{noun} to {self._element}"]
        count = f"{either([str(count) for count in self._counts])} " if self._counts else ""
        if self._element is ANY:
            return [f"{noun} of {count}{self._parts}" if count else noun]
        return [f"{noun} of {count}{either(self._element.nouns(True))}"]


@final
class _Either(Pattern):
    def __init__(self, first: Pattern, rest: Pattern) -> None:
        self._first = first
        self._rest = rest

    def admits(self, found: Type) -> bool:
        return self._first.admits(found) or self._rest.admits(found)

    def nouns(self, plural: bool) -> list[str]:
        return self._first.nouns(plural) + self._rest.nouns(plural)


def parse_pattern(text: str) -> Pattern:
    depth = 0
    for at, letter in enumerate(text):
        depth += (letter == "<") - (letter == ">")
        if letter == "|" and depth == 0:
            return _Either(parse_pattern(text[:at]), parse_pattern(text[at + 1 :]))
    head, _, inner = text.partition("<")
    name = head.rstrip("0123456789/")
    numbers = [int(number) for number in head[len(name) :].split("/") if number]
    element = parse_pattern(inner[:-1]) if inner else ANY
    if name in _CONTAINERS:
        return _Container(_CONTAINERS[name], numbers, element)
    if name.removesuffix("s") in _SCALARS:
        return _Scalars(name.removesuffix("s"), numbers, name.endswith("s"))
    opcode = CORE.numbers()[f"OpType{name}"]
    return _Container((opcode, opcode, f"OpType{name}", ""), numbers, element)
