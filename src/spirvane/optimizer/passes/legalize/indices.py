"""Index arrays of descriptors only with constants, for devices that cannot do otherwise.

    OpImageFetch (OpLoad (OpAccessChain %maps %i))    =>    switch (%i) { case 0: OpImageFetch ... %maps 0 ...

An array stays as it is if its length is not fixed, and so does a pointer into one that is selected or returned.
"""

from __future__ import annotations

from functools import partial
from typing import Final, final

from spirvane.analysis.blocks import bodies
from spirvane.analysis.debug import is_debug, real_users
from spirvane.analysis.effects import is_access_chain
from spirvane.analysis.qualifiers import is_non_uniform
from spirvane.analysis.variables import is_block, is_descriptor_class
from spirvane.edit.builder import Builder
from spirvane.edit.cloning import clone
from spirvane.edit.debug import erase_all
from spirvane.grammar import op
from spirvane.grammar.enums import StorageClass
from spirvane.grammar.operands import AccessChain, Load
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.legality import refuse
from spirvane.optimizer.passes.legalize.cases import TAKE_DERIVATIVES, Runs, branch_among, select_among
from spirvane.optimizer.passes.legalize.descriptors import References, repeat, steps_to

_MOST_CASES: Final = 16383  # In one OpSwitch.


def fix_descriptor_indices(module: Module) -> bool:
    return _Indices(module).run()


@final
class _Indices:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._references = References(module)
        self._pending = [one for function in bodies(module) for one in function.code()]
        self._repeated: list[Instruction] = []

    def run(self) -> bool:
        module = self._module
        while self._pending:  # Last first, so that cutting a block moves no instruction twice.
            instruction = self._pending.pop()
            if self._is_taker(instruction):
                self._fix(instruction)
        changed = bool(self._repeated)
        while self._repeated:
            step = self._repeated.pop()
            if step.is_placed and not real_users(module, step.result_id):
                self._repeated += filter(self._is_step, map(module.definition, step.ids()))
                erase_all(module, [step])
        return changed

    def _is_step(self, instruction: Instruction) -> bool:
        """A local variable that holds a resource may hold another by the time that a load is repeated."""
        if instruction.opcode == op.LOAD:
            storage = self._module.type_of(instruction.operands[Load.POINTER]).storage_class
            return storage == StorageClass.UNIFORM_CONSTANT and self._references.is_step(instruction)
        return self._references.is_step(instruction)

    def _is_taker(self, instruction: Instruction) -> bool:
        """Whether it is the end of the way from a descriptor, if it is on one."""
        gives_reference = self._module.types.get(instruction.type_id) in self._references.types
        return not (gives_reference or instruction.info.is_terminator or is_debug(self._module, instruction))

    def _open_indices(self, step: Instruction) -> list[tuple[int, int]]:
        """The place of each operand that picks a descriptor and is no constant, and how many it picks from."""
        module = self._module
        if not is_access_chain(step.opcode):
            return []
        pointer = module.type_of(step.operands[AccessChain.BASE])
        part, single = pointer.element, pointer.element.without_arrays()
        found = []
        if is_descriptor_class(pointer.storage_class) and (single.is_descriptor or is_block(module, single)):
            for at, index in enumerate(step.operands[AccessChain.INDEXES :], AccessChain.INDEXES):
                # Shortcut: no part of what is no array has a count.
                if not part.is_array:
                    break
                if part.count and not module.definition(index).info.is_constant:
                    found.append((at, min(part.count, 1 << module.type_of(index).width - 1)))
                part = part.element
        return found

    def _fix(self, taker: Instruction) -> None:
        """One index at a time. The new versions wait for their own turns."""
        module = self._module
        steps = [module.definition(step) for step in steps_to(module, taker, taker.ids(), self._is_step)]
        places = [(step, at, count) for step in steps for at, count in self._open_indices(step)]
        if not places:
            return
        index = next(step.operands[at] for step, at, _ in places)
        places = [(step, at, count) for step, at, count in places if step.operands[at] == index]
        count = min(count for _, _, count in places)
        if count > _MOST_CASES or count * (len(steps) + 4) > module.room:
            raise refuse(module, taker, "a case for each element of so many descriptors")
        may_differ = any(is_non_uniform(module, value) for value in [index, *[step.result_id for step in steps]])
        is_together = may_differ and taker.opcode in TAKE_DERIVATIVES
        if may_differ and taker.opcode == op.FUNCTION_CALL:
            feature = "a case for each descriptor around a call that invocations make together"
            raise refuse(module, taker, feature, "run --inline-entry-points-exhaustive first")

        def run(builder: Builder, element: int) -> int:
            renamed: dict[int, int] = {}
            for step in [*steps, taker]:
                copy = clone(step, {})
                for chain, at, _ in places:
                    if chain is step:
                        copy.operands[at] = module.constants.scalar(module.type_of(index), element)
                made = repeat(builder, copy, renamed)
                self._repeated += [made] if step is not taker else []
            self._pending.append(made)
            return made.result_id

        runs: Runs = {element: partial(run, element=element) for element in range(count)}
        self._repeated += steps
        (select_among if is_together or count == 1 else branch_among)(module, taker, index, runs)
