"""Small slips in a module that leave it valid."""

import spirvane
from spirvane.analysis.flow import control_flow
from spirvane.grammar import op

_ALIKE = [
    (op.I_ADD, op.I_SUB, op.I_MUL, op.BITWISE_OR, op.BITWISE_XOR, op.BITWISE_AND, op.U_DIV, op.S_DIV, op.S_MOD),
    (op.SHIFT_LEFT_LOGICAL, op.SHIFT_RIGHT_LOGICAL, op.SHIFT_RIGHT_ARITHMETIC),
    (op.I_EQUAL, op.I_NOT_EQUAL, op.U_LESS_THAN, op.U_LESS_THAN_EQUAL, op.S_LESS_THAN, op.S_GREATER_THAN),
    (op.F_ADD, op.F_SUB, op.F_MUL, op.F_DIV),
    (op.F_ORD_LESS_THAN, op.F_UNORD_LESS_THAN, op.F_ORD_LESS_THAN_EQUAL, op.F_ORD_EQUAL, op.F_UNORD_NOT_EQUAL),
    (op.LOGICAL_AND, op.LOGICAL_OR, op.LOGICAL_EQUAL),
    (op.U_CONVERT, op.S_CONVERT),
    (op.ATOMIC_I_ADD, op.ATOMIC_U_MAX, op.ATOMIC_EXCHANGE),
]


def _exchange_opcode(module, instruction, rng):
    for family in _ALIKE:
        if instruction.opcode in family:
            module.rewrite(instruction, rng.choice(family), instruction.operands)


def _exchange_operand(module, instruction, rng):
    places = [at for at, word in enumerate(instruction.operands) if instruction.is_id(at)]
    if places and (wanted := module.definition(instruction.operands[at := rng.choice(places)]).type_id):
        function = instruction.block.function
        flow, known = control_flow(module, function), module.globals.instructions() + function.code()
        choices = [each for each in known if each.type_id == wanted and flow.is_available(each, instruction)]
        if choices:
            module.set_operand(instruction, at, rng.choice(choices).result_id)


def _drop(module, instruction, rng):
    if instruction.opcode in (op.STORE, op.COPY_MEMORY, op.CONTROL_BARRIER):
        module.erase(instruction)


def _exchange_targets(module, instruction, rng):
    if instruction.opcode == op.BRANCH_CONDITIONAL:
        condition, if_true, if_false = instruction.operands[:3]
        module.set_operands(instruction, [condition, if_false, if_true])


def _move_store(module, instruction, rng):
    """To the end of its block, past the accesses that it may meet."""
    if instruction.opcode == op.STORE:
        module.insert_before(instruction.block.body_end, module.create(op.STORE, 0, list(instruction.operands)))
        module.erase(instruction)


_SLIPS = [_exchange_opcode, _exchange_opcode, _exchange_operand, _drop, _exchange_targets, _move_store]


def mutant(binary, rng):
    """The module itself, if no slip is found."""
    module = spirvane.load(binary)
    for _ in range(100):
        instruction = rng.choice([each for function in module.functions() for each in function.code()])
        function = instruction.block.function
        edits = function.edit_count
        rng.choice(_SLIPS)(module, instruction, rng)
        if function.edit_count != edits:
            if not spirvane.validate(changed := spirvane.dump(module)):
                return changed
            module = spirvane.load(binary)
    return binary
