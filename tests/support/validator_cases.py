"""Read the validator's cases from tests/validator/. docs/validator.md describes their format."""

import re
import struct
from functools import cached_property
from pathlib import Path

import spirvane
from spirvane.formats.source import read_source
from spirvane.grammar import kind
from spirvane.grammar.lookup import enumeration
from support.fragments import arranged

FOLDER = Path(__file__).parents[1] / "validator"

_SETTINGS = ("ERROR", "ENV", "OPTIONS", "HEADER", "PEER", "STAGE", "NEEDS")
_HEADER_WORDS = {"version": 1, "bound": 3}
# What an entry point of each stage cannot do without: capabilities, then execution modes.
_STAGES = {
    "GLCompute": ("Shader", ["LocalSize 1 1 1"]),
    "Vertex": ("Shader", []),
    "Fragment": ("Shader", ["OriginUpperLeft"]),
    "Geometry": ("Geometry", ["InputPoints", "OutputPoints"]),
    "TessellationControl": ("Tessellation", []),
    "TaskEXT": ("MeshShadingEXT", ["LocalSize 1 1 1"]),
    "MeshEXT": ("MeshShadingEXT", ["LocalSize 1 1 1", "OutputPoints", "OutputVertices 4", "OutputPrimitivesEXT 2"]),
    "RayGenerationKHR": ("RayTracingKHR", []),
    "ClosestHitKHR": ("RayTracingKHR", []),
    "Kernel": ("Kernel Addresses", []),
}


class Case:
    def __init__(self, path, first, lines):
        """`lines` are by their numbers in the file, and `first` is the one that names the case."""
        self.name = f"{path.relative_to(FOLDER).as_posix()}:{first}"
        self._is_fragment = path.suffix == ".cases"
        self._code = {number: code for number, line in lines.items() if (code := line.partition(";")[0].strip())}
        self._marks = [
            (number, *mark) for number, line in lines.items() for mark in re.findall(r"; ([A-Z]+): ([^;]*)", line)
        ]
        assert all(name in _SETTINGS for _, name, _ in self._marks), f"{self.name} has an unknown setting"
        self.target_env = ["spv1.6", *self.setting("ENV")][-1]
        self.options = self._pairs("OPTIONS")
        self.expected = [
            (number if number in self._code else 0, *text.strip().partition(" ")[::2])
            for number, name, text in self._marks
            if name == "ERROR"
        ]

    def setting(self, wanted):
        return [word for _, name, text in self._marks if name == wanted for word in text.split()]

    def _pairs(self, setting):
        pairs = [word.partition("=") for word in self.setting(setting)]
        return {name: _value(value) for name, _, value in pairs}

    @cached_property
    def lines(self):
        """The whole module. A line that is from the file ends in a comment with its number there."""
        lines = [f"{code} ;{number}" for number, code in self._code.items()]
        return self._completed(lines) if self._is_fragment else lines

    def _completed(self, lines):
        stage = ["GLCompute", *self.setting("STAGE")][-1]
        capabilities, modes = _STAGES[stage]
        needs = [*capabilities.split(), *self.setting("NEEDS")]
        preamble = [line for name in needs for line in _declarations(name)]
        if not any("OpMemoryModel" in line for line in lines):
            addressing = "PhysicalStorageBuffer64" if "PhysicalStorageBufferAddresses" in needs else "Logical"
            model = "Vulkan" if "VulkanMemoryModel" in needs else "GLSL450"
            preamble.append("OpMemoryModel " + ("Physical64 OpenCL" if stage == "Kernel" else f"{addressing} {model}"))
        if any("OpEntryPoint " in line for line in lines):
            return arranged(preamble + lines, {})
        entry = f'OpEntryPoint {stage} %main "main"'
        lines = arranged([*preamble, entry, *[f"OpExecutionMode %main {mode}" for mode in modes], *lines], {})
        lists_all = spirvane.assemble("", target_env=self.target_env)[5] >= 4  # The minor version.
        listed = r"(?!Function)" if lists_all else "(?:In|Out)put"
        interface = re.findall(rf"(%\w+) = Op\w*Variable\w* %\w+ {listed}", "\n".join(lines))
        return [" ".join([entry, *interface]) if line == entry else line for line in lines]

    def assemble(self, folder):
        """The source, and its binary with any changes to the header."""
        (folder / "case.spvasm").write_text("\n".join(self.lines), encoding="utf-8")
        source = read_source(folder / "case.spvasm", self.target_env)
        binary = bytearray(source.binary)
        for name, value in self._pairs("HEADER").items():
            struct.pack_into("<I", binary, 4 * _HEADER_WORDS[name], value)
        return source, bytes(binary)

    def validate(self, folder):
        """Each diagnostic with its line in the file, or with 0 if it is about no line there."""
        source, binary = self.assemble(folder)
        found = source.locate(spirvane.validate(binary, target_env=self.target_env, **self.options))
        return [(int(self.lines[one.line - 1].partition(";")[2] or 0) if one.line else 0, one) for one in found]


def _value(text):
    if ":" in text:
        return tuple(map(int, text.split(":")))
    return int(text, 0) if text else True


def _declarations(name):
    """An extension, or a capability with the extension that brings it."""
    if name.startswith("SPV_"):
        return [f'OpExtension "{name}"']
    capabilities = enumeration(kind.CAPABILITY)
    extensions = capabilities.find(capabilities.numbers()[name]).extensions
    return [f"OpCapability {name}", *[f'OpExtension "{extension}"' for extension in extensions[-1:]]]


def _groups(path):
    """Between two `; ---`: the lines that all cases share, and then those of each case."""
    groups = [[{}]]
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if line.startswith("; ---") and number > 1:
            groups.append([{}])
        if line.startswith("- "):
            groups[-1].append({})
        is_own = line.startswith(("- ", "  ")) and len(groups[-1]) > 1
        groups[-1][-1 if is_own else 0][number] = line.removeprefix("- ")
    return groups


def all_cases():
    return [
        Case(path, min(own or shared), dict(sorted((shared | own).items())))
        for path in sorted([*FOLDER.rglob("*.spvasm"), *FOLDER.rglob("*.cases")])
        for shared, *variations in _groups(path)
        for own in variations or [{}]
    ]
