"""Recording without a collector: holdup_start, holdup_stop and the flight recorder."""

import functools
import stat

import pytest

from harness import (HOLDUP, PREFIX, Trace, background, build, holdup, record, rows_in, run,
                     scratch, total)
from puppet import namespaces, outcomes, warnings

COUNTS = ("observed", "stored", "retained", "overwritten", "dropped", "oversized")


@functools.cache
def linked(source, *options, name=None):
    flags = run("pkg-config", "--cflags", "--libs", "holdup",
                env={"PKG_CONFIG_PATH": PREFIX / "lib/pkgconfig"}).stdout.split()
    return build(source, *options, "-Wl,--as-needed", *flags, f"-Wl,-rpath,{PREFIX}/lib", name=name)


def two_traces():
    directory = scratch()
    return Trace(directory / "first"), Trace(directory / "second")


def run_case(case):
    traces = two_traces()
    run(linked("api_standalone.c"), case, *traces)
    return traces


def events(trace, kinds):
    return trace.json("dump", "--type", kinds)["events"]


def assert_holds_work(trace, rounds):
    summary = trace.json("summary")
    assert summary["complete"] and len(summary["processes"]) == 1
    assert "api_standalone" in summary["processes"][0]["command"]
    assert summary["locks"]["acquisitions"] == rounds
    assert total(rows_in(trace.json("heap")["sites"], "work"), "allocations") == rounds
    [zone] = trace.json("zones")["zones"]
    assert (zone["name"], zone["count"], zone["allocated_bytes"]) == ("work", rounds, 100 * rounds)


@pytest.mark.parametrize("case", ["path", "descriptor", "function", "exit", "function-exit",
                                  "last-thread", "signals", "small-stacks", "second-exit"])
def test_a_program_records_itself(case):
    assert_holds_work(run_case(case)[0], 10)


def test_the_last_thread_ends_the_process_after_a_chroot():
    trace, _ = two_traces()
    run(*namespaces("--mount"), linked("api_standalone.c"), "jail", trace, cwd=scratch())
    assert_holds_work(trace, 10)


@pytest.mark.parametrize("case", ["exit", "function-exit"])
def test_a_return_from_main_is_an_exit(case):
    assert outcomes(run_case(case)[0]) == ["exited with 0"]


def test_a_later_recording_can_have_deeper_stacks():
    assert total(rows_in(run_case("deeper")[0].json("heap")["sites"], "main"), "allocations") == 10


def test_a_recording_that_cannot_see_the_program_does_not_look_healthy():
    trace, _ = two_traces()
    library = linked("api_in_library.c", "-DIS_LIBRARY", "-shared", "-fPIC", name="libstarter.so")
    run(build("api_in_library.c", library), trace)
    assert "loaded after the C library" in warnings(trace)
    for limit in ("locks.wait_ns=0", "heap.allocations=0"):
        holdup("check", trace, "--max", limit, status=1)


def test_a_trace_replaces_its_file_and_is_private():
    trace, _ = two_traces()
    trace.path.write_bytes(b"x" * 100_000)
    run(linked("api_standalone.c"), "path", trace)
    assert stat.S_IMODE(trace.path.stat().st_mode) == 0o600
    assert trace.json("summary")["heap"]["allocations"] == 10
    assert b"xxxx" not in trace.path.read_bytes()


def assert_has_early_names(trace):
    assert [lock["name"] for lock in trace.json("locks")["locks"]] == ["lock named early"]
    assert [event["text"] for event in events(trace, "app_info")] == ["said early"]
    assert trace.json("zones", "--thread", "named early")["zones"]


def test_each_recording_has_the_names_and_no_half_zones():
    first, second = run_case("twice")
    assert_holds_work(second, 3)
    assert len(events(first, "zone_end")) == 10 and len(events(second, "zone_end")) == 3
    assert_has_early_names(first)
    assert_has_early_names(second)


def test_names_that_were_given_in_standby_reach_the_recording():
    unused, trace = two_traces()
    with background(HOLDUP, "record", "--standby", "--", build("api_standalone.c"), "standby",
                    unused, cwd=scratch()) as recording:
        holdup("start", int(recording.stdout.readline()), "-o", trace)
        assert recording.wait() == 0
    assert_has_early_names(trace)


@pytest.mark.parametrize("case", ["fork-while-naming", "parked", "cancel"])
def test_an_interrupted_call_does_not_hold_up_the_next(case):
    run_case(case)


def test_the_mode_and_the_choice_of_events_are_options():
    trace, _ = run_case("light")
    assert 1500 < len(events(trace, "alloc")) < 2400 and not events(trace, "lock_acquire")
    assert trace.json("summary")["heap"]["allocations"] == pytest.approx(20_000, rel=0.15)


def test_a_forked_child_leaves_the_trace_alone_and_can_have_its_own():
    parent, child = run_case("fork")
    assert_holds_work(parent, 10)
    assert_holds_work(child, 3)


def test_starting_and_stopping_among_busy_threads():
    summary = run_case("load")[0].json("summary")
    assert summary["complete"] and summary["heap"]["allocations"] >= 10


def test_wrong_calls_and_failing_outputs_give_errors_and_harm_nothing():
    trace, _ = two_traces()
    trace.path.write_text("precious")
    run(linked("api_standalone.c"), "errors", trace)
    assert trace.path.read_text() == "precious"


@pytest.mark.parametrize("case", ["takeover", "memory"])
def test_a_recording_that_ends_early_says_so(case):
    assert not run_case(case)[0].json("summary")["complete"]


def test_a_collector_keeps_its_process():
    own, _ = two_traces()
    assert_holds_work(record(linked("api_standalone.c"), "collector", own), 10)
    assert not own.path.exists()


def test_without_the_library_starting_says_so():
    run(build("api_standalone.c"), "absent", "unused")


def fly(policy, zones, names_bytes=65536):
    trace, after_reset = two_traces()
    printed = run(linked("api_flight.c"), policy, zones, names_bytes, trace, after_reset).stdout
    counts = dict(zip(COUNTS, map(int, printed.split())))
    assert counts["observed"] == counts["stored"] + counts["dropped"] + counts["oversized"]
    assert counts["stored"] == counts["retained"] + counts["overwritten"]
    assert counts["oversized"] == 1
    assert trace.json("summary")["flight"] == counts
    assert [event["value"] for event in events(after_reset, "zone_value")] == [7]
    return trace, counts, [event["value"] for event in events(trace, "zone_value")]


def test_a_ring_with_room_keeps_everything():
    trace, counts, numbers = fly("overwrite", 10)
    assert numbers == list(range(10))
    assert counts["overwritten"] == counts["dropped"] == 0
    assert len(trace.json("dump")["events"]) == counts["retained"]


def test_a_ring_that_wraps_keeps_the_newest_events_and_all_names():
    trace, counts, numbers = fly("overwrite", 20_000)
    assert counts["overwritten"] > 100 * counts["retained"] and counts["dropped"] == 0
    assert counts["observed"] - fly("overwrite", 10)[1]["observed"] == 9 * (20_000 - 10)
    assert len(numbers) > 20 and numbers == list(range(20_000 - len(numbers), 20_000))
    [lock] = trace.json("locks", "--thread", "pilot")["locks"]
    assert lock["name"] == "cockpit" and rows_in(lock["holders"], "numbered_zone")
    assert [event["name"] for event in events(trace, "fiber_name")] == ["autopilot"]
    assert [event["unit"] for event in events(trace, "plot_config")] == ["litres"]
    assert not events(trace, "notice")


def test_a_gate_does_not_pass_on_a_ring_that_has_wrapped():
    trace = run_case("wrap")[0]
    assert "overwritten" in trace.text("check", "--max", "heap.leaked_bytes=1G", status=1)


def test_a_gpu_clock_stays_calibrated_through_a_wrap():
    trace = fly("overwrite", 20_000)[0]
    context, before, span = events(trace, "gpu_context,plot_real,gpu_span")
    begin_ns = context["time_ns"] + (span["gpu_begin"] - context["gpu_time"]) * 2
    assert before["time_ns"] - 100_000 <= begin_ns <= span["time_ns"] + 100_000


def test_a_ring_that_stops_keeps_the_oldest_events():
    trace, counts, numbers = fly("stop", 1000)
    assert counts["overwritten"] == 0 and counts["dropped"] > 8000
    assert len(numbers) > 20 and numbers == list(range(len(numbers)))
    assert len(trace.json("dump")["events"]) == counts["retained"]
    assert not trace.json("summary")["complete"]


def test_a_full_buffer_of_names_is_admitted():
    trace, _, numbers = fly("overwrite", 1000, names_bytes=4096)
    assert numbers[-1] == 999
    assert any("buffer for names was full" in text for text in trace.json("summary")["warnings"])
