"""From SPIR-V 1.5, Vulkan allows no offsets or strides on what Function and Private variables hold.

Such a variable gets a twin of its type without them, and what is loaded or stored is converted.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.capabilities import has_capability
from spirvane.analysis.layout import states_layout, states_matrix_layout
from spirvane.analysis.variables import is_local_class
from spirvane.edit.annotations import copy_decorations
from spirvane.edit.builder import Builder
from spirvane.edit.cloning import clone
from spirvane.edit.values import stand_for
from spirvane.errors import Unsupported
from spirvane.grammar import op
from spirvane.grammar.enums import Capability
from spirvane.grammar.operands import Load, Store, TypePointer, Variable
from spirvane.ir.code import TYPE_OPERAND, Instruction
from spirvane.ir.module import Module

_LISTING_PARTS: Final = (
    op.CONSTANT_COMPOSITE, op.SPEC_CONSTANT_COMPOSITE, op.CONSTANT_COMPOSITE_REPLICATE_EXT,
    op.SPEC_CONSTANT_COMPOSITE_REPLICATE_EXT, op.CONSTANT_NULL, op.UNDEF,
)  # fmt: skip


def remove_local_layouts(module: Module) -> None:
    if not has_capability(module, Capability.SHADER):
        return
    twins = _Twins(module)
    changed: set[int] = set()
    for pointer in module.globals.instructions():
        is_local = pointer.opcode == op.TYPE_POINTER and is_local_class(pointer.operands[TypePointer.STORAGE_CLASS])
        if is_local and twins.is_laid_out(pointer.operands[TypePointer.TYPE]):
            module.set_operand(pointer, TypePointer.TYPE, twins.of(pointer.operands[TypePointer.TYPE]))
            changed.add(pointer.result_id)
    for instruction in module.instructions() if changed else []:
        opcode, operands = instruction.opcode, instruction.operands
        if opcode == op.VARIABLE and instruction.type_id in changed and len(operands) > Variable.INITIALIZER:
            module.set_operand(instruction, Variable.INITIALIZER, twins.of(operands[Variable.INITIALIZER]))
        elif opcode == op.LOAD and module.type_of(operands[Load.POINTER]).id in changed:
            _convert_loaded(module, instruction)
        elif opcode == op.STORE and module.type_of(operands[Store.POINTER]).id in changed:
            _convert_stored(module, instruction)
        elif opcode == op.COPY_MEMORY and len({module.type_of(pointer).element for pointer in operands[:2]}) > 1:
            _split_copy(module, instruction)


def _convert_loaded(module: Module, load: Instruction) -> None:
    conversion = module.create(op.COPY_LOGICAL, load.type_id, [load.result_id])
    conversion.location = load.location
    stand_for(module, load, conversion.result_id)
    module.insert_after(load, conversion)
    copy_decorations(module, load.result_id, conversion.result_id)
    module.set_operand(load, TYPE_OPERAND, module.type_of(load.operands[Load.POINTER]).element.id)


def _convert_stored(module: Module, store: Instruction) -> None:
    pointer, stored = store.operands[Store.POINTER], store.operands[Store.OBJECT]
    conversion = Builder.before(module, store).value(op.COPY_LOGICAL, module.type_of(pointer).element, [stored])
    module.set_operand(store, Store.OBJECT, conversion)


def _split_copy(module: Module, copy: Instruction) -> None:
    target, source, *access = copy.operands
    if any(access):
        feature = "upgrading an OpCopyMemory with memory operands between a buffer and a local variable"
        raise Unsupported(feature, advice="compile that input for SPIR-V 1.5")
    module.rewrite(copy, op.STORE, [target, Builder.before(module, copy).load(source)])
    _convert_stored(module, copy)


@final
class _Twins:
    """Of the types that have a layout at some depth, and of their constants."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._made: dict[int, int] = {}
        self._laid_out: set[int] = set()
        for declaration in module.globals.instructions():
            target = declaration.result_id
            if declaration.opcode in (op.TYPE_STRUCT, op.TYPE_ARRAY):
                if self._layout_of(target) or not self._laid_out.isdisjoint(declaration.operands):
                    self._laid_out.add(target)
            elif declaration.type_id in self._laid_out:
                self._laid_out.add(target)

    def is_laid_out(self, declared: int) -> bool:
        return declared in self._laid_out

    def of(self, original: int) -> int:
        pending = [original]
        while pending:
            declaration = self._module.definition(pending.pop())
            if declaration.result_id not in self._made:
                parts = [declaration.type_id, *declaration.ids()]
                if missing := [part for part in parts if part in self._laid_out and part not in self._made]:
                    pending += [declaration.result_id, *missing]
                else:
                    self._declare(declaration)
        return self._made[original]

    def _layout_of(self, target: int) -> set[Instruction]:
        annotations = self._module.annotations
        decorations = annotations.decorations(target) + annotations.member_decorations(target)
        return {
            applied.instruction
            for applied in decorations
            if states_layout(applied.decoration) or states_matrix_layout(applied.decoration)
        }

    def _declare(self, original: Instruction) -> None:
        module, target = self._module, original.result_id
        if original.type_id and original.opcode not in _LISTING_PARTS:
            feature = f"upgrading a local variable that has offsets or strides, and starts as an {original.info.name}"
            raise Unsupported(feature, advice="compile that input for SPIR-V 1.5")
        self._made[target] = module.fresh_id()
        module.insert_after(original, clone(original, self._made))
        layout = self._layout_of(target)
        for annotation in module.annotations.about(target):
            if annotation not in layout and annotation.parent is not None:
                module.append(annotation.parent, clone(annotation, self._made))
