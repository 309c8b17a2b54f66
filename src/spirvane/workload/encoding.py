"""Bytes and arrays in JSON, and in the .npy, .png and raw files that JSON may name."""

from __future__ import annotations

import base64
import io
import os
from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from spirvane.documents import check_keys
from spirvane.errors import UsageError
from spirvane.files import confined, read_file
from spirvane.workload.budget import MEMORY_LIMIT, Budget
from spirvane.workload.images import from_floats
from spirvane.workload.samplers import Sampler

_SAMPLER_FIELDS = [each.name for each in fields(Sampler)]
_ARRAY_KEYS = ("base64", "dtype", "shape", "undefined")


class Folder:
    """Where the files are that a document names. One that has no `path` can name none."""

    def __init__(self, path: str | None = None, root: str | None = None, memory_limit: int = MEMORY_LIMIT) -> None:
        """With `root`, the document is not to be trusted, and may name only files under that."""
        self.budget = Budget(memory_limit)
        self._path = path
        self._root = root

    def read(self, name: str) -> Any:
        if self._path is None or "\0" in name:
            raise UsageError(f"the file {name!r} cannot be named here")
        path = os.path.join(self._path or os.curdir, name)
        data = _read_data(path if self._root is None else confined(path, self._root))
        self.budget.take(len(data) if isinstance(data, bytes) else data.nbytes, path)
        return data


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


def decode(value: Any, folder: Folder) -> Any:
    """Replace each file's name, and each object with "base64" or "mip_levels", by what it stands for."""
    root = {"": value}
    stack: list[Any] = [root]
    while stack:
        holder = stack.pop()
        for key, part in holder.items() if isinstance(holder, dict) else enumerate(holder):
            if isinstance(part, dict) and isinstance(part.get("mip_levels"), list):
                check_keys(part, ["mip_levels"], 'an object with "mip_levels"')
                levels = (_decode_data(level, folder) if _is_data(level) else level for level in part["mip_levels"])
                holder[key] = tuple(levels)
            elif _is_data(part) and isinstance(holder, dict) and key not in _SAMPLER_FIELDS:
                holder[key] = _decode_data(part, folder)
            elif isinstance(part, dict | list):
                stack.append(part)
    return root[""]


def _is_data(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, dict) and "base64" in value)


def _decode_data(value: Any, folder: Folder) -> Any:
    if isinstance(value, str):
        return folder.read(value)
    check_keys(value, _ARRAY_KEYS, 'an object with "base64"')
    if "dtype" not in value and len(value) > 1:
        raise UsageError('an object with "base64" needs a "dtype" to be an array')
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


def _read_data(path: str) -> Any:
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
