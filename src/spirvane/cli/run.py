"""spirvane run"""

import argparse
import os
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

import numpy as np

from spirvane.cli import flags
from spirvane.cli.given import add_given, given_inputs
from spirvane.cli.main import REFUSED, SUCCESS
from spirvane.cli.outputs import Output, claim
from spirvane.cli.streams import GuardedStreams, progress_console
from spirvane.cli.watching import add_watching, show_observations, watch_of
from spirvane.errors import UsageError
from spirvane.files import write_file
from spirvane.formats.source import read_source
from spirvane.interpreter.loading import LoadedModule
from spirvane.interpreter.runner import STEP_LIMIT, Runner
from spirvane.reflection.model import Descriptor
from spirvane.workload.budget import MEMORY_LIMIT
from spirvane.workload.display import result_text
from spirvane.workload.encoding import npy_bytes, png_bytes
from spirvane.workload.inputs import Inputs, inputs_json
from spirvane.workload.naming import find_named
from spirvane.workload.results import RunResult, result_json
from spirvane.workload.slots import as_bytes

_QUIET_SECONDS = 1.0


def new_parser() -> argparse.ArgumentParser:
    parser = flags.new_parser("run")
    parser.add_argument("input", metavar="INPUT", help="a file, or - for standard input")
    text = "make up every input that is not given"
    parser.add_argument("--random-inputs", dest="seed", type=flags.whole, metavar="SEED", help=text)
    add_given(parser, STEP_LIMIT)
    text = "run on a driver: vulkan, webgpu (as WGSL) or naga (as SPIR-V on wgpu), each with an optional :NAME"
    parser.add_argument("--device", metavar="API[:NAME]", help=f"{text} from `spirvane devices`")
    text = "on a device: draw triangles with INPUT as the vertex shader and this as the fragment shader"
    parser.add_argument("--fragment", metavar="FILE", help=text)
    text = "on webgpu: accept the difference from Vulkan that a refusal names; may be repeated"
    parser.add_argument("--allow", action="append", default=[], metavar="CODE", help=text)
    flags.add_array_sizes(parser)
    text = "write all results as .json, or one as .png, .npy or raw bytes, and print none; may be repeated"
    parser.add_argument("-o", "--output", action="append", default=[], metavar="[NAME=]FILE", help=text)
    parser.add_argument("--save-inputs", metavar="FILE", help="write the inputs of this run as one JSON file")
    parser.add_argument("--full", action="store_true", help="print every element of long arrays")
    text = "refuse a run that needs more (default: %(default)s)"
    parser.add_argument("--memory-limit", type=flags.positive, default=MEMORY_LIMIT, metavar="MIB", help=text)
    add_watching(parser)
    return parser


def main(arguments: list[str]) -> int:
    parser = new_parser()
    options = parser.parse_args(arguments)
    if options.device and (options.step_limit or options.subgroup_size):
        parser.error("--step-limit and --subgroup-size are for the interpreter; a device has its own")
    if not options.device and options.fragment:
        parser.error("--fragment needs --device, since the interpreter runs one stage at a time")
    if (options.allow or options.array_size) and (options.device or "").partition(":")[0] != "webgpu":
        parser.error("--allow and --array-size are for --device webgpu, which translates")
    watch = watch_of(options)
    if options.device and watch:
        parser.error("--trace, --coverage and --profile are for the interpreter; a device shows only its results")

    inputs, source = given_inputs(options, options.memory_limit), read_source(options.input)
    second = read_source(options.fragment) if options.fragment else None
    outputs = [Output(_split(output)[1], f"-o {output}", (options.input,)) for output in options.output]
    if options.save_inputs:
        outputs.append(Output(options.save_inputs, "--save-inputs", (options.inputs,) if options.inputs else ()))
    if options.coverage:
        outputs.append(Output(options.coverage, "--coverage"))
    claim(outputs)
    fragment = None
    if second:
        with second as binary:
            fragment = LoadedModule(binary, second.names)
    with source as binary:
        loaded = LoadedModule(binary, source.names)
        if options.device:
            result = _on_device(options, loaded, fragment, inputs)
        else:
            runner = Runner(loaded, inputs, memory_limit=options.memory_limit, watch=watch)
            with ExitStack() as stack:
                result = runner.run(inputs, options.step_limit or STEP_LIMIT, _ProgressBar(stack).update)
        inputs = result.inputs or inputs
        source.locate(result.undefined)
        files = [_file(result, output) for output in options.output] or [("-", result_text(result, not options.full))]
    is_piped = any(output.path == "-" for output in outputs)
    show_observations(result, sys.stderr if is_piped else sys.stdout)
    files += [] if result.coverage is None else [(options.coverage, result.coverage.lcov())]
    for path, content in files + ([(options.save_inputs, inputs_json(inputs))] if options.save_inputs else []):
        write_file(path, content)
    for diagnostic in result.undefined:
        print(diagnostic.render(source.name), file=sys.stderr)
    if result.depends_on_order:
        print("note: the result may depend on the order of atomic operations", file=sys.stderr)
    return REFUSED if result.undefined else SUCCESS


class _ProgressBar:
    """On a terminal, once a run has taken a while. It lasts until the stack is closed."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._due = time.monotonic() + _QUIET_SECONDS if sys.stderr.isatty() else float("inf")
        self._show: Callable[..., None] | None = None

    def update(self, done: int, total: int) -> None:
        if self._show is None and time.monotonic() >= self._due:
            from rich.progress import Progress

            bar = self._stack.enter_context(Progress(console=progress_console(), transient=True, redirect_stdout=False))
            self._stack.enter_context(GuardedStreams())
            self._show = partial(bar.update, bar.add_task("", total=total))
        if self._show is not None:
            self._show(completed=done)


def _on_device(
    options: argparse.Namespace, loaded: LoadedModule, fragment: LoadedModule | None, inputs: Inputs
) -> RunResult:
    from spirvane.devices.device import open_device

    translation = {"allow": options.allow, "array_sizes": dict(options.array_size)}
    given = {name: value for name, value in translation.items() if value}
    return open_device(options.device).run(
        loaded, inputs, fragment=fragment, memory_limit=options.memory_limit, **given
    )


def _split(output: str) -> list[str]:
    """The name, if any, and the file."""
    return output.split("=", 1) if "=" in output else ["", output]


def _file(result: RunResult, output: str) -> tuple[str, bytes | str]:
    assert result.entry is not None
    name, path = _split(output)
    suffix = os.path.splitext(path)[1].lower()
    if not name and (suffix == ".json" or path == "-"):
        return path, result_json(result)
    if suffix == ".json":
        raise UsageError(f"a .json file holds all the results; leave out {name}=")
    value = _named(result, name) if name else _only(result, suffix)
    if not isinstance(value, np.ndarray | np.generic) and suffix in (".png", ".npy"):
        raise UsageError(f"{path} needs an array of numbers; name one, as in -o BLOCK.MEMBER={path}")
    if suffix in (".png", ".npy"):
        return path, png_bytes(value) if suffix == ".png" else npy_bytes(value)
    return path, as_bytes(value, f"{name!r} is made of structs, but what is written raw")


def _named(result: RunResult, name: str) -> object:
    assert result.entry is not None
    thing, index, steps = find_named([*result.entry.descriptors, *result.entry.outputs], name)
    is_block = isinstance(thing, Descriptor) and thing.is_buffer and not steps
    return result.buffers[thing.slot(index)] if is_block and isinstance(thing, Descriptor) else result[name]


def _only(result: RunResult, suffix: str) -> object:
    """The first colour output, or else the one image or buffer that the shader can write."""
    assert result.entry is not None
    if locations := [port for port in result.outputs if isinstance(port, int)]:
        return result.outputs[min(locations)]
    written = [each for each in result.entry.descriptors if "write" in each.access and (each.image or suffix != ".png")]
    if len(written) != 1:
        raise UsageError(f"the shader has {len(written)} results that could go there; say which, as in -o NAME=FILE")
    return (result.images if written[0].image else result.buffers)[written[0].slot()]
