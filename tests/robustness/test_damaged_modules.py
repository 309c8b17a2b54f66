"""Whatever is wrong with a module, every command ends with an exit status, and with a message if it fails."""

import random
from pathlib import Path

import pytest

import spirvane
from support.commands import spirvane_command
from support.damage import damage

EXAMPLES = [Path(__file__).parents[2] / "examples" / name for name in ("blur.spvasm", "tint.spvasm")]
COMMANDS = [
    "dis --nested-indent --reorder-blocks --comment",
    "opt -O -o -",
    "wgsl",
    "run --random-inputs 1 --size 1x1 --step-limit 100",
    "reflect",
    "lint --skip-validation",
    "fuzz --seed 1 --count 5 -o variant.spv",
    "reduce --step-limit 2 -o - -- true",
    "link -o -",
    "diff whole.spv --exit-zero",
    "cfg",
]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.split()[0])
def test_command(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name, *flags = command.split()
    rng = random.Random(name)
    for path in EXAMPLES:
        binary = spirvane.assemble(path.read_text(), target_env="spv1.3")
        Path("whole.spv").write_bytes(binary)
        for _ in range(15):
            Path("damaged.spv").write_bytes(damage(binary, rng))
            done = spirvane_command(name, "damaged.spv", *flags)
            assert done.status == 0 or "damaged.spv" in done.errors, done.errors
