"""spirvane shims"""

import argparse
import os
import shlex
import sys
import tempfile

from spirvane.cli import flags
from spirvane.cli.main import DROP_INS, SUCCESS
from spirvane.errors import UsageError
from spirvane.files import encode_text, read_file, write_file

_MARK = "Written by spirvane shims."
_MARK_WITHIN = 8192  # Bytes of a launcher's end.


def new_parser() -> argparse.ArgumentParser:
    parser = flags.new_parser("shims")
    parser.add_argument("folder", metavar="DIR", help="put it first on PATH, and a build uses spirvane")
    parser.add_argument("--force", action="store_true", help="replace other programs that have those names")
    return parser


def main(arguments: list[str]) -> int:
    options = new_parser().parse_args(arguments)

    launcher, suffix = (_executable, ".exe") if os.name == "nt" else (_script, "")
    paths = {name: os.path.join(options.folder, name + suffix) for name in DROP_INS}
    for path in paths.values():
        if os.path.exists(path) and not options.force and _MARK.encode() not in read_file(path)[-_MARK_WITHIN:]:
            raise UsageError(f"{path} is another program; choose another folder, or replace it with --force")
    os.makedirs(options.folder, exist_ok=True)
    for name, path in paths.items():
        if os.path.islink(path):  # Replace the link, and not the program that it leads to.
            os.unlink(path)
        write_file(path, launcher(name))
        os.chmod(path, 0o755)
    print(f"wrote {' '.join(paths)} to {options.folder}", file=sys.stderr)
    return SUCCESS


def _script(name: str) -> bytes:
    """-P keeps Python from importing files of the folder that a build runs in."""
    return encode_text(f'#!/bin/sh\n# {_MARK}\nexec {shlex.quote(sys.executable)} -P -m spirvane {name} "$@"\n')


def _executable(name: str) -> bytes:
    """Of the kind that pip makes for a console script. Without a shell, Windows would not find a batch file."""
    from distlib.scripts import ScriptMaker

    with tempfile.TemporaryDirectory(prefix="spirvane-") as folder:
        maker = ScriptMaker(None, folder)
        maker.script_template = f"# {_MARK}\n{maker.script_template}"
        maker.variants = {""}
        return read_file(maker.make(f"{name} = spirvane.cli.main:main")[0])
