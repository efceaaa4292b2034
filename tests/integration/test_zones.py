"""The reports on zones and frames: zones, frames, cycles and histogram."""

import re
from xml.etree import ElementTree

import pytest

from harness import ROOT, build, functions, holdup, record, total
from zone_scenarios import MS, by, pick, scenario

# The CPU's counter is calibrated against the clock that the programs read.
CLOCK_ERROR = 0.002


def assert_within_own_clock(trace, name, nanoseconds):
    least, most = map(int, re.search(rf"^{name} (\d+) (\d+)$", trace.stdout, re.M).groups())
    assert least * (1 - CLOCK_ERROR) <= nanoseconds <= most * (1 + CLOCK_ERROR)


def zones(trace, *arguments):
    return by("name", trace.json("zones", *arguments)["zones"])


def test_zones_have_their_counts_times_allocations_and_waits():
    trace = scenario("requests")
    found = zones(trace)
    request, parse, descend = found["request"], found["parse"], found["descend"]
    assert pick(request, "count", "allocations", "allocated_bytes") == (20, 160, 20 * 530)
    assert pick(parse, "count", "allocations", "allocated_bytes") == (21, 101, 10_007)
    assert pick(descend, "count", "allocations", "self_allocations") == (60, 60, 60)
    assert descend["total_ns"] == descend["self_ns"]
    assert_within_own_clock(trace, "request", request["total_ns"])
    assert request["wait_ns"] == found["lookup"]["wait_ns"] >= 40 * MS
    assert request["wait_ns"] == trace.json("summary")["locks"]["wait_ns"]
    assert request["self_wait_ns"] == 0


def test_percentiles_interpolate_between_the_instances():
    report = scenario("requests").json("zones", "--zone", "request", "--slowest", "0")
    times = sorted(instance["duration_ns"] for instance in report["slowest"])
    request = by("name", report["zones"])["request"]
    assert len(times) == 20
    assert request["p50_ns"] == pytest.approx((times[9] + times[10]) / 2, abs=1)
    assert request["p99_ns"] == pytest.approx(times[18] + 0.81 * (times[19] - times[18]), abs=1)


def test_the_tree_and_the_locations_keep_uses_of_one_name_apart():
    trace = scenario("requests")
    nodes = by("id", trace.json("zones", "--by", "tree")["zones"])

    def path(node):
        return (path(nodes[node["parent"]]) + "/" if node["parent"] else "") + node["name"]

    assert {path(node): node["count"] for node in nodes.values()} == {
        "request": 20, "request/parse": 20, "request/lookup": 20, "request/descend": 20,
        "request/descend/descend": 20, "request/descend/descend/descend": 20,
        "parse": 1, "rebuild": 1}
    matched = trace.json("zones", "--by", "tree", "--match", "lookup")["zones"]
    assert [pick(node, "name", "depth") for node in matched] == [("request", 0), ("lookup", 1)]
    places = trace.json("zones", "--by", "location", "--match", "^parse$")["zones"]
    assert {row["function"]: row["count"] for row in places} == {"serve": 20, "requests": 1}


def test_filters_choose_a_zone_with_its_nested_ones_or_a_thread():
    trace = scenario("requests")
    assert zones(trace, "--zone", "request")["parse"]["count"] == 20
    assert set(zones(trace, "--thread", "rebuilder")) == {"rebuild"}


def slow_request(trace):
    instances = trace.json("zones", "--zone", "request", "--slowest", "0")["slowest"]
    return by("text", instances)["GET /13"]


@pytest.mark.parametrize("mode", ["exact", "light"])
def test_a_slow_instance_names_who_held_the_lock(mode):
    slow = slow_request(scenario("requests", "--mode", mode))
    [wait] = slow["waits"]
    [holder] = wait["holders"]
    assert pick(slow, "value", "thread", "wait_ns") == (13, "server", wait["wait_ns"])
    assert pick(wait, "lock", "zone", "acquired") == ("table_lock", "lookup", True)
    assert "look_up" in functions(wait["stack"])
    assert pick(holder, "thread", "zone") == ("rebuilder", "rebuild")
    assert "rebuild_table" in functions(holder["stack"])
    assert holder["blocked_ns"] >= 40 * MS


def test_the_parts_of_a_slow_instance_add_up():
    slow = slow_request(scenario("requests"))
    assert {part["name"]: part["self_allocated_bytes"] for part in slow["zones"]} == {
        "request": 0, "parse": 500, "descend": 30, "lookup": 0}
    assert total(slow["zones"], "self_ns") == slow["duration_ns"]


def test_a_timespan_within_a_wait_holds_just_that():
    trace = scenario("requests")
    start = slow_request(trace)["waits"][0]["start_ns"] + 10 * MS
    found = zones(trace, "-t", f"{start}ns-{start + 20 * MS}ns")
    assert set(found) == {"request", "lookup", "rebuild"}
    assert pick(found["request"], "count", "partial", "total_ns", "self_ns", "wait_ns",
                "allocations") == (1, 1, 20 * MS, 0, 20 * MS, 0)


def test_a_request_that_never_ends_still_names_the_holder():
    [hung] = scenario("hang").json("zones", "--zone", "request")["slowest"]
    [wait] = hung["waits"]
    assert hung["partial"] and hung["wait_ns"] >= 40 * MS and not wait["acquired"]
    assert [holder["thread"] for holder in wait["holders"]] == ["rebuilder"]


def test_unbalanced_zones_are_reported_and_the_rest_is_right():
    trace = scenario("unbalanced")
    assert {pick(row, "name", "kind", "count") for row in trace.json("zones")["unbalanced"]} == {
        ("forgotten", "closed_by_outer", 1), ("outer", "end_without_begin", 1),
        ("endless", "never_ended", 1)}
    assert pick(zones(trace)["sound"], "count", "partial") == (1, 0)
    assert "Unbalanced zones" in trace.text("zones")
    assert "Unbalanced" not in scenario("requests").text("zones")


def test_a_hundred_thousand_names_are_all_reported():
    lines = scenario("many_names").text("zones", "-f", "csv").splitlines()[1:]
    assert {line.split(",")[0] for line in lines} == {f'"zone {n}"' for n in range(100_000)}


def test_a_flight_snapshot_keeps_the_zones_that_its_ring_has_overwritten():
    trace = scenario("many_names", "--flight", "64K")
    assert trace.json("summary")["flight"]["overwritten"] > 0
    counts = {zone["name"]: zone["count"] for zone in trace.json("zones", "--top", "0")["zones"]}
    assert sum(counts.values()) == 100_000
    assert counts["zone 0"] == 1 and counts["[many names, merged]"] > 50_000


def test_a_zone_follows_its_fiber():
    work = zones(scenario("fibers"))["work"]
    assert pick(work, "count", "partial", "allocations", "allocated_bytes") == (1, 0, 3, 2010)
    assert work["total_ns"] > work["suspended_ns"] >= 5 * MS


def test_marks_bound_one_frame_less_and_slow_frames_name_their_zones():
    trace = scenario("frames")
    sets = by("name", trace.json("frames", "--budget", "25ms")["sets"])
    default = sets["default"]
    assert (default["count"], sets["audio"]["count"]) == (6, 6)
    assert_within_own_clock(trace, "frames", default["total_ns"])
    frames = by("number", default["slowest"])
    slow = [frame for frame in frames.values() if frame["duration_ns"] > 25 * MS]
    assert default["over_budget"] == len(slow) and frames[3] in slow and frames[5] in slow
    assert frames[5]["wait_ns"] >= 40 * MS and frames[3]["wait_ns"] == 0
    spent = by("name", default["slow_zones"])
    assert spent["physics"]["slow_mean_ns"] * len(slow) >= 30 * MS
    assert spent["lookup"]["slow_mean_wait_ns"] == frames[5]["wait_ns"] // len(slow)
    assert total(spent.values(), "slow_mean_ns") == pytest.approx(
        total(slow, "duration_ns") / len(slow), abs=len(spent))
    assert [zone["name"] for zone in default["other_thread_zones"]] == ["rebuild"]


def test_a_frame_counts_only_if_it_lies_wholly_in_the_timespan():
    trace = scenario("frames")
    third = by("number", trace.json("cycles")["frames"])[3]
    report = trace.json("frames", "-t", f"{third['start_ns'] + 1}ns-")
    assert by("name", report["sets"])["default"]["count"] == 3


def test_cycles_draw_zones_waits_and_other_threads():
    report = scenario("frames").json("cycles", "--order", "first", "--resolution", "1ms",
                                     "--max-cells", "10000")
    frames = report["frames"]
    symbols = {row["name"]: row["symbol"] for row in report["legend"]}
    assert [frame["number"] for frame in frames] == [1, 2, 3, 4, 5, 6]
    assert all(len(frame["cells"]) == -(-frame["duration_ns"] // MS) for frame in frames)
    assert symbols["physics"] * 29 in frames[2]["cells"]
    assert frames[4]["cells"].count("#") == pytest.approx(frames[4]["wait_ns"] / MS, abs=1.5)
    assert "1" * 39 in frames[4]["busy_threads"] and not frames[2]["busy_threads"].strip()
    assert total(report["legend"], "mean_ns") == pytest.approx(
        total(frames, "duration_ns") / 6, abs=len(report["legend"]))


def test_cycles_choose_cut_and_mark_the_budget():
    trace = scenario("frames")
    times = [frame["duration_ns"] for frame in trace.json("cycles")["frames"]]
    assert times == sorted(times, reverse=True)
    assert total(trace.json("cycles", "-n", "2")["frames"], "duration_ns") == sum(times[:2])
    assert len(trace.json("cycles", "--min-duration", f"{times[2]}ns")["frames"]) == 3
    assert trace.json("cycles", "--set", "audio")["set"] == "audio"
    text = trace.text("cycles", "--budget", "10ms", "--resolution", "1ms", "--max-cells", "25")
    assert re.search(r"^ +3 .* ! [^|]{10}\|[^|]{10}\|[^|]{5}>$", text, re.M)
    assert "\033[30;48;5;" in trace.text("cycles", "--color", "always")


def test_a_histogram_puts_each_duration_into_its_bin_on_both_scales():
    trace = scenario("requests")
    instances = trace.json("zones", "--zone", "request", "--slowest", "0")["slowest"]
    times = sorted(instance["duration_ns"] for instance in instances)
    report = trace.json("histogram", "--zone", "request")
    assert pick(report, "count", "min_ns", "max_ns") == (20, times[0], times[-1])
    assert report["mean_ns"] == pytest.approx(sum(times) / 20, abs=1)
    assert report["median_ns"] == pytest.approx((times[9] + times[10]) / 2, abs=1)
    for scale in "linear", "log":
        bins = [each for each in report["bins"] if each["scale"] == scale]
        assert total(bins, "count") == 20 and len(bins) <= 16
        for each in bins:
            assert each["count"] == sum(each["from_ns"] <= time < each["to_ns"] for time in times)
    picture = ElementTree.fromstring(trace.text("histogram", "--zone", "request", "-f", "svg"))
    assert len(picture.findall(".//*[@class='bin']")) == sum(
        each["count"] > 0 for each in report["bins"])


def test_a_histogram_measures_between_zones_marks_and_messages():
    trace = scenario("frames")
    assert trace.json("histogram", "--zone", "physics", "--between")["count"] == 5
    assert trace.json("histogram", "--message", "odd")["count"] == 2
    default = by("name", trace.json("frames")["sets"])["default"]
    assert pick(trace.json("histogram", "--mark", "default"), "count", "median_ns") == pick(
        default, "count", "p50_ns")


@pytest.mark.parametrize("arguments, complaint", [
    (["zones", "--by", "tree", "--sort", "count"], "--sort"),
    *(([command, "--budget", "0"], "more than 0")
      for command in ("frames", "cycles", "report", "diff")),
    (["cycles", "--max-cells", "1M"], "at most"), (["histogram", "--bins", "0"], "--bins"),
    (["histogram", "--mark", "a", "--message", "b"], "either")])
def test_a_wrong_call_is_refused_by_name(arguments, complaint):
    assert complaint in holdup(*arguments, scenario("frames"), status=2).stderr


def test_a_pipe_is_refused_where_the_trace_must_be_read_twice():
    assert "twice" in holdup("cycles", "-", input="", status=2).stderr


def test_the_example_service_explains_its_slowest_requests():
    trace = record(build(ROOT / "tools/examples/service.c"))
    text = trace.text("zones", "--zone", "request", "--slowest", "100")
    assert re.search(r"GET /orders/\d+\n(.*\n){1,4} +parse +1 .* 40 +2.50 KiB", text)
    assert re.search(r"session waited .* for sessions_lock\n(.*\n){2} +held by maintenance "
                     r"\(\d+\) in compact.*\n +compact_sessions \(service.c:\d+\)", text)


def test_the_example_frame_loop_shows_its_dropped_frames():
    trace = record(build(ROOT / "tools/examples/frames.c"))
    text = trace.text("cycles", "--budget", "17ms", "--min-duration", "17ms", "-n", "0",
                      "--resolution", "1ms", "--max-cells", "10000")
    bars = {int(number): bar for number, bar in re.findall(r"^ +(\d+) .* ! (.*)$", text, re.M)}
    assert all(bars[number].count("P") >= 21 for number in (6, 26, 46))
    assert any("###" in bars[number] for number in (15, 35, 55))
