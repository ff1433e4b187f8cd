"""The web server: static files, and a few POST requests that each act on one tab."""

import json
import mimetypes
import socket
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import replace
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
from moonlet.playground.settings import MAX_LAYERS, MAX_UNITS, PRESETS, Settings
from moonlet.playground.shapes import SHAPES
from moonlet.playground.tab import Tab
from moonlet.playground.table import OwnTable

HOST = "127.0.0.1"
MAX_UPLOAD_BYTES = 20_000_000
MAX_REQUEST_BYTES = 100_000
MAX_TABS = 64


class TooLargeError(MoonletError):
    """A request past its limit."""


class Playground:
    """The tabs, by the random name that each page gives itself. The idlest makes way for more."""

    def __init__(self, table: OwnTable | None, reading: ReadOptions) -> None:
        self.table = table
        # A sheet or a column that was named for the command's file means nothing in another.
        self.reading = replace(reading, sheet=None, categorical=()) if table else reading
        self.tabs: OrderedDict[str, Tab] = OrderedDict()

    async def start(self, request: Request) -> Response:
        shapes = []
        for name, shape in SHAPES.items():
            points, y = shape.make(**shape.arguments(240, 0.03, 0, Settings.classes))
            sample = {"points": points.round(2).tolist(), "y": y.round(2).tolist()}
            shapes.append({"name": name, "title": shape.title, "classes": shape.classes} | sample)
        return JSONResponse(
            {
                "defaults": Settings().texts(),
                "hasFile": self.table is not None,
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
        await self._call(request, Tab.upload, name, content, self.reading)
        return JSONResponse({})

    async def export(self, request: Request) -> Response:
        return JSONResponse(await self._call(request, Tab.export))

    async def model(self, request: Request) -> Response:
        return Response(await self._call(request, Tab.model), media_type="application/octet-stream")

    async def close(self, request: Request) -> Response:
        self.tabs.pop(request.path_params["tab"], None)
        return JSONResponse({})

    async def _call(self, request: Request, method: Callable[..., Any], *arguments: Any) -> Any:
        """Run a method of the request's tab on a thread, so that other tabs need not wait."""
        name = request.path_params["tab"]
        tab = self.tabs.setdefault(name, Tab(self.table))
        self.tabs.move_to_end(name)
        if len(self.tabs) > MAX_TABS:
            self.tabs.popitem(last=False)

        def locked() -> Any:
            with tab.lock:
                return method(tab, *arguments)

        return await run_in_threadpool(locked)


def make_app(table: OwnTable | None = None, reading: ReadOptions | None = None) -> Starlette:
    """The application. Every tab starts with `table`, and `reading` applies to uploads."""
    mimetypes.add_type("text/javascript", ".js")  # The Windows registry may say text/plain.
    playground = Playground(table, reading or ReadOptions())
    actions = "frame", "upload", "export", "model", "close"
    app = Starlette(
        routes=[
            Route("/api/start", playground.start, methods=["POST"]),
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
    return JSONResponse({"error": str(error)}, 413 if isinstance(error, TooLargeError) else 400)
