"""Programs that share holdup's ground: sanitizers, other preloads, allocators and plug-ins."""

import os
import sys
import time
from pathlib import Path

import pytest

from harness import LIBRARY, ROOT, build, build_library, preload, record, rows_in, run, total

pytestmark = pytest.mark.library


def sites_in(trace, function):
    return rows_in(trace.json("heap", "--top", "0")["sites"], function)


@pytest.mark.parametrize("sanitizer", ["address", "thread", "leak"])
def test_sanitized_program_runs(sanitizer, recorder):
    program = build("neighbours/sanitized.cc", f"-fsanitize={sanitizer}")
    if run(program, status=None).returncode:
        pytest.skip("this sanitizer does not work on this machine")
    trace = recorder(program)
    assert trace.stdout == "ok\n"
    assert total(sites_in(trace, "churn"), "allocations") == 400


def test_allocation_under_the_lock_of_mallctl_does_not_hang():
    assert record(build("neighbours/jemalloc_threads.c", "-ljemalloc")).stdout == "ok\n"


def test_plugin_that_many_threads_enter_at_once_is_forgotten_when_unloaded():
    plugins = [build("neighbours/plugin.c", "-shared", "-fPIC", *flags, name=name)
               for name, flags in (("small.so", []), ("large.so", ["-DPADDING=300000"]))]
    trace = record(build("neighbours/plugin_crowd.c", "-rdynamic"), *map(os.path.relpath, plugins))
    sites = rows_in(sites_in(trace, "plugin_make"), "work")
    assert total(sites, "allocations") == 80


def test_deeply_bound_plugin_causes_no_false_leak_or_error():
    trace = record(build("neighbours/deep_binding.c"), build_library("neighbours/plugin.c"))
    heap = trace.json("heap", "--top", "0")
    assert heap["errors"] == []
    passed_on = [site for site in heap["sites"] if site["allocated_bytes"] == 100000]
    assert [site["leaked_bytes"] for site in passed_on] == [0]


@pytest.mark.parametrize("flags", [[], ["-Wl,-Bsymbolic-functions"]], ids=["plain", "symbolic"])
def test_plugin_of_a_c_program_keeps_its_own_operator_new(flags):
    host = build("neighbours/plugin_host.c")
    plugin = build_library("neighbours/plugin_own_new.cc", *flags)
    assert run(host, plugin).stdout == record(host, plugin).stdout == "ok\n"


def test_library_with_a_static_standard_library_keeps_its_own_operator_new():
    library = build_library("neighbours/plugin_own_new.cc", "-static-libstdc++")
    host = build("neighbours/operators_host.cc", "-Wl,--no-as-needed", library)
    assert run(host).stdout == record(host).stdout == "ok\n"


def test_aligned_new_reaches_an_allocator_without_posix_memalign():
    allocator = build_library("neighbours/aligned_only.c", "-fno-builtin")
    host = build("neighbours/operators_host.cc", "-Wl,--no-as-needed", allocator)
    if run(host, status=None).returncode:
        pytest.skip("this standard library calls posix_memalign")
    assert total(sites_in(record(host), "main"), "allocated_bytes") >= 64


@pytest.mark.parametrize("flags, allocations", [([], 300), (["-DOWN_MALLOC"], 100)],
                         ids=["plain", "own_malloc"])
def test_plugin_loaded_by_an_earlier_constructor_can_run_out_of_memory(flags, allocations):
    host = build("neighbours/early_host.c", build_library("neighbours/early_loader.c"), *flags)
    trace = record(host, env={"PLUGIN": build_library(ROOT / "tests/stress/cxx_plugin.lib.cc")})
    assert trace.stdout == "ok\n"
    sites = [site for site in sites_in(trace, "use_new") if site["allocations"] == 100]
    assert total(sites, "allocations") == allocations


def test_events_do_not_take_their_time_from_the_programs_own_clock():
    trace = record(build("neighbours/own_clock.c", "-rdynamic"), options=["--clock", "monotonic"])
    assert total(sites_in(trace, "churn"), "allocations") == 100


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
@pytest.mark.parametrize("faked", ["-15d", "+0 x10", "2020-01-01 00:00:00"])
def test_collector_does_not_take_its_time_from_libfaketime(clock, faked):
    [library] = Path("/usr/lib").glob("*/faketime/libfaketime.so.1")
    began = time.monotonic()
    trace = record(build("busy_threads.c"), 2, options=["--clock", clock],
                   env={"LD_PRELOAD": library, "FAKETIME": faked})
    elapsed_ns = (time.monotonic() - began) * 1e9
    summary = trace.json("summary")
    assert summary["complete"] and summary["warnings"] == []
    assert 2100000 < summary["duration_ns"] < elapsed_ns
    assert total(sites_in(trace, "work"), "allocations") == 2100000


@pytest.mark.parametrize("function", ["by_malloc", "by_calloc", "by_new"])
def test_light_mode_counts_a_layered_allocators_blocks_once(function):
    allocator = build_library("neighbours/layered_allocator.cc", "-fno-builtin")
    trace = preload(build("neighbours/three_ways.cc"), env={
        "LD_PRELOAD": allocator, "HOLDUP_MODE": "light", "HOLDUP_SAMPLE_BYTES": "4K"})
    assert total(sites_in(trace, function), "allocations") == pytest.approx(200000, rel=0.1)


@pytest.mark.parametrize("function", ["execv", "execvp"])
def test_later_preload_gets_the_exec_call_that_the_program_made(function):
    script = f"import ctypes; ctypes.CDLL(None).{function}(b'/bin/true', (ctypes.c_char_p * 2)())"
    wrapper = build_library("neighbours/exec_wrapper.c")
    trace = preload(sys.executable, "-c", script, env={"LD_PRELOAD": wrapper})
    assert trace.stdout == f"{function}\n"


def test_coroutines_stack_is_not_taken_for_the_first_threads_own():
    program = build("neighbours/first_walk_in_coroutine.c", "-Wl,--no-as-needed", LIBRARY,
                    f"-Wl,-rpath,{LIBRARY.parent}")
    assert run(program).stdout == "ok\n"


def test_block_of_an_unseen_allocator_is_no_leak():
    trace = record(build("neighbours/own_realloc.c", "-fno-builtin"))
    assert trace.json("summary")["heap"]["leaked_bytes"] == 0
