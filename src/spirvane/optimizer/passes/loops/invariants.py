"""Which values are the same in every lap of a loop, and which may be computed earlier than the loop does."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cached_property
from typing import Final

from spirvane.analysis.effects import is_access_chain, is_pure, is_speculatable, pointer_root
from spirvane.analysis.loops import Loop
from spirvane.analysis.variables import is_local_class
from spirvane.edit.builder import Builder
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.grammar.operands import AccessChain, BranchConditional, Load, UDiv
from spirvane.ir.code import Block, Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.passes.control.trip_counts import Formula

_LARGEST_FORMULA: Final = 48  # In instructions.
_DEEPEST_KEY: Final = 5
_FURTHEST_BACK: Final = 512  # In instructions before the loop.
# These have a defined result if their operands do.
_TOTAL: Final = (
    op.PHI, op.COPY_OBJECT, op.COMPOSITE_EXTRACT, op.COMPOSITE_CONSTRUCT, op.BITCAST, op.I_ADD, op.I_SUB, op.I_MUL,
    op.S_NEGATE, op.BITWISE_AND, op.BITWISE_OR, op.BITWISE_XOR, op.NOT, op.F_ADD, op.F_SUB, op.F_MUL, op.F_NEGATE,
    op.DOT, op.CONVERT_S_TO_F, op.CONVERT_U_TO_F, op.S_CONVERT, op.U_CONVERT, op.F_CONVERT,
)  # fmt: skip
_BY_SMALL_CONSTANT: Final = (
    op.SHIFT_LEFT_LOGICAL, op.SHIFT_RIGHT_LOGICAL, op.SHIFT_RIGHT_ARITHMETIC, op.U_DIV, op.S_DIV, op.U_MOD,
)  # fmt: skip


class Invariants:
    def __init__(self, module: Module, loop: Loop) -> None:
        self._module = module
        self._loop = loop

    def steps(self, value: int, from_phis: bool = False) -> list[Instruction] | None:
        """The loop's instructions that compute it, in order. None if it may change from lap to lap.

        With `from_phis`, it may also depend on the phis of the header.
        """
        module, loop = self._module, self._loop
        steps: dict[Instruction, None] = {}
        pending = [module.definition(value)]
        for _ in range(4 * _LARGEST_FORMULA):
            if not pending:
                return list(steps)
            source = pending.pop()
            if source.parent not in loop.members or (
                from_phis and source.opcode == op.PHI and source.parent is loop.header
            ):
                continue
            if not is_pure(module, source):
                return None
            if source not in steps:
                pending += map(module.definition, source.ids())
                steps[source] = None
        return None

    def key(self, value: int, depth: int = _DEEPEST_KEY) -> Hashable:
        """Values with equal keys are equal, even if different loops compute them."""
        source = self._module.definition(value)
        is_plain = not self._module.annotations.is_decorated(value) and source.opcode != op.UNDEF
        if not (depth and source.in_block and is_plain and len(source.operands) <= _DEEPEST_KEY):
            return value
        if not is_pure(self._module, source):
            return value
        operands = [self.key(word, depth - 1) if source.is_id(at) else word for at, word in enumerate(source.operands)]
        return (source.opcode, source.type_id, *operands)

    def can_test_early(self, branching: Block, steps: list[Instruction]) -> bool:
        """Whether its condition may be computed, and branched on, where the loop might never have done so."""
        condition = branching.terminator.operands[BranchConditional.CONDITION]
        return branching in self._certain_blocks or (all(map(self._is_safe, steps)) and self._is_defined(condition))

    def recompute(self, value: int, steps: list[Instruction], builder: Builder, renamed: dict[int, int]) -> int:
        """`renamed` maps what the steps use from beyond themselves."""
        positions = {block: position for position, block in enumerate(self._loop.blocks)}
        places = {one: at for block in {step.block for step in steps} for at, one in enumerate(block.instructions())}
        for step in sorted(steps, key=lambda step: (positions.get(step.block, 0), places[step])):
            builder.copy(step, renamed)
        return renamed.get(value, value)

    @cached_property
    def _certain_blocks(self) -> set[Block]:
        """Those that run to their end in the first lap, unless the behaviour is undefined anyway."""
        loop = self._loop
        certain = set()
        for block in loop.blocks:
            code, targets = block.instructions(), block.terminator.targets()
            if loop.level(block).loop is not loop.construct or any(one.opcode == op.FUNCTION_CALL for one in code):
                break
            if loop.runs_every_lap(block):
                certain.add(block)
            if not targets or (loop.construct.merge_id in targets and not self._stays_at_first(block)):
                break
        return certain

    def _stays_at_first(self, test: Block) -> bool:
        branch = test.terminator
        # Shortcut: the label of a plain branch has no formula.
        if branch.opcode != op.BRANCH_CONDITIONAL:
            return False
        formula = Formula(self._module, self._loop, branch.operands[BranchConditional.CONDITION])
        return formula.is_known and formula.next_lap() == self._loop.stays_on(test)

    @cached_property
    def _certain_keys(self) -> set[Hashable]:
        return {self.key(one.result_id) for block in self._certain_blocks for one in block.instructions()}

    def _is_safe(self, step: Instruction) -> bool:
        if is_speculatable(self._module, step) or self.key(step.result_id) in self._certain_keys:
            return True
        # Shortcut: nothing but an `op.LOAD` is pure and takes a pointer into a uniform buffer.
        return step.opcode == op.LOAD and self._is_in_bound_buffer(self._module.definition(step.operands[Load.POINTER]))

    def _is_in_bound_buffer(self, chain: Instruction) -> bool:
        """Whether it points to a fixed place in a uniform buffer that is read anyway, and so must be bound."""
        module = self._module
        base = module.definition(chain.operands[AccessChain.BASE]) if is_access_chain(chain.opcode) else chain
        part = module.types.get(base.type_id).element
        is_uniform = module.types.get(base.type_id).storage_class == StorageClass.UNIFORM
        if not (is_uniform and module.annotations.has(part.id, Decoration.BLOCK)):
            return False
        for index in map(module.constants.index, chain.operands[AccessChain.INDEXES :]):
            if not 0 <= index < part.count:
                return False
            part = part.child(index)
        return base in self._certain_roots

    @cached_property
    def _certain_roots(self) -> set[Instruction]:
        """What is loaded from in the certain blocks, and in the nearest code that dominates the loop."""
        code = [one for block in self._certain_blocks for one in block.instructions()]
        block, earlier = self._loop.flow.dominators().parent(self._loop.header), 0
        while block is not None and earlier < _FURTHEST_BACK:
            before = block.last
            while before is not None and earlier < _FURTHEST_BACK:
                code.append(before)
                before, earlier = before.previous, earlier + 1
            block = self._loop.flow.dominators().parent(block)
        return {pointer_root(self._module, one.operands[Load.POINTER]) for one in code if one.opcode == op.LOAD}

    def _is_defined(self, value: int) -> bool:
        """Branching on an undefined value is undefined behaviour."""
        module, sources = self._module, [self._module.definition(value)]
        for source in sources:
            if source.opcode == op.LOAD:
                storage = module.types.get(pointer_root(module, source.operands[Load.POINTER]).type_id).storage_class
                if is_local_class(storage) or storage in (StorageClass.OUTPUT, StorageClass.WORKGROUP):
                    return False
            elif source.opcode in (op.LABEL, op.ARRAY_LENGTH, op.SPEC_CONSTANT_OP):
                continue
            elif len(sources) > _LARGEST_FORMULA or not self._is_total(source):
                return False
            else:
                sources += [one for one in map(module.definition, dict.fromkeys(source.ids())) if one not in sources]
        return True

    def _is_total(self, source: Instruction) -> bool:
        if source.opcode in _BY_SMALL_CONSTANT:
            operand = source.operands[UDiv.OPERAND_2]
            return 0 < self._module.constants.bits(operand) < self._module.types.get(source.type_id).width
        return source.info.is_constant or source.opcode in _TOTAL or source.info.category == "Relational_and_Logical"
