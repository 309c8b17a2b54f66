"""Time spirvane beside SPIRV-Tools on any modules, in CPU time within one process.

    python benchmarks/compare.py FILE_OR_FOLDER... [--target-env ENV]

Modules on which the program spirv-opt fails are left out, since as a library it may crash.
"""

import argparse
import contextlib
import os
from collections.abc import Callable
from pathlib import Path

import spirvane
from measure import Library, cpu_seconds, launch
from spirvane.cli.main import version_line


def read_and_write(binary: bytes) -> None:
    module = spirvane.load(binary)
    spirvane.dump(module)
    module.release()


def translate(binary: bytes) -> None:
    with contextlib.suppress(spirvane.SpirvError):
        spirvane.to_wgsl(binary)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", type=Path, nargs="+")
    parser.add_argument("--target-env", default="spv1.6")
    options = parser.parse_args()
    target_env, peer = options.target_env, Library(options.target_env)

    paths = [file for path in options.inputs for file in (sorted(path.rglob("*.spv")) if path.is_dir() else [path])]
    command = ["spirv-opt", "-O", f"--target-env={target_env}", "-o", os.devnull]
    binaries = [path.read_bytes() for path in paths if launch([*command, path]).status == 0]
    texts = {binary: spirvane.disassemble(binary) for binary in binaries}
    encoded = {binary: text.encode(errors="surrogateescape") for binary, text in texts.items()}
    jobs: dict[str, tuple[Callable[[bytes], object], Callable[[bytes], object]]] = {
        "as": (
            lambda binary: spirvane.assemble(texts[binary], target_env="spv1.6"),
            lambda binary: peer.assemble(encoded[binary]),
        ),
        "dis": (spirvane.disassemble, peer.disassemble),
        "read, write": (read_and_write, lambda binary: peer.optimize(binary, only_read_and_write=True)),
        "val": (lambda binary: spirvane.validate(binary, target_env=target_env), peer.validate),
        "opt -O": (lambda binary: spirvane.optimize(binary, target_env=target_env), peer.optimize),
        "wgsl : val": (translate, peer.validate),
    }

    def seconds(job: Callable[[bytes], object]) -> float:
        return cpu_seconds(lambda: [None for binary in binaries if job(binary)])

    print(f"{version_line()}\n{len(binaries)} of {len(paths)} modules, {sum(map(len, binaries)):,} bytes")
    print(f"{'':12}{'spirvane':>12}{'SPIRV-Tools':>14}{'ratio':>8}")
    for name, pair in jobs.items() if binaries else ():
        ours, theirs = map(seconds, pair)
        print(f"{name:12}{1000 * ours:9.1f} ms{1000 * theirs:11.1f} ms{ours / theirs:8.2f}", flush=True)


if __name__ == "__main__":
    main()
