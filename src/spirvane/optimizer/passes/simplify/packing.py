"""Do lanewise work on vectors or on scalars, whichever takes fewer instructions.

    vec2(a.x + b.x, a.y + b.y)    =>    a.xy + b.xy            vec3(s) * vec3(t)    =>    vec3(s * t)
    (a + vec2(s, t)).y            =>    a.y + t                a * vec3(s)          =>    OpVectorTimesScalar a s

Each lane is computed by the same operation as before. The constructions and extractions that this leaves are for the
simplifier to tidy. Keeps the CFG.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.flow import control_flow
from spirvane.analysis.qualifiers import has_same_decorations
from spirvane.edit.annotations import copy_decorations
from spirvane.edit.builder import Builder
from spirvane.edit.values import replace_value
from spirvane.grammar import op
from spirvane.grammar.operands import CompositeExtract, VectorShuffle
from spirvane.ir.code import NO_ID, Function, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.optimizer.passes.simplify.floats import FloatModes
from spirvane.optimizer.passes.simplify.simplifier import erase_unused
from spirvane.semantics.operations import operation_arguments, operation_key
from spirvane.semantics.table import LANEWISE

MOST_LANES: Final = 4  # That any module may have in a vector.
_DEEPEST: Final = 6  # Levels of operations that are packed at once.
_MOST_USERS: Final = 16  # Of a vector, among which alike operations are looked for.
# Some operands of these stay scalars.
_UNEVEN: Final = (op.BIT_FIELD_INSERT, op.BIT_FIELD_S_EXTRACT, op.BIT_FIELD_U_EXTRACT)


def pack_vectors(module: Module, functions: list[Function]) -> bool:
    packer = _Packer(module)
    changes = [
        packer.visit(instruction)
        for function in functions
        for block in control_flow(module, function).order()
        for instruction in block.instructions()
    ]
    return any(changes)


def splatted(module: Module, value: int) -> int:
    """The scalar that a construction puts in every lane of a vector, or NO_ID."""
    source = module.definition(value)
    whole = module.types.get(source.type_id)
    is_listed = source.opcode in (op.COMPOSITE_CONSTRUCT, op.CONSTANT_COMPOSITE) and whole.is_vector
    scalar, *others = source.operands if is_listed else [NO_ID]
    return scalar if others == [scalar] * (whole.count - 1) else NO_ID


def lane_source(module: Module, value: int) -> int:
    """The vector that a scalar is extracted from, or NO_ID."""
    source = module.definition(value)
    vector = source.operands[CompositeExtract.COMPOSITE] if source.opcode == op.COMPOSITE_EXTRACT else NO_ID
    return vector if module.type_of(vector).is_vector else NO_ID


@final
class _Packer:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._floats = FloatModes(module, False)

    def visit(self, instruction: Instruction) -> bool:
        module = self._module
        if not instruction.is_placed:  # Shortcut: only twins go before their turn, and with them their lanes.
            return False
        before = [module.definition(operand) for operand in instruction.ids()]
        if instruction.opcode == op.COMPOSITE_CONSTRUCT:
            changed = module.types.get(instruction.type_id).is_vector and self._pack(instruction)
        elif instruction.opcode in (op.COMPOSITE_EXTRACT, op.VECTOR_SHUFFLE):
            changed = self._narrow(instruction)
        else:
            changed = self._is_lanewise(instruction) and (self._use_scalars(instruction) or self._widen(instruction))
        if changed:
            erase_unused(module, before)
        return changed

    def _is_lanewise(self, instruction: Instruction) -> bool:
        module = self._module
        key = operation_key(module, instruction)
        if key not in LANEWISE or key in _UNEVEN:
            return False
        lanes = module.types.get(instruction.type_id).lanes
        for value in [instruction.result_id, *operation_arguments(instruction)]:
            numeric = module.type_of(value)
            if not _is_ordinary(numeric) or numeric.lanes != lanes:
                return False
        return not self._floats.is_invariant(instruction)

    def _is_only_for(self, value: int, user: Instruction) -> bool:
        """Whether it is computed in the user's block, and goes when the user no longer needs it."""
        module = self._module
        return module.definition(value).parent is user.parent and module.use_count(value) == user.ids().count(value)

    def _like(self, builder: Builder, model: Instruction, lanes: int, arguments: list[int]) -> int:
        """The same operation on other values."""
        module = self._module
        result = module.types.vector(module.types.get(model.type_id).scalar, lanes)
        value = builder.value(model.opcode, result, model.operands[: -len(arguments)] + arguments)
        copy_decorations(module, model.result_id, value)
        return value

    def _pack(self, construct: Instruction) -> bool:
        """Each run of alike operands may become one vector."""
        runs: list[list[int]] = []
        for part in construct.operands:
            if runs and self._are_alike(runs[-1][0], part):
                runs[-1].append(part)
            else:
                runs.append([part])
        builder = Builder.before(self._module, construct)
        operands: list[int] = []
        for run in runs:
            # If it is the whole, the construction goes too, and lanes that are only moved are no gain.
            is_whole = len(runs) == 1
            is_vector = is_whole or 1 < len(run) <= MOST_LANES
            is_gain = is_vector and not (is_whole and lane_source(self._module, run[0]))
            if is_gain and self._growth(run, [construct] * len(run), _DEEPEST) < int(is_whole):
                operands.append(self._packed(builder, run, [construct] * len(run), _DEEPEST))
            else:
                operands += run
        if operands == construct.operands:
            return False
        self._module.rewrite(construct, op.COMPOSITE_CONSTRUCT if len(operands) > 1 else op.COPY_OBJECT, operands)
        return True

    def _are_alike(self, first: int, second: int) -> bool:
        module = self._module
        one, other = module.definition(first), module.definition(second)
        if not module.type_of(first).is_scalar or one.type_id != other.type_id:
            return False
        if lane_source(module, first):
            return lane_source(module, first) == lane_source(module, second)
        if operation_key(module, one) != operation_key(module, other) or not has_same_decorations(module, one, other):
            return False
        types = [[module.type_of(value) for value in operation_arguments(each)] for each in (one, other)]
        return types[0] == types[1] and all(map(self._is_lanewise, (one, other)))

    def _columns(self, scalars: list[int], users: list[Instruction], depth: int) -> list[list[int]]:
        """The operands of the one operation that could compute them all, if there is one."""
        module = self._module
        if not depth or len(set(scalars)) < len(scalars) or lane_source(module, scalars[0]):
            return []
        for value, user in zip(scalars, users, strict=True):
            if not (self._is_only_for(value, user) and self._are_alike(scalars[0], value)):
                return []
        rows = [operation_arguments(module.definition(value)) for value in scalars]
        return [[row[at] for row in rows] for at in range(len(rows[0]))]

    def _growth(self, scalars: list[int], users: list[Instruction], depth: int) -> int:
        """How many more instructions there are if the users get the scalars as one vector."""
        module = self._module
        if all(module.constants.is_fixed(value) for value in scalars):
            return 0
        sources = {lane_source(module, value) for value in scalars}
        if NO_ID not in sources and len(sources) <= 2:
            lanes = [module.definition(value).operands[CompositeExtract.INDEXES] for value in scalars]
            is_itself = len(sources) == 1 and lanes == list(range(module.type_of(min(sources)).count))
            freed = {value for value in scalars if module.use_count(value) == scalars.count(value)}
            return int(not is_itself) - len(freed)
        return min(self._packed_growth(scalars, users, depth), 1)

    def _packed_growth(self, scalars: list[int], users: list[Instruction], depth: int) -> int:
        columns = self._columns(scalars, users, depth)
        operations = [self._module.definition(value) for value in scalars]
        below = sum([self._growth(column, operations, depth - 1) for column in columns])
        return 1 - len(scalars) + below if columns else 1

    def _packed(self, builder: Builder, scalars: list[int], users: list[Instruction], depth: int) -> int:
        module = self._module
        if self._packed_growth(scalars, users, depth) >= 1:
            return builder.construct(module.types.vector(module.type_of(scalars[0]), len(scalars)), scalars.copy())
        operations = [module.definition(value) for value in scalars]
        vectors = [self._packed(builder, one, operations, depth - 1) for one in self._columns(scalars, users, depth)]
        return self._like(builder, operations[0], len(scalars), vectors)

    def _narrow(self, picker: Instruction) -> bool:
        """Compute only the lanes that are picked, if at most one operand then needs picking from."""
        module = self._module
        source = module.definition(picker.operands[CompositeExtract.COMPOSITE])
        lanes = picker.operands[VectorShuffle.COMPONENTS if picker.opcode == op.VECTOR_SHUFFLE else -1 :]
        whole = module.types.get(source.type_id)
        # Shortcut: nothing but what `is_vector` is lanewise and has parts.
        if not whole.is_vector or len(lanes) >= whole.count or max(lanes) >= whole.count:
            return False
        if not (self._is_only_for(source.result_id, picker) and self._is_lanewise(source)):
            return False
        arguments = operation_arguments(source)
        if len({value for value in arguments if not self._is_free_to_pick(value, source, len(lanes))}) > 1:
            return False
        builder = Builder.before(module, picker)
        picked = {value: _pick(builder, value, lanes) for value in dict.fromkeys(arguments)}
        replace_value(module, picker, self._like(builder, source, len(lanes), [picked[value] for value in arguments]))
        return True

    def _is_free_to_pick(self, value: int, user: Instruction, lanes: int) -> bool:
        module = self._module
        source = module.definition(value)
        if source.opcode == op.COMPOSITE_CONSTRUCT and lanes == 1:
            return len(source.operands) == module.type_of(value).count or self._is_only_for(value, user)
        return module.constants.is_fixed(value) or (
            source.opcode == op.VECTOR_SHUFFLE and self._is_only_for(value, user)
        )

    def _widen(self, operation: Instruction) -> bool:
        """The same operation on several lanes of a vector is done once, and then its lanes are extracted."""
        module, arguments = self._module, operation_arguments(operation)
        vector = lane_source(module, arguments[0])
        # Shortcut: `not vector` leaves no twins.
        if not vector or module.use_count(vector) > _MOST_USERS:
            return False
        twins: dict[int, Instruction] = {}  # By lane.
        for pick in module.users(vector):
            if pick.opcode == op.COMPOSITE_EXTRACT and module.use_count(pick.result_id) == 1:
                user = module.users(pick.result_id)[0]
                is_alike = user.parent is operation.parent and self._are_alike(operation.result_id, user.result_id)
                if is_alike and all(map(module.constants.is_fixed, operation_arguments(user)[1:])):
                    twins[pick.operands[CompositeExtract.INDEXES]] = user
        is_whole = len(twins) == module.type_of(vector).count
        if not (is_whole or len(twins) == 3):
            return False
        if any(operation.block.precedes(twin, operation) for twin in twins.values() if twin is not operation):
            return False
        lanes, builder = sorted(twins), Builder.before(module, operation)
        _, *columns = zip(*[operation_arguments(twins[lane]) for lane in lanes], strict=True)
        constants = [
            module.constants.composite(module.types.vector(module.type_of(column[0]), len(lanes)), list(column))
            for column in columns
        ]
        packed = self._like(
            builder, operation, len(lanes), [vector if is_whole else _pick(builder, vector, lanes), *constants]
        )
        parts = [builder.part(packed, at) for at in range(len(lanes))]
        for lane, part in zip(lanes, parts, strict=True):
            picks = [module.definition(value) for value in twins[lane].ids()]
            replace_value(module, twins[lane], part)
            erase_unused(module, picks)
        return True

    def _use_scalars(self, operation: Instruction) -> bool:
        """Where an operand is the same in every lane."""
        module = self._module
        result, arguments = module.types.get(operation.type_id), operation_arguments(operation)
        scalars = [splatted(module, value) for value in arguments]
        freed = [
            value
            for value in dict.fromkeys(arguments)
            if splatted(module, value) and self._is_only_for(value, operation)
        ]
        if freed and NO_ID not in scalars:
            builder = Builder.before(module, operation)
            lane = self._like(builder, operation, 1, scalars)
            replace_value(module, operation, builder.construct(result, [lane] * result.count))
            return True
        if freed and operation.opcode == op.F_MUL:
            at = arguments.index(freed[0])
            module.rewrite(operation, op.VECTOR_TIMES_SCALAR, [arguments[1 - at], scalars[at]])
            return True
        return False


def _is_ordinary(numeric: Type) -> bool:
    """Narrow numbers may be there for loads, stores and conversions alone."""
    # Implied: what fails `numeric.is_scalar or numeric.is_vector` and has a width is a matrix, which is never packed.
    return (numeric.is_scalar or numeric.is_vector) and (numeric.scalar.is_bool or numeric.width >= 32)


def _pick(builder: Builder, vector: int, lanes: list[int]) -> int:
    if len(lanes) == 1:
        return builder.extract(vector, lanes)
    picked = builder.module.types.vector(builder.module.type_of(vector).scalar, len(lanes))
    return builder.value(op.VECTOR_SHUFFLE, picked, [vector, vector, *lanes])
