"""A real server on a free port, and a real browser."""

import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from browsers import chromium
from playground.driving import PATIENCE, WATCH_CANVASES

from moonlet.playground.server import HOST, listen, make_app, make_server


@pytest.fixture
def penguins():
    return Path(__file__).parents[2] / "examples" / "penguins.csv"


@contextmanager
def serving(app, port=0):
    with listen(port) as listener:
        server, port = make_server(app), listener.getsockname()[1]
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield f"http://{HOST}:{port}"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def serve():
    """For a test that needs a server of its own."""
    return serving


@pytest.fixture(scope="package")
def app():
    return make_app()


@pytest.fixture(scope="package")
def address(app):
    with serving(app) as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        from playwright.sync_api import expect

        expect.set_options(timeout=PATIENCE)
        yield browser


@pytest.fixture
def visit(browser, address):
    """Opens a tab with settings in its address. No tab may throw, or ask another server."""
    context = browser.new_context(
        viewport={"width": 1280, "height": 720}, permissions=["clipboard-read", "clipboard-write"]
    )
    context.set_default_timeout(PATIENCE)
    context.add_init_script(WATCH_CANVASES)
    errors, requests, servers = [], [], {address}
    context.on("weberror", lambda error: errors.append(error.error))
    context.on("request", lambda request: requests.append(request.url))

    def visit(settings="", server=address):
        servers.add(server)
        page = context.new_page()
        page.goto(f"{server}/#{settings}")
        page.wait_for_selector("body[data-state=idle]")
        return page

    yield visit
    context.close()
    assert errors == []
    assert all(url.removeprefix("blob:").startswith(tuple(servers)) for url in requests)
