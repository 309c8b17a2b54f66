"""The public function that describes a module's interface."""

from __future__ import annotations

from spirvane.collector import PausedCollector
from spirvane.reflection.model import Reflection
from spirvane.reflection.reflector import Reflector, SpecValues
from spirvane.validator.api import load_valid


def reflect(binary: bytes, *, spec_constants: SpecValues | None = None) -> Reflection:
    """The module's entry points, descriptors, push constants and specialization constants.

    Array lengths and workgroup sizes are those that follow from `spec_constants`, a mapping from
    names or ids to values, and from the defaults of the rest.
    """
    with PausedCollector():
        module = load_valid(binary, skip_block_layout=True)
        try:
            return Reflector(module, spec_constants or {}).reflection()
        finally:
            module.release()
