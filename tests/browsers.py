"""Starting the system's browsers. A test is skipped if its browser is not installed."""

import shutil
from contextlib import contextmanager

import pytest

from moonlet.playground.server import listen

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def program_named(*names):
    program = next(filter(None, map(shutil.which, names)), None)
    return program or pytest.skip(f"this test needs {names[0]} on PATH")


@contextmanager
def chromium():
    program = program_named("chromium", "chromium-browser")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@contextmanager
def firefox(folder, prefs=()):
    """Through Marionette, since Playwright cannot drive Debian's build."""
    program = program_named("firefox-esr", "firefox")
    from marionette_driver.marionette import Marionette

    with listen(0) as free:
        port = free.getsockname()[1]
    places = {"workspace": str(folder), "gecko_log": str(folder / "log")}
    driver = Marionette(port=port, bin=program, headless=True, prefs=dict(prefs), **places)
    driver.start_session()
    try:
        yield driver
    finally:
        driver.quit(in_app=False)
        driver.cleanup()
