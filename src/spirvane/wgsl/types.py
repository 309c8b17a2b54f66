"""The types of the structured IR. They are interned, so `is` compares them; structs are nominal.

Arrays and matrices carry no layout. That is among the attributes of the struct member that holds them.
"""

from __future__ import annotations

from typing import Final, final

VOID: Final = 0
SCALAR: Final = 1
VECTOR: Final = 2
MATRIX: Final = 3
ARRAY: Final = 4
STRUCT: Final = 5
POINTER: Final = 6
ATOMIC: Final = 7
TEXTURE: Final = 8
SAMPLER: Final = 9
COMBINED: Final = 10  # A texture with its sampler.

_NO_MEMBERS: Final[list[Member]] = []


@final
class Member:
    def __init__(self, name: str, of_type: Type, attributes: dict[str, int]) -> None:
        self.name = name
        self.type = of_type
        self.attributes = attributes  # SPIR-V's decorations by name. Nested arrays have Stride0, Stride1...
        self.text = ""  # WGSL's attributes.


@final
class Type:
    """One flat class for all kinds of type. A field that does not apply is 0 or empty."""

    def __init__(self, kind: int, text: str, element: Type | None = None, count: int = 0) -> None:
        self.kind = kind
        self.text = text  # As the IR's text form spells it.
        self.count = count  # Components, columns, elements or members; 0 for an array without a length.
        self.name = ""  # Of a struct, in the source.
        self.members = _NO_MEMBERS
        self.space = ""  # Of a pointer.
        self.flavor = ""  # Of a texture: "", "depth", "multisampled", "depth_multisampled" or "storage".
        self.dimension = ""  # "2d", "cube_array"...
        self.format = ""  # Of a storage texture, as is `access`.
        self.access = ""
        self.depth: int = 0 if element is None else element.depth + 1
        self.is_handle: bool = kind >= TEXTURE or (kind == ARRAY and element is not None and element.is_handle)
        self._element = element
        # Of a scalar, or the scalars of a vector or matrix. A bool counts as a word.
        self.width = 0
        self.is_float = False
        self.is_integer = False
        self.is_signed = False  # Only an integer can be.
        if kind == SCALAR:
            self.width = 32 if text == "bool" else int(text[1:])
            self.is_float, self.is_integer, self.is_signed = text[0] == "f", text[0] in "iu", text[0] == "i"
        elif element is not None and kind <= MATRIX:
            self.width = element.width
            self.is_float, self.is_integer, self.is_signed = element.is_float, element.is_integer, element.is_signed

    @property
    def element(self) -> Type:
        """A component, column, array element, pointee, sampled type or texture."""
        element = self._element
        return NOTHING if element is None else element

    @property
    def scalar(self) -> Type:
        """The scalar of a vector or matrix. Any other type is its own."""
        if self.kind == MATRIX:
            return self.element.element
        return self.element if self.kind == VECTOR else self

    @property
    def lanes(self) -> int:
        return self.count if self.kind == VECTOR else 1

    @property
    def is_narrow(self) -> bool:
        return self.is_integer and self.width < 32

    def child(self, index: int) -> Type:
        """The type one step into a composite. Only a struct looks at the index."""
        return self.members[index].type if self.kind == STRUCT else self.element

    def without_arrays(self) -> Type:
        inner = self
        while inner.kind == ARRAY:
            inner = inner.element
        return inner

    def __repr__(self) -> str:
        return self.text


NOTHING: Final = Type(VOID, "void")
BOOL: Final = Type(SCALAR, "bool")
I32: Final = Type(SCALAR, "i32")
U32: Final = Type(SCALAR, "u32")
F32: Final = Type(SCALAR, "f32")
F16: Final = Type(SCALAR, "f16")
F64: Final = Type(SCALAR, "f64")  # WGSL lacks this, and integers of other widths than 32.
_SIGNED: Final = {width: I32 if width == 32 else Type(SCALAR, f"i{width}") for width in (8, 16, 32, 64)}
_UNSIGNED: Final = {width: U32 if width == 32 else Type(SCALAR, f"u{width}") for width in (8, 16, 32, 64)}
SCALARS: Final = (BOOL, F16, F32, F64, *_SIGNED.values(), *_UNSIGNED.values())
LONGEST_VECTOR: Final = 1024
PLAIN_SAMPLER: Final = Type(SAMPLER, "sampler")
NON_FILTERING_SAMPLER: Final = Type(SAMPLER, "sampler")  # Only its entry in a layout differs from a plain one.
COMPARISON_SAMPLER: Final = Type(SAMPLER, "sampler_comparison")
_VECTORS: Final = {scalar: {0: scalar, 1: scalar} for scalar in SCALARS}  # By the number of lanes, as they are needed.


def integer(width: int, is_signed: bool) -> Type:
    return (_SIGNED if is_signed else _UNSIGNED)[width]


def vector(scalar: Type, lanes: int) -> Type:
    """For one lane, the scalar itself."""
    known = _VECTORS[scalar]
    found = known.get(lanes)
    if found is None:
        found = known.setdefault(lanes, Type(VECTOR, f"vec{lanes}<{scalar.text}>", scalar, lanes))
    return found


def like(shape: Type, scalar: Type) -> Type:
    """A scalar or vector with as many lanes as `shape`."""
    return vector(scalar, shape.lanes)


@final
class Types:
    """The types of one program, each after those that it is made of."""

    def __init__(self) -> None:
        self.by_text: dict[str, Type] = {}
        self._last_pointers: dict[Type, Type] = {}  # By pointee. Every access asks for one, so spare it the text.

    def matrix(self, column: Type, count: int) -> Type:
        return self._intern(MATRIX, f"mat{count}x{column.count}<{column.element.text}>", column, count)

    def array(self, element: Type, count: int) -> Type:
        length = f", {count}" if count else ""
        return self._intern(ARRAY, f"array<{element.text}{length}>", element, count)

    def atomic(self, scalar: Type) -> Type:
        return self._intern(ATOMIC, f"atomic<{scalar.text}>", scalar, 0)

    def combined(self, texture: Type) -> Type:
        return self._intern(COMBINED, f"combined<{texture.text}>", texture, 0)

    def pointer(self, space: str, pointee: Type) -> Type:
        pointer = self._last_pointers.get(pointee)
        if pointer is None or pointer.space != space:
            pointer = self._last_pointers[pointee] = self._intern(POINTER, f"ptr<{space}, {pointee.text}>", pointee, 0)
            pointer.space = space
        return pointer

    def texture(self, flavor: str, dimension: str, sampled: Type, texel_format: str = "", access: str = "") -> Type:
        text = f"texture<{flavor or 'sampled'}, {dimension}, {sampled.text}"
        texture = self._intern(TEXTURE, text + (f", {texel_format}, {access}>" if access else ">"), sampled, 0)
        texture.flavor = flavor
        texture.dimension = dimension
        texture.format = texel_format
        texture.access = access
        return texture

    def struct(self, name: str, members: list[Member]) -> Type:
        """Always a new type."""
        struct = self._intern(STRUCT, f"${len(self.by_text)}", None, len(members))
        struct.name = name
        struct.members = members
        for member in members:
            struct.depth = max(struct.depth, member.type.depth + 1)
        return struct

    def _intern(self, kind: int, text: str, element: Type | None, count: int) -> Type:
        found = self.by_text.get(text)
        if found is None:
            found = self.by_text[text] = Type(kind, text, element, count)
        return found
