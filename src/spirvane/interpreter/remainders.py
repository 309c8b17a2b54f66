"""OpSRem and OpSMod, which in Vulkan have no result for a negative operand unless the device has maintenance8.

A run first takes them as undefined there. If that matters, it is repeated as on a device with the feature, and the
result has the reports and masks of the first run over the values of the second.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from spirvane.analysis.entry_points import EntryPoint
from spirvane.grammar.enums import ExecutionMode
from spirvane.interpreter.scalar.monitor import Monitor
from spirvane.interpreter.scalar.writer import NEGATIVE_REMAINDER
from spirvane.reflection.model import EntryPointInfo
from spirvane.workload.results import RunResult

_OPENGL_MODES = (ExecutionMode.ORIGIN_LOWER_LEFT, ExecutionMode.PIXEL_CENTER_INTEGER)
_OPENGL_BUILT_INS = ("VertexId", "InstanceId")


def is_for_vulkan(entry: EntryPoint, declared: EntryPointInfo) -> bool:
    """A module does not name its client, so any shader is, unless it has something that only OpenGL allows."""
    if entry.stage == "kernel" or any(map(entry.has_mode, _OPENGL_MODES)):
        return False
    return not any(variable.builtin in _OPENGL_BUILT_INS for variable in declared.inputs)


def has_needed_maintenance8(monitor: Monitor) -> bool:
    values = [finding.value for finding in monitor.findings.values()]
    return any(value is not None and value.cause.endswith(NEGATIVE_REMAINDER) for value in values)


def with_values_of(exact: RunResult, reported: RunResult) -> RunResult:
    def under(mask: Any, values: Any) -> Any:
        return np.ma.MaskedArray(values, np.ma.getmaskarray(mask), keep_mask=True, fill_value=0)

    unknown = dict(exact.undefined_bytes)
    for slot, marks in reported.undefined_bytes.items():
        unknown[slot] = (np.frombuffer(marks, np.uint8) | np.frombuffer(unknown.get(slot, marks), np.uint8)).tobytes()
    known = {(each.code, each.offset) for each in reported.undefined}
    return replace(
        exact,
        images={slot: under(reported.images[slot], image) for slot, image in exact.images.items()},
        outputs={port: under(reported.outputs[port], output) for port, output in exact.outputs.items()},
        undefined=reported.undefined + [each for each in exact.undefined if (each.code, each.offset) not in known],
        undefined_bytes=unknown,
        inputs=reported.inputs,
    )
