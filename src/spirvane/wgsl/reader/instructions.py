"""Translate the instructions inside blocks."""

from __future__ import annotations

from typing import Final, final

from spirvane.errors import Unsupported
from spirvane.grammar import op
from spirvane.grammar.enums import BuiltIn, MemoryAccess, MemorySemantics
from spirvane.grammar.enums import Scope as SpirvScope
from spirvane.grammar.operands import (
    AccessChain,
    ArrayLength,
    AtomicCompareExchange,
    AtomicIAdd,
    Bitcast,
    CompositeExtract,
    CompositeInsert,
    ConstantCompositeReplicateEXT,
    ControlBarrier,
    CopyLogical,
    CopyMemory,
    CopyObject,
    FunctionCall,
    ImageTexelPointer,
    Load,
    MemoryBarrier,
    Select,
    Store,
    Variable,
    VectorShuffle,
)
from spirvane.ir.code import Instruction
from spirvane.wgsl.ir import Node
from spirvane.wgsl.reader.arithmetic import read_dot_product, read_extended, read_outer_product, read_wide
from spirvane.wgsl.reader.declarations import check_constructible
from spirvane.wgsl.reader.images import read_image_operation
from spirvane.wgsl.reader.scope import Scope
from spirvane.wgsl.reader.subgroups import read_subgroup_operation
from spirvane.wgsl.reader.tables import ATOMICS, CORE, SUBGROUP_ALIASES
from spirvane.wgsl.types import ARRAY, BOOL, POINTER, SCALAR, STRUCT, U32, VECTOR, Type

_UNUSED_LANE: Final = 0xFFFFFFFF
_COHERENT_ACCESS: Final = MemoryAccess.VOLATILE | MemoryAccess.NON_PRIVATE_POINTER
_MEMORIES: Final = {
    "workgroup": MemorySemantics.WORKGROUP_MEMORY,
    "storage": MemorySemantics.UNIFORM_MEMORY,
    "texture": MemorySemantics.IMAGE_MEMORY,
}


@final
class InstructionReader(Scope):
    def translate(self, instruction: Instruction, opcode: int, operands: list[int]) -> Node | None:
        if opcode == op.LOAD:
            if len(operands) > Load.MEMORY_ACCESS:
                self._note_access(operands[Load.POINTER], operands[Load.MEMORY_ACCESS])
            return self._read_memory(self.value(operands[Load.POINTER]))
        if opcode == op.STORE:
            if len(operands) > Store.MEMORY_ACCESS:
                self._note_access(operands[Store.POINTER], operands[Store.MEMORY_ACCESS])
            pointer = self.value(operands[Store.POINTER])
            return self.store(pointer, self.value(operands[Store.OBJECT]))
        result = self.type_of(instruction)
        if opcode in (op.ACCESS_CHAIN, op.IN_BOUNDS_ACCESS_CHAIN):
            node = self.value(operands[AccessChain.BASE])
            for index in range(AccessChain.INDEXES, len(operands)):
                node = self.step(node, self.value(operands[index]))
            return node
        row = CORE.get(opcode)
        if row is not None:
            return self.apply(row, row.name, result, self.values(operands))
        if opcode == op.EXT_INST:
            return read_extended(self, instruction)
        if opcode == op.VARIABLE:
            check_constructible(result.element)
            variable = self.local(result.element, self.module.annotations.name(instruction.result_id))
            if len(operands) > Variable.INITIALIZER:
                self.store(variable, self.value(operands[Variable.INITIALIZER]))
            return variable
        if opcode == op.FUNCTION_CALL:
            call = self.emit("call", result, self.values(operands[FunctionCall.ARGUMENTS :]))
            call.callee = self.functions[operands[FunctionCall.FUNCTION]]
            return call
        node_or_none = self._composite(opcode, result, operands)
        if node_or_none is not None:
            return node_or_none
        if instruction.info.category == "Image":
            return read_image_operation(self, instruction, result)
        if opcode in ATOMICS:
            return self._atomic(opcode, result, operands)
        if opcode in SUBGROUP_ALIASES or instruction.info.category == "Non-Uniform":
            return read_subgroup_operation(self, instruction, result)
        return self._rare(instruction, opcode, result, operands)

    def _note_access(self, pointer: int, mask: int) -> None:
        """Vulkan's memory model says of each access what GLSL's says of a variable."""
        if mask & _COHERENT_ACCESS:
            root = self.value(pointer).root
            for variable in [root] if root.op == "var" else list(self.declarations.variables.values()):
                if variable.type.space == "storage" and root.type.space == "storage":
                    variable.annotate("Coherent", 0)
                    self.program.ops.add("coherent")

    def _read_memory(self, pointer: Node) -> Node:
        if pointer.type.kind != POINTER:
            is_helper = pointer.type is BOOL and pointer.attributes.get("BuiltIn") == BuiltIn.HELPER_INVOCATION
            return self.emit("isHelper", BOOL, [pointer]) if is_helper else pointer  # Demotion changes it.
        pointee = pointer.type.element
        check_constructible(pointee.members[-1].type if pointee.members else pointee)
        return self.load(pointer)

    def _composite(self, opcode: int, result: Type, operands: list[int]) -> Node | None:
        if opcode == op.COMPOSITE_EXTRACT:
            node = self.value(operands[CompositeExtract.COMPOSITE])
            for index in range(CompositeExtract.INDEXES, len(operands)):
                node = self.part(node, operands[index])
            return node
        if opcode in (op.COMPOSITE_CONSTRUCT, op.CONSTANT_COMPOSITE, op.SPEC_CONSTANT_COMPOSITE):
            return self.construct(result, self.values(operands))
        if opcode == op.VECTOR_SHUFFLE:
            first, second = operands[VectorShuffle.VECTOR_1], operands[VectorShuffle.VECTOR_2]
            return self._shuffle(self.value(first), self.value(second), operands[VectorShuffle.COMPONENTS :])
        if opcode == op.BITCAST and not result.space:
            return self._bitcast(self.value(operands[Bitcast.OPERAND]), result)
        if opcode == op.SELECT:
            if result.space or result.is_handle or self.module.type_of(operands[Select.OBJECT_1]).is_pointer:
                raise variable_pointer()
            condition, if_true, if_false = self.values(operands)
            if result.kind in (SCALAR, VECTOR):
                return self.select(condition, if_true, if_false)
            return self.emit("choose", result, [condition, if_true, if_false])
        if opcode in (op.COPY_OBJECT, op.EXPECT_KHR):
            return self.value(operands[CopyObject.OPERAND])
        if opcode == op.COMPOSITE_INSERT:
            indices = [self.uint(index) for index in operands[CompositeInsert.INDEXES :]]
            whole, part = operands[CompositeInsert.COMPOSITE], operands[CompositeInsert.OBJECT]
            return self._insert(self.value(whole), indices, self.value(part))
        if opcode == op.VECTOR_INSERT_DYNAMIC:
            whole, part, index = operands
            return self._insert(self.value(whole), [self.value(index)], self.value(part))
        if opcode == op.VECTOR_EXTRACT_DYNAMIC:
            whole, index = operands
            return self.extract(self.value(whole), self.value(index))
        if opcode == op.UNDEF:
            return self.declarations.zero(result)
        if opcode == op.COPY_LOGICAL:
            source = self.value(operands[CopyLogical.OPERAND])
            return source if source.type is result else self.emit("reshape", result, [source])
        if opcode in (
            op.COMPOSITE_CONSTRUCT_REPLICATE_EXT,
            op.CONSTANT_COMPOSITE_REPLICATE_EXT,
            op.SPEC_CONSTANT_COMPOSITE_REPLICATE_EXT,
        ):
            check_constructible(result)
            return self.construct(result, [self.value(operands[ConstantCompositeReplicateEXT.VALUE])] * result.count)
        return None

    def _bitcast(self, value: Node, result: Type) -> Node:
        if value.type.space:
            raise variable_pointer()
        return self.bitcast(value, result)

    def _shuffle(self, first: Node, second: Node, lanes: list[int]) -> Node:
        """Lanes in a row from one source make one swizzle."""
        parts = []
        source = first
        run: list[int] = []
        for lane in lanes:
            wanted = source if lane == _UNUSED_LANE else first if lane < first.type.count else second
            if wanted is not source and run:
                parts.append(self.swizzle(source, run))
                run = []
            source = wanted
            run.append(0 if lane == _UNUSED_LANE else lane if lane < first.type.count else lane - first.type.count)
        return self.join([*parts, self.swizzle(source, run)])

    def _insert(self, composite: Node, indices: list[Node], value: Node) -> Node:
        of_type, index = composite.type, indices[0] if indices else value
        if not indices:
            return value
        if len(indices) == 1 and index.op == "constant" and index.bits < of_type.count:
            is_spelled_out = composite.op == "construct" and len(composite.arguments) == of_type.count
            if of_type.count <= 4 and (of_type.kind not in (ARRAY, STRUCT) or is_spelled_out):
                parts = [value if at == index.bits else self.part(composite, at) for at in range(of_type.count)]
                return self.construct(of_type, parts)
        pointer = variable = self.variable(of_type, "")
        self.store(variable, composite)
        for index in indices:
            pointer = self.access(pointer, index)
        self.store(pointer, value)
        return self.load(variable)

    def _atomic(self, opcode: int, result: Type, operands: list[int]) -> Node:
        source = self.module.definition(operands[AtomicIAdd.POINTER])
        if source.opcode == op.IMAGE_TEXEL_POINTER:
            name, place = "texel_atomic", self.values(source.operands[: ImageTexelPointer.SAMPLE])
            held = self.declarations.type(self.module.types.get(source.type_id).element.id)
        else:
            name, place = "atomic", [self.value(source.result_id)]
            held = place[0].type.element
        if held.kind != SCALAR or held.width != 32:
            raise Unsupported(f"atomics on {held}", "", "use 32-bit types in the source")
        first_value = AtomicCompareExchange.VALUE if opcode == op.ATOMIC_COMPARE_EXCHANGE else AtomicIAdd.VALUE
        arguments = self.values(operands[first_value:])
        if opcode in (op.ATOMIC_I_INCREMENT, op.ATOMIC_I_DECREMENT):
            arguments = [self.number(result, 1)]
        node = self.emit(name, result, place + arguments)
        node.text = ATOMICS[opcode]
        return node

    def _barrier(self, operation: str, semantics: int) -> Node:
        node = self.value(semantics)
        bits = node.bits if node.op == "constant" else -1
        barrier = self.statement(operation, [])
        barrier.text = " ".join([memory for memory, mask in _MEMORIES.items() if bits & mask])
        return barrier

    def _rare(self, instruction: Instruction, opcode: int, result: Type, operands: list[int]) -> Node | None:
        if opcode == op.CONTROL_BARRIER:
            execution = operands[ControlBarrier.EXECUTION]
            is_whole_group = self.literal(execution, "a barrier's scope") == SpirvScope.WORKGROUP
            barrier = self._barrier("barrier" if is_whole_group else "fence", operands[ControlBarrier.SEMANTICS])
            barrier.text += "" if is_whole_group else " subgroup"
            return barrier
        if opcode == op.MEMORY_BARRIER:
            return self._barrier("fence", operands[MemoryBarrier.SEMANTICS])
        if opcode == op.COPY_MEMORY:
            if len(operands) > CopyMemory.MEMORY_ACCESS:  # Either pointer may have a mask of its own.
                for pointer in (operands[CopyMemory.TARGET], operands[CopyMemory.SOURCE]):
                    self._note_access(pointer, _COHERENT_ACCESS)
            target = self.value(operands[CopyMemory.TARGET])
            source = self._read_memory(self.value(operands[CopyMemory.SOURCE]))
            return self.store(target, source)
        if opcode == op.ARRAY_LENGTH:
            structure, member = operands[ArrayLength.STRUCTURE], operands[ArrayLength.ARRAY_MEMBER]
            return self.emit("arrayLength", U32, [self.access(self.value(structure), self.uint(member))])
        if opcode == op.DEMOTE_TO_HELPER_INVOCATION:
            return self.statement("discard", [])
        if opcode == op.IS_HELPER_INVOCATION_EXT:
            return self.emit("isHelper", BOOL, [self.declarations.builtin(BuiltIn.HELPER_INVOCATION, BOOL, "helper")])
        if opcode == op.OUTER_PRODUCT:
            return read_outer_product(self, result, operands)
        if opcode in (op.I_ADD_CARRY, op.I_SUB_BORROW, op.U_MUL_EXTENDED, op.S_MUL_EXTENDED):
            return read_wide(self, opcode, result, operands)
        if op.S_DOT <= opcode <= op.SU_DOT_ACC_SAT:
            return read_dot_product(self, opcode, result, operands)
        if opcode == op.IMAGE_TEXEL_POINTER:  # Each atomic operation reads it for itself.
            stray = Unsupported("a pointer to a texel outside an atomic operation", "", "add -O, which may remove it")
            self.declarations.refuse(instruction.result_id, stray)
            return None
        if opcode in (op.NOP, op.ASSUME_TRUE_KHR):
            return None
        if opcode in (op.PTR_ACCESS_CHAIN, op.PTR_EQUAL, op.PTR_NOT_EQUAL, op.PTR_DIFF, op.BITCAST):
            raise variable_pointer()
        raise Unsupported(instruction.info.name, "", "WGSL has nothing like it")


def variable_pointer() -> Unsupported:
    return Unsupported("pointers or textures chosen at run time", "", "add -O, or choose by index in the source")
