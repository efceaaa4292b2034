"""Reading trace files that are unfinished, damaged or no traces at all."""

import fcntl
import json
import os
import struct

import pytest

from harness import HOLDUP, Trace, background, build, holdup, record, run, wait_for

HEADER_BYTES, BLOCK_HEADER_BYTES, EVENTS_KIND = 16, 24, 3


@pytest.fixture(scope="module")
def whole():
    return record(build("heap/counts.c", "-w"), "many_pairs")


def blocks(data):
    """Yields the kind, start and end of each block."""
    start = HEADER_BYTES
    while start < len(data):
        kind, _, size = struct.unpack_from("<HHI", data, start + 4)
        yield kind, start, start + BLOCK_HEADER_BYTES + size
        start += BLOCK_HEADER_BYTES + size


def lock(file, byte, kind=fcntl.F_WRLCK):
    fcntl.fcntl(file, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", kind, os.SEEK_SET, byte, 1, 0))


def test_damage_in_the_middle_costs_one_block_and_makes_no_false_error(whole, tmp_path):
    data = bytearray(whole.path.read_bytes())
    start, end = max(((start, end) for kind, start, end in blocks(data) if kind == EVENTS_KIND),
                     key=lambda span: span[1] - span[0])
    data[(start + end) // 2] ^= 1
    (tmp_path / "damaged").write_bytes(data)
    report = Trace(tmp_path / "damaged").json("heap")
    assert report["complete"] is False and report["errors"] == []
    assert f"first at byte {start}; {end - start} bytes" in report["warnings"][0]
    assert report["heap"]["allocations"] < whole.json("heap")["heap"]["allocations"]


@pytest.mark.parametrize("copies", [0, 2])
def test_block_that_is_missing_or_repeated_is_noticed(copies, whole, tmp_path):
    data = whole.path.read_bytes()
    inner = [(start, end) for kind, start, end in blocks(data) if kind == EVENTS_KIND][1:-1]
    start, end = max(inner, key=lambda span: span[1] - span[0])
    (tmp_path / "spliced").write_bytes(data[:start] + data[start:end] * copies + data[end:])
    report = Trace(tmp_path / "spliced").json("heap")
    assert report["complete"] is False and report["warnings"]
    assert report["heap"]["allocations"] <= whole.json("heap")["heap"]["allocations"]


def test_trace_is_read_from_a_pipe(whole):
    piped = run("sh", "-c", 'cat "$1" | "$0" heap -f json /dev/stdin', HOLDUP, whole)
    assert json.loads(piped.stdout)["heap"] == whole.json("heap")["heap"]


def test_report_waits_for_a_writer_that_is_finishing(whole, tmp_path):
    data, path = whole.path.read_bytes(), tmp_path / "finishing"
    with open(path, "wb", buffering=0) as file:
        lock(file, 0)
        file.write(data[:len(data) // 2])
        with background(HOLDUP, "heap", "-f", "json", path) as reader:
            wait_for(lambda: has_open(reader.pid, path), "the reader to open the trace")
            file.write(data[len(data) // 2:])
            lock(file, 0, fcntl.F_UNLCK)
            assert json.loads(reader.communicate()[0])["complete"] is True


def has_open(pid, path):
    return any(os.path.realpath(entry) == str(path) for entry in os.scandir(f"/proc/{pid}/fd"))


def test_trace_of_a_running_program_is_read_as_far_as_it_goes(whole, tmp_path):
    with open(tmp_path / "running", "wb", buffering=0) as file:
        lock(file, 0)
        lock(file, 1)
        file.write(whole.path.read_bytes()[:-1])
        report = Trace(tmp_path / "running").json("heap")
    assert report["complete"] is False and "still being written" in report["warnings"][0]
    assert report["heap"] == whole.json("heap")["heap"]


@pytest.mark.parametrize("path, cause", [
    ("/", "directory"), ("/dev/null", "empty"), ("/dev/zero", "not a holdup trace"),
    ("/bin/sh", "not a holdup trace"), ("/no/such/trace", "No such file"),
])
def test_what_is_no_trace_is_refused_by_name(path, cause):
    message = holdup("heap", path, status=2).stderr
    assert path in message and cause in message
