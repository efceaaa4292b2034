"""Reports and `check` on what was not seen: no figure or verdict may stand for it."""

import functools

import pytest

from harness import ROOT, Trace, build, holdup, record

LIMIT = ("--max", "heap.leaked_bytes=1G")
# Its ring has wrapped.
FLIGHT = Trace(ROOT / "tests/golden/api_flight.holdup")


def service():
    return build(ROOT / "tools/examples/service.c")


def static():
    return build("puppet.c", "-static", "-DHOLDUP_DISABLE")


@functools.cache
def served(*options):
    return record(service(), options=options)


def verdicts(trace, *arguments, status):
    report = trace.json("check", *arguments, status=status)
    assert report["passed"] == (status == 0)
    return [(each["kind"], each["passed"]) for each in report["checks"]]


def window(*arguments):
    summary = FLIGHT.json("summary", *arguments)
    assert summary["duration_ns"] == summary["to_ns"] - summary["from_ns"]
    return summary["from_ns"], summary["to_ns"], summary["events"]


def test_a_window_on_a_wrapped_ring_is_labelled_with_what_it_counts():
    _, end, _ = window()
    start, checkpoint, events = window("-t", "0-1ns")
    assert start == 0 and 1 < checkpoint < end
    assert window("-t", f"0-{checkpoint}ns") == (0, checkpoint, events)
    assert window("-t", "1ns-") == window("-t", f"{checkpoint}ns-")
    assert window("-t", "1ns-2ns")[:2] == (checkpoint, checkpoint)
    tid = FLIGHT.json("summary")["threads"][0]["tid"]
    assert window("--thread", tid)[:2] == (checkpoint, end)
    totals = FLIGHT.json("diff", "--old-timespan", "0-1ns", "--new-timespan", "1ns-")["totals"]
    [duration] = [row for row in totals if row["metric"] == "duration_ns"]
    assert (duration["old"], duration["new"]) == (checkpoint, end - checkpoint)


def test_a_gate_does_not_pass_on_what_the_ring_has_overwritten():
    assert verdicts(FLIGHT, *LIMIT, status=0) == [("limit", True)]
    assert verdicts(FLIGHT, *LIMIT, "-t", "1ns-", status=1)[0] == ("complete", False)
    verdicts(FLIGHT, *LIMIT, "-t", "1ns-", "--allow-incomplete", status=0)
    verdicts(FLIGHT, *LIMIT, "-t", "1ns-2ns", "--allow-incomplete", status=1)


@pytest.mark.parametrize("launcher", [[], ["env"], ["env", "-i"]])
def test_a_trace_without_its_program_is_incomplete_and_fails(launcher):
    program = build("puppet.c") if "-i" in launcher else static()
    trace = record(*launcher, program, options=["--quiet"])
    assert "is not recorded" in trace.stderr
    assert not trace.json("summary")["program_recorded"]
    text = trace.text("summary")
    assert "INCOMPLETE" in text and "None in what was recorded" not in text
    for arguments in (LIMIT, ()):
        assert [passed for _, passed in verdicts(trace, *arguments, status=1)] == [False]
    verdicts(trace, *LIMIT, "--allow-incomplete", status=0 if launcher else 1)
    verdicts(served(), "--baseline", trace, status=1)


@pytest.mark.parametrize("script", ["{helper}; {program}", "{program}; exec {helper}"])
def test_an_unrecorded_helper_among_recorded_processes_fails_unless_ignored(script):
    trace = record("sh", "-c", script.format(helper=static(), program=build("puppet.c")))
    assert verdicts(trace, *LIMIT, status=1) == [("unseen", False), ("limit", True)]
    verdicts(trace, *LIMIT, "--ignore-program", "other", status=1)
    report = trace.json("check", *LIMIT, "--ignore-program", "pup*")
    assert report["passed"] and report["complete"]
    assert "statically linked" in report["warnings"][0]
    assert trace.json("summary")["program_recorded"]


def test_a_gate_fails_on_what_runs_unseen_behind_a_launcher():
    assert "lacks puppet" in record("timeout", "60", static()).text("check", *LIMIT, status=1)
    trace = record("timeout", "60", build("inner_allocator.c", "-DENTRY_POINT=malloc"))
    assert "allocator is not seen" in trace.text("check", *LIMIT, status=1)
    verdicts(trace, "--max", "locks.wait_ns=1h", status=0)


def test_a_filter_on_a_wrapped_ring_counts_nothing_from_before_it():
    pid = FLIGHT.json("summary")["processes"][0]["pid"]
    filtered, timed = FLIGHT.json("summary", "--pid", pid), FLIGHT.json("summary", "-t", "1ns-")
    assert all(filtered[field] == timed[field] for field in ("from_ns", "heap", "locks"))


def test_a_limit_on_a_heap_that_is_not_hooked_fails():
    trace = record(build("inner_allocator.c", "-DENTRY_POINT=malloc"))
    assert "allocator comes before holdup" in trace.text("check", *LIMIT, status=1)
    verdicts(trace, "--max", "locks.wait_ns=1h", status=0)
    totals = served().json("diff", trace)["totals"]
    assert totals and not [row for row in totals if row["metric"].startswith("heap.")]


def test_a_limit_on_bad_frees_fails_in_light_mode():
    verdicts(served(), "--max", "heap.errors=0", status=0)
    verdicts(served("--mode", "light"), "--max", "heap.errors=0", status=1)


@pytest.mark.parametrize("arguments, reason", [
    (["--zone", "requst"], "No zone is named"), (["--zone", "requests served"], "No zone"),
    (["--zone", "compact", "--thread", "worker 1"], "No zone 'compact'"),
    (["--pid", "2147483647"], "No process"), (["--thread", "wroker"], "No thread"),
    (["-t", "5h-"], "after the trace's end"), (["--match", "no_such"], "--match")])
def test_a_gate_does_not_pass_on_a_typo(arguments, reason):
    report = served().json("check", *LIMIT, *arguments, "--allow-incomplete", status=1)
    [outcome] = report["checks"]
    assert outcome["kind"] == "coverage" and reason in outcome["reason"]


def test_a_zone_that_allocates_nothing_passes_a_limit_of_nothing():
    assert verdicts(served(), "--zone", "session", "--max", "heap.allocations=0", status=0)


def test_a_gate_without_limits_says_that_it_has_none():
    report = served().json("check")
    assert report["passed"] and "No limit was checked" in report["warnings"][0]


def test_match_narrows_a_gate_and_its_blame():
    narrowed = ("--match", "audit_request", "--max")
    verdicts(served(), *narrowed, "heap.allocations=3000", status=0)
    [outcome] = served().json("check", *narrowed, "heap.allocations=2999", status=1)["checks"]
    assert [outcome["value"], *(each["value"] for each in outcome["blame"])] == [3000, 3000]


def test_text_shows_no_zero_for_what_only_left_out():
    no_locks, no_heap = served("--only", "heap", "--mode", "light"), served("--only", "locks")
    assert "Locks\n  Not recorded." in no_locks.text("summary")
    text = no_locks.text("locks")
    assert "not recorded" in text and "0 waits" not in text
    assert "not recorded" in holdup("flame", no_locks, "--metric", "wait_ns").stderr
    text = no_heap.text("heap")
    assert "not recorded" in text and "Nothing was allocated" not in text
    assert "live heap" not in text and "Lifetimes" not in text
    assert no_locks.json("summary")["recorded"] == ["heap", "api"]
