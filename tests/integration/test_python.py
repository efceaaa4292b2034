"""Python's frames, objects, threads and locks, with each interpreter that is at hand.

HOLDUP_TEST_PYTHONS lists further ones, as PATH does. Those that have memray are compared with it.
"""

import collections
import json
import os
import re
import sys

import pytest

from harness import PROGRAMS, Trace, background, build, functions, holdup, record, rows_in, run
from harness import ROOT, scratch, total

pytestmark = pytest.mark.library

SCRIPTS = PROGRAMS / "python"
PYTHONS = [sys.executable, *filter(None, os.environ.get("HOLDUP_TEST_PYTHONS", "").split(":"))]
OWN_SITES = ["--top", "0", "--match", "^(keep_|drop)"]
each_python = pytest.mark.parametrize("python", PYTHONS)


def interpreted(stack):
    return [[frame["function"], frame["file"], frame["line"]]
            for frame in stack if frame.get("kind") == "interpreted"]


def sum_by_function(sites, field):
    sums = collections.Counter()
    for site in sites:
        for function, _, _ in interpreted(site["stack"])[:1]:
            sums[function] += site[field]
    return sums


def sampled(trace, metric):
    """Returns the weight of each function that is in any stack."""
    sums = collections.Counter()
    for line in trace.text("flame", "-f", "folded", "--metric", metric, "-o", "-").splitlines():
        path, weight = line.rsplit(" ", 1)
        sums.update(dict.fromkeys(path.split(";"), int(weight)))
    return sums


@each_python
@pytest.mark.parametrize("options", [[], ["--mode", "light", "--sample-bytes", "2K"]], ids=str)
def test_stacks_equal_tracebacks(python, options):
    trace = record(python, SCRIPTS / "known_stacks.py", options=options)
    expected = {int(size): stack for size, stack in json.loads(trace.stdout).items()}
    found = collections.defaultdict(set)
    for site in trace.json("heap", "--top", "0", "--match", "^point$")["sites"]:
        found[repr(interpreted(site["stack"]))].add(site["allocated_bytes"])
    wanted = collections.defaultdict(list)
    for size, stack in expected.items():
        wanted[repr(stack)].append(size)
    assert len(expected) == 100
    for stack, sizes in wanted.items():
        assert sum(size for size in found[stack] if size > 100000) == pytest.approx(
            sum(sizes), rel=0.01), stack
    assert "wörker 7" in [thread["name"] for thread in trace.json("summary")["threads"]]


@each_python
def test_each_line_of_a_long_module_is_named(python, tmp_path):
    script, lines = tmp_path / "long.py", range(3, 3000)
    body = "".join(f"    if {line % 2} == turn: kept.append(bytearray({10000 + line}))\n"
                   for line in lines)
    script.write_text(f"kept = []\nfor turn in (0, 1):\n{body}")
    sites = record(python, script).json("heap", "--top", "0", "--match", "long.py")["sites"]
    found = {(interpreted(site["stack"])[0][2], site["allocated_bytes"]) for site in sites}
    assert found >= {(line, 10001 + line) for line in lines}


@each_python
def test_small_objects_are_counted_once(python):
    trace = record(python, SCRIPTS / "known_bytes.py")
    truth, heap = json.loads(trace.stdout), trace.json("heap", *OWN_SITES)
    leaked = sum_by_function(heap["sites"], "leaked_bytes")
    assert {name: leaked[name] for name in truth} == pytest.approx(truth, abs=100)
    assert leaked["drop"] < 100
    assert "PyObject_Malloc" not in trace.text("heap")
    flags = [line for line in trace.text("dump").splitlines() if " map " in line]
    assert len([line for line in flags if "heap" in line]) >= truth["keep_small"] >> 20
    assert [line for line in flags if "length=1048576" in line and "heap" not in line] == []


@pytest.mark.parametrize("variables", [{}, {"PYTHONMALLOC": "malloc"}, {"PYTHONDEVMODE": "1"},
                                       {"PYTHONTRACEMALLOC": "1"}], ids=str)
def test_light_mode_estimates_objects_whichever_allocator_serves_them(variables):
    trace = record(sys.executable, SCRIPTS / "known_bytes.py", env=variables,
                   options=["--mode", "light", "--sample-bytes", "8K"])
    truth = json.loads(trace.stdout)
    leaked = sum_by_function(trace.json("heap", *OWN_SITES)["sites"], "leaked_bytes")
    # tracemalloc keeps a record for each block.
    most = 1.7 if "PYTHONTRACEMALLOC" in variables else 1.2
    assert all(0.8 < leaked[name] / truth[name] < most for name in truth), leaked


@pytest.mark.heavy
@each_python
def test_bytes_of_each_line_agree_with_memray(python):
    if run(python, "-c", "import memray", status=None).returncode:
        pytest.skip("this Python has no memray")
    script, capture = SCRIPTS / "known_bytes.py", scratch() / "capture"
    run(python, "-m", "memray", "run", "--trace-python-allocators", "-o", capture, script, "exit")
    theirs = json.loads(run(python, "-c", """if True:
        import collections, json, memray, sys
        sums = collections.Counter()
        for record in memray.FileReader(sys.argv[1]).get_allocation_records():
            if record.size and record.allocator not in (
                    memray.AllocatorType.MMAP, memray.AllocatorType.MUNMAP):
                for function, _, line in record.stack_trace(1):
                    sums[f"{function}:{line}"] += record.size
        print(json.dumps(sums))""", capture).stdout)
    ours = collections.Counter()
    trace = record(python, script, "exit")
    for site in trace.json("heap", "--top", "0", "--match", "known_bytes")["sites"]:
        for function, _, line in interpreted(site["stack"])[:1]:
            ours[f"{function}:{line}"] += site["allocated_bytes"]
    lines = ["keep_small:11", "keep_large:15", "drop:19", "main:23", "<module>:7"]
    assert [ours[line] for line in lines] == pytest.approx([theirs[line] for line in lines],
                                                           rel=0.01)


@each_python
def test_samples_have_python_frames_and_names(python):
    trace = record(python, SCRIPTS / "busy_and_asleep.py", options=["--only", "threads"])
    threads = {thread["name"]: thread for thread in trace.json("threads")["threads"]}
    assert sampled(trace, "off_cpu_ns")["doze"] > threads["the dozing thread"]["off_cpu_ns"] / 2
    running = sampled(trace, "cpu_ns")
    if running.keys() - {"[not sampled]"}:
        assert running["compute"] > threads["the computing thread"]["cpu_ns"] / 2


@each_python
@pytest.mark.parametrize("options", [["--mode", "exact"], ["--outside"]], ids=str)
def test_attach_finds_a_running_interpreter(python, options):
    trace = Trace(scratch() / "trace.holdup")
    with background(python, SCRIPTS / "busy_and_asleep.py", "on") as process:
        process.stdout.readline()
        holdup("attach", process.pid, "--duration", "1s", "-o", trace, *options)
        assert process.poll() is None
    assert sampled(trace, "off_cpu_ns")["doze"] > 0
    assert "the dozing thread" in [thread["name"] for thread in trace.json("threads")["threads"]]
    if "exact" in options:
        assert sum_by_function(trace.json("heap")["sites"], "leaked_allocations")["compute"] > 10


@each_python
def test_embedded_python_is_interleaved_with_its_host(python):
    library, home = json.loads(run(python, "-c", """if True:
        import glob, json, sys, sysconfig
        pattern = "{LIBDIR}/libpython{VERSION}.so.1.0".format(**sysconfig.get_config_vars())
        print(json.dumps([glob.glob(pattern), sys.base_prefix]))""").stdout)
    if not library:
        pytest.skip("this Python has no shared library")
    code = "import ctypes\ndef ask(): ctypes.CDLL(None).keep_block()\nask()"
    trace = record(build("python/host.c", "-rdynamic"), library[0], code, env={"PYTHONHOME": home})
    site, = trace.json("heap", "--match", "keep_block")["sites"]
    names = functions(site["stack"])
    assert [name for name in names if name in ("keep_block", "ask", "<module>", "main")] == [
        "keep_block", "ask", "<module>", "main"]
    assert names.index("ffi_call") < names.index("ask") < names.index("PyEval_EvalCode")
    text = trace.text("heap", "--match", "keep_block")
    assert "ask (<string>:2)" in text and "in keep_block (host.c:9)" in text
    assert "PyEval" not in text


@each_python
def test_lock_is_blamed_on_its_holder_and_a_queue_is_idle(python):
    trace = record(python, ROOT / "tests/incidents/python_threads.py", "slow")
    lock = max(trace.json("locks")["locks"], key=lambda lock: lock["wait_ns"])
    assert total(rows_in(lock["holders"], "flush"), "blocked_ns") > lock["wait_ns"] / 2
    assert not [lock for lock in trace.json("locks")["locks"] if "_PyRuntime" in lock["name"]]
    waits = rows_in(trace.json("waits", "--top", "0")["waits"], "get")
    assert {wait["idle"] for wait in waits
            if wait["kind"] == "semaphore" and interpreted(wait["stack"])[0][0] == "wait"} == {True}


def test_rows_that_differ_only_in_hidden_frames_are_told_apart():
    trace = record(sys.executable, "-c", """if True:
        def make(): return [bytes(900), " " * len(kept), {1: 2}]
        def inner(): kept.append(make())
        def middle(): inner()
        def left(): middle()
        def right(): middle()
        kept = []
        for _ in range(500): left(), right()""")
    text = trace.text("heap", "--match", "^make$", "--sort", "allocations", "--top", "0")
    rows = [" ".join(row.split()) for row in re.findall(r"make \(.*\n(?: +(?:<|via) .*\n)*", text)]
    assert len(set(rows)) == len(rows) >= 4
    assert all(re.match(r"make \(<string>:2\) .* via (left|right) \(", row) for row in rows), rows


def test_unknown_version_gives_native_stacks_and_says_so():
    heap = record(build("python/impostor.c", "-rdynamic")).json("heap")
    assert total(rows_in(heap["sites"], "main"), "allocated_bytes") == 7002
    assert "only native frames" in " ".join(heap["warnings"])


@each_python
def test_daemon_threads_may_run_on_through_the_shutdown(python):
    record(python, "-c", """if True:
        import os, threading, time, zlib
        def work():
            while True:
                zlib.compress(os.urandom(100))
        for _ in range(4):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.05)""")
