"""What fuzz, replay and shrink share: facts, transformations files and the flags about them."""

import argparse
import os
import sys
from typing import TYPE_CHECKING, Any

from spirvane.cli import flags
from spirvane.cli.outputs import Output
from spirvane.files import confined, decode_text, is_stream, read_file, write_file
from spirvane.formats.source import Source
from spirvane.fuzzer.records import Transformation, Variant
from spirvane.fuzzer.storage import FORMAT, read_facts, read_records, write_records
from spirvane.grammar.environments import DEFAULT_ENVIRONMENT
from spirvane.validator.options import SWITCHES

if TYPE_CHECKING:
    from spirvane.workload.inputs import Inputs

RECORDS_SUFFIX = ".transformations.json"


def add_variant_flags(parser: argparse.ArgumentParser) -> None:
    flags.add_output(parser, None)
    flags.add_target_env(parser)
    parser.add_argument("--facts", metavar="FILE", help="facts about uniforms (default: INPUT's namesake.facts)")
    parser.add_argument(
        "--inputs", dest="inputs_file", metavar="FILE", help="an inputs file, whose uniform buffers become facts"
    )
    relaxations = parser.add_argument_group("what the validator allows of the input")
    for name, text in SWITCHES.items():
        relaxations.add_argument(f"--{name.replace('_', '-')}", action="store_true", help=text)


def add_replay_flags(parser: argparse.ArgumentParser, records: str | None) -> None:
    """`records` is the transformations file, if the command line has named it already."""
    parser.add_argument("input", metavar="INPUT", help="the original module")
    if records is None:
        parser.add_argument("records", metavar="TRANSFORMATIONS", help=f"a {RECORDS_SUFFIX} file")
    parser.set_defaults(records=records)
    add_variant_flags(parser)


def finish_parsing(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    """Require an output, and set `options.given` to the contents of the inputs file."""
    if options.output is None:
        parser.error("name the output with -o")
    options.given = None
    if options.inputs_file is not None:
        from spirvane.workload.inputs import Inputs

        options.given = Inputs.load(options.inputs_file)


def shared_arguments(options: argparse.Namespace, path: str, binary: bytes) -> dict[str, Any]:
    """The keyword arguments that all three functions take."""
    found: dict[str, Any] = {name: True for name in SWITCHES if getattr(options, name)}
    found["target_env"] = options.target_env or DEFAULT_ENVIRONMENT
    facts_path = _facts_path(options, path)
    if facts_path is not None:
        with Source(facts_path, b""):
            found["facts"] = read_facts(decode_text(read_file(facts_path)))
    if options.given is not None:
        found["uniforms"] = _buffers(options.given, binary)
    return found


def _facts_path(options: argparse.Namespace, path: str) -> str | None:
    beside = os.path.splitext(path)[0] + ".facts"
    return options.facts or (beside if path != "-" and os.path.exists(beside) else None)


def facts_files(options: argparse.Namespace, paths: list[str]) -> list[str]:
    """Those that `shared_arguments` will read for these modules."""
    return [found for path in paths if (found := _facts_path(options, path))]


def _buffers(inputs: "Inputs", binary: bytes) -> dict[tuple[int, int], bytes]:
    """What `spirvane run` would bind. Without a seed, the file need give only the buffers that are known."""
    from spirvane.interpreter.runner import Runner
    from spirvane.reflection.api import reflect
    from spirvane.workload.arrays import check_buffer_types
    from spirvane.workload.naming import Named, apply_values
    from spirvane.workload.slots import as_bytes

    if inputs.seed is not None:
        inputs = Runner(binary, inputs).complete(inputs)
    else:
        found = reflect(binary, spec_constants=inputs.spec_constants)
        ports = {variable.id: variable for entry in found.entry_points for variable in entry.inputs}
        named: list[Named] = [*found.descriptors, *found.push_constants, *ports.values()]
        check_buffer_types(found.descriptors, inputs.buffers.items())
        inputs = apply_values(named, inputs)
    return {slot: as_bytes(contents, "a buffer") for slot, contents in inputs.buffers.items() if len(slot) == 2}


def read_transformations(path: str) -> list[Transformation]:
    with Source(path, b""):
        return read_records(decode_text(read_file(path)))


def records_output(output: str) -> list[Output]:
    """The records go beside the module, unless that is not written to an ordinary file."""
    if is_stream(output):
        return []
    path = confined(os.path.splitext(output)[0] + RECORDS_SUFFIX, os.path.dirname(output))
    return [Output(path, f"the transformations of {output}", (), lambda data: f'"{FORMAT}"'.encode() in data)]


def write_variant(variant: Variant, output: str) -> None:
    write_file(output, variant.binary)
    for beside in records_output(output):
        write_file(beside.path, write_records(variant.transformations))


def warn(path: str, warnings: list[str]) -> None:
    for warning in warnings:
        print(f"{path}: warning: {warning}", file=sys.stderr)
