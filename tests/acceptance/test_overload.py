"""`Guard(overload=True)`, with a proxy's X-Request-Start standing in for a real queue."""

import itertools
import logging
import re
from datetime import timedelta
from pathlib import Path

import pytest
from calls import SECOND, SECRET, Clock, call
from prometheus_client import CollectorRegistry
from proofs import cookie_of, prove
from samples import unpack

from wsgi_guard import ConfigError, Guard, ProofOfWork, current
from wsgi_guard._overload.report import figures
from wsgi_guard.metrics import GuardCollector

PROXY = "127.0.0.1"
REGULAR, NEWCOMER = "198.51.100.1", "203.0.113.9"
STORED, OLD_FRIEND = Path(__file__).parent / "stored_overload", "198.51.100.77"
BROWSER = {"Accept": "text/html", "User-Agent": "Mozilla/5.0 Firefox/140.0"}


class Site:
    """One worker. Its home page takes 5 ms, and any other 200 ms."""

    def __init__(self, clock, limit=None, **options):
        self.clock = clock
        self.addresses = (f"11.0.{n >> 8}.{n & 255}" for n in itertools.count())
        options = {"overload": True, "proxy_headers": "request-start", **options}
        self.guard = Guard(self.app, limit, trusted_proxies=PROXY, clock=clock, **options)
        for target in ["/", "/search"] * 2:
            self.get(target, client=REGULAR)
            clock.advance(2)

    def app(self, environ, start_response):
        path = environ["PATH_INFO"]
        if path == "/login":
            current(environ).grant_pass("1 day", key="ann")
        self.clock.advance((0.005 if path == "/" else 0.2) + float(environ.get("HTTP_X_EXTRA", 0)))
        location = environ.get("HTTP_X_LOCATION")
        start_response(*("303 See Other", [("Location", location)]) if location else ("200 OK", []))
        return [b"ok"]

    def get(self, target, wait=0, client=None, headers=(), method="GET", **options):
        headers = {
            "X-Forwarded-For": client or next(self.addresses),
            "X-Request-Start": f"t={self.clock() / SECOND - wait:.3f}",
            **dict(headers),
        }
        return call(self.guard, target, method, headers=headers, **{"peer": PROXY, **options})

    def flood(self, count=150, wait=2, pause=0, **options):
        """Return how many were shed. With a `pause` between them, the worker is idle."""
        shed = 0
        for _ in range(count):
            self.clock.advance(pause)
            shed += self.get("/search", wait, **options).status != 200
        return shed

    def crawl(self, seconds, wait=0.2):
        """Go on at five times the capacity, with no room for a stranger."""
        for _ in range(round(25 * seconds)):
            self.clock.advance(0.04)
            assert self.get("/search", wait).status == 503

    def search(self, client=None, headers=(), **options):
        return self.get("/search", 0.2, client, headers, **options)


def flooded(clock, *arguments, **options):
    site = Site(clock, *arguments, **options)
    assert site.flood()
    site.crawl(20)
    return site


@pytest.fixture
def site(clock):
    return flooded(clock, "9/hour", allow="192.0.2.1")


@pytest.fixture
def gated(clock):
    work = ProofOfWork(SECRET, path=None, passes="500/hour", difficulty=8, crawlers={})
    return flooded(clock, proof_of_work=work)


def test_a_stranger_is_shed_and_an_earlier_visitor_gets_the_same_page(site):
    reply = site.search()
    assert (reply.status, reply.json["detail"]) == (503, "The site is overloaded")
    assert site.search(REGULAR).status == 200


def test_a_page_that_is_not_flooded_is_served_to_anyone(site):
    assert site.get("/", wait=0.2).status == 200
    assert site.get("/never/seen", wait=0.2).status == 200


def test_a_stranger_is_served_when_there_is_room(site):
    assert site.get("/search", wait=0.01).status == 200


def test_a_shed_request_uses_up_no_quota(site):
    assert {site.search(NEWCOMER).status for _ in range(12)} == {503}
    assert [site.get("/", 0, NEWCOMER).status for _ in range(10)] == [200] * 9 + [429]


def test_allowed_clients_and_local_health_checks_are_never_shed(site):
    assert site.get("/search", 5, "192.0.2.1").status == 200
    stamp = {"X-Request-Start": str(site.clock() // SECOND - 5)}
    assert {call(site.guard, "/healthz", peer=PROXY, headers=stamp).status for _ in "abcd"} == {200}


def test_a_dry_run_sheds_nothing_and_reports_what_it_would_have(clock, caplog):
    site = Site(clock, dry_run=True)
    replies = [site.get("/search", 2) for _ in range(100)]
    assert {(reply.status, "Set-Cookie" in reply.headers) for reply in replies} == {(200, False)}
    assert "would shed" in caplog.text
    report = figures(site.guard.limiter.table)
    assert report["shed"]["unknown"] > 50
    assert report["busy"] == 0


class TestWhoIsRemembered:
    def visit(self, clock, *pauses):
        site = Site(clock)
        for pause in pauses:
            assert site.get("/", client=NEWCOMER).status == 200
            clock.advance(pause)
        assert site.flood()
        site.crawl(20)
        return site.search(NEWCOMER).status

    def test_one_who_came_back_for_a_day(self, clock):
        assert self.visit(clock, 2, 23 * 3600) == 200

    def test_but_no_longer(self, clock):
        assert self.visit(clock, 2, 25 * 3600) == 503

    def test_one_who_followed_a_redirect_for_minutes(self, clock):
        assert self.visit(clock, 0.1, 500) == 200

    def test_but_not_for_an_hour(self, clock):
        assert self.visit(clock, 0.1, 3600) == 503

    def test_the_addresses_and_tickets_of_release_0_3_0(self, clock, table_dir):
        """Its files are of a Site named "shop", where OLD_FRIEND came back before a flood."""
        unpack(STORED, table_dir)
        clock.advance(21)
        site = flooded(clock, name="shop", capacity=100)
        assert site.search(OLD_FRIEND).status == 200
        assert site.search(None, {"Cookie": (STORED / "ticket").read_text().strip()}).status == 200
        assert site.search().status == 503


class TestTickets:
    def test_the_waiting_page_sets_one_that_gets_a_newcomer_in(self, site):
        page = site.search(NEWCOMER, BROWSER)
        assert (page.status, page.headers["Retry-After"]) == (503, "1")
        assert 'http-equiv="refresh" content="1' in page.text
        assert "HttpOnly" in page.headers["Set-Cookie"]
        site.crawl(1)
        reply = site.search(NEWCOMER, cookie_of(page))
        assert (reply.status, reply.headers.get("Set-Cookie")) == (200, None)
        site.crawl(90)
        assert site.search(NEWCOMER).status == 200

    def test_it_is_good_from_another_address(self, site):
        assert site.search(None, cookie_of(site.search())).status == 200

    def test_it_lapses_after_a_minute_unused(self, site):
        ticket = cookie_of(site.search(NEWCOMER))
        site.crawl(61)
        assert site.search(NEWCOMER, ticket).status == 503

    def test_a_browser_keeps_it_for_longer_than_that(self, site):
        assert "Max-Age=3600" in site.search().headers["Set-Cookie"]

    def test_none_can_be_forged(self, site):
        name, _, value = cookie_of(site.search())["Cookie"].partition("=")
        forged = [f"{value[:at]}{int(value[at]) ^ 1}{value[at + 1 :]}" for at in (0, 5, 20, 31)]
        forged += [value[:-1], "", "1." + "9" * 5000, value.replace(".", ".\xb2", 1)]
        assert {site.search(None, {"Cookie": f"{name}={text}"}).status for text in forged} == {503}

    def test_one_address_gains_nothing_by_minting_many(self, site):
        tickets = [cookie_of(site.search(NEWCOMER)) for _ in range(100)]
        assert sum(site.search(None, ticket).status == 200 for ticket in tickets) <= 2
        assert site.search(None, cookie_of(site.search())).status == 200

    @pytest.mark.parametrize(
        "peer", ["10.0.0.5", "", "127.0.0.1", "104.16.0.1"], ids=["private", "unix", "local", "cdn"]
    )
    def test_behind_an_untrusted_proxy_they_are_all_that_counts(self, clock, peer):
        site = Site(clock)
        for _ in range(3):
            clock.advance(2)
            assert site.get("/search", client="unknown", peer=peer).status == 200
        assert site.flood()
        site.crawl(20)
        site.get("/search", 0.4)  # the wait is read only from a trusted proxy
        pages = [site.search("unknown", peer=peer) for _ in range(100)]
        assert {page.status for page in pages} == {503}
        for page in pages[-10:]:  # they are not one client's
            site.crawl(2)
            assert site.search("unknown", cookie_of(page), peer=peer).status == 200

    def test_hosts_that_share_a_secret_honour_each_others(self):
        work = {"path": None, "passes": "500/hour", "crawlers": {}}
        one, other = [flooded(Clock(), proof_of_work=ProofOfWork(SECRET, **work)) for _ in range(2)]
        assert other.search(NEWCOMER, cookie_of(one.search(NEWCOMER, BROWSER))).status == 200

    def test_two_hosts_behind_a_balancer_each_keep_their_own(self):
        hosts, jar = [flooded(Clock()), flooded(Clock())], []
        for host in hosts:
            jar.append(cookie_of(host.search(NEWCOMER, {"Cookie": "; ".join(jar)}))["Cookie"])
        assert len({cookie.partition("=")[0] for cookie in jar}) == 2
        assert {host.search(NEWCOMER, {"Cookie": "; ".join(jar)}).status for host in hosts} == {200}


class TestTheRedirectAfterAForm:
    def submit(self, site, location):
        reply = site.get("/contact", 0.2, NEWCOMER, {"X-Location": location}, "POST", body=b"a=1")
        assert reply.status == 303

    @pytest.mark.parametrize(
        "location", ["/search", "search", "http://localhost/search#top", "/s%65arch"]
    )
    def test_is_served_once_to_that_client(self, site, location):
        self.submit(site, location)
        assert site.search().status == 503
        assert [site.search(NEWCOMER).status for _ in "ab"] == [200, 503]

    def test_and_no_other_page_is(self, site):
        self.submit(site, "/search?thanks")
        assert site.search(NEWCOMER).status == 503

    def test_within_ten_seconds(self, site):
        self.submit(site, "/search")
        site.crawl(11)
        assert site.search(NEWCOMER).status == 503

    def test_unless_the_client_asks_for_much(self, clock):
        site = flooded(clock)
        site.flood(50, 0.2, client=NEWCOMER)
        self.submit(site, "/search")
        assert site.search(NEWCOMER).status == 503

    def test_a_location_that_is_none_does_no_harm(self, site):
        self.submit(site, "http://[")


def test_a_shed_browser_solves_once_and_is_in(gated):
    proof = prove(gated.guard, "/v1/pow/challenge/pass", "POST")
    sold = gated.get("/v1/pow/challenge/pass", 0.2, "203.0.113.7", proof, "POST")
    assert gated.search(None, cookie_of(sold) | BROWSER).status == 200


def test_copies_of_a_granted_pass_sink(gated):
    granted = cookie_of(gated.get("/login", 0.2))
    assert gated.search(None, granted).status == 200
    assert gated.flood(50, 0.6, headers=granted) > 25
    assert figures(gated.guard.limiter.table)["shed"]["granted"] > 25


def test_a_program_gets_in_with_a_proof(gated):
    proof = prove(gated.guard, "/search")
    assert "X-PoW-Challenge" in gated.search("203.0.113.7").headers
    assert gated.search("203.0.113.7", proof).status == 200


def test_the_log_and_the_figures_show_its_start_and_its_end(clock, caplog):
    site = Site(clock)
    with caplog.at_level(logging.WARNING, "wsgi_guard"):
        shed = site.flood()
        during = figures(site.guard.limiter.table)
        clock.advance(60)
        site.get("/")
    assert [re.sub(r"(0.200s).*", r"\1", message) for message in caplog.messages] == [
        'overload began wait=2.00s busy=0/1 costliest="GET /search 0.200s',
        f'overload ended wait=0.00s busy=1/1 shed={shed} costliest="GET /search 0.200s',
    ]
    assert during["active"]
    assert during["shed"] == {"unknown": shed, "bought": 0, "granted": 0}
    assert during["paths"][0] | {"cpu_seconds": 0} == {
        "path": "GET /search",
        "seconds": 0.2,
        "cpu_seconds": 0,
        "shed": shed,
    }
    assert not figures(site.guard.limiter.table)["active"]


def test_it_is_over_soon_after_the_last_request_of_a_large_flood(clock):
    site = flooded(clock)
    assert site.flood(1000, 0.2) == 1000
    clock.advance(11)
    assert not figures(site.guard.limiter.table)["active"]
    assert site.search().status == 200
    assert not figures(site.guard.limiter.table)["active"]


def test_the_log_names_the_path_that_is_flooded_now(clock, caplog):
    site = Site(clock)
    assert site.flood()
    clock.advance(600)
    site.get("/")
    caplog.clear()
    assert 503 in {site.get("/other", 2).status for _ in range(150)}
    assert 'costliest="GET /other 0.200s, GET /search' in caplog.messages[0]


def test_a_long_tolerated_wait_works_with_pages_that_take_as_long(clock):
    site = Site(clock, overload="30 seconds")
    for _ in range(50):
        clock.advance(60)
        assert site.get("/export", headers={"X-Extra": "50"}).status == 200


def test_one_slow_request_does_not_set_a_pages_price(clock):
    site = Site(clock)
    for extra in [0] * 10 + [0.7]:
        clock.advance(1)
        site.get("/search", headers={"X-Extra": str(extra)})
    assert figures(site.guard.limiter.table)["paths"][0]["seconds"] < 0.3


def test_paths_that_were_crawled_long_ago_make_way_for_a_new_page(clock):
    site = Site(clock)
    words = ("".join(word) for word in itertools.product("abcdefghij", repeat=4))

    def ask(count, times=1):
        for word in itertools.islice(words, count):
            for _ in range(times):
                clock.advance(1)
                site.get(f"/{word}")

    ask(3000, 2)
    clock.advance(86400)
    for _ in range(3):
        site.get("/report", headers={"X-Extra": "0.3"})
        ask(700)
    assert figures(site.guard.limiter.table)["paths"][0]["path"] == "GET /report"


def test_a_path_that_is_asked_for_once_or_twice_is_never_shown(clock):
    site = Site(clock)
    for _ in "ab":
        site.get("/reset/secret", headers={"X-Extra": "0.3"})
    assert "secret" not in str(figures(site.guard.limiter.table))


def test_a_client_that_is_in_no_line_is_told_to_wait_longer(site):
    assert site.flood(20, 1.1, client=REGULAR)
    assert site.get("/search", 1.1, REGULAR).headers["Retry-After"] == "5"


def test_the_metrics_show_it(clock):
    site, registry = Site(clock), CollectorRegistry()
    registry.register(GuardCollector(site.guard))
    shed = site.flood()
    assert registry.get_sample_value("wsgi_guard_overload_active") == 1
    assert registry.get_sample_value("wsgi_guard_queue_wait_seconds") == pytest.approx(2, abs=0.01)
    assert registry.get_sample_value("wsgi_guard_shed_total", {"holder": "unknown"}) == shed
    assert registry.get_sample_value("wsgi_guard_path_seconds", {"path": "GET /search"}) == 0.2


@pytest.mark.parametrize(
    "headers", [{"Sec-Fetch-Dest": "script"}, {"Accept": "image/avif,image/webp,*/*"}]
)
def test_one_pages_assets_are_not_shed(clock, headers):
    assert Site(clock).flood(200, client="203.0.113.9", headers=headers) == 0


def test_a_flood_of_forms_is_shed_by_the_wait_of_those_around_it(clock):
    site, shed = Site(clock), 0
    for _ in range(20):
        assert site.get("/", 3, REGULAR).status == 200
        shed += site.flood(10, method="POST", body=b"q=x")
    assert shed > 100


class TestNoClientCanSetItOff:
    def test_with_a_header_that_proxy_headers_does_not_name(self, clock):
        assert Site(clock, proxy_headers=()).flood(pause=0.1) == 0

    def test_with_a_header_that_came_through_no_trusted_proxy(self, clock):
        assert Site(clock).flood(pause=0.1, peer="203.0.113.9") == 0

    def test_with_an_upload_that_was_slow_to_reach_the_proxy(self, clock):
        assert Site(clock).flood(pause=0.1, method="POST", body=b"slow") == 0

    @pytest.mark.parametrize("stamp", ["", "t=", "-1", "1e99", "9" * 5000, "\xb2" * 10, "9" * 10])
    def test_with_a_time_that_is_none(self, clock, stamp):
        assert Site(clock).flood(40, pause=0.1, headers={"X-Request-Start": stamp}) == 0


@pytest.mark.parametrize("tolerated", ["3 seconds", 3, timedelta(seconds=3), " 3S "])
def test_a_duration_sets_the_wait_that_is_tolerated(clock, tolerated):
    site = Site(clock, overload=tolerated)
    assert site.flood(wait=2) == 0
    assert site.flood(wait=4) > 0


@pytest.mark.parametrize("off", [False, None, "off", "0"])
def test_it_can_be_off(clock, off):
    assert Site(clock, overload=off).flood() == 0


@pytest.mark.parametrize("value", ["soon", -1, "10 ms", "1 hour", [True]])
def test_a_wrong_setting_stops_start_up(app, value):
    with pytest.raises(ConfigError, match="overload is"):
        Guard(app, overload=value)
