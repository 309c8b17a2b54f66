"""Lead every invocation to every barrier, where WGSL cannot prove that the source does.

    if c { a(); barrier(); b(); }
    =>    if !c { skip = 2; }  if skip == 0 { a(); }  barrier();  if skip == 0 { b(); }  if skip == 2 { skip = 0; }

An invocation that would be elsewhere idles along, and `skip` names the place where it takes part again. A loop
turns until all in the workgroup have left it. Each does what it did, in the same order, and only waits more often.
It recurses into regions, whose depth must have been checked.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.wgsl.builder import Builder
from spirvane.wgsl.ir import DEFAULT, Function, Node, Program, Region
from spirvane.wgsl.types import BOOL, NOTHING, U32

_RUNNING: Final = 0
_RETURNED: Final = 1


def converge_barriers(program: Program) -> None:
    waiting: set[Function] = set()
    vote = Function("any_in_workgroup", BOOL)
    for function in program.functions:
        holders: set[Node] = set()
        for node in reversed(function.nodes()):
            is_holder = any(inner in holders for region in node.regions for inner in region.nodes)
            if is_holder or node.op == "barrier" or node.callee in waiting:
                holders.add(node)
        if holders:
            waiting.add(function)
            _Converger(program, function, holders, vote).run()
    if vote.parameters:
        program.functions.insert(0, vote)


def _define_vote(program: Program, vote: Function) -> None:
    """One of the invocations that find a vote counts a round, so nothing needs a first value or has two writers."""
    builder, types = Builder(program), program.types
    votes = program.declare("var", types.pointer("workgroup", types.atomic(U32)), "votes")
    rounds = program.declare("var", types.pointer("workgroup", U32), "rounds")
    vote.parameters = [_parameter("holds")]
    zero, one = builder.uint(0), builder.uint(1)
    builder.region = vote.body
    builder.statement("atomicStore", [votes, zero])
    before = builder.emit("workgroupUniformLoad", U32, [rounds])
    before.name = "before"
    builder.region = builder.nest("if", [vote.parameters[0]])[0]
    builder.statement("atomicStore", [votes, one])
    builder.region = vote.body
    builder.statement("barrier", []).text = "workgroup"
    taken = builder.emit("atomicExchange", U32, [votes, zero])
    taken.name = "taken"
    builder.region = builder.nest("if", [builder.compare("ne", taken, zero)])[0]
    builder.store(rounds, builder.binary("add", before, one))
    builder.region = vote.body
    after = builder.emit("workgroupUniformLoad", U32, [rounds])
    after.name = "after"
    builder.statement("return", [builder.compare("ne", after, before)])


def _parameter(name: str) -> Node:
    parameter = Node("param", BOOL, [])
    parameter.name = name
    return parameter


@final
class _Converger:
    """A stretch is the code between two barriers, or the constructs and calls that hold them. Each has one guard."""

    def __init__(self, program: Program, function: Function, holders: set[Node], vote: Function) -> None:
        self.builder = Builder(program)
        self._function = function
        self._holders = holders
        self._vote = vote
        self._prologue = self.builder.region
        self._skip = self.builder.variable(U32, "skip")
        self._result = None if function.result is NOTHING else self.builder.variable(function.result, "result")
        self._last_place = _RETURNED
        self._wanted: set[int] = set()  # The places that something skips to.
        self._stretches: list[Region] = []
        self._guarded: set[Node] = set()  # What earlier stretches define.
        self._carried: dict[Node, Node] = {}  # The variable that takes such a value to later ones.

    def run(self) -> None:
        function = self._function
        if not function.stage:
            function.parameters = [*function.parameters, _parameter("takes_part")]
            self._skip.arguments = [self.builder.convert(self.builder.negate(function.parameters[-1]), U32)]
            self._prologue.nodes.append(self._prologue.nodes.pop(0))  # After its first value.
        if function.body.last_op == "return" and self._result is None:
            function.body.nodes.pop()
        self.builder.region = body = Region()
        self._sequence(function.body, {"return": _RETURNED})
        self.builder.statement("return", [] if self._result is None else [self.builder.load(self._result)])
        for stretch in self._stretches:
            self._hand_on(stretch)
        function.body.nodes = self._prologue.nodes + body.nodes

    # Control flow

    def _sequence(self, region: Region, places: dict[str, int]) -> None:
        """`places` says where each kind of jump leads."""
        stretch = Region()
        for node in region.nodes:
            if node not in self._holders:
                stretch.nodes.append(node)
            elif node.op == "if" or node.op == "switch":
                self._choice(node, stretch, places)
            else:
                self._guard(stretch, places)
                if node.op == "loop":
                    self._loop(node, places)
                else:
                    if node.callee is not None:
                        node.arguments = [self._fetch(each, {}) for each in node.arguments] + [self._is_at(_RUNNING)]
                    self.builder.region.nodes.append(node)
            if node in self._holders:
                stretch = Region()
        self._guard(stretch, places)

    def _choice(self, node: Node, before: Region, places: dict[str, int]) -> None:
        """The arms follow one another, and the stretch before them ends by choosing one."""
        outer, end = self.builder.region, self._new_place()
        arms = [arm for arm in node.regions if arm.nodes]
        starts = {arm: self._new_place() if index else _RUNNING for index, arm in enumerate(arms)}
        self.builder.region = before
        for arm, chooser in zip(
            node.regions, self.builder.nest(node.op, node.arguments, len(node.regions)), strict=True
        ):
            self.builder.region, chooser.cases = chooser, arm.cases
            if arm is not arms[0]:
                self._go_to(starts.get(arm, end))
        self.builder.region = outer
        self._guard(before, places)
        for arm in arms:
            if arm is not arms[0]:
                self._redirect(_RUNNING, end)
                self._resume(starts[arm])
            self._sequence(arm, places | {"break": end} if node.op == "switch" else places)
        self._resume(end)

    def _loop(self, node: Node, places: dict[str, int]) -> None:
        if not self._vote.parameters:
            _define_vote(self.builder.program, self._vote)
        outer, end, next_turn = self.builder.region, self._new_place(), self._new_place()
        self.builder.region = body = self.builder.nest("loop", [])[0]
        goes_on = self.builder.emit("call", BOOL, [self._is_at(_RUNNING)])
        goes_on.callee = self._vote
        self.builder.region = self.builder.nest("if", [goes_on])[1]
        self.builder.statement("break", [])
        self.builder.region = body
        self._sequence(node.regions[0], places | {"break": end, "continue": next_turn})
        self._resume(next_turn)
        self._sequence(node.regions[1], {"break_if": end})
        self.builder.region = outer
        self._resume(end)

    def _guard(self, stretch: Region, places: dict[str, int]) -> None:
        if not stretch.nodes:
            return
        outer = self.builder.region
        is_left = self._replace_jumps(stretch, places, True) > 0
        self.builder.region = Region()
        fetched: dict[Node, Node] = {}
        regions = [stretch]
        for region in regions:
            for node in region.nodes:
                regions += node.regions
        for node in [node for region in regions for node in region.nodes]:
            node.arguments = [self._fetch(each, fetched) for each in node.arguments]
        self._guarded.update(stretch.nodes)
        self._stretches.append(stretch)
        stretch.nodes = self.builder.region.nodes + stretch.nodes
        self.builder.region = outer
        if is_left:  # Which `break` does, if the guard is a switch.
            cases = self.builder.nest("switch", [self.builder.load(self._skip)])
            stretch.cases, cases[1].cases = [_RUNNING], [DEFAULT]
            cases[0] = stretch
        else:
            self.builder.nest("if", [self._is_at(_RUNNING)])[0] = stretch

    def _replace_jumps(self, region: Region, places: dict[str, int], is_last: bool) -> int:
        """Turn those that leave the stretch into `break`, unless nothing follows. Returns how many there are now."""
        nodes, region.nodes = region.nodes, []
        breaks = 0
        for node in nodes:
            ends_stretch = is_last and node is nodes[-1]
            self.builder.region = region
            if node.op in places:
                if node.op == "break_if":
                    self.builder.region = self.builder.nest("if", node.arguments)[0]
                elif node.arguments and self._result is not None:
                    self.builder.store(self._result, node.arguments[0])
                self._go_to(places[node.op])
                if not ends_stretch:
                    self.builder.statement("break", [])
                    breaks += 1
                continue
            region.nodes.append(node)
            if node.op == "if":
                breaks += sum(self._replace_jumps(arm, places, ends_stretch) for arm in node.regions)
            elif node.regions:
                passing = ("return",) if node.op == "loop" else ("return", "continue")
                outside = {jump: places[jump] for jump in passing if jump in places}
                if sum(self._replace_jumps(inner, outside, False) for inner in node.regions) and not ends_stretch:
                    self.builder.region = region
                    self.builder.region = self.builder.nest("if", [self._is_at(_RUNNING)])[1]
                    self.builder.statement("break", [])
                    breaks += 1
        return breaks

    def _new_place(self) -> int:
        self._last_place += 1
        return self._last_place

    def _is_at(self, place: int) -> Node:
        return self.builder.compare("eq", self.builder.load(self._skip), self.builder.uint(place))

    def _go_to(self, place: int) -> None:
        self._wanted.add(place)
        self.builder.store(self._skip, self.builder.uint(place))

    def _redirect(self, place: int, target: int) -> None:
        outer, self.builder.region = self.builder.region, self.builder.nest("if", [self._is_at(place)])[0]
        self._go_to(target)
        self.builder.region = outer

    def _resume(self, place: int) -> None:
        if place in self._wanted:
            self._redirect(place, _RUNNING)

    # Values

    def _fetch(self, value: Node, fetched: dict[Node, Node]) -> Node:
        """Make a value of an earlier stretch visible here."""
        if value not in self._guarded:
            return value
        if value not in fetched:
            if value.op == "access":
                pointer = self._fetch(value.root, fetched)
                for index in value.path():
                    pointer = self.builder.access(pointer, self._fetch(index, fetched))
                fetched[value] = pointer
            else:
                if value not in self._carried:
                    outer, self.builder.region = self.builder.region, self._prologue
                    self._carried[value] = value if value.op == "var" else self.builder.variable(value.type, value.name)
                    self.builder.region = outer
                fetched[value] = value if value.op == "var" else self.builder.load(self._carried[value])
        return fetched[value]

    def _hand_on(self, stretch: Region) -> None:
        nodes, stretch.nodes = stretch.nodes, []
        self.builder.region = stretch
        for node in nodes:
            variable = self._carried.get(node)
            if variable is node:
                self._prologue.nodes.append(node)
                self.builder.store(
                    node, node.arguments.pop() if node.arguments else self.builder.program.zero(node.type.element)
                )
            else:
                stretch.nodes.append(node)
                if variable is not None:
                    node.name = ""
                    self.builder.store(variable, node)
