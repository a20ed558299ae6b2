"""Tickets: signed cookies that keep a visitor's place in the line.

One is `1.<issued>.<renewed>.<holder>.<tag>`, where 1 is the format's version and the times are in
Unix milliseconds. The holder is the key id of the address that took it, so all the tickets of one
address count as one client, wherever they are used. Only the guard's own refusals set one.
"""

import re
from secrets import randbits
from typing import Any

from wsgi_guard._config.rates import MILLISECOND
from wsgi_guard._http.waiting_page import cookie_site
from wsgi_guard._overload.request import Request
from wsgi_guard._overload.shared import shared_fields
from wsgi_guard._pow.signer import Signer
from wsgi_guard._store.table import Table

_MILLISECOND = MILLISECOND
_LAPSES_AFTER = 60_000  # milliseconds unused
_KEPT_FOR = 3600  # seconds; behind an untrusted proxy it is all that shows who has been let in
_KEY_WORDS = 4


class Tickets:
    """Hosts that share no secret each sign with a key of their own, and name their cookie by it.

    So behind a balancer no host overwrites the ticket of another.
    """

    def __init__(self, table: Table, secrets: list[bytes] | None) -> None:
        self.signer = Signer(secrets or [_host_key(table)], b"ticket")
        suffix = "" if secrets else "_" + self.signer.sign("name").encode().hex()[:6]
        self.name = f"wsgi_guard_ticket{suffix}="
        pattern = self.name + r"(1\.(\d{1,15})\.(\d{1,15})\.(\d{1,20}))\.([\w-]{22})"
        self.find = re.compile(pattern, re.ASCII).search

    def read(self, cookies: str, request: Request, wall: int) -> None:
        found = self.find(cookies)
        if found is None:
            return
        fields, issued, renewed, holder, tag = found.groups()
        if self.signer.verify(fields, tag):
            request.holder = int(holder)
            if wall // _MILLISECOND - int(renewed) < _LAPSES_AFTER:
                request.has_ticket = True
                request.line_age = max(wall - int(issued) * _MILLISECOND, 0)

    def cookie(self, environ: dict[str, Any], request: Request, wall: int) -> str:
        """Return the Set-Cookie value that gives a request its place, or renews it."""
        holder = request.holder if request.has_ticket else request.address or randbits(63) + 1
        issued = (wall - request.line_age) // _MILLISECOND
        fields = f"1.{issued}.{wall // _MILLISECOND}.{holder}"
        value = f"{fields}.{self.signer.sign(fields)}"
        return f"{self.name}{value}; Path=/; Max-Age={_KEPT_FOR}; HttpOnly{cookie_site(environ)}"


def _host_key(table: Table) -> bytes:
    words = shared_fields(table, "tickets")
    with table.locked():
        if not words.get(0):
            for word in range(_KEY_WORDS):
                words.set(word, randbits(63) | 1)
    return b"".join([words.get(word).to_bytes(8, "big") for word in range(_KEY_WORDS)])
