"""Arm's graphs of tensor operations: their types, entry points and bodies."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import op
from spirvane.grammar.enums import Capability, StorageClass
from spirvane.grammar.operands import GraphConstantARM, GraphEntryPointARM, GraphSetOutputARM, TypeGraphARM
from spirvane.ir.code import NO_INSTRUCTION, Instruction
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.ir.strings import string_end
from spirvane.ir.types import Type
from spirvane.validator.checker import Checker
from spirvane.validator.faults import quoted
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.signatures import Row, register_rows

_WHOLE: Final = -2  # In place of an element's index.

# Each instruction of the graph section, with those that may come right before it.
_IN_BODY: Final = (op.GRAPH_ARM, op.GRAPH_INPUT_ARM, op.EXT_INST, op.COMPOSITE_EXTRACT)
_PREDECESSORS: Final[dict[int, tuple[int, ...]]] = {
    op.GRAPH_ENTRY_POINT_ARM: (op.NOP, op.GRAPH_ENTRY_POINT_ARM, op.GRAPH_END_ARM),
    op.GRAPH_ARM: (op.NOP, op.GRAPH_ENTRY_POINT_ARM, op.GRAPH_END_ARM),
    op.GRAPH_INPUT_ARM: (op.GRAPH_ARM, op.GRAPH_INPUT_ARM),
    op.EXT_INST: _IN_BODY,
    op.COMPOSITE_EXTRACT: _IN_BODY,
    op.GRAPH_SET_OUTPUT_ARM: (*_IN_BODY, op.GRAPH_SET_OUTPUT_ARM),
    op.GRAPH_END_ARM: (op.GRAPH_SET_OUTPUT_ARM,),
}


def _check_graph_type(cx: Checker, instruction: Instruction) -> None:
    inputs, count = instruction.operands[TypeGraphARM.NUM_INPUTS], len(instruction.operands) - 1
    if count <= inputs:
        message = f"a graph needs types for its {inputs} input(s) and at least 1 output, found {count} type(s)"
        cx.error("type", instruction, message)
    for index in range(1, count + 1):
        found = cx.types.get(instruction.operands[index])
        if (found.element if found.is_array else found).opcode != op.TYPE_TENSOR_ARM:
            cx.wrong_operand(instruction, index, "a tensor or an array of tensors", role="an input or output")


def _ports(cx: Checker, graph: Instruction) -> list[Type]:
    """The types of the inputs, and then of the outputs."""
    return [cx.types.get(port) for port in cx.result_type(graph).definition.operands[TypeGraphARM.IN_OUT_TYPES :]]


def _is_graph(cx: Checker, graph: Instruction) -> bool:
    return graph.opcode == op.GRAPH_ARM and cx.result_type(graph).opcode == op.TYPE_GRAPH_ARM


def _check_entry_point(cx: Checker, instruction: Instruction) -> None:
    graph = cx.definition(instruction.operands[GraphEntryPointARM.GRAPH])
    if graph.opcode != op.GRAPH_ARM:
        cx.error("entry-point", instruction, f"%{graph.result_id} must be an OpGraphARM, found {graph.info.name}")
    if not _is_graph(cx, graph):
        return
    ports, start = _ports(cx, graph), string_end(instruction.operands, GraphEntryPointARM.NAME)
    count = len(instruction.operands) - start
    if count != len(ports):
        message = f"the interface must have a variable for each of {len(ports)} inputs and outputs, found {count}"
        cx.error("interface", instruction, message)
        return
    for index, port in enumerate(ports, start):
        pointer = cx.operand_type(instruction, index)
        is_variable = cx.definition(instruction.operands[index]).opcode == op.VARIABLE
        if not is_variable or pointer.storage_class != StorageClass.UNIFORM_CONSTANT or pointer.element is not port:
            cx.wrong_operand(instruction, index, f"a UniformConstant variable of {port}", role="each interface id")


def _check_port(cx: Checker, instruction: Instruction, ports: list[Type], taken: dict[int, set[int]]) -> None:
    """An OpGraphInputARM or OpGraphSetOutputARM, given its graph's inputs or outputs and those used so far."""
    is_input = instruction.opcode == op.GRAPH_INPUT_ARM
    noun = "input" if is_input else "output"
    indexes = instruction.operands if is_input else instruction.operands[GraphSetOutputARM.OUTPUT_INDEX :]
    index = cx.integer_value(indexes[0])
    element = cx.integer_value(indexes[1]) if len(indexes) > 1 else _WHOLE
    if index == NOT_CONSTANT:
        return
    if index >= len(ports):
        cx.error("index", instruction, f"the graph has {len(ports)} {noun}(s), so none has index {index}")
        return
    port = ports[index]
    found = cx.result_type(instruction) if is_input else cx.operand_type(instruction, GraphSetOutputARM.VALUE)
    wanted = port if element == _WHOLE else port.element
    elements = taken.setdefault(index, set())
    if element != _WHOLE and (not port.is_array or 0 < port.count <= element):
        cx.error("index", instruction, f"{noun} {index} is {port}, which has no such element")
    elif found is not wanted:
        code = "result-type" if is_input else "operand-type"
        cx.error(code, instruction, f"a value of {noun} {index} must be {wanted}, found {found}")
    elif element != NOT_CONSTANT and elements and (element == _WHOLE or element in elements or _WHOLE in elements):
        cx.error("interface", instruction, f"{noun} {index} is named twice, and not by different elements")
    if element != NOT_CONSTANT:
        elements.add(element)


def _check_order(cx: Checker, section: list[Instruction]) -> bool:
    previous = NO_INSTRUCTION
    for instruction in section:
        if previous.opcode not in _PREDECESSORS.get(instruction.opcode, ()):
            place = (
                "outside a graph" if previous.opcode in _PREDECESSORS[op.GRAPH_ARM] else f"after {previous.info.name}"
            )
            message = f"{instruction.info.name} cannot come {place}; a graph has inputs, then operations, then outputs"
            cx.error("layout", instruction, message)
            return False
        previous = instruction
    if previous.opcode not in _PREDECESSORS[op.GRAPH_ARM]:
        cx.error("layout", previous, "the last graph has no OpGraphEndARM")
    return True


def _check_graphs(cx: Checker) -> None:
    if not cx.has_capability(Capability.GRAPH_ARM):
        return
    numbers: dict[int, Instruction] = {}
    for constant in cx.globals:
        if (
            constant.opcode == op.GRAPH_CONSTANT_ARM
            and numbers.setdefault(constant.operands[GraphConstantARM.GRAPH_CONSTANT_ID], constant) is not constant
        ):
            number = constant.operands[GraphConstantARM.GRAPH_CONSTANT_ID]
            fault = cx.error("constant", constant, f"graph constant {number} is declared twice")
            fault.note(numbers[constant.operands[GraphConstantARM.GRAPH_CONSTANT_ID]], "the first is here")
    section = [one for one in cx.module.graphs.instructions() if not cx.module.extended_set(one).is_non_semantic]
    if not _check_order(cx, section):
        return
    named: dict[str, Instruction] = {}
    for entry in section:
        if entry.opcode == op.GRAPH_ENTRY_POINT_ARM:
            name = entry.string(GraphEntryPointARM.NAME)
            if named.setdefault(name, entry) is not entry:
                fault = cx.error("entry-point", entry, f"two graph entry points are called {quoted(name)}")
                fault.note(named[name], "the first is here")
    if not named:
        cx.error("entry-point", NO_INSTRUCTION, "a module with capability GraphARM needs an OpGraphEntryPointARM")
    inputs: list[Type] = []
    outputs: list[Type] = []
    read: dict[int, set[int]] = {}
    written: dict[int, set[int]] = {}
    for instruction in section:
        if instruction.opcode == op.GRAPH_ARM:
            if not _is_graph(cx, instruction):
                return
            ports = _ports(cx, instruction)
            count = cx.result_type(instruction).definition.operands[TypeGraphARM.NUM_INPUTS]
            inputs, outputs, read, written = ports[:count], ports[count:], {}, {}
        elif instruction.opcode == op.GRAPH_INPUT_ARM:
            _check_port(cx, instruction, inputs, read)
        elif instruction.opcode == op.GRAPH_SET_OUTPUT_ARM:
            _check_port(cx, instruction, outputs, written)


ROWS: Final = (
    Row("TypeGraphARM", "_", _check_graph_type),
    Row("GraphConstantARM", "TensorARM <- _"),
    Row("GraphEntryPointARM", "_", _check_entry_point),
    Row("GraphARM", "GraphARM <- _"),
    Row("GraphInputARM", "int32 ..."),
    Row("GraphSetOutputARM", "_, int32 ..."),
)


def register(rules: Rulebook) -> None:
    register_rows(rules, ROWS)
    rules.on_module(_check_graphs)
