"""The interpreter's CPU time on loop-heavy shaders, as a ratio to the same loop in plain Python.

    python benchmarks/interpreter.py [--count 200000]

A shader's time is that of a whole `spirvane.run`, with validation and translation. Exits 1 if a ratio is above 5.
"""

import argparse
import math
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import spirvane
from measure import cpu_seconds

TARGET = 5.0
SHADER = """#version 450
layout(binding = 0) buffer Data {{ int count; float result; uint table[256]; }};
void main() {{ int n = count; {} }}
"""
TABLE = [(index * 167 + 13) % 256 for index in range(256)]


def hashing(count: int) -> float:
    state = 1
    for index in range(count):
        state = (state * 1664525 + index) & 0xFFFFFFFF
        state ^= state >> 13
    return state & 0xFFFF


def collatz(count: int) -> float:
    number, start = 1, 1
    for _ in range(count):
        if number == 1:
            start += 1
            number = start
        elif number % 2 == 0:
            number //= 2
        else:
            number = 3 * number + 1
    return start


def spring(count: int) -> float:
    position, speed = 0.0, 0.0
    for _ in range(count):
        speed = speed * 0.99 + (2.0 - position) * 0.01
        position += speed * 0.1
    return position


def sorting(count: int) -> float:
    items, swaps = [0] * 64, 0
    for index in range(count):
        at = index % 63
        if at == 0:
            items[0] = index * 7 % 1000
        if items[at] > items[at + 1]:
            items[at], items[at + 1] = items[at + 1], items[at]
            swaps += 1
    return swaps


def lookups(count: int) -> float:
    table, state = list(TABLE), 0
    for index in range(count):
        state = table[(state + index) & 255]
        table[index & 255] = (state * 5 + 1) & 255
    return state


LOOPS: dict[Callable[[int], float], str] = {
    hashing: """
        uint state = 1u;
        for (int i = 0; i < n; i++) { state = state * 1664525u + uint(i); state ^= state >> 13; }
        result = float(state & 0xFFFFu);""",
    collatz: """
        int number = 1, start = 1;
        for (int i = 0; i < n; i++) {
            if (number == 1) number = ++start;
            else if (number % 2 == 0) number /= 2;
            else number = 3 * number + 1;
        }
        result = float(start);""",
    spring: """
        float position = 0.0, speed = 0.0;
        for (int i = 0; i < n; i++) { speed = speed * 0.99 + (2.0 - position) * 0.01; position += speed * 0.1; }
        result = position;""",
    sorting: """
        int items[64], swaps = 0;
        for (int i = 0; i < 64; i++) items[i] = 0;
        for (int i = 0; i < n; i++) {
            int at = i % 63;
            if (at == 0) items[0] = i * 7 % 1000;
            if (items[at] > items[at + 1]) { int t = items[at]; items[at] = items[at + 1]; items[at + 1] = t; swaps++; }
        }
        result = float(swaps);""",
    lookups: """
        uint state = 0u;
        for (int i = 0; i < n; i++) { state = table[(state + i) & 255]; table[i & 255] = (state * 5u + 1u) & 255u; }
        result = float(state);""",
}


def compile_glsl(body: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "loop.comp"), Path(folder, "loop.spv")
        source.write_text(SHADER.format(body))
        subprocess.run(["glslang", "-V", "--quiet", source, "-o", output], check=True)
        return output.read_bytes()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200_000, help="iterations of each loop")
    count = parser.parse_args().count

    ratios = []
    print(f"{'loop':10}{'Python':>10}{'shader':>10}{'ratio':>8}")
    for loop, body in LOOPS.items():
        data = np.array([count, 0, *TABLE], np.uint32)
        run = partial(spirvane.run, compile_glsl(body), buffers={(0, 0): data}, strict=True)
        if not math.isclose(run()["result"], loop(count), rel_tol=1e-4):
            sys.exit(f"{loop.__name__}: the shader and the Python loop disagree")
        plain, shader = cpu_seconds(partial(loop, count), 0.5), cpu_seconds(run, 1.0)
        ratios.append(shader / plain)
        print(f"{loop.__name__:10}{plain:8.3f} s{shader:8.3f} s{ratios[-1]:8.1f}", flush=True)
    return int(max(ratios) > TARGET)


if __name__ == "__main__":
    sys.exit(main())
