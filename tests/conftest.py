import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from problems import SCREENING, alarm_of

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared_data():
    if not (SHARED / "data").is_dir():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("the public logs in ../shared/data are absent")
    return SHARED / "data"


@pytest.fixture(scope="session")
def screening():
    return alarm_of(SCREENING)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """.ci/run installs every tool, so a skip there is a failure."""
    report = yield
    if report.skipped and os.environ.get("NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr}"
    return report
