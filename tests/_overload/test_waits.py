"""Reading a request's wait and the queue's length, from real sockets."""

import contextlib
import socket
import subprocess
import sys
import time
from unittest.mock import Mock

import pytest
from calls import call
from servers import program, wait_until

from wsgi_guard import Guard
from wsgi_guard._overload.socket_queue import SocketQueue
from wsgi_guard._overload.waits import UNKNOWN, header_wait, socket_wait

MS = 1_000_000


@pytest.fixture
def connect(new_folder):
    """`connect(family)` gives a listener, and a function that makes a client of it."""
    with contextlib.ExitStack() as stack:

        def listen(family=socket.AF_INET, backlog=50):
            listener = stack.enter_context(socket.socket(family))
            unix = family == socket.AF_UNIX
            listener.bind(str(new_folder() / "socket") if unix else ("127.0.0.1", 0))
            listener.listen(backlog)

            def client(data=b"GET /"):
                connection = stack.enter_context(socket.socket(family))
                connection.settimeout(0.5)
                connection.connect(listener.getsockname())
                connection.sendall(data)
                return connection

            return lambda: stack.enter_context(listener.accept()[0]), client

        yield listen


def test_the_time_in_the_backlog_is_the_wait(connect):
    accept, client = connect()
    client()
    time.sleep(0.1)
    assert socket_wait(accept()) >= 80 * MS


@pytest.mark.parametrize("last", ["a slow sender's byte", "our response to a pipelined request"])
def test_a_client_cannot_stretch_it(connect, last):
    accept, client = connect()
    theirs, ours = client(), accept()
    time.sleep(0.1)
    started = time.monotonic_ns()
    (theirs if "slow" in last else ours).sendall(b"x")
    assert socket_wait(ours) <= time.monotonic_ns() - started + 20 * MS


def test_nor_by_reading_slowly(connect):
    accept, client = connect()
    client()
    ours = accept()
    ours.setblocking(False)
    with contextlib.suppress(BlockingIOError):
        while True:
            ours.send(bytes(65536))
    time.sleep(0.15)
    assert socket_wait(ours) == 0


def test_a_unix_socket_does_not_tell(connect):
    accept, client = connect(socket.AF_UNIX)
    client()
    assert socket_wait(accept()) == UNKNOWN


@pytest.mark.parametrize(
    ("family", "counts"), [(socket.AF_INET, (3, 2, 0)), (socket.AF_UNIX, (3, 0, 2))]
)
def test_the_queue_is_the_backlog_and_the_unread(connect, family, counts):
    accept, client = connect(family)
    client(b"")  # an idle keep-alive connection
    for _ in range(5):
        client()
    accept(), accept(), accept()
    wait_until(lambda: SocketQueue().count() == counts, timeout=10)


def test_also_where_the_proxy_is_in_another_container(new_folder):
    path = str(new_folder() / "socket")
    script = f"""
import socket
from wsgi_guard._overload.socket_queue import SocketQueue
listener = socket.create_server({path!r}, family=socket.AF_UNIX)
print(flush=True)
input()
accepted = listener.accept(), listener.accept()
print(SocketQueue().count())
"""
    command = [program("unshare"), "-rn", sys.executable, "-c", script]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as server, contextlib.ExitStack() as stack:
        server.stdout.readline()
        for _ in range(5):
            client = stack.enter_context(socket.socket(socket.AF_UNIX))
            client.connect(path)
            client.sendall(b"GET /")
        assert server.communicate("\n", timeout=60)[0] == "(3, 0, 2)\n"


@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_UNIX])
def test_a_short_backlog_drops_nobody_while_a_queue_lasts(connect, family):
    (accept, client), queue = connect(family, backlog=4), SocketQueue()
    for count in range(1, 21):
        client()
        wait_until(lambda count=count: queue.count() == (count, 0, 0), timeout=10)
    for _ in range(20):
        accept()
    queue.restore_backlogs()
    with pytest.raises((TimeoutError, BlockingIOError)):
        list(map(client, [b"GET /"] * 20))


def test_a_request_that_has_been_read_waits_until_it_is_answered(connect):
    accept, client = connect()
    client()
    ours = accept()
    ours.recv(100)
    assert SocketQueue().count() == (0, 1, 0)
    ours.sendall(b"HTTP/1.1 200 OK")
    wait_until(lambda: SocketQueue().count() == (0, 0, 0), timeout=10)


@pytest.mark.parametrize("stand_in", [None, object(), Mock(), 7], ids=type)
def test_a_stand_in_for_the_socket_does_no_harm(app, stand_in):
    guard = Guard(app, overload=True)

    def server(environ, start_response):
        return guard({**environ, "gunicorn.socket": stand_in}, start_response)

    assert call(server, "/").status == 200


def test_a_process_that_does_not_listen_sees_no_queue():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        assert SocketQueue().count() == (-1, 0, 0)


@pytest.mark.parametrize(
    "stamp", ["1700173924.750", "t=1700173924.75", "1700173924750", "t=1700173924750000"]
)
@pytest.mark.parametrize("clients_own", ["", "t=1000000000.000, "])
def test_the_forms_of_x_request_start(stamp, clients_own):
    assert header_wait(clients_own + stamp, 1700173925_000 * MS) == 250 * MS
