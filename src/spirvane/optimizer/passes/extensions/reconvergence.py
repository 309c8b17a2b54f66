"""Give every entry point the execution mode MaximallyReconvergesKHR, or take it away."""

from __future__ import annotations

import re
from typing import Final

from spirvane.analysis.blocks import entrances, is_structured, predecessors
from spirvane.analysis.calls import CallGraph
from spirvane.analysis.entry_points import entry_points
from spirvane.edit.preamble import remove_extension, require_extension
from spirvane.edit.pruning import prune_blocks
from spirvane.errors import Unsupported
from spirvane.grammar import op
from spirvane.grammar.enums import ExecutionMode
from spirvane.grammar.operands import OpExecutionMode
from spirvane.ir.code import NO_ID, Block, Function
from spirvane.ir.module import Module
from spirvane.linker.upgrade import separate_branch_targets
from spirvane.optimizer.legality import refuse

_EXTENSION: Final = "SPV_KHR_maximal_reconvergence"
_MODE: Final = ExecutionMode.MAXIMALLY_RECONVERGES_KHR
_REPACKING: Final = re.compile("Op(HitObject)?(Trace|Execute|Reorder|ReportIntersection)")


def parse_action(text: str) -> str:
    if text not in ("add", "remove"):
        raise ValueError("expected add or remove")
    return text


def modify_reconvergence(module: Module, action: str) -> bool:
    if action == "add":
        return _add(module)
    modes = [one for one in module.execution_modes.instructions() if one.operands[OpExecutionMode.MODE] == _MODE]
    for mode in modes:
        module.erase(mode)
    return remove_extension(module, _EXTENSION) or bool(modes)


def _add(module: Module) -> bool:
    lacking = list(dict.fromkeys([entry.function_id for entry in entry_points(module) if not entry.has_mode(_MODE)]))
    if not lacking:
        return False
    if not is_structured(module):
        raise Unsupported("maximal reconvergence in a kernel")
    separate_branch_targets(module)
    for function in CallGraph(module).bottom_up([module.function(root) for root in lacking]):
        _prepare(module, function)
    require_extension(module, _EXTENSION)
    for root in lacking:
        module.append(module.execution_modes, module.create(op.EXECUTION_MODE, NO_ID, [root, _MODE]))
    return True


def _prepare(module: Module, function: Function) -> None:
    if not all(_may_join(module, block) for block in function.blocks()):
        prune_blocks(module, function)  # A path that is never taken counts too.
    for block in function.blocks():
        if not _may_join(module, block):
            feature = "maximal reconvergence where paths join outside a merge block"
            raise refuse(module, block.label, feature, "compile the shader with maximal reconvergence")
    for instruction in function.code():
        if _REPACKING.match(instruction.info.name):
            raise refuse(module, instruction, "maximal reconvergence in a shader that may regroup its invocations")


def _may_join(module: Module, block: Block) -> bool:
    naming = (op.SELECTION_MERGE, op.LOOP_MERGE, op.SWITCH)
    is_plain = len(predecessors(module, block)) < 2 or block.is_loop_header
    return is_plain or any(user.opcode in naming for user in entrances(module, block))
