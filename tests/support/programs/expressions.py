"""Random values. Operands are often constants, each other, or made by a related operation, as in an identity.

Operands are made safe first, so that every value is defined. Only while `is_reckless` are they left as they are.
"""

from support.programs.assembly import Assembly, is_numeric, lanes_of, scalar_of, shaped, width_of

# Operations whose operands all have the result's type, with how many they take.
_FAMILIES = {
    "bool": ["LogicalAnd:2 LogicalOr:2 LogicalNot:1", "LogicalEqual:2 LogicalNotEqual:2 LogicalNot:1"],
    "integer": [
        "IAdd:2 ISub:2 IMul:2 SNegate:1",
        "IAdd:2 ISub:2",
        "BitwiseAnd:2 BitwiseOr:2 BitwiseXor:2 Not:1",
        ".UMin:2 .UMax:2 .SMin:2 .SMax:2 .SAbs:1 .SSign:1 SNegate:1",
    ],
    "float": [
        "FAdd:2 FSub:2 FMul:2 FNegate:1",
        "FAdd:2 FSub:2",
        "FMul:2 FDiv:2 FNegate:1",
        ".FAbs:1 .Floor:1 .Ceil:1 .Trunc:1 .RoundEven:1 FNegate:1 .Fma:3",
    ],
}
_ORDERS = ["LessThan", "LessThanEqual", "GreaterThan", "GreaterThanEqual"]
INTEGER_COMPARISONS = ["IEqual", "INotEqual", *[sign + order for sign in "US" for order in _ORDERS]]
_FLOAT_COMPARISONS = [kind + order for kind in ("FOrd", "FUnord") for order in ["Equal", "NotEqual", *_ORDERS]]
_SHIFTS = ["ShiftLeftLogical", "ShiftRightLogical", "ShiftRightArithmetic"]
_REDUCTIONS = {
    "bool": ["LogicalAnd", "LogicalOr", "LogicalXor"],
    "integer": ["IAdd", "IMul", "SMin", "SMax", "BitwiseXor", "BitwiseOr"],
    "float": ["FAdd", "FMul"],
}
_SUBGROUP = 3


def _sort(kind):
    return {"b": "bool", "f": "float"}.get(scalar_of(kind)[0], "integer")


class Expressions(Assembly):
    def __init__(self, rng, scalars):
        super().__init__(rng)
        self.scalars = scalars
        self.integers = [scalar for scalar in scalars if scalar[0] != "f"]
        self.vectors = [f"v{rng.randint(2, 4)}{scalar}" for scalar in [rng.choice(scalars)] * 2 + [rng.choice(scalars)]]
        self.aggregates = [f"a{rng.choice([2, 4])}_{rng.choice(scalars + self.vectors)}"]
        self.floats = [scalar for scalar in scalars if scalar[0] == "f"]
        self.aggregates += [f"m2v2{self.floats[0]}"] * self.chance(0.3)
        for name in ("S0", "S1"):
            self.structs[name] = rng.choices(scalars + self.vectors + self.aggregates * 2, k=rng.randint(1, 3))
            self.aggregates.append(name)
        self.has_subgroups = self.chance(0.4)
        self.is_reckless = False
        self.spec_constants = []

    def read(self, kind):
        """A value from memory."""
        raise NotImplementedError

    def any_type(self):
        return self.rng.choice([*self.scalars * 3, "bool", *self.vectors * 2, *self.aggregates])

    def value(self, kind, depth=2):
        if depth <= 0:
            return self._leaf(kind)
        makers = [self._select, self._extract, self._copy, self._repeat]
        if self.parts(kind):
            makers += [self._construct, self._insert] * 2 + [self._shuffle] * 3 * (kind[0] == "v")
        if kind[0] == "m":
            makers += [self._matrix] * 4
        if is_numeric(kind):
            makers += [self._arithmetic] * 5 + [self._collective] * 2 * self.has_subgroups
            makers += {
                "bool": [self._compare] * 8 + [self._test],
                "integer": [self._shift] * 3 + [self._divide, self._convert, self._convert, self._bitcast, self._clamp],
                "float": [self._convert, self._bitcast, self._clamp, self._product],
            }[_sort(kind)]
        return self.rng.choice(makers)(kind, depth - 1)

    def identity(self, kind):
        """What an algebraic rule may match, on operands that are not constants."""
        others = [self._shift, self._shift, self._divide] if _sort(kind) == "integer" else [self._product]
        self.read(kind)
        return self.rng.choice([self._arithmetic] * 4 + [self._clamp, *others])(kind, 0)

    def operand(self, kind, depth):
        return self.value(kind, depth if self.chance(0.5) else 0)

    def index(self, count):
        kind = self.rng.choice(self.integers)
        if self.chance(0.6):
            return self.number(self.rng.randrange(count), kind)
        return self.make(kind, "BitwiseAnd", self.operand(kind, 1), self.number(3 if count == 4 else count > 1, kind))

    def make(self, kind, opcode, *operands):
        value = self.emit(kind, opcode, *operands)
        if opcode in ("FAdd", "FSub", "FMul", "FDiv") and self.chance(0.1):
            self.decorate(value, "NoContraction")
        if scalar_of(kind) in ("f32", "s32", "u32") and self.chance(0.06):
            self.decorate(value, "RelaxedPrecision")
        if self.chance(0.03):
            self.decorate(value, "NonUniform")
        if not self.is_reckless:
            self.keep(value)
        return value

    def _leaf(self, kind):
        if self.is_reckless and self.chance(0.1):
            return self.undefined(kind)
        if self.chance(0.25):
            special = [each for each in self.spec_constants if each.type == kind]
            return self.rng.choice(special) if special and self.chance(0.3) else self.constant(kind)
        is_at_hand = any(value.type == kind for value in self.scope)
        return self.pick(kind) if is_at_hand and self.chance(0.7) else self.read(kind)

    def _twin(self, kind):
        """Integer operations take either signedness."""
        if _sort(kind) != "integer" or self.chance(0.85):
            return kind
        return shaped(self.rng.choice("us") + scalar_of(kind)[1:], kind)

    def _arithmetic(self, kind, depth):
        """A tree of related operations on few leaves."""
        family = self.rng.choice(_FAMILIES[_sort(kind)]).split()
        leaves = [self.operand(self._twin(kind), depth) for _ in range(self.rng.randint(1, 2))]

        def tree(kind, levels):
            opcode, count = self.rng.choice(family).split(":")
            operands = [
                tree(self._twin(kind), levels - 1) if levels and self.chance(0.5)
                else self.constant(self._twin(kind)) if self.chance(0.4)
                else self.rng.choice(leaves)
                for _ in range(int(count))
            ]  # fmt: skip
            return self.make(kind, opcode, *operands)

        return tree(kind, self.rng.randint(1, 2))

    def _shift(self, kind, depth):
        value, opcode, width = self.operand(self._twin(kind), depth), self.rng.choice(_SHIFTS), width_of(kind)
        for _ in range(self.rng.randint(1, 3)):
            counter = shaped(self.rng.choice([scalar_of(kind), *self.integers]), kind)
            if self.chance(0.8):
                count = self.number(self.rng.choice([0, 1, width // 2, width - 1, self.rng.randrange(width)]), counter)
            else:
                count = self.value(counter, 0)
                count = count if self.is_reckless else self.make(counter, "BitwiseAnd", count, self.number(7, counter))
            value = self.make(self._twin(kind), opcode if self.chance(0.8) else self.rng.choice(_SHIFTS), value, count)
        if value.type != kind or self.chance(0.3):
            value = self.make(kind, "BitwiseAnd", value, self.constant(kind))
        return value

    def _divide(self, kind, depth):
        is_unsigned = scalar_of(kind)[0] == "u" and self.chance(0.7)
        opcode = self.rng.choice(["UDiv", "UMod"] if is_unsigned else ["SDiv", "SRem", "SMod"])
        dividend = self.operand(kind, depth)
        if self.is_reckless:
            divisor = self.value(kind, 0)
        elif self.chance(0.7):
            divisor = self.number(self.rng.choice([1, 2, 3, 4, 64, -2, 1 << (width_of(kind) - 1)]), kind)
        else:
            divisor = self.make(kind, "BitwiseAnd", self.value(kind, 0), self.number(29, kind))
            divisor = self.make(kind, "BitwiseOr", divisor, self.number(2, kind))
        return self.make(kind, opcode, dividend, divisor)

    def _not_nan(self, value):
        if _sort(value.type) != "float":
            return value
        is_nan = self.emit(shaped("bool", value.type), "IsNan", value)
        return self.emit(value.type, "Select", is_nan, self.number(0, value.type), value)

    def _clamp(self, kind, depth):
        """Minima and maxima of one another, against constants."""
        prefix = self.rng.choice("FN" if _sort(kind) == "float" else "US")
        safe = self._not_nan if prefix == "F" and not self.is_reckless else lambda value: value
        value = safe(self.operand(kind, depth))
        for _ in range(2):
            bound = self.constant(kind) if self.chance(0.8) else self.value(kind, 0)
            value = self.make(kind, f".{prefix}{self.rng.choice(['Min', 'Max'])}", value, safe(bound))
        return value

    def _product(self, kind, depth):
        if kind[0] == "v":
            return self.make(kind, "VectorTimesScalar", self.operand(kind, depth), self.value(scalar_of(kind), 0))
        vector = f"v{self.rng.randint(2, 3)}{kind}"
        return self.make(kind, "Dot", self.operand(vector, depth), self.value(vector, 0))

    def _matrix(self, kind, depth):
        others = self.rng.choice([[], [], [kind], [kind[4:]]])
        opcode = "Transpose" if not others else "MatrixTimesMatrix" if others == [kind] else "MatrixTimesScalar"
        return self.make(kind, opcode, *[self.operand(each, depth) for each in [kind, *others]])

    def _convert(self, kind, depth):
        source = shaped(self.rng.choice(self.scalars), kind)
        value, sorts = self.operand(source, depth), (_sort(source), _sort(kind))
        sign = self.rng.choice("US") if scalar_of(kind)[0] != "s" else "S"
        if sorts == ("integer", "float"):
            return self.make(kind, f"Convert{sign}ToF", value)
        if sorts == ("float", "integer"):
            return self.make(kind, f"ConvertFTo{sign}", value) if self.is_reckless else self._bitcast(kind, depth)
        if width_of(source) == width_of(kind):
            return self.make(kind, "CopyObject" if source == kind else "Bitcast", value)
        return self.make(kind, "FConvert" if sorts[0] == "float" else f"{sign}Convert", value)

    def _bitcast(self, kind, depth):
        """Never of a NaN, whose bits are anyone's."""
        bits = width_of(kind) * lanes_of(kind)
        kinds = [prefix + scalar for prefix in ("", "v2", "v3", "v4") for scalar in self.scalars]
        source = self.rng.choice([kind, *[each for each in kinds if width_of(each) * lanes_of(each) == bits]])
        value = self._bitcast(source, depth - 1) if depth > 0 and self.chance(0.4) else self.operand(source, depth)
        return self.make(kind, "Bitcast", self._not_nan(value))

    def _compare(self, kind, depth):
        compared = shaped(self.rng.choice(self.scalars), kind)
        opcode = self.rng.choice(_FLOAT_COMPARISONS if _sort(compared) == "float" else INTEGER_COMPARISONS)
        result = self.make(kind, opcode, self.operand(compared, depth), self.value(self._twin(compared), 0))
        return self.make(kind, "LogicalNot", result) if self.chance(0.2) else result

    def _test(self, kind, depth):
        if kind == "bool" and self.chance(0.5):
            return self.make(kind, self.rng.choice(["Any", "All"]), self.value("v2bool", depth))
        tested = self.operand(shaped(self.rng.choice(self.floats), kind), depth)
        return self.make(kind, self.rng.choice(["IsNan", "IsInf"]), tested)

    def _select(self, kind, depth):
        if not is_numeric(kind):
            return self._insert(kind, depth)
        condition = self.operand(shaped("bool", kind), depth)
        return self.make(kind, "Select", condition, self.operand(kind, depth), self.operand(kind, depth))

    def _copy(self, kind, depth):
        return self.make(kind, "CopyObject", self.operand(kind, depth))

    def _repeat(self, kind, depth):
        """An earlier instruction again, perhaps where other lanes are active or memory has changed."""
        start = f"{self.pick(kind)} = Op"
        for line in self.code:
            if line.startswith(start):
                opcode, _, *operands = line[len(start) :].split()
                if opcode not in ("Phi", "FunctionParameter", "FunctionCall"):
                    return self.make(kind, opcode, *operands)
        return self.value(kind, depth)

    def paths(self, kind):
        """Each part at any depth, with its indices."""
        found = []
        for index, part in enumerate(self.parts(kind)):
            found += [(part, [index]), *[(inner, [index, *path]) for inner, path in self.paths(part)]]
        return found

    def _extract(self, kind, depth):
        wholes = self.vectors + self.aggregates
        places = [(whole, path) for whole in wholes for part, path in self.paths(whole) if part == kind]
        if not places:
            return self._leaf(kind)
        whole, path = self.rng.choice(places)
        if whole[0] == "v" and self.chance(0.3):
            return self.make(kind, "VectorExtractDynamic", self.operand(whole, depth), self.index(lanes_of(whole)))
        return self.make(kind, "CompositeExtract", self.value(whole, depth), *path)

    def _insert(self, kind, depth):
        whole = self.operand(kind, depth)
        for _ in range(self.rng.randint(1, 3)):
            part, path = self.rng.choice(self.paths(kind))
            if kind[0] == "v" and self.chance(0.2):
                whole = self.make(kind, "VectorInsertDynamic", whole, self.value(part, 0), self.index(lanes_of(kind)))
            else:
                whole = self.make(kind, "CompositeInsert", self.operand(part, depth), whole, *path)
        return whole

    def _construct(self, kind, depth):
        """Often mostly from the parts of another."""
        parts = self.parts(kind)
        if lanes_of(kind) > 2 and self.chance(0.4):
            parts = parts[2:]
            parts.insert(self.rng.randint(0, len(parts)), f"v2{scalar_of(kind)}")
        elif self.chance(0.5):
            other, made = self.value(kind, 0), []
            for at, part in enumerate(parts):
                at = self.rng.choice([at] * 4 + [each for each in range(len(parts)) if parts[each] == part])
                made.append(self.make(part, "CompositeExtract", other, at) if self.chance(0.8) else self.value(part, 0))
            return self.make(kind, "CompositeConstruct", *made)
        return self.make(kind, "CompositeConstruct", *[self.operand(part, depth) for part in parts])

    def _shuffle(self, kind, depth):
        kinds = [vector for vector in [kind, *self.vectors] if scalar_of(vector) == scalar_of(kind)]
        sources = [self.operand(self.rng.choice(kinds), depth) for _ in range(2)]
        choices = [*range(sum(lanes_of(source.type) for source in sources)), *[0xFFFFFFFF] * self.is_reckless]
        return self.make(kind, "VectorShuffle", *sources, *self.rng.choices(choices, k=lanes_of(kind)))

    def _collective(self, kind, depth):
        scope, value = self.number(_SUBGROUP), self.operand(kind, depth)
        if kind == "bool" and self.chance(0.6):
            opcode = self.rng.choice(["Elect", "All", "Any", "AllEqual"])
            return self.make(kind, f"GroupNonUniform{opcode}", scope, *[value] * (opcode != "Elect"))
        if kind == "u32" and self.chance(0.4):
            ballot = self.make("v4u32", "GroupNonUniformBallot", scope, self.value("bool", 0))
            return self.make(kind, "CompositeExtract", ballot, 0)
        if self.chance(0.3):
            return self.make(kind, "GroupNonUniformBroadcastFirst", scope, value)
        opcode, how = self.rng.choice(_REDUCTIONS[_sort(kind)]), self.rng.choice(["Reduce", "InclusiveScan"])
        return self.make(kind, f"GroupNonUniform{opcode}", scope, how, value)
