"""Headless Chromium with no network, for the page that --html writes."""

import shutil
import unittest

CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")


def start():
    try:
        from selenium import webdriver
        from selenium.webdriver.chrome.service import Service
    except ImportError:
        webdriver = None
    if not (webdriver and CHROMIUM and DRIVER):
        raise unittest.SkipTest("needs chromium, chromium-driver and python3-selenium")
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for argument in (
        "--headless=new",
        "--no-sandbox",
        "--disable-dev-shm-usage",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--window-size=1280,1400",
    ):
        options.add_argument(argument)
    return webdriver.Chrome(service=Service(DRIVER), options=options)


def open_page(browser, path):
    """Returns the seconds from the start of loading until the page had been drawn."""
    browser.get(path.resolve().as_uri())
    return browser.execute_async_script(
        "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now() / 1000)))"
    )


def press(browser, *keys):
    """Returns the element that has the focus afterwards."""
    from selenium.webdriver import ActionChains

    ActionChains(browser).send_keys(*keys).perform()
    return browser.switch_to.active_element
