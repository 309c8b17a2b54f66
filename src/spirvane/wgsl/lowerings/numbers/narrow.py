"""Hold 8- and 16-bit integers in 32 bits, extended as their sign calls for.

    %c:u8 = add %a, %b    =>    %c:u32 = and (add %a, %b), 255

The reader has cast each operand to the sign that its operation wants, so most operations are right as they are.
Needs buffers to have been lowered, since they keep the narrow form.
"""

from __future__ import annotations

from spirvane.wgsl.ir import Node
from spirvane.wgsl.lowerings.numbers.retyping import Retyper
from spirvane.wgsl.options import Job
from spirvane.wgsl.types import F16, I32, U32, Type, like, vector

# Their results may not fit.
_OVERFLOWING = frozenset(
    (
        "add", "sub", "mul", "div", "neg", "not", "abs", "shl", "dot", "insertBits", "firstTrailingBit",
        "firstLeadingBit", "subgroupAdd", "subgroupMul", "subgroupInclusiveAdd", "subgroupInclusiveMul",
        "subgroupExclusiveAdd", "subgroupExclusiveMul",
    )
)  # fmt: skip


def widen_integers(job: Job) -> None:
    _Narrow(job.program).run()


class _Narrow(Retyper):
    def substitute(self, numeric: Type) -> Type:
        return like(numeric, I32 if numeric.is_signed else U32) if numeric.is_narrow else numeric

    def scalar(self, constant: Node) -> Node:
        return self.builder.convert(constant, self.substitute(constant.type))

    def receive(self, value: Node, of_type: Type) -> Node:
        return self._wrap(value, of_type)

    def lower(self, node: Node, result: Type, sources: list[Type]) -> Node | None:
        builder, op, arguments = self.builder, node.op, node.arguments
        if op == "bitcast":
            return self._bitcast(arguments[0], sources[0], result)
        if op == "convert":
            source, converted = sources[0], builder.convert(arguments[0], node.type.scalar)
            fits = source.is_integer and source.width < result.width and result.is_signed >= source.is_signed
            return converted if fits else self._wrap(converted, result)
        if op == "countOneBits":
            bits = self._bits(arguments[0], sources[0])
            return builder.bitcast(builder.emit(op, bits.type, [bits]), node.type)
        if op == "reverseBits" or op == "highProduct":
            whole = builder.copy(node, arguments) if op == "reverseBits" else builder.binary("mul", *arguments)
            places = 32 - result.width if op == "reverseBits" else result.width
            return builder.binary("shr", whole, builder.number(like(result, U32), places))
        if op == "addSaturated" or op == "addUnsignedSaturated":
            limit = 1 << result.width - result.is_signed
            bounds = [builder.number(node.type, bound) for bound in (-limit * result.is_signed, limit - 1)]
            return builder.emit("clamp", node.type, [builder.binary("add", *arguments), *bounds])
        if result.is_narrow and (op in _OVERFLOWING or _is_part_of_input(node)):
            return self._wrap(builder.copy(node, arguments), result)
        return None

    def _wrap(self, value: Node, of_type: Type) -> Node:
        """Read the low bits of a 32-bit integer as the type would."""
        builder = self.builder
        if not of_type.is_narrow:
            return value
        if not of_type.is_signed:
            return self._bits(value, of_type)
        value = builder.as_scalar(value, I32)
        return builder.emit("extractBits", value.type, [value, builder.uint(0), builder.uint(of_type.width)])

    def _bits(self, value: Node, of_type: Type) -> Node:
        """The bits of each lane, with zeros above them."""
        builder = self.builder
        if value.type.scalar is F16:
            pairs = [builder.join([lane, builder.number(F16, 0)]) for lane in self._lanes(value)]
            return builder.join([builder.bitcast(pair, U32) for pair in pairs])
        value = builder.as_scalar(value, U32)
        if not of_type.is_narrow:
            return value
        return builder.binary("and", value, builder.number(value.type, (1 << of_type.width) - 1))

    def _lanes(self, value: Node) -> list[Node]:
        return [self.builder.swizzle(value, [lane]) for lane in range(value.type.lanes)]

    def _bitcast(self, value: Node, source: Type, result: Type) -> Node:
        builder = self.builder
        if source.is_float or (source.is_signed and source.width < result.width):
            value = self._bits(value, source)
        if source.width > result.width:
            ratio, lanes = source.width // result.width, range(result.lanes)
            places = builder.join([builder.uint(lane % ratio * result.width) for lane in lanes])
            spread = builder.swizzle(builder.as_scalar(value, U32), [lane // ratio for lane in lanes])
            value = builder.binary("shr", spread, places)
        elif source.width < result.width:
            ratio = result.width // source.width
            weights = builder.join([builder.uint(1 << lane * source.width) for lane in range(ratio)])
            groups = [builder.swizzle(value, list(range(at, at + ratio))) for at in range(0, source.lanes, ratio)]
            value = builder.join([builder.emit("dot", U32, [group, weights]) for group in groups])
        if result.scalar is F16:
            pairs = [builder.bitcast(lane, vector(F16, 2)) for lane in self._lanes(value)]
            return builder.join([builder.part(pair, 0) for pair in pairs])
        return self._wrap(value, result) if result.is_narrow else builder.bitcast(value, result)


def _is_part_of_input(node: Node) -> bool:
    while node.op == "extract":
        node = node.arguments[0]
    return node.op == "input"
