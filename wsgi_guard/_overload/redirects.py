"""The page that a form redirects to is served, since a busy page invites sending the form again."""

from collections.abc import Callable
from typing import Any
from urllib.parse import quote, unquote, urljoin, urlsplit

from wsgi_guard._http.context import Headers, RequestContext
from wsgi_guard._http.environ import whole_path
from wsgi_guard._limits.key_ids import hash_key

_REDIRECTS = ("301", "302", "303")


def invitation(context: RequestContext, path: str, query: str) -> int:
    """Return the key id of one client's request for one target. `path` is as WSGI has it."""
    return hash_key(f"{context.key_id} {path}?{unquote(query, 'latin-1')}")


class Redirect:
    """Watches the answer to a form, as the context's `on_answer`, and calls `invite`."""

    def __init__(
        self, environ: dict[str, Any], context: RequestContext, invite: Callable[[int], None]
    ) -> None:
        self.path, self.query = whole_path(environ), environ.get("QUERY_STRING", "")
        self.earlier = context.on_answer
        self.invite = invite

    def __call__(self, context: RequestContext, status: str, headers: Headers) -> None:
        if self.earlier is not None:
            self.earlier(context, status, headers)
        if not status.startswith(_REDIRECTS):
            return
        base = f"{quote(self.path, '/', 'latin-1', 'replace')}?{self.query}"
        for location in [value for name, value in headers if name.lower() == "location"][:1]:
            try:
                target = urlsplit(urljoin(base, location))
            except ValueError:  # no browser could follow it either
                return
            self.invite(invitation(context, unquote(target.path or "/", "latin-1"), target.query))
