"""Read and write any type at any offset of a buffer, scalar by scalar.

    load vec2<f32> at (offset, _)    =>    vec2(bitcast(heap.words[offset / 4]), bitcast(heap.words[offset / 4 + 1]))

A view is a buffer that holds one array of scalars. Those narrower than a word, and those of atomics, have views of
their own at the same binding. The lowering of memory then makes one array of words from them all.
"""

from __future__ import annotations

from typing import Final

from spirvane.analysis.layout import Layout, Layouts, scalar_bytes
from spirvane.analysis.variables import any_member_has, is_buffer_class
from spirvane.edit.annotations import add_name, copy_annotations, decorate
from spirvane.edit.builder import Builder
from spirvane.edit.declarations import new_variable
from spirvane.errors import Unsupported
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.grammar.operands import Load, Store, TypeArray
from spirvane.ir.code import NO_ID, Instruction
from spirvane.ir.module import Module
from spirvane.ir.strings import string_words
from spirvane.ir.types import Type
from spirvane.wgsl.pointers.chains import (
    VARIABLE,
    Chain,
    Root,
    apply,
    element_of,
    half,
    is_buffer_array,
    is_within,
    locate,
    number_type,
    word_type,
)

_MOST_SCALARS: Final = 4096
_WORD: Final = 4


class Views:
    """Of one buffer. The root of the heap has no variable."""

    def __init__(self, module: Module, layouts: Layouts, root: Root) -> None:
        self._module = module
        self._layouts = layouts
        self._root = root
        self._space = module.type_of(root.variable).storage_class if root.variable else StorageClass.STORAGE_BUFFER
        self._block = root.held.without_arrays()
        self.variables: dict[Type, int] = {}  # By scalar.

    def aliases(self) -> list[int]:
        """The variables, if there is no binding to tell that they are one."""
        is_unbound = not self._root.variable or not is_buffer_class(self._space)
        return [self._root.variable, *self.variables.values()] if is_unbound else []

    def holds(self, builder: Builder, chain: Chain) -> int:
        return is_within(builder, half(builder, chain.base, VARIABLE), self._root.first, self._root.extent)

    def access(self, builder: Builder, user: Instruction, at: int, chain: Chain) -> int:
        """Do what the user does, with its operand `at` pointing here."""
        module, layout = self._module, chain.end(self._module)
        offset, variable = locate(builder, chain)
        cells = _Cells(self, builder, [*element_of(builder, self._root, variable), module.constants.uint(0)], offset)
        if layout.scalars > _MOST_SCALARS and user.opcode in (op.LOAD, op.STORE):
            feature = "a copy this large through a device address or an untyped pointer"
            raise Unsupported(feature, f"the limit is {_MOST_SCALARS} scalars", "copy in a loop")
        if user.opcode == op.LOAD:
            return cells.load(layout, user.operands[Load.MEMORY_ACCESS :])
        if user.opcode == op.STORE:
            cells.store(layout, user.operands[Store.OBJECT], user.operands[Store.MEMORY_ACCESS :])
            return NO_ID
        if user.opcode in (op.ARRAY_LENGTH, op.UNTYPED_ARRAY_LENGTH_KHR):
            return builder.index_as(cells.length(layout), module.types.get(user.type_id))
        if user.info.category != "Atomic":
            feature = f"{user.info.name} through a device address or an untyped pointer"
            raise Unsupported(feature, "", "WGSL can only load, store and update atomically there")
        operands = [cells.pointer(layout.type, 0), *user.operands[at + 1 :]]
        return builder.place(module.create(user.opcode, user.type_id, operands)).result_id

    def view(self, scalar: Type) -> int:
        if scalar not in self.variables:
            self.variables[scalar] = self._declare(scalar)
        return self.variables[scalar]

    def _declare(self, scalar: Type) -> int:
        module, size, root = self._module, scalar_bytes(scalar), self._root
        if self._space == StorageClass.STORAGE_BUFFER:
            array = module.types.declare(op.TYPE_RUNTIME_ARRAY, [scalar.id])
        else:
            length = module.constants.uint(max(-(-self._layouts.of(self._block).size // size), 1))
            array = module.types.declare(op.TYPE_ARRAY, [scalar.id, length])
        decorate(module, array.id, Decoration.ARRAY_STRIDE, [size])
        held = module.types.declare(op.TYPE_STRUCT, [array.id])
        if self._space != StorageClass.WORKGROUP:
            decorate(module, held.id, Decoration.BLOCK, [])
        decorate(module, held.id, Decoration.OFFSET, [0], 0)
        add_name(module, held.id, "Words")
        module.append(module.names, module.create(op.MEMBER_NAME, NO_ID, [held.id, 0, *string_words("words")]))
        if is_buffer_array(module, root.held):
            length_ids = root.held.definition.operands[TypeArray.LENGTH :]
            held = module.types.declare(root.held.opcode, [held.id, *length_ids])
        variable = module.append(module.globals, new_variable(module, self._space, held)).result_id
        if root.variable:
            copy_annotations(module, root.variable, variable)
        else:
            add_name(module, variable, "heap")
        # The heap stands for every block that an address points to.
        blocks = [self._block] if root.variable else _addressed_blocks(module)
        for decoration in (Decoration.COHERENT, Decoration.VOLATILE):
            if any(any_member_has(module, block, decoration) for block in blocks):
                decorate(module, variable, decoration, [])
        return variable


def _addressed_blocks(module: Module) -> list[Type]:
    pointers = [module.types.get(each.result_id) for each in module.globals.instructions() if each.info.is_type]
    return [each.element for each in pointers if each.storage_class == StorageClass.PHYSICAL_STORAGE_BUFFER]


class _Cells:
    """The scalars of a buffer from an offset on, which is aligned for each that is asked for."""

    def __init__(self, views: Views, builder: Builder, path: list[int], offset: int) -> None:
        self._views = views
        self._builder = builder
        self._module = builder.module
        self._path = path  # To the array of a view.
        self._offset = offset
        self._starts: dict[int, int] = {}  # The offset in units of some bytes.

    def pointer(self, scalar: Type, distance: int) -> int:
        builder, size = self._builder, scalar_bytes(scalar)
        if distance % size:
            raise Unsupported("a scalar at an offset that is no multiple of its size", "", "align it")
        if size not in self._starts:
            self._starts[size] = apply(builder, op.U_DIV, self._offset, size)
        index = apply(builder, op.I_ADD, self._starts[size], distance // size)
        return builder.chain(self._views.view(scalar), [*self._path, index])

    def _pointers(self, leaf: Type, distance: int) -> list[int]:
        if scalar_bytes(leaf) < _WORD:
            return [self.pointer(leaf, distance)]
        return [self.pointer(word_type(self._module), distance + at) for at in range(0, scalar_bytes(leaf), _WORD)]

    def load(self, whole: Layout, memory_access: list[int]) -> int:
        builder, module = self._builder, self._module
        values: list[int] = []
        pending = [(whole, 0, False)]
        while pending:
            layout, distance, has_parts = pending.pop()
            if has_parts:
                start = len(values) - layout.count
                values[start:] = [builder.construct(layout.type, values[start:])]
            elif layout.type.is_composite:
                pending.append((layout, distance, True))
                pending += [(layout.child(at), distance + layout.offset_of(at), False) for at in _parts(layout)[::-1]]
            else:
                cells = [
                    builder.value(op.LOAD, module.type_of(pointer).element, [pointer, *memory_access])
                    for pointer in self._pointers(layout.type, distance)
                ]
                bits = cells[0] if len(cells) == 1 else builder.construct(number_type(module), cells)
                values.append(builder.cast(bits, layout.type))
        return values[0]

    def store(self, whole: Layout, value: int, memory_access: list[int]) -> None:
        builder, module = self._builder, self._module
        pending = [(whole, 0, value)]
        while pending:
            layout, distance, value = pending.pop()
            if layout.type.is_composite:
                parts = [
                    (layout.child(at), distance + layout.offset_of(at), builder.part(value, at))
                    for at in _parts(layout)
                ]
                pending += parts[::-1]
                continue
            pointers = self._pointers(layout.type, distance)
            cell = module.type_of(pointers[0]).element
            bits = builder.cast(value, module.types.vector(cell, len(pointers)))
            for pointer, part in zip(pointers, builder.parts(bits) if len(pointers) > 1 else [bits], strict=True):
                builder.statement(op.STORE, [pointer, part, *memory_access])

    def length(self, block: Layout) -> int:
        """Of the block's last member."""
        builder, word = self._builder, word_type(self._module)
        view = builder.access_chain(self._views.view(word), self._path[:-1])
        size = apply(builder, op.I_MUL, builder.value(op.ARRAY_LENGTH, word, [view, 0]), _WORD)
        rest = builder.like(op.I_SUB, [size, apply(builder, op.I_ADD, self._offset, block.offsets[-1])])
        return apply(builder, op.U_DIV, rest, max(block.members[-1].stride, 1))


def _parts(layout: Layout) -> range:
    if layout.type.is_array and not layout.count:
        feature = "a copy of an array without a fixed length through a device address or an untyped pointer"
        raise Unsupported(feature, "", "copy in a loop")
    return range(layout.count)
