"""Check that a program keeps the structured IR's rules. A failure after a lowering is a bug in that lowering."""

from __future__ import annotations

from spirvane.errors import Diagnostic, InvalidModule
from spirvane.wgsl.ir import DEFAULT, Function, Node, Program, Region
from spirvane.wgsl.operations import BINARY, COMPARISONS, JUMPS, UNLOWERED
from spirvane.wgsl.types import BOOL, MATRIX, NOTHING, POINTER, STRUCT, integer, like

_ARITIES = dict.fromkeys((*BINARY, "access", "extract", "store"), 2) | dict.fromkeys(
    ("load", "let", "not", "neg", "swizzle", "convert", "bitcast", "if", "switch", "break_if"), 1
)


def verify(program: Program, stage: str, is_lowered: bool) -> None:
    known: set[Function] = set()
    for function in program.functions:
        fault = _check_function(program, function, known, is_lowered)
        if fault:
            raise InvalidModule([Diagnostic("broken-ir", f"after {stage}, in function {function.name!r}: {fault}")])
        known.add(function)


def _check_function(program: Program, function: Function, known: set[Function], is_lowered: bool) -> str:
    visible = set(program.globals + function.parameters)
    pending: list[tuple[Region, int, str]] = [(function.body, 0, "")]
    while pending:
        region, position, around = pending.pop()
        if position == len(region.nodes):
            visible.difference_update(region.nodes)
            continue
        node = region.nodes[position]
        if node in visible or not all(argument.is_constant or argument in visible for argument in node.arguments):
            return f"{node.op} is placed twice, or uses a value that is not in sight"
        if node.callee is not None and node.callee not in known:
            return "a call comes before its callee"
        if is_lowered and node.op in UNLOWERED:
            return f"WGSL has no {node.op}"
        if is_lowered and (node.type.is_narrow or node.type.width == 64 or node.type.lanes > 4):
            return f"WGSL has no {node.type}"
        if node.op in JUMPS and position + 1 < len(region.nodes):
            return f"{node.op} is not the last of its region"
        if (node.op == "break" and not around) or (node.op in ("continue", "break_if") and "loop" not in around):
            return f"{node.op} has nothing to leave"
        if len(node.arguments) != _ARITIES.get(node.op, len(node.arguments)) or not _is_well_typed(function, node):
            return f"{node.op} cannot make {node.type.text} from {[argument.type for argument in node.arguments]}"
        visible.add(node)
        inside = around if node.op == "if" or around == "loop" else node.op
        pending.append((region, position + 1, around))
        pending += [(inner, 0, inside) for inner in node.regions]
    return ""


def _is_well_typed(function: Function, node: Node) -> bool:
    op, result = node.op, node.type
    types = [argument.type for argument in node.arguments]
    if op in BINARY:
        return _is_well_typed_operator(node)
    if op == "load" or op == "store":
        return types[0].kind == POINTER and types[0].element is (result if op == "load" else types[1])
    if op == "access" or op == "extract":
        whole, part = (types[0].element, result.element) if op == "access" else (types[0], result)
        index = node.arguments[1]
        if whole.kind == STRUCT and (index.op != "constant" or index.bits >= whole.count):
            return False
        return types[1].is_integer and whole.child(index.bits) is part and types[0].space == result.space
    if op == "call":
        return types == [parameter.type for parameter in node.function.parameters] and result is node.function.result
    if op == "return":
        return types == ([] if function.result is NOTHING else [function.result])
    if op == "switch":
        cases = [bits for region in node.regions for bits in region.cases or []]
        return types[0].is_integer and DEFAULT in cases and len(set(cases)) == len(cases)
    if op == "if" or op == "loop":
        return len(node.regions) == 2 and types == ([BOOL] if op == "if" else [])
    return types == [result] if op in ("let", "not", "neg") else op != "break_if" or types == [BOOL]


def _is_well_typed_operator(node: Node) -> bool:
    left, right = node.arguments[0].type, node.arguments[1].type
    if left.kind > MATRIX or left is NOTHING:
        return False
    if node.op in COMPARISONS:
        return left is right and node.type is like(left, BOOL)
    if node.op == "shl" or node.op == "shr":
        return node.type is left and right is like(left, integer(right.width or 32, False))
    if node.op == "mul" or node.op == "div":
        return left.scalar is right.scalar and node.type.scalar is left.scalar
    return left is right and node.type is left
