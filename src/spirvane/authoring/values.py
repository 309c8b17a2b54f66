"""Values with Python's operators, and places in memory.

Indexing a place is as in NumPy: an array or struct is a view, and anything smaller is read there and then.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from numbers import Integral
from operator import getitem
from typing import Any, NoReturn

from spirvane.authoring.arithmetic import COMPARISONS, apply, compose, convert, operate, power, product, with_layout
from spirvane.authoring.code import Scope
from spirvane.authoring.types import Type, Types, is_truth, whole_number
from spirvane.edit.functions import add_local
from spirvane.errors import UsageError
from spirvane.grammar import op
from spirvane.ir.code import NO_ID
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.spelling import suggestion


class NoSuchPart(UsageError, AttributeError):
    pass


def _operator(symbol: str, is_reflected: bool = False) -> Callable[[Value, object], Value]:
    return lambda self, other: binary(self.type.types, symbol, *((other, self) if is_reflected else (self, other)))


def _operators(symbol: str) -> tuple[Callable[[Value, object], Value], ...]:
    """Plain, reflected and in place."""
    plain = _operator(symbol)
    return plain, _operator(symbol, True), lambda self, other: self._updated(plain(self, other))


class Value:
    """What the shader will compute. It has Python's operators, and its parts by index, member name or swizzle."""

    type: Type
    _id: int
    _scope: Scope | None
    __array_ufunc__ = None  # So that NumPy's numbers leave their operators to us.

    def __init__(self, of_type: Type, value: int) -> None:
        code = of_type.types.code
        is_global = code.module.definition(value).parent is code.module.globals
        vars(self).update(type=of_type, _id=value, _scope=None if is_global else code.scope)

    def _read(self) -> int:
        self.type.types.code.check_visible(self._scope)
        return self._id

    def _updated(self, result: Value) -> Value:
        return result

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.type}>"

    __add__, __radd__, __iadd__ = _operators("+")
    __sub__, __rsub__, __isub__ = _operators("-")
    __mul__, __rmul__, __imul__ = _operators("*")
    __truediv__, __rtruediv__, __itruediv__ = _operators("/")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("//")
    __mod__, __rmod__, __imod__ = _operators("%")
    __pow__, __rpow__, __ipow__ = _operators("**")
    __matmul__, __rmatmul__, __imatmul__ = _operators("@")
    __and__, __rand__, __iand__ = _operators("&")
    __or__, __ror__, __ior__ = _operators("|")
    __xor__, __rxor__, __ixor__ = _operators("^")
    __lshift__, __rlshift__, __ilshift__ = _operators("<<")
    __rshift__, __rrshift__, __irshift__ = _operators(">>")
    __eq__, __ne__, __lt__, __le__, __gt__, __ge__ = map(_operator, COMPARISONS)  # type: ignore[assignment]
    __hash__ = object.__hash__

    def __neg__(self) -> Value:
        return Value(self.type, operate("unary -", self.type, self._read()))

    def __pos__(self) -> Value:
        return Value(self.type, self._read())

    def __invert__(self) -> Value:
        return Value(self.type, operate("~", self.type, self._read()))

    def __abs__(self) -> Value:
        return Value(self.type, operate("abs", self.type, self._read()))

    def __bool__(self) -> NoReturn:
        raise UsageError(
            "Python cannot test a value that only the shader will know; use the Builder's if_(), while_(), select(), "
            "min() and max(), and & | ~ in place of and, or, not and chained comparisons"
        )

    def __index__(self) -> NoReturn:
        raise UsageError(
            "Python cannot use a number that only the shader will know; use the Builder's range(), its types such as "
            "f32(x), and its functions such as sqrt(x)"
        )

    def __len__(self) -> int:
        if not self.type.count:
            advice = "; the Builder's array_length() gives it as a value" * (self.type.kind == "array")
            raise UsageError(f"{self.type} has no length that Python can know{advice}")
        return self.type.count

    def __iter__(self) -> Iterator[Value]:
        return iter([self[index] for index in range(len(self))])

    def __getattr__(self, name: str) -> Value:
        if "type" not in vars(self):  # A copy that is not filled in yet.
            raise AttributeError(name)
        return self[name]

    def __getitem__(self, key: object) -> Value:
        if isinstance(key, tuple) and key:
            return reduce(getitem, key, self)
        steps = steps_of(self.type, key)
        if len(steps) == 1:
            return self._part(steps[0])
        whole, lanes = self._read(), [step for step in steps if isinstance(step, int)]
        result = self.type.types.vector(self.type.scalar, len(lanes))
        return Value(result, apply("OpVectorShuffle", result, [whole, whole, *lanes]))

    def _part(self, step: int | Value) -> Value:
        part = self.type.child(step if isinstance(step, int) else 0)
        if isinstance(step, int):
            return Value(part, apply("OpCompositeExtract", part, [self._read(), step]))
        if self.type.kind == "vector":
            return Value(part, apply("OpVectorExtractDynamic", part, [self._read(), step._read()]))
        return +local(self.type, self._read())._part(step)

    def __setattr__(self, name: str, given: object) -> None:
        self[name] = given

    def __setitem__(self, key: object, given: object) -> None:
        self.store(given)

    def store(self, given: object) -> None:
        raise UsageError(f"a computed {self.type} cannot be changed; put it in a variable() first")

    def load(self) -> Value:
        """What it is now, whatever is stored later."""
        return +self


class Place(Value):
    """A variable or a view into one. It is read each time that it is used, and `+=` and the like store to it."""

    _steps: list[int]  # The ids of the indices from the variable, which is `_id`.
    _fixed: str  # If it cannot be written, what it is.

    def __init__(self, of_type: Type, variable: int, steps: Sequence[int] = (), fixed: str = "") -> None:
        super().__init__(of_type, variable)
        vars(self).update(_steps=list(steps), _fixed=fixed)
        if not all(map(of_type.types.code.module.constants.is_fixed, steps)):
            vars(self).update(_scope=of_type.types.code.scope)

    def _pointer(self, will_write: bool = False) -> int:
        code = self.type.types.code
        code.check_visible(self._scope)
        if will_write and self._fixed:
            raise UsageError(f"{self._fixed} cannot be written")
        pointer = code.writer.access_chain(self._id, self._steps)
        code.tentative += [code.module.definition(pointer)] if self._steps else []
        return pointer

    def _read(self) -> int:
        code, wanted, pointer = self.type.types.code, self.type.id, self._pointer()
        return with_layout(code.add(op.LOAD, code.module.type_of(pointer).element.id, [pointer]), self.type, wanted)

    def store(self, given: object) -> None:
        code = self.type.types.code
        value, pointer = coerce(given, self.type, "what is stored"), self._pointer(True)
        code.add(op.STORE, NO_ID, [pointer, with_layout(value, self.type, code.module.type_of(pointer).element.id)])

    def _updated(self, result: Value) -> Value:
        self.store(result)
        return self

    def _view(self, step: int | Value) -> Place:
        types = self.type.types
        types.code.check_visible(self._scope)
        index = types.index(step) if isinstance(step, int) else step._read()
        part = Place(
            self.type.child(step if isinstance(step, int) else 0), self._id, [*self._steps, index], self._fixed
        )
        vars(part).update(_scope=self._scope if isinstance(step, int) else types.code.scope)
        return part

    def _part(self, step: int | Value) -> Value:
        view = self._view(step)
        return view if view.type.is_aggregate else Element(view, _tentative_load(view), None)

    def __setitem__(self, key: object, given: object) -> None:
        if isinstance(key, tuple) and key:
            (self[key[:-1]] if key[:-1] else self)[key[-1]] = given
            return
        steps = steps_of(self.type, key)
        if len(steps) == 1:
            self._view(steps[0]).store(given)
        elif len(set(steps)) < len(steps):
            raise UsageError(f"{key} names a component twice, so it cannot be assigned to")
        else:
            wanted = self.type.types.vector(self.type.scalar, len(steps))
            for step, part in zip(steps, Value(wanted, coerce(given, wanted, "what is stored")), strict=True):
                self._view(step).store(part)


def _tentative_load(view: Place) -> Value:
    code, value = view.type.types.code, +view
    code.tentative.append(code.module.definition(value._id))
    return value


class Element(Value):
    """A scalar, vector or matrix as it was when its place was indexed. Atomics and assignments reach the place."""

    _place: Place
    _whole: Element | None
    _is_loaded: bool  # From its place, and not taken out of another value.
    _is_stale: bool

    def __init__(self, place: Place, value: Value, whole: Element | None, is_loaded: bool = True) -> None:
        vars(self).update(vars(value), _place=place, _whole=whole, _is_loaded=is_loaded, _is_stale=False)

    def _read(self) -> int:
        if self._is_stale:
            raise UsageError("this element was read before it was assigned to; index it again, or use a variable()")
        return super()._read()

    def _part(self, step: int | Value) -> Value:
        code, view = self.type.types.code, self._place._view(step)
        source = code.module.definition(self._read())
        if not isinstance(step, int) or not self._is_loaded:
            return Element(view, super()._part(step), self, False)
        # Reading only the part keeps it from racing with a write to another.
        with code.before(source):
            value = _tentative_load(view)
        vars(value).update(_scope=self._scope)
        return Element(view, value, self)

    def __setitem__(self, key: object, given: object) -> None:
        self._written(lambda: self._place.__setitem__(key, given))

    def store(self, given: object) -> None:
        self._written(lambda: self._place.store(given))

    def _written(self, write: Callable[[], None]) -> None:
        if self._scope is not self.type.types.code.scope:
            raise UsageError("this element was read outside the construct that assigns to it; index it again")
        write()
        element: Element | None = self
        while element is not None:
            vars(element).update(_is_stale=True)
            element = element._whole


def local(of_type: Type, value: int) -> Place:
    code = of_type.types.code
    writer = code.writer
    variable = add_local(code.module, writer.block.function, code.module.types.get(of_type.id))
    code.checking.check(variable)
    writer.store(variable.result_id, value)
    return Place(of_type, variable.result_id)


def place_of(types: Types, given: object, role: str) -> Place:
    place = given._place if isinstance(given, Element) else given
    if not isinstance(place, Place):
        raise UsageError(f"{role} must be a variable or a part of one, found {given!r:.60}")
    own(types, place)
    return place


def steps_of(whole: Type, key: object) -> list[int | Value]:
    """One index, or the several of a swizzle."""
    if isinstance(key, str):
        names = [name for name, _ in whole.members]
        if key in names:
            return [names.index(key)]
        for letters in ("xyzw", "rgba") if whole.kind == "vector" and 0 < len(key) <= 4 else ():
            if set(key) <= set(letters[: whole.count]):
                return [letters.index(letter) for letter in key]
        raise NoSuchPart(f"{whole} has no part called {key!r}{suggestion(key, names)}")
    if whole.kind not in ("vector", "matrix", "array", "struct"):
        raise UsageError(f"{whole} cannot be indexed")
    if isinstance(key, Value):
        if not own(whole.types, key).type.is_integral or key.type.lanes != 1 or whole.kind == "struct":
            raise UsageError(f"{whole} cannot be indexed by {key.type}")
        known = NOT_CONSTANT if isinstance(key, Place) else whole.types.code.module.constants.bits(key._id)
        if known == NOT_CONSTANT:  # SPIR-V takes any index as signed.
            return [whole.types.u32(key) if key.type.width < 32 and key.type.kind == "uint" else key]
        key = known
    index = whole_number(key, f"an index of {whole}", -whole.count, (whole.count or 1 << 31) - 1)
    return [index + whole.count if index < 0 else index]


def own(types: Types, value: Value) -> Value:
    if value.type.types is not types:
        raise UsageError(f"this {value.type} is a value of another Builder")
    return value


def _parts(given: Any) -> list[Any] | None:
    """Of a list, tuple or NumPy array."""
    is_array = not isinstance(given, Value) and getattr(given, "ndim", 0) > 0
    return list(given) if is_array or isinstance(given, list | tuple) else None


def coerce(given: object, wanted: Type, role: str) -> int:
    """A value must have the type already. Python's numbers and sequences take it on."""
    if isinstance(given, Value):
        if own(wanted.types, given).type is not wanted:
            advice = "; convert it by calling the type" * bool(given.type.lanes and wanted.lanes)
            raise UsageError(f"{role} must be {wanted}, found {given.type}{advice}")
        return given._read()
    if isinstance(given, Mapping) and wanted.members:
        return construct(wanted, (), given)._read()
    if (parts := _parts(given)) is not None and wanted.count:
        if len(parts) != wanted.count:
            raise UsageError(f"{role} must be {wanted}, which has {wanted.count} parts; found {len(parts)}")
        return compose(wanted, [coerce(part, wanted.child(at), f"a part of {wanted}") for at, part in enumerate(parts)])
    if not wanted.lanes:
        raise UsageError(f"{role} must be {wanted}, found {given!r:.60}")
    return wanted.types.constant(given, wanted, role)


def shared_type(types: Types, operands: Sequence[object], scalar: Type | None = None) -> Type:
    """That of the widest value. With only Python's numbers, of `scalar`, or else of bool, i32 or f32."""
    flat = [part for each in operands for part in _parts(each) or [each]]
    found = [own(types, each).type for each in flat if isinstance(each, Value)]
    if not found and scalar is None:
        is_whole = all(isinstance(each, Integral) for each in flat)
        scalar = types.bool if all(map(is_truth, flat)) else types.i32 if is_whole else types.f32
    widest = max(found or [scalar or types.f32], key=lambda each: each.lanes != 1)
    lanes = max([len(_parts(each) or ()) for each in operands], default=0)
    return types.vector(widest, lanes) if widest.lanes == 1 and 1 < lanes <= 4 else widest


def as_value(types: Types, given: object, role: str, scalar: Type | None = None) -> Value:
    wanted = shared_type(types, [given], scalar)
    return Value(wanted, coerce(given, wanted, role))


def spread(given: object, wanted: Type, role: str) -> int:
    """As `coerce`, but a scalar value fills a vector."""
    if isinstance(given, Value) and wanted.kind == "vector" and given.type is wanted.scalar:
        return compose(wanted, [given._read()] * wanted.count)
    return coerce(given, wanted, role)


def binary(types: Types, symbol: str, left: object, right: object) -> Value:
    shared, role = shared_type(types, [left, right]), f"each operand of {symbol}"
    if symbol == "@":
        factors = [as_value(types, each, role, shared.scalar) for each in (left, right)]
        return Value(*product(factors[0].type, factors[1].type, [each._id for each in factors]))
    if symbol == "**" and isinstance(right, Integral) and not is_truth(right):
        return Value(shared, power(shared, coerce(left, shared, role), int(right)))
    if symbol == "*" and shared.kind == "matrix":
        matrix, factor = (left, right) if isinstance(left, Value) and left.type is shared else (right, left)
        if not isinstance(factor, Value) or factor.type.kind != "matrix":
            operands = [coerce(matrix, shared, role), coerce(factor, shared.scalar, "the factor of a matrix")]
            return Value(shared, apply("OpMatrixTimesScalar", shared, operands))
    if symbol == "/" and isinstance(left, Value) and left.type.kind == "matrix":
        divisor = Value(shared.scalar, coerce(right, shared.scalar, "the divisor of a matrix"))
        return Value(shared, compose(shared, [(column / divisor)._id for column in +left]))
    right_type = shared
    if symbol in ("<<", ">>") and isinstance(left, Value) and isinstance(right, Value) and right.type.is_integral:
        shared, right_type = shared.of(left.type.scalar), shared.of(right.type.scalar)
    elif symbol in ("<<", ">>") and shared.is_integral and isinstance(right, Integral):
        whole_number(right, f"a shift of {shared}", 0, shared.width - 1)
    result = operate(symbol, shared, spread(left, shared, role), spread(right, right_type, role))
    return Value(shared.of(types.bool) if symbol in COMPARISONS else shared, result)


def construct(wanted: Type, parts: tuple[object, ...], members: Mapping[str, object]) -> Value:
    """What calling a type does."""
    types, role = wanted.types, f"the argument of {wanted}"
    if not wanted.is_data:
        raise UsageError(f"no value of {wanted} can be made")
    if members:
        names = [name for name, _ in wanted.members[len(parts) :]]
        if set(names) != set(members):
            raise UsageError(f"{wanted} takes {', '.join(names) or 'nothing'} by name, found {', '.join(members)}")
        return Value(wanted, coerce([*parts, *(members[name] for name in names)], wanted, role))
    if not parts:
        return Value(wanted, types.zero(wanted))
    if len(parts) == 1 and (inner := _parts(parts[0])) is not None and len(inner) == wanted.count:
        parts = tuple(inner)
    if wanted.lanes:
        return Value(wanted, _numeric(wanted, parts, role))
    if wanted.kind == "matrix" and len(parts) == wanted.count * (rows := wanted.child(0).count):
        parts = tuple(parts[start : start + rows] for start in range(0, len(parts), rows))
    is_copy = len(parts) == 1 and isinstance(parts[0], Value) and parts[0].type is wanted
    return Value(wanted, coerce(parts[0] if is_copy else parts, wanted, role))


def _numeric(wanted: Type, parts: tuple[object, ...], role: str) -> int:
    pieces, lanes = [], 0
    for part in parts:
        if isinstance(part, Value) and own(wanted.types, part).type.lanes:
            pieces.append(convert(part._read(), part.type, part.type.of(wanted.scalar)))
            lanes += part.type.lanes
        else:
            pieces.append(coerce(part, wanted.scalar, role))
            lanes += 1
    if lanes not in (1, wanted.lanes):
        raise UsageError(f"{wanted} takes {wanted.lanes} number(s), found {lanes}")
    if len(pieces) == 1 and lanes == wanted.lanes:
        return pieces[0]
    return compose(wanted, pieces * wanted.lanes if lanes == 1 else pieces)
