"""What a variable holds, and the families of storage classes."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.grammar.environments import SPIRV_1_4
from spirvane.grammar.operands import UntypedVariableKHR, Variable
from spirvane.ir.code import NO_ID, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import NO_TYPE, Type

VARIABLES: Final = (op.VARIABLE, op.UNTYPED_VARIABLE_KHR)


def is_variable(instruction: Instruction) -> bool:
    return instruction.opcode in (op.VARIABLE, op.UNTYPED_VARIABLE_KHR)


def stored_type(module: Module, variable: Instruction) -> Type:
    """NO_TYPE for an untyped variable that does not say."""
    if variable.opcode != op.UNTYPED_VARIABLE_KHR:
        return module.types.get(variable.type_id).element
    is_stated = len(variable.operands) > UntypedVariableKHR.DATA_TYPE
    return module.types.get(variable.operands[UntypedVariableKHR.DATA_TYPE]) if is_stated else NO_TYPE


def initializer_of(variable: Instruction) -> int:
    at = Variable.INITIALIZER if variable.opcode == op.VARIABLE else UntypedVariableKHR.INITIALIZER
    return variable.operands[at] if at < len(variable.operands) else NO_ID


def is_block(module: Module, declared: Type) -> bool:
    """Whether it is a struct that is decorated Block or BufferBlock."""
    if not declared.is_struct:
        return False
    annotations = module.annotations
    return annotations.has(declared.id, Decoration.BLOCK) or annotations.has(declared.id, Decoration.BUFFER_BLOCK)


def any_member_has(module: Module, struct: Type, decoration: int) -> bool:
    for applied in module.annotations.member_decorations(struct.id):
        if applied.decoration == decoration:
            return True
    return False


def is_storage_buffer(module: Module, storage_class: int, held: Type) -> bool:
    """`held` is a block or an array of them. Before SPIR-V 1.3, a storage buffer was a BufferBlock in Uniform."""
    if storage_class == StorageClass.UNIFORM:
        return module.annotations.has(held.without_arrays().id, Decoration.BUFFER_BLOCK)
    return storage_class == StorageClass.STORAGE_BUFFER


def is_local_class(storage_class: int) -> bool:
    """Whether nothing outside the invocation ever sees such memory."""
    return storage_class in (StorageClass.FUNCTION, StorageClass.PRIVATE)


def is_stage_class(storage_class: int) -> bool:
    return storage_class in (StorageClass.INPUT, StorageClass.OUTPUT)


def is_buffer_class(storage_class: int) -> bool:
    """Whether it is that of a buffer which is bound through a descriptor."""
    return storage_class in (StorageClass.UNIFORM, StorageClass.STORAGE_BUFFER)


def is_descriptor_class(storage_class: int) -> bool:
    return storage_class == StorageClass.UNIFORM_CONSTANT or is_buffer_class(storage_class)


def is_listed_class(module: Module, storage_class: int) -> bool:
    """Whether an entry point lists the module-scope variables of this class that it uses."""
    return module.version >= SPIRV_1_4 or is_stage_class(storage_class)
