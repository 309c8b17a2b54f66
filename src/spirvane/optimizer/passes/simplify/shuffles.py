"""Find where each lane of a vector comes from, and build the vector from there with one instruction.

    %x = OpCompositeExtract %f32 %v 1
    %y = OpCompositeExtract %f32 %v 0
    %r = OpCompositeConstruct %vec2 %x %y    =>    %r = OpVectorShuffle %vec2 %v %v 1 0

Constructions, insertions and shuffles are all treated alike, in any mixture.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.grammar import op
from spirvane.grammar.operands import CompositeExtract, CompositeInsert, VectorShuffle
from spirvane.ir.code import NO_ID, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.optimizer.passes.simplify.folding import UNUSED_LANE, constant_part, is_known

_LONGEST_SEARCH: Final = 16
_ANY_BUILDER: Final = -1


@final
class _Lane:
    """It is held by a scalar, or by a lane of a vector, or both. With neither it is undefined."""

    def __init__(self) -> None:
        self.scalar = NO_ID
        self.vector = NO_ID
        self.index = 0

    @property
    def is_undefined(self) -> bool:
        return self.scalar == NO_ID and self.vector == NO_ID


def simplify_vector(module: Module, instruction: Instruction) -> int:
    """The value to use in its place, its own id if it was rewritten, or NO_ID."""
    result = module.types.get(instruction.type_id)
    lanes = [_trace(module, instruction, index, _ANY_BUILDER) for index in range(result.count)]
    whole = _whole_vector(module, lanes, 0)
    if module.type_of(whole) is result:
        return whole
    opcode, operands = op.COMPOSITE_CONSTRUCT, _as_construction(module, result, lanes, False)
    if not operands:
        opcode, operands = op.VECTOR_SHUFFLE, _as_shuffle(module, result, lanes)
    if not operands:
        opcode, operands = op.COMPOSITE_INSERT, _as_insertion(module, result, lanes)
    if not operands:
        opcode, operands = op.COMPOSITE_CONSTRUCT, _as_construction(module, result, lanes, True)
    # The lanes may come from more than two vectors in the end, and yet from two on the way.
    if not operands and instruction.opcode != op.COMPOSITE_CONSTRUCT:
        lanes = [_trace(module, instruction, index, instruction.opcode) for index in range(result.count)]
        opcode, operands = op.VECTOR_SHUFFLE, _as_shuffle(module, result, lanes)
    if not operands or (opcode == instruction.opcode and operands == instruction.operands):
        return NO_ID
    module.rewrite(instruction, opcode, operands)
    return instruction.result_id


def _trace(module: Module, source: Instruction, index: int, through: int) -> _Lane:
    """It looks through one opcode, or `_ANY_BUILDER`."""
    lane = _Lane()
    for _ in range(_LONGEST_SEARCH):
        opcode, operands = source.opcode, source.operands
        value = NO_ID
        if through not in (opcode, _ANY_BUILDER):
            break
        if opcode in (op.VECTOR_SHUFFLE, op.COMPOSITE_CONSTRUCT):
            index = operands[VectorShuffle.COMPONENTS + index] if opcode == op.VECTOR_SHUFFLE else index
            if index == UNUSED_LANE:
                return _Lane()
            for value in operands:
                if index < module.type_of(value).lanes:
                    break
                index -= module.type_of(value).lanes
        elif opcode == op.COMPOSITE_INSERT:
            is_inserted = operands[CompositeInsert.INDEXES] == index
            value = operands[CompositeInsert.OBJECT if is_inserted else CompositeInsert.COMPOSITE]
        if value == NO_ID:
            break
        source = module.definition(value)
        if source.opcode == op.UNDEF:
            return _Lane()
        if not module.types.get(source.type_id).is_vector:
            lane.scalar, lane.vector = value, NO_ID
            is_lane = (
                source.opcode == op.COMPOSITE_EXTRACT
                and module.type_of(source.operands[CompositeExtract.COMPOSITE]).is_vector
            )
            if not is_lane:
                break
            index = source.operands[CompositeExtract.INDEXES]
            source = module.definition(source.operands[CompositeExtract.COMPOSITE])
        lane.vector, lane.index = source.result_id, index
        if is_known(source):
            part = constant_part(module, source.result_id, [index])
            lane.scalar, lane.vector = NO_ID if module.definition(part).opcode == op.UNDEF else part, NO_ID
            break
    return lane


def _whole_vector(module: Module, lanes: list[_Lane], start: int) -> int:
    """A vector whose lanes all follow in order from `start`, where the undefined ones may be any."""
    first = start
    while first < len(lanes) - 1 and lanes[first].is_undefined:
        first += 1
    vector = lanes[first].vector
    count = module.type_of(vector).count
    if vector == NO_ID or not first < start + count <= len(lanes):  # Implied: where `vector == NO_ID`, the count is 0.
        return NO_ID
    for index in range(count):
        lane = lanes[start + index]
        if not lane.is_undefined and (lane.vector != vector or lane.index != index):
            return NO_ID
    return vector


def _as_construction(module: Module, result: Type, lanes: list[_Lane], may_use_extractions: bool) -> list[int]:
    operands = []
    at = 0
    while at < len(lanes):
        lane, vector = lanes[at], _whole_vector(module, lanes, at)
        if vector != NO_ID:
            operands.append(vector)
        elif lane.vector == NO_ID or (may_use_extractions and lane.scalar != NO_ID):
            operands.append(lane.scalar)
        else:
            return []
        at += max(module.type_of(vector).count, 1)
    return [operand or module.constants.undefined(result.element) for operand in operands]


def _as_shuffle(module: Module, result: Type, lanes: list[_Lane]) -> list[int]:
    """Lanes that are constants make up a second vector."""
    vectors: list[int] = []
    constants: list[int] = []
    for lane in lanes:
        if lane.vector != NO_ID:
            if lane.vector not in vectors:
                vectors.append(lane.vector)
        elif module.constants.is_fixed(lane.scalar):
            constants.append(lane.scalar)
        elif not lane.is_undefined:
            return []
    if not vectors or len(vectors) + int(bool(constants)) > 2:  # Implied: lanes with `not vectors` make a construction.
        return []
    if constants:
        parts = [lane.scalar if lane.scalar in constants else constants[0] for lane in lanes]
        vectors.append(module.constants.composite(result, parts))
    operands = [vectors[0], vectors[-1]]
    offset = module.type_of(vectors[0]).count
    for at, lane in enumerate(lanes):
        if lane.vector != NO_ID:
            operands.append(lane.index + (0 if lane.vector == vectors[0] else offset))
        else:
            operands.append(0 if lane.is_undefined else offset + at)
    return operands


def _as_insertion(module: Module, result: Type, lanes: list[_Lane]) -> list[int]:
    loose = [at for at, lane in enumerate(lanes) if lane.vector == NO_ID and lane.scalar != NO_ID]
    if len(loose) != 1:
        return []
    others = lanes.copy()
    others[loose[0]] = _Lane()
    vector = _whole_vector(module, others, 0)
    return [lanes[loose[0]].scalar, vector, loose[0]] if module.type_of(vector) is result else []
