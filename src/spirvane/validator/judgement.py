"""Judge a module that holds something which the built-in grammar lacks.

An extension may lift almost any rule. So a fault is an error only if no extension could excuse it, and the others are
suspicions: notes beside what cannot be judged.
"""

from __future__ import annotations

from collections.abc import Callable

from spirvane.analysis.unknowns import Reach
from spirvane.errors import CANNOT_JUDGE, CannotJudge, Diagnostic, InvalidModule
from spirvane.formats.binary.reader import Stream
from spirvane.grammar import op, tables
from spirvane.grammar.environments import Environment, format_version
from spirvane.ir.code import NO_INSTRUCTION, Function, Instruction
from spirvane.ir.definitions import is_extended
from spirvane.ir.module import Module
from spirvane.ir.unknowns import unknown_part, unknown_words
from spirvane.validator.checker import Checker
from spirvane.validator.explain import Explainer
from spirvane.validator.faults import Fault
from spirvane.validator.newer import unknown_extensions
from spirvane.validator.options import Options

_MOST_UNKNOWNS = 20  # Of those that are listed.
_MOST_SUSPICIONS = 5
_OF_FLOW = ("control-flow", "structured-control-flow", "dominance")
_OF_TYPES = ("result-type", "operand-type", "index", "function", "id-kind", "forward-reference")
# Extensions add types and instructions, but leave how these instructions use the known types.
_SETTLED_CLASSES = ("Arithmetic", "Bit", "Relational_and_Logical", "Composite", "Function", "Control-Flow")


class Judgement:
    def __init__(self, binary: bytes, stream: Stream) -> None:
        self._binary = binary
        self._stream = stream
        self._has_unknown_opcodes = any(one.info.is_unknown for one in stream.unknowns)
        opaque = {one for one in stream.unknowns if one.info.is_unknown or is_extended(one.opcode)}
        self._words = {word for one in stream.unknowns for word in unknown_words(one) if word < stream.bound}
        self.placeable = [one for one in stream.instructions if one not in opaque]  # We know where these go.
        self._doubtful: set[Instruction] = set(stream.unknowns)  # No rule can say what these should be like.
        self._sealed: set[Function] = set()
        self._unshaped: set[Function] = set()
        self._is_checked = False

    def checker(self, module: Module, env: Environment, options: Options) -> Checker:
        reach = Reach(module)
        module.is_newer = bool(reach.meaningful) or self._stream.has_newer_version
        self._sealed, self._unshaped = reach.sealed, reach.unshaped
        self._doubtful.update(filter(reach.touches, self._stream.instructions))
        return Checker(module, [one for one in self._stream.instructions if not one.info.is_unknown], env, options)

    def attempt(self, cx: Checker, apply_rules: Callable[[], None]) -> None:
        """The rules take the grammar to be complete. If one trips over the gaps, the module stays unchecked."""
        cx.globals = [one for one in cx.globals if one not in self._doubtful]
        cx.instructions = [one for one in cx.instructions if one not in self._doubtful or one.opcode == op.FUNCTION]
        try:
            apply_rules()
        except (LookupError, AssertionError, ValueError):
            return
        self._is_checked = True

    def conclude(
        self, module: Module | None, faults: list[Fault], max_errors: int, names: dict[int, str], carries: bool
    ) -> Module:
        errors = [fault for fault in faults if self._is_sure(fault)]
        suspicions = [fault for fault in faults if not self._is_sure(fault) and not self._is_excused(fault)]
        if module is not None and carries and not errors:
            is_contained = all(fault.instruction.owner in self._sealed for fault in suspicions)
            module.breaks_known_rules = not (self._is_checked and is_contained)
            return module
        explainer = Explainer(self._stream.definitions, self._stream.instructions, names)
        found = self._describe_unknowns(explainer)
        found[0].notes += unknown_extensions(self._binary)  # One of them most likely brings it.
        for suspicion in explainer.diagnostics(suspicions, _MOST_SUSPICIONS):
            suspicion.message = f"unless something unknown allows it, this is an error: {suspicion.message}"
            found[0].notes.append(suspicion)
        found = (explainer.diagnostics(errors, max_errors) + found)[: max_errors or None]
        if module is not None:
            module.release()
        raise InvalidModule(found) if errors else CannotJudge(found)

    def _is_sure(self, fault: Fault) -> bool:
        instruction, code = fault.instruction, fault.code
        if instruction is NO_INSTRUCTION:
            return code in ("header", "version", "limit")
        if code == "layout":
            return not self._has_unknown_opcodes
        if code in ("id-range", "undefined-id"):
            return code == "id-range" or not self._may_be_defined_unseen(instruction)
        if self._is_excused(fault) or fault.vuid or self._stream.has_newer_version:
            return False
        is_settled = instruction.info.category in _SETTLED_CLASSES or instruction.opcode in (op.LOAD, op.STORE)
        return code in _OF_FLOW or (code in _OF_TYPES and is_settled and self._has_plain_types(instruction))

    def _is_excused(self, fault: Fault) -> bool:
        """Whether it says no more than that we do not know something."""
        instruction, owner = fault.instruction, fault.instruction.owner
        if (
            owner is not None
            and instruction.opcode in (op.RETURN, op.RETURN_VALUE)
            and owner.definition in self._doubtful
        ):
            return True
        return instruction in self._doubtful or (fault.code in _OF_FLOW and owner in self._unshaped)

    def _may_be_defined_unseen(self, user: Instruction) -> bool:
        missing = [one for one in [user.type_id, *user.ids()] if not self._stream.definitions.get(one).result_id]
        return self._words.issuperset(filter(None, missing))

    def _has_plain_types(self, instruction: Instruction) -> bool:
        """Extensions do find new uses for pointers, handles and the like."""
        definitions = self._stream.definitions
        values = [] if instruction.opcode in (op.LOAD, op.STORE) else instruction.ids()
        types = [definitions.get(one) for one in [instruction.type_id, *(definitions.get(v).type_id for v in values)]]
        return all(one.opcode <= op.TYPE_MATRIX or op.TYPE_ARRAY <= one.opcode <= op.TYPE_STRUCT for one in types)

    def _describe_unknowns(self, explainer: Explainer) -> list[Diagnostic]:
        """Each thing once, where it first is."""
        stream = self._stream
        first: dict[tuple[str, bool], Instruction] = {}
        if stream.has_newer_version:
            first[f"version {format_version(stream.version)}", False] = NO_INSTRUCTION
        for unknown in stream.unknowns:
            first.setdefault(unknown_part(stream.definitions, unknown), unknown)
        absent = f"is not in our grammar (SPIR-V {tables.REVISION}): it is newer, or a mistake"
        loaded = "is known only from a loaded grammar, which has no rules for it"
        return [
            explainer.diagnostic(Fault(CANNOT_JUDGE, place, f"{what} {loaded if is_loaded else absent}", ""))
            for (what, is_loaded), place in list(first.items())[:_MOST_UNKNOWNS]
        ]
