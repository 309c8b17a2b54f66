import re
from pathlib import Path

import spirvane
from support import peers
from support.commands import spirvane_command

BLUR = spirvane.assemble((Path(__file__).parents[2] / "examples/blur.spvasm").read_text(), target_env=None)


def edges(text):
    return set(re.findall(r"(\d+) -> (\d+)(?:.*style=(\w+))?", text))


def test_has_the_edges_of_spirv_cfg():
    ours = edges(spirvane_command("cfg", data=BLUR).text)
    assert {style for _, _, style in ours} == {"", "dashed", "dotted"}
    assert ours == edges(peers.call("spirv-cfg", "-", data=BLUR).stdout.decode())


def test_cases_are_labelled_and_names_stay_text():
    text = r"""OpName %f "a\"]; b" %f = OpFunction %void None %type %entry = OpLabel
        OpSwitch %zero %end 1 %case 2 %case %case = OpLabel OpBranch %end %end = OpLabel OpReturn OpFunctionEnd"""
    module = "%void = OpTypeVoid %type = OpTypeFunction %void %u32 = OpTypeInt 32 0 %zero = OpConstant %u32 0 " + text
    labels = re.findall(r'label="(.*?)"', spirvane_command("cfg", data=spirvane.assemble(module)).text)
    assert {"a____b", "default", "1, 2"} <= set(labels)
