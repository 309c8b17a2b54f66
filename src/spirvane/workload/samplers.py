"""The ways in which a texture can be sampled."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from spirvane.documents import check_keys
from spirvane.errors import UsageError

COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    "less_or_equal": operator.le, "less": operator.lt, "greater_or_equal": operator.ge, "greater": operator.gt,
    "equal": operator.eq, "not_equal": operator.ne, "always": lambda *_: True, "never": lambda *_: False,
}  # fmt: skip
_FILTERS = ("nearest", "linear")
_ADDRESSES = ("clamp_to_edge", "repeat", "mirrored_repeat", "clamp_to_border")
_CHOICES = {"filter": _FILTERS, "address": _ADDRESSES, "mipmap": _FILTERS, "compare": COMPARISONS}


@dataclass(frozen=True)
class Sampler:
    """How a texture is sampled. The border is transparent black."""

    filter: str = "linear"  # Or nearest. Integer textures are always nearest.
    address: str = "clamp_to_edge"  # Or repeat, mirrored_repeat or clamp_to_border.
    mipmap: str = "nearest"  # Or linear.
    compare: str = "less_or_equal"  # For depth comparisons: also less, greater, equal, always...

    def __post_init__(self) -> None:
        for field in fields(self):
            if (value := getattr(self, field.name)) not in list(_CHOICES[field.name]):
                raise UsageError(
                    f"a sampler's {field.name} is one of {', '.join(_CHOICES[field.name])}; found {value!r}"
                )


def make_sampler(options: Any, role: str) -> Sampler:
    known = [each.name for each in fields(Sampler)]
    if not isinstance(options, Mapping):
        raise UsageError(f"{role} is a sampler, which has only {', '.join(known)}")
    check_keys(options, known, f"{role}, which is a sampler,")
    return Sampler(**options)
