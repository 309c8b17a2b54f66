"""Clamp every index into a buffer, a variable, a vector or a storage image's texels to what exists.

    OpAccessChain %pointer %array %i    =>    OpAccessChain %pointer %array (SClamp %i 0 %last)

This gives the guarantee of Vulkan's robustBufferAccess, provided that no runtime array is empty.
"""

from __future__ import annotations

from typing import Final

from spirvane.analysis.capabilities import enabled_capabilities
from spirvane.analysis.effects import is_access_chain
from spirvane.analysis.pointers import derives_pointer
from spirvane.edit.builder import Builder
from spirvane.edit.preamble import require_capability
from spirvane.edit.values import inherit
from spirvane.errors import Unsupported
from spirvane.grammar import kind, op
from spirvane.grammar.enums import Capability, Dim
from spirvane.grammar.extended import Glsl
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import AccessChain, ImageTexelPointer, TypeArray
from spirvane.ir.code import Instruction
from spirvane.ir.constants import NOT_CONSTANT, to_signed
from spirvane.ir.module import Module
from spirvane.ir.types import Type

# With any of these, an access can have bounds that the module does not know.
_UNBOUNDED: Final = (
    Capability.ADDRESSES, Capability.KERNEL, Capability.PHYSICAL_STORAGE_BUFFER_ADDRESSES,
    Capability.VARIABLE_POINTERS_STORAGE_BUFFER, Capability.UNTYPED_POINTERS_KHR, Capability.RAW_ACCESS_CHAINS_NV,
)  # fmt: skip
_FACES: Final = 6


def clamp_accesses(module: Module) -> bool:
    enabled = enabled_capabilities(module)
    for capability in _UNBOUNDED:
        if capability in enabled:
            place = f"capability {spell(kind.CAPABILITY, capability)}"
            raise Unsupported("robust access through pointers with unknown bounds", place)
    changed = False
    for function in module.functions():
        for instruction in function.code():
            before = instruction.operands.copy()
            if is_access_chain(instruction.opcode):
                _clamp_chain(module, instruction)
            elif instruction.opcode in (op.VECTOR_EXTRACT_DYNAMIC, op.VECTOR_INSERT_DYNAMIC):
                _clamp_index(module, instruction, len(before) - 1, module.type_of(before[0]))
            elif instruction.opcode == op.IMAGE_TEXEL_POINTER:
                _clamp_texel(module, instruction)
            changed = changed or instruction.operands != before
    return changed


def _clamp_chain(module: Module, chain: Instruction) -> None:
    part = module.type_of(chain.operands[AccessChain.BASE]).element
    for at in range(AccessChain.INDEXES, len(chain.operands)):
        if not part.is_struct:
            _clamp_index(module, chain, at, part)
        part = part.child(module.constants.bits(chain.operands[at]))


def _clamp_index(module: Module, user: Instruction, at: int, whole: Type) -> None:
    """Indices are signed, whatever their type says."""
    builder = Builder.before(module, user)
    index = user.operands[at]
    index_type = module.type_of(index)
    if whole.count:
        last = min(whole.count, 1 << index_type.width - 1) - 1
        bits = module.constants.bits(index)
        if bits == NOT_CONSTANT:
            module.set_operand(user, at, _clamp(builder, index, module.constants.scalar(index_type, last)))
        elif bits > last:
            nearest = 0 if to_signed(bits, index_type.width) < 0 else last
            module.set_operand(user, at, module.constants.scalar(index_type, nearest))
    elif module.constants.bits(index) != 0:
        length = _length(builder, user, at, whole)
        wide = module.types.integer(max(index_type.width, module.type_of(length).width), False)
        index, length = _widen(builder, index, wide, op.S_CONVERT), _widen(builder, length, wide, op.U_CONVERT)
        greatest = module.constants.scalar(wide, 1 << wide.width - 1)
        length = builder.glsl(Glsl.U_CLAMP, wide, [length, module.constants.scalar(wide, 1), greatest])
        module.set_operand(user, at, _clamp_below(builder, index, length))


def _length(builder: Builder, user: Instruction, at: int, whole: Type) -> int:
    module = builder.module
    uint = module.types.integer(32, False)
    if whole.opcode in (op.TYPE_ARRAY, op.TYPE_VECTOR_ID_EXT):
        return whole.definition.operands[TypeArray.LENGTH]
    if whole.opcode == op.TYPE_COOPERATIVE_MATRIX_KHR:
        return builder.value(op.COOPERATIVE_MATRIX_LENGTH_KHR, uint, [whole.id])
    if whole.opcode == op.TYPE_COOPERATIVE_MATRIX_NV:
        return builder.value(op.COOPERATIVE_MATRIX_LENGTH_NV, uint, [whole.id])

    # A runtime array is the last member of a struct, which an earlier chain may have stepped into.
    steps = user.operands[:at]
    while len(steps) == 1:
        base = steps[AccessChain.BASE]
        source = module.definition(base)
        if not derives_pointer(source.opcode):
            raise Unsupported(
                "robust access to an array whose length the shader cannot ask for",
                f"%{module.annotations.name(base) or base}",
                "give arrays of descriptors a fixed length",
            )
        steps = source.operands
    holder = builder.access_chain(steps[AccessChain.BASE], steps[AccessChain.INDEXES : -1])
    inherit(module, user, holder)
    return builder.value(op.ARRAY_LENGTH, uint, [holder, module.constants.bits(steps[-1])])


def _clamp_texel(module: Module, pointer: Instruction) -> None:
    builder = Builder.before(module, pointer)
    variable, coordinate, sample = pointer.operands
    _, dimension, _, is_arrayed, is_multisampled = module.type_of(variable).element.definition.operands[:5]
    require_capability(module, Capability.IMAGE_QUERY)
    image, place = builder.load(variable), module.type_of(coordinate)
    inherit(module, pointer, image)
    if dimension == Dim.CUBE:  # The third coordinate counts faces, and the size counts whole cubes.
        size = builder.value(op.IMAGE_QUERY_SIZE, module.types.vector(place.scalar, 2 + is_arrayed), [image])
        faces = module.constants.scalar(place.scalar, _FACES)
        if is_arrayed:
            faces = builder.value(op.I_MUL, place.scalar, [builder.extract(size, [2]), faces])
        size = builder.construct(place, [builder.extract(size, [0]), builder.extract(size, [1]), faces])
    else:
        size = builder.value(op.IMAGE_QUERY_SIZE, place, [image])
    module.set_operand(pointer, ImageTexelPointer.COORDINATE, _clamp_below(builder, coordinate, size))
    if is_multisampled:
        samples = builder.value(op.IMAGE_QUERY_SAMPLES, module.type_of(sample), [image])
        module.set_operand(pointer, ImageTexelPointer.SAMPLE, _clamp_below(builder, sample, samples))


def _widen(builder: Builder, value: int, wide: Type, opcode: int) -> int:
    return value if builder.module.type_of(value).width == wide.width else builder.value(opcode, wide, [value])


def _clamp_below(builder: Builder, index: int, length: int) -> int:
    one = builder.module.constants.splat(builder.module.type_of(length), 1)
    return _clamp(builder, index, builder.like(op.I_SUB, [length, one]))


def _clamp(builder: Builder, index: int, last: int) -> int:
    result = builder.module.type_of(last)
    return builder.glsl(Glsl.S_CLAMP, result, [index, builder.module.constants.splat(result, 0), last])
