"""Sampling threads from outside, on programs whose times are known."""

import json
import os
import shutil

import pytest

from harness import (HOLDUP, PREFIX, PROGRAMS, Trace, build, functions, holdup, record, rows_in,
                     run, scratch, total, wait_for)

MS = 1_000_000
TIMES = ("cpu_ns", "run_queue_ns", "off_cpu_ns")


def known(*flags):
    return build("threads/known_times.c", *flags)


def record_under(prefix, *command, options=(), tool=HOLDUP):
    folder = scratch()
    folder.chmod(0o777)
    path = folder / "trace.holdup"
    return Trace(path, run(*prefix, tool, "record", "-o", path, *options, "--", *command))


def record_as_ordinary_user(program):
    if os.geteuid():
        return record(program)
    folder = scratch()
    folder.chmod(0o755)
    shutil.copytree(PREFIX, folder / "prefix")
    return record_under(["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"],
                        shutil.copy(program, folder), tool=folder / "prefix/bin/holdup")


def with_perf_events(trace, *arguments):
    report = trace.json("threads", *arguments)
    if any("Perf events were refused" in warning for warning in report["warnings"]):
        pytest.skip("this machine refuses perf events")
    return report


def time_in(report, function):
    return total([row for row in report["functions"] if row["function"] == function], "total_ns")


def check_totals_and_sleeps(trace, report):
    truths = [json.loads(line) for line in trace.stdout.splitlines()]
    threads = {row["tid"]: row for row in report["threads"]}
    assert len(truths) == 2
    for truth in truths:
        row = threads[truth["tid"]]
        assert row["cpu_ns"] == pytest.approx(truth["cpu_ns"], rel=0.1, abs=5 * MS)
        assert sum(row[time] for time in TIMES) == pytest.approx(truth["life_ns"], rel=0.15)
    for function, expected in ("long_nap", 600 * MS), ("short_nap", 200 * MS):
        rows = rows_in(report["off_cpu_stacks"], function)
        assert total(rows, "time_ns") == pytest.approx(expected, abs=60 * MS)
        assert {(row["kind"], "stack_cut" in row) for row in rows} == {("timer", False)}
        names = functions(rows[0]["stack"])
        assert names[names.index("nap"):][:4] == ["nap", function, "rest", "measured"]


RECORDERS = {
    "exact": lambda: record(known()),
    "light, with frame pointers": lambda: record(known("-O0"), options=["--mode", "light"]),
    "forked": lambda: record(known(), "fork"),
    "ordinary user": lambda: record_as_ordinary_user(known()),
}


@pytest.mark.parametrize("how", RECORDERS)
def test_times_agree_with_the_program(how):
    trace = RECORDERS[how]()
    report = trace.json("threads")
    check_totals_and_sleeps(trace, report)
    with_perf_events(trace)
    heavy, light = time_in(report, "heavy"), time_in(report, "light")
    assert heavy / (heavy + light) == pytest.approx(0.75, rel=0.15)
    assert not [row for row in rows_in(report["cpu_stacks"], "heavy") if "stack_cut" in row]


def test_without_perf_events_all_else_works_and_the_report_says_so():
    trace = record_under([build("threads/refuse_perf.c")], known())
    report = trace.json("threads")
    check_totals_and_sleeps(trace, report)
    assert [row["function"] for row in report["functions"]] == ["[not sampled]"]
    assert "CAP_PERFMON" in report["warnings"][0]
    assert "holdup: warning" not in trace.stderr


@pytest.fixture(scope="module")
def plain():
    return record(known())


@pytest.mark.parametrize("metric, function",
                         [("cpu_ns", "work;heavy"), ("off_cpu_ns", "rest;long_nap;nap")])
def test_flame_graph_has_the_whole_time(plain, metric, function):
    expected = with_perf_events(plain)["totals"][metric]
    lines = plain.text("flame", "--metric", metric, "-f", "folded").splitlines()
    assert sum(int(line.split()[-1]) for line in lines) == pytest.approx(expected, rel=0.15)
    assert any(function in line for line in lines)


def test_window_cuts_a_sleep(plain):
    report = plain.json("threads", "-t", "250ms-450ms")
    assert [row["life_ns"] for row in report["threads"]] == [pytest.approx(200 * MS, rel=0.2)] * 3


def test_two_threads_on_one_cpu_wait_for_it():
    rows = record(known(), "crowded").json("threads")["threads"][:2]
    assert [row["run_queue_ns"] > 300 * MS > row["off_cpu_ns"] for row in rows] == [True, True]


def test_stacks_pass_through_a_signal_handler():
    report = with_perf_events(record(known(), "signal"))
    assert {"on_signal", "main"} <= set(functions(report["cpu_stacks"][0]["stack"]))


def test_lost_samples_are_counted():
    report = with_perf_events(record(known(), "outrun", options=["--sample-hz", "1000"]))
    assert report["totals"]["lost_samples"] > 10
    assert any("were lost" in warning for warning in report["warnings"])
    assert report["totals"]["cpu_ns"] == pytest.approx(600 * MS, rel=0.15)


def test_sampling_goes_on_in_the_background():
    trace = record(known(), "daemon")
    wait_for(lambda: trace.json("threads")["complete"])
    assert time_in(with_perf_events(trace), "heavy") > 300 * MS


def test_flight_checkpoint_keeps_the_totals():
    script = f"{known()}; exec {build(PROGRAMS / '../golden/hooks.c')} 300000"
    trace = record("sh", "-c", script, options=["--flight", "64K"])
    assert trace.json("summary")["flight"]["overwritten"] > 0
    trace.stdout = "\n".join(trace.stdout.splitlines()[:2])
    check_totals_and_sleeps(trace, trace.json("threads"))


def test_page_faults_are_sampled(plain):
    with_perf_events(plain)
    trace = record(known(), "faults", options=["--counters", "page-faults"])
    lines = trace.text("flame", "--metric", "page_faults", "-f", "folded").splitlines()
    faults = sum(int(line.split()[-1]) for line in lines if "touch_pages" in line)
    assert faults == pytest.approx(10000, rel=0.15)


def test_counter_that_cannot_be_had_is_refused():
    result = run(build("threads/refuse_perf.c"), HOLDUP, "record", "--counters", "cache-misses",
                 "true", status=125, cwd=scratch())
    assert "--counters cache-misses: perf events are refused" in result.stderr


@pytest.mark.parametrize("options, message", [
    (["--sample-hz", "0"], "give 1 to 1000"),
    (["--sample-hz", "50", "--only", "heap"], "needs 'threads' in --only"),
])
def test_wrong_options_are_named(options, message):
    assert message in holdup("record", *options, "true", status=125, cwd=scratch()).stderr


def test_only_can_leave_sampling_out():
    report = record(known(), "signal", options=["--only", "heap"]).json("threads")
    assert report["threads"] == []
    assert "were not sampled" in report["warnings"][0]


def test_used_up_quota_is_a_finding():
    prefix = [PROGRAMS / "threads/with_quota"]
    if run(*prefix, "true", status=None).returncode:
        pytest.skip("this machine allows no mount namespace")
    finding = record_under(prefix, "sleep", "1").json("summary")["findings"][0]
    assert finding["kind"] == "cpu_starvation"
    assert "quota of 0.50 CPUs" in finding["text"]


def test_slow_zone_says_where_its_time_went():
    trace = record(known())
    report = trace.json("zones", "--slowest", "0")
    stories = {row["name"]: row["time_spent"] for row in report["slowest"]}
    assert "asleep in usleep under nap < long_nap" in stories["rest"]
    with_perf_events(trace)
    assert {row["name"]: row["cpu_ns"] for row in report["zones"]} == {
        "work": pytest.approx(600 * MS, rel=0.15), "rest": pytest.approx(0, abs=20 * MS)}


def test_chrome_export_has_the_states(plain):
    events = json.loads(plain.text("export", "-f", "chrome"))["traceEvents"]
    states = [event for event in events if event.get("cat") == "state"]
    assert sum(event["args"]["cpu_ns"] for event in states) == (
        plain.json("threads")["totals"]["cpu_ns"])
    assert [event["dur"] for event in states if "long_nap" in event["args"].get("site", "")] == [
        pytest.approx(600_000, rel=0.15)]


def test_check_gates_cpu_time(plain):
    plain.text("check", "--max", "threads.cpu_ns=2s")
    assert "threads.cpu_ns" in plain.text("check", "--max", "threads.cpu_ns=300ms", status=1)


def test_sampled_sleeps_are_waits_and_hooked_ones_count_once(plain):
    waits = plain.json("waits")["waits"]
    (nap,) = rows_in(waits, "long_nap")
    assert (nap["kind"], nap["idle"], nap["estimate"]) == ("sleep", True, True)
    assert nap["wait_ns"] == pytest.approx(600 * MS, abs=60 * MS)
    assert {(row["kind"], row["estimate"]) for row in rows_in(waits, "run_threads")} == {
        ("join", False)}


def test_time_of_threads_too_brief_to_be_seen_is_told():
    report = record(known(), "brief", options=["--sample-hz", "10"]).json("threads")
    assert any("too brief to be seen" in warning for warning in report["warnings"])
