"""Access memory through a number that may point to several places, by a function that tries each."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, Protocol

from spirvane.edit.annotations import add_name
from spirvane.edit.builder import Builder
from spirvane.edit.cloning import clone
from spirvane.edit.functions import add_function
from spirvane.errors import Unsupported
from spirvane.grammar import op
from spirvane.grammar.enums import SelectionControl
from spirvane.ir.code import NO_ID, Instruction
from spirvane.ir.module import Module
from spirvane.wgsl.pointers.chains import Chain, number_type

_MOST_TARGETS: Final = 256


class Target(Protocol):
    def holds(self, builder: Builder, chain: Chain) -> int: ...

    def access(self, builder: Builder, user: Instruction, at: int, chain: Chain) -> int: ...


class Dispatcher:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._functions: dict[object, int] = {}

    def replace(self, user: Instruction, at: int, chain: Chain, targets: Sequence[Target]) -> None:
        """The user's operand `at` is the chain. Equal accesses with the same list of targets share a function."""
        module, builder = self._module, Builder.before(self._module, user)
        if len(targets) > _MOST_TARGETS:
            place = f"the limit is {_MOST_TARGETS}"
            raise Unsupported("a pointer that may point to this many places", place, "choose by index in the source")
        if len(targets) > 1:
            value = self._call(builder, user, at, chain, targets)
        else:
            value = targets[0].access(builder, user, at, chain) if targets else NO_ID  # With none it can only be null.
        if user.result_id:
            module.rewrite(user, op.COPY_OBJECT if value else op.UNDEF, [value] if value else [])
        else:
            module.erase(user)

    def _call(self, builder: Builder, user: Instruction, at: int, chain: Chain, targets: Sequence[Target]) -> int:
        module = self._module
        others = [value for value in user.ids() if value != user.operands[at]]
        passed = [value for value in [*chain.indices, *others] if module.definition(value).owner is not None]
        slots = {value: slot for slot, value in enumerate(dict.fromkeys(passed))}

        def shape(word: int) -> object:
            return (slots[word], module.type_of(word)) if word in slots else word

        operands = [
            shape(word) if user.is_id(index) else word for index, word in enumerate(user.operands) if index != at
        ]
        key = (user.opcode, user.type_id, id(targets), chain.start, tuple(map(shape, chain.indices)), *operands)
        if key not in self._functions:
            self._functions[key] = self._define(user, at, chain, targets, list(slots))
        return builder.call(self._functions[key], [chain.base, *slots])

    def _define(self, user: Instruction, at: int, chain: Chain, targets: Sequence[Target], passed: list[int]) -> int:
        module = self._module
        result = module.types.get(user.type_id) if user.type_id else module.types.void()
        function = add_function(module, result, [number_type(module), *(module.type_of(value) for value in passed)])
        add_name(module, function.id, f"{user.info.name[2].lower()}{user.info.name[3:]}_through")
        number, *parameters = (parameter.result_id for parameter in function.parameters())
        add_name(module, number, "pointer")
        renamed = dict(zip(passed, parameters, strict=True))
        user = clone(user, renamed)
        chain = Chain(number, chain.start, tuple(renamed.get(index, index) for index in chain.indices))
        rest = module.add_block(function, None)
        for target in targets:
            builder = Builder(module, rest)
            if target is not targets[-1]:
                condition, arm = target.holds(builder, chain), module.add_block(function, rest)
                rest = module.add_block(function, arm)
                builder.statement(op.SELECTION_MERGE, [rest.id, SelectionControl.NONE])
                builder.statement(op.BRANCH_CONDITIONAL, [condition, arm.id, rest.id])
                builder.block = arm
            value = target.access(builder, user, at, chain)
            builder.statement(op.RETURN_VALUE if value else op.RETURN, [value] if value else [])
        return function.id
