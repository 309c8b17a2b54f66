"""The files in cases/: fragments of assembly (see support/fragments.py), with what the output must look like.

; FLAGS: --ccp      the flags for the cases that follow
; CASE: title       starts a case
; CHECK...          FileCheck's directives, on the disassembled output
; UNCHANGED         in place of those
; ENV: vulkan1.2    for this case
; NOT RUN: reason   every other case must also behave the same before and after
"""

import re
from pathlib import Path

import pytest

import spirvane
from spirvane.optimizer.table import PASS_OF_FLAG, PASSES
from support import peers
from support.checks import file_check
from support.fragments import module_of


def read_cases():
    for path in sorted(Path(__file__).with_name("cases").glob("*.spvasm")):
        for group in path.read_text().split("; FLAGS: ")[1:]:
            flags, *cases = group.split("; CASE: ")
            for case in cases:
                title, text = case.split("\n", 1)
                yield pytest.param(flags.strip().split(" -"), text, id=f"{path.stem}: {title}")


CASES = list(read_cases())


def optimized(flags, text):
    target_env = (re.findall(r"; ENV: (\S+)", text) or ["vulkan1.1"])[0]
    before = module_of(text, target_env)
    passes = [flags[0], *["-" + flag for flag in flags[1:]]]
    return before, spirvane.optimize(before, passes, target_env=target_env), target_env


@pytest.mark.parametrize(("flags", "text"), CASES)
def test_case(flags, text):
    before, after, target_env = optimized(flags, text)
    assert spirvane.validate(after, target_env=target_env) == []
    output = re.sub(r"(?m)^ *(;|OpName).*\n", "", spirvane.disassemble(after))
    if "; UNCHANGED" in text:
        assert after[20:] == before[20:], output
        return
    file_check(text, output)
    if "; NOT RUN: " not in text:
        outcome = spirvane.equiv(before, after, runs=8, tolerance=1e-5)
        assert outcome, outcome


def test_spirv_val_accepts_every_output():
    for case in CASES:
        _, after, target_env = optimized(*case.values)
        assert peers.complaint(after, target_env) == "", case.id


def test_every_pass_has_a_case():
    tested = {PASS_OF_FLAG.get(case.values[0][0].split("=")[0]) for case in CASES}
    assert [row.flags[0] for row in PASSES if row not in tested] == []
