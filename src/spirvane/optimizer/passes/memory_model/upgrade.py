"""Move a module from the GLSL450 memory model to Vulkan's, where each access says how it is shared.

    OpDecorate %buffer Coherent; OpLoad %p    =>    OpLoad %p MakePointerVisible|NonPrivatePointer %queue_family

Workgroup memory is coherent without a decoration, and so is whatever is volatile. Keeps the CFG.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.blocks import bodies
from spirvane.analysis.calls import CallGraph
from spirvane.analysis.entry_points import entry_points
from spirvane.edit.annotations import remove_decorations
from spirvane.edit.preamble import require_capability, require_extension
from spirvane.grammar import kind, op
from spirvane.grammar.enums import (
    Capability,
    Decoration,
    ExecutionModel,
    ImageOperands,
    MemoryAccess,
    MemoryModel,
    MemorySemantics,
    Scope,
    StorageClass,
)
from spirvane.grammar.environments import SPIRV_1_3, SPIRV_1_5
from spirvane.grammar.operands import (
    AtomicCompareExchange,
    AtomicIAdd,
    ControlBarrier,
    CopyMemory,
    GlslModf,
    ImageRead,
    Load,
    OpMemoryModel,
)
from spirvane.ir.code import Instruction
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.ir.module import Module
from spirvane.optimizer.legality import refuse, require_version
from spirvane.optimizer.options import Options
from spirvane.optimizer.passes.memory_model.masks import Bits, add_bits, add_bits_to_copy
from spirvane.optimizer.passes.memory_model.qualifiers import COHERENT, VOLATILE, Qualifiers
from spirvane.optimizer.passes.memory_model.second_results import store_second_result, writes_second_result

_READS: Final = (
    op.LOAD, op.COOPERATIVE_MATRIX_LOAD_KHR, op.COOPERATIVE_MATRIX_LOAD_NV, op.COOPERATIVE_MATRIX_LOAD_TENSOR_NV,
    op.COOPERATIVE_VECTOR_LOAD_NV,
)  # fmt: skip
_WRITES: Final = (
    op.STORE, op.COOPERATIVE_MATRIX_STORE_KHR, op.COOPERATIVE_MATRIX_STORE_NV, op.COOPERATIVE_MATRIX_STORE_TENSOR_NV,
    op.COOPERATIVE_VECTOR_STORE_NV,
)  # fmt: skip
_BUFFERS: Final = (StorageClass.UNIFORM, StorageClass.STORAGE_BUFFER, StorageClass.PHYSICAL_STORAGE_BUFFER)
_ORDERS: Final = (
    MemorySemantics.ACQUIRE
    | MemorySemantics.RELEASE
    | MemorySemantics.ACQUIRE_RELEASE
    | MemorySemantics.SEQUENTIALLY_CONSISTENT
)
_STRONGEST: Final = {op.ATOMIC_LOAD: MemorySemantics.ACQUIRE, op.ATOMIC_STORE: MemorySemantics.RELEASE}
_VULKAN_MEMORY: Final = MemorySemantics.UNIFORM_MEMORY | MemorySemantics.WORKGROUP_MEMORY | MemorySemantics.IMAGE_MEMORY


def upgrade_memory_model(module: Module, options: Options) -> bool:
    model = next((one for one in module.memory_model.instructions() if one.opcode == op.MEMORY_MODEL), None)
    # Implied: no valid module has `model is None`.
    if model is None or model.operands[OpMemoryModel.MEMORY_MODEL] != MemoryModel.GLSL450:
        return False
    require_version(module, options, SPIRV_1_3, "the Vulkan memory model")
    require_capability(module, Capability.VULKAN_MEMORY_MODEL)
    if module.version < SPIRV_1_5:
        require_extension(module, "SPV_KHR_vulkan_memory_model")
    module.set_operand(model, OpMemoryModel.MEMORY_MODEL, MemoryModel.VULKAN)
    upgrader = _Upgrader(module)
    entries = [entry for entry in entry_points(module) if entry.model == ExecutionModel.TESSELLATION_CONTROL]
    of_patches = set(CallGraph(module).bottom_up([module.function(entry.function_id) for entry in entries]))
    for function in bodies(module):
        for instruction in function.code():
            upgrader.upgrade(instruction)
            if instruction.opcode == op.CONTROL_BARRIER and function in of_patches:
                _order_outputs(module, instruction)
    remove_decorations(module, [Decoration.COHERENT, Decoration.VOLATILE])
    return True


def _order_outputs(module: Module, barrier: Instruction) -> None:
    """Under GLSL450, any barrier of a tessellation control shader orders the outputs of the patch."""
    execution, memory, semantics = [module.constants.bits(operand) for operand in barrier.operands]
    if execution == Scope.WORKGROUP and NOT_CONSTANT not in (memory, semantics):
        semantics = semantics & ~_ORDERS | MemorySemantics.ACQUIRE_RELEASE | MemorySemantics.OUTPUT_MEMORY
        _set_number(module, barrier, ControlBarrier.SEMANTICS, semantics)
        if memory in (Scope.INVOCATION, Scope.SUBGROUP):
            _set_number(module, barrier, ControlBarrier.MEMORY, Scope.WORKGROUP)


def _set_number(module: Module, instruction: Instruction, at: int, number: int) -> None:
    module.set_operand(instruction, at, module.constants.scalar(module.type_of(instruction.operands[at]), number))


@final
class _Upgrader:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._qualifiers = Qualifiers(module)

    def upgrade(self, instruction: Instruction) -> None:
        module, opcode, operands = self._module, instruction.opcode, instruction.operands
        if opcode in _READS or opcode in _WRITES:
            add_bits(module, instruction, kind.MEMORY_ACCESS, self._access(operands[Load.POINTER], opcode in _WRITES))
        elif opcode in (op.COPY_MEMORY, op.COPY_MEMORY_SIZED):
            target, source = operands[CopyMemory.TARGET], operands[CopyMemory.SOURCE]
            add_bits_to_copy(module, instruction, self._access(target, True), self._access(source, False))
        elif opcode in (op.IMAGE_READ, op.IMAGE_SPARSE_READ, op.IMAGE_WRITE):
            bits = self._texel_access(operands[ImageRead.IMAGE], opcode == op.IMAGE_WRITE)
            add_bits(module, instruction, kind.IMAGE_OPERANDS, bits)
        elif writes_second_result(module, instruction) and self._access(operands[GlslModf.I], True):
            self.upgrade(store_second_result(module, instruction))
        elif opcode in (op.TENSOR_READ_ARM, op.TENSOR_WRITE_ARM) and any(map(self._qualifiers.of, instruction.ids())):
            raise refuse(module, instruction, "upgrading an access to a coherent or volatile tensor")
        elif kind.ID_MEMORY_SEMANTICS in instruction.kinds[: len(operands)]:
            self._upgrade_order(instruction, instruction.kinds.index(kind.ID_MEMORY_SEMANTICS))

    def _access(self, pointer: int, is_write: bool) -> Bits:
        module, found = self._module, self._qualifiers.of(pointer)
        storage = module.type_of(pointer).storage_class
        bits: Bits = {}
        if found & VOLATILE and storage != StorageClass.UNIFORM_CONSTANT:  # There it is the texels that are.
            bits[MemoryAccess.VOLATILE] = []
        if storage == StorageClass.WORKGROUP or (found & COHERENT and storage in _BUFFERS):
            scope = module.constants.uint(Scope.QUEUE_FAMILY if storage in _BUFFERS else Scope.WORKGROUP)
            bits[MemoryAccess.MAKE_POINTER_AVAILABLE if is_write else MemoryAccess.MAKE_POINTER_VISIBLE] = [scope]
            bits[MemoryAccess.NON_PRIVATE_POINTER] = []
        return bits

    def _texel_access(self, image: int, is_write: bool) -> Bits:
        found = self._qualifiers.of(image)
        bits: Bits = {ImageOperands.VOLATILE_TEXEL: []} if found & VOLATILE else {}
        if found & COHERENT:
            scope = self._module.constants.uint(Scope.QUEUE_FAMILY)
            bits[ImageOperands.MAKE_TEXEL_AVAILABLE if is_write else ImageOperands.MAKE_TEXEL_VISIBLE] = [scope]
            bits[ImageOperands.NON_PRIVATE_TEXEL] = []
        return bits

    def _upgrade_order(self, instruction: Instruction, at: int) -> None:
        """The semantics at `at`, and the scope just before. GLSL450's Device reaches as far as Vulkan's QueueFamily."""
        module, opcode = self._module, instruction.opcode
        last = AtomicCompareExchange.UNEQUAL if opcode == op.ATOMIC_COMPARE_EXCHANGE else at
        scope, *given = [module.constants.bits(operand) for operand in instruction.operands[at - 1 : last + 1]]
        if scope == Scope.DEVICE:
            _set_number(module, instruction, at - 1, Scope.QUEUE_FAMILY)
        elif scope == NOT_CONSTANT:
            require_capability(module, Capability.VULKAN_MEMORY_MODEL_DEVICE_SCOPE)
        is_atomic = instruction.info.category == "Atomic"
        is_volatile = is_atomic and self._qualifiers.of(instruction.operands[AtomicIAdd.POINTER]) & VOLATILE
        if NOT_CONSTANT in given:
            if is_volatile:
                advice = "run --freeze-spec-const first"
                raise refuse(module, instruction, "upgrading a volatile atomic with specialized semantics", advice)
            return
        allowed = 0 if scope == Scope.INVOCATION else ~0
        for place, old in enumerate(given, at):
            new = _semantics(old & allowed, opcode if place == at else op.ATOMIC_LOAD, is_atomic)
            allowed = new | _ORDERS  # Unequal may name no more memory than Equal.
            _set_number(module, instruction, place, new | MemorySemantics.VOLATILE if is_volatile else new)
        if opcode == op.MEMORY_BARRIER and not module.constants.bits(instruction.operands[at]):
            module.erase(instruction)


def _semantics(old: int, opcode: int, is_atomic: bool) -> int:
    """Vulkan's model takes an order and memory only together, and has nothing stronger than acquire and release."""
    order = old & _ORDERS
    if not old & _VULKAN_MEMORY or (is_atomic and not order):
        return MemorySemantics.RELAXED
    if order in (MemorySemantics.RELAXED, MemorySemantics.SEQUENTIALLY_CONSISTENT):
        order = _STRONGEST.get(opcode, MemorySemantics.ACQUIRE_RELEASE)
    return old & ~_ORDERS | order
