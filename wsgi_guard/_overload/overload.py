# cython: infer_types=True
"""`Guard(overload=True)`: tells the shedder what HTTP shows of a request, and answers for it."""

import sys
import time
from typing import Any

from wsgi_guard._address.address import ClientAddress
from wsgi_guard._address.proxies import is_near
from wsgi_guard._address.ranges import Ranges, read_span
from wsgi_guard._address.well_known_ranges import CLOUDFLARE, LOOPBACK
from wsgi_guard._config.compiled import COMPILED
from wsgi_guard._http.context import RequestContext
from wsgi_guard._http.environ import has_body, is_asset, whole_path
from wsgi_guard._http.kinds import kind_of
from wsgi_guard._http.refusals import Response
from wsgi_guard._http.traffic import Traffic
from wsgi_guard._http.waiting_page import shed_response
from wsgi_guard._overload import redirects
from wsgi_guard._overload.cores import count_cores
from wsgi_guard._overload.request import GRANTED, KNOWN, SOLVED, UNKNOWN, Request
from wsgi_guard._overload.shedder import HOLD, SHED, Shedder
from wsgi_guard._overload.socket_queue import SocketQueue
from wsgi_guard._overload.tickets import Tickets
from wsgi_guard._overload.waits import header_wait, socket_wait
from wsgi_guard._store.in_flight import open_in_flight
from wsgi_guard._store.table import Table
from wsgi_guard.pages import Pages

_COMPILED = COMPILED
_SHED, _HOLD = SHED, HOLD
_GRANTED, _KNOWN, _SOLVED, _UNKNOWN = GRANTED, KNOWN, SOLVED, UNKNOWN
_CLOUDFLARE, _LOOPBACK = CLOUDFLARE, LOOPBACK
_LOCALHOST = Ranges([read_span("", "127.0.0.1"), read_span("", "::1")])
_SERVER_KEYS = ("SERVER_SOFTWARE", "gunicorn.socket", "uwsgi.version", "asgi.scope")
_HOLD_FOR = 0.02  # seconds at a time, so that one who is held soon takes a place that is free
_LONGEST_RETRY = 20  # seconds, so that a ticket outlives a lost retry or two
_SLOW_RETRY = 5  # seconds, for a client that is in no line, since each retry adds to its use


class Overload:
    """`gate` is the Guard's proof of work, if it has one."""

    def __init__(
        self, tolerated: int, table: Table, pages: Pages, gate: Any, request_start: bool
    ) -> None:
        self.table = table
        self.clock = table.clock
        self.salt = table.region.salt
        self.tolerated = tolerated
        self.pages = pages
        self.gate = gate
        self.request_start = request_start
        self.shedder = Shedder(table, open_in_flight(table), tolerated, count_cores())
        self.tickets = Tickets(table, None if gate is None else gate.work.secrets)
        self.traffic = Traffic(table)
        self.sockets: Any = SocketQueue()
        self.sleep: Any = None  # for tests; gevent may yet replace `time.sleep`
        self.has_server = False

    def __str__(self) -> str:
        return f"sheds requests once a wait of over {self.tolerated / 1e9:g} s does not go away"

    def check(
        self, environ: dict[str, Any], context: RequestContext, path: str, earlier: Response | None
    ) -> Response | None:
        """Return what to answer in place of the app. An `earlier` refusal stands."""
        if not (self.has_server or self.find_server(environ, context)):
            return earlier
        if earlier is not None or (self.gate is not None and self.gate.owns(path)):
            self.shedder.count_refused()
            return earlier
        if _COMPILED:
            self.shedder.clients.prefetch(context.key_id)
        method, query = environ.get("REQUEST_METHOD", ""), environ.get("QUERY_STRING", "")
        request = Visit.__new__(Visit) if _COMPILED else Visit()
        request.has_body = has_body(environ)
        request.kind = kind_of(method, path, query, request.has_body, self.salt)
        request.address = 0 if _may_be_proxy(context.address) else context.key_id
        request.rank = _UNKNOWN
        request.exempt = context.allowed or context.waived
        refusal = None
        if not self.shedder.arrive(request):
            refusal = self.decide(environ, context, request)
        if request.token:
            request.overload, request.environ, request.context = self, environ, context
            context.timed = True
            context.call_on_close(request)
        if method == "POST" and refusal is None:
            context.on_answer = redirects.Redirect(environ, context, self.shedder.invite)
        return refusal

    def find_server(self, environ: dict[str, Any], context: RequestContext) -> bool:
        """A test client is none: it sends one request after another, and has no queue."""
        self.has_server = self.request_start or not environ.keys().isdisjoint(_SERVER_KEYS)
        monkey = sys.modules.get("gevent.monkey")
        if monkey is not None and monkey.is_module_patched("socket"):
            self.shedder.load.greenlets = True
        self.shedder.dry_run = self.sockets.dry_run = context.limiter.dry_run
        return self.has_server

    def decide(
        self, environ: dict[str, Any], context: RequestContext, request: "Visit"
    ) -> Response | None:
        request.is_asset = not request.overloaded and is_asset(environ)
        if request.overloaded:
            self.identify(environ, context, request)
        wait = self.read_wait(environ, context, request)
        verdict = self.ask(request, wait)
        if verdict == _HOLD:
            verdict = self.hold(request, wait)
        context.wait = request.wait
        if request.changed:
            from wsgi_guard._overload.report import log_change

            log_change(self.table, self.shedder.delay.waiting(), self.shedder.dry_run)
        if verdict == _SHED:
            return self.shed(environ, context, request)
        # Another request may just have used up the proof, which then must not count twice.
        relies_on_pass = request.has_pass and request.rank != _KNOWN and not request.exempt
        if relies_on_pass and not self.gate.spend(environ, context):
            request.has_pass = False
            return self.shed(environ, context, request)
        return None

    def identify(self, environ: dict[str, Any], context: RequestContext, request: "Visit") -> None:
        """Find what the request holds: a pass, a proof, a ticket or an invitation."""
        cookies = environ.get("HTTP_COOKIE")
        if self.gate is not None and (cookies or "HTTP_X_POW" in environ):
            holder = self.gate.holder(environ, context)
            if holder is not None:
                request.rank = _GRANTED if holder.is_granted else _SOLVED
                request.holder, request.has_pass = holder.key_id, True
        if cookies and not request.has_pass:
            self.tickets.read(cookies, request, self.clock.wall())
        if self.shedder.has_invitations():
            path, query = whole_path(environ), environ.get("QUERY_STRING", "")
            request.invitation = redirects.invitation(context, path, query)

    def read_wait(self, environ: dict[str, Any], context: RequestContext, request: "Visit") -> int:
        connection = environ.get("gunicorn.socket")
        wait = -1 if connection is None else socket_wait(connection)
        # Some proxies stamp a request before they read its body, which a client can send slowly.
        if self.request_start and context.address.proxied and not request.has_body:
            stamp = environ.get("HTTP_X_REQUEST_START", "")
            wait = max(wait, header_wait(stamp, self.clock.wall()))
        return wait

    def ask(self, request: "Visit", wait: int) -> int:
        request.wait, request.tells_wait = wait, wait > 0
        if request.samples:
            self.shedder.in_flight.remove_dead()
        if self.shedder.wants_length(request):
            started = self.shedder.thread_time()
            backlog, accepted, own = self.sockets.count()
            self.shedder.note_length(backlog, accepted, own, self.shedder.thread_time() - started)
        elif request.samples and request.was_idle and not request.overloaded:
            self.sockets.restore_backlogs()
        return self.shedder.decide(request)

    def hold(self, request: "Visit", wait: int) -> int:
        verdict = _HOLD
        while verdict == _HOLD:
            self.shedder.hold(request, 1)
            try:
                (self.sleep or time.sleep)(_HOLD_FOR)
            finally:
                self.shedder.hold(request, -1)
            verdict = self.ask(request, wait)
        return verdict

    def shed(
        self, environ: dict[str, Any], context: RequestContext, request: "Visit"
    ) -> Response | None:
        cutoff, dry_run = self.shedder.cutoff, self.shedder.dry_run
        expected, retry_after = 0, _SLOW_RETRY
        if request.rank == _UNKNOWN:
            behind = cutoff.behind_head(request)
            expected = cutoff.expected_wait(behind)
            retry_after = min(max(behind // 2, 1), _LONGEST_RETRY)
        cookie = ""
        if not (dry_run or request.has_pass):
            cookie = self.tickets.cookie(environ, request, self.clock.wall())
        gate = self.gate if request.rank == _UNKNOWN or "HTTP_X_POW" in environ else None
        refusal = shed_response(environ, context, self.pages, gate, retry_after, expected, cookie)
        if dry_run and context.enforcer.waives(environ, context, refusal):
            return None
        context.shed = True
        return refusal


class Visit(Request):
    """A request that is in flight. It is called when its response is closed."""

    overload: Overload
    environ: dict[str, Any]
    context: RequestContext

    def __call__(self) -> None:
        spent = self.overload.shedder.finish(self, not self.context.refused)
        self.overload.traffic.note(self.environ, self.context, spent)


def _may_be_proxy(client: ClientAddress) -> bool:
    """Could the address be that of a proxy that is not trusted, and so stand for everyone?"""
    if not is_near(client):
        return not client.found and client.has_header and _CLOUDFLARE.holds(client)
    # No proxy sends from the other loopback addresses, but load tests do.
    is_load_test = _LOOPBACK.holds(client) and not _LOCALHOST.holds(client)
    return client.has_header or client.proxied or not is_load_test
