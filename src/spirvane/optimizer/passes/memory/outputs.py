"""Keep an output in a value while its entry point runs, and store it once, at the end.

    OpStore %color %a ... %x = OpLoad %color ... OpStore %color %b; OpReturn    =>    ... OpStore %color %b; OpReturn

This is for the stages whose outputs nothing sees before the invocation ends. Each member of a block is an output of
its own. Keeps the CFG.
"""

from __future__ import annotations

from spirvane.analysis.blocks import returning_blocks
from spirvane.analysis.debug import real_users
from spirvane.analysis.entry_points import entry_points
from spirvane.analysis.pointers import derives_pointer
from spirvane.analysis.variables import initializer_of, is_block
from spirvane.edit.annotations import decorate
from spirvane.edit.builder import Builder
from spirvane.edit.functions import add_local
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, ExecutionModel, StorageClass
from spirvane.grammar.operands import Load
from spirvane.ir.code import Function, Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.passes.memory.places import Place, Places, plain_size
from spirvane.optimizer.passes.memory.promote import promote_variables
from spirvane.optimizer.passes.simplify.simplifier import erase_unused

_STAGES = (ExecutionModel.VERTEX, ExecutionModel.TESSELLATION_EVALUATION, ExecutionModel.FRAGMENT)


def promote_outputs(module: Module) -> bool:
    entries = entry_points(module)
    others = {entry.function_id for entry in entries if entry.model not in _STAGES}
    functions = [module.function(entry.function_id) for entry in entries if entry.function_id not in others]
    returns = {function: returning_blocks(function) for function in functions}
    # Where the end is never reached, or is reached as a helper, the stores stay as they are written.
    returns = {function: ends for function, ends in returns.items() if ends and not _demotes(function)}
    places = Places(module)
    locals_of: dict[Function, list[Instruction]] = {}
    for variable in module.globals.instructions() if functions else []:  # Shortcut: without `functions`, none is found.
        is_output = module.types.get(variable.type_id).storage_class == StorageClass.OUTPUT
        # Shortcut: nothing but an `op.VARIABLE` has places.
        if variable.opcode != op.VARIABLE or not is_output or initializer_of(variable):
            continue
        for accesses in _accesses_by_output(module, places, variable):
            function = accesses[0].block.function
            is_its_own = function in returns and all(access.block.function is function for access in accesses)
            stores = sum([access.opcode == op.STORE for access in accesses])
            if is_its_own and stores and len(accesses) > len(returns[function]) and _is_plain(module, places, accesses):
                local = _move_to_local(module, places, accesses, [block.terminator for block in returns[function]])
                locals_of.setdefault(function, []).append(local)
    for function, variables in locals_of.items():
        promote_variables(module, function, variables)
    return bool(locals_of)


def _demotes(function: Function) -> bool:
    return any(instruction.opcode == op.DEMOTE_TO_HELPER_INVOCATION for instruction in function.code())


def _output_of(module: Module, place: Place) -> Place:
    return place.ancestor(int(is_block(module, module.type_of(place.variable).element)))


def _accesses_by_output(module: Module, places: Places, variable: Instruction) -> list[list[Instruction]]:
    """None, unless it is only loaded and stored, and if it is a block only by member."""
    found: dict[tuple[int, ...], list[Instruction]] = {}
    is_by_member = is_block(module, module.types.get(variable.type_id).element)
    pointers = [variable.result_id]
    for pointer in pointers:
        for user in real_users(module, pointer):
            if derives_pointer(user.opcode):
                pointers.append(user.result_id)
            elif user.opcode in (op.LOAD, op.STORE):
                place = places.accessed_by(user)
                if place.variable != variable.result_id or len(place.path) < is_by_member:
                    return []
                found.setdefault(tuple(_output_of(module, place).path), []).append(user)
            elif user.opcode != op.ENTRY_POINT:
                return []
    return list(found.values())


def _is_plain(module: Module, places: Places, accesses: list[Instruction]) -> bool:
    """Whether it can be promoted, and storing all of it gives the next stage nothing new."""
    whole = places.type_at(_output_of(module, places.accessed_by(accesses[0])))
    is_direct = all(places.accessed_by(access).fixed_from() == 0 for access in accesses)
    return is_direct and plain_size(whole) > 0 and not whole.without_arrays().is_struct


def _move_to_local(module: Module, places: Places, accesses: list[Instruction], ends: list[Instruction]) -> Instruction:
    output = _output_of(module, places.accessed_by(accesses[0]))
    local = add_local(module, accesses[0].block.function, places.type_at(output))
    if module.annotations.has(output.variable, Decoration.RELAXED_PRECISION):
        decorate(module, local.result_id, Decoration.RELAXED_PRECISION, [])
    for access in accesses:
        indices = [module.constants.uint(step) for step in places.accessed_by(access).path[len(output.path) :]]
        pointer = module.definition(access.operands[Load.POINTER])
        module.set_operand(access, Load.POINTER, Builder.before(module, access).access_chain(local.result_id, indices))
        erase_unused(module, [pointer])
    for end in ends:
        builder = Builder.before(module, end)
        target = builder.access_chain(output.variable, [module.constants.uint(step) for step in output.path])
        builder.store(target, builder.load(local.result_id))
    return local
