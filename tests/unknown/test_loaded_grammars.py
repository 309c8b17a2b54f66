"""--grammar. A grammar holds for the rest of its process, so these have numbers of their own."""

import json
import os
import subprocess
import sys

import pytest

import spirvane
from support import peers
from support.commands import spirvane_command
from support.running import compute_assembly

RESULT = [{"kind": "IdResultType"}, {"kind": "IdResult"}]
CORE = {
    "instructions": [
        {"opname": "OpBlendXYZ", "class": "Arithmetic", "opcode": 61000, "capabilities": ["BlendXYZ"],
         "operands": [*RESULT, {"kind": "IdRef"}, {"kind": "BlendModeXYZ"}, {"kind": "LiteralInteger"}]},
        {"opname": "OpNot", "aliases": ["OpInvertXYZ"], "opcode": 200, "operands": [*RESULT, {"kind": "IdRef"}]},
    ],
    "operand_kinds": [
        {"category": "ValueEnum", "kind": "Capability", "enumerants": [{"enumerant": "BlendXYZ", "value": 61000}]},
        {"category": "BitEnum", "kind": "BlendModeXYZ", "enumerants": [{"enumerant": "Soft", "value": "0x1"}]},
    ],
}  # fmt: skip
SET = {"instructions": [{"opname": "Mix", "opcode": 1, "operands": [{"kind": "IdRef"}]}]}
BLENDS = "OpUnknown(61000, 6) %u32 %x %c3 1 2 %y = OpExtInst %u32 %set !1 %c2"
PREAMBLE = 'OpCapability !61000 %set = OpExtInstImport "XYZ.Blend.100"'


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "spirv.core.grammar.json").write_text("\ufeff" + json.dumps(CORE), encoding="utf-8")
    (tmp_path / "extinst.xyz.blend.grammar.json").write_text(json.dumps(SET))
    return tmp_path


def test_what_is_loaded_has_names_and_ids_but_no_rules(folder):
    binary = compute_assembly(BLENDS, preamble=PREAMBLE)
    text = spirvane_command("dis", "--grammar", folder, data=binary).text
    assert "OpCapability BlendXYZ" in text and "= OpBlendXYZ %uint %uint_3 Soft 2" in text and "Mix %uint_2" in text
    assert spirvane.assemble(text, target_env=None) == binary
    assert spirvane.assemble("%a = OpInvertXYZ %b %c") == spirvane.assemble("%a = OpNot %b %c")
    found = spirvane.validate(binary)
    assert len(found) == 4 and all("only from a loaded grammar" in each.message for each in found)
    # The results are unused, but a class such as Arithmetic does not prove that nothing else happens.
    text = spirvane.disassemble(spirvane.optimize(binary, ["-O", "--canonicalize-ids"], warn=id))
    assert "= OpBlendXYZ %uint %uint_3 Soft 2" in text and "%uint_1 " not in text


def test_the_variable_reaches_launchers_and_workers(folder):
    for name in "ab":
        (folder / f"{name}.spv").write_bytes(compute_assembly(BLENDS, preamble=PREAMBLE))
    code = "import multiprocessing, spirvane.cli.main as m; multiprocessing.set_start_method('spawn'); m.main()"
    command = [sys.executable, "-c", code, "spirv-val", "--jobs", "2", folder]
    done = subprocess.run(command, env=os.environ | {"SPIRVANE_GRAMMAR": str(folder)}, capture_output=True, check=False)
    assert done.stderr.count(b"opcode OpBlendXYZ is known only") == 2


def test_the_grammar_that_is_built_in_adds_nothing():
    spirvane.load_grammar(peers.need("include/spirv/unified1"))
    assert spirvane.validate(compute_assembly("")) == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "cannot be read as JSON"),
        ("[]", "expected an object"),
        ('{"instructions": [{"opcode": 62000}]}', "lacks the key 'opname'"),
        ('{"instructions": [5]}', "wrong type"),
        ('{"instructions": [{"opname": "OpX", "opcode": 70000}]}', "OpX must fit in 16 bits"),
        ('{"instructions": [{"opname": "Op|X", "opcode": 62000}]}', "a name must be made of"),
        ('{"instructions": [{"opname": "OpX", "opcode": 62000, "operands": [{"kind": "Odd"}]}]}', "called 'Odd'"),
    ],
)
def test_a_bad_grammar_is_named_with_the_cause(tmp_path, content, cause):
    (tmp_path / "spirv.core.grammar.json").write_text(content)
    done = spirvane_command("opt", "--grammar", tmp_path, "-o", "-")
    assert done.status == 2 and "spirv.core.grammar.json: " in done.errors and cause in done.errors


def test_a_folder_without_grammars(tmp_path):
    for path, cause in [(tmp_path, "has no spirv.core.grammar.json"), (tmp_path / "absent", "cannot be read")]:
        with pytest.raises(spirvane.UsageError, match=cause):
            spirvane.load_grammar(path)
