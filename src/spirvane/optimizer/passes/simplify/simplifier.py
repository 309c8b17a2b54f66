"""Rewrite each instruction to something simpler, until none can be.

Constants are folded (folding.py), identities applied (rules.py), composites seen through (composites.py,
shuffles.py), and copies and needless phis removed. What that leaves unused goes too. Keeps the CFG.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.effects import is_removable, is_volatile
from spirvane.analysis.flow import ControlFlow, control_flow
from spirvane.analysis.qualifiers import is_as_precise
from spirvane.analysis.variables import is_variable
from spirvane.edit.builder import Builder
from spirvane.edit.values import replace_value
from spirvane.grammar import kind, op
from spirvane.grammar.operands import (
    Bitcast,
    BranchConditional,
    CompositeExtract,
    CopyObject,
    ExtInst,
    LogicalNot,
    Store,
)
from spirvane.ir.code import NO_ID, NO_INSTRUCTION, Function, Instruction
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.ir.module import Module
from spirvane.ir.types import IEEE
from spirvane.optimizer.options import Options
from spirvane.optimizer.passes.simplify import composites
from spirvane.optimizer.passes.simplify.floats import FINITE, NO_SIGNED_ZERO
from spirvane.optimizer.passes.simplify.folding import Folder, is_known, splat_bits
from spirvane.optimizer.passes.simplify.matcher import ALL_RULES, Matcher
from spirvane.optimizer.passes.simplify.shuffles import simplify_vector
from spirvane.semantics.operations import operation_key
from spirvane.semantics.table import LANEWISE
from spirvane.semantics.values import float_bits

_MOST_REWRITES: Final = 16  # Of one instruction in a row.


def simplify(module: Module, functions: list[Function], options: Options) -> bool:
    folder = Folder(module, options.fast_math)
    changed = False
    for function in functions:
        if _Simplifier(folder, function).sweep():
            changed = True
    return changed


def simplify_uses(module: Module, values: list[int]) -> None:
    """Simplify only what takes these values apart, for a pass that has just put them together."""
    pending = [user for value in values for user in module.users(value)]
    for user in pending:
        # Implied: an extraction has one operand, so it comes up once, and `is_placed` until then.
        if user.opcode == op.COMPOSITE_EXTRACT and user.is_placed:
            whole = module.definition(user.operands[CompositeExtract.COMPOSITE])
            part = composites.simplify_extract(module, user)
            if part not in (NO_ID, user.result_id):
                pending += module.users(user.result_id)
                replace_value(module, user, part)
            erase_unused(module, [whole])
    erase_unused(module, [module.definition(value) for value in values])


def erase_unused(module: Module, suspects: list[Instruction]) -> None:
    """Erase those that nothing needs, and then their operands likewise. The list is used up."""
    while suspects:
        suspect = suspects.pop()
        is_unused = suspect.in_block and not module.use_count(suspect.result_id)
        if is_unused and not is_variable(suspect) and is_removable(module, suspect):
            suspects += [module.definition(operand) for operand in suspect.ids()]
            module.erase(suspect)


def _with(instruction: Instruction, old: int, new: int) -> list[int]:
    return [new if word == old and instruction.is_id(at) else word for at, word in enumerate(instruction.operands)]


@final
class _Simplifier:
    def __init__(self, folder: Folder, function: Function) -> None:
        self.module = folder.module
        self.folder = folder
        self.matcher = Matcher(folder, ALL_RULES)
        self.flow: ControlFlow = control_flow(self.module, function)
        self.changed = False
        self._is_sweeping = True
        self._again: dict[Instruction, None] = {}

    def sweep(self) -> bool:
        """Operands come before their users, so only phis, and then their users, need a second look."""
        for block in self.flow.order():
            for instruction in block.instructions():
                self._visit(instruction)
        self._is_sweeping = False
        while self._again:
            pending, self._again = self._again, {}
            for instruction in pending:
                if instruction.in_block and self.flow.is_reachable(instruction.block):
                    self._visit(instruction)
        return self.changed

    def _visit(self, instruction: Instruction) -> None:
        module = self.module
        for _ in range(_MOST_REWRITES):
            if instruction.parent is None:
                return
            if not instruction.result_id:
                self._simplify_statement(instruction)
                return
            operands, kinds = instruction.operands, instruction.kinds
            value = self._simplify(instruction)
            if value == NO_ID:
                return
            self.changed = True
            for user in module.users(instruction.result_id):
                if user.opcode == op.PHI or not self._is_sweeping:
                    self._again[user] = None
            while self.matcher.created:
                self._again[self.matcher.created.pop()] = None
            if value != instruction.result_id:
                replace_value(module, instruction, value)
            erase_unused(
                module, [module.definition(word) for at, word in enumerate(operands) if kinds[at] <= kind.LAST_ID]
            )

    def _simplify(self, instruction: Instruction) -> int:
        """The value to use in its place, its own id if it was rewritten, or NO_ID."""
        module, opcode, operands = self.module, instruction.opcode, instruction.operands
        if opcode in (op.LOAD, op.VARIABLE, op.FUNCTION_CALL):  # Shortcut: nothing below applies to them.
            return NO_ID
        if opcode == op.PHI:
            return self._simplify_phi(instruction)
        if opcode in (op.COPY_OBJECT, op.ACCESS_CHAIN, op.IN_BOUNDS_ACCESS_CHAIN):
            original = operands[CopyObject.OPERAND]
            # Shortcut: with more than `len(operands) == 1`, it points to another type.
            is_copy = len(operands) == 1 and module.definition(original).type_id == instruction.type_id
            return original if is_copy else NO_ID
        if opcode == op.UNDEF:
            return module.constants.undefined(module.types.get(instruction.type_id))
        if opcode == op.COMPOSITE_EXTRACT:
            return composites.simplify_extract(module, instruction)
        is_constant = self._has_known_operands(instruction)
        if is_constant:
            constant = self.folder.fold(instruction, opcode, operands)
            if constant != NO_ID:
                return constant
        if opcode in (op.COMPOSITE_CONSTRUCT, op.COMPOSITE_INSERT, op.VECTOR_SHUFFLE):
            return self._simplify_composite(instruction)
        if opcode in (op.VECTOR_EXTRACT_DYNAMIC, op.VECTOR_INSERT_DYNAMIC):
            return composites.simplify_dynamic_access(module, instruction)
        if opcode == op.COPY_LOGICAL:
            return composites.simplify_copy_logical(module, instruction)
        if opcode in (op.BITCAST, op.IMAGE, op.TRANSPOSE):
            return self._simplify_reversal(instruction)
        value = NO_ID
        if opcode == op.SELECT:
            value = self._simplify_select(instruction)
        elif is_constant and module.types.get(instruction.type_id).scalar.is_float:
            return NO_ID  # Such as 0.0 / 0.0, which is how a shader asks for a NaN.
        elif opcode == op.DOT:
            value = self._simplify_dot(instruction)
        return value or self.matcher.apply(instruction) or self._fold_both_ways(instruction)

    def _fold_both_ways(self, instruction: Instruction) -> int:
        """An operation on constants and on a choice between two constants is a choice between two results."""
        module, select = self.module, NO_INSTRUCTION
        operands = instruction.operands
        for at in range(ExtInst.OPERANDS if instruction.opcode == op.EXT_INST else 0, len(operands)):
            source = module.definition(operands[at])
            # Shortcut: what has a literal is not lanewise, and a second choice would not fold.
            if not instruction.is_id(at) or (source.opcode == op.SELECT and select not in (NO_INSTRUCTION, source)):
                return NO_ID
            if source.opcode == op.SELECT:
                select = source
            elif not is_known(source):  # Shortcut: it would not fold.
                return NO_ID
        if select is NO_INSTRUCTION or operation_key(module, instruction) not in LANEWISE:
            return NO_ID
        condition, *arms = select.operands
        result = module.types.get(instruction.type_id)
        if module.type_of(condition).lanes != result.lanes:
            return NO_ID
        if not all(module.constants.is_fixed(arm) for arm in arms):
            return NO_ID
        if not (result.is_scalar or result.is_vector):  # Before SPIR-V 1.4, nothing else can be selected.
            return NO_ID
        results = [
            self.folder.fold(instruction, instruction.opcode, _with(instruction, select.result_id, arm)) for arm in arms
        ]
        if NO_ID in results:
            return NO_ID
        chosen = Builder.before(module, instruction).select(condition, results[0], results[1])
        self.matcher.created.append(module.definition(chosen))
        return chosen

    def _has_known_operands(self, instruction: Instruction) -> bool:
        operands = instruction.operands
        for at in range(ExtInst.OPERANDS if instruction.opcode == op.EXT_INST else 0, len(operands)):
            if instruction.is_id(at) and not is_known(self.module.definition(operands[at])):
                return False
        return True

    def _simplify_composite(self, instruction: Instruction) -> int:
        module = self.module
        is_vector = module.types.get(instruction.type_id).is_vector
        value = NO_ID
        if instruction.opcode == op.COMPOSITE_INSERT:
            value = composites.simplify_insert(module, instruction)
        elif is_vector and not all(module.type_of(part).scalar.is_scalar for part in instruction.ids()):
            return NO_ID  # The lengths of some vectors are left to specialization.
        if value == NO_ID and is_vector:
            value = simplify_vector(module, instruction)
        if instruction.opcode == op.COMPOSITE_CONSTRUCT:
            return value or composites.simplify_construct(module, instruction)
        return value

    def _simplify_phi(self, phi: Instruction) -> int:
        """A phi of one value, itself and undefined values is that value, if it is always available."""
        module, operands = self.module, phi.operands
        value = undefined = NO_ID
        for at in range(0, len(operands), 2):
            incoming = operands[at]
            if incoming not in (value, phi.result_id):
                if module.definition(incoming).opcode == op.UNDEF:
                    undefined = incoming
                elif value != NO_ID:
                    return NO_ID
                else:
                    value = incoming
        if value == NO_ID:
            return module.constants.undefined(module.types.get(phi.type_id))
        source = module.definition(value)
        if undefined != NO_ID and (source.parent is phi.parent or not self.flow.is_available(source, phi)):
            return NO_ID
        return value

    def _simplify_select(self, select: Instruction) -> int:
        module = self.module
        condition, if_true, if_false = select.operands
        choice = splat_bits(module, condition)
        if choice != NOT_CONSTANT:
            return if_true if choice else if_false
        if if_true == if_false or op.UNDEF in (module.definition(if_false).opcode, module.definition(condition).opcode):
            return if_true
        if module.definition(if_true).opcode == op.UNDEF:
            return if_false
        if not module.constants.is_fixed(condition):
            return NO_ID
        choices = self.folder.scalars(condition)
        lanes = [at if chosen else len(choices) + at for at, chosen in enumerate(choices)]
        module.rewrite(select, op.VECTOR_SHUFFLE, [if_true, if_false, *lanes])
        return select.result_id

    def _simplify_dot(self, dot: Instruction) -> int:
        """With an axis, it picks a lane."""
        module, result = self.module, self.module.types.get(dot.type_id)
        for side in range(2):
            axis = dot.operands[side]
            # Shortcut: unless it `is_fixed`, no lane is known.
            is_ordinary = module.constants.is_fixed(axis) and result.encoding == IEEE
            if is_ordinary and self.folder.floats.allows(dot, result.width, FINITE | NO_SIGNED_ZERO):
                lanes, one = self.folder.scalars(axis), float_bits(1.0, result.width)
                if one in lanes and lanes.count(0) == len(lanes) - 1:
                    module.rewrite(dot, op.COMPOSITE_EXTRACT, [dot.operands[1 - side], lanes.index(one)])
                    return dot.result_id
        return NO_ID

    def _simplify_reversal(self, instruction: Instruction) -> int:
        """Some operations undo the one before."""
        module = self.module
        source = module.definition(instruction.operands[Bitcast.OPERAND])
        if instruction.opcode == op.BITCAST and source.type_id == instruction.type_id:
            return source.result_id
        if source.opcode != (op.SAMPLED_IMAGE if instruction.opcode == op.IMAGE else instruction.opcode):
            return NO_ID
        original, result = source.operands[Bitcast.OPERAND], module.types.get(instruction.type_id)
        if module.type_of(original) is result:
            return original
        is_numeric = result.width and module.type_of(original).width  # Only casts get here with a width.
        if is_numeric and is_as_precise(module, instruction, source):
            module.set_operands(instruction, [original])
            return instruction.result_id
        return NO_ID

    def _simplify_statement(self, statement: Instruction) -> None:
        module, operands = self.module, statement.operands
        if statement.opcode == op.BRANCH_CONDITIONAL:
            negation = module.definition(operands[BranchConditional.CONDITION])
            if negation.opcode == op.LOGICAL_NOT:
                weights = operands[BranchConditional.BRANCH_WEIGHTS :]
                if_true, if_false = statement.targets()
                condition = negation.operands[LogicalNot.OPERAND]
                module.set_operands(statement, [condition, if_false, if_true, *reversed(weights)])
                erase_unused(module, [negation])
                self.changed = True
        elif statement.opcode == op.STORE and module.definition(operands[Store.OBJECT]).opcode == op.UNDEF:
            is_volatile_store = len(operands) > Store.MEMORY_ACCESS or is_volatile(module, operands[Store.POINTER])
            if not is_volatile_store:
                module.erase(statement)  # What was there before will do as an undefined value.
                erase_unused(module, [module.definition(operands[Store.POINTER])])
                self.changed = True
