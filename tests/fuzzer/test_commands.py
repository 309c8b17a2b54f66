"""fuzz, replay and shrink, as a user runs them."""

import json
import re
import sys
from pathlib import Path

import pytest

import spirvane
from spirvane.fuzzer.catalog import KINDS
from support import peers
from support.commands import spirvane_command
from support.variants import UNIFORMS, fact, opcodes, subject

FACTS = json.dumps({"fact": [fact([1], [7]), fact([2], [0x3F000000])]}, indent=2)
USE_FACTS = ["--seed=1", "--passes=add-useful-constructs,constant-from-uniform-bits"]
# Interesting if it has an OpSwitch with no cases.
TEST = [sys.executable, "-S", "-c", "import sys; sys.exit(b'\\xfb\\0\\3\\0' not in open(sys.argv[1], 'rb').read())"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.frag.spv").write_bytes(subject("derivatives.frag"))


def succeed(*arguments):
    done = spirvane_command(*arguments)
    assert done.status == 0, done.errors
    return done


def fuzzed(*arguments):
    succeed("fuzz", "a.frag.spv", "-o", "v.spv", *arguments)
    return Path("v.spv").read_bytes()


def records(name="v"):
    return spirvane.load_transformations(Path(f"{name}.transformations.json").read_text())


def test_the_seed_that_is_picked_is_printed():
    done = succeed("fuzz", "a.frag.spv", "-o", "-", "--count", 20)
    assert done.output == fuzzed(f"--seed={re.fullmatch(r'seed: ([0-9]+)', done.errors.strip())[1]}", "--count", 20)


@pytest.mark.parametrize(
    "command",
    [
        ["replay", "a.frag.spv", "v.transformations.json"],
        ["spirv-fuzz", "a.frag.spv", "--replay=v.transformations.json"],
    ],
)
def test_replay_makes_the_variant_again(command):
    variant = fuzzed("--seed=2", "--count=10", "--fuzzer-pass-validation")
    assert succeed(*command, "--replay-validation", "-o", "-").output == variant
    for limit, count in ((3, 3), (-3, 7)):
        succeed(*command, f"--replay-range={limit}", "-o", "part.spv")
        assert records("part") == records()[:count]


@pytest.mark.parametrize(
    "command",
    [["shrink", "a.frag.spv", "v.transformations.json"], ["fuzz", "a.frag.spv", "--shrink=v.transformations.json"]],
)
def test_shrink_runs_a_command(command):
    fuzzed("--seed=2", "--passes=split-block,wrap-in-switch", "--count=12")
    done = succeed(*command, "-o", "small.spv", "--jobs=2", "--timeout=60", "--", *TEST)
    assert "1 of 12 transformations remain" in done.errors
    assert [record.kind for record in records("small")] == ["wrap-in-switch"]
    assert "OpSwitch" in opcodes(Path("small.spv").read_bytes())


def test_shrink_says_when_the_test_fails_at_the_start_or_is_missing():
    fuzzed("--seed=2", "--passes=split-block")
    for test, status, message in ((TEST, 1, "starting module"), (["./absent"], 2, "not found"), ([], 2, "no test")):
        done = spirvane_command("shrink", "a.frag.spv", "v.transformations.json", "-o", "small.spv", "--", *test)
        assert (done.status, message in done.errors) == (status, True)
        assert not Path("small.spv").exists()


@pytest.mark.parametrize(
    "saved",
    [FACTS, "\ufeff" + FACTS, FACTS.replace("\n", "\r\n") + "\r\n", "\n\n" + FACTS.replace("  ", "\t") + "\n\n"],
    ids=["clean", "bom", "crlf", "tabs"],
)
def test_facts_are_read_from_beside_the_input_however_they_are_saved(saved):
    expected = spirvane.fuzz(
        subject("derivatives.frag"),
        seed=1,
        passes=["add-useful-constructs", "constant-from-uniform-bits"],
        facts=json.loads(FACTS)["fact"],
    )
    assert fuzzed(*USE_FACTS) != expected.binary
    Path("a.frag.facts").write_bytes(saved.encode())
    assert fuzzed(*USE_FACTS) == expected.binary


def test_paths_need_not_be_ascii_and_records_may_be_saved_again():
    Path("ünï.spv").write_bytes(subject("derivatives.frag"))
    Path("ünï.facts").write_text(FACTS)
    succeed("fuzz", "ünï.spv", "-o", "вариант.spv", *USE_FACTS)
    saved = Path("вариант.transformations.json")
    saved.write_bytes(b"\xef\xbb\xbf" + saved.read_bytes().replace(b"\n", b"\r\n"))
    assert succeed("replay", "ünï.spv", saved, "-o", "-").output == Path("вариант.spv").read_bytes()
    assert "did not apply" in succeed("replay", "a.frag.spv", saved, "-o", "-").errors  # It has no facts.


@pytest.mark.parametrize("saved", [FACTS[:-5].encode(), b"", b"[]", b'{"facts": []}', b'{"fact": [7]}', b"[" * 100000])
def test_a_damaged_facts_file_is_named(saved):
    Path("a.frag.facts").write_bytes(saved)
    done = spirvane_command("fuzz", "a.frag.spv", "-o", "v.spv", "--seed=1")
    assert done.status == 1
    assert re.match(r"a\.frag\.facts: error: .* damaged", done.errors)
    assert not Path("v.spv").exists()


def test_a_fact_that_is_left_out_is_a_warning():
    Path("other.facts").write_text(json.dumps({"fact": [fact([0], [1], binding=5)]}))
    done = succeed("fuzz", "a.frag.spv", "-o", "v.spv", "--facts=other.facts", *USE_FACTS)
    assert "warning: left out the fact on set 0, binding 5" in done.errors


def test_facts_come_from_an_inputs_file():
    spirvane.Inputs(buffers=UNIFORMS).save("bytes.json")
    spirvane.Inputs(values={"known": {"one": 1, "seven": 7, "half_of_one": 0.5}}).save("names.json")
    spirvane.Inputs(seed=4).save("seeded.json")
    variant = fuzzed("--inputs=bytes.json", *USE_FACTS)
    assert records()[-1].kind == "constant-from-uniform-bits"
    assert fuzzed("--inputs=names.json", *USE_FACTS) == variant
    assert succeed("replay", "a.frag.spv", "v.transformations.json", "--inputs=names.json", "-o", "-").output == variant

    seeded = fuzzed("--inputs=seeded.json", *USE_FACTS)
    assert records()[-1].kind == "constant-from-uniform-bits"
    assert spirvane.equiv(subject("derivatives.frag"), seeded, seed=4, runs=1, size=(2, 2))


def test_donors_are_a_file_a_folder_or_a_list():
    Path("lent").mkdir()
    Path("lent/one.spv").write_bytes(peers.build_shader("reports/opt_licm_load.comp"))
    Path("lent/list.txt").write_bytes(b"\xef\xbb\xbf\r\none.spv\r\n")
    flags = ["--seed=1", "--passes=donate-function", "--count=1"]
    assert len({fuzzed(*flags, f"--donors={path}") for path in ("lent", "lent/one.spv", "lent/list.txt")}) == 1
    assert [record.kind for record in records()] == ["donate-function"]


def test_in_a_folder_one_bad_file_does_not_stop_the_rest():
    Path("in").mkdir()
    Path("in/bad.spv").write_bytes(subject()[:-4])
    Path("in/good.spv").write_bytes(subject("derivatives.frag"))
    done = spirvane_command("fuzz", "in", "-o", "out", "--seed=1", "--count=5")
    assert (done.status, "1 of 2 files fuzzed" in done.errors) == (1, True)
    assert sorted(path.name for path in Path("out").iterdir()) == ["good.spv", "good.transformations.json"]


def test_list_passes_names_every_kind():
    names = re.findall(r"(?m)^  (\S+)", succeed("fuzz", "--list-passes").text)
    assert sorted(names) == sorted([*KINDS, "add-useful-constructs", "replace-linear-algebra"])


def test_force_render_red_keeps_the_code_but_draws_red():
    Path("a.frag.facts").write_text(FACTS)
    red = fuzzed("--force-render-red")
    assert peers.complaint(red, "vulkan1.2") == ""
    assert "OpDPdx" in opcodes(red)
    assert spirvane.run(red, buffers=UNIFORMS, size=(2, 2)).outputs[0].reshape(-1, 4).tolist() == [[1, 0, 0, 1]] * 4
    Path("a.frag.spv").write_bytes(subject())
    assert spirvane_command("fuzz", "a.frag.spv", "-o", "v.spv", "--force-render-red").status == 1
