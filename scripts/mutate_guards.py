"""Disable the optimizer's guards one at a time, and list those without which every test still passes.

    python scripts/mutate_guards.py [--only PART_OF_PATH]... [--seconds N] [--list] [pytest's arguments]
    python scripts/mutate_guards.py --only merge_blocks tests/optimizer/test_cases.py

A guard is a condition that can forbid a rewrite. Each operand of `and` and `or` that can do so alone is one:

    if a or b: return False      before a refusal: `continue`, `break`, `raise`, or a return of None, False, NO_ID...
    if a and b: rewrite()        and likewise a comprehension's filter, or one call of a predicate with no `else`
    return a and b               in a predicate. The guards that call it tell which of its answers forbids

A guard that cannot change the output says why in a comment, on its line or the line above, and is counted apart.
If the comment quotes operands, it is about those alone.

    # Shortcut: the loop below would find nothing.
    # Implied: a valid module has no `successor is block` with one predecessor.

The tests run once, to learn in which of them each guard forbids something. Then a fork of this process runs those
tests with the guard disabled, until one fails or hangs. The exit status is 1 if any guard survives.
"""

import argparse
import ast
import gc
import os
import re
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

ROOT = Path(__file__).resolve().parent.parent
PACKAGE = ROOT / "src" / "spirvane"
_ANALYSES = ("blocks", "debug", "effects", "linkage", "loops", "pointers", "qualifiers")  # Those that passes ask.
GUARDED = ["optimizer/**/*.py", "edit/**/*.py", *[f"analysis/{name}.py" for name in _ANALYSES]]

# A predicate is named as a statement about its arguments, where a function that edits is named as a command.
_PREDICATE = re.compile(r"_?(are|may|can|must|all|only|same|[a-z]*[a-rt-z]s)(_|$)")
_REFUSAL = re.compile(r"None|0|-1|''|\[\]|\{\}|changed|(\w+ \| )*(?!PURE)[A-Z_]+")
_EXCUSE = re.compile(r"# (?:Shortcut|Implied): (.*)")

Condition = tuple[ast.expr, bool]  # With the value at which it forbids nothing.


@dataclass(eq=False)
class Guard:
    file: str
    node: ast.expr
    permits: bool
    text: str
    is_excused: bool
    tests: list[pytest.Item] = field(default_factory=list)  # Those in which it forbids something.


class Source:
    """One file's guards. `answers` counts, for each function, how many more guards want it true than false."""

    def __init__(self, path: Path, answers: Counter[str]) -> None:
        self.path = path
        self.name = path.relative_to(PACKAGE).as_posix()
        self.lines = path.read_text().splitlines()
        self.tree = ast.parse("\n".join(self.lines))
        self.answers = answers
        functions = [node for node in ast.walk(self.tree) if isinstance(node, ast.FunctionDef)]
        self._functions = [(function, _named_conditions(function)) for function in functions]

    def learn(self, answers: Counter[str]) -> None:
        """Note what this file's conditions want of the functions that they call."""
        for whole, permits, named in self._conditions():
            for name, answer in _calls(whole, permits, named):
                answers[self._key(name)] += 1 if answer else -1

    def guards(self) -> list[Guard]:
        found = dict(operand for condition in self._conditions() for operand in _operands(*condition))
        nodes = sorted(found, key=lambda node: (node.lineno, node.col_offset))
        return [Guard(self.name, node, found[node], ast.unparse(node), self._is_excused(node)) for node in nodes]

    def _conditions(self) -> Iterator[tuple[ast.expr, bool, dict[str, ast.expr]]]:
        for function, named in self._functions:
            yield from [(whole, permits, named) for whole, permits in self._conditions_of(function)]

    def _key(self, name: str) -> str:
        return f"{self.name}:{name}" if name.startswith("_") else name

    def _conditions_of(self, function: ast.FunctionDef) -> Iterator[Condition]:
        is_predicate = _PREDICATE.match(function.name) and function.returns and ast.unparse(function.returns) == "bool"
        answer = not is_predicate or self.answers[self._key(function.name)] >= 0

        def refuses(value: ast.expr | None) -> bool:
            if isinstance(value, ast.Constant) and isinstance(value.value, bool):
                return value.value != answer
            return value is None or bool(_REFUSAL.fullmatch(ast.unparse(value)))

        for node in ast.walk(function):
            if isinstance(node, ast.If):
                last = node.body[-1]
                if isinstance(last, ast.Return):
                    is_refusal = refuses(last.value)
                else:
                    is_refusal = isinstance(last, ast.Continue | ast.Break | ast.Raise)
                # A `continue` or a bare `return` that follows some work means that the work is done.
                if is_refusal and (len(node.body) == 1 or isinstance(last, ast.Raise) or getattr(last, "value", None)):
                    yield node.test, False
                elif _is_demand(node.test) and (not node.orelse or isinstance(node.test, ast.BoolOp)):
                    yield node.test, True
            elif isinstance(node, ast.comprehension):
                yield from [(test, True) for test in node.ifs if _is_demand(test)]
            elif isinstance(node, ast.Return) and isinstance(node.value, ast.IfExp):
                choice = node.value
                if refuses(choice.body):
                    yield choice.test, False
                elif refuses(choice.orelse) or ast.unparse(choice.body) == "PURE":
                    yield choice.test, True
            elif isinstance(node, ast.Return) and is_predicate and not isinstance(node.value, ast.Constant | None):
                yield node.value, answer

    def _is_excused(self, node: ast.expr) -> bool:
        above = self.lines[node.lineno - 2].strip()
        for line in [self.lines[node.lineno - 1], above if above.startswith("#") else ""]:
            if excuse := _EXCUSE.search(line):
                quoted = re.findall("`(.+?)`", excuse[1])
                if not quoted or any(each in ast.unparse(node) for each in quoted):
                    return True
        return False


def _is_demand(test: ast.expr) -> bool:
    """Whether a condition for doing something is more than a choice among cases."""
    if isinstance(test, ast.UnaryOp):
        return _is_demand(test.operand)
    return isinstance(test.op, ast.And) if isinstance(test, ast.BoolOp) else bool(_PREDICATE.match(_callee(test)))


def _callee(node: ast.expr) -> str:
    return ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""


def _named_conditions(function: ast.FunctionDef) -> dict[str, ast.expr]:
    """The variables that are set once, to an `and` or an `or`."""
    nodes = list(ast.walk(function))
    stores = Counter(node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    assignments = [node for node in nodes if isinstance(node, ast.Assign) and isinstance(node.value, ast.BoolOp)]
    return {name: node.value for node in assignments if stores[name := ast.unparse(node.targets[0])] == 1}


def _parts(node: ast.expr, permits: bool, named: dict[str, ast.expr]) -> list[Condition]:
    if isinstance(node, ast.BoolOp):
        return [(value, permits) for value in node.values]
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return [(node.operand, not permits)]
    if isinstance(node, ast.Name) and node.id in named:
        return [(named[node.id], permits)]
    if _callee(node) in ("all", "any", "bool") and isinstance(inner := node.args[0], ast.GeneratorExp | ast.BoolOp):
        return [(inner.elt if isinstance(inner, ast.GeneratorExp) else inner, permits)]
    return []


def _operands(node: ast.expr, permits: bool, named: dict[str, ast.expr]) -> list[Condition]:
    """The least parts of a condition that forbid something which the rest allows."""
    parts = [_operands(*part, named) for part in _parts(node, permits, named)]
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or) == permits:
        parts = [found for found in parts if len(found) > 1]  # To disable any other operand is to disable the whole.
    found = [operand for part in parts for operand in part]
    return found if len(found) > 1 else [(node, permits)]


def _calls(node: ast.expr, permits: bool, named: dict[str, ast.expr]) -> Iterator[tuple[str, bool]]:
    if _callee(node):
        yield _callee(node), permits
    for part in _parts(node, permits, named):
        yield from _calls(*part, named)


def read_sources() -> list[Source]:
    answers: Counter[str] = Counter()
    sources = [Source(path, answers) for pattern in GUARDED for path in sorted(PACKAGE.glob(pattern))]
    # Predicates call predicates, so each round settles one more level. What a round assumed is then forgotten.
    for _ in range(6):
        learned: Counter[str] = Counter()
        for source in sources:
            source.learn(learned)
        answers.clear()
        answers.update(learned)
    return sources


class Switchboard(ast.NodeTransformer):
    """Imports the sources with each guard's value passed through `decide`."""

    def __init__(self, sources: list[Source], guards: list[Guard]) -> None:
        self.guards = guards
        self.disabled: Guard | None = None
        self.fired: set[Guard] = set()
        self._trees = {str(source.path): source.tree for source in sources}
        self._numbers = {guard.node: number for number, guard in enumerate(guards)}

    def decide(self, number: int, value: object) -> object:
        guard = self.guards[number]
        if bool(value) == guard.permits:
            return value
        self.fired.add(guard)
        return guard.permits if guard is self.disabled else value

    def visit(self, node: ast.AST) -> ast.AST:
        self.generic_visit(node)
        if node not in self._numbers:
            return node
        call = ast.Call(ast.Name("__decide__", ast.Load()), [ast.Constant(self._numbers[node]), node], [])
        return ast.copy_location(call, node)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith("spirvane.") else None
        if spec is None or spec.origin not in self._trees:
            return None
        code = compile(ast.fix_missing_locations(self.visit(self._trees[spec.origin])), spec.origin, "exec")
        spec.loader = _Loader(name, spec.origin, code, self)
        return spec


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, code: CodeType, switchboard: Switchboard) -> None:
        super().__init__(name, path)
        self._code = code
        self._switchboard = switchboard

    def exec_module(self, module: Any) -> None:
        module.__decide__ = self._switchboard.decide
        exec(self._code, vars(module))


class Mutator:
    """A pytest plugin that takes the place of its loop."""

    def __init__(self, switchboard: Switchboard, seconds: float) -> None:
        self.switchboard = switchboard
        self.seconds = seconds
        self.costs: dict[pytest.Item, float] = {}
        self.survivors: list[Guard] = []

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if session.testsfailed:
            raise session.Interrupted("the tests could not be collected")
        for test in session.items:
            self._learn(test)
        gc.freeze()  # So that a fork's collector does not copy every page.
        for guard in self.switchboard.guards:
            if not guard.tests or self._survives(guard):
                self.survivors.append(guard)
                print(f"{_describe(guard)}  [forbids in {len(guard.tests)} tests]", flush=True)
        return True

    def _learn(self, test: pytest.Item) -> None:
        self.switchboard.fired.clear()
        start = time.process_time()
        if not _passes(test):
            print(f"left out, since it fails as it is: {test.nodeid}", flush=True)
            return
        self.costs[test] = time.process_time() - start
        for guard in self.switchboard.fired:
            guard.tests.append(test)

    def _survives(self, guard: Guard) -> bool:
        child = os.fork()
        if child:
            return os.waitpid(child, 0)[1] == 0
        status = 1
        try:
            self.switchboard.disabled = guard
            status = 0 if self._all_pass(guard) else 1
        finally:
            os._exit(status)

    def _all_pass(self, guard: Guard) -> bool:
        """The cases named after the guard's file come first, then other cases, and the quickest first among equals."""
        stem = Path(guard.file).stem
        for test in sorted(guard.tests, key=lambda t: (stem not in t.name, "cases" not in t.path.stem, self.costs[t])):
            signal.setitimer(signal.ITIMER_PROF, 1 + 5 * self.costs[test])  # It ends the process.
            if not _passes(test):
                return False
            if time.process_time() > self.seconds and stem not in test.name:
                break
        return True


def _passes(test: pytest.Item) -> bool:
    return not any(report.failed for report in runtestprotocol(test, log=False))


def _describe(guard: Guard) -> str:
    return f"{guard.file}:{guard.node.lineno}: {guard.text} => {guard.permits}"


def print_figures(guards: list[Guard], survivors: list[Guard]) -> None:
    excused = [guard for guard in guards if guard.is_excused]
    columns = [Counter(guard.file for guard in chosen) for chosen in (guards, excused, survivors)]
    print(f"\n{'file':<52} guards excused survive")
    for file in columns[0]:
        print(f"{file:<52}{''.join(f'{column[file]:>7} ' for column in columns)}")
    tried = len(guards) - len(excused)
    print(f"A test fails without {tried - len(survivors)} of {tried} guards. {len(excused)} more are excused.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", action="append", metavar="PART_OF_PATH", help="take the guards of these files alone")
    parser.add_argument("--seconds", type=float, default=2, help="CPU time after which a mutant starts no more tests")
    parser.add_argument("--list", action="store_true", help="print the guards, and run nothing")
    arguments, for_pytest = parser.parse_known_args()
    sources = [source for source in read_sources() if any(part in source.name for part in arguments.only or [""])]
    guards = [guard for source in sources for guard in source.guards()]
    if not guards:
        parser.error("no such file has a guard")
    if arguments.list:
        print("\n".join(_describe(guard) + "  [excused]" * guard.is_excused for guard in guards))
        return 0

    switchboard = Switchboard(sources, [guard for guard in guards if not guard.is_excused])
    sys.path.insert(0, str(PACKAGE.parent))
    sys.meta_path.insert(0, switchboard)
    mutator = Mutator(switchboard, arguments.seconds)
    quiet = ["-qq", "--tb=no", "--assert=plain", "--no-summary", "-p", "no:cacheprovider"]
    if status := pytest.main([*quiet, *(for_pytest or [str(ROOT / "tests" / "optimizer")])], [mutator]):
        return max(status, 2)
    print_figures(guards, mutator.survivors)
    return 1 if mutator.survivors else 0


if __name__ == "__main__":
    sys.exit(main())
