"""Put off until run time what WGSL would reject at compile time.

WGSL has no infinite or NaN literals, and it evaluates whatever has only constant operands, where an
overflow, a division by zero or an index out of range is an error even in code that never runs.
A call of a function that returns its argument makes a value one of run time.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.wgsl.builder import Rewriter
from spirvane.wgsl.ir import Function, Node, Program, Region
from spirvane.wgsl.literals import number_of
from spirvane.wgsl.lowerings.bindings import entry_points_using
from spirvane.wgsl.lowerings.evaluation import is_accepted, numbers_of
from spirvane.wgsl.lowerings.polyfills import call_helper
from spirvane.wgsl.operations import COMPARISONS, EFFECTS, is_convergent
from spirvane.wgsl.options import Job
from spirvane.wgsl.types import BOOL, F16, F32, vector

_INFALLIBLE: Final = frozenset(
    (
        "let",
        "construct",
        "swizzle",
        "extract",
        "select",
        "not",
        "and",
        "or",
        "xor",
        "any",
        "all",
        "min",
        "max",
        *COMPARISONS,
    )
)
_RUN_TIME: Final = 0
_CONSTANT: Final = 1
_OVERRIDE: Final = 2


class _Hider(Rewriter):
    def hide(self, value: Node) -> Node:
        hidden = self.emit("atRunTime", value.type, [value])
        call_helper(self.program, hidden, "atRunTime")
        return hidden


def lower_non_finite(job: Job) -> None:
    unspellable: set[Node] = set()
    for constant in job.program.constants:
        exponent = 0x7F800000 if constant.type is F32 else 0x7C00 if constant.type is F16 else -1
        if constant.bits & exponent == exponent or (unspellable and not unspellable.isdisjoint(constant.arguments)):
            unspellable.add(constant)
    if not unspellable:
        return
    lowering, users = _NonFinite(job.program, unspellable), entry_points_using(job.program)
    for variable in job.program.globals:
        if variable.arguments and variable.arguments[0] in unspellable:
            initial = variable.arguments.pop()
            for entry in users.get(variable, []):
                lowering.region = Region()
                entry.body.nodes.insert(0, lowering.store(variable, initial))
    lowering.run()


@final
class _NonFinite(_Hider):
    def __init__(self, program: Program, unspellable: set[Node]) -> None:
        super().__init__(program)
        self._unspellable = unspellable
        self._built: dict[Node, Node] = {}
        self._prologue = Region()

    def rewrite(self, function: Function) -> None:
        self._built = {}
        self._prologue = Region()
        super().rewrite(function)
        function.body.nodes = self._prologue.nodes + function.body.nodes

    def visit(self, node: Node) -> Node | None:
        for index, argument in enumerate(node.arguments):
            if argument in self._unspellable:
                node.arguments[index] = self._build(argument)
        return None

    def _build(self, wanted: Node) -> Node:
        self.region = self._prologue
        pending = [wanted]
        while pending:
            constant = pending.pop()
            missing = [part for part in constant.arguments if part in self._unspellable and part not in self._built]
            if missing:
                pending += [constant, *missing]
            elif constant not in self._built:
                self._built[constant] = self._spell(constant)
        return self._built[wanted]

    def _spell(self, constant: Node) -> Node:
        if constant.op == "composite":
            return self.construct(constant.type, [self._built.get(part, part) for part in constant.arguments])
        word = self.hide(self.uint(constant.bits))
        value = self.bitcast(word, F32) if constant.type is F32 else self.part(self.bitcast(word, vector(F16, 2)), 0)
        number = number_of(constant.type, constant.bits)
        value.name = "infinity" if number > 0 else "minus_infinity" if number < 0 else "nan"
        return value


def hide_constants(job: Job) -> None:
    _Constants(job.program).run()


@final
class _Constants(_Hider):
    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self._phases: dict[Node, int] = {}  # When WGSL evaluates a node. naga also looks through `let`.
        self._known: dict[Node, list[float]] = {}
        for node in program.globals:
            if node.op == "override":
                self._phases[node] = _OVERRIDE

    def _phase(self, node: Node) -> int:
        return _CONSTANT if node.is_constant else self._phases.get(node, _RUN_TIME) if self._phases else _RUN_TIME

    def visit(self, node: Node) -> Node | None:
        arguments = node.arguments
        if not arguments or (self._phase(arguments[-1]) == _RUN_TIME and node.op != "smoothstep"):
            return None
        guilty = self._find_guilty(node)
        if guilty >= 0:
            arguments[guilty] = self.hide(arguments[guilty])
            return None
        phase = _CONSTANT
        for argument in arguments:
            own = self._phase(argument)
            if own == _RUN_TIME:
                return None
            phase = max(phase, own)
        op = node.op
        if op in EFFECTS or op == "call" or op == "var" or op.startswith("spv_") or is_convergent(op):
            return None
        if _is_infallible(node, phase) or (phase == _CONSTANT and is_accepted(node, self._known)):
            self._phases[node] = phase
        else:
            arguments[0] = self.hide(arguments[0])
        return None

    def _find_guilty(self, node: Node) -> int:
        """The index of an operand that WGSL checks even if others are not constant, and may refuse; or -1."""
        op, arguments = node.op, node.arguments
        last = len(arguments) - 1
        if op == "access" or op == "extract":
            whole = arguments[0].type.element if op == "access" else arguments[0].type
            index = arguments[1]
            return -1 if index.op == "constant" and index.bits < (whole.count or 1 << 31) else 1
        if op in ("div", "mod") and node.type.is_integer:
            lanes = arguments[1].lane_bits()
            return -1 if lanes and all(lanes) else 1
        limit = _LIMITS.get(op, 0)
        if op == "ldexp":
            limit = 16 if node.type.scalar is F16 else 128
        if limit:
            numbers = numbers_of(arguments[last])
            return -1 if numbers and max(numbers) < limit else last
        if op not in ("clamp", "smoothstep", "extractBits", "insertBits"):
            return -1
        first = 0 if op == "smoothstep" else last - 1
        if self._phase(arguments[first]) == _RUN_TIME or self._phase(arguments[first + 1]) == _RUN_TIME:
            return -1
        lows, highs = numbers_of(arguments[first]), numbers_of(arguments[first + 1])
        if not lows or not highs:
            return first
        for low, high in zip(lows, highs, strict=True):
            if low > high if op == "clamp" else low >= high if op == "smoothstep" else low + high > 32:
                return first
        return -1


_LIMITS: Final = {
    "shl": 32, "shr": 32, "quadBroadcast": 4, "subgroupShuffle": 128, "subgroupShuffleXor": 128,
    "subgroupShuffleUp": 128, "subgroupShuffleDown": 128,
}  # fmt: skip


def _is_infallible(node: Node, phase: int) -> bool:
    op, source = node.op, node.arguments[0].type
    if op == "bitcast":
        return source.is_integer and node.type.is_integer
    if op == "convert":
        return source.scalar is BOOL or node.type.scalar is BOOL or (node.type.scalar is F32 and phase == _OVERRIDE)
    # Literals alone would be computed in WGSL's wider abstract types, but an override has a type.
    is_simple = op in ("add", "sub", "mul", "neg", "shr") or (op in ("div", "mod") and node.arguments[1].is_constant)
    return op in _INFALLIBLE or (phase == _OVERRIDE and is_simple)
