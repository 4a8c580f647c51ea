"""Serving a project on this computer's own address, to its own page alone."""

import secrets
import socket
import zlib
from dataclasses import dataclass

import uvicorn
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from softdhn.profiles.server.app import create_app
from softdhn.profiles.server.refitter import Refitter
from softdhn.utils.errors import InputError, warn

HOST = "127.0.0.1"
PORTS = range(20_000, 30_000)  # below those that systems hand out themselves
LARGEST_REQUEST = 1_000_000  # bytes
_RESPONSE_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Server(uvicorn.Server):
    """The server of one project. It listens once it is made, and answers once it is `run`.

    Attributes:
        address: What the user opens. It holds the token that every request must carry.
    """

    def __init__(self, refitter: Refitter, port: int | None = None) -> None:
        project_id = refitter.project.id
        token = secrets.token_urlsafe(24)
        self._socket = _usual_socket(project_id) if port is None else _socket_at(port)
        self.port = self._socket.getsockname()[1]
        # A browser sends no server what follows the "#".
        self.address = f"http://{HOST}:{self.port}/#token={token}"
        config = uvicorn.Config(
            Guard(create_app(refitter), self.port, token, project_id),
            log_level="error",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            h11_max_incomplete_event_size=LARGEST_REQUEST,  # for answers in cookies
        )
        super().__init__(config)

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        with self._socket:
            super().run([self._socket])


def _usual_socket(project_id: str) -> socket.socket:
    """A project keeps its port, so that a tab which was left open finds the server again."""
    port = PORTS[zlib.crc32(project_id.encode()) % len(PORTS)]
    try:
        return _socket_at(port)
    except InputError:
        warn(f"this project's usual port, {port}, is taken. Is `softdhn label` running already?")
        return _socket_at(0)


def _socket_at(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise InputError(f"port {port} is not free; choose another with --port") from error


@dataclass
class Guard:
    """Refuses a request by its headers, before its body is read.

    Any web page that the user has open can send requests to this server.
    """

    app: ASGIApp
    port: int
    token: str
    project_id: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        app = self.app
        if refusal := self._refusal(scope["path"], Headers(scope=scope)):
            status, detail = refusal
            app = JSONResponse({"detail": detail}, status)
        await app(scope, receive, send_with_headers)

    def _refusal(self, path: str, headers: Headers) -> tuple[int, str] | None:
        # Another site can point its own name at this address, and its requests then carry that.
        host = headers.get("host", "")
        if host not in (f"{HOST}:{self.port}", f"localhost:{self.port}"):
            return 403, f"This server answers only at {HOST}:{self.port}."
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "This server answers only its own page."
        if path == "/":  # the page holds no data
            return None
        if headers.get("softdhn-project", "") not in ("", self.project_id):
            return 409, "This address now serves another project."
        given = headers.get("authorization", "")
        if not secrets.compare_digest(given.encode(), f"Bearer {self.token}".encode()):
            return 401, "Open the address that “softdhn label” printed when it last started."
        if "transfer-encoding" in headers:
            return 411, "A request must state its length."
        if int(headers.get("content-length", 0)) > LARGEST_REQUEST:
            return 413, f"a request may hold at most {LARGEST_REQUEST:,} bytes"
        return None
