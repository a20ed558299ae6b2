"""What importing the package loads, and that it can be imported again."""

import subprocess
import sys
from collections import Counter
from importlib import import_module
from importlib.util import find_spec

import pytest
from servers import ROOT, child_env

import wsgi_guard

USE = """
from wsgi_guard import Guard, ProofOfWork, Rule, match, testing
from werkzeug import Client, Response
work = ProofOfWork('s' * 32, path='/gated', bots='1/hour')
guard = Guard(Response(), rules=[Rule('1/hour')], proof_of_work=work, deny=match.bot('ai'))
client = Client(guard)
assert [client.get().status_code for _ in range(2)] == [200, 429]
testing.reset()
assert client.get('/gated').status_code == 428
"""


def run(script, folder):
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, cwd=folder, env=child_env(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "before", ["import wsgi_guard\n", "from wsgi_guard import Rule\n", USE], ids=range(3)
)
def test_after_it_is_dropped_from_sys_modules_as_coverage_does(tmp_path, before):
    drop = "import sys\n[sys.modules.pop(n) for n in [*sys.modules] if 'wsgi_guard' in n]"
    run(before + drop + USE, tmp_path)


@pytest.mark.parametrize("then", ["", "import pkgutil; list(pkgutil.iter_modules(folders))"])
def test_after_the_importer_cache_is_cleared(tmp_path, then):
    """The second case has Python's own finders put in the place of ours."""
    script = f"""
import sys, wsgi_guard
folders = [folder for folder in sys.path_importer_cache if 'wsgi_guard' in folder]
sys.path_importer_cache.clear()
{then}
import flask, wsgi_guard.flask
app = flask.Flask('shop')
app.get('/')(wsgi_guard.flask.limit('1/hour', name='home')(lambda: ''))
assert [app.test_client().get().status_code for _ in range(2)] == [200, 429]
{USE}
"""
    run(script, tmp_path)


def test_in_a_second_interpreter_as_under_uwsgi_with_two_apps(tmp_path):
    run(f"{USE}import _testcapi\nassert _testcapi.run_in_subinterp({USE!r}) == 0", tmp_path)


def test_other_packages_imports_do_not_pass_through_ours(tmp_path):
    finders = "[*sys.meta_path, *sys.path_hooks]"
    run(f"import sys\nbefore = {finders}\nimport wsgi_guard\nassert {finders} == before", tmp_path)


def test_it_imports_no_framework_or_client(tmp_path):
    heavy = {"django", "flask", "httpx", "redis", "requests", "ssl", "werkzeug"}
    run(f"import sys\nfrom wsgi_guard import *\nassert not {heavy} & set(sys.modules)", tmp_path)


def test_a_guard_loads_no_feature_that_it_lacks(tmp_path):
    features = "_address.range_files _match.bot_agents _startup.from_env _cli _logins"
    unused = {f"wsgi_guard.{name}" for name in f"{features} _decorators _pow.gate _redis".split()}
    assert all(find_spec(name) for name in unused)
    script = f"""
import sys
from wsgi_guard import Guard
Guard(print, '120/minute', overload=True, trusted_proxies='private')
assert not (loaded := {unused} & set(sys.modules)), loaded
"""
    run(script, tmp_path)


def test_a_guard_without_overload_does_not_load_it(tmp_path):
    script = "import sys, wsgi_guard\nwsgi_guard.Guard(print, '120/minute')\n"
    run(f"{script}assert 'wsgi_guard._overload.overload' not in sys.modules", tmp_path)


@pytest.mark.parametrize("name", wsgi_guard.__all__)
def test_any_public_name_can_be_the_first_to_be_used(tmp_path, name):
    run(f"import wsgi_guard\nassert {name!r} in dir(wsgi_guard)\nwsgi_guard.{name}", tmp_path)


def test_the_pages_words_need_no_import_of_their_own(tmp_path):
    run("import wsgi_guard\nassert wsgi_guard.pages.WORDS['lang'] == 'en'", tmp_path)


def test_threads_can_be_the_first_to_use_its_names_at_once(tmp_path):
    script = """
import sys, wsgi_guard
from concurrent.futures import ThreadPoolExecutor
sys.setswitchinterval(1e-5)
list(ThreadPoolExecutor(16).map(lambda name: getattr(wsgi_guard, name), wsgi_guard.__all__))
"""
    run(script + USE, tmp_path)


def test_each_module_with_a_pxd_is_compiled_or_none_is():
    for pxd in ROOT.glob("wsgi_guard/**/*.pxd"):
        if pxd.stem != "native":
            module = import_module(".".join(pxd.relative_to(ROOT).with_suffix("").parts))
            assert module.__file__.endswith(".so") == wsgi_guard.COMPILED, module


def test_no_two_compiled_modules_share_a_last_name():
    """The library has one entry point for each last name, so it would not link."""
    names = Counter(pxd.stem for pxd in ROOT.glob("wsgi_guard/**/*.pxd"))
    assert [name for name, count in names.items() if count > 1] == ["native"]
