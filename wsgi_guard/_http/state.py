# cython: binding=True
"""What an app may know of its request: `current(request)`, or `environ["wsgi_guard"]`."""

from typing import Any

from wsgi_guard._config.arguments import Duration
from wsgi_guard._http.context import RequestContext
from wsgi_guard._limits.hit import Hit
from wsgi_guard._limits.host_limiter import ASKED
from wsgi_guard._limits.usage import seconds


class RequestState:
    """One request's client and figures. Get it from `current(request)`.

    The figures are those of the tightest rule, or None where no rule applied.
    """

    __slots__ = ("_context", "_peer")

    _context: RequestContext | None  # None where no Guard is in front
    _peer: str

    @property
    def client(self) -> str:
        """The client's address."""
        return self._peer if self._context is None else self._context.address.client

    @property
    def limit(self) -> int | None:
        """The whole allowance."""
        hit = self._tightest()
        return None if hit is None else hit.algorithm.limit

    @property
    def remaining(self) -> int | None:
        """What is left of the allowance."""
        hit = self._tightest()
        return None if hit is None else hit.left()

    @property
    def used(self) -> int | None:
        """What has been used of the allowance."""
        hit = self._tightest()
        return None if hit is None else hit.algorithm.limit - hit.left()

    @property
    def reset(self) -> int | None:
        """Seconds until the allowance is whole again."""
        hit = self._tightest()
        return None if hit is None else seconds(hit.whole_at() - hit.at)

    def refund(self) -> None:
        """Give this request's charge back to the rules that have `refund_on`."""
        for context in self._contexts():
            context.limiter.refund(context, ASKED)

    def settle(self, rule_name: str, cost: float) -> None:
        """Replace what a rule charged in advance with the request's true cost.

        A cost past the allowance is debt, which the key's next request waits for. It may be called
        while the response streams. If the rule did not apply to the request, it does nothing.

        :param rule_name: The rule's `name`. One that no rule has raises `ConfigError`.
        :param cost: The true cost, higher or lower.
        """
        for context in self._contexts():
            context.enforcer.settle(context, rule_name.strip(), cost)

    def grant_pass(
        self, duration: Duration, *, key: str | int | bytes | None = None, limit: str = "600/minute"
    ) -> None:
        """Spare this browser the proof of work. It does nothing unless the Guard has `passes`.

        :param duration: How long the pass lasts, such as "30 days".
        :param key: An account. All passes that are granted with one key share one rate.
        :param limit: The rate that the pass and its copies share.
        """
        for context in self._contexts():
            if context.enforcer.gate is not None:
                context.enforcer.gate.grant_pass(context, duration, key, limit)

    def _contexts(self) -> list[RequestContext]:
        """Return the context of each Guard that the request came through, innermost first."""
        contexts, context = [], self._context
        while context is not None:
            contexts.append(context)
            context = context.outer
        return contexts

    def _tightest(self) -> Hit | None:
        return None if self._context is None else self._context.tightest()

    def __repr__(self) -> str:
        return f"<wsgi_guard client={self.client!r} remaining={self.remaining}>"


def attach_state(environ: Any, context: RequestContext) -> None:
    """Put a request's state in its environ, linked to that of any Guard further out."""
    if "wsgi_guard" in environ:
        outer = context_of(environ)
        if outer is not None and not outer.answered:  # or else the environ is being used again
            context.outer = outer
    environ["wsgi_guard"] = state = RequestState.__new__(RequestState)
    state._context = context


def context_of(environ: Any) -> RequestContext | None:
    """Return the context of the innermost Guard that a request has come through."""
    state: RequestState | None = environ.get("wsgi_guard")
    return None if state is None else state._context


def current(request: object) -> RequestState:
    """Return the state of a request.

    Where no Guard is in front, as under Django's test client, the state is inert: its figures
    are None and its methods do nothing.

    :param request: A Flask, Django or werkzeug request, or a WSGI environ.
    """
    environ: Any = getattr(request, "META", None)
    if environ is None:
        environ = getattr(request, "environ", request)
    if not hasattr(environ, "get"):
        raise TypeError(f"current() takes a request or an environ, not {type(request).__name__}")
    state: RequestState | None = environ.get("wsgi_guard")
    if state is None:
        state = RequestState()
        state._context, state._peer = None, environ.get("REMOTE_ADDR") or ""
    return state
