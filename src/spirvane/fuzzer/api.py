"""The public functions that make variants of a module, and make them again."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral

from spirvane.arguments import as_binaries, as_binary, as_list, as_text
from spirvane.collector import PausedCollector
from spirvane.errors import UsageError
from spirvane.formats.binary.loader import load_module
from spirvane.fuzzer.donors import Donors
from spirvane.fuzzer.kinds import NOT_WGSL, ROUNDS
from spirvane.fuzzer.passes import STRATEGIES, Schedule, find_pass
from spirvane.fuzzer.randomness import Random
from spirvane.fuzzer.records import Transformation, Variant
from spirvane.fuzzer.transformer import Transformer
from spirvane.grammar.environments import DEFAULT_ENVIRONMENT
from spirvane.ir.module import Module
from spirvane.validator.api import load_valid

TARGETS = ("spir-v", "wgsl")

Facts = Iterable[Mapping[str, object]]
Uniforms = Mapping[tuple[int, int], bytes]


def fuzz(
    binary: bytes,
    *,
    seed: int,
    target_env: str = DEFAULT_ENVIRONMENT,
    facts: Facts = (),
    uniforms: Uniforms | None = None,
    donors: Sequence[bytes] = (),
    passes: Iterable[str] | None = None,
    count: int | None = None,
    favored: Iterable[str] = (),
    exact: bool = False,
    enable_all_passes: bool = False,
    strategy: str = STRATEGIES[0],
    target: str = TARGETS[0],
    validate_each: bool = False,
    **validator_options: object,
) -> Variant:
    """A valid module that computes what `binary` does. The same arguments give the same bytes everywhere.

    The variant may rely on `facts`, which are the entries of a facts file, and on `uniforms`, the contents
    of uniform buffers by (descriptor set, binding). Functions may be copied in from `donors`.

    By default the seed picks some passes, which run until there are `count` transformations, or a few
    hundred. `passes` names those to run instead: once each in order, or repeatedly until `count` is reached.
    Without it, those in `favored` are always among the seed's, and get more turns.
    `exact` leaves out all that may change how floats round, and `target="wgsl"` all that WGSL could refuse.
    Raises InvalidModule if `binary` is not valid.
    """
    seed = _integer("seed", seed)
    count = None if count is None else _integer("count", count)
    if count is not None and count < 0:
        raise UsageError(f"count must not be negative, found {count}")
    for name, names in (("passes", passes), ("favored", favored)):
        if isinstance(names, str):
            raise UsageError(f"{name} must be a list of names, found the string {names!r}")
    for name, value, allowed in (("strategy", strategy, STRATEGIES), ("target", target, TARGETS)):
        if value not in allowed:
            raise UsageError(f"{name} must be one of {', '.join(allowed)}, found {value!r}")
    named = None if passes is None else [find_pass(name) for name in passes]
    preferred = [find_pass(name) for name in favored]
    if preferred and named is not None:
        raise UsageError("favored is for passes that the seed picks, so it cannot go with passes")
    with PausedCollector():
        transformer = _Original(binary, target_env, facts, uniforms, validate_each, validator_options).open()
        transformer.cx.stays_uniform = target == "wgsl"
        transformer.cx.donors = Donors(as_binaries(donors, "donors"), transformer.warnings)
        schedule = Schedule(transformer, seed, (ROUNDS if exact else 0) | (NOT_WGSL if target == "wgsl" else 0))
        if named is None:
            schedule.run_random(count, strategy, enable_all_passes, preferred)
        else:
            schedule.run_named(named, count)
        return transformer.finish()


def replay(
    binary: bytes,
    transformations: Iterable[Transformation],
    *,
    target_env: str = DEFAULT_ENVIRONMENT,
    facts: Facts = (),
    uniforms: Uniforms | None = None,
    validate_each: bool = False,
    **validator_options: object,
) -> Variant:
    """Apply transformations in order, skipping any that no longer applies. The variant lists those that did.

    Any subsequence of a variant's transformations gives a valid module that computes the same, and all of
    them, with the same facts and uniforms, give its bytes.
    """
    original = _Original(binary, target_env, facts, uniforms, validate_each, validator_options)
    return original.replay(_records(transformations), None)


def shrink(
    binary: bytes,
    transformations: Iterable[Transformation],
    is_interesting: Callable[[bytes], bool],
    *,
    target_env: str = DEFAULT_ENVIRONMENT,
    facts: Facts = (),
    uniforms: Uniforms | None = None,
    jobs: int = 1,
    step_limit: int | None = None,
    on_progress: Callable[[Variant], object] | None = None,
    validate_each: bool = False,
    **validator_options: object,
) -> Variant:
    """An interesting variant from which no one transformation can go, with its donated code reduced.

    `is_interesting` sees no binary twice. It is called at most `step_limit` times after the first, from
    `jobs` threads. `on_progress` is given each better variant, so that an interruption loses nothing.
    Raises SpirvError if the variant that all the transformations make is not interesting.
    """
    from spirvane.fuzzer.shrinker import Shrinker
    from spirvane.reducer.oracle import Oracle

    original = _Original(binary, target_env, facts, uniforms, validate_each, validator_options)
    shrinker = Shrinker(original.replay, Oracle(is_interesting, jobs, step_limit), on_progress)
    return shrinker.shrink(_records(transformations))


def dump_transformations(transformations: Iterable[Transformation]) -> str:
    """The text of a transformations file."""
    from spirvane.fuzzer.storage import write_records

    return write_records(_records(transformations))


def load_transformations(text: str) -> list[Transformation]:
    """Read the text of a transformations file. Raises SpirvError if it is damaged, or from a newer version."""
    from spirvane.fuzzer.storage import read_records

    return read_records(as_text(text, "the text of the file"))


def render_red(
    binary: bytes,
    *,
    target_env: str = DEFAULT_ENVIRONMENT,
    facts: Facts = (),
    uniforms: Uniforms | None = None,
    **validator_options: object,
) -> Variant:
    """A fragment shader that writes red, and keeps the old code behind a branch that is never taken."""
    from spirvane.fuzzer.solid_red import force_red

    with PausedCollector():
        transformer = _Original(binary, target_env, facts, uniforms, False, validator_options).open()
        force_red(transformer)
        return transformer.finish()


def _records(given: object) -> list[Transformation]:
    return as_list(given, Transformation, "the transformations")


def _uniform_bytes(binary: bytes, uniforms: Uniforms) -> dict[tuple[int, int], bytes]:
    if all(type(contents) is bytes for contents in uniforms.values()):
        return dict(uniforms)
    from spirvane.reflection.api import reflect
    from spirvane.workload.arrays import check_buffer_types
    from spirvane.workload.slots import as_bytes

    check_buffer_types(reflect(binary).descriptors, uniforms.items())
    return {slot: as_bytes(contents, "each of uniforms") for slot, contents in uniforms.items()}


def _integer(name: str, given: object) -> int:
    """NumPy's will do."""
    if not isinstance(given, Integral):
        raise UsageError(f"{name} must be an integer, found {given!r}")
    return int(given)


class _Original:
    """The module to start from, and what is known of it. It is validated the first time that it is opened."""

    def __init__(
        self,
        binary: bytes,
        target_env: str,
        facts: Facts,
        uniforms: Uniforms | None,
        validate_each: bool,
        validator_options: dict[str, object],
    ) -> None:
        self._binary = as_binary(binary)
        self._facts = as_list(facts, object, "facts")
        self._uniforms = _uniform_bytes(self._binary, uniforms or {})
        self._target_env = target_env
        self._validator_options = validator_options
        self._validate_each = validate_each
        self._is_checked = False

    def _load_valid(self, binary: bytes) -> Module:
        return load_valid(binary, target_env=self._target_env, max_errors=0, **self._validator_options)

    def open(self) -> Transformer:
        module = load_module(self._binary) if self._is_checked else self._load_valid(self._binary)
        self._is_checked = True
        transformer = Transformer(module, len(self._binary) // 4, self._facts, self._uniforms)
        if self._validate_each:
            transformer.check = lambda made: self._load_valid(made).release()
        return transformer

    def replay(self, records: Sequence[Transformation], repairs: Random | None) -> Variant:
        with PausedCollector():
            transformer = self.open()
            transformer.replay(records, repairs)
            return transformer.finish()
