"""Run the manual's examples: each Python block, and each `$ spirvane` line of a console block."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from support.commands import spirvane_command

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    # Pages name an example as examples/NAME or, once they have said where to stand, as NAME.
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, block in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(block, page.name, "exec"), names)
            continue
        for line in re.findall(r"^\$ (spirvane .*)", block.replace("\\\n", " "), re.MULTILINE):
            data = b""
            for stage in line.split(" | "):
                done = spirvane_command(*shlex.split(stage, comments=True)[1:], data=data)
                data = done.output
            assert bool(done.status) == line.endswith("# fails"), f"{line}\n{done.errors}"


def test_the_readme_shows_what_is_printed(monkeypatch):
    monkeypatch.chdir(ROOT)
    shown = re.findall(r"^\$ spirvane (.*)\n((?:(?!\$ |```).*\n)+)", PAGES[0].read_text(), re.MULTILINE)
    assert len(shown) == 2
    for line, text in shown:
        done = spirvane_command(*shlex.split(line, comments=True))
        assert done.text + done.errors == text


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []
