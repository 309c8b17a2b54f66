"""Make the source's names legal in WGSL, and distinct."""

from __future__ import annotations

import re
from typing import Final, final

from spirvane.wgsl.types import BOOL, MATRIX, SCALAR, Type

_LONGEST: Final = 120
_ILLEGAL: Final = re.compile("[^A-Za-z0-9_]+")
_KEYWORDS: Final = frozenset(
    """alias break case const const_assert continue continuing default diagnostic discard else enable false fn for if
    let loop override requires return struct switch true var while

    NULL Self abstract active alignas alignof as asm asm_fragment async attribute auto await become binding_array cast
    catch class co_await co_return co_yield coherent column_major common compile compile_fragment concept const_cast
    consteval constexpr constinit crate debugger decltype delete demote demote_to_helper do dynamic_cast enum explicit
    export extends extern external fallthrough filter final finally friend from fxgroup get goto groupshared highp impl
    implements import inline instanceof interface layout lowp macro macro_rules match mediump meta mod module move mut
    mutable namespace new nil noexcept noinline nointerpolation non_coherent noncoherent noperspective null nullptr of
    operator package packoffset partition pass patch pixelfragment precise precision premerge priv protected pub public
    readonly ref regardless register reinterpret_cast require resource restrict self set shared sizeof smooth snorm
    static static_assert static_cast std subroutine super target template this thread_local throw trait try type
    typedef typeid typename typeof union unless unorm unsafe unsized use using varying virtual volatile wgsl where with
    writeonly yield""".split()  # noqa: SIM905
)
# A declaration may hide these, but then the translation could not use them.
_PREDECLARED: Final = frozenset(
    """array atomic bool f16 f32 f64 i16 i32 i64 u16 u32 u64 ptr sampler sampler_comparison function private workgroup
    uniform storage immediate read write read_write bitcast all any select arrayLength abs acos acosh asin asinh atan
    atanh atan2 ceil clamp cos cosh countLeadingZeros countOneBits countTrailingZeros cross degrees determinant
    distance dot exp exp2 extractBits faceForward firstLeadingBit firstTrailingBit floor fma fract frexp insertBits
    inverseSqrt ldexp length log log2 max min mix modf normalize pow quantizeToF16 radians reflect refract reverseBits
    round saturate sign sin sinh smoothstep sqrt step tan tanh transpose trunc""".split()  # noqa: SIM905
)
_PREDECLARED_FAMILIES: Final = re.compile(
    r"(vec[234]|mat[234]x[234])[fhiu]?|(dpd[xy]|fwidth)(Coarse|Fine)?|(un)?pack[24]x\d+[a-z]+|[rgba\d]+([su](int|norm)|u?float)"
    r"|texture_((depth|storage|multisampled)_)*([123]d|cube)(_array)?|(storage|texture|workgroup)Barrier|spv_[a-zA-Z]+_[a-z\d]+"
    r"|texture(Sample|Gather)(Compare)?(Level|Bias|Grad)?|texture(Load|Store|Dimensions|Num(Layers|Levels|Samples))"
    r"|(atomic|subgroup|quad)([A-Z][a-z]*)+|workgroupUniformLoad"
)
# Each of those begins or ends like one of these, which is quicker to ask.
_FAMILY_STARTS: Final = frozenset("vec mat dpd fwi unp pac tex sto wor spv ato sub qua".split())  # noqa: SIM905
_FAMILY_ENDS: Final = ("int", "norm", "float")


def spell_numeric(of_type: Type) -> str:
    """A scalar, vector or matrix, as one word."""
    if of_type.kind == SCALAR:
        return of_type.text
    shape = f"mat{of_type.count}x{of_type.element.count}" if of_type.kind == MATRIX else f"vec{of_type.count}"
    scalar = of_type.scalar
    return shape + ("<bool>" if scalar is BOOL else "h" if scalar.text == "f16" else scalar.text[0])


def _legal(name: str, fallback: str) -> str:
    if name and not (name.isascii() and name.isidentifier()):
        name = _ILLEGAL.sub("_", name).strip("_")
    if name.startswith("__") or name == "_":
        name = name.lstrip("_")
    if not name:
        return fallback
    return (name if name.isidentifier() else f"{fallback}_{name}")[:_LONGEST]


@final
class Names:
    """One namespace: that of a struct's members, or that of a module with the scopes that are open in it."""

    def __init__(self, is_module: bool) -> None:
        self._is_module = is_module
        self._taken: set[str] = set()
        self._locals: list[str] = []
        self._counters: dict[str, int] = {}
        self._local_counters: dict[str, int] = {}

    def claim(self, wanted: str, fallback: str) -> str:
        name = _legal(wanted, fallback)
        if name in self._taken or self._is_reserved(name):
            name = self._numbered(name, self._counters)
        self._taken.add(name)
        return name

    def claim_local(self, wanted: str, fallback: str) -> str:
        """A word that WGSL has for itself gets an underscore, as in `step_`."""
        base = _legal(wanted, fallback)
        is_reserved = self._is_reserved(base)
        name = base + "_" if is_reserved else base
        if name in self._taken:
            name = self._numbered(base, self._local_counters)
        self._taken.add(name)
        self._locals.append(name)
        return name

    def open_scope(self) -> int:
        return len(self._locals)

    def close_scope(self, mark: int) -> None:
        while len(self._locals) > mark:
            self._taken.discard(self._locals.pop())

    def begin_function(self) -> None:
        self.close_scope(0)
        self._local_counters = {}

    def _numbered(self, base: str, counters: dict[str, int]) -> str:
        count = counters.get(base, 0) + 1
        while f"{base}_{count}" in self._taken:
            count += 1
        counters[base] = count
        return f"{base}_{count}"

    def _is_reserved(self, name: str) -> bool:
        if name in _KEYWORDS:
            return True
        if not self._is_module or name in _PREDECLARED:
            return self._is_module
        is_similar = name[:3] in _FAMILY_STARTS or name.endswith(_FAMILY_ENDS)
        return is_similar and _PREDECLARED_FAMILIES.fullmatch(name) is not None
