"""Source files come out of a module as they went in, and only into the folder that was named."""

import os

import pytest

import spirvane
from support import peers
from support.commands import spirvane_command
from support.system import link


def holding(*files):
    strings = "".join(f'%{at + 1} = OpString "{name}" ' for at, (name, _) in enumerate(files))
    sources = "".join(f'OpSource GLSL 450 %{at + 1} "{text}" ' for at, (_, text) in enumerate(files))
    return spirvane.assemble(f"OpCapability Shader OpMemoryModel Logical GLSL450 {strings} {sources}")


def export(binary, folder, *flags):
    return spirvane_command("objdump", "--source", "--outdir", folder, *flags, "-", data=binary)


@pytest.mark.parametrize("flag", ["-g", "-gVS"])
def test_a_source_that_needs_several_instructions(flag, tmp_path):
    source = "#version 450\n" + f"// Grüße{'.' * 290}\n" * 900 + "void main() {}\n"
    binary = peers.compile_glsl(source, "comp", "vulkan1.1", flag)
    assert "SourceContinued" in spirvane.disassemble(binary)
    assert export(binary, tmp_path).status == 0
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"shader.comp": source}
    shown = spirvane_command("objdump", "--entrypoint", "--compiler-cmd", "-", data=binary).text.splitlines()
    assert shown[0] == "main"
    assert "target-env vulkan1.1" in shown
    assert any(line.startswith("glslang -V") for line in shown) == (flag == "-gVS")


def test_names_become_ordinary_and_distinct(tmp_path):
    names = {
        "../up.h": "up.h",
        f"{tmp_path}/UP.h": "UP-2.h",
        r"C:\\src\\up.h": "up-3.h",
        "..": "_",
        "folder/": "_-2",
        ".hidden": "_hidden",
        "nul.txt": "_nul.txt",
        "a:b\x1b": "a_b_",
        "é" * 300: "é" * 100,
        "": "unnamed-0.hlsl",
    }
    assert export(holding(*((name, plain) for name, plain in names.items())), tmp_path / "out").status == 0
    assert os.listdir(tmp_path) == ["out"]
    assert {path.name: path.read_text("utf-8") for path in tmp_path.glob("out/*")} == {
        each: each for each in names.values()
    }


def test_each_text_is_listed_once():
    binary = holding(("a", ""), ("a", "one"), ("a", "one"), ("a", "two"), ("b", ""))
    assert spirvane_command("objdump", "--source", "-", data=binary).text == "a:\none\n\na:\ntwo\n\nb:\n\n\n"
    assert spirvane_command("objdump", "-", data=binary).status == 2


def test_nothing_is_replaced_unasked(tmp_path):
    binary, folder = holding(("new", "1"), ("old", "2")), tmp_path / "out"
    folder.mkdir()
    (folder / "old").write_text("mine")
    assert "old exists" in export(binary, folder).errors
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"old": "mine"}
    assert export(binary, folder, "--force").status == 0
    assert (folder / "old").read_text() == "2"

    (folder / "old").write_bytes(binary)
    assert (
        "which is the input" in spirvane_command("objdump", "--source", "-f", "--outdir", folder, folder / "old").errors
    )
    (folder / "old").unlink()
    link(tmp_path / "outside", folder / "old")
    assert "leads out of the folder" in export(binary, folder, "--force").errors
    assert not (tmp_path / "outside").exists()
