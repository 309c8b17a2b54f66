"""spirvane wgsl"""

import argparse
import json
import os
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from spirvane.cli import flags
from spirvane.cli.batch import Batch, Task
from spirvane.cli.outputs import Output
from spirvane.documents import parse_record
from spirvane.errors import InvalidModule, Unsupported, UsageError
from spirvane.files import decode_text, read_file, write_file
from spirvane.formats.source import Source, read_source
from spirvane.validator.api import load_valid
from spirvane.wgsl.api import CHOICES, WgslOutput, to_wgsl
from spirvane.wgsl.layouts import read_binding_map

BINDINGS_VERSION = 1


def main(arguments: list[str]) -> int:
    options = new_parser().parse_intermixed_args(arguments)
    inputs, fragment = options.inputs, None
    if options.pipeline:
        if len(inputs) != 2 or any(map(os.path.isdir, inputs)):
            raise UsageError("--pipeline takes two files: a vertex module, then a fragment module")
        with read_source(inputs.pop()) as fragment:  # Checked here, so that its faults are told by its own name.
            load_valid(fragment, skip_block_layout=True).release()
    if (options.bindings or options.verify) and options.emit != "wgsl":
        raise UsageError("--bindings and --verify are for WGSL, so they cannot go with --emit")
    if not options.verify and (options.inputs_file or options.tolerance is not None):
        raise UsageError("--inputs and --tolerance are for --verify")
    if not (options.tolerance or 0) >= 0:
        raise UsageError(f"--tolerance must be at least 0, found {options.tolerance}")
    names = "entry_point stage optimize dialect flip_y immediates sampler_binding_offset storage_format emit".split()  # noqa: SIM905
    settings = {name: getattr(options, name) for name in names}
    settings |= {"fragment": fragment, "spec": dict(options.spec), "push_constant_slot": options.push_constants}
    settings |= {"allow": options.allow, "distance_location": options.distance_location}
    settings["array_sizes"] = dict(options.array_size)
    if options.binding_map:
        settings["binding_map"] = _read_bindings(options.binding_map)
    check = None
    if options.verify:
        from spirvane.cli.wgsl_verify import Differs, Verification

        check = Verification(options, settings).check

    batch, table = Batch(inputs), [Output(options.bindings, "the bindings")] if options.bindings else []
    batch.send_to(options.output, ".wgsl" if options.emit == "wgsl" else ".ir", also=lambda _: table)

    causes: Counter[str] = Counter()
    translated = {}
    for outcome in batch.outcomes(partial(_translate_file, settings, check), options.jobs):
        error = outcome.error
        if error is None:
            assert outcome.result is not None
            translated[outcome.task.relative] = outcome.result
        elif check and isinstance(error, Differs):
            causes["a difference on wgpu"] += 1
            batch.report(error.saved(outcome.task))
        else:
            invalid = "invalid SPIR-V" if isinstance(error, InvalidModule) else "other errors"
            causes[error.feature if isinstance(error, Unsupported) else invalid] += 1
            batch.report(error)
    if options.bindings:
        write_file(options.bindings, _bindings_json(translated, batch.is_single))
    status = batch.summarize(causes.total(), "translated")
    for cause, count in causes.most_common():
        print(f"{count:6}  {cause}", file=sys.stderr)
    return status


def new_parser() -> argparse.ArgumentParser:
    parser = flags.new_parser("wgsl")
    flags.add_inputs(parser)
    flags.add_output(parser, "-")
    add = parser.add_argument
    add("-O", dest="optimize", action="store_true", help="optimize first")
    add("--entry-point", metavar="NAME", help="translate only the entry points of this name")
    add("--stage", choices=("vertex", "fragment", "compute"), help="translate only the entry points of this stage")
    add("--pipeline", action="store_true", help="translate a vertex and a fragment module into one, so that they agree")
    flags.add_spec_constants(parser)
    add("--dialect", choices=CHOICES["dialect"], default="standard", help="where Tint and naga take different text")
    add("--flip-y", action="store_true", help="negate the Y of vertex positions")
    add("--immediates", action="store_true", help="make push constants var<immediate>, not a uniform buffer")
    add("--push-constants", type=_slot, metavar="GROUP:BINDING", help="where that uniform buffer goes")
    text = "bind the sampler of a combined image sampler N above its texture"
    add("--sampler-binding-offset", type=flags.whole, default=0, metavar="N", help=text)
    text = "pass ClipDistance and CullDistance to the fragment stage from this location on"
    add("--distance-location", type=flags.whole, metavar="N", help=text)
    add("--bindings", metavar="FILE", help="write where each resource went, as JSON")
    add("--binding-map", metavar="FILE", help="put resources where such a file says")
    text = "the texel format of storage images that state none"
    add("--storage-format", choices=CHOICES["storage_format"], metavar="FORMAT", help=text)
    flags.add_array_sizes(parser)
    text = "accept the difference from Vulkan that a refusal names; may be repeated"
    add("--allow", action="append", default=[], choices=CHOICES["allow"], metavar="CODE", help=text)
    add("--verify", action="store_true", help="run the WGSL on wgpu and the module on the CPU, and fail if they differ")
    add(
        "--inputs", dest="inputs_file", metavar="FILE", help="for --verify: inputs as for `run`; the rest are generated"
    )
    add("--tolerance", type=float, metavar="T", help="for --verify: let floats differ by T * max(1, |value|)")
    add("--emit", choices=CHOICES["emit"], default="wgsl", help="or the structured IR, before or after the lowerings")
    return parser


def _slot(text: str) -> tuple[int, int]:
    group, _, binding = text.partition(":")
    if not (group.isdecimal() and binding.isdecimal()):
        raise argparse.ArgumentTypeError(f"expected GROUP:BINDING, such as 0:7, found {text!r}")
    return int(group), int(binding)


def _bindings_json(outputs: dict[str, WgslOutput], is_single: bool) -> str:
    content: dict[str, object]
    if is_single:
        (output,) = outputs.values()
        content = {"bindings": output.bindings, "requirements": output.requirements}
    else:
        content = {"files": {path: output.bindings for path, output in outputs.items()}}
        content["requirements"] = {path: output.requirements for path, output in outputs.items()}
    return json.dumps({"version": BINDINGS_VERSION, **content}, indent=2) + "\n"


def _read_bindings(path: str) -> list[Any]:
    with Source(path, b""):
        content = parse_record(decode_text(read_file(path)), ["bindings", "files", "requirements"], BINDINGS_VERSION)
        if not isinstance(content.get("bindings"), list) or "files" in content:
            raise UsageError('a binding map needs a list called "bindings", as --bindings writes for one module')
        read_binding_map(content["bindings"])  # So that a fault is told once, and by this file's name.
    return list(content["bindings"])


def _translate_file(settings: dict[str, Any], check: Callable[[bytes], None] | None, task: Task) -> WgslOutput:
    """Returns all but the source, which is in its file by then."""
    source = read_source(task.path)
    with source as binary:
        output = to_wgsl(binary, **settings)
        if check:
            check(binary)
    for warning in output.warnings:
        print(f"{source.name}: warning: {warning}", file=sys.stderr)
    needs = [f"the feature {name}" for name in output.requirements.get("requiredFeatures", ())]
    needs += [f"{name} of {value}" for name, value in output.requirements.get("requiredLimits", {}).items()]
    if needs:
        print(f"{source.name}: note: beyond WebGPU's defaults, the device needs {', '.join(needs)}", file=sys.stderr)
    write_file(task.output, output.source)
    return output._replace(source="")
