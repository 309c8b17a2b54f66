"""List a stage's inputs and outputs. A block is taken apart, and so is a struct whose members have their own ways."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from spirvane.analysis.interface import is_per_vertex
from spirvane.analysis.layout import Layouts
from spirvane.grammar import kind
from spirvane.grammar.enums import Decoration
from spirvane.grammar.lookup import spell
from spirvane.ir.annotations import ABSENT, WHOLE
from spirvane.ir.module import Module
from spirvane.ir.strings import read_string
from spirvane.ir.types import Type
from spirvane.reflection.datatypes import DataType
from spirvane.reflection.model import StageVariable

_WAYS = (
    Decoration.LOCATION, Decoration.COMPONENT, Decoration.INDEX, Decoration.BUILT_IN, Decoration.FLAT,
    Decoration.NO_PERSPECTIVE,
)  # fmt: skip
_RATES = {Decoration.PATCH: "patch", Decoration.PER_PRIMITIVE_EXT: "primitive"}
_MOST_SCALARS = 1 << 12  # In a variable that is taken apart at every depth. Devices have a few hundred in all.


class _Part(NamedTuple):
    name: str
    type: Type
    ways: dict[int, int]  # By decoration: its own, and those of what it is part of.
    location: int  # ABSENT if it follows the part before it.
    semantic: str | None


class StageVariables:
    def __init__(self, module: Module, describe: Callable[[Type], DataType], locations: Layouts) -> None:
        self._locations = locations
        self._module = module
        self._notes = module.annotations
        self._describe = describe
        self._mixed: set[Type] = set()  # Those with a member, at any depth, that has its own ways.
        for declaration in module.globals.instructions():
            whole = module.types.get(declaration.result_id)
            if whole.is_struct or whole.is_array:
                is_marked = any(each.decoration in _WAYS for each in self._notes.member_decorations(whole.id))
                if is_marked or not self._mixed.isdisjoint([whole.element, *whole.members]):
                    self._mixed.add(whole)

    def of(self, variable: int, held: Type, model: int) -> list[StageVariable]:
        vertices = None
        if is_per_vertex(self._module, self._module.definition(variable), model):
            vertices = self._describe(held).count
        single = held if vertices is None else held.element
        is_small = self._describe(single).scalars <= _MOST_SCALARS
        ways = self._ways(variable, WHOLE)
        semantic = text_of(self._module, variable, Decoration.USER_SEMANTIC)
        pending = [_Part(self._notes.name(variable), held, ways, ways.get(Decoration.LOCATION, ABSENT), semantic)]
        if self._notes.has(single.id, Decoration.BLOCK) or (single in self._mixed and (is_small or single.is_struct)):
            location, pending = pending[0].location, self._parts(pending[0]._replace(type=single))
        else:
            location = ABSENT
            is_small = False
        found, first_scalar = [], 0
        while pending:
            part = pending.pop()
            location = location if part.location == ABSENT else part.location
            described = self._describe(part.type)
            if is_small and part.type in self._mixed and described.scalars:
                pending += self._parts(part)
                continue
            value = self._describe(single) if part.type is held else described
            found.append(_record(part, described, value, location, variable, first_scalar, vertices))
            first_scalar += described.scalars
            if location != ABSENT:
                location += self._locations.of(part.type).size
        return found

    def _ways(self, target: int, member: int) -> dict[int, int]:
        decorations = self._notes.decorations(target, member)
        return {each.decoration: each.value for each in decorations if each.decoration in (*_WAYS, *_RATES)}

    def _parts(self, whole: _Part) -> list[_Part]:
        """Last first."""
        parts = []
        for index, (step, _, _) in enumerate(self._describe(whole.type).parts()):
            own = self._ways(whole.type.id, index)
            name = whole.name + step if whole.name else step.removeprefix(".")
            semantic = text_of(self._module, whole.type.id, Decoration.USER_SEMANTIC, index) or whole.semantic
            location = own.get(Decoration.LOCATION, ABSENT)
            parts.append(_Part(name, whole.type.child(index), whole.ways | own, location, semantic))
        return parts[::-1]


def text_of(module: Module, target: int, decoration: int, member: int = WHOLE) -> str | None:
    """The parameter of a decoration that takes a string."""
    applied = module.annotations.find(target, decoration, member)
    return None if applied is None else read_string(applied.parameters, 0)


def _record(
    part: _Part,
    described: DataType,
    value: DataType,
    location: int,
    variable: int,
    first_scalar: int,
    vertices: int | None,
) -> StageVariable:
    builtin = part.ways.get(Decoration.BUILT_IN)
    interpolation = "noperspective" if Decoration.NO_PERSPECTIVE in part.ways else "smooth"
    return StageVariable(
        part.name,
        None if location == ABSENT or builtin is not None else location,
        part.ways.get(Decoration.COMPONENT, 0),
        part.ways.get(Decoration.INDEX, 0),
        None if builtin is None else spell(kind.BUILT_IN, builtin),
        "flat" if Decoration.FLAT in part.ways else interpolation,
        described,
        variable,
        first_scalar,
        vertices,
        value,
        next((rate for decoration, rate in _RATES.items() if decoration in part.ways), "vertex"),
        part.semantic,
    )
