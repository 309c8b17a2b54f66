"""Write the generated modules of spirvane.grammar from Khronos's JSON grammars.

    python scripts/generate_grammar.py GRAMMAR_FOLDER [--check]

GRAMMAR_FOLDER is include/spirv/unified1 of SPIRV-Headers. With --check nothing is written, and the
exit status says whether the committed modules are current.

grammar_additions.json is merged in. Delete it once SPIRV-Headers has all that it holds.

operands.py gets only the classes that the source imports from it, so run this after changing such an import.
"""

import argparse
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "src"))
from spirvane.grammar.rows import BASIC_KINDS, EXTENDED_SETS, ID_KINDS, Json, Rows, operand_name, value_of

TARGET = Path(__file__).resolve().parent.parent / "src/spirvane/grammar"
ADDITIONS = Path(__file__).with_name("grammar_additions.json")

# What goes in front of an extended instruction's name in operands.py, where that is not the class of its numbers.
OPERAND_PREFIXES = {
    "ShaderDebugInfo": "",
    "OpenClDebugInfo": "OpenCl",
    "LegacyDebugInfo": "Legacy",
    "ClspvReflection": "Clspv",
    "GraphDebugInfo": "Graph",
}
OPERANDS_IMPORT = re.compile(r"^ *from spirvane\.grammar\.operands import (\([^)]*\)|.*)", re.MULTILINE)
LONG_LITERALS = ("LiteralString", "LiteralContextDependentNumber")
# The grammars name some operands that repeat after the first of them.
PLURALS = {
    "Argument 0": "Arguments",
    "Member 0 type": "Member Types",
    "Operand 1": "Operands",
    "Parameter 0 Type": "Parameter Types",
    "Target": "Targets",
}
WORDS_KEPT_WHOLE = {
    "NaN": "Nan", "OpenCL": "Opencl", "OpenCl": "Opencl", "DPd": "Dpd", "NDrange": "NdRange",
    "sRGBA": "Srgba", "sRGB": "Srgb", "sBGRA": "Sbgra",
}  # fmt: skip


def constant_name(name: str, owner: str = "") -> str:
    """FAdd becomes F_ADD. A name that starts with a digit gets its owner in front: DIM_2D."""
    if name[0].isdigit():
        return f"{constant_name(owner)}_{name.upper()}"
    for word, replacement in WORDS_KEPT_WHOLE.items():
        name = name.replace(word, replacement)
    boundary = r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z])|(?<=[0-9])(?=[A-Z]{2})|(?<=[a-z])(?=\d+Bit|\dD)"
    return re.sub(boundary, "_", name).replace(".", "_").upper()


def imported_operand_classes() -> list[str]:
    """The names that the source imports from operands.py. Defining every class would slow each start."""
    names: set[str] = set()
    for path in TARGET.parent.rglob("*.py"):
        for imported in OPERANDS_IMPORT.findall(path.read_text(encoding="utf-8")):
            names.update(re.findall(r"\w+", imported))
    return sorted(names)


def merge(entries: list[Json], additions: list[Json], key: str) -> None:
    """Add entries in the order of their numbers, or update those that are there."""
    by_number = {int(str(entry[key]), 0): entry for entry in entries}
    for addition in additions:
        by_number.setdefault(int(str(addition[key]), 0), {}).update(addition)
    entries[:] = [by_number[number] for number in sorted(by_number)]


def add_to_core(core: Json, additions: Json) -> None:
    merge(core["instructions"], additions.get("instructions", []), "opcode")
    kinds = {kind["kind"]: kind for kind in core["operand_kinds"]}
    for kind in additions.get("operand_kinds", []):
        if kind["kind"] in kinds:
            merge(kinds[kind["kind"]]["enumerants"], kind["enumerants"], "value")
        else:
            core["operand_kinds"].append(kind)


class Generator(Rows):
    def __init__(self, folder: Path) -> None:
        core = json.loads((folder / "spirv.core.grammar.json").read_bytes())
        additions = json.loads(ADDITIONS.read_bytes()) if ADDITIONS.exists() else {}
        add_to_core(core, additions)
        added_sets = additions.get("extended_sets", {})
        sets = {
            name: added_sets.get(file) or json.loads((folder / f"extinst.{file}.grammar.json").read_bytes())
            for name, (file, _) in EXTENDED_SETS.items()
        }
        tools = [
            row.attrib for row in ElementTree.parse(folder.parent / "spir-v.xml").iterfind("ids[@type='vendor']/id")
        ]
        self.tools = {int(row["value"]): f"{row['vendor']} {row.get('tool', '')}".strip() for row in tools}
        self.tools |= {int(number): name for number, name in additions.get("generators", {}).items()}
        super().__init__(core, sets, BASIC_KINDS, {})

    def header(self, purpose: str) -> Iterator[str]:
        yield f'"""{purpose}"""\n'
        yield "# Written by scripts/generate_grammar.py from the grammars of SPIRV-Headers. Do not edit."
        yield "# Their copyright and licence are in the NOTICE file."
        yield from (f"# {line}".rstrip() for line in self.core["copyright"])
        yield "\nfrom typing import Final\n"

    def op_module(self) -> Iterator[str]:
        yield from self.header("Opcodes.")
        for instruction in self.core["instructions"]:
            yield f"{constant_name(instruction['opname'][2:])}: Final = {instruction['opcode']}"

    def kind_module(self) -> Iterator[str]:
        yield from self.header(
            "Operand kinds. CONTINUATION marks the later words of a long literal, and UNKNOWN those that may be ids."
        )
        yield from (f"{constant_name(name)}: Final = {number}" for number, name in enumerate(self.kinds))
        yield f"\nLAST_ID: Final = {len(ID_KINDS) - 1}"
        yield f"FIRST_ENUMERATION: Final = {len(BASIC_KINDS)}"

    def classes(self, purpose: str, classes: dict[str, list[tuple[str, int]]]) -> Iterator[str]:
        yield from self.header(purpose)
        for owner, members in classes.items():
            constants = {constant_name(name, owner): value for name, value in members}
            assert len(constants) == len(members), f"two members of {owner} share a name"
            yield f"\nclass {owner}:"
            yield from (f"    {name}: Final = {value}" for name, value in constants.items())
            yield ""

    def enums_module(self) -> Iterator[str]:
        classes = {
            name: [(enumerant["enumerant"], value_of(enumerant)) for enumerant in kind["enumerants"]]
            for name, kind in self.enumerations.items()
        }
        return self.classes("Enumerants, as plain integers that mypyc can inline.", classes)

    def extended_module(self) -> Iterator[str]:
        classes = {
            EXTENDED_SETS[name][1]: [(row["opname"], row["opcode"]) for row in grammar["instructions"]]
            for name, grammar in self.sets.items()
        }
        return self.classes("Instruction numbers of the extended instruction sets.", classes)

    def operand_lists(self) -> dict[str, list[Json]]:
        """By class name. A core instruction keeps its Op where the source has another use for the bare name."""
        lists = {row["opname"]: row.get("operands", []) for row in self.core["instructions"]}
        leading = lists["OpExtInst"][:-1]
        lists |= {name.removeprefix("Op"): operands for name, operands in lists.items()}
        for name, grammar in self.sets.items():
            owner = EXTENDED_SETS[name][1]
            for row in grammar["instructions"]:
                words = "".join(word[0].upper() + word[1:] for word in row["opname"].split("_"))
                lists[OPERAND_PREFIXES.get(owner, owner) + words] = leading + row.get("operands", [])
        return lists

    def positions(self, operands: list[Json]) -> list[tuple[str, int]]:
        """Each operand's index, up to the first whose length varies. What an enumerant brings is PARAMETERS."""
        names = []
        for operand in operands:
            name, repeats = operand_name(operand), operand.get("quantifier") == "*"
            if operand["kind"] in ("IdResultType", "IdResult") or name == "Later":
                continue
            names.append(re.sub(r"\W+", "_", PLURALS.get(name, name) if repeats else name).strip("_"))
            if any("parameters" in row for row in self.enumerations.get(operand["kind"], {}).get("enumerants", [])):
                names.append("Parameters")
                break
            if operand["kind"] == "LiteralSpecConstantOpInteger":
                names.append("Operands")
            if repeats or operand["kind"] in LONG_LITERALS:
                break
        return [(name, index) for index, name in enumerate(names)]

    def operands_module(self) -> Iterator[str]:
        lists = self.operand_lists()
        wanted = imported_operand_classes()
        if unknown := [name for name in wanted if name not in lists]:
            sys.exit(f"the source imports operands of {', '.join(unknown)}, but the grammars have no such instruction")
        classes = {name: self.positions(lists[name]) for name in wanted}
        return self.classes("Indices into `Instruction.operands`. Operands that repeat start at theirs.", classes)

    def tables_module(self) -> Iterator[str]:
        def rows(entries: dict[int, str], indent: str) -> Iterator[str]:
            return (f"{indent}{number}: {json.dumps(row)}," for number, row in entries.items())

        core = self.core
        yield from self.header("The grammar as rows of text, which lookup.py decodes on demand.")
        yield f'REVISION: Final = "{core["major_version"]}.{core["minor_version"]} revision {core["revision"]}"'
        yield f"MAGIC: Final = {core['magic_number']}"
        yield "\n# names | class | t(ype) r(esult) | operands | first and last version | capabilities | extensions"
        yield "# An operand is kind[+kind]:quantifier:name."
        yield "INSTRUCTIONS: Final[dict[int, str]] = {"
        yield from rows(self.instructions(core), "    ")
        yield "}\n\n# Kind -> name, whether it is a mask, and rows of: names | parameters | requirements as above."
        yield "ENUMERATIONS: Final[dict[int, tuple[str, bool, dict[int, str]]]] = {"
        for name, kind in self.enumerations.items():
            yield f'    {self.kinds.index(name)}: ("{name}", {kind["category"] == "BitEnum"}, {{'
            yield from rows(self.enumerants(kind), "        ")
            yield "    }),"
        yield "}\n\n# Import name, or its prefix if it ends with a dot -> rows as in INSTRUCTIONS."
        yield "EXTENDED_SETS: Final[dict[str, dict[int, str]]] = {"
        for name, grammar in self.sets.items():
            yield f'    "{name}": {{'
            yield from rows(self.instructions(grammar), "        ")
            yield "    },"
        yield "}\n\n# The tools that a header can name as its generator."
        yield "GENERATORS: Final[dict[int, str]] = {"
        yield from rows(self.tools, "    ")
        yield "}"

    def modules(self) -> dict[str, str]:
        writers = {
            "op.py": self.op_module,
            "kind.py": self.kind_module,
            "enums.py": self.enums_module,
            "extended.py": self.extended_module,
            "operands.py": self.operands_module,
            "tables.py": self.tables_module,
        }
        return {name: "\n".join(write()).rstrip() + "\n" for name, write in writers.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--check", action="store_true")
    options = parser.parse_args()
    stale = []
    for name, text in Generator(options.folder).modules().items():
        if not options.check:
            (TARGET / name).write_text(text, encoding="utf-8")
        elif (TARGET / name).read_text(encoding="utf-8") != text:
            stale.append(name)
    if stale:
        print(f"out of date: {', '.join(stale)}", file=sys.stderr)
    return 1 if stale else 0


if __name__ == "__main__":
    sys.exit(main())
