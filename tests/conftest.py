import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
if os.name == "nt":
    os.environ["PATH"] += os.pathsep + os.path.join(os.path.dirname(__file__), "support", "windows")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _unless_skips_are_forbidden((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _unless_skips_are_forbidden((yield))


def _unless_skips_are_forbidden(report):
    """CI installs every peer, so there a skip means that something is not being tested."""
    if report.skipped and os.environ.get("SPIRVANE_FORBID_SKIPS") == "1":
        report.outcome = "failed"
        report.longrepr = f"skipped, but SPIRVANE_FORBID_SKIPS is set: {report.longrepr}"
    return report
