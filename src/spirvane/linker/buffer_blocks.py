"""From SPIR-V 1.4, a storage buffer is a Block in StorageBuffer, and not a BufferBlock in Uniform.

A pointer to a whole buffer shows that in its type. A pointer to a part may share its type with those into
uniform buffers, so it is followed from its variable through access chains, copies, choices and calls.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.calls import calls_to
from spirvane.edit.annotations import copy_decorations
from spirvane.errors import Unsupported
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.grammar.operands import Decorate, FunctionCall, OpFunction, TypePointer, Variable
from spirvane.ir.code import NO_ID, TYPE_OPERAND, Function, Instruction
from spirvane.ir.module import Module

_DERIVING: Final = (
    op.ACCESS_CHAIN, op.IN_BOUNDS_ACCESS_CHAIN, op.PTR_ACCESS_CHAIN, op.IN_BOUNDS_PTR_ACCESS_CHAIN, op.COPY_OBJECT,
    op.PHI, op.SELECT,
)  # fmt: skip
_KEEPING: Final = (op.STORE, op.COMPOSITE_CONSTRUCT, op.COMPOSITE_INSERT)


def replace_buffer_blocks(module: Module) -> None:
    blocks: set[int] = set()  # With the arrays of them.
    for decoration in module.decorations.instructions():
        if decoration.opcode == op.DECORATE and decoration.operands[Decorate.DECORATION] == Decoration.BUFFER_BLOCK:
            blocks.add(decoration.operands[Decorate.TARGET])
            module.set_operand(decoration, Decorate.DECORATION, Decoration.BLOCK)
    wholes: list[Instruction] = []
    for declaration in module.globals.instructions():
        declared = module.types.get(declaration.result_id)
        if declared.is_array and declared.element.id in blocks:
            blocks.add(declared.id)
        elif declared.storage_class == StorageClass.UNIFORM and declared.element.id in blocks:
            module.set_operand(declaration, TypePointer.STORAGE_CLASS, StorageClass.STORAGE_BUFFER)
            wholes += [user for user in module.users(declared.id) if user.type_id == declared.id]
    for whole in wholes:
        if whole.opcode == op.VARIABLE:
            module.set_operand(whole, Variable.STORAGE_CLASS, StorageClass.STORAGE_BUFFER)
    _Parts(module).follow([whole for whole in wholes if whole.opcode != op.FUNCTION])


@final
class _Parts:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._twins: dict[int, int] = {}  # For a pointer type in Uniform, that in StorageBuffer.
        self._moved: list[Instruction] = []
        self._parameters = {function.id: function.parameters() for function in module.functions()}

    def follow(self, wholes: list[Instruction]) -> None:
        module = self._module
        self._moved = wholes.copy()
        for pointer in self._moved:  # The list grows meanwhile.
            for use in module.uses(pointer.result_id):
                self._pass_on(pointer, use.user, use.index)
        changed: dict[Function, None] = {}
        for pointer in self._moved[len(wholes) :]:
            self._check_sources(pointer)
            if pointer.opcode in (op.FUNCTION, op.FUNCTION_PARAMETER) and pointer.owner is not None:
                changed[pointer.owner] = None
        for function in changed:
            self._change_signature(function)

    def _pass_on(self, pointer: Instruction, user: Instruction, index: int) -> None:
        """A function stands for the pointer that it returns."""
        if user.opcode in _DERIVING or (user.opcode == op.FUNCTION_CALL and index == FunctionCall.FUNCTION):
            self._move(user)
        elif user.opcode == op.FUNCTION_CALL:
            self._move(self._parameters[user.operands[FunctionCall.FUNCTION]][index - FunctionCall.ARGUMENTS])
        elif user.opcode == op.RETURN_VALUE:
            self._move(user.block.function.definition)
        elif user.opcode in _KEEPING and (index or user.opcode != op.STORE) and pointer.type_id in self._twins:
            raise self._refusal(pointer, "is kept in a variable or a composite")

    def _move(self, pointer: Instruction) -> None:
        module, old = self._module, self._module.types.get(pointer.type_id)
        if old.storage_class == StorageClass.UNIFORM:
            if old.id not in self._twins:
                twin = module.create(op.TYPE_POINTER, NO_ID, [StorageClass.STORAGE_BUFFER, old.element.id])
                module.insert_after(old.definition, twin)
                copy_decorations(module, old.id, twin.result_id)
                self._twins[old.id] = self._twins[twin.result_id] = twin.result_id
            module.set_operand(pointer, TYPE_OPERAND, self._twins[old.id])
            self._moved.append(pointer)

    def _check_sources(self, pointer: Instruction) -> None:
        if pointer.opcode in _DERIVING:
            self._require_moved(pointer, pointer.ids())

    def _change_signature(self, function: Function) -> None:
        module = self._module
        result, parameters = module.type_of(function.id), self._parameters[function.id]
        for call in calls_to(module, function):
            for parameter, argument in zip(parameters, call.operands[FunctionCall.ARGUMENTS :], strict=True):
                if parameter.type_id in self._twins:
                    self._require_moved(parameter, [argument])
        for block in function.blocks() if result.id in self._twins else []:
            if block.terminator.opcode == op.RETURN_VALUE:
                self._require_moved(function.definition, block.terminator.operands)
        signature = module.types.function(result, [module.types.get(parameter.type_id) for parameter in parameters])
        module.set_operand(function.definition, OpFunction.FUNCTION_TYPE, signature.id)

    def _require_moved(self, pointer: Instruction, sources: list[int]) -> None:
        if any(self._module.type_of(source).storage_class == StorageClass.UNIFORM for source in sources):
            raise self._refusal(pointer, "may also point elsewhere in Uniform")

    def _refusal(self, pointer: Instruction, problem: str) -> Unsupported:
        name, owner = self._module.annotations.name, pointer.owner
        place = name(pointer.result_id) or pointer.info.name
        place += "" if owner is None or not name(owner.id) else f" in function {name(owner.id)!r}"
        feature = f"upgrading a pointer into a BufferBlock that {problem}"
        return Unsupported(feature, place, "run opt --legalize-hlsl on that input, or compile it for SPIR-V 1.4")
