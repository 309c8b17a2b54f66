"""Make each use of a resource start from its descriptor, however HLSL's source passed the resource around.

Vulkan lets no image, sampler or buffer be stored, put in a struct or chosen by a phi. So the calls that pass them are
inlined (legal_calls.py), each copy becomes a token (tokens.py), and each use of a token finds its descriptor again
(choices.py). An element taken from a copied array may be copied in turn, so the outermost types go first.
"""

from __future__ import annotations

from typing import Final

from spirvane.analysis.blocks import bodies
from spirvane.analysis.capabilities import enabled_capabilities
from spirvane.analysis.pointers import derives_pointer, is_logical_pointer
from spirvane.analysis.variables import is_local_class
from spirvane.edit.pruning import prune_blocks
from spirvane.grammar import op
from spirvane.grammar.enums import Capability, StorageClass
from spirvane.grammar.operands import AccessChain, CompositeInsert, Store
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.optimizer.passes.legalize.calls import inline_illegal_calls
from spirvane.optimizer.passes.legalize.choices import Choice, make_choices
from spirvane.optimizer.passes.legalize.descriptors import References, is_opaque, parts_of
from spirvane.optimizer.passes.legalize.tokens import JOINS, Tokens
from spirvane.optimizer.passes.memory.split_locals import split_and_promote_all_but

_MOST_ROUNDS: Final = 16  # One for each depth of nesting.


def resolve_resources(module: Module) -> bool:
    capabilities = enabled_capabilities(module)
    if not capabilities.isdisjoint((Capability.KERNEL, Capability.ADDRESSES, Capability.BINDLESS_TEXTURE_NV)):
        return False  # There pointers or resources are data.
    changed = inline_illegal_calls(module)
    variable_pointers = [
        storage
        for capability, storage in (
            (Capability.VARIABLE_POINTERS_STORAGE_BUFFER, StorageClass.STORAGE_BUFFER),
            (Capability.VARIABLE_POINTERS, StorageClass.WORKGROUP),
        )
        if capability in capabilities
    ]
    for _ in range(_MOST_ROUNDS):
        references = References(module)
        handles = _outermost(module, _copied_handles(module, references, variable_pointers))
        if not handles:
            break
        _resolve(module, references, handles)
        changed = True
    return changed


def _resolve(module: Module, references: References, handles: set[Type]) -> None:
    functions = bodies(module)
    for function in functions:
        prune_blocks(module, function)
    tokens = Tokens(module, references, handles)
    tokens.introduce()
    choices = [Choice(tokens, taker) for taker in tokens.takers]
    holders = set(tokens.variables)
    for function in functions:  # As values, tokens tell better what they can be at each place.
        split_and_promote_all_but(module, function, {one for one in function.variables() if one not in holders})
    make_choices(tokens, choices)


def _copied_handles(module: Module, references: References, variable_pointers: list[int]) -> set[Type]:
    """The types that are copied as one resource. An array counts as one unless it is put together piece by piece."""
    copied: set[Type] = set()
    assembled: set[Type] = set()
    for instruction in module.globals.instructions() + [one for body in bodies(module) for one in body.code()]:
        result = module.types.get(instruction.type_id)
        if instruction.opcode == op.VARIABLE and is_local_class(result.storage_class):
            copied.add(result.element)
        elif instruction.opcode in (op.PHI, op.SELECT):
            copied.add(result)
        elif instruction.opcode in JOINS:
            copied.add(result)
            path = instruction.operands[CompositeInsert.INDEXES :] if instruction.opcode == op.COMPOSITE_INSERT else [0]
            assembled.update(_passed_through(result, path))
        elif instruction.opcode in (op.STORE, op.COPY_MEMORY):
            assembled.update(_written_in_part(module, references, instruction))
    units: set[Type] = set()
    unsized: set[Type] = set()
    for whole in references.types:
        if whole.opcode == op.TYPE_RUNTIME_ARRAY or not unsized.isdisjoint(parts_of(whole)):
            unsized.add(whole)
        is_pointer = is_logical_pointer(whole) and whole.storage_class not in variable_pointers
        is_buffer = whole in unsized and whole not in assembled
        is_array = whole.is_array and whole.element in units and whole not in assembled
        if is_opaque(whole) or is_pointer or is_buffer or is_array:
            units.add(whole)
    for whole in reversed(list(references.types)):
        # Implied: the parts of a unit wait for a later round, which leaves `whole not in units` nothing to forbid.
        if whole in copied and whole not in units:
            copied.update(parts_of(whole))
    return copied & units


def _written_in_part(module: Module, references: References, store: Instruction) -> list[Type]:
    """The composites that a store puts a resource into."""
    found: list[Type] = []
    pointer = module.definition(store.operands[Store.POINTER])
    if module.types.get(pointer.type_id).element in references.types:
        while derives_pointer(pointer.opcode):
            path = [module.constants.bits(index) for index in pointer.operands[AccessChain.INDEXES :]]
            pointer = module.definition(pointer.operands[AccessChain.BASE])
            found += _passed_through(module.types.get(pointer.type_id).element, path)
    return found


def _passed_through(whole: Type, path: list[int]) -> list[Type]:
    found = []
    for index in path:
        found.append(whole)
        whole = whole.child(index)
    return found


def _outermost(module: Module, handles: set[Type]) -> set[Type]:
    """Those that no step leads to from another. A step goes down into a type, or makes a sampled image."""
    heights: dict[Type, int] = {}
    for declaration in module.globals.instructions() if handles else []:
        declared = module.types.get(declaration.result_id)
        below = [declared.element] if declared.is_pointer or declared.is_composite else []
        lowest = int(declared.opcode != op.TYPE_SAMPLED_IMAGE)
        heights[declared] = max([lowest] + [heights.get(part, 0) + 2 for part in declared.members or below])
    highest = max([heights[handle] for handle in handles], default=0)
    return {handle for handle in handles if heights[handle] == highest}
