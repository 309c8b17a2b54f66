"""The reproducers of docs/findings.md: each is valid, we get it right, and spirv-opt does what the page says."""

import re
import signal
from pathlib import Path

import pytest

import spirvane
from support import peers

DOCS = Path(__file__).parent.parent / "docs"
ROW = re.compile(r"\]\((findings/\S+)\)(?: †)? \| (?:`(--[^`]+)` \| )?(-?\d+) \| (-?\d+) \| (.*) \|$", re.MULTILINE)
ROWS = ROW.findall((DOCS / "findings.md").read_text("utf-8"))
ENDINGS = {-signal.SIGSEGV: "A segmentation fault", -signal.SIGABRT: "An abort"}


def binary_of(path):
    return spirvane.assemble((DOCS / path).read_text(), target_env="vulkan1.0")


def stored(binary, given):
    data = int(given).to_bytes(4, "little", signed=True)
    result = spirvane.run(binary, buffers={(0, 0): data}, strict=True)
    return str(int.from_bytes(bytes(result.buffers.get((0, 0), data)), "little", signed=True))


def test_every_file_is_listed():
    assert f"These {len(ROWS)} rows" in (DOCS / "findings.md").read_text("utf-8")
    assert {DOCS / row[0] for row in ROWS} == set(DOCS.glob("findings/*"))


@pytest.mark.parametrize(("path", "given", "right"), sorted({(row[0], row[2], row[3]) for row in ROWS}))
def test_ours(path, given, right):
    binary = binary_of(path)
    assert stored(binary, given) == stored(spirvane.optimize(binary), given) == right
    assert peers.complaint(binary, "vulkan1.0") == ""


@pytest.mark.parametrize(("path", "flag", "given", "_", "found"), [row for row in ROWS if row[1]])
def test_spirv_opt(path, flag, given, _, found):
    done = peers.call("spirv-opt", *flag.split(), "-", "-o", "-", data=binary_of(path), folder=peers.NEWEST)
    if done.returncode:
        assert found == ENDINGS[done.returncode]
    else:
        assert found == ("An invalid module" if peers.complaint(done.stdout) else stored(done.stdout, given))
