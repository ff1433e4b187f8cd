"""A real server on a free port, and a real browser."""

import shutil
import threading
from pathlib import Path

import pytest

from moonlet.playground.server import HOST, listen, make_app, make_server

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE = 240_000  # Milliseconds. A first run compiles kernels, maybe on a busy machine.


@pytest.fixture
def penguins():
    return Path(__file__).parents[2] / "examples" / "penguins.csv"


@pytest.fixture(scope="module")
def app():
    return make_app()


@pytest.fixture(scope="module")
def address(app):
    with listen(0) as listener:
        server, port = make_server(app), listener.getsockname()[1]
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        yield f"http://{HOST}:{port}"
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if program is None:
        pytest.skip("the browser tests need chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=OFFLINE)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, address):
    """Opens a tab with settings in its address. No tab may throw, or ask another server."""
    context = browser.new_context(
        viewport={"width": 1280, "height": 720}, permissions=["clipboard-read", "clipboard-write"]
    )
    context.set_default_timeout(PATIENCE)
    errors, requests = [], []
    context.on("weberror", lambda error: errors.append(error.error))
    context.on("request", lambda request: requests.append(request.url))

    def visit(settings=""):
        page = context.new_page()
        page.goto(f"{address}/#{settings}")
        page.wait_for_selector("body[data-state=idle]")
        return page

    yield visit
    context.close()
    assert errors == []
    assert [url for url in requests if not url.removeprefix("blob:").startswith(address)] == []
