"""spirvane wgsl --verify, which is apart so that translating alone does not import NumPy."""

import argparse
import os
from dataclasses import replace
from typing import Any

from spirvane.cli.batch import Task
from spirvane.cli.given import difference_path
from spirvane.devices.verification import TOLERANCE, verify_translation
from spirvane.errors import SpirvError
from spirvane.files import is_stream, write_file
from spirvane.workload.inputs import Inputs, inputs_json, read_inputs

# The options of a translation that a run on wgpu can serve and still give the original's results.
_SERVED = (
    "optimize",
    "allow",
    "array_sizes",
    "flip_y",
    "immediates",
    "push_constant_slot",
    "sampler_binding_offset",
    "binding_map",
)


class Differs(SpirvError):
    """Its arguments are the difference, and the inputs that show it as JSON."""

    def saved(self, task: Task) -> SpirvError:
        """Write the inputs. One process does this for all, so that two never choose one name."""
        difference, text = self.args
        path = difference_path("" if is_stream(task.output) else os.path.dirname(task.output), text)
        write_file(path, text)
        advice = f"to see it again, use `spirvane run --inputs {path}` with and without `--device webgpu`"
        error = SpirvError(f"the translation differs on wgpu at {difference}; {advice}")
        error.file = self.file
        return error


class Verification:
    def __init__(self, options: argparse.Namespace, settings: dict[str, Any]) -> None:
        given = read_inputs(options.inputs_file) if options.inputs_file else Inputs()
        constants = {**given.spec_constants, **settings["spec"]}
        self._given = replace(given, entry_point=options.entry_point, stage=options.stage, spec_constants=constants)
        self._tolerance = TOLERANCE if options.tolerance is None else options.tolerance
        self._options = {name: settings[name] for name in _SERVED if name in settings}
        self._fragment = settings["fragment"]

    def check(self, binary: bytes) -> None:
        stages = (
            {self._given.stage: binary} if self._fragment is None else {"vertex": binary, "fragment": self._fragment}
        )
        for stage, module in stages.items():
            if mismatch := verify_translation(
                module, replace(self._given, stage=stage), self._tolerance, self._options
            ):
                raise Differs(str(mismatch.difference), inputs_json(mismatch.inputs))
