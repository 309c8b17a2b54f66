"""The example page's script, on Dawn."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import spirvane
from support import devices, peers
from support.commands import spirvane_command

EXAMPLES = Path(__file__).parents[2] / "examples"
TINT = EXAMPLES / "tint.spvasm"


def open_page(folder):
    peers.need("node_modules/webgpu")
    command = ["node", Path(peers.__file__).with_name("page.mjs"), peers.FOLDER, EXAMPLES / "page/draw.mjs"]
    subprocess.run(command, cwd=folder, env=os.environ | devices.environment(), check=True, timeout=120)
    return json.loads((folder / "page.json").read_text())


@pytest.mark.parametrize("flags", [[], ["-O", "--push-constants", "2:1", "--sampler-binding-offset", "9"]])
def test_the_page_draws_what_the_interpreter_does(tmp_path, flags):
    spirvane_command("wgsl", TINT, "-o", tmp_path / "tint.wgsl", "--bindings", tmp_path / "tint.json", *flags)
    page = open_page(tmp_path)
    assert page["problem"] == ""
    drawn = np.reshape(page["bytes"], (64, 64, 4))[..., [page["format"].index(channel) for channel in "rgba"]]

    is_light = np.indices((8, 8, 1)).sum(0) % 2 == 0
    picture = {"image": np.where(is_light, 255, [64, 64, 64, 255]).astype(np.uint8), "filter": "nearest"}
    values = {"picture": picture, "look": {"tint": [1, 0.7, 0.4, 1], "falloff": 1.5}, "uv": [[0, 0], [1, 0], [0, 1]]}
    expected = spirvane.run(spirvane.dump(spirvane.load(TINT)), size=(64, 64), values=values)["color"]
    assert abs(drawn - 255 * expected).max() <= 1


def test_the_page_says_what_is_missing(tmp_path):
    assert "tint.wgsl is missing" in open_page(tmp_path)["problem"]
