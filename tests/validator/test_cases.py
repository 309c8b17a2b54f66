"""Compare the diagnostics of each case in this folder with its comments. docs/validator.md describes the format."""

import pytest

from spirvane.validator.codes import CODES
from spirvane.validator.options import NEEDS_OFFSETS
from support import peers
from support.validator_cases import all_cases

each_case = pytest.mark.parametrize("case", all_cases(), ids=lambda case: case.name)


@each_case
def test_diagnostics(case, tmp_path):
    found = case.validate(tmp_path)
    report = "\n".join([*case.lines, *[f"line {line}: {one.code}: {one.message} {one.vuid}" for line, one in found]])
    assert sorted((line, one.code) for line, one in found) == sorted(mark[:2] for mark in case.expected), report
    for line, code, part in case.expected:
        assert code in CODES
        assert any(part in f"{one.message} {one.vuid}" for at, one in found if (at, one.code) == (line, code)), report


@each_case
def test_verdict_of_spirv_val(case, tmp_path):
    if NEEDS_OFFSETS in case.options:
        return  # It is no flag of spirv-val.
    flags = []
    for name, value in case.options.items():
        flag = "--" + name.replace("_", "-").replace("struct-depth", "struct_depth")  # Despite its help.
        flags += [flag] if value is True else [flag, "{}:{}".format(*value) if isinstance(value, tuple) else value]
    binary = case.assemble(tmp_path)[1]
    done = peers.call("spirv-val", "--target-env", case.target_env, *flags, "-", data=binary, folder=peers.NEWEST)
    complaint = (done.stderr + done.stdout).decode()
    assert done.returncode == 0 or complaint.startswith("error: line "), f"this is no verdict: {done}"
    assert bool(done.returncode) == (bool(case.expected) != bool(case.setting("PEER"))), complaint
