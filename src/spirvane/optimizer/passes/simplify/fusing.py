"""Apply the rows that fuse several operations into one. They hide what other rules look for, so they come last.

    OpFAdd (OpFMul %x %y) %z    =>    Fma %x %y %z

Keeps the CFG.
"""

from __future__ import annotations

from typing import Final

from spirvane.analysis.blocks import is_structured
from spirvane.analysis.flow import control_flow
from spirvane.analysis.qualifiers import has_same_decorations
from spirvane.edit.builder import Builder
from spirvane.grammar import op
from spirvane.grammar.operands import CompositeExtract
from spirvane.ir.code import Function, Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.options import Options
from spirvane.optimizer.passes.simplify.floats import FAST
from spirvane.optimizer.passes.simplify.folding import Folder
from spirvane.optimizer.passes.simplify.matcher import Matcher, RuleSet
from spirvane.optimizer.passes.simplify.packing import lane_source
from spirvane.optimizer.passes.simplify.rules import FUSIONS
from spirvane.optimizer.passes.simplify.simplifier import erase_unused

_RULES: Final = RuleSet(FUSIONS, is_thrifty=True)


def fuse_operations(module: Module, functions: list[Function], options: Options) -> bool:
    if not is_structured(module):  # A kernel has no GLSL.std.450.
        return False
    matcher = Matcher(Folder(module, options.fast_math), _RULES)
    changed = False
    for function in functions:
        for block in control_flow(module, function).order():
            for instruction in reversed(block.instructions()):  # The largest pattern first.
                # Shortcut: no row is about what has no `result_id`.
                if not instruction.is_placed or not instruction.result_id:
                    continue
                if instruction.opcode == op.F_ADD:
                    _spread_factors(matcher.folder, instruction)
                operands = instruction.operands
                if matcher.apply(instruction):
                    erase_unused(module, [module.definition(operand) for operand in operands])
                    changed = True
    return changed


def _spread_factors(folder: Folder, addition: Instruction) -> None:
    """A product with a scalar can be fused only as one of two vectors. That is free if it is a constant or a lane."""
    module, result = folder.module, folder.module.types.get(addition.type_id)
    products = [module.definition(term) for term in addition.operands if module.use_count(term) == 1]
    if any(product.opcode == op.F_MUL for product in products):
        return
    for product in products:
        if product.opcode != op.VECTOR_TIMES_SCALAR or not has_same_decorations(module, product, addition):
            continue
        if not all(folder.floats.allows(one, result.width, FAST) for one in (product, addition)):
            continue
        vector, scalar = product.operands
        source, factor = lane_source(module, scalar), module.definition(scalar)
        if module.constants.is_fixed(scalar):
            spread = module.constants.composite(result, [scalar] * result.count)
        elif source and module.use_count(scalar) == 1:
            lanes = factor.operands[CompositeExtract.INDEXES :] * result.count
            spread = Builder.before(module, product).value(op.VECTOR_SHUFFLE, result, [source, source, *lanes])
        else:
            continue
        module.rewrite(product, op.F_MUL, [vector, spread])
        erase_unused(module, [factor])
        return
