"""Keep every pass from harming what the built-in grammar lacks, though no pass knows of it.

A step runs with anchors on the ids that unknown words may name, and is not given the functions whose meaning is not
fully known. Afterwards all that must stay is compared with what it was. If a step has changed any of it, or has tripped
over it, an optimization is undone, and a step that the output must have gone through is refused.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable

from spirvane.analysis.entry_points import entry_points
from spirvane.analysis.unknowns import Reach, only_describes
from spirvane.analysis.variables import is_local_class, is_variable
from spirvane.edit.anchors import drop_anchors, lift_anchors
from spirvane.errors import Unsupported, UsageError
from spirvane.formats.binary.loader import load_module
from spirvane.formats.binary.writer import write_module
from spirvane.grammar import op
from spirvane.ir.code import Function, Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.steps import Step
from spirvane.spelling import abridged

# Passes by the start of their function's name. One that is in neither list must do all of its job, or be refused.
# These change no meaning that depends on the code, so they may edit anything but unknown words and what those name.
_CLERICAL = (
    "module.strip.", "module.ids.", "module.decorations.", "module.specialize.set_defaults",
    "module.specialize.freeze_constants", "interface.bindings.", "legalize.calls.remove_dont_inline",
    "legalize.forms.fix_extended_opcodes",
)  # fmt: skip
# These only make a module better, so they may do less, or nothing.
_OPTIONAL = (
    "control.", "values.", "simplify.", "loops.", "memory.", "precision.", "module.dead_", "module.duplicates.",
    "module.capabilities.", "module.specialize.fold_specialized", "interface.interfaces.", "interface.dead_members.",
)  # fmt: skip
# But for these, whose promise holds only if they know every instruction.
_EXHAUSTIVE = ("memory.robust_access.",)


class Guard:
    def __init__(self, module: Module, warn: Callable[[str], object]) -> None:
        self.module = module  # Another one, after a step has been undone.
        self._warn = warn
        self._told: set[str] = set()
        self._survey()
        self._things = self._reach.summary()

    def run(self, step: Step, apply: Callable[[Step], bool], is_frugal: bool) -> bool:
        """Whether the step has changed the module. In a frugal recipe, every step is optional."""
        if self.module.definitions is not self._definitions:  # It has been renumbered.
            self._survey()
        if step.is_users or step.home.startswith(_CLERICAL):
            return self._run_clerical(step, apply)
        is_exhaustive = step.home.startswith(_EXHAUSTIVE)
        is_optional = is_frugal or (step.home.startswith(_OPTIONAL) and not is_exhaustive)
        if is_exhaustive and any(one.in_block for one in self._reach.meaningful):
            raise self._refusal(step)
        self._explain_limits()
        module = self.module
        saved, before = write_module(module) if is_optional else b"", self._facts(is_optional)
        changed = self._attempt(step, apply, is_optional)
        if changed is False or (changed and before <= self._facts(is_optional)):
            return changed
        if not is_optional:
            raise self._refusal(step)
        self._tell(f"{step.name} was left out, because it would change what {self._things} may rely on")
        self.module = load_module(saved)
        for name in ("max_bound", "max_size", "is_newer", "breaks_known_rules"):
            setattr(self.module, name, getattr(module, name))
        self._survey()
        return False

    def _run_clerical(self, step: Step, apply: Callable[[Step], bool]) -> bool:
        module, reach = self.module, self._reach
        named = {module.definition(one): one for ids in reach.named.values() for one in ids}
        obscure = [module.definition(one) for one in reach.obscure]
        opcodes = {one: one.opcode for one in obscure if one.is_placed and one.opcode != op.DECORATION_GROUP}
        changed = apply(step) if step.is_users else self._attempt(step, apply, False)
        is_whole = all(one.is_placed and one.result_id == number for one, number in named.items())
        is_same = all(one.is_placed and one.opcode == opcode for one, opcode in opcodes.items())
        if changed is None or not (is_whole and (is_same or step.is_users)):
            raise self._refusal(step)
        if changed:
            self._survey()
        return changed

    def _attempt(self, step: Step, apply: Callable[[Step], bool], is_optional: bool) -> bool | None:
        """None if it failed as it could not on a module that we fully know."""
        anchors = drop_anchors(self.module, self._anchored)
        self._seal(is_optional)
        try:
            changed = apply(step)
        except UsageError:
            raise
        except (LookupError, AssertionError, ValueError):
            return None
        self._seal(True)
        is_held = all(anchor.is_placed for anchor in anchors)
        fixed = self.module.fixed_ids
        is_held &= all(old == new for old, new in lift_anchors(self.module, anchors) if old in fixed)
        return changed if is_held else None

    def _seal(self, is_sealed: bool) -> None:
        for function in self._reach.sealed:
            function.is_sealed = is_sealed

    def _survey(self) -> None:
        module = self.module
        self._definitions = module.definitions
        reach = self._reach = Reach(module)
        module.fixed_ids = reach.fixed
        self._seal(True)
        kept = {one for one in reach.obscure if module.definition(one).is_placed} | {one.id for one in reach.sealed}
        kept = {one for one in kept if not only_describes(module, module.definition(one))}
        if reach.obscure or reach.sealed:  # An instruction may find a variable by its decorations, as OpTraceNV does.
            kept |= {one.result_id for one in module.globals.instructions() if self._is_shared(one)}
        self._anchored = {**reach.named, None: kept.union(*reach.named.values())}
        code = [one for function in reach.sealed for one in _whole(function)]
        code += [one for one in reach.meaningful if one.opcode != op.ENTRY_POINT]
        pending = [*self._anchored[None], *(one for user in code for one in (user.type_id, *user.ids()))]
        self._relied_on: set[int] = set()  # Every declaration that the above is made of.
        for one in pending:
            definition = module.definition(one)
            if one not in self._relied_on and definition.is_placed and not definition.in_block:
                self._relied_on.add(one)
                pending += [definition.type_id, *definition.ids()]

    def _is_shared(self, declaration: Instruction) -> bool:
        storage_class = self.module.types.get(declaration.type_id).storage_class
        return is_variable(declaration) and not is_local_class(storage_class)

    def _facts(self, is_optional: bool) -> set[Hashable]:
        """All that must still be so after a step."""
        module, reach = self.module, self._reach
        declared = module.capabilities.instructions() + module.extensions.instructions() if is_optional else []
        declared += module.memory_model.instructions()
        facts: set[Hashable] = set(map(_words, declared)) if module.is_newer else set()
        facts.update(_words(one) for one in reach.meaningful if one.is_placed and one.opcode != op.ENTRY_POINT)
        facts.update(self._described(module.definition(one)) for one in self._relied_on)
        facts.update(tuple(map(self._described, _whole(function))) for function in reach.sealed)
        # An obscure constant must not be taken for an ordinary one with its value.
        facts.update((one, sum(user.in_block for user in module.users(one))) for one in reach.obscure)
        for entry in entry_points(module):
            facts.update((entry.name, entry.model, one) for one in entry.interface() if one in self._anchored[None])
        return facts

    def _described(self, instruction: Instruction) -> Hashable:
        decorations = self.module.annotations.all_decorations(instruction.result_id)
        return _words(instruction), frozenset(_words(applied.instruction) for applied in decorations)

    def _explain_limits(self) -> None:
        module = self.module
        sealed = [one for one in module.functions() if one.is_sealed and not one.is_declaration]
        if module.is_newer and not self._told:
            names = abridged([f"%{module.annotations.name(one.id) or one.id}" for one in sealed])
            spared = f"leaves {names} alone, and also" if sealed else "leaves alone"
            what = "float arithmetic and accesses to memory outside functions"
            self._tell(f"there are no rules for {self._things}, so the optimizer {spared} {what}")

    def _tell(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            self._warn(message)

    def _refusal(self, step: Step) -> Unsupported:
        feature = "a pass that must see or change what is unknown"
        return Unsupported(feature, f"{step.name}, and {self._things}", "leave the pass out, or upgrade spirvane")


def _whole(function: Function) -> list[Instruction]:
    code = [one for block in function.blocks() for one in [block.label, *block.instructions()]]
    return [function.definition, *function.parameters(), *code, *function.trailer.instructions()]


def _words(instruction: Instruction) -> tuple[int, ...]:
    return instruction.opcode, instruction.type_id, instruction.result_id, *instruction.operands
