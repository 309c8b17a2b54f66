"""Find the modules whose 16-bit floats are only bits: moved and cast, and never computed with.

    %half = OpLoad %f16 %in    %short = OpBitcast %i16 %half    =>    both are read as 16-bit integers

That keeps every bit without a bitcast of `f16`, which naga lacks, and without the feature `shader-f16`.
"""

from __future__ import annotations

from spirvane.grammar import op
from spirvane.grammar.enums import StorageClass
from spirvane.ir.module import Module

_MOVES = frozenset(
    (
        op.CONSTANT, op.CONSTANT_COMPOSITE, op.CONSTANT_NULL, op.UNDEF, op.VARIABLE, op.LOAD, op.STORE, op.COPY_OBJECT,
        op.COMPOSITE_CONSTRUCT, op.COMPOSITE_EXTRACT, op.COMPOSITE_INSERT, op.VECTOR_SHUFFLE, op.SELECT, op.PHI,
        op.VECTOR_EXTRACT_DYNAMIC, op.VECTOR_INSERT_DYNAMIC, op.FUNCTION, op.FUNCTION_PARAMETER, op.FUNCTION_CALL,
        op.RETURN_VALUE, op.BITCAST, op.TYPE_VECTOR, op.TYPE_ARRAY, op.TYPE_RUNTIME_ARRAY, op.TYPE_STRUCT,
        op.TYPE_POINTER, op.TYPE_FUNCTION, op.NAME, op.DECORATE,
    )
)  # fmt: skip


def only_casts_halves(module: Module, half: int) -> bool:
    """Whether the type's values meet a bitcast, and nothing that takes them for numbers, such as interpolation."""
    numeric, holders = {half}, {half}
    for declaration in module.globals.instructions():
        if declaration.info.is_type and not holders.isdisjoint(declaration.ids()):
            declared = module.types.get(declaration.result_id)
            if declared.is_pointer and declared.storage_class in (StorageClass.INPUT, StorageClass.OUTPUT):
                return False
            holders.add(declared.id)
            numeric.update([declared.id] if declaration.opcode == op.TYPE_VECTOR else [])
    opcodes = {
        instruction.opcode
        for instruction in module.instructions()
        if instruction.type_id in numeric
        or any(used in numeric or module.definition(used).type_id in numeric for used in instruction.ids())
    }
    return op.BITCAST in opcodes and opcodes <= _MOVES
