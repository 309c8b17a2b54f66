"""Validate every .spvasm file in this folder, and compare the diagnostics with the file's comments.

    ; ERROR: code [text]   on a guilty line. The text must be part of the message or of the rule id.
                           A line may have several. On a line of its own it is about the whole module.
    ; ENV: vulkan1.1       the target environment, and so the module's version.
    ; OPTIONS: scalar_block_layout max_struct_depth=2
    ; PEER: differs        spirv-val gives the other verdict; say why beside it.
    ; ---                  starts another module.

No other diagnostic may appear, so a module without ERROR comments must be valid.
"""

import re
from pathlib import Path

import pytest

import spirvane
from spirvane.formats.api import read_source
from spirvane.validator.codes import CODES
from support import peers

FOLDER = Path(__file__).parent


class Case:
    def __init__(self, text):
        self.text = text
        self.target_env = (self.setting("ENV") or ["spv1.6"])[0]
        pairs = [option.partition("=") for option in self.setting("OPTIONS")]
        self.options = {name: int(value) if value else True for name, _, value in pairs}
        self.expected = [
            (None if line.lstrip().startswith(";") else number, code, part.strip())
            for number, line in enumerate(text.splitlines(), 1)
            for code, part in re.findall(r"; ERROR: (\S+)([^;]*)", line)
        ]

    def setting(self, name):
        return " ".join(re.findall(rf"^; {name}: (.*)$", self.text, re.MULTILINE)).split()

    def assemble(self, folder):
        (folder / "case.spvasm").write_text(self.text, encoding="utf-8")
        return read_source(folder / "case.spvasm", self.target_env)


def cases():
    for path in sorted(FOLDER.rglob("*.spvasm")):
        start = 0
        for text in re.split(r"^(?=; ---)", path.read_text(encoding="utf-8"), flags=re.MULTILINE):
            # The blank lines keep the file's line numbers.
            yield pytest.param(Case("\n" * start + text), id=f"{path.relative_to(FOLDER).as_posix()}:{start + 1}")
            start += text.count("\n")


@pytest.mark.parametrize("case", list(cases()))
def test_diagnostics(case, tmp_path):
    source = case.assemble(tmp_path)
    found = source.locate(spirvane.validate(source.binary, target_env=case.target_env, **case.options))
    report = "\n".join(map(str, found))
    assert sorted((one.line or 0, one.code) for one in found) == sorted(
        (line or 0, code) for line, code, _ in case.expected
    ), report
    for line, code, part in case.expected:
        assert code in CODES
        assert any(part in f"{one.message} {one.vuid}" for one in found if (one.line, one.code) == (line, code)), report


@pytest.mark.parametrize("case", list(cases()))
def test_verdict_of_spirv_val(case, tmp_path):
    flags = []
    for name, value in case.options.items():
        flags += ["--" + name.replace("_", "-")] + ([] if value is True else [value])
    complaint = peers.complaint(case.assemble(tmp_path).binary, case.target_env, *flags)
    assert bool(complaint) == (bool(case.expected) != bool(case.setting("PEER"))), complaint
