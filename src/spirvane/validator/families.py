"""The files under rules/, in the order in which their rules run. Many are imported only when a module needs them."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Final, final

from mypy_extensions import i64

from spirvane.grammar.lookup import Opcode, opcode_info
from spirvane.validator.rulebook import Rule, Rulebook
from spirvane.validator.rules import (
    access_chains,
    block_layout,
    branches,
    built_ins,
    control_flow,
    debug_positions,
    decorations,
    float_controls,
    functions,
    graphs,
    interfaces,
    limits,
    locations,
    logical_pointers,
    mesh,
    modes,
    preamble,
    resources,
    sampled_images,
    small_types,
    storage_classes,
    types,
)

Register = Callable[[Rulebook], None]


@final
class OnDemand:
    """A family that has no rule on the whole module."""

    def __init__(self, name: str, words: str) -> None:
        """Each opcode that it has a rule for has one of these words in its name, or in its class in the grammar."""
        self.name = name
        self._words = words.split()
        self._rules: Rulebook | None = None

    def may_cover(self, info: Opcode) -> bool:
        return any(word in info.name or word in info.category for word in self._words)

    def rules(self) -> Rulebook:
        if self._rules is None:
            self._rules = _rulebook(import_module(f"spirvane.validator.rules.{self.name}").register)
        return self._rules


FAMILIES: Final[list[Register | OnDemand]] = [
    # The structure of a module.
    preamble.register,
    modes.register,
    float_controls.register,
    types.register,
    OnDemand("constants", "Constant Continued"),
    small_types.register,
    functions.register,
    branches.register,
    control_flow.register,
    limits.register,
    OnDemand("miscellaneous", "Miscellaneous Line SourceContinued MemberName Lifetime Abort Kill Invocation"),
    # Operations.
    OnDemand("arithmetic", "Arithmetic Reserved"),
    OnDemand("bitwise", "Bit"),
    OnDemand("logical", "Logical"),
    OnDemand("conversions", "Conversion Reserved"),
    OnDemand("composites", "Composite"),
    OnDemand("derivatives", "Derivative"),
    OnDemand("atomics", "Atomic"),
    OnDemand("barriers", "Barrier Reserved"),
    OnDemand("groups", "Group"),
    OnDemand("primitives", "Primitive"),
    OnDemand("pipes", "Pipe"),
    OnDemand("image_types", "Image"),
    OnDemand("images", "Image"),
    sampled_images.register,
    OnDemand("rays", "Reserved"),
    OnDemand("cooperative", "Coop QCOM"),
    OnDemand("tensors", "Tensor"),
    graphs.register,
    OnDemand("extended", "ExtInst"),
    debug_positions.register,
    # Memory and interfaces.
    OnDemand("annotations", "Annotation"),
    decorations.register,
    OnDemand("variables", "Variable"),
    resources.register,
    block_layout.register,
    storage_classes.register,
    built_ins.register,
    interfaces.register,
    locations.register,
    OnDemand("memory", "Load Store CopyMemory BufferPointer"),
    access_chains.register,
    OnDemand("cooperative_memory", "Cooperative"),
    logical_pointers.register,
    mesh.register,
]


def _rulebook(register: Register) -> Rulebook:
    rules = Rulebook()
    register(rules)
    return rules


@final
class Rules:
    """Those of several families together."""

    def __init__(self, families: list[Register | OnDemand]) -> None:
        self._families = [family if isinstance(family, OnDemand) else _rulebook(family) for family in families]
        self.module_rules = [rule for one in self._families if isinstance(one, Rulebook) for rule in one.module_rules]
        self._by_opcode: list[list[Rule] | None] = []

    def for_opcode(self, opcode: i64) -> list[Rule]:
        found = self._by_opcode[opcode] if opcode < len(self._by_opcode) else None
        return self._gather(opcode_info(opcode)) if found is None else found

    def _gather(self, info: Opcode) -> list[Rule]:
        found: list[Rule] = []
        for family in self._families:
            if isinstance(family, Rulebook):
                found += family.for_opcode(info.number)
            elif family.may_cover(info):
                found += family.rules().for_opcode(info.number)
        self._by_opcode.extend([None] * (info.number + 1 - len(self._by_opcode)))
        self._by_opcode[info.number] = found
        return found


ALL_RULES: Final = Rules(FAMILIES)
FLOW_RULES: Final = Rules([branches.register, control_flow.register])
