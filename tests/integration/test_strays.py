"""A process that is hard to follow is either recorded whole, or named in a warning."""

import pytest

from harness import HOLDUP, Trace, background, build, record, scratch, wait_for
from puppet import Puppet, namespaces, sites, warnings, writer_of

UNREACHED = "strays did not reach the collector"


def strays():
    return build("strays.c")


@pytest.mark.parametrize("attempt", range(8))
def test_sandboxes_with_the_same_inner_pid_are_told_apart(attempt):
    trace = record(*namespaces("--mount"), strays(), "sandboxes")
    assert sites(trace, "keep_blocks") == 400


@pytest.mark.parametrize("attempt", range(3))
def test_child_of_popen_is_waited_for(attempt):
    trace = record(strays(), "popen", f"{strays()} keep")
    wait_for(lambda: not writer_of(trace.path))
    assert (sites(trace, "keep_blocks"), warnings(trace)) == (100, "")


def test_short_program_in_another_network_namespace_is_named():
    trace = record(*namespaces("--net"), strays(), "keep")
    assert UNREACHED in warnings(trace)
    assert not trace.json("summary")["program_recorded"]


def test_process_is_found_after_its_first_thread_has_left():
    trace = Trace(scratch() / "trace.holdup")
    with background(HOLDUP, "record", "-o", trace, strays(), "headless") as process:
        assert sites(Puppet(process, trace.path).snapshot(), "keep_blocks") == 100
