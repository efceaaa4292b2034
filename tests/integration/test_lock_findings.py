"""Order cycles, deadlocks and the other lock findings, each with a healthy twin."""

import signal

import pytest
from harness import HOLDUP, Trace, background, build, functions, holdup, record, scratch, wait_for
from puppet import puppet

KILLED = 128 + signal.SIGKILL
THREE_LOCKS = ["accounts_lock", "audit_lock", "ledger_lock"]


def lock_findings(trace):
    return [finding for finding in trace.json("summary")["findings"]
            if finding["subject"] == "locks"]


def kinds(trace):
    return [finding["kind"] for finding in lock_findings(trace)]


def order(name, **options):
    return record(build("locks/order.c"), name, input="", **options)


def hang(name, mode="exact"):
    trace = order(name, options=["--mode", mode], status=None)
    assert trace.status in (KILLED, -signal.SIGKILL)
    return trace


def assert_edges(cycle, knows_holds=True):
    assert len({edge["tid"] for edge in cycle["edges"]}) == len(cycle["locks"])
    for edge, following in zip(cycle["edges"], cycle["locks"][1:] + cycle["locks"][:1]):
        assert edge["wanted"] == following
        assert functions(edge["wanted_stack"])[0] == "take_second"
        assert functions(edge["held_stack"])[:1] == (["take_first"] if knows_holds else [])


@pytest.mark.parametrize("name, names", [("inversion", ["accounts_lock", "ledger_lock"]),
                                         ("triangle", THREE_LOCKS)])
def test_an_order_cycle_is_reported_though_nothing_hung(name, names):
    trace = order(name)
    report = trace.json("locks")
    (cycle,) = report["order_cycles"]
    assert sorted(cycle["locks"]) == names
    assert_edges(cycle)
    assert report["deadlocks"] == []
    assert kinds(trace) == ["lock_order_cycle"]
    assert "take_second" in trace.text("locks").split("Lock order cycles")[1]


@pytest.mark.parametrize("name", ["one_order", "one_thread", "under_a_gate", "inner_trylock",
                                  "initialized_again", "reused_block"])
def test_a_harmless_order_is_no_cycle(name):
    trace = order(name)
    report = trace.json("locks")
    assert report["totals"]["acquisitions"] >= 4
    assert report["order_cycles"] == []
    assert kinds(trace) == []


@pytest.mark.parametrize("mode", ["exact", "light"])
@pytest.mark.parametrize("name, names", [("deadlock", THREE_LOCKS),
                                         ("self_deadlock", ["accounts_lock"])])
def test_the_trace_of_a_killed_program_shows_its_deadlock(name, names, mode):
    trace = hang(name, mode)
    (cycle,) = trace.json("locks")["deadlocks"]
    assert sorted(cycle["locks"]) == names
    assert_edges(cycle, knows_holds=mode == "exact" or len(names) > 1)
    assert kinds(trace) == ["deadlock"]


@pytest.mark.parametrize("mode", ["exact", "light"])
def test_a_wait_behind_a_living_holder_is_no_deadlock(mode):
    report = hang("stuck_without_a_cycle", mode).json("locks")
    assert report["totals"]["contended"] == 1
    assert report["deadlocks"] == []


def test_a_snapshot_shows_the_deadlock_of_a_running_program():
    directory = scratch()
    with background(HOLDUP, "record", "--flight", "1M", "-o", directory / "end.holdup", "--",
                    build("locks/order.c"), "deadlock") as process:
        pid = process.stdout.readline().split()[1]
        holdup("snapshot", pid, "-o", directory / "hung.holdup")
        process.communicate("")
    (cycle,) = Trace(directory / "hung.holdup").json("locks")["deadlocks"]
    assert sorted(cycle["locks"]) == THREE_LOCKS
    assert_edges(cycle)


@pytest.mark.parametrize("kind, function, remaining", [
    ("long_hold", "refresh_cache", set()),
    ("hot_lock", "count_hits", set()),
    ("allocation_under_lock", "make_entry", {"hot_lock", "long_hold"}),
    ("wait_chain", "sync_disk", {"long_hold"}),
    ("lock_held_across_condition_wait", "await_flush", set()),
])
def test_a_fault_is_found_and_its_healthy_twin_is_clear(kind, function, remaining):
    program = build("locks/faults.c")
    found = [finding for finding in lock_findings(record(program, kind))
             if finding["kind"] == kind and finding["lock"] == "cache_lock"]
    assert [functions(finding["stack"])[0] for finding in found] == [function]
    assert found[0]["evidence"] and found[0]["remedy"]
    assert set(kinds(record(program, kind, env={"HEALTHY": 1}))) <= remaining


@pytest.mark.parametrize("mode", ["exact", "light"])
def test_holds_between_short_and_long_are_found_too(mode):
    program, options = build("locks/faults.c"), ["--mode", mode]
    assert set(kinds(record(program, "middling_hold", options=options))) & {"long_hold", "hot_lock"}
    assert not kinds(record(program, "middling_hold", options=options, env={"HEALTHY": 1}))


def test_a_cycle_is_found_among_many_held_locks_or_the_report_says_why_not():
    report = order("inversion_among_many").json("locks")
    assert [sorted(cycle["locks"]) for cycle in report["order_cycles"]] == [
        ["stripes+1000", "stripes+400"]]
    assert report["warnings"] == []
    too_many = order("too_many_held")
    for command in "locks", "summary":
        (warning,) = too_many.json(command)["warnings"]
        assert "order cycles may be missing" in warning


def test_a_single_hold_has_no_average():
    (finding,) = lock_findings(record(build("locks/faults.c"), "single_hold"))
    assert finding["evidence"].startswith("One hold of") and "average" not in finding["evidence"]


def test_light_mode_finds_a_long_hold():
    program = build("locks/faults.c")
    assert kinds(record(program, "long_hold", options=["--mode", "light"])) == ["long_hold"]
    assert not kinds(record(program, "long_hold", options=["--mode", "light"], env={"HEALTHY": 1}))


@pytest.mark.parametrize("mode", ["exact", "light"])
def test_mutex_in_a_shared_file_is_one_lock(mode):
    trace = record(build("faults/shared_mutex_file.c"), options=["--mode", mode], cwd=scratch())
    [lock] = trace.json("locks")["locks"]
    assert functions(lock["holders"][0]["stack"])[0] == "keep_index"
    assert lock["holders"][0]["blocked_ns"] > lock["wait_ns"] / 2


def test_light_snapshot_explains_the_wait_that_triggered_it():
    with puppet("--mode", "light", "--flight", "1M", "--trigger-wait", "5ms") as service:
        service.tell("close")
        [name] = wait_for(service.triggered, "the snapshot")
        [finding] = Trace(service.trace.path.with_name(name)).json("summary")["findings"]
    assert finding["kind"] == "long_hold" and "close_gate" in finding["text"]
