"""What users can rely on. public.txt may gain lines, but one that changes or goes is a break.

`python tests/test_public.py` prints the lines that it lacks.
"""

import argparse
import dataclasses
import inspect
from pathlib import Path
from unittest import mock

import spirvane
from spirvane.cli.main import COMMANDS, main
from spirvane.optimizer.table import PASS_OF_FLAG

PINNED = set(Path(__file__).with_name("public.txt").read_text().splitlines())
# Compiled classes cannot be inspected, so these members are looked up on examples.
MEMBERS = {
    "Module": "find_all instructions functions definition users type_of constants create insert_before insert_after "
    "set_operand rewrite replace_uses erase",
    "Variant": "binary transformations may_change_rounding warnings",
    "Transformation": "kind fields",
    "Diagnostic": "code message vuid offset line column excerpt source notes render",
    "InvalidModule": "diagnostics",
    "Unsupported": "feature place advice",
}


def api_lines():
    for name in spirvane.__all__:
        thing = getattr(spirvane, name)
        yield name
        if inspect.isfunction(thing):
            for index, each in enumerate(inspect.signature(thing).parameters.values()):
                place = index if each.kind is each.POSITIONAL_OR_KEYWORD else "*"
                yield f"{name}({place}: {each.replace(annotation=each.empty)})"
        elif dataclasses.is_dataclass(thing):
            yield from (f"{name}.{field.name}" for field in dataclasses.fields(thing))
        else:
            yield from (f"{name}.{field}" for field in getattr(thing, "_fields", ()))


def flag_lines():
    for command in COMMANDS:
        with mock.patch.object(argparse.ArgumentParser, "print_help", autospec=True) as shown:
            main([command, "--help"])
        for action in shown.call_args.args[0]._actions:
            for flag in action.option_strings:
                yield f"spirvane {command} {flag}{'' if action.nargs == 0 else ' VALUE'}"
    yield from (f"spirvane opt {flag}" for flag in PASS_OF_FLAG)


def test_nothing_public_has_changed_or_gone():
    assert sorted(PINNED - {*api_lines(), *flag_lines()}) == []


def test_all_that_is_public_is_pinned():
    assert sorted({*api_lines(), *flag_lines()} - PINNED) == []


def test_documented_members():
    module = spirvane.load(Path(__file__).parents[1] / "examples/blur.spvasm")
    variant = spirvane.fuzz(spirvane.dump(module), seed=0, count=1)
    examples = [module, variant, variant.transformations[0], spirvane.validate(b"")[0]]
    examples += [spirvane.InvalidModule([]), spirvane.Unsupported("")]
    for example, (name, members) in zip(examples, MEMBERS.items(), strict=True):
        assert isinstance(example, getattr(spirvane, name))
        assert [member for member in members.split() if not hasattr(example, member)] == []


if __name__ == "__main__":
    print(*sorted({*api_lines(), *flag_lines()} - PINNED), sep="\n")
