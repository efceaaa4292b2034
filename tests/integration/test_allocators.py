"""Recording over jemalloc, tcmalloc and mimalloc: each allocation is counted once."""

import pytest

from harness import build, build_library, record, rows_in, total
from test_stress import build_case

pytestmark = pytest.mark.library

ALLOCATORS = ["libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2"]
CHOSEN = ["--allocator", "jemalloc"]


def figures(trace, function):
    heap = trace.json("heap", "--top", "0")
    assert heap["errors"] == []
    sites = rows_in(heap["sites"], function)
    return [total(sites, field) for field in ("allocations", "allocated_bytes", "leaked_bytes")]


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize("linked", [True, False], ids=["linked", "preloaded"])
def test_each_entry_point_counts_once(allocator, linked, recorder):
    flags = ["-Wl,--no-as-needed", f"-l:{allocator}"] if linked else []
    trace = recorder(build("common_entry_points.cc", "-fno-builtin", *flags),
                     env={"HOLDUP_QUIET": "1"} | ({} if linked else {"LD_PRELOAD": allocator}))
    assert trace.stderr == ""
    assert figures(trace, "call_each") == [15, sum(range(1000, 1014)) + 1024, 0]


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_threads_that_begin_inside_the_allocators_locks_are_all_recorded(allocator, recorder):
    trace = recorder(build("large_first_blocks.c"), env={"LD_PRELOAD": allocator})
    assert figures(trace, "begin_large") == [64, 64 * (4 << 20), 0]


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize("case", ["raw_clone", "tls_dtors", "ctor_dtor", "many_keys", "orphans"])
def test_stress_case_passes_on_the_allocator(allocator, case):
    trace = record(build_case(case), env={"LD_PRELOAD": allocator})
    assert trace.stdout == "ok\n"
    assert trace.json("summary")["complete"]


def record_hazard(name, *options):
    return record(build("jemalloc_hazards.c", "-ljemalloc"), name, options=options)


def statistics(trace):
    """Returns the `allocated` figure of each reading of jemalloc's statistics, in order."""
    events = trace.json("dump")["events"]
    return [event["allocated"] for event in events if event["type"] == "allocator_stats"]


@pytest.mark.parametrize("name", ["late_key", "raw_exit", "last_round", "held_lock", "_Fork",
                                  "clone", "extent_hook"])
@pytest.mark.parametrize("options", [CHOSEN, ["--max-depth", "1"],
                                     ["--mode", "light", "--sample-bytes", "1"]],
                         ids=["chosen", "shallow", "light"])
def test_program_passes_where_asking_jemalloc_would_hang(name, options):
    assert record_hazard(name, *options).stdout == "ok\n"


def test_figures_go_on_after_a_fork_in_a_lone_thread():
    trace = record_hazard("fork_handlers")
    assert trace.stdout == "ok\n"
    assert statistics(trace)[-1] > 0


def test_figures_are_worked_out_once_there_are_threads():
    trace = record_hazard("healthy", *CHOSEN)
    assert statistics(trace)[0] > 0 and statistics(trace)[-1] == 0
    last = trace.json("heap")["resident"][0]["samples"][-2]
    # Its blocks of 9 MiB are of the size class of 10 MiB, and are touched.
    assert 40 << 20 <= last["allocator_allocated_bytes"] < 41 << 20
    assert 36 << 20 <= last["allocator_resident_bytes"] < 46 << 20


def test_figures_that_the_program_refreshes_are_copied():
    assert 64 << 20 < statistics(record_hazard("own_refresh"))[-1] < 66 << 20


def test_jemalloc_is_never_asked_without_mmap():
    trace = record_hazard("fork_handlers", *CHOSEN, "--only", "heap,locks")
    assert (trace.stdout, statistics(trace)) == ("ok\n", [])


@pytest.mark.parametrize("allocator", ["", *ALLOCATORS, "whole"])
def test_allocators_own_entry_points_count_once_and_leave_no_false_leak(allocator):
    if allocator == "whole":
        allocator = build_library("neighbours/whole_allocator.c", "-fno-builtin")
    trace = record(build("allocator_entries.c", "-fno-builtin"), env={"LD_PRELOAD": allocator})
    allocations, _, leaked = figures(trace, "use_entries")
    assert (allocations, leaked) == (int(trace.stdout), 777)
    assert trace.json("heap")["warnings"] == []


@pytest.mark.parametrize("allocator", ["", *ALLOCATORS])
def test_end_of_a_thread_is_seen_whose_first_allocation_holds_its_keys(allocator):
    trace = record(build_case("many_keys"), env={"LD_PRELOAD": allocator})
    assert trace.text("dump").count(" thread_end") == 20


@pytest.mark.parametrize("how", ["linked", "preloaded", "option"])
def test_mallocx_family_counts_once(how):
    flags = ["-Wl,--no-as-needed", f"-l:{ALLOCATORS[0]}"] if how == "linked" else []
    trace = record(build("mallocx_family.c", *flags),
                   env={"LD_PRELOAD": ALLOCATORS[0]} if how == "preloaded" else {},
                   options=["--allocator", "jemalloc"] if how == "option" else [])
    assert trace.stdout == "jemalloc\n"
    assert figures(trace, "use_family") == [5, 7500, 500]


def test_program_is_not_led_to_believe_in_jemalloc(recorder):
    assert recorder(build("mallocx_family.c")).stdout == "another allocator\n"
