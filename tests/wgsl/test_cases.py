"""GLSL cases. Each one's WGSL must suit Tint and naga, make a pipeline in Dawn, and do on wgpu what it did on lavapipe.

// CASE: title       starts a case; the text above the first belongs to all
// CHECK...          FileCheck's directives, on the WGSL
// OPTIONS: {...}    for to_wgsl
// WARNS: text       without this, there must be no warning
// REFUSED: text     the feature that Unsupported names
// NOT RUN: reason
"""

import ast
import re
from pathlib import Path

import pytest

import spirvane
from support.checks import file_check
from support.devices import pipeline_complaint
from support.running import glsl
from support.translating import accepted, check_on_wgpu, verify_each_lowering


def read_cases():
    for path in sorted(Path(__file__).with_name("cases").iterdir()):
        shared, *cases = path.read_text().split("// CASE: ")
        for case in cases:
            title, text = case.split("\n", 1)
            yield pytest.param(shared + text, path.suffix[1:], id=f"{path.name}: {title}")


@pytest.mark.parametrize(("text", "stage"), list(read_cases()))
def test_case(text, stage):
    said = dict(re.findall(r"// ([A-Z ]+): (.*)", text))
    binary, options = glsl(text, stage), ast.literal_eval(said.get("OPTIONS", "{}"))
    if "REFUSED" in said:
        with pytest.raises(spirvane.Unsupported, match=said["REFUSED"]) as refusal:
            spirvane.to_wgsl(binary, **options)
        assert refusal.value.place and refusal.value.advice
        return
    verify_each_lowering(binary)
    output = accepted(binary, **options)
    assert pipeline_complaint(output) == ""
    assert said["WARNS"] in "\n".join(output.warnings) if "WARNS" in said else output.warnings == []
    if "// CHECK" in text:
        file_check(text, output.source)
    if "NOT RUN" not in said:
        check_on_wgpu(binary, **options)
