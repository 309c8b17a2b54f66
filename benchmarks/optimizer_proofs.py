"""Prove what optimizers make of a seeded sample of modules, and count the verdicts.

    python benchmarks/optimizer_proofs.py shaders/ --out proofs/ --sample 300 --tool=-O --tool=-Os --tool 'spirv-opt -O'

A tool that starts with a dash is flags for spirvane. Any other is a command that takes `INPUT -o OUTPUT`, and may take
the liberties with floats that Vulkan permits. The outputs, the verdicts and the inputs that show a difference stay in
--out, so the same command resumes. Delete a tool's folder there to start it again.
"""

import argparse
import json
import random
import re
import shlex
import subprocess
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

import spirvane
from spirvane.analysis.entry_points import entry_points
from spirvane.campaign.proving import LIBERTY, refutation
from spirvane.interpreter.runner import Runner
from spirvane.workload.inputs import inputs_json
from spirvane.workload.ordinary import with_ordinary_floats

TOLERANCE = 1e-3


def optimized(tool: str, path: Path, output: Path) -> bytes | None:
    if not output.exists():
        if tool.startswith("-"):
            output.write_bytes(spirvane.optimize(path.read_bytes(), tool.split()))
        elif subprocess.run([*shlex.split(tool), path, "-o", output], capture_output=True).returncode:
            return None
    return output.read_bytes()


def judge(tool: str, path: Path, output: Path, seconds: float) -> tuple[str, str]:
    given, made = path.read_bytes(), optimized(tool, path, output)
    if made is None or spirvane.validate(made):
        return "no valid output", ""
    proof = spirvane.prove(given, made, timeout=seconds)
    if proof.inputs is None:
        return proof.verdict, proof.reason
    text, reason = inputs_json(proof.inputs), proof.reason
    if not tool.startswith("-"):
        ordinary = with_ordinary_floats(Runner(given, proof.inputs).entry, proof.inputs)
        if (found := refutation(tool, given, made, ordinary, TOLERANCE)) is None:
            return LIBERTY, reason
        text, reason = found.inputs, found.log.splitlines()[0]
    output.with_suffix(".inputs.json").write_text(text)
    return proof.verdict, reason


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("modules", type=Path, help="a folder of .spv files")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--tool", dest="tools", action="append", required=True)
    parser.add_argument("--sample", type=int, help="how many of the valid modules with an entry point (default: all)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--timeout", type=float, default=2, help="seconds for each proof (default: 2)")
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    paths = sorted(options.modules.rglob("*.spv"))
    random.Random(options.seed).shuffle(paths)
    counts: dict[str, Counter[str]] = {tool: Counter() for tool in options.tools}
    taken = 0
    for path in paths:
        if taken == options.sample:
            break
        if spirvane.validate(path.read_bytes()) or not entry_points(spirvane.load(path.read_bytes())):
            continue
        taken += 1
        for tool in options.tools:
            output = options.out / re.sub(r"\W+", "-", tool).strip("-") / path.relative_to(options.modules)
            output.parent.mkdir(parents=True, exist_ok=True)
            if not (record := output.with_suffix(".json")).exists():
                start = time.process_time()
                try:
                    verdict, reason = judge(tool, path, output, options.timeout)
                except spirvane.Unsupported as error:
                    verdict, reason = "unknown", str(error)
                except Exception:
                    verdict, reason = "crash of ours", traceback.format_exc()
                record.write_text(json.dumps([verdict, reason, time.process_time() - start]))
            verdict, reason, _ = json.loads(record.read_text())
            counts[tool][verdict] += 1
            if verdict in ("different", "no valid output", "crash of ours"):
                print(f"{output}: {verdict}: {reason}", flush=True)
    for tool, found in counts.items():
        print(f"{tool}: {taken} modules: " + ", ".join(f"{count} {verdict}" for verdict, count in found.most_common()))


if __name__ == "__main__":
    main()
