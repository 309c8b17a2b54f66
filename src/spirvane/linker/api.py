"""The public function that links modules."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable

from spirvane.arguments import as_binaries
from spirvane.collector import PausedCollector
from spirvane.errors import UsageError, is_unforeseen
from spirvane.formats.binary.reader import read_stream
from spirvane.formats.binary.writer import write_module
from spirvane.formats.source import Source
from spirvane.grammar.environments import DEFAULT_ENVIRONMENT
from spirvane.linker.joining import LinkOptions, link_streams, shared_bindings
from spirvane.validator.api import loaded


def link(
    binaries: Iterable[bytes],
    *,
    target_env: str = DEFAULT_ENVIRONMENT,
    create_library: bool = False,
    allow_partial_linkage: bool = False,
    allow_pointer_mismatch: bool = False,
    use_highest_version: bool = False,
    skip_validation: bool = False,
    verify_ids: bool = False,
    warn: Callable[[str], object] = warnings.warn,
) -> bytes:
    """Join modules into one, in which each import is replaced by the export of the same name.

    The switches are those of spirv-link. `warn` is told of each binding that several variables end up on.
    Raises InvalidModule if an input is invalid, the inputs do not fit together, or the result would be invalid.
    With `skip_validation`, only the inputs' ids and control flow are checked, and with `verify_ids` the result's.
    """
    inputs = as_binaries(binaries, "the modules")
    if not inputs:
        raise UsageError("there is nothing to link; give at least one module")
    options = LinkOptions(create_library, allow_partial_linkage, allow_pointer_mismatch, use_highest_version)
    with PausedCollector():
        keep_rules = _check_inputs(inputs, target_env, skip_validation)
        try:
            module = link_streams([read_stream(binary) for binary in inputs], options)
            linked, problems = write_module(module), shared_bindings(module)
        except Exception as error:
            if skip_validation and is_unforeseen(error):  # The fault is ours only if they are valid.
                _check_inputs(inputs, target_env, False)
            raise
        module.release()
        if verify_ids or not skip_validation:
            is_clear = _check(linked, target_env, "the linked module", skip_validation)
            if keep_rules and not (is_clear or skip_validation):  # Then what is unknown is no excuse.
                _check(linked, target_env, "the linked module", False, carries=False)
    for problem in problems:
        warn(problem)
    return linked


def _check_inputs(inputs: list[bytes], target_env: str, is_trusted: bool) -> bool:
    verdicts = [_check(one, target_env, f"input {position}", is_trusted) for position, one in enumerate(inputs, 1)]
    return all(verdicts)


def _check(binary: bytes, target_env: str, name: str, is_trusted: bool, carries: bool = True) -> bool:
    """False if it breaks a rule that something unknown in it may lift.

    Linking keeps layouts and pointers as they are, so what a validator's flag could allow is allowed.
    """
    allowed = loaded(
        binary,
        is_trusted,
        carries,
        target_env=target_env,
        skip_block_layout=True,
        before_hlsl_legalization=True,
        relax_struct_store=True,
        allow_localsizeid=True,
        allow_offset_texture_operand=True,
        allow_vulkan_32_bit_bitwise=True,
    )
    with Source(name, binary), allowed as module:
        return not module.breaks_known_rules
