"""Outline, inline and copy functions, and change how they take and return values."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.blocks import returning_blocks
from spirvane.analysis.calls import calls_to
from spirvane.analysis.debug import is_debug
from spirvane.analysis.flow import control_flow
from spirvane.edit.annotations import copy_decorations
from spirvane.edit.blocks import absorb_block
from spirvane.edit.functions import append_parameter, update_signature
from spirvane.edit.inlining import pass_arguments
from spirvane.edit.values import redirect, replace_use
from spirvane.fuzzer.blocks import (
    can_cut,
    cut,
    duplicate_blocks,
    empty_block,
    end_block,
    is_in_continue,
    new_block,
    new_function,
    new_phi,
)
from spirvane.fuzzer.chooser import Chooser, require
from spirvane.fuzzer.kinds import NOT_WGSL, SHADER, Coded, Kind
from spirvane.fuzzer.regions import MOST_BLOCKS, MOST_INSTRUCTIONS, Region
from spirvane.fuzzer.transformations.constants import scalar_type
from spirvane.grammar import op
from spirvane.grammar.enums import StorageClass
from spirvane.grammar.operands import Branch, FunctionCall, ReturnValue, Variable
from spirvane.ir.code import TYPE_OPERAND, Block, Function, Instruction
from spirvane.ir.types import Type

_MOST_PARAMETERS: Final = 16
_MOST_CALLS: Final = 32


def _is_passable(chooser: Chooser, value: int) -> bool:
    """A pointer must be a whole variable, and only one to local memory surely aliases no global."""
    definition, given = chooser.module.definition(value), chooser.module.type_of(value)
    if given.storage_class != StorageClass.FUNCTION:
        return chooser.cx.sort_of(value) != 0
    is_whole = definition.opcode in (op.VARIABLE, op.FUNCTION_PARAMETER)
    return is_whole and chooser.cx.is_ordinary(value) and chooser.cx.classes.of(given.element) != 0


def _move_blocks(chooser: Chooser, blocks: list[Block], function: Function) -> Block:
    """Returns the last. The first must have no predecessor, and becomes the entry."""
    module, home = chooser.module, function.entry
    for block in blocks:
        if block is not blocks[0]:
            home = empty_block(chooser.cx, home)
        chooser.facts.dead.discard(home.id)
        chooser.facts.inherit(block.id, home.id)
        absorb_block(module, home, block)
    return home


def outline_region(chooser: Chooser) -> None:
    cx, module, region = chooser.cx, chooser.module, Region(chooser)
    caller = region.start.block.function
    for instruction in region.instructions:
        require(instruction.opcode not in (op.RETURN, op.RETURN_VALUE, op.EMIT_MESH_TASKS_EXT))
        require(not is_debug(module, instruction))
    inputs, outputs = region.inputs(), region.outputs()
    require(len(inputs) <= _MOST_PARAMETERS and all(_is_passable(chooser, value) for value in inputs))
    types = [module.type_of(value) for value in outputs]
    require(cx.classes.is_light(types))
    uses = [region.uses_outside(value) for value in outputs]

    before, blocks, after = region.isolate()
    module.set_operand(before.terminator, Branch.TARGET_LABEL, after.id)
    result = module.types.struct(types) if len(types) > 1 else types[0] if types else module.types.void()
    function = new_function(cx, result, [module.type_of(value) for value in inputs], caller)
    leaving = _move_blocks(chooser, blocks, function).terminator
    parameters = {inputs[at]: parameter.result_id for at, parameter in enumerate(function.parameters())}
    for instruction in region.instructions:
        for index, word in enumerate(instruction.operands):
            if instruction.is_id(index) and word in parameters:
                replace_use(module, instruction, index, parameters[word])
    returned = [chooser.code(leaving).construct(result, outputs)] if len(outputs) > 1 else outputs
    cx.rewrite(leaving, op.RETURN_VALUE if returned else op.RETURN, returned)
    code = chooser.code(before.terminator)
    call = code.call(function.id, inputs)
    for at in range(len(outputs)):
        redirect(module, uses[at], code.part(call, at) if len(outputs) > 1 else call)


def _copyable_callee(chooser: Chooser, call: Instruction) -> Function:
    cx, callee = chooser.cx, chooser.module.function(call.operands[FunctionCall.FUNCTION])
    require(not callee.is_declaration and callee is not call.block.function and callee.block_limit < 4 * MOST_BLOCKS)
    require(len(callee.blocks()) <= MOST_BLOCKS and len(callee.code()) <= MOST_INSTRUCTIONS)
    require(cx.is_ordinary(callee.id) and all(cx.is_ordinary(one.result_id) for one in callee.parameters()))
    return callee


def _returns(function: Function) -> list[Instruction]:
    return [block.terminator for block in returning_blocks(function)]


def inline_call(chooser: Chooser) -> None:
    cx, module = chooser.cx, chooser.module
    call = chooser.site("call", (op.FUNCTION_CALL,))
    callee, caller = _copyable_callee(chooser, call), call.block.function
    returns = _returns(callee)
    require(len(returns) == 1 and cx.is_code(returns[0]) and can_cut(cx, call))
    require(control_flow(module, callee).constructs().innermost(returns[0].block).parent is None)
    require(cx.sort_of(call.result_id) != 0 if returns[0].operands else module.use_count(call.result_id) == 0)
    require(all(module.definition(value).opcode != op.SAMPLED_IMAGE for value in call.operands))
    require(all(variable.opcode == op.VARIABLE for variable in callee.variables()))
    blocks = callee.blocks()
    if any(not block.terminator.targets() and block is not returns[0].block for block in blocks):
        require(not is_in_continue(cx, call.block))

    # Later records may name the call and the initializers, so they stay, where `inlining.inline_call` drops them.
    renamed = pass_arguments(module, call)
    before = cut(cx, call)
    entry = duplicate_blocks(cx, blocks, before, renamed)[0]
    module.set_operand(before.terminator, Branch.TARGET_LABEL, entry.id)
    code = chooser.code(entry.body_start)
    for variable in [one for one in entry.instructions() if one.opcode == op.VARIABLE]:
        module.insert_after(caller.entry.label, variable)
        if len(variable.operands) > Variable.INITIALIZER:  # In a loop it must be set again each time.
            code.store(variable.result_id, variable.operands[Variable.INITIALIZER])
    leaving = module.block(renamed[returns[0].block.id]).terminator
    result = leaving.operands.copy()
    cx.rewrite(leaving, op.BRANCH, [call.block.id])
    if result:
        cx.rewrite(call, op.COPY_OBJECT, result)
    else:
        module.erase(call)


def clone_callee(chooser: Chooser) -> None:
    cx, module = chooser.cx, chooser.module
    call = chooser.site("call", (op.FUNCTION_CALL,))
    callee = _copyable_callee(chooser, call)
    parameters = callee.parameters()
    twin = new_function(cx, module.type_of(callee.id), [module.type_of(one.result_id) for one in parameters], callee)
    renamed = {parameters[at].result_id: parameter.result_id for at, parameter in enumerate(twin.parameters())}
    for original, copy in renamed.items():
        copy_decorations(module, original, copy)
        chooser.facts.inherit(original, copy)
    placeholder = twin.entry
    duplicate_blocks(cx, callee.blocks(), placeholder, renamed)
    module.erase_block(placeholder)
    module.set_operand(call, FunctionCall.FUNCTION, twin.id)


def merge_returns(chooser: Chooser) -> None:
    """The body goes in a loop that runs once, and the returns outside other loops become breaks."""
    cx, module = chooser.cx, chooser.module
    function = chooser.site("return", (op.RETURN, op.RETURN_VALUE)).block.function
    result, start = module.type_of(function.id), function.entry.body_start
    require(can_cut(cx, start) and (result.is_void or cx.classes.of(result) != 0))
    returns = [one for one in _returns(function) if cx.is_code(one)]
    require(len(returns) > 1)  # Before the analysis too, which is slow.
    constructs = control_flow(module, function).constructs()
    returns = [one for one in returns if constructs.innermost(one.block).loop is None]
    require(len(returns) > 1)
    entry = cut(cx, start)
    header = new_block(cx, entry, start.block)
    module.set_operand(entry.terminator, Branch.TARGET_LABEL, header.id)
    latch = new_block(cx, function.blocks()[-1], header)
    chooser.facts.unreachable.add(latch.id)
    merge = empty_block(cx, latch)
    chooser.facts.dead.discard(merge.id)
    chooser.facts.inherit(entry.id, merge.id)
    chooser.code(header.terminator).statement(op.LOOP_MERGE, [merge.id, latch.id, 0])
    incoming = []
    for leaving in returns:
        incoming += [*leaving.operands, leaving.block.id]
        cx.rewrite(leaving, op.BRANCH, [merge.id])
    if result.is_void:
        end_block(cx, merge, op.RETURN, [])
    else:
        end_block(cx, merge, op.RETURN_VALUE, [new_phi(cx, merge, result, incoming)])


def wrap_kill(chooser: Chooser) -> None:
    cx, module = chooser.cx, chooser.module
    kill = chooser.site("kill", (op.KILL, op.TERMINATE_INVOCATION))
    function = new_function(cx, module.types.void(), [], kill.block.function)
    end_block(cx, function.entry, kill.opcode, [])
    chooser.code(kill).call(function.id, [])
    cx.rewrite(kill, op.UNREACHABLE, [])


def move_function(chooser: Chooser) -> None:
    function = chooser.function()
    require(function.trailer.first is None and function is not chooser.module.functions()[-1])
    chooser.module.move_function_last(function)


def _internal_function(chooser: Chooser) -> tuple[Function, list[Instruction]]:
    """A function that nothing but calls refers to, and those calls."""
    cx, module = chooser.cx, chooser.module
    function = module.function(chooser.site("call", (op.FUNCTION_CALL,)).operands[FunctionCall.FUNCTION])
    require(not function.is_declaration and module.use_count(function.id) <= _MOST_CALLS)
    calls = calls_to(module, function)
    require(len(calls) == module.use_count(function.id) and all(cx.is_code(call) for call in calls))
    require(cx.is_ordinary(function.id) and len(function.parameters()) < _MOST_PARAMETERS)
    return function, calls


def _plain_parameters(chooser: Chooser, function: Function) -> list[Instruction]:
    return [
        parameter
        for parameter in function.parameters()
        if chooser.cx.sort_of(parameter.result_id) and chooser.cx.has_only_reachable_users(parameter.result_id)
    ]


def _append_parameter(chooser: Chooser, function: Function, of_type: Type) -> int:
    return chooser.cx.track(append_parameter(chooser.module, function, of_type)).result_id


def _demote(chooser: Chooser, parameter: Instruction, function: Function, opcode: int, operands: list[int]) -> None:
    """Make a parameter an instruction at the start of its function, with the same id."""
    chooser.module.erase(parameter)
    chooser.code(function.entry.body_start).place(
        chooser.module.create(opcode, parameter.type_id, operands, parameter.result_id)
    )


def add_parameter(chooser: Chooser) -> None:
    function, calls = _internal_function(chooser)
    scalar = scalar_type(chooser)
    chooser.facts.irrelevant.add(_append_parameter(chooser, function, scalar))
    for call in calls:
        chooser.module.set_operands(call, [*call.operands, chooser.filler("argument", call, scalar)])
    update_signature(chooser.module, function)


def permute_parameters(chooser: Chooser) -> None:
    function, calls = _internal_function(chooser)
    parameters = function.parameters()
    require(len(parameters) > 1)
    order = chooser.permutation("order", len(parameters))
    for at in order:
        chooser.module.append(function, parameters[at])
    for call in calls:
        chooser.module.set_operands(call, [function.id, *[call.operands[at + 1] for at in order]])
    update_signature(chooser.module, function)


def bundle_parameters(chooser: Chooser) -> None:
    module = chooser.module
    function, calls = _internal_function(chooser)
    parameters, bundled = function.parameters(), _plain_parameters(chooser, function)
    types = [module.types.get(parameter.type_id) for parameter in bundled]
    require(len(bundled) > 0 and chooser.cx.classes.is_light(types))
    struct = module.types.struct(types)
    for call in calls:
        arguments = {parameters[at]: value for at, value in enumerate(call.operands[FunctionCall.ARGUMENTS :])}
        bundle = chooser.code(call).construct(struct, [arguments.pop(parameter) for parameter in bundled])
        module.set_operands(call, [function.id, *arguments.values(), bundle])
    whole = _append_parameter(chooser, function, struct)
    for at, parameter in enumerate(bundled):
        _demote(chooser, parameter, function, op.COMPOSITE_EXTRACT, [whole, at])
    update_signature(chooser.module, function)


def _pass_in_memory(chooser: Chooser, is_global: bool) -> None:
    cx, module = chooser.cx, chooser.module
    function, calls = _internal_function(chooser)
    require(cx.may_touch_memory())
    require(
        not is_global or all(cx.may_use_private(one) for one in [function, *[call.block.function for call in calls]])
    )
    parameter = chooser.one_of("parameter", _plain_parameters(chooser, function))
    plain, position = module.types.get(parameter.type_id), function.parameters().index(parameter) + 1
    if is_global:
        pointer = cx.add_global(StorageClass.PRIVATE, plain)
    else:
        pointer = _append_parameter(chooser, function, module.types.pointer(StorageClass.FUNCTION, plain))
    for call in calls:
        operands = call.operands.copy()
        variable = pointer if is_global else cx.add_local(call.block.function, plain)
        chooser.code(call).store(variable, operands.pop(position))
        module.set_operands(call, operands if is_global else [*operands, variable])
    _demote(chooser, parameter, function, op.LOAD, [pointer])
    update_signature(chooser.module, function)


def parameter_by_pointer(chooser: Chooser) -> None:
    _pass_in_memory(chooser, False)


def parameter_by_global(chooser: Chooser) -> None:
    _pass_in_memory(chooser, True)


def return_by_pointer(chooser: Chooser) -> None:
    cx, module = chooser.cx, chooser.module
    function, calls = _internal_function(chooser)
    result, returns = module.type_of(function.id), _returns(function)
    require(cx.may_touch_memory() and all(cx.sort_of(call.result_id) for call in calls))
    require(all(cx.is_code(leaving) for leaving in returns) and not module.annotations.is_decorated(function.id))
    pointer = _append_parameter(chooser, function, module.types.pointer(StorageClass.FUNCTION, result))
    for leaving in returns:
        chooser.code(leaving).store(pointer, leaving.operands[ReturnValue.VALUE])
        cx.rewrite(leaving, op.RETURN, [])
    module.set_operand(function.definition, TYPE_OPERAND, module.types.void().id)
    update_signature(chooser.module, function)
    for call in calls:
        variable = cx.add_local(call.block.function, result)
        chooser.code(call).call(function.id, [*call.operands[FunctionCall.ARGUMENTS :], variable])
        cx.rewrite(call, op.LOAD, [variable])


KINDS: Final[list[Kind]] = [
    Coded(outline_region, "Move a region into a new function"),
    Coded(inline_call, "Replace a call with a copy of the function", SHADER),
    Coded(clone_callee, "Give one call its own copy of the function"),
    Coded(merge_returns, "Turn a function's returns into breaks to one return", SHADER),
    Coded(wrap_kill, "Move a discard into a function of its own"),
    Coded(move_function, "Move a function to the end of the module"),
    Coded(add_parameter, "Give a function a parameter whose value does not matter"),
    Coded(permute_parameters, "Reorder a function's parameters"),
    Coded(bundle_parameters, "Pass a function's parameters in one struct"),
    Coded(parameter_by_pointer, "Pass a parameter through a pointer", SHADER),
    Coded(parameter_by_global, "Pass a parameter in a Private variable", SHADER | NOT_WGSL),
    Coded(return_by_pointer, "Return a function's result through a pointer", SHADER),
]
