"""Find how a module samples with each image and sampler, since a device must be told before it runs."""

from __future__ import annotations

from spirvane.analysis.entry_points import EntryPoint
from spirvane.grammar import op
from spirvane.grammar.operands import FunctionCall, ImageSampleImplicitLod, ReturnValue, Store
from spirvane.interpreter.loading import LoadedModule
from spirvane.ir.module import Module

COMPARES, FILTERS, PICKS = "compares depths", "filters floats", "picks integers"


def sampling_uses(loaded: LoadedModule, entry: EntryPoint) -> dict[int, set[str]]:
    """For every id that a handle passes through, the variables among them: COMPARES, FILTERS or PICKS."""
    module = loaded.module
    sources: dict[int, list[int]] = {}  # Besides an instruction's operands.
    pending: list[tuple[int, str]] = []
    for function in loaded.calls.bottom_up([module.function(entry.function_id)]):
        for instruction in function.code():
            name, operands = instruction.info.name, instruction.operands
            if instruction.opcode == op.FUNCTION_CALL:
                callee, arguments = operands[FunctionCall.FUNCTION], operands[FunctionCall.ARGUMENTS :]
                for parameter, argument in zip(module.function(callee).parameters(), arguments, strict=True):
                    sources.setdefault(parameter.result_id, []).append(argument)
            elif instruction.opcode in (op.STORE, op.COPY_MEMORY):
                sources.setdefault(operands[Store.POINTER], []).append(operands[Store.OBJECT])
            elif instruction.opcode == op.RETURN_VALUE:
                sources.setdefault(function.id, []).append(operands[ReturnValue.VALUE])
            elif name.startswith("OpImage") and ("Sample" in name or "Gather" in name) and "Query" not in name:
                is_float = module.types.get(instruction.type_id).scalar.is_float
                way = COMPARES if "Dref" in name else FILTERS if is_float else PICKS
                pending.append((operands[ImageSampleImplicitLod.SAMPLED_IMAGE], way))
    uses: dict[int, set[str]] = {}
    while pending:
        handle, use = pending.pop()
        if use not in uses.setdefault(handle, set()):
            uses[handle].add(use)
            pending += [
                (source, use) for source in (*sources.get(handle, ()), *_handles_among_operands(module, handle))
            ]
    return uses


def _handles_among_operands(module: Module, handle: int) -> list[int]:
    definition = module.definition(handle)
    if definition.opcode == op.FUNCTION_CALL:
        return definition.operands[: FunctionCall.ARGUMENTS]
    types = {each: module.type_of(each) for each in definition.ids()}
    return [each for each, found in types.items() if found.is_pointer or found.without_arrays().is_descriptor]
