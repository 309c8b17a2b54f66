"""Bytes and arrays in JSON, and in the .npy, .png and raw files that JSON may name."""

from __future__ import annotations

import base64
import io
import json
import os
from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from spirvane.errors import UsageError
from spirvane.files import read_file
from spirvane.interpreter.sampling import Sampler
from spirvane.interpreter.textures import from_floats

_SAMPLER_FIELDS = [each.name for each in fields(Sampler)]


def parse_json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"cannot be read as JSON: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key!r} is there twice")
        found[key] = value
    return found


def encode(value: Any) -> Any:
    """For `json.dumps`, as its `default`."""
    if isinstance(value, np.generic) and not value.dtype.names:
        return value.item()
    if isinstance(value, np.ndarray) and value.dtype.hasobject:
        return value.tolist()
    if isinstance(value, np.ndarray) and not value.dtype.names:
        numbers = np.ma.getdata(value).astype(value.dtype.newbyteorder("<"))
        mask = {"undefined": _text(np.ma.getmaskarray(value))} if np.ma.is_masked(value) else {}
        return {"dtype": numbers.dtype.name, "shape": list(numbers.shape), "base64": _text(numbers), **mask}
    if isinstance(value, Sampler | Mapping):
        return asdict(value) if isinstance(value, Sampler) else dict(value)
    return {"base64": _text(value)}


def _text(data: Any) -> str:
    return base64.b64encode(data.tobytes() if isinstance(data, np.ndarray | np.void) else data).decode()


def with_levels(image: Any) -> Any:
    """JSON would take a tuple for one more axis."""
    is_levels = isinstance(image, tuple) and all(isinstance(level, np.ndarray) for level in image)
    return {"mip_levels": image} if is_levels else image


def decode(value: Any, folder: str) -> Any:
    """Replace each file's name, and each object with "base64" or "mip_levels", by what it stands for."""
    root = {"": value}
    stack: list[Any] = [root]
    while stack:
        holder = stack.pop()
        for key, part in holder.items() if isinstance(holder, dict) else enumerate(holder):
            if isinstance(part, dict) and isinstance(part.get("mip_levels"), list):
                levels = (_decode_data(level, folder) if _is_data(level) else level for level in part["mip_levels"])
                holder[key] = tuple(levels)
            elif _is_data(part) and isinstance(holder, dict) and key not in _SAMPLER_FIELDS:
                holder[key] = _decode_data(part, folder)
            elif isinstance(part, dict | list):
                stack.append(part)
    return root[""]


def _is_data(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, dict) and "base64" in value)


def _decode_data(value: Any, folder: str) -> Any:
    if isinstance(value, str):
        return read_data(os.path.join(folder or os.curdir, value))
    try:
        data = base64.b64decode(value["base64"], validate=True)
        if "dtype" not in value:
            return data
        dtype = np.dtype(str(value["dtype"])).newbyteorder("<")
        if dtype.kind not in "biuf":
            raise ValueError(f"{dtype} is not a type of number")
        numbers = np.frombuffer(bytearray(data), dtype).reshape(value.get("shape", -1))
        mask = np.frombuffer(base64.b64decode(value.get("undefined", ""), validate=True), np.uint8)
        return np.ma.MaskedArray(numbers, mask.reshape(numbers.shape) != 0) if mask.size else numbers
    except (TypeError, ValueError, SyntaxError, OverflowError) as error:
        raise UsageError(f'an object with "base64" is damaged: {error}') from None


def read_data(path: str) -> Any:
    """A PNG gives (height, width, 4) bytes, or if it is 16-bit grey, (height, width) shorts."""
    from PIL import Image, UnidentifiedImageError

    try:
        data, suffix = read_file(path), os.path.splitext(path)[1].lower()
        if suffix == ".npy":
            return np.lib.format.read_array(io.BytesIO(data))
        if suffix == ".png":
            with Image.open(io.BytesIO(data), formats=["PNG"]) as picture:
                return np.array(picture if picture.mode == "I;16" else picture.convert("RGBA"))
    except UnidentifiedImageError:
        raise UsageError(f"cannot read {path}: it is not a PNG") from None
    except (OSError, ValueError, SyntaxError, MemoryError, Image.DecompressionBombError) as error:
        raise UsageError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    return data


def png_bytes(texels: Any) -> bytes:
    """Floats from 0 to 1 and integers from 0 to 255 span the range. What is undefined is 0, or in alpha opaque."""
    from PIL import Image

    texels = texels[..., None] if texels.ndim == 2 else texels
    if texels.ndim != 3 or texels.shape[2] > 4:
        raise UsageError(f"a PNG needs the shape (height, width, channels), found {texels.shape}; use .npy")
    numbers = np.ma.getdata(texels)
    numbers = from_floats(numbers, np.uint8) if numbers.dtype.kind == "f" else numbers.astype(np.float64).clip(0, 255)
    pixels = np.full((*texels.shape[:2], 4), (0, 0, 0, 255), np.uint8)
    np.copyto(pixels[..., : texels.shape[2]], numbers, "unsafe", where=~np.ma.getmaskarray(texels))
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def npy_bytes(numbers: Any) -> bytes:
    file = io.BytesIO()
    np.save(file, np.ma.filled(numbers, 0))
    return file.getvalue()
