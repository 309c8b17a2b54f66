"""Simplify the instructions that take composites apart and put them together.

Each function returns the value to use in the instruction's place, its own id if it was rewritten, or NO_ID.
"""

from __future__ import annotations

from typing import Final

from spirvane.analysis.pointers import is_only_picked_from
from spirvane.grammar import op
from spirvane.grammar.operands import (
    CompositeConstructReplicateEXT,
    CompositeExtract,
    CompositeInsert,
    CopyLogical,
    VectorExtractDynamic,
    VectorInsertDynamic,
    VectorShuffle,
)
from spirvane.ir.code import NO_ID, Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.passes.simplify.folding import UNUSED_LANE, constant_part

_LONGEST_SEARCH: Final = 256  # Through a chain of insertions. Following any length would be quadratic.
_MOST_INDICES: Final = 255
_MOST_PICKS: Final = 16  # From one part. Each looks at all the others.


def simplify_extract(module: Module, extract: Instruction) -> int:
    """Look through whatever built the composite."""
    value, path = extract.operands[0], extract.operands[1:]
    best, best_path = value, path
    for _ in range(_LONGEST_SEARCH):
        if not path:
            return value if module.definition(value).type_id == extract.type_id else NO_ID
        source = module.definition(value)
        if not module.types.get(source.type_id).is_composite:
            break
        if source.info.is_constant or source.opcode == op.UNDEF:
            part = constant_part(module, value, path)
            if module.definition(part).type_id == extract.type_id:
                return part
            break
        if source.opcode == op.COMPOSITE_EXTRACT:
            if len(source.operands) + len(path) > _MOST_INDICES:
                break
            is_progress = value == best and _goes_with_its_picks(module, source)  # Otherwise that one stays anyway.
            value = source.operands[CompositeExtract.COMPOSITE]
            path = source.operands[CompositeExtract.INDEXES :] + path
        else:
            value, path = _step_back(module, source, path)
            if value == NO_ID:
                if not path:
                    return module.constants.undefined(module.types.get(extract.type_id))
                break
            is_progress = True
        if is_progress and _has_part(module, value, path, extract.type_id):
            best, best_path = value, path
    if best == extract.operands[CompositeExtract.COMPOSITE]:
        return NO_ID
    module.set_operands(extract, [best, *best_path])
    return extract.result_id


def _goes_with_its_picks(module: Module, part: Instruction) -> bool:
    """A vector is worth keeping for several, because its lanes can be shuffled."""
    uses = module.use_count(part.result_id)
    if uses == 1 or module.types.get(part.type_id).is_vector:
        return uses == 1
    return uses <= _MOST_PICKS and is_only_picked_from(module, part)


def _step_back(module: Module, source: Instruction, path: list[int]) -> tuple[int, list[int]]:
    """Where a part of an instruction's result was before. NO_ID if nowhere, with an empty path if it is undefined."""
    opcode, operands = source.opcode, source.operands
    if opcode == op.COMPOSITE_INSERT:
        for at in range(CompositeInsert.INDEXES, len(operands)):
            if at - CompositeInsert.INDEXES == len(path):
                return NO_ID, path  # The part is changed, but not all of it.
            if operands[at] != path[at - CompositeInsert.INDEXES]:
                return operands[CompositeInsert.COMPOSITE], path
        return operands[CompositeInsert.OBJECT], path[len(operands) - CompositeInsert.INDEXES :]
    if opcode == op.COMPOSITE_CONSTRUCT and not module.types.get(source.type_id).is_vector:
        return (operands[path[0]], path[1:]) if path[0] < len(operands) else (NO_ID, path)
    if opcode in (op.COMPOSITE_CONSTRUCT, op.VECTOR_SHUFFLE):
        lane = path[0] if opcode == op.COMPOSITE_CONSTRUCT else operands[VectorShuffle.COMPONENTS + path[0]]
        if lane == UNUSED_LANE:
            return NO_ID, []
        for part in operands:
            part_type = module.type_of(part)
            if not (part_type.is_vector or part_type.is_scalar):
                break
            if lane < part_type.lanes:
                return part, [lane] if part_type.is_vector else []
            lane -= part_type.lanes
    if opcode == op.COMPOSITE_CONSTRUCT_REPLICATE_EXT:
        return operands[CompositeConstructReplicateEXT.VALUE], path[1:]
    return (operands[CopyLogical.OPERAND] if opcode == op.COPY_LOGICAL else NO_ID), path


def _has_part(module: Module, value: int, path: list[int], type_id: int) -> bool:
    """On the other side of an OpCopyLogical, the part may have another type."""
    part = module.type_of(value)
    for index in path:
        part = part.child(index)
    return part.id == type_id


def simplify_insert(module: Module, insert: Instruction) -> int:
    part, whole, path = insert.operands[0], insert.operands[1], insert.operands[2:]
    source = module.definition(part)
    is_put_back = source.opcode == op.COMPOSITE_EXTRACT and source.operands == [whole, *path]
    if is_put_back or source.opcode == op.UNDEF:
        return whole
    earlier = module.definition(whole)
    if earlier.opcode == op.COMPOSITE_INSERT and earlier.operands[CompositeInsert.INDEXES :][: len(path)] == path:
        module.set_operands(insert, [part, earlier.operands[CompositeInsert.COMPOSITE], *path])
        return insert.result_id
    if source.opcode == op.COMPOSITE_INSERT and module.use_count(part) == 1:
        taken = module.definition(source.operands[CompositeInsert.COMPOSITE])
        if taken.opcode == op.COMPOSITE_EXTRACT and taken.operands == [whole, *path]:
            inner_part, inner_path = source.operands[CompositeInsert.OBJECT], source.operands[CompositeInsert.INDEXES :]
            module.set_operands(insert, [inner_part, whole, *path, *inner_path])
            return insert.result_id
    return _gather_insertions(module, insert)


def _gather_insertions(module: Module, insert: Instruction) -> int:
    """A chain of insertions that leaves nothing of what it started from, or started from a construction, is one."""
    composite = module.types.get(insert.type_id)
    # Implied: whatever has a count `is_composite`.
    if not composite.is_composite or composite.is_vector or not 0 < composite.count <= _LONGEST_SEARCH:
        return NO_ID
    parts: dict[int, int] = {}
    source = insert
    for _ in range(2 * composite.count):
        # Shortcut: once `len(parts)` is the count, earlier insertions are all hidden.
        if source.opcode != op.COMPOSITE_INSERT or len(source.operands) != 3 or len(parts) == composite.count:
            break
        parts.setdefault(source.operands[CompositeInsert.INDEXES], source.operands[CompositeInsert.OBJECT])
        source = module.definition(source.operands[CompositeInsert.COMPOSITE])
    operands = []
    for index in range(composite.count if parts else 0):
        if index in parts:
            operands.append(parts[index])
        elif source.opcode == op.COMPOSITE_CONSTRUCT:
            operands.append(source.operands[index])
        elif source.opcode in (op.CONSTANT_COMPOSITE, op.CONSTANT_NULL, op.UNDEF):
            operands.append(constant_part(module, source.result_id, [index]))
        else:
            return NO_ID
    if not operands or NO_ID in operands:
        return NO_ID
    module.rewrite(insert, op.COMPOSITE_CONSTRUCT, operands)
    return insert.result_id


def simplify_construct(module: Module, construct: Instruction) -> int:
    """Putting together the parts of one composite, in order, gives it back, or with one exception inserts into it."""
    operands = construct.operands
    composite = module.types.get(construct.type_id)
    if not composite.is_composite or len(operands) != composite.count:  # Implied: whatever has a count `is_composite`.
        return NO_ID
    origin: list[int] = []  # A value, and the path to the composite within it.
    exceptions = []
    for index, part in enumerate(operands):
        source = module.definition(part)
        is_in_place = source.opcode == op.COMPOSITE_EXTRACT and source.operands[-1] == index
        if is_in_place and not origin:
            origin = source.operands[:-1]
        if source.opcode != op.UNDEF and not (is_in_place and source.operands[:-1] == origin):
            exceptions.append(index)
    if not origin or len(exceptions) > 1 or not _has_part(module, origin[0], origin[1:], construct.type_id):
        return NO_ID
    if exceptions:
        if len(origin) > 1:
            return NO_ID
        module.rewrite(construct, op.COMPOSITE_INSERT, [operands[exceptions[0]], origin[0], exceptions[0]])
    elif len(origin) > 1:
        module.rewrite(construct, op.COMPOSITE_EXTRACT, origin)
    else:
        return origin[0]
    return construct.result_id


def simplify_copy_logical(module: Module, copy: Instruction) -> int:
    source, result = module.definition(copy.operands[CopyLogical.OPERAND]), module.types.get(copy.type_id)
    if source.opcode == op.COPY_LOGICAL:
        if module.type_of(source.operands[CopyLogical.OPERAND]) is result:
            return source.operands[CopyLogical.OPERAND]
        module.set_operands(copy, source.operands.copy())
        return copy.result_id
    if source.opcode == op.CONSTANT_NULL:
        return module.constants.zero(result)
    is_listed = source.opcode in (op.COMPOSITE_CONSTRUCT, op.CONSTANT_COMPOSITE)
    if is_listed and all(module.type_of(part) is result.child(at) for at, part in enumerate(source.operands)):
        module.rewrite(copy, op.COMPOSITE_CONSTRUCT, source.operands.copy())
        return copy.result_id
    return NO_ID


def simplify_dynamic_access(module: Module, access: Instruction) -> int:
    """With a constant index, OpVectorExtractDynamic and OpVectorInsertDynamic are ordinary ones."""
    vector, index = access.operands[VectorExtractDynamic.VECTOR], module.constants.bits(access.operands[-1])
    if not 0 <= index < module.type_of(vector).count:
        return NO_ID
    if access.opcode == op.VECTOR_EXTRACT_DYNAMIC:
        module.rewrite(access, op.COMPOSITE_EXTRACT, [vector, index])
    else:
        module.rewrite(access, op.COMPOSITE_INSERT, [access.operands[VectorInsertDynamic.COMPONENT], vector, index])
    return access.result_id
