"""Drives tests/programs/puppet.c, for the tests that act on a recording while it runs."""

import contextlib
import functools
import os
import shutil
from pathlib import Path

import pytest

from harness import (HOLDUP, LIBRARY, PREFIX, TIMEOUT_SECONDS, Trace, background, build, holdup,
                     rows_in, run, scratch, total)

KEPT_SIZE = 1000
AS_NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")


def namespaces(*flags):
    """Returns the command prefix that makes these namespaces, or skips the test."""
    prefix = ("unshare", *([] if os.geteuid() == 0 else ["--map-root-user"]), *flags)
    if run(*prefix, "true", status=None).returncode != 0:
        pytest.skip("namespaces are not allowed here")
    return prefix


def open_directory():
    """Returns a new directory that every user may write."""
    directory = scratch()
    directory.chmod(0o1777)
    return directory


@functools.cache
def public_tree():
    """Returns a copy of holdup and the puppet that every user can run."""
    tree = scratch()
    tree.chmod(0o755)
    for part in ("bin", "lib"):
        shutil.copytree(PREFIX / part, tree / part)
    shutil.copy(build("puppet.c"), tree / "puppet")
    run("chmod", "-R", "a+rX", tree)
    return tree


class Puppet:
    """A running puppet. `process` is what was started, and `pid` is the puppet's own word."""

    def __init__(self, process, output):
        self.process, self.trace = process, Trace(output)
        self.pid = int(process.stdout.readline() or pytest.fail(process.stderr.read()))

    def tell(self, *orders):
        """Gives orders, and returns the answer to the last."""
        for order in orders:
            print(order, file=self.process.stdin, flush=True)
            answer = int(self.process.stdout.readline())
        return answer

    def finish(self, status=0):
        """Ends its input, waits for it, and returns what it wrote to stderr."""
        stderr = self.process.communicate(timeout=TIMEOUT_SECONDS)[1]
        assert self.process.returncode == status, stderr
        return stderr

    def snapshot(self):
        path = scratch() / "snapshot.holdup"
        holdup("snapshot", self.pid, "-o", path)
        return Trace(path)

    def triggered(self):
        """Returns the names of the files that have appeared next to the output."""
        output = self.trace.path
        return sorted(path.name for path in output.parent.iterdir() if path != output)


@contextlib.contextmanager
def puppet(*options, before=(), output=None, program=None, tool=HOLDUP, **popen_options):
    """Yields a puppet under `holdup record OPTION...`, which `before` may wrap."""
    output = output or scratch() / "trace.holdup"
    command = (*before, tool, "record", "-o", output, *options, "--",
               *(program or [build("puppet.c")]))
    with background(*command, **popen_options) as process:
        yield Puppet(process, output)


@contextlib.contextmanager
def bare_puppet(env=None):
    """Yields a puppet under a bare preload."""
    output = scratch() / "trace.holdup"
    variables = (env or {}) | {"LD_PRELOAD": LIBRARY, "HOLDUP_OUTPUT": output}
    with background(build("puppet.c"), env=variables) as process:
        yield Puppet(process, output)


def open_files(pid):
    """Returns what a process has open, though descriptors may come and go meanwhile."""
    files = []
    with contextlib.suppress(OSError):
        for link in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(OSError):
                files.append(os.readlink(link))
    return files


def writer_of(path):
    """Returns the pid of a process that has this file open, or None."""
    pids = map(int, filter(str.isdigit, os.listdir("/proc")))
    return next((pid for pid in pids if str(path) in open_files(pid)), None)


def sites(trace, function, field="allocations"):
    """Sums a field over the heap's sites under a function."""
    return total(rows_in(trace.json("heap", "--top", "0")["sites"], function), field)


def outcomes(trace):
    """Returns how each program image ended, in words."""
    return [process["outcome"] for process in trace.json("summary")["processes"]]


def warnings(trace):
    return "\n".join(trace.json("summary")["warnings"])
