"""The web server: static files, and a few POST requests that each act on one tab."""

import json
import mimetypes
import socket
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from moonlet.errors import MoonletError
from moonlet.io.options import ReadOptions
from moonlet.playground.guard import LocalOnly
from moonlet.playground.inputs import INPUTS
from moonlet.playground.settings import (
    COLUMNS,
    MAX_LAYERS,
    MAX_UNITS,
    PRESETS,
    SettingError,
    Settings,
)
from moonlet.playground.shapes import SHAPES
from moonlet.playground.tab import Tab
from moonlet.playground.table import OwnTable
from moonlet.playground.wording import PAGE

HOST = "127.0.0.1"
MAX_UPLOAD_BYTES = 20_000_000
MAX_REQUEST_BYTES = 100_000
MAX_TABS = 64
MAX_CLOSED_TABLES = 4


class TooLargeError(MoonletError):
    """A request past its limit."""


class Playground:
    """The tabs, by the random name that each page gives itself. The idlest makes way for more.

    A page that is reloaded closes its tab and opens another, which takes over the table.
    """

    def __init__(self, table: OwnTable | None, reading: ReadOptions) -> None:
        self.table = table
        # A sheet or a column that was named for the command's file means nothing in another.
        self.reading = (
            replace(reading, sheet=None, categorical=(), numeric=()) if table else reading
        )
        self.tabs: OrderedDict[str, Tab] = OrderedDict()
        self.closed_tables: OrderedDict[str, OwnTable] = OrderedDict()

    async def start(self, request: Request) -> Response:
        earlier = request.query_params.get("after", "")
        if earlier in self.tabs:  # It was duplicated, or its closing is still on the way.
            self._tab(request).table = self.tabs[earlier].table
        else:
            self._tab(request).table = self.closed_tables.pop(earlier, self.table)
        shapes = []
        for name, shape in SHAPES.items():
            points, y = shape.make(**shape.arguments(240, 0.03, 0, Settings.classes))
            sample = {"points": points.round(2).tolist(), "y": y.round(2).tolist()}
            shapes.append({"name": name, "title": shape.title, "classes": shape.classes} | sample)
        return JSONResponse(
            {
                "defaults": Settings().texts(),
                "hasFile": self.table is not None,
                "reading": asdict(self.reading),
                "presets": {name: preset.texts() for name, preset in PRESETS.items()},
                "shapes": shapes,
                "inputs": {name: kind.label for name, kind in INPUTS.items()},
                "limits": {"layers": MAX_LAYERS, "units": MAX_UNITS, "upload": MAX_UPLOAD_BYTES},
            }
        )

    async def frame(self, request: Request) -> Response:
        body = await _read(request, MAX_REQUEST_BYTES)
        try:
            asked = json.loads(body)
            settings = {name: str(text) for name, text in asked.get("settings", {}).items()}
        except (ValueError, AttributeError, RecursionError):
            raise MoonletError('Send a JSON object, with an object as its "settings".') from None
        arguments = settings, asked.get("epochs", 0), bool(asked.get("reset")), asked.get("row")
        return JSONResponse(await self._call(request, Tab.frame, *arguments))

    async def upload(self, request: Request) -> Response:
        name = request.query_params.get("name") or "table.csv"  # A label; it is never opened.
        content = await _read(request, MAX_UPLOAD_BYTES)
        try:
            reading = replace(self.reading, **json.loads(request.query_params.get("reading", "{}")))
        except (json.JSONDecodeError, TypeError, AttributeError, RecursionError):
            raise MoonletError('Send a JSON object of reading options as "reading".') from None
        columns = {part: request.query_params.get(part, "") for part in COLUMNS}
        return JSONResponse(await self._call(request, Tab.upload, name, content, reading, columns))

    async def export(self, request: Request) -> Response:
        return JSONResponse(await self._call(request, Tab.export))

    async def model(self, request: Request) -> Response:
        return Response(await self._call(request, Tab.model), media_type="application/octet-stream")

    async def close(self, request: Request) -> Response:
        name = request.path_params["tab"]
        tab = self.tabs.pop(name, None)
        if tab and tab.table and tab.table is not self.table:
            self.closed_tables[name] = tab.table
            if len(self.closed_tables) > MAX_CLOSED_TABLES:
                self.closed_tables.popitem(last=False)
        return JSONResponse({})

    def _tab(self, request: Request) -> Tab:
        name = request.path_params["tab"]
        tab = self.tabs.setdefault(name, Tab(self.table))
        self.tabs.move_to_end(name)
        if len(self.tabs) > MAX_TABS:
            self.tabs.popitem(last=False)
        return tab

    async def _call(self, request: Request, method: Callable[..., Any], *arguments: Any) -> Any:
        """Run a method of the request's tab on a thread, so that other tabs need not wait."""
        tab = self._tab(request)

        def locked() -> Any:
            with tab.lock:
                return method(tab, *arguments)

        return await run_in_threadpool(locked)


def make_app(table: OwnTable | None = None, reading: ReadOptions | None = None) -> Starlette:
    """The application. Every tab starts with `table`, and `reading` applies to uploads."""
    mimetypes.add_type("text/javascript", ".js")  # The Windows registry may say text/plain.
    playground = Playground(table, reading or ReadOptions())
    actions = "start", "frame", "upload", "export", "model", "close"
    app = Starlette(
        routes=[
            *(
                Route(f"/api/{{tab}}/{a}", getattr(playground, a), methods=["POST"])
                for a in actions
            ),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
        ],
        middleware=[Middleware(LocalOnly)],
        exception_handlers={MoonletError: _refuse, ClientDisconnect: _refuse},
    )
    app.state.playground = playground
    return app


def listen(port: int) -> socket.socket:
    """A socket on which a browser may already wait. Port 0 is any free one."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise MoonletError(
            f"Cannot listen on port {port}: it is in use or reserved. Choose another with --port."
        ) from error
    # asyncio sets this only on sockets that it makes. Without it, each frame waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def make_server(app: Starlette) -> uvicorn.Server:
    """Call its `run([listener])` to serve until Ctrl-C."""
    config = uvicorn.Config(
        app, log_level="warning", ws="none", lifespan="off", proxy_headers=False
    )
    return uvicorn.Server(config)


async def _read(request: Request, limit: int) -> bytes:
    too_large = TooLargeError(f"That is more than {limit:,} bytes, the playground's limit.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > limit:
            raise too_large
    return bytes(body)


def _refuse(request: Request, error: Exception) -> Response:
    reply = {
        "error": error.text(PAGE) if isinstance(error, MoonletError) else str(error),
        "settings": error.names if isinstance(error, SettingError) else (),
    }
    return JSONResponse(reply, 413 if isinstance(error, TooLargeError) else 400)
