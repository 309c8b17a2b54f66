"""Make stage inputs the parameters of their entry point, and pass them to the functions that read them.

They stay values, because WGSL would take a built-in that was copied to a private variable as not uniform.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.errors import Unsupported
from spirvane.grammar import kind
from spirvane.grammar.enums import BuiltIn
from spirvane.grammar.lookup import spell
from spirvane.wgsl.builder import Builder
from spirvane.wgsl.ir import Function, Node
from spirvane.wgsl.lowerings.varyings import DISTANCES, Leaf, leaves_of, locate_distances, slots_of
from spirvane.wgsl.operations import has_convergent
from spirvane.wgsl.options import Job, place_of
from spirvane.wgsl.types import ARRAY, BOOL, F32, U32, Member, Type, vector

# WGSL's name, type and extension, and the stages that have it.
_BUILTINS: Final[dict[int, tuple[str, Type, str, str]]] = {
    BuiltIn.VERTEX_INDEX: ("vertex_index", U32, "", "vertex"),
    BuiltIn.INSTANCE_INDEX: ("instance_index", U32, "", "vertex"),
    BuiltIn.VERTEX_ID: ("vertex_index", U32, "", "vertex"),
    BuiltIn.FRAG_COORD: ("position", vector(F32, 4), "", "fragment"),
    BuiltIn.FRONT_FACING: ("front_facing", BOOL, "", "fragment"),
    BuiltIn.SAMPLE_ID: ("sample_index", U32, "", "fragment"),
    BuiltIn.SAMPLE_MASK: ("sample_mask", U32, "", "fragment"),
    BuiltIn.PRIMITIVE_ID: ("primitive_index", U32, "primitive_index", "fragment"),
    BuiltIn.LOCAL_INVOCATION_ID: ("local_invocation_id", vector(U32, 3), "", "compute"),
    BuiltIn.LOCAL_INVOCATION_INDEX: ("local_invocation_index", U32, "", "compute"),
    BuiltIn.GLOBAL_INVOCATION_ID: ("global_invocation_id", vector(U32, 3), "", "compute"),
    BuiltIn.WORKGROUP_ID: ("workgroup_id", vector(U32, 3), "", "compute"),
    BuiltIn.NUM_WORKGROUPS: ("num_workgroups", vector(U32, 3), "", "compute"),
    BuiltIn.SUBGROUP_LOCAL_INVOCATION_ID: ("subgroup_invocation_id", U32, "subgroups", "compute fragment"),
    BuiltIn.SUBGROUP_SIZE: ("subgroup_size", U32, "subgroups", "compute fragment"),
    BuiltIn.SUBGROUP_ID: ("subgroup_id", U32, "subgroups", "compute"),
    BuiltIn.NUM_SUBGROUPS: ("num_subgroups", U32, "subgroups", "compute"),
}
# What these are in Vulkan too, with one device, one layer, one viewport and every pixel shaded once.
_CONSTANTS: Final = {
    BuiltIn.DEVICE_INDEX: 0, BuiltIn.LAYER: 0, BuiltIn.VIEWPORT_INDEX: 0, BuiltIn.SHADING_RATE_KHR: 0,
    BuiltIn.FRAG_SIZE_EXT: 1, BuiltIn.FRAG_INVOCATION_COUNT_EXT: 1,
}  # fmt: skip
# What only the host knows is in a uniform with these members, the same for every shader.
_DRAW_MEMBERS: Final = ("base_vertex", "base_instance", "draw_index", "view_index", "is_multisampled")
_FROM_THE_DRAW: Final = {BuiltIn.BASE_VERTEX: 0, BuiltIn.BASE_INSTANCE: 1, BuiltIn.DRAW_INDEX: 2, BuiltIn.VIEW_INDEX: 3}
_FOUR_SAMPLES: Final = [(0.375, 0.125), (0.875, 0.375), (0.125, 0.625), (0.625, 0.875)]  # WebGPU's only other count.
# High, so that a vertex shader that was not told of it seldom has an output there, and the pipeline fails.
_USUAL_DISTANCE_LOCATION: Final = 10


def lower_inputs(job: Job) -> None:
    program = job.program
    needs: dict[Function, list[Node]] = {}
    for function in program.functions:
        nodes = function.nodes()
        used = dict.fromkeys([variable for variable in function.interface if variable.op == "input"])
        for node in nodes:
            if node.callee is not None:
                node.arguments += needs[node.callee]
            for argument in node.arguments:
                if argument.op == "input":
                    used[argument] = None
        needs[function] = list(used)
        if not used:
            continue
        if function.stage:
            values = _EntryInputs(job, function).build(needs[function])
        else:
            values = {variable: _add_parameter(function, variable.name, variable.type, "") for variable in used}
        for node in nodes:
            for index, argument in enumerate(node.arguments):
                if argument.op == "input":
                    node.arguments[index] = values[argument]
    program.globals = [variable for variable in program.globals if variable.op != "input"]


def _add_parameter(function: Function, name: str, of_type: Type, text: str) -> Node:
    parameter = Node("param", of_type, [])
    parameter.name = name
    parameter.text = text
    function.parameters.append(parameter)
    return parameter


@final
class _EntryInputs(Builder):
    def __init__(self, job: Job, entry: Function) -> None:
        super().__init__(job.program)
        self._job = job
        self._entry = entry
        self._builtins: dict[str, Node] = {}
        self._values: dict[Leaf, Node] = {}

    def build(self, variables: list[Node]) -> dict[Node, Node]:
        entry = self._entry
        leaves = {variable: leaves_of(variable.name, variable.type, variable.attributes) for variable in variables}
        if entry.stage == "fragment":
            self._locate_distances(leaves)
        for slot in slots_of([leaf for variable in variables for leaf in leaves[variable]]):
            if entry.stage == "compute":
                raise Unsupported("locations in a compute shader", place_of(entry), "use a buffer")
            text = f"@location({slot.location}){slot.interpolation if entry.stage == 'fragment' else ''}"
            parameter = _add_parameter(entry, slot.name or f"input_{slot.location}", slot.type, text)
            parameter.attributes = {"Location": slot.location}
            for leaf in slot.leaves:
                self._values[leaf] = self.swizzle(parameter, [leaf.component + at for at in range(leaf.type.lanes)])
        values = {}
        for variable in variables:
            parts = [self._values[leaf] if leaf.builtin < 0 else self._builtin(leaf) for leaf in leaves[variable]]
            value = values[variable] = self._assemble(variable.type, parts[::-1])
            if value in self.region.nodes[-1:]:
                value.name = variable.name
        entry.body.nodes = self.region.nodes + entry.body.nodes
        return values

    def _locate_distances(self, leaves: dict[Node, list[Leaf]]) -> None:
        located = [leaf for parts in leaves.values() for leaf in parts]
        for parts in leaves.values():
            for leaf in [leaf for leaf in parts if leaf.builtin in DISTANCES]:
                location = self._first_distance_location() + DISTANCES[leaf.builtin]
                self._job.distance_locations[leaf.builtin] = location
                at = parts.index(leaf)
                parts[at : at + 1] = locate_distances(leaf, location, located)

    def _first_distance_location(self) -> int:
        first = self._job.options.distance_location
        if first is not None:
            return first
        first, entries = _USUAL_DISTANCE_LOCATION, self.program.entry_points()
        for entry in entries:
            for variable in entry.interface:
                if (variable.op == "input") == (entry.stage == "fragment"):
                    content = variable.type.element if variable.type.space else variable.type
                    for leaf in leaves_of(variable.name, content, variable.attributes):
                        first = max(first, leaf.location + 1)
        if not any(entry.stage == "vertex" for entry in entries):
            self._job.warn(f"distances come as varyings: translate the vertex shader with --distance-location {first}")
        return first

    def _assemble(self, of_type: Type, parts: list[Node]) -> Node:
        """Takes the parts from the end of the list. `leaves_of` has limited the depth."""
        if parts and parts[-1].type is of_type:
            return parts.pop()
        return self.construct(of_type, [self._assemble(of_type.child(at), parts) for at in range(of_type.count)])

    def _builtin(self, leaf: Leaf) -> Node:
        number, of_type = leaf.builtin, leaf.type
        if number in _CONSTANTS:
            return self.number(of_type, _CONSTANTS[number])
        if number in _FROM_THE_DRAW:
            return self.convert(self._from_the_draw(_FROM_THE_DRAW[number]), of_type)
        if number == BuiltIn.SAMPLE_POSITION:
            return self._sample_position()
        if number == BuiltIn.HELPER_INVOCATION:
            return self._is_helper()
        if number == BuiltIn.POINT_COORD:
            self._job.differ("point-size", place_of(self._entry), "draw each point as a quad")
            return self.number(of_type, 0.5)
        if BuiltIn.SUBGROUP_EQ_MASK <= number <= BuiltIn.SUBGROUP_LT_MASK:
            return self.as_scalar(self._mask(number), of_type.scalar)
        if of_type.kind == ARRAY:  # The sample mask, whose first word is all that WebGPU needs.
            first = self.convert(self._parameter(number, "", False), of_type.element)
            return self.construct(of_type, [first] + [self.program.zero(first.type)] * (of_type.count - 1))
        is_same = number in _BUILTINS and _BUILTINS[number][1] is of_type
        parameter = self._parameter(number, leaf.name if is_same else "", "Invariant" in leaf.attributes)
        return self.convert(parameter, of_type.scalar)

    def _from_the_draw(self, member: int) -> Node:
        program = self.program
        known = [variable for variable in program.globals if "DrawParameters" in variable.attributes]
        if not known:
            struct = program.types.struct("DrawParameters", [Member(name, U32, {}) for name in _DRAW_MEMBERS])
            attributes = {"DrawParameters": 1, "Size": 4 * struct.count}
            known.append(program.declare("var", program.types.pointer("uniform", struct), "draw", attributes))
        return self.load(self.access(known[0], self.uint(member)))

    def _is_helper(self) -> Node:
        """Some devices give a helper its neighbours' coverage. That shows if it shares a value, or waits on memory."""
        ops = self.program.ops
        if has_convergent(ops) or ("atomic" in ops and "loop" in ops):
            self._job.differ("helper-invocation", place_of(self._entry))
        return self.compare("eq", self._parameter(BuiltIn.SAMPLE_MASK, "", False), self.uint(0))

    def _sample_position(self) -> Node:
        places = [self.join([self.number(F32, x), self.number(F32, y)]) for x, y in _FOUR_SAMPLES]
        pattern = self.construct(self.program.types.array(places[0].type, len(places)), places)
        place = self.extract(pattern, self._parameter(BuiltIn.SAMPLE_ID, "", False))
        is_multisampled = self.compare("ne", self._from_the_draw(_DRAW_MEMBERS.index("is_multisampled")), self.uint(0))
        return self.select(is_multisampled, place, self.number(place.type, 0.5))

    def _parameter(self, number: int, name: str, is_invariant: bool) -> Node:
        entry = self._entry
        if number not in _BUILTINS or entry.stage not in _BUILTINS[number][3]:
            feature = f"the built-in {spell(kind.BUILT_IN, number)} as a {entry.stage} input"
            raise Unsupported(feature, place_of(entry), "WebGPU has nothing like it")
        builtin, of_type, extension, _ = _BUILTINS[number]
        if builtin not in self._builtins:
            text = f"@builtin({builtin}){' @invariant' if is_invariant and builtin == 'position' else ''}"
            self._builtins[builtin] = _add_parameter(entry, name or builtin, of_type, text)
            if extension:
                self.program.require(f"enable {extension}")
        return self._builtins[builtin]

    def _mask(self, number: int) -> Node:
        lane = self._parameter(BuiltIn.SUBGROUP_LOCAL_INVOCATION_ID, "", False)
        limits = [lane, self.binary("add", lane, self.uint(1)), self._parameter(BuiltIn.SUBGROUP_SIZE, "", False)]
        below, through, every = [self.emit("lanesBelow", vector(U32, 4), [limit]) for limit in limits]
        if number in (BuiltIn.SUBGROUP_LT_MASK, BuiltIn.SUBGROUP_LE_MASK):
            return below if number == BuiltIn.SUBGROUP_LT_MASK else through
        upper = through if number == BuiltIn.SUBGROUP_EQ_MASK else every
        return self.binary("xor", upper, through if number == BuiltIn.SUBGROUP_GT_MASK else below)
