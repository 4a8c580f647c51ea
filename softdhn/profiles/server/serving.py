"""A project served on this computer's own address."""

import secrets
import socket
import zlib

import uvicorn

from softdhn.profiles.server.app import application
from softdhn.profiles.server.follower import Follower
from softdhn.profiles.server.guard import HOST, LARGEST_REQUEST, Guard
from softdhn.utils.errors import InputError, warn

PORTS = range(20_000, 30_000)  # below those that systems hand out themselves


class Server(uvicorn.Server):
    """It listens once it is made, and answers once it is `run`."""

    def __init__(self, follower: Follower, port: int | None = None) -> None:
        key, token = follower.project.id, secrets.token_urlsafe(24)
        self._socket = _usual_socket(key) if port is None else _socket_at(port)
        self.port = self._socket.getsockname()[1]
        # A browser sends no server what follows the "#".
        self.address = f"http://{HOST}:{self.port}/#token={token}"
        guarded = Guard(application(follower), self.port, token, key)
        quiet = {"log_level": "error", "access_log": False}
        plain = {"lifespan": "off", "ws": "none", "proxy_headers": False}
        roomy = {"h11_max_incomplete_event_size": LARGEST_REQUEST}  # for answers in cookies
        config = uvicorn.Config(guarded, **quiet, **plain, **roomy)  # type: ignore[arg-type]
        super().__init__(config)

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        with self._socket:
            super().run([self._socket])


def _usual_socket(key: str) -> socket.socket:
    """A project keeps its port, so that a tab which was left open finds the server again."""
    port = PORTS[zlib.crc32(key.encode()) % len(PORTS)]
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
