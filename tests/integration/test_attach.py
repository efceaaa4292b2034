"""`holdup attach` records a running process, which notices nothing, whatever becomes of holdup."""

import os
import platform
import random
import re
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest

from attached import (attach, attach_and_kill, attachment, await_detached, children_of, is_attached,
                      maps, needs_schedule, playing)
from harness import (HOLDUP, LIBRARY, TIMEOUT_SECONDS, Trace, background, build, functions, holdup,
                     rows_in, run, scratch, total, wait_for)
from puppet import AS_NOBODY, namespaces, needs_root, open_directory, public_tree

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="loads only on x86-64")

EXACT = ("--mode", "exact")
PAUSE = "34 "
BUSY = ("paced_churn", "paced_churn", "state", "forker", "loader", "registers")


def sites(trace, function):
    return rows_in(trace.json("heap", "--top", "0")["sites"], function)


def test_heap_and_locks_are_recorded_in_light_mode_unless_asked():
    with playing("keep", "slow_holder", "paced_churn") as process:
        light, exact = attach(process.pid), attach(process.pid, *EXACT)
        assert not is_attached(process.pid)
    assert [trace.json("summary")["mode"] for trace in (light, exact)] == ["light", "exact"]
    kept = sites(exact, "keep")
    assert total(kept, "allocated_bytes") == total(kept, "allocations") * 1000 > 0
    for trace in light, exact:
        lock = trace.json("locks")["locks"][0]
        assert lock["name"] == "first" and "slow_holder" in functions(lock["holders"][0]["stack"])


def test_older_blocks_and_holds_are_no_errors_even_in_a_later_attachment():
    with playing("slow_holder", "state", "paced_churn") as process:
        for _ in range(3):
            trace = attach(process.pid, *EXACT, duration="50ms")
            assert trace.json("heap")["errors"] == []
            assert trace.json("summary")["complete"]


@pytest.mark.parametrize("role", ["registers", "epoll", "sigtimed", "state", "churn", "loader"])
def test_only_thread_notices_nothing(role):
    with playing(role) as process:
        for _ in range(3):
            assert "attached to" in attach(process.pid, duration="1ms").stderr
        assert not is_attached(process.pid)


@pytest.mark.parametrize("env", [{}, pytest.param({"BY_EPOLL": 1}, marks=needs_schedule)], ids=str)
def test_sleep_goes_on_for_what_was_left_of_it(env):
    with playing("timed", env=env, ends=False) as process:
        time.sleep(2)
        attach(process.pid, duration="1ms")
        assert 4000 <= int(process.stdout.readline()) < 5900


@pytest.mark.parametrize("role", ["timed", "slow_holder"], ids=["poll", "nanosleep"])
def test_sleep_that_was_stopped_before_outlasts_the_stewards_death(role):
    with playing(role, env={"HOLD_MS": 600_000}) as process:
        time.sleep(0.1)
        process.send_signal(signal.SIGSTOP)
        wait_for(lambda: "(stopped)" in Path(f"/proc/{process.pid}/status").read_text(), "a stop")
        process.send_signal(signal.SIGCONT)
        with background(HOLDUP, "attach", process.pid, "-o", "/dev/null") as recorder:
            stewards = []
            while recorder.poll() is None and not (stewards and "libholdup" in maps(process.pid)):
                stewards = stewards or children_of(recorder.pid)
            os.kill(stewards[0], signal.SIGKILL)
            time.sleep(0.2)
        assert process.poll() is None


def test_long_write_is_not_cut_short():
    with playing("writer") as process:
        assert "long writes" in attach(process.pid, duration="1ms").stderr


@pytest.mark.parametrize("other, words", [("keep", "for a garbage collector"),
                                          ("uncollected", "attached to")])
def test_thread_that_a_garbage_collector_would_wait_for_loads_nothing(other, words):
    with playing("collected", other) as process:
        time.sleep(0.1)
        assert words in attach(process.pid, duration="1ms").stderr


def test_thread_that_forks_does_the_loading():
    with playing("prefork", "idle", ends=False) as process:
        idle, = set(os.listdir(f"/proc/{process.pid}/task")) - {str(process.pid)}
        wait_for(lambda: children_of(process.pid), "the child")
        wait_for(lambda: Path(f"/proc/{idle}/syscall").read_text().startswith(PAUSE), "its sleep")
        before = Path(f"/proc/{idle}/schedstat").read_text()
        with attachment(process.pid) as trace:
            assert Path(f"/proc/{idle}/schedstat").read_text() == before
        assert "attached to" in trace.stderr and process.poll() is None


@pytest.mark.heavy
def test_children_that_are_forked_meanwhile_can_use_the_loader():
    for _ in range(40):
        with playing("breeder", "state") as process:
            wait_for(lambda: children_of(process.pid), "a child")
            assert "attached to" in attach(process.pid, duration="1ms").stderr


def test_later_objects_and_forked_children_are_followed():
    with playing("loader", "forker") as process:
        with attachment(process.pid, *EXACT) as trace:
            time.sleep(0.3)
    plugin = sites(trace, "plugin_work")
    assert total(plugin, "allocations") > 1 and total(plugin, "leaked_bytes") <= 777
    assert len(trace.json("summary")["processes"]) > 2 and sites(trace, "forker")


@pytest.mark.parametrize("options, count", [((), 1), (("--children",), 2)])
def test_existing_children_are_taken_in_when_asked(options, count):
    with playing("prefork") as process:
        child, = wait_for(lambda: children_of(process.pid), "the child")
        trace = attach(process.pid, *EXACT, *options)
        assert not is_attached(child)
    assert len(trace.json("summary")["processes"]) == count
    assert bool(sites(trace, "keep")) == bool(options)


def test_children_are_watched_while_they_wait_for_their_turn():
    with playing("family") as process:
        wait_for(lambda: len(children_of(process.pid)) == 4, "the children")
        trace = attach(process.pid, *EXACT, "--children")
    assert "(a child process) has no thread at a safe point" in trace.stderr
    assert sites(trace, "keep")
    lives = [row["life_ns"] for row in trace.json("threads")["threads"]]
    assert len(lives) == 5 and min(lives) > max(lives) / 2


def test_signal_to_a_thread_that_slept_before_keeps_no_other_off_the_mutex():
    with playing("giver", *["taker"] * 6, ends=False) as process:
        time.sleep(0.1)
        trace = attach(process.pid, duration="2s")
    assert trace.json("summary")["locks"]["wait_ns"] < 600e6


def test_lock_in_older_shared_memory_is_one_lock_for_all_processes():
    with playing("sharer") as process:
        wait_for(lambda: children_of(process.pid), "the child")
        trace = attach(process.pid, *EXACT, "--children", duration="500ms")
    lock, = trace.json("locks")["locks"]
    assert total(rows_in(lock["holders"], "hold_long"), "blocked_ns") > lock["wait_ns"] / 2 > 0


@pytest.mark.parametrize("allocator", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4"])
def test_program_on_another_allocator_is_recorded(allocator):
    with playing("paced_churn", env={"LD_PRELOAD": allocator}) as process:
        trace = attach(process.pid, *EXACT)
    churned = sites(trace, "churn")
    assert total(churned, "allocations") > 100 and total(churned, "leaked_bytes") <= 1000


def test_older_blocks_on_jemalloc_are_not_called_untouched():
    with playing("hoarder", env={"LD_PRELOAD": "libjemalloc.so.2"}) as process:
        wait_for(lambda: "hoarded" in Path(f"/proc/{process.pid}/comm").read_text(), "its blocks")
        row, = attach(process.pid, *EXACT, duration="600ms").json("memory")["processes"]
    assert row["untouched_bytes"] < 1 << 20 and row["unknown_heap_bytes"] > 30 << 20


def test_variables_that_a_process_has_set_for_its_children_start_no_recording(tmp_path):
    code = ("import os, sys; os.environ.update(LD_PRELOAD=sys.argv[1], HOLDUP_OUTPUT='stray'); "
            "print(flush=True); input()")
    with background(sys.executable, "-c", code, LIBRARY, cwd=tmp_path) as process:
        process.stdout.readline()
        assert "attached to" in attach(process.pid, duration="1ms").stderr
    assert not list(tmp_path.iterdir())


def test_title_with_a_path_in_it_names_the_process():
    before = ("bash", "-c", 'exec -a "/bin/served at:/run/s" "$0" "$@"')
    with playing("keep", before=before) as process:
        row, = attach(process.pid, "--outside").json("memory")["processes"]
    assert row["program"] == "served at:/run/s"


@pytest.mark.parametrize("options", [EXACT, ("--only", "heap"), ("--leak-check",)], ids=str)
def test_what_cannot_be_seen_from_outside_is_refused(options):
    with playing("keep") as process:
        message = attach(process.pid, "--outside", *options, status=125).stderr
    assert f"{options[0]} needs" in message and "--outside" in message


def test_process_does_not_grow_with_each_attachment():
    def footprint():
        status = Path(f"/proc/{process.pid}/status").read_text()
        return re.search(r"VmSize:.*", status)[0], os.listdir(f"/proc/{process.pid}/fd")

    with playing("paced_churn") as process:
        for _ in range(3):
            attach(process.pid, *EXACT, duration="20ms")
        before = footprint()
        for _ in range(12):
            attach(process.pid, *EXACT, duration="1ms")
        assert footprint() == before


def test_detaching_restores_every_binding():
    def unwritable_pages():
        with open(f"/proc/{process.pid}/mem", "rb", buffering=0) as memory:
            return [os.pread(memory.fileno(), int(end, 16) - int(start, 16), int(start, 16))
                    for start, end in ranges]

    with playing("paced_churn", program=build("attach/roles.c", "-Wl,-z,now")) as process:
        ranges = re.findall(r"(?m)^(\w+)-(\w+) r-.p .*/(?:roles|libc\.so\.6)$", maps(process.pid))
        before = unwritable_pages()
        with attachment(process.pid):
            assert unwritable_pages() != before
        assert unwritable_pages() == before


def test_killed_holdup_still_detaches():
    with playing("prefork", "paced_churn") as process:
        child, = wait_for(lambda: children_of(process.pid), "the child")
        with background(HOLDUP, "attach", process.pid, "--children", "-o/dev/null") as recorder:
            assert "and 1 more" in recorder.stderr.readline()
            os.killpg(recorder.pid, signal.SIGKILL)
        await_detached(process.pid)
        await_detached(child)


@pytest.mark.parametrize("rounds", [15, pytest.param(300, marks=pytest.mark.heavy)])
@pytest.mark.parametrize("roles, victims", [
    (BUSY, ("collector", "steward")),
    (("registers",), ("steward",)),
    (("state",), ("steward",)),
    (("epoll", "sigtimed"), ("collector",)),
], ids=["busy", "registers", "state", "epoll"])
def test_program_survives_holdup_being_killed_at_any_moment(roles, victims, rounds):
    delays = random.Random(1)
    # Only the first attachment to a process loads the library.
    for _ in range(rounds // 5):
        with playing(*roles) as process:
            for _ in range(5):
                attach_and_kill(process.pid, delays.uniform(0, 0.17) ** 2, victims)
            assert "attached to" in attach(process.pid, duration="1ms").stderr
            assert not is_attached(process.pid)


@pytest.mark.parametrize("options", [(), EXACT, ("--outside",)], ids=["light", "exact", "outside"])
@pytest.mark.parametrize("roles, kind, words", [
    (("forwards", "backwards"), "deadlock",
     ["holds first", "holds second", "< forwards", "< backwards"]),
    (("joiner",), "deadlock", ["table", "joiner"]),
    (("slow_holder", "quitter"), "abandoned_lock", ["first (mutex)", "hold_long"]),
], ids=["mutexes", "join", "abandoned"])
def test_process_that_hangs_already_is_explained(roles, kind, words, options):
    with playing(*roles, ends=False) as process:
        time.sleep(0.1)
        trace = attach(process.pid, *options, duration="800ms")
    assert ("attached to" in trace.stderr) == ("--outside" not in options)
    assert [each["kind"] for each in trace.json("summary")["findings"]] == [kind]
    report = trace.text("locks")
    assert [word for word in words if word not in report] == []


@pytest.mark.parametrize("options", [(), EXACT, ("--outside",)], ids=["light", "exact", "outside"])
def test_holder_that_is_stuck_already_is_named_and_its_waiter_counts_once(options):
    with playing("slow_holder", "slow_holder", env={"HOLD_MS": 600_000}, ends=False) as process:
        time.sleep(0.1)
        trace = attach(process.pid, *options, duration="800ms")
    summary = trace.json("summary")
    finding, = summary["findings"]
    assert finding["kind"] == "long_hold" and "never ended" in finding["text"]
    assert re.search(r"last seen in \w*sleep under .*hold_long", finding["evidence"])
    assert 0.5 < summary["waits"]["stall_ns"] / summary["duration_ns"] <= 1


def test_deadlock_from_standby_is_explained_after_a_start():
    trace = Trace(scratch() / "trace.holdup")
    before = (HOLDUP, "record", "-q", "--standby", "-o", trace, "--")
    with playing("forwards", "backwards", before=before, ends=False) as process:
        time.sleep(0.1)
        holdup("start", process.pid)
        time.sleep(0.8)
        holdup("stop", process.pid)
    finding, = trace.json("summary")["findings"]
    assert finding["kind"] == "deadlock" and "first -> second" in finding["text"]


def test_hang_is_still_one_where_the_process_is_killed_meanwhile():
    with playing("forwards", "backwards", ends=False) as process:
        time.sleep(0.1)
        with attachment(process.pid) as trace:
            time.sleep(0.8)
            process.kill()
            process.wait()
    assert [each["kind"] for each in trace.json("summary")["findings"]] == ["deadlock"]


@pytest.mark.parametrize("options", [(), ("--outside",)], ids=["light", "outside"])
@pytest.mark.parametrize("role, kind, words", [
    ("upgrader", "stall", "in upgrader .* never ended"),
    ("retrier", "stall", "back_off < retry"),
    ("filler", "steady_growth", r"resident size of roles grows steadily by 2\d\.\d MiB/s"),
], ids=["rwlock", "sleep", "mapping"])
def test_trouble_that_began_earlier_is_found(role, kind, words, options):
    with playing(role, ends=False) as process:
        time.sleep(0.15)
        trace = attach(process.pid, *options, duration="2s")
    finding, = (each for each in trace.json("summary")["findings"] if each["kind"] == kind)
    assert re.search(words, finding["text"] + finding["evidence"])


def test_long_holds_are_explained_from_outside():
    with playing("slow_holder", "slow_holder", env={"HOLD_MS": 400}) as process:
        trace = attach(process.pid, "--outside", duration="2s")
    finding, = trace.json("summary")["findings"]
    assert (finding["kind"], finding["lock"]) == ("long_hold", "first")
    assert re.search(r"\w*sleep under .*hold_long", finding["evidence"])


def test_long_waits_that_hooks_report_are_not_counted_twice():
    with playing("slow_holder", "slow_holder", env={"HOLD_MS": 250}) as process:
        trace = attach(process.pid, *EXACT, duration="1s")
    lock, = trace.json("locks")["locks"]
    assert 0 < lock["contended"] <= lock["acquisitions"] + 2
    assert "deadlock" not in str(trace.json("summary")["findings"])


def test_top_snapshot_and_triggers_work_while_attached(tmp_path):
    with playing("slow_holder", "paced_churn") as process:
        with attachment(process.pid, "--flight", "4M", "--trigger-wait", "5ms") as trace:
            assert "first" in holdup("top", process.pid, "--interval", "300ms").stdout
            holdup("snapshot", process.pid, "-o", tmp_path / "now.holdup")
            wait_for(lambda: len(list(trace.path.parent.iterdir())) > 1, "a triggered snapshot")
            again = attach(process.pid, status=125)
    assert Trace(tmp_path / "now.holdup").json("locks")["locks"][0]["name"] == "first"
    assert "is being recorded already" in again.stderr and not again.path.exists()


def test_recording_ends_with_the_process(tmp_path):
    trace = Trace(tmp_path / "trace.holdup")
    with playing("keep") as process:
        with background(HOLDUP, "attach", process.pid, "-o", trace) as recorder:
            recorder.stderr.readline()
            process.terminate()
            assert recorder.wait(TIMEOUT_SECONDS) == 0
    assert trace.json("summary")["processes"][0]["exit_status"] == 0


@pytest.mark.parametrize("role, flags, reason", [
    ("keep", ("-static",), "is statically linked"),
    ("sandboxed", (), "has a seccomp filter"),
    ("handler", (), "has no thread at a safe point"),
])
def test_process_is_watched_from_outside_where_loading_is_unsafe(role, flags, reason):
    with playing(role, program=build("attach/roles.c", *flags)) as process:
        time.sleep(0.1)
        trace = attach(process.pid)
        assert "libholdup" not in maps(process.pid)
    assert reason in trace.stderr and reason in str(trace.json("summary")["warnings"])


def test_filter_that_allows_loading_can_be_disregarded():
    with playing("sandboxed", env={"ALLOW_ALL": 1}) as process:
        assert sites(attach(process.pid, *EXACT, "--despite-seccomp"), "keep")


def test_stopped_process_stays_stopped():
    def state():
        return Path(f"/proc/{process.pid}/stat").read_text().split()[2]

    with playing("keep") as process:
        process.send_signal(signal.SIGSTOP)
        wait_for(lambda: state() == "T", "the stop")
        assert "is stopped" in attach(process.pid).stderr and state() == "T"
        process.send_signal(signal.SIGCONT)


def test_outside_loads_nothing_and_top_needs_no_recording():
    with playing("keep", "epoll") as process:
        trace = attach(process.pid, "--outside")
        assert str(process.pid) in holdup("top", process.pid, "--interval", "300ms").stdout
        assert "holdup" not in maps(process.pid).replace(str(process.args[0]), "")
    assert [each["pid"] for each in trace.json("summary")["processes"]] == [process.pid]


def test_process_in_other_namespaces_gets_its_symbols(tmp_path):
    # Neither holdup's files nor, from outside, the program's are to be seen.
    script = (f"mount -t tmpfs none {tmp_path} && cp $0 {tmp_path}/inner && "
              f"mount -t tmpfs none {HOLDUP.parents[1]} && exec {tmp_path}/inner $@")
    before = (*namespaces("-m", "-n", "-p", "--fork", "--mount-proc"), "sh", "-c", script)
    with playing("keep", "slow_holder", "paced_churn", before=before) as process:
        with attachment(process.target, *EXACT) as trace:
            assert "memfd:/libholdup.so" in maps(process.target)
            holdup("top", process.target, "--interval", "300ms")
        assert not is_attached(process.target)
    assert sites(trace, "keep") and trace.json("locks")["locks"][0]["name"] == "first"


@needs_root
def test_process_in_an_empty_root_is_recorded(tmp_path):
    with playing("jailed", env={"JAIL": tmp_path}) as process:
        wait_for(lambda: os.readlink(f"/proc/{process.pid}/root") != "/", "the jail")
        descriptors = os.listdir(f"/proc/{process.pid}/fd")
        trace = attach(process.pid, *EXACT)
        assert os.listdir(f"/proc/{process.pid}/fd") == descriptors
    assert sites(trace, "keep") and not list(tmp_path.iterdir())


def test_process_whose_first_thread_has_left_is_recorded():
    with playing("leaver", "keep", ends=False) as process:
        wait_for(lambda: not maps(process.pid), "the first thread's end")
        assert sites(attach(process.pid, *EXACT), "keep")


@pytest.mark.parametrize("user", [(), pytest.param(AS_NOBODY, marks=needs_root)])
def test_process_whose_files_have_been_replaced_is_recorded(user):
    folder, tool = open_directory(), public_tree() / "bin/holdup"
    program = shutil.copy(build("attach/roles.c", "-no-pie", "-fno-pie"), folder)
    library = shutil.copy(re.search(r"/.*/libc\.so\.6", maps("self"))[0], folder)
    with playing("keep", before=user, program=program, env={"LD_LIBRARY_PATH": folder}) as process:
        os.remove(program)
        os.remove(library)
        run(*user, tool, "attach", process.pid, *EXACT, "--duration", "200ms", "-o", folder / "t")
    assert Trace(folder / "t").json("summary")["heap"]["allocations"] > 0


@needs_root
def test_root_attaches_to_another_user_and_leaves_nothing_with_it():
    program = shutil.copy(build("attach/roles.c"), open_directory())
    with playing("keep", before=AS_NOBODY, program=program) as process:
        descriptors = os.listdir(f"/proc/{process.pid}/fd")
        with attachment(process.pid, *EXACT) as trace:
            assert os.listdir(f"/proc/{process.pid}/fd") == descriptors
            refused = run(*AS_NOBODY, public_tree() / "bin/holdup", "stop", process.pid, status=2)
            time.sleep(0.1)
    assert "no permission" in refused.stderr and sites(trace, "keep")


@needs_root
def test_user_attaches_to_its_own_process_but_not_to_another_users():
    folder, tool = open_directory(), public_tree() / "bin/holdup"
    program, trace = shutil.copy(build("attach/roles.c"), folder), Trace(folder / "trace.holdup")
    command = (*AS_NOBODY, tool, "attach", "-o", trace, *EXACT, "--duration", "200ms")
    with playing("keep") as process:
        assert "belongs to another user (root" in run(*command, process.pid, status=125).stderr
    with playing("keep", before=AS_NOBODY, program=program) as process:
        run(*command, process.pid)
    assert sites(trace, "keep")


def test_another_tracer_is_named():
    with playing("keep") as process:
        with background("strace", "-o", "/dev/null", "-p", process.pid) as tracer:
            assert "attached" in tracer.stderr.readline()
            message = attach(process.pid, status=125).stderr
            attach(process.pid, "--outside", duration="1ms")
            tracer.terminate()
    assert f"has another tracer, process {tracer.pid} (strace)" in message


def test_wrong_pid_changes_nothing(tmp_path):
    output = tmp_path / "trace.holdup"
    output.write_text("earlier")
    with playing("keep", "epoll") as process:
        thread, = set(os.listdir(f"/proc/{process.pid}/task")) - {str(process.pid)}
        for pid, message in [(2 ** 22 + 1, "there is no process"), ("x", "is no pid"),
                             (thread, f"is a thread; give its process, {process.pid}")]:
            assert message in holdup("attach", pid, "-o", output, status=125).stderr
        assert "cannot" in holdup("attach", process.pid, "-o", output / "x", status=125).stderr
        assert "libholdup" not in maps(process.pid)
    assert output.read_text() == "earlier"
