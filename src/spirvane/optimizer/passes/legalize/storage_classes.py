"""Mend the types that an HLSL compiler leaves for inlining to make right.

It passes a pointer to any memory as a Function pointer to a type without a layout. So once that is inlined, what
derives from the pointer is mistyped, and what is loaded or stored through it is of a type that only looks the same.
"""

from __future__ import annotations

from typing import Final

from spirvane.analysis.blocks import bodies
from spirvane.analysis.leaves import Shapes
from spirvane.analysis.pointers import derives_pointer
from spirvane.edit.builder import Builder
from spirvane.edit.leaves import assemble
from spirvane.edit.pointers import retype
from spirvane.edit.values import replace_value
from spirvane.grammar import op
from spirvane.grammar.environments import SPIRV_1_4
from spirvane.grammar.operands import Load, Select, Store
from spirvane.ir.code import TYPE_OPERAND, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.optimizer.legality import refuse

_MOST_CONVERTED: Final = 1 << 14


def fix_storage_classes(module: Module) -> bool:
    changed = False
    mistyped = []
    for function in bodies(module):
        for instruction in function.code():
            opcode = instruction.opcode
            if derives_pointer(opcode):
                changed = retype(module, instruction) or changed
            elif opcode in (op.PHI, op.SELECT):
                changed = _retype_join(module, instruction) or changed
            elif opcode in (op.LOAD, op.STORE) and _is_mistyped(module, instruction):
                mistyped.append(instruction)
    if mistyped:
        shapes = Shapes(module, lambda whole: whole.is_struct or whole.is_array)
        for access in mistyped:
            _convert_access(module, shapes, access)
    return changed or bool(mistyped)


def _retype_join(module: Module, join: Instruction) -> bool:
    values = join.operands[::2] if join.opcode == op.PHI else join.operands[Select.OBJECT_1 :]
    types = {module.definition(value).type_id for value in values}
    # Shortcut: with `join.type_id in types` it would get the type that it has.
    if len(types) != 1 or join.type_id in types:
        return False
    module.set_operand(join, TYPE_OPERAND, types.pop())
    return True


def _is_mistyped(module: Module, access: Instruction) -> bool:
    pointee = module.type_of(access.operands[Load.POINTER]).element
    value = module.type_of(access.result_id or access.operands[Store.OBJECT])
    return value is not pointee and (pointee.is_struct or pointee.is_array)


def _convert_access(module: Module, shapes: Shapes, access: Instruction) -> None:
    builder, pointee = Builder.before(module, access), module.type_of(access.operands[Load.POINTER]).element
    if module.version < SPIRV_1_4 and shapes.count(pointee) > _MOST_CONVERTED:
        raise refuse(module, access, "a copy between layouts of too many members", "compile for SPIR-V 1.4 or later")
    if access.opcode == op.STORE:
        module.set_operand(access, Store.OBJECT, _convert(builder, shapes, access.operands[Store.OBJECT], pointee))
    else:
        loaded = builder.value(op.LOAD, pointee, access.operands.copy())
        replace_value(module, access, _convert(builder, shapes, loaded, module.types.get(access.type_id)))


def _convert(builder: Builder, shapes: Shapes, value: int, wanted: Type) -> int:
    if builder.module.version >= SPIRV_1_4:
        return builder.value(op.COPY_LOGICAL, wanted, [value])
    return assemble(builder, shapes, wanted, [builder.extract(value, leaf.path) for leaf in shapes.leaves(wanted)])
