"""Link inputs that hold something which the built-in grammar lacks.

Unknown words cannot be renumbered, so the ids that they may name keep their numbers, and all others make way. Where
such an id is merged into another, that one takes over its number.
"""

from __future__ import annotations

from spirvane.analysis.unknowns import Reach
from spirvane.edit.anchors import drop_anchors, lift_anchors
from spirvane.errors import Unsupported
from spirvane.formats.binary.loader import build_module
from spirvane.formats.binary.reader import Stream
from spirvane.grammar import op
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.ir.unknowns import is_unread, unknown_part, unknown_words

_ADVICE = "pass --grammar with a grammar that has it"


class Unknowns:
    def __init__(self, streams: list[Stream]) -> None:
        self.holders: dict[int, int] = {}  # For each number that must be kept, the index of its input.
        self._reasons: dict[int, str] = {}
        self._words = {(one.opcode, *unknown_words(one)) for stream in streams for one in stream.unknowns}
        self._anchors: dict[Instruction, list[int]] = {}
        types: dict[int, int] = {}
        is_raised = len({stream.version for stream in streams}) > 1
        newest = max(stream.version for stream in streams)
        for index, stream in enumerate(streams):
            if (stream.unknowns and stream.version != newest) or (stream.has_newer_version and is_raised):
                raise Unsupported("linking different versions where something is unknown", f"in input {index + 1}")
            if stream.unknowns:
                self._take(index, stream, types)

    def _take(self, index: int, stream: Stream, types: dict[int, int]) -> None:
        module = build_module(stream)
        reach = Reach(module)
        behind = {one for function in module.functions() for one in function.trailer.instructions()}
        for unknown in reach.unknowns:
            place = f"{unknown_part(stream.definitions, unknown)[0]} in input {index + 1}"
            if unknown.info.is_unknown and unknown in behind:
                raise Unsupported("linking an unknown instruction that follows a function", place)
            if is_unread(unknown) and unknown.info.is_type and types.setdefault(unknown.opcode, index) != index:
                raise Unsupported("linking unknown types that may have to be merged", place, _ADVICE)
            for number in reach.fixed.intersection(unknown_words(unknown)):
                if module.definition(number).opcode == op.DECORATION_GROUP:
                    raise Unsupported("linking unknown words that may name a decoration group", place, _ADVICE)
                if self.holders.setdefault(number, index) != index:
                    raise _clash(f"%{number}, for {self._reasons[number]} and {place}")
                self._reasons.setdefault(number, place)
        module.release()

    def hold(self, module: Module) -> set[int]:
        """Call it on the inputs laid end to end. Returns the declarations that must not be merged."""
        reach = Reach(module)
        named = reach.named_or_reached()
        self._anchors = drop_anchors(module, {**named, None: set().union(*named.values())})
        # Types that say the same word for word are the same, and most may be declared only once.
        definitions = [module.definition(one) for one in reach.obscure]
        apart = {one.result_id for one in definitions if is_unread(one) or not one.info.is_type}
        # One constant cannot have two numbers, and unless it is part of a type, it may as well be declared twice.
        constants = [one for one in self.holders if module.definition(one).info.is_constant]
        plain = [one for one in constants if not module.annotations.is_decorated(one)]
        return apart | {one for one in plain if not any(user.info.is_type for user in module.users(one))}

    def restore(self, module: Module) -> None:
        numbers: dict[int, int] = {}
        for number, successor in lift_anchors(module, self._anchors):
            if number in self.holders and numbers.setdefault(successor, number) != number:
                first = numbers[successor]
                raise _clash(f"%{first} and %{number}, for {self._reasons[first]} and {self._reasons[number]}")
        ids = [one for each in module.instructions() for one in (each.type_id, each.result_id, *each.ids()) if one]
        bound = module.bound
        module.renumber({one: numbers.get(one, one) for one in ids})
        module.bound = bound
        for instruction in module.instructions():
            if (words := unknown_words(instruction)) and (instruction.opcode, *words) not in self._words:
                raise _clash(unknown_part(module.definitions, instruction)[0])


def _clash(place: str) -> Unsupported:
    return Unsupported("linking unknown words that may be ids, and cannot all keep their numbers", place, _ADVICE)
