"""Conditional constant propagation, after Wegman and Zadeck.

It assumes that a block never runs and a value is constant until it sees otherwise, and so finds constants
that go round a loop, which the simplifier cannot. Keeps the CFG: branches on constants are left to another pass.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.blocks import target_for
from spirvane.analysis.effects import is_pure
from spirvane.edit.values import replace_value
from spirvane.grammar import op
from spirvane.grammar.operands import BranchConditional, ExtInst, Select
from spirvane.ir.code import NO_ID, Block, Function, Instruction
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.ir.module import Module
from spirvane.optimizer.passes.simplify.folding import Folder

# What is known of a value is one of these, or the id of a constant.
_UNSEEN: Final = NO_ID
_VARYING: Final = -1


def propagate_constants(module: Module, functions: list[Function]) -> bool:
    folder, first_new = Folder(module), module.bound
    known = [_UNSEEN] * module.bound
    changed = False
    for function in functions:
        if _Propagator(folder, known).run(function):
            changed = True
    declaration = module.globals.last
    while declaration is not None and declaration.result_id >= first_new:
        previous = declaration.previous
        if not module.use_count(declaration.result_id):  # It was only a guess.
            module.erase(declaration)
        declaration = previous
    return changed


@final
class _Propagator:
    def __init__(self, folder: Folder, known: list[int]) -> None:
        self.module = folder.module
        self.folder = folder
        self._known = known
        self._reached: set[Block] = set()
        self._edges: set[int] = set()
        self._blocks: list[Block] = []
        self._lowered: list[int] = []
        self._constants: list[Instruction] = []

    def run(self, function: Function) -> bool:
        module = self.module
        self._blocks.append(function.entry)
        while self._blocks or self._lowered:
            if self._lowered:
                self._tell_users(self._lowered.pop())
            else:
                block = self._blocks.pop()
                for instruction in block.instructions():
                    self._visit(instruction)
                self._reached.add(block)
        changed = False
        for instruction in self._constants:
            constant = self._known[instruction.result_id]
            if constant != _VARYING:
                replace_value(module, instruction, constant)
                changed = True
        return changed

    def _tell_users(self, value: int) -> None:
        for use in self.module.uses(value):
            user = use.user
            if user.opcode == op.PHI:
                if _edge(user.operands[use.index + 1], user.block.id) in self._edges:
                    self._meet(user, self._known[value])
            # Implied: what is not `in_block` is in none that is reached.
            elif user.in_block and user.block in self._reached:
                self._visit(user)

    def _value(self, value: int) -> int:
        definition = self.module.definition(value)
        if definition.in_block:
            return self._known[value]
        return value if definition.info.is_constant and not definition.info.is_spec_constant else _VARYING

    def _meet(self, instruction: Instruction, found: int) -> None:
        result = instruction.result_id
        before = self._known[result]
        if found not in (_UNSEEN, before) and before != _VARYING:  # Shortcut: `before != _VARYING`.
            self._known[result] = found if before == _UNSEEN else _VARYING
            if self._known[result] != _VARYING:
                self._constants.append(instruction)
            if before != _UNSEEN or instruction.opcode == op.PHI or instruction.block in self._reached:
                self._lowered.append(result)  # Otherwise all its users are still to come.

    def _visit(self, instruction: Instruction) -> None:
        if instruction.info.is_terminator:
            self._follow(instruction)
        # Shortcut: without `instruction.result_id`, or once it varies, there is nothing to learn.
        elif instruction.result_id and instruction.opcode != op.PHI and self._known[instruction.result_id] != _VARYING:
            self._meet(instruction, self._evaluate(instruction))

    def _evaluate(self, instruction: Instruction) -> int:
        module, given = self.module, instruction.operands
        if instruction.opcode == op.SELECT:
            choice = module.constants.bits(max(self._value(given[Select.CONDITION]), NO_ID))
            if choice != NOT_CONSTANT:
                return self._value(given[Select.OBJECT_1 if choice else Select.OBJECT_2])
        start = ExtInst.OPERANDS if instruction.opcode == op.EXT_INST else 0
        for at in range(start, len(given)):
            if instruction.is_id(at) and self._value(given[at]) <= _UNSEEN:
                return _VARYING
        operands = [
            self._value(word) if at >= start and instruction.is_id(at) else word for at, word in enumerate(given)
        ]
        if not is_pure(module, instruction):  # Shortcut: the folder knows no other operations.
            return _VARYING
        constant = self.folder.fold(instruction, instruction.opcode, operands)
        return constant if module.constants.is_fixed(constant) else _VARYING

    def _follow(self, terminator: Instruction) -> None:
        targets = terminator.targets()
        if len(targets) > 1:
            bits = self.module.constants.bits(max(self._value(terminator.operands[BranchConditional.CONDITION]), NO_ID))
            if bits != NOT_CONSTANT:
                targets = [target_for(self.module, terminator, bits)]
        source = terminator.block.id
        fresh = [label for label in dict.fromkeys(targets) if _edge(source, label) not in self._edges]
        for label in fresh:
            self._edges.add(_edge(source, label))
            if self._known[label] == _UNSEEN:
                self._known[label] = _VARYING
                self._blocks.append(self.module.block(label))
        for use in self.module.uses(source) if fresh else []:
            phi = use.user
            if phi.opcode == op.PHI and _edge(source, phi.block.id) in self._edges:
                self._meet(phi, self._value(phi.operands[use.index - 1]))


def _edge(source: int, target: int) -> int:
    return source << 32 | target
