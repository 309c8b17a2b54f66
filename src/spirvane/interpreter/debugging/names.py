"""What the source calls a variable or a part of one, and its value as a person would write it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spirvane.analysis.debug import debug_number
from spirvane.analysis.layout import Layout
from spirvane.analysis.variables import is_variable
from spirvane.grammar import kind, op
from spirvane.grammar.enums import Decoration
from spirvane.grammar.extended import ShaderDebugInfo
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import AccessChain, DebugDeclare, DebugGlobalVariable, DebugLocalVariable, String
from spirvane.ir.annotations import ABSENT
from spirvane.ir.code import Instruction
from spirvane.ir.constants import to_signed
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.semantics.values import Scalar, Undefined, Value
from spirvane.terminal import printable

Path = list[str | int]  # Pieces of text, and the ids of indices.

_ELEMENT_CHAINS = (op.PTR_ACCESS_CHAIN, op.IN_BOUNDS_PTR_ACCESS_CHAIN)
_CHAINS = (op.ACCESS_CHAIN, op.IN_BOUNDS_ACCESS_CHAIN, *_ELEMENT_CHAINS)
_SAME_PLACE = (op.LOAD, op.COPY_OBJECT, op.BITCAST, op.PTR_CAST_TO_GENERIC, op.GENERIC_CAST_TO_PTR)
_LONGEST_PATH = 32
_LONGEST_NAME = 80
_MOST_PARTS = 16
_MOST_SCALARS = 32


class Names:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._declared: dict[int, str] = {}  # By debug information, which outranks OpName.
        self._has_locals = False
        for each in module.instructions():
            number = debug_number(module, each)
            if number == ShaderDebugInfo.DEBUG_DECLARE:
                self._has_locals = True
                self._declared.setdefault(each.operands[DebugDeclare.VARIABLE], self.of_local(each))
            elif number == ShaderDebugInfo.DEBUG_GLOBAL_VARIABLE:
                name = self._string(each.operands[DebugGlobalVariable.NAME])
                self._declared[each.operands[DebugGlobalVariable.VARIABLE]] = name

    def of_local(self, instruction: Instruction) -> str:
        """Of the variable that a DebugDeclare or a DebugValue is about."""
        local = self._module.definition(instruction.operands[DebugDeclare.LOCAL_VARIABLE])
        is_local = debug_number(self._module, local) == ShaderDebugInfo.DEBUG_LOCAL_VARIABLE
        return self._string(local.operands[DebugLocalVariable.NAME]) if is_local else ""

    def _string(self, string: int) -> str:
        definition = self._module.definition(string)
        return _short(definition.string(String.STRING)) if definition.opcode == op.STRING else ""

    def path(self, pointer: int) -> Path:
        """Empty if it has no name."""
        module = self._module
        path: Path = []
        for _ in range(_LONGEST_PATH):
            definition = module.definition(pointer)
            if is_variable(definition) or definition.opcode == op.FUNCTION_PARAMETER:
                return self._rooted(definition, path)
            if definition.opcode in _CHAINS:
                path = self._steps(definition) + path
            elif definition.opcode not in _SAME_PLACE:
                break
            elif definition.opcode == op.LOAD and not path:
                path = ["[0]"]
            pointer = definition.operands[AccessChain.BASE]
        return []

    def _rooted(self, variable: Instruction, path: Path) -> Path:
        notes, target = self._module.annotations, variable.result_id
        name = self._declared.get(target) or _short(notes.name(target))
        if variable.opcode == op.VARIABLE and variable.in_block and target not in self._declared:
            if self._has_locals or (name == "param" and self._is_argument(target)):
                return []  # The compiler made it up.
        elif (built_in := notes.value(target, Decoration.BUILT_IN)) != ABSENT and (not name or "__spirv" in name):
            name = spell(kind.BUILT_IN, built_in)
        if not name and path and str(path[0]).startswith("."):  # The members of a block without a name are global.
            return [str(path[0])[1:], *path[1:]]
        return [name.removesuffix(".addr"), *path] if name else []

    def _is_argument(self, variable: int) -> bool:
        return any(user.opcode == op.FUNCTION_CALL for user in self._module.users(variable))

    def _steps(self, chain: Instruction) -> Path:
        module, indices = self._module, chain.operands[AccessChain.INDEXES :]
        whole = module.type_of(chain.operands[AccessChain.BASE]).element
        steps: Path = []
        if chain.opcode in _ELEMENT_CHAINS:
            first, *indices = indices
            steps = [] if indices and module.constants.bits(first) == 0 else ["[", first, "]"]
        for index in indices:
            number = module.constants.bits(index)
            if whole.is_struct:
                steps.append(self._member(whole, number))
            else:
                steps += ["." + "xyzw"[number]] if whole.is_vector and 0 <= number < 4 else ["[", index, "]"]
            whole = whole.child(number if whole.is_struct else 0)
        return steps

    def _member(self, struct: Type, index: int) -> str:
        return "." + (_short(self._module.annotations.name(struct.id, index)) or f"_{index}")

    def parts(self, name: str, layout: Layout, scalars: Value, is_signless: bool) -> Iterator[tuple[str, Any]]:
        """Structs are taken apart. Anything else is a number or a flat list, which ends in `...` if it is long."""
        stack = [(name, layout, 0)]
        for _ in range(_MOST_PARTS * 2):
            if not stack:
                break
            name, part, start = stack.pop()
            leaf = part.type.without_arrays().scalar
            if leaf.is_struct:
                for index in reversed(range(min(part.count, _MOST_PARTS))):
                    step = self._member(leaf, index) if part.type.is_struct else f"[{index}]"
                    stack.append((name + step, part.child(index), start + part.offset_of(index)))
            elif leaf.is_scalar:
                shown = scalars[start : start + min(part.size, _MOST_SCALARS)]
                numbers = [number_of(each, leaf, is_signless) for each in shown] + [...] * (part.size > _MOST_SCALARS)
                yield name, numbers if part.type.is_composite else numbers[0]


def number_of(scalar: Scalar, leaf: Type, is_signed: bool) -> Any:
    """A float has the fewest digits that tell it from its neighbours in its own width."""
    if isinstance(scalar, Undefined):
        return None
    if leaf.is_float:
        return float(str(np.dtype(f"f{leaf.width // 8}").type(scalar)))
    return to_signed(scalar, leaf.width) if leaf.is_int and (is_signed or leaf.is_signed) else scalar


def _short(name: str) -> str:
    return printable(name[:_LONGEST_NAME])
