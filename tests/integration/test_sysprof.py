"""Reading captures that Sysprof's libraries wrote, and exports that they read back."""

import functools
import random
import shutil
import struct

import pytest
from harness import ANY_STATUS, Trace, build, holdup, record, run, scratch

MS = 1_000_000
LIBRARIES = ("-lsysprof-4", "-lsysprof-capture-4")
# Sysprof's library would ask the system's daemon for what it cannot read itself.
NO_BUS = {"DBUS_SYSTEM_BUS_ADDRESS": "unix:path=/nonexistent"}
NAMED_STACKS = {"draw;do_read 3", "script.js:update;draw;shade 7"}


@functools.cache
def capture(*arguments, keeps_program=True):
    folder = scratch()
    program = shutil.copy(build("sysprof/capture.c", *LIBRARIES), folder)
    run(program, folder / "app.syscap", *arguments, env=NO_BUS)
    if not keeps_program:
        (folder / "capture").unlink()
    return Trace(folder / "app.syscap")


def by_name(rows):
    return {row["name"]: row for row in rows}


def folded(trace):
    return set(trace.text("flame", "-f", "folded").splitlines())


def exported(trace, *options):
    path = scratch() / "export.syscap"
    holdup("export", trace, "-o", path, *options)
    listing = run(build("sysprof/list.c", *LIBRARIES), path, env=NO_BUS).stdout
    return Trace(path), [line.split("\t") for line in listing.splitlines()]


def test_marks_are_zones_that_nest_by_time():
    report = capture().json("zones")
    figures = {name: (row["count"], row["total_ns"], row["self_ns"])
               for name, row in by_name(report["zones"]).items()}
    assert figures == {"cycle": (10, 120 * MS, 20 * MS), "paint": (10, 80 * MS, 80 * MS),
                       "layout": (10, 20 * MS, 20 * MS), "fetch": (1, 10 * MS, 10 * MS)}
    assert report["complete"]
    assert "damage <b>&" in capture().text("zones", "--zone", "paint")


def test_the_named_mark_ends_a_frame():
    (frames,) = capture().json("frames", "--mark", "cycle")["sets"]
    assert (frames["count"], frames["over_budget"], frames["max_ns"]) == (9, 1, 30 * MS)
    assert "paint" in capture().text("cycles", "--mark", "cycle")
    assert "--mark" in capture().text("frames")
    assert "no mark named 'cylce'" in holdup("frames", capture(), "--mark", "cylce",
                                             status=2).stderr


def test_counters_are_plots_and_logs_are_messages():
    plots = by_name(capture().json("plots")["plots"])
    assert {name: row["last"] for name, row in plots.items()} == {
        "fps": 63.5, "disk/reads": 4, "network/reads": -4}
    assert [row["text"] for row in capture().json("messages")["messages"]] == [
        "toolkit: slow start"]


def test_samples_are_named_by_the_capture_or_else_by_the_mapped_file():
    assert folded(capture("symbols", keeps_program=False)) == NAMED_STACKS
    assert folded(capture()) == NAMED_STACKS
    assert capture().text("flame", "-f", "folded", "--thread", "4101") == "draw;do_read 3\n"
    nameless = "".join(folded(capture(keeps_program=False)))
    assert "capture+0x" in nameless and "draw" not in nameless


@pytest.mark.parametrize("command, words", [
    (("summary",), "viewer"), (("dump",), "layout"), (("histogram", "--zone", "paint"), "paint"),
    (("report",), "layout"), (("export", "-f", "chrome"), "layout"),
    (("check", "--max", "zones.paint.p50_ns=7ms"), "1 check passed")])
def test_other_reports_read_a_capture(command, words):
    assert words in capture().text(*command)


def test_a_capture_that_is_cut_off_is_marked():
    cut = Trace(scratch() / "cut.syscap")
    whole = capture().path.read_bytes()
    cut.path.write_bytes(whole[:whole.index(b"fetch")])
    report = cut.json("zones")
    assert not report["complete"] and "cut off or damaged" in report["warnings"][0]
    assert by_name(report["zones"]).keys() == {"cycle", "paint", "layout"}
    cut.path.write_bytes(whole[:100])
    assert "within its header" in holdup("zones", cut, status=2).stderr
    assert b"pipe" in holdup("zones", "-", input=whole, binary=True, status=2).stderr


def test_damage_to_any_frame_ends_in_a_report_or_an_error():
    whole, path = capture("symbols").path.read_bytes(), scratch() / "damaged.syscap"
    chance, place, starts = random.Random(1), 256, {}
    while place < len(whole):
        length, kind = struct.unpack_from("<H14xB", whole, place)
        starts[kind] = place, length
        place += length
    for start, length in list(starts.values()) * 10:
        damaged = bytearray(whole)
        for _ in range(3):
            damaged[start + chance.randrange(chance.choice((32, length)))] = chance.randrange(256)
        path.write_bytes(damaged)
        assert holdup("dump", path, status=ANY_STATUS).returncode in (0, 2)


def test_an_export_has_zones_waits_frames_and_counters():
    trace = record(build("compare/versions.c", "-DREGRESSED"))
    again, rows = exported(trace)
    marks = [row[1:] for row in rows if row[0] == "mark"]
    ((_, _, waited, message),) = [mark for mark in marks if mark[0].startswith("wait for ")]
    assert int(waited) == trace.json("summary")["locks"]["wait_ns"]
    assert "read_store" in message and "flush" in message
    assert sum(mark[0] == "frame" for mark in marks) == 499
    assert all(0 <= int(mark[1]) <= int(rows[0][1]) for mark in marks)
    assert ["counter", "heap_bytes"] in rows
    ours, theirs = (by_name(side.json("zones")["zones"])["save"] for side in (trace, again))
    assert theirs["total_ns"] == pytest.approx(ours["total_ns"], abs=8)


@pytest.mark.parametrize("kind", ["condition", "semaphore", "futex"])
def test_an_export_has_waits_on_objects_with_their_wakers(kind):
    trace = record(build("waits/known.c"), kind)
    _, rows = exported(trace)
    (mark,) = [row for row in rows if row[:2] == ["mark", f"wait on {kind}"]]
    (wait,) = [row for row in trace.json("waits")["waits"] if row["object"] == kind]
    assert int(mark[3]) == wait["wait_ns"]
    assert "at sleeper" in mark[4] and "woken by" in mark[4] and "at waker" in mark[4]


def test_an_export_names_its_samples_and_hides_arguments():
    again, rows = exported(capture())
    assert rows.count(["sample", "shade", "draw", "script.js:update"]) == 7
    assert folded(again) == NAMED_STACKS
    assert b"secret" not in again.path.read_bytes()
    assert b"secret" in exported(capture(), "--arguments")[0].path.read_bytes()
