"""Run a shader in both of the interpreter's engines."""

import os
from unittest import mock

from spirvane.interpreter.runner import Runner
from spirvane.workload.results import result_json


def run_in(engine, runner, inputs, step_limit=100_000):
    """An engine of "" lets the interpreter choose."""
    with mock.patch.dict(os.environ, SPIRVANE_ENGINE=engine):
        return runner.run(inputs, step_limit)


def everything(result):
    """Each line of the results file, and each report with its notes."""
    return [*result_json(result).splitlines(), *(diagnostic.render() for diagnostic in result.undefined)]


def agreed(binary, inputs, step_limit=100_000, engine="lanes"):
    """The result, which must be the same in both, and how many groups lanes ran."""
    runner = Runner(binary, inputs)
    expected = everything(run_in("scalar", runner, inputs, step_limit))
    result = run_in(engine, runner, inputs, step_limit)
    assert everything(result) == expected
    return result, runner.groups_in_lanes
