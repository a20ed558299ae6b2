# cython: binding=True
"""`Guard`: the middleware, and the order of its checks."""

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from wsgi_guard._address.proxies import Proxies
from wsgi_guard._config.arguments import Duration, Rates, RedisSetting, known_arguments
from wsgi_guard._config.compiled import COMPILED
from wsgi_guard._config.errors import ConfigError
from wsgi_guard._config.values import as_list, parse_bool, parse_int
from wsgi_guard._http.context import RequestContext, closing, plain_dict
from wsgi_guard._http.environ import has_body
from wsgi_guard._http.rate_headers import RateHeaders
from wsgi_guard._http.refusals import DENIED, PREFLIGHT, Refusal
from wsgi_guard._http.request_body import discard_body
from wsgi_guard._http.responder import Responder
from wsgi_guard._http.state import attach_state
from wsgi_guard._http.traffic import Traffic
from wsgi_guard._http.wrapped_app import app_label, check_wsgi, read_name
from wsgi_guard._limits.host_limiter import HostLimiter
from wsgi_guard._limits.usage import Usage
from wsgi_guard._match.access import Access
from wsgi_guard._match.match_settings import AddressList, Requests
from wsgi_guard._overload.settings import read_overload
from wsgi_guard._rules.enforcer import Enforcer
from wsgi_guard._rules.preflight import pass_preflight
from wsgi_guard._rules.rule import Rule
from wsgi_guard._rules.rule_set import RuleSet
from wsgi_guard._startup.django_backend import load_login_limits
from wsgi_guard._store import layout, open_table, process
from wsgi_guard._store.table import DEFAULT_CAPACITY
from wsgi_guard.limiter import open_limiter
from wsgi_guard.pages import Pages, read_pages

if TYPE_CHECKING:  # these are imported only for a Guard that uses them
    from wsgi_guard._overload.overload import Overload
    from wsgi_guard._pow.gate import Gate
    from wsgi_guard._pow.settings import ProofOfWork
    from wsgi_guard._redis.sync import RedisSync
    from wsgi_guard._rules.operations import Ban

Application = Callable[[Any, Any], Iterable[bytes]]

_COMPILED = COMPILED


class BaseGuard:
    """The part of `Guard` that requests run. It is compiled to a C type, and `Guard` is not."""

    app: Application
    limiter: HostLimiter
    sync: "RedisSync | None"
    proxies: Proxies
    access: Access
    rule_set: RuleSet
    overload: "Overload | None"
    gate: "Gate | None"
    pages: Pages
    enforcer: Enforcer
    responder: Responder
    traffic: Traffic
    serving: bool

    def __call__(self, environ: Any, start_response: Callable[..., Any]) -> Iterable[bytes]:
        env = plain_dict(environ)
        if self.gate is not None:
            self.gate.reroute(env)
        context = self.identify(env, start_response)
        path = env.get("PATH_INFO", "")
        try:
            response = None if self.access.admits(env, context, path) else DENIED
            if response is None and context.counted:  # the operator's bans, then the rules
                response = self.rule_set.check(env, context, path)
            if self.overload is not None:
                response = self.overload.check(env, context, path, response)
            if response is None and self.gate is not None:
                response = self.gate.check(env, context, path)

            if response is None:
                body = self.app(env, context.start_response)
            elif response is PREFLIGHT:
                body = pass_preflight(self.app, env, context.start_response)
            else:
                body = self.responder.send(env, context, response)
        except BaseException:
            context.close()
            raise
        finally:
            if not context.timed:
                self.traffic.note(env, context, 0)
        if context.refused and has_body(env):
            discard_body(env)
        return body if context.on_close is None else closing(body, env, context)

    def identify(
        self, environ: dict[str, Any], start_response: Callable[..., Any]
    ) -> RequestContext:
        """Find the client, and give the request its state."""
        if not self.serving:
            self.begin(environ)
        context = self.enforcer.new_context(start_response)
        self.proxies.identify(environ, context.address)
        context.key_id = context.address.key_id
        if _COMPILED:
            self.rule_set.prefetch(context.key_id)
        attach_state(environ, context)
        context.cross_origin = "HTTP_ORIGIN" in environ
        return context

    def after_fork(self) -> None:
        self.serving = False

    def begin(self, environ: dict[str, Any]) -> None:
        """Do what has to wait for this process's first request."""
        self.access.open_to_all = process.disabled
        self.serving = not process.disabled  # so that the next request looks again
        if self.sync is not None:
            self.sync.start()
        open_table.warn_if_unshared(self.limiter.table, environ)


class Guard(BaseGuard):
    """Wrap a WSGI app, and refuse what is over a limit or lacks a proof before it gets there.

    The peer is taken for the client unless it is in `trusted_proxies`. A wrong setting raises
    `ConfigError`. Wherever a list is taken, so is one string with commas.

    :param app: The WSGI application.
    :param limit: A rate for each address, such as "120/minute", or a function of the request that
        returns one. Static files and CORS preflights do not use it up.
    :param overload: True to turn requests away while a queue stands, or the wait to tolerate.
    :param dry_run: Refuse nothing, and report what would have been refused. Only the operator's
        bans and challenges still act.
    :param rules: Further limits. A request must pass every rule that it meets.
    :param proof_of_work: Where clients must solve a puzzle, and on what terms.
    :param trusted_proxies: The addresses and ranges of your proxies.
    :param client_header: The header in which a trusted proxy names the client, if it is not
        X-Forwarded-For.
    :param proxy_headers: Which of proto, host, port, prefix and request-start to believe from a
        trusted proxy.
    :param allow: Requests that skip every check.
    :param deny: Requests that get 403. It wins over `allow`.
    :param redis: A URL, a redis-py client or a function that makes one, to share the counts
        between hosts.
    :param name: Guards with one name share their counts, which then outlive a restart.
    :param ipv6_prefix: How many leading bits of an IPv6 address make one client. By default a /64
        does, and its /56 and /48 have larger allowances of their own.
    :param local_paths: Paths on which local health checks skip every check.
    :param cors_origins: The origins whose pages may read refusals, with credentials. By default
        any origin may, without them.
    :param on_refuse: A function of the request and a `Refusal` that returns your own response, or
        None for the guard's.
    :param pages: The words and look of the pages that people see.
    :param ietf_headers: Also send RateLimit and RateLimit-Policy.
    :param reset_header: Also send X-RateLimit-Reset.
    :param capacity: How many counts the host's table holds.
    :param clock: A function that returns Unix nanoseconds, for tests.
    """

    @known_arguments
    def __init__(
        self,
        app: Application,
        limit: Rates | Callable[[Any], Rates | None] | None = None,
        *,
        overload: bool | Duration = False,
        dry_run: bool = False,
        rules: Iterable[Rule] = (),
        proof_of_work: "ProofOfWork | None" = None,
        trusted_proxies: AddressList | None = None,
        client_header: str | None = None,
        proxy_headers: str | Iterable[str] = (),
        allow: Requests = (),
        deny: Requests = (),
        redis: RedisSetting | None = None,
        name: str | None = None,
        ipv6_prefix: int | None = None,
        local_paths: Requests = ("/healthz",),
        cors_origins: str | Iterable[str] | None = None,
        on_refuse: Callable[[Any, Refusal], Any] | None = None,
        pages: Pages | None = None,
        ietf_headers: bool = False,
        reset_header: bool = False,
        capacity: int = DEFAULT_CAPACITY,
        clock: Callable[[], int] | None = None,
    ) -> None:
        check_wsgi(app)
        load_login_limits()
        self.app = app
        self.name = read_name("name", name)
        self.given = {"redis": redis}  # for `wsgi-guard check`
        self.serving = False
        capacity = parse_int("capacity", capacity, 1, 10**9)
        table = open_table.find_table(self.name, app_label(app), capacity, clock)
        self.limiter, self.sync = open_limiter(table, redis, self.name)
        self.limiter.ipv6_networks = ipv6_prefix is None
        self.limiter.dry_run = self.dry_run = parse_bool("dry_run", dry_run)

        prefix = 64 if ipv6_prefix is None else ipv6_prefix
        self.proxies = Proxies(trusted_proxies, proxy_headers, prefix, table.once, client_header)
        self.access = Access(self.limiter, allow, deny, local_paths)
        self.pages = read_pages(pages)
        self.gate = None
        if proof_of_work is not None:
            from wsgi_guard._pow.gate import Gate

            self.gate = Gate(proof_of_work, self.limiter, self.pages, app)
        self.overload = None
        if tolerated := read_overload("overload", overload):
            from wsgi_guard._overload.overload import Overload

            believed = self.proxies.believes_request_start
            self.overload = Overload(tolerated, table, self.pages, self.gate, believed)
        rate_headers = RateHeaders(
            self.limiter,
            parse_bool("ietf_headers", ietf_headers),
            parse_bool("reset_header", reset_header),
        )
        self.traffic = Traffic(table)
        self.responder = Responder(cors_origins, on_refuse)
        self.enforcer = Enforcer(self.limiter, rate_headers, self.responder, self.pages)
        self.enforcer.proxies, self.enforcer.gate = self.proxies, self.gate
        self.rule_set = RuleSet(limit, as_list(rules), self.enforcer)

        # The command has only the table to go by.
        table.fields.set(layout.IPV6_PREFIX, self.proxies.prefix)
        table.fields.set(layout.HAS_GATE, self.gate is not None)
        table.fields.set(layout.DRY_RUN, self.dry_run)
        self.enforcer.ban_checks.note_proxies(self.proxies.trusted.spans())
        process.guards.add(self)
        process.notify_of_forks(self)

    @classmethod
    def from_env(cls, app: Application, **overrides: Any) -> "Guard":
        """Build a Guard from the environment's variables.

        :param app: The WSGI application.
        :param overrides: Arguments of `Guard`, which win over their variables.
        """
        from wsgi_guard._startup.from_env import read_arguments

        return cls(app, **read_arguments(os.environ, overrides))

    def reset(self, client: object = None, *, key: object = None, agent: str | None = None) -> None:
        """Lift a client's ban and challenge and make its allowances whole, on every host.

        :param client: An address, a range, or a client as `wsgi-guard top` shows it.
        :param key: In place of `client`, the value of a rule's key.
        :param agent: In place of `client`, the text that was banned or challenged.
        """
        from wsgi_guard._address.client_names import read_target
        from wsgi_guard._rules import operations

        operations.reset(self.limiter, read_target(self.limiter.table, client, key, agent))
        self._log_commands()

    def ban(
        self,
        client: object = None,
        duration: Duration = "1 hour",
        *,
        key: object = None,
        agent: str | None = None,
        reason: str = "",
    ) -> None:
        """Refuse a client for a time, on every host. A ban that would shut out everyone raises.

        :param client: An address, a range, or a client as `wsgi-guard top` shows it.
        :param duration: Text such as "2 days", a number of seconds or a timedelta.
        :param key: In place of `client`, the value of a rule's key.
        :param agent: In place of `client`, any text in the User-Agent, in any letter case.
        :param reason: A few words for the log and for `bans`.
        """
        from wsgi_guard._address.client_names import read_target
        from wsgi_guard._rules import operations

        target = read_target(self.limiter.table, client, key, agent)
        operations.ban(self.limiter, target, duration, reason)
        self._log_commands()

    def bans(self) -> "list[Ban]":
        """Return the operator's bans and challenges that are in force, the soonest to end first."""
        from wsgi_guard._rules import operations

        return operations.in_force(self.limiter)

    def usage(
        self,
        rule_name: str,
        client: object = None,
        *,
        key: object = None,
        limit: Rates | None = None,
    ) -> Usage | None:
        """Return where an address or a key stands with a rule, and charge nothing.

        :param rule_name: The `name` of a rule of this Guard, or of a decorator.
        :param client: An address, or "global".
        :param key: In place of `client`, the value of the rule's key.
        :param limit: Where a function picks the rule's rate, the one to go by. By default it is
            that of the key's latest request, and the result is None if there was none lately.
        """
        from wsgi_guard._rules import operations

        return operations.usage(self.rule_set, rule_name, client, key, limit)

    def challenge_all(
        self,
        duration: Duration | None,
        client: object = None,
        *,
        agent: str | None = None,
        reason: str = "",
    ) -> None:
        """Ask for proof of work on every path and every host, for a time.

        :param duration: Text such as "1 hour", a number of seconds or a timedelta. None ends it.
        :param client: The address or range to ask. By default everyone is asked.
        :param agent: In place of `client`, any text in the User-Agent, in any letter case.
        :param reason: A few words for the log and for `bans`.
        """
        from wsgi_guard._address.client_names import read_target
        from wsgi_guard._rules import operations

        if self.gate is None:
            raise ConfigError(
                "challenge_all needs a Guard with ProofOfWork(secret, path=None, passes=...)"
            )
        client = "global" if client is None and agent is None else client
        target = read_target(self.limiter.table, client, None, agent)
        if duration is None:
            operations.lift(self.limiter, "challenge", target)
        else:
            operations.challenge(self.limiter, target, duration, reason)
        self._log_commands()

    def _log_commands(self) -> None:
        """A script that shares a server's table leaves the log to that server."""
        if self.serving or self.limiter.table.region.path is None:
            self.enforcer.ban_checks.write_log()
