"""spirvane devices"""

import argparse
import json
import sys
from dataclasses import asdict

from spirvane.cli import flags
from spirvane.cli.main import REFUSED, SUCCESS
from spirvane.devices.description import DeviceInfo
from spirvane.devices.device import open_device
from spirvane.errors import SpirvError

_VERSION = 1  # Of the JSON.


def new_parser() -> argparse.ArgumentParser:
    parser = flags.new_parser("devices")
    text = "show only the one that `run --device` would take for this, with its features and limits"
    parser.add_argument("device", nargs="?", metavar="API[:NAME]", help=text)
    parser.add_argument("--format", choices=("text", "json"), default="text", help="JSON always has every detail")
    return parser


def main(arguments: list[str]) -> int:
    options = new_parser().parse_args(arguments)
    found = [open_device(options.device).info()] if options.device else [*_all_of("vulkan"), *_all_of("webgpu")]
    if options.format == "json":
        print(json.dumps({"version": _VERSION, "devices": [asdict(each) for each in found]}, indent=1))
    else:
        for each in found:
            print(*_lines(each, bool(options.device)), sep="\n  ")
    return SUCCESS if found else REFUSED


def _all_of(api: str) -> list[DeviceInfo]:
    """One API may well work without the other."""
    try:
        found, reason = open_device(api).all_of_its_api(), "no device; lavapipe needs no GPU"
    except SpirvError as error:
        found, reason = [], str(error)
    if not found:
        print(f"note: {api}: {reason}", file=sys.stderr)
    return found


def _lines(device: DeviceInfo, is_full: bool) -> list[str]:
    version = f", Vulkan {device.version}" if device.api == "vulkan" else ""
    lines = [f"{device.api}:{device.name}", f"kind: {device.kind}{version}", f"driver: {device.driver}"]
    if device.subgroup_sizes:
        lines.append(f"subgroup size: {' or '.join(map(str, device.subgroup_sizes))}")
    lines += [f"float{width} modes: {', '.join(modes) or 'none'}" for width, modes in device.float_modes.items()]
    if is_full:
        lines += ["features:", *(f"  {name}" for name in device.features)]
        lines += ["limits:", *(f"  {name} = {value}" for name, value in device.limits.items())]
    return lines
