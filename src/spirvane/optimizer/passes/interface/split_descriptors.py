"""Replace an array or struct of descriptors with one variable for each that is used.

    layout(binding = 4) uniform sampler2D maps[3];    =>    maps[i] at binding 4 + i

An array that is indexed dynamically, or whose length is not fixed, stays whole.
"""

from __future__ import annotations

from functools import partial
from typing import Final

from spirvane.analysis.leaves import UNCOUNTABLE, Shapes
from spirvane.analysis.variables import is_block
from spirvane.edit.annotations import add_name, decorate, undecorate
from spirvane.edit.debug import erase_all
from spirvane.edit.declarations import add_sibling, replace_in_interfaces
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.optimizer.legality import refuse
from spirvane.optimizer.options import Options
from spirvane.optimizer.passes.interface.splitting import Splitter
from spirvane.optimizer.passes.simplify.simplifier import simplify_uses

_MOST_LOADED_WHOLE: Final = 4096
_COUNTED_ON: Final = (Decoration.BINDING, Decoration.INPUT_ATTACHMENT_INDEX)


def split_descriptors(module: Module) -> bool:
    return _split_all(module, op.NOP)


def split_descriptor_arrays(module: Module) -> bool:
    return _split_all(module, op.TYPE_ARRAY)


def split_descriptor_structs(module: Module) -> bool:
    return _split_all(module, op.TYPE_STRUCT)


def _holds_descriptors(module: Module, whole: Type) -> bool:
    """A buffer is a struct too, but one descriptor."""
    has_layout = module.annotations.has(whole.id, Decoration.OFFSET, 0)
    return whole.is_array or (whole.is_struct and not is_block(module, whole) and not has_layout)


def _split_all(module: Module, only: int) -> bool:
    """Unless `only` is OpNop, split just the levels that have this opcode, from the outside in."""
    shapes = Shapes(module, lambda whole: _holds_descriptors(module, whole) and only in (op.NOP, whole.opcode))
    return _split(module, shapes, False)


def legalize_descriptor_structs(module: Module, options: Options) -> bool:
    """Vulkan binds no struct of descriptors. The compiler must have left room for the members' bindings."""

    def has_struct(whole: Type) -> bool:
        return _holds_descriptors(module, whole.without_arrays())

    before = set(module.globals.instructions())
    if not _split(module, Shapes(module, has_struct), options.preserve_bindings):
        return False
    owners: dict[tuple[int, int], Instruction] = {}
    for variable in module.globals.instructions():  # The new ones are last.
        if _is_bound(module, variable):
            value = partial(module.annotations.value, variable.result_id)
            owner = owners.setdefault((value(Decoration.DESCRIPTOR_SET), value(Decoration.BINDING)), variable)
            if owner is not variable and variable not in before:
                advice = "leave a binding free after the struct's own for each further descriptor in it"
                raise refuse(module, variable, "a member of a struct of resources whose binding is taken", advice)
    return True


def _split(module: Module, shapes: Shapes, keeps_unused: bool) -> bool:
    bindings = Shapes(module, partial(_holds_descriptors, module))
    successors: dict[int, list[int]] = {}
    for variable in module.globals.instructions():
        pointee = module.types.get(variable.type_id).element
        is_plain = _is_bound(module, variable) and len(variable.operands) == 1  # Typed, and with no initializer.
        if not is_plain or shapes.is_leaf(pointee) or bindings.count(pointee) == UNCOUNTABLE:
            continue
        splitter = Splitter(module, shapes, variable, False)
        is_too_large = (keeps_unused or bool(splitter.indirect)) and shapes.count(pointee) > _MOST_LOADED_WHOLE
        if splitter.is_possible() and not splitter.has_dynamic_index() and not is_too_large:
            leaves: dict[int, int] = {}
            splitter.split(partial(_declare_leaf, splitter, bindings, leaves))
            simplify_uses(module, splitter.rebuilt)
            for position, part in enumerate(shapes.leaves(pointee) if keeps_unused else []):
                if position not in leaves:
                    _declare_leaf(splitter, bindings, leaves, position, part.type)
            successors[variable.result_id] = []
            for _, leaf in sorted(leaves.items()):
                if keeps_unused or module.use_count(leaf):
                    successors[variable.result_id].append(leaf)
                else:
                    module.erase(module.definition(leaf))
    replace_in_interfaces(module, successors)
    erase_all(module, [module.definition(original) for original in successors])
    return bool(successors)


def _is_bound(module: Module, variable: Instruction) -> bool:
    has = module.annotations.has
    return has(variable.result_id, Decoration.DESCRIPTOR_SET) and has(variable.result_id, Decoration.BINDING)


def _declare_leaf(splitter: Splitter, bindings: Shapes, leaves: dict[int, int], position: int, leaf: Type) -> int:
    module, shapes, original = splitter.module, splitter.shapes, splitter.variable.result_id
    variable = leaves[position] = add_sibling(module, splitter.variable, leaf)
    name = module.annotations.name(original)
    part, skipped = splitter.whole, 0
    while not shapes.is_leaf(part):
        index = shapes.index_at(part, position)
        name += f".{module.annotations.name(part.id, index) or index}" if part.is_struct else f"[{index}]"
        position -= shapes.offset(part, index)
        skipped += bindings.offset(part, index)
        part = part.child(index)
    for decoration in _COUNTED_ON:
        if module.annotations.has(original, decoration):
            undecorate(module, variable, decoration)
            decorate(
                module, variable, decoration, [(module.annotations.value(original, decoration) + skipped) & 0xFFFFFFFF]
            )
    for annotation in module.annotations.about(variable):
        if annotation.opcode == op.NAME:
            module.erase(annotation)
    if module.annotations.name(original):
        add_name(module, variable, name)
    return variable
