"""Failures are put down to one pass, reduced and grouped by it, and campaigns steer towards the rare ones."""

import json
import os
from collections import Counter
from pathlib import Path

import pytest

import spirvane
from spirvane.campaign import sequences
from spirvane.campaign.records import Settings
from spirvane.campaign.steering import Steering, horizon
from spirvane.campaign.subjects import PREPARE, built_in_binaries, read_subject
from spirvane.campaign.trial import Trial
from support import peers
from support.commands import spirvane_command
from support.hunting import add_shader, findings, hunt
from support.system import IS_WINDOWS

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def peers_on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{peers.need('bin/spirv-opt').parent}{os.pathsep}{os.environ['PATH']}")


def test_two_bugs_in_one_pass_are_two_groups(tmp_path, peers_on_path):
    (tmp_path / "suite").mkdir()
    for number, name in enumerate(("clamp", "conversion")):
        (tmp_path / f"suite/{number}.spvasm").write_text((DOCS / f"findings/{name}.spvasm").read_text())
    assert hunt(tmp_path, "--target", "spirv-opt", "--variants", 0, "--jobs", 1).status == 1
    found = findings(tmp_path)
    assert [each["signature"] for each in found] == ["--ccp: OpConvertSToF", "--ccp: UClamp"]
    folder = tmp_path / "out" / found[0]["folder"]
    assert (folder / "reduced.spvasm").read_text().endswith("; It fails with --ccp\n")

    def recheck(*passes):
        record = json.loads((folder / "finding.json").read_text())
        (folder / "finding.json").write_text(json.dumps({**record, "passes": passes}))
        return spirvane_command("hunt", "--recheck", folder, "--target", "spirv-opt:random").text

    assert ": fixed" in recheck("--merge-blocks")
    assert "still fails" in recheck("--merge-blocks", f"-Oconfig={tmp_path}")  # Not obeyed: it runs -O.


def test_the_passes_of_a_recipe_are_read_from_the_help():
    text = "  -O\n     Fast:\n\t\tccp\n\t\tsplit=0\n     NOTE\n  -Os\n\t\tother\n  --x\n"
    assert [sequences.listed_recipe(text, flag) for flag in ("-O", "-Os", "-Oz")] == [
        ("--ccp", "--split=0"),
        ("--other",),
        ("-Oz",),
    ]


def test_all_of_our_passes_and_recipes_can_be_run():
    binary = built_in_binaries()[1]
    for passes in ([row[0] for row in sequences.OWN_PASSES[::-1]], sequences.own_recipe("-Os")):
        assert spirvane.equiv(binary, spirvane.optimize(binary, passes), runs=1)


def test_presets(tmp_path, peers_on_path):
    names = ("interpreter", "self:-Os", "self:random", "spirv-opt:-Os")
    done = hunt(tmp_path, *(word for name in names for word in ("--target", name)), "--variants", 2, "--jobs", 1)
    assert all(f"{name}: 2 passed" in done.text for name in names)


def test_our_own_target_takes_no_flag_that_names_a_file(tmp_path):
    add_shader(tmp_path / "suite")
    assert "whole numbers" in hunt(tmp_path, "--target", "self:-Oconfig=flags.txt").errors


def test_steering_follows_rare_groups_and_leaves_common_ones():
    steering = Steering([0, 1, 2])
    assert {steering.recipe(0, variant).favored for variant in range(50)} == {()}
    steering.learn(("t", "crash", "rare"), 2, ["a"])
    for kinds in (["b"], *[None] * 99):
        steering.learn(("t", "crash", "common"), 1, kinds)
    recipes = [steering.recipe(0, variant) for variant in range(1500)]
    favored = Counter(recipe.favored for recipe in recipes)
    assert favored[()] > favored["a",] > 20 * favored["b",]
    assert Counter(recipe.shader for recipe in recipes if recipe.favored == ("a",)).most_common(1)[0][0] == 2
    assert all(horizon(variant) <= horizon(variant + 1) <= max(0, variant - 32) for variant in range(5000))


def test_favored_passes_get_more_turns():
    def share(**options):
        variants = [spirvane.fuzz(built_in_binaries()[1], seed=seed, count=40, **options) for seed in range(3)]
        return sum(record.kind == "split-block" for variant in variants for record in variant.transformations)

    assert share(favored=["split-block"]) > share() + 20
    with pytest.raises(spirvane.UsageError, match="cannot go with"):
        share(favored=["split-block"], passes=["split-block"])


@pytest.mark.skipif(IS_WINDOWS, reason="the stand-in is a shell script")
@pytest.mark.parametrize(
    ("source", "verdict"), [("a = b + 1; if (b > 9) c = b / 9;", "passed"), ("(", "invalid-output")]
)
def test_what_spirv_cross_writes_goes_back_through_glslang(source, verdict, tmp_path, peers_on_path, monkeypatch):
    text = f"#version 450\nlayout(binding = 0) buffer B {{ uint a, c; }}; void main() {{ uint b = a; {source} }}"
    (tmp_path / "spirv-cross").write_text(f"#!/bin/sh\nfor last; do :; done\necho '{text}' > \"$last\"\n")
    (tmp_path / "spirv-cross").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    subject = PREPARE.run(read_subject("divide", str(add_shader(tmp_path) / "divide.spvasm"), None))
    settings = Settings(seed=len(source))  # A target is kept for its settings, with the path that it found.
    assert Trial(settings, subject).try_once("spirv-cross", subject.binary, False, ()).kind == verdict
