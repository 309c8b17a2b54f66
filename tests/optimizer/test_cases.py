"""The files in cases/: fragments of assembly (see support/fragments.py), with what the output must look like.

; FLAGS: --ccp      the flags for the cases that follow
; CASE: title       starts a case
; CHECK...          FileCheck's directives, on the disassembled output
; UNCHANGED         in place of those. No pass may report a change either
; REFUSED: words    in place of those: part of the error's message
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


def optimized(flags, text, **options):
    target_env = (re.findall(r"; ENV: (\S+)", text) or ["vulkan1.1"])[0]
    before = module_of(text, target_env)
    passes = [flags[0], *["-" + flag for flag in flags[1:]]]
    return before, spirvane.optimize(before, passes, target_env=target_env, **options), target_env


@pytest.mark.parametrize(("flags", "text"), CASES)
def test_case(flags, text, capsys):
    if refusal := re.search("; REFUSED: (.*)", text):
        with pytest.raises(spirvane.SpirvError, match=re.escape(refusal[1])) as raised:
            optimized(flags, text)
        assert not isinstance(raised.value, spirvane.InvalidModule)
        return
    before, after, target_env = optimized(flags, text, time_report=True)
    assert spirvane.validate(after, target_env=target_env) == []
    output = re.sub(r"(?m)^ *(;|OpName).*\n", "", spirvane.disassemble(after))
    if "; UNCHANGED" in text:
        assert after[20:] == before[20:], output
        assert {row.split()[-2] for row in capsys.readouterr().err.splitlines()[1:-1]} == {"0"}
        return
    file_check(text, output)
    if "; NOT RUN: " not in text:
        outcome = spirvane.equiv(
            before, after, runs=8, tolerance=1e-5 if "fast-math" in "".join(flags) or "FPFastMath" in text else 0
        )
        assert outcome, outcome


def test_spirv_val_accepts_every_output():
    for case in [case for case in CASES if "; REFUSED: " not in case.values[1]]:
        _, after, target_env = optimized(*case.values)
        assert peers.complaint(after, target_env) == "", case.id


def test_every_pass_has_a_case():
    tested = {PASS_OF_FLAG.get("--" + flag.lstrip("-").split("=")[0]) for case in CASES for flag in case.values[0]}
    assert [row.flags[0] for row in PASSES if row not in tested] == []
