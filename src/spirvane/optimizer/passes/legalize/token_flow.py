"""Which tags each token can have, found by following it back through values, members and variables."""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.pointers import derives_pointer
from spirvane.grammar import op
from spirvane.grammar.operands import AccessChain, CompositeExtract, CompositeInsert, Load, Select, Store
from spirvane.ir.code import Instruction
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.ir.module import Module

MOST_CHOICES: Final = 1024
_ANY: Final = NOT_CONSTANT  # In place of an index.

Path = tuple[int, ...]
_Part = tuple[int, Path]  # Of a value, or of what a variable holds.


def possible_tags(module: Module, tokens: list[int]) -> list[list[int]]:
    """For each token, in order. A list stops growing once it is longer than MOST_CHOICES."""
    wanted: list[_Part] = [(token, (0,) if module.type_of(token).is_vector else ()) for token in tokens]
    tracer = _Tracer(module)
    tags: dict[_Part, set[int]] = {part: set() for part in wanted}
    readers: dict[_Part, list[_Part]] = {}
    arrivals: list[tuple[_Part, int]] = []
    parts = list(tags)
    for part in parts:
        tag = module.constants.bits(part[0])
        if tag != NOT_CONSTANT:
            arrivals.append((part, tag))
        for source in tracer.sources(module.definition(part[0]), part[1]):
            readers.setdefault(source, []).append(part)
            if source not in tags:
                tags[source] = set()
                parts.append(source)
    while arrivals:
        part, tag = arrivals.pop()
        # Shortcut: past `len(tags[part]) <= MOST_CHOICES` the choice is refused, however many more there are.
        if tag not in tags[part] and len(tags[part]) <= MOST_CHOICES:
            tags[part].add(tag)
            arrivals += [(reader, tag) for reader in readers.get(part, [])]
    return [sorted(tags[part]) for part in wanted]


@final
class _Tracer:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._stored: dict[_Part, list[int]] = {}
        self._places: dict[int, _Part] = {}

    def sources(self, definition: Instruction, path: Path) -> list[_Part]:
        opcode, operands = definition.opcode, definition.operands
        if opcode == op.VARIABLE:
            return [
                (value, path[depth:])
                for depth in range(len(path) + 1)
                for value in self._stored.get((definition.result_id, path[:depth]), [])
            ]
        if opcode == op.LOAD:
            variable, prefix = self._place(operands[Load.POINTER])
            return [(variable, self._blur(variable, prefix + path))]
        if opcode == op.PHI:
            return [(value, path) for value in operands[::2]]
        if opcode == op.SELECT:
            return [(value, path) for value in operands[Select.OBJECT_1 :]]
        if opcode in (op.COPY_OBJECT, op.COPY_LOGICAL, op.COMPOSITE_EXTRACT):
            return [(operands[CompositeExtract.COMPOSITE], tuple(operands[CompositeExtract.INDEXES :]) + path)]
        if opcode in (op.COMPOSITE_CONSTRUCT, op.CONSTANT_COMPOSITE):
            return [(value, path[1:]) for value in (operands if path[0] == _ANY else [operands[path[0]]])]
        if opcode == op.COMPOSITE_INSERT:
            changed = tuple(operands[CompositeInsert.INDEXES :])
            may_be_new = all(path[depth] in (index, _ANY) for depth, index in enumerate(changed))
            new = [(operands[CompositeInsert.OBJECT], path[len(changed) :])] if may_be_new else []
            return new if path[: len(changed)] == changed else [*new, (operands[CompositeInsert.COMPOSITE], path)]
        return []  # A constant, or undefined.

    def _place(self, pointer: int) -> _Part:
        if pointer not in self._places:
            root = self._module.definition(pointer)
            while derives_pointer(root.opcode):
                root = self._module.definition(root.operands[AccessChain.BASE])
            self._survey(root.result_id)
        return self._places[pointer]

    def _survey(self, variable: int) -> None:
        module = self._module
        self._places[variable] = (variable, ())
        pointers = [variable]
        for pointer in pointers:
            place = self._places[pointer]
            for user in module.users(pointer):
                if derives_pointer(user.opcode):
                    indices = user.operands[AccessChain.INDEXES :]
                    path = place[1] + tuple([module.constants.bits(index) for index in indices])
                    self._places[user.result_id] = (variable, self._blur(variable, path))
                    pointers.append(user.result_id)
                elif user.opcode == op.STORE:
                    self._stored.setdefault(place, []).append(user.operands[Store.OBJECT])

    def _blur(self, variable: int, path: Path) -> Path:
        """In memory, the elements of an array are not told apart."""
        part = self._module.type_of(variable).element
        blurred = []
        for index in path:
            blurred.append(_ANY if part.is_array else index)
            part = part.child(index)
        return tuple(blurred)
