"""The inputs or the outputs of one stage, by the places that they take and the code that touches them."""

from __future__ import annotations

from typing import NamedTuple

from spirvane.analysis.calls import CallGraph
from spirvane.analysis.debug import real_users
from spirvane.analysis.entry_points import entry_points
from spirvane.analysis.linkage import is_linked
from spirvane.analysis.pointers import derives_pointer, is_plain_access
from spirvane.analysis.variables import any_member_has, stored_type
from spirvane.errors import Unsupported
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, ExecutionMode
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.reflection.matching import Cell, Place, cells
from spirvane.reflection.model import EntryPointInfo, StageVariable
from spirvane.reflection.reflector import Reflector
from spirvane.reflection.usage import Path, Usage, chain_path


class Touch(NamedTuple):
    """A load, store or copy, and the part of the variable that one of its pointers leads to."""

    instruction: Instruction
    pointer: int
    path: Path


class Side:
    def __init__(self, module: Module, stage: EntryPointInfo, is_output: bool) -> None:
        self.module = module
        [self.entry] = [each for each in entry_points(module) if (each.name, each.stage) == (stage.name, stage.stage)]
        calls = CallGraph(module)
        self.reflector = Reflector(module, {}, calls)
        self._usage = Usage(module, calls, [self.entry])
        info = self.info = self.reflector.entry_point(self.entry)
        self.cells: dict[int, list[tuple[Place, Cell]]] = {}  # By variable.
        for place, cell in cells(info.outputs if is_output else info.inputs):
            self.cells.setdefault(cell.variable.id, []).append((place, cell))
        for variable in self.cells:
            if _is_specialized(self.value_type(variable)):
                advice = "give it a value with --set-spec-const-default-value, and add --freeze-spec-const"
                raise Unsupported("locations that a specialization constant moves", self.first(variable).name, advice)

    def first(self, variable: int) -> StageVariable:
        return self.cells[variable][0][1].variable

    def is_arrayed(self, variable: int) -> bool:
        return self.first(variable).vertices is not None

    def value_type(self, variable: int) -> Type:
        """What it holds for one vertex."""
        held = stored_type(self.module, self.module.definition(variable))
        return held.element if self.is_arrayed(variable) else held

    def scalars_read(self, variable: int) -> int:
        bits = 0
        for access in self._usage.accesses(variable):
            bits |= 0 if access.is_write else self.reflector.scalars_at(self.first(variable), access.path)
        return bits

    def is_free(self, variable: int) -> bool:
        """Whether only this stage and its neighbour can tell what it holds."""
        module = self.module
        is_captured = self.entry.has_mode(ExecutionMode.XFB) and self._is_marked(variable, Decoration.OFFSET)
        is_shared = any(
            not user.in_block and user is not self.entry.instruction for user in real_users(module, variable)
        )
        is_volatile = self._is_marked(variable, Decoration.VOLATILE)
        is_typed = module.definition(variable).opcode == op.VARIABLE
        return is_typed and not (is_captured or is_shared or is_volatile or is_linked(module, variable))

    def _is_marked(self, variable: int, decoration: int) -> bool:
        module, block = self.module, self.value_type(variable).without_arrays()
        return module.annotations.has(variable, decoration) or any_member_has(module, block, decoration)

    def touches(self, variable: int) -> list[Touch] | None:
        """None if a pointer into the variable goes anywhere else."""
        found = []
        pointers: list[tuple[int, Path]] = [(variable, ())]
        for pointer, path in pointers:
            for user in real_users(self.module, pointer):
                if derives_pointer(user.opcode):
                    pointers.append((user.result_id, path + chain_path(self.module, user)))
                elif is_plain_access(user, pointer):
                    found.append(Touch(user, pointer, path))
                elif user is not self.entry.instruction:
                    return None
        return found


def _is_specialized(whole: Type) -> bool:
    parts, seen = [whole], {whole}
    for part in parts:
        if part.is_array and not part.count:
            return True
        inner = {part.element} if part.is_array else set(part.members)
        parts += inner - seen
        seen |= inner
    return False
