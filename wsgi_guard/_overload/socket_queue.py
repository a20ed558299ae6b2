"""Counting the requests that wait for a server, by asking Linux about its sockets, as `ss` does.

A request waits in the listener's backlog or, once it has been accepted, as a connection that has
had no answer to its last data. See sock_diag(7). It takes no privilege, and nothing of the server.
A unix socket's accepted connections are listed only in the container that they came from, so each
process counts the unread ones that it holds.

Once a backlog is full, the system drops connections at random, and the guard can neither count
them nor choose among them. So a short one is lengthened for as long as the queue lasts.
"""

import _socket  # gevent leaves it alone, and the kernel answers at once
import contextlib
import ctypes
import os
import socket
import struct
import sys
from collections.abc import Iterator

_AF_NETLINK, _NETLINK_SOCK_DIAG = 16, 4
_BY_FAMILY, _DUMP = 20, 0x301
_ERROR, _DONE = 2, 3
_ESTABLISHED, _CLOSE_WAIT, _LISTEN = 1, 8, 10
_SHOW_NAME_AND_QUEUES, _SHOW_TCP_INFO = 0x11, 0x02
_NAME, _TCP_INFO, _QUEUES = 0, 2, 4
_HEADER = struct.Struct("=IHH8x")
_ATTRIBUTE = struct.Struct("=HH")
_INET_REPLY = struct.Struct("=xB54xII4xI")  # of inet_diag_msg: state, rqueue, wqueue and inode
_INFO = struct.Struct("=44xI4xI64xQQ")  # of tcp_info: last_data_sent and _recv, bytes each way
_UNIX_REPLY_SIZE, _UNIX_NAME_SIZE = 16, 112
_LONG_BACKLOG = 2048  # gunicorn's default

Address = tuple[int, int | bytes]  # the family, and the port or path


class SocketQueue:
    """The queue at the sockets on which this process listens."""

    def __init__(self) -> None:
        self.listeners: set[Address] | None = None
        self.dry_run = False
        self.backlogs: dict[Address, int] = {}  # the server's own, of those that are lengthened

    def count(self) -> tuple[int, ...]:
        """Return the connections not yet accepted, and the accepted ones not yet answered.

        The first is -1 where the system does not tell. The second leaves out unix sockets, whose
        unread connections in this process are the third.
        """
        try:
            if self.listeners is None:
                self.listeners = (
                    {at for at, _ in _listeners()} if sys.platform == "linux" else set()
                )
            counts = [self.count_at(address) for address in self.listeners]
        except OSError:
            counts = []
        return tuple(map(sum, zip(*counts, strict=True))) or (-1, 0, 0)

    def count_at(self, address: Address) -> tuple[int, int, int]:
        family, place = address
        found = _count_unix(place) if isinstance(place, bytes) else _count_tcp(family, place)
        waiting, accepted, backlog = found
        if backlog < min(2 * waiting, _LONG_BACKLOG) and not self.dry_run:
            self.backlogs.setdefault(address, backlog)
            _listen({address: _LONG_BACKLOG})
        return waiting, accepted, _count_unread(place) if isinstance(place, bytes) else 0

    def restore_backlogs(self) -> None:
        if self.backlogs:
            backlogs, self.backlogs = self.backlogs, {}
            _listen(backlogs)


def _listeners() -> Iterator[tuple[Address, _socket.socket]]:
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):  # it is no socket, or has just been closed
            # A default timeout would make the socket non-blocking, unless it is said to be so.
            found = _socket.socket(-1, socket.SOCK_STREAM | socket.SOCK_NONBLOCK, 0, descriptor)
            try:
                if found.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN):
                    name = found.getsockname()
                    place = name[1] if isinstance(name, tuple) else os.fsencode(name)
                    yield (found.family, place), found
            finally:
                found.detach()


def _listen(backlogs: dict[Address, int]) -> None:
    with contextlib.suppress(OSError):  # the server is closing its sockets
        for address, listener in _listeners():
            if address in backlogs:
                listener.listen(backlogs[address])


def _count_unread(path: bytes) -> int:
    """Python's own calls would give up the GIL for each socket, and a busy thread would take it."""
    from termios import FIONREAD

    libc = ctypes.PyDLL(None)
    with open("/proc/self/status", "rb") as status:
        descriptors = int(status.read().partition(b"FDSize:")[2].split()[0])
    unread, name, count = ctypes.c_int(), ctypes.create_string_buffer(_UNIX_NAME_SIZE), 0
    for descriptor in range(descriptors):
        if libc.ioctl(descriptor, FIONREAD, ctypes.byref(unread)) == 0 and unread:
            size = ctypes.c_int(_UNIX_NAME_SIZE)
            if libc.getsockname(descriptor, name, ctypes.byref(size)) == 0:
                count += name.raw[2 : size.value].rstrip(b"\0") == path
    return count


def _count_tcp(family: int, port: int) -> tuple[int, int, int]:
    """Return the two counts, and the length that the backlog may have."""
    states = 1 << _ESTABLISHED | 1 << _CLOSE_WAIT | 1 << _LISTEN
    request = struct.pack("=BBBxI", family, socket.IPPROTO_TCP, _SHOW_TCP_INFO, states)
    waiting, accepted, backlog = 0, 0, _LONG_BACKLOG
    for reply in _dump(request + struct.pack("!H46x", port)):
        state, unread, room, inode = _INET_REPLY.unpack_from(reply)
        if state == _LISTEN:
            backlog = room
        elif not inode:
            waiting += unread > 1  # the peer's FIN counts as one
        else:
            accepted += unread > 1 or _is_unanswered(reply)
    return waiting, accepted, backlog


def _is_unanswered(reply: bytes) -> bool:
    """Some servers read a request at once, and then keep it in a queue of their own."""
    info = dict(_attributes(reply, _INET_REPLY.size)).get(_TCP_INFO, b"")
    if len(info) < _INFO.size:
        return False
    sent_ago, received_ago, sent, received = _INFO.unpack_from(info)
    return bool(received > 1 and (not sent or received_ago < sent_ago))


def _count_unix(path: bytes) -> tuple[int, int, int]:
    request = struct.pack("=BxxxI4xI8x", socket.AF_UNIX, 1 << _LISTEN, _SHOW_NAME_AND_QUEUES)
    for reply in _dump(request):
        attributes = dict(_attributes(reply, _UNIX_REPLY_SIZE))
        if attributes.get(_NAME, b"").rstrip(b"\0") == path:
            waiting, backlog = struct.unpack_from("=II", attributes[_QUEUES])
            return waiting, 0, backlog
    return 0, 0, _LONG_BACKLOG


def _attributes(reply: bytes, at: int) -> Iterator[tuple[int, bytes]]:
    while at < len(reply):
        size, kind = _ATTRIBUTE.unpack_from(reply, at)
        yield kind, reply[at + _ATTRIBUTE.size : at + size]
        at += size + -size % 4


def _dump(request: bytes) -> Iterator[bytes]:
    """Yield the kernel's reply for each socket."""
    link = _socket.socket(_AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG)
    try:
        link.send(_HEADER.pack(_HEADER.size + len(request), _BY_FAMILY, _DUMP) + request)
        while True:
            data, at = link.recv(65536, socket.MSG_DONTWAIT), 0
            while at < len(data):
                size, kind, _ = _HEADER.unpack_from(data, at)
                reply = data[at + _HEADER.size : at + size]
                if kind in (_ERROR, _DONE):
                    if error := -struct.unpack_from("=i", reply)[0]:
                        raise OSError(error, os.strerror(error))
                    return
                yield reply
                at += size + -size % 4
    finally:
        link.close()
