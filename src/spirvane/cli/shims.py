"""spirvane shims"""

import os
import shlex
import sys

from spirvane.cli import flags
from spirvane.cli.main import DROP_INS, SUCCESS
from spirvane.errors import UsageError
from spirvane.files import read_file, write_file

_MARK = "Written by spirvane shims."


def main(arguments: list[str]) -> int:
    parser = flags.new_parser("shims")
    parser.add_argument("folder", metavar="DIR", help="put it first on PATH, and a build uses spirvane")
    parser.add_argument("--force", action="store_true", help="replace other programs that have those names")
    options = parser.parse_args(arguments)

    paths = {name: os.path.join(options.folder, name + (".cmd" if os.name == "nt" else "")) for name in DROP_INS}
    for path in paths.values():
        if os.path.exists(path) and not options.force and _MARK.encode() not in read_file(path)[:100]:
            raise UsageError(f"{path} is another program; choose another folder, or replace it with --force")
    os.makedirs(options.folder, exist_ok=True)
    for name, path in paths.items():
        if os.path.islink(path):  # Replace the link, and not the program that it leads to.
            os.unlink(path)
        write_file(path, _launcher(name))
        os.chmod(path, 0o755)
    print(f"wrote {' '.join(paths)} to {options.folder}", file=sys.stderr)
    return SUCCESS


def _launcher(name: str) -> str:
    """-P keeps Python from importing files of the folder that a build runs in."""
    if os.name == "nt":
        return f'@rem {_MARK}\r\n@"{sys.executable.replace("%", "%%")}" -P -m spirvane {name} %*\r\n'
    return f'#!/bin/sh\n# {_MARK}\nexec {shlex.quote(sys.executable)} -P -m spirvane {name} "$@"\n'
