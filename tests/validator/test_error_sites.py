"""Every call in the validator that can report a fault is reached by a case."""

import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

from support.error_sites import find_sites

ROOT = Path(__file__).parents[2]


def test_every_site_is_reached():
    """In a process that runs the source, since compiled code has no frames to look at."""
    path = os.pathsep.join([str(ROOT / "src"), str(ROOT / "tests")])
    command = [sys.executable, "-m", "support.error_sites"]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_sites_are_found_through_helpers():
    reporting = """
        class Checker:
            def error(self): self.faults.append(Fault())
        def _expect(cx): cx.error()
        def check(cx):
            _expect(cx)
            _expect(cx)
            cx.type_of(1)
    """
    quiet = """
        def _expect(cx): return len(cx.faults)
        def count(cx): _expect(cx)
    """
    sites = find_sites({"reporting": dedent(reporting), "quiet": dedent(quiet)})
    assert sorted(site[:2] for site in sites) == [("reporting", line) for line in (3, 4, 6, 7)]
