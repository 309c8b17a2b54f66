"""Turn Khronos's JSON grammars into rows of text: for tables.py, and for a grammar that is loaded at run time.

The script that writes the tables imports this, so it imports none of them.
"""

from __future__ import annotations

import re
from typing import Any

Json = dict[str, Any]

# Import name (a prefix, if it ends with a dot) -> grammar file, and the class of its numbers.
EXTENDED_SETS = {
    "GLSL.std.450": ("glsl.std.450", "Glsl"),
    "OpenCL.std": ("opencl.std.100", "OpenCl"),
    "DebugInfo": ("debuginfo", "LegacyDebugInfo"),
    "OpenCL.DebugInfo.100": ("opencl.debuginfo.100", "OpenClDebugInfo"),
    "NonSemantic.Shader.DebugInfo.": ("nonsemantic.shader.debuginfo", "ShaderDebugInfo"),
    "NonSemantic.ClspvReflection.": ("nonsemantic.clspvreflection", "ClspvReflection"),
    "NonSemantic.VkspReflection.": ("nonsemantic.vkspreflection", "VkspReflection"),
    "NonSemantic.Graph.DebugInfo.": ("nonsemantic.graph.debuginfo", "GraphDebugInfo"),
    "NonSemantic.DebugBreak": ("nonsemantic.debugbreak", "DebugBreak"),
    "NonSemantic.DebugPrintf": ("nonsemantic.debugprintf", "DebugPrintf"),
    "SPV_AMD_gcn_shader": ("spv-amd-gcn-shader", "AmdGcnShader"),
    "SPV_AMD_shader_ballot": ("spv-amd-shader-ballot", "AmdShaderBallot"),
    "SPV_AMD_shader_explicit_vertex_parameter": (
        "spv-amd-shader-explicit-vertex-parameter",
        "AmdExplicitVertexParameter",
    ),
    "SPV_AMD_shader_trinary_minmax": ("spv-amd-shader-trinary-minmax", "AmdTrinaryMinMax"),
    "TOSA.001000.1": ("tosa.001000.1", "Tosa"),
    "Arm.MotionEngine.100": ("arm.motion-engine.100", "ArmMotionEngine"),
    "Arm.ExperimentalMLOperations.": ("arm.experimental-ml-operations", "ArmExperimentalMl"),
}
ID_KINDS = ["IdRef", "IdScope", "IdMemorySemantics"]
BASIC_KINDS = [
    *ID_KINDS, "LiteralInteger", "LiteralString", "LiteralFloat", "LiteralContextDependentNumber",
    "LiteralExtInstInteger", "LiteralSpecConstantOpInteger", "Continuation", "Unknown",
]  # fmt: skip
_PAIRS = {
    "PairLiteralIntegerIdRef": ["LiteralContextDependentNumber", "IdRef"],  # A case is as wide as its selector.
    "PairIdRefLiteralInteger": ["IdRef", "LiteralInteger"],
    "PairIdRefIdRef": ["IdRef", "IdRef"],
}
_RESULTS = {"IdResultType": "t", "IdResult": "r"}
_BEFORE_EXTENDED: list[Json] = [
    {"kind": "IdResultType"},
    {"kind": "IdResult"},
    {"kind": "IdRef", "name": "Set"},
    {"kind": "LiteralExtInstInteger", "name": "Instruction"},
]


def operand_name(operand: Json) -> str:
    name = re.split(r"[,\n;|]", operand.get("name", ""))[0]
    return re.sub(r"<<[^>]*>>|['\"~]", "", name).strip() or operand["kind"]


def value_of(enumerant: Json) -> int:
    return int(str(enumerant["value"]), 0)


def _allow_later_operands(grammar: Json) -> None:
    """A later version of a non-semantic set may give an instruction more operands, which are always ids."""
    for instruction in grammar["instructions"]:
        operands = instruction.setdefault("operands", [])
        if not any(operand.get("quantifier") == "*" for operand in operands):
            operands.append({"kind": "IdRef", "quantifier": "*", "name": "Later"})


def _names(entry: Json, key: str) -> str:
    names = [entry[key], *entry.get("aliases", [])]
    if not all(isinstance(name, str) and re.fullmatch(r"[\w.]+", name, re.ASCII) for name in names):
        raise ValueError(f"a name must be made of letters, digits and _, found {names!r:.80}")
    return " ".join(names)


class Rows:
    def __init__(self, core: Json, sets: dict[str, Json], kinds: list[str], capabilities: dict[str, int]) -> None:
        """`sets` are by import name. `kinds` and `capabilities` are those that already have their numbers."""
        self.core = core
        self.sets = sets
        declared = core.get("operand_kinds", [])
        self.enumerations = {kind["kind"]: kind for kind in declared if "enumerants" in kind}
        for name, grammar in sets.items():
            self._adopt_enumerations(EXTENDED_SETS[name][1] if name in EXTENDED_SETS else name, grammar)
            if name.startswith("NonSemantic."):
                _allow_later_operands(grammar)
        self.kinds = list(dict.fromkeys([*kinds, *self.enumerations]))
        self._others = {kind["kind"]: kind["category"] for kind in declared if kind["kind"] not in self.kinds}
        self._capabilities = capabilities | {
            name: value_of(enumerant)
            for enumerant in self.enumerations.get("Capability", {}).get("enumerants", [])
            for name in _names(enumerant, "enumerant").split()
        }

    def instructions(self, grammar: Json) -> dict[int, str]:
        """Of the core grammar, or of one of the sets."""
        leading = [] if grammar is self.core else _BEFORE_EXTENDED
        return {int(one["opcode"]): self._instruction(one, leading) for one in grammar.get("instructions", [])}

    def enumerants(self, kind: Json) -> dict[int, str]:
        return {
            value_of(one): f"{_names(one, 'enumerant')}|{self._operands(one.get('parameters', []))}|{self._needs(one)}"
            for one in kind["enumerants"]
        }

    def _adopt_enumerations(self, owner: str, grammar: Json) -> None:
        """Extended sets reuse one another's kind names, so each gets its set's name in front."""
        own = {kind["kind"]: kind for kind in grammar.get("operand_kinds", [])}
        for instruction in grammar["instructions"]:
            for operand in instruction.get("operands", []):
                if operand["kind"] in own:
                    renamed = owner + operand["kind"].removeprefix("Debug").removeprefix("Info")
                    self.enumerations[renamed] = own[operand["kind"]]
                    operand["kind"] = renamed

    def _instruction(self, instruction: Json, leading: list[Json]) -> str:
        operands = leading + instruction.get("operands", [])
        results = "".join(_RESULTS.get(operand["kind"], "") for operand in operands)
        operands = operands[len(results) :]
        if results not in ("", "r", "tr") or any(operand["kind"] in _RESULTS for operand in operands):
            raise ValueError(f"the result of {instruction['opname']} must come first, or after its type")
        if not leading and any(operand["kind"] == "LiteralExtInstInteger" for operand in operands):
            operands = operands[:-1]  # The extended instruction says what follows.
        fields = [_names(instruction, "opname"), instruction.get("class", ""), results, self._operands(operands)]
        return "|".join([*fields, self._needs(instruction)])

    def _operands(self, operands: list[Json]) -> str:
        spelled = []
        for operand in operands:
            kind, quantifier = operand["kind"], operand.get("quantifier", "")
            if quantifier not in ("", "?", "*"):
                raise ValueError(f"a quantifier must be ? or *, found {quantifier!r:.40}")
            if kind in self._others and kind not in _PAIRS:
                # Nothing says how long a new kind of literal is, and so where the operands after it are.
                kind, quantifier = ("IdRef", quantifier) if self._others[kind] == "Id" else ("Unknown", "*")
            if kind not in self.kinds and kind not in _PAIRS:
                raise ValueError(f"no operand kind is called {kind!r:.60}")
            numbers = "+".join(str(self.kinds.index(half)) for half in _PAIRS.get(kind, [kind]))
            spelled.append(f"{numbers}:{quantifier}:{operand_name(operand)}")
        return ";".join(spelled)

    def _needs(self, entry: Json) -> str:
        if missing := [name for name in entry.get("capabilities", []) if name not in self._capabilities]:
            raise ValueError(f"no capability is called {missing[0]!r:.60}")
        needed = dict.fromkeys(self._capabilities[name] for name in entry.get("capabilities", []))
        versions = entry.get("version", "1.0").replace("None", ""), entry.get("lastVersion", "")
        return "|".join([*versions, " ".join(map(str, needed)), " ".join(entry.get("extensions", []))])
