"""spirvane objdump"""

import argparse
import os
import re
from collections import Counter

from spirvane.cli import flags
from spirvane.cli.main import SUCCESS
from spirvane.cli.outputs import Output, claim
from spirvane.errors import UsageError
from spirvane.files import confined, encode_text, write_file
from spirvane.formats.binary.reader import read_stream
from spirvane.formats.source import read_source
from spirvane.reflection.sources import SourceFile, compiler_commands, entry_point_names, source_files
from spirvane.terminal import printable

_SWITCHES = {
    "--source": "print the source files that the module holds, or with --outdir write them",
    "--list": "print only the names of the source files",
    "--entrypoint": "print the name of each entry point",
    "--compiler-cmd": "print the compiler's command line, and the processes that the module notes",
}
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d|conin\$|conout\$) *(\.|$)", re.IGNORECASE)  # To Windows.
_LONGEST_NAME = 200  # In bytes.


def new_parser() -> argparse.ArgumentParser:
    parser = flags.new_parser("objdump")
    parser.add_argument("input", metavar="INPUT", help="a file, or - for standard input")
    for flag, text in _SWITCHES.items():
        parser.add_argument(flag, action="store_true", help=text)
    parser.add_argument("--outdir", default="-", metavar="DIR", help="a folder, or - for standard output (the default)")
    parser.add_argument("-f", "--force", action="store_true", help="replace files that are in that folder")
    return parser


def main(arguments: list[str]) -> int:
    options = new_parser().parse_args(arguments)
    if not (options.source or options.list or options.entrypoint or options.compiler_cmd):
        raise UsageError(f"say what to show, with one of {' '.join(_SWITCHES)}")

    with read_source(options.input) as binary:
        stream = read_stream(binary)
    lines = entry_point_names(stream) if options.entrypoint else []
    lines += compiler_commands(stream) if options.compiler_cmd else []
    lines += [source.name for source in source_files(stream)] if options.list else []
    write_file("-", "".join(f"{printable(line)}\n" for line in lines))
    if options.source and not options.list:
        if options.outdir == "-":
            write_file("-", "".join(f"{printable(name)}:\n{text}\n\n" for name, text in source_files(stream)))
        else:
            _export(source_files(stream), options.outdir, options.force)
    return SUCCESS


def _export(sources: list[SourceFile], folder: str, force: bool) -> None:
    """Nothing is written unless all can be."""
    with_text = [source for source in sources if source.text]
    paths = [confined(os.path.join(folder, name), folder) for name in _file_names(with_text)]
    for path in paths:
        if os.path.lexists(path) and not force:
            raise UsageError(f"{path} exists; choose another --outdir, or replace it with --force")
    claim(Output(path, f"the source {source.name}") for path, source in zip(paths, with_text, strict=True))
    os.makedirs(folder, exist_ok=True)
    for path, source in zip(paths, with_text, strict=True):
        write_file(path, source.text)
        print(f"wrote {path}")
    for source in sources:
        if not source.text:
            print(f"skipped {printable(source.name)}, whose text the module does not hold")


def _file_names(sources: list[SourceFile]) -> list[str]:
    """The last part of each path, made an ordinary name on every system. Those that would be alike get numbers."""
    names, taken, tried = [], set[str](), Counter[str]()
    for source in sources:
        last = re.split(r"[/\\]", source.name)[-1]
        last = encode_text(last)[-_LONGEST_NAME:].decode(errors="ignore")
        plain = re.sub(r'[<>:"|?*]|^\.', "_", printable(last)).rstrip(". ")
        name = plain = f"_{plain}" if not plain or _DEVICE.match(plain) else plain
        while name.casefold() in taken:
            tried[plain.casefold()] += 1
            stem, suffix = os.path.splitext(plain)
            name = f"{stem}-{tried[plain.casefold()] + 1}{suffix}"
        taken.add(name.casefold())
        names.append(name)
    return names
