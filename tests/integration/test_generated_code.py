"""Stacks that pass through generated code and Go, and the names in them."""

import collections
import os
import shutil

import pytest

from harness import PROGRAMS, build, functions, record, rows_in, run, scratch
from puppet import namespaces

pytestmark = pytest.mark.library


def calls_by_name(mode):
    """Counts the allocations of replaced.c by their size and the name of their code."""
    trace = record(build("symbols/replaced.c"), mode)
    os.unlink(trace.stdout.strip())
    calls = collections.Counter()
    for site in rows_in(trace.json("heap")["sites"], "run_code"):
        assert functions(site["stack"])[1:3] == ["run_code", "main"]
        assert not site.get("stack_cut")
        newer = site["allocated_bytes"] - 1001 * site["allocations"]
        calls[1001, site["stack"][0]["function"]] += site["allocations"] - newer
        calls[1002, site["stack"][0]["function"]] += newer
    return +calls


def test_replaced_code_has_the_name_of_its_time_or_none():
    calls = calls_by_name("log")
    assert calls.keys() - {(1001, None), (1002, None)} == {(1001, "old"), (1002, "new")}


def test_a_map_from_the_end_does_not_name_code_that_was_replaced():
    assert calls_by_name("dump") == {(1001, None): 50, (1002, None): 50}


def test_a_map_from_the_end_is_read_in_the_tmp_of_its_process():
    stand_in = shutil.copy(build("symbols/replaced.c"), scratch() / "java")
    trace = record(*namespaces("-m"), stand_in, "private")
    assert not os.path.exists(trace.stdout.strip())
    site, = rows_in(trace.json("heap")["sites"], "run_code")
    assert site["stack"][0]["function"] == "new"


@pytest.mark.parametrize("program, flags, variables, missing", [
    ("node", [], {}, "needs --perf-basic-prof --interpreted-frames-native-stack on"),
    ("node", ["--perf_basic_prof"], {}, "needs --interpreted-frames-native-stack on"),
    ("java", ["-XX:+PreserveFramePointer"], {"JAVA_TOOL_OPTIONS": "-XX:+UnlockDiagnosticVMOptions"},
     "needs -XX:+DumpPerfMapAtExit on"),
    ("node", ["--perf-basic-prof", "--interpreted-frames-native-stack"], {}, None),
], ids=["node", "half of node's", "java", "none"])  # The test's name is in the environment.
def test_missing_flags_are_named(program, flags, variables, missing):
    stand_in = shutil.copy("/bin/sh", scratch() / program)
    trace = record(stand_in, "-c", "sleep 1; :", *flags, env=variables)
    warnings = " ".join(trace.json("summary")["warnings"])
    assert missing in warnings if missing else "needs" not in warnings


@pytest.mark.heavy
@pytest.mark.skipif(not shutil.which("go"), reason="needs Go")
def test_go_callers_of_c_are_told_apart():
    program = scratch() / "cgo_callers"
    run("go", "build", "-o", program, PROGRAMS / "symbols/cgo_callers.go",
        env={"CGO_ENABLED": 1, "CC": "gcc", "GOCACHE": scratch(), "GOPROXY": "off"}, timeout=600)
    sites = record(program).json("heap")["sites"]
    short, = rows_in(sites, "main.shortName")
    long, = rows_in(sites, "main.longName")
    assert (short["leaked_bytes"], long["leaked_bytes"]) == (2001, 3001)
    assert "main.main" in functions(long["stack"]) and not long.get("stack_cut")
