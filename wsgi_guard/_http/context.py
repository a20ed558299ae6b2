"""What a Guard knows of one request, and how it sees the response begin and end."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from wsgi_guard._address.address import ClientAddress
from wsgi_guard._http.rate_headers import RateHeaders, is_reported, is_tighter
from wsgi_guard._limits.hit import Decision, Hit
from wsgi_guard._limits.host_limiter import REFUSED_LATER, HostLimiter

Headers = list[tuple[str, str]]

_REPEATABLE = {"vary", "set-cookie", "access-control-expose-headers"}


class RequestContext(Decision):
    """It holds no environ: the environ holds it, and a circle would wait for the collector."""

    __slots__ = """address allowed answered cookie_scope counted cross_origin enforcer extra_headers
        headers_added limiter local on_answer on_close outer proven rate_headers refusal
        refusal_headers refused replacement server_start_response shed timed
        wait""".split()  # noqa: SIM905

    address: ClientAddress
    counted: bool  # rules apply to it
    enforcer: Any
    limiter: HostLimiter
    rate_headers: RateHeaders
    server_start_response: Callable[..., Any]

    def __init__(self) -> None:
        """Set nothing here but None, False and 0: see `Enforcer.new_context`."""
        Decision.__init__(self)
        self.outer: RequestContext | None = None  # that of the Guard around this one
        self.cross_origin = False
        self.allowed = False  # it skips everything
        self.local = False  # it is a local health check, which skips everything too
        self.refused = False  # so its status is ours, and earns no refund
        self.shed = False  # it is refused for the host's load, and so uses up no quota
        self.refusal: Any = None  # the Response that refuses it, or in a dry run would have
        self.timed = False  # `overload` notes it in the traffic, once its response has ended
        self.wait = 0  # how long it waited for a worker, where `overload` knows
        self.proven = False  # it came with a valid proof or pass
        self.answered = False  # its response has begun
        self.headers_added = False  # by a Guard inside this one
        self.extra_headers: Headers | None = None
        self.refusal_headers: Headers | None = None  # for a refusal that the app writes
        self.cookie_scope: object = None  # where the gate's cookies apply, if it gives passes
        # It settles a charge that depends on the answer, which may be a refusal.
        self.on_answer: Callable[[RequestContext, str, Headers], None] | None = None
        self.replacement: list[bytes] | None = None
        self.on_close: Callable[[], object] | None = None

    def add_header(self, name: str, value: str) -> None:
        """Send a header with whatever response goes out."""
        self.extra_headers = [*(self.extra_headers or ()), (name, value)]

    def call_on_close(self, function: Callable[[], object]) -> None:
        """Call `function` once, when the response has been closed or the app has raised."""
        earlier = self.on_close
        self.on_close = function if earlier is None else partial(_call_both, function, earlier)

    def replace_body(self, chunks: list[bytes]) -> None:
        """Send `chunks` in place of the app's body. Call it before the app has returned."""
        self.replacement = chunks
        self.call_on_close(_nothing)  # so that the body is wrapped

    def close(self) -> None:
        function = self.on_close
        if function is not None:
            self.on_close = None
            function()

    def hits_of(self, rule: object) -> list[Hit]:
        hits, hit = [], self.hits
        while hit is not None:
            if hit.rule is rule:
                hits.append(hit)
            hit = hit.next
        return hits

    def tightest(self) -> Hit | None:
        """Return the hit that refused the request, or else the one with the least remaining."""
        hit = self.refused_by
        if hit is not None:
            return hit if hit.shown() else None
        best = None if self.outer is None else self.outer.tightest()
        hit = self.hits
        while hit is not None:
            if is_reported(hit) and (best is None or is_tighter(hit, best)):
                best = hit
            hit = hit.next
        return best

    def refuse(self) -> None:
        """The request is refused after all. Only rules on all of an address's traffic count it."""
        self.refused = True
        self.limiter.refund(self, REFUSED_LATER)
        hit = self.hits if self.shed else None
        while hit is not None:
            self.limiter.settle_hit(hit, 0)
            hit = hit.next
        if self.outer is not None:
            self.outer.shed = self.shed
            self.outer.refuse()

    def start_response(self, status: str, headers: Any, exc_info: Any = None) -> Any:
        """Stand in for the server's."""
        if exc_info is None:
            return self.server_start_response(status, self.complete(status, headers))
        return self.server_start_response(status, self.complete(status, headers), exc_info)

    def complete(self, status: str, headers: Headers) -> Headers:
        """Refund by status, and return the headers with the rate headers added."""
        self.answered = True
        if self.refusal_headers is not None:
            headers = _with_refusal_headers(headers, self.refusal_headers)
        if not self.shed:
            self.settle_by_answer(status, headers)
        hit = None if self.headers_added or self.shed else self.tightest()
        if self.outer is not None:
            self.outer.headers_added = True
        if hit is not None:
            headers = self.rate_headers.added_to(headers, hit, self.hits, self.cross_origin)
        return headers if self.extra_headers is None else [*headers, *self.extra_headers]

    def settle_by_answer(self, status: str, headers: Headers) -> None:
        hit = self.hits
        while hit is not None and hit.rule.refund_on is None:
            hit = hit.next
        if hit is not None and not self.refused:
            self.limiter.refund(self, int(status[:3]))
        judge = self.on_answer
        if judge is not None:
            self.on_answer = None
            judge(self, status, headers)


class ClosingBody:
    """The app's body, whose `close` also closes the request's context."""

    __slots__ = ("body", "close_body", "context")

    body: Iterable[bytes]
    close_body: Callable[[], object] | None
    context: RequestContext

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.body)

    def close(self) -> None:
        try:
            if self.close_body is not None:
                self.close_body()
        finally:
            self.context.close()


def closing(body: Any, environ: dict[str, Any], context: RequestContext) -> Iterable[bytes]:
    """Return `body`, such that closing it closes `context`. Streaming and sendfile still work."""
    wrapper = ClosingBody.__new__(ClosingBody)
    wrapper.body = body
    wrapper.close_body = getattr(body, "close", None)
    wrapper.context = context
    if context.replacement is not None:
        wrapper.body = context.replacement
        return wrapper
    # A server uses sendfile only for its own wrapper, so that one stays and gets our `close`.
    if type(body) is environ.get("wsgi.file_wrapper") and hasattr(body, "__dict__"):
        wrapper.body = ()
        body.close = wrapper.close
        return body  # type: ignore[no-any-return]
    return wrapper


def _call_both(first: Callable[[], object], second: Callable[[], object]) -> None:
    try:
        first()
    finally:
        second()


def _nothing() -> None:
    pass


def _with_refusal_headers(theirs: Headers, ours: Headers) -> Headers:
    """Add our headers to a refusal that the app wrote. Ours win, except on who may read it."""
    if "access-control-allow-origin" in [name.lower() for name, _ in theirs]:
        ours = [header for header in ours if not header[0].startswith("Access-Control-Allow-")]
    replaced = {name.lower() for name, _ in ours} - _REPEATABLE
    kept = [pair for pair in theirs if pair[0].lower() not in replaced and pair not in ours]
    return kept + ours


def plain_dict(environ: Any) -> dict[str, Any]:
    """WSGI promises a dict and no subclass, and compiled code counts on it."""
    return environ if type(environ) is dict else dict(environ)
