"""Every report takes the common options, and writes what the name of its output says."""

import gzip
import json
import re
import shutil

import pytest

from harness import ROOT, holdup, total
from zone_scenarios import by, scenario

# Each report, with a stored trace that gives it something to show.
REPORTS = {**dict.fromkeys("summary heap locks flame dump export report".split(), "hooks"),
           **dict.fromkeys("zones frames cycles histogram plots messages samples gpu fibers "
                           "system".split(), "api")}
KEEP_NOTHING = {"--pid": "1", "--thread": "1", "--zone": "absent", "--match": "^absent$",
                "-t": "0-1ns"}


def shown(command, *options):
    """The report's figures, without its words about the options, and those words."""
    form = {"flame": "folded", "export": "chrome", "report": "html"}.get(command, "json")
    result = holdup(command, ROOT / f"tests/golden/{REPORTS[command]}.holdup", "-f", form, *options)
    if form == "folded":
        return result.stdout, result.stderr
    if form == "html":
        return re.findall(r'"(?:allocations|acquisitions)": ?(\d+)', result.stdout), result.stderr
    report = json.loads(result.stdout)
    figures = {key: value for key, value in report.items()
               if isinstance(value, list) and key != "warnings"}
    return figures, result.stderr + " ".join(report.get("warnings", []))


@pytest.mark.parametrize("command", REPORTS)
def test_every_filter_narrows_every_report_or_says_that_it_cannot(command):
    whole, _ = shown(command)
    assert shown(command, "-t", "0-1h")[0] == whole
    assert command == "system" or shown(command, "--match", ".*")[0] == whole  # CPUs have no names.
    for option, value in KEEP_NOTHING.items():
        narrowed, words = shown(command, option, value)
        assert narrowed != whole or f"{option} has no effect" in words, option


@pytest.mark.parametrize("command, option, value", [
    ("system", "--zone", "x"), ("export", "--top", "1"), ("check", "--sort", "name"),
    ("summary", "--metric", "wait_ns")])
def test_an_option_without_meaning_is_taken_with_a_warning(command, option, value):
    assert f"{option} has no effect" in holdup(command, scenario("supplied"), option, value).stderr


def test_zone_keeps_the_frames_in_which_it_ran():
    trace = scenario("frames")
    sets = by("name", trace.json("frames", "--zone", "physics")["sets"])
    assert sets["default"]["count"] == 6 and "audio" not in sets
    assert len(trace.json("cycles", "--zone", "physics")["frames"]) == 6
    assert trace.json("frames", "--zone", "rebuild")["sets"][0]["count"] == 1
    assert [each["number"] for each in trace.json("cycles", "--zone", "rebuild")["frames"]] == [5]


def test_match_chooses_what_cycles_and_histogram_show():
    trace = scenario("frames")
    cycles = trace.json("cycles", "--match", "^aud")
    assert cycles["set"] == "audio" and len(cycles["frames"]) == 6
    assert "No set" in trace.json("cycles", "--match", "video")["warnings"][0]
    histogram = trace.json("histogram", "--match", "^look", "--scale", "log")
    assert histogram["name"] == "lookup" and total(histogram["bins"], "count") == 6
    assert trace.json("histogram", "--message", " ", "--match", "^odd")["count"] == 2


def test_zone_keeps_the_runs_of_fibers_and_the_gpu_spans_inside_it():
    [fiber] = scenario("fibers").json("fibers", "--zone", "work")["fibers"]
    assert (fiber["runs"], fiber["allocated_bytes"]) == (2, 2010)
    assert scenario("fibers").json("fibers", "--zone", "other")["fibers"] == []
    assert scenario("supplied").json("gpu", "--zone", "other")["spans"] == []


def test_thread_narrows_the_system_report_to_a_thread_that_was_only_told_of():
    report = scenario("supplied").json("system", "--thread", "500")
    assert [each["tid"] for each in report["threads"]] == [500] and len(report["wakeups"]) == 1
    report = scenario("supplied").json("system", "--thread", "7")
    assert report["threads"] == report["wakeups"] == [] and "'7'" in report["warnings"][0]


def test_match_narrows_the_timeline():
    events = json.loads(scenario("frames").text("export", "--match", "^physics$|^odd"))
    names = [each["name"] for each in events["traceEvents"] if each["ph"] != "M"]
    assert sorted(names) == ["odd 1", "odd 3", "odd 5", *["physics"] * 6]


@pytest.mark.parametrize("command, name, form", [
    ("export", "x.pb.gz", "pprof"), ("export", "x.pprof", "pprof"),
    ("export", "heaptrack.x.zst", "heaptrack"), ("export", "x.heaptrack.gz", "heaptrack"),
    ("export", "heaptrack.json", "chrome"), ("export", "x.json.gz", "chrome"),
    ("flame", "x.folded", "folded"), ("flame", "x.out", "svg"), ("summary", "x.txt", "text")])
def test_the_name_of_the_output_chooses_the_format(tmp_path, command, name, form):
    def written(*arguments):
        scenario("frames").text(command, "-o", tmp_path / name, *arguments)
        content = (tmp_path / name).read_bytes()
        return gzip.decompress(content) if name.endswith(".gz") else content
    assert written() == written("-f", form)


@pytest.mark.parametrize("command, name", [
    ("flame", "x.png"), ("flame", "x.json"), ("summary", "x.html"), ("summary", "x.json.gz"),
    ("report", "x.pdf"), ("export", "x.csv.gz")])
def test_a_name_that_promises_another_format_is_refused(tmp_path, command, name):
    result = holdup(command, scenario("frames"), "-o", tmp_path / name, status=2)
    assert "cannot write a ." in result.stderr and not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["summary", "export", "report", "check"])
def test_no_report_replaces_a_trace(tmp_path, command):
    other = shutil.copy(scenario("fibers"), tmp_path / "other")
    (tmp_path / "link").symlink_to(other)
    for name in ("other", "link"):
        result = holdup(command, scenario("frames"), "-o", tmp_path / name, status=2)
        assert "is a trace" in result.stderr
    assert other.read_bytes() == scenario("fibers").path.read_bytes()


@pytest.mark.parametrize("option", ["--debug-dir", "--sysroot"])
def test_a_missing_directory_gets_a_warning(tmp_path, option):
    [warning] = scenario("frames").json("zones", option, tmp_path / "missing")["warnings"]
    assert option in warning and "No such file" in warning
    assert scenario("frames").json("zones", option, tmp_path)["warnings"] == []
