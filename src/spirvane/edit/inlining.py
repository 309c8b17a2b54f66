"""Replace one call with the code of its function. Which calls are worth it is for each tool to say."""

from __future__ import annotations

from spirvane.analysis.blocks import returning_blocks
from spirvane.analysis.debug import debug_number
from spirvane.analysis.effects import pointer_root
from spirvane.edit.annotations import decorate
from spirvane.edit.blocks import copy_blocks, split_block
from spirvane.edit.builder import Builder
from spirvane.edit.debug import InlinedScopes, erase_all, repair_declare
from spirvane.edit.functions import erase_function
from spirvane.edit.loops import split_loop_header
from spirvane.edit.values import inherit, replace_value, stand_for
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration
from spirvane.grammar.extended import ShaderDebugInfo
from spirvane.grammar.operands import FunctionCall, ReturnValue, UntypedVariableKHR, Variable
from spirvane.ir.code import NO_ID, NO_INSTRUCTION, Block, Function, Instruction, is_block_prefix
from spirvane.ir.module import Module


def inline_call(module: Module, call: Instruction, is_last_call: bool) -> dict[int, int]:
    """Returns the new ids of those that changed. The last call takes the function's own blocks, and erases it.

    The function must have no early return. If it has no return at all, the code after the call becomes unreachable.
    """
    callee = module.function(call.operands[FunctionCall.FUNCTION])
    is_straight = callee.first_block is callee.last_block and bool(returning_blocks(callee))
    if not is_straight and call.block.is_loop_header:
        split_loop_header(module, call.block)
    head = call.block
    if not is_straight:
        split_block(module, call)
    renamed = pass_arguments(module, call)
    if is_last_call:
        blocks = _take_blocks(module, callee, head, renamed)
    else:
        blocks = copy_blocks(module, callee.blocks(), head, renamed)

    ending = _adapt(module, blocks, call)
    value = ending.operands[ReturnValue.VALUE] if ending.opcode == op.RETURN_VALUE else NO_ID
    if is_straight:
        for instruction in blocks[0].instructions()[:-1]:
            module.insert_before(call, instruction)
        module.erase_block(blocks[0])
    else:
        Builder(module, head, call.location).branch(blocks[0])
        if ending is not NO_INSTRUCTION:
            module.rewrite(ending, op.BRANCH, [call.block.id])
    if value:
        replace_value(module, call, value)
    else:
        erase_all(module, [call])
    if is_last_call:
        erase_function(module, callee)
    return renamed


def pass_arguments(module: Module, call: Instruction) -> dict[int, int]:
    """Make each argument fit to stand for its parameter. Returns the arguments by parameter."""
    arguments = {}
    for position, parameter in enumerate(module.function(call.operands[FunctionCall.FUNCTION]).parameters()):
        argument = arguments[parameter.result_id] = call.operands[FunctionCall.ARGUMENTS + position]
        inherit(module, parameter, argument)
        _keep_qualifiers(module, parameter, argument)
    return arguments


def _keep_qualifiers(module: Module, parameter: Instruction, argument: int) -> None:
    """A parameter may ask more of its accesses than the variable does that is passed for it."""
    has = module.annotations.has
    for qualifier in (Decoration.COHERENT, Decoration.VOLATILE):
        if has(parameter.result_id, qualifier):
            root = pointer_root(module, argument)
            is_declaration = root.opcode in (op.VARIABLE, op.UNTYPED_VARIABLE_KHR, op.FUNCTION_PARAMETER)
            if is_declaration and not has(root.result_id, qualifier):
                decorate(module, root.result_id, qualifier, [])


def _take_blocks(module: Module, callee: Function, after: Block, arguments: dict[int, int]) -> list[Block]:
    for parameter in callee.parameters():
        stand_for(module, parameter, arguments[parameter.result_id])
    blocks = callee.blocks()
    for block in blocks:
        module.move_block(block, after)
        after = block
    return blocks


def _adapt(module: Module, blocks: list[Block], call: Instruction) -> Instruction:
    """Fit a callee's variables and debug information to the caller. Returns its return, if it has one."""
    scopes = InlinedScopes(module, call)
    entry = call.block.function.entry
    ending = NO_INSTRUCTION
    variables = []
    for block in blocks:
        for instruction in block.instructions():
            if instruction.location is not None:
                instruction.location = scopes.translate(instruction.location)
            number = debug_number(module, instruction)
            if instruction.opcode in (op.RETURN, op.RETURN_VALUE):
                ending = instruction
            elif is_block_prefix(instruction.opcode) and instruction.opcode != op.PHI:
                variables.append(instruction)
            elif number == ShaderDebugInfo.DEBUG_FUNCTION_DEFINITION:
                module.erase(instruction)
            elif number == ShaderDebugInfo.DEBUG_DECLARE:
                repair_declare(module, instruction)
    for variable in reversed(variables):
        module.insert_after(entry.label, variable)
        at = Variable.INITIALIZER if variable.opcode == op.VARIABLE else UntypedVariableKHR.INITIALIZER
        if len(variable.operands) > at:  # Each call starts from the initializer again.
            store = module.create(op.STORE, NO_ID, [variable.result_id, variable.operands[at]])
            module.insert_after(blocks[0].label, store)
            module.set_operands(variable, variable.operands[:at])
    return ending
