"""Whatever happens to the program, the collector or the disk, the trace tells the truth."""

import contextlib
import fcntl
import os
import resource
import select
import shutil
import signal
from pathlib import Path

import pytest

from harness import TIMEOUT_SECONDS, Trace, build, holdup, record, run, scratch, wait_for
from puppet import (AS_NOBODY, bare_puppet, namespaces, needs_root, open_directory, outcomes,
                    public_tree, puppet, sites, warnings, writer_of)

# More than a buffer of 1 MiB holds.
FLOOD = "churn 300000"


def wait_until_written(service, count):
    wait_for(lambda: sites(service.trace, "keep_blocks") == count, "a flush")


@pytest.mark.parametrize("start", [puppet, bare_puppet])
@pytest.mark.parametrize("name", ["SIGKILL", "SIGSEGV"])
def test_sudden_death_loses_nothing(start, name):
    with start() as service:
        resource.prlimit(service.pid, resource.RLIMIT_CORE, (0, 0))
        service.tell("churn 5000", "keep 321")
        os.kill(service.pid, getattr(signal, name))
        # Until it is reaped, any kernel tells a detached collector how it ended.
        wait_for(lambda: not writer_of(service.trace.path))
    assert service.trace.json("summary")["complete"]
    assert outcomes(service.trace) == [f"killed by {name}"]
    assert sites(service.trace, "keep_blocks", "leaked_allocations") == 321


@pytest.mark.parametrize("start", [puppet, bare_puppet])
def test_program_outlives_a_killed_collector(start):
    with start(env={"HOLDUP_BUFFER": "1M"}) as service:
        service.tell("keep 10")
        wait_until_written(service, 10)
        os.kill(writer_of(service.trace.path), signal.SIGKILL)
        assert service.tell(FLOOD, "child 9", "keep 1") == 11
        assert "no collector" in holdup("stop", service.pid, status=2).stderr
    summary = service.trace.json("summary")
    assert not summary["complete"] and summary["warnings"]
    assert sites(service.trace, "keep_blocks") == 10


def test_program_carries_on_past_a_stopped_collector_and_the_loss_is_counted():
    with puppet("--buffer", "1M") as service:
        os.kill(service.process.pid, signal.SIGSTOP)
        service.tell(FLOOD)
        os.kill(service.process.pid, signal.SIGCONT)
        service.snapshot()
        service.tell("keep 9")
        assert "dropped; a larger --buffer may help" in service.finish()
    summary = service.trace.json("summary")
    assert summary["dropped_events"] > 0 and not summary["complete"]
    assert sites(service.trace, "keep_blocks") == 9


def test_sigterm_reaches_the_program_past_a_reader_that_has_stopped():
    fifo = scratch() / "fifo"
    os.mkfifo(fifo)
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, 4096)
        with puppet("--buffer", "1M", output=fifo) as service:
            service.tell(FLOOD)
            service.process.terminate()
            assert service.process.wait(TIMEOUT_SECONDS) == -signal.SIGTERM
            assert "its reader has stopped reading" in service.process.stderr.read()


def fill_output(service):
    service.tell("keep 10")
    service.snapshot()
    for _ in range(4):
        service.tell(FLOOD)
    print("exit 3", file=service.process.stdin)
    return service.finish(status=3)


def test_file_size_limit_leaves_a_readable_trace():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    with puppet(preexec_fn=limit) as service:
        assert "File too large" in fill_output(service)
    assert not service.trace.json("summary")["complete"]
    assert sites(service.trace, "keep_blocks") == 10


def assert_totals_without_early_detail(trace, most_bytes):
    summary = trace.json("summary")
    assert summary["complete"] and "single events are kept only from" in warnings(trace)
    assert summary["flight"]["retained"] > 0 and summary["flight"]["observed"] == summary["events"]
    assert sites(trace, "keep_blocks", "leaked_allocations") == 10
    assert sites(trace, "churn_blocks") == 4 * 300000
    assert trace.path.stat().st_size <= most_bytes


def test_trace_stays_within_its_size():
    with puppet("--max-size", "1M") as service:
        service.tell("keep 10", *[FLOOD] * 4)
        assert service.trace.path.stat().st_size <= 1 << 20
        assert_totals_without_early_detail(service.snapshot(), 1 << 20)
        service.finish()
    assert_totals_without_early_detail(service.trace, 1 << 20)


def test_trace_leaves_the_last_of_a_disk_alone():
    disk, saved = scratch(), Trace(scratch() / "saved")
    script = f'mount -t tmpfs -o size=1m none {disk} && "$@"; s=$?; cp {disk}/t {saved}; exit $s'
    before = [*namespaces("--mount"), "sh", "-c", script, "-"]
    with puppet(before=before, output=disk / "t") as service:
        assert "No space left" not in fill_output(service)
    assert_totals_without_early_detail(saved, 0.95 * (1 << 20))


@pytest.mark.parametrize("ending", ["exit", "signal"])
def test_flight_recording_survives_a_manager_that_kills_what_a_daemon_leaves(ending):
    with bare_puppet({"HOLDUP_FLIGHT": "1M"}) as service:
        daemon = service.tell("daemon 0")
        service.tell("keep 10")
        wait_until_written(service, 10)
        collector = writer_of(service.trace.path)
        handles = [os.pidfd_open(pid) for pid in (daemon, collector)]
        if ending == "exit":
            print("exit 0", file=service.process.stdin, flush=True)
        else:
            os.kill(daemon, signal.SIGTERM)
        select.select(handles[:1], [], [], TIMEOUT_SECONDS)
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(handles[1], signal.SIGKILL)
    assert sites(service.trace, "keep_blocks") == 10
    assert ending == "signal" or service.trace.json("summary")["complete"]


def test_copy_of_a_flight_recording_stays_until_the_finished_trace_is_whole():
    with bare_puppet({"HOLDUP_FLIGHT": "1M"}) as service:
        service.tell("keep 10")
        wait_until_written(service, 10)
        copy = service.trace.path.open("rb")
        before = copy.read()
    assert service.trace.json("summary")["complete"]
    with copy:
        assert os.pread(copy.fileno(), len(before), 0) == before
        assert os.fstat(copy.fileno()).st_nlink == 0
    assert list(service.trace.path.parent.glob(f"{service.trace.path.name}.*")) == []
    assert service.trace.path.stat().st_mode & 0o777 == 0o600


def test_record_stands_for_a_daemon_that_it_follows():
    with puppet("--follow-daemon", "--flight", "1M") as service:
        service.pid = service.tell("daemon 0")
        service.tell("keep 10")
        wait_for(lambda: "exited with 0" in outcomes(service.snapshot()), "the parent's end")
        service.process.terminate()
        assert service.process.wait(TIMEOUT_SECONDS) == -signal.SIGTERM
    assert outcomes(service.trace) == ["exited with 0", "killed by SIGTERM"]
    assert sites(service.trace, "keep_blocks") == 10


def test_sigterm_for_the_whole_group_still_records_the_shutdown():
    with bare_puppet() as service:
        os.kill(writer_of(service.trace.path), signal.SIGTERM)
        service.tell("keep 6")
        service.finish()
    assert service.trace.json("summary")["complete"]
    assert sites(service.trace, "keep_blocks") == 6


def public_puppet(*options, before=()):
    tree = public_tree()
    return puppet(*options, before=before, tool=tree / "bin/holdup", program=[tree / "puppet"],
                  output=open_directory() / "trace.holdup")


@needs_root
def test_unprivileged_user_records_and_controls():
    with public_puppet("--standby", before=AS_NOBODY) as service:
        run(*AS_NOBODY, public_tree() / "bin/holdup", "start", service.pid)
        service.tell("keep 7")
        assert sites(service.snapshot(), "keep_blocks") == 7
        service.finish()
    assert sites(service.trace, "keep_blocks") == 7
    assert service.trace.path.stat().st_uid == 65534


@needs_root
def test_program_that_drops_root_is_recorded_but_gives_that_user_no_control():
    tool = public_tree() / "bin/holdup"
    with public_puppet("--flight", "1M") as service:
        for order in ("signals", "nobody"):
            service.tell(order)
            for command in ("stop", "start", "snapshot"):
                refused = run(*AS_NOBODY, tool, command, service.pid, status=2,
                              cwd=open_directory())
                assert "no permission" in refused.stderr
        service.tell("keep 5")
        service.finish()
    assert sites(service.trace, "keep_blocks") == 5


def variables_of(pid):
    lines = os.fsdecode(Path(f"/proc/{pid}/environ").read_bytes()).split("\0")
    return [line for line in lines if line.startswith(("HOLDUP_SESSION=", "LD_PRELOAD="))]


@needs_root
def test_another_user_cannot_join_even_with_the_token():
    with public_puppet() as service:
        result = run(*AS_NOBODY, "env", *variables_of(service.pid), "echo", "ran")
        assert result.stdout == "ran\n" and "another user" in result.stderr
        service.finish()
    assert len(outcomes(service.trace)) == 1


def test_wrong_token_is_refused():
    with puppet() as service:
        variables = [line[:-1] + "x" if "SESSION=" in line else line
                     for line in variables_of(service.pid)]
        assert "token" in run("env", *variables, "true").stderr
        service.finish()
    assert len(outcomes(service.trace)) == 1


@pytest.mark.parametrize("script", [None, "{}; :", "exec {}"])
def test_static_program_is_explained(script):
    static = build("puppet.c", "-static", "-DHOLDUP_DISABLE")
    trace = record(*(["sh", "-c", script.format(static)] if script else [static]))
    assert "puppet is statically linked" in warnings(trace)
    assert "puppet is statically linked" in trace.stderr


@needs_root
def test_setuid_program_is_explained():
    copy = shutil.copy("/bin/true", scratch())
    os.chown(copy, 65534, 65534)
    os.chmod(copy, 0o4755)
    if os.statvfs(copy).f_flag & os.ST_NOSUID:
        pytest.skip("the file system ignores setuid")
    trace = record(copy, options=["--quiet"])
    assert "true is setuid" in warnings(trace) and "true is setuid" in trace.stderr


def test_cleared_environment_is_explained(recorder):
    assert "true was started with a cleared environment" in warnings(
        recorder("sh", "-c", "env -i /bin/true; :"))


@pytest.mark.parametrize("name", ["malloc", "je_malloc"])
def test_allocator_inside_the_executable_is_explained(name):
    trace = record(build("inner_allocator.c", f"-DENTRY_POINT={name}"))
    assert "inner_allocator has an allocator" in warnings(trace)


def test_go_program_is_explained():
    marked, empty = scratch() / "gopher", scratch() / "section"
    empty.write_bytes(b"\xff Go buildinf:")
    run("objcopy", "--add-section", f".go.buildinfo={empty}", build("puppet.c"), marked)
    assert "gopher is a Go program" in warnings(record(marked))


def test_ordinary_commands_get_no_warning():
    trace = record("sh", "-c", "ldd /bin/sh | wc -l; no-such-command; env true")
    assert warnings(trace) == ""
