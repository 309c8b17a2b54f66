"""Replace an instruction with one version of it for each value of a selector."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from spirvane.analysis.qualifiers import is_relaxed
from spirvane.edit.annotations import decorate
from spirvane.edit.blocks import split_block
from spirvane.edit.builder import Builder
from spirvane.edit.loops import split_loop_header
from spirvane.edit.values import replace_value
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, SelectionControl
from spirvane.ir.code import NO_ID, Instruction
from spirvane.ir.constants import literal_words
from spirvane.ir.module import Module

TAKE_DERIVATIVES: Final = (
    op.IMAGE_SAMPLE_IMPLICIT_LOD, op.IMAGE_SAMPLE_DREF_IMPLICIT_LOD, op.IMAGE_SAMPLE_PROJ_IMPLICIT_LOD,
    op.IMAGE_SAMPLE_PROJ_DREF_IMPLICIT_LOD, op.IMAGE_SPARSE_SAMPLE_IMPLICIT_LOD,
    op.IMAGE_SPARSE_SAMPLE_DREF_IMPLICIT_LOD, op.IMAGE_QUERY_LOD,
)  # fmt: skip

Runs = dict[int, Callable[[Builder], int]]  # For each value, what writes its version and returns the result, if any.


def select_among(module: Module, original: Instruction, selector: int, runs: Runs) -> None:
    """Run every version. Unlike a branch, this keeps derivatives where the pixels of a quad choose differently."""
    builder = Builder.before(module, original)
    (_, first), *others = runs.items()
    result = first(builder)
    for literal, run in others:
        is_chosen = builder.test(op.I_EQUAL, [selector, module.constants.scalar(module.type_of(selector), literal)])
        result = _select_result(builder, is_chosen, run(builder), result)
    _replace(module, original, result)


def branch_among(module: Module, original: Instruction, selector: int, runs: Runs) -> None:
    """The last version is the default. To do this many times in a block, go from last to first."""
    if original.block.is_loop_header:
        split_loop_header(module, original.block)
    header = last = original.block
    merge = split_block(module, original)
    targets: list[list[int]] = []
    incoming: list[int] = []
    for literal, run in runs.items():
        last = module.add_block(header.function, last)
        builder = Builder(module, last, original.location)
        targets.append([*literal_words(module.type_of(selector), literal), last.id])
        incoming += [run(builder), last.id]
        builder.branch(merge)
    builder = Builder(module, header, original.location)
    builder.statement(op.SELECTION_MERGE, [merge.id, SelectionControl.NONE])
    builder.statement(op.SWITCH, [selector, last.id, *[word for target in targets[:-1] for word in target]])
    phi = NO_ID
    if module.use_count(original.result_id):
        phi = Builder.before(module, original).value(op.PHI, module.type_of(incoming[0]), incoming)
        if is_relaxed(module, original):
            decorate(module, phi, Decoration.RELAXED_PRECISION, [])
    _replace(module, original, phi)


def _replace(module: Module, original: Instruction, result: int) -> None:
    if result:
        replace_value(module, original, result)
    else:
        module.erase(original)


def _select_result(builder: Builder, condition: int, chosen: int, otherwise: int) -> int:
    """That of a sparse instruction is a struct, which old versions of SPIR-V cannot select whole."""
    result = builder.module.type_of(chosen)
    paths = [[member] for member in range(result.count)] if result.is_struct else [[]]
    parts = [builder.select(condition, builder.extract(chosen, at), builder.extract(otherwise, at)) for at in paths]
    return builder.construct(result, parts) if result.is_struct else parts[0]
