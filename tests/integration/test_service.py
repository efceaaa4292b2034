"""Flight recordings, snapshots, triggers and standby."""

import os
import re
import signal
import socket
import struct
from pathlib import Path

import pytest

from harness import Trace, background, build, functions, holdup, rows_in, scratch, wait_for
from puppet import (KEPT_SIZE, bare_puppet, namespaces, needs_root, outcomes, puppet, sites,
                    warnings, writer_of)


def checked_counts(trace):
    counts = trace.json("summary")["flight"]
    assert counts["observed"] == counts["stored"] + counts["dropped"] + counts["oversized"]
    assert counts["stored"] == counts["retained"] + counts["overwritten"]
    return counts


def lock_named(trace, name):
    return next(lock for lock in trace.json("locks")["locks"] if lock["name"] == name)


def wait_for_snapshots(service, *names):
    wait_for(lambda: set(names) <= set(service.triggered()), names)
    trace = Trace(service.trace.path.parent / names[-1])
    wait_for(lambda: trace.path.stat().st_size and not writer_of(trace.path))
    return trace


def test_wrapped_ring_keeps_blocks_totals_holds_waits_and_names():
    with puppet("--flight", "8K") as service:
        service.tell("keep 50", "free 8", "close")
        wait_for(lambda: "gatecrasher" in service.snapshot().text("summary", "-f", "json"))
        service.tell("churn 600000")
        snapshot = service.snapshot()
        service.tell("open")
        service.finish()
    for trace in (snapshot, service.trace):
        counts, summary = checked_counts(trace), trace.json("summary")
        assert counts["overwritten"] > 100 * counts["retained"] > 0
        assert counts["dropped"] == counts["oversized"] == 0 and summary["complete"]
        assert sites(trace, "keep_blocks", "leaked_bytes") == 42 * KEPT_SIZE
        assert sites(trace, "churn_blocks") == 600000
        assert lock_named(trace, "counter_lock")["acquisitions"] == 600000
        gate = lock_named(trace, "gate")
        assert rows_in(gate["holders"], "close_gate")[0]["blocked_ns"] > 0
        assert "wait_at_gate" in functions(gate["waiters"][0]["stack"])
        assert "gatecrasher" in [thread["name"] for thread in summary["threads"]]
    assert outcomes(snapshot) == ["still running"]
    filtered = snapshot.json("summary", "--thread", service.pid)
    assert filtered["threads"][0]["allocations"] == filtered["heap"]["allocations"] < 600000


def test_start_spares_a_trace_that_was_given_the_default_name():
    with puppet("--standby") as service:
        holdup("start", service.pid, "-o", service.trace)
        service.tell("keep 5")
        for command in ("stop", "start", "stop"):
            holdup(command, service.pid)
        service.finish()
    assert sites(service.trace, "keep_blocks") == 5


@pytest.mark.parametrize("size", ["4K", "23K", "150K", "8M"])
def test_checkpoint_and_tail_equal_a_full_trace(size):
    def figures(*options):
        with puppet(*options) as service:
            for step in range(1, 12):
                service.tell(f"keep {step * 37}", f"churn {step * 911}", f"free {step * 23}")
            service.finish()
        fields = ("allocations", "allocated_bytes", "temporary_allocations", "peak_bytes",
                  "leaked_allocations", "leaked_bytes")
        return sorted((str(functions(site["stack"])), [site[field] for field in fields])
                      for site in service.trace.json("heap", "--top", "0")["sites"])

    assert figures("--flight", size) == figures()


def test_ring_that_stops_keeps_the_start_and_owns_up():
    with puppet("--flight", "64K", "--overflow", "stop") as service:
        service.tell("keep 5", "churn 100000", "keep 5")
        service.finish()
    counts = checked_counts(service.trace)
    assert counts["overwritten"] == 0 and counts["dropped"] > counts["retained"] > 0
    assert sites(service.trace, "keep_blocks") == 5
    assert not service.trace.json("summary")["complete"]


def test_killed_program_leaves_its_light_flight_recording():
    variables = {"HOLDUP_FLIGHT": "64K", "HOLDUP_MODE": "light", "HOLDUP_SAMPLE_BYTES": "4K"}
    with bare_puppet(variables) as service:
        service.tell("keep 20000", "churn 200000")
        os.kill(service.pid, signal.SIGKILL)
        service.finish(status=-signal.SIGKILL)
    assert checked_counts(service.trace)["overwritten"] > 0
    assert sites(service.trace, "keep_blocks", "leaked_bytes") == pytest.approx(2e7, rel=0.1)


def test_snapshot_of_a_plain_recording_is_all_of_it_so_far():
    with puppet() as service:
        service.tell("keep 3")
        snapshot = service.snapshot()
        service.tell("keep 3")
        service.finish()
    assert snapshot.json("summary")["complete"] and snapshot.path.stat().st_mode & 0o077 == 0
    assert [sites(trace, "keep_blocks") for trace in (snapshot, service.trace)] == [3, 6]


def test_snapshot_never_overwrites():
    directory = scratch()
    (directory / "old").write_text("precious")
    with puppet("--flight", "1M") as service:
        assert "exists" in holdup("snapshot", service.pid, "-o", directory / "old", status=2).stderr
        for _ in range(2):
            holdup("snapshot", service.pid, cwd=directory)
    assert (directory / "old").read_text() == "precious"
    assert sorted(path.name for path in directory.iterdir()) == [
        "old", *(f"puppet.{service.pid}.{number}.snapshot.holdup" for number in (1, 2))]


def test_snapshot_that_nobody_reads_does_not_stall_the_recording():
    fifo = scratch() / "fifo"
    os.mkfifo(fifo)
    with puppet("--flight", "8M", "--buffer", "1M") as service, \
            open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as stream:
        service.tell("churn 400000")
        with background(service.process.args[0], "snapshot", service.pid, "-o", fifo) as client:
            wait_for(lambda: stream.read(100))
            service.tell("churn 400000")
            service.finish()
            assert client.poll() is None
    assert service.trace.json("summary")["dropped_events"] == 0
    assert sites(service.trace, "churn_blocks") == 800000


@pytest.mark.parametrize("mode", ["exact", "light"])
def test_wait_triggers_once_while_it_still_goes_on(mode):
    with puppet("--mode", mode, "--flight", "1M", "--trigger-wait", "50ms",
                "--trigger-interval", "0") as service:
        service.tell("close")
        snapshot = wait_for_snapshots(service, "trace.1.wait.holdup")
        service.tell("zone 300", "open")
        assert "the wait trigger wrote" in service.finish()
    assert service.triggered() == ["trace.1.wait.holdup"]
    assert lock_named(snapshot, "gate")["wait_ns"] >= 50e6


def test_thresholds_that_are_not_reached_trigger_nothing():
    with puppet("--flight", "1M", "--trigger-wait", "1h", "--trigger-zone", "1h",
                "--trigger-heap", "1M") as service:
        service.tell("close", "zone 1", "keep 900", "open", "child 15")
        service.finish()
    assert service.triggered() == []


@pytest.mark.parametrize("options, orders, label", [
    (["--trigger-zone", "20ms"], ["zone 30"], "zone"),
    (["--trigger-heap", "1M"], ["keep 1100", "free 1100"], "heap"),
    ([], ["request"], "api"),
    ([], ["child 9"], "crash"),
])
def test_trigger_writes_a_snapshot(options, orders, label):
    with puppet("--flight", "1M", *options) as service:
        service.tell("churn 17", *orders)
        snapshot = wait_for_snapshots(service, f"trace.1.{label}.holdup")
        service.finish()
    assert len(service.triggered()) == 1 and sites(snapshot, "churn_blocks") == 17


def test_further_files_are_not_named_after_a_device():
    directory = scratch()
    with puppet("--flight", "1M", output="/dev/null", cwd=directory) as service:
        service.tell("request")
        holdup("stop", service.pid)
        holdup("start", service.pid)
        service.finish()
    assert sorted(path.name for path in directory.iterdir()) == [
        f"puppet.{service.pid}.1.api.holdup", f"puppet.{service.pid}.2.holdup"]


def test_triggers_are_rate_limited_by_kind():
    with puppet("--flight", "1M", "--trigger-interval", "1h") as service:
        for _ in range(3):
            service.tell("request")
            service.snapshot()
        service.tell("child 9")
        wait_for_snapshots(service, "trace.2.crash.holdup")
        service.finish()
    assert service.triggered() == ["trace.1.api.holdup", "trace.2.crash.holdup"]


def test_triggers_are_capped_and_skip_existing_files():
    with puppet("--flight", "1M", "--trigger-interval", "0", "--max-snapshots", "2") as service:
        old = service.trace.path.with_name("trace.1.api.holdup")
        old.write_text("precious")
        for _ in range(4):
            service.tell("request")
            service.snapshot()
        service.finish()
    assert service.triggered() == [f"trace.{number}.api.holdup" for number in (1, 2, 3)]
    assert old.read_text() == "precious" and "--max-snapshots" in warnings(service.trace)


@pytest.mark.parametrize("start", [puppet, bare_puppet])
@pytest.mark.parametrize("variables", [{}, {"HOLDUP_FLIGHT": "64K"}])
def test_standby_records_between_each_start_and_stop(start, variables):
    chosen = Trace(scratch() / "chosen")
    with start(env={"HOLDUP_STANDBY": "1"} | variables) as service:
        service.tell("keep 100", "close")
        assert not service.trace.path.exists()
        assert "holdup start" in holdup("stop", service.pid, status=2).stderr
        assert "holdup start" in holdup("snapshot", service.pid, status=2).stderr
        for count, output in ((1, []), (2, []), (3, ["-o", chosen])):
            holdup("start", service.pid, *output)
            assert "holdup stop" in holdup("start", service.pid, status=2).stderr
            service.tell("free 10", "open", f"keep {count}")
            holdup("stop", service.pid)
            service.tell("keep 50", "close")
        service.tell("open")
        service.finish()
    second = Trace(service.trace.path.with_name("trace.2.holdup"))
    for count, trace in enumerate((service.trace, second, chosen), 1):
        summary = trace.json("summary")
        assert summary["complete"] and summary["processes"][0]["pid"] == service.pid
        assert sites(trace, "keep_blocks") == count and trace.json("heap")["errors"] == []


def test_any_watched_pid_reaches_the_collector():
    with puppet(program=["sh", "-c", '"$0"; :', build("puppet.c")]) as service:
        service.tell("keep 2")
        holdup("stop", service.pid)
        assert sites(service.trace, "keep_blocks") == 2
        service.finish()


@needs_root
def test_root_controls_a_service_in_another_network_namespace():
    with puppet("--flight", "1M", before=namespaces("--net")) as service:
        service.tell("keep 2")
        assert sites(service.snapshot(), "keep_blocks") == 2


@pytest.mark.parametrize("command", ["start", "stop", "snapshot"])
@pytest.mark.parametrize("pid, advice", [
    (os.getpid(), "holdup attach"), (2 ** 22 + 1, "no process"), ("redis", "no pid")],
    ids=["unwatched", "missing", "malformed"])
def test_wrong_pid_gets_advice(command, pid, advice):
    assert advice in holdup(command, pid, status=2, cwd=scratch()).stderr


def connect(service, suffix, kind):
    name = re.search(r"memfd:(holdup-\w+)", Path(f"/proc/{service.pid}/maps").read_text())[1]
    connection = socket.socket(socket.AF_UNIX, kind)
    connection.connect(f"\0{name}{suffix}")
    return connection


@pytest.mark.parametrize("suffix, kind", [("", socket.SOCK_SEQPACKET),
                                          (".control", socket.SOCK_STREAM)])
def test_silent_and_garbled_clients_do_no_harm(suffix, kind):
    with puppet() as service, connect(service, suffix, kind):
        for garbage in (b"?", b"\xff" * 100, b"\xff" * 5000):
            with connect(service, suffix, kind) as connection:
                connection.send(garbage)
                assert b"version" in connection.recv(8192)
        service.tell("keep 2")
        assert sites(service.snapshot(), "keep_blocks") == 2


def test_live_view_that_reads_nothing_does_not_stall_the_recording():
    ask_for_feed = struct.pack("II4096x", 1, 3)
    with puppet("--buffer", "1M") as service, \
            connect(service, ".control", socket.SOCK_STREAM) as connection:
        connection.send(ask_for_feed)
        assert connection.recv(4) == struct.pack("I", 1)
        service.tell("churn 1000000")
        service.finish()
    assert service.trace.json("summary")["dropped_events"] == 0
    assert sites(service.trace, "churn_blocks") == 1000000
