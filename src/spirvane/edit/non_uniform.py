"""Keep NonUniform where Vulkan needs it: on the very operand through which an instruction reaches a resource.

    %p = OpAccessChain %textures %i (NonUniform); %t = OpLoad %p    =>    %t is NonUniform too

A needless decoration can only cost time, and a missing one reads the wrong descriptor.
"""

from __future__ import annotations

from spirvane.analysis.qualifiers import is_non_uniform
from spirvane.analysis.variables import is_variable
from spirvane.edit.annotations import decorate
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.grammar.operands import Decorate
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type


def mark_non_uniform(module: Module, value: Instruction) -> bool:
    """Returns whether that is news. Constants and the addresses of variables are the same for all invocations."""
    is_computed = value.owner is not None and not is_variable(value)
    if not is_computed or is_non_uniform(module, value.result_id):
        return False
    decorate(module, value.result_id, Decoration.NON_UNIFORM, [])
    return True


def spread_non_uniform(module: Module) -> None:
    """Mark each resource, and pointer into one, that is made from something marked. Needs no decoration groups."""
    targets = dict.fromkeys([annotation.operands[Decorate.TARGET] for annotation in module.decorations.instructions()])
    pending = [target for target in targets if is_non_uniform(module, target)]
    for value in pending:
        for user in module.users(value):
            if _reaches_resource(module.types.get(user.type_id)) and mark_non_uniform(module, user):
                pending.append(user.result_id)


def _reaches_resource(result: Type) -> bool:
    return result.without_arrays().is_descriptor or result.storage_class in (
        StorageClass.UNIFORM_CONSTANT, StorageClass.UNIFORM, StorageClass.STORAGE_BUFFER, StorageClass.IMAGE,
    )  # fmt: skip
