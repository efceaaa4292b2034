"""Recording over jemalloc, tcmalloc and mimalloc: each allocation is counted once."""

import pytest

from harness import build, record, rows_in, total
from test_stress import build_case

pytestmark = pytest.mark.library

ALLOCATORS = ["libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2"]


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
