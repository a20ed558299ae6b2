"""Applying hits to a request, for a Guard's rules and for those of views."""

from typing import Any

from wsgi_guard._address.address import ClientAddress
from wsgi_guard._address.proxies import Proxies
from wsgi_guard._config.compiled import COMPILED
from wsgi_guard._config.errors import ConfigError
from wsgi_guard._http.context import RequestContext
from wsgi_guard._http.rate_headers import RateHeaders
from wsgi_guard._http.refusal_log import log_refusal
from wsgi_guard._http.refusals import Response, over_limit
from wsgi_guard._http.responder import Responder
from wsgi_guard._limits import ban_fields
from wsgi_guard._limits.concurrency import Lease
from wsgi_guard._limits.hit import Hit
from wsgi_guard._limits.host_limiter import REFUSED_LATER, HostLimiter
from wsgi_guard._limits.units import to_units
from wsgi_guard._rules.ban_checks import BanChecks
from wsgi_guard._rules.rule import Rule
from wsgi_guard.pages import Pages

_CHECKS = ban_fields.CHECKS
_COMPILED = COMPILED


class Enforcer:
    """Each Guard has one, and decorators have one for requests that came through no Guard."""

    def __init__(
        self, limiter: HostLimiter, rate_headers: RateHeaders, responder: Responder, pages: Pages
    ) -> None:
        self.limiter = limiter
        self.rate_headers = rate_headers
        self.responder = responder
        self.pages = pages
        self.ban_checks = BanChecks(limiter)
        self.proxies: Proxies | None = None  # the Guard's
        self.gate: Any = None  # the Guard's proof of work, which lies in a layer above

    def new_context(self, server_start_response: Any) -> RequestContext:
        """Return a context whose `address` and `key_id` are yet to be filled in."""
        # Compiled, a new object's fields are None and False already, so `__init__` can be skipped.
        context = RequestContext.__new__(RequestContext) if _COMPILED else RequestContext()
        context.address = ClientAddress.__new__(ClientAddress)
        context.counted = True
        context.enforcer = self
        context.limiter = self.limiter
        context.rate_headers = self.rate_headers
        context.server_start_response = server_start_response
        return context

    def hit(
        self, environ: dict[str, Any], context: RequestContext, hits: Hit | None
    ) -> Response | None:
        """Count `hits`, or return the refusal. An operator's ban refuses even with no hits."""
        if self.limiter.fields.get(_CHECKS) and (ban := self.ban_checks.refusal(environ, context)):
            context.refused_by = ban
            return over_limit(environ, ban, self.pages)
        earlier = context.hits
        self.limiter.hit(context, hits)
        if context.refused_by is not None:
            refusal = over_limit(environ, context.refused_by, self.pages)
            by_operator = context.refused_by.algorithm is self.limiter.bans
            return refusal if by_operator or not self.waives(environ, context, refusal) else None
        hit = context.hits
        while hit is not earlier and hit is not None:
            if hit.rule.ends_on_close:
                self.end_on_close(context, hit)
            hit = hit.next
        hit = context.logged_hit
        if hit is not None:
            context.logged_hit = None
            log_refusal(environ, context, "would refuse", over_limit(environ, hit), hit)
        return None

    def waives(self, environ: dict[str, Any], context: RequestContext, refusal: Response) -> bool:
        """Return whether a dry run lets the request through.

        It is then logged and charged as if it had been refused, so that the reports hold. Ask
        this of every refusal but those that the operator has ordered.
        """
        if not self.limiter.dry_run:
            return False
        hit, context.refused_by = context.refused_by, None
        if not context.waived:
            context.waived, context.refusal = True, refusal
            if context.should_log:
                log_refusal(environ, context, "would refuse", refusal, hit)
            self.limiter.refund(context, REFUSED_LATER)
            if hit is not None:  # it is not charged, but the request's figures are those of it
                hit.next, context.hits = context.hits, hit
        context.should_log = False
        return True

    def settle(self, context: RequestContext, rule_name: str, cost: float) -> None:
        if self.limiter.settle(context, rule_name, cost):
            return
        rule = Rule.named(rule_name)  # a misspelt name raises, or estimates would stand
        if not rule.limit:
            raise ConfigError(
                f"{rule.called} only limits requests in flight, so it has no cost to settle"
            )

    def end_on_close(self, context: RequestContext, hit: Hit) -> None:
        if hit.algorithm.counts_seconds:
            if hit.admitted:
                context.call_on_close(_Stopwatch(self.limiter, hit))
        elif hit.held:
            context.call_on_close(Lease(self.limiter, hit))

    def hit_in_view(
        self, environ: dict[str, Any], context: RequestContext, hits: Hit
    ) -> Response | None:
        """The same, for a request that has reached the app, and so is past the gate."""
        context.challenged = False
        response = self.hit(environ, context, hits)
        if response is None and context.challenged and not context.proven and self.gate is not None:
            response = self.gate.demand(environ, context)
            if response is not None and self.waives(environ, context, response):
                return None
        return response


class _Stopwatch:
    """Called when a response ends, it charges a hit the time since its request was admitted."""

    def __init__(self, limiter: HostLimiter, hit: Hit) -> None:
        self.limiter = limiter
        self.hit = hit

    def __call__(self) -> None:
        elapsed = (self.limiter.clock.read() - self.hit.at) / 1e9
        self.limiter.settle_hit(self.hit, to_units(self.hit, elapsed))
