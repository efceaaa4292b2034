"""`holdup locks` on programs that know their own waits and holds."""

import csv
import functools
import io
import resource

import pytest
from harness import build, functions, record, rows_in, total

MODES = ["exact", "light"]
MILLISECOND = 1_000_000


@functools.cache
def scenario(name, mode="exact", program="blame.c"):
    return record(build(f"locks/{program}"), name, options=["--mode", mode])


def clock(trace):
    return {name: int(value) for name, value in map(str.split, trace.stdout.splitlines())}


def locks(trace, *arguments):
    found = trace.json("locks", *arguments)["locks"]
    for lock in found:
        assert total(lock["holders"], "blocked_ns") + lock["handoff_ns"] == lock["wait_ns"]
        assert total(lock["waiters"], "wait_ns") == lock["wait_ns"]
    return found


def lock_named(trace, name, *arguments):
    (lock,) = [lock for lock in locks(trace, *arguments) if lock["name"] == name]
    return lock


def blame(lock, function):
    return total(rows_in(lock["holders"], function), "blocked_ns")


def close_to(nanoseconds):
    return pytest.approx(nanoseconds, rel=0.1)


@pytest.mark.parametrize("mode", MODES)
def test_blame_grows_with_the_number_of_waiters(mode):
    trace = scenario("ten_to_one", mode)
    lock = lock_named(trace, "table_lock")
    for holder, blocked in clock(trace).items():
        assert blame(lock, holder) == close_to(blocked)
    assert lock["contended"] == 11
    assert {functions(waiter["stack"])[0] for waiter in lock["waiters"]} == {"wait_in_line"}


@pytest.mark.parametrize("mode", MODES)
def test_a_wait_that_spans_many_holds_is_split_among_them(mode):
    trace = scenario("", mode, "barging.c")
    lock = lock_named(trace, "queue_lock")
    for holder, blocked in clock(trace).items():
        assert blame(lock, holder) == close_to(blocked)


def test_a_mark_stays_with_its_holds():
    holders = lock_named(scenario("", "exact", "barging.c"), "queue_lock")["holders"]
    (marked,) = [holder for holder in holders if holder["mark"]]
    assert marked["mark"].startswith("hold_slowly (barging.c:")
    assert marked["count"] == total(rows_in(holders, "hold_slowly"), "count") == 50


def test_light_mode_gives_scripts_lower_bounds_and_says_so():
    trace = scenario("ten_to_one", "light")
    lock, summary = lock_named(trace, "table_lock"), trace.json("summary")
    assert 2 <= lock["acquisitions"] <= 13
    assert 190_000_000 <= lock["hold_ns"] <= summary["duration_ns"]
    assert lock["hold_ns"] == total(lock["holders"], "hold_ns")
    assert (lock["condition_wait_ns"], lock["hold_p50_ns"]) == (0, None)
    for field in "acquisitions", "hold_ns":
        assert summary["locks"][field] == total(locks(trace), field)
        assert field in summary["lock_lower_bounds"]
        assert field in trace.json("locks")["lock_lower_bounds"]
        assert not trace.json("check", f"--max=locks.{field}={10**15}", status=1)["passed"]
    assert "acquired" not in trace.text("locks")
    assert "lock_lower_bounds" not in scenario("ten_to_one").json("locks")


def test_two_windows_add_up_to_the_whole():
    trace = scenario("ten_to_one")
    whole = lock_named(trace, "table_lock")
    edge = f"{trace.json('summary')['duration_ns'] // 3}ns"
    parts = locks(trace, "-t", f"-{edge}") + locks(trace, "-t", f"{edge}-")
    for field in ("wait_ns", "hold_ns", "handoff_ns", "acquisitions"):
        assert total(parts, field) == whole[field]


def test_percentiles_lie_among_the_waits():
    lock = lock_named(scenario("ten_to_one"), "table_lock")
    assert 200 * MILLISECOND <= lock["wait_p50_ns"] <= lock["wait_p99_ns"]
    assert lock["wait_p99_ns"] <= lock["longest_wait_ns"] < lock["wait_ns"]
    assert lock["hold_p50_ns"] < 200 * MILLISECOND <= lock["hold_p99_ns"]


def test_text_and_csv_name_the_holder():
    trace = scenario("ten_to_one")
    text = trace.text("locks")
    assert text.index("table_lock") < text.index("hold_for_ten") < text.index("hold_for_one")
    assert max(map(len, text.splitlines())) <= 100
    first = next(csv.DictReader(io.StringIO(trace.text("locks", "--by", "holder", "-f", "csv"))))
    assert first["stack_site"].startswith("hold_for_ten")
    assert int(first["blocked_ns"]) == blame(lock_named(trace, "table_lock"), "hold_for_ten")


def test_a_thousand_threads_on_one_mutex_are_all_reported():
    lock = lock_named(scenario("thousand_threads"), "table_lock")
    assert (lock["acquisitions"], lock["contended"]) == (1001, 1000)


def test_readers_share_the_blame():
    trace = scenario("readers")
    lock = lock_named(trace, "index_lock")
    assert lock["kind"] == "rwlock"
    for holder, blocked in clock(trace).items():
        assert blame(lock, holder) == close_to(blocked)


@pytest.mark.parametrize("mode", MODES)
def test_c11_mutexes_are_blamed(mode):
    trace = scenario("c11_mutex", mode)
    lock = lock_named(trace, "standard_lock")
    assert blame(lock, "c11_mutex") == close_to(clock(trace)["c11_mutex"])


def test_a_holder_in_another_process_is_blamed():
    trace = scenario("between_processes")
    (lock,) = [lock for lock in locks(trace) if lock["contended"]]
    assert blame(lock, "between_processes") == close_to(clock(trace)["between_processes"])


def test_a_holder_in_another_process_is_found_with_only_locks_recorded():
    trace = record(build("locks/blame.c"), "between_processes", options=["--only", "locks"])
    (lock,) = [lock for lock in locks(trace) if lock["contended"]]
    assert blame(lock, "between_processes") == close_to(clock(trace)["between_processes"])


def test_a_recursive_lock_is_held_once():
    trace = scenario("recursive")
    lock = lock_named(trace, "table_lock")
    assert (lock["acquisitions"], lock["contended"]) == (3, 0)
    assert lock["hold_ns"] == close_to(clock(trace)["held"])


@pytest.mark.parametrize("name, count", [("foreign_unlock", "foreign_releases"),
                                         ("owner_dies", "overtaken_holds")])
def test_a_hold_ends_without_its_owners_unlock(name, count):
    trace = scenario(name)
    assert 0 < lock_named(trace, "table_lock")["hold_ns"] < (
        clock(trace)["at_most"] + 100 * MILLISECOND)
    assert trace.json("locks")[count] == 1


def test_refused_calls_neither_contend_nor_release():
    trace = scenario("refused_calls")
    lock = lock_named(trace, "table_lock")
    assert (lock["acquisitions"], lock["contended"], lock["wait_ns"]) == (1, 0, 0)
    assert lock["hold_ns"] == close_to(clock(trace)["held"])
    assert not locks(scenario("refused_calls", "light"))


@pytest.mark.parametrize("name, lock_name", [("condition", "table_lock"),
                                             ("old_condition", "table_lock"),
                                             ("c11_condition", "standard_lock")])
def test_a_condition_wait_is_neither_a_hold_nor_a_wait(name, lock_name):
    trace = scenario(name)
    lock = lock_named(trace, lock_name)
    assert lock["condition_wait_ns"] == close_to(clock(trace)["slept"])
    assert lock["wait_ns"] == 0
    assert lock["hold_ns"] < lock["condition_wait_ns"] / 2


def test_a_cancelled_condition_wait_ends_in_a_hold():
    trace = scenario("cancelled")
    lock = lock_named(trace, "table_lock")
    assert 100 * MILLISECOND <= lock["condition_wait_ns"] <= clock(trace)["at_most"]
    assert lock["hold_ns"] >= 50 * MILLISECOND
    assert trace.json("locks")["unmatched_releases"] == 0


@pytest.mark.parametrize("mode", MODES)
def test_an_announced_wait_outlasts_the_wait_inside_it(mode):
    trace = scenario("semaphore", mode, "nested.c")
    waiters = [row for lock in locks(trace) for row in rows_in(lock["waiters"], "wait_for_permit")]
    assert total(waiters, "wait_ns") == close_to(clock(trace)["waited"])


def test_a_child_may_release_what_its_parent_took():
    trace = scenario("forked")
    assert lock_named(trace, "table_lock")["acquisitions"] == 3
    assert trace.json("locks")["unmatched_releases"] == 1


@pytest.mark.parametrize("mode", MODES)
def test_a_wait_that_times_out_is_counted_and_blamed(mode):
    trace = scenario("", mode, "timed.cc")
    lock = lock_named(trace, "timed_lock")
    assert (lock["contended"], lock["timeouts"]) == (1, 1)
    assert lock["acquisitions"] == 1
    assert lock["wait_ns"] == close_to(clock(trace)["waited"])
    assert blame(lock, "succeed()") == lock["wait_ns"]


def test_a_holder_shows_what_it_allocated():
    (holder,) = lock_named(scenario("allocating"), "table_lock")["holders"]
    assert (holder["allocations"], holder["allocated_bytes"]) == (7, 7000)


def test_locks_are_named_and_grouped_by_their_origin():
    trace = scenario("origins", program="names.c")
    found = {lock["acquisitions"]: (lock["name"].split(" (")[0], lock["instances"])
             for lock in locks(trace)}
    assert found == {
        1: ("first used in use_local", 1),
        2: ("plain_lock", 1),
        3: ("settings+8", 1),
        4: ("settings+48", 1),
        5: ("block+8 from make_pair", 1),
        6: ("block+48 from make_pair", 1),
        7: ('a "name"\n\033[31m', 1),
        16: ("global_stripes", 16),
        64: ("block from make_stripes", 64),
    }
    assert "\033" not in trace.text("locks", "--top", "0")
    assert [lock["acquisitions"] for lock in locks(trace, "--match", "make_str")] == [64]


def test_the_allocators_own_locks_are_not_named_after_its_callers():
    trace = record(build("locks/names.c"), "origins", options=["--allocator", "jemalloc"])
    names = [lock["name"] for lock in locks(trace)]
    assert sum(name.startswith("inside libjemalloc") for name in names) == 1
    assert sum(name.startswith("first used in") for name in names) == 1


@pytest.mark.library
def test_a_million_locks_take_little_memory():
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (96 << 20, 96 << 20))

    report = scenario("many_short_lives", program="names.c").json("locks", preexec_fn=limit_memory)
    assert sorted(lock["instances"] for lock in report["locks"]) == [1, 1_000_000]
    assert not report["warnings"]


def test_a_zones_waits_are_blamed_on_holders_outside_it():
    (lock,) = locks(scenario("hold_outside_any_zone", program="names.c"), "--zone", "request")
    assert (lock["name"], lock["acquisitions"]) == ("named_lock", 1)
    assert blame(lock, "hold_outside_any_zone") >= 50 * MILLISECOND
