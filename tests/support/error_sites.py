"""List the validator's error sites that no case reaches: `PYTHONPATH=src:tests python -m support.error_sites`.

A site is a call that can end in a new Fault or Diagnostic, however many helpers lie between. It is reached if it is on
the stack when one is made. So each use of a helper needs a case of its own, which fails if that use is deleted.
"""

import ast
import inspect
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import spirvane.validator
from spirvane.errors import Diagnostic, SpirvError
from spirvane.validator.api import loaded
from spirvane.validator.explain import locate
from spirvane.validator.faults import Fault
from support.validator_cases import all_cases

_RECORDS = (Fault, Diagnostic)
_BUILT_IN_METHODS = {*dir(set), *dir(list), *dir(dict), *dir(str)}


def find_sites(sources):
    """The calls that can report, each by its file and its end: a chain of calls shares its start."""
    calls = []  # The file, the function that it is in, the call, and what it calls.
    for path, text in sources.items():
        tree = ast.parse(text)
        functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
        methods = {node for owner in ast.walk(tree) if isinstance(owner, ast.ClassDef) for node in owner.body}
        private = {function.name for function in functions if function.name.startswith("_")}

        def key(name, is_method, path=path, private=private):
            return (path if name in private else None, name, is_method)

        for function in functions:
            nodes = list(ast.walk(function))
            # Whatever raises the faults is the last to handle them.
            is_last = any(isinstance(node, ast.Raise) for node in nodes)
            caller = None if is_last else key(function.name, function in methods)
            for call in [node for node in nodes if isinstance(node, ast.Call)]:
                if isinstance(call.func, ast.Name):
                    calls.append((path, caller, call, key(call.func.id, False)))
                elif isinstance(call.func, ast.Attribute) and call.func.attr not in _BUILT_IN_METHODS:
                    calls.append((path, caller, call, key(call.func.attr, True)))
    reporters = {(None, record.__name__, False) for record in _RECORDS}
    while more := {caller for _, caller, _, callee in calls if callee in reporters} - reporters:
        reporters |= more
    return {
        (path, call.end_lineno, call.end_col_offset): call for path, _, call, callee in calls if callee in reporters
    }


@cache
def _positions(code):
    return list(code.co_positions())


def record_calls(record, reached):
    """From now on, add to `reached` the calls that are under way whenever a `record` is made."""
    initialize = record.__init__

    def recording(*arguments, **keywords):
        frame = inspect.currentframe()
        while frame := frame.f_back:
            _, line, _, column = _positions(frame.f_code)[frame.f_lasti // 2]
            reached.add((frame.f_code.co_filename, line, column))
        initialize(*arguments, **keywords)

    record.__init__ = recording


def load_trusted(case, folder):
    """As a job does that skips validation, and then refuses an instruction."""
    with suppress(SpirvError), loaded(case.assemble(folder)[1], True, target_env=case.target_env) as module:
        locate(module, module.instructions()[0])


def main():
    files = sorted(Path(spirvane.validator.__file__).parent.rglob("*.py"))
    sites = find_sites({str(path): path.read_text(encoding="utf-8") for path in files})
    reached = set()
    for record in _RECORDS:
        record_calls(record, reached)
    with tempfile.TemporaryDirectory() as folder:
        for case in all_cases():
            case.validate(Path(folder))
            load_trusted(case, Path(folder))
    missed = sorted(sites.keys() - reached)
    for site in missed:
        print(f"{site[0]}:{sites[site].lineno}: no case reaches {ast.unparse(sites[site])}")
    print(f"{len(sites) - len(missed)} of {len(sites)} error sites are reached")
    return 1 if missed or not sites else 0


if __name__ == "__main__":
    sys.exit(main())
