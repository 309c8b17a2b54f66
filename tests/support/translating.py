"""Translate to WGSL, and hold the result to Tint, naga and the original's behaviour."""

from functools import partial

import spirvane
from spirvane.devices.running import DeviceRun
from spirvane.interpreter.runner import Runner
from spirvane.wgsl.driver import lower
from spirvane.wgsl.ir import Program
from spirvane.wgsl.options import Job, Options
from spirvane.wgsl.translation import read_binaries
from spirvane.workload.comparison import find_difference
from support import devices
from support.running import on_lavapipe


def accepted(binary, **options):
    """The output, once both browsers' compilers have taken it."""
    output = spirvane.to_wgsl(binary, **options)
    assert devices.tint_complaint(output.source) == "", output.source
    for_naga = spirvane.to_wgsl(binary, **{**options, "dialect": "naga"}).source
    assert devices.naga_complaint(for_naga) == "", for_naga
    return output


def verify_each_lowering(binary):
    job = Job(Program(), Options())
    job.options.verify = True
    read_binaries(job, [binary], {}, False)
    lower(job)


def check_on_wgpu(binary, **options):
    """Against the original on lavapipe, with the interpreter to say what is defined. A vertex shader has only that."""
    runner = Runner(binary, spirvane.Inputs(maintenance8=True))
    choices = (runner.complete(spirvane.Inputs(seed=seed, size=(4, 4))) for seed in (1, 2, 0, 3, 4))
    inputs, guide = next((each, result) for each in choices if (result := runner.run(each)).is_comparable)
    prepared = DeviceRun(binary, inputs, "webgpu", partial(spirvane.to_wgsl, **options))
    actual = prepared.result(devices.on_webgpu(prepared.job))
    expected = guide if runner.entry.stage == "vertex" else on_lavapipe(binary, inputs)
    difference = find_difference(expected, actual, 2e-3 * guide.may_round, guide)
    assert difference is None, f"{difference}\n{next(iter(prepared.job.shaders.values())).code}"
