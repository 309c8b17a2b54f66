"""Structured control flow as context managers, and functions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Concatenate, Generic, NamedTuple, NoReturn, ParamSpec, TypeVar

from spirvane.analysis.flow import control_flow
from spirvane.authoring.code import Code, caller
from spirvane.authoring.types import Type, Types, bits_of
from spirvane.authoring.values import Place, Value, as_value, coerce, local, place_of, shared_type, spread
from spirvane.edit.annotations import add_name
from spirvane.edit.functions import add_function
from spirvane.errors import UsageError
from spirvane.grammar import op
from spirvane.grammar.environments import SPIRV_1_6
from spirvane.grammar.operands import BranchConditional, Switch
from spirvane.ir.code import NO_ID, Block, Instruction
from spirvane.ir.constants import literal_words

Condition = Callable[[], object]
Arguments = ParamSpec("Arguments")
Bound = TypeVar("Bound")


class _Choice(NamedTuple):
    """An `if_` that has no `else_` yet."""

    branch: Instruction
    merge: Block
    after: Block  # Where code goes on. For an `elif_`, the merge of the first `if_`.


@dataclass
class _Switch:
    selector: Type
    header: Block
    merge: Block
    depth: int  # How many loops are around it.
    cases: dict[int, int] = field(default_factory=dict)
    is_leaving: int = NO_ID  # A variable, for whether a case has asked to leave the innermost of those.


@dataclass
class _Body:
    """What is open in one function."""

    result: Type
    loops: list[tuple[Block, Block]] = field(default_factory=list)  # The merge and continue target of each.
    switches: list[_Switch] = field(default_factory=list)
    choice: _Choice | None = None


class Construct(Generic[Bound]):
    """What `if_` and the like return. Forgetting `with` would quietly leave the code unguarded, so it is refused."""

    def __init__(self, name: str, manager: AbstractContextManager[Bound], unentered: dict[Any, None]) -> None:
        self._name, self._line = name, caller()[1]
        self._manager = manager
        self._unentered = unentered
        unentered[self] = None

    def __enter__(self) -> Bound:
        del self._unentered[self]
        return self._manager.__enter__()

    def __exit__(self, *exception: Any) -> None:
        self._manager.__exit__(*exception)

    def refuse(self) -> NoReturn:
        self._unentered.pop(self, None)
        raise UsageError(f"the {self._name}() of line {self._line} does nothing unless it is in a `with` statement")

    __bool__ = __iter__ = refuse


def _construct(
    method: Callable[Concatenate[Flow, Arguments], Iterator[Bound]],
) -> Callable[Concatenate[Flow, Arguments], Construct[Bound]]:
    manager = contextmanager(method)

    @wraps(method)
    def start(self: Flow, /, *given: Arguments.args, **named: Arguments.kwargs) -> Construct[Bound]:
        return Construct(method.__name__, manager(self, *given, **named), self._unentered)

    return start


class Flow:
    _code: Code
    _types: Types

    def __init__(self) -> None:
        self._body = _Body(self._types.void)
        self._unentered: dict[Construct[Any], None] = {}

    # Choices

    @_construct
    def if_(self, condition: object) -> Iterator[None]:
        """`with b.if_(x < 3):`"""
        code = self._code
        test, writer = coerce(condition, self._types.bool, "a condition"), code.writer
        merge, chosen = code.new_block(), code.new_block()
        writer.statement(op.SELECTION_MERGE, [merge.id, 0])
        branch = writer.statement(op.BRANCH_CONDITIONAL, [test, chosen.id, merge.id])
        with self._arm("the if_", chosen, merge):
            yield
        self._body.choice = _Choice(branch, merge, merge)

    @_construct
    def elif_(self, condition: Condition) -> Iterator[None]:
        """`with b.elif_(lambda: x < 5):`, right after an `if_` or `elif_`."""
        with self.else_():
            with self.if_(_evaluate(condition, "elif_")):
                yield
            choice = self._body.choice
        self._body.choice = choice and choice._replace(after=self._code.block)

    @_construct
    def else_(self) -> Iterator[None]:
        """Right after an `if_` or `elif_`."""
        code, choice = self._code, self._body.choice
        code.check_open()
        if choice is None or choice.after is not code.block or code.block.first is not None:
            raise UsageError("else_() and elif_() must come right after an if_() or elif_(), with no code between")
        otherwise = code.module.add_block(code.block.function, choice.merge.previous_block)
        code.module.set_operand(choice.branch, BranchConditional.FALSE_LABEL, otherwise.id)
        self._body.choice = None
        with self._arm("the else_", otherwise, choice.merge, choice.after):
            yield

    @_construct
    def switch(self, selector: object) -> Iterator[None]:
        """Holds only `case`s and a `default`. None falls through, and `break_` leaves the loop around it."""
        code, value = self._code, as_value(self._types, selector, "the selector")
        if not value.type.is_integral or value.type.lanes != 1:
            raise UsageError(f"the selector of a switch must be an integer, found {value.type}")
        writer, switch = code.writer, _Switch(value.type, code.block, code.new_block(), len(self._body.loops))
        writer.statement(op.SELECTION_MERGE, [switch.merge.id, 0])
        branch = writer.statement(op.SWITCH, [value._id, switch.merge.id])
        self._body.switches.append(switch)
        try:
            yield
        finally:
            declared = code.module.type_of(value._id)
            targets = [word for bits, label in switch.cases.items() for word in (*literal_words(declared, bits), label)]
            code.module.set_operands(branch, branch.operands + targets)
            code.block = self._body.switches.pop().merge
            if switch.is_leaving:
                with self.if_(Place(self._types.bool, switch.is_leaving)):
                    self.break_()
                self._body.choice = None

    @_construct
    def case(self, number: int, *others: int) -> Iterator[None]:
        """`with b.case(1, 2):`"""
        switch = self._switch()
        numbers = [bits_of(each, switch.selector, "a case") for each in (number, *others)]
        if len(set(numbers)) < len(numbers) or not switch.cases.keys().isdisjoint(numbers):
            raise UsageError(f"a switch can have each case only once, found {', '.join(map(str, numbers))} again")
        with self._case(switch) as label:
            switch.cases.update(dict.fromkeys(numbers, label))
            yield

    @_construct
    def default(self) -> Iterator[None]:
        """The case for all other numbers."""
        switch = self._switch()
        if switch.header.terminator.operands[Switch.DEFAULT] != switch.merge.id:
            raise UsageError("a switch can have only one default()")
        with self._case(switch) as label:
            self._code.module.set_operand(switch.header.terminator, Switch.DEFAULT, label)
            yield

    def _switch(self) -> _Switch:
        if not self._body.switches or self._body.switches[-1].header is not self._code.block:
            raise UsageError("case() and default() must be right inside a switch()")
        return self._body.switches[-1]

    @contextmanager
    def _case(self, switch: _Switch) -> Iterator[int]:
        block = self._code.module.add_block(switch.header.function, switch.merge.previous_block)
        with self._arm("the case", block, switch.merge, switch.header):
            yield block.id

    @contextmanager
    def _arm(self, noun: str, start: Block, target: Block, after: Block | None = None) -> Iterator[None]:
        """It is closed even on an exception, so that the module stays whole."""
        code = self._code
        try:
            with code.inside(noun, start):
                yield
        finally:
            if not code.has_ended:
                code.writer.branch(target)
            code.block = after or target

    def select(self, condition: object, chosen: object, otherwise: object) -> Value:
        """`chosen if condition else otherwise`, lane by lane for a vector of conditions. Both are computed."""
        types, role = self._types, "each choice of select"
        test, shared = as_value(types, condition, "a condition"), shared_type(types, [chosen, otherwise])
        shared = test.type.of(shared) if shared.lanes == 1 else shared
        if shared.lanes:
            operands = [spread(each, shared, role) for each in (chosen, otherwise)]
            tests = spread(test, shared.of(types.bool), "the condition")
            return Value(shared, self._code.add(op.SELECT, shared.id, [tests, *operands]))
        types.sized(shared, role)
        first, result = Value(shared, coerce(chosen, shared, role)), local(shared, coerce(otherwise, shared, role))
        with self.if_(test):
            result.store(first)
        return +result

    # Loops

    @_construct
    def loop(self) -> Iterator[None]:
        """Repeats until `break_` or `return_`."""
        with self._loop(lambda: None):
            yield

    @_construct
    def while_(self, condition: Condition) -> Iterator[None]:
        """`with b.while_(lambda: x < 3):`"""
        with self._loop(lambda: _evaluate(condition, "while_")):
            yield

    @_construct
    def range(self, *bounds: object) -> Iterator[Value]:
        """`with b.range(start, stop, step) as i:`, with the numbers of Python's range. They are computed once."""
        types = self._types
        counted = shared_type(types, bounds, types.i32)
        if not 1 <= len(bounds) <= 3 or not counted.is_integral or counted.lanes != 1:
            raise UsageError(f"range takes one to three integers, found {', '.join(map(repr, bounds)) or 'none'}")
        *ends, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
        start, stop = (Value(counted, coerce(each, counted, "each number of range")) for each in ends)
        unsigned = types.number("uint", counted.width)
        is_up: Any
        if isinstance(step, Value):
            step = Value(counted, coerce(step, counted, "each number of range"))
            is_up, stride = counted is unsigned or step > 0, unsigned(abs(step))
        else:
            number = bits_of(step, types.number("int", counted.width), "the step")
            if not number:
                raise UsageError("the step of range must not be 0")
            is_up, stride = number > 0, abs(number)
            step = number % (1 << counted.width) if counted is unsigned else number
        counter = local(counted, start._id)

        def either_way(compute: Callable[[Value, Value], Value]) -> Value:
            if isinstance(is_up, Value):
                return self.select(is_up, compute(counter, stop), compute(stop, counter))
            return compute(counter, stop) if is_up else compute(stop, counter)

        def advance() -> None:
            if isinstance(stride, int) and stride == 1:
                counter.store(counter + step)
            else:  # A step past the end could wrap round.
                left = unsigned(either_way(lambda low, high: high - low))
                counter.store(self.select(left > stride, counter + step, stop))

        with self._loop(lambda: either_way(lambda low, high: low < high), advance):
            yield +counter

    @contextmanager
    def _loop(self, condition: Condition, advance: Callable[[], None] = lambda: None) -> Iterator[None]:
        code = self._code
        writer = code.writer
        merge, latch, first, header = (code.new_block() for _ in range(4))
        writer.branch(header)
        code.block = header
        code.writer.statement(op.LOOP_MERGE, [merge.id, latch.id, 0])
        code.writer.branch(first)
        self._body.loops.append((merge, latch))
        try:
            with self._arm("the loop", first, latch):
                if (given := condition()) is not None:
                    test, writer = coerce(given, self._types.bool, "a condition"), code.writer
                    code.block = code.new_block()
                    writer.statement(op.BRANCH_CONDITIONAL, [test, code.block.id, merge.id])
                yield
        finally:
            self._body.loops.pop()
            with self._arm("the loop", latch, header, merge):
                advance()

    def break_(self) -> None:
        """Leave the innermost loop."""
        code, types, switches = self._code, self._types, self._body.switches
        writer, target = code.writer, self._innermost_loop("break_")[0]
        if switches and switches[-1].depth == len(self._body.loops):
            # SPIR-V allows a branch straight out of both, but naga takes it to leave only the switch.
            switch = switches[-1]
            if not switch.is_leaving:
                with code.before(switch.header.body_end):
                    switch.is_leaving = local(types.bool, types.zero(types.bool))._id
            writer.store(switch.is_leaving, types.constant(True, types.bool))
            target = switch.merge
        writer.branch(target)

    def continue_(self) -> None:
        """Go on to the next round of the innermost loop."""
        self._code.writer.branch(self._innermost_loop("continue_")[1])

    def _innermost_loop(self, name: str) -> tuple[Block, Block]:
        if not self._body.loops:
            raise UsageError(f"{name}() must be inside a loop of the same function")
        return self._body.loops[-1]

    def discard(self) -> None:
        """End a fragment, and drop its outputs."""
        self._code.add(op.TERMINATE_INVOCATION if self._code.module.version >= SPIRV_1_6 else op.KILL, NO_ID, [])

    # Functions

    def return_(self, value: object = None) -> None:
        """Leave the function or the entry point."""
        result = self._body.result
        if (value is None) != (result is self._types.void):
            is_helper = self._code.block.function is not self._code.main
            advice = "; state its type with returns=" * (is_helper and value is not None)
            raise UsageError(f"the function returns {result}, found {value!r:.60}{advice}")
        operands = [] if value is None else [coerce(value, result, "what the function returns")]
        self._code.add(op.RETURN_VALUE if operands else op.RETURN, NO_ID, operands)

    def function(
        self, *parameters: Type, returns: Type | None = None
    ) -> Callable[[Callable[..., object]], Callable[..., Any]]:
        """`@b.function(b.f32, b.f32, returns=b.f32)` runs a Python function once, to write a function of the shader.

        Calling what it gives calls that. A parameter of type `reference(...)` is the caller's variable.
        """
        types = self._types
        taken = [types.own(each, "each parameter of function") for each in parameters]
        result = types.void if returns is None else types.own(returns, "returns")

        def define(body: Callable[..., object]) -> Callable[..., Any]:
            name = getattr(body, "__name__", "function")
            function = self._define(name, body, taken, result)

            def call(*arguments: object) -> Value | None:
                if len(arguments) != len(taken):
                    raise UsageError(f"{name} takes {len(taken)} argument(s), found {len(arguments)}")
                roles = [f"argument {position} of {name}" for position, _ in enumerate(taken, 1)]
                value = self._code.add(op.FUNCTION_CALL, result.id, [function, *map(_passed, arguments, taken, roles)])
                return None if result is types.void else Value(result, value)

            return call

        return define

    def _define(self, name: str, body: Callable[..., object], taken: list[Type], result: Type) -> int:
        code, module = self._code, self._code.module
        code.check_open()
        declared, *parameters = (module.types.get(each.id) for each in (result, *taken))
        module.types.function(declared, parameters)
        code.checking.check_globals()
        function = add_function(module, declared, parameters)
        add_name(module, function.id, name)
        outer, self._body = (self._body, code.block), _Body(result)
        try:
            with code.inside(f"the function {name}", module.add_block(function, None)):
                arguments = [
                    Place(each.child(0), made.result_id) if each.kind == "pointer" else Value(each, made.result_id)
                    for each, made in zip(taken, function.parameters(), strict=True)
                ]
                if (returned := body(*arguments)) is not None:
                    self.return_(returned)
                self._end_function(name)
        except BaseException:
            module.erase_function(function)
            raise
        finally:
            self._body, code.block = outer
        return function.id

    def _end_function(self, name: str) -> None:
        code = self._code
        if code.has_ended:
            return
        if self._body.result is self._types.void:
            code.writer.statement(op.RETURN, [])
            return
        code.writer.statement(op.UNREACHABLE, [])
        if control_flow(code.module, code.block.function).is_reachable(code.block):
            raise UsageError(f"{name} can reach its end without returning {self._body.result}")


def _evaluate(condition: Condition, name: str) -> object:
    if not callable(condition):
        raise UsageError(f"{name} computes its condition later, so it takes a function: {name}(lambda: ...)")
    found = condition()
    if found is None:
        raise UsageError(f"the condition of {name} must be bool, found None")
    return found


def _passed(given: object, wanted: Type, role: str) -> int:
    if wanted.kind != "pointer":
        return coerce(given, wanted, role)
    place = place_of(wanted.types, given, role)
    if wanted.types.code.module.type_of(place._id).id != wanted.id or place._steps:
        raise UsageError(f"{role} must be a whole variable() of {wanted.element}")
    return place._pointer()
