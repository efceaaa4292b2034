"""Checks that holdup is installed, and offers the fixtures that many tests want."""

import pytest

import harness


def pytest_sessionstart(session):
    if not harness.HOLDUP.exists():
        pytest.exit(f"{harness.HOLDUP} is missing: run `make check`, or set HOLDUP_PREFIX", 2)


@pytest.fixture(params=["record", "preload"])
def recorder(request):
    """Runs the test twice: with `harness.record`, and with `harness.preload`."""
    return getattr(harness, request.param)
