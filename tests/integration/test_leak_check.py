"""The leak check, against known answers and against valgrind."""

import contextlib
import functools
import re
import time
from pathlib import Path

import pytest

from attached import children_of, needs_schedule, playing
from harness import (HOLDUP, TIMEOUT_SECONDS, Trace, background, build, holdup, record, rows_in,
                     run, total, wait_for)

RECORDER = (HOLDUP, "record", "--flight", "1M", "-q", "-o", "/dev/null", "--")
LOST = {"lose_plainly": (1 << 20) + 24, "lose_list": 1160, "lose_ring": 96,
        "lose_by_freeing_the_holder": 77, "lose_in_thread": 444}


def checked(*command, **options):
    return record(*command, options=["--leak-check"], **options)


def lost_by_valgrind(*command, **options):
    text = run("valgrind", "--leak-check=summary", *command, **options).stderr
    assert "HEAP SUMMARY" in text
    return sum(int(number.replace(",", ""))
               for number in re.findall(r"(?:definitely|indirectly) lost: ([\d,]+)", text))


@functools.cache
def leaks():
    return checked(build("memory/leaks.c"))


def check_known_answer(heap):
    assert {name: total(rows_in(heap["sites"], name), "unreachable_bytes") for name in LOST} == LOST
    assert heap["heap"]["unreachable_bytes"] == sum(LOST.values())


def test_lost_bytes_are_exact(recorder):
    program = build("memory/leaks.c")
    check_known_answer(recorder(program, env={"HOLDUP_LEAK_CHECK": 1}).json("heap"))


@pytest.mark.heavy
@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
def test_valgrind_finds_the_same_bytes_lost(optimisation):
    program = build("memory/leaks.c", optimisation)
    assert checked(program).json("heap")["heap"]["unreachable_bytes"] == lost_by_valgrind(program)


@pytest.mark.parametrize("allocator", ["", "libjemalloc.so.2", "libtcmalloc_minimal.so.4",
                                       "libmimalloc.so.2"])
@pytest.mark.library
def test_nothing_that_is_kept_is_called_lost(allocator):
    trace = checked(build("memory/leaks.c"), "clean", env={"LD_PRELOAD": allocator})
    lost = [site for site in trace.json("heap")["sites"] if site["unreachable_bytes"]]
    # tcmalloc loses one block of its own as it starts.
    assert [site for site in lost if "tcmalloc" not in site["stack"][0]["module"]] == []


@pytest.mark.parametrize("site, path", [
    ("add_entry", ["the global session_cache", "blocks from .*"]),
    ("keep_by_inner_pointer", ["the global (inner|empty)"]),
    ("keep_in_mapping", ["a mapping from keep_in_mapping .*"]),
    ("keep_on_stack", [r"the stack or thread-local storage of thread \d+"]),
    ("keep_in_local_storage", ["thread-local storage.*"])])
def test_kept_block_names_its_way_from_a_root(site, path):
    kept_by = rows_in(leaks().json("heap")["sites"], site)[0]["kept_by"]
    assert re.fullmatch("\n".join(path), "\n".join(kept_by))


def test_programs_bytes_stay_out_of_the_trace():
    assert "a secret" not in leaks().text("dump")


def test_forked_child_is_checked_and_says_that_it_may_miss_some():
    heap = checked(build("memory/leaks.c"), "fork").json("heap")
    assert (heap["leak_check"]["checks"], heap["leak_check"]["partial_checks"]) == (2, 1)
    assert 1 << 20 <= heap["heap"]["unreachable_bytes"] <= sum(LOST.values())


def test_check_gates_lost_bytes_and_refuses_a_trace_without_them():
    gate = ["--max", "heap.unreachable_bytes=0"]
    assert "heap.unreachable_bytes" in leaks().text("check", *gate, status=1)
    checked(build("memory/leaks.c"), "clean").text("check", *gate)
    unchecked = record(build("memory/leaks.c"))
    assert unchecked.json("heap")["heap"]["unreachable_bytes"] is None
    assert holdup("check", unchecked, *gate, status=None).returncode != 0


def test_suppressed_site_is_not_lost(tmp_path):
    (tmp_path / "known").write_text("leak:lose_plainly\n")
    heap = leaks().json("heap", "--suppressions", tmp_path / "known")["heap"]
    assert heap["unreachable_bytes"] == sum(LOST.values()) - LOST["lose_plainly"]


@contextlib.contextmanager
def serving(folder, *options):
    with background(HOLDUP, "record", "-o", folder / "whole.holdup", *options, "--",
                    build("memory/leaks.c"), "serve") as process:
        yield process.stdout.readline().split()[2]
        process.communicate(timeout=TIMEOUT_SECONDS)
        assert process.returncode == 0  # Its epoll_wait has not failed with EINTR.


@pytest.mark.parametrize("options", [[], ["--flight", "64K"], ["--leak-check"]], ids=str)
def test_running_process_is_checked_and_goes_on(options, tmp_path):
    with serving(tmp_path, *options) as pid:
        for name in ("first", "second"):
            holdup("snapshot", pid, "--leak-check", "-o", tmp_path / name)
            check_known_answer(Trace(tmp_path / name).json("heap"))


def check_child(recorder, folder, **options):
    pid, = (pid for pid in children_of(recorder.pid)
            if Path(f"/proc/{pid}/exe").resolve().name == "roles")
    return holdup("snapshot", pid, "--leak-check", "-o", folder / "now", **options)


@needs_schedule
def test_timeout_outlasts_the_pause(tmp_path):
    with playing("timed", before=RECORDER, env={"BY_EPOLL": 1}, ends=False) as process:
        time.sleep(2)
        check_child(process, tmp_path)
        assert 4000 <= int(process.stdout.readline()) < 5900


def test_long_write_is_not_cut_short(tmp_path):
    with playing("writer", before=RECORDER) as process:
        refusal = check_child(process, tmp_path, status=2)
    assert "stays in a write" in refusal.stderr


def test_threads_that_move_blocks_about_lose_none(tmp_path):
    with background(HOLDUP, "record", "--leak-check", "-o", tmp_path / "whole", "--",
                    build("memory/juggler.c")) as process:
        pid = process.stdout.readline().strip()
        for number in range(5):
            holdup("snapshot", pid, "--leak-check", "-o", tmp_path / str(number))
            assert Trace(tmp_path / str(number)).json("heap")["heap"]["unreachable_bytes"] == 0
        process.communicate(timeout=TIMEOUT_SECONDS)
        assert process.returncode == 0
    assert Trace(tmp_path / "whole").json("heap")["heap"]["unreachable_bytes"] == 0


def test_light_mode_is_refused(tmp_path):
    options = ["--mode", "light"]
    assert "exact mode" in holdup("record", "--leak-check", *options, "true", status=125).stderr
    with serving(tmp_path, *options) as pid:
        refusal = holdup("snapshot", pid, "--leak-check", status=None, cwd=tmp_path)
        assert refusal.returncode != 0 and "exact mode" in refusal.stderr


@pytest.mark.heavy
@pytest.mark.parametrize("command", [
    ["sqlite3", ":memory:", "create table t(a); insert into t values (1), (2); select * from t"],
    ["/usr/bin/python3", "-c", "import json, re; print(json.dumps(re.split('a', 'banana')))"]],
    ids=["sqlite", "python"])
def test_real_program_loses_no_more_than_valgrind_says(command):
    env = {"PYTHONMALLOC": "malloc"}
    heap = checked(*command, env=env).json("heap")
    assert heap["leak_check"]["checked_blocks"] > 0
    assert heap["heap"]["unreachable_bytes"] <= lost_by_valgrind(*command, env=env)


@pytest.mark.heavy
def test_redis_loses_none_of_its_keys(tmp_path):
    socket, path = tmp_path / "socket", tmp_path / "redis.holdup"
    with background(HOLDUP, "record", "--leak-check", "-o", path, "--", "redis-server", "--port", 0,
                    "--unixsocket", socket, "--save", "", cwd=tmp_path) as server:
        wait_for(socket.exists)
        run("redis-benchmark", "-s", socket, "-q", "-n", 5000, "-r", 5000, "-t", "set,lpush,zadd")
        run("redis-cli", "-s", socket, "shutdown", "nosave")
        server.communicate(timeout=TIMEOUT_SECONDS)
    heap = Trace(path).json("heap")
    assert heap["leak_check"]["checked_blocks"] > 10000
    assert heap["heap"]["unreachable_bytes"] == 0
