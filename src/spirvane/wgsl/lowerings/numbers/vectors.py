"""Hold long vectors, and vectors and matrices of 64-bit numbers, as arrays, and compute with them lane by lane.

    %c:vec8<f32> = add %a, %b    =>    %c:array<f32, 8> = construct (add %a[0], %b[0]), ...

A member of a buffer gets the strides that keep its bytes in place.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from spirvane.errors import Unsupported
from spirvane.wgsl.ir import Node
from spirvane.wgsl.lowerings.numbers.retyping import Retyper
from spirvane.wgsl.lowerings.shapes import scalar_size, structs_within
from spirvane.wgsl.operations import TEXTURE_OPERATIONS
from spirvane.wgsl.options import Job
from spirvane.wgsl.types import ARRAY, MATRIX, POINTER, VECTOR, Member, Type, integer, vector

Lanes = Sequence[Node]


def split_vectors(job: Job) -> None:
    splitter = _Vectors(job.program)
    splitter.check_interface()
    splitter.run()


class _Vectors(Retyper):
    def substitute(self, numeric: Type) -> Type:
        types = self.program.types
        if numeric.kind == MATRIX and numeric.width == 64:
            return types.array(self.substitute(numeric.element), numeric.count)
        if numeric.kind == VECTOR and (numeric.width == 64 or numeric.count > 4):
            return types.array(numeric.element, numeric.count)
        return numeric

    def check_interface(self) -> None:
        """An array would take other locations. An output that is never written can just be left out."""
        program = self.program
        unfit = {each for entry in program.entry_points() for each in entry.interface if self._holds_split(each.type)}
        for function in program.functions if unfit else []:
            function.interface = [each for each in function.interface if each not in unfit]
            for variable in (each for node in function.nodes() for each in node.arguments if each in unfit):
                feature = "long vectors, or vectors of 64-bit numbers, as a stage input or output"
                raise Unsupported(feature, f"the variable {variable.name!r}", "pass their words as uvec4")
        program.globals = [each for each in program.globals if each not in unfit]

    def _holds_split(self, of_type: Type) -> bool:
        held = of_type.element if of_type.kind == POINTER else of_type
        parts = [held, *(member.type for struct in structs_within(held) for member in struct.members)]
        return any(self.is_replaced(part.without_arrays()) for part in parts)

    def lay_out(self, member: Member) -> None:
        inner, level, attributes = member.type, 0, member.attributes
        while inner.kind == ARRAY:
            inner, level = inner.element, level + 1
        if self.is_replaced(inner) and "Offset" in attributes:
            strides = [scalar_size(inner)]
            if inner.kind == MATRIX and "MatrixStride" in attributes:
                strides.insert("RowMajor" in attributes, attributes["MatrixStride"])
            attributes.update({f"Stride{level + at}": stride for at, stride in enumerate(strides)})
        super().lay_out(member)

    def lower(self, node: Node, result: Type, sources: list[Type]) -> Node | None:
        builder, op, arguments = self.builder, node.op, node.arguments
        if op in ("access", "extract") or (op == "construct" and result.kind != VECTOR):
            return None
        if op in TEXTURE_OPERATIONS:
            raise Unsupported("64-bit operands of a texture", "", "convert them to 32 bits in the source")
        if any(source.kind == MATRIX for source in sources):
            return self._matrices(node, result, sources)
        operands = [self._lanes(*each) for each in zip(arguments, sources, strict=True)]
        if op == "construct":
            lanes: Lanes = [lane for operand in operands for lane in operand]
        elif op == "swizzle":
            lanes = [operands[0]["xyzw".index(letter)] for letter in node.text]
        elif op == "bitcast" and result.lanes != sources[0].lanes:
            unit = integer(min(32, max(result.width, sources[0].width)), False)
            lanes = self._regroup(self._regroup(operands[0], unit), result.scalar)
        else:
            lanes = self._geometry(op, operands) or [
                self._lane(node, result.scalar, [operand[at % len(operand)] for operand in operands])
                for at in range(result.lanes)
            ]
        return builder.construct(node.type, list(lanes))

    def _lanes(self, value: Node, of_type: Type) -> Lanes:
        return self._parts(value) if of_type.kind == VECTOR else [value]

    def _columns(self, value: Node, of_type: Type) -> list[Lanes]:
        return list(map(self._parts, self._parts(value))) if of_type.kind == MATRIX else [self._lanes(value, of_type)]

    def _parts(self, value: Node) -> Lanes:
        return [self.builder.part(value, at) for at in range(value.type.count)]

    def _lane(self, node: Node, scalar: Type, arguments: list[Node]) -> Node:
        lane = self.builder.copy(node, arguments)
        lane.type, lane.name = scalar, ""
        return lane

    def _regroup(self, lanes: Lanes, scalar: Type) -> Lanes:
        """The same bits, in lanes that are at most four times as wide or as narrow."""
        builder, width = self.builder, lanes[0].type.width
        if width > scalar.width:
            group = vector(scalar, width // scalar.width)
            return [part for lane in lanes for part in self._parts(builder.bitcast(lane, group))]
        step = scalar.width // width
        return [builder.bitcast(builder.join(list(lanes[at : at + step])), scalar) for at in range(0, len(lanes), step)]

    # Operations in which lanes meet

    def _binary(self, op: str, left: Node, right: Node) -> Node:
        """The whole may be `precise`, and then so are its steps. Those on 64 bits are never fused."""
        value = self.builder.binary(op, left, right)
        may_be_precise = "precise" in self.program.ops and value.type.is_float and value.type.width < 64
        return self._unary("precise", value) if may_be_precise else value

    def _each(self, op: str, left: Lanes, right: Lanes) -> Lanes:
        """One lane on the right serves for all."""
        return [self._binary(op, lane, right[at % len(right)]) for at, lane in enumerate(left)]

    def _fold(self, op: str, lanes: Lanes) -> Node:
        return reduce(partial(self._binary, op), lanes)

    def _dot(self, left: Lanes, right: Lanes) -> Node:
        return self._fold("add", self._each("mul", left, right))

    def _unary(self, op: str, value: Node) -> Node:
        return self.builder.emit(op, value.type, [value])

    def _geometry(self, op: str, operands: list[Lanes]) -> Lanes:
        """Empty for any other operation."""
        builder, first, last = self.builder, operands[0], operands[-1]
        scalar = first[0].type
        if op in ("any", "all"):
            return [self._fold("or" if op == "any" else "and", first)]
        if op == "dot":
            return [self._dot(first, last)]
        if op in ("length", "distance", "normalize"):
            way = self._each("sub", first, last) if op == "distance" else first
            length = self._unary("sqrt", self._dot(way, way))
            return self._each("div", first, [length]) if op == "normalize" else [length]
        if op == "cross":
            (ax, ay, az), (bx, by, bz) = operands
            return self._each(
                "sub", self._each("mul", (ay, az, ax), (bz, bx, by)), self._each("mul", (az, ax, ay), (by, bz, bx))
            )
        if op == "faceForward":
            faces = builder.compare("lt", self._dot(last, operands[1]), builder.number(scalar, 0))
            return [builder.select(faces, lane, self._unary("neg", lane)) for lane in first]
        if op == "reflect":
            twice = builder.binary("mul", builder.number(scalar, 2), self._dot(last, first))
            return self._each("sub", first, self._each("mul", last, [twice]))
        return self._refract(first, operands[1], builder.convert(last[0], scalar)) if op == "refract" else []

    def _refract(self, incident: Lanes, normal: Lanes, ratio: Node) -> Lanes:
        builder = self.builder
        zero, one, cosine = builder.number(ratio.type, 0), builder.number(ratio.type, 1), self._dot(normal, incident)
        sine_squared = builder.binary("sub", one, builder.binary("mul", cosine, cosine))
        rest = builder.binary("sub", one, self._fold("mul", [ratio, ratio, sine_squared]))
        along = builder.binary("add", builder.binary("mul", ratio, cosine), self._unary("sqrt", rest))
        bent = self._each("sub", self._each("mul", incident, [ratio]), self._each("mul", normal, [along]))
        is_reflected = builder.compare("lt", rest, zero)
        return [builder.select(is_reflected, zero, lane) for lane in bent]

    def _matrices(self, node: Node, result: Type, sources: list[Type]) -> Node:
        builder = self.builder
        operands = [self._columns(*each) for each in zip(node.arguments, sources, strict=True)]
        left, right = operands[0], operands[-1]
        columns: Sequence[Lanes]
        if node.op == "determinant":
            return self._determinant(left)
        if node.op == "transpose":
            columns = list(zip(*left, strict=True))
        elif node.op == "inverse":
            divisor, size = self._determinant(left), range(len(left))
            columns = [self._each("div", [self._cofactor(left, row, at) for row in size], [divisor]) for at in size]
        elif node.op != "mul":
            raise Unsupported(f"the operation {node.op} on matrices of 64-bit floats", "", "apply it to each column")
        elif sources[1].kind < VECTOR:
            columns = [self._each("mul", column, right[0]) for column in left]
        elif sources[0].kind == VECTOR:
            columns = [[self._dot(left[0], column) for column in right]]
        else:
            columns = [[self._dot(row, column) for row in zip(*left, strict=True)] for column in right]
        column_type = node.type.element if result.kind == MATRIX else node.type
        return builder.construct(node.type, [builder.construct(column_type, list(column)) for column in columns])

    def _determinant(self, columns: Sequence[Lanes]) -> Node:
        if len(columns) == 1:
            return columns[0][0]
        return self._dot(columns[0], [self._cofactor(columns, 0, row) for row in range(len(columns))])

    def _cofactor(self, columns: Sequence[Lanes], column: int, row: int) -> Node:
        minor = self._determinant([[*each[:row], *each[row + 1 :]] for at, each in enumerate(columns) if at != column])
        return self._unary("neg", minor) if (column + row) % 2 else minor
