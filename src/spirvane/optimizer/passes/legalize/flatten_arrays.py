"""Give an array of arrays of descriptors one dimension, at the same binding.

    Texture2D tiles[2][3]; tiles[i][j]    =>    Texture2D tiles[6]; tiles[i * 3 + j]

An array stays as it is if a pointer to several of its descriptors is passed on, as to a call. Keeps the CFG.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.debug import is_debug
from spirvane.analysis.leaves import Shapes
from spirvane.analysis.pointers import derives_pointer
from spirvane.analysis.qualifiers import is_non_uniform
from spirvane.analysis.variables import is_descriptor_class
from spirvane.edit.builder import Builder
from spirvane.edit.debug import erase_all
from spirvane.edit.declarations import declare_before
from spirvane.edit.leaves import assemble
from spirvane.edit.non_uniform import mark_non_uniform
from spirvane.edit.values import replace_value
from spirvane.grammar import op
from spirvane.grammar.operands import AccessChain, TypeArray, Variable
from spirvane.ir.code import TYPE_OPERAND, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.optimizer.passes.simplify.simplifier import simplify_uses

_MOST_LOADED: Final = 4096


def flatten_descriptor_arrays(module: Module) -> bool:
    shapes = Shapes(module, lambda whole: whole.is_array)
    changed = False
    for variable in module.globals.instructions():
        pointer = module.types.get(variable.type_id)
        is_descriptor = variable.opcode == op.VARIABLE and is_descriptor_class(pointer.storage_class)
        # Implied: no other descriptor has an element that is an array, which leaves `pointer.element.is_array`.
        if is_descriptor and pointer.element.is_array and pointer.element.element.is_array:
            changed = _Flattener(module, shapes, variable).run() or changed
    return changed


@final
class _Path:
    """All the indices from the variable to where an instruction points, or to what it loads."""

    def __init__(self, user: Instruction, indices: list[int], is_non_uniform: bool) -> None:
        self.user = user
        self.indices = indices
        self.is_non_uniform = is_non_uniform


@final
class _Flattener:
    def __init__(self, module: Module, shapes: Shapes, variable: Instruction) -> None:
        self._module = module
        self._shapes = shapes
        self._variable = variable
        self._levels = [module.types.get(variable.type_id).element]
        while self._levels[-1].element.is_array:
            self._levels.append(self._levels[-1].element)
        self._partial = [_Path(variable, [], False)]  # They point to several descriptors.
        self._complete: list[_Path] = []
        self._loads: list[_Path] = []

    def run(self) -> bool:
        module, variable = self._module, self._variable
        count = 1
        for level in self._levels:
            count *= level.count or 1
        is_sized = all(level.opcode == op.TYPE_ARRAY for level in self._levels[1:])
        if count >> 31 or not is_sized or not self._survey():
            return False
        pointer = module.types.pointer(variable.operands[Variable.STORAGE_CLASS], self._flat_type())
        declare_before(module, variable, pointer.id)
        module.set_operand(variable, TYPE_OPERAND, pointer.id)
        for path in self._complete:
            module.set_operands(path.user, self._operands(Builder.before(module, path.user), path, path.indices))
            if path.is_non_uniform:
                mark_non_uniform(module, path.user)
        rebuilt = [self._load_each(path) for path in self._loads]
        erase_all(module, [path.user for path in self._partial[1:]])
        simplify_uses(module, rebuilt)
        return True

    def _survey(self) -> bool:
        module, depth = self._module, len(self._levels)
        for base in self._partial:
            for user in module.users(base.user.result_id):
                varies = base.is_non_uniform or is_non_uniform(module, user.result_id)
                if derives_pointer(user.opcode):
                    indices = base.indices + user.operands[AccessChain.INDEXES :]
                    (self._partial if len(indices) < depth else self._complete).append(_Path(user, indices, varies))
                elif user.opcode == op.LOAD and self._shapes.count(module.types.get(user.type_id)) <= _MOST_LOADED:
                    self._loads.append(_Path(user, base.indices, varies))
                elif user.opcode not in (op.ENTRY_POINT, op.DECORATE_ID) and not is_debug(module, user):
                    return False
        return True

    def _flat_type(self) -> Type:
        module, element = self._module, self._levels[-1].element
        if self._levels[0].opcode == op.TYPE_RUNTIME_ARRAY:
            return module.types.declare(op.TYPE_RUNTIME_ARRAY, [element.id])
        length = self._levels[0].definition.operands[TypeArray.LENGTH]
        for level in self._levels[1:]:
            length = self._calculate(None, op.I_MUL, length, level.definition.operands[TypeArray.LENGTH])
        return module.types.array(element, length)

    def _calculate(self, builder: Builder | None, opcode: int, left: int, right: int) -> int:
        """Without a builder, the result is a constant, or one of specialization."""
        module, number = self._module, self._module.types.integer(32, False)
        first, second = module.constants.bits(left), module.constants.bits(right)
        if first >= 0 and second >= 0:
            return module.constants.uint(first * second if opcode == op.I_MUL else first + second)
        operands = [
            value if module.type_of(value).width == number.width else self._emit(builder, op.S_CONVERT, [value])
            for value in (left, right)
        ]
        return self._emit(builder, opcode, operands)

    def _emit(self, builder: Builder | None, opcode: int, operands: list[int]) -> int:
        module, number = self._module, self._module.types.integer(32, False)
        if builder is not None:
            return builder.value(opcode, number, operands)
        constant = module.create(op.SPEC_CONSTANT_OP, number.id, [opcode, *operands])
        return module.append(module.globals, constant).result_id

    def _operands(self, builder: Builder, path: _Path, indices: list[int]) -> list[int]:
        """Those of an access chain into the flat array."""
        flat = indices[0]
        for position, level in enumerate(self._levels[1:], 1):
            scaled = self._calculate(builder, op.I_MUL, flat, level.definition.operands[TypeArray.LENGTH])
            flat = self._calculate(builder, op.I_ADD, scaled, indices[position])
        if path.is_non_uniform:
            mark_non_uniform(self._module, self._module.definition(flat))
        return [self._variable.result_id, flat, *indices[len(self._levels) :]]

    def _load_each(self, path: _Path) -> int:
        module, load = self._module, path.user
        builder, whole = Builder.before(module, load), module.types.get(load.type_id)
        values = []
        for leaf in self._shapes.leaves(whole):
            operands = self._operands(builder, path, path.indices + [module.constants.uint(at) for at in leaf.path])
            pointer = builder.access_chain(operands[AccessChain.BASE], operands[AccessChain.INDEXES :])
            values.append(builder.load(pointer))
            if path.is_non_uniform:
                mark_non_uniform(module, module.definition(pointer))
        result = assemble(builder, self._shapes, whole, values)
        replace_value(module, load, result)
        return result
