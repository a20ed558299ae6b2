"""The site that the flood benchmark serves. A header tells each view how long to take."""

import fcntl
import json
import time
from pathlib import Path

import flask

SECRET = "a secret for the benchmark, of more than 32 characters"


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(2000))


def mixed(cpu):
    def work(seconds):
        burn(cpu / 2)
        time.sleep(seconds)
        burn(cpu / 2)

    return work


def pool(size):
    """Return a view's work on one of `size` connections, which all workers share in turn."""

    def query(seconds):
        with Path("pool").open("a+") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            first, *others = sorted(json.loads(file.read() or "[]") or [0] * size)
            end = max(first, time.time()) + seconds
            file.truncate(0)
            json.dump([end, *others], file)
        time.sleep(max(end - time.time(), 0))

    return query


def stalling(seconds):
    """Wait for a database that stands still between the two times in a file."""
    start, end = json.loads(Path("stall").read_text())
    time.sleep(seconds + (end - now if start <= (now := time.time()) < end else 0))


def site(work=time.sleep):
    app = flask.Flask("site")

    @app.route("/", methods=["GET", "POST"])
    @app.route("/<path:anything>", methods=["GET", "POST"])
    def page(anything=None):
        flask.request.get_data()
        work(float(flask.request.headers.get("X-Cost", 0.2)))
        return "ok"

    print("app is ready", flush=True)
    return app


def guarded(work=time.sleep, passes=False, blind=False, **options):
    from wsgi_guard import Guard, ProofOfWork

    if passes:
        options["proof_of_work"] = ProofOfWork(
            SECRET, path=None, passes="100000/hour", difficulty=8, crawlers={}
        )
    app = site(work)
    app.wsgi_app = guard = Guard(app.wsgi_app, overload=True, **options)
    if not blind:
        return app
    guard.overload.sockets.listeners = set()  # as under gVisor, which does not list them
    return lambda environ, start: app({**environ, "gunicorn.socket": None}, start)


def as_asgi(app, threads):
    from a2wsgi import WSGIMiddleware

    return WSGIMiddleware(app, threads)


def flask_limited():
    from flask_limiter import Limiter
    from flask_limiter.util import get_remote_address

    app = site()
    app.limiter = Limiter(
        get_remote_address, app=app, application_limits=["120/minute"], storage_uri="memory://"
    )
    return app


def constant_503():
    def application(environ, start_response):
        start_response("503 Service Unavailable", [("Content-Length", "4")])
        return [b"busy"]

    print("app is ready")
    return application
