"""Make the image at each binding named a combined image and sampler, as the application will bind it.

    OpSampledImage (OpLoad %image) (OpLoad %sampler)    =>    OpLoad %both

That is for a sampler at the same binding. Any other use takes the image out of the pair. Keeps the CFG.
"""

from __future__ import annotations

from spirvane.analysis.debug import real_users
from spirvane.analysis.pointers import derives_pointer
from spirvane.analysis.resources import descriptor_kind
from spirvane.edit.builder import Builder
from spirvane.edit.debug import erase_all
from spirvane.edit.declarations import declare_before, replace_in_interfaces
from spirvane.edit.pointers import retype_derived
from spirvane.edit.values import redirect, replace_value
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.grammar.operands import Load, SampledImage
from spirvane.ir.code import TYPE_OPERAND, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.optimizer.legality import refuse
from spirvane.optimizer.options import whole_number
from spirvane.optimizer.passes.legalize.descriptors import path_from_root


def parse_bindings(text: str) -> list[tuple[int, int]]:
    pairs = [word.partition(":") for word in text.split()]
    if not pairs or not all(colon for _, colon, _ in pairs):
        raise ValueError('expected descriptor sets and bindings, as in "0:1 2:0"')
    return [(whole_number(group), whole_number(binding)) for group, _, binding in pairs]


def join_samplers(module: Module, bindings: list[tuple[int, int]]) -> bool:
    found: dict[tuple[int, int], dict[str, list[Instruction]]] = {binding: {} for binding in bindings}
    for variable in module.globals.instructions():
        pointer, value = module.types.get(variable.type_id), module.annotations.value
        place = value(variable.result_id, Decoration.DESCRIPTOR_SET), value(variable.result_id, Decoration.BINDING)
        # Implied: `variable.opcode` is another only for an untyped variable, which says of no image.
        if variable.opcode == op.VARIABLE and place in found and pointer.storage_class == StorageClass.UNIFORM_CONSTANT:
            kind = descriptor_kind(module, pointer.storage_class, pointer.element.without_arrays())
            if kind not in ("sampled_image", "sampler", "combined_image_sampler"):
                raise refuse(module, variable, f"combining a sampler with a descriptor of type {kind}")
            found[place].setdefault(kind, []).append(variable)
    for variables in found.values():
        samplers = variables.get("sampler", [])
        if list(variables) == ["sampler"]:
            raise refuse(module, samplers[0], "combining a sampler that has no image at its binding")
        for image in variables.get("sampled_image", []):
            _combine(module, image, samplers)
        for sampler in samplers if "sampled_image" in variables else []:
            _erase_if_idle(module, sampler)
    return any("sampled_image" in variables for variables in found.values())


def _pointers_into(module: Module, variable: Instruction) -> tuple[list[Instruction], list[Instruction]]:
    """The variable and what derives from it, and all other code that uses those."""
    pointers = [variable]
    users: list[Instruction] = []
    for pointer in pointers:
        for user in real_users(module, pointer.result_id):
            if user.in_block:
                (pointers if derives_pointer(user.opcode) else users).append(user)
    return pointers, users


def _combine(module: Module, variable: Instruction, samplers: list[Instruction]) -> None:
    _, loads = _pointers_into(module, variable)
    for load in loads:
        if load.opcode != op.LOAD or module.types.get(load.type_id).is_array:
            feature = "combining a sampler with an image that is passed around by pointer or in an array"
            raise refuse(module, load, feature, "run --legalize-hlsl first")
    pointer = module.types.pointer(StorageClass.UNIFORM_CONSTANT, _combined(module, module.type_of(variable.result_id)))
    declare_before(module, variable, pointer.id)
    module.set_operand(variable, TYPE_OPERAND, pointer.id)
    retype_derived(module, module.users(variable.result_id))
    combined = pointer.element.without_arrays()
    for load in loads:
        module.set_operand(load, TYPE_OPERAND, combined.id)
        _adapt_users(module, load, samplers)


def _adapt_users(module: Module, load: Instruction, samplers: list[Instruction]) -> None:
    combined, (_, indices) = module.types.get(load.type_id), _origin(module, load)
    pairs, others = [], []
    for use in module.uses(load.result_id):
        if use.user.opcode == op.SAMPLED_IMAGE and use.user.type_id == combined.id:
            sampler, its_indices = _origin(module, module.definition(use.user.operands[SampledImage.SAMPLER]))
            if sampler in samplers and its_indices == indices:
                pairs.append(use.user)
                continue
        others.append(use)
    if others:
        assert load.next is not None
        builder = Builder(module, load.block, load.location, load.next)
        redirect(module, others, builder.value(op.IMAGE, combined.element, [load.result_id]))
    for pair in pairs:
        replace_value(module, pair, load.result_id)


def _combined(module: Module, pointer: Type) -> Type:
    """What it points to, with each image in a pair."""
    levels = [pointer.element]
    while levels[-1].is_array:
        levels.append(levels[-1].element)
    made = module.types.declare(op.TYPE_SAMPLED_IMAGE, [levels.pop().id])
    for array in reversed(levels):
        _, *length = array.definition.operands
        made = module.types.declare(array.opcode, [made.id, *length])
    return made


def _origin(module: Module, load: Instruction) -> tuple[Instruction, list[int]]:
    """The variable that a handle is loaded from, and the indices into it."""
    return path_from_root(module, load.operands[Load.POINTER]) if load.opcode == op.LOAD else (load, [])


def _erase_if_idle(module: Module, sampler: Instruction) -> None:
    """One that also samples other images stays: Vulkan lets it read its half of the combined descriptor."""
    pointers, users = _pointers_into(module, sampler)
    if all(user.opcode == op.LOAD and not real_users(module, user.result_id) for user in users):
        replace_in_interfaces(module, {sampler.result_id: []})
        erase_all(module, pointers + users)
