"""A client's address, read from text, and the key id that it is counted under."""

import re
from socket import AF_INET6, inet_ntop, inet_pton

from wsgi_guard._address import native
from wsgi_guard._limits.key_ids import (
    IPV4,
    SOCKET,
    describe,
    hash_address,
    ipv4_network_id,
    is_ipv4,
)
from wsgi_guard._limits.key_ids import network_id as ipv6_network_id

_IPV4 = IPV4
_SOCKET = SOCKET
_NAT64 = 0x0064_FF9B_0000_0000
_LOW = 0xFFFF_FFFF
_wrapped = re.compile(
    r"\[([\w:.]+)(?:%[\w.-]+)?\](?::\d{1,5})?|([\d.]+):\d{1,5}|([\w.]*:[\w:.]+)%[\w.-]+", re.ASCII
).fullmatch


class ClientAddress:
    """`version` is 4, 6, or 0 for a unix socket; `high` and `low` are the address's halves."""

    __slots__ = ("client", "found", "has_header", "high", "key_id", "low", "proxied", "version")

    client: str
    version: int
    high: int
    low: int
    key_id: int
    proxied: bool  # whether the peer is a trusted proxy
    has_header: bool  # whether the header that should name it came at all
    found: bool  # whether a trusted proxy named it

    def name(self) -> str:
        """Return the address for an operator to read: each server has its own word for a socket."""
        return self.client if self.version else "unix"

    def read(self, text: str) -> bool:
        """Become the address in `text`, or return False and stay as before."""
        number = native.ipv4(text)
        if number < 0:
            return self.read_ipv6(text) or self.read_wrapped(text)
        self.client = text
        self.version = 4
        self.high = 0
        self.low = number
        self.key_id = _IPV4 | number
        return True

    def read_ipv6(self, text: str) -> bool:
        valid, high, low = native.ipv6(text)
        if not valid:
            return False
        if not high and low >> 32 == 0xFFFF:
            dotted = text[text.rfind(":") + 1 :]
            return self.read(dotted if "." in dotted else describe(_IPV4 | low & _LOW))
        if not text.islower() or "." in text or ":0" in text or text[0] == "0":
            text = inet_ntop(AF_INET6, inet_pton(AF_INET6, text))  # slow, and seldom needed
        self.client = text
        self.version = 6
        self.high = high
        self.low = low
        return True

    def read_wrapped(self, text: str) -> bool:
        """Read an address with a port, brackets or a zone."""
        match = _wrapped(text)
        return match is not None and self.read(match[1] or match[2] or match[3])

    def become_socket(self, text: str) -> None:
        self.client = text
        self.version = self.high = self.low = 0
        self.key_id = _SOCKET

    def network_id(self, ipv4_prefix: int, ipv6_prefix: int) -> int:
        """Return the key id of the client's network, which is never that of an address."""
        if is_ipv4(self.key_id):  # NAT64 too
            return ipv4_network_id(self.low, ipv4_prefix)
        if self.version == 6 and ipv6_prefix in (48, 56):
            return ipv6_network_id(self.high, ipv6_prefix)
        if self.version == 6:
            return hash_address(b"%d/%d" % (self.high >> 64 - ipv6_prefix, ipv6_prefix))
        return self.key_id

    def group(self, prefix: int) -> None:
        """Count an IPv6 address with all that share its first `prefix` bits."""
        if self.high == _NAT64 and not self.low >> 32:
            self.key_id = _IPV4 | self.low  # one /64 here holds every IPv4 visitor
        elif prefix <= 64 and self.high >> 62 != 1:
            self.key_id = self.high >> 64 - prefix << 64 - prefix
        else:
            address = int.from_bytes(inet_pton(AF_INET6, self.client), "big")
            self.key_id = hash_address((address >> 128 - prefix).to_bytes(16, "big"))
