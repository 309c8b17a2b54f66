"""Fuzz one of spirvane's parsers with atheris. Any exception but SpirvError is a bug.

    python scripts/fuzz_parsers.py TARGET FOLDER [libFuzzer's flags, such as -max_total_time=60]

FOLDER holds the corpus, and gets its first files from examples/. Use the interpreted source, for coverage.
"""

import contextlib
import json
import sys
from collections.abc import Callable
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["spirvane"]):
    import spirvane
    from spirvane.files import decode_text
    from spirvane.formats.source import parse_source
    from spirvane.fuzzer.storage import read_facts
    from spirvane.interpreter.runner import Runner
    from spirvane.validator.api import validate
    from spirvane.wgsl.text.parser import parse_program
    from spirvane.workload.inputs import inputs_json, parse_inputs
    from spirvane.workload.results import parse_result, result_json

TEXTS = [(Path(__file__).parent.parent / "examples" / name).read_text() for name in ("tint.spvasm", "blur.spvasm")]
BINARIES = [spirvane.assemble(text, target_env="spv1.3") for text in TEXTS]
SHADER = BINARIES[0]
ELEMENT = {"descriptorSet": 0, "binding": 2, "index": [1]}
FACTS = {"fact": [{"constantUniformFact": {"uniformBufferElementDescriptor": ELEMENT, "constantWord": [0]}}]}


def binary(data: bytes) -> None:
    validate(data, target_env="vulkan1.3")
    again = spirvane.assemble(spirvane.disassemble(data, raw_id=True), preserve_numeric_ids=True)
    spirvane.disassemble(again, nested_indent=True, reorder_blocks=True, comment=True)


def small_inputs() -> spirvane.Inputs:
    return Runner(SHADER, spirvane.Inputs()).complete(spirvane.Inputs(seed=1, size=(2, 2)))


def on_text(parse: Callable[[str], object]) -> Callable[[bytes], object]:
    return lambda data: parse(decode_text(data))


# What each target does with a file, and how its first files are made.
TARGETS: dict[str, tuple[Callable[[bytes], object], Callable[[], list[bytes] | list[str]]]] = {
    "binary": (binary, lambda: BINARIES),
    "assembly": (lambda data: parse_source("", data), lambda: [*TEXTS, SHADER[:80].hex(" ")]),
    "ir": (on_text(parse_program), lambda: [spirvane.to_wgsl(one, emit="ir").source for one in BINARIES]),
    "inputs": (
        on_text(lambda text: Runner(SHADER, given := parse_inputs(text)).complete(given)),
        lambda: [inputs_json(small_inputs()), '{"seed": 1, "values": {"look.tint": [1, 0, 0.5, 1]}}'],
    ),
    "results": (on_text(parse_result), lambda: [result_json(Runner(SHADER, spirvane.Inputs()).run(small_inputs()))]),
    "transformations": (
        on_text(lambda text: spirvane.replay(SHADER, spirvane.load_transformations(text))),
        lambda: [
            spirvane.dump_transformations(spirvane.fuzz(SHADER, seed=n, count=8).transformations) for n in range(30)
        ],
    ),
    "facts": (on_text(lambda text: spirvane.replay(SHADER, [], facts=read_facts(text))), lambda: [json.dumps(FACTS)]),
}


def main() -> None:
    if len(sys.argv) < 3 or sys.argv[1] not in TARGETS:
        sys.exit(f"{__doc__}\nThe targets are: {' '.join(TARGETS)}")
    (parse, first_files), folder = TARGETS[sys.argv[1]], Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(first_files()):
        (folder / f"first-{number}").write_bytes(content.encode() if isinstance(content, str) else content)

    def attempt(data: bytes) -> None:
        with contextlib.suppress(spirvane.SpirvError):
            parse(data)

    atheris.Setup([sys.argv[0], f"-artifact_prefix={folder}/", *sys.argv[2:]], attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
