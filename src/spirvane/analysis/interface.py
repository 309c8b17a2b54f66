"""What passes between stages: which variables are arrayed by vertex, and the locations that numbers take.

For the locations of a whole type, measure it with `Layouts` in IN_LOCATIONS.
"""

from __future__ import annotations

from spirvane.analysis.variables import any_member_has, stored_type
from spirvane.grammar.enums import BuiltIn, Decoration, ExecutionModel, StorageClass
from spirvane.grammar.operands import Variable
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module


def component_count(width: int, lanes: int = 1) -> int:
    """Of a scalar or vector. A component has 32 bits, and a narrower number takes a whole one."""
    return 2 * lanes if width == 64 else lanes


def location_count(width: int, lanes: int) -> int:
    """Of a scalar or vector. A location has four components."""
    return (component_count(width, lanes) + 3) // 4


def is_per_vertex(module: Module, variable: Instruction, model: int) -> bool:
    """Whether the outermost array of an input or output counts vertices or primitives, and so takes no locations."""
    is_input = variable.operands[Variable.STORAGE_CLASS] == StorageClass.INPUT
    if model == ExecutionModel.FRAGMENT:
        is_arrayed = is_input and _is_marked(module, variable, Decoration.PER_VERTEX_KHR)
    elif model == ExecutionModel.TESSELLATION_CONTROL or (model == ExecutionModel.TESSELLATION_EVALUATION and is_input):
        is_arrayed = not is_per_patch(module, variable)
    elif model in (ExecutionModel.MESH_EXT, ExecutionModel.MESH_NV):
        is_arrayed = not is_input and not _is_marked(module, variable, Decoration.PER_TASK_NV)
    else:
        is_arrayed = is_input and model == ExecutionModel.GEOMETRY
    if not is_arrayed or not stored_type(module, variable).is_array:
        return False
    built_in = module.annotations.value(variable.result_id, Decoration.BUILT_IN)
    return built_in not in (BuiltIn.TESS_LEVEL_OUTER, BuiltIn.TESS_LEVEL_INNER, BuiltIn.PRIMITIVE_INDICES_NV)


def is_per_patch(module: Module, variable: Instruction) -> bool:
    return _is_marked(module, variable, Decoration.PATCH)


def _is_marked(module: Module, variable: Instruction, decoration: int) -> bool:
    """For a block, a compiler may put the decoration on the members instead."""
    if module.annotations.has(variable.result_id, decoration):
        return True
    return any_member_has(module, stored_type(module, variable).without_arrays(), decoration)
