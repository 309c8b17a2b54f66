"""No command loses a file, reads its own outputs, or passes over an input in silence."""

import os
from pathlib import Path

import pytest

import spirvane
from support.folders import OTHER, SHADER, TEXT, command, files, put
from support.system import link, needs_named_pipes

FUZZ = "fuzz --seed 1 --count 5"
CLASHES = [
    "replay a.spv v.transformations.json --replay-range 2 -o v.spv",
    "replay a.spv v.transformations.json -o v.transformations.json",
    "shrink a.spv v.transformations.json -o v.spv -- true",
    "reduce a.spv -o test.sh -- sh test.sh",
    f"{FUZZ} a.spv --inputs w.transformations.json -o w.spv",
    f"{FUZZ} a.spv -o w.spv",
    f"{FUZZ} a.spv --donors b.spv -o b.spv",
    f"{FUZZ} a.spv --donors d -o d/a.spv",
    f"{FUZZ} a.spv -o a.facts",
    f"{FUZZ} a.spv --inputs inputs.json -o data.bin",
    f"{FUZZ} d -o d",
    "opt -Oconfig=flags a.spv -o flags",
    "opt -Oconfig=flags a.spv -o soft",
    "opt -Oconfig=flags a.spv -o hard",
    "opt -O a.spv b.spv -o .",
    "opt -O d -o d/old",
    "opt -O d -o linked",
    "opt -O a.spv b.spv -o astray",
    "dis d -o d",
    "dis d/mine.spvasm -o d",
    "as out.spv",
    "wgsl a.spv --bindings a.spv",
    "wgsl a.spv -o x --bindings ./x",
    "wgsl a.spv --binding-map map.json -o map.json",
    "run a.spv --inputs inputs.json -o inputs.json",
    "run a.spv --inputs inputs.json --save-inputs data.bin",
    "run a.spv --set data=data.bin -o data.bin",
    "run a.spv --inputs inputs.json -o x.json --save-inputs x.json",
    "run a.spv --inputs inputs.json --save-inputs a.spv",
    "run a.spv --inputs inputs.json -o new/",
    "equiv a.spv b.spv -o b.spv",
    "diff a.spv b.spv -o b.spv",
    "link a.spv",
    "link d -o d/a.spv",
]


@pytest.mark.parametrize("line", CLASHES)
def test_a_clash_is_refused_before_anything_is_written(line):
    assert command(f"{FUZZ} a.spv -o v.spv").status == 0
    texts = {"flags": "-O", "a.facts": "{}", "test.sh": "true", "map.json": '{"bindings": []}', "data.bin": "8 bytes!"}
    texts |= {"inputs.json": '{"buffers": {"0.0": "data.bin"}}', "w.transformations.json": '{"seed": 0}'}
    for name, content in (
        texts | {"d/a.spv": SHADER, "d/old/a.spv": OTHER, "d/mine.spvasm": TEXT, "out.spv": TEXT}
    ).items():
        put(name, content)
    os.mkdir("astray")
    for name, target in (("soft", "flags"), ("linked", "d/old"), ("astray/a.spv", "../flags")):
        if line.endswith(name.partition("/")[0]):
            link(target, name)
    os.link("flags", "hard")
    before, done = files(), command(line)
    assert (done.status, files()) == (2, before), done.errors


@pytest.mark.parametrize("line", ["opt --strip-debug", "dis", FUZZ, "link", "reduce --step-limit 9"])
def test_a_named_output_may_be_the_input(line):
    assert command(f"{line} a.spv -o a.spv" + " -- true" * ("reduce" in line)).status == 0
    assert Path("a.spv").read_bytes() != SHADER


def test_a_folder_is_optimized_in_place():
    put("d/inner/a.spv")
    assert command("opt --strip-debug d -o d").status == 0
    assert files("d") == {"d/inner/a.spv": spirvane.optimize(SHADER, ["--strip-debug"])}


def test_a_variant_can_be_made_again_in_the_same_place():
    assert [command(f"{FUZZ} a.spv -o v.spv").status for _ in range(2)] == [0, 0]
    before = files()
    os.unlink("v.spv")
    assert command("replay a.spv v.transformations.json -o v.spv").status == 0
    assert files() == before


def test_outputs_among_the_inputs_are_renewed_and_not_read_back():
    for binary in (SHADER, OTHER):
        put("d/a.spv", binary)
        assert command("opt -O d -o d/out").status == 0
        assert list(Path("d/out").rglob("*.spv")) == [Path("d/out/a.spv")]
        assert Path("d/out/a.spv").read_bytes() == spirvane.optimize(binary)


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("dis a.spv", "a.spvasm"),
        ("dis -", "stdin.spvasm"),
        ("reflect a.spv", "a.txt"),
        ("link a.spv", "out.spv"),
        ("diff a.spv b.spv", "b.diff"),
        ("equiv a.spv b.spv", "difference.inputs.json"),
        ("reduce a.spv true --step-limit 1", "a.spv"),
        ("replay a.spv v.transformations.json", "a.spv"),
        ("shrink a.spv v.transformations.json true", "a.transformations.json"),
    ],
)
def test_a_final_slash_means_a_folder(line, name):
    command(f"{FUZZ} a.spv -o v.spv")
    command(f"{line} -o new/", data=SHADER)
    assert Path("new", name).is_file()


def test_a_link_is_written_through():
    link("b.spv", "link")
    assert command("as a.spv -o link").status == 0
    assert Path("link").is_symlink() and Path("b.spv").read_bytes() == SHADER


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="descriptors have no names here")
def test_a_descriptor_is_added_to_and_gets_no_side_file():
    with open(put("log", "before"), "ab") as log:
        link(f"/dev/fd/{log.fileno()}", "v.spv")
        assert command(f"{FUZZ} a.spv -o v.spv").status == 0
    assert Path("log").read_bytes() == b"before" + spirvane.fuzz(SHADER, seed=1, count=5).binary
    assert not Path("v.transformations.json").exists()


def test_files_that_the_user_did_not_name_are_kept():
    put("difference.inputs.json", "{}")
    put("try0000.spv", "mine")
    before = files()
    for _ in range(2):
        assert "--inputs difference-2.inputs.json" in command("equiv a.spv b.spv --inputs difference.inputs.json").text
    assert command("reduce a.spv -o r.spv --step-limit 1 --temp-file-prefix try -- true").status == 0
    assert before.items() <= files().items()


@needs_named_pipes
def test_a_search_passes_over_nothing_in_silence():
    put("d/LOUD.SPV")
    put("elsewhere/b.spv")
    for name, target in (("d/linked", "../elsewhere"), ("d/circle", "."), ("d/broken", "nowhere")):
        link(target, name)
    os.mkfifo("d/pipe.spv")
    done = command("dis d -o out")
    assert (done.status, sorted(files("out"))) == (0, ["out/LOUD.spvasm", "out/linked/b.spvasm"])
    assert all(f"d/{name}: warning: skipped" in done.errors for name in ("circle", "broken", "pipe.spv"))
