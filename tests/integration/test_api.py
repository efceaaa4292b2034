"""holdup.h and the Tracy-compatible headers: how they build, and what their calls record."""

import ctypes
import re

import pytest

from harness import (INCLUDE, LIBRARY, PREFIX, PROGRAMS, ROOT, build, build_library, functions,
                     record, run, scratch, total)

pytestmark = pytest.mark.library

STRICT = ("-Werror", "-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Wconversion", "-Wcast-qual",
          "-Wundef", "-Wformat=2")
STRICT_C = ("-std=c99", "-Wstrict-prototypes", "-Wmissing-prototypes")
STRICT_CXX = ("-xc++", "-std=c++11", "-Wold-style-cast", "-Wzero-as-null-pointer-constant")
COMPAT = f"-I{INCLUDE}/holdup/compat"


def events_of(trace, kind, *fields):
    """Returns the named fields of each event of one type, as tuples or as single values."""
    events = trace.json("dump", "--type", kind)["events"]
    rows = [tuple(event.get(field) for field in fields) for event in events]
    return [row[0] for row in rows] if len(fields) == 1 else rows


def by_name(rows):
    assert len({row["name"] for row in rows}) == len(rows)
    return {row["name"]: row for row in rows}


def zone_counts(trace):
    return {zone["name"]: zone["count"] for zone in trace.json("zones")["zones"]}


def acquisitions(trace):
    return {name: (lock["kind"], lock["acquisitions"])
            for name, lock in by_name(trace.json("locks")["locks"]).items()}


@pytest.fixture(scope="module")
def everything():
    return record(build("api_everything.c"), "recorded")


@pytest.mark.parametrize("disable", [[], ["-DHOLDUP_DISABLE"]], ids=["enabled", "disabled"])
@pytest.mark.parametrize("compiler", [
    ("gcc", *STRICT_C, "-Wdeclaration-after-statement"), ("clang", *STRICT_C),
    ("g++", *STRICT_CXX, "-Wuseless-cast"), ("clang++", *STRICT_CXX)], ids=lambda words: words[0])
def test_the_header_is_quiet_in_strict_modes(compiler, disable):
    run(*compiler, *STRICT, *disable, "-fsyntax-only", f"-I{INCLUDE}",
        PROGRAMS / "api_everything.c")


def test_without_holdup_the_calls_do_nothing():
    run(build("api_everything.c"))


def test_a_disabled_build_has_no_trace_of_the_calls():
    program = build("api_everything.c", "-DHOLDUP_DISABLE", "-O0", "-g0")
    contents = program.read_bytes()
    for remnant in (b"holdup_", b"outer", b"paired", b"hello", b"named mutex", b"first name",
                    b"before renaming", b"dl_iterate_phdr"):
        assert remnant not in contents
    assert zone_counts(record(program)) == {}


@pytest.mark.parametrize("flags", [("-fPIE", "-pie"), ("-fno-pie", "-no-pie"), ("-flto",)],
                         ids=["pie", "non-pie", "lto"])
def test_programs_and_plugins_find_the_library_and_leave_errors_alone(flags):
    command = build("api_quiet.c", *flags), build_library("api_quiet.c", "-Wl,-z,defs")
    run(*command)
    assert zone_counts(record(*command)) == {"early": 2, "quiet": 2}


def test_bindings_get_the_table_by_a_symbol():
    get_table = ctypes.CDLL(str(LIBRARY)).holdup_get_table
    get_table.restype = ctypes.POINTER(ctypes.c_uint32)
    entries = re.findall(r"\(\*\w+\)\(", (INCLUDE / "holdup/table.h").read_text())
    assert get_table()[:2] == [8 + 8 * len(entries), 1]


def test_zones_nest_and_close_on_every_way_out(everything):
    assert events_of(everything, "zone_begin", "name") == [
        "outer", "stacked", "run-time name", "paired", "before renaming", "sized", "leave_early",
        "colored"]
    assert events_of(everything, "zone_end", "name") == [
        "paired", "before renaming", "sized", "colored", "leave_early", "run-time name", "stacked",
        "outer"]
    places = everything.json("zones", "--by", "location")["zones"]
    assert ("eval", "a.lua", 12) in [(row["function"], row["file"], row["line"]) for row in places]


@pytest.mark.parametrize("kind, fields, expected", [
    ("zone_text", ["text"], ["plain", "cut", "request 7"]),
    ("zone_value", ["value"], [42]),
    ("zone_color", ["color"], [0xff0000]),
    ("zone_name", ["name"], ["renamed"]),
    ("frame", ["detail", "set"],
     [("mark", None), ("mark", "physics"), ("start", "audio"), ("end", "audio")]),
    ("plot_config", ["detail", "name", "unit", "color"], [("stepped", "queue", "bytes", 0xff00)]),
    ("plot_integer", ["name", "value"], [("queue", -5)]),
    ("plot_real", ["name", "value"], [("load", 0.5)]),
    ("message", ["text", "color"],
     [("hello", 0), ("sized", 0), ("red", 0xff0000), ("with a stack", 0), ("1".rjust(2000), 0)]),
    ("app_info", ["text"], ["version 3"]),
    ("snapshot_request", ["reason"], ["asked"]),
    ("fiber_name", ["fiber", "name"], [(1, "first name"), (1, "job")]),
    ("fiber_hint", ["fiber", "group"], [(1, -2)]),
    ("fiber_enter,fiber_leave,fiber_end", ["type"], ["fiber_enter", "fiber_leave", "fiber_end"]),
    ("gpu_context", ["context", "name", "period_ns"], [(1, "queue 0", 2)]),
    ("gpu_calibration", ["context", "gpu_time"], [(1, 2000)]),
    ("gpu_span", ["context", "name", "gpu_begin", "gpu_end"], [(1, "shadows", 2100, 2600)]),
    ("sample", ["kind", "weight"], [("wall", 3), ("cpu", 4)]),
    ("hardware_sample", ["counter", "weight", "target_tid"], [("cache misses", 5, 77)]),
    ("context_switch", ["cpu", "old_tid", "new_tid", "reason"], [(1, 77, 78, "preempted")]),
    ("thread_wakeup", ["cpu", "target_tid", "waker_tid"], [(1, 77, 78)]),
    ("thread_process", ["target_tid", "target_pid", "process_name"], [(78, 70, "other")]),
    ("cpu_topology", ["cpu", "package", "die", "core"], [(1, 2, 3, 4)]),
    ("system_time", ["busy_percent"], [12.5]),
    ("system_power", ["domain", "microjoules"], [("package-0", 900)]),
], ids=lambda value: value if isinstance(value, str) else "")
def test_each_call_records_its_arguments(everything, kind, fields, expected):
    assert events_of(everything, kind, *fields) == expected


def test_pools_are_apart_and_begin_at_the_programs_own_call(everything):
    sites = everything.json("heap")["sites"]
    assert {functions(site["stack"])[0] for site in sites} == {"memory"}
    for pool, allocated, leaked in ("traced", 30, 0), ("first", 100, 0), ("second", 200, 200), (
            "dropped", 300, 0):
        own = [site for site in sites if site["pool"] == pool]
        assert (total(own, "allocated_bytes"), total(own, "leaked_bytes")) == (allocated, leaked)


def test_locks_go_by_their_names(everything):
    assert acquisitions(everything) == {
        "named mutex": ("mutex", 1), "spin": ("custom", 2), "readers": ("custom", 1)}


def test_limits_signals_fibers_and_forks():
    trace = record(build("api_edges.c"))
    zones = trace.json("zones")["zones"]
    counts = {zone["name"]: zone["count"] for zone in zones}
    assert all(counts.pop(f"name {number}") == 1 for number in range(100_000))
    assert counts.pop("interrupted") == int(trace.stdout)
    assert counts == {"x" * 100_000: 1, "in a handler": 200, "migrates": 1, "run-time migrant": 1,
                      "around a fork": 1, "in the child": 1}
    assert total(zones, "partial") == 0 and trace.json("summary")["complete"]


def test_failed_resize_leaves_the_block_with_its_site():
    heap = record(build("api_failed_resize.c")).json("heap", "--top", "0")
    pooled = [("make" in functions(site["stack"]),
               site["allocations"], site["temporary_allocations"], site["leaked_bytes"])
              for site in heap["sites"] if site["pool"] == "pool"]
    assert (pooled, heap["errors"]) == ([(True, 1, 0, 100)], [])


def test_child_that_is_forked_during_a_naming_has_every_name():
    trace = record(build("api_fork_naming.c"))
    names = events_of(trace, "lock_name", "pid")
    children = [process["pid"] for process in trace.json("summary")["processes"][1:]]
    assert [names.count(child) for child in children] == [2] * 40


@pytest.mark.parametrize("enable", [[], ["-DTRACY_ENABLE"]], ids=["off", "on"])
@pytest.mark.parametrize("compiler, source", [
    (("clang++", "-std=c++14"), "tracy_macros.cc"), (("gcc", *STRICT_C), "tracy_c_macros.c"),
    (("g++", "-xc++"), "tracy_c_macros.c")], ids=["c++", "c", "c-as-c++"])
def test_tracy_code_builds_with_only_its_include_path(compiler, source, enable):
    run(*compiler, *STRICT, *enable, COMPAT, "-fsyntax-only", PROGRAMS / source)


def test_tracy_macros_record():
    program = build("tracy_macros.cc", "-DTRACY_ENABLE", COMPAT)
    run(program)
    trace = record(program)
    assert zone_counts(trace) == dict.fromkeys(
        ["unnamed_zone", "inner", "shown", "transient", "stacked", "renamed 1"], 1)
    assert events_of(trace, "zone_text", "text") == ["text", "3 apples"]
    assert events_of(trace, "zone_color", "color") == [0xff6347]
    assert events_of(trace, "message", "text") == ["active", "sized", "deep", "logged"]
    assert events_of(trace, "frame", "set") == [None, "named set", "paired set", "paired set"]
    assert events_of(trace, "plot_config", "unit") == ["bytes"]
    assert events_of(trace, "plot_integer,plot_real", "value") == [4096, 0.25]
    assert events_of(trace, "pool_alloc", "pool", "size") == [(None, 8), ("tracy pool", 6)]
    assert events_of(trace, "fiber_name", "name") == ["tracy fiber"]
    assert "tracy thread" in events_of(trace, "thread_name", "name")
    assert acquisitions(trace) == {
        "table_mutex": ("mutex", 5), "described": ("mutex", 3), "custom name": ("mutex", 1),
        "readers": ("rwlock", 2), "spin": ("custom", 2)}


@pytest.mark.parametrize("mode", ["exact", "light"])
def test_a_wrapped_spinlock_is_blamed_only_when_it_is_in_the_way(mode):
    trace = record(build("tracy_macros.cc", "-DTRACY_ENABLE", COMPAT), options=["--mode", mode])
    spin = by_name(trace.json("locks")["locks"])["spin"]
    assert spin["contended"] == 1
    holder = max(spin["holders"], key=lambda holder: holder["blocked_ns"])
    assert "contend_for_the_spinlock" in functions(holder["stack"])[0]
    assert holder["blocked_ns"] >= 20_000_000


def test_tracy_c_macros_record():
    program = build("tracy_c_macros.c", "-DTRACY_ENABLE", COMPAT)
    run(program)
    trace = record(program)
    assert zone_counts(trace) == {"zones": 1, "named": 1, "scripted": 1}
    assert events_of(trace, "zone_text,message", "text") == ["text", "2 pears", "from c"]
    assert events_of(trace, "plot_integer,plot_real", "value") == [1.5, 3]
    assert events_of(trace, "pool_alloc,pool_free", "pool") == ["c pool", "c pool"]
    assert events_of(trace, "fiber_name", "name") == ["c fiber"]
    assert acquisitions(trace) == {"over_a_mutex": ("mutex", 4), "over_nothing": ("custom", 4)}


def test_tracy_c_functions_record_with_the_flags_of_pkg_config():
    flags = run("pkg-config", "--cflags", "holdup",
                env={"PKG_CONFIG_PATH": PREFIX / "lib/pkgconfig"}).stdout.split()
    program = build("tracy_c_functions.c", "-DTRACY_ENABLE", *STRICT_C, *STRICT, *flags)
    run(program)
    trace = record(program)
    assert zone_counts(trace) == {"direct": 1}
    assert events_of(trace, "zone_text,message", "text") == ["4 plums", "newer", "older"]
    assert events_of(trace, "pool_alloc", "pool", "size") == [
        (None, 1), (None, 2), ("newer pool", 3), ("older pool", 4)]
    assert events_of(trace, "pool_free", "pool") == [None, "newer pool"]
    assert events_of(trace, "plot_integer", "value") == [7]
    assert trace.json("summary")["threads"][0]["name"] == "binding"


def test_without_tracy_enable_nothing_of_holdup_is_built():
    program = scratch() / "program"
    run("gcc", "-pthread", COMPAT, PROGRAMS / "tracy_c_macros.c", "-o", program)
    assert b"holdup_" not in program.read_bytes()


def test_the_example_services_slow_requests_name_the_holder():
    trace = record(build(ROOT / "tools/examples/service.c"))
    zones = by_name(trace.json("zones")["zones"])
    assert zones["request"]["count"] == 3000
    assert (zones["parse"]["allocations"], zones["audit"]["allocations"]) == (120_000, 3000)
    slowest = trace.text("zones", "--zone", "request", "--slowest", "30")
    for word in "GET /orders/", "parse", "sessions_lock", "maintenance", "compact_sessions":
        assert word in slowest


def test_the_example_frame_loop_drops_frames():
    trace = record(build(ROOT / "tools/examples/frames.c"))
    [frames] = trace.json("frames", "--budget", "20ms")["sets"]
    assert frames["count"] == 60 and frames["over_budget"] >= 6
