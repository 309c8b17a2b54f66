"""The source reads operands by name, as docs/architecture.md describes."""

import ast
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "src"
TAKE_AN_INDEX = ("set_operand", "operand_type", "operand_name", "wrong_operand")


def is_operands(node, aliases=()):
    if isinstance(node, ast.Name):
        return node.id in aliases
    return isinstance(node, ast.Attribute) and node.attr == "operands"


def is_number(node):
    if isinstance(node, ast.IfExp):
        return is_number(node.body) or is_number(node.orelse)
    return isinstance(node, ast.Constant) and isinstance(node.value, int)


def bare_indices(text):
    """The lines that index an instruction's operands, or start a slice of them, with a number."""
    lines = set()
    for statement in ast.parse(text).body:
        for scope in statement.body if isinstance(statement, ast.ClassDef) else [statement]:
            nodes = list(ast.walk(scope))
            aliases, unpacked = set(), set()
            for node in nodes:
                if isinstance(node, ast.Assign):
                    targets, values = (getattr(side, "elts", [side]) for side in (node.targets[0], node.value))
                    pairs = zip(targets, values, strict=False)
                    aliases |= {ast.unparse(target) for target, value in pairs if is_operands(value)}
                    if len(targets) > 1 and all(isinstance(value, ast.Subscript) for value in values):
                        unpacked.update(values)
            for node in nodes:
                if isinstance(node, ast.Subscript) and is_operands(node.value, aliases) and node not in unpacked:
                    index = node.slice.lower if isinstance(node.slice, ast.Slice) else node.slice
                    lines |= {node.lineno} if is_number(index) else set()
                elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in TAKE_AN_INDEX:
                    lines |= {node.lineno} if is_number(node.args[1]) else set()
    return sorted(lines)


def test_no_operand_is_read_by_number():
    texts = {path.relative_to(SOURCE): path.read_text(encoding="utf-8") for path in sorted(SOURCE.rglob("*.py"))}
    assert texts
    found = [f"{path}:{line}" for path, text in texts.items() if "operand" in text for line in bare_indices(text)]
    assert not found, "name these operands with spirvane.grammar.operands"


@pytest.mark.parametrize(
    "code",
    [
        "return store.operands[0]",
        "return call.operands[1:]",
        "return store.operands[1 if is_store else at]",
        "opcode, words = store.opcode, store.operands; return words[1]",
        "pointer, is_null = store.operands[Store.POINTER], store.operands[1] == 0",
        "module.set_operand(store, 1, value)",
        "return cx.operand_type(store, 1)",
    ],
)
def test_a_number_is_found(code):
    assert bare_indices(f"class Pass:\n def run(self):\n  {code}") == [3]


@pytest.mark.parametrize(
    "code",
    [
        "return store.operands[Store.POINTER]",
        "return phi.operands[at + 1], phi.operands[-1], phi.operands[::2]",
        "pointer, value = store.operands[:2]",
        "base, indexes = chain.operands[0], chain.operands[1:]",
        "return operands[0]",
    ],
)
def test_names_pass(code):
    assert bare_indices(f"def run(operands: list[Value]):\n {code}") == []
