"""Checks that holdup is installed, and offers the fixtures that many tests want."""

import signal

import pytest

import harness


def pytest_sessionstart(session):
    # A shell's background job ignores these, and so would every program that the tests start.
    for number in (signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    if not harness.HOLDUP.exists():
        pytest.exit(f"{harness.HOLDUP} is missing: run `make check`, or set HOLDUP_PREFIX", 2)


@pytest.fixture(params=["record", "preload"])
def recorder(request):
    """Runs the test twice: with `harness.record`, and with `harness.preload`."""
    return getattr(harness, request.param)


@pytest.fixture(scope="module")
def one_browser():
    from browser import chromium  # Only the page's tests need Selenium.
    with chromium() as browser:
        yield browser


@pytest.fixture
def browser(one_browser):
    """A tab of Chromium. Anything in its console fails the test."""
    yield one_browser
    one_browser.check_console()
