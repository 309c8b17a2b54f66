"""Find which pointers must become numbers, and which variables each may point into.

Pointers that flow into one another are a family. WGSL can express one that has only variables, access chains and
parameters, and such a family stays as it is.
"""

from __future__ import annotations

from typing import Final

from spirvane.analysis.variables import is_block, is_variable, stored_type
from spirvane.grammar import op
from spirvane.grammar.enums import StorageClass
from spirvane.grammar.operands import FunctionCall, Store, Variable
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type

PLAIN_CHAINS: Final = (op.ACCESS_CHAIN, op.IN_BOUNDS_ACCESS_CHAIN, op.COPY_OBJECT)
ELEMENT_CHAINS: Final = (
    op.PTR_ACCESS_CHAIN, op.IN_BOUNDS_PTR_ACCESS_CHAIN, op.UNTYPED_PTR_ACCESS_CHAIN_KHR,
    op.UNTYPED_IN_BOUNDS_PTR_ACCESS_CHAIN_KHR,
)  # fmt: skip
UNTYPED_CHAINS: Final = (op.UNTYPED_ACCESS_CHAIN_KHR, op.UNTYPED_IN_BOUNDS_ACCESS_CHAIN_KHR, *ELEMENT_CHAINS[2:])
CHAINS: Final = (*PLAIN_CHAINS, *ELEMENT_CHAINS, *UNTYPED_CHAINS)
COMPARISONS: Final = (op.PTR_EQUAL, op.PTR_NOT_EQUAL, op.PTR_DIFF)
_EXPRESSIBLE: Final = (op.VARIABLE, op.FUNCTION_PARAMETER, *PLAIN_CHAINS)
_CHOICES: Final = (op.SELECT, op.PHI, op.BITCAST)
_CONTAINERS: Final = (op.COMPOSITE_CONSTRUCT, op.COMPOSITE_CONSTRUCT_REPLICATE_EXT, op.COMPOSITE_INSERT)
_USES_OF_VALUES: Final = (
    *_CHOICES, *_CONTAINERS, *COMPARISONS, op.FUNCTION_CALL, op.RETURN_VALUE, op.VARIABLE, op.CONVERT_PTR_TO_U,
)  # fmt: skip
_MEMORIES: Final = (
    StorageClass.STORAGE_BUFFER,
    StorageClass.UNIFORM,
    StorageClass.PUSH_CONSTANT,
    StorageClass.WORKGROUP,
)


def is_address(of_type: Type) -> bool:
    return of_type.storage_class == StorageClass.PHYSICAL_STORAGE_BUFFER


def can_vary(of_type: Type) -> bool:
    """Whether it is a logical pointer that can be numbered."""
    return of_type.storage_class in _MEMORIES


def is_shared_block(module: Module, instruction: Instruction) -> bool:
    """Whether it is a block in workgroup memory. All of those have the same bytes."""
    is_shared = module.types.get(instruction.type_id).storage_class == StorageClass.WORKGROUP
    return is_shared and is_variable(instruction) and is_block(module, stored_type(module, instruction))


def uses_value(instruction: Instruction, index: int) -> bool:
    """Whether an operand is wanted for itself, and not for the memory that it points to."""
    return index == Store.OBJECT if instruction.opcode == op.STORE else instruction.opcode in _USES_OF_VALUES


class Family:
    def __init__(self) -> None:
        self.variables: list[int] = []
        self.is_untyped = False  # Whether its memory may be seen as several types.


def find_families(module: Module) -> dict[int, Family]:
    """By pointer, for those that must be numbered. A function stands for its result."""
    links: dict[int, list[int]] = {}  # All that memory holds is linked to the negated storage class.
    varying: list[int] = []
    for instruction in module.instructions():
        result = instruction.result_id if instruction.type_id and can_vary(module.type_of(instruction.result_id)) else 0
        if result and (instruction.opcode not in _EXPRESSIBLE or _is_untyped(module, instruction)):
            varying.append(result)
        for one, other in _flows(module, instruction, result):
            links.setdefault(one, []).append(other)
            links.setdefault(other, []).append(one)
            varying += [one] if other < 0 or other == one else []
    families: dict[int, Family] = {}
    for start in varying:
        family, pending = Family(), [start]
        while pending:
            pointer = pending.pop()
            if pointer not in families:
                families[pointer] = family
                pending += links.get(pointer, [])
                if pointer > 0:
                    family.is_untyped |= _is_untyped(module, module.definition(pointer))
                    family.variables += [pointer] if is_variable(module.definition(pointer)) else []
        family.variables.sort()
    return families


def _is_untyped(module: Module, pointer: Instruction) -> bool:
    return module.types.get(pointer.type_id).opcode == op.TYPE_UNTYPED_POINTER_KHR or is_shared_block(module, pointer)


def _flows(module: Module, instruction: Instruction, result: int) -> list[tuple[int, int]]:
    """Pairs of one family. A pointer that is compared is paired with itself."""
    opcode, operands = instruction.opcode, instruction.operands
    if opcode == op.VARIABLE:
        operands = operands[Variable.INITIALIZER :]
    elif opcode == op.STORE:
        operands = [operands[Store.OBJECT]]
    elif opcode in (op.LOAD, op.COMPOSITE_EXTRACT):
        operands = [result] if result else []
    elif opcode in CHAINS or opcode in _USES_OF_VALUES:
        operands = instruction.ids()
    else:
        return []
    if opcode == op.FUNCTION_CALL:
        callee = module.function(operands[FunctionCall.FUNCTION])
        pairs = zip(
            [result, *operands[FunctionCall.ARGUMENTS :]], [callee.definition, *callee.parameters()], strict=True
        )
        return [(value, inner.result_id) for value, inner in pairs if value and can_vary(module.type_of(value))]
    pointers = [value for value in operands if can_vary(module.type_of(value))]
    if opcode in CHAINS or opcode in _CHOICES:
        return [(pointer, result or pointer) for pointer in pointers]
    if opcode == op.RETURN_VALUE:
        return [(pointer, instruction.block.function.id) for pointer in pointers]
    return [(each, each if opcode in COMPARISONS else -module.type_of(each).storage_class) for each in pointers]
