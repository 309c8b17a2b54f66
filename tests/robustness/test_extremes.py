"""Every command works at the specification's limits. Python's own limit on recursion is below these depths."""

from functools import cache

import pytest

import spirvane
from support import extremes
from support.commands import spirvane_command

SIZES = {
    "selections": 1023, "switches": 1023, "loops": 1023, "structs": 255, "arrays": 1100, "calls": 1100,
    "operations": 1100, "pointer_copies": 1100, "spec_constants": 1100, "blocks": 1100,
}  # fmt: skip
COMMANDS = [
    "dis --nested-indent --reorder-blocks --comment",
    "opt -O --verify -o -",
    "wgsl",
    "run --random-inputs 1",
    "reflect",
    "lint --exit-zero",
    "fuzz --seed 1 --count 20 -o variant.spv",
    "reduce --step-limit 2 -o - -- true",
    "link -o -",
    "diff extreme.spv",
    "cfg",
]
# WGSL has lower limits than SPIR-V.
REFUSALS = {("wgsl", shape): "control flow nested this deeply" for shape in ("switches", "loops")}
REFUSALS["wgsl", "arrays"] = "an array of this many dimensions"


@cache
def build(shape):
    return spirvane.assemble(getattr(extremes, shape)(SIZES[shape]), target_env="spv1.3")


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.split()[0])
@pytest.mark.parametrize("shape", SIZES)
def test_command(shape, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "extreme.spv").write_bytes(build(shape))
    name, *flags = command.split()
    done = spirvane_command(name, "extreme.spv", *flags)
    if (name, shape) in REFUSALS:
        assert done.status == 1
        assert f"unsupported: {REFUSALS[name, shape]}" in done.errors
    else:
        assert done.status == 0, done.errors
