"""Serves the demo's page on 127.0.0.1, and queues the orders that come back from it."""

import json
import math
from concurrent.futures import Future
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import SimpleQueue
from typing import Any, NamedTuple

from astar_planner.demo.robot import DATA

ACTIONS = ("goal", "box", "stop")
MAX_ORDER_BYTES = 1000
PORTS_TRIED = 100
FILES = {
    "/": ("page.html", "text/html; charset=utf-8"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}


class Order(NamedTuple):
    """What a user asked for, and where on the map. `reply` takes the words that they get back."""

    action: str
    x: float
    y: float
    yaw: float | None  # of a goal that was dragged
    reply: "Future[str]"


class WebServer(ThreadingHTTPServer):
    """`documents` maps a URL's path to its bytes and their type. Its owner replaces them freely."""

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.orders: SimpleQueue[Order] = SimpleQueue()
        self.documents = {
            path: ((DATA / name).read_bytes(), kind) for path, (name, kind) in FILES.items()
        }

    @classmethod
    def on_free_port(cls, first: int) -> "WebServer":
        for port in range(first, min(first + PORTS_TRIED, 65536)):
            try:
                return cls(port)
            except OSError as error:
                refusal = error
        raise OSError(f"no port is free from {first} on: {refusal}")

    def put_json(self, path: str, value: object) -> None:
        self.documents[path] = json.dumps(value).encode(), "application/json"

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A tab that closes in mid-answer is no news."""


class _Handler(BaseHTTPRequestHandler):
    server: WebServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        document = self.server.documents.get(self.path.partition("?")[0])
        if not self._is_local():
            self.send_error(HTTPStatus.FORBIDDEN)
        elif document is None:
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            self._send(*document)

    def do_POST(self) -> None:
        # A browser lets no other site send JSON here, so no other site can drive the robot.
        if not self._is_local() or self.headers.get_content_type() != "application/json":
            self.send_error(HTTPStatus.FORBIDDEN)
            return
        try:
            order = self._read_order()
        except (KeyError, TypeError, ValueError, OverflowError):
            self.send_error(HTTPStatus.BAD_REQUEST, "expected an action, x and y")
            return
        self.server.orders.put(order)
        self._send(order.reply.result().encode(), "text/plain; charset=utf-8")

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal is for the planner's news."""

    def _is_local(self) -> bool:
        return self.headers.get("Host", "").partition(":")[0] in ("127.0.0.1", "localhost")

    def _read_order(self) -> Order:
        length = int(self.headers["Content-Length"])
        if not 0 < length <= MAX_ORDER_BYTES:
            raise ValueError(length)
        given = json.loads(self.rfile.read(length))
        yaw = float(given["yaw"]) if "yaw" in given else None
        order = Order(given["action"], float(given["x"]), float(given["y"]), yaw, Future())
        if order.action not in ACTIONS or not math.isfinite(order.x + order.y + (yaw or 0)):
            raise ValueError(given)
        return order

    def _send(self, body: bytes, kind: str) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)
