import re

import pytest

from support import devices

_NAGAS_OWN = "VUID-StandaloneSpirv-None-10684"  # Given SPIR-V, naga writes offsets on the types of private variables.


@pytest.fixture(autouse=True)
def layer_log(monkeypatch, request):
    """Each test has the tests' driver under Khronos's validation layer, and fails if that says anything."""
    for name, value in devices.environment(is_validated=True).items():
        monkeypatch.setenv(name, value)
    yield devices.layer_messages
    messages = re.split("(?m)^(?=Validation )", devices.layer_messages())
    if re.search("naga|on_webgpu", request.node.name):
        messages = [each for each in messages if _NAGAS_OWN not in each]
    assert "".join(messages) == ""
