"""A module, and the records of what has been done to it so far."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import final

from spirvane.analysis.capabilities import enabled_capabilities
from spirvane.errors import InvalidModule, SpirvError
from spirvane.formats.binary.writer import write_module
from spirvane.fuzzer.catalog import KINDS
from spirvane.fuzzer.chooser import Chooser
from spirvane.fuzzer.context import Context, name_of
from spirvane.fuzzer.facts import Facts
from spirvane.fuzzer.kinds import Kind
from spirvane.fuzzer.randomness import Random
from spirvane.fuzzer.records import DECLARED, FRESH, Fields, Transformation, Variant
from spirvane.fuzzer.type_classes import TypeClasses
from spirvane.fuzzer.uniforms import KnownUniforms
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module


@final
class Transformer:
    def __init__(
        self, module: Module, words: int, facts: Sequence[object], uniforms: Mapping[tuple[int, int], bytes]
    ) -> None:
        """The module must be valid, and was read from so many words. `finish` releases it."""
        capabilities = enabled_capabilities(module)
        classes = TypeClasses(module, capabilities)
        known = KnownUniforms(module, classes)
        for fact in facts:
            known.state(fact)
        for descriptor_set, binding in sorted(uniforms):
            known.derive(descriptor_set, binding, uniforms[descriptor_set, binding])
        self.module = module
        self.cx = Context(module, words, capabilities, classes, Facts(known.all()))
        self.warnings = known.warnings
        self.done: list[Transformation] = []
        self.check: Callable[[bytes], object] | None = None  # Validates the module after every transformation.
        self._names: dict[str, Instruction] = {}  # What the names in given records stand for.

    def attempt(self, kind: Kind, given: Fields, random: Random | None) -> bool:
        record = kind.attempt(Chooser(self.cx, given, self._names, random))
        if record is None:
            return False
        self.done.append(record)
        if self.check is not None:
            try:
                self.check(write_module(self.module))
            except InvalidModule as error:
                raise AssertionError(f"{record!r} made the module invalid: {error}") from None
        return True

    def refer_to(self, instruction: Instruction) -> str:
        """A name for the instruction that choices given to `attempt` may use."""
        name = name_of(instruction)
        self._names[name] = instruction
        return name

    def replay(self, records: Sequence[Transformation], repairs: Random | None) -> None:
        """Skip the records that do not apply. With `repairs`, first choose anew whatever they name that is gone."""
        for instruction in self.module.instructions():
            self.refer_to(instruction)
        for record in records:
            kind = KINDS.get(record.kind)
            if kind is None:
                raise SpirvError(f"no transformation is called {record.kind!r}; a newer spirvane may know it")
            if self.attempt(kind, record.fields, repairs):
                self._bind(record, FRESH, self.cx.made)
                self._bind(record, DECLARED, self.cx.declared)

    def _bind(self, record: Transformation, key: str, made: list[Instruction]) -> None:
        names = record.fields.get(key, [])
        for at in range(min(len(names), len(made))):
            self._names[str(names[at])] = made[at]

    def finish(self) -> Variant:
        binary = write_module(self.module)
        self.module.release()
        may_change_rounding = any(KINDS[record.kind].may_change_rounding for record in self.done)
        return Variant(binary, self.done, may_change_rounding, self.warnings)
