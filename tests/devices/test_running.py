"""`run(device=)`, against the interpreter."""

import numpy as np
import pytest

import spirvane
from spirvane.devices import isolation
from support import devices
from support.running import compute


@pytest.fixture(autouse=True)
def lavapipe(monkeypatch):
    for name, value in devices.environment().items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize("device", ["vulkan", "webgpu", "naga:llvmpipe"])
def test_one_child_serves_every_call(device, monkeypatch):
    binary = compute("data[0] *= data[1];")
    assert spirvane.run(binary, buffers={(0, 0): np.int32([3, 4])}, device=device).buffers[0, 0].tolist() == [12, 4]
    monkeypatch.setattr(isolation, "ProcessGroup", None)
    assert spirvane.run(binary, values={"data": [5, 6]}, device=device)["data"].tolist() == [30, 6]


def test_a_result_has_the_inputs_that_were_made_up():
    binary = compute("data[0] *= data[1];")
    first = spirvane.run(binary, seed=2)
    assert first.inputs.seed is None and len(first.inputs.buffers[0, 0]) == 4096
    again = spirvane.run(binary, first.inputs, device="vulkan")
    assert again.buffers == first.buffers and again.inputs.buffers == first.inputs.buffers


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"device": "metal"}, "one of vulkan"),
        ({"device": 1}, "one of vulkan"),
        ({"device": "vulkan", "strict": True}, "for the interpreter"),
        ({"device": "vulkan", "step_limit": 5}, "for the interpreter"),
    ],
)
def test_wrong_keywords(keywords, message):
    with pytest.raises(spirvane.UsageError, match=message):
        spirvane.run(compute("data[0] = 1;"), seed=0, **keywords)
