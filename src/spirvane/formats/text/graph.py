"""The control flow of each function, in Graphviz's DOT language.

Names come from FriendlyNames, which holds only letters, digits and underscores, so they need no escaping.
"""

from __future__ import annotations

from spirvane.formats.text.names import FriendlyNames
from spirvane.grammar import kind, op
from spirvane.grammar.operands import LoopMerge, SelectionMerge
from spirvane.ir.code import Block, Function, Instruction
from spirvane.ir.unknowns import unknown_words


def draw_functions(functions: list[Function], names: FriendlyNames) -> str:
    lines = ["digraph {", '  node [fontname="monospace"];', '  edge [fontname="monospace", fontsize=10];']
    for function in functions:
        if not function.is_declaration:
            lines += [f"  subgraph cluster_{function.id} {{", f'    label="{names.name(function.id)}";']
            labels = {block.id for block in function.blocks()}
            lines += [f"    {line};" for block in function.blocks() for line in _draw_block(block, labels, names)]
            lines.append("  }")
    return "\n".join([*lines, "}", ""])


def _draw_block(block: Block, labels: set[int], names: FriendlyNames) -> list[str]:
    terminator, merge = block.terminator, block.merge
    is_unknown = terminator.info.is_unknown or kind.UNKNOWN in terminator.kinds[: len(terminator.operands)]
    ending = "" if terminator.targets() else f"\\n{terminator.info.name}"
    shape = ", shape=box" if block is block.function.entry else ""
    lines = [f'{block.id} [label="{names.name(block.id)}{ending}"{shape}]']
    for target, label in _branches(terminator).items():
        lines.append(f"{block.id} -> {target}" + (f' [label="{label}"]' if label else ""))
    for word in dict.fromkeys(terminator.ids() + unknown_words(terminator)) if is_unknown else []:
        if word in labels:
            lines.append(f'{block.id} -> {word} [label="?"]')
    if merge is not None:
        lines.append(f'{block.id} -> {merge.operands[SelectionMerge.MERGE_BLOCK]} [label="merge", style=dashed]')
        if merge.opcode == op.LOOP_MERGE:
            lines.append(f'{block.id} -> {merge.operands[LoopMerge.CONTINUE_TARGET]} [label="continue", style=dotted]')
    return lines


def _branches(terminator: Instruction) -> dict[int, str]:
    """Each target, with the conditions that lead there."""
    if terminator.opcode == op.SWITCH:
        conditions = ["default", *(str(literal) for literal, _ in terminator.cases())]
    else:
        conditions = ["true", "false"] if terminator.opcode == op.BRANCH_CONDITIONAL else [""]
    found: dict[int, list[str]] = {}
    for target, condition in zip(terminator.targets(), conditions, strict=False):
        found.setdefault(target, []).append(condition)
    return {target: ", ".join(labels) for target, labels in found.items()}
