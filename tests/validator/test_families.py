import pkgutil
from importlib import import_module

import pytest

from spirvane.grammar import tables
from spirvane.grammar.lookup import opcode_info
from spirvane.validator import rules
from spirvane.validator.families import FAMILIES, OnDemand

ON_DEMAND = {family.name: family for family in FAMILIES if isinstance(family, OnDemand)}


@pytest.mark.parametrize("name", ON_DEMAND)
def test_a_family_is_imported_for_every_rule_that_it_has(name):
    family = ON_DEMAND[name]
    covered = [opcode_info(opcode) for opcode in tables.INSTRUCTIONS if family.rules().for_opcode(opcode)]
    assert covered
    assert [info.name for info in covered if not family.may_cover(info)] == []
    assert family.rules().module_rules == []


def test_every_family_is_listed():
    for found in pkgutil.iter_modules(rules.__path__):
        register = getattr(import_module(f"{rules.__name__}.{found.name}"), "register", None)
        assert register is None or register in FAMILIES or found.name in ON_DEMAND, found.name
