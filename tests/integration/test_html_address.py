"""The page's address holds all that it shows, and the selection is never lost."""

import pytest
from browser import data_of, page_of
from harness import build, record
from selenium.webdriver.common.keys import Keys

pytestmark = pytest.mark.library

WAITS = "[aria-label='Longest waits']"
LOCKS = "[aria-label=Locks]"


@pytest.fixture(scope="module")
def trace():
    return record(build("page_window.c"))


@pytest.fixture(scope="module")
def page(trace):
    return page_of(trace)


def row(number):
    return lambda browser: browser.click_on(f"main tbody tr:nth-child({number})")


def click(label):
    return lambda browser: browser.click(label, within="main")


def keys(*pressed):
    return lambda browser: browser.type(*pressed)


def search(text):
    return lambda browser: browser.press("input[type=search]", text)


def scroll_lanes(browser):
    browser.run("document.querySelector('.viewport').scrollTop = 300")


# Back undoes each step; the adjustments after it belong to the same entry.
@pytest.mark.parametrize("view, entries", [
    ("heap", [[lambda browser: browser.click_on("[aria-label=Sites] tbody tr:nth-child(2)")],
              [click("Bytes"), search("main")]]),
    ("locks", [[row(3), click("Next")], [row(2)], [click("Held"), search("lock 1")]]),
    ("waits", [[row(2)], [lambda browser: browser.click_on("input[type=checkbox]")], [row(3)]]),
    ("threads", [[row(2)], [click("Asleep")]]),
    ("zones", [[row(2)], [row(3)]]),
    ("frames", [[row(2)]]),
    ("timeline", [[keys("n"), keys("+"), scroll_lanes], [row(4), keys(Keys.ARROW_RIGHT)]]),
    ("flame", [[lambda browser: browser.click_on("option[value=wait_ns]")],
               [lambda browser: browser.click_on("input[type=checkbox]")],
               [lambda browser: browser.click_at("canvas", 600, 30), keys(Keys.ARROW_DOWN),
                search("take")]]),
])
def test_reload_back_and_forward_show_the_same(browser, page, view, entries):
    browser.open(page, view)
    pictures = [browser.picture()]
    for actions in entries:
        for action in actions:
            before = browser.picture()
            action(browser)
            assert browser.picture() != before
        pictures.append(browser.picture())
    browser.go("refresh")
    assert browser.picture() == pictures[-1]
    for picture in pictures[-2::-1]:
        browser.go("back")
        assert browser.picture() == picture
    for picture in pictures[1:]:
        browser.go("forward")
        assert browser.picture() == picture


def test_a_tab_leads_back_to_its_view_as_it_was_left(browser, page):
    browser.open(page, "locks")
    row(3)(browser)
    left = browser.picture()
    browser.click("Heap")
    browser.click("Locks")
    assert browser.picture() == left


def test_a_sites_address_holds_in_another_page_of_the_trace(browser, trace, page):
    browser.open(page, "heap")
    browser.click_on("[aria-label=Sites] tbody tr:nth-child(2)")
    stack = browser.text("[aria-label='Call stack'] .stack")
    browser.open(page_of(trace, "--top", "3"), browser.driver.current_url.split("#")[1])
    assert browser.text("[aria-label='Call stack'] .stack") == stack


@pytest.mark.parametrize("address", [
    "heap/nothing", "locks/nothing", "timeline/wait-1-2-x", "flame/nothing", "flame?zoom=x",
    "nowhere", "locks?at=deadlocks", "zones/%zz?from=-4&rows=x&sort=nothing",
])
def test_an_address_of_nothing_says_so_and_chooses_nothing(browser, page, address):
    browser.open(page, address)
    assert "has left out" in browser.text()
    assert "/" not in address or not browser.all("main [aria-current=true]")


def test_a_locks_longest_wait_is_shown_whatever_the_sort(browser, trace, page):
    [lock] = [row for row in trace.json("locks", "--top", "0")["locks"] if row["name"] == "lock 19"]
    browser.open(page, "timeline")
    browser.click("At", within=WAITS)
    browser.run("location.hash = 'locks/lock 19'")
    browser.click("Show its longest wait")
    assert browser.values(f"{WAITS} [aria-current=true] [data-field=duration]") == [
        lock["longest_wait_ns"]]
    assert len(browser.all(f"{WAITS} tbody tr")) <= 8
    assert browser.run("return scrollY") == 0


def test_keys_step_and_zoom_about_the_selection_without_focus(browser, page):
    waits = data_of(page)["timeline"]["wait"]["spans"]
    browser.open(page, "timeline")
    browser.type(*"N" * 11, "p")
    _, start, duration, *_ = waits[9]
    assert browser.values(f"{WAITS} [aria-current=true] [data-field=duration]") == [duration]
    browser.type("0", *"+" * 8)
    first, last = map(int, browser.driver.current_url.split("time=")[1].split("&")[0].split("-"))
    assert first < start + duration and start < last and last - first < data_of(page)["to"] / 200


def test_a_filter_leaves_no_stale_details(browser, page):
    browser.open(page, "locks")
    browser.press(f"{LOCKS} input", "lock 17")
    assert browser.text("[aria-label='Chosen lock'] h2") == browser.text(f"{LOCKS} tbody td")
    browser.press(f"{LOCKS} input", " nothing")
    assert browser.text("[aria-label='Chosen lock']") == "No row is chosen."
