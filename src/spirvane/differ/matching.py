"""Find which ids of one module stand for which of another, whatever their numbers.

Declarations and functions are matched by a series of keys, from all that is known about them down to
one clue, such as a name or a binding. The code of two matched functions is aligned in order, once the
new one's blocks have been put in the order of the old one's.
Keys hold only integers, whose hashes are the same in every process.
"""

from __future__ import annotations

from collections import ChainMap, Counter
from collections.abc import Callable, Hashable, Mapping

from spirvane.differ.alignment import Pair, align
from spirvane.differ.blocks import Blocks
from spirvane.formats.binary.loader import GLOBALS_SECTION, section_of
from spirvane.formats.binary.reader import Stream
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration
from spirvane.grammar.operands import OpEntryPoint
from spirvane.ir.annotations import ABSENT, Annotations
from spirvane.ir.code import NO_ID, Instruction
from spirvane.ir.strings import string_end

Key = Callable[["Side", Instruction], Hashable]  # None if the instruction has no such clue.


class Side:
    """One of the two modules, which need not be valid, cut into sections and functions."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.sections: list[list[Instruction]] = [[] for _ in range(GLOBALS_SECTION + 1)]
        self.functions: dict[int, list[Instruction]] = {}
        self.annotations = Annotations()
        self.partners: dict[int, int] = {}  # For each matched id, its number in the old module.
        code = None
        for instruction in stream.instructions:
            if instruction.opcode in (op.FUNCTION, op.GRAPH_ARM):
                code = self.functions[instruction.result_id] = []
            (self.sections[section_of(instruction.opcode)] if code is None else code).append(instruction)
            if instruction.info.has_target:
                self.annotations.add(instruction)
        self.declarations = [one for section in self.sections for one in section if one.result_id]
        self.entry_names = {
            entry.operands[OpEntryPoint.ENTRY_POINT]: (
                entry.operands[OpEntryPoint.EXECUTION_MODEL],
                *entry.operands[OpEntryPoint.NAME : string_end(entry.operands, OpEntryPoint.NAME)],
            )
            for entry in self.sections[section_of(op.ENTRY_POINT)]
            if entry.opcode == op.ENTRY_POINT
        }
        self.shapes: dict[int, int] = {}  # A hash of each declaration and all that it refers to.
        for declaration in self.declarations:
            notes = (self.decorations(declaration), self.name(declaration) or "")
            self.shapes[declaration.result_id] = hash(
                (spell_with(declaration, self.shapes), notes[0], *map(ord, notes[1]))
            )

    def name(self, instruction: Instruction) -> str | None:
        return self.annotations.name(instruction.result_id) or None

    def decorations(self, instruction: Instruction) -> tuple[tuple[int, ...], ...]:
        target = instruction.result_id
        found = self.annotations.decorations(target) + self.annotations.member_decorations(target)
        return tuple(sorted(spell_with(applied.instruction, {}) for applied in found))

    def values(self, instruction: Instruction, *decorations: int) -> tuple[int, ...] | None:
        """None if it lacks the first of the decorations."""
        found = tuple(self.annotations.value(instruction.result_id, decoration) for decoration in decorations)
        return None if found[0] == ABSENT else found

    def spelling(self, instruction: Instruction) -> tuple[int, ...]:
        return spell_with(instruction, self.partners)


def spell_with(instruction: Instruction, ids: Mapping[int, int]) -> tuple[int, ...]:
    """The instruction without its result, and with its ids mapped. Those not in the map are all alike."""
    words = [ids.get(word, NO_ID) if instruction.is_id(at) else word for at, word in enumerate(instruction.operands)]
    return (instruction.opcode, ids.get(instruction.type_id, NO_ID), *words)


class Matching:
    def __init__(self, old: Side, new: Side, use_bindings: bool, use_locations: bool) -> None:
        self.old = old
        self.new = new
        self._match_declarations(use_bindings, use_locations)
        self._match_functions()
        self.code: dict[int, tuple[int, list[Pair]]] = {}  # By old function: the new one, and their paired lines.
        for function in new.functions:
            if function in new.partners:
                self.code[new.partners[function]] = (function, self._match_code(new.partners[function], function))

    def _join(self, old: Instruction, new: Instruction) -> None:
        if old.result_id and new.result_id:
            self.old.partners[old.result_id] = self.new.partners[new.result_id] = old.result_id

    def _match_by(self, key: Key, olds: list[Instruction], news: list[Instruction]) -> None:
        """Among those with one opcode and one key, the first matches the first, and so on."""
        waiting: dict[Hashable, list[Instruction]] = {}
        for old in reversed(olds):
            if old.result_id not in self.old.partners and (clue := key(self.old, old)) is not None:
                waiting.setdefault((old.opcode, clue), []).append(old)
        for new in news:
            if new.result_id not in self.new.partners and (found := waiting.get((new.opcode, key(self.new, new)))):
                self._join(found.pop(), new)

    def _match_declarations(self, use_bindings: bool, use_locations: bool) -> None:
        def slot(*decorations: int) -> Key:
            return lambda side, one: (values := side.values(one, *decorations)) and (*values, *one.operands[:1])

        keys: list[Key] = [
            lambda side, one: side.shapes[one.result_id],
            slot(Decoration.BUILT_IN),
            lambda side, one: side.values(one, Decoration.SPEC_ID),
        ]
        if use_bindings:
            keys.append(slot(Decoration.BINDING, Decoration.DESCRIPTOR_SET))
        if use_locations:
            keys.append(slot(Decoration.LOCATION, Decoration.COMPONENT, Decoration.INDEX))
        for key in [*keys, Side.name]:
            self._match_by(key, self.old.declarations, self.new.declarations)
        self._match_by_operands()
        self._match_types_of_partners()
        self._match_by_operands()

    def _match_by_operands(self) -> None:
        """Match what differs only in names or decorations. One match can make the next, so go in order."""
        everything = {old.result_id: old.result_id for old in self.old.declarations}
        waiting: dict[tuple[int, ...], list[Instruction]] = {}
        for old in reversed(self.old.declarations):
            if old.result_id not in self.old.partners:
                waiting.setdefault(spell_with(old, everything), []).append(old)
        for new in self.new.declarations:
            if new.result_id not in self.new.partners and (found := waiting.get(self.new.spelling(new))):
                self._join(found.pop(), new)

    def _match_types_of_partners(self) -> None:
        """Two variables that match have matching pointers, arrays and structs, even if a member has changed."""
        for variable in self.new.declarations:
            old = self.old.stream.definitions.get(self.new.partners.get(variable.result_id, NO_ID))
            new = variable
            while new.opcode in (op.VARIABLE, op.TYPE_POINTER, op.TYPE_ARRAY, op.TYPE_RUNTIME_ARRAY) and old.result_id:
                old = self.old.stream.definitions.get(_inner_type(old))
                new = self.new.stream.definitions.get(_inner_type(new))
                is_free = old.result_id not in self.old.partners and new.result_id not in self.new.partners
                if not is_free or old.opcode != new.opcode or not self._is_aggregate(new):
                    break
                self._join(old, new)

    def _is_aggregate(self, declaration: Instruction) -> bool:
        """Whether it is a struct, or a pointer to one or an array of them."""
        for _ in range(3):
            if declaration.opcode in (op.TYPE_POINTER, op.TYPE_ARRAY, op.TYPE_RUNTIME_ARRAY):
                declaration = self.new.stream.definitions.get(_inner_type(declaration))
        return declaration.opcode == op.TYPE_STRUCT

    def _match_functions(self) -> None:
        def body(side: Side, function: Instruction) -> tuple[tuple[int, ...], ...]:
            return tuple(spell_with(one, side.shapes) for one in side.functions[function.result_id])

        keys: list[Key] = [
            lambda side, one: (body(side, one), side.name(one), side.entry_names.get(one.result_id)),
            lambda side, one: side.entry_names.get(one.result_id),
            Side.name,
            body,
            lambda side, one: tuple(sorted(body(side, one))),  # Its blocks may have moved.
            Side.spelling,
        ]
        olds, news = ([code[0] for code in side.functions.values()] for side in (self.old, self.new))
        for key in keys:
            self._match_by(key, olds, news)

    def _match_code(self, old_function: int, new_function: int) -> list[Pair]:
        olds, news = self.old.functions[old_function], self.new.functions[new_function]
        pairs = align(_code_keys(self.old, olds), _code_keys(self.new, news))
        agreeing = self._agreement(olds, news, pairs)
        moved = self._align_moved(Blocks(olds), Blocks(news)) if agreeing < max(len(olds), len(news)) else None
        if moved and self._agreement(olds, *moved) > agreeing:
            news, pairs = moved
            self.new.functions[new_function] = news
        for old, new in pairs[1:]:  # The first pair is the two functions.
            if olds[old].opcode == news[new].opcode:
                self._join(olds[old], news[new])
        return pairs

    def _agreement(self, olds: list[Instruction], news: list[Instruction], pairs: list[Pair]) -> int:
        """How many of the paired lines would be the same."""
        alike = [(olds[old], news[new]) for old, new in pairs if olds[old].opcode == news[new].opcode]
        old_ids = ChainMap({old.result_id: old.result_id for old, _ in alike}, self.old.partners)
        new_ids = ChainMap({new.result_id: old.result_id for old, new in alike}, self.new.partners)
        return sum(spell_with(old, old_ids) == spell_with(new, new_ids) for old, new in alike)

    def _align_moved(self, old: Blocks, new: Blocks) -> tuple[list[Instruction], list[Pair]] | None:
        """The new code with its blocks in the order of the old, and the pairs then. The first block stays first."""
        if min(len(old.starts), len(new.starts)) < 3:
            return None
        old_flow, new_flow = old.by_flow(), new.by_flow()
        old_keys = _code_keys(self.old, [old.code[at] for at in old_flow])
        new_keys = _code_keys(self.new, [new.code[at] for at in new_flow])
        aligned = [(old_flow[one], new_flow[other]) for one, other in align(old_keys, new_keys)]
        old_keys, new_keys = _by_index(old_keys, old_flow), _by_index(new_keys, new_flow)
        # Code that only one block of each side has is a better clue than the place in the flow.
        old_sole, new_sole = _sole_blocks(old, old_keys[1]), _sole_blocks(new, new_keys[1])
        clues = [
            (old.starts[0], new.starts[0]),
            *((old_sole[key], new_sole[key]) for key in old_sole if key in new_sole),
        ]
        partners: dict[int, int] = {}
        taken = set()
        for one, other in clues + aligned:
            if one in old.spans and other in new.spans and one not in taken and other not in partners:
                taken.add(one)
                partners[other] = one
                old_keys[0][one] = new_keys[0][other] = one
        order = new.like(partners)
        return [new.code[at] for at in order], align(old_keys, [[keys[at] for at in order] for keys in new_keys])


def _by_index(lists: list[list[int]], order: list[int]) -> list[list[int]]:
    return [[key for _, key in sorted(zip(order, keys, strict=True))] for keys in lists]


def _sole_blocks(blocks: Blocks, keys: list[int]) -> dict[tuple[int, ...], int]:
    """By their keys, the blocks that do more than branch and are like no other."""
    found = [(tuple(keys[at] for at in span), start) for start, span in blocks.spans.items() if len(span) > 2]
    counts = Counter(key for key, _ in found)
    return {key: start for key, start in found if counts[key] == 1}


def _inner_type(declaration: Instruction) -> int:
    return declaration.type_id or declaration.operands[int(declaration.opcode == op.TYPE_POINTER)]


def _code_keys(side: Side, code: list[Instruction]) -> list[list[int]]:
    """Hashes of each instruction with all that it is computed from, of it alone, and of its opcode."""
    history: dict[int, int] = {}
    deep = []
    shallow = [hash(side.spelling(instruction)) for instruction in code]
    for index, instruction in enumerate(code):
        name = map(ord, side.name(instruction) or "")
        # One label is like another, so it takes after the start of its block.
        context = shallow[index : index + (4 if instruction.opcode == op.LABEL else 1)]
        deep.append(hash((*context, spell_with(instruction, history), *name)))
        history[instruction.result_id or ABSENT] = deep[-1]
    return [deep, shallow, [instruction.opcode for instruction in code]]
