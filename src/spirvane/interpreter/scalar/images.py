"""Write the instructions that use images. A handle is a Texture, a Sampler, or a pair of the two."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from spirvane.grammar import kind, op
from spirvane.grammar.enums import Dim, ImageOperands, StorageClass
from spirvane.grammar.lookup import enumeration
from spirvane.interpreter.scalar import subgroups
from spirvane.interpreter.scalar.collectives import wait
from spirvane.interpreter.scalar.monitor import READ, WRITE
from spirvane.interpreter.scalar.pointers import load
from spirvane.interpreter.scalar.sampling import CALCULATOR, Lookup, greater, level_of_detail
from spirvane.interpreter.scalar.writer import Pointer, Writer, listed
from spirvane.ir.code import Instruction
from spirvane.ir.constants import to_signed
from spirvane.ir.types import Type
from spirvane.semantics.operations import first_undefined
from spirvane.semantics.values import Scalar, Undefined, Value, from_number

_IMPLICIT = (
    op.IMAGE_SAMPLE_IMPLICIT_LOD, op.IMAGE_SAMPLE_DREF_IMPLICIT_LOD, op.IMAGE_SAMPLE_PROJ_IMPLICIT_LOD,
    op.IMAGE_SAMPLE_PROJ_DREF_IMPLICIT_LOD,
)  # fmt: skip
_EXPLICIT = (
    op.IMAGE_SAMPLE_EXPLICIT_LOD, op.IMAGE_SAMPLE_DREF_EXPLICIT_LOD, op.IMAGE_SAMPLE_PROJ_EXPLICIT_LOD,
    op.IMAGE_SAMPLE_PROJ_DREF_EXPLICIT_LOD,
)  # fmt: skip
WITH_DERIVATIVES = (*_IMPLICIT, op.IMAGE_QUERY_LOD)

_OPTIONAL = {
    ImageOperands.BIAS: ["bias"], ImageOperands.LOD: ["level"], ImageOperands.GRAD: ["along_x", "along_y"],
    ImageOperands.CONST_OFFSET: ["offset"], ImageOperands.OFFSET: ["offset"], ImageOperands.CONST_OFFSETS: ["offsets"],
    ImageOperands.OFFSETS: ["offsets"], ImageOperands.SAMPLE: ["sample"], ImageOperands.MIN_LOD: ["least"],
    ImageOperands.MAKE_TEXEL_AVAILABLE: ["scope"], ImageOperands.MAKE_TEXEL_VISIBLE: ["scope"],
}  # fmt: skip
NO_OFFSET = (0, 0, 0)

# By role, with integers signed. Those that sample also have the "quad" of points, and a "calculator".
Operands = dict[str, Any]


class ImageUse:
    """One instruction's use of an image. Its methods take the operands, and give numbers or None for undefined."""

    def __init__(self, writer: Writer, roles: list[str]) -> None:
        instruction, module = writer.site, writer.module
        self.site = instruction
        self._monitor = writer.monitor
        self.ids = instruction.ids()
        self.roles = roles + _optional_roles(instruction, len(roles))
        self.types = [module.type_of(each) for each in self.ids]
        self.result = module.types.get(instruction.type_id)
        self._is_projective = "Proj" in instruction.info.name
        self.invalid = writer.undefined(f"{instruction.info.name} outside the image or its domain")
        for each in (*self.types, self.result):
            writer.check_type(each)

    def run(self, method: Callable[[ImageUse, Operands], Value | None], values: list[Value], quad: Any = None) -> Value:
        operands: Operands = {"quad": quad, "calculator": CALCULATOR}
        for role, of_type, value in zip(self.roles, self.types, values, strict=True):
            value = self.needed(role, value)
            if role != "texel" and (unknown := first_undefined(value)) is not None:
                return self._give_up(unknown)
            scalar = of_type.without_arrays().scalar
            is_number = scalar.is_int and role != "texel"
            operands[role] = [to_signed(each, scalar.width) for each in value] if is_number else value
        try:
            numbers = method(self, operands)
        except (ValueError, ArithmeticError):
            numbers = None
        if numbers is None:
            return [self.invalid] * self.result.lanes
        scalar = self.result.scalar
        return [each if isinstance(each, Undefined) else from_number(each, scalar) for each in numbers][
            : self.result.lanes
        ]

    def needed(self, role: str, value: Value) -> Value:
        """A coordinate may have components to spare, which may be undefined."""
        if role != "point":
            return value
        image = self.types[0].element if self.types[0].is_pointer else self.types[0]
        image = image.element if image.opcode == op.TYPE_SAMPLED_IMAGE else image
        dimension, _, is_arrayed = image.definition.operands[1:4]
        count = {Dim.DIM_1D: 1, Dim.BUFFER: 1, Dim.DIM_3D: 3, Dim.CUBE: 3}.get(dimension, 2)
        return value[: count + is_arrayed + self._is_projective]

    def _give_up(self, unknown: Undefined) -> Value:
        if self.site.opcode in (op.IMAGE_WRITE, op.IMAGE_TEXEL_POINTER):
            self._monitor.report(
                "undefined-address", self.site, f"the texel's place comes from {unknown.cause}", unknown
            )
        return [unknown] * self.result.lanes

    # Sampling

    def _point(self, operands: Operands, coordinate: Value) -> Value:
        texture, divide = operands["image"][0][0], operands["calculator"].divide
        count = 3 if texture.image.dimension == "Cube" else texture.dimensions
        return [divide(each, coordinate[count]) if self._is_projective else each for each in coordinate[:count]]

    def _lookup(self, operands: Operands) -> Lookup:
        (texture, sampler), coordinate, c = operands["image"][0], operands["point"], operands["calculator"]
        reference = operands["reference"][0] if "reference" in operands else None
        if reference is not None and self._is_projective:
            reference = c.divide(reference, coordinate[-1])
        return Lookup(c, texture, sampler, self._point(operands, coordinate), coordinate[-1], reference)

    def _detail(self, operands: Operands) -> Scalar:
        texture, c = operands["image"][0][0], operands["calculator"]
        if "level" in operands:
            return operands["level"][0]
        if "along_x" in operands:
            slopes = [operands["along_x"], operands["along_y"]]
        else:
            quad = [self.needed("point", each) for each in operands["quad"] or []]
            if not quad or any(first_undefined(each) is not None for each in quad):
                return None
            corner, *others = (self._point(operands, each) for each in quad[:3])
            slopes = [[end - start for start, end in zip(corner, other, strict=True)] for other in others]
        detail = level_of_detail(c, texture, self._point(operands, operands["point"]), slopes)
        detail = detail + operands["bias"][0] if "bias" in operands else detail
        return greater(c, detail, operands["least"][0]) if "least" in operands else detail

    def sample(self, operands: Operands) -> Value | None:
        # With one level and one filter, the level of detail makes no difference.
        detail = self._detail(operands) if len(operands["image"][0][0].levels) > 1 else 0.0
        return None if detail is None else self._lookup(operands).sample(detail, operands.get("offset", NO_OFFSET))

    def gather(self, operands: Operands) -> Value | None:
        channel, many = operands.get("channel", [0])[0], operands.get("offsets")
        offsets = [many[at : at + 2] for at in range(0, 8, 2)] if many else [operands.get("offset", NO_OFFSET)]
        is_stray = operands["calculator"].any((channel < 0) | (channel > 3))
        return None if is_stray else self._lookup(operands).gather(channel, offsets)

    def query_detail(self, operands: Operands) -> Value | None:
        (texture, sampler), detail = operands["image"][0], self._detail(operands)
        if detail is None:
            return None
        level = operands["calculator"].clamp(detail, 0.0, len(texture.levels) - 1.0) + 0.0
        return [level if sampler.mipmap == "linear" else -((0.5 - level) // 1) + 0.0, detail]

    # Texels

    def place(self, operands: Operands, fragment: Iterable[Scalar]) -> tuple[Scalar, ...]:
        """The index of a texel, which may lie outside the image."""
        texture, point = operands["image"][0], operands["point"]
        place = list(map(operator.add, point[: texture.dimensions], operands.get("offset", NO_OFFSET)))
        if texture.image.dimension == "SubpassData":
            place = list(fragment)
        layer = [point[texture.dimensions]] if "layers" in texture.axes else []
        return (*layer, *operands.get("sample", [0])[: "samples" in texture.axes], *place[::-1])

    def _index(self, operands: Operands) -> tuple[int, ...] | None:
        index = self.place(operands, self._monitor.current.place)
        return index if operands["image"][0].contains(operands.get("level", [0])[0], index) else None

    def read(self, operands: Operands) -> Value | None:
        texture, index = operands["image"][0], self._index(operands)
        if index is None:
            return None
        texture.note(self.site, READ, index)
        return texture.texel(operands.get("level", [0])[0], index)  # type: ignore[no-any-return]

    def write(self, operands: Operands) -> None:
        """As in Vulkan, a write outside the image has no effect."""
        texture, index = operands["image"][0], self._index(operands)
        if index is not None and not self._monitor.current.is_helper:
            texture.note(self.site, WRITE, index)
            texture.write(self.site, index, operands["texel"], self.types[2].width)

    def locate(self, values: list[Value]) -> Scalar:
        """The offset that a texel pointer has."""
        found: list[Scalar] = []

        def note_index(use: ImageUse, operands: Operands) -> None:
            index = self._index(operands)
            found.extend([] if index is None else [operands["image"][0].number_of(index)])

        fallback = self.run(note_index, values)
        return (found or fallback)[0]

    # Queries

    def size(self, operands: Operands) -> Value | None:
        texture, level = operands["image"][0], operands.get("level", [0])[0]
        layers = texture.count("layers") // (6 if texture.image.dimension == "Cube" else 1)
        return [*texture.extent(level), layers] if 0 <= level < len(texture.levels) else None

    def levels(self, operands: Operands) -> Value:
        return [len(operands["image"][0].levels)]

    def samples(self, operands: Operands) -> Value:
        return [operands["image"][0].count("samples")]


def _optional_roles(instruction: Instruction, start: int) -> list[str]:
    mask = instruction.operands[start] if start < len(instruction.operands) else 0
    return [role for bit in enumeration(kind.IMAGE_OPERANDS).parts(mask) for role in _OPTIONAL.get(bit, [])]


def use_of(writer: Writer, instruction: Instruction) -> ImageUse:
    names = USES[instruction.opcode][1].split() + ["reference"] * ("Dref" in instruction.info.name)
    use = ImageUse(writer, names)
    if instruction.opcode in (op.IMAGE_GATHER, op.IMAGE_DREF_GATHER, op.IMAGE_WRITE):
        mask = instruction.operands[len(names) :][:1]
        if mask and mask[0] & (ImageOperands.LOD | ImageOperands.BIAS):
            raise writer.refusal(f"{instruction.info.name} with a level of detail")
    if instruction.opcode in (op.IMAGE_READ, op.IMAGE_WRITE) and writer.module.type_of(use.ids[1]).scalar.is_float:
        raise writer.refusal(f"{instruction.info.name} with a coordinate of floats")
    return use


def _use(writer: Writer, instruction: Instruction) -> None:
    use, method = use_of(writer, instruction), USES[instruction.opcode][0]
    arguments = [writer.wholes(use.ids)]
    if instruction.opcode in WITH_DERIVATIVES:
        arguments.append(wait(writer, _share_with_quad, use.ids[1:2], []))
    call = f"{writer.constant(partial(use.run, method))}({', '.join(arguments)})"
    writer.line(f"{writer.target(instruction.result_id)} = {call}" if instruction.result_id else call)


def _share_with_quad(meeting: subgroups.Meeting) -> subgroups.Results:
    return {lane: subgroups.quad(meeting, lane) or [] for lane in meeting.operands}


def _texel_pointer(writer: Writer, instruction: Instruction) -> None:
    use, result = ImageUse(writer, ["image", "point", "sample"]), instruction.result_id
    load(writer, writer.pointer(use.ids[0]), f"[m{result}]")
    writer.line(
        f"o{result} = {writer.constant(use.locate)}({listed([f'[m{result}]', *map(writer.whole, use.ids[1:])])})"
    )
    writer.attempt(f"o{result} + 0", f"m{result}, o{result} = unusable(o{result})")
    texel: Type = writer.module.type_of(result).element
    layout = writer.specialization.in_bytes.of(texel)
    if not texel.is_scalar:
        raise writer.refusal("an atomic operation on a texel that is a vector")
    writer.pointers[result] = Pointer(f"m{result}", f"o{result}", layout, StorageClass.IMAGE, result)


def _pair(operands: list[Value]) -> Value:
    image, sampler = operands[0][0], operands[1][0]
    return [each for each in (image, sampler) if isinstance(each, Undefined)][:1] or [(image, sampler)]


def _unpair(operands: list[Value]) -> Value:
    return operands[0] if isinstance(operands[0][0], Undefined) else operands[0][0][:1]


def _handle(function: Callable[[list[Value]], Value], writer: Writer, instruction: Instruction) -> None:
    writer.define(instruction.result_id, writer.call(function, instruction.operands))


# The method that does it, and the roles of the operands that it always has.
USES: dict[int, tuple[Callable[[ImageUse, Operands], Value | None], str]] = {
    **dict.fromkeys(_IMPLICIT + _EXPLICIT, (ImageUse.sample, "image point")),
    op.IMAGE_GATHER: (ImageUse.gather, "image point channel"),
    op.IMAGE_DREF_GATHER: (ImageUse.gather, "image point"),
    op.IMAGE_QUERY_LOD: (ImageUse.query_detail, "image point"),
    op.IMAGE_FETCH: (ImageUse.read, "image point"),
    op.IMAGE_READ: (ImageUse.read, "image point"),
    op.IMAGE_WRITE: (ImageUse.write, "image point texel"),
    op.IMAGE_QUERY_SIZE: (ImageUse.size, "image"),
    op.IMAGE_QUERY_SIZE_LOD: (ImageUse.size, "image level"),
    op.IMAGE_QUERY_LEVELS: (ImageUse.levels, "image"),
    op.IMAGE_QUERY_SAMPLES: (ImageUse.samples, "image"),
}
WRITERS: dict[int, Callable[[Writer, Instruction], None]] = {
    **dict.fromkeys(USES, _use),
    op.IMAGE_TEXEL_POINTER: _texel_pointer,
    op.SAMPLED_IMAGE: partial(_handle, _pair),
    op.IMAGE: partial(_handle, _unpair),
}
