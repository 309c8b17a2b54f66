"""Regroup a whole tree of additions, where the rules see only two levels of it.

    ((x + 1) + y) + x + 2    =>    x * 2 + y + 3            v.x + 2 * v.y + v.z    =>    dot(v, vec3(1, 2, 1))
    v + vec3(s) + vec3(t)    =>    v + vec3(s + t)          a.x * b.x + a.y * b.y  =>    dot(a, b)

Integers wrap, so this is exact for them. Floats need every liberty. A tree is rebuilt only if it gets shorter.
Keeps the CFG.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.blocks import is_structured
from spirvane.analysis.flow import control_flow
from spirvane.analysis.qualifiers import has_same_decorations, is_relaxed
from spirvane.edit.annotations import copy_decorations
from spirvane.edit.builder import Builder
from spirvane.edit.values import replace_value
from spirvane.grammar import op
from spirvane.ir.code import NO_ID, Function, Instruction
from spirvane.ir.constants import NOT_CONSTANT, to_signed
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.optimizer.options import Options
from spirvane.optimizer.passes.simplify.floats import FAST
from spirvane.optimizer.passes.simplify.folding import Folder, splat_bits
from spirvane.optimizer.passes.simplify.matcher import is_ordinary_size
from spirvane.optimizer.passes.simplify.packing import MOST_LANES, lane_source, splatted
from spirvane.optimizer.passes.simplify.simplifier import erase_unused
from spirvane.semantics.operations import UNDEFINED
from spirvane.semantics.values import float_bits, float_from_bits, rounded

_MOST_NODES: Final = 64
_SIGNS: Final = {
    op.I_ADD: [1, 1], op.F_ADD: [1, 1], op.I_SUB: [1, -1], op.F_SUB: [1, -1], op.S_NEGATE: [-1], op.F_NEGATE: [-1],
}  # fmt: skip

_Number = int | float
_Terms = dict[int, _Number]  # The factor of each value.


def regroup_sums(module: Module, functions: list[Function], options: Options) -> bool:
    folder = Folder(module, options.fast_math)
    changed = False
    for function in functions:
        for block in control_flow(module, function).order():
            inner: set[Instruction] = set()
            for root in reversed(block.instructions()):
                if root.opcode in _SIGNS and root.is_placed and root not in inner:
                    tree = _Sum(folder, root)
                    changed = tree.regroup() or changed
                    inner.update(tree.nodes)
    return changed


@final
class _Sum:
    def __init__(self, folder: Folder, root: Instruction) -> None:
        self.nodes: list[Instruction] = []
        self._folder = folder
        self._module = folder.module
        self._root = root
        self._type = self._module.types.get(root.type_id)
        self._is_float = self._type.scalar.is_float
        self._terms: _Terms = {}
        self._uses: dict[int, int] = {}  # Of each term, within the tree.
        self._constant: list[_Number] = [0] * self._type.lanes
        self._builder = Builder.before(self._module, root)
        self._made: list[Instruction] = []

    def regroup(self) -> bool:
        module, numeric = self._module, self._type
        # Implied: what is added and is not `numeric.is_scalar or numeric.is_vector` has no width.
        is_plain = (numeric.is_scalar or numeric.is_vector) and numeric.width >= 32
        if not is_plain or not self._is_free(self._root) or not self._flatten():
            return False
        terms = {value: factor for value, factor in self._terms.items() if self._bits(factor)}
        freed = self._join_lanes(terms) if numeric.is_float else 0
        if numeric.is_vector:
            freed = self._join_splats(terms) + self._join_columns(terms)
        if any(self._constant):
            terms[self._folder.constant(numeric, [self._bits(number) for number in self._constant])] = 1
        total = self._add_up(numeric, terms)
        is_shorter = len(self._made) < len(self.nodes) + freed
        if is_shorter:
            self._made += [module.definition(operand) for operand in self._root.operands]
            replace_value(module, self._root, total)
        erase_unused(module, self._made)
        return is_shorter

    def _is_free(self, node: Instruction) -> bool:
        """Whether it may be computed otherwise. A decoration may promise that an integer does not wrap."""
        if self._is_float:
            return self._folder.floats.allows(node, self._type.width, FAST)
        return not self._module.annotations.is_decorated(node.result_id)

    def _is_inner(self, node: Instruction) -> bool:
        module = self._module
        is_own = node.parent is self._root.parent and module.use_count(node.result_id) == 1
        return is_own and has_same_decorations(module, node, self._root)

    def _flatten(self) -> bool:
        """False if a constant is not an ordinary number."""
        module = self._module
        pending: list[tuple[int, _Number]] = [(self._root.result_id, 1)]
        while pending:
            value, factor = pending.pop()
            node = module.definition(value)
            if node.type_id != self._root.type_id or not self._is_ordinary(factor):
                return False
            parts = self._parts(node) if len(self.nodes) < _MOST_NODES else []
            if parts and (node is self._root or self._is_inner(node)):
                self.nodes.append(node)
                pending += [(part, factor * weight) for part, weight in reversed(parts)]
            # Shortcut: all the scalars of what is not `module.constants.is_fixed` are undefined.
            elif module.constants.is_fixed(value) and UNDEFINED not in self._folder.scalars(value):
                lanes = zip(self._constant, self._folder.scalars(value), strict=True)
                self._constant = [total + factor * self._number(bits) for total, bits in lanes]
            else:
                self._terms[value] = self._terms.get(value, 0) + factor
                self._uses[value] = self._uses.get(value, 0) + 1
        return all(self._is_ordinary(number) for number in [*self._constant, *self._terms.values()])

    def _parts(self, node: Instruction) -> list[tuple[int, _Number]]:
        if node.opcode in _SIGNS:
            return list(zip(node.operands, _SIGNS[node.opcode], strict=True))
        if node.opcode in (op.I_MUL, op.F_MUL, op.VECTOR_TIMES_SCALAR):
            for value, other in zip(node.operands, reversed(node.operands), strict=True):
                bits = splat_bits(self._module, other)
                if bits != NOT_CONSTANT and self._module.type_of(value) is self._type:
                    return [(value, self._number(bits))]
        return []

    def _number(self, bits: int) -> _Number:
        return float_from_bits(bits, self._type.width) if self._is_float else to_signed(bits, self._type.width)

    def _bits(self, number: _Number) -> int:
        width = self._type.width
        return float_bits(rounded(float(number) + 0.0, width), width) if self._is_float else int(number) % (1 << width)

    def _is_ordinary(self, number: _Number) -> bool:
        width = 16 if is_relaxed(self._module, self._root) else self._type.width
        return not self._is_float or number == 0 or is_ordinary_size(float(number), width)

    def _is_only_here(self, value: int) -> bool:
        return self._module.use_count(value) == self._uses.get(value)

    def _join_splats(self, terms: _Terms) -> int:
        """Like the next method, it returns how many instructions outside the tree become unused."""
        splats = [value for value in terms if splatted(self._module, value) and self._is_only_here(value)]
        if len(splats) < 2:
            return 0
        scalars: _Terms = {}
        for value in splats:
            scalar = splatted(self._module, value)
            scalars[scalar] = scalars.get(scalar, 0) + terms.pop(value)
        lane = self._add_up(self._type.scalar, scalars)
        terms[self._make(op.COMPOSITE_CONSTRUCT, self._type, [lane] * self._type.count)] = 1
        return len(splats)

    def _join_lanes(self, terms: _Terms) -> int:
        module = self._module
        groups: dict[tuple[int, ...], dict[int, int]] = {}  # By the vectors whose lanes are multiplied, and by lane.
        for value, factor in terms.items():
            picks = self._picks(value, factor)
            vectors = sorted([lane_source(module, pick) for pick in picks])
            lanes = {module.definition(pick).operands[-1] for pick in picks} if NO_ID not in vectors else set()
            if len(lanes) == 1 and self._is_only_here(value):
                groups.setdefault(tuple(vectors), {})[min(lanes)] = value
        freed = 0
        for sources, by_lane in groups.items():
            vector = module.type_of(sources[0])
            if len(sources) == 1 and 1 < len(by_lane) <= MOST_LANES:
                # A lane that is not summed may hold any bits, so a weight of zero would not do.
                used, summed = sorted(by_lane), sources[0]
                if len(used) < vector.count:
                    vector = module.types.vector(self._type, len(used))
                    summed = self._make(op.VECTOR_SHUFFLE, vector, [summed, summed, *used])
                operands = [summed, self._folder.constant(vector, [self._bits(terms[by_lane[at]]) for at in used])]
            elif len(by_lane) == vector.count and [module.type_of(source) for source in sources] == [vector, vector]:
                operands = list(sources)
            else:
                continue
            for value in by_lane.values():
                del terms[value]
            terms[self._make(op.DOT, self._type, operands)] = 1
            freed += len(by_lane)
        return freed

    def _join_columns(self, terms: _Terms) -> int:
        """Vectors that are each scaled by one lane of another are the columns of a matrix."""
        module = self._module
        groups: dict[int, dict[int, Instruction]] = {}  # By the other vector, and by its lane.
        for value, factor in terms.items():
            product = module.definition(value)
            if product.opcode == op.VECTOR_TIMES_SCALAR and factor == 1 and self._is_inner(product):
                weight = module.definition(product.operands[-1])
                if lane_source(module, weight.result_id):
                    groups.setdefault(lane_source(module, weight.result_id), {})[weight.operands[-1]] = product
        freed = 0
        for weights, products in groups.items():
            if (
                len(products) == module.type_of(weights).count
                and max(len(products), self._type.count) <= MOST_LANES
                and is_structured(module)
            ):
                columns = [column for at in range(len(products)) for column in products[at].operands[:-1]]
                matrix = self._make(op.COMPOSITE_CONSTRUCT, module.types.matrix(self._type, len(columns)), columns)
                for product in products.values():
                    del terms[product.result_id]
                    freed += 1 + (module.use_count(product.operands[-1]) == 1)
                terms[self._make(op.MATRIX_TIMES_VECTOR, self._type, [matrix, weights])] = 1
        return freed

    def _picks(self, value: int, factor: _Number) -> list[int]:
        """The two sides of a product that may be regrouped, or else the value."""
        node = self._module.definition(value)
        return node.operands if node.opcode == op.F_MUL and factor == 1 and self._is_inner(node) else [value]

    def _add_up(self, numeric: Type, terms: _Terms) -> int:
        integers = (op.I_ADD, op.I_SUB, op.I_MUL, op.S_NEGATE)
        add, subtract, multiply, negate = (op.F_ADD, op.F_SUB, op.F_MUL, op.F_NEGATE) if self._is_float else integers
        total = NO_ID
        for value, factor in sorted(terms.items(), key=lambda term: term[1] == -1):
            if factor == -1:
                total = self._make(subtract, numeric, [total, value]) if total else self._make(negate, numeric, [value])
                continue
            if factor != 1:
                value = self._make(
                    multiply, numeric, [value, self._module.constants.splat(numeric, self._bits(factor))]
                )
            total = self._make(add, numeric, [total, value]) if total else value
        return total or self._module.constants.splat(numeric, 0)

    def _make(self, opcode: int, result: Type, operands: list[int]) -> int:
        value = self._builder.value(opcode, result, operands)
        if opcode not in (op.COMPOSITE_CONSTRUCT, op.VECTOR_SHUFFLE):
            copy_decorations(self._module, self._root.result_id, value)
        self._made.append(self._module.definition(value))
        return value
