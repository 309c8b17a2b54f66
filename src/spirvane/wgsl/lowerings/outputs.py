"""Make stage outputs private variables, which their entry point returns.

In a pipeline, a vertex output takes the type and interpolation of the fragment input at its location.
Needs inputs to be parameters.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.errors import Unsupported
from spirvane.grammar import kind
from spirvane.grammar.enums import BuiltIn
from spirvane.grammar.lookup import spell
from spirvane.wgsl.builder import Rewriter
from spirvane.wgsl.ir import Function, Node
from spirvane.wgsl.lowerings.varyings import (
    DISTANCES,
    MOST_DISTANCES,
    Leaf,
    Slot,
    leaves_of,
    locate_distances,
    slots_of,
)
from spirvane.wgsl.options import Job, place_of
from spirvane.wgsl.types import F32, NOTHING, U32, Member, Type, vector

_BUILTINS: Final = {
    BuiltIn.POSITION: ("position", "vertex"),
    BuiltIn.CLIP_DISTANCE: ("clip_distances", "vertex"),
    BuiltIn.FRAG_DEPTH: ("frag_depth", "fragment"),
    BuiltIn.SAMPLE_MASK: ("sample_mask", "fragment"),
}
_DROPPED: Final = {BuiltIn.POINT_SIZE: "point-size", BuiltIn.CULL_DISTANCE: "cull-distance"}  # With their codes.
_ONE: Final = 0x3F800000


def lower_outputs(job: Job) -> None:
    entries = job.program.entry_points()
    has_outputs = any(variable.type.space == "output" for variable in job.program.globals)
    if any(entry.stage == "vertex" or (entry.stage == "fragment" and has_outputs) for entry in entries):
        privatizer = _Privatizer(job)
        privatizer.run()
        for entry in entries:
            if entry.stage != "compute":
                _Returns(job, entry, privatizer.outputs(entry), privatizer.written).rewrite(entry)
        job.program.globals = [part for variable in job.program.globals for part in privatizer.parts(variable)]
    for entry in entries:
        entry.interface = []


def _matters(output: Node, value: Node) -> bool:
    """No point is smaller than one pixel, which is the size of all in WebGPU."""
    return output.attributes.get("BuiltIn") != BuiltIn.POINT_SIZE or value.op != "constant" or value.bits > _ONE


@final
class _Privatizer(Rewriter):
    """Also takes blocks of built-ins apart, and keeps only the members that are used."""

    def __init__(self, job: Job) -> None:
        super().__init__(job.program)
        self.written: set[Node] = set()
        self._blocks: dict[Node, dict[int, Node]] = {}
        self._outputs = {variable for variable in job.program.globals if variable.type.space == "output"}
        for variable in job.program.globals:
            if variable in self._outputs:
                content = variable.type.element
                variable.type = job.program.types.pointer("private", content)
                if content.members and all("BuiltIn" in member.attributes for member in content.members):
                    self._blocks[variable] = {}
                    for index, member in enumerate(content.members):
                        if member.attributes["BuiltIn"] == BuiltIn.POSITION:
                            self._member(variable, index)

    def parts(self, variable: Node) -> list[Node]:
        members = self._blocks.get(variable)
        return [variable] if members is None else [members[index] for index in sorted(members)]

    def outputs(self, entry: Function) -> list[Node]:
        return [part for variable in entry.interface if variable in self._outputs for part in self.parts(variable)]

    def _member(self, block: Node, index: int) -> Node:
        members = self._blocks[block]
        if index not in members:
            member = block.type.element.members[index]
            initial = [self.part(value, index) for value in block.arguments]
            variable = members[index] = Node("var", self.program.types.pointer("private", member.type), initial)
            variable.name = member.name or spell(kind.BUILT_IN, member.attributes["BuiltIn"])
            variable.attributes = block.attributes | member.attributes
        return members[index]

    def visit(self, node: Node) -> Node | None:
        if not node.arguments or node.arguments[0].type.space != "private":
            return None
        pointer = node.arguments[0]
        if pointer not in self._blocks:
            if node.op == "access":
                node.type = self.program.types.pointer("private", node.type.element)
            elif node.op == "store":
                self._note_store(pointer, node.arguments[1])
            return None
        if node.op == "access":
            return self._member(pointer, node.arguments[1].bits)
        members = [self._member(pointer, index) for index in range(pointer.type.element.count)]
        if node.op == "load":
            return self.construct(node.type, [self.load(member) for member in members])
        for index, member in enumerate(members):
            self._note_store(member, self.store(member, self.part(node.arguments[1], index)).arguments[1])
        return node

    def _note_store(self, pointer: Node, value: Node) -> None:
        if _matters(pointer, value):
            self.written.add(pointer.root)


@final
class _Returns(Rewriter):
    def __init__(self, job: Job, entry: Function, variables: list[Node], written: set[Node]) -> None:
        super().__init__(job.program)
        self._job = job
        self._entry = entry
        self._variables: dict[Leaf, Node] = {}
        self._members: list[Member] = []
        self._sources: list[list[Leaf]] = []  # For each member.
        for variable in variables:
            for leaf in leaves_of(variable.name, variable.type.element, variable.attributes):
                self._variables[leaf] = variable
                if leaf.builtin >= 0:
                    is_set = variable in written or any(_matters(variable, value) for value in variable.arguments)
                    self._add_builtin(leaf, is_set)
        if entry.stage == "vertex" and not any(leaf.builtin == BuiltIn.POSITION for leaf in self._variables):
            self._add("position", vector(F32, 4), "@builtin(position)", [])  # Vulkan leaves it undefined.
        if entry.stage == "vertex":
            self._pass_distances()
        self._add_locations(slots_of(list(self._variables)))
        if len(self._members) == 1:
            entry.result = self._members[0].type
            entry.result_text = self._members[0].text
        elif self._members:
            entry.result = job.program.types.struct(f"{entry.stage.capitalize()}Output", self._members)

    def _pass_distances(self) -> None:
        chosen, leaves = self._job.options.distance_location, list(self._variables)
        for leaf in leaves:
            if leaf.builtin in DISTANCES:
                read_at = self._job.distance_locations.get(leaf.builtin)
                location = read_at if chosen is None else chosen + DISTANCES[leaf.builtin]
                if location is not None:
                    for part in locate_distances(leaf, location, leaves):
                        self._variables[part] = self._variables[leaf]

    def _add(self, name: str, of_type: Type, text: str, leaves: list[Leaf]) -> None:
        member = Member(name, of_type, {})
        member.text = text
        self._members.append(member)
        self._sources.append(leaves)

    def _add_builtin(self, leaf: Leaf, is_written: bool) -> None:
        number, entry = leaf.builtin, self._entry
        if not is_written and number != BuiltIn.POSITION:
            return
        if number == BuiltIn.PRIMITIVE_SHADING_RATE_KHR:  # A pipeline must ask for it, which WebGPU's cannot.
            return
        if number in _DROPPED:
            self._job.differ(_DROPPED[number], place_of(entry))
            return
        name, stage = _BUILTINS.get(number, ("", ""))
        if stage != entry.stage or (number == BuiltIn.CLIP_DISTANCE and leaf.type.count > MOST_DISTANCES):
            feature = f"the built-in {spell(kind.BUILT_IN, number)} as a {entry.stage} output"
            raise Unsupported(feature, place_of(entry), "WebGPU has nothing like it")
        if number == BuiltIn.CLIP_DISTANCE:
            self.program.require("enable clip_distances")
        invariant = " @invariant" if number == BuiltIn.POSITION and "Invariant" in leaf.attributes else ""
        self._add(name, U32 if number == BuiltIn.SAMPLE_MASK else leaf.type, f"@builtin({name}){invariant}", [leaf])

    def _add_locations(self, slots: list[Slot]) -> None:
        entry = self._entry
        wanted: dict[int, Node] = {}
        if entry.stage == "vertex" and self._job.options.is_pipeline:
            inputs = [node for other in self.program.entry_points() if other is not entry for node in other.parameters]
            wanted = {node.attributes["Location"]: node for node in inputs if "Location" in node.attributes}
        is_dual = any(slot.blend_source for slot in slots)
        if is_dual:
            self.program.require("enable dual_source_blending")
            places = [(slot.location, slot.blend_source) for slot in slots]
            if places != [(0, 0), (0, 1)] or slots[0].type.scalar is not slots[1].type.scalar:
                feature = "dual-source blending other than with two outputs of one type at location 0"
                raise Unsupported(feature, place_of(entry), "write exactly those")
        for slot in slots:
            name, reader = slot.name or f"output_{slot.location}", wanted.pop(slot.location, None)
            if reader is not None:
                self._add(name, reader.type, reader.text, slot.leaves)
                continue
            text = f"@location({slot.location})"
            if entry.stage == "vertex":
                self._add(name, slot.type, text + slot.interpolation, slot.leaves)
            else:  # Vulkan lets a colour have fewer channels than its target, and WebGPU only more.
                text += f" @blend_src({slot.blend_source})" if is_dual else ""
                self._add(name, vector(slot.type.scalar, 4), text, slot.leaves)
        for location, unmatched in wanted.items():
            self._job.warn(
                f"the fragment shader reads location {location}, which the vertex shader lacks: it gets zero"
            )
            self._add(unmatched.name, unmatched.type, unmatched.text, [])

    def visit(self, node: Node) -> Node | None:
        result = self._entry.result
        if node.op == "return" and result is not NOTHING:
            values = [self._gather(member.type, self._sources[index]) for index, member in enumerate(self._members)]
            node.arguments = [self.construct(result, values)]
        return None

    def _read(self, leaf: Leaf) -> Node:
        pointer = self._variables[leaf]
        for index in leaf.path + ([0] if leaf.builtin == BuiltIn.SAMPLE_MASK else []):
            pointer = self.access(pointer, self.uint(index))
        value = self.load(pointer)
        if leaf.builtin == BuiltIn.POSITION and self._job.options.flip_y:
            return self.binary("mul", value, self.join([self.number(F32, sign) for sign in (1, -1, 1, 1)]))
        return value

    def _gather(self, of_type: Type, leaves: list[Leaf]) -> Node:
        if len(leaves) == 1 and not leaves[0].component and leaves[0].type.lanes >= of_type.lanes:
            value = self._read(leaves[0])
            return value if value.type is of_type else self.convert(self.resize(value, of_type.lanes), of_type.scalar)
        lanes = [self.program.zero(of_type.scalar)] * 4
        if self._entry.stage == "fragment":
            lanes[3] = self.number(of_type.scalar, 1)
        for leaf in leaves:
            value = self.convert(self._read(leaf), of_type.scalar)
            for lane in range(leaf.type.lanes):
                lanes[leaf.component + lane] = self.swizzle(value, [lane])
        return self.join(lanes[: of_type.lanes])
