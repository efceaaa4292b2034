"""The HTML page, as a browser shows it."""

import collections
import json

import pytest
from browser import data_of, page_of
from harness import ROOT, Trace, build, holdup, record, scratch
from selenium.webdriver.common.keys import Keys

pytestmark = pytest.mark.library

MARKUP = "</script><img src=x onerror=alert(1)><!--\"';"
HOSTILE = MARKUP.encode() + b"\n\x1b[2J\xff"
SPELLED_OUT = MARKUP + r"\n\x1b[2J\xff"
SITES = "[aria-label=Sites]"
GUTTER = 160
AXIS_HEIGHT = 26
BOX_HEIGHT = 20


@pytest.fixture(scope="module")
def sample():
    trace = record(build("report_sample.c"), status=3)
    trace.page = page_of(trace)
    return trace


def test_the_totals_equal_the_summary(browser, sample):
    summary = sample.json("summary")
    browser.open(sample.page)
    fields = [tile.get_attribute("data-field") for tile in browser.all(".tiles [data-field]")]
    assert {"heap.peak_bytes", "locks.wait_ns"} < set(fields)
    for field, shown in zip(fields, browser.values(".tiles [data-field]")):
        group, _, name = field.rpartition(".")
        assert shown == (summary[group] if group else summary)[name]
    assert browser.text("[data-field='heap.leaked_bytes']") == "20.5 KiB"


@pytest.mark.parametrize("view, within, key, fields", [
    ("heap", SITES, "sites", ["allocations", "allocated_bytes", "peak_bytes", "leaked_bytes"]),
    ("locks", "[aria-label=Locks]", "locks", ["wait_ns", "hold_ns", "acquisitions"]),
    ("zones", "[aria-label=Zones]", "zones", ["count", "total_ns", "self_ns", "p99_ns"]),
    ("frames", "[aria-label^=Frames]", "sets", ["count", "over_budget", "p50_ns"]),
])
def test_tables_equal_the_json_reports(browser, sample, view, within, key, fields):
    rows = sample.json(view, "--top", "0")[key]
    assert rows
    browser.open(sample.page, view)
    shown = zip(*(browser.column(within, field) for field in fields))
    assert sorted(shown) == sorted(tuple(row[field] for field in fields) for row in rows)


def test_histograms_count_everything(browser, sample):
    def bars(within):
        return sum(int(bar.get_attribute("data-count")) for bar in browser.all(f"{within} svg g"))

    heap = sample.json("summary")["heap"]
    browser.open(sample.page, "heap")
    assert bars("[aria-label='Allocations by size']") == heap["allocations"]
    assert bars("[aria-label='Freed blocks by lifetime']") == heap["frees"]
    browser.open(sample.page, "zones/request")
    assert bars("[aria-label='Chosen zone']") == 1


def test_sites_sort_filter_and_follow_the_keyboard(browser, sample):
    def chosen():
        return browser.text("[aria-label='Call stack'] .caller span")

    browser.open(sample.page)
    browser.type(browser.one("nav [href^='#heap']").get_attribute("aria-keyshortcuts"))
    assert chosen() == "churn"
    browser.press(f"{SITES} tbody tr", Keys.ARROW_DOWN)
    assert chosen() == "leak"
    browser.click("Leaked", within=SITES)
    assert browser.column(SITES, "leaked_bytes")[0] == 21000
    browser.click("Leaked", within=SITES)
    assert browser.column(SITES, "leaked_bytes")[-1] == 21000
    browser.press(f"{SITES} input", "churn")
    assert browser.column(SITES, "allocations") == [1000]


def test_clicking_a_wait_shows_who_held_the_lock(browser, sample):
    def click_up_to(title):
        size = browser.one("canvas").size
        for y in range(size["height"] - 6, AXIS_HEIGHT, -12):
            browser.click_at("canvas", (GUTTER + size["width"]) / 2, y)
            if browser.text(".details h3").startswith(title):
                return True

    browser.open(sample.page, "timeline/table_lock")
    browser.type("+", "+")
    assert click_up_to("Held table_lock for") and click_up_to("Waited")
    assert browser.text("[data-side=waiter] .caller span") == "wait_for_table"
    assert browser.text("[data-side=holders] .caller span") == "hold_table"
    assert "worker 7" in browser.text("[data-side=holders] h4")


def test_the_timeline_pans_and_zooms(browser, sample):
    browser.open(sample.page, "timeline")
    ranges = [browser.text(".toolbar output")]
    for key in "+", Keys.ARROW_RIGHT, "0":
        browser.press("canvas", key)
        ranges.append(browser.text(".toolbar output"))
    whole, zoomed, panned, restored = (text.split(" (") for text in ranges)
    assert zoomed[1] != whole[1]
    assert panned[0] != zoomed[0] and panned[1] == zoomed[1]
    assert restored == whole


def test_a_lock_shows_its_waiters_against_its_holders(browser, sample):
    [lock] = [row for row in sample.json("locks")["locks"] if row["name"] == "table_lock"]
    browser.open(sample.page, "locks/table_lock")
    assert browser.column("[data-side=waiters]", "wait_ns") == [lock["wait_ns"]]
    assert sum(browser.column("[data-side=holders]", "blocked_ns")) == lock["blocked_ns"]
    assert browser.text("[data-side=holders] .caller span") == "hold_table"


def test_every_flame_graph_has_its_metrics_total(browser, sample):
    metrics = [flame["metric"] for flame in data_of(sample.page)["flames"]]
    assert {"allocations", "blocked_ns", "zone_ns"} < set(metrics)
    browser.open(sample.page, "flame")
    for metric in metrics:
        browser.click_on(f"option[value={metric}]")
        lines = sample.text("flame", "-f", "folded", "--metric", metric).splitlines()
        total = sum(int(line.split()[-1]) for line in lines)
        assert browser.values("[data-role=status]") == [total]


def test_a_flame_graph_searches_inverts_and_zooms(browser, sample):
    browser.open(sample.page, "flame/allocations")
    browser.press("input[type=search]", "CHURN")
    assert browser.values("[data-role=matched]") == [1000]
    middle = browser.one("canvas").size["width"] / 2
    browser.click_at("canvas", middle, 1.5 * BOX_HEIGHT)
    assert browser.text("[data-role=status] b") == "_start"
    browser.one("input[type=checkbox]").click()
    browser.settle()
    browser.click_at("canvas", middle, 1.5 * BOX_HEIGHT)
    assert browser.text("[data-role=status]").startswith("churn 1,000 ")
    browser.press("canvas", Keys.ARROW_DOWN)
    assert browser.text("[data-role=status] b") == "main"
    browser.press("canvas", Keys.ESCAPE)
    assert browser.text("[data-role=status] b") == "all"


def test_a_finding_links_to_its_cycle(browser):
    browser.open(page_of(record(build("locks/order.c"), "triangle")))
    browser.click("Show the cycle")
    assert len(browser.all(".cycle rect")) == len(browser.all(".cycle .edge")) == 3
    assert len(browser.all("[aria-label='Lock order cycles'] .stack")) == 6


def test_the_example_services_findings_link_to_their_evidence(browser):
    page = page_of(record(build(ROOT / "tools/examples/service.c")))
    browser.open(page)
    browser.click("Show the site")
    assert browser.text("[aria-label='Call stack'] h3") in ("audit_request", "parse_headers")
    browser.open(page)
    browser.click("Show the lock")
    assert browser.text("[aria-label='Chosen lock'] h2") == "sessions_lock"


def test_the_theme_switches_and_survives_a_reload(browser, sample):
    browser.open(sample.page, "timeline")
    colors = []
    for _ in range(3):
        colors.append(browser.one("body").value_of_css_property("background-color"))
        browser.click_on(".theme")
        browser.go("refresh")
    browser.click_on(".theme")
    assert colors[0] == colors[2] != colors[1]


def test_names_from_the_program_stay_text(browser):
    page = page_of(record(build("report_sample.c"), HOSTILE, status=3))
    browser.open(page)
    texts = browser.visit_every_view()
    for view in "Timeline", "Heap", "Locks", "Zones", "Frames":
        assert SPELLED_OUT in texts[view]
    assert browser.all("img") == [] and len(browser.all("script")) == 2
    browser.click("Timeline")
    browser.click_on(".details a[href^='#locks']")
    assert browser.text("[aria-label='Chosen lock'] h2") == SPELLED_OUT
    assert "left out" not in browser.text()


@pytest.mark.parametrize("options, remark", [
    (["--mode", "light"], "Light mode"), (["--only", "mmap"], "mmap"),
])
def test_the_page_says_what_was_not_recorded(browser, options, remark):
    browser.open(page_of(record(build("report_sample.c"), options=options, status=3)))
    assert remark in browser.visit_every_view()["Overview"]


def test_a_cut_trace_and_an_empty_window_still_give_pages(browser, sample):
    cut = scratch() / "cut.holdup"
    cut.write_bytes(sample.path.read_bytes()[:-30])
    browser.open(page_of(Trace(cut)))
    assert "incomplete" in browser.visit_every_view()["Overview"]
    browser.open(page_of(sample, "-t", "1h-"))
    assert "after the trace's end" in browser.visit_every_view()["Overview"]


def test_a_crowded_trace_is_summarised_and_says_so(browser):
    page = page_of(record(build("page_crowd.c")))
    assert page.stat().st_size < 10_000_000
    data = data_of(page)
    assert "slow_lock" in {data["strings"][hold[3]] for hold in data["timeline"]["hold"]["spans"]}
    browser.open(page, "timeline")
    assert "20,000 of 100,000 holds, 40,000 of 100,000 zones" in browser.text()
    browser.click("Heap")
    assert "of 4,097 rows" in browser.text(SITES)
    browser.click("Leaked", within=SITES)
    assert "rare_leak" in browser.text(f"{SITES} tbody tr")


def test_a_thinned_flame_graph_keeps_exact_widths():
    trace = record(build("page_crowd.c"))
    data = data_of(page_of(trace))
    [flame] = [row for row in data["flames"] if row["metric"] == "allocations"]
    folded = [line.rsplit(" ", 1) for line in
              trace.text("flame", "-f", "folded", "--metric", "allocations").splitlines()]
    for shape, step in ("plain", 1), ("inverted", -1):
        widths = collections.Counter()
        for labels, weight in folded:
            path = tuple(labels.split(";"))[::step]
            widths.update({path[:depth]: int(weight) for depth in range(len(path) + 1)})
        paths = []
        for parent, label, _, width in flame[shape]["nodes"]:
            paths.append((*paths[parent], data["strings"][label]) if paths else ())
            assert widths.pop(paths[-1]) == width
        assert flame[shape]["is_pruned"] and max(widths.values()) <= width


def test_the_heap_chart_has_a_colour_for_each_caller(browser):
    browser.open(page_of(record(build("page_crowd.c", "-DLEAKS"))), "heap")
    chart = "[aria-label='Live bytes over time']"
    names = [key.text for key in browser.all(f"{chart} .legend .key")]
    assert names[0].startswith("branch (") and len(set(names)) == len(names)
    browser.click(names[0], within=chart)
    assert {site.text for site in browser.all(f"{SITES} .site b")} == {"branch"}


def test_a_pool_leads_to_its_sites(browser, sample):
    [pool] = sample.json("heap")["pools"]
    browser.open(sample.page, "heap")
    assert browser.column("[aria-label=Pools]", "peak_bytes") == [pool["peak_bytes"]] == [64]
    browser.click(pool["name"], within="[aria-label=Pools]")
    assert browser.text("[aria-label='Call stack'] h3") == "use_name"


def test_a_wrong_free_shows_both_stacks(browser):
    browser.open(page_of(record(build("heap/counts.c"), "double_free", status=None)))
    browser.click("Show the frees")
    assert [line.text for line in browser.all("[aria-label='Wrong frees'] .caller > :first-child")
            ] == ["free_wrongly", "make_block"]


def test_each_frame_set_leads_to_its_slowest_frame(browser):
    trace = record(build("page_window.c"))
    page = page_of(trace)
    sets = trace.json("frames")["sets"]
    assert sorted(each["name"] for each in sets) == ["brief", "long"]
    for each in sets:
        browser.open(page, f"frames/{each['name']}")
        browser.click_on("[aria-label='Slowest frames'] td a")
        assert browser.text(".details h3").startswith(
            f"Frame {each['slowest'][0]['number']} of {each['name']} took")


def test_a_window_cuts_spans_without_changing_their_story(browser):
    trace = record(build("page_window.c"))
    [inside] = [message["time_ns"] for message in trace.json("messages")["messages"]]
    browser.open(page_of(trace, "-t", f"{inside}ns-{inside + 50_000_000}ns"), "timeline")
    assert "still under way when the window ended" in browser.text(".details")
    assert "did not get" not in browser.text(".details")
    titles = []
    for y in range(AXIS_HEIGHT, browser.one("canvas").size["height"], 12):
        browser.click_at("canvas", 700, y)
        titles.append(browser.text(".details h3").split()[0])
    zones = [title for title in dict.fromkeys(titles) if title in ("inner", "middle", "outer")]
    assert zones == ["outer", "middle", "inner"]


def test_a_narrow_window_shows_the_tab_and_the_whole_tooltip(browser, sample):
    with browser.window(400):
        browser.open(sample.page, "frames")
        tab = browser.box("nav [aria-current=page]")
        assert 0 <= tab["left"] < tab["right"] <= 400
        trace = record(build("report_sample.c"), "x" * 200, status=3)
        browser.open(page_of(trace), "flame/zone_ns")
        browser.point_at("canvas", 200, 2.5 * BOX_HEIGHT)
        tooltip = browser.box(".tooltip")
        assert tooltip["width"] > 300 and 0 <= tooltip["left"] < tooltip["right"] <= 400


def test_a_crowd_of_readers_blames_the_writer_for_all_of_each_wait():
    data = data_of(page_of(record(build("locks/crowd.c"), "60", "2")))
    writer = data["summary"]["processes"][0]["pid"]
    waits = [span for span in data["timeline"]["wait"]["spans"]
             if data["strings"][span[3]] == "crowded"]
    holds = [span for span in data["timeline"]["hold"]["spans"]
             if data["timeline"]["lanes"][span[0]]["tid"] == writer]
    assert len(waits) > 60
    for _, start, duration, *_, blames in [(*span[:7], span[8:]) for span in waits]:
        overlap = sum(max(min(start + duration, hold[1] + hold[2]) - max(start, hold[1]), 0)
                      for hold in holds)
        blamed = [blocked for _, tid, _, _, blocked in blames if tid == writer]
        assert blamed == [overlap] or all(blame[4] >= overlap for blame in blames)


@pytest.fixture(scope="module")
def versions():
    return [record(build("compare/versions.c", *flags)) for flags in ([], ["-DREGRESSED"])]


def diff_page(old, new):
    page = scratch() / "diff.html"
    holdup("diff", old, new, "-f", "html", "-o", page)
    return page


def test_a_diff_filters_by_what_it_shows_and_puts_new_sites_first(browser, versions):
    sites = "[aria-label='Heap sites']"

    def cells(field):
        return {cell.text for cell in browser.all(f"{sites} td[data-field={field}]")}

    browser.open(diff_page(*versions))
    browser.click("Relative", within=sites)
    assert "remember" in browser.text(f"{sites} tbody tr")
    browser.press(f"{sites} input", "Allocated bytes")
    assert cells("metric") == {"Allocated bytes"}
    browser.press(f"{sites} input", " __libc_start_main parse_request")
    assert len(cells("name")) == 1
    assert browser.text("[aria-label='Call stack'] .caller span") == "parse_request"


def test_diff_writes_a_page_with_its_own_numbers(browser, versions):
    old, new = versions
    page = diff_page(old, new)
    report = json.loads(holdup("diff", old, new, "-f", "json").stdout)
    totals = [total for total in report["totals"] if total["old"] or total["new"]]
    browser.open(page)
    assert browser.column("[aria-label=Totals]", "change") == [row["change"] for row in totals]
    assert "parse_request" in browser.text("[aria-label='Heap sites']")
    assert list(browser.visit_every_view()) == ["Changes", "Flame graph"]
    [allocations] = [row for row in totals if row["metric"] == "heap.allocations"]
    assert f"{allocations['old']:,} → {allocations['new']:,}" in browser.text("[data-role=status]")
