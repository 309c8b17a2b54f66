import re
from pathlib import Path

import pytest

import spirvane
from spirvane.wgsl.differences import DIFFERENCES
from support.commands import spirvane_command
from support.running import glsl

CULLS = "out float gl_CullDistance[1];\nvoid main() { gl_Position = vec4(1); gl_CullDistance[0] = -1; }"


def test_a_difference_is_refused_until_it_is_allowed(tmp_path):
    (tmp_path / "culls.spv").write_bytes(glsl(CULLS, "vert"))
    refused = spirvane_command("wgsl", tmp_path / "culls.spv")
    assert refused.status and "pass --allow cull-distance to accept that nothing is culled" in refused.errors
    allowed = spirvane_command("wgsl", "--allow", "cull-distance", tmp_path / "culls.spv")
    assert allowed.status == 0 and "warning: writing CullDistance (in function 'main')" in allowed.errors


def test_an_unknown_code_is_an_error():
    with pytest.raises(spirvane.UsageError, match=r"allow cannot be 'cull'; use one of: .*cull-distance"):
        spirvane.to_wgsl(glsl(CULLS, "vert"), allow=["cull"])


def test_every_code_is_documented():
    section = (Path(__file__).parents[2] / "docs/wgsl.md").read_text().split("## Differences")[1].split("\n## ")[0]
    assert sorted(re.findall(r"^\| `([a-z0-9-]+)` \|", section, re.MULTILINE)) == sorted(DIFFERENCES)
