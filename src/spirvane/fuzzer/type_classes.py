"""The types that transformations may work on, sorted into classes, and constants of them.

A plain type may be copied, stored in a variable, passed to a function and merged by a phi in every
environment. That rules out pointers, handles, explicit layouts and widths that are only for storage.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.grammar import op
from spirvane.grammar.enums import Capability, Decoration
from spirvane.ir.module import Module
from spirvane.ir.types import IEEE, Type
from spirvane.semantics.values import float_bits

INT: Final = 1
FLOAT: Final = 2
BOOL: Final = 4
INT_VECTOR: Final = 8
FLOAT_VECTOR: Final = 16
BOOL_VECTOR: Final = 32
MATRIX: Final = 64
AGGREGATE: Final = 128

INTS: Final = INT | INT_VECTOR
FLOATS: Final = FLOAT | FLOAT_VECTOR
BOOLS: Final = BOOL | BOOL_VECTOR
SCALAR: Final = INT | FLOAT | BOOL
VECTOR: Final = INT_VECTOR | FLOAT_VECTOR | BOOL_VECTOR
COMPOSITE: Final = VECTOR | MATRIX | AGGREGATE
PLAIN: Final = SCALAR | COMPOSITE

_HEAVIEST: Final = 100  # In parts at all levels, which also bounds the depth.
_INTEGERS: Final = (0, 1, 2, 3, -1, 7, 8, 31, 32, 255, -2, 0x5555, 0x10000, 0x7FFFFFFF, 0x80000000, 0x9E3779B9)
_FLOATS: Final = (0.0, 1.0, 2.0, 3.0, -1.0, 0.5, -0.0, 0.25, 1024.0, -7.5, 0.1, 255.0, -0.001, 10.0, 3.14159, 6e4)
SAMPLES: Final = 16


def sample_constant(module: Module, plain: Type, number: int) -> int:
    """One of SAMPLES constants, among them the edge values."""
    scalar = plain.scalar
    if plain.is_matrix or not scalar.is_scalar:
        return module.constants.zero(plain)
    if scalar.is_float:
        return module.constants.splat(plain, float_bits(_FLOATS[number], scalar.width))
    return module.constants.splat(plain, number & 1 if scalar.is_bool else _INTEGERS[number])


@final
class TypeClasses:
    def __init__(self, module: Module, capabilities: set[int]) -> None:
        self._module = module
        self._capabilities = capabilities
        self._classes: dict[int, int] = {}
        self._weights: dict[int, int] = {}
        for instruction in module.globals.instructions():  # In order, so that `of` never recurses far.
            if instruction.info.is_type:
                self.of(module.types.get(instruction.result_id))

    def has_integers(self, width: int) -> bool:
        needed = Capability.INT8 if width == 8 else Capability.INT16 if width == 16 else Capability.INT64
        return width == 32 or (width in (8, 16, 64) and needed in self._capabilities)

    def has_floats(self, width: int) -> bool:
        needed = Capability.FLOAT16 if width == 16 else Capability.FLOAT64
        return width == 32 or (width in (16, 64) and needed in self._capabilities)

    def of(self, of_type: Type) -> int:
        """The one bit for the type's class, or 0 if it is not plain."""
        found = self._classes.get(of_type.id, -1)
        if found < 0:
            found = self._classes[of_type.id] = self._classify(of_type)
        return found

    def is_light(self, parts: list[Type]) -> bool:
        """Whether a struct of these would be plain."""
        return all(self.of(part) for part in parts) and sum(self._weight(part) for part in parts) < _HEAVIEST

    def _weight(self, plain: Type) -> int:
        return self._weights.get(plain.id, plain.count + 1)

    def _classify(self, whole: Type) -> int:
        if whole.is_int:
            return INT if self.has_integers(whole.width) else 0
        if whole.is_float:
            return FLOAT if whole.encoding == IEEE and self.has_floats(whole.width) else 0
        if whole.is_bool:
            return BOOL
        if whole.is_vector:
            return (self.of(whole.element) & SCALAR) << 3 if whole.count <= 4 else 0
        if whole.is_matrix:
            return MATRIX if self.of(whole.element) else 0
        if whole.opcode not in (op.TYPE_ARRAY, op.TYPE_STRUCT) or not 0 < whole.count < _HEAVIEST:
            return 0
        annotations = self._module.annotations
        decorations = annotations.decorations(whole.id) + annotations.member_decorations(whole.id)
        parts = [whole.child(index) for index in range(whole.count)]
        if any(applied.decoration != Decoration.RELAXED_PRECISION for applied in decorations):
            return 0
        if not self.is_light(parts):
            return 0
        self._weights[whole.id] = sum(self._weight(part) for part in parts) + 1
        return AGGREGATE
