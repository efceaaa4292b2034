"""Opens HTML reports from disk in headless Chromium, which is given no way to the network."""

import contextlib
import os
import shutil

from harness import scratch, wait_for
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By

FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
    "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--window-size=1400,1000",
]


class Browser:
    """One tab. Whatever acts on the page waits until it has been drawn again."""

    def __init__(self, driver):
        self.driver = driver

    def settle(self):
        self.driver.execute_async_script(
            "const next = (frames) => frames ? requestAnimationFrame(() => next(frames - 1))"
            " : arguments[0](); next(3);")

    def open(self, page, address=""):
        self.driver.get("about:blank")
        self.driver.get(f"{page.as_uri()}#{address}")
        self.settle()

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return wait_for(lambda: self.all(selector) or self.check_console(), selector)[0]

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

    def click_at(self, selector, x, y):
        """Clicks at a distance from an element's top left corner."""
        box = self.driver.execute_script(
            "return arguments[0].getBoundingClientRect().toJSON()", self.one(selector))
        actions = ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(box["x"] + x, box["y"] + y).click()
        actions.perform()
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
