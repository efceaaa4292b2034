"""`holdup record` stands in for its program, and treats its output with care."""

import contextlib
import os
import pty
import re
import resource
import select
import shutil
import signal
import time
import stat
import sys
from pathlib import Path

import pytest

from harness import (HOLDUP, LIBRARY, PREFIX, TIMEOUT_SECONDS, Trace, background, build, holdup,
                     preload, record, run, scratch, wait_for)
from puppet import bare_puppet, namespaces, open_files, outcomes, puppet, sites, warnings, writer_of


@pytest.mark.parametrize("script, status, outcome", [
    ("exit 0", 0, "exited with 0"),
    ("exit 42", 42, "exited with 42"),
    ("kill -TERM $$", -signal.SIGTERM, "killed by SIGTERM"),
])
def test_status_is_the_programs(script, status, outcome):
    assert outcomes(record("sh", "-c", script, status=status)) == [outcome]


def test_headline_gives_the_totals_and_the_next_command():
    trace = record(build("puppet.c"), input="churn 500\n")
    heap = trace.json("summary")["heap"]
    assert f"{heap['allocations']} allocations" in trace.stderr
    assert "500 acquisitions, 0 waits" in trace.stderr
    assert trace.stderr.endswith(f"holdup summary {trace.path}\n")
    assert record("true", options=["--quiet"]).stderr == ""


@pytest.mark.parametrize("command, status", [("no-such-command", 127), ("/etc/passwd", 126)])
def test_failed_start_spares_an_existing_file_and_leaves_no_new_one(command, status):
    directory = scratch()
    (directory / "old").write_text("precious")
    for name in ("old", "new"):
        assert command in holdup("record", "-o", directory / name, command, status=status).stderr
    assert [(path.name, path.read_text()) for path in directory.iterdir()] == [("old", "precious")]


@pytest.mark.parametrize("output", ["/no/such/directory/x", "/dev/full", "/"])
def test_unwritable_output_is_refused_before_the_program_runs(output):
    result = holdup("record", "-o", output, "--", "echo", "ran", status=125)
    assert result.stdout == "" and f"cannot write {output}" in result.stderr


@pytest.mark.parametrize("options, cause", [
    (["--mode", "fast"], "exact"),
    (["--flight", "10"], "out of range"),
    (["--trigger-wait", "1s"], "--flight"),
    (["--overflow", "stop"], "--flight"),
    (["--sample-bytes", "64K"], "--mode light"),
    (["--buffer", "1G"], "out of range"),
    (["--max-depth", "0"], "out of range"),
])
def test_wrong_option_is_named(options, cause):
    result = holdup("record", *options, "--", "echo", "ran", status=125, cwd=scratch())
    assert result.stdout == "" and cause in result.stderr


@pytest.mark.parametrize("variables", [
    {"HOLDUP_SAMPLE_BYTES": "64K"}, {"HOLDUP_OVERFLOW": "stop"}, {"HOLDUP_TRIGGER_WAIT": "1s"},
    {"HOLDUP_TRIGGER_HEAP": "1M", "HOLDUP_FLIGHT": "1M", "HOLDUP_ONLY": "locks"}])
def test_variable_that_does_not_apply_stops_no_recording(recorder, variables):
    trace = recorder("true", env=variables)
    assert trace.json("summary")["complete"]
    assert (f"{next(iter(variables))} is ignored" in trace.stderr) == (recorder is record)


@pytest.mark.parametrize("name, value", [
    ("HOLDUP_FLIGHT", "10"), ("HOLDUP_BUFFER", "1G"), ("HOLDUP_MAX_DEPTH", "0"),
    ("HOLDUP_OUTPUT", "-")])
def test_wrong_variable_is_named(name, value):
    env = {name: value, "HOLDUP_SAMPLE_BYTES": "64K"}
    assert name in holdup("record", "true", env=env, status=125, cwd=scratch()).stderr
    assert name in run("true", env=env | {"LD_PRELOAD": LIBRARY}, cwd=scratch()).stderr


@pytest.mark.parametrize("command, status", [("record", 125), ("snapshot", 2), ("start", 2)])
def test_a_dash_is_no_name_for_a_trace(command, status):
    directory = scratch()
    operand = "true" if command == "record" else os.getpid()
    assert "stdout" in holdup(command, "-o", "-", operand, status=status, cwd=directory).stderr
    assert not list(directory.iterdir())


@pytest.mark.parametrize("variables, cause", [
    ({"HOLDUP_MODE": "fast"}, "HOLDUP_MODE"),
    ({"HOLDUP_OUTPUT": "/no/such/directory/x"}, "cannot write"),
])
def test_bare_preload_says_why_it_cannot_record_and_runs_the_program(variables, cause):
    result = run("echo", "ran", env={"LD_PRELOAD": LIBRARY} | variables, cwd=scratch())
    assert result.stdout == "ran\n"
    assert cause in result.stderr and result.stderr.count("\n") == 1


def test_default_name_and_patterns():
    directory = scratch()
    first = holdup("record", "sh", "-c", "echo $$", cwd=directory).stdout.strip()
    second = holdup("record", "-o", "a%p%%%n", "sh", "-c", "echo $$", cwd=directory).stdout.strip()
    third = run("/bin/true", env={"LD_PRELOAD": LIBRARY}, cwd=directory).pid
    assert {path.name for path in directory.iterdir()} == {
        f"sh.{first}.holdup", f"a{second}%sh", f"true.{third}.holdup"}


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("through_link", [False, True])
def test_trace_is_private_and_links_stay(exists, through_link):
    target, link = scratch() / "target", scratch() / "link"
    link.symlink_to(target)
    if exists:
        target.write_text("x" * 100000)
        target.chmod(0o666)
    holdup("record", "-o", link if through_link else target, "true", umask=0)
    assert stat.S_IMODE(target.stat().st_mode) == 0o600 and link.is_symlink()
    assert Trace(target).json("summary")["complete"]
    assert list(target.parent.iterdir()) == [target]


def test_devices_and_fifos_are_written_and_left_as_they_are():
    before = os.stat("/dev/null")
    holdup("record", "-o", "/dev/null", "true")
    assert os.stat("/dev/null")[:2] == before[:2]
    fifo, copy = scratch() / "fifo", scratch() / "copy"
    os.mkfifo(fifo)
    reader = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)
    with background(HOLDUP, "record", "-o", fifo, "true"), open(reader, "rb") as stream:
        select.select([reader], [], [], TIMEOUT_SECONDS)
        os.set_blocking(reader, True)
        copy.write_bytes(stream.read())
    assert fifo.is_fifo() and Trace(copy).json("summary")["complete"]


def test_second_recording_cannot_take_a_trace_that_is_being_written():
    with puppet() as first:
        assert "another recording" in holdup("record", "-o", first.trace, "true", status=125).stderr
        first.tell("keep 3")
        first.finish()
    assert sites(first.trace, "keep_blocks") == 3


def test_program_inherits_signals_limits_and_descriptors():
    def disturb():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        os.dup2(1, 9)
        os.close(0)

    for probe in (["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"],
                  ["cat", "/proc/self/limits"], ["ls", "/proc/self/fd"]):
        options = {"preexec_fn": disturb, "close_fds": False}
        assert record(*probe, **options).stdout == run(*probe, **options).stdout


def test_reader_sees_the_end_of_a_pipe_that_the_program_closes():
    with background(HOLDUP, "record", "-o", "/dev/null", "sh", "-c", "exec >&-; read x") as process:
        assert process.stdout.read() == "" and process.poll() is None


@pytest.mark.library
def test_existing_preload_is_kept_after_holdup():
    shown = record("printenv", "LD_PRELOAD", env={"LD_PRELOAD": "libm.so.6"}).stdout
    assert shown.startswith(f"{LIBRARY}:") and shown.endswith(":libm.so.6\n")


def test_allocator_option_runs_the_program_on_jemalloc(recorder):
    trace = recorder(build("puppet.c"), input="keep 5\n", env={"HOLDUP_ALLOCATOR": "jemalloc"})
    assert trace.json("summary")["processes"][0]["allocator"] == "jemalloc"
    assert sites(trace, "keep_blocks") == 5 and "jemalloc" not in warnings(trace)


def test_tree_works_from_a_directory_with_a_space():
    tree = scratch() / "my tools"
    for part in ("bin", "lib"):
        shutil.copytree(PREFIX / part, tree / part)
    with puppet(tool=tree / "bin/holdup") as service:
        service.tell("keep 4")
        service.finish()
    assert sites(service.trace, "keep_blocks") == 4


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_signal_arrives_once(send):
    # Real-time signals queue, so a double cannot hide.
    with puppet() as service:
        service.tell(f"catch {signal.SIGRTMIN}")
        send(service.process.pid, signal.SIGRTMIN)
        wait_for(lambda: not has_pending(service.process.pid))
        # The collector answers only when it is done with the signal.
        service.snapshot()
        assert service.tell("signals", "signals") == 1


def witnesses_of(pid):
    listed = run("ps", "-o", "pid=,comm=", "-s", pid).stdout.splitlines()
    return [int(line.split()[0]) for line in listed if "signal-witness" in line]


@pytest.mark.parametrize("whole_cgroup", [True, False])
def test_signal_arrives_once_in_a_session_of_the_programs_own(whole_cgroup):
    with puppet(program=["setsid", build("puppet.c")]) as service:
        service.tell(f"catch {signal.SIGRTMIN}")
        recorder = service.process.pid
        wait_for(lambda: len({os.getpgid(pid) for pid in witnesses_of(recorder)} - {recorder}) == 1)
        if whole_cgroup:
            for pid in (service.pid, *witnesses_of(recorder), recorder):
                os.kill(pid, signal.SIGRTMIN)
        else:
            os.killpg(recorder, signal.SIGRTMIN)
        wait_for(lambda: not has_pending(recorder))
        service.snapshot()
        assert service.tell("signals", "signals") == 1
        service.finish()


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_stop_that_is_continued_at_once_leaves_nothing_stopped(send):
    # An orphaned process group, as in a session of its own, would not be stopped.
    with puppet(start_new_session=False, process_group=0) as service:
        for pause in range(40):
            send(service.process.pid, signal.SIGTSTP)
            time.sleep(pause % 8 / 4000)
            send(service.process.pid, signal.SIGCONT)
            time.sleep(0.03)
            assert service.tell("keep 1") == pause + 1
        service.finish()


@pytest.mark.library  # ASan cannot start under a limit on address space.
def test_ring_without_memory_is_refused_before_the_program_runs():
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    result = holdup("record", "--flight", "1G", "echo", "ran", status=125, preexec_fn=limit,
                    cwd=scratch())
    assert result.stdout == "" and "smaller --flight" in result.stderr


def test_output_that_is_removed_meanwhile_is_no_success():
    output = scratch() / "trace.holdup"
    assert "has been removed" in holdup("record", "-o", output, "rm", output).stderr


def has_pending(pid):
    return int(re.search(r"ShdPnd:\s*(\w+)", Path(f"/proc/{pid}/status").read_text())[1], 16) != 0


@contextlib.contextmanager
def interactive_shell():
    main, other = pty.openpty()
    seen = bytearray()

    def converse(keys, expected):
        os.write(main, keys.encode())
        while not (found := re.search(expected.encode(), seen)):
            assert select.select([main], [], [], TIMEOUT_SECONDS)[0], seen
            seen.extend(os.read(main, 4096))
        text = found[0].decode()
        del seen[:found.end()]
        return text

    with background("setsid", "--ctty", "bash", "--norc", "-i", start_new_session=False,
                    env={"HISTFILE": "", "PS1": "prompt> ", "LC_ALL": "C"},
                    stdin=other, stdout=other, stderr=other):
        try:
            converse("", "prompt> ")
            yield converse
        finally:
            os.close(main)
    os.close(other)


def test_terminal_reaches_the_program_with_job_control():
    trace = Trace(scratch() / "trace.holdup")
    with interactive_shell() as converse:
        converse(f"{HOLDUP} record -o {trace} {build('puppet.c')}\n", r"[\r\n]\d+\r\n")
        converse("\x1a", "(?s)Stopped.*prompt> ")
        converse("fg\n", "puppet")
        converse("keep 77\n", r"\n77\r\n")
        converse("\x03", "(?s)killed by signal 2.*prompt> ")
        assert converse("echo status=$?\n", r"status=\d+") == "status=130"
    assert sites(trace, "keep_blocks") == 77


def test_process_tree_has_its_parents_and_endings():
    trace = record("sh", "-c", "/bin/false; exec /bin/true")
    processes = trace.json("summary")["processes"]
    by_command = {process["command"]: process for process in processes}
    shell = processes[0]["pid"]
    assert by_command["/bin/true"]["pid"] == by_command["/bin/false"]["parent"] == shell
    assert processes[0]["outcome"] == "called exec"
    assert by_command["/bin/false"]["outcome"] == "exited with 1"
    assert warnings(trace) == ""


def test_no_children_follows_only_the_first_process():
    trace = record("sh", "-c", "/bin/false; (:); exec /bin/true", options=["--no-children", "-q"])
    processes = trace.json("summary")["processes"]
    assert len({process["pid"] for process in processes}) == 1
    assert trace.stderr == "" and warnings(trace) == ""


def test_record_returns_while_a_daemon_is_still_collected():
    with puppet() as service:
        daemon = service.tell("daemon 7")
        assert "in the background" in service.process.stderr.read()
        assert service.process.wait(TIMEOUT_SECONDS) == 7
        service.tell("keep 12", "churn 100000")
        service.process.stdin.close()
        wait_for(lambda: not writer_of(service.trace.path))
    summary = service.trace.json("summary")
    assert summary["complete"] and summary["processes"][-1]["pid"] == daemon
    assert sites(service.trace, "keep_blocks") == 12
    assert sites(service.trace, "churn_blocks") == 100000


def test_detached_collector_holds_nothing_of_the_callers():
    with bare_puppet() as service:
        collector = writer_of(service.trace.path)
        assert not [file for file in open_files(collector) if file.startswith("pipe:")]
        assert os.getsid(collector) != os.getsid(service.pid)


def test_report_right_after_a_bare_run_is_whole():
    trace = preload(build("puppet.c"), input="churn 200000\n", env={"HOLDUP_ONLY": "heap"})
    summary = trace.json("summary")
    assert summary["complete"] and not summary["locks"]["acquisitions"]
    assert sites(trace, "churn_blocks") == 200000


def test_threads_are_named_and_resident_size_is_sampled():
    with puppet() as service:
        service.tell("close")
        wait_for(lambda: {"gatecrasher", "resident"} <= set(
            re.findall("gatecrasher|resident", service.snapshot().text("dump"))))
        service.tell("open")
        service.finish()
    assert "gatecrasher" in [thread["name"] for thread in service.trace.json("summary")["threads"]]


def test_child_in_a_pid_namespace_gets_its_outer_pid():
    with puppet(program=[*namespaces("--pid", "--fork"), build("puppet.c")]) as service:
        assert service.pid == 1
        inner_child = service.tell("child 9")
        service.tell("keep 5")
        service.finish()
    processes = service.trace.json("summary")["processes"]
    assert not {1, inner_child} & {process["pid"] for process in processes}
    assert processes[-1]["outcome"] == "killed by SIGKILL"
    assert sites(service.trace, "keep_blocks") == 6


@pytest.mark.parametrize("proc", [[], ["--mount-proc"]])
def test_record_as_pid_1_passes_sigterm_on_and_finishes(proc):
    with puppet(before=namespaces("--pid", "--fork", *proc)) as service:
        service.tell("keep 8")
        os.kill(writer_of(service.trace.path), signal.SIGTERM)
        assert service.process.wait(TIMEOUT_SECONDS) == 143
    summary = service.trace.json("summary")
    assert summary["complete"] and summary["processes"][0]["command"].endswith("puppet")
    assert outcomes(service.trace) == ["killed by SIGTERM"]
    assert sites(service.trace, "keep_blocks") == 8


def test_socket_activation_is_addressed_to_the_program():
    script = 'export LISTEN_PID=$$ WATCHDOG_PID=1; exec "$@"'
    result = run("sh", "-c", script, "-", HOLDUP, "record", "-o", "/dev/null", "--",
                 "sh", "-c", "echo $$ $LISTEN_PID $WATCHDOG_PID")
    pid, listening, watched = result.stdout.split()
    assert (listening, watched) == (pid, "1")


def test_socket_activation_names_the_programs_pidfd():
    own_id = "import os; own = str(os.fstat(os.pidfd_open(os.getpid())).st_ino); "
    manager = own_id + ("import sys; os.execve(sys.argv[1], sys.argv[1:], "
                        "dict(os.environ, LISTEN_PID=str(os.getpid()), LISTEN_PIDFDID=own))")
    run(sys.executable, "-c", manager, HOLDUP, "record", "-o", "/dev/null", "--",
        sys.executable, "-c", own_id + "assert os.environ['LISTEN_PIDFDID'] == own")


def test_bare_preload_as_pid_1_gets_its_flight_recording_written():
    trace = Trace(scratch() / "trace.holdup")
    run(*namespaces("--pid", "--fork", "--mount-proc"), "env", f"LD_PRELOAD={LIBRARY}",
        f"HOLDUP_OUTPUT={trace}", "HOLDUP_FLIGHT=1M", build("puppet.c"),
        input="keep 8\nexit 3\n", status=3)
    assert trace.json("summary")["complete"] and outcomes(trace) == ["exited with 3"]
    assert sites(trace, "keep_blocks") == 8
