"""Type checkers, `help` and mocks understand the public API."""

import inspect
import json
import pydoc
import re
import shutil
import subprocess
import sys
import typing
from unittest import mock

import pytest
from servers import ROOT

import wsgi_guard
from wsgi_guard import ConfigError, Guard, Pages, ProofOfWork, Rule, current

PROGRAM = """
from datetime import timedelta
from pathlib import Path

from flask import Flask, request
from redis import Redis

from wsgi_guard import Guard, Limiter, ProofOfWork, Refusal, Rule, current, keys, match
from wsgi_guard.django import limit as django_limit
from wsgi_guard.flask import limit

app = Flask(__name__)

def on_refuse(request: object, refusal: Refusal) -> None:
    print(refusal.retry_after)

guard = Guard(app.wsgi_app, "120/minute", overload=True, redis=Redis(), on_refuse=on_refuse)
Guard(app, deny=[match.bot("ai") & ~match.path("/"), match.address(Path("drop")), "10.0.0.1"])
Rule("5/minute", ban=timedelta(hours=1), key=keys.network(ipv4=24), when=lambda r: r.args)
Rule(concurrent=2, when=match.header("X-Key"))
Rule("30/minute", cost="seconds")
guard.ban("203.0.113.7", timedelta(days=1))
left: int = Limiter("3/hour", name="texts").hit("ann").remaining

@limit("5/minute", algorithm="sliding")
def view(page: int) -> str:
    return current(request).client

Rule("5/minute", algorithm="slidng")  # wrong
Rule("5/minute", on_exceed="block")  # wrong
Rule("5/minute", key="user")  # wrong
Rule("5/minute", cost="minutes")  # wrong
Rule(5)  # wrong
Guard(app, redis=42)  # wrong
Guard(app, trusted_proxy="10.0.0.1")  # wrong
Guard(app, rules=["5/minute"])  # wrong
Guard(app, deny=42)  # wrong
ProofOfWork("secret", passes=500)  # wrong
Limiter("3/hour", name="texts", algorithm="slidng")  # wrong
limit("5/minute", algoritm="sliding")  # wrong
django_limit("5/minute", algorithm="slidng")  # wrong
current(request).remainig  # wrong
view("one")  # wrong
"""
WRONG = {number for number, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("wrong")}


@pytest.fixture
def check(tmp_path):
    """Runs a type checker on the program, and returns what it prints."""
    shutil.copytree(ROOT / "wsgi_guard", tmp_path / "wsgi_guard")
    (tmp_path / "program.py").write_text(PROGRAM)

    def run(*words):
        command = [sys.executable, "-m", *words, "program.py"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    return run


@pytest.mark.once
def test_mypy_catches_each_mistake_and_nothing_else(check):
    output = check("mypy")
    assert set(map(int, re.findall(r"program.py:(\d+): error", output))) == WRONG, output


@pytest.mark.once
def test_so_does_pyright(check):
    output = check("pyright", "--outputjson", "--pythonpath", sys.executable)
    errors = json.loads(output)["generalDiagnostics"]
    assert {error["range"]["start"]["line"] + 1 for error in errors} == WRONG, output


def public_callables():
    for name in wsgi_guard.__all__:
        thing = getattr(wsgi_guard, name)
        if inspect.ismodule(thing):
            yield from filter(inspect.isroutine, (getattr(thing, n) for n in thing.__all__))
        elif callable(thing) and thing is not ConfigError:
            yield thing
    yield from (Guard.ban, Guard.reset, Guard.usage, Guard.challenge_all, Guard.from_env)


@pytest.mark.parametrize("thing", [*public_callables()], ids=lambda thing: thing.__qualname__)
def test_help_gives_every_parameter(thing):
    text = pydoc.render_doc(thing)
    assert thing.__doc__
    if thing.__name__ not in ("RequestState", "Usage"):  # users do not make these
        for name in inspect.signature(thing).parameters.keys() - {"self"}:
            assert f":param {name}:" in text


def test_a_limiters_annotations_can_be_evaluated():
    assert typing.get_type_hints(wsgi_guard.Limiter.__init__)["name"] is str


def test_a_guards_methods_can_be_mocked(app):
    with mock.patch.object(Guard, "ban") as ban:
        Guard(app).ban("203.0.113.7")
    ban.assert_called_once_with("203.0.113.7")


def test_a_requests_state_shows_only_what_is_documented():
    names = {name for name in dir(current({})) if not name.startswith("_")}
    figures = {"client", "limit", "remaining", "used", "reset"}
    assert names == figures | {"refund", "settle", "grant_pass"}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda app: Guard(app, trusted_proxy="::1"), "'trusted_proxy': write trusted_proxies"),
        (lambda app: Guard.from_env(app, limits="1/s"), "'limits': write limit"),
        (lambda app: Rule("1/s", algoritm="fixed"), "Rule has no argument 'algoritm'"),
        (lambda app: ProofOfWork("s" * 32, paths="/"), "'paths': write path"),
        (lambda app: Pages(colour="red"), "it takes words, css"),
    ],
)
def test_a_misspelt_argument_is_named(app, make, message):
    with pytest.raises(ConfigError, match=message):
        make(app)


async def asgi_function(scope, receive, send): ...


class AsgiClass:
    async def __call__(self, scope, receive, send): ...


@pytest.mark.parametrize(
    "asgi", [asgi_function, AsgiClass(), lambda scope, receive, send: asgi_function]
)
def test_an_asgi_app_stops_start_up(asgi):
    with pytest.raises(ConfigError, match="an ASGI application"):
        Guard(asgi, "1/second")
