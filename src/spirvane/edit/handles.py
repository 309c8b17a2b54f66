"""Put each image, sampler and sampled image in the block that uses it, as drivers require.

    %a: %t = OpLoad %texture ...    %b: OpImageFetch %t    =>    %b: %u = OpLoad %texture; OpImageFetch %u

Passes move and merge these like any other value, and leave it to this to set them right.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.effects import is_pure
from spirvane.edit.builder import Builder
from spirvane.edit.values import replace_use
from spirvane.grammar import op
from spirvane.ir.code import Function, Instruction
from spirvane.ir.module import Module

_LONGEST_DERIVATION: Final = 16  # Of one handle from others. Copying any length to each block would be quadratic.


def recompute_before(module: Module, anchor: Instruction, original: Instruction) -> Instruction:
    copy = Builder.before(module, anchor).copy(original, {})
    copy.location = original.location
    return copy


def localize_handles(module: Module, functions: set[Function]) -> None:
    handles = [
        handle
        for declaration in module.globals.instructions()
        if declaration.opcode in (op.TYPE_IMAGE, op.TYPE_SAMPLER, op.TYPE_SAMPLED_IMAGE)
        for handle in module.users(declaration.result_id)
        if handle.in_block and handle.block.function in functions and _can_recompute(module, handle)
    ]
    localizer = _Localizer(module, set(handles))
    for handle in handles:
        for use in module.uses(handle.result_id):
            user = use.user
            if not user.in_block or module.extended_set(user).is_debug_info:
                continue
            if handle.opcode == op.SAMPLED_IMAGE and user.info.category != "Image" and user.opcode != op.COPY_OBJECT:
                assert handle.next is not None  # Anything else may only take a copy of it.
                copy = Builder.before(module, handle.next).like(op.COPY_OBJECT, [handle.result_id])
                replace_use(module, user, use.index, copy)
            elif user.opcode != op.PHI:
                localizer.bring(user, use.index)
    localizer.erase_leftovers()


def _can_recompute(module: Module, handle: Instruction) -> bool:
    """A load from a local variable, which only HLSL that is not yet legal has, might see a later store."""
    return is_pure(module, handle)


@final
class _Localizer:
    def __init__(self, module: Module, movable: set[Instruction]) -> None:
        self._module = module
        self._movable = movable
        self._copies: dict[tuple[int, int], Instruction] = {}  # By label and original.
        self._originals: list[Instruction] = []

    def bring(self, user: Instruction, index: int) -> None:
        """Make an operand name a copy in the user's block, and so for the operands of that copy."""
        module, block = self._module, user.block
        pending = [(user, index, _LONGEST_DERIVATION)]
        while pending:
            user, index, depth = pending.pop()
            original = module.definition(user.operands[index])
            is_needed = depth > 0 or original.opcode == op.SAMPLED_IMAGE
            if original not in self._movable or original.parent is block or not is_needed:
                continue
            copy = self._copies.get((block.id, original.result_id))
            if copy is None or not block.precedes(copy, user):
                anchor = block.body_end if user.info.is_terminator else user
                copy = self._copies[block.id, original.result_id] = recompute_before(module, anchor, original)
                self._originals.append(original)
                pending += [(copy, at, depth - 1) for at in range(len(copy.operands)) if copy.is_id(at)]
            replace_use(module, user, index, copy.result_id)

    def erase_leftovers(self) -> None:
        """Only handles can become unused, since their copies go on using all else."""
        module = self._module
        while self._originals:
            original = self._originals.pop()
            if original.is_placed and not module.use_count(original.result_id):
                self._originals += [module.definition(operand) for operand in original.ids()]
                module.erase(original)
