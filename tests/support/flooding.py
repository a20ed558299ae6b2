"""Clients that send requests at planned times, whether or not the earlier ones have been answered.

A plan is a list of scripts. A script is a generator that yields a Visit, and goes on once that has
its answer. `send` runs a plan against 127.0.0.1, from other loopback addresses, so that each client
has a real one. The simulated host runs the same plans.
"""

import heapq
import itertools
import math
import re
import selectors
import socket
import time
from dataclasses import dataclass, field

import h2.connection
import h2.events

_numbers = itertools.count(1 << 16)
_length = re.compile(rb"(?i)\r\ncontent-length: (\d+)\r\n")


def fresh_address():
    return socket.inet_ntoa((127 << 24 | next(_numbers)).to_bytes(4, "big"))


@dataclass
class Client:
    address: str = field(default_factory=fresh_address)
    cookies: dict | None = None  # None if it keeps none
    accept: str = "text/html"


@dataclass
class Visit:
    at: float  # seconds after the start
    target: str
    seconds: float = 0  # what the view takes, which the site reads from a header
    client: Client = field(default_factory=Client)
    method: str = "GET"
    status: int = 0  # 0 if no answer came
    latency: float = math.inf
    retry_after: int = 0
    page: bytes = b""  # only the simulated host keeps it

    @property
    def end(self):
        return self.at + self.latency

    def headers(self):
        headers = {"Host": "127.0.0.1", "Accept": self.client.accept, "X-Cost": f"{self.seconds}"}
        if self.client.cookies:
            headers["Cookie"] = "; ".join(map("=".join, self.client.cookies.items()))
        return headers

    def body(self):
        return b"a=1" if self.method == "POST" else b""

    def answer(self, status, headers, now):
        self.status, self.latency = status, now - self.at
        for name, value in headers:
            if name.lower() == "retry-after":
                self.retry_after = int(value)
            elif name.lower() == "set-cookie" and self.client.cookies is not None:
                self.client.cookies.update([value.partition(";")[0].strip().split("=", 1)])


def poisson(random, rate, start, end):
    while (start := start + random.expovariate(rate)) < end:
        yield start


def once(visit):
    yield visit


class Http1:
    """One visit's bytes on a connection of its own."""

    def __init__(self, visit):
        headers = visit.headers() | ({"Content-Length": len(visit.body())} if visit.body() else {})
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        head = f"{visit.method} {visit.target} HTTP/1.1\r\n{lines}\r\n"
        self.request, self.received = head.encode() + visit.body(), b""

    def read(self, data):
        """Return the status and the headers once the answer is whole. No `data` is its end."""
        self.received += data
        head, gap, body = self.received.partition(b"\r\n\r\n")
        length = _length.search(head + gap)
        if gap and (not data or (length and len(body) >= int(length[1]))):
            lines = head.decode("latin-1").split("\r\n")[1:]
            return int(head[9:12]), [line.split(":", 1) for line in lines]
        return None


class Http2:
    """Likewise in cleartext HTTP/2, for a visit with no body."""

    def __init__(self, visit):
        self.connection = h2.connection.H2Connection()
        self.connection.initiate_connection()
        first = {":method": visit.method, ":scheme": "http", ":authority": "127.0.0.1"}
        headers = first | {":path": visit.target} | visit.headers()
        self.connection.send_headers(1, list(headers.items()), end_stream=True)
        self.request = self.connection.data_to_send()

    def read(self, data):
        for event in self.connection.receive_data(data):
            if isinstance(event, h2.events.ResponseReceived):
                self.headers = [(name.decode(), value.decode()) for name, value in event.headers]
            elif isinstance(event, h2.events.StreamEnded):
                return int(self.headers[0][1]), self.headers
        return None


def send(port, scripts, until, protocol=Http1):
    """Run the scripts until they end, or for `until` seconds at most."""
    due, order, start = [], itertools.count(), time.monotonic()

    def resume(script):
        if visit := next(script, None):
            heapq.heappush(due, (visit.at, next(order), visit, script))

    for script in scripts:
        resume(script)
    start = time.monotonic()
    with selectors.DefaultSelector() as selector:
        while (now := time.monotonic() - start) < until and (due or selector.get_map()):
            for _ in range(20):  # and then read, even when behind
                if due and due[0][0] <= now:
                    visit, script = heapq.heappop(due)[2:]
                    _connect(selector, port, (visit, script, protocol(visit)))
            for key, _ in selector.select(max(min(due[0][0] if due else until, until) - now, 0)):
                if _advance(selector, key, start):
                    resume(key.data[1])
        for key in list(selector.get_map().values()):
            key.fileobj.close()


def _connect(selector, port, job):
    connection = socket.socket(type=socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
    connection.bind((job[0].client.address, 0))
    connection.connect_ex(("127.0.0.1", port))
    try:
        connection.send(job[2].request)
        selector.register(connection, selectors.EVENT_READ, job)
    except OSError:  # the server's backlog is full
        selector.register(connection, selectors.EVENT_WRITE, job)


def _advance(selector, key, start):
    """Return whether the visit is over."""
    connection, (visit, _, exchange) = key.fileobj, key.data
    try:
        if key.events == selectors.EVENT_WRITE:
            connection.send(exchange.request)
            selector.modify(connection, selectors.EVENT_READ, key.data)
            return False
        data = connection.recv(65536)
    except OSError:
        data = b""
    answer = exchange.read(data)
    if data and not answer:
        return False
    if answer:
        visit.answer(*answer, time.monotonic() - start)
    selector.unregister(connection)
    connection.close()
    return bool(answer)
