"""Real gunicorn, nginx and redis-server on loopback. None needs root.

Tests get them from the fixtures in conftest.py, which stop them afterwards.
"""

import contextlib
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import textwrap
import time
from pathlib import Path

from calls import fetch

import wsgi_guard

ROOT = Path(__file__).resolve().parents[2]


def wait_until(condition, what="the condition", timeout=60):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(0.02)
    return value


def free_port():
    """A port below the ephemeral range, so that no outgoing connection takes it meanwhile."""
    while True:
        port = random.SystemRandom().randrange(11_000, 22_000)
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


def program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    assert path, f"{name} is not installed: tests/run installs it"
    return path


def child_env(extra=None):
    """The environment of a child that imports the same wsgi_guard as this process."""
    package_root = Path(wsgi_guard.__file__).resolve().parent.parent
    extra = {name: str(value) for name, value in (extra or {}).items()}
    return {**os.environ, "PYTHONPATH": str(package_root), "PYTHONUNBUFFERED": "1", **extra}


class Server:
    """A command that listens on `address` (a port or a socket's path), in its own process group."""

    def __init__(self, command, address, folder, *, env=None, cwd=None):
        self.command = [str(word) for word in command]
        self.address = self.port = address
        self.folder = folder
        self.env = child_env(env)
        self.cwd = cwd or folder
        self.process = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def log(self):
        """All that it has written to stdout and stderr."""
        return (self.folder / "output.log").read_text(errors="replace")

    def fetch(self, target="/", method="GET", **options):
        return fetch(self.address, target, method, **options)

    def start(self, wait=True):
        """Start it, or start it again after `stop`, on the same address."""
        with (self.folder / "output.log").open("ab") as output:
            self.process = subprocess.Popen(
                self.command,
                cwd=self.cwd,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        if wait:
            self.wait_for(self.ready, "start-up")
        return self

    def ready(self):
        tcp = isinstance(self.address, int)
        with socket.socket(socket.AF_INET if tcp else socket.AF_UNIX) as probe:
            return not probe.connect_ex(("127.0.0.1", self.port) if tcp else str(self.address))

    def wait_for(self, condition, what):
        def met():
            assert self.process.poll() is None, f"it exited before {what}:\n{self.log}"
            return condition()

        return wait_until(met, what)

    def wait_for_log(self, text, count=1):
        wait_until(lambda: self.log.count(text) >= count, f"{count} of {text!r} in the log")

    def send_signal(self, number):
        self.process.send_signal(number)

    def stop(self, number=signal.SIGTERM):
        """Signal it and wait for its exit, then kill whatever is left of its process group."""
        if self.process is None:
            return
        self.send_signal(number)
        self.send_signal(signal.SIGCONT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(30)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.process = None


class Gunicorn(Server):
    """Serves `source`, the text of a module that defines `application`; or `app` found in `cwd`.

    `options` are more command-line words. `hook` loads wsgi_guard.gunicorn as the config.
    """

    def __init__(
        self,
        folder,
        source=None,
        *options,
        app="app:application",
        workers=2,
        hook=True,
        unix=False,
        **server_options,
    ):
        address = folder / "gunicorn.sock" if unix else free_port()
        command = [sys.executable, "-m", "gunicorn", "--no-control-socket", "--workers", workers]
        command += ["--bind", f"unix:{address}" if unix else f"127.0.0.1:{address}"]
        command += ["--graceful-timeout", 5]
        command += ["--config", "python:wsgi_guard.gunicorn"] if hook else []
        super().__init__([*command, *options, app], address, folder, **server_options)
        self.worker_count = workers
        if source is not None:
            self.write_app(source)

    def write_app(self, source):
        (self.folder / "app.py").write_text(textwrap.dedent(source))
        shutil.rmtree(self.folder / "__pycache__", ignore_errors=True)

    def workers(self):
        """The process ids of the master's children."""
        children = set()
        for path in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):  # it has just ended
                if int(path.read_text().rpartition(")")[2].split()[1]) == self.process.pid:
                    children.add(int(path.parent.name))
        return children

    def ready(self):
        """Listening, with every worker forked. A request waits until one has loaded the app."""
        return len(self.workers()) >= self.worker_count and super().ready()

    def reload(self):
        """Send HUP, and wait until every worker has been replaced."""
        old = self.workers()
        self.send_signal(signal.SIGHUP)
        self.wait_for(lambda: not old & self.workers() and self.ready(), "the reload")


class Nginx(Server):
    """One nginx server block; `directives` is its text, without the `listen` line."""

    def __init__(self, folder, directives, http=""):
        port = free_port()
        temp_paths = " ".join(
            f"{kind}_temp_path {folder}/{kind};"
            for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (folder / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {folder}/nginx.pid;\n"
            "events { worker_connections 8192; }\n"
            f"http {{ access_log off; {temp_paths} {http}\n"
            f"server {{ listen 127.0.0.1:{port};\n{directives}\n}} }}\n"
        )
        command = [program("nginx"), "-p", folder, "-e", "stderr", "-c", "nginx.conf"]
        super().__init__(command, port, folder)


class Redis(Server):
    """A redis-server that saves nothing. `options` are more command-line words."""

    def __init__(self, folder, *options):
        port = free_port()
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
        super().__init__([*command, *options], port, folder)

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"
