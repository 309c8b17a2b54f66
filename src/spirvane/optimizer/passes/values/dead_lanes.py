"""Remove the work of filling those parts of vectors and small composites that nothing reads.

    %w = OpCompositeInsert %vec4 %x %v 3
    %r = OpCompositeExtract %f32 (OpFAdd %w %w) 0    =>    the addition reads %v

The live parts of a value are a mask of its outermost indices. Keeps the CFG.
"""

from __future__ import annotations

from typing import Final

from spirvane.analysis.effects import is_speculatable
from spirvane.edit.values import replace_value
from spirvane.grammar import op
from spirvane.grammar.operands import CompositeExtract, CompositeInsert, VectorShuffle
from spirvane.ir.code import Function, Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.passes.simplify.simplifier import erase_unused
from spirvane.semantics.operations import operation_key
from spirvane.semantics.table import LANEWISE

_ALL: Final = -1
_MOST_PARTS: Final = 60
_BUILDERS: Final = (op.COMPOSITE_INSERT, op.COMPOSITE_CONSTRUCT, op.VECTOR_SHUFFLE)


def remove_dead_lanes(module: Module, functions: list[Function]) -> bool:
    live = [0] * module.bound
    changed = False
    for function in functions:
        if _remove_from(module, function, live):
            changed = True
    return changed


def _remove_from(module: Module, function: Function, live: list[int]) -> bool:
    code = function.code()
    builders = [one for one in code if one.opcode in _BUILDERS and _is_transparent(module, one)]
    if not builders:  # Shortcut: nothing to prune.
        return False
    pending = [instruction for instruction in code if not _is_transparent(module, instruction)]
    roots = len(pending)
    for position, instruction in enumerate(pending):
        for at, operand in enumerate(instruction.operands):
            if instruction.is_id(at) and live[operand] != _ALL:  # Shortcut: nothing adds to `_ALL`.
                demand = _ALL if position < roots else _demand(module, instruction, at, live[instruction.result_id])
                if demand & ~live[operand]:
                    live[operand] |= demand
                    source = module.definition(operand)
                    # Shortcut: what is not transparent has made all its demands.
                    if source.in_block and _is_transparent(module, source):
                        pending.append(source)

    suspects: list[Instruction] = []
    for builder in builders:
        _prune(module, builder, live[builder.result_id], suspects)
    changed = bool(suspects)
    erase_unused(module, suspects)
    return changed


def _is_transparent(module: Module, instruction: Instruction) -> bool:
    """Whether parts of its operands matter only for the sake of certain parts of its result."""
    opcode = instruction.opcode
    if opcode == op.COMPOSITE_EXTRACT:
        # Shortcut: nothing larger is pruned, and its mask would be huge.
        return 0 < module.type_of(instruction.operands[CompositeExtract.COMPOSITE]).count <= _MOST_PARTS
    result = module.types.get(instruction.type_id)
    if not result.is_composite or not 0 < result.count <= _MOST_PARTS:  # Implied: whatever has a count `is_composite`.
        return False
    if opcode == op.VECTOR_SHUFFLE or (opcode == op.COMPOSITE_CONSTRUCT and result.is_vector):
        return all(module.type_of(part).scalar.is_scalar for part in instruction.ids())
    if opcode in _BUILDERS or opcode in (op.PHI, op.COPY_OBJECT, op.SELECT):
        return True
    return result.is_vector and operation_key(module, instruction) in LANEWISE and is_speculatable(module, instruction)


def _demand(module: Module, instruction: Instruction, at: int, wanted: int) -> int:
    """The parts of one operand that the wanted parts of the result need."""
    opcode, operands = instruction.opcode, instruction.operands
    if opcode == op.COMPOSITE_EXTRACT:
        return 1 << operands[CompositeExtract.INDEXES]
    if opcode == op.COMPOSITE_INSERT:
        inserted = 1 << operands[CompositeInsert.INDEXES]
        if at == CompositeInsert.OBJECT:
            return _ALL if wanted & inserted else 0
        return wanted & ~inserted if len(operands) == 3 else wanted
    operand = module.type_of(operands[at])
    if opcode == op.VECTOR_SHUFFLE:
        start, demand = module.type_of(operands[VectorShuffle.VECTOR_1]).count if at else 0, 0
        for lane in range(len(operands) - VectorShuffle.COMPONENTS):
            picked = operands[VectorShuffle.COMPONENTS + lane] - start
            if wanted >> lane & 1 and 0 <= picked < operand.count:
                demand |= 1 << picked
        return demand
    if opcode != op.COMPOSITE_CONSTRUCT:
        return wanted if operand.is_composite else _ALL  # Implied: of a scalar, any demand is as good as all.
    if not module.types.get(instruction.type_id).is_vector:
        return _ALL if wanted >> at & 1 else 0
    for earlier in range(at):
        wanted >>= module.type_of(operands[earlier]).lanes
    return wanted & ((1 << operand.lanes) - 1)


def _prune(module: Module, builder: Instruction, wanted: int, suspects: list[Instruction]) -> None:
    wanted &= (1 << module.types.get(builder.type_id).count) - 1
    if builder.opcode == op.COMPOSITE_INSERT and not _demand(module, builder, CompositeInsert.OBJECT, wanted):
        if builder.operands[CompositeInsert.COMPOSITE] != builder.result_id:  # Which it may be in code that never runs.
            suspects += [module.definition(operand) for operand in builder.ids()]
            replace_value(module, builder, builder.operands[CompositeInsert.COMPOSITE])
        return
    for at, operand in enumerate(builder.operands):
        # Only if that frees something. Otherwise it would just make equal instructions differ.
        is_sole_user = builder.is_id(at) and module.use_count(operand) == 1 and module.definition(operand).in_block
        if is_sole_user and not _demand(module, builder, at, wanted):
            suspects.append(module.definition(operand))
            module.set_operand(builder, at, module.constants.undefined(module.type_of(operand)))
