"""What the application relies on in a module's variables, even where no code reads them."""

from __future__ import annotations

from spirvane.analysis.entry_points import enabled_capabilities
from spirvane.grammar.enums import BuiltIn, Capability, Decoration, StorageClass
from spirvane.grammar.operands import Variable
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module


def asks_for_sample_shading(module: Module, variable: Instruction) -> bool:
    """Merely having such an input makes a fragment shader run once for each sample."""
    annotations = module.annotations
    block = module.types.get(variable.type_id).element.without_arrays()
    for applied in annotations.decorations(variable.result_id) + annotations.member_decorations(block.id):
        is_of_sample = applied.value in (BuiltIn.SAMPLE_ID, BuiltIn.SAMPLE_POSITION)
        if applied.decoration == Decoration.SAMPLE or (applied.decoration == Decoration.BUILT_IN and is_of_sample):
            return variable.operands[Variable.STORAGE_CLASS] == StorageClass.INPUT
    return False


def is_found_by_location(module: Module, variable: int) -> bool:
    """OpTraceNV and OpExecuteCallableNV name their data by its Location, so no code need mention the variable."""
    return (
        module.annotations.has(variable, Decoration.LOCATION)
        and module.type_of(variable).storage_class in (StorageClass.RAY_PAYLOAD_KHR, StorageClass.CALLABLE_DATA_KHR)
        and Capability.RAY_TRACING_NV in enabled_capabilities(module)
    )


def counter_of(module: Module, variable: int) -> int:
    """The buffer that counts the elements of this one, or NO_ID. The host finds it only through its owner."""
    return max(module.annotations.value(variable, Decoration.COUNTER_BUFFER), 0)
