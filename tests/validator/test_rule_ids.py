"""The Vulkan rule ids that the validator cites, against the Vulkan registry."""

import re
from pathlib import Path

import pytest

import spirvane
from spirvane.grammar import kind
from spirvane.grammar.lookup import enumeration
from spirvane.validator.rules.built_in_table import clauses
from support import peers
from support.validator_cases import all_cases


@pytest.fixture(scope="module")
def registry():
    text = peers.need("share/vulkan/registry/validusage.json").read_text(encoding="utf-8")
    return set(re.findall(r'"vuid": "(VUID-[\w-]+-\d{5})"', text))


def test_ids_of_built_ins(registry):
    built_ins = enumeration(kind.BUILT_IN).numbers().values()
    cited = {vuid for built_in in built_ins for clause in clauses(built_in) for vuid in clause.vuids if vuid}
    assert len(cited) > 200
    assert cited - registry == set()


def test_ids_in_rules(registry, tmp_path):
    """A rule may spell only the end of an id, and add the start later."""
    files = (Path(spirvane.__file__).parent / "validator/rules").glob("*.py")
    cited = {end for file in files for end in re.findall(r'"([\w-]*\d{5})"', file.read_text(encoding="utf-8"))}
    endings = {vuid.split("-", count)[-1] for vuid in registry for count in range(4)}
    assert len(cited) > 100
    for newer in cited - endings:  # Than the registry. Then a case must have it, and spirv-val must cite it there.
        case = next(case for case in all_cases() if any(text.endswith(newer[-5:]) for _, _, text in case.expected))
        assert newer in peers.complaint(case.assemble(tmp_path)[1], case.target_env, folder=peers.NEWEST)
