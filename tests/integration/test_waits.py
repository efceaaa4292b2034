"""Waits of a known length, on each kind of object, and where they reach."""

import json

import pytest

from harness import (HOLDUP, ROOT, Trace, background, build, functions, holdup, record, rows_in,
                     scratch, total, wait_for)

pytestmark = pytest.mark.library

# The argument of the program, and the kind and the name of its object.
OBJECTS = {
    "condition": ("condition", "condition"),
    "c11": ("condition", "c11_condition"),
    "semaphore": ("semaphore", "semaphore"),
    "shared": ("semaphore", "block from main"),
    "futex": ("futex", "futex"),
    "barrier": ("barrier", "barrier"),
    "spinlock": ("spinlock", "spinlock"),
}
MODES = ["exact", "light"]


def known(*arguments, options=()):
    return record(build("waits/known.c"), *arguments, options=options)


def sleepers_wait(trace):
    (wait,) = [row for row in rows_in(trace.json("waits")["waits"], "sleeper")
               if not row["estimate"]]
    assert wait["count"] == 1
    assert wait["wait_ns"] == pytest.approx(int(trace.stdout), rel=0.1)
    return wait


@pytest.fixture(scope="module")
def in_zone():
    return known("semaphore", "zone")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", OBJECTS)
def test_wait_has_its_length_and_its_waker(name, mode):
    wait = sleepers_wait(known(name, options=["--mode", mode]))
    assert wait["kind"] == OBJECTS[name][0]
    assert wait["object"].startswith(OBJECTS[name][1])
    assert wait["idle"] == (name != "spinlock")
    (waker,) = wait["wakers"]
    assert functions(waker["stack"])[0] == "waker"
    assert waker["wait_ns"] == wait["wait_ns"]


def test_join_is_a_wait():
    assert sleepers_wait(known("join"))["kind"] == "join"


def test_wait_that_timed_out_has_no_waker():
    wait = sleepers_wait(known("timeout"))
    assert (wait["timeouts"], wait["wakers"]) == (1, [])


def test_spinlock_counts_among_the_locks():
    trace = known("spinlock")
    report = trace.json("locks")
    (lock,) = report["locks"]
    assert report["totals"]["wait_ns"] == lock["blocked_ns"] + lock["handoff_ns"]
    assert lock["wait_ns"] == pytest.approx(int(trace.stdout), rel=0.1)
    assert total(rows_in(lock["holders"], "waker"), "blocked_ns") == lock["blocked_ns"]


def test_only_leaves_waits_out():
    assert known("semaphore", options=["--only", "locks"]).json("waits")["waits"] == []


def test_slow_zone_shows_its_wait_and_the_waker(in_zone):
    assert not sleepers_wait(in_zone)["idle"]
    (zone,) = in_zone.json("zones")["zones"]
    assert zone["wait_ns"] == pytest.approx(int(in_zone.stdout), rel=0.1)
    text = in_zone.text("zones", "--slowest", "1")
    assert "for semaphore" in text and "ended by" in text and "waker" in text


@pytest.mark.parametrize("metric, function", [("stall_ns", "sleeper"), ("waker_ns", "waker")])
def test_metrics_weigh_the_waiter_and_the_waker(in_zone, metric, function):
    (line,) = in_zone.text("flame", "--metric", metric, "-f", "folded").splitlines()
    stack, weight = line.rsplit(" ", 1)
    assert stack.endswith(function)
    assert int(weight) == sleepers_wait(in_zone)["wait_ns"]


def test_check_gates_stalls(in_zone):
    in_zone.text("check", "--max", "waits.stall_ns=10s")
    assert "sleeper" in in_zone.text("check", "--max", "waits.stall_ns=1ms", status=1)


def test_chrome_has_an_arrow_from_the_waker(in_zone):
    events = json.loads(in_zone.text("export", "-f", "chrome", "-o", "-"))["traceEvents"]
    threads = {event["name"]: event["tid"] for event in events if event["ph"] == "X"}
    arrow = {event["ph"]: event["tid"] for event in events if event["ph"] in "sf"}
    assert arrow == {"s": threads["wake semaphore"], "f": threads["wait on semaphore"]}


@pytest.mark.parametrize("arguments, snapshots", [(["zone"], 1), ([], 0)])
def test_only_a_stall_triggers_a_snapshot(arguments, snapshots):
    trace = known("semaphore", *arguments, options=["--flight", "1M", "--trigger-wait", "100ms"])
    assert len(list(trace.path.parent.glob("*wait*"))) == snapshots


@pytest.mark.parametrize("scenario, snapshots", [("row", 1), ("worker", 0)])
def test_wait_that_a_peer_ends_triggers_a_snapshot(scenario, snapshots):
    trace = record(build("waits/chains.c"), scenario,
                   options=["--flight", "1M", "--trigger-wait", "200ms"])
    assert len(list(trace.path.parent.glob("*wait*"))) == snapshots


@pytest.mark.parametrize("mode", MODES)
def test_mutex_whose_holder_waits_on_a_condition_has_its_root(mode):
    trace = record(build("waits/chains.c"), "condition", options=["--mode", mode])
    (wait,) = [row for row in rows_in(trace.json("waits")["waits"], "want") if not row["estimate"]]
    (waker,) = wait["wakers"]
    assert functions(waker["stack"])[0] == "hold"
    assert functions(waker["root_stack"])[0] == "commit"


def test_flight_recording_keeps_waits_that_its_ring_has_lost():
    trace = record(build("waits/relay.c"), options=["--flight", "64K"], cwd=scratch())
    assert trace.json("summary")["flight"]["overwritten"] > 0
    (wait,) = rows_in(trace.json("waits")["waits"], "sleep_throughout")
    assert [functions(waker["stack"])[0] for waker in wait["wakers"]] == ["main"]
    passed = [row for row in rows_in(trace.json("waits")["waits"], "relay")
              if row["kind"] == "condition"]
    assert total(passed, "count") == pytest.approx(int(trace.stdout), rel=0.05)


def test_consumer_kept_off_the_mutex_is_not_counted_twice():
    waits = Trace(ROOT / "tests/golden/waits.holdup").json("waits")["waits"]
    by_kind = {row["kind"]: row["wait_ns"] for row in rows_in(waits, "visit")}
    events = Trace(ROOT / "tests/golden/waits.holdup").json("dump")["events"]
    begin, end = (next(event["time_ns"] for event in events if event["type"] == name)
                  for name in ("condition_wait", "condition_wake"))
    assert by_kind["mutex"] > 15e6
    assert by_kind["condition"] + by_kind["mutex"] == pytest.approx(end - begin, rel=0.02)


def test_top_shows_a_deadlock_while_it_lasts():
    with background(HOLDUP, "record", "-o", scratch() / "hung.holdup", "--",
                    build("waits/hung.c")) as recorder:
        pid = recorder.stdout.readline().strip()
        wait_for(lambda: "is being joined" in holdup("top", pid, "--once",
                                                     env={"COLUMNS": 200}).stdout, "the deadlock")
