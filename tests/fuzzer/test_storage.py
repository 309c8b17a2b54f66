"""The transformations file."""

import hashlib
import json
from pathlib import Path

import pytest

import spirvane
from spirvane.fuzzer.catalog import KINDS
from support.variants import UNIFORMS

SAMPLES = Path(__file__).with_name("samples")
# Of the variants that the samples made when they were written. They must never change.
DIGESTS = {
    "everything.comp": "a997602f63e84f10",
    "derivatives.frag": "175b90acb112821e",
    "subgroups.comp": "89ab6812412e139d",
}


def document(**changes):
    return json.dumps({"format": "spirvane-transformations", "version": 1, "transformations": [], **changes})


@pytest.mark.parametrize("name", DIGESTS)
def test_a_file_of_version_1_replays_to_the_same_bytes(name):
    text = (SAMPLES / f"{name}.transformations.json").read_text()
    records = spirvane.load_transformations(text)
    variant = spirvane.replay((SAMPLES / f"{name}.spv").read_bytes(), records, uniforms=UNIFORMS)
    assert spirvane.dump_transformations(variant.transformations) == text
    assert hashlib.sha256(variant.binary).hexdigest()[:16] == DIGESTS[name]


def test_every_kind_keeps_its_name():
    """Stored files hold these names, and most come from the name of a function. Add lines, but change none."""
    assert sorted(KINDS) == (SAMPLES / "kinds.txt").read_text().split()


def test_the_samples_hold_most_kinds():
    texts = [path.read_text() for path in SAMPLES.glob("*.json")]
    kinds = {record.kind for text in texts for record in spirvane.load_transformations(text)}
    assert len(kinds & set(KINDS)) >= 180


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "cannot be read as JSON"),
        (document()[:-3], "cannot be read as JSON"),
        ("[" * 100000, "cannot be read as JSON"),
        ('{"transformation": [{"splitBlock": {}}]}', "not a transformations file of spirvane"),
        (document(version=2), "has version 2, but this spirvane reads up to 1"),
        (document(version="1"), "damaged"),
        (document(transformations={}), "damaged"),
        (document(transformations=[{"place": "%5"}]), 'an object with a "kind"'),
        (document(transformations=[{"kind": "split-block", "place": [[1]]}]), "'place' must hold integers or strings"),
    ],
    ids=range(9),
)
def test_a_damaged_or_newer_file_is_an_error(text, message):
    with pytest.raises(spirvane.SpirvError, match=message):
        spirvane.load_transformations(text)


def test_a_kind_that_is_not_known_is_an_error():
    records = spirvane.load_transformations(document(transformations=[{"kind": "fold-space"}]))
    with pytest.raises(spirvane.SpirvError, match="no transformation is called 'fold-space'"):
        spirvane.replay((SAMPLES / "derivatives.frag.spv").read_bytes(), records)
