"""Types as authors name them. One may be declared several times: plainly, and with each layout that holds it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any

from spirvane.analysis.packing import Packer, Rule
from spirvane.authoring.code import Code
from spirvane.errors import UsageError
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.ir.code import NO_ID, Instruction
from spirvane.ir.strings import string_words
from spirvane.semantics.values import float_bits

SCALAR_KINDS = ("float", "int", "uint", "bool")
_WITH_ELEMENTS = {
    "vector": op.TYPE_VECTOR,
    "matrix": op.TYPE_MATRIX,
    "image": op.TYPE_IMAGE,
    "sampled_image": op.TYPE_SAMPLED_IMAGE,
}


@dataclass(frozen=True, eq=False, repr=False)
class Type:
    """Call it to make a value: of parts, of a number, or converted from another. Equal types are one object."""

    types: Types
    kind: str  # One of SCALAR_KINDS or of _WITH_ELEMENTS; array, struct, sampler, pointer or void.
    name: str
    element: Type | None = None
    count: int = 0  # Components, columns or elements; 0 if that is not known yet.
    members: tuple[tuple[str, Type], ...] = ()
    details: tuple[int, ...] = ()  # A width, the id of a specialized length, or the further operands of an image.

    def __call__(self, /, *parts: object, **members: object) -> Any:
        return self.types.construct(self, parts, members)

    def __repr__(self) -> str:
        return self.name

    @property
    def id(self) -> int:
        return self.types.declare(self)

    @property
    def scalar(self) -> Type:
        """Of a vector or matrix. Any other type is its own."""
        return self.element.scalar if self.element and self.kind in ("vector", "matrix") else self

    @property
    def width(self) -> int:
        return self.scalar.details[0] if self.scalar.kind in SCALAR_KINDS else 0

    @property
    def lanes(self) -> int:
        """1 for a scalar, and 0 for what is neither that nor a vector."""
        return self.count if self.kind == "vector" else int(self.kind in SCALAR_KINDS)

    @property
    def is_integral(self) -> bool:
        return self.scalar.kind in ("int", "uint")

    @property
    def is_aggregate(self) -> bool:
        return self.kind in ("array", "struct")

    @property
    def is_runtime_array(self) -> bool:
        return self.kind == "array" and not self.count and not self.details

    @property
    def is_data(self) -> bool:
        return self.is_aggregate or self.scalar.kind in SCALAR_KINDS

    @property
    def is_sized(self) -> bool:
        return not (self.members[-1][1] if self.members else self).is_runtime_array

    @cached_property
    def scalars(self) -> list[Type]:
        """Those that it holds at any depth, each once."""
        parts = [self.element] if self.element else [member for _, member in self.members]
        inner = dict.fromkeys(scalar for part in parts for scalar in part.scalars)
        return [self] if self.kind in SCALAR_KINDS else list(inner)

    def child(self, index: int) -> Type:
        return self.element or self.members[index][1]

    def of(self, scalar: Type) -> Type:
        """A scalar or vector like this one, of another scalar."""
        return self.types.vector(scalar, self.lanes or 1)


def is_truth(given: object) -> bool:
    return isinstance(given, bool) or (
        getattr(given, "shape", None) == () and getattr(given, "dtype", None) == "bool"  # NumPy's.
    )


def whole_number(given: object, role: str, least: int = 0, most: int = 0xFFFFFFFF) -> int:
    if not isinstance(given, Integral) or isinstance(given, bool) or not least <= int(given) <= most:
        raise UsageError(f"{role} must be a whole number from {least} to {most}, found {given!r}")
    return int(given)


def bits_of(number: Any, scalar: Type, role: str) -> int:
    """A float is rounded. Nothing else may change a number's value."""
    if scalar.kind == "bool" or is_truth(number):
        if scalar.kind == "bool" and is_truth(number):
            return int(bool(number))
    elif scalar.kind == "float" and isinstance(number, Real):
        with suppress(OverflowError):
            return float_bits(float(number), scalar.width)
    elif scalar.is_integral and isinstance(number, Integral):
        least = -(1 << scalar.width - 1) if scalar.kind == "int" else 0
        if least <= int(number) < least + (1 << scalar.width):
            return int(number)
    verb = "which cannot hold" if isinstance(number, Real) or is_truth(number) else "found"
    raise UsageError(f"{role} must be {scalar}, {verb} {number!r:.60}")


class Types:
    """Those of one Builder. Each is declared only once it is used."""

    def __init__(self, code: Code, construct: Callable[[Type, tuple[object, ...], Mapping[str, object]], Any]) -> None:
        self.code = code
        self.construct = construct
        self._known: dict[object, Type] = {}
        self._ids: dict[tuple[Type, Rule | None], int] = {}
        self._packers: dict[Rule, Packer] = {}
        self.void = self.make("void", "void")
        self.bool = self.make("bool", "bool", details=(1,))
        self.i32, self.u32, self.f32 = (self.number(kind, 32) for kind in ("int", "uint", "float"))

    def make(
        self,
        kind: str,
        name: str,
        element: Type | None = None,
        count: int = 0,
        members: tuple[tuple[str, Type], ...] = (),
        details: tuple[int, ...] = (),
    ) -> Type:
        key = (kind, name, element, count, members, details)
        return self._known.get(key) or self._known.setdefault(key, Type(self, *key))

    def number(self, kind: str, width: int) -> Type:
        return self.make(kind, f"{kind[0]}{width}", details=(width,))

    def vector(self, scalar: Type, count: int) -> Type:
        """For a count of 1, the scalar itself."""
        return scalar if count == 1 else self.make("vector", f"vec{count}<{scalar}>", scalar, count)

    def matrix(self, column: Type, count: int) -> Type:
        return self.make("matrix", f"mat{count}x{column.count}<{column.scalar}>", column, count)

    def array(self, element: Type, count: int) -> Type:
        """For a count of 0, a runtime array."""
        return self.make("array", f"array<{element}, {count}>" if count else f"array<{element}>", element, count)

    def struct(self, name: str, members: Mapping[str, Type]) -> Type:
        return self.make("struct", name, None, len(members), tuple(members.items()))

    def pointer(self, pointee: Type, storage_class: int = StorageClass.FUNCTION) -> Type:
        return self.make("pointer", f"reference<{pointee}>", pointee, details=(storage_class,))

    def own(self, given: object, role: str) -> Type:
        if not isinstance(given, Type):
            raise UsageError(f"{role} must be a type, such as the Builder's f32, found {given!r:.60}")
        if given.types is not self:
            raise UsageError(f"{role} is a type of another Builder")
        return given

    def sized(self, given: object, role: str) -> Type:
        held = self.own(given, role)
        if not held.is_data or not held.is_sized:
            raise UsageError(f"{role} must be data with a size, found {held}")
        return held

    def declare(self, wanted: Type, rule: Rule | None = None) -> int:
        key = (wanted, rule if wanted.is_aggregate else None)
        if key not in self._ids:
            self.code.check_open()
            self._ids[key] = self._declare(*key)
        return self._ids[key]

    def _declare(self, wanted: Type, rule: Rule | None) -> int:
        code, module = self.code, self.code.module
        if wanted.kind == "struct":
            return self.declare_struct(wanted, rule)
        parts = [self.declare(wanted.element, rule)] if wanted.element else []
        if wanted.is_runtime_array:
            if rule is None:
                raise UsageError(f"{wanted} has no length, so it can only be in a buffer, and be used by its elements")
            return code.declare(op.TYPE_RUNTIME_ARRAY, NO_ID, parts)
        if wanted.kind == "array":
            return code.declare(op.TYPE_ARRAY, NO_ID, parts + list(wanted.details or [self.index(wanted.count)]))
        if wanted.kind in _WITH_ELEMENTS:
            declared = module.types.declare(
                _WITH_ELEMENTS[wanted.kind], parts + ([wanted.count] if wanted.count else list(wanted.details))
            )
        elif wanted.kind == "pointer":
            declared = module.types.declare(op.TYPE_POINTER, [*wanted.details, *parts])
        elif wanted.kind == "float":
            declared = module.types.floating(wanted.width)
        elif wanted.is_integral:
            declared = module.types.integer(wanted.width, wanted.kind == "int")
        else:
            opcode = {"bool": op.TYPE_BOOL, "void": op.TYPE_VOID, "sampler": op.TYPE_SAMPLER}[wanted.kind]
            declared = module.types.declare(opcode, [])
        code.checking.check_globals()
        return declared.id

    def declare_struct(self, wanted: Type, rule: Rule | None, is_block: bool = False) -> int:
        """Anew."""
        code, module = self.code, self.code.module
        members = [self.declare(member, rule) for _, member in wanted.members]
        struct = code.declare(op.TYPE_STRUCT, NO_ID, members, wanted.name, [(Decoration.BLOCK,)] * is_block)
        for index, (name, _) in enumerate(wanted.members):
            module.append(module.names, module.create(op.MEMBER_NAME, NO_ID, [struct, index, *string_words(name)]))
        if rule is not None:
            packer = self._packers.setdefault(rule, Packer(module, rule, _cannot_pack))
            packer.stated.clear()
            packer.pack(module.types.get(struct))
            for (target, decoration, member), value in packer.stated.items():
                if module.annotations.value(target, decoration, member) != value:
                    code.decorate(target, decoration, value, member=member)
                if decoration == Decoration.MATRIX_STRIDE:
                    code.decorate(target, Decoration.COL_MAJOR, member=member)
        return struct

    def constant(self, number: object, wanted: Type, role: str = "the number") -> int:
        """A scalar, or a vector with it in every lane."""
        bits = bits_of(number, wanted.scalar, role)
        return self.code.module.constants.splat(self.code.module.types.get(wanted.id), bits)

    def index(self, number: int) -> int:
        return self.constant(number, self.u32)

    def zero(self, wanted: Type) -> int:
        return self.code.module.constants.zero(self.code.module.types.get(wanted.id))


def _cannot_pack(_: Instruction, feature: str, *__: str) -> UsageError:
    return UsageError(f"no layout allows {feature}")
