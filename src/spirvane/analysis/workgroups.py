"""What gives a workgroup its size: a WorkgroupSize constant if the module has one, and else an execution mode."""

from __future__ import annotations

from spirvane.analysis.entry_points import EntryPoint
from spirvane.grammar import op
from spirvane.grammar.enums import BuiltIn, Decoration, ExecutionMode, ExecutionModel
from spirvane.grammar.operands import Decorate, GroupDecorate, OpExecutionMode
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module


def has_workgroups(model: int) -> bool:
    return model in (
        ExecutionModel.GL_COMPUTE, ExecutionModel.KERNEL, ExecutionModel.TASK_EXT, ExecutionModel.TASK_NV,
        ExecutionModel.MESH_EXT, ExecutionModel.MESH_NV,
    )  # fmt: skip


def is_size_constant(module: Module, declaration: Instruction) -> bool:
    """A kernel may have an input variable with the same decoration, which decides nothing."""
    return declaration.info.is_constant and _is_marked(module, declaration.result_id)


def size_constants(module: Module) -> list[Instruction]:
    return [target for target in size_built_ins(module) if target.info.is_constant]


def size_built_ins(module: Module) -> list[Instruction]:
    """All that is decorated WorkgroupSize. The decorations are fewer to look through than the declarations."""
    targets = []
    for decoration in module.decorations.instructions():
        if decoration.opcode == op.GROUP_DECORATE:
            targets += decoration.operands[GroupDecorate.TARGETS :]
        elif (
            decoration.opcode == op.DECORATE
            and decoration.operands[Decorate.DECORATION] == Decoration.BUILT_IN
            and decoration.operands[Decorate.PARAMETERS] == BuiltIn.WORKGROUP_SIZE
        ):
            targets.append(decoration.operands[Decorate.TARGET])
    return [module.definition(target) for target in targets if _is_marked(module, target)]


def size_modes(entry: EntryPoint) -> list[Instruction]:
    sizing = (ExecutionMode.LOCAL_SIZE, ExecutionMode.LOCAL_SIZE_ID)
    return [mode for mode in entry.modes if mode.operands[OpExecutionMode.MODE] in sizing]


def _is_marked(module: Module, target: int) -> bool:
    return module.annotations.value(target, Decoration.BUILT_IN) == BuiltIn.WORKGROUP_SIZE
