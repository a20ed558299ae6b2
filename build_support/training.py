"""Ordinary traffic, from which the compiler learns which code runs. It leaves no file behind.

Code that this misses is compiled for size. The build has only the standard library, so nothing
here may need werkzeug or Redis. Code is laid out in the order in which it first runs, so the
commonest setups come first.
"""

import logging
from typing import Any

from wsgi_guard import Guard, Limiter, ProofOfWork, Rule, keys, match
from wsgi_guard._cli.sample_requests import make_environ
from wsgi_guard._decorators.view_rule import ViewRule, open_context
from wsgi_guard._limits.host_limiter import HostLimiter
from wsgi_guard._limits.outbox import Outbox
from wsgi_guard._pow.solver import solve
from wsgi_guard._redis.batch import Batch
from wsgi_guard._redis.merge import Merger
from wsgi_guard._store import process

CLIENTS = 500
PROXY = "10.0.0.1"
ALGORITHMS: Any = ("fixed", "sliding", "calendar")

view_rule = ViewRule(Rule("100/minute"), "view", dict)


def app(environ: dict[str, Any], start_response: Any) -> list[bytes]:
    if environ["PATH_INFO"] == "/view":
        context = open_context(environ)
        assert context is not None
        view_rule.check(context, environ, None)
    is_style = environ["PATH_INFO"].endswith(".css")
    start_response("200 OK", [("Content-Type", "text/css" if is_style else "text/html")])
    return [b""]


def send(guard: Guard, client: int, path: str, method: str = "GET", **more: str) -> dict[str, str]:
    """Return the answer's headers. A fifth of the clients use IPv6, and half a proxy."""
    address = f"9.9.{client >> 8}.{client & 255}" if client % 5 else f"2001:db8:{client + 1:x}::1"
    environ = make_environ(method, path, address) | {"RAW_URI": path, **more}
    if client % 2:
        environ |= {"REMOTE_ADDR": PROXY, "HTTP_X_FORWARDED_FOR": address}
    headers: dict[str, str] = {}
    body = guard(environ, lambda status, given: headers.update(given))
    if hasattr(body, "close"):
        body.close()
    return headers


def flush(limiter: HostLimiter, outbox: Outbox) -> None:
    """Write the outbox as for Redis, and merge the answer that Redis would give."""
    merger = Merger(limiter, outbox, 1)
    for records in outbox.take():
        batch = Batch("wsgi_guard:2:{~}:", 1, 0)
        for key_id, record in records.items():
            batch.add(key_id, record)
            batch.is_full()
            limit = f"{record.algorithm.tag} {record.algorithm.burst} {record.algorithm.interval}"
            merger.merge(f"= {key_id} {limit} 1 0 0 * {record.reset_at // 1000}", 1, 0)


def one_limit(shared: bool) -> None:
    # What remains falls past 1,024, from headers that are formatted to those made in advance.
    guard = Guard(app, "1050/hour", trusted_proxies=PROXY)
    outbox = guard.limiter.outbox = Outbox(guard.limiter.table) if shared else None
    guard.limiter.strict_check = object() if shared else None  # no rule is strict, so none calls it
    for turn in range(100):
        for client in range(CLIENTS):
            send(guard, client, "/" if client % 7 else "/view")
        if outbox is not None and (turn < 30 or turn % 4 == 0):
            flush(guard.limiter, outbox)


def many_rules() -> None:
    rules = [Rule("30/minute", path=f"/{name}/*", algorithm=name) for name in ALGORITHMS]
    rules.append(Rule("5000/hour", path="/api/<item>", key=keys.header("X-Key")))
    rules.append(Rule("1/hour", path="/login", methods="POST", key=keys.cookie("user")))
    guard = Guard(app, "500/hour", rules=rules, trusted_proxies=PROXY, deny="8.0.0.0/8")
    for client in [*range(CLIENTS)] * 8:
        for name in (*ALGORITHMS, "api"):
            send(guard, client, f"/{name}/1", HTTP_X_KEY=f"key {client}")
        send(guard, client, "/login", "POST", HTTP_COOKIE=f"theme=dark; user={client}")


def other_features() -> None:
    rules = [Rule(concurrent=2, path="/export"), Rule("30/minute", cost="seconds", path="/export")]
    deny = [match.user_agent("scraper")]
    guard = Guard(app, "500/hour", rules=rules, trusted_proxies=PROXY, deny=deny)
    guard.ban("7.0.0.0/24")
    guard.ban(agent="harvester")
    texts = Limiter("10/hour", name="texts")
    for client in [*range(CLIENTS)] * 12:
        send(guard, client, "/export", HTTP_USER_AGENT="Mozilla/5.0")
        send(guard, client, f"/static/{client}.css", HTTP_USER_AGENT="Mozilla/5.0")
        texts.hit(f"+1555{client:07}")


def calm_host() -> None:
    """`overload=True` alone, whose worker is idle before two requests in three."""
    now = 1_900_000_000 * 10**9
    guard = Guard(app, overload=True, trusted_proxies=PROXY, clock=lambda: now)
    for turn in range(100):
        for client in range(CLIENTS):
            now += 1_500_000 if (turn + client) % 3 else 100_000
            send(guard, client, f"/items/{client}", SERVER_SOFTWARE="gunicorn")


def overload() -> None:
    """A queue that comes to stand, as a proxy would report it."""
    now = 1_900_000_000 * 10**9

    def slow_app(environ: dict[str, Any], start_response: Any) -> list[bytes]:
        nonlocal now
        now += 200_000_000 if environ["PATH_INFO"] == "/search" else 300_000
        return app(environ, start_response)

    guard = Guard(
        slow_app,
        "5000/hour",
        overload=True,
        trusted_proxies=PROXY,
        proxy_headers="request-start",
        clock=lambda: now,
    )
    for turn in range(40):
        for client in range(1, CLIENTS, 2):
            path, wait = (f"/items/{client}", 0) if turn < 30 else ("/search", 2)
            now += 100_000
            stamp, accept = f"t={now / 1e9 - wait:.3f}", "text/html" if turn % 2 else "*/*"
            send(guard, client, path, HTTP_X_REQUEST_START=stamp, HTTP_ACCEPT=accept)


def proofs() -> None:
    work = ProofOfWork("s" * 32, difficulty=8, passes="500/hour", crawlers={})
    guard, shop = (
        Guard(app, proof_of_work=work, trusted_proxies=PROXY),
        f"{work.challenge_path}/pass",
    )
    for client in range(CLIENTS):
        challenge = send(guard, client, "/")["X-PoW-Challenge"]
        send(guard, client, "/", HTTP_X_POW=solve(challenge, "GET", "/"))
        sold = send(guard, client, shop, "POST", HTTP_X_POW=solve(challenge, "POST", shop))
        for _ in range(4):
            send(guard, client, "/", HTTP_COOKIE=sold["Set-Cookie"].partition(";")[0])


if __name__ == "__main__":
    process.isolated = True
    logging.disable()
    one_limit(shared=False)
    calm_host()
    one_limit(shared=True)
    many_rules()
    other_features()
    overload()
    proofs()
