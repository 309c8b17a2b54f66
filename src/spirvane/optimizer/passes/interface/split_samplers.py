"""Replace each combined image and sampler, variable or parameter, with an image and a sampler.

    %both = OpLoad %sampled %variable    =>    two loads, and an OpSampledImage just before each use

Both new variables keep the binding of the old one; --resolve-binding-conflicts moves them apart.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.calls import calls_to
from spirvane.analysis.debug import is_debug
from spirvane.edit.annotations import add_name, copy_decorations
from spirvane.edit.builder import Builder
from spirvane.edit.cloning import clone
from spirvane.edit.debug import erase_all
from spirvane.edit.declarations import replace_in_interfaces
from spirvane.edit.values import replace_value
from spirvane.errors import Unsupported
from spirvane.grammar import op
from spirvane.grammar.operands import FunctionCall, OpFunction
from spirvane.ir.code import Function, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type

# Each of these does to an image and to a sampler what it does to their combination.
_DUPLICATED: Final = (
    op.VARIABLE, op.FUNCTION_PARAMETER, op.LOAD, op.STORE, op.ACCESS_CHAIN, op.IN_BOUNDS_ACCESS_CHAIN,
    op.COPY_OBJECT, op.COPY_MEMORY, op.COMPOSITE_EXTRACT, op.COMPOSITE_CONSTRUCT, op.PHI, op.SELECT,
)  # fmt: skip
_SUFFIXES: Final = ["_image", "_sampler"]


def split_combined_samplers(module: Module) -> bool:
    # Shortcut: nothing to split.
    if all(declaration.opcode != op.TYPE_SAMPLED_IMAGE for declaration in module.globals.instructions()):
        return False
    return _SamplerSplitter(module).run()


@final
class _SamplerSplitter:
    def __init__(self, module: Module) -> None:
        self.module = module
        self._combined: dict[int, Type] = {}  # Sampled image types, and arrays of and pointers to them.
        self._halves: dict[int, list[int]] = {}  # The image and the sampler, for values and for types.
        for declaration in module.globals.instructions():
            declared = module.types.get(declaration.result_id)
            is_wrapper = (declared.is_array or declared.is_pointer) and declared.element.id in self._combined
            if declared.opcode == op.TYPE_SAMPLED_IMAGE or is_wrapper:
                self._combined[declared.id] = declared

    def run(self) -> bool:
        module = self.module
        duplicated = self._find_duplicated()
        for original in duplicated:
            if original.result_id:
                self._halves[original.result_id] = [module.fresh_id(), module.fresh_id()]
        for original in duplicated:
            self._duplicate(original)
        replace_in_interfaces(module, self._halves)
        for original in duplicated:
            for user in module.users(original.result_id):
                # Implied: adapting one user erases no other, so each has `user.is_placed`.
                if user not in duplicated and user.is_placed and not is_debug(module, user):
                    self._adapt(user, original)
        functions = [
            one for one in module.functions() if any(parameter in duplicated for parameter in one.parameters())
        ]
        for function in functions:
            self._expand_calls(function)
        erase_all(module, list(duplicated))
        for function in functions:
            self._retype(function)
        return bool(duplicated)

    def _find_duplicated(self) -> dict[Instruction, None]:
        module = self.module
        pending = [
            instruction
            for instruction in module.instructions()
            if instruction.opcode in (op.VARIABLE, op.FUNCTION_PARAMETER) and instruction.type_id in self._combined
        ]
        found = dict.fromkeys(pending)
        for value in pending:
            for user in module.users(value.result_id):
                if user.opcode in _DUPLICATED and user not in found:
                    found[user] = None
                    pending.append(user)
        return found

    def _type_halves(self, combined: int) -> list[int]:
        types = self.module.types
        wrappers = [self._combined[combined]]
        while wrappers[-1].opcode != op.TYPE_SAMPLED_IMAGE:
            wrappers.append(wrappers[-1].element)
        halves = [wrappers.pop().element.id, types.declare(op.TYPE_SAMPLER, []).id]
        for wrapper in reversed(wrappers):
            copies = [clone(wrapper.definition, {wrapper.element.id: half}) for half in halves]
            halves = [types.declare(copy.opcode, copy.operands).id for copy in copies]
        return halves

    def _value_halves(self, value: int, user: Instruction) -> list[int]:
        source = self.module.definition(value)
        if source.opcode == op.SAMPLED_IMAGE:
            return source.operands
        if value not in self._halves:
            raise _refusal(user, f"%{value} comes from {source.info.name}")
        return self._halves[value]

    def _duplicate(self, original: Instruction) -> None:
        module = self.module
        if original.type_id and original.type_id not in self._combined:
            raise _refusal(original, "it is part of a struct")
        pairs = {one: self._value_halves(one, original) for one in original.ids() if self._is_combined(one)}
        if original.result_id:
            pairs[original.type_id] = self._type_halves(original.type_id)
            pairs[original.result_id] = self._halves[original.result_id]
        name = module.annotations.name(original.result_id)
        for side, suffix in enumerate(_SUFFIXES):
            copy = clone(original, {old: halves[side] for old, halves in pairs.items()})
            if original.parent is module.globals:
                module.append(module.globals, copy)
            else:
                module.insert_before(original, copy)
            copy_decorations(module, original.result_id, copy.result_id)
            if name:
                add_name(module, copy.result_id, name + suffix)

    def _is_combined(self, value: int) -> bool:
        return self.module.definition(value).type_id in self._combined

    def _adapt(self, user: Instruction, original: Instruction) -> None:
        module, combined = self.module, self._combined[original.type_id]
        halves = self._halves[original.result_id]
        if user.opcode == op.IMAGE:
            replace_value(module, user, halves[0])
        elif user.opcode != op.FUNCTION_CALL:
            # Implied: with `combined.opcode` that of a pointer or an array, the user is no image instruction.
            if combined.opcode != op.TYPE_SAMPLED_IMAGE or user.info.category != "Image":
                raise _refusal(user, f"it uses %{original.result_id}")
            joined = Builder.before(module, user).value(op.SAMPLED_IMAGE, combined, halves.copy())
            copy_decorations(module, original.result_id, joined)
            module.set_operands(user, clone(user, {original.result_id: joined}).operands)

    def _expand_calls(self, function: Function) -> None:
        for call in calls_to(self.module, function):
            operands = [function.id]
            for argument in call.operands[FunctionCall.ARGUMENTS :]:
                operands += self._value_halves(argument, call) if self._is_combined(argument) else [argument]
            self.module.set_operands(call, operands)

    def _retype(self, function: Function) -> None:
        types = self.module.types
        parameters = [types.get(parameter.type_id) for parameter in function.parameters()]
        signature = types.function(types.get(function.definition.type_id), parameters)
        self.module.set_operand(function.definition, OpFunction.FUNCTION_TYPE, signature.id)


def _refusal(instruction: Instruction, reason: str) -> Unsupported:
    return Unsupported(
        "splitting a combined image and sampler that is passed around as data",
        f"{instruction.info.name}: {reason}",
        "run --legalize-hlsl first",
    )
