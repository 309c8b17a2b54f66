"""Time whole processes on a folder of shaders, with two jobs: spirvane against SPIRV-Tools under xargs.

    python benchmarks/batch.py FOLDER [--count 1000]

The folder's modules are taken in order, and repeated if there are too few.
"""

import argparse
import itertools
import shutil
import sys
import tempfile
from pathlib import Path

from measure import SPIRVANE, Usage, launch


def best(command: list[object], data: bytes = b"") -> Usage:
    return min((launch(command, data) for _ in range(3)), key=lambda usage: usage.wall_seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=1000)
    options = parser.parse_args()
    originals = sorted(options.folder.rglob("*.spv"))
    valid = (path for path in itertools.cycle(originals) if launch(["spirv-opt", "-O", path, "-o", "-"]).status == 0)
    with tempfile.TemporaryDirectory() as inputs, tempfile.TemporaryDirectory() as outputs:
        files = [shutil.copy(path, f"{inputs}/{n}.spv") for n, path in zip(range(options.count), valid, strict=False)]
        listing = "\n".join(Path(file).name for file in files).encode()
        xargs = ["xargs", "-P2", "-I{}"]
        jobs = {
            "val": (["val"], ["spirv-val", f"{inputs}/{{}}"]),
            "opt -O": (["opt", "-O", "-o", outputs], ["spirv-opt", "-O", f"{inputs}/{{}}", "-o", f"{outputs}/{{}}"]),
        }
        for name, (command, program) in jobs.items():
            ours, theirs = best([*SPIRVANE, *command, "--jobs", 2, inputs]), best([*xargs, *program], listing)
            if ours.status or theirs.status:
                sys.exit(f"{name} failed: spirvane exited with {ours.status}, xargs with {theirs.status}")
            print(
                f"{name:7} {ours.wall_seconds:.2f} s against {theirs.wall_seconds:.2f} s:"
                f" {theirs.wall_seconds / ours.wall_seconds:.1f} times faster, in {ours.megabytes:.0f} MB"
            )


if __name__ == "__main__":
    main()
