"""Move OpKill and OpTerminateInvocation into functions of their own, where they would stop inlining.

    OpKill    =>    OpFunctionCall %void %kill; OpReturn

Neither may be in a continue construct, so this is for the functions that are called from one.
"""

from __future__ import annotations

from spirvane.analysis.calls import CallGraph, calls_to
from spirvane.analysis.flow import control_flow
from spirvane.edit.builder import Builder
from spirvane.edit.functions import add_function, make_return
from spirvane.grammar import op
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module


def wrap_kills(module: Module) -> bool:
    calls = CallGraph(module)
    roots = [
        function
        for function in calls.functions
        if any(_in_continue(module, call) for call in calls_to(module, function))
    ]
    wrappers: dict[int, int] = {}
    for function in calls.bottom_up(roots):
        result = module.types.get(function.definition.type_id)
        for block in function.blocks():
            kill = block.terminator
            is_wrapper = block is function.entry and block.first is kill and result.is_void and function.first is None
            if kill.opcode in (op.KILL, op.TERMINATE_INVOCATION) and not is_wrapper:
                if kill.opcode not in wrappers:
                    wrappers[kill.opcode] = _add_wrapper(module, kill.opcode)
                Builder.before(module, kill).call(wrappers[kill.opcode], [])
                make_return(module, kill)
    return bool(wrappers)


def _in_continue(module: Module, call: Instruction) -> bool:
    construct = control_flow(module, call.block.function).constructs().innermost(call.block)
    return construct.in_continue or construct.continue_id == call.block.id


def _add_wrapper(module: Module, opcode: int) -> int:
    function = add_function(module, module.types.void(), [])
    Builder(module, module.add_block(function, None)).statement(opcode, [])
    return function.id
