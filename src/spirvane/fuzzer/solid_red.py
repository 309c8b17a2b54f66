"""Make a fragment shader render solid red while it keeps its code, for bugs that show whatever that computes."""

from __future__ import annotations

from spirvane.errors import Unsupported
from spirvane.fuzzer.blocks import Diamond, end_block, new_function
from spirvane.fuzzer.catalog import KINDS
from spirvane.fuzzer.code import Code
from spirvane.fuzzer.randomness import Random
from spirvane.fuzzer.transformer import Transformer
from spirvane.fuzzer.type_classes import FLOAT_VECTOR
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, ExecutionModel, StorageClass
from spirvane.grammar.operands import OpEntryPoint, OpExecutionMode
from spirvane.ir.annotations import ABSENT
from spirvane.semantics.values import float_bits


def force_red(transformer: Transformer) -> None:
    """The old entry point is called behind a false condition, which a known uniform hides if there is one."""
    cx, module = transformer.cx, transformer.module
    if len(cx.entry_points) != 1 or not cx.is_only_stage(ExecutionModel.FRAGMENT):
        raise Unsupported("rendering red from anything but one fragment shader")
    entry = cx.entry_points[0]
    colors = [
        variable
        for variable in entry.interface()
        if module.type_of(variable).storage_class == StorageClass.OUTPUT
        and module.annotations.value(variable, Decoration.LOCATION) != ABSENT
        and cx.classes.of(module.type_of(variable).element) == FLOAT_VECTOR
        and module.type_of(variable).element.count == 4
    ]
    if not colors:
        raise Unsupported("rendering red with no output of four floats")
    function = new_function(cx, module.types.void(), [], None)
    leaving = end_block(cx, function.entry, op.RETURN, [])
    diamond = Diamond(cx, leaving, module.constants.boolean(False))
    Code(cx, diamond.then.terminator).call(entry.function_id, [])
    for variable in colors:
        color = module.type_of(variable).element
        lanes = [module.constants.scalar(color.element, float_bits(lane, color.width)) for lane in [1.0, 0.0, 0.0, 1.0]]
        Code(cx, leaving).store(variable, module.constants.composite(color, lanes))
    module.set_operand(entry.instruction, OpEntryPoint.ENTRY_POINT, function.id)
    for mode in entry.modes:
        module.set_operand(mode, OpExecutionMode.ENTRY_POINT, function.id)
    guard = transformer.refer_to(diamond.header.terminator)
    transformer.attempt(KINDS["bool-from-uniform"], {"user": [guard], "operand": [0]}, Random(0))
