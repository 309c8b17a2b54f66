"""Give textures and samplers the types that their uses call for, and choose WGSL's function for each use.

    sample %shadow, %uv, %z "at dref"    =>    textureSampleCompare %shadow, %shadow_sampler, %uv, %z

A combined image sampler becomes two variables. So does a sampler that both compares and filters, and a
depth texture that is also sampled in a way that only colour textures can be. Needs every handle to
lead to a declaration.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from spirvane.errors import Unsupported
from spirvane.wgsl.builder import Rewriter
from spirvane.wgsl.ir import NO_NODE, Node
from spirvane.wgsl.operations import TEXTURE_OPERATIONS
from spirvane.wgsl.options import Job, place_of
from spirvane.wgsl.types import (
    COMBINED,
    COMPARISON_SAMPLER,
    F32,
    I32,
    NON_FILTERING_SAMPLER,
    NOTHING,
    PLAIN_SAMPLER,
    U32,
    Type,
    vector,
)

if TYPE_CHECKING:
    from spirvane.wgsl.lowerings.sampling import Sampling

_AXES: Final = {"1d": 1, "buffer": 1, "2d": 2, "subpass": 2, "3d": 3, "cube": 3}
_SOURCE_DIMENSIONS: Final = ("buffer", "1d", "1d_array", "cube", "cube_array", "subpass", "subpass_array")
_WIDEST_FORMATS: Final = {F32: "rgba32float", I32: "rgba32sint", U32: "rgba32uint"}


def lower_textures(job: Job) -> None:
    lowering = _Textures(job)
    lowering.run()
    job.program.globals = [part for variable in job.program.globals for part in lowering.parts(variable)]


def source_dimension(texture: Node) -> str:
    """What it had in the module, if that is not what it has now."""
    index = texture.attributes.get("SourceDimension", -1)
    return _SOURCE_DIMENSIONS[index] if index >= 0 else ""


def _origins(handle: Node) -> tuple[Node, Node]:
    """The declarations of the texture and of the sampler."""
    sampler = handle.arguments[1] if handle.op == "combine" else handle
    while handle.arguments:
        handle = handle.arguments[0]
    return handle, sampler


def _image_type(variable: Node) -> Type:
    return variable.type.element if variable.type.kind == COMBINED else variable.type


def _slot(variable: Node) -> object:
    """Equal for the declarations of one texture in the stages of a pipeline."""
    attributes = variable.attributes
    if "Binding" not in attributes:
        return variable
    return attributes.get("DescriptorSet"), attributes["Binding"], attributes.get("Element"), _image_type(variable)


def _roles_of(node: Node) -> dict[str, Node]:
    return dict(zip(node.text.split(), node.arguments[1:], strict=True))


def _is_zero(value: Node | None) -> bool:
    return value is not None and set(value.lane_bits()) == {0}


def _is_first_level(roles: dict[str, Node]) -> bool:
    return _is_zero(roles.get("lod")) or (_is_zero(roles.get("ddx")) and _is_zero(roles.get("ddy")))


def _needs_code(node: Node, image: Type) -> bool:
    """Whether no function of WGSL does the operation."""
    if node.op != "sample":
        return node.op == "detail"
    if "dref" not in node.text:
        return image.element is not F32
    roles = _roles_of(node)
    if "bias" in roles:
        return not _is_zero(roles["bias"])
    return ("lod" in roles or "ddx" in roles) and not _is_first_level(roles)


@final
class _Textures(Rewriter):
    def __init__(self, job: Job) -> None:
        super().__init__(job.program)
        self._job = job
        self._parts: dict[Node, dict[Type, Node]] = {}
        self._uses: dict[object, set[str]] = {}  # By slot: the operations, and "dref".
        self._coded: set[Node] = set()
        stated = []
        for function in job.program.functions:
            for node in function.nodes():
                if node.op in TEXTURE_OPERATIONS:
                    image, sampler = _origins(node.arguments[0])
                    self._uses.setdefault(_slot(image), set()).add("dref" if "dref" in node.text else node.op)
                    if _needs_code(node, _image_type(image)):
                        self._coded.add(node)
                        if _image_type(image).dimension == "3d" or not _is_first_level(_roles_of(node)):
                            stated.append(sampler)
        self._sampling: Sampling | None = None
        if self._coded:
            from spirvane.wgsl.lowerings.sampling import Sampling

            self._sampling = Sampling(job, self, stated)
        # Of the operation in hand:
        self._source = NOTHING
        self._texture = NO_NODE
        self._roles: dict[str, Node] = {}

    def parts(self, variable: Node) -> list[Node]:
        if variable.op != "resource":
            return [variable]
        if variable not in self._parts and variable.type is PLAIN_SAMPLER:
            return [variable]
        if variable not in self._parts:
            self._declare_texture(variable, True, "")
        return list(self._parts[variable].values())

    def visit(self, node: Node) -> Node | None:
        if node.type.is_handle:
            return node
        if node.op not in TEXTURE_OPERATIONS:
            return None
        image, sampler = _origins(node.arguments[0])
        roles = self._roles = _roles_of(node)
        is_colour = "bias" in roles or "ddx" in roles or ("component" in roles and roles["component"].bits != 0)
        self._source = _image_type(image)
        self._texture = self._declare_texture(image, "dref" in roles or not is_colour, node.op)
        if node in self._coded:
            value = self._in_code(node.op, sampler)
        elif node.op in ("sample", "gather"):
            self._texture.annotate("Sampled", 1)
            can_filter = self._texture.type.element is F32 and self._texture.type.flavor != "depth"
            plain = PLAIN_SAMPLER if can_filter else NON_FILTERING_SAMPLER
            sampler = self._declare(sampler, COMPARISON_SAMPLER if "dref" in roles else plain)
            value = self._sample(sampler) if node.op == "sample" else self._gather(sampler)
        elif node.op in ("fetch", "write"):
            value = self._texel()
        elif node.op == "size":
            value = self._size()
        else:
            value = self.emit("textureNumLevels" if node.op == "levels" else "textureNumSamples", U32, [self._texture])
        if value.type is NOTHING:
            return value
        if value.type is F32 and node.type.lanes > 1:  # A depth reads as red.
            value = self.join([value, self.number(F32, 0), self.number(F32, 0), self.number(F32, 1)])
        return self.convert(self.resize(value, node.type.lanes), node.type.scalar)

    # Declarations

    def _declare(self, origin: Node, of_type: Type) -> Node:
        parts = self._parts.setdefault(origin, {})
        if of_type not in parts:
            part = parts[of_type] = Node("resource", of_type, [])
            part.name = origin.name
            part.attributes = origin.attributes
            if origin.type.kind == COMBINED and not of_type.dimension:
                part.name = f"{origin.name or 'texture'}_sampler"
                part.annotate("Split", 1)
        return parts[of_type]

    def _declare_texture(self, variable: Node, may_be_depth: bool, op: str) -> Node:
        source, uses = _image_type(variable), self._uses.get(_slot(variable), set())
        flavor, dimension, texel_format, access = source.flavor, source.dimension, source.format, ""
        label = repr(variable.name) if variable.name else f"at binding {variable.attributes.get('Binding')}"
        if "dref" in uses and may_be_depth:
            if dimension == "3d" or source.element is not F32:
                raise Unsupported("depth comparison on a 3D or integer texture", f"the texture {label}", "use a 2D one")
            flavor = "depth"
        is_picked = "sample" in uses and source.element is not F32
        if dimension == "buffer" or dimension.startswith("subpass"):
            dimension = "2d"
        elif dimension == "1d_array" or (dimension == "1d" and ("dref" in uses or is_picked)):
            dimension = dimension.replace("1d", "2d")
        elif dimension.startswith("cube") and (flavor == "storage" or (is_picked and op != "gather")):
            dimension = "2d_array"
        if flavor == "storage":
            is_read = "fetch" in uses or "NonWritable" in variable.attributes
            access = "write" if not is_read else "read_write" if "write" in uses else "read"
            if texel_format == "unknown":
                texel_format = self._job.options.storage_format
                if _sampled_type(texel_format) is not source.element:
                    texel_format = _WIDEST_FORMATS[source.element]
        sampled = _sampled_type(texel_format) if texel_format else source.element
        texture = self._declare(variable, self.program.types.texture(flavor, dimension, sampled, texel_format, access))
        if dimension != source.dimension:
            texture.annotate("SourceDimension", _SOURCE_DIMENSIONS.index(source.dimension))
        return texture

    # Coordinates

    def _axes(self) -> int:
        return _AXES[self._source.dimension.removesuffix("_array")]

    def _is_widened(self) -> bool:
        return self._axes() == 1 and self._texture.type.dimension != "1d"

    def _widen(self, value: Node, filler: float) -> Node:
        value = self.resize(value, self._axes())
        return self.join([value, self.number(value.type, filler)]) if self._is_widened() else value

    def _layer(self) -> list[Node]:
        if not self._source.dimension.endswith("_array") or self._source.dimension == "subpass_array":
            return []
        layer = self.part(self._roles["at"], self._axes())
        return [self.convert(self.emit("round", layer.type, [layer]), I32) if layer.type.is_float else layer]

    def _extent(self, level: list[Node]) -> Node:
        lanes = {"1d": 1, "3d": 3}.get(self._texture.type.dimension, 2)
        return self.emit("textureDimensions", vector(U32, lanes), [self._texture, *level])

    def _place(self, offset: Node | None, is_gather: bool) -> tuple[list[Node], list[Node]]:
        """The coordinate and layer of a filtered read, and its offset if WGSL can take it as one."""
        coordinate = self.convert(self._widen(self._roles["at"], 0.5), F32)
        offsets = []
        if offset is not None:
            offset = self._widen(self.as_scalar(offset, I32), 0)
            lanes = offset.lane_bits()
            if len(lanes) > 1 and all((bits + 8) & 0xFFFFFFFF < 16 for bits in lanes):
                offsets.append(offset)
            else:
                shift = self.binary("div", self.convert(offset, F32), self.convert(self._extent([]), F32))
                coordinate = self.binary("add", coordinate, shift)
                if len(lanes) > 1 and not is_gather and not _is_first_level(self._roles):
                    self._job.differ("texel-offset", place_of(self.function), "add it to the coordinate")
        return [coordinate, *self._layer()], offsets

    # Operations

    def _sample(self, sampler: Node) -> Node:
        roles, texture = self._roles, self._texture
        place, offset = self._place(roles.get("offset"), False)
        is_explicit = "lod" in roles or "ddx" in roles
        name, extra = "textureSample", []
        if "dref" in roles:
            name, extra = name + ("CompareLevel" if is_explicit else "Compare"), [roles["dref"]]
        elif texture.type.dimension == "1d":  # Which has one level.
            if is_explicit:
                name, extra = "textureSampleLevel", [self.number(F32, 0)]
        elif "lod" in roles:
            level = self.convert(roles["lod"], F32)
            if texture.type.flavor == "depth":
                level = self.convert(self.emit("round", F32, [level]), I32)
            name, extra = "textureSampleLevel", [level]
        elif "bias" in roles:
            name, extra = "textureSampleBias", [self.convert(roles["bias"], F32)]
        elif is_explicit:
            name, extra = (
                "textureSampleGrad",
                [self.convert(self._widen(roles[role], 0), F32) for role in ("ddx", "ddy")],
            )
        result = F32 if texture.type.flavor == "depth" else vector(F32, 4)
        return self.emit(name, result, [texture, sampler, *place, *extra, *offset])

    def _in_code(self, op: str, sampler: Node) -> Node:
        from spirvane.wgsl.lowerings.sampling import Lookup

        roles, is_cube = {}, self._source.dimension.startswith("cube")
        for role, value in self._roles.items():
            if role in ("at", "ddx", "ddy", "offset"):
                value = self._widen(value, 0.5 if role == "at" else 0)
            roles[role] = self.convert(value, I32 if role == "offset" else F32)
        lookup = Lookup(self._texture, sampler, is_cube, [] if op == "detail" else self._layer(), roles)
        sampling = self._sampling
        assert sampling is not None
        if op == "detail":
            return sampling.query(lookup)
        if "dref" in roles:
            comparing = self._declare(sampler, COMPARISON_SAMPLER)
            return sampling.compare(lookup, comparing, self._declare(sampler, NON_FILTERING_SAMPLER))
        can_gather = not is_cube and self._source.dimension != "3d"
        nearest = [self._declare(sampler, NON_FILTERING_SAMPLER)] if can_gather else []
        return sampling.pick(lookup, nearest, _is_first_level(self._roles))

    def _gather(self, sampler: Node) -> Node:
        roles = self._roles
        if "lod" in roles or "bias" in roles or ("component" in roles and roles["component"].op != "constant"):
            feature = "a gather with a level, a bias or a variable component"
            raise Unsupported(feature, place_of(self.function), "use texelFetch, or fix the component with --spec")
        if "offsets" not in roles:
            return self._gather_at(sampler, roles.get("offset"))
        return self.join([self.part(self._gather_at(sampler, self.part(roles["offsets"], at)), 3) for at in range(4)])

    def _gather_at(self, sampler: Node, offset: Node | None) -> Node:
        texture = self._texture
        place, offsets = self._place(offset, True)
        result = vector(texture.type.element, 4)
        if "dref" in self._roles:
            return self.emit("textureGatherCompare", result, [texture, sampler, *place, self._roles["dref"], *offsets])
        component = (
            [] if texture.type.flavor == "depth" else [self.program.constant(I32, self._roles["component"].bits & 3)]
        )
        return self.emit("textureGather", result, [*component, texture, sampler, *place, *offsets])

    def _texel(self) -> Node:
        roles, texture = self._roles, self._texture
        at = self.resize(roles["at"], self._axes())
        if "offset" in roles:
            at = self.binary("add", at, self.as_scalar(roles["offset"], at.type.scalar))
        if self._source.dimension == "buffer":
            index, width = self.bitcast(at, U32), self.part(self._extent([]), 0)
            place = [self.join([self.binary("mod", index, width), self.binary("div", index, width)])]
        elif self._source.dimension.startswith("cube"):
            place = [self.resize(at, 2), self.part(at, 2)]
        else:
            place = [self._widen(at, 0), *self._layer()]
        if texture.type.flavor == "storage" and "lod" in roles:
            raise Unsupported("a level of a storage image", place_of(self.function), "bind a view of that level")
        if "texel" in roles:
            texel = self.resize(self.convert(roles["texel"], texture.type.element), 4)
            return self.statement("textureStore", [texture, *place, texel])
        if texture.type.flavor != "storage":
            place.append(roles.get("sample") or roles.get("lod") or self.program.constant(I32, 0))
        result = F32 if texture.type.flavor == "depth" else vector(texture.type.element, 4)
        return self.emit("textureLoad", result, [texture, *place])

    def _size(self) -> Node:
        dimension = self._source.dimension
        extent = self._extent([self._roles["lod"]] if "lod" in self._roles else [])
        if dimension == "buffer":
            return self.binary("mul", self.part(extent, 0), self.part(extent, 1))
        extent = self.resize(extent, 1) if self._is_widened() else extent
        if not dimension.endswith("_array"):
            return extent
        layers = self.emit("textureNumLayers", U32, [self._texture])
        if dimension != self._texture.type.dimension and dimension == "cube_array":
            layers = self.binary("div", layers, self.uint(6))
        return self.join([extent, layers])


def _sampled_type(texel_format: str) -> Type:
    if not texel_format:
        return NOTHING
    return I32 if texel_format.endswith("sint") else U32 if texel_format.endswith("uint") else F32
