"""Turn a Private variable into a local one, where it can be split and promoted.

That is right only if no value has to last from one function call to the next. So the variable must be used only by
entry points, which each get their own, or by one function that runs at most once.
"""

from __future__ import annotations

from spirvane.analysis.blocks import is_structured
from spirvane.analysis.calls import CallGraph
from spirvane.analysis.debug import debug_number, is_debug, real_users
from spirvane.analysis.entry_points import entry_points
from spirvane.analysis.flow import control_flow
from spirvane.analysis.linkage import is_linked
from spirvane.analysis.pointers import derives_pointer
from spirvane.edit.annotations import add_name, copy_decorations
from spirvane.edit.debug import declare_local, erase_all
from spirvane.edit.declarations import replace_in_interfaces
from spirvane.edit.functions import add_local
from spirvane.edit.pointers import retype_derived
from spirvane.edit.values import redirect
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.grammar.extended import ShaderDebugInfo
from spirvane.grammar.operands import Store, Variable
from spirvane.ir.code import NO_ID, Function, Instruction
from spirvane.ir.module import Module
from spirvane.ir.uses import Use


def localize_privates(module: Module) -> bool:
    privates = [
        variable
        for variable in module.globals.instructions()
        if variable.opcode == op.VARIABLE and variable.operands[Variable.STORAGE_CLASS] == StorageClass.PRIVATE
    ]
    if not privates:  # Shortcut: nothing would move.
        return False
    entries, run_once = _find_functions_run_once(module)
    moved = []
    for variable in privates:
        uses = _uses_by_function(module, variable)
        is_unshared = all(function in entries for function in uses) or (len(uses) == 1 and next(iter(uses)) in run_once)
        is_free = not any(function.is_sealed for function in uses)
        if uses and is_unshared and is_free and _is_only_accessed(module, variable):
            for function, local_uses in uses.items():
                _add_local_copy(module, variable, function, local_uses)
            moved.append(variable)
    replace_in_interfaces(module, {variable.result_id: [] for variable in moved})
    erase_all(module, moved)
    return bool(moved)


def _find_functions_run_once(module: Module) -> tuple[set[Function], set[Function]]:
    """The entry points, which nothing may call, and all functions that run at most once in an invocation."""
    named = [module.function(entry.function_id) for entry in entry_points(module)]
    entries = set(named)
    run_once = entries.copy()
    # Shortcut: with no more than `len(entries)` functions, nothing is called.
    if len(module.functions()) > len(entries) and is_structured(module):
        for function in reversed(CallGraph(module).bottom_up(named)):
            users = real_users(module, function.id)
            if len(users) == 1 and users[0].opcode == op.FUNCTION_CALL and not is_linked(module, function.id):
                block, caller = users[0].block, users[0].block.function
                if caller in run_once and control_flow(module, caller).constructs().innermost(block).loop is None:
                    run_once.add(function)
    return entries, run_once


def _uses_by_function(module: Module, variable: Instruction) -> dict[Function, list[Use]]:
    found: dict[Function, list[Use]] = {}
    for use in module.uses(variable.result_id):
        if use.user.in_block and not is_debug(module, use.user):
            found.setdefault(use.user.block.function, []).append(use)
    return found


def _is_only_accessed(module: Module, variable: Instruction) -> bool:
    """Whether no instruction cares about the storage class of a pointer into it."""
    pointers = [variable.result_id]
    for pointer in pointers:
        for use in module.uses(pointer):
            user = use.user
            if derives_pointer(user.opcode):
                pointers.append(user.result_id)
            elif user.opcode == op.STORE:
                if use.index != Store.POINTER:
                    return False
            elif user.opcode not in (op.LOAD, op.COPY_MEMORY, op.ENTRY_POINT) and not is_debug(module, user):
                return False
    return not module.annotations.has(variable.result_id, Decoration.LINKAGE_ATTRIBUTES)


def _add_local_copy(module: Module, variable: Instruction, function: Function, uses: list[Use]) -> None:
    initializer = variable.operands[Variable.INITIALIZER] if len(variable.operands) > Variable.INITIALIZER else NO_ID
    local = add_local(module, function, module.types.get(variable.type_id).element, initializer)
    copy_decorations(module, variable.result_id, local.result_id)
    name = module.annotations.name(variable.result_id)
    if name:
        add_name(module, local.result_id, name)
    redirect(module, uses, local.result_id)
    retype_derived(module, module.users(local.result_id))
    for user in module.users(variable.result_id):
        if debug_number(module, user) == ShaderDebugInfo.DEBUG_GLOBAL_VARIABLE:
            declare_local(module, user, local)
