"""Where the index of a descriptor differs within a subgroup, Vulkan needs NonUniform on the very operand through
which an instruction reaches the resource: the pointer of a load, store or atomic, or the image or sampled image.
"""

from __future__ import annotations

from typing import Final, NamedTuple

from spirvane.analysis.capabilities import has_capability
from spirvane.analysis.cells import bound_parameters
from spirvane.analysis.debug import real_users
from spirvane.analysis.divergence.graph import PER_SUBGROUP, Node
from spirvane.analysis.divergence.program import Divergence
from spirvane.analysis.effects import is_access_chain
from spirvane.analysis.flow import control_flow
from spirvane.analysis.qualifiers import is_non_uniform
from spirvane.analysis.variables import is_descriptor_class, is_variable
from spirvane.grammar import op
from spirvane.grammar.enums import Capability, StorageClass
from spirvane.grammar.operands import AccessChain, BranchConditional, Load
from spirvane.ir.code import NO_ID, Instruction
from spirvane.ir.module import Module
from spirvane.linter.traces import with_trace
from spirvane.validator.faults import Fault

_LONGEST_CLIMB: Final = 32  # Up the dominator tree.


class _Choice(NamedTuple):
    """What is known of a value that derives from a descriptor with a divergent index."""

    array: int
    divergence: Node
    marked: int  # A value on the way here that is decorated NonUniform, or NO_ID.


def check_descriptors(module: Module, divergence: Divergence, code: list[Instruction]) -> list[Fault]:
    if has_capability(module, Capability.DESCRIPTOR_HEAP_EXT):  # With that, any index may differ.
        return []
    choices = {chain.result_id: choice for chain in code if (choice := _choice_by(module, divergence, chain))}
    pending, running, faults = list(choices), set(code), []
    for value in pending:
        choice = choices[value]
        if is_non_uniform(module, value):
            choice = choice._replace(marked=value)
        for user in real_users(module, value):
            heirs = _heirs(module, user, value) if user in running else []
            pending += [heir for heir in heirs if heir not in choices]
            choices |= {heir: choice for heir in heirs if heir not in choices}
            if user in running and not heirs and choice.marked != value:
                faults.append(_report(module, user, value, choice))
    return faults


def _choice_by(module: Module, divergence: Divergence, chain: Instruction) -> _Choice | None:
    if not is_access_chain(chain.opcode):
        return None
    base = module.definition(chain.operands[AccessChain.BASE])
    pointer = module.types.get(base.type_id)
    holds_descriptors = is_variable(base) or pointer.storage_class == StorageClass.UNIFORM_CONSTANT
    part = pointer.element
    for index in chain.operands[AccessChain.INDEXES :] if is_descriptor_class(pointer.storage_class) else []:
        if not (holds_descriptors and part.is_array):
            break
        node = divergence.of_value(index, chain.block)
        if node.level > PER_SUBGROUP and not _is_singled_out(module, divergence, chain, index):
            return _Choice(base.result_id, node, index if is_non_uniform(module, index) else NO_ID)
        part = part.element
    return None


def _is_singled_out(module: Module, divergence: Divergence, chain: Instruction, index: int) -> bool:
    """Whether it is used only where it equals something uniform, as in a loop that serves one index at a time."""
    flow, block = control_flow(module, chain.block.function), chain.block
    for _ in range(_LONGEST_CLIMB):
        above = flow.dominators().parent(block)
        if above is None:
            break
        branch = above.terminator
        if branch.opcode == op.BRANCH_CONDITIONAL and len(flow.predecessors(block)) == 1:
            test = module.definition(branch.operands[BranchConditional.CONDITION])
            is_taken = branch.operands[BranchConditional.TRUE_LABEL] == block.id
            sides = test.operands if test.opcode == (op.I_EQUAL if is_taken else op.I_NOT_EQUAL) else []
            for side, other in zip(sides, sides[::-1], strict=True):
                is_same = _origin(module, side) == _origin(module, index)
                if is_same and divergence.of_value(other, above).level <= PER_SUBGROUP:
                    return True
        block = above
    return False


def _origin(module: Module, value: int) -> int:
    """Two loads of one variable count as one value."""
    source = module.definition(value)
    return source.operands[Load.POINTER] if source.opcode == op.LOAD else value


def _heirs(module: Module, user: Instruction, value: int) -> list[int]:
    """The values that stand for the same resource because of this use. There are none if it accesses the resource."""
    if user.opcode == op.FUNCTION_CALL:
        return [parameter.result_id for parameter, argument in bound_parameters(module, user) if argument == value]
    result = module.types.get(user.type_id)
    is_handle = result.is_descriptor and user.opcode in (op.LOAD, op.SAMPLED_IMAGE, op.IMAGE)
    is_pointer = result.is_pointer and user.opcode != op.LOAD
    return [user.result_id] if is_handle or is_pointer or user.opcode in (op.COPY_OBJECT, op.PHI, op.SELECT) else []


def _report(module: Module, user: Instruction, operand: int, choice: _Choice) -> Fault:
    message = (
        f"%{operand} must be decorated NonUniform, because the index into %{choice.array} can differ within a subgroup"
    )
    fault = Fault("misplaced-non-uniform" if choice.marked else "missing-non-uniform", user, message, "")
    if choice.marked:
        return fault.note(
            module.definition(choice.marked), f"%{choice.marked} has the decoration, but it is not passed on"
        )
    return with_trace(module, fault, choice.divergence, PER_SUBGROUP)
