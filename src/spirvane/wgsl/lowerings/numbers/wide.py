"""Hold each 64-bit integer or float as a pair of words, the low one first.

    %c:u64 = add %a, %b    =>    %c:vec2<u32> = spv_add_u64 %a, %b

A pair has the size and alignment of what it replaces, so buffers keep their layout. Needs vectors of such numbers to
have been split.
"""

from __future__ import annotations

from spirvane.errors import Unsupported
from spirvane.wgsl.ir import DEFAULT, Node
from spirvane.wgsl.literals import bits_of
from spirvane.wgsl.lowerings.numbers.library import find_routine, include_routine
from spirvane.wgsl.lowerings.numbers.retyping import Retyper
from spirvane.wgsl.options import Job
from spirvane.wgsl.types import BOOL, F16, F32, F64, I32, U32, Type, integer, vector

_PAIR = vector(U32, 2)
_LARGEST_SUBGROUP = 128
# These treat the two words alike.
_BY_WORD = frozenset(
    (
        "and", "or", "xor", "not", "select", "construct", "subgroupAnd", "subgroupOr", "subgroupXor",
        "subgroupBroadcastFirst", "quadSwapX", "quadSwapY", "quadSwapDiagonal",
    )
)  # fmt: skip
# These take an index or a count, of which the low word is enough, from this argument on.
_BY_WORD_WITH_INDEX = dict.fromkeys(
    (
        "access", "extract", "subgroupShuffle", "subgroupShuffleXor", "subgroupShuffleUp", "subgroupShuffleDown",
        "quadBroadcast", "ballotBit",
    ),
    1,
)  # fmt: skip
_COUNTS = _BY_WORD_WITH_INDEX | {"shl": 1, "shr": 1, "extractBits": 1, "insertBits": 2}
_REDUCTIONS = {
    f"subgroup{scan}{name}": (name.lower(), scan)
    for scan in ("", "Inclusive", "Exclusive")
    for name in ("Add", "Mul", "Min", "Max")
}


def pair_words(job: Job) -> None:
    _Wide(job.program).run()


class _Wide(Retyper):
    def substitute(self, numeric: Type) -> Type:
        return _PAIR if numeric.width == 64 else numeric

    def scalar(self, constant: Node) -> Node:
        return self._pair(constant.bits)

    def declare(self, declaration: Node) -> None:
        if declaration.op == "override" and declaration.type.width == 64:
            # The reader has fixed those that this cannot hold. WebGPU rejects a value that is out of range.
            declaration.type = I32 if declaration.type.is_signed else U32
            declaration.arguments = [self.program.constant(declaration.type, declaration.arguments[0].bits)]
        elif "BuiltIn" in declaration.attributes and declaration.type.width == 64:
            raise Unsupported("64-bit built-ins", f"the variable {declaration.name!r}", "declare it with 32 bits")
        else:
            super().declare(declaration)

    def receive(self, value: Node, of_type: Type) -> Node:
        return self._extend(value) if value.op == "override" else value

    def lower(self, node: Node, result: Type, sources: list[Type]) -> Node | None:
        builder, op, arguments = self.builder, node.op, node.arguments
        for index in range(_COUNTS.get(op, len(sources)), len(sources)):
            if sources[index].width == 64:
                arguments[index], sources[index] = builder.part(arguments[index], 0), U32
            elif op not in _BY_WORD_WITH_INDEX:
                arguments[index] = builder.convert(arguments[index], U32)
        if op == "ldexp":
            is_wide = sources[1].width == 64
            arguments[1] = self._call("saturate", sources[1], I32, arguments[1:]) if is_wide else arguments[1]
            arguments[1], sources[1] = builder.convert(arguments[1], I32), I32
        if op in _BY_WORD or op in _BY_WORD_WITH_INDEX or all(each.width != 64 for each in (result, *sources)):
            return None
        if op == "bitcast":
            return builder.bitcast(arguments[0], node.type)
        if op == "convert":
            return self._convert(arguments[0], sources[0], result)
        if op == "switch":
            self._number_cases(node)
            return None
        if op in _REDUCTIONS:
            return self._reduce(arguments[0], result, *_REDUCTIONS[op])
        if op == "countOneBits":
            pair = arguments[0] if sources[0].width == 64 else self._extend(builder.with_sign(arguments[0], False))
            return self._convert(self._call(op, integer(64, False), U32, [pair]), U32, result)
        return self._call(op, sources[0], node.type, arguments)

    def _pair(self, bits: int) -> Node:
        return self.builder.join([self.builder.uint(bits), self.builder.uint(bits >> 32)])

    def _call(self, op: str, operand: Type, result: Type, arguments: list[Node]) -> Node:
        name = find_routine(op, operand)
        if not name:
            raise Unsupported(f"the operation {op} on 64 bits", "", "convert its operands to 32 bits in the source")
        include_routine(self.program, name)
        return self.builder.emit(name, result, arguments)

    def _extend(self, value: Node) -> Node:
        """From an integer of at most 32 bits."""
        builder = self.builder
        if not value.type.is_signed:
            return builder.join([builder.convert(value, U32), builder.uint(0)])
        word = builder.convert(value, I32)
        return builder.bitcast(builder.join([word, builder.binary("shr", word, builder.uint(31))]), _PAIR)

    def _convert(self, value: Node, source: Type, result: Type) -> Node:
        """Each step but the last is exact, so nothing is rounded twice."""
        builder = self.builder
        if not source.is_float and source.width < 64:
            value, source = self._extend(value), integer(64, source.is_signed)
        elif source.is_float and source is not F64:
            value, source = self._call("fromFloat", F64, _PAIR, [builder.convert(value, F32)]), F64
        if result.is_integer:
            value = self._call("toInteger", F64, _PAIR, [value]) if source is F64 else value
            return value if result.width == 64 else builder.convert(builder.part(value, 0), result)
        if result is F64:
            return value if source is F64 else self._call("toDouble", source, _PAIR, [value])
        if result is F16 and source is F64:
            return builder.part(builder.bitcast(self._call("toHalf", F64, U32, [value]), vector(F16, 2)), 0)
        return builder.convert(self._call("toFloat", source, F32, [value]), result)

    def _number_cases(self, switch: Node) -> None:
        builder = self.builder
        chosen, count = builder.uint(0), 0
        for region in switch.regions:
            cases = region.cases or []
            for index, bits in enumerate(cases):
                if bits != DEFAULT:
                    cases[index] = count = count + 1
                    is_equal = builder.emit("all", BOOL, [builder.compare("eq", switch.arguments[0], self._pair(bits))])
                    chosen = builder.select(is_equal, builder.uint(count), chosen)
        switch.arguments = [chosen]

    def _reduce(self, value: Node, of_type: Type, op: str, scan: str) -> Node:
        """The active invocations show their values in turn, and each gathers those that concern it."""
        builder, outer = self.builder, self.builder.region
        one = builder.uint(1)
        rank, count = builder.emit("subgroupExclusiveAdd", U32, [one]), builder.emit("subgroupAdd", U32, [one])
        total = builder.variable(_PAIR, "total")
        builder.store(total, self._pair(bits_of(of_type, op == "mul")))
        turn = builder.count_up(_LARGEST_SUBGROUP)
        body, builder.region = builder.region, builder.nest("if", [builder.compare("ge", turn, count)])[0]
        builder.statement("break", [])
        builder.region = body
        shown = builder.emit(
            "subgroupOr", _PAIR, [builder.select(builder.compare("eq", turn, rank), value, self._pair(0))]
        )
        if scan:
            builder.region = builder.nest("if", [builder.compare("le" if scan == "Inclusive" else "lt", turn, rank)])[0]
        gathered = self._call(op, of_type, _PAIR, [builder.load(total), shown])
        builder.store(total, builder.select(builder.compare("eq", turn, builder.uint(0)), shown, gathered))
        builder.region = outer
        return builder.load(total)
