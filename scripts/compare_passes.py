"""Run generated programs before and after a recipe and random passes, and shrink each that shows a fault.

    python scripts/compare_passes.py FIRST_SEED COUNT [--save FOLDER]

The tests take the first few seeds. The exit status is 1 if there is any fault.
"""

import argparse
import sys
import traceback
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

import spirvane
from support.programs.checking import find_fault, run, sequences
from support.programs.generating import Program, generate


def fault_of(program: Program, binary: bytes, passes: list[str]) -> str:
    """It starts with its kind and a colon, or is empty."""
    expected = run(program, binary)
    try:
        return find_fault(program, binary, expected, passes) or ""
    except Exception as error:
        return f"{type(error).__name__} in {traceback.extract_tb(error.__traceback__)[-1].name}: {error}"


def shrink(program: Program, binary: bytes, passes: list[str], kind: str) -> tuple[bytes, list[str]]:
    """Run the passes before the guilty one, and reduce what they leave."""

    def shows(candidate: bytes, flags: list[str]) -> bool:
        try:
            return fault_of(program, candidate, flags).startswith(kind)
        except spirvane.SpirvError:
            return False

    while len(passes) > 1 and not fault_of(program, binary, passes[:1]):
        earlier = spirvane.optimize(binary, passes[:1], target_env=program.target_env)
        if not shows(earlier, passes[1:]):
            break
        binary, passes = earlier, passes[1:]
    passes = passes[:1] if shows(binary, passes[:1]) else passes
    return spirvane.reduce(binary, lambda each: shows(each, passes), target_env=program.target_env), passes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("first_seed", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="write a reduced module for each fault")
    arguments = parser.parse_args()
    faults = 0
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.count):
        program = generate(seed)
        binary = spirvane.assemble(program.text, target_env=program.target_env)
        for passes in sequences(seed):
            if fault := fault_of(program, binary, passes):
                faults += 1
                print(f"seed {seed}: {fault}\n    {' '.join(passes)}", flush=True)
                if arguments.save:
                    small, guilty = shrink(program, binary, passes, fault.split(":")[0])
                    heading = f"; {' '.join(guilty)} --target-env {program.target_env}\n"
                    arguments.save.mkdir(parents=True, exist_ok=True)
                    (arguments.save / f"{seed}.spvasm").write_text(heading + spirvane.disassemble(small))
                break
    print(f"{faults} of {arguments.count} programs show a fault")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
