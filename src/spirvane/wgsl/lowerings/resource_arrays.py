"""Give each element of an array of textures, samplers or buffers a variable of its own.

    texture(maps[i], uv)    =>    switch i { case 0: { ...maps_0... } default: { ...maps_1... } }

Only the elements that an index can reach are declared. Needs specialized parameters.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.errors import Unsupported
from spirvane.wgsl.builder import Rewriter
from spirvane.wgsl.ir import DEFAULT, Node, Region
from spirvane.wgsl.lowerings.parameters import derivation, is_step
from spirvane.wgsl.options import Job, place_of
from spirvane.wgsl.types import ARRAY, NOTHING, U32, Type

_MOST_CHOICES: Final = 64
_MOST_GIVEN_CHOICES: Final = 8192  # In one operation, whose texture and sampler may both be chosen.


def split_resource_arrays(job: Job) -> None:
    arrays = [variable for variable in job.program.globals if _is_resource_array(variable)]
    for name in job.options.array_sizes:
        if not any(name in _names(array) and not _content(array).count for array in arrays):
            job.warn(f"no unbounded array of resources called {name!r} is in use, to give a size to")
    if arrays:
        splitter = _Splitter(job, arrays)
        splitter.run()
        job.program.globals = [part for variable in job.program.globals for part in splitter.leaves(variable)]


def _content(variable: Node) -> Type:
    return variable.type.element if variable.type.space else variable.type


def _names(array: Node) -> list[str]:
    """What `--array-size` may call it. The last serves a module without names."""
    slot = f"{array.attributes.get('DescriptorSet', 0)}.{array.attributes.get('Binding', 0)}"
    return [name for name in (array.name, _content(array).without_arrays().name, slot) if name]


def _is_resource_array(variable: Node) -> bool:
    is_resource = variable.op == "resource" or variable.type.space in ("uniform", "storage")
    return is_resource and _content(variable).kind == ARRAY


@final
class _Splitter(Rewriter):
    def __init__(self, job: Job, arrays: list[Node]) -> None:
        super().__init__(job.program)
        self._elements: dict[Node, dict[int, Node]] = {array: {} for array in arrays}
        self._sizes = job.options.array_sizes
        self._undecided: set[Node] = set()  # Steps that depend on a variable index into such an array.

    def leaves(self, variable: Node) -> list[Node]:
        found = []
        pending = [variable]
        while pending:
            node = pending.pop()
            if node in self._elements:
                pending += [self._elements[node][index] for index in sorted(self._elements[node], reverse=True)]
            else:
                found.append(node)
        return found

    def visit(self, node: Node) -> Node | None:
        if not any(argument in self._elements or argument in self._undecided for argument in node.arguments):
            return None
        if is_step(node):
            if node.arguments[0] in self._elements and node.arguments[1].op == "constant":
                return self._element(node.arguments[0], node.arguments[1].bits)
            self._undecided.add(node)
            return node
        if node.arguments[0] in self._elements:
            raise Unsupported("a copy of a whole array of buffers", place_of(self.function), "copy each element")
        return self._choose(node)

    def _element(self, array: Node, index: int) -> Node:
        elements = self._elements[array]
        if index not in elements:
            content = _content(array)
            of_type = content.element
            element = Node(
                array.op, self.program.types.pointer(array.type.space, of_type) if array.type.space else of_type, []
            )
            element.name = f"{array.name or 'resource'}_{index}"
            element.attributes = array.attributes
            element.annotate("Element", array.attributes.get("Element", 0) * content.count + index)
            elements[index] = element
            if of_type.kind == ARRAY:
                self._elements[element] = {}
        return elements[index]

    def _given_size(self, array: Node) -> int:
        sizes = [self._sizes[name] for name in _names(array) if name in self._sizes]
        return sizes[0] if sizes and not _content(array).count else 0

    def _too_many(self, array: Node) -> Unsupported:
        name = _names(array)[0]
        place = f"{name}, {place_of(self.function)}"
        if _content(array).count or self._given_size(array):
            advice = f"limit the index to {_MOST_CHOICES} values with & or min, or use a texture array"
            return Unsupported("a variable index into a large array of resources", place, advice)
        advice = f"say how many elements it has with --array-size {name}=N"
        return Unsupported("a variable index into an unbounded array of resources", place, advice)

    def _choose(self, user: Node) -> Node:
        steps = [node for node in derivation(user.arguments[0]) if node in self._undecided]
        outer = self.region
        result = user if user.type is NOTHING else self.variable(user.type, user.name)
        pending: list[tuple[Region, int, dict[Node, Node]]] = [(outer, 0, {})]
        choices = 0
        while pending:
            self.region, done, chosen = pending.pop()
            node = steps[done] if done < len(steps) else user
            arguments = [chosen.get(argument, argument) for argument in node.arguments]
            if node is user:
                value = self.copy(user, arguments)
                if result is not user:
                    self.store(result, value)
            elif arguments[0] not in self._elements:
                pending.append((self.region, done + 1, chosen | {node: self.copy(node, arguments)}))
            elif arguments[1].op == "constant":
                pending.append((self.region, done + 1, chosen | {node: self._element(arguments[0], arguments[1].bits)}))
            else:
                given = self._given_size(arguments[0])
                count = min(given or _content(arguments[0]).count or 1 << 32, _bound(arguments[1]))
                choices += count
                if count > max(given, _MOST_CHOICES) or choices > (
                    _MOST_GIVEN_CHOICES if self._sizes else 4 * _MOST_CHOICES
                ):
                    raise self._too_many(arguments[0])
                for index, case in enumerate(self.nest("switch", [arguments[1]], count)):
                    case.cases = [index if index < count - 1 else DEFAULT]
                    pending.append((case, done + 1, chosen | {node: self._element(arguments[0], index)}))
        self.region = outer
        return user if result is user else self.load(result)


def _bound(index: Node) -> int:
    """A number above any valid index that the node can yield."""
    if index.op == "bitcast":
        index = index.arguments[0]
    if index.op in ("and", "min", "clamp", "mod", "signedMod") and index.type.is_integer:
        limit = index.arguments[-1]
        if limit.op == "constant" and (limit.type is U32 or limit.bits < 1 << 31):
            return max(limit.bits + (index.op not in ("mod", "signedMod")), 1)
    return 1 << 32
