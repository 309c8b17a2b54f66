"""Which pointers and images may lead to something that is decorated Coherent or Volatile.

The answer errs towards yes, which can only cost time.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.effects import is_access_chain
from spirvane.analysis.variables import is_local_class, stored_type
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration
from spirvane.grammar.operands import AccessChain, FunctionCall, Load, ReturnValue, Store, UntypedAccessChainKHR
from spirvane.ir.annotations import Applied
from spirvane.ir.code import NO_ID, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type

COHERENT: Final = 1
VOLATILE: Final = 2

_BITS: Final = {Decoration.COHERENT: COHERENT, Decoration.VOLATILE: COHERENT | VOLATILE}
_IN_LOCALS: Final = NO_ID  # Stands for every pointer and image that is kept in a local variable.
_WITH_ELEMENT: Final = (op.PTR_ACCESS_CHAIN, op.IN_BOUNDS_PTR_ACCESS_CHAIN)
_UNTYPED: Final = (op.UNTYPED_ACCESS_CHAIN_KHR, op.UNTYPED_IN_BOUNDS_ACCESS_CHAIN_KHR)
_UNTYPED_WITH_ELEMENT: Final = (op.UNTYPED_PTR_ACCESS_CHAIN_KHR, op.UNTYPED_IN_BOUNDS_PTR_ACCESS_CHAIN_KHR)


@final
class Qualifiers:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._inside: dict[Type, int] = {}  # Those of the members, at any depth.
        self._references: set[Type] = set()  # Pointers, descriptors, and what holds one.
        for declaration in module.globals.instructions():
            if declaration.info.is_type:
                self._add_type(module.types.get(declaration.result_id))
        self._found: dict[int, int] = {}
        self._flows: dict[int, list[int]] = {}
        for instruction in module.instructions():
            self._add_flows(instruction)
            if module.types.get(instruction.type_id) in self._references:
                own = _bits_of(module.annotations.decorations(instruction.result_id))
                self._found[instruction.result_id] = own | self._on_the_way(instruction)
        pending = [value for value, bits in self._found.items() if bits]
        while pending:
            value = pending.pop()
            for later in self._flows.get(value, ()):
                if self._found[value] & ~self._found.get(later, 0):
                    self._found[later] = self._found.get(later, 0) | self._found[value]
                    pending.append(later)

    def of(self, reference: int) -> int:
        """For an access to all that a pointer points to, or to a texel of an image."""
        return self._found.get(reference, 0) | self._inside.get(self._module.type_of(reference).element, 0)

    def _add_type(self, declared: Type) -> None:
        parts = [declared.element] if declared.is_array else declared.members if declared.is_struct else []
        bits = _bits_of(self._module.annotations.member_decorations(declared.id))
        for part in parts:
            bits |= self._inside.get(part, 0)
        self._inside[declared] = bits
        if declared.is_pointer or declared.is_descriptor or any(p.is_pointer or p in self._references for p in parts):
            self._references.add(declared)

    def _flow(self, source: int, target: int) -> None:
        self._flows.setdefault(source, []).append(target)

    def _add_flows(self, instruction: Instruction) -> None:
        module, opcode, operands = self._module, instruction.opcode, instruction.operands
        result = module.types.get(instruction.type_id)
        if opcode == op.FUNCTION_CALL:
            callee, arguments = module.function(operands[FunctionCall.FUNCTION]), operands[FunctionCall.ARGUMENTS :]
            for argument, parameter in zip(arguments, callee.parameters(), strict=True):
                self._flow(argument, parameter.result_id)
            self._flow(callee.id, instruction.result_id)
        elif opcode == op.RETURN_VALUE:
            self._flow(operands[ReturnValue.VALUE], instruction.block.function.id)
        elif opcode == op.STORE:
            self._flow(operands[Store.OBJECT], _IN_LOCALS)
        elif result in self._references:
            if opcode == op.LOAD and is_local_class(module.type_of(operands[Load.POINTER]).storage_class):
                self._flow(_IN_LOCALS, instruction.result_id)
            for operand in instruction.ids():
                self._flow(operand, instruction.result_id)

    def _on_the_way(self, pointer: Instruction) -> int:
        """Those of the members that it passes through, or that it could have, if it takes no steps that name them."""
        module, opcode, operands = self._module, pointer.opcode, pointer.operands
        if is_access_chain(opcode) or opcode in _WITH_ELEMENT:
            part = module.type_of(operands[AccessChain.BASE]).element
            indices = operands[AccessChain.INDEXES + (opcode in _WITH_ELEMENT) :]
        elif opcode in _UNTYPED or opcode in _UNTYPED_WITH_ELEMENT:
            return self._inside.get(module.types.get(operands[UntypedAccessChainKHR.BASE_TYPE]), 0)
        elif opcode == op.UNTYPED_VARIABLE_KHR:
            return self._inside.get(stored_type(module, pointer), 0)
        elif opcode in (op.BITCAST, op.RAW_ACCESS_CHAIN_NV):
            return self._inside.get(module.type_of(operands[AccessChain.BASE]).element, 0)
        else:
            return 0
        bits = 0
        for index in indices:
            member = module.constants.bits(index)
            if part.is_struct:
                bits |= _bits_of(module.annotations.decorations(part.id, member))
            part = part.child(member)
        return bits


def _bits_of(decorations: list[Applied]) -> int:
    return max([_BITS.get(applied.decoration, 0) for applied in decorations], default=0)
