"""What the tests of `holdup attach` share: a process to attach to, and ways to do so."""

import contextlib
import os
import signal
import time
from pathlib import Path

import pytest

from harness import (HOLDUP, TIMEOUT_SECONDS, Trace, background, build, build_library, holdup,
                     scratch, wait_for)

needs_schedule = pytest.mark.skipif(not os.path.exists("/proc/self/sched"),
                                    reason="the kernel does not say since when a thread sleeps")


@contextlib.contextmanager
def playing(*roles, before=(), program=None, env=None, ends=True):
    """Yields a process of attach/roles.c, and checks afterwards that it has noticed nothing."""
    env = {"PLUGIN": build_library("attach/plugin.c")} | (env or {})
    with background(*before, program or build("attach/roles.c"), *roles, env=env) as process:
        assert process.stdout.readline() == "ready\n"
        process.target = process.pid
        if "--fork" in before:
            process.target, = children_of(process.pid)
        yield process
        if ends:
            with contextlib.suppress(ProcessLookupError):
                os.kill(process.target, signal.SIGTERM)
            assert process.communicate(timeout=TIMEOUT_SECONDS) == ("ok\n", "")


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def maps(pid):
    return Path(f"/proc/{pid}/maps").read_text()


def is_attached(pid):
    return "memfd:holdup-" in maps(pid)


def attach(pid, *options, duration="300ms", **run_options):
    path = scratch() / "trace.holdup"
    result = holdup("attach", pid, "-o", path, "--duration", duration, *options, **run_options)
    return Trace(path, result)


@contextlib.contextmanager
def attachment(pid, *options):
    """Yields a Trace that is being recorded until the block ends, which it does by Ctrl-C."""
    trace = Trace(scratch() / "trace.holdup")
    with background(HOLDUP, "attach", pid, "-o", trace, *options) as trace.recorder:
        trace.stderr = ""
        while "Ctrl-C" not in trace.stderr:
            line = trace.recorder.stderr.readline()
            assert line, trace.stderr
            trace.stderr += line
        yield trace
        trace.recorder.send_signal(signal.SIGINT)
        trace.stderr += trace.recorder.stderr.read()
        assert trace.recorder.wait(TIMEOUT_SECONDS) == 0, trace.stderr


def attach_and_kill(pid, delay, victims, *options):
    """Kills some of holdup's two processes `delay` seconds after the second has appeared."""
    with background(HOLDUP, "attach", pid, "-q", "-o", "/dev/null", "--duration", "1ms",
                    *options) as recorder:
        stewards = []
        while not stewards and recorder.poll() is None:
            stewards = children_of(recorder.pid)
        handles = []
        with contextlib.suppress(ProcessLookupError):
            handles = [os.pidfd_open(each) for each in stewards]
        time.sleep(delay)
        if "collector" in victims:
            recorder.kill()
        for handle in handles:
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(handle, signal.SIGKILL if "steward" in victims else 0)
            os.close(handle)
        # The steward has the pipe for as long as it lives.
        recorder.communicate(timeout=TIMEOUT_SECONDS)


def await_detached(pid):
    wait_for(lambda: not is_attached(pid), "the region to be gone")
