"""Ordinary programs of the kinds that preloaded profilers break: each passes, and is recorded."""

import os
import platform
import random
from dataclasses import dataclass

import pytest

from attached import attach_and_kill
from harness import (HOLDUP, ROOT, Trace, background, build, functions, preload, record, run,
                     scratch, total)
from puppet import namespaces

pytestmark = pytest.mark.library

CASES = ROOT / "tests/stress"
SOURCES = {path.stem: path for path in sorted(CASES.glob("*.c*"))
           if path.name.count(".") == 1 and path.suffix in (".c", ".cc")}


@dataclass
class AtLeast:
    """For counts that depend on timing, or on the C library's own calls."""
    least: int

    def __eq__(self, count):
        return count >= self.least


@dataclass
class Work:
    """What a trace must show under one function, or in all if that is None."""
    function: str
    allocations: int
    holds: int
    processes: int = 1


def churn(rounds, processes=1):
    return Work("churn", rounds, rounds, processes)


EXPECTED = {
    "abrupt_exits": churn(10100, processes=5),
    "busy_endings": churn(3000, processes=AtLeast(4)),
    "cancel_cond": Work("main", AtLeast(0), 40),
    "cancel_pending": churn(20100),
    "closed_stdio": churn(2000, processes=2),
    "coroutines": churn(32000),
    "ctor_dtor": Work("stage", 7, 7),
    "cxx_new": Work("main", AtLeast(6015), 0),
    "cxx_own_new": Work("operator new", 2000, 0),
    "cxx_plugin": Work("use_new", AtLeast(900), AtLeast(0)),
    "daemonize": churn(7000, processes=3),
    "deep_recursion": Work("descend", 10000, 10000),
    "dl_churn": Work("make", 1300, 0),
    "dl_error": churn(2000),
    "dl_runpath": Work("greeting", AtLeast(1), 0),
    "errno_kept": Work("work", 30000, 20000),
    "exec_clean_env": churn(6000, processes=AtLeast(2)),
    "fd_lowest": churn(AtLeast(30001)),
    "fd_takeover": churn(22000),
    "float_state": churn(20000),
    "fork_in_handler": churn(4100, processes=41),
    "fork_in_loader": churn(2000, processes=2),
    "fork_load": churn(AtLeast(12180), processes=61),
    "jail": churn(7000, processes=2),
    "jit_frames": Work(None, 6001, 6000),
    "longjmp_handler": churn(5000),
    "malloc_aligned": Work("main", 71, 0),
    "malloc_edges": Work("main", 26, 0),
    "many_keys": churn(2000),
    "many_threads": churn(50000),
    "mutex_kinds": Work("stranger", 0, 4000),
    "mutex_lifetime": Work("release_all", 0, 6000),
    "mutex_pshared": Work("play", 0, AtLeast(1000), processes=2),
    "mutex_robust": Work("lock_and_end", 0, 3),
    "old_condition": churn(800),
    "orphans": churn(2000, processes=22),
    "own_malloc": Work("work", 0, AtLeast(10000)),
    "phdr_callback": Work("fail", AtLeast(1200), AtLeast(0)),
    "raw_clone": churn(13000, processes=3),
    "rlimit_as": churn(20001, processes=2),
    "rlimit_fsize": churn(20000),
    "rlimit_nofile": churn(10000),
    "rwlock_writer": Work("writer", 0, 1),
    "seccomp_fork": churn(12001, processes=4),
    "seccomp_strict": churn(20001),
    "seccomp_threads": churn(20001),
    "signal_alloc": Work("tick", AtLeast(1000), 0),
    "signal_defaults": churn(5000),
    "sigwait_all": churn(10000),
    "single_threaded": churn(10000),
    "small_altstack": churn(10001),
    "small_stack": churn(8001),
    "spawn": Work("main", AtLeast(3), 0, processes=AtLeast(13)),
    "thousands_of_threads": churn(20000),
    "thread_churn": Work(None, AtLeast(10000), 10000),
    "timed_locks": Work("main", AtLeast(1), AtLeast(2)),
    "tls_dtors": Work("flush", AtLeast(500), 500),
    "unguarded_stack": churn(200),
    "wait_children": churn(18000, processes=9),
    "wait_hooks": Work("main", AtLeast(0), 0, processes=AtLeast(1)),
    "wrong_cfi": Work(None, AtLeast(90), 0),
}

# Even a quiet recording tells of these.
PARTLY_UNSEEN = {"exec_clean_env", "own_malloc"}
# These leave holdup no way to record some events, and the trace must then say so.
MAY_LOSE_EVENTS = {"rlimit_as"}


def build_case(name):
    """Builds a case, beside NAME.so and NAME.alt.so where it has a NAME.lib.* source."""
    warnings = ("-Wall", "-Wextra", "-Werror")
    source = next(CASES.glob(f"{name}.lib.*"), None)
    if not source:
        return build(SOURCES[name], *warnings, "-lm")
    shared = (*warnings, "-shared", "-fPIC")
    library = build(source, *shared, f"-Wl,-soname,{name}.so", name=f"{name}.so")
    variant = build(source, *shared, "-DALT", name=f"{name}.alt.so")
    program = build(SOURCES[name], *warnings, "-Wl,--as-needed,--enable-new-dtags,-rpath,$ORIGIN",
                    library)
    folder = scratch()
    run("cp", program, library, variant, folder)
    return folder / name


def under(rows, function):
    def names(row):
        return [(name or "").split("(")[0] for name in functions(row["stack"])]
    return [row for row in rows if function is None or function in names(row)]


def test_every_case_has_an_expected_trace():
    assert SOURCES.keys() == EXPECTED.keys()


@pytest.mark.parametrize("name", SOURCES)
def test_case_passes_and_its_trace_holds_its_work(name, recorder):
    # At the default depth, the reports on deep_recursion would list a million frames.
    trace = recorder(build_case(name), env={"HOLDUP_QUIET": "1", "HOLDUP_MAX_DEPTH": "200"})
    assert trace.stdout == "ok\n"
    summary = trace.json("summary")
    if name in MAY_LOSE_EVENTS and summary["dropped_events"]:
        assert summary["warnings"] and not summary["complete"]
        return
    told = [f"holdup: {warning}" for warning in summary["warnings"] if name in PARTLY_UNSEEN]
    assert set(trace.stderr.splitlines()) <= set(told)
    assert summary["dropped_events"] == 0
    assert summary["complete"], summary["warnings"]
    assert summary["program_recorded"] == (name != "exec_clean_env")

    expected = EXPECTED[name]
    heap = trace.json("heap", "--top", "0")
    sites = under(heap["sites"], expected.function)
    holders = [holder for lock in trace.json("locks", "--top", "0")["locks"]
               for holder in under(lock["holders"], expected.function)]
    assert expected == Work(expected.function, total(sites, "allocations"),
                            total(holders, "count"), len(summary["processes"]))
    assert heap["errors"] == []
    if expected.function == "churn":
        assert total(sites, "leaked_allocations") == 0


@pytest.mark.parametrize("setting", [{"HOLDUP_MODE": "light", "HOLDUP_SAMPLE_BYTES": "32K"},
                                     {"HOLDUP_STANDBY": "1"}], ids=["light", "standby"])
@pytest.mark.parametrize("name", SOURCES)
def test_case_passes_in_the_other_modes(name, setting):
    trace = preload(build_case(name), env=setting)
    assert (trace.stdout, trace.stderr) == ("ok\n", "")


def test_false_unwind_data_gives_a_cut_stack_and_no_invented_caller():
    sites = record(build_case("wrong_cfi")).json("heap", "--top", "0")["sites"]
    for liar in ("huge_frame", "empty_frame", "wild_return_slot"):
        rows = under(sites, liar)
        assert total(rows, "allocations") == 15
        for row in rows:
            assert [name for name in functions(row["stack"]) if name] == [liar]
            assert row["stack_cut"]


@pytest.mark.parametrize("name", ["closed_stdio", "rlimit_nofile", "wait_children"])
def test_case_passes_when_the_first_process_has_no_standard_input(name, recorder):
    assert recorder(build_case(name), preexec_fn=lambda: os.close(0)).stdout == "ok\n"


def test_loss_for_want_of_memory_is_not_blamed_on_the_buffer():
    assert "dropped; the recorder could not map memory" in record(build_case("rlimit_as")).stderr


@pytest.mark.parametrize("kibibytes", [8000, 40000, 100000])
def test_program_runs_where_its_address_space_has_no_room_for_the_region(kibibytes):
    script = f'ulimit -v {kibibytes} && exec "$0"'
    assert record("sh", "-c", script, build_case("dl_error")).stdout == "ok\n"


@pytest.mark.parametrize("limited", ["both", "program"])
def test_buffer_leaves_a_limited_address_space_to_the_program(limited):
    limit = ("sh", "-c", 'ulimit -v 100000 && exec "$@"', "sh")
    trace = Trace(scratch() / "trace.holdup")
    recorder = (HOLDUP, "record", "-o", trace, "--")
    run(*(limit + recorder if limited == "both" else recorder + limit), build("large_block.c"))
    assert total(under(trace.json("heap")["sites"], "main"), "leaked_bytes") >= 50 << 20
    assert trace.json("summary")["complete"]


@pytest.mark.parametrize("threads, buffer", [(500, "8M"), (7000, "64M")])
def test_crowd_of_busy_threads_loses_no_event(threads, buffer):
    trace = Trace(scratch() / "trace.holdup")
    run(*namespaces("--pid", "--fork", "--kill-child"), "nice", HOLDUP, "record", "-o", trace,
        "--buffer", buffer, "--", build("busy_threads.c"), threads)
    assert trace.json("summary")["dropped_events"] == 0
    assert total(under(trace.json("heap")["sites"], "work"), "allocations") == 2100000


@pytest.mark.heavy
@pytest.mark.skipif(platform.machine() != "x86_64", reason="loads only on x86-64")
@pytest.mark.parametrize("name", ["cancel_cond", "dl_churn", "fork_in_handler", "fork_load",
                                  "longjmp_handler", "many_threads", "mutex_lifetime",
                                  "phdr_callback", "signal_alloc", "spawn", "thread_churn",
                                  "timed_locks", "tls_dtors"])
def test_case_that_runs_long_enough_passes_while_holdup_comes_goes_and_is_killed(name):
    program, delays, visits = build_case(name), random.Random(1), 0
    while visits < 40:
        with background(program) as process:
            while process.poll() is None:
                visits += 1
                attach_and_kill(process.pid, delays.uniform(0, 0.2) ** 2,
                                [(), ("collector",), ("collector", "steward")][visits % 3],
                                "--mode", ["light", "exact"][visits % 2])
            assert process.communicate() == ("ok\n", "") and process.returncode == 0
