"""Give buffers and workgroup variables types that WGSL accepts, with every byte where it was.

What is coherent or reached by atomics becomes `atomic<T>`. A storage buffer that is written is marked Writable.
A buffer is declared as plain words if no type has its layout, or if it shares its binding, and so its
bytes, with another. Needs every pointer to lead to a declaration.
"""

from __future__ import annotations

from typing import final

from spirvane.errors import Unsupported
from spirvane.wgsl.builder import Rewriter
from spirvane.wgsl.ir import Node
from spirvane.wgsl.lowerings.atomics import build_atomic
from spirvane.wgsl.lowerings.bindings import entry_points_using
from spirvane.wgsl.lowerings.places import Place, Shaped, Words, load, store
from spirvane.wgsl.lowerings.shapes import (
    Inexpressible,
    Shape,
    Shaper,
    is_direct,
    round_up,
    scalar_size,
    structs_within,
)
from spirvane.wgsl.options import Job
from spirvane.wgsl.types import ARRAY, MATRIX, STRUCT, U32, Member, Type, vector


def lower_memory(job: Job) -> None:
    spaces = ("uniform", "storage", "immediate", "workgroup")
    variables = [variable for variable in job.program.globals if variable.type.space in spaces]
    if variables:
        _Memory(job, variables).lower()


@final
class _Variable:
    def __init__(self, node: Node) -> None:
        self.node = node
        self.space = node.type.space
        self.whole = Member(node.name, node.type.element, {})
        self.atomics: set[Member] = set()
        self.is_written = False
        self.shape: Shape | None = None  # None for words.
        self.replacement = node


@final
class _Memory(Rewriter):
    def __init__(self, job: Job, variables: list[Node]) -> None:
        super().__init__(job.program)
        self._job = job
        self._variables = {node: _Variable(node) for node in variables}
        self._shapers: dict[str, Shaper] = {}
        self._unsized: dict[Type, bool] = {}  # These two are by block, which many variables may share.
        self._extents: dict[Type, int] = {}

    def lower(self) -> None:
        self._survey()
        for group in self._by_binding():
            first = group[0]
            if "coherent" in self.program.ops and first.space == "storage" and any(one.is_written for one in group):
                from spirvane.wgsl.lowerings.coherence import coherent_members

                for variable in group:
                    variable.atomics |= coherent_members(variable.node)
            if len(group) > 1 or not self._find_shape(first):
                self._declare_words(group)
            if any(variable.is_written for variable in group) and first.space == "storage":
                first.replacement.annotate("Writable", 1)
        changed = {node: variable for node, variable in self._variables.items() if variable.replacement is not node}
        self._variables = changed
        if changed:
            self.run()
            kept = [changed[node].replacement if node in changed else node for node in self.program.globals]
            self.program.globals = list(dict.fromkeys(kept))

    def _survey(self) -> None:
        for function in self.program.functions:
            for node in function.nodes():
                if node.op == "store" or node.op == "atomic":
                    variable = self._variables.get(node.arguments[0].root)
                    if variable is not None:
                        variable.is_written = True
                        if node.op == "atomic":
                            variable.atomics.add(_innermost_member(variable.whole, node.arguments[0]))
                    if node.op == "atomic" and (variable is None or variable.space not in ("storage", "workgroup")):
                        raise Unsupported("atomics outside buffers and workgroup memory", "", "use plain arithmetic")

    def _by_binding(self) -> list[list[_Variable]]:
        """Buffers are in one group if an entry point uses both at one binding."""
        slots: dict[object, list[_Variable]] = {}
        for node, variable in self._variables.items():
            place = [node.attributes.get(name, 0) for name in ("DescriptorSet", "Binding", "Element")]
            slots.setdefault((variable.space, *place) if "Binding" in node.attributes else node, []).append(variable)
        if len(slots) == len(self._variables):
            return list(slots.values())
        users = entry_points_using(self.program)
        groups = []
        for group in slots.values():
            entries = [entry for variable in group for entry in users.get(variable.node, [])]
            groups += [group] if len(set(entries)) < len(entries) else [[variable] for variable in group]
        return groups

    def _find_shape(self, variable: _Variable) -> bool:
        space, types, node = variable.space, self.program.types, variable.node
        if space == "workgroup" and not variable.atomics:
            return True
        block = variable.whole.type
        if block not in self._unsized:
            self._unsized[block] = any(_is_unsized(member.type) for member in block.members)
        is_unsized = self._unsized[block]
        if is_unsized and space != "storage" and space != "workgroup":
            raise Unsupported("a uniform buffer without a fixed size", _place(node), "use a storage buffer")
        if space not in self._shapers:
            self._shapers[space] = Shaper(types, space, set())
        shaper = Shaper(types, space, variable.atomics) if variable.atomics else self._shapers[space]
        try:
            shape = shaper.shape(variable.whole)
            if space == "storage" and not is_unsized:
                shape = self._within_extent(variable, shape)
        except Inexpressible:
            return False
        variable.shape = shape
        if space == "immediate" and any(
            member.type.kind == ARRAY for struct in structs_within(shape.stored) for member in struct.members
        ):
            return False
        if not is_direct(shape):
            self._redeclare(variable, shape.stored)
        variable.replacement.annotate("Size", shape.size)
        return True

    def _within_extent(self, variable: _Variable, shape: Shape) -> Shape:
        """Vulkan takes a buffer that ends with its last member, but WebGPU wants the padding after that too."""
        extent = round_up(_extent(variable.whole.type, self._extents), 4)
        if shape.size > extent:
            shape = Shaper(self.program.types, "storage", variable.atomics, extent).shape(variable.whole)
        if shape.size > extent:
            raise Inexpressible
        return shape

    def _redeclare(self, variable: _Variable, content: Type) -> Node:
        node = variable.replacement = Node(
            "var", self.program.types.pointer(variable.space, content), variable.node.arguments
        )
        node.name = variable.node.name or variable.whole.type.name
        node.attributes = variable.node.attributes
        return node

    def _declare_words(self, group: list[_Variable]) -> None:
        first, types = group[0], self.program.types
        if first.space == "immediate":
            raise Unsupported(
                "push constants with arrays or an irregular layout", _place(first.node), "drop --immediates"
            )
        size = 4
        if first.space == "uniform":
            size = round_up(max(_extent(variable.whole.type, self._extents) for variable in group), 16)
            content = types.array(vector(U32, 4), size // 16)
        else:
            is_atomic = any(
                variable.atomics or (variable.is_written and _shares_words(variable.whole.type)) for variable in group
            )
            if first.space == "workgroup":
                size = round_up(max(_extent(variable.whole.type, self._extents) for variable in group), 4)
            content = types.array(
                types.atomic(U32) if is_atomic else U32, size // 4 if first.space == "workgroup" else 0
            )
        words = self._redeclare(first, content)
        words.annotate("Size", size)
        for variable in group:
            variable.shape = None
            variable.replacement = words

    def visit(self, node: Node) -> Node | None:
        if not node.arguments or not node.arguments[0].type.space:
            return None
        pointer = node.arguments[0]
        variable = self._variables.get(pointer.root)
        if variable is None:
            return None
        if node.op == "access":
            return node
        place: Place = Words(self, variable.whole, variable.replacement)
        if variable.shape is not None:
            place = Shaped(self, variable.shape, variable.replacement)
        for index in pointer.path():
            place = place.step(index)
        if node.op == "store":
            store(place, node.arguments[1])
            return node
        if node.op == "atomic":
            return build_atomic(self, node, place.cell())
        return load(place) if node.op == "load" else place.length()


def _place(variable: Node) -> str:
    return f"the buffer {variable.name or variable.type.element.name!r}"


def _is_unsized(of_type: Type) -> bool:
    return of_type.kind == ARRAY and not of_type.count


def _innermost_member(member: Member, pointer: Node) -> Member:
    of_type = member.type
    for index in pointer.path():
        if of_type.kind == STRUCT:
            member = of_type.members[index.bits]
        of_type = of_type.child(index.bits)
    return member


def _shares_words(root: Type) -> bool:
    return any(
        0 < member.type.without_arrays().width < 32 for struct in structs_within(root) for member in struct.members
    )


def _extent(root: Type, extents: dict[Type, int]) -> int:
    """The offset after the last byte of a struct. `extents` has those found so far."""
    if root.kind != STRUCT:
        raise Unsupported("a buffer that is not a struct", "", "put its content in a block")
    for struct in [] if root in extents else structs_within(root):
        extents[struct] = 4
        for member in struct.members:
            attributes, inner, level = member.attributes, member.type, 0
            end = attributes.get("Offset", 0)
            while inner.kind == ARRAY:
                end += attributes.get(f"Stride{level}", 0) * (inner.count - 1)
                inner, level = inner.element, level + 1
            if inner.kind == MATRIX:
                lines, lanes = inner.count, inner.element.count
                lines, lanes = (lanes, lines) if "RowMajor" in attributes else (lines, lanes)
                end += attributes.get("MatrixStride", 0) * (lines - 1) + scalar_size(inner) * lanes
            else:
                end += extents[inner] if inner.kind == STRUCT else scalar_size(inner) * inner.lanes
            extents[struct] = max(extents[struct], end)
    return extents[root]
