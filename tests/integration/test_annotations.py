"""The reports on plots, messages, fibers and supplied values, and what all API reports share."""

import csv
import io
from xml.etree import ElementTree

import pytest

from harness import functions, holdup, total
from zone_scenarios import HOSTILE_NAME, MS, by, pick, scenario

# Each with a scenario that has something for it, and the table that its CSV holds.
REPORTS = {
    "zones": ("requests", "zones"), "frames": ("frames", "sets"), "cycles": ("frames", "frames"),
    "histogram": ("requests", "bins"), "plots": ("supplied", "plots"),
    "messages": ("supplied", "messages"), "samples": ("supplied", "functions"),
    "gpu": ("supplied", "spans"), "fibers": ("fibers", "fibers"),
    "system": ("supplied", "threads")}


def before_the_late_events():
    late = by("text", scenario("supplied").json("messages")["messages"])["late"]
    return "-t", f"-{late['time_ns'] - 1}ns"


def test_plots_keep_their_values_units_and_styles():
    trace = scenario("supplied")
    plots = by("name", trace.json("plots")["plots"])
    assert pick(plots["queue"], "count", "first", "last", "min", "mean", "max") == (
        2, 2048, 4096, 2048, 3072, 4096)
    assert pick(plots["queue"], "unit", "stepped", "color") == ("bytes", True, "#00ff00")
    assert [span["max"] for span in plots["queue"]["series"]] == [2048, 4096]
    assert plots["large"]["max"] == 2**63 - 1
    assert pick(plots["load"], "count", "not_finite", "mean") == (1, 1, 0.25)
    assert "3.00 KiB" in trace.text("plots")
    early = by("name", trace.json("plots", *before_the_late_events())["plots"])
    assert early["queue"]["max"] == 2048


def test_messages_come_in_order_with_their_stacks_and_the_app_info():
    trace = scenario("supplied")
    report = trace.json("messages")
    early, late = report["messages"]
    assert (early["text"], late["text"], late["color"]) == ("early", "late", "#ff0000")
    assert late["time_ns"] - early["time_ns"] >= 100 * MS
    assert "supplied" in functions(late["stack"]) and not early["stack"]
    assert [line["text"] for line in report["app_info"]] == ["version 3"]
    assert trace.json("messages", "--match", "^l")["messages"] == [late]
    assert trace.json("messages", "--top", "1")["messages"] == [early]
    assert trace.json("messages", *before_the_late_events())["messages"] == [early]


def test_samples_are_weighed_by_kind_function_and_stack():
    trace = scenario("supplied")
    report = trace.json("samples")
    assert {pick(kind, "kind", "hardware", "count", "weight") for kind in report["kinds"]} == {
        ("cpu", False, 4, 100), ("cache misses", True, 1, 5)}
    cpu = trace.json("samples", "--kind", "cpu")
    found = by("function", cpu["functions"])
    assert pick(found["sampled"], "weight", "share") == (100, 1)
    assert pick(found["hot_path"], "weight", "total_weight") == (0, 30)
    assert [stack["weight"] for stack in cpu["stacks"]] == [70, 30]


def test_gpu_spans_are_scaled_and_overlap_counts_once():
    report = scenario("supplied").json("gpu")
    [context] = report["contexts"]
    assert pick(context, "name", "spans", "invalid_spans", "busy_ns", "busy_share") == (
        "queue", 3, 1, 16_000, 0.8)
    assert {pick(span, "name", "count", "total_ns", "p50_ns") for span in report["spans"]} == {
        ("shadows", 2, 8000, 4000), ("scene", 1, 10_000, 10_000)}


def test_system_events_give_times_on_cpus_and_latencies():
    report = scenario("supplied").json("system")
    assert pick(by("tid", report["threads"])[500], "pid", "process", "cpu_ns", "runs",
                "migrations", "max_wake_latency_ns") == (400, "database", 5 * MS, 2, 1, 2 * MS)
    assert pick(by("cpu", report["cpus"])[0], "package", "die", "core", "switches",
                "busy_share") == (1, 2, 3, 3, 0.75)
    assert report["reasons"] == [{"reason": "io", "switches": 2, "off_cpu_ns": 3 * MS}]
    assert report["wakeups"] == [{"waker_tid": 600, "tid": 500, "count": 1}]
    assert pick(report["load"][0], "readings", "mean_percent") == (2, 30)
    assert pick(report["power"][0], "domain", "microjoules") == ("package-0", 3500)


def test_supplied_values_count_at_their_own_time_however_late_they_come():
    trace, early = scenario("supplied"), before_the_late_events()
    assert {kind["kind"]: kind["weight"] for kind in trace.json("samples", *early)["kinds"]} == {
        "cpu": 30, "cache misses": 5}
    assert total(trace.json("gpu", *early)["spans"], "count") == 3
    report = trace.json("system", *early)
    assert total(report["threads"], "cpu_ns") == 5 * MS and not report["power"]


def test_a_fiber_has_its_runs_and_only_its_own_allocations():
    [fiber] = scenario("fibers").json("fibers")["fibers"]
    assert pick(fiber, "name", "group", "runs", "migrations", "zones", "allocated_bytes") == (
        "job", -3, 2, 1, 1, 2010)


@pytest.mark.parametrize("command", REPORTS)
def test_every_report_explains_itself_fits_and_agrees_with_its_csv(command):
    name, table = REPORTS[command]
    trace = scenario(name)
    report = trace.json(command, "--explain")
    assert report["schema"] == 1 and report["explanations"] and report[table]
    rows = list(csv.DictReader(io.StringIO(trace.text(command, "-f", "csv"))))
    assert len(rows) == len(report[table])
    for row, member in zip(rows, report[table]):
        assert all(int(row[key]) == value for key, value in member.items()
                   if key in ("count", "runs", "time_ns", "duration_ns"))
    text = trace.text(command, "--explain", env={"COLUMNS": 70})
    assert max(map(len, text.splitlines())) <= 70
    assert report["explanations"][0].split()[:6] in [line.split()[:6] for line in text.splitlines()]


@pytest.mark.parametrize("command", REPORTS)
def test_a_report_with_nothing_to_show_says_why(command):
    name, table = REPORTS[command]
    assert "<holdup.h>" in scenario("nothing").text(command)
    assert scenario("nothing").json(command)[table] == []
    assert scenario("nothing").text(command, "-f", "csv").count("\n") == 1
    if command != "system":
        assert "timespan" in scenario(name).text(command, "-t", "1h-").splitlines()[0]


@pytest.mark.parametrize("command, arguments, field", [
    ("zones", ["--slowest", "1"], "name"), ("frames", [], "name"), ("plots", [], "unit"),
    ("messages", [], "text"), ("samples", [], "kind"), ("gpu", [], "context"),
    ("fibers", [], "name"), ("system", [], "process"), ("cycles", [], None),
    ("histogram", [], None)])
def test_names_from_the_program_stay_text(command, arguments, field):
    trace = scenario("hostile")
    text = holdup(command, trace, *arguments, binary=True).stdout.decode()
    assert "</script>" in text and "\033" not in text and "=a\n" not in text
    if field:
        assert HOSTILE_NAME in [row[field] for row in trace.json(command)[REPORTS[command][1]]]
    for row in csv.reader(io.StringIO(trace.text(command, "-f", "csv", *arguments))):
        assert not any(cell.startswith("=") for cell in row)


def test_a_name_stays_text_in_the_picture_of_a_histogram():
    picture = ElementTree.fromstring(scenario("hostile").text("histogram", "-f", "svg"))
    assert "</script>" in "".join(picture.itertext())
