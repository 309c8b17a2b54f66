"""How a resource is reached: the steps from a descriptor's variable to the operand that an instruction takes.

    %p = OpAccessChain %maps %i; %t = OpLoad %p; %s = OpSampledImage %t %sampler

Descriptors do not change while a shader runs, so these steps may be taken again anywhere that they dominate.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, final

from spirvane.analysis.effects import is_access_chain
from spirvane.analysis.pointers import derives_pointer, is_logical_pointer
from spirvane.edit.builder import Builder
from spirvane.edit.pointers import retype
from spirvane.grammar import op
from spirvane.grammar.operands import AccessChain, CompositeExtract, CopyObject, Load
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.optimizer.legality import refuse

NEVER_ASSIGNED: Final = "a resource variable that is used and never assigned"
_MOST_STEPS: Final = 64
_STEPS: Final = (
    op.ACCESS_CHAIN, op.IN_BOUNDS_ACCESS_CHAIN, op.UNTYPED_ACCESS_CHAIN_KHR, op.LOAD, op.COPY_OBJECT,
    op.COMPOSITE_EXTRACT, op.SAMPLED_IMAGE, op.IMAGE, op.IMAGE_TEXEL_POINTER,
)  # fmt: skip


def is_opaque(of_type: Type) -> bool:
    """A tensor is data in a graph."""
    return of_type.is_descriptor and of_type.opcode != op.TYPE_TENSOR_ARM


def parts_of(whole: Type) -> list[Type]:
    return [whole.element] if whole.is_array else whole.members if whole.is_struct else []


@final
class References:
    """The types whose values are not data: opaque types, logical pointers, runtime arrays, and what holds one."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self.types: dict[Type, None] = {}  # Parts come before wholes.
        for declaration in module.globals.instructions():
            declared = module.types.get(declaration.result_id)
            is_leaf = is_opaque(declared) or declared.opcode == op.TYPE_RUNTIME_ARRAY
            if is_leaf or is_logical_pointer(declared) or any(part in self.types for part in parts_of(declared)):
                self.types[declared] = None

    def is_step(self, instruction: Instruction) -> bool:
        """Whether it only makes one reference of others."""
        result = self._module.types.get(instruction.type_id)
        is_reference = result in self.types or is_logical_pointer(result)
        return is_reference and instruction.opcode in _STEPS


def steps_to(module: Module, user: Instruction, values: list[int], follows: Callable[[Instruction], bool]) -> list[int]:
    """The values and what they are made of, as far back as `follows` is true. Operands come before their users."""
    found: dict[int, None] = {}
    pending = [value for value in values if follows(module.definition(value))]
    while pending:
        operands = module.definition(pending[-1]).ids()
        missing = [operand for operand in operands if operand not in found and follows(module.definition(operand))]
        if missing:
            pending.append(missing[0])
        else:
            found[pending.pop()] = None
        if len(pending) + len(found) > _MOST_STEPS + len(values):
            raise refuse(module, user, f"a resource that takes more than {_MOST_STEPS} steps to reach")
    return list(found)


def repeat(builder: Builder, step: Instruction, renamed: dict[int, int]) -> Instruction:
    """A copy with its operands renamed, whose result `renamed` gains. It reads no descriptors that it does not use."""
    module = builder.module
    copy = builder.copy(step, renamed)
    copy.location = step.location
    if needs_pointer(copy.opcode) or copy.opcode == op.COMPOSITE_EXTRACT:
        reach_through_load(module, copy)
    if derives_pointer(copy.opcode):
        retype(module, copy)
    return copy


def needs_pointer(opcode: int) -> bool:
    """Whether the first operand points to a resource, as opposed to a variable that the resource was copied to."""
    return is_access_chain(opcode) or opcode in (op.IMAGE_TEXEL_POINTER, op.ARRAY_LENGTH)


def reach_through_load(module: Module, user: Instruction) -> None:
    """Make it start from the pointer that its first operand was loaded through."""
    load = module.definition(user.operands[CompositeExtract.COMPOSITE])
    while load.opcode == op.COPY_OBJECT:
        load = module.definition(load.operands[CopyObject.OPERAND])
    if load.opcode != op.LOAD:
        return
    if user.opcode == op.COMPOSITE_EXTRACT:
        indices = [module.constants.uint(index) for index in user.operands[CompositeExtract.INDEXES :]]
        module.rewrite(user, op.LOAD, [Builder.before(module, user).access_chain(load.operands[Load.POINTER], indices)])
    else:
        module.set_operand(user, AccessChain.BASE, load.operands[Load.POINTER])


def path_from_root(module: Module, pointer: int) -> tuple[Instruction, list[int]]:
    """What a pointer derives from, and all the indices that lead from there to it."""
    source = module.definition(pointer)
    chains: list[list[int]] = []
    while derives_pointer(source.opcode) and len(chains) < _MOST_STEPS:
        chains.append(source.operands[AccessChain.INDEXES :])
        source = module.definition(source.operands[AccessChain.BASE])
    return source, [index for chain in reversed(chains) for index in chain]
