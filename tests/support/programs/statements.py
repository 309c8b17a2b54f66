"""Random structured control flow.

An edge remembers the scope at its start. Where edges meet, what all of them have stays in scope, which is exactly what
dominates that block, and phis choose among the rest. After a jump `block` is None, and nothing more is written.
"""

import operator
from typing import NamedTuple

from support.programs.assembly import Value, pointee, random_bits, width_of
from support.programs.expressions import INTEGER_COMPARISONS
from support.programs.memory import Memory

_MOST_TRIPS = 4
_HOLDS = {"Equal": operator.eq, "NotEqual": operator.ne, "LessThan": operator.lt, "LessThanEqual": operator.le}
_HOLDS |= {"GreaterThan": operator.gt, "GreaterThanEqual": operator.ge}


class Function(NamedTuple):
    id: str
    result: str
    parameters: list


class Label:
    def __init__(self, id):
        self.id = id
        self.edges = {}  # By the block that each comes from.

    def __str__(self):
        return self.id


class Statements(Memory):
    def __init__(self, rng, scalars):
        super().__init__(rng, scalars)
        self.reconverges_maximally = self.has_subgroups and self.chance(0.5)
        self.functions = []
        self.block = None
        self._result = "void"
        self._budget = 0

    def function(self, name, result, parameter_types, statements):
        self._result, self._budget = result, statements
        signature = "%fn_" + "_".join([result, *parameter_types])
        self.declarations[signature] = "OpTypeFunction " + " ".join(map(self.type, [result, *parameter_types]))
        control = self.rng.choice(["None"] * 4 + ["Inline", "DontInline"]) if parameter_types else "None"
        self.code.append(f"{name} = OpFunction %{result} {control} {signature}")
        parameters = [self.emit(kind, "FunctionParameter") for kind in parameter_types]
        for parameter in parameters:
            if parameter.type.startswith(("Function_", "Private_")):
                self.decorate(parameter, "Aliased")
        self._start(self._label("entry"))
        wanted = [pointee(kind) for each in self.functions for kind in each.parameters if kind.startswith("Function_")]
        self.open_function(parameters, [*dict.fromkeys(wanted), self.any_type(), self.any_type()])
        if name == "%main" and self.chance(0.2):
            self.exchange()
        while self._budget > 0:
            self._statement(3, [])
            if self.block is None:
                break
        else:
            for variable in self.variables if name == "%main" else []:
                self.show(self.emit(pointee(variable.type), "Load", variable))
            self._return()
        self.statement("FunctionEnd")
        self.functions.append(Function(name, result, parameter_types))

    def _label(self, stem):
        return Label(self.fresh(stem))

    def _start(self, label):
        self.block = label
        self.code.append(f"{label} = OpLabel")

    def _end(self, opcode, *operands):
        self.statement(opcode, *operands)
        for operand in operands:
            if isinstance(operand, Label):
                operand.edges[self.block] = self.scope
        self.block = None

    def _go(self, label):
        if self.block is not None:
            self._end("Branch", label)

    def _join(self, label):
        """Start a block that has all its edges."""
        self._start(label)
        if not label.edges:
            self._end("Unreachable")
            return
        first, *others = label.edges.values()
        self.scope = [value for value in first if all(value in scope for scope in others)]
        phis = []
        for _ in range(self.rng.randint(0, 2) if others or self.chance(0.1) else 0):
            kind = self.rng.choice(first[-3:]).type
            if kind.startswith("StorageBuffer_"):
                is_everywhere = all(any(value.type == kind for value in scope) for scope in others)
                kind = kind if self.has_variable_pointers and is_everywhere else pointee(kind)
            incoming = [f"{self.pick(kind, scope)} {source}" for source, scope in label.edges.items()]
            phis.append(self.emit(kind, "Phi", *incoming))
        self.scope = self.scope + phis
        for phi in phis:
            if not phi.type.startswith("StorageBuffer_") and self.chance(0.5):
                self.show(phi)

    def _return(self):
        if self._result == "void":
            self._end("Return")
        else:
            self._end("ReturnValue", self.operand(self._result, 1))

    def _condition(self):
        if self.chance(0.15):
            return self.number(self.rng.randrange(2), "bool")
        if self.chance(0.3):
            bit = self.make("u32", "BitwiseAnd", self.pick("u32"), self.number(self.rng.choice([1, 2])))
            return self.make("bool", "IEqual", bit, self.number(0))
        return self.operand("bool", 1)

    def _body(self, depth, exits):
        """`exits` are the labels to break or continue to. With None, in a continue construct, nothing may leave."""
        for _ in range(self.rng.choice([0, 1, 1, 2, 3])):
            if self.block is not None:
                self._statement(depth if self._budget > 0 else 0, exits)

    def _jump(self, exits):
        if exits and self.chance(0.8):
            self._go(self.rng.choice(exits))
        else:
            self._return()

    def _statement(self, depth, exits):
        self._budget -= 1
        if depth and self.chance(0.4):
            self.rng.choice([self._if] * 3 + [self._loop] * 2 + [self._switch])(depth - 1, exits)
        elif exits and self.chance(0.1):
            following = self._label("next")
            self._end("BranchConditional", self._condition(), *self.rng.sample([self.rng.choice(exits), following], 2))
            self._join(following)
        else:
            actions = [self.write] * 3 + [self._show] * 3 + [self._show_identities] * 2 + [self._compute, self._split]
            self.rng.choice([*actions, self._show_recklessly, *[self._call] * 2 * bool(self.functions)])()

    def _compute(self):
        self.value(self.any_type())

    def _show(self):
        recent = [value for value in self.scope[-4:] if not value.type.startswith("StorageBuffer_")]
        self.show(self.rng.choice(recent) if recent and self.chance(0.5) else self.value(self.any_type()))

    def _show_identities(self):
        for kind in self.rng.choices(self.scalars * 2 + self.vectors, k=3):
            self.show(self.identity(kind))

    def _show_recklessly(self):
        self.is_reckless = True
        self.show(self.value(self.any_type()))
        self.is_reckless = False

    def _split(self):
        following = self._label("next")
        self._go(following)
        self._join(following)

    def _call(self):
        callee, arguments = self.rng.choice(self.functions), []
        for kind in callee.parameters:
            variables = [variable for variable in self.variables if variable.type == kind]
            arguments.append(self.rng.choice(variables) if variables else self.operand(kind, 1))
        result = self.emit(callee.result, "FunctionCall", callee.id, *arguments)
        if callee.result != "void":
            self.show(self.keep(result))

    def _if(self, depth, exits):
        merge, condition = self._label("merge"), self._condition()
        arms = [self._label("arm") for _ in range(self.rng.randint(1, 2))]
        self.statement("SelectionMerge", merge, self.rng.choice(["None"] * 4 + ["Flatten", "DontFlatten"]))
        self._end("BranchConditional", condition, *self.rng.sample([*arms, merge][:2], 2))
        for arm in arms:
            self._join(arm)
            if self.chance(0.3):
                self.value(self.any_type(), 1)
            else:
                self._body(depth, exits)
            may_jump = exits is not None and self.block is not None and (arm is arms[0] or depth < 2)
            if may_jump and self.chance(0.35 if exits or self._result != "void" else 0.1):
                self._jump(exits)
            self._go(merge)
        self._join(merge)

    def _switch(self, depth, exits):
        kind, merge = self.rng.choice(self.integers), self._label("merge")
        selector = self.make(kind, "BitwiseOr", self.value(kind, 0), self.number(-4, kind))
        cases = [self._label("case") for _ in range(self.rng.randint(0, 3))]
        default = self._label("default") if not cases or self.chance(0.5) else merge
        literals = self.rng.sample(range(-4, 0), len(cases))
        literals = [literal if kind[0] == "s" else literal % (1 << width_of(kind)) for literal in literals]
        self.statement("SelectionMerge", merge, "None")
        self._end("Switch", selector, default, *[word for pair in zip(literals, cases, strict=True) for word in pair])
        # Only the innermost switch can be left.
        inner = None if exits is None else [merge, *[label for label in exits if not label.id.startswith("%merge")]]
        for at, case in enumerate(cases + [default] * (default is not merge)):
            self._join(case)
            self._body(depth, inner)
            # Which lanes meet after falling through is left open.
            falls_through = at + 1 < len(cases) and not self.has_subgroups and self.chance(0.3)
            self._go(cases[at + 1] if falls_through else merge)
        self._join(merge)

    def _counting(self, kind):
        """A start, a step, a comparison and a bound, with which a loop soon ends. It may wrap around first."""
        size = 1 << width_of(kind)
        if self.chance(0.3):
            bound = self.make(kind, "BitwiseAnd", self.value(kind, 0), self.number(3, kind))
            return self.number(0, kind), 1, self.rng.choice(["ULessThan", "SLessThan"]), bound
        while True:
            start, step = random_bits(self.rng, kind), self.rng.choice([1, 1, -1, 2, -3, size // 4])
            bound, comparison = start + self.rng.randint(0, 3) * step, self.rng.choice(INTEGER_COMPARISONS)
            bias = size // 2 if comparison[0] == "S" else 0
            counts = [(start + trip * step + bias) % size for trip in range(1, _MOST_TRIPS + 1)]
            if not all(_HOLDS[comparison[1:]](count, (bound + bias) % size) for count in counts):
                return self.number(start, kind), step, comparison, self.number(bound, kind)

    def _loop(self, depth, exits):
        header, body, latch, merge = map(self._label, ["loop", "body", "continue", "exit"])
        tested_in = self.rng.choice(["header", "body", "body", "latch", "only block"])
        kind = self.rng.choice(self.integers)
        start, step, comparison, bound = self._counting(kind)
        starts = [start, *[self.value(self.any_type(), 0) for _ in range(self.rng.randint(0, 2))]]
        before, outside = self.block, self.scope
        self._go(header)
        self._start(header)
        phis_at = len(self.code)
        phis = [self.keep(Value(self.fresh("carried"), each.type)) for each in starts]
        control = self.rng.choice(["None", "None", "Unroll", "Unroll", "DontUnroll"])

        def test(counter):
            return self.make("bool", comparison, counter, bound)

        if tested_in == "only block":
            self.rng.choice([self._compute, self._show, self.write])()
        else:
            condition = test(phis[0]) if tested_in == "header" else None
            self.statement("LoopMerge", merge, latch, control)
            self._end(*(["BranchConditional", condition, body, merge] if condition else ["Branch", body]))
            self._join(body)
            if tested_in == "body":
                self._body(0, None)
                rest = self._label("body")
                self._end("BranchConditional", test(phis[0]), rest, merge)
                self._join(rest)
            self._body(depth, None if exits is None else [merge, latch])
            self._body(0, None)
            if self.block is not None and exits is not None and self.chance(0.1):
                self._jump([merge])
            self._go(latch)
            if latch.edges:
                self._join(latch)
                self._body(min(depth, 1) if self.chance(0.3) else 0, None)

        if self.block is None:
            self._start(latch)
            last, nexts = latch, [self.undefined(phi.type) for phi in phis]
            self._go(header)
        else:
            nexts = [self.make(kind, "IAdd", phis[0], self.number(step, kind))]
            nexts += [self.operand(phi.type, 1) for phi in phis[1:]]
            last = self.block
            if tested_in in ("header", "body"):
                self._go(header)
            else:
                condition = test(nexts[0]) if self.chance(0.85) else self.number(0, "bool")
                if tested_in == "only block":
                    self.statement("LoopMerge", merge, header, control)
                self._end("BranchConditional", condition, header, merge)
        self.code[phis_at:phis_at] = [
            f"{phi} = OpPhi %{phi.type} {first} {before} {following} {last}"
            for phi, first, following in zip(phis, starts, nexts, strict=True)
        ]
        self._join(merge)
        if self.block is not None:
            inside = [value for value in self.scope if value not in outside and "Buffer" not in value.type]
            for value in self.rng.choices(inside, k=2):
                self.show(value)
