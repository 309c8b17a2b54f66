"""Facts about the contents of uniform buffers: read from JSON, derived from bytes, and checked against a module."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Final, final

from spirvane.analysis.layout import Layout, Layouts
from spirvane.errors import SpirvError
from spirvane.fuzzer.type_classes import FLOAT, INT, TypeClasses
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.grammar.operands import Variable
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type

_MOST_DERIVED: Final = 256  # From one buffer. More add nothing new for a compiler.
_EXPONENT_BITS: Final = {32: 8, 64: 11}


@final
class Uniform:
    """One scalar whose value is known. Its `address` is its descriptor set, its binding and its index path."""

    def __init__(self, address: list[int], variable: int, scalar: Type, bits: int) -> None:
        self.address = address
        self.variable = variable
        self.scalar = scalar
        self.bits = bits

    @property
    def path(self) -> list[int]:
        return self.address[2:]

    @property
    def exponent(self) -> int:
        """Of a float. It is 0 for zeros and subnormals, and -1 for infinities and NaNs."""
        size = _EXPONENT_BITS[self.scalar.width]
        field = self.bits >> (self.scalar.width - 1 - size) & ((1 << size) - 1)
        return -1 if field == (1 << size) - 1 else field


@final
class KnownUniforms:
    """Collects the facts that hold up, and a warning for each that does not."""

    def __init__(self, module: Module, classes: TypeClasses) -> None:
        self.warnings: list[str] = []
        self._module = module
        self._classes = classes
        self._known: dict[tuple[int, ...], Uniform] = {}
        self._disputed: set[tuple[int, ...]] = set()
        self._variables: dict[tuple[int, int], list[Instruction]] = {}
        for variable in module.globals.instructions():
            if variable.opcode == op.VARIABLE and variable.operands[Variable.STORAGE_CLASS] == StorageClass.UNIFORM:
                descriptor_set = module.annotations.value(variable.result_id, Decoration.DESCRIPTOR_SET)
                binding = module.annotations.value(variable.result_id, Decoration.BINDING)
                self._variables.setdefault((descriptor_set, binding), []).append(variable)

    def all(self) -> list[Uniform]:
        return [uniform for address, uniform in self._known.items() if address not in self._disputed]

    def state(self, fact: object) -> None:
        """Take in one entry of the list "fact" in a facts file."""
        parsed = _parse(fact)
        if parsed is None:
            self.warnings.append(f"left out a fact that is not a constantUniformFact: {fact!r:.60}")
            return
        slot, path, words = parsed
        problem = self._add(slot[0], slot[1], path, words)
        if problem:
            self._leave_out(slot[0], slot[1], path, problem)

    def derive(self, descriptor_set: int, binding: int, contents: bytes) -> None:
        """Take in the scalars of a buffer. One that is not a uniform buffer of this module is passed over."""
        variables = self._variables.get((descriptor_set, binding), [])
        if len(variables) > 1:
            self.warnings.append(f"left out set {descriptor_set}, binding {binding}: several variables share it")
        if len(variables) != 1:
            return
        block = self._module.types.get(variables[0].type_id).element
        if not self._module.annotations.has(block.id, Decoration.BLOCK):
            return
        stack: list[tuple[list[int], int, Layout]] = [([], 0, Layouts(self._module).of(block))]
        budget = _MOST_DERIVED
        while stack and budget:
            path, offset, part = stack.pop()
            if part.type.is_composite and part.scalars:
                for index in range(min(part.count, budget) - 1, -1, -1):
                    stack.append(([*path, index], offset + part.offset_of(index), part.child(index)))
                continue
            budget -= 1
            end = offset + part.size
            if end <= len(contents):
                words = [int.from_bytes(contents[at : at + 4], "little") for at in range(offset, end, 4)]
                self._add(descriptor_set, binding, path, words)

    def _add(self, descriptor_set: int, binding: int, path: list[int], words: list[int]) -> str:
        """What is wrong with the fact, or ''."""
        variables = self._variables.get((descriptor_set, binding), [])
        if len(variables) != 1:
            return "several variables share that binding" if variables else "no uniform buffer has that binding"
        part = self._module.types.get(variables[0].type_id).element
        if not self._module.annotations.has(part.without_arrays().id, Decoration.BLOCK):
            return "that is a storage buffer, which may change"
        for index in path:
            if not part.is_composite or index >= min(part.count, 1 << 31):
                return f"{part} has no element {index}"
            part = part.child(index)
        if not self._classes.of(part) & (INT | FLOAT) or part.width < 32:
            return f"the path leads to {part}, not to an integer or float of 32 or 64 bits"
        if len(words) != part.width // 32:
            return f"{part} takes {part.width // 32} word(s), found {len(words)}"
        bits = sum(word << 32 * at for at, word in enumerate(words))
        uniform = Uniform([descriptor_set, binding, *path], variables[0].result_id, part, bits)
        if part.is_float and uniform.exponent < 0:
            return "the float is not finite"
        if self._known.setdefault(tuple(uniform.address), uniform).bits != bits:
            self._disputed.add(tuple(uniform.address))
            self._leave_out(descriptor_set, binding, path, "two facts give that element different values")
        return ""

    def _leave_out(self, descriptor_set: int, binding: int, path: list[int], problem: str) -> None:
        self.warnings.append(f"left out the fact on set {descriptor_set}, binding {binding}, index {path}: {problem}")


def check_facts(facts: list[object]) -> None:
    """Raises SpirvError unless each has the shape of a fact."""
    for fact in facts:
        _parse(fact)


def _parse(fact: object) -> tuple[list[int], list[int], list[int]] | None:
    """Its descriptor set and binding, its path and its words. None for another kind of fact."""
    body = _members(fact, []).get("constant_uniform_fact")
    if body is None:
        return None
    given = _members(body, ["uniform_buffer_element_descriptor", "constant_word"])
    element = _members(given.get("uniform_buffer_element_descriptor", {}), ["descriptor_set", "binding", "index"])
    slot = _words([element.get("descriptor_set", 0), element.get("binding", 0)])
    return slot, _words(element.get("index", [])), _words(given.get("constant_word", []))


def _members(holder: object, known: list[str]) -> dict[str, object]:
    """With the keys in snake_case. A zero may be absent, so a misspelt key would otherwise pass for one."""
    if not isinstance(holder, Mapping):
        raise SpirvError(f"a fact is damaged: expected an object, found {holder!r:.60}")
    found: dict[str, object] = {}
    for key, value in holder.items():
        name = re.sub("(?=[A-Z])", "_", str(key)).lower()
        if name in found or (known and name not in known):
            raise SpirvError(f"a fact is damaged: expected {', '.join(known) or name} at most once, found {key!r:.60}")
        found[name] = value
    return found


def _words(numbers: object) -> list[int]:
    if not isinstance(numbers, list | tuple) or not all(type(one) is int and 0 <= one < 1 << 32 for one in numbers):
        raise SpirvError(f"a fact is damaged: expected a list of 32-bit unsigned numbers, found {numbers!r:.60}")
    return list(numbers)
