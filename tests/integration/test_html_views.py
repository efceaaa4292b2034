"""The page's views of threads, waits and memory, on programs whose story is known."""

import re

import pytest
from browser import page_of
from harness import ROOT, build, record, rows_in

THREADS = "[aria-label=Threads]"


@pytest.fixture(scope="module")
def chain():
    trace = record(build("page_chain.c"))
    trace.page = page_of(trace)
    return trace


def test_the_threads_equal_their_report(browser, chain):
    report = chain.json("threads")
    fields = ["cpu_ns", "run_queue_ns", "off_cpu_ns"]
    browser.open(chain.page, "threads")
    assert browser.values(".tiles [data-field$=_ns]") == [report["totals"][f] for f in fields]
    assert list(zip(*(browser.column(THREADS, field) for field in fields))) == [
        tuple(thread[field] for field in fields) for thread in report["threads"]]
    browser.press(f"{THREADS} input", "fetch_rates")
    assert "fetch_rates" in browser.text("[aria-label='Chosen thread'] [data-state=off_cpu] .stack")


def test_a_lane_is_coloured_by_its_threads_state(browser, chain):
    [client] = [row for row in chain.json("threads")["threads"] if row["name"] == "client"]
    browser.open(chain.page, f"threads/{client['tid']}")
    browser.click("Show its lane")
    browser.type("+", "+", "+")
    size = browser.one("canvas").size
    tips = set()
    for y in range(30, size["height"], 8):
        browser.point_at("canvas", size["width"] / 2, y)
        tips.add(browser.text(".tooltip"))
    assert f"client, tid {client['tid']}~100% stalled" in tips


def test_a_zone_says_where_its_time_went(browser, chain):
    browser.open(chain.page, "zones/fetch")
    browser.click("Show the longest")
    assert "asleep in clock_nanosleep" in browser.text(".activity .place summary")
    assert "fetch_rates" in browser.text(".activity .place .stack")


def test_stalls_come_with_their_wakers_and_idle_waits_are_folded_away(browser, chain):
    waits = chain.json("waits")["waits"]
    browser.open(chain.page, "waits")
    assert browser.column("[aria-label=Stalls]", "wait_ns") == [
        wait["wait_ns"] for wait in waits if not wait["idle"]]
    assert "await_job" not in browser.text()
    browser.press("input[type=search]", "read_cache mutex")
    assert browser.text("[data-side=waiter] .caller span") == "read_cache"
    assert browser.text("[data-side=wakers] .caller span") == "refill_cache"
    browser.open(chain.page, "waits?idle=1")
    assert browser.column("[aria-label^=Stalls]", "wait_ns") == [wait["wait_ns"] for wait in waits]
    browser.press("input[type=search]", "await_job semaphore")
    assert browser.text("[data-side=root] .caller span") == "fetch_rates"


def incident(name, *flags):
    return page_of(record(build(ROOT / "tests/incidents" / name, *flags), status=None))


def test_a_stall_leads_to_its_wakers(browser):
    browser.open(incident("pool_exhausted.cc", "-std=c++20"))
    browser.click("Show the wait")
    assert browser.text("[data-side=waiter] .caller span") == "borrow_connection"
    assert "export_report" in browser.text("[data-side=wakers] .stack")
    browser.click("Show its longest wait")
    assert browser.text("[data-side=holders] h4").startswith("Waker")


def test_a_hang_is_drawn_as_its_cycle(browser):
    browser.open(incident("join_under_lock.cc"))
    browser.click("Show the hang")
    assert len(browser.all("[aria-label=Deadlocks] .cycle .edge")) == 2
    assert "waits to join" in browser.text("[aria-label=Deadlocks]")
    browser.open(incident("fork_held_lock.c"))
    browser.click("Show the hang")
    assert "left behind by a fork" in browser.text("[aria-label='Abandoned locks']")


def test_a_flight_snapshot_has_the_totals_of_what_was_overwritten(browser):
    trace = record(build("page_crowd.c"), options=["--flight", "64k"])
    flight = trace.json("summary")["flight"]
    assert flight["retained"] < flight["observed"]
    browser.open(page_of(trace), "locks/busy_lock")
    assert browser.values("[aria-label=Locks] [aria-current=true] [data-field=acquisitions]") == [
        99_999]
    assert "overwritten the events before" in browser.visit_every_view()["Timeline"]


@pytest.mark.parametrize("address, label, waiters", [
    ("locks/cache_lock", "Show its longest wait", ["client", "refiller"]),
    ("zones/refill", "Show the longest", ["refiller"]),
])
def test_a_chain_of_wakers_leads_to_its_root(browser, chain, address, label, waiters):
    browser.open(chain.page, address)
    browser.click(label)
    steps = [step.text for step in browser.all("[data-side=chain] .chain > li")]
    assert [step.split()[0] for step in steps] == [*waiters, "fetcher"]
    assert "is the root" in steps[-1]
    assert "asleep in clock_nanosleep" in browser.text("[data-side=chain] .place summary")


def test_resident_memory_adds_up_and_leads_to_its_sites(browser):
    trace = record(build("page_memory.c"))
    [process] = trace.json("memory")["processes"]
    browser.open(page_of(trace), "memory")
    fields = [tile.get_attribute("data-field") for tile in browser.all(".tiles [data-field]")]
    whole, *parts = values = browser.values(".tiles [data-field]")
    assert values == [process[field] for field in fields] and whole == sum(parts)
    assert len(browser.all(".chart polygon")) == len(parts) and "unexplained_bytes" in fields
    browser.click("Mappings", within=".legend")
    assert browser.text("[data-anchor=mappings] .caller span") == "map_table"
    assert 0 <= browser.box("[data-anchor=mappings]")["top"] < browser.run("return innerHeight")
    browser.click_on("[data-anchor=sites] td a")
    assert browser.text("[aria-label='Call stack'] h3") == "add_entry"


def test_a_site_says_what_keeps_its_blocks(browser):
    trace = record(build("page_memory.c"), options=["--leak-check"])
    [site] = rows_in(trace.json("heap")["sites"], "add_entry")
    browser.open(page_of(trace), "memory")
    browser.click("What keeps it")
    assert [step.text for step in browser.all(".chain li")] == site["kept_by"]
    assert "entries" in site["kept_by"][0]


def test_every_section_of_a_finding_has_its_links():
    kinds = (ROOT / "tools/report/findings/kinds.h").read_text()
    script = (ROOT / "tools/report/html/script/views/evidence.js").read_text()
    sections = {section or subject for subject, section in
                re.findall(r'KIND\(\w+, "(\w+)", (?:"(\w+)"|NULL)', kinds)}
    assert len(sections) > 5 and sections <= set(re.findall(r"^    (\w+): ", script, re.M))
