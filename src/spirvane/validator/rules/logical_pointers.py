"""Pointers without addresses: what may make or take one, and the limits on variable pointers."""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.variables import is_variable, stored_type
from spirvane.grammar import op
from spirvane.grammar.enums import Capability, StorageClass
from spirvane.grammar.lookup import opcode_table
from spirvane.grammar.operands import AccessChain, Load, ReturnValue, Select, Store, UntypedAccessChainKHR, Variable
from spirvane.ir.code import NO_INSTRUCTION, Instruction
from spirvane.ir.types import NO_TYPE, Type
from spirvane.validator.checker import Checker
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.access_chains import is_block_array
from spirvane.validator.rules.pointers import (
    ELEMENT_CHAINS,
    VARIABLE_POINTER_NEEDS,
    base_index,
    initializer,
    is_logical,
    may_vary,
    origin,
)

# Their result is a variable pointer, as is whatever derives from it.
_VARYING: Final = (
    op.SELECT, op.PHI, op.FUNCTION_CALL, op.LOAD, op.CONSTANT_NULL, op.PTR_ACCESS_CHAIN,
    op.UNTYPED_PTR_ACCESS_CHAIN_KHR,
)  # fmt: skip

# They neither take nor make a logical pointer. Other operations refuse one by their types.
WITHOUT_POINTERS: Final = opcode_table({1: [
    op.COMPOSITE_CONSTRUCT, op.COMPOSITE_CONSTRUCT_REPLICATE_EXT, op.COMPOSITE_EXTRACT, op.COMPOSITE_INSERT,
    op.CONSTANT_COMPOSITE, op.SPEC_CONSTANT_COMPOSITE, op.CONSTANT_COMPOSITE_REPLICATE_EXT,
    op.SPEC_CONSTANT_COMPOSITE_REPLICATE_EXT, op.SPEC_CONSTANT_OP, op.BITCAST, op.CONVERT_PTR_TO_U,
    op.CONVERT_U_TO_PTR, op.IN_BOUNDS_PTR_ACCESS_CHAIN, op.UNTYPED_IN_BOUNDS_PTR_ACCESS_CHAIN_KHR,
    op.PTR_CAST_TO_GENERIC, op.GENERIC_CAST_TO_PTR, op.GENERIC_CAST_TO_PTR_EXPLICIT, op.GENERIC_PTR_MEM_SEMANTICS,
    op.SIZE_OF, op.LIFETIME_START, op.LIFETIME_STOP, op.GROUP_ASYNC_COPY, op.GROUP_WAIT_EVENTS, op.FREEZE_KHR,
    op.POISON_KHR,
]})  # fmt: skip


def register(rules: Rulebook) -> None:
    rules.on_module(check_logical_pointers)


def check_logical_pointers(cx: Checker) -> None:
    if cx.options.relax_logical_pointer:
        return
    guilty = {fault.instruction for fault in cx.faults}
    varying = []
    for instruction in cx.pointer_handlers:
        opcode = instruction.opcode
        if WITHOUT_POINTERS[opcode]:
            if instruction not in guilty:
                _check_no_pointers(cx, instruction)
        elif is_logical(cx, cx.result_type(instruction)):
            result = cx.result_type(instruction)
            if (opcode not in _VARYING and opcode != op.FUNCTION) or instruction in guilty:
                continue
            if not may_vary(cx, result.storage_class):
                cx.error(
                    "pointer", instruction, f"{instruction.info.name} cannot give {result}: {VARIABLE_POINTER_NEEDS}"
                )
            elif opcode != op.FUNCTION:
                varying.append(instruction)
    if varying and not cx.faults:
        _VariablePointers(cx).check(varying)


def _check_no_pointers(cx: Checker, instruction: Instruction) -> None:
    if is_logical(cx, cx.result_type(instruction)):
        cx.error("pointer", instruction, f"{instruction.info.name} cannot give a logical pointer")
        return
    for index in range(len(instruction.operands)):
        if instruction.is_id(index) and is_logical(cx, cx.operand_type(instruction, index)):
            operand = instruction.operands[index]
            cx.error("pointer", instruction, f"{instruction.info.name} cannot take %{operand}, a logical pointer")
            return


@final
class _VariablePointers:
    """Follows pointers forwards: through chains, copies, choices, calls, returns and local memory."""

    def __init__(self, cx: Checker) -> None:
        self._cx = cx
        self._flows: dict[Instruction, list[Instruction]] = {}
        self._contents: dict[Instruction, Instruction] = {}
        self._pointers = [one for one in cx.instructions if one.type_id and is_logical(cx, cx.result_type(one))]
        for pointer in self._pointers:
            for source in self._sources(pointer):
                self._flows.setdefault(source, []).append(pointer)

    def check(self, varying: list[Instruction]) -> None:
        cx = self._cx
        in_matrices = self._reach([pointer for pointer in self._pointers if self._enters_matrix(pointer)])
        pointees = self._unfit_pointees()
        reported: set[Instruction] = set()
        for pointer in self._reach(varying):
            pointee = pointees.get(pointer, NO_TYPE)
            if pointer in reported:
                continue
            if is_block_array(cx, pointee):
                problem = "an array of blocks"
            elif pointee is not NO_TYPE:
                problem = "a matrix, or what holds one"
            elif pointer in in_matrices:
                problem = "a column of a matrix, or a part of one"
            else:
                self._check_users(pointer)
                continue
            cx.error("pointer", pointer, f"a variable pointer cannot point to {problem}")
            reported.update(self._reach([pointer], reported))
        if not cx.has_capability(Capability.VARIABLE_POINTERS):
            self._check_one_buffer(varying)

    def _is_unfit(self, pointee: Type) -> bool:
        return self._cx.contains(pointee, op.TYPE_MATRIX) or is_block_array(self._cx, pointee)

    def _unfit_pointees(self) -> dict[Instruction, Type]:
        """An untyped pointer points to whatever the pointers that it was chosen from do."""
        found = {
            pointer: self._pointee(pointer) for pointer in self._pointers if self._is_unfit(self._pointee(pointer))
        }
        pending = list(found)
        for pointer in pending:
            for follower in self._flows.get(pointer, []):
                if follower not in found and (base_index(follower) < 0 or follower.opcode == op.COPY_OBJECT):
                    found[follower] = found[pointer]
                    pending.append(follower)
        return found

    def _check_users(self, pointer: Instruction) -> None:
        cx = self._cx
        for user in cx.users(pointer.result_id):
            if user.opcode in (op.ARRAY_LENGTH, op.UNTYPED_ARRAY_LENGTH_KHR):
                cx.error("pointer", user, f"{user.info.name} cannot take %{pointer.result_id}, a variable pointer")
            elif cx.result_type(pointer).opcode == op.TYPE_UNTYPED_POINTER_KHR:
                viewed = self._viewed_type(user, pointer)
                if self._is_unfit(viewed):
                    cx.error("pointer", user, f"a variable pointer cannot be used as a pointer to {viewed}")

    def _viewed_type(self, user: Instruction, pointer: Instruction) -> Type:
        if base_index(user) == UntypedAccessChainKHR.BASE:
            viewed = self._cx.types.get(user.operands[UntypedAccessChainKHR.BASE_TYPE])
            if is_block_array(self._cx, viewed):
                return viewed
        if user.opcode == op.STORE and user.operands[Store.POINTER] == pointer.result_id:
            return self._cx.operand_type(user, Store.OBJECT)
        return self._cx.result_type(user) if user.opcode == op.LOAD else NO_TYPE

    def _check_one_buffer(self, varying: list[Instruction]) -> None:
        """Without VariablePointers, a choice must stay within one buffer. Two per pointer are enough to tell."""
        cx = self._cx
        buffers: dict[Instruction, list[Instruction]] = {}
        pending = [
            (one, one)
            for one in self._pointers
            if is_variable(one) and one.operands[Variable.STORAGE_CLASS] == StorageClass.STORAGE_BUFFER
        ]
        for pointer, buffer in pending:
            known = buffers.setdefault(pointer, [])
            if len(known) < 2 and buffer not in known:
                known.append(buffer)
                pending += [(follower, buffer) for follower in self._flows.get(pointer, [])]
        for choice in varying:
            if choice.opcode in (op.SELECT, op.PHI) and len(buffers.get(choice, [])) > 1:
                first, second = (buffer.result_id for buffer in buffers[choice])
                message = f"choosing between buffers %{first} and %{second} needs capability VariablePointers"
                cx.error("pointer", choice, message)
                return

    def _reach(self, starts: list[Instruction], known: set[Instruction] | None = None) -> dict[Instruction, None]:
        found = dict.fromkeys(starts)
        pending = list(found)
        for pointer in pending:
            for follower in self._flows.get(pointer, []):
                if follower not in found and not (known and follower in known):
                    found[follower] = None
                    pending.append(follower)
        return found

    def _sources(self, pointer: Instruction) -> list[Instruction]:
        cx, opcode = self._cx, pointer.opcode
        owner = pointer.owner
        if base_index(pointer) >= 0:
            ids = [pointer.operands[base_index(pointer)]]
        elif opcode in (op.SELECT, op.PHI, op.FUNCTION_CALL):
            ids = (
                pointer.operands[Select.OBJECT_1 :]
                if opcode == op.SELECT
                else pointer.operands[:: 2 if opcode == op.PHI else 0xFFFF]
            )
        elif opcode == op.FUNCTION and owner is not None:
            ids = [
                block.terminator.operands[ReturnValue.VALUE]
                for block in owner.blocks()
                if block.terminator.opcode == op.RETURN_VALUE
            ]
        elif opcode == op.FUNCTION_PARAMETER and owner is not None:
            position = owner.parameters().index(pointer) + 1
            ids = [call.operands[position] for call in cx.calls_to(owner)]
        else:
            return [self._content(pointer.operands[Load.POINTER])] if opcode == op.LOAD else []
        return [cx.definition(source) for source in ids]

    def _content(self, address: int) -> Instruction:
        """A stand-in for the pointers that are kept in a variable, into which all that is stored there flows."""
        cx = self._cx
        holder = origin(cx, address)
        if holder not in self._contents:
            content = self._contents[holder] = Instruction(NO_INSTRUCTION.info, 0, 0, [], b"")
            stored = [initializer(holder)] if is_variable(holder) else []
            addresses = [holder]
            for derived in addresses:
                for user in cx.users(derived.result_id):
                    if user.opcode == op.STORE and user.operands[Store.POINTER] == derived.result_id:
                        stored.append(user.operands[Store.OBJECT])
                    elif base_index(user) >= 0:
                        addresses.append(user)
            for value in stored:
                self._flows.setdefault(cx.definition(value), []).append(content)
        return self._contents[holder]

    def _steps(self, chain: Instruction) -> list[Type]:
        """The type that a chain starts in, and those after each index."""
        cx, at = self._cx, base_index(chain)
        if at:
            steps = [cx.types.get(chain.operands[UntypedAccessChainKHR.BASE_TYPE])]
        else:
            steps = [cx.operand_type(chain, AccessChain.BASE).element]
        for index in chain.operands[at + 1 + int(chain.opcode in ELEMENT_CHAINS) :]:
            steps.append(steps[-1].child(cx.constants.bits(index)))
        return steps

    def _enters_matrix(self, pointer: Instruction) -> bool:
        is_chain = base_index(pointer) >= 0 and pointer.opcode != op.RAW_ACCESS_CHAIN_NV
        return is_chain and any(step.is_matrix for step in self._steps(pointer)[:-1])

    def _pointee(self, pointer: Instruction) -> Type:
        """An untyped pointer can be read as any type, but not if it points to an array of blocks."""
        cx = self._cx
        if pointer.opcode == op.UNTYPED_VARIABLE_KHR or base_index(pointer) == 1:
            stated = stored_type(cx.module, pointer) if is_variable(pointer) else self._steps(pointer)[-1]
            return stated if is_block_array(cx, stated) else NO_TYPE
        return cx.result_type(pointer).element
