"""Who may ask the server for what. Any web page that the user has open can send it requests."""

import secrets
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"
LARGEST_REQUEST = 1_000_000  # bytes
_OF_EVERY_RESPONSE = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


@dataclass
class Guard:
    """Refuses a request by its headers, before its body is read."""

    app: ASGIApp
    port: int
    token: str
    project: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_OF_EVERY_RESPONSE)
            await send(message)

        app = self.app
        if refusal := self._refusal(scope["path"], Headers(scope=scope)):
            app = JSONResponse({"detail": refusal[1]}, refusal[0])
        await app(scope, receive, send_marked)

    def _refusal(self, path: str, headers: Headers) -> tuple[int, str] | None:
        # Another site can point its own name at this address, and its requests then carry that.
        host = headers.get("host", "")
        if host not in (f"{HOST}:{self.port}", f"localhost:{self.port}"):
            return 403, f"This server answers only at {HOST}:{self.port}."
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "This server answers only its own page."
        if path == "/":  # the page holds no data
            return None
        if headers.get("softdhn-project", "") not in ("", self.project):
            return 409, "This address now serves another project."
        given = headers.get("authorization", "")
        if not secrets.compare_digest(given.encode(), f"Bearer {self.token}".encode()):
            return 401, "Open the address that “softdhn label” printed when it last started."
        if "transfer-encoding" in headers:
            return 411, "A request must state its length."
        if int(headers.get("content-length", 0)) > LARGEST_REQUEST:
            return 413, f"a request may hold at most {LARGEST_REQUEST:,} bytes"
        return None
