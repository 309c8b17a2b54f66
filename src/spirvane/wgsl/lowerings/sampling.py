"""Do in code what WGSL's samplers will not: read integers, compare at a level, and tell the level of detail.

    sample %tiles, %uv "at"    =>    spv_pick_2du32(tiles, tiles_sampler, uv, vec2i(), level, state.address)

The first level goes through the real sampler wherever WGSL has a way. What code cannot learn from a sampler is in one
uniform, in which zeros describe WebGPU's default sampler. `textures.py` calls this for the few shaders that need it.
"""

from __future__ import annotations

from string import Template
from typing import NamedTuple

from spirvane.wgsl.builder import Builder
from spirvane.wgsl.ir import Node
from spirvane.wgsl.options import Job
from spirvane.wgsl.types import F32, I32, U32, Member, Type, vector

_STATE_SIZE = 48
_STATE = (
    ("address", vector(U32, 3), 0), ("min_filter", U32, 12), ("mipmap_filter", U32, 16), ("lod_min", F32, 20),
    ("lod_cut", F32, 24), ("compare", U32, 28), ("unorm_depths", U32, 32),
)  # fmt: skip
_FIELDS = [name for name, _, _ in _STATE]
_LEAST_SCALE = 2.0**-126  # WGSL has no logarithm of zero.

_LEVEL = """(detail: f32, lod_min: f32, lod_cut: f32, count: u32, mipmap_filter: u32) -> f32 {
    let level = min(min(max(detail, lod_min), 32 - lod_cut), f32(count - 1));
    return select(level, ceil(level + 0.5) - 1, mipmap_filter == 0);
}"""
_FACE_SLOPE = """(at: vec3f, slope: vec3f) -> vec3f {
    $major
    let axis = select(select(vec3f(1, 0, 0), vec3f(0, 1, 0), is_y), vec3f(0, 0, 1), is_z);
    let major = dot(at, axis);
    return 0.5 * (slope * major - at * dot(slope, axis)) / (major * major);
}"""
_MAJOR = """let is_z = abs(at.z) >= max(abs(at.x), abs(at.y));
    let is_y = !is_z && abs(at.y) >= abs(at.x);"""
_PICK = """(
    image: texture_$view<$T>, ${sampler}at: vec${N}f, ${layer_parameter}offset: vec${N}i, level: i32, address: vec${N}u,
) -> vec4<$T> {
    let size = vec${N}i(textureDimensions(image, level));
    let texel = vec${N}i(floor(at * vec${N}f(size))) + offset;
    let clamped = clamp(texel, vec${N}i(0), size - 1);$gathered
    let folded = (texel % (2 * size) + 2 * size) % (2 * size);
    let wrapped = select(folded % size, min(folded, 2 * size - 1 - folded), address == vec${N}u(2));
    return textureLoad(image, select(wrapped, clamped, address == vec${N}u(0)), ${clamped_layer}level);
}"""
_GATHERED = """
    if level == 0 && any(texel != clamped) {
        // A gather wraps as the sampler says. Its last texel is the one before this corner.
        let corner = (vec2f(texel) + 1) / vec2f(size);
        return vec4(
            textureGather(0, image, nearest, corner$layer).w, textureGather(1, image, nearest, corner$layer).w,
            textureGather(2, image, nearest, corner$layer).w, textureGather(3, image, nearest, corner$layer).w,
        );
    }"""
_PICK_FROM_FACES = """(image: texture_2d_array<$T>, at: vec3f, layer: i32, level: i32) -> vec4<$T> {
    $major
    let major = select(select(at.x, at.y, is_y), at.z, is_z);
    let side = sign(major);
    let around = vec2(side * select(-at.z, at.x, is_z), -at.y);
    let across = select(around, vec2(at.x, side * at.z), is_y);
    let size = vec2f(textureDimensions(image, level));
    let texel = vec2i(clamp((0.5 * across / abs(major) + 0.5) * size, vec2f(0), size - 1));
    let face = select(select(0, 2, is_y), 4, is_z) + i32(major < 0);
    return textureLoad(image, texel, 6 * clamp(layer, 0, i32(textureNumLayers(image) / 6) - 1) + face, level);
}"""
_COMPARE = """(
    image: texture_depth_$view, comparing: sampler_comparison, nearest: sampler, at: vec${N}f,
    ${layer_parameter}offset: vec2f, reference: f32, level: f32, min_filter: u32, compare: u32, unorm_depths: u32,
) -> f32 {
    let first_size = vec2f(textureDimensions(image));
    var total = 0.0;
    if level < 1 {
        total = (1 - level) * textureSampleCompareLevel(image, comparing, $shifted$layer, reference);
    }
    if level == 0 {
        return total;
    }
    // Bits for a reference that is less, equal and greater. Trying the sampler on a known depth tells an ordering.
    var passes = compare;
    if passes == 0 {
        let probe = $probe;
        let known = textureGather(image, nearest, probe$layer).w;
        let far = textureGatherCompare(image, comparing, probe$layer, f32(known < 0.5)).w != 0;
        let equal = textureGatherCompare(image, comparing, probe$layer, known).w != 0;
        passes = select(1u, 4u, far == (known < 0.5)) | select(0u, 2u, equal);
    }
    let held = select(reference, saturate(reference), unorm_depths != 0);
    $place
    for (var mip = max(i32(level), 1); f32(mip) < level + 1; mip++) {
        let size = vec2f(textureDimensions(image, mip));
        let position = place * size + offset - 0.5 * f32(min_filter);
        let blend = fract(position) * f32(min_filter);
        for (var tap = 0u; tap < select(4u, 1u, min_filter == 0); tap++) {
            let corner = vec2f(vec2(tap & 1, tap >> 1));
            let centre = (floor(position) + corner + 0.5) / size;
            $tap
            let outcome = select(select(4u, 2u, held == depth), 1u, held < depth);
            let weights = mix(1 - blend, blend, corner);
            total += f32((passes & outcome) != 0) * weights.x * weights.y * (1 - abs(level - f32(mip)));
        }
    }
    return total;
}"""
_COMPARE_FLAT = {
    "shifted": "at + offset / first_size",
    "probe": "1 / first_size",
    "place": "let place = at;",
    "tap": "let depth = textureSampleLevel(image, nearest, centre$layer, mip);",
}
# The axes are turned so that the major one is last. A centre beyond an edge then points at the next face's texel.
_COMPARE_CUBE = {
    "shifted": "at",
    "probe": "vec3(2 / first_size - 1, 1)",
    "place": """$major
    let turned = select(select(at.yzx, at.zxy, is_y), at, is_z);
    let place = 0.5 * turned.xy / abs(turned.z) + 0.5;""",
    "tap": """let way = vec3(2 * centre - 1, sign(turned.z));
            let direction = select(select(way.zxy, way.yzx, is_y), way, is_z);
            let depth = textureSampleLevel(image, nearest, direction$layer, mip);""",
}


class Lookup(NamedTuple):
    """The operands of one read, with the lanes that the texture's type in WGSL takes."""

    texture: Node
    sampler: Node  # As the module declares it.
    is_cube: bool
    layer: list[Node]  # Empty without layers.
    roles: dict[str, Node]


def _source(sampler: Node) -> tuple[int, int, int]:
    attributes = sampler.attributes
    return attributes.get("DescriptorSet", 0), attributes.get("Binding", 0), attributes.get("Element", 0)


class Sampling:
    """`stated` are the samplers whose state is needed."""

    def __init__(self, job: Job, build: Builder, stated: list[Node]) -> None:
        self._build = build
        names = {_source(sampler): sampler.name for sampler in stated}
        job.stated_samplers = sorted(names)
        self._indices = {source: index for index, source in enumerate(job.stated_samplers)}
        if stated:
            types = job.program.types
            state = types.struct("SamplerState", [Member(name, each, {"Offset": at}) for name, each, at in _STATE])
            members = [Member(names[each], state, {"Offset": _STATE_SIZE * at}) for each, at in self._indices.items()]
            pointer = types.pointer("uniform", types.struct("SamplerStates", members))
            self._states = job.program.declare("var", pointer, "sampler_states", {"SamplerStates": 1})

    def query(self, lookup: Lookup) -> Node:
        detail = self._detail(lookup)
        return self._build.join([self._level(lookup, detail, *self._state(lookup, "mipmap_filter")), detail])

    def pick(self, lookup: Lookup, nearest: list[Node], is_first_level: bool) -> Node:
        """Integers are never filtered. `nearest` has the sampler, if the texture is one that can be gathered."""
        build, texture, at = self._build, lookup.texture, lookup.roles["at"]
        zero, lanes, result = build.program.zero, at.type.lanes, vector(texture.type.element, 4)
        level = zero(I32)
        if not is_first_level:
            level = build.convert(self._level(lookup, self._detail(lookup), build.uint(0)), I32)
        if lookup.is_cube:
            arguments = [texture, at, *(lookup.layer or [zero(I32)]), level]
            return self._call(f"pick_cube{result.element.text}", _PICK_FROM_FACES, result, arguments)
        address = zero(vector(U32, lanes))
        if not (is_first_level and nearest):
            address = build.resize(self._state(lookup, "address")[0], lanes)
        offset = lookup.roles.get("offset") or zero(vector(I32, lanes))
        parts = _shape(lookup) | {"sampler": "nearest: sampler, " * len(nearest), "gathered": _GATHERED * len(nearest)}
        arguments = [texture, *nearest, at, *lookup.layer, offset, level, address]
        return self._call(f"pick_{parts['view']}{result.element.text}", _PICK, result, arguments, parts)

    def compare(self, lookup: Lookup, comparing: Node, nearest: Node) -> Node:
        build, roles = self._build, lookup.roles
        offset = build.convert(roles["offset"], F32) if "offset" in roles else build.program.zero(vector(F32, 2))
        level = self._level(lookup, self._detail(lookup), *self._state(lookup, "mipmap_filter"))
        arguments = [lookup.texture, comparing, nearest, roles["at"], *lookup.layer, offset, roles["dref"], level]
        arguments += self._state(lookup, "min_filter", "compare", "unorm_depths")
        parts = _shape(lookup) | (_COMPARE_CUBE if lookup.is_cube else _COMPARE_FLAT)
        return self._call(f"compare_{parts['view']}", _COMPARE, F32, arguments, parts)

    def _detail(self, lookup: Lookup) -> Node:
        """Vulkan's level of detail, before any clamp."""
        build, roles, at = self._build, lookup.roles, lookup.roles["at"]
        if "lod" in roles:
            return roles["lod"]
        lanes = 2 if lookup.is_cube else at.type.lanes
        size = build.convert(build.emit("textureDimensions", vector(U32, lanes), [lookup.texture]), F32)
        size.name = "size"
        lengths = []
        for role, derivative in (("ddx", "dpdx"), ("ddy", "dpdy")):
            slope, scale = roles.get(role) or build.emit(derivative, at.type, [at]), size
            if lookup.is_cube:
                slope, scale = self._call("faceSlope_vec3f", _FACE_SLOPE, at.type, [at, slope]), build.part(size, 0)
            lengths.append(build.emit("length", F32, [build.binary("mul", slope, scale)]))
        longest = build.emit("max", F32, [build.emit("max", F32, lengths), build.number(F32, _LEAST_SCALE)])
        detail = build.emit("log2", F32, [longest])
        detail.name = "detail"
        return build.binary("add", detail, roles["bias"]) if "bias" in roles else detail

    def _level(self, lookup: Lookup, detail: Node, mipmap_filter: Node) -> Node:
        count = self._build.emit("textureNumLevels", U32, [lookup.texture])
        arguments = [detail, *self._state(lookup, "lod_min", "lod_cut"), count, mipmap_filter]
        level = self._call("level_f32", _LEVEL, F32, arguments)
        level.name = "level"
        return level

    def _state(self, lookup: Lookup, *fields: str) -> list[Node]:
        build = self._build
        state = build.access(self._states, build.uint(self._indices[_source(lookup.sampler)]))
        return [build.load(build.access(state, build.uint(_FIELDS.index(field)))) for field in fields]

    def _call(
        self, title: str, text: str, result: Type, arguments: list[Node], parts: dict[str, str] | None = None
    ) -> Node:
        family, _, variant = title.partition("_")
        name, helpers = f"spv_{family}_{variant.replace('_', '')}", self._build.program.helpers
        if name not in helpers:
            while "$" in text:  # A part may name others.
                text = Template(text).substitute(parts or {}, major=_MAJOR, T=result.scalar.text)
            helpers[name] = f"fn {name}{text}"
        return self._build.emit(name, result, arguments)


def _shape(lookup: Lookup) -> dict[str, str]:
    count = len(lookup.layer)
    return {
        "view": lookup.texture.type.dimension,
        "N": str(lookup.roles["at"].type.lanes),
        "layer": ", layer" * count,
        "layer_parameter": "layer: i32, " * count,
        "clamped_layer": "clamp(layer, 0, i32(textureNumLayers(image)) - 1), " * count,
    }
