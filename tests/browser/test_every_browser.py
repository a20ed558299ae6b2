"""How the pages repeat a request and go back, in Chromium, Firefox and WebKit."""

import json
from urllib.parse import quote

import pytest
from drivers import Chromium, Firefox, WebKit
from servers import wait_until
from shop import answered, open_shop
from visits import CLOCK, PASSES

from wsgi_guard.pages import WORDS

pytestmark = pytest.mark.once
OWN, OTHER = "127.0.0.1", "localhost"  # two sites, and both count as secure
PAGES = {
    "challenge": PASSES,
    "waiting": "path=None, sheds=1",
    "solving": f"path=None, {PASSES}, sheds=9, solving=True, wait=600",
    "limited": f"path=None, guard=dict(rules=[Rule('1/second', path='/echo')], {CLOCK})",
}


@pytest.fixture(params=["chromium", "firefox", "webkit"], scope="module")
def engine(request):
    return request.param


@pytest.fixture
def visitor(engine, request, running, gunicorn):
    new_tab = engine == "chromium" and request.getfixturevalue("new_tab")
    driver = Chromium(new_tab()) if new_tab else running(engine)
    yield driver
    driver.start_afresh()


def open_link(visitor, site, host, target):
    """Show a page of `host` with a link to the site, and return that page's address."""
    url = f"http://{host}:{site.port}/static/link?to={quote(site.url + target, safe='')}"
    visitor.goto(url)
    visitor.value_of(f"location.href === '{url}' && document.readyState === 'complete'")
    return url


@pytest.mark.parametrize(
    ("page", "host"), [("challenge", OWN), ("limited", OWN), *((page, OTHER) for page in PAGES)]
)
def test_a_link_arrives_as_it_was_followed(page, host, gunicorn, visitor):
    site, own = open_shop(gunicorn, PAGES[page]), host == OWN
    open_link(visitor, site, OWN, "/")
    visitor.value_of("document.cookie = 'session=1; SameSite=Strict; Path=/'")
    start = open_link(visitor, site, host, "/echo??q=a%20b#part")
    entries = visitor.value_of("history.length")
    if page == "limited":
        site.fetch("/echo")
    visitor.click("Follow")
    if page == "limited":
        visitor.shows(WORDS["ready"])
        (site.folder / "later").touch()
        visitor.click(WORDS["button"])
    headers = json.loads(visitor.shows('"headers"'))["headers"]
    assert ("session=1" in headers.get("Cookie", "")) == own
    assert headers["Sec-Fetch-Site"] == ("same-origin" if own else "cross-site")
    assert headers.get("Referer") == (start if own else None)
    arrived = visitor.value_of("[location.href, history.length]")
    assert arrived == [f"{site.url}/echo??q=a%20b#part", entries + 1]


def test_a_form_keeps_its_referrer_and_is_delivered_once(gunicorn, visitor):
    site = open_shop(gunicorn, PASSES)
    visitor.goto(f"{site.url}/static/form?to=/basket")
    visitor.click("Send")
    if isinstance(visitor, Firefox):
        visitor.click(WORDS["send_button"])
        visitor.answer_dialog(True)
    elif isinstance(visitor, WebKit):
        visitor.shows(WORDS["resubmit_unknown"])
        visitor.press_reload()
    assert visitor.value_of("location.search.endsWith('&added') && document.title") == "Form"
    assert answered(site, "/basket") == [("POST", 428), ("POST", 302)]


@pytest.mark.parametrize(("page", "host"), [("challenge", OWN), ("waiting", OTHER)])
def test_a_download_ends_the_page_and_back_does_not_repeat_it(page, host, gunicorn, visitor):
    site = open_shop(gunicorn, PAGES[page])
    start = open_link(visitor, site, host, "/download")
    visitor.click("Follow")
    wait_until(lambda: ("GET", 200) in answered(site, "/download"), "the download")
    assert WORDS["back"] in visitor.shows(WORDS["passed"])
    visitor.leave_by("location.assign('/static/form')")
    visitor.shows("Send")
    visitor.go_back()
    visitor.value_of("location.pathname !== '/static/form' && document.readyState === 'complete'")
    visitor.go_back()
    visitor.value_of(f"location.href === '{start}'")
    assert [status for _, status in answered(site, "/download")].count(200) == 1
