"""What the user chose, and what one translation has to tell them."""

from __future__ import annotations

from typing import final

from spirvane.errors import Unsupported
from spirvane.wgsl.differences import DIFFERENCES
from spirvane.wgsl.ir import Function, Node, Program


@final
class Options:
    """`spirvane.to_wgsl` describes these."""

    def __init__(self) -> None:
        self.entry_point: str | None = None
        self.stage: str | None = None
        self.optimize = False
        self.dialect = "standard"
        self.flip_y = False
        self.immediates = False
        self.push_constant_slot: tuple[int, int] | None = None
        self.sampler_binding_offset = 0
        self.distance_location: int | None = None
        self.spec: dict[int, int | float] = {}  # Compiled, a float would round a 64-bit integer.
        self.storage_format = ""
        self.array_sizes: dict[str, int] = {}
        self.binding_map: dict[str, tuple[int, int]] = {}  # By `Resource.key`.
        self.allow: list[str] = []  # Codes of `DIFFERENCES`.
        self.is_pipeline = False
        self.verify = False  # Run the verifier after each lowering.


@final
class Resource:
    """A variable that needs a binding, and where it came from."""

    def __init__(self, variable: Node, kind: str, entry_points: list[Function]) -> None:
        self.variable = variable
        self.kind = kind  # "uniform", "storage", "texture", "sampler", "push-constants"...
        self.entry_points = entry_points  # That use it.
        self.set = variable.attributes.get("DescriptorSet", 0)
        self.source_binding = variable.attributes.get("Binding", -1)
        self.element = variable.attributes.get("Element", 0)
        self.group = -1
        self.binding = -1
        self.key = resource_key(self.set, self.source_binding, self.element, kind)


def resource_key(descriptor_set: int, binding: int, element: int, kind: str) -> str:
    return f"{descriptor_set} {binding} {element} {kind}"


@final
class Job:
    """What the reader and the lowerings work on."""

    def __init__(self, program: Program, options: Options) -> None:
        self.program = program
        self.options = options
        self.source_slots: set[tuple[int, int]] = set()  # Those of unused resources too.
        # Further attributes, by id in the module in hand, for variables that share their bytes but have no binding.
        self.aliases: dict[int, dict[str, int]] = {}
        self.resources: list[Resource] = []
        self.stated_samplers: list[tuple[int, int, int]] = []  # The set, binding and element of each in its uniform.
        self.modes: list[tuple[Function, int]] = []  # The execution modes that WGSL cannot state.
        self.distance_locations: dict[int, int] = {}  # By built-in, where a fragment shader reads it.
        self.deep_functions: list[Function] = []  # Those that would nest too deeply without `else if`.
        self.warnings: dict[str, None] = {}

    def warn(self, message: str) -> None:
        self.warnings[message] = None

    def differ(self, code: str, place: str, advice: str = "") -> None:
        """Refuse what cannot be exact, or warn of it if the user allows it. `advice` is a way to be exact."""
        feature, outcome = DIFFERENCES[code]
        if code not in self.options.allow:
            way_out = f"translate with --allow {code} to accept that {outcome}"
            raise Unsupported(feature, place, f"{advice}, or {way_out}" if advice else way_out)
        self.warn(f"{feature} ({place}): {outcome}" if place else f"{feature}: {outcome}")


def place_of(function: Function) -> str:
    return f"in function {function.name!r}" if function.name else "in a function without a name"
