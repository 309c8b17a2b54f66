"""Reduce modules with spirvane and with spirv-reduce, and compare the results and the calls of the test.

    python benchmarks/reduce.py FILE... [--bugs N]

Each planted bug needs the module to hold one to three operations, drawn from those in its code.
"""

import argparse
import os
import random
import subprocess
import tempfile
from pathlib import Path

import measure
import spirvane

# spirv-reduce stops after 2,500 calls unless it is told otherwise.
STEP_LIMIT = 100_000
# Its arguments are a log, the operations, and last the module.
TEST = """#!/bin/sh
echo >> "$1"; shift
for module; do :; done
text=$(spirv-dis --raw-id --no-indent "$module")
while [ $# -gt 1 ]; do case $text in *"$1 "*) shift;; *) exit 1;; esac; done
"""


def plant(binary: bytes, seed: int) -> list[str]:
    code = [instruction for function in spirvane.load(binary).functions() for instruction in function.code()]
    names = sorted({instruction.info.name for instruction in code if instruction.operands})
    return random.Random(seed).sample(names, min(seed % 3 + 1, len(names)))


def reduce_with(program: list[str], path: Path, operations: list[str]) -> tuple[int, int]:
    """The size of the result in bytes, and the number of calls."""
    with tempfile.TemporaryDirectory() as folder:
        test, log, output = (Path(folder, name) for name in ("test", "log", "reduced.spv"))
        test.write_text(TEST)
        os.chmod(test, 0o700)
        flags = [f"--step-limit={STEP_LIMIT}", f"--temp-file-prefix={folder}/", "-o", str(output)]
        command = [*program, str(path), *flags, "--", str(test), str(log), *operations]
        subprocess.run(command, capture_output=True, check=True)
        return output.stat().st_size, log.stat().st_size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", type=Path, nargs="+")
    parser.add_argument("--bugs", type=int, default=3, help="how many to plant in each module")
    options = parser.parse_args()
    print("bytes, calls: input | spirvane | spirv-reduce")
    for number, path in enumerate(options.inputs):
        for seed in range(number * options.bugs, (number + 1) * options.bugs):
            operations = plant(path.read_bytes(), seed)
            results = [reduce_with(one, path, operations) for one in ([*measure.SPIRVANE, "reduce"], ["spirv-reduce"])]
            figures = " | ".join(f"{size:6} {calls:5}" for size, calls in results)
            print(f"{path.stat().st_size:7} | {figures}  {path.name}: {' '.join(operations)}", flush=True)


if __name__ == "__main__":
    main()
