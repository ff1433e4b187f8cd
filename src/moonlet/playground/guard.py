"""Keeps other web sites out. Any page open in the user's browser can send requests to this port."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# A foreign name that resolves to 127.0.0.1 still shows in Host. The port is free, for tunnels.
_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # so that an upgrade never mixes old and new modules
}


class LocalOnly:
    """Refuse a request unless its Host is this machine and its Origin, if any, is this server.

    Browsers put an Origin on every POST, and only a POST reaches any data.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self.app
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            own = f"http://{(host := headers.get('host', ''))}"
            if not _LOCAL_HOST.fullmatch(host) or headers.get("origin", own) != own:
                refusal = "The playground answers only its own page, at 127.0.0.1 or localhost."
                app = JSONResponse({"error": refusal}, 403)
        await app(scope, receive, send_with_headers)
