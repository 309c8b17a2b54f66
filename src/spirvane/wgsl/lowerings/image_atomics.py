"""Keep the texels of an image that atomics reach in a buffer, row by row.

    texel_atomic %heat, %at, %1 "add"    =>    if all(at < size) { atomic &heat_texels[at.y * size.x + at.x], %1 "add" }

The image's reads and writes go there too. Its texture stays only to tell the size, which a texel buffer does not need.
Needs every handle to be a declaration.
"""

from __future__ import annotations

from typing import Final

from spirvane.errors import Unsupported
from spirvane.wgsl.builder import Visiting
from spirvane.wgsl.ir import Node
from spirvane.wgsl.options import Job, place_of
from spirvane.wgsl.types import BOOL, F32, I32, NOTHING, U32, Member, vector

_FORMATS: Final = {F32: "r32float", I32: "r32sint", U32: "r32uint"}
_AXES: Final = {"buffer": 1, "1d": 1, "1d_array": 2, "2d": 2, "2d_array": 3, "3d": 3, "cube": 3, "cube_array": 3}
_FACES: Final = 6


def buffer_images(job: Job) -> None:
    program = job.program
    atomics = [node for function in program.functions for node in function.nodes() if node.op == "texel_atomic"]
    reached = {node.arguments[0] for node in atomics}
    slots = {_slot(image) for image in reached}
    lowering = _Images(job)
    for image in program.globals.copy():
        if image.type.flavor == "storage" and _slot(image) in slots:
            if image.type.format in (*_FORMATS.values(), "unknown"):
                lowering.declare(image)
            elif image in reached:
                raise Unsupported(f"atomics on an image of {image.type.format}", repr(image.name), "use r32ui")
    lowering.builder.run()
    program.globals = [node for node in program.globals if node not in lowering.buffers or not _is_texel_buffer(node)]


def _slot(image: Node) -> object:
    """Equal for the declarations that see the same texels."""
    place = tuple(image.attributes.get(name, 0) for name in ("DescriptorSet", "Binding", "Element"))
    return place if "Binding" in image.attributes else image


def _is_texel_buffer(image: Node) -> bool:
    return image.type.dimension == "buffer"


class _Images:
    def __init__(self, job: Job) -> None:
        self.builder = Visiting(job.program, self.visit)
        self.buffers: dict[Node, Node] = {}  # By image.

    def declare(self, image: Node) -> None:
        types, source = self.builder.program.types, image.type
        block = types.struct("Texels", [Member("texels", types.array(source.element, 0), {"Offset": 0, "Stride0": 4})])
        name = image.name or "image"
        self.buffers[image] = self.builder.program.declare(
            "var", types.pointer("storage", block), name, image.attributes
        )
        self.buffers[image].annotate("Texels", 1)
        texel_format = _FORMATS[source.element] if source.format == "unknown" else source.format
        image.type = types.texture("storage", source.dimension, source.element, texel_format, source.access)
        image.name = f"{name}_size"
        image.annotate("NonWritable", 1)

    def visit(self, node: Node) -> Node | None:
        if node.op in ("barrier", "fence") and "texture" in node.text:
            node.text += " storage"
        if not node.arguments or node.arguments[0] not in self.buffers:
            return None
        image, *rest = node.arguments
        if node.op == "size":
            return self.builder.bitcast(self._size(image), node.type) if _is_texel_buffer(image) else None
        if "lod" in node.text or "offset" in node.text:
            raise Unsupported(
                "a level or offset in an image with atomics", place_of(self.builder.function), "leave it out"
            )
        at, *values = rest
        scalar, outer = image.type.element, self.builder.region
        result = self.builder.variable(scalar, node.name or "texel") if node.type is not NOTHING else None
        if result is not None:
            self.builder.store(result, self.builder.program.zero(scalar))
        cell = self._open_texel(image, at)
        if node.op == "write":
            self.builder.store(cell, self.builder.convert(self.builder.resize(values[0], 1), scalar))
        elif node.op == "fetch":
            value = self.builder.load(cell)
        else:
            value = self.builder.emit("atomic", node.type, [cell, *values])
            value.text = node.text
        if result is None:
            self.builder.region = outer
            return node
        self.builder.store(result, value)
        self.builder.region = outer
        channels = [self.builder.load(result), *(self.builder.number(scalar, rest) for rest in (0, 0, 1))]
        return self.builder.convert(self.builder.join(channels[: node.type.lanes]), node.type.scalar)

    def _texels(self, image: Node) -> Node:
        return self.builder.access(self.buffers[image], self.builder.uint(0))

    def _size(self, image: Node) -> Node:
        """With a lane for each axis of a coordinate, where the faces of cubes count as layers."""
        dimension = image.type.dimension
        if _is_texel_buffer(image):
            return self.builder.emit("arrayLength", U32, [self._texels(image)])
        size = self.builder.emit("size", vector(U32, _AXES[dimension] - (dimension == "cube")), [image])
        if dimension == "cube":
            return self.builder.join([size, self.builder.uint(_FACES)])
        if dimension == "cube_array":
            return self.builder.binary(
                "mul", size, self.builder.join([self.builder.uint(1), self.builder.uint(1), self.builder.uint(_FACES)])
            )
        return size

    def _open_texel(self, image: Node, at: Node) -> Node:
        """A pointer to it. Building goes on where it is known to be inside the image, and so no other row's."""
        size = self._size(image)
        axes = size.type.lanes
        at = self.builder.as_scalar(self.builder.resize(at, axes), U32)
        is_inside = self.builder.compare("lt", at, size)
        self.builder.region = self.builder.nest(
            "if", [self.builder.emit("all", BOOL, [is_inside]) if axes > 1 else is_inside]
        )[0]
        index = self.builder.swizzle(at, [axes - 1])
        for axis in reversed(range(axes - 1)):
            index = self.builder.binary(
                "add", self.builder.binary("mul", index, self.builder.part(size, axis)), self.builder.part(at, axis)
            )
        return self.builder.access(self._texels(image), index)
