"""Time and peak memory of whole processes as a module grows, and a chart of `opt -O` beside spirv-opt.

    python benchmarks/scale.py [--shape calls] [--sizes 10 100 1000] [--chart docs/scale.svg]

spirv-opt is left out once it has taken longer than --patience seconds.
"""

import argparse
import math
import os
import tempfile
from pathlib import Path

import large
from measure import SPIRVANE, launch

COMMANDS = {
    "val": ["val"],
    "dis": ["dis", "-o", os.devnull],
    "opt -O": ["opt", "-O", "-o", os.devnull],
    "wgsl": ["wgsl", "-o", os.devnull],
}
Curve = list[tuple[int, float]]  # Bytes and seconds.


def chart(curves: dict[str, Curve]) -> str:
    """Both axes are logarithmic, from 10 kB to 100 MB and from 10 ms to 1000 s."""

    def x(size: float) -> int:
        return round(70 + 130 * math.log10(size / 1e4))

    def y(seconds: float) -> int:
        return round(320 - 60 * math.log10(seconds / 0.01))

    parts = ['<rect width="640" height="360" fill="white"/>']
    for power, label in enumerate(["10 kB", "100 kB", "1 MB", "10 MB", "100 MB"], 4):
        parts.append(f'<path d="M{x(10**power)} 20V320" stroke="#ddd"/>')
        parts.append(f'<text x="{x(10**power)}" y="342" text-anchor="middle">{label}</text>')
    for power, label in enumerate(["10 ms", "0.1 s", "1 s", "10 s", "100 s", "1000 s"], -2):
        parts.append(f'<path d="M70 {y(10**power)}H590" stroke="#ddd"/>')
        parts.append(f'<text x="62" y="{y(10**power) + 4}" text-anchor="end">{label}</text>')
    for (name, curve), colour in zip(curves.items(), ["#0969da", "#cf222e"], strict=True):
        points = " ".join(f"{x(size)},{y(seconds)}" for size, seconds in curve)
        parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2.5"/>')
        parts.append(f'<text x="{x(curve[-1][0]) + 8}" y="{y(curve[-1][1])}" fill="{colour}">{name}</text>')
    opening = (
        '<svg xmlns="http://www.w3.org/2000/svg" width="640" height="360" font-family="sans-serif" font-size="13">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", choices=list(large.SHAPES), default="calls")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 30, 100, 300, 1000, 3000, 6500])
    parser.add_argument("--patience", type=float, default=10)
    parser.add_argument("--chart", type=Path)
    options = parser.parse_args()

    ours: Curve = []
    theirs: Curve = []
    print(f"{'bytes':>11}" + "".join(f"{name:>19}" for name in [*COMMANDS, "spirv-opt -O"]) + f"{'memory bound':>14}")
    for size in options.sizes:
        with tempfile.NamedTemporaryFile(suffix=".spv") as file:
            length = file.write(large.build(options.shape, size))
            file.flush()
            usages = {name: launch([*SPIRVANE, *command, file.name]) for name, command in COMMANDS.items()}
            ours.append((length, usages["opt -O"].cpu_seconds))
            if not theirs or theirs[-1][1] < options.patience:
                usages["peer"] = launch(["spirv-opt", "-O", file.name, "-o", os.devnull])
                theirs.append((length, usages["peer"].cpu_seconds))
        cells = [
            "failed" if usage.status else f"{usage.cpu_seconds:.2f} s {usage.megabytes:5.0f} MB"
            for usage in usages.values()
        ]
        row = "".join(f"{cell:>19}" for cell in cells).ljust(19 * (len(COMMANDS) + 1))
        print(f"{length:11,}{row}{50 + 50 * length / 1e6:11.0f} MB", flush=True)
    if options.chart:
        options.chart.write_text(chart({"spirvane": ours, "spirv-opt": theirs}))


if __name__ == "__main__":
    main()
