"""Textures, samplers and storage images."""

from __future__ import annotations

from spirvane.authoring.instructions import emit, enumerant
from spirvane.authoring.resources import Resources
from spirvane.authoring.types import Type
from spirvane.authoring.values import Place, Value, as_value, coerce, own, place_of, shared_type
from spirvane.errors import UsageError
from spirvane.grammar import kind, op
from spirvane.grammar.enums import Capability, Decoration, Dim, ExecutionModel, ImageFormat, StorageClass

_AXES = {Dim.DIM_1D: 1, Dim.DIM_2D: 2, Dim.DIM_3D: 3, Dim.CUBE: 3, Dim.BUFFER: 1}
_SAMPLED, _STORAGE = 1, 2


class _Image:
    """What the type of a texture or storage image says."""

    def __init__(self, handle: Type) -> None:
        self.type = handle.child(0) if handle.kind == "sampled_image" else handle
        self.dim, _, self.is_arrayed, self.is_multisampled, usage, _ = self.type.details
        self.is_storage = usage == _STORAGE
        self.texel = handle.types.vector(self.type.child(0), 4)
        self.axes = _AXES[self.dim]
        self.has_levels = not self.is_storage and not self.is_multisampled and self.dim != Dim.BUFFER


class Images(Resources):
    def texture(
        self,
        name: str,
        texel: Type | None = None,
        *,
        dim: str = "2D",
        arrayed: bool = False,
        multisampled: bool = False,
        depth: bool = False,
        combined: bool = False,
        set: int = 0,
        binding: int | None = None,
    ) -> Place:
        """An image to sample or fetch from, of f32 unless `texel` says i32 or u32. A `combined` one has its sampler.

        `dim` is 1D, 2D, 3D, Cube or Buffer.
        """
        types = self._types
        image = self._image_type(texel or types.f32, dim, [depth, arrayed, multisampled], _SAMPLED, ImageFormat.UNKNOWN)
        held = types.make("sampled_image", f"combined {image}", image) if combined else image
        return self._handle(name, held, set, binding, [])

    def storage_image(
        self,
        name: str,
        format: str,
        *,
        dim: str = "2D",
        arrayed: bool = False,
        access: str = "read_write",
        set: int = 0,
        binding: int | None = None,
    ) -> Place:
        """`format` is SPIR-V's name, such as Rgba8 or R32ui. `access` is read, write or read_write."""
        types, number = self._types, enumerant(kind.IMAGE_FORMAT, format)
        limits = {"read": [Decoration.NON_WRITABLE], "write": [Decoration.NON_READABLE], "read_write": []}
        if access not in limits:
            raise UsageError(f"access is one of {', '.join(limits)}; found {access!r}")
        texel_kind = "uint" if format.endswith("ui") else "int" if format.endswith("i") else "float"
        texel = types.number(texel_kind, 64 if "64" in format else 32)
        image = self._image_type(texel, dim, [False, arrayed, False], _STORAGE, number)
        return self._handle(name, image, set, binding, limits[access])

    def sampler(self, name: str, *, set: int = 0, binding: int | None = None) -> Place:
        return self._handle(name, self._types.make("sampler", "sampler"), set, binding, [])

    def _image_type(self, texel: Type, dim: str, flags: list[bool], usage: int, format: int) -> Type:
        types, number = self._types, enumerant(kind.DIM, dim)
        if number not in _AXES:
            raise UsageError(f"dim is 1D, 2D, 3D, Cube or Buffer; found {dim!r}")
        depth, arrayed, multisampled = map(bool, flags)
        if number == Dim.CUBE and arrayed:
            self._code.checking.require(
                Capability.IMAGE_CUBE_ARRAY if usage == _STORAGE else Capability.SAMPLED_CUBE_ARRAY
            )
        name = f"{'storage_image' if usage == _STORAGE else 'texture'}<{dim}{' array' * arrayed}, {texel}>"
        details = (number, int(depth), int(arrayed), int(multisampled), usage, format)
        return types.make("image", name, types.own(texel, "texel"), details=details)

    def _handle(self, name: str, held: Type, group: int, binding: int | None, limits: list[int]) -> Place:
        with self._bound(group, binding) as decorations:
            decorations += [(limit,) for limit in limits]
            variable = self._variable(name, StorageClass.UNIFORM_CONSTANT, held, decorations)
        return Place(held, variable, fixed=f"the handle {name}")

    def sample(
        self,
        texture: Value,
        at: object,
        sampler: Value | None = None,
        *,
        lod: object = None,
        bias: object = None,
        grad: tuple[object, object] | None = None,
        offset: object = None,
        compare: object = None,
    ) -> Value:
        """Four channels, or with `compare` one. A layer is the last coordinate, and `offset` is constant.

        Without `lod` or `grad`, a fragment shader chooses the level, and other stages take the first.
        """
        types, image = self._types, self._describe(texture)
        if (sampler is None) != (texture.type.kind == "sampled_image"):
            raise UsageError("sample takes a texture and a sampler, or a combined texture alone")
        if lod is None and grad is None and bias is None and self._code.model != ExecutionModel.FRAGMENT:
            lod = 0
        if grad is not None and (not isinstance(grad, list | tuple) or len(grad) != 2):
            raise UsageError("grad must be a pair: the derivatives by x and by y")
        options = {  # In the order of their bits.
            "Bias": [] if bias is None else [_typed(bias, types.f32, "bias")],
            "Lod": [] if lod is None else [_typed(lod, types.f32, "lod")],
            "Grad": [_typed(each, types.vector(types.f32, image.axes), "grad") for each in grad or ()],
            "ConstOffset": [] if offset is None else [_typed(offset, types.vector(types.i32, image.axes), "offset")],
        }
        operands = [_typed(at, types.vector(types.f32, image.axes + image.is_arrayed), "the coordinates")]
        operands += [] if compare is None else [_typed(compare, types.f32, "compare")]
        mask = "|".join(name for name, values in options.items() if values)
        if sampler is not None:
            combined = types.make("sampled_image", f"combined {image.type}", image.type)
            texture = self._result("OpSampledImage", combined, texture, sampler)
        level = "Explicit" if options["Lod"] or options["Grad"] else "Implicit"
        return self._result(
            f"OpImageSample{'' if compare is None else 'Dref'}{level}Lod",
            image.texel if compare is None else image.texel.scalar,
            texture,
            *operands,
            *([mask] if mask else []),
            *(value for values in options.values() for value in values),
        )

    def read(self, image: Value, at: object, *, lod: object = None, sample: object = None) -> Value:
        """The four channels of one texel of a texture or storage image, at whole coordinates."""
        described = self._describe(image, Decoration.NON_READABLE)
        options: list[object] = [] if sample is None else ["Sample", sample]
        if lod is not None or (described.has_levels and sample is None):
            options = ["Lod|Sample" if options else "Lod", 0 if lod is None else lod, *options[1:]]
        name = "OpImageRead" if described.is_storage else "OpImageFetch"
        return self._result(name, described.texel, self._alone(image), self._coordinates(described, at), *options)

    def write(self, image: Value, at: object, texel: object) -> None:
        """Store four channels in a storage image."""
        described = self._describe(image, Decoration.NON_WRITABLE)
        operands = [image, self._coordinates(described, at), _typed(texel, described.texel, "the texel")]
        emit(self._types, "OpImageWrite", operands)

    def texel(self, image: Value, at: object) -> Place:
        """One texel of a storage image of one channel, for an atomic operation."""
        types, described = self._types, self._describe(image, Decoration.NON_WRITABLE)
        pointer = types.pointer(described.texel.scalar, StorageClass.IMAGE)
        operands = [
            place_of(types, image, "the image")._pointer(),
            self._coordinates(described, at)._id,
            types.index(0),
        ]
        return Place(described.texel.scalar, self._code.add(op.IMAGE_TEXEL_POINTER, pointer.id, operands))

    def image_size(self, image: Value, lod: object = 0) -> Value:
        """Width, height, and depth or layers, as many as it has, in u32."""
        types, described = self._types, self._describe(image)
        result = types.vector(types.u32, described.axes - (described.dim == Dim.CUBE) + described.is_arrayed)
        if described.has_levels:
            return self._result("OpImageQuerySizeLod", result, self._alone(image), lod)
        if isinstance(lod, Value) or lod != 0:
            raise UsageError(f"{described.type} has only one level")
        return self._result("OpImageQuerySize", result, self._alone(image))

    def _describe(self, given: object, forbidding: int | None = None) -> _Image:
        if not isinstance(given, Value) or own(self._types, given).type.kind not in ("image", "sampled_image"):
            raise UsageError(f"expected a texture or a storage image, found {given!r:.60}")
        if forbidding is not None and self._code.module.annotations.has(given._id, forbidding):
            raise UsageError(f"this image cannot be {'read' if forbidding == Decoration.NON_READABLE else 'written'}")
        return _Image(given.type)

    def _alone(self, image: Value) -> Value:
        return self._result("OpImage", image.type.child(0), image) if image.type.kind == "sampled_image" else image

    def _coordinates(self, image: _Image, at: object) -> Value:
        found = shared_type(self._types, [at])
        scalar = found.scalar if found.is_integral else self._types.i32
        count = image.axes + (image.is_arrayed and image.dim != Dim.CUBE)
        return _typed(at, self._types.vector(scalar, count), "the coordinates")

    def _result(self, name: str, *operands: object) -> Value:
        return as_value(self._types, emit(self._types, name, operands), name)


def _typed(given: object, wanted: Type, role: str) -> Value:
    return Value(wanted, coerce(given, wanted, role))
