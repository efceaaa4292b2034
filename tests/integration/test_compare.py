"""`holdup diff` and `holdup check` on two builds of one service."""

import csv
import functools
import io
import json
from xml.etree import ElementTree

import pytest
from harness import build, functions, holdup, record, scratch


@functools.cache
def version(*flags, options=(), arguments=(), run=0):
    return record(build("compare/versions.c", *flags), *arguments, options=options)


def old():
    return version()


def new():
    return version("-DREGRESSED")


def diff(*arguments):
    return json.loads(holdup("diff", *arguments, "-f", "json").stdout)


def change(rows, name, metric):
    (row,) = [row for row in rows if row["name"].startswith(name) and row["metric"] == metric]
    return row


def figures(row):
    return row["old"], row["new"], row["verdict"]


def check(*arguments, status):
    return json.loads(holdup("check", *arguments, "-f", "json", status=status).stdout)


def failures(report):
    return {row["field"]: row for row in report["checks"] if not row["passed"]}


def test_sites_are_matched_across_a_rebuild():
    sites = diff(old(), new())["sites"]
    parsing = change(sites, "parse_request", "allocations")
    assert figures(parsing) == (100, 1000, "grew")
    assert (parsing["change"], parsing["relative"]) == (900, 9)
    assert figures(change(sites, "remember", "leaked_bytes")) == (0, 100_000, "new")
    assert figures(change(sites, "render", "allocated_bytes")) == (150_000, 150_000, "same")
    assert figures(change(diff(new(), old())["sites"], "remember", "leaked_bytes"))[2] == "gone"


def test_locks_zones_and_frames_are_compared():
    report = diff(old(), new())
    assert figures(change(report["locks"], "block from open_store", "acquisitions"))[:2] == (2, 2)
    blocked = change(report["holders"], "flush holding block from open_store", "blocked_ns")
    assert blocked["significant"] and blocked["change"] >= 300_000_000
    assert figures(change(report["zones"], "parse", "allocations")) == (100, 1000, "grew")
    assert figures(change(report["frames"], "", "count")) == (499, 499, "same")


def test_two_runs_of_one_build_differ_only_by_noise():
    report = diff(old(), version(run=1))
    assert not [row for row in report["sites"] + report["locks"] if row["significant"]
                and row["metric"] != "hold_ns"]
    assert change(report["locks"], "block from open_store", "hold_ns")["noise"] >= 20_000_000


def test_sampling_error_is_noise_and_unknown_figures_are_left_out():
    light = version("-DREGRESSED", options=("--mode", "light", "--sample-bytes", "2k"))
    report = diff(new(), light)
    assert change(report["sites"], "render", "allocated_bytes")["noise"] > 20_000
    assert {row["metric"] for row in report["locks"]} == {"wait_ns", "contended"}
    assert any("--mode" in warning for warning in report["warnings"])


def test_two_windows_of_one_trace_are_compared():
    edge = f"{new().json('messages')['messages'][0]['time_ns']}ns"
    sites = diff(new(), "--old-timespan", f"-{edge}", "--new-timespan", f"{edge}-")["sites"]
    assert figures(change(sites, "parse_request", "allocations")) == (1000, 0, "gone")
    assert figures(change(sites, "render", "allocations")) == (0, 500, "new")
    assert "two traces" in holdup("diff", new(), status=2).stderr


def test_resident_size_is_compared():
    totals = diff(version(arguments=("1",)), version(arguments=("64",)))["totals"]
    peak = change(totals, "", "resident.peak_bytes")
    assert peak["change"] == pytest.approx(63 << 20, rel=0.1)


def test_text_shows_changes_alone_and_csv_shows_all():
    text = holdup("diff", old(), new()).stdout
    assert "remember" in text and "parse_request" in text and "render" not in text
    assert "render" in holdup("diff", old(), new(), "--all", "--top", "0").stdout
    rows = list(csv.DictReader(io.StringIO(holdup("diff", old(), new(), "-f", "csv").stdout)))
    assert figures(change(rows, "render", "allocations")) == ("500", "500", "same")


def test_the_flame_graph_has_both_sides():
    folded = holdup("diff", old(), new(), "-f", "folded", "--metric", "allocations").stdout
    assert any(line.endswith("parse_request 100 1000") for line in folded.splitlines())
    picture = ElementTree.fromstring(holdup("diff", old(), new(), "-f", "svg").stdout)
    assert "remember" in "".join(picture.itertext())


def test_a_limit_holds_to_the_byte_and_names_the_site():
    leaked = new().json("summary")["heap"]["leaked_bytes"]
    assert check(new(), "--max", f"heap.leaked_bytes={leaked}", status=0)["passed"]
    report = check(new(), "--max", f"heap.leaked_bytes={leaked - 1}", "--max", "locks.wait_ns=1h",
                   status=1)
    (failure,) = failures(report).values()
    assert functions(failure["blame"][0]["stack"])[0] == "remember"
    assert "flush" in holdup("check", new(), "--max", "locks.wait_ns=100 ms", status=1).stdout


def test_a_baseline_passes_its_own_build_and_blames_what_grew():
    assert check(version(run=1), "--baseline", old(), status=0)["passed"]
    assert check(old(), "--baseline", new(), "--tolerance", "0", status=0)["passed"]
    failed = failures(check(new(), "--baseline", old(), "--tolerance", "10%", status=1))
    assert failed["heap.allocations"]["blame"][0]["value"] == 900
    assert failed["locks.wait_ns"]["blame"][0]["name"].startswith("flush")
    lenient = failures(check(new(), "--baseline", old(), "--tolerance", "400", status=1))
    assert "heap.allocations" not in lenient and "heap.leaked_bytes" in lenient


def path_of(section, row):
    return row["metric"] if section == "totals" else f"{section}.{row['name']}.{row['metric']}"


def test_every_figure_of_diff_can_be_limited_to_the_unit():
    values = {path_of(section, row): row["new"] for section, rows in diff(new(), new()).items()
              if section in ("totals", "sites", "locks", "holders", "zones", "frames", "stacks")
              for row in rows if row["new"]}
    assert {"resident.peak_bytes", "zones.parse.p50_ns"} <= values.keys()
    assert check(new(), *(f"--max={path}={value}" for path, value in values.items()),
                 status=0)["passed"]
    report = check(new(), *(f"--max={path}={value - 1}" for path, value in values.items()),
                   status=1)
    assert {path: row["value"] for path, row in failures(report).items()} == values
    gated = check(new(), "--baseline", new(), "--gate", "*", status=0)["checks"]
    assert values.keys() <= {row["field"] for row in gated}


def test_a_pattern_holds_each_row_and_a_name_that_matches_nothing_fails():
    failed = failures(check(new(), "--max", "sites.*.allocations=400", status=1))
    assert sorted(row["value"] for row in failed.values()) == [500, 1000]
    assert check(new(), "--max", "sites.render*.leaked_bytes=0", status=0)["passed"]
    assert "has that name" in holdup("check", new(), "--max", "zones.prase.p50_ns=1s",
                                     status=1).stdout
    assert "unknown" in holdup("check", new(), "--max", "zones.parse.p99_ns=1s", status=1).stdout
    assert "such a figure" in holdup("check", new(), "--baseline", old(), "--gate", "heap.leak",
                                     status=1).stdout


def test_a_baseline_holds_medians_and_resident_size():
    small, large = version(arguments=("1",)), version("-DREGRESSED", arguments=("64",))
    failed = failures(check(large, "--baseline", small, status=1))
    assert {"resident.peak_bytes", "zones.save.p50_ns"} <= failed.keys()
    failed = failures(check(large, "--baseline", small, "--gate", "sites.*.leaked_bytes", status=1))
    assert failed["sites.remember < main.leaked_bytes"]["baseline"] == 0
    assert all(path.startswith("sites.") for path in failed)


def test_a_new_order_cycle_fails_against_the_baseline():
    healthy, inverted = (record(build("locks/order.c"), name) for name in ("one_order", "triangle"))
    (failure,) = failures(check(inverted, "--baseline", healthy, status=1)).values()
    assert failure["field"] == "locks.order_cycle_count"
    assert "audit_lock" in failure["blame"][0]["name"]


def test_an_incomplete_trace_does_not_pass():
    cut = scratch() / "cut.holdup"
    cut.write_bytes(old().path.read_bytes()[:-30])
    limit = ("--max", "heap.leaked_bytes=1G")
    assert "incomplete" in holdup("check", cut, *limit, status=1).stdout
    assert list(failures(check(old(), "--baseline", cut, status=1))) == ["baseline"]
    assert check(cut, *limit, "--allow-incomplete", status=0)["warnings"]


@pytest.mark.parametrize("options, limit", [(("--only", "locks"), "heap.leaked_bytes=1G"),
                                            (("--mode", "light"), "locks.hold_ns=1h")])
def test_a_limit_on_what_was_not_recorded_does_not_pass(options, limit):
    assert "unknown" in holdup("check", version(options=options), "--max", limit, status=1).stdout


@pytest.mark.parametrize("arguments, words", [
    (("--max", "heap.leaked=1M"), "heap.leaked_bytes"),
    (("--max", "heap.leaked_bytes"), "PATH=VALUE"),
    (("--max", "locks.wait_ns=1,000ms"), "1,000ms"),
    (("--max", "zones.parse.leaked_bytes=0"), "p99_ns"),
    (("--gate", "heap.frees"), "--baseline"),
    (("--tolerance", "5"), "--baseline"),
])
def test_a_wrong_limit_is_refused_by_name(arguments, words):
    assert words in holdup("check", old(), *arguments, status=2).stderr
