"""Reductions of instructions and declarations.

%x = OpFMul %f32 %a %b    =>    uses of %x read a null constant, or %a
"""

from __future__ import annotations

from spirvane.edit.values import replace_value, stand_for
from spirvane.grammar import kind, op
from spirvane.grammar.operands import Load, OpEntryPoint, OpExecutionMode, Store, TypeForwardPointer
from spirvane.ir.code import NO_ID, Function, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type


def stand_in(module: Module, of_type: Type) -> int:
    """A value that needs nothing else. It is null where possible, so that the module stays deterministic."""
    inner = of_type.without_arrays()
    is_plain = inner.is_scalar or inner.is_composite
    return module.intern(op.CONSTANT_NULL if is_plain else op.UNDEF, of_type.id, [])


def do_without(module: Module, instruction: Instruction) -> None:
    if instruction.type_id and module.use_count(instruction.result_id):
        stand_for(module, instruction, stand_in(module, module.types.get(instruction.type_id)))


def discard(module: Module, instruction: Instruction) -> None:
    do_without(module, instruction)
    module.erase(instruction)


def _parts(module: Module, instruction: Instruction) -> list[Instruction]:
    """The instruction, or all that makes up the function that it starts."""
    if instruction.opcode != op.FUNCTION:
        return [instruction]
    function = module.function(instruction.result_id)
    return [instruction, *function.parameters(), *function.code(), *function.trailer.instructions()]


def _unneeded(module: Module, chosen: list[Instruction], irreplaceable: set[Instruction]) -> list[Instruction]:
    """Those of `chosen` that can go together: nothing that stays uses an irreplaceable one."""
    going = {part for instruction in chosen for part in _parts(module, instruction)}

    def needs(user: Instruction, used: Instruction) -> bool:
        only_lists = user.opcode == op.TYPE_FORWARD_POINTER or (
            user.opcode == op.ENTRY_POINT and used.opcode != op.FUNCTION
        )
        return user not in going and not only_lists

    staying = [one for one in irreplaceable if any(needs(user, one) for user in module.users(one.result_id))]
    while staying:
        instruction = staying.pop()
        if instruction in going:
            for part in _parts(module, instruction):
                going.discard(part)
                used = [module.definition(one) for one in [part.type_id, *part.ids()]]
                staying += [definition for definition in used if definition in irreplaceable]
    return [instruction for instruction in chosen if instruction in going]


def find_code(module: Module, functions: list[Function]) -> list[Instruction]:
    return [
        instruction
        for function in functions
        for instruction in function.code()
        if not instruction.info.is_terminator and instruction.opcode not in (op.SELECTION_MERGE, op.LOOP_MERGE)
    ]


def remove_code(module: Module, chosen: list[Instruction]) -> None:
    """A pointer has no stand-in, so it goes only with all its users."""
    pointers = {instruction for instruction in chosen if module.types.get(instruction.type_id).is_pointer}
    going = _unneeded(module, chosen, pointers)
    erase(module, going)
    for instruction in going:
        do_without(module, instruction)


def _bypass(module: Module, instruction: Instruction) -> int:
    """An operand that could take the result's place, or NO_ID."""
    if instruction.type_id and (instruction.opcode != op.PHI or len(instruction.operands) == 2):
        for operand in instruction.ids():
            definition = module.definition(operand)
            if definition.type_id == instruction.type_id and definition.opcode != op.FUNCTION:
                return NO_ID if definition is instruction else operand
    return NO_ID


def find_bypasses(module: Module, functions: list[Function]) -> list[Instruction]:
    return [one for one in find_code(module, functions) if _bypass(module, one) and module.use_count(one.result_id)]


def bypass(module: Module, chosen: list[Instruction]) -> None:
    """Shorten a chain of computations whose two ends matter."""
    for instruction in chosen:
        operand = _bypass(module, instruction)
        if operand:
            replace_value(module, instruction, operand)


def find_reloads(module: Module, functions: list[Function]) -> list[tuple[Instruction, Instruction]]:
    """Loads, each with the latest store through the same pointer in its block."""
    found = []
    for block in [block for function in functions for block in function.blocks()]:
        stores: dict[int, Instruction] = {}
        for instruction in block.instructions():
            if instruction.opcode == op.STORE:
                stores[instruction.operands[Store.POINTER]] = instruction
            elif instruction.opcode == op.LOAD and instruction.operands[Load.POINTER] in stores:
                found.append((instruction, stores[instruction.operands[Load.POINTER]]))
    return found


def forward_stores(module: Module, chosen: list[tuple[Instruction, Instruction]]) -> None:
    for load, store in chosen:
        replace_value(module, load, store.operands[Store.OBJECT])


def _may_be_null(module: Module, constant: Instruction) -> bool:
    return all(
        use.user.in_block and use.user.kinds[use.index] == kind.ID_REF and "AccessChain" not in use.user.info.name
        for use in module.uses(constant.result_id)
    )


def find_constants(module: Module) -> list[Instruction]:
    constants = [one for one in module.globals.instructions() if one.info.is_constant and one.type_id]
    return [one for one in constants if one.opcode != op.CONSTANT_NULL and _may_be_null(module, one)]


def nullify_constants(module: Module, chosen: list[Instruction]) -> None:
    for constant in chosen:
        discard(module, constant)


def find_unused(module: Module) -> list[Instruction]:
    """Declarations and functions that no entry point, mode or annotation needs."""
    sections = (module.imports, module.sources, module.decorations, module.globals)
    declared = [one for section in sections for one in section.instructions() if one.result_id]
    declared += [function.definition for function in module.functions()]
    return _unneeded(module, declared, set(declared))


def remove_unused(module: Module, chosen: list[Instruction]) -> None:
    going = _unneeded(module, chosen, set(chosen))
    gone = {instruction.result_id for instruction in going}
    for entry in module.entry_points.instructions():
        kept = [word for at, word in enumerate(entry.operands) if not (entry.is_id(at) and word in gone)]
        module.set_operands(entry, kept)
    for announcement in module.globals.instructions():
        is_announcement = announcement.opcode == op.TYPE_FORWARD_POINTER
        if is_announcement and announcement.operands[TypeForwardPointer.POINTER_TYPE] in gone:
            module.erase(announcement)
    for instruction in reversed(going):
        if instruction.opcode == op.FUNCTION:
            module.erase_function(module.function(instruction.result_id))
        else:
            module.erase(instruction)


def find_debug(module: Module) -> list[Instruction]:
    found = [one for section in (module.sources, module.names, module.processes) for one in section.instructions()]
    return [one for one in found if not one.result_id] + module.markers.instructions()


def find_settings(module: Module) -> list[Instruction]:
    """What describes the module. Much of it is needed, which only the validator can tell."""
    sections = (module.capabilities, module.extensions, module.execution_modes, module.decorations)
    return [one for section in sections for one in section.instructions() if not one.result_id]


def erase(module: Module, chosen: list[Instruction]) -> None:
    for instruction in chosen:
        module.erase(instruction)


def find_entry_points(module: Module) -> list[Instruction]:
    return module.entry_points.instructions()


def remove_entry_points(module: Module, chosen: list[Instruction]) -> None:
    erase(module, chosen)
    entered = {entry.operands[OpEntryPoint.ENTRY_POINT] for entry in module.entry_points.instructions()}
    modes = module.execution_modes.instructions()
    erase(module, [mode for mode in modes if mode.operands[OpExecutionMode.ENTRY_POINT] not in entered])
