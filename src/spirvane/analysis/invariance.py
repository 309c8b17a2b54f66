"""The values that an Invariant output may depend on. Two shaders must compute those in the same way."""

from __future__ import annotations

from spirvane.analysis.calls import calls_to
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module


def invariant_values(module: Module) -> set[Instruction]:
    """Too many, if anything: every branch counts, and so does every write to memory that is not the shader's own."""
    pending = [variable for variable in module.globals.instructions() if _is_invariant_output(module, variable)]
    for function in module.functions() if pending else []:
        pending += [instruction for instruction in function.code() if _always_counts(module, instruction)]
    found: set[Instruction] = set()
    while pending:
        instruction = pending.pop()
        if instruction not in found:
            found.add(instruction)
            pending += _sources(module, instruction)
    return found


def _is_invariant_output(module: Module, variable: Instruction) -> bool:
    annotations, pointer = module.annotations, module.types.get(variable.type_id)
    block = pointer.element.without_arrays()
    decorations = annotations.decorations(variable.result_id) + annotations.member_decorations(block.id)
    is_marked = any(applied.decoration == Decoration.INVARIANT for applied in decorations)
    return is_marked and pointer.storage_class == StorageClass.OUTPUT


def _always_counts(module: Module, instruction: Instruction) -> bool:
    if instruction.opcode in (op.BRANCH_CONDITIONAL, op.SWITCH, op.IMAGE_WRITE):
        return True
    return any(
        module.type_of(operand).is_pointer
        and module.type_of(operand).storage_class
        not in (StorageClass.FUNCTION, StorageClass.PRIVATE, StorageClass.OUTPUT)
        for operand in ([] if instruction.opcode == op.LOAD else instruction.ids())
    )


def _sources(module: Module, instruction: Instruction) -> list[Instruction]:
    """Its operands. For a pointer, also whatever may write through it."""
    sources = [module.definition(operand) for operand in instruction.ids()]
    function = instruction.owner
    if module.types.get(instruction.type_id).is_pointer:
        sources += [user for user in module.users(instruction.result_id) if user.in_block and user.opcode != op.LOAD]
    if function is not None and instruction.opcode == op.FUNCTION_PARAMETER:
        sources.append(function.definition)
    elif function is not None and instruction.opcode == op.FUNCTION:
        sources += function.parameters() + calls_to(module, function)
        sources += [block.terminator for block in function.blocks()]
    return sources
