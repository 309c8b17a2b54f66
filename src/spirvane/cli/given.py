"""The flags that give a shader its inputs, which `run` and `equiv` share."""

import argparse
import os
import re
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from spirvane.cli import flags
from spirvane.documents import parse_json
from spirvane.errors import UsageError
from spirvane.files import read_file
from spirvane.interpreter.scalar.stages import NOUNS
from spirvane.workload.budget import MEMORY_LIMIT
from spirvane.workload.encoding import Folder, decode
from spirvane.workload.inputs import Inputs, read_inputs

_FIELDS: tuple[str, ...] = (
    "entry_point",
    "stage",
    "workgroups",
    "size",
    "vertices",
    "subgroup_size",
    "seed",
    "maintenance8",
)
_FIELDS += ("global_size", "local_size")


def add_given(parser: argparse.ArgumentParser, step_limit: int) -> None:
    """The caller adds a flag for the `seed`."""
    add = parser.add_argument
    add("--inputs", metavar="FILE", help="a JSON file of inputs; the other flags override it")
    text = "set an input by its name, to JSON or to a .npy, .png or raw file; may be repeated"
    add("--set", type=_setting, action="append", default=[], metavar="NAME=VALUE", help=text)
    text = "the next argument of an OpenCL kernel, as JSON or a file; may be repeated"
    add("--arg", type=_value, action="append", default=[], metavar="VALUE", help=text)
    flags.add_spec_constants(parser)
    add("--entry-point", metavar="NAME", help="choose among several")
    add("--stage", choices=sorted(NOUNS), help="likewise")
    add("--workgroups", type=partial(_counts, 3), metavar="X[,Y[,Z]]", help="how many to dispatch (default: 1,1,1)")
    add("--global-size", type=_sizes, metavar="X[,Y[,Z]]", help="a kernel's work-items in all")
    add("--local-size", type=_sizes, metavar="X[,Y[,Z]]", help="a kernel's work-items in each workgroup")
    add("--size", type=partial(_counts, 2), metavar="WxH", help="of a fragment shader's target (default: 8x8)")
    add("--vertices", type=flags.positive, metavar="N", help="default: as many as the stage inputs have rows")
    add("--subgroup-size", type=flags.positive, metavar="N", help="a power of two up to 128 (default: 32)")
    text = "whether the device has Vulkan's maintenance8, which defines OpSRem and OpSMod on negative operands"
    add("--maintenance8", action=argparse.BooleanOptionalAction, help=text)
    text = f"the most loop iterations and calls in one workgroup, quad or vertex (default: {step_limit})"
    add("--step-limit", type=flags.positive, metavar="N", help=text)


def given_inputs(options: argparse.Namespace, memory_limit: int = MEMORY_LIMIT) -> Inputs:
    inputs = read_inputs(options.inputs, None, memory_limit) if options.inputs else Inputs()
    changes = {name: getattr(options, name) for name in _FIELDS if getattr(options, name) is not None}
    here = Folder("", None, memory_limit)
    changes |= {"arguments": [decode(value, here) for value in options.arg]} if options.arg else {}
    settings = {name: decode(value, here) for name, value in options.set}
    values = {name: value for name, value in inputs.values.items() if name not in settings} | settings
    return replace(inputs, values=values, spec_constants={**inputs.spec_constants, **dict(options.spec)}, **changes)


def difference_path(folder: str, text: str, prefix: str = "") -> str:
    """Where its inputs go. An earlier difference may still be wanted, so a name is reused only for the same text."""
    os.makedirs(folder or os.curdir, exist_ok=True)
    names = (f"{prefix}difference{f'-{number}' * (number > 1)}.inputs.json" for number in count(1))
    paths = (os.path.join(folder, name) for name in names)
    return next(
        path
        for path in paths
        if not os.path.lexists(path) or (os.path.isfile(path) and read_file(path) == text.encode())
    )


def _sizes(text: str) -> list[int]:
    return [flags.whole(part) for part in re.split("[,x]", text)]


def _counts(length: int, text: str) -> tuple[int, ...]:
    numbers = _sizes(text)
    if len(numbers) > length:
        raise argparse.ArgumentTypeError(f"expected at most {length} numbers, found {text!r}")
    return (*numbers, *[1] * (length - len(numbers)))


def _setting(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    if not value:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, found {text!r}")
    return name, _value(value)


def _value(text: str) -> Any:
    """What is not JSON is the name of a file."""
    try:
        return parse_json(text)
    except UsageError as error:
        if text[:1] in "[{":
            raise argparse.ArgumentTypeError(f"{text} {error}") from None
        return text
