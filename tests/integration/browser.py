"""Opens HTML reports from disk in headless Chromium, which is given no way to the network."""

import contextlib
import json
import os
import re
import shutil

from harness import holdup, scratch
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By

FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
    "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--window-size=1400,1000",
]


def page_of(trace, *options):
    page = scratch() / "page.html"
    holdup("report", trace, "-o", page, *options)
    return page


def data_of(page):
    return json.loads(re.search('<script id="data".*?>(.*?)</script>', page.read_text())[1])


class Browser:
    """One tab. Whatever acts on the page waits until it has been drawn again."""

    def __init__(self, driver):
        self.driver = driver

    def settle(self):
        """Also outlasts the page's delay in writing its address, whose timer was set earlier."""
        self.driver.execute_async_script(
            "const next = (frames) => frames ? requestAnimationFrame(() => next(frames - 1))"
            " : setTimeout(arguments[0], 60); next(3);")

    def run(self, script, *arguments):
        result = self.driver.execute_script(script, *arguments)
        self.settle()
        return result

    def go(self, where):
        """Takes "back", "forward" or "refresh"."""
        getattr(self.driver, where)()
        self.settle()

    def picture(self):
        """Returns all that the view shows: its text, its controls, its choices and its canvas."""
        return self.run("""
            const all = (selector) => [...document.querySelectorAll(selector)];
            return [document.querySelector("main").textContent,
                all("main :is(input, select)").map((n) => [n.value, n.checked]),
                all("main [aria-current=true], [aria-sort$=ing]").map((n) => n.textContent),
                all(".viewport").map((n) => n.scrollTop),
                all("canvas").map((n) => n.toDataURL())];""")

    def box(self, selector):
        """Returns where an element is in the window."""
        return self.run("return arguments[0].getBoundingClientRect().toJSON()", self.one(selector))

    @contextlib.contextmanager
    def window(self, width, height=800):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        try:
            yield
        finally:
            self.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})

    def visit_every_view(self):
        """Returns the text of each view, by its tab."""
        texts = {}
        for tab in [link.get_attribute("textContent") for link in self.all("nav a")]:
            self.click(tab, within="nav")
            texts[tab] = self.text()
            assert not re.search(r"\b(undefined|NaN|null|Infinity)\b", texts[tab])
        return texts

    def column(self, within, field):
        return self.values(f"{within} td[data-field={field}]")

    def open(self, page, address=""):
        self.driver.get("about:blank")
        self.driver.get(f"{page.as_uri()}#{address}")
        self.settle()

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        found = self.all(selector)
        assert found, (selector, self.driver.get_log("browser"))
        return found[0]

    def text(self, selector="main"):
        return self.one(selector).get_attribute("textContent")

    def values(self, selector):
        """Returns the exact numbers behind the cells or tiles that match."""
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((n) => +n.dataset.value)",
            selector)

    def click(self, label, within="body"):
        """Clicks the link or button with this text."""
        path = f".//*[self::a or self::button][normalize-space()='{label}']"
        self.one(within).find_element(By.XPATH, path).click()
        self.settle()

    def click_on(self, selector):
        self.one(selector).click()
        self.settle()

    def point_at(self, selector, x, y, click=False):
        """Moves the pointer to a distance from an element's top left corner."""
        box = self.box(selector)
        actions = ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(box["x"] + x, box["y"] + y)
        if click:
            actions.w3c_actions.pointer_action.click()
        actions.perform()
        self.settle()

    def click_at(self, selector, x, y):
        self.point_at(selector, x, y, click=True)

    def type(self, *keys):
        """Presses keys wherever the focus is."""
        ActionChains(self.driver).send_keys(*keys).perform()
        self.settle()

    def press(self, selector, *keys):
        self.one(selector).send_keys(*keys)
        self.settle()

    def check_console(self):
        assert self.driver.get_log("browser") == []


@contextlib.contextmanager
def chromium():
    """Yields a Browser."""
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or shutil.which("chromium-browser")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # Chromium refuses to run as root with its sandbox.
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    for flag in [*FLAGS, *as_root, f"--user-data-dir={scratch()}"]:
        options.add_argument(flag)
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield Browser(driver)
