"""FileCheck, inside the test's own process."""

import tempfile
from pathlib import Path

from filecheck.matcher import Matcher
from filecheck.options import parse_argv_options


def file_check(directives, output):
    with tempfile.TemporaryDirectory() as folder:
        checks, given = Path(folder, "checks"), Path(folder, "output")
        checks.write_text(directives)
        given.write_text(output)
        options = parse_argv_options(["filecheck", str(checks), "--input-file", str(given)])
        assert Matcher.from_opts(options).run() == 0, output
