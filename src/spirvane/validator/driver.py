"""Take a binary through the stages of validation. Each stage makes the module safe for the next."""

from __future__ import annotations

from typing import Final, final

from spirvane.errors import InvalidModule
from spirvane.formats.binary.loader import build_module
from spirvane.formats.binary.reader import Stream, read_stream
from spirvane.grammar import op
from spirvane.grammar.environments import Environment
from spirvane.grammar.lookup import opcode_info
from spirvane.grammar.operands import SpecConstantOp, TypeForwardPointer
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.validator.availability import LACKS
from spirvane.validator.checker import Checker
from spirvane.validator.families import ALL_RULES, FLOW_RULES, Rules
from spirvane.validator.faults import Fault
from spirvane.validator.ids import check_ids
from spirvane.validator.layout import check_header, check_layout
from spirvane.validator.options import Options

_HARMLESS: Final = (*LACKS, "limit")  # What has these faults is still well formed.


def check_binary(
    binary: bytes, env: Environment, options: Options, max_errors: int, names: dict[int, str], carries: bool = False
) -> Module:
    """The module if it is valid, or else raise InvalidModule. `max_errors` and `names` are as for `explain`.

    If it has something unknown and no sure fault, this raises CannotJudge, unless the caller `carries` such things.
    """
    stream = read_stream(binary)
    if stream.has_unknowns:
        return _check_newer(binary, stream, env, options, max_errors, names, carries)
    faults = check_header(stream, env, options)
    module = _lay_out(stream, stream.instructions, faults)
    if module is not None:
        faults += _find_faults(Checker(module, stream.instructions, env, options))
        if not faults:
            return module
    from spirvane.validator.explain import explain  # Only a fault needs it, and it is slow to import.

    diagnostics = explain(faults, stream, max_errors, names)
    if module is not None:
        module.release()
    raise InvalidModule(diagnostics)


def load_walkable(binary: bytes, env: Environment, options: Options) -> Module | None:
    """The module if its ids and control flow are sound, so that every walk over it ends. Nothing else is checked."""
    stream = read_stream(binary)
    module = None if stream.has_unknowns else _lay_out(stream, stream.instructions, [])
    if module is None:
        return None
    cx = Checker(module, stream.instructions, env, options)
    check_ids(cx)
    if _only_lacks(cx):
        _Run(cx, FLOW_RULES).apply_rules()
    if _only_lacks(cx):
        return module
    module.release()
    return None


def _check_newer(
    binary: bytes,
    stream: Stream,
    env: Environment,
    options: Options,
    max_errors: int,
    names: dict[int, str],
    carries: bool,
) -> Module:
    from spirvane.validator.judgement import Judgement

    judgement = Judgement(binary, stream)
    faults = check_header(stream, env, options)
    module = _lay_out(stream, judgement.placeable, faults)
    if module is not None:
        cx = judgement.checker(module, env, options)
        check_ids(cx)
        if _only_lacks(cx):
            judgement.attempt(cx, _Run(cx, ALL_RULES).apply_rules)
        faults += cx.faults
    return judgement.conclude(module, faults, max_errors, names, carries)


def _lay_out(stream: Stream, placeable: list[Instruction], faults: list[Fault]) -> Module | None:
    """None, with more faults, if the instructions do not make sections, functions and blocks."""
    misplaced = check_layout(stream, placeable)
    if misplaced:
        faults += misplaced
        return None
    try:
        return build_module(stream)
    except InvalidModule as error:
        found = error.diagnostics[0]
        place = next(instruction for instruction in stream.instructions if instruction.offset == found.offset)
        faults.append(Fault(found.code, place, found.message, ""))
        return None


def _only_lacks(cx: Checker) -> bool:
    """Whether nothing is wrong so far but a missing capability, extension or version."""
    return all(fault.code in LACKS for fault in cx.faults)


def _find_faults(cx: Checker) -> list[Fault]:
    check_ids(cx)
    if _only_lacks(cx):
        _Run(cx, ALL_RULES).apply_rules()
    return cx.faults


@final
class _Run:
    def __init__(self, cx: Checker, rules: Rules) -> None:
        self._cx = cx
        self._rules = rules
        self._doubtful: set[int] = set()  # The ids whose users would only repeat a fault.
        self._types_are_sound = True

    def apply_rules(self) -> None:
        cx = self._cx
        declarations = cx.module.globals
        for instruction in cx.globals:
            self._check(instruction)
        for instruction in cx.instructions:
            if instruction.parent is not declarations:
                self._check(instruction)
        if self._types_are_sound:
            for rule in self._rules.module_rules:
                rule(cx)

    def _check(self, instruction: Instruction) -> None:
        cx = self._cx
        before = len(cx.faults)
        # A misplaced decoration is a fault of its own, whatever else is wrong with its target.
        if before and self._doubtful and instruction.info.category != "Annotation" and self._is_in_doubt(instruction):
            if instruction.result_id and (not instruction.in_block or instruction.type_id in self._doubtful):
                self._doubtful.add(instruction.result_id)
            return
        for rule in self._rules.for_opcode(instruction.opcode):
            rule.check(cx, instruction)
        if instruction.opcode == op.SPEC_CONSTANT_OP and len(cx.faults) == before:
            self._check_inner_operation(instruction)
        if len(cx.faults) > before and any(fault.code not in _HARMLESS for fault in cx.faults[before:]):
            is_announcement = instruction.opcode == op.TYPE_FORWARD_POINTER
            if instruction.result_id or is_announcement:
                self._doubtful.add(instruction.result_id or instruction.operands[TypeForwardPointer.POINTER_TYPE])
            if instruction.info.is_type or is_announcement:
                self._types_are_sound = False

    def _check_inner_operation(self, constant: Instruction) -> None:
        """The operation of an OpSpecConstantOp follows the rules that it would in a function."""
        cx = self._cx
        before = len(cx.faults)
        info = opcode_info(constant.operands[SpecConstantOp.OPCODE])
        operands, kinds = constant.operands[SpecConstantOp.OPERANDS :], constant.kinds[SpecConstantOp.OPERANDS :]
        inner = Instruction(info, constant.type_id, constant.result_id, operands, kinds)
        # spirv-val takes any indexes in a constant access chain.
        for rule in [] if info.category == "Memory" else self._rules.for_opcode(inner.opcode):
            rule.check(cx, inner)
        for fault in cx.faults[before:]:
            if fault.instruction is inner:
                fault.instruction = constant

    def _is_in_doubt(self, instruction: Instruction) -> bool:
        return instruction.type_id in self._doubtful or not self._doubtful.isdisjoint(instruction.ids())
