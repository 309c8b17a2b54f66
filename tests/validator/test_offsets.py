"""Outside Vulkan a block need not state its layout to be valid, but no tool may guess one."""

import pytest

import spirvane
from support.fragments import whole_text

TEXT = whole_text("OpStore %out %a").replace("OpMemberDecorate %Data 1 Offset 4\n", "")
UNSTATED = spirvane.assemble(TEXT, target_env="spv1.3")


def test_it_is_valid():
    assert spirvane.validate(UNSTATED) == []


@pytest.mark.parametrize("tool", ["reflect", "to_wgsl", "run"])
def test_tools_that_need_offsets_refuse(tool):
    with pytest.raises(spirvane.InvalidModule, match="lacks an Offset"):
        getattr(spirvane, tool)(UNSTATED)
