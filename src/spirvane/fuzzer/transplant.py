"""Copy a donor's functions into the module, and make them safe to call with any arguments.

Buffers and other globals become Private variables. Every variable is initialized, indices, divisors and
shift counts are forced into range, and each function returns once its loops have run a few times. An
instruction that is not known to be harmless is left out, and a zero stands in for its result.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.calls import CallGraph
from spirvane.analysis.constructs import LOOP
from spirvane.analysis.effects import is_access_chain
from spirvane.analysis.flow import control_flow
from spirvane.fuzzer.blocks import (
    can_empty_header,
    cut,
    empty_block,
    empty_header,
    end_block,
    new_function,
    open_selection,
)
from spirvane.fuzzer.code import Code, can_select
from spirvane.fuzzer.context import Context
from spirvane.grammar import op
from spirvane.grammar.enums import StorageClass
from spirvane.grammar.extended import Glsl
from spirvane.grammar.operands import (
    AccessChain,
    Branch,
    BranchConditional,
    ConvertFToS,
    ExtInst,
    FunctionCall,
    Load,
    ReturnValue,
    ShiftLeftLogical,
    Store,
    Switch,
    UDiv,
    Variable,
    VectorExtractDynamic,
    VectorShuffle,
)
from spirvane.ir.code import NO_ID, NO_INSTRUCTION, Block, Function, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import IEEE, NO_TYPE, Type

LOOP_TRIPS: Final = 6  # For all the loops of a function together, in one call.
_MOST_WORK: Final = 20000  # Instructions that one call may run.
_RUNTIME_LENGTH: Final = 4
_HEAVIEST: Final = 90

# Defined for all operands.
_TOTAL: Final = frozenset(
    (
        op.S_NEGATE, op.F_NEGATE, op.I_ADD, op.F_ADD, op.I_SUB, op.F_SUB, op.I_MUL, op.F_MUL, op.F_DIV,
        op.VECTOR_TIMES_SCALAR, op.MATRIX_TIMES_SCALAR, op.VECTOR_TIMES_MATRIX, op.MATRIX_TIMES_VECTOR,
        op.MATRIX_TIMES_MATRIX, op.OUTER_PRODUCT, op.DOT, op.TRANSPOSE, op.I_ADD_CARRY, op.I_SUB_BORROW,
        op.U_MUL_EXTENDED, op.S_MUL_EXTENDED, op.CONVERT_S_TO_F, op.CONVERT_U_TO_F, op.BITCAST, op.ANY, op.ALL,
        op.IS_NAN, op.IS_INF, op.BITWISE_OR, op.BITWISE_XOR, op.BITWISE_AND, op.NOT, op.BIT_REVERSE, op.BIT_COUNT,
        op.COMPOSITE_CONSTRUCT, op.COMPOSITE_EXTRACT, op.COMPOSITE_INSERT, op.COPY_OBJECT,
        *range(op.LOGICAL_EQUAL, op.F_UNORD_GREATER_THAN_EQUAL + 1),
    )
)  # fmt: skip
_TOTAL_GLSL: Final = frozenset(
    (
        Glsl.ROUND_EVEN, Glsl.TRUNC, Glsl.F_ABS, Glsl.S_SIGN, Glsl.FLOOR, Glsl.CEIL, Glsl.FRACT, Glsl.RADIANS,
        Glsl.DEGREES, Glsl.SIN, Glsl.COS, Glsl.ATAN, Glsl.TANH, Glsl.EXP, Glsl.EXP2, Glsl.DETERMINANT, Glsl.U_MIN,
        Glsl.S_MIN, Glsl.U_MAX, Glsl.S_MAX, Glsl.N_MIN, Glsl.N_MAX, Glsl.F_MIX, Glsl.STEP, Glsl.FMA, Glsl.LENGTH,
        Glsl.DISTANCE, Glsl.CROSS, Glsl.REFLECT, Glsl.FIND_I_LSB, Glsl.FIND_S_MSB, Glsl.FIND_U_MSB, Glsl.S_ABS,
        Glsl.UNPACK_UNORM4X8, Glsl.UNPACK_SNORM4X8, Glsl.UNPACK_UNORM2X16, Glsl.UNPACK_SNORM2X16,
    )
)  # fmt: skip
# A partial function of GLSL.std.450 gives way to a total one on as many of its operands.
_STAND_INS: Final = {
    Glsl.F_MIN: (Glsl.N_MIN, 2), Glsl.F_MAX: (Glsl.N_MAX, 2), Glsl.F_CLAMP: (Glsl.N_MAX, 2),
    Glsl.U_CLAMP: (Glsl.U_MAX, 2), Glsl.S_CLAMP: (Glsl.S_MAX, 2), Glsl.POW: (Glsl.EXP2, 1), Glsl.SQRT: (Glsl.F_ABS, 1),
    Glsl.NORMALIZE: (Glsl.FRACT, 1), Glsl.SMOOTH_STEP: (Glsl.F_MIX, 3), Glsl.LOG2: (Glsl.FLOOR, 1),
}  # fmt: skip
_DIVISIONS: Final = (op.U_DIV, op.S_DIV, op.U_MOD, op.S_REM, op.S_MOD)
_SHIFTS: Final = (op.SHIFT_LEFT_LOGICAL, op.SHIFT_RIGHT_LOGICAL, op.SHIFT_RIGHT_ARITHMETIC)


def can_transplant(donor: Module) -> bool:
    """Whether each function's loops can be limited, and a call of the last cannot take too long."""
    calls = CallGraph(donor)
    if not calls.functions or calls.reaching_recursion():
        return False
    work: dict[int, int] = {}
    for function in calls.bottom_up(calls.functions):
        if function.is_declaration:
            return False
        flow = control_flow(donor, function)
        loops = [construct for construct in flow.constructs().all if construct.kind == LOOP]
        if any(loop.in_continue or not can_empty_header(loop.header) for loop in loops):
            return False
        if any(loop.continue_id == loop.header.id and len(flow.successors(loop.header)) != 2 for loop in loops):
            return False
        total = 0
        for instruction in function.code():
            if instruction.opcode == op.BRANCH_CONDITIONAL and len(set(instruction.targets())) == 1:
                return False
            if instruction.opcode == op.SWITCH and donor.type_of(instruction.operands[Switch.SELECTOR]).width != 32:
                return False
            if instruction.opcode == op.LOOP_MERGE and not flow.is_reachable(instruction.block):
                return False
            total += work[instruction.operands[FunctionCall.FUNCTION]] if instruction.opcode == op.FUNCTION_CALL else 1
        work[function.id] = total * (LOOP_TRIPS + 1 if loops else 1)
    return work[calls.functions[-1].id] <= _MOST_WORK


@final
class Transplant:
    """Only the donor's instructions in `kept` are copied, besides its control flow."""

    def __init__(self, cx: Context, donor: Module, kept: set[Instruction]) -> None:
        self._cx = cx
        self._module = cx.module
        self._donor = donor
        self._kept = kept
        self._types: dict[int, Type] = {}
        self._ids: dict[int, int] = {}
        self._weights: dict[int, int] = {}
        self._passed: dict[int, list[int]] = {}  # For each function, the positions of the parameters that it keeps.
        self._guards: list[Instruction] = []

    def run(self) -> Function:
        """Returns the copy of the donor's last function."""
        calls = CallGraph(self._donor)
        for function in calls.bottom_up(calls.functions[-1:]):
            self._copy_function(function)
        self._cx.made += self._guards
        return self._module.function(self._ids[calls.functions[-1].id])

    # Types and global values are declared as they are needed.

    def _weight(self, given: Type, depth: int) -> int:
        """Above _HEAVIEST for a type that cannot be donated."""
        if given.is_bool or (given.is_scalar and given.width == 32 and given.encoding == IEEE):
            return 1
        count = _RUNTIME_LENGTH if given.opcode == op.TYPE_RUNTIME_ARRAY else given.count
        if not given.is_composite or not 0 < count <= (4 if given.is_vector else _HEAVIEST) or depth > 8:
            return _HEAVIEST + 1
        if given.id not in self._weights:
            self._weights[given.id] = 1 + sum(self._weight(given.child(at), depth + 1) for at in range(count))
        return self._weights[given.id]

    def _type(self, given: Type) -> Type:
        """NO_TYPE unless it is plain once its layout is dropped."""
        found = self._types.get(given.id)
        if found is None:
            found = self._types[given.id] = NO_TYPE if self._weight(given, 0) > _HEAVIEST else self._declare(given)
        return found

    def _declare(self, given: Type) -> Type:
        types = self._module.types
        if given.is_scalar:
            return types.declare(given.opcode, given.definition.operands)
        if given.is_struct:
            return types.struct([self._type(member) for member in given.members])
        element = self._type(given.element)
        if given.is_array:
            return types.array(element, self._module.constants.uint(given.count or _RUNTIME_LENGTH))
        return types.declare(given.opcode, [element.id, given.count])

    def _pointer(self, given: int) -> int:
        """NO_ID if what it points to was left out."""
        definition = self._donor.definition(given)
        if given not in self._ids and definition.opcode == op.VARIABLE and definition.parent is self._donor.globals:
            pointee = self._type(self._donor.type_of(given).element)
            if pointee is not NO_TYPE:
                zero = self._module.constants.zero(pointee)
                self._ids[given] = self._cx.add_global(StorageClass.PRIVATE, pointee, zero)
        return self._ids.get(given, NO_ID)

    def _value(self, given: int) -> int:
        """Its type must be one that can be donated."""
        if given in self._ids:
            return self._ids[given]
        definition, constants = self._donor.definition(given), self._module.constants
        wanted = self._type(self._donor.type_of(given))
        bits = self._donor.constants.default_bits(definition)
        if bits >= 0:
            return constants.scalar(wanted, bits)
        if definition.opcode == op.CONSTANT_COMPOSITE:
            return constants.composite(wanted, [self._value(part) for part in definition.operands])
        return constants.zero(wanted)

    def _is_plain(self, given: int) -> bool:
        return self._weight(self._donor.type_of(given), 0) <= _HEAVIEST

    def _parameter_type(self, parameter: Instruction) -> Type:
        given = self._donor.types.get(parameter.type_id)
        if given.storage_class != StorageClass.FUNCTION:
            return self._type(given)
        pointee = self._type(given.element)
        return NO_TYPE if pointee is NO_TYPE else self._module.types.pointer(StorageClass.FUNCTION, pointee)

    # Functions

    def _copy_function(self, original: Function) -> None:
        cx, module, donor = self._cx, self._module, self._donor
        given = original.parameters()
        passed = self._passed[original.id] = [at for at, one in enumerate(given) if self._parameter_type(one).id]
        result = self._type(donor.type_of(original.id))
        result = module.types.void() if result is NO_TYPE else result
        function = new_function(cx, result, [self._parameter_type(given[at]) for at in passed], None)
        self._ids[original.id] = function.id
        for at, parameter in enumerate(function.parameters()):
            self._ids[given[passed[at]].result_id] = parameter.result_id
            if not module.type_of(parameter.result_id).is_pointer:
                cx.facts.irrelevant.add(parameter.result_id)
        cx.facts.donated.add(function.id)
        cx.facts.live_safe.add(function.id)

        flow, copy = control_flow(donor, original), function.entry
        for block in flow.blocks:
            copy = copy if block is original.entry else empty_block(cx, copy)
            self._ids[block.id] = copy.id
            if not flow.is_reachable(block):
                cx.facts.unreachable.add(copy.id)
            end_block(cx, copy, op.UNREACHABLE, [])
        for block in flow.blocks:
            self._copy_block(block, module.block(self._ids[block.id]), flow.is_reachable(block))
        for phi in [one for one in original.code() if one.opcode == op.PHI and one.result_id in self._ids]:
            operands = []
            for value, label in phi.incoming():
                operands += [self._value(value), self._ids[label]]
            module.set_operands(module.definition(self._ids[phi.result_id]), operands)
        self._limit_loops(function)

    def _copy_block(self, block: Block, copy: Block, is_reachable: bool) -> None:
        """Each instruction takes one place among the fresh names, so that leaving one out renames no other."""
        made, code = self._cx.made, Code(self._cx, copy.terminator)
        for instruction in block.instructions():
            if instruction is block.merge or instruction is block.terminator:
                self._copy_control(instruction, code, is_reachable)
                continue
            count = len(made)
            value = self._copy(instruction, code) if is_reachable and instruction in self._kept else NO_ID
            if value:
                self._ids[instruction.result_id] = value
            self._guards += made[count:-1]
            made[count:] = made[-1:] if len(made) > count else [NO_INSTRUCTION]

    def _copy_control(self, instruction: Instruction, code: Code, is_reachable: bool) -> None:
        opcode, ids = instruction.opcode, self._ids
        if opcode in (op.SELECTION_MERGE, op.LOOP_MERGE):
            code.statement(opcode, [*[ids[label] for label in instruction.ids()], 0])
        elif instruction.targets():
            end = BranchConditional.BRANCH_WEIGHTS if opcode == op.BRANCH_CONDITIONAL else len(instruction.operands)
            operands = instruction.operands[:end]
            for at, word in enumerate(operands):
                if instruction.is_id(at):
                    operands[at] = self._value(word)
            self._cx.rewrite(code.anchor, opcode, operands)
        elif is_reachable:
            has_value = opcode == op.RETURN_VALUE and self._is_plain(instruction.operands[ReturnValue.VALUE])
            self._return(code.anchor, self._value(instruction.operands[ReturnValue.VALUE]) if has_value else NO_ID)

    def _return(self, terminator: Instruction, value: int) -> None:
        result = self._module.type_of(terminator.block.function.id)
        if result.is_void:
            self._cx.rewrite(terminator, op.RETURN, [])
        else:
            self._cx.rewrite(terminator, op.RETURN_VALUE, [value or self._module.constants.zero(result)])

    def _limit_loops(self, function: Function) -> None:
        cx, constants = self._cx, self._module.constants
        headers = [block for block in function.blocks() if block.is_loop_header]
        counter = cx.add_local(function, cx.integer(32, False), constants.uint(0)) if headers else NO_ID
        for header in headers:
            rest = empty_header(cx, header)
            check = empty_block(cx, header)
            leave = empty_block(cx, check)
            for block in [check, leave]:
                end_block(cx, block, op.BRANCH, [rest.id])
            self._module.set_operand(header.terminator, Branch.TARGET_LABEL, check.id)
            self._return(leave.terminator, NO_ID)
            code = Code(cx, check.terminator)
            trips = code.load(counter)
            code.store(counter, code.like(op.I_ADD, [trips, constants.uint(1)]))
            is_over = code.test(op.U_GREATER_THAN_EQUAL, [trips, constants.uint(LOOP_TRIPS)])
            going_on = check.terminator
            cut(cx, going_on)
            open_selection(cx, check, going_on.block, op.BRANCH_CONDITIONAL, [is_over, leave.id, going_on.block.id])

    # Instructions. These return the result, or NO_ID to let a zero stand in for it.

    def _copy(self, instruction: Instruction, code: Code) -> int:
        opcode, given = instruction.opcode, self._donor.types.get(instruction.type_id)
        if opcode == op.FUNCTION_CALL:
            return self._copy_call(instruction, code)
        if opcode in (op.LOAD, op.STORE) or given.is_pointer:
            return self._copy_access(instruction, code)
        result = self._type(given)
        if result is NO_TYPE:
            return NO_ID
        if opcode == op.PHI:
            return code.value(op.PHI, result, [])
        is_glsl = self._donor.extended_set(instruction).is_glsl
        arguments = instruction.ids()[int(is_glsl) :]
        if not all(self._is_plain(argument) for argument in arguments):
            return NO_ID
        values = [self._value(argument) for argument in arguments]
        if is_glsl:
            original = instruction.operands[ExtInst.INSTRUCTION]
            number, count = _STAND_INS.get(original, (original, len(values)))
            return code.glsl(number, result, values[:count]) if number in _TOTAL_GLSL else NO_ID
        return self._compute(code, opcode, result, values + instruction.operands[len(values) :])

    def _compute(self, code: Code, opcode: int, result: Type, operands: list[int]) -> int:
        module = self._module
        if opcode == op.SELECT:
            condition, if_true, if_false = operands
            return code.select(condition, if_true, if_false) if can_select(module, result) else if_true
        if opcode in (op.CONVERT_F_TO_S, op.CONVERT_F_TO_U, op.COPY_LOGICAL):
            return code.cast(operands[ConvertFToS.FLOAT_VALUE], result)
        if opcode in _DIVISIONS:  # From 1 to 255. Signed remainders are defined only for positive operands.
            low_byte = self._with(code, op.BITWISE_AND, operands[UDiv.OPERAND_2], 255)
            operands[UDiv.OPERAND_2] = self._with(code, op.BITWISE_OR, low_byte, 1)
            if opcode in (op.S_REM, op.S_MOD):
                operands[UDiv.OPERAND_1] = self._with(code, op.BITWISE_AND, operands[UDiv.OPERAND_1], 0x7FFFFFFF)
        elif opcode in _SHIFTS:
            operands[ShiftLeftLogical.SHIFT] = self._with(code, op.BITWISE_AND, operands[ShiftLeftLogical.SHIFT], 31)
        elif opcode in (op.VECTOR_EXTRACT_DYNAMIC, op.VECTOR_INSERT_DYNAMIC):
            operands[-1] = self._index(code, operands[-1], module.type_of(operands[VectorExtractDynamic.VECTOR]).count)
        elif opcode == op.VECTOR_SHUFFLE:
            lanes = operands[VectorShuffle.COMPONENTS :]
            operands[VectorShuffle.COMPONENTS :] = [0 if lane == 0xFFFFFFFF else lane for lane in lanes]
        elif opcode not in _TOTAL:
            return NO_ID
        return code.value(opcode, result, operands)

    def _with(self, code: Code, opcode: int, value: int, number: int) -> int:
        return code.like(opcode, [value, self._module.constants.splat(self._module.type_of(value), number)])

    def _index(self, code: Code, index: int, count: int) -> int:
        if 0 <= self._module.constants.bits(index) < count:
            return index
        return self._with(code, op.U_MOD, code.cast(index, self._cx.integer(32, False)), count)

    def _copy_access(self, instruction: Instruction, code: Code) -> int:
        opcode, operands = instruction.opcode, instruction.operands
        if opcode == op.VARIABLE:
            pointee = self._type(self._donor.type_of(instruction.result_id).element)
            if pointee is NO_TYPE:
                return NO_ID
            is_set = len(operands) > Variable.INITIALIZER
            initializer = (
                self._value(operands[Variable.INITIALIZER]) if is_set else self._module.constants.zero(pointee)
            )
            return self._cx.add_local(code.anchor.block.function, pointee, initializer)
        has_base = opcode in (op.LOAD, op.STORE) or is_access_chain(opcode)
        base = self._pointer(operands[Load.POINTER]) if has_base else NO_ID
        if not base or (opcode == op.STORE and not self._is_plain(operands[Store.OBJECT])):
            return NO_ID
        if opcode == op.LOAD:
            return code.load(base)
        if opcode == op.STORE:
            return code.store(base, self._value(operands[Store.OBJECT])).result_id
        if not all(self._is_plain(index) for index in operands[AccessChain.INDEXES :]):
            return NO_ID
        part, indices = self._module.type_of(base).element, []
        for index in operands[AccessChain.INDEXES :]:
            indices.append(self._index(code, self._value(index), part.count))
            part = part.child(self._module.constants.bits(indices[-1]))
        return code.chain(base, indices)

    def _copy_call(self, call: Instruction, code: Code) -> int:
        module, arguments = self._module, []
        callee = self._ids[call.operands[FunctionCall.FUNCTION]]
        for at in self._passed[call.operands[FunctionCall.FUNCTION]]:
            given = call.operands[FunctionCall.ARGUMENTS + at]
            argument = self._value(given) if self._is_plain(given) else self._pointer(given)
            if not argument or is_access_chain(module.definition(argument).opcode):
                return NO_ID
            arguments.append(argument)
        return code.call(callee, arguments)
