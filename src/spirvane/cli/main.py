"""Choose a command, run it, and turn errors into messages and an exit status."""

import atexit
import gc
import os
import sys
from importlib import import_module

import spirvane
from spirvane import files
from spirvane.cli import launchers
from spirvane.cli.streams import GuardedStreams, open_streams
from spirvane.collector import PausedCollector
from spirvane.errors import SpirvError, UsageError

SUCCESS, REFUSED, WRONG_USAGE, NOT_JUDGED = 0, 1, 2, 3
GRAMMAR_VARIABLE = "SPIRVANE_GRAMMAR"
_INTERRUPTED, _CLOSED_PIPE, _TERMINATED = 130, 141, 143  # As shells report those signals.
OUT_OF_MEMORY = "out of memory"

# Each command's module has `new_parser()` and `main(arguments: list[str]) -> int`.
COMMANDS = {
    "as": ("assemble", "Assemble text into a binary module"),
    "dis": ("disassemble", "Print a module as assembly text"),
    "val": ("validate", "Check modules against the rules of SPIR-V and of a client API"),
    "lint": ("lint", "Find what is valid but undefined: derivatives and barriers under divergence, and more"),
    "opt": ("optimize", "Optimize modules"),
    "wgsl": ("wgsl", "Translate modules to WGSL"),
    "run": ("run", "Run a shader on the CPU or on a device, and report what it leaves undefined"),
    "devices": ("devices", "List the Vulkan and WebGPU devices that shaders can run on"),
    "equiv": ("equiv", "Test on generated inputs that two modules do the same"),
    "prove": ("prove", "Prove that two modules do the same for every input, or find one on which they differ"),
    "reflect": ("reflect", "Show entry points, descriptors and block layouts"),
    "reduce": ("reduce", "Make a module as small as it can be while a test still finds it interesting"),
    "fuzz": ("fuzz", "Make a very different module that computes the same"),
    "replay": ("replay", "Make a variant again from its transformations"),
    "shrink": ("shrink", "Find the few transformations that keep a variant interesting"),
    "hunt": ("hunt", "Find, shrink and group bugs in compilers and drivers, starting from a folder of shaders"),
    "link": ("link", "Join modules into one, and resolve their imports"),
    "diff": ("diff", "Show what differs between two modules, whatever their ids"),
    "cfg": ("cfg", "Draw the control flow of each function for Graphviz"),
    "objdump": ("objdump", "Extract the source files and the compiler's command that a module holds"),
    "shims": ("shims", "Write launchers that stand in for spirv-val, spirv-opt and the other SPIRV-Tools programs"),
    "completion": ("completion", "Print the script that makes a shell complete commands and flags"),
}
# The programs of SPIRV-Tools, and the arguments that act as each.
DROP_INS = {f"spirv-{command}": [command] for command in ("as", "dis", "val", "opt", "fuzz", "reduce", "cfg")}
DROP_INS["spirv-objdump"] = ["objdump"]
DROP_INS["spirv-link"] = ["link", "--skip-validation"]
DROP_INS["spirv-lint"] = ["lint", "--exit-zero", "--skip-validation"]
DROP_INS["spirv-diff"] = ["diff", "--full", "--exit-zero"]


class Terminated(KeyboardInterrupt):
    """SIGTERM, for a command that has something to tidy up."""


def version_line() -> str:
    from spirvane.grammar import lookup, tables

    build = "interpreted" if lookup.__file__.endswith(".py") else "compiled"
    return f"spirvane {spirvane.__version__} (grammar: SPIR-V {tables.REVISION}; {build})"


def describe(error: SpirvError | OSError) -> str:
    if isinstance(error, SpirvError):
        return error.report()
    return f"{error.filename or 'spirvane'}: error: {error.strerror or error}"


def _usage() -> str:
    rows = [f"  {name:<10} {summary}" for name, (_, summary) in COMMANDS.items()]
    ending = "`spirvane COMMAND --help` lists a command's flags; `spirvane --version` names this build."
    return "\n".join(["usage: spirvane COMMAND [ARGUMENTS]", "", *rows, "", ending])


def _dispatch(arguments: list[str]) -> int:
    if not arguments:
        print(_usage(), file=sys.stderr)
        return WRONG_USAGE
    if launchers.program is not None:
        if "--version" in arguments[: arguments.index("--") if "--" in arguments else None]:
            line = f"{version_line()}, standing in for SPIRV-Tools v{launchers.RELEASE}"
            print(line, file=sys.stderr if launchers.program in launchers.PRINT_VERSION_AS_MESSAGE else sys.stdout)
            return SUCCESS
        arguments = DROP_INS[launchers.program] + launchers.translate(arguments[1:])
    command = arguments[0]
    if command in ("-h", "--help", "--version"):
        print(version_line() if command == "--version" else _usage())
        return SUCCESS
    if command not in COMMANDS:
        raise UsageError(f"there is no command {command!r}; use one of: {' '.join(COMMANDS)}")
    if folder := os.environ.get(GRAMMAR_VARIABLE):
        spirvane.load_grammar(folder)
    with PausedCollector():
        chosen = import_module(f"spirvane.cli.{COMMANDS[command][0]}")
    return int(chosen.main(arguments[1:]))


def main(arguments: list[str] | None = None) -> int:
    """The name of a drop-in counts both as the program's own name and in place of a command."""
    if arguments is None:
        if "_ARGCOMPLETE" in os.environ:  # Set by the script of `spirvane completion`.
            import_module("spirvane.cli.completion").complete()
        open_streams()
        atexit.register(gc.freeze)  # Or Python spends longer on collecting as it exits than a small job takes.
        program = os.path.splitext(os.path.basename(os.path.normcase(sys.argv[0])))[0]
        arguments = [program, *sys.argv[1:]] if program in DROP_INS else sys.argv[1:]
        if sys.platform == "win32":
            from spirvane.command_lines import expand_wildcards

            arguments = expand_wildcards(arguments)
    is_drop_in = bool(arguments) and arguments[0] in DROP_INS
    files.files_read, launchers.program = {}, arguments[0] if is_drop_in else None
    try:
        with GuardedStreams():
            status = _run(arguments)
    finally:
        files.files_read = launchers.program = None
    return REFUSED if is_drop_in and status in (WRONG_USAGE, NOT_JUDGED) else status  # Those programs have only one.


def _run(arguments: list[str]) -> int:
    try:
        status = _dispatch(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        return _CLOSED_PIPE
    except (SpirvError, OSError) as error:
        print(describe(error), file=sys.stderr)
        return WRONG_USAGE if isinstance(error, UsageError) else launchers.status_of(error)
    except MemoryError:
        print(describe(SpirvError(OUT_OF_MEMORY)), file=sys.stderr)
        return REFUSED
    except SystemExit as stop:  # From argparse, after its help or its complaint.
        return WRONG_USAGE if stop.code else SUCCESS
    except KeyboardInterrupt as stop:
        return _TERMINATED if isinstance(stop, Terminated) else _INTERRUPTED
    return status
