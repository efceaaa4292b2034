"""summary, dump and flame, and what all reports share."""

import csv
import io
import json
import re
import shutil
from xml.etree import ElementTree

import pytest

from browser import chromium
from harness import ROOT, build, holdup, record, run, total

FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
SVG = "{http://www.w3.org/2000/svg}"
PRINTABLE = '=1+1,"q";</script>]]>&é'
HOSTILE = PRINTABLE.encode() + b"\n\x1b[2J\xff"
IN_JSON = PRINTABLE + "\n\x1b[2J\\xff"
IN_A_LINE = PRINTABLE + "\\n\\x1b[2J\\xff"
IN_CSV = "'" + PRINTABLE + "\n\\x1b[2J\\xff"
TABLES = "summary heap locks zones frames plots messages samples dump".split()


@pytest.fixture(scope="module")
def trace():
    return record(build("report_sample.c"), status=3)


@pytest.fixture(scope="module")
def hostile():
    return record(build("report_sample.c"), HOSTILE, status=3)


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text), strict=True))


def folded(trace, *arguments):
    lines = trace.text("flame", "-f", "folded", *arguments).splitlines()
    return {stack.rstrip(): int(weight) for stack, weight in (s.rsplit(" ", 1) for s in lines)}


def weight_of(stacks, ending):
    return sum(weight for stack, weight in stacks.items() if stack.endswith(ending))


def svg_titles(text):
    return [title.text for title in ElementTree.fromstring(text.encode()).iter(SVG + "title")]


def test_summary_agrees_with_the_other_reports(trace):
    summary, sites = trace.json("summary"), trace.json("heap")["sites"]
    assert (summary["schema"], summary["complete"], summary["warnings"]) == (1, True, [])
    assert summary["dropped_events"] == 0
    assert all(finding["lock"] == "table_lock" for finding in summary["findings"])
    assert summary["duration_ns"] > 20_000_000
    assert summary["events"] == len(trace.json("dump")["events"])
    from_malloc = [site for site in sites if site["pool"] != "worker 7"]
    for field in "allocations", "allocated_bytes", "peak_bytes", "leaked_bytes":
        assert summary["heap"][field] == total(from_malloc, field)
    assert summary["heap"]["leaked_bytes"] == 21000
    for field in "acquisitions", "contended", "wait_ns", "hold_ns":
        assert summary["locks"][field] == total(trace.json("locks")["locks"], field)
    assert (summary["locks"]["acquisitions"], summary["locks"]["contended"]) == (2, 1)


@pytest.mark.parametrize("options", [[], ["--mode", "light", "--sample-bytes", "1"]])
def test_the_threads_of_a_summary_follow_the_zone_and_the_window(options):
    trace = record(build("report_sample.c"), status=3, options=options)
    main, waiter = sorted(trace.json("summary", "--zone", "request")["threads"],
                          key=lambda thread: thread["start_ns"])
    assert (main["allocations"], main["allocated_bytes"], waiter["wait_ns"]) == (1000, 100_000, 0)
    (wait,) = trace.json("dump", "--type", "lock_wait")["events"]
    for start in 1, wait["time_ns"] + 1_000_000:
        summary = trace.json("summary", "-t", f"{start}ns-")
        for field in "allocations", "allocated_bytes":
            assert total(summary["threads"], field) == summary["heap"][field]
        assert total(summary["threads"], "wait_ns") == summary["locks"]["wait_ns"] > 0


@pytest.mark.parametrize("pattern, allocations, acquisitions", [
    ("^churn$", 1000, 0), ("^table_lock$", 0, 2), ("^wait_for_table$", 0, 2)])
def test_a_match_narrows_the_totals_of_every_report(trace, pattern, allocations, acquisitions):
    summary, locks = (trace.json(name, "--match", pattern) for name in ("summary", "locks"))
    assert summary["heap"]["allocations"] == allocations
    assert trace.json("heap", "--match", pattern)["heap"]["allocations"] == allocations
    assert summary["locks"]["acquisitions"] == locks["totals"]["acquisitions"] == acquisitions
    assert len(summary["top_locks"]) == len(locks["locks"]) == acquisitions // 2
    assert acquisitions or not summary["findings"]


def test_totals_from_few_samples_or_none_are_within_their_errors(trace):
    truth = trace.json("summary")["heap"]
    light = record(build("report_sample.c"), status=3,
                   options=["--mode", "light", "--sample-bytes", "64M"]).json("summary")["heap"]
    for field in "allocations", "allocated_bytes", "peak_bytes", "leaked_bytes":
        assert abs(light[field] - truth[field]) <= light[f"{field}_error"]
        assert truth[f"{field}_error"] == 0


def test_a_name_selects_what_its_thread_did_before_it_was_named(trace):
    by_name, by_tid = (trace.json("summary", "--thread", thread)
                       for thread in ("worker 7", trace.json("summary")["processes"][0]["pid"]))
    assert by_name["heap"] == by_tid["heap"] and by_name["heap"]["allocations"] > 1000
    assert by_name["locks"] == by_tid["locks"]


def test_what_a_full_ring_turns_away_counts_as_dropped():
    summary = record(build("heap/ailments.c"), "churn",
                     options=["--flight", "16K", "--overflow", "stop"]).json("summary")
    assert summary["dropped_events"] == summary["flight"]["dropped"] > 0


def test_check_takes_a_list_for_its_length(trace):
    holdup("check", trace.path, "--max", "processes=1", "--max", "findings=5")
    holdup("check", trace.path, "--max", "threads=1", status=1)


def test_summary_names_sites_locks_and_threads(trace):
    text = trace.text("summary")
    for part in "churn (report_sample.c:", "table_lock", "hold_table", "waiter", "exited with 3":
        assert part in text
    values = {row["field"]: row["value"] for row in csv_rows(trace.text("summary", "-f", "csv"))}
    assert values["heap.leaked_bytes"] == "21000"


def test_findings_come_first_with_evidence_place_and_remedy():
    service = record(build(ROOT / "tools/examples/service.c"))
    findings, text = service.json("summary")["findings"], service.text("summary")
    ranks = [finding["rank"] for finding in findings]
    assert findings and ranks == sorted(ranks, reverse=True)
    head = " ".join(text[:text.index("\nHeap\n")].split())
    planted = [finding for finding in findings[:5] if finding["kind"] != "cpu_starvation"]
    assert {finding["kind"] for finding in planted} >= {
        "steady_growth", "long_hold", "stall", "churn"}
    for finding in planted:
        assert all(finding[part] in head for part in ("text", "evidence", "location", "remedy"))
        assert "service.c:" in finding["location"]


def test_summary_says_how_each_process_ended():
    tree = record("sh", "-c", "/bin/false; sh -c 'kill -KILL $$'; exit 4", status=4)
    root, failed, killed = tree.json("summary")["processes"]
    assert (root["ending"], root["exit_status"]) == ("exited", 4)
    assert (failed["command"], failed["parent"], failed["exit_status"]) == (
        "/bin/false", root["pid"], 1)
    assert killed["arguments"] == ["sh", "-c", "kill -KILL $$"]
    assert killed["ending"] in ("signaled", "unknown")
    assert tree.json("summary", "--pid", failed["pid"])["processes"] == [failed]


def test_summary_marks_estimates_and_counts_a_flight():
    light = record(build("report_sample.c"), status=3,
                   options=["--mode", "light", "--sample-bytes", "1k", "--flight", "4M"])
    summary = light.json("summary")
    flight = summary["flight"]
    assert flight["observed"] == flight["stored"] + flight["dropped"] + flight["oversized"] > 0
    assert flight["stored"] == flight["retained"] + flight["overwritten"]
    assert summary["estimated"] and summary["heap"]["allocations_error"] > 0
    assert re.search(r"allocations +~", light.text("summary"))
    assert "estimates" in light.text("flame")


def test_a_timespan_is_clamped_and_splits_the_events(trace):
    whole = trace.json("summary")
    assert trace.json("summary", "-t", "-1h") == whole
    cut = trace.json("dump", "--type", "message")["events"][0]["time_ns"]
    before = trace.json("summary", "-t", f"-{cut}ns")
    after = trace.json("summary", "-t", f"{cut}ns-")
    assert before["duration_ns"] + after["duration_ns"] == whole["duration_ns"]
    assert before["heap"]["allocations"] >= 1000
    assert (before["heap"]["allocations"] + after["heap"]["allocations"]
            == whole["heap"]["allocations"])


@pytest.mark.parametrize("option, value", [
    ("--pid", "1"), ("--thread", "nobody"), ("--zone", "nowhere"), ("-t", "1h-")])
def test_a_filter_that_passes_nothing_says_so(trace, option, value):
    summary = trace.json("summary", option, value)
    assert summary["heap"]["allocations"] == 0 and len(summary["warnings"]) == 1


@pytest.mark.parametrize("command, form", [
    ("summary", "text"), ("heap", "json"), ("locks", "csv"), ("dump", "json"), ("flame", "svg"),
    ("flame", "folded")])
def test_a_cut_off_trace_warns_in_every_format(trace, tmp_path, command, form):
    cut = tmp_path / "cut.holdup"
    cut.write_bytes(trace.path.read_bytes()[:-10])
    result = holdup(command, cut, "-f", form)
    warning = result.stderr.splitlines()[0].removeprefix("holdup: warning: ")
    assert "cut off" in warning
    assert form in ("csv", "folded") or warning[:30] in result.stdout


def test_an_output_is_replaced_only_by_a_whole_report(trace, tmp_path):
    output = tmp_path / "report.json"
    output.write_text("old")
    holdup("summary", tmp_path / "missing", "-o", output, status=2)
    assert output.read_text() == "old"
    assert trace.text("summary", "-o", output) == ""
    assert json.loads(output.read_text())["schema"] == 1
    assert list(tmp_path.iterdir()) == [output]
    copy = shutil.copy(trace, tmp_path)
    assert "the trace itself" in holdup("summary", copy, "-o", copy, status=2).stderr
    assert "No space left" in holdup("summary", trace, "-o", "/dev/full", status=2).stderr


@pytest.mark.parametrize("columns", [60, 80, 132])
@pytest.mark.parametrize("command", ["summary", "heap", "locks", "zones"])
def test_text_fits_the_terminal(hostile, command, columns):
    text = hostile.text(command, "--explain", env={"COLUMNS": columns})
    assert max(map(len, text.splitlines())) <= columns


def test_colour_only_decorates(trace):
    plain, colored = trace.text("summary"), trace.text("summary", "--color", "always")
    assert "\x1b" in colored and re.sub(r"\x1b\[[\d;]*m", "", colored) == plain


def test_rows_are_matched_sorted_and_cut(trace):
    sites = trace.json("heap", "--sort", "leaked_bytes", "--top", "1")["sites"]
    assert [site["leaked_bytes"] for site in sites] == [21000]
    rows = csv_rows(trace.text("heap", "-f", "csv", "--match", "^churn$"))
    assert [row["allocations"] for row in rows] == ["1000"]


def test_dump_gives_the_same_events_in_each_format(trace):
    selection = ["--type", "alloc,free", "--zone", "request"]
    report = trace.json("dump", *selection)
    events, rows = report["events"], csv_rows(trace.text("dump", "-f", "csv", *selection))
    assert [event["type"] for event in events] == ["alloc", "free"] * 1000
    assert [(e["time_ns"], e["address"]) for e in events] == [
        (int(row["time_ns"]), row["address"]) for row in rows]
    assert trace.text("dump", *selection).count("alloc malloc size=100 ") == 1000
    (stack,) = report["stacks"]
    assert (stack["stack_id"], stack["stack"][0]["function"]) == (events[0]["stack_id"], "churn")


def test_dump_selects_events(trace):
    def types(*arguments):
        return [event["type"] for event in trace.json("dump", *arguments)["events"]]

    assert set(types("--marks")) == {"zone_begin", "zone_end", "frame", "message"}
    assert set(types("--counters")) - {"resident"} == {"plot_real"}
    assert types("--match", "^leak$") == ["alloc"] * 7
    assert types("--match", "^lock_", "--thread", "waiter") == [
        "lock_wait", "lock_acquire", "lock_release"]
    assert len(types("--top", "3")) == 3


@pytest.mark.parametrize("metric, section, ending, weight", [
    ("allocations", "heap", "main;churn", 1000),
    ("allocated_bytes", "heap", "main;churn", 100000),
    ("temporary_allocations", "heap", "main;churn", 1000),
    ("peak_bytes", "heap", "main;leak", 21000),
    ("leaked_bytes", "heap", "main;leak", 21000),
    ("wait_ns", "locks", "wait_for_table", 20_000_000),
    ("hold_ns", "locks", "main;hold_table", 20_000_000),
    ("blocked_ns", "locks", "main;hold_table", 20_000_000),
])
def test_flame_adds_up_to_the_summary(trace, metric, section, ending, weight):
    stacks = folded(trace, "--metric", metric)
    assert sum(stacks.values()) == trace.json("summary")[section][metric]
    found = weight_of(stacks, ending)
    assert found == weight if section == "heap" else found >= weight


def test_flame_weighs_zones_samples_and_pools(trace):
    zones = folded(trace, "--metric", "zone_ns")
    by_name = {zone["name"]: zone["self_ns"] for zone in trace.json("zones")["zones"]}
    assert zones == {"request": by_name["request"], "request;worker 7": by_name["worker 7"]}
    assert weight_of(folded(trace, "--metric", "samples"), "main;use_name") == 5
    assert list(folded(trace, "--metric", "allocated_bytes", "--pool", "worker 7").values()) == [64]
    (stack,) = folded(trace, "--zone", "request", "--inverted", "--lines")
    assert stack.startswith("churn (report_sample.c:15);main (")


def test_flamegraph_pl_reads_names_that_end_in_a_number(trace):
    stacks = trace.text("flame", "-f", "folded", "--metric", "zone_ns")
    drawn = run("perl", FLAMEGRAPH, "--minwidth", "0", input=stacks)
    assert drawn.stderr == ""
    whole = sum(folded(trace, "--metric", "zone_ns").values())
    assert f"all ({whole:,} samples, 100%)" in drawn.stdout and "worker 7" in drawn.stdout


def test_the_svg_has_a_frame_for_each_function(trace):
    titles = svg_titles(trace.text("flame", "--metric", "leaked_bytes"))
    assert {"all (20.5 KiB, 100%)", "main (20.5 KiB, 100%)", "leak (20.5 KiB, 100%)"} <= set(titles)


@pytest.mark.library
def test_the_svg_zooms_and_searches(hostile, tmp_path):
    def frame(name):
        return next(group for group in browser.all(".frame")
                    if group.get_property("textContent").startswith(name + " ("))

    def width(name):
        return round(float(frame(name).find_element("tag name", "rect").get_dom_attribute("width")))

    hostile.text("flame", "--metric", "allocated_bytes", "-o", tmp_path / "bytes.svg")
    hostile.text("flame", "--metric", "zone_ns", "-o", tmp_path / "zones.svg")
    share = 100_000 / hostile.json("summary")["heap"]["allocated_bytes"]
    with chromium() as browser:
        browser.open(tmp_path / "bytes.svg")
        assert width("churn") == round(1180 * share)
        frame("leak").click()
        assert width("leak") == 1180 and not frame("churn").is_displayed()
        browser.one("#reset").click()
        assert width("churn") == round(1180 * share) and frame("churn").is_displayed()
        browser.driver.execute_script("window.prompt = () => '^ch'")
        browser.one("#search").click()
        assert browser.all(".match") == [frame("churn")]
        assert browser.text("#matched") == f"Matched: {100 * share:.1f}%"
        browser.open(tmp_path / "zones.svg")
        frame(IN_A_LINE).click()
        assert browser.text("#details").startswith(IN_A_LINE)
        browser.check_console()


def strings_in(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [string for item in value for string in strings_in(item)]
    return [value] if isinstance(value, str) else []


@pytest.mark.parametrize("command", TABLES)
def test_hostile_text_stays_text(hostile, command):
    def output(form):
        arguments = ("-f", form, "--top", "0")
        return hostile.text(command, *arguments, binary=True, env={"COLUMNS": 300}).decode()

    text, as_json, as_csv = output("text"), output("json"), output("csv")
    assert "\x1b" not in text + as_json + as_csv and "</script>" not in as_json
    assert IN_A_LINE in text
    assert IN_JSON in strings_in(json.loads(as_json))
    fields = [field for row in csv_rows(as_csv) for field in row.values()]
    assert None not in fields and not any(field.startswith("=") for field in fields)
    assert command == "summary" or IN_CSV in fields


def test_a_very_long_name_is_whole_in_data_and_cut_in_text():
    name = "x" * 100_000
    long = record(build("report_sample.c"), name, status=3)
    assert f"request;{name}" in folded(long, "--metric", "zone_ns")
    assert long.json("summary")["top_locks"][0]["name"] == name
    assert len(long.text("summary")) < 10_000


def test_hostile_text_stays_one_frame(hostile):
    assert set(folded(hostile, "--metric", "zone_ns")) == {
        "request", "request;" + IN_A_LINE.replace(";", "\\x3b")}
    titles = svg_titles(hostile.text("flame", "--metric", "zone_ns"))
    assert [title.rsplit(" (", 1)[0] for title in titles] == ["all", "request", IN_A_LINE]
    assert hostile.json("summary")["processes"][0]["arguments"][1] == IN_JSON
