"""Exports, each read as its own readers do, with totals that equal holdup's."""

import collections
import functools
import json
import re
from decimal import Decimal

import pytest

from harness import build, holdup, record, run, scratch, total
from profiles import Profile
from zone_scenarios import HOSTILE_NAME, MS, by, scenario


def chrome(trace, *arguments):
    """Returns the events by phase and category, with their times in nanoseconds."""
    events = collections.defaultdict(list)
    text = trace.text("export", "-f", "chrome", *arguments)
    for event in json.loads(text, parse_float=Decimal)["traceEvents"]:
        event["start"] = int(event["ts"] * 1000)
        event["ns"] = int(event.get("dur", 0) * 1000)
        events[event["ph"]].append(event)
        events[event.get("cat")].append(event)
    return events


def assert_slices_nest(slices):
    ends = collections.defaultdict(list)
    for each in sorted(slices, key=lambda each: (each["start"], -each["ns"])):
        around = ends[each["pid"], each["tid"]]
        while around and around[-1] <= each["start"]:
            around.pop()
        assert not around or each["start"] + each["ns"] <= around[-1]
        around.append(each["start"] + each["ns"])


def slices_at(events, arrow_end):
    return [each for each in events["X"] if each["tid"] == arrow_end["tid"]
            and each["start"] <= arrow_end["start"] < each["start"] + each["ns"]]


def test_chrome_has_every_zone_wait_and_hold():
    trace = scenario("requests")
    events, summary = chrome(trace), trace.json("summary")
    for zone in trace.json("zones", "--match", "request|parse|lookup|rebuild")["zones"]:
        slices = [each for each in events["zone"] if each["name"] == zone["name"]]
        assert (len(slices), total(slices, "ns")) == (zone["count"], zone["total_ns"])
    assert total(events["wait"], "ns") == summary["locks"]["wait_ns"]
    assert total(events["hold"], "ns") == summary["locks"]["hold_ns"]
    assert len(events["hold"]) == summary["locks"]["acquisitions"]
    assert len(chrome(trace, "--holds", "blocking")["hold"]) == 1
    assert "GET /13" in [each["args"].get("text") for each in events["zone"]]
    assert max(each["args"].get("heap_bytes", 0) for each in events["C"]) == (
        summary["heap"]["peak_bytes"])
    assert_slices_nest(events["X"])


@pytest.mark.parametrize("recording, category", [
    (["requests"], "hold"), (["requests", "--mode", "light"], "blocking")])
def test_an_arrow_leads_from_the_holder_to_the_waiter(recording, category):
    events = chrome(scenario(*recording))
    names = {each["tid"]: each["args"]["name"] for each in events["M"]}
    [head] = [each for each in events["f"]
              if "wait" in [under["cat"] for under in slices_at(events, each)]]
    [tail] = [each for each in events["s"] if each["id"] == head["id"]]
    assert tail["start"] <= head["start"]
    assert (names[tail["tid"]], names[head["tid"]]) == ("rebuilder: holds", "server")
    assert [each["cat"] for each in slices_at(events, tail)] == [category]
    assert "wait for table_lock" in [each["name"] for each in slices_at(events, head)]


def test_chrome_cuts_slices_at_the_timespan_and_puts_outer_ones_first():
    trace = scenario("requests")
    start = chrome(trace)["wait"][0]["start"] + 10 * MS
    events = chrome(trace, "-t", f"{start}ns-{start + 20 * MS}ns", "--thread", "server")
    assert [(each["name"], each["start"], each["ns"]) for each in events["X"]
            if each["cat"] not in ("blocking", "state")] == [
        (name, start, 20 * MS) for name in ("request", "lookup", "wait for table_lock")]


def test_chrome_has_frames_messages_plots_fibers_and_gpu_spans():
    events = chrome(scenario("frames"))
    assert (len(events["frame"]), len(events["message"])) == (12, 6)
    events = chrome(scenario("supplied"))
    assert [each["args"] for each in events["C"] if each["name"] == "plot"
            and "queue" in each["args"]] == [
        {"queue": 2048}, {"queue": 4096}]
    assert total(events["gpu"], "ns") == 18_000
    assert_slices_nest(events["X"])
    events = chrome(scenario("fibers"))
    names = {each["tid"]: each["args"]["name"] for each in events["M"]}
    assert [names[each["tid"]] for each in events["zone"]] == ["fiber job"]
    assert HOSTILE_NAME in [each["name"] for each in chrome(scenario("hostile"))["zone"]]


@functools.cache
def pprof(trace, metric, *arguments):
    """Returns the default type, and the samples."""
    exported = holdup("export", trace, "-f", "pprof", "--metric", metric, *arguments, binary=True)
    profile = Profile(exported.stdout)
    return profile.default_type, profile.samples


@pytest.mark.parametrize("section, metric, default_type", [
    ("heap", "allocations", "alloc_objects"), ("heap", "allocated_bytes", "alloc_space"),
    ("heap", "leaked_bytes", "inuse_space"), ("heap", "peak_bytes", "peak_space"),
    ("heap", "temporary_allocations", "temporary_objects"), ("locks", "wait_ns", "delay"),
    ("locks", "hold_ns", "hold"), ("locks", "blocked_ns", "delay")])
def test_the_total_of_a_pprof_profile_is_that_of_the_summary(section, metric, default_type):
    trace = scenario("requests")
    default, samples = pprof(trace, metric)
    assert default == default_type
    assert total(samples, default) == trace.json("summary")[section][metric] > 0


def test_pprof_samples_have_their_stacks_and_labels():
    trace = scenario("requests")
    [blamed] = pprof(trace, "blocked_ns", "--label", "host=a=b")[1]
    assert blamed["stack"][0] == "rebuild_table" and blamed["contentions"] == 1
    assert blamed["labels"] == {"lock": "table_lock", "lock_kind": "mutex", "host": "a=b"}
    [leak] = [each for each in pprof(trace, "leaked_bytes")[1] if each["inuse_space"] == 4321]
    assert (leak["stack"][:2], leak["inuse_objects"]) == (["requests", "main"], 1)


def test_pprof_takes_zones_and_samples_too():
    trace = scenario("requests")
    paths = pprof(trace, "zone_ns")[1]
    assert total(paths, "wall") == total(trace.json("zones")["zones"], "self_ns")
    assert ["lookup", "request"] in [path["stack"] for path in paths]
    assert total(pprof(scenario("supplied"), "samples", "--kind", "cpu")[1], "weight") == 100
    assert pprof(scenario("hostile"), "zone_ns")[1]


def heaptrack(trace, *arguments, name="export"):
    """Returns heaptrack_print's report, and the exact totals of its stacks."""
    path = scratch() / name
    holdup("export", trace, "-f", "heaptrack", "-o", path, *arguments)
    totals = {}
    for cost in "allocations", "temporary", "leaked", "peak":
        stacks = path.with_name(cost)
        result = run("heaptrack_print", path, "--disable-builtin-suppressions", "-F", stacks,
                     "--flamegraph-cost-type", cost)
        assert not result.stderr
        totals[cost] = sum(int(line.split()[-1]) for line in stacks.read_text().splitlines())
    return result.stdout, totals


def heap_totals(trace, *arguments):
    heap = trace.json("summary", *arguments)["heap"]
    return {"allocations": heap["allocations"], "temporary": heap["temporary_allocations"],
            "leaked": heap["leaked_bytes"], "peak": heap["peak_bytes"]}


@pytest.mark.parametrize("name, file", [
    ("requests", "export.zst"), ("temporaries", "export.gz"), ("hostile", "export")])
def test_heaptrack_finds_the_same_totals(name, file):
    text, totals = heaptrack(scenario(name), name=file)
    assert totals == heap_totals(scenario(name))
    assert re.search(r"Debuggee command was: .*scenarios$", text, re.M)
    assert re.search(r"^\w+\n +at .*scenarios.c:\d+$", text, re.M)


def test_heaptrack_has_only_the_stacks_that_match():
    trace = scenario("requests")
    expected = heap_totals(trace, "--match", "^serve$")
    _, totals = heaptrack(trace, "--match", "^serve$")
    assert 0 < expected["allocations"] < heap_totals(trace)["allocations"]
    assert all(totals[cost] == expected[cost] for cost in ("allocations", "temporary", "leaked"))


def test_kinds_of_block_are_numbered_as_they_are_first_allocated_which_the_gui_needs():
    text = scenario("temporaries").text("export", "-f", "heaptrack")
    kinds = list(dict.fromkeys(int(kind, 16) for kind in re.findall(r"^\+ (\w+)$", text, re.M)))
    assert kinds == list(range(len(kinds))) and len(kinds) > 100


def test_in_a_timespan_heaptrack_has_older_blocks_live_but_not_allocated():
    trace = scenario("requests")
    instances = trace.json("zones", "--zone", "request", "--slowest", "0")["slowest"]
    window = "-t", f"{by('value', instances)[15]['start_ns']}ns-", "--runtime-leaks"
    expected = heap_totals(trace, *window)
    assert expected["allocations"] < heap_totals(trace)["allocations"]
    assert heaptrack(trace, *window)[1] == expected


@pytest.mark.parametrize("arguments, complaint", [
    (["--metric", "wait_ns"], "pprof"), (["-f", "pprof", "--holds", "none"], "chrome"),
    (["-f", "pprof", "--label", "host"], "KEY=VALUE"),
    (["-f", "heaptrack", "-o", "/dev/full"], "/dev/full")])
def test_a_wrong_export_is_refused_by_name(arguments, complaint):
    assert complaint in holdup("export", scenario("requests"), *arguments, status=2).stderr


@pytest.mark.parametrize("command", [["report"], ["export", "-f", "chrome"],
                                     ["export", "-f", "heaptrack"]])
def test_what_is_shared_is_private_and_has_no_arguments_unless_asked(command):
    trace, output = record(build("large_block.c"), "--password=swordfish"), scratch() / "out"
    output.touch(0o644)
    for asked in ([], ["--arguments"]):
        trace.text(*command, "-o", output, *asked)
        assert (b"swordfish" in output.read_bytes()) == bool(asked)
        assert output.stat().st_mode & 0o777 == 0o600
