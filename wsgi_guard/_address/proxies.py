"""The walk from the peer, through trusted proxies, to the client.

Anyone can write a forwarding header. Only what trusted proxies put there is believed.
"""

import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from wsgi_guard._address.address import ClientAddress
from wsgi_guard._address.proxy_warnings import ProxyWarnings
from wsgi_guard._address.range_lists import describe_ranges, items_of, written_entries
from wsgi_guard._address.trusted_proxies import read_client_header, read_proxy_headers, read_trusted
from wsgi_guard._address.well_known_ranges import LOOPBACK, PRIVATE
from wsgi_guard._config.errors import ConfigError
from wsgi_guard._config.header_names import environ_key
from wsgi_guard._config.values import parse_int

_PRIVATE = PRIVATE
_MAX_HOPS = 64
_LONGEST_ENTRY = 128
_FIRST_REQUESTS = 100

_forwarding = re.compile(
    r"HTTP_(.*FORWARDED.*|.*(REAL|CLIENT|CONNECTING|REMOTE|SOCKET|VIEWER)_?(IP|ADDR).*|VIA"
    r"|X_ENVOY_.*_ADDRESS)"
).fullmatch


def _nothing(environ: object, start_response: object) -> list[bytes]:
    return []


class Proxies:
    def __init__(
        self,
        trusted: object,
        headers: object,
        ipv6_prefix: int,
        once: Callable[[int], bool],
        client_header: object = None,
    ) -> None:
        trusted = list(trusted) if isinstance(trusted, Iterator) else trusted  # it is read twice
        self.trusted, self.trusts_unix = read_trusted("trusted_proxies", trusted)
        self.trusts_any = self.trusts_unix or self.trusted.size > 0
        self.trusts_cloudflare = "cloudflare" in map(str.lower, written_entries(items_of(trusted)))
        self.description = describe_ranges(items_of(trusted))
        self.prefix = parse_int("ipv6_prefix", ipv6_prefix, 16, 128)
        self.warnings = ProxyWarnings(once)
        self.left_to_inspect = _FIRST_REQUESTS
        self.headers = read_proxy_headers("proxy_headers", headers)
        for setting, value in ("proxy_headers", self.headers), ("client_header", client_header):
            if value and not self.trusts_any:
                raise ConfigError(f"{setting} is {value!r}: set trusted_proxies too")
        default = client_header is None
        self.use_header(
            "X-Forwarded-For" if default else read_client_header("client_header", client_header)
        )
        self.believes_request_start = "request-start" in self.headers
        self.fix: Any = None
        if wanted := {f"x_{name}": 1 for name in self.headers if name != "request-start"}:
            # Imported late: werkzeug loads ssl, which gevent has to patch first.
            from werkzeug.middleware.proxy_fix import ProxyFix

            self.fix = ProxyFix(_nothing, **({"x_for": 0, "x_proto": 0} | wanted))

    def use_header(self, name: str) -> None:
        """Take the client from this header."""
        self.client_header = name
        self.key = sys.intern(environ_key(name))
        self.rfc_7239 = self.key == "HTTP_FORWARDED"
        if self.rfc_7239:
            from wsgi_guard._address.forwarded import last_node

            self.last_node = last_node
        self.lists_hops = self.rfc_7239 or self.key.endswith("_FORWARDED_FOR")
        self.ends_in_port = self.key == "HTTP_CLOUDFRONT_VIEWER_ADDRESS"
        self.behind_cloudflare = "_CF_" in self.key or self.trusts_cloudflare
        self.warnings.client_header = name

    def identify(self, environ: dict[str, Any], client: ClientAddress) -> None:
        """Make `client` the sender of the request, and put it in REMOTE_ADDR."""
        peer = environ.get("REMOTE_ADDR") or ""
        if not client.read(peer) or not (client.low or client.version == 6):
            client.become_socket(peer)  # servers call it "", localhost, <local> or 0.0.0.0
        header = environ.get(self.key)
        client.has_header = header is not None
        client.found = False
        client.proxied = self.trusts_any and self.trusts(client)
        if client.proxied:
            self.follow(environ, header, client)
        elif header:
            self.warnings.untrusted(environ, client, header, len(header))
        elif self.left_to_inspect:
            self.left_to_inspect -= 1
            if is_forwarded(environ):
                self.warnings.untrusted(environ, client, "", 0)
        if client.version == 6:
            client.group(self.prefix)
        if client.client is not peer:
            environ["wsgi_guard.peer"] = peer
            environ["REMOTE_ADDR"] = client.client

    def trusts(self, hop: ClientAddress) -> bool:
        return self.trusted.holds(hop) if hop.version else self.trusts_unix

    def follow(self, environ: dict[str, Any], header: str | None, client: ClientAddress) -> None:
        """Move `client` from a trusted peer to the sender that it names, if it names one."""
        if self.fix is not None:
            self.fix(environ, None)
        if header and self.lists_hops:
            client.found = self.walk(environ, header, client)
        elif header:
            client.found = self.read_single(header, client)
        if not client.found or self.trusted.holds(client):
            self.warnings.unnamed(environ, client)
        elif self.behind_cloudflare and client.version == 4 and client.low >> 28 == 15:
            # No sender has such an address: Cloudflare's Pseudo IPv4 made it up for an IPv6 one.
            client.read_ipv6(environ.get("HTTP_CF_CONNECTING_IPV6", ""))

    def read_single(self, header: str, client: ClientAddress) -> bool:
        if len(header) > _LONGEST_ENTRY:
            return False
        if self.ends_in_port and ":" in header:  # even an IPv6 address, without brackets
            header = header[: header.rfind(":")]
        return client.read(header.strip(" \t"))

    def walk(self, environ: dict[str, Any], header: str, client: ClientAddress) -> bool:
        """Move `client` leftwards. Return False if the walk broke off at a trusted hop."""
        end = len(header)
        for _ in range(_MAX_HOPS):
            if self.rfc_7239:
                comma, entry = self.last_node(header, end)
            else:
                comma = header.rfind(",", max(end - _LONGEST_ENTRY, 0), end)
                entry = "" if comma < 0 and end > _LONGEST_ENTRY else _trim(header, comma + 1, end)
            if not client.read(entry):
                return False
            if comma < 0:
                return True
            if not self.trusted.holds(client):
                self.warnings.untrusted(environ, client, header, comma)
                return True
            end = comma
        return False


def _trim(text: str, start: int, end: int) -> str:
    while start < end and text[start] in " \t":
        start += 1
    while start < end and text[end - 1] in " \t":
        end -= 1
    return text[start:end]


def is_forwarded(environ: dict[str, Any]) -> bool:
    """Does the request have a forwarding header of any kind?"""
    return any(map(_forwarding, [name[:_LONGEST_ENTRY] for name in environ]))


def is_near(client: ClientAddress) -> bool:
    """Is the client no visitor from the internet, but a proxy or a machine on our network?"""
    return not client.found and (not client.version or client.proxied or _PRIVATE.holds(client))


def hides_sender(environ: dict[str, Any], client: ClientAddress) -> bool:
    """Is `client` only one of our proxies, standing in for a sender that was not found?"""
    return is_near(client) and (client.has_header or is_forwarded(environ))


def is_local(environ: dict[str, Any], client: ClientAddress) -> bool:
    """Did the request come straight from this machine or its network?"""
    return is_near(client) and not hides_sender(environ, client)


def is_loopback(environ: dict[str, Any], client: ClientAddress) -> bool:
    return LOOPBACK.holds(client) and is_local(environ, client)
