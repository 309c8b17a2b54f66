"""NonSemantic.Graph.DebugInfo, which names graphs, their operations and their tensors."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import op
from spirvane.grammar.operands import GraphDebugGraph, GraphDebugOperation, GraphDebugTensor
from spirvane.ir.code import Instruction
from spirvane.validator.checker import Checker
from spirvane.validator.rules.debug_info import STRING, WORD, Sort
from spirvane.validator.signatures import ExtendedTable, Row

_GRAPH: Final = Sort("OpGraphARM", "an OpGraphARM")
_DEBUG_GRAPH: Final = Sort("DebugGraph")


def _check_graph(cx: Checker, instruction: Instruction) -> None:
    _GRAPH.require(cx, instruction, GraphDebugGraph.GRAPH, "Graph")
    STRING.require(cx, instruction, GraphDebugGraph.NAME, "Name")


def _check_operation(cx: Checker, instruction: Instruction) -> None:
    STRING.require(cx, instruction, GraphDebugOperation.NAME, "Name")
    if not _DEBUG_GRAPH.require(cx, instruction, GraphDebugOperation.DEBUG_GRAPH, "Debug Graph"):
        return
    graph = cx.definition(instruction.operands[GraphDebugOperation.DEBUG_GRAPH]).operands[GraphDebugGraph.GRAPH]
    members = instruction.operands[GraphDebugOperation.INSTRUCTIONS :]
    if not members or any(cx.graph_of(member) != graph for member in members):
        cx.error("operand-value", instruction, f"DebugOperation must name one or more instructions of graph %{graph}")


def _check_tensor(cx: Checker, instruction: Instruction) -> None:
    STRING.require(cx, instruction, GraphDebugTensor.NAME, "Name")
    named = cx.operand_type(instruction, GraphDebugTensor.TENSOR)
    has_index = len(instruction.operands) > GraphDebugTensor.INDEX
    parts = (named.members if named.is_struct else [named.element]) if named.is_composite else [named]
    if not parts or any(part.opcode != op.TYPE_TENSOR_ARM for part in parts):
        cx.wrong_operand(instruction, GraphDebugTensor.TENSOR, "a tensor, or a composite of tensors")
    elif has_index != named.is_composite:
        cx.error("operand-count", instruction, "DebugTensor must have an Index exactly if Tensor is a composite")
    elif has_index:
        WORD.require(cx, instruction, GraphDebugTensor.INDEX, "Index")


GRAPH_DEBUG_INFO: Final = ExtendedTable(
    (
        Row("DebugGraph", "Void <- _", _check_graph),
        Row("DebugOperation", "Void <- _", _check_operation),
        Row("DebugTensor", "Void <- _", _check_tensor),
    )
)
