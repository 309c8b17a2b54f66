"""Change the shape of computations on composites: matrices to scalars, scalars to vectors, and so on."""

from __future__ import annotations

from typing import Final, final

from spirvane.fuzzer.chooser import Chooser, require
from spirvane.fuzzer.code import Code
from spirvane.fuzzer.kinds import ROUNDS, Coded, Kind
from spirvane.fuzzer.type_classes import FLOAT, sample_constant
from spirvane.grammar import op
from spirvane.grammar.operands import Any, CompositeExtract, VectorExtractDynamic, VectorShuffle
from spirvane.ir.code import Instruction

_LANEWISE: Final = (
    op.I_ADD, op.I_SUB, op.I_MUL, op.U_DIV, op.S_DIV, op.U_MOD, op.S_NEGATE, op.F_ADD, op.F_SUB, op.F_MUL, op.F_NEGATE,
    op.BITWISE_AND, op.BITWISE_OR, op.BITWISE_XOR, op.NOT, op.SHIFT_LEFT_LOGICAL, op.SHIFT_RIGHT_LOGICAL,
    op.SHIFT_RIGHT_ARITHMETIC, op.LOGICAL_AND, op.LOGICAL_OR, op.LOGICAL_NOT, op.SELECT, op.I_EQUAL, op.I_NOT_EQUAL,
    op.U_LESS_THAN, op.S_LESS_THAN, op.U_GREATER_THAN, op.S_GREATER_THAN, op.F_ORD_LESS_THAN, op.F_ORD_GREATER_THAN,
    op.F_ORD_EQUAL, op.CONVERT_F_TO_S, op.CONVERT_F_TO_U, op.CONVERT_S_TO_F, op.CONVERT_U_TO_F,
)  # fmt: skip
_NO_LANE: Final = 0xFFFFFFFF

Grid = list[list[int]]  # The scalars of a matrix by column. A vector is one column.


def _plain_site(chooser: Chooser, opcodes: tuple[int, ...]) -> Instruction:
    found = chooser.site("instruction", opcodes)
    require(all(chooser.cx.sort_of(value) for value in [found.result_id, *found.ids()]))
    return found


def _transposed(grid: Grid) -> Grid:
    return [[column[row] for column in grid] for row in range(len(grid[0]))]


def _scalars(code: Code, value: int) -> Grid:
    given = code.module.type_of(value)
    if given.is_matrix:
        return [code.parts(column) for column in code.parts(value)]
    return [code.parts(value) if given.is_vector else [value]]


def _dot(code: Code, left: list[int], right: list[int]) -> int:
    total = code.like(op.F_MUL, [left[0], right[0]])
    for at in range(1, len(left)):
        total = code.like(op.F_ADD, [total, code.like(op.F_MUL, [left[at], right[at]])])
    return total


def _product(code: Code, left: Grid, right: Grid) -> Grid:
    rows = _transposed(left)
    return [[_dot(code, row, column) for row in rows] for column in right]


@final
class LinearAlgebra(Kind):
    """Writes one operation out as extracts, scalar arithmetic and constructs."""

    def __init__(self, name: str, operation: str, opcode: int, flags: int) -> None:
        super().__init__(name, f"Write {operation} out in scalars", flags)
        self.opcode = opcode

    def apply(self, chooser: Chooser) -> None:
        root = chooser.site("instruction", (self.opcode,))
        code, result = chooser.code(root), chooser.module.types.get(root.type_id)
        require(chooser.cx.is_ordinary(root.result_id))
        require(
            all(
                chooser.cx.classes.of(chooser.module.type_of(one).scalar) == FLOAT
                for one in [root.result_id, *root.ids()]
            )
        )
        grid = self._compute(code, [_scalars(code, value) for value in root.operands])
        if result.is_matrix:
            code.redefine(code.construct(result, [code.construct(result.element, column) for column in grid]))
        else:
            scalars = [scalar for column in grid for scalar in column]
            code.redefine(code.construct(result, scalars) if result.is_vector else scalars[0])

    def _compute(self, code: Code, operands: list[Grid]) -> Grid:
        left, right = operands[0], operands[-1]
        if self.opcode == op.TRANSPOSE:
            return _transposed(left)
        if self.opcode in (op.VECTOR_TIMES_SCALAR, op.MATRIX_TIMES_SCALAR):
            return [[code.like(op.F_MUL, [scalar, right[0][0]]) for scalar in column] for column in left]
        if self.opcode in (op.DOT, op.VECTOR_TIMES_MATRIX):
            left = _transposed(left)
        return _product(code, left, _transposed(right) if self.opcode == op.OUTER_PRODUCT else right)


def scalarize_operation(chooser: Chooser) -> None:
    root = _plain_site(chooser, _LANEWISE)
    module, code = chooser.module, chooser.code(root)
    result = module.types.get(root.type_id)
    require(result.is_vector and all(module.type_of(value).lanes == result.count for value in root.operands))
    lanes = _transposed([code.parts(value) for value in root.operands])
    code.redefine(code.construct(result, [code.value(root.opcode, result.element, lane) for lane in lanes]))


def vectorize_operation(chooser: Chooser) -> None:
    """The other lanes hold 1, for which every operation is defined."""
    root = _plain_site(chooser, _LANEWISE)
    module, code = chooser.module, chooser.code(root)
    result = module.types.get(root.type_id)
    require(result.is_scalar)
    count = chooser.number("lanes", 3) + 2
    lane = chooser.number("lane", count)
    vectors = []
    for value in root.operands:
        scalar = module.type_of(value)
        parts = [value if at == lane else sample_constant(module, scalar, 1) for at in range(count)]
        vectors.append(code.construct(module.types.vector(scalar, count), parts))
    code.redefine(code.part(code.value(root.opcode, module.types.vector(result, count), vectors), lane))


def expand_any_all(chooser: Chooser) -> None:
    root = _plain_site(chooser, (op.ANY, op.ALL))
    code = chooser.code(root)
    lanes = code.parts(root.operands[Any.VECTOR])
    total = lanes[0]
    for lane in lanes[1:]:
        total = code.like(op.LOGICAL_OR if root.opcode == op.ANY else op.LOGICAL_AND, [total, lane])
    code.redefine(total)


def shuffle_as_extracts(chooser: Chooser) -> None:
    root = _plain_site(chooser, (op.VECTOR_SHUFFLE,))
    require(_NO_LANE not in root.operands)
    code = chooser.code(root)
    first = root.operands[VectorShuffle.VECTOR_1]
    second = root.operands[VectorShuffle.VECTOR_2]
    count = chooser.module.type_of(first).count
    lanes = root.operands[VectorShuffle.COMPONENTS :]
    parts = [code.part(first, at) if at < count else code.part(second, at - count) for at in lanes]
    chooser.cx.rewrite(root, op.COMPOSITE_CONSTRUCT, parts)


def construct_as_inserts(chooser: Chooser) -> None:
    root = _plain_site(chooser, (op.COMPOSITE_CONSTRUCT,))
    code, result = chooser.code(root), chooser.module.types.get(root.type_id)
    require(len(root.operands) == result.count)
    built = chooser.filler("base", root, result)
    for index in chooser.permutation("order", result.count):
        built = code.insert(root.operands[index], built, index)
    code.redefine(built)


def insert_as_construct(chooser: Chooser) -> None:
    root = _plain_site(chooser, (op.COMPOSITE_INSERT,))
    require(len(root.operands) == 3)
    code, count = chooser.code(root), chooser.module.types.get(root.type_id).count
    part, composite, index = root.operands
    parts = [part if at == index else code.part(composite, at) for at in range(count)]
    chooser.cx.rewrite(root, op.COMPOSITE_CONSTRUCT, parts)


def extract_dynamically(chooser: Chooser) -> None:
    root = _plain_site(chooser, (op.COMPOSITE_EXTRACT,))
    require(chooser.module.type_of(root.operands[CompositeExtract.COMPOSITE]).is_vector)
    vector, lane = root.operands
    chooser.cx.rewrite(root, op.VECTOR_EXTRACT_DYNAMIC, [vector, chooser.module.constants.uint(lane)])


def extract_through_memory(chooser: Chooser) -> None:
    root = _plain_site(chooser, (op.COMPOSITE_EXTRACT,))
    code, composite = chooser.code(root), root.operands[CompositeExtract.COMPOSITE]
    variable = chooser.cx.add_local(root.block.function, chooser.module.type_of(composite))
    code.store(variable, composite)
    path = [chooser.module.constants.uint(at) for at in root.operands[CompositeExtract.INDEXES :]]
    code.redefine(code.load(code.chain(variable, path)))


def dynamic_extract_as_selects(chooser: Chooser) -> None:
    root = _plain_site(chooser, (op.VECTOR_EXTRACT_DYNAMIC,))
    code, module, index = chooser.code(root), chooser.module, root.operands[VectorExtractDynamic.INDEX]
    lanes = code.parts(root.operands[VectorExtractDynamic.VECTOR])
    chosen = lanes[0]
    for at in range(1, len(lanes)):
        is_this = code.test(op.I_EQUAL, [index, module.constants.scalar(module.type_of(index), at)])
        chosen = code.select(is_this, lanes[at], chosen)
    code.redefine(chosen)


LINEAR_ALGEBRA: Final[list[LinearAlgebra]] = [
    LinearAlgebra("expand-vector-times-scalar", "OpVectorTimesScalar", op.VECTOR_TIMES_SCALAR, 0),
    LinearAlgebra("expand-matrix-times-scalar", "OpMatrixTimesScalar", op.MATRIX_TIMES_SCALAR, 0),
    LinearAlgebra("expand-vector-times-matrix", "OpVectorTimesMatrix", op.VECTOR_TIMES_MATRIX, ROUNDS),
    LinearAlgebra("expand-matrix-times-vector", "OpMatrixTimesVector", op.MATRIX_TIMES_VECTOR, ROUNDS),
    LinearAlgebra("expand-matrix-times-matrix", "OpMatrixTimesMatrix", op.MATRIX_TIMES_MATRIX, ROUNDS),
    LinearAlgebra("expand-dot", "OpDot", op.DOT, ROUNDS),
    LinearAlgebra("expand-transpose", "OpTranspose", op.TRANSPOSE, 0),
    LinearAlgebra("expand-outer-product", "OpOuterProduct", op.OUTER_PRODUCT, 0),
]

KINDS: Final[list[Kind]] = [
    Coded(scalarize_operation, "Do a vector operation one lane at a time"),
    Coded(vectorize_operation, "Do a scalar operation in one lane of a vector"),
    Coded(expand_any_all, "Write OpAny or OpAll as logic on the lanes"),
    Coded(shuffle_as_extracts, "Write a shuffle as extracts and a construct"),
    Coded(construct_as_inserts, "Build a composite by insertions, in any order"),
    Coded(insert_as_construct, "Write an insertion as extracts and a construct"),
    Coded(extract_dynamically, "Extract a lane with OpVectorExtractDynamic"),
    Coded(extract_through_memory, "Extract a part by storing the whole and loading the part"),
    Coded(dynamic_extract_as_selects, "Choose a lane with a chain of selections"),
]
