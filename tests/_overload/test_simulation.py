"""What visitors get in floods and false alarms, on a simulated host."""

import random
import re
import statistics
from functools import partial

import pytest
import scenes
from flooding import Client, poisson
from scenes import END, START, Scene, Site
from simulated_host import Host

from wsgi_guard._overload.report import figures

GEVENT, PASSES = Site(server="gevent"), Site(passes=True)
UNIX, BLIND = Site(sees="length"), Site(sees="nothing")
MIXED = {  # each page takes some CPU time, and waits for far longer
    "8 threads": Site(1, 8, cpu=0.03),
    "2 x 16 threads": Site(2, 16, cpu=0.03),
    "gevent": Site(2, server="gevent", cpu=0.03),
    "more workers than cores": Site(8, cpu=0.15),
}

once = pytest.mark.once


def play(traffic, site=None, seeds=1, **options):
    """Return the scene after each of some runs."""
    played = []
    for seed in range(seeds):
        host = Host(Scene(site or Site(), seed, **options))
        traffic(host.scene)
        played.append(host.run())
    return played


def share(played, measure=Scene.share_served, *arguments):
    good, total = map(sum, zip(*[measure(scene, *arguments) for scene in played], strict=True))
    return good / total


def crawl(times):
    return partial(scenes.crawl, times=times)


def named(cases):
    return pytest.mark.parametrize("case", cases.values(), ids=list(cases))


@pytest.mark.parametrize("times", [1.2, 2, 5, pytest.param(20, marks=once)])
def test_a_crawl_of_the_same_pages(times):
    played = play(crawl(times), seeds=4 if times < 5 else 1)
    assert share(played) >= 0.99
    assert share(played, Scene.share_entered) >= 0.95
    assert share(played, Scene.share_served, "newcomers") >= 0.99
    assert min(scene.capacity_used() for scene in played) >= 0.7


@once
class TestEarlierVisitorsAreServed:
    @named(
        {
            "home": partial(scenes.one_path, target="/"),
            "login": partial(scenes.one_path, target="/login", method="POST"),
            "random paths": partial(scenes.random_paths, times=5),
            "one address": partial(scenes.one_address, times=5),
        }
    )
    def test_whatever_is_flooded(self, case):
        played = play(case)
        assert share(played) >= 0.99
        assert share(played, Scene.share_entered) >= 0.95

    def test_among_50_kinds_of_path(self):
        assert share(play(crawl(5), kinds=50)) >= 0.99

    @named(
        {
            "known addresses": (scenes.known_addresses, Site()),
            "solved passes": (scenes.solved_passes, PASSES),
            "shared tickets": (scenes.shared_tickets, Site()),
        }
    )
    def test_whatever_the_crawl_holds(self, case):
        played = play(*case, seeds=3)
        assert share(played) >= 0.98
        assert share(played, Scene.share_entered) >= 0.95

    def test_if_they_are_as_busy_as_each_of_its_passes(self):
        played = play(scenes.solved_passes, PASSES, pause=1)
        assert share(played) >= 0.95
        assert share(played, Scene.share_entered) >= 0.95

    @named({"known": (scenes.known_addresses, Site()), "solved": (scenes.solved_passes, PASSES)})
    def test_if_each_client_of_the_crawl_asks_little_more_than_they_do(self, case):
        played = play(partial(case[0], times=2), case[1], seeds=3)
        assert share(played) >= 0.9
        assert share(played, Scene.share_entered) >= 0.9

    @named({"a crawl": crawl(5), "a patient crawl": partial(scenes.patient_crawl, times=2)})
    def test_from_an_office_with_one_address(self, case):
        def traffic(scene):
            office = Client()
            case(scene)
            scene.send("office", scene.times(0.25, 0), lambda: office)

        assert share(play(traffic, seeds=2), Scene.share_served, "office") >= 0.95

    def test_and_each_browser_of_an_office_that_comes_during_a_crawl(self):
        def traffic(scene):
            scene.visitors()
            scene.send("flood", scene.times(5))
            office = Client().address
            for at in START + 4, START + 4.1, START + 6, START + 9, START + 9.1:
                scene.scripts.append(scene.newcomer(at, 2, Client(office, cookies={})))

        played = play(traffic, seeds=2)
        assert share(played, Scene.share_entered) == 1
        assert share(played, Scene.share_served, "newcomers") >= 0.9

    def test_on_a_dashboard_that_asks_for_eight_panels_at_once(self):
        def traffic(scene):
            scene.measured_from, scene.end = 36, 80
            scene.visitors(0.2)
            scene.send("flood", scene.times(5, 30))
            for tab in [Client() for _ in range(4)]:
                times = [*range(scene.random.randrange(10), 80, 10)] * 8
                scene.send("panels", times, lambda tab=tab: tab, lambda: ("/panel/1", 0.2))

        assert share(play(traffic, seeds=3), Scene.share_served, "panels", 2) >= 0.99

    def test_on_a_page_that_hung_long_before_the_crawl(self):
        def traffic(scene):
            scene.measured_from, scene.end = 103, 120
            scene.visitors()
            scene.send("flood", scene.times(5, 100))
            buyers = [Client() for _ in range(6)] * 9
            scene.send("before", range(12), buyers.pop, lambda: ("/cart", 0.1))
            scene.send("before", [20, 21], buyers.pop, lambda: ("/cart", 30))
            times = [100 + n / 2 for n in range(40)]
            scene.send("carts", times, buyers.pop, lambda: ("/cart", 0.1))

        assert share(play(traffic), Scene.share_served, "carts") >= 0.95

    def test_when_one_address_asks_for_half_the_site_beside_a_crawl(self):
        def traffic(scene):
            bot = Client()
            scenes.crawl(scene, 2)
            scene.send("scraper", scene.times(0.55), lambda: bot)

        played = play(traffic, seeds=2)
        assert share(played) >= 0.95
        assert share(played, Scene.share_entered) >= 0.9

    def test_when_one_address_asks_for_little_more_than_the_site_can_do(self):
        assert share(play(partial(scenes.one_address, times=1.2), seeds=6)) >= 0.97

    def test_if_they_are_half_as_busy_as_each_of_its_known_addresses(self):
        assert share(play(scenes.known_addresses, seeds=2, pause=1)) >= 0.9

    def test_if_they_take_over_half_the_site(self):
        played = play(crawl(5), seeds=2, share=0.55)
        assert share(played) >= 0.98
        assert share(played, Scene.share_entered) >= 0.95

    def test_when_the_crawl_follows_the_waiting_page(self):
        played = play(partial(scenes.patient_crawl, times=3), PASSES)
        assert share(played) >= 0.95
        assert share(played, Scene.share_entered) >= 0.95

    @pytest.mark.parametrize("site", [Site(), UNIX], ids=["tcp", "unix"])
    @named({"3 s queries": scenes.slow_queries, "an upstream": scenes.slow_upstream})
    def test_when_one_page_slows(self, case, site):
        assert share(play(case, site, seeds=8)) >= 0.95

    @pytest.mark.parametrize(
        "site", [Site(threads=8, pool=4), Site(server="gevent", pool=4)], ids=["threads", "gevent"]
    )
    @named({"3 s queries": scenes.slow_queries, "an upstream": scenes.slow_upstream})
    def test_in_the_end_when_the_page_that_slows_holds_a_pools_connections(self, case, site):
        assert share(play(partial(scenes.lasting, traffic=case), site, seeds=3)) >= 0.95

    @named(
        {
            "gevent": (partial(scenes.cached_crawl, times=3), Site(2, server="gevent", pool=10)),
            "and the crawl always misses": (scenes.cold_crawl, Site(2, 8, pool=5)),
        }
    )
    def test_behind_a_pool_when_the_only_page_has_a_cache(self, case):
        played = play(partial(scenes.lasting, traffic=case[0]), case[1], seeds=2)
        assert share(played, Scene.share_served, "visitors", 60) >= 0.95
        assert share(played, Scene.share_served, "visitors", 3) >= 0.7

    def test_when_a_page_that_they_read_hangs_during_a_crawl(self):
        def traffic(scene):
            scenes.crawl(scene, 2)
            readers = [Client() for _ in range(6)]
            for number, reader in enumerate(readers):
                times = [number / 2, number / 2 + 3]
                scene.send("rates", times, lambda r=reader: r, lambda: ("/rates", 0.1))
            scene.send("rates", range(START + 4, END, 2), (readers * 2).pop, lambda: ("/rates", 30))

        assert share(play(traffic, Site(4), share=0.15), Scene.share_served, "visitors", 3) >= 0.95

    def test_while_a_long_line_keeps_the_workers_busy(self):
        played = play(partial(scenes.patient_crawl, times=3), seeds=2)
        assert share(played) >= 0.98
        assert played[0].capacity_used() >= 0.65

    def test_and_newcomers_soon_after_a_long_line_has_given_up(self):
        def bot(scene, at):
            client = Client(cookies={})
            while at < 60:
                yield (visit := scene.visit("patient", at, client))
                if visit.status == 200:
                    return
                at = visit.end + visit.retry_after

        def traffic(scene):
            scene.end = 100
            scene.visitors()
            scene.scripts += [bot(scene, at) for at in scene.times(1.5, START, 60)]
            scene.send("flood", scene.times(1.5, 55))
            for at in scene.times(0.05, 80, 97):
                scene.scripts.append(scene.newcomer(at, 0, Client(cookies={})))

        assert share(play(traffic), Scene.share_entered) >= 0.95

    def test_where_every_page_takes_over_a_second(self):
        def traffic(scene):
            scene.measured_from, scene.end = START + 15, START + 50
            scene.page = lambda: ("/", scene.random.uniform(1.1, 1.9))
            scenes.crawl(scene, 3)

        played = play(traffic, Site(8), costs=(1.1, 1.9), share=0.3)
        assert share(played, Scene.share_served, "visitors", 3) >= 0.9

    @named(
        {
            "widely": scenes.varying_crawl,
            "with a cache": scenes.cached_crawl,
            "and the crawl always misses the cache": scenes.cold_crawl,
        }
    )
    def test_when_the_time_of_the_flooded_page_varies(self, case):
        played = play(case, seeds=6, kinds=1)
        assert share(played, Scene.share_served, "visitors", 60) >= 0.98
        assert share(played, Scene.share_served, "visitors", 3) >= 0.95
        assert share(played, Scene.share_entered, 5) >= 0.85

    def test_when_the_flooded_page_has_its_outliers(self):
        def traffic(scene):
            scenes.one_path(scene, "/")
            scene.send("outliers", [START + 5], lambda: visitor(scene), lambda: ("/", 1.5))

        assert share(play(traffic)) >= 0.98

    @named({"threads": Site(threads=8, pool=4), "gevent": Site(server="gevent", pool=4)})
    @pytest.mark.parametrize("times", [2, 10])
    def test_behind_a_database_pool(self, case, times):
        played = play(crawl(times), case)
        assert share(played) >= 0.95
        assert played[0].capacity_used() >= 0.7

    @named(
        {
            "unix socket": UNIX,
            "unix socket and threads": Site(threads=2, sees="length"),
            "a queue for each process": Site(server="granian", sees="length"),
            "threads": Site(2, 4),
            "two workers": Site(2),
            "CPU": Site(burns=True),
        }
    )
    def test_on_other_servers(self, case):
        assert share(play(crawl(5), case)) >= 0.97

    @named(MIXED)
    def test_when_pages_both_burn_and_wait(self, case):
        [scene] = play(crawl(3), case)
        assert share([scene]) >= 0.99
        assert share([scene], Scene.share_entered) >= 0.95
        assert scene.capacity_used() >= 0.7

    def test_under_gevent_when_the_crawl_has_known_addresses(self):
        assert share(play(scenes.known_addresses, MIXED["gevent"])) >= 0.95

    @named({"nothing": BLIND, "zeros": Site(sees="zeros"), "only the wait": Site(sees="wait")})
    def test_a_second_later_where_the_sockets_tell(self, case):
        [scene] = play(crawl(5), case)
        scene.measured_from += 1
        assert share([scene]) >= 0.99

    def test_when_one_address_floods_where_the_sockets_tell_nothing(self):
        [scene] = play(partial(scenes.one_address, times=5), BLIND)
        scene.measured_from += 3
        assert share([scene]) >= 0.99

    @named({"fresh addresses": (24, Client, 5), "one address": (50, lambda bot=Client(): bot, 5)})  # noqa: B008
    def test_in_a_flood_that_waits_for_its_answers(self, case):
        connections, client, seconds = case

        def traffic(scene):
            scene.visitors()
            scene.scripts += [scene.loop("flood", START, client) for _ in range(connections)]
            scene.measured_from = START + seconds

        assert share(play(traffic, seeds=2)) >= 0.95

    def test_when_such_a_flood_is_the_first_traffic(self):
        def traffic(scene):
            scene.end = 5
            scene.scripts += [scene.loop("flood", 0, Client) for _ in range(400)]
            scene.scripts += [scene.newcomer(at, 0, Client(cookies={})) for at in (3, 3.5, 4)]

        assert share(play(traffic), Scene.share_entered) == 1

    def test_when_such_a_flood_meets_a_stall(self):
        def traffic(scene):
            scene.end, scene.stall = 50, (START - 1, START + 3)
            scene.visitors()
            scene.scripts += [scene.loop("flood", START, Client) for _ in range(40)]
            scene.measured_from = 40

        assert share(play(traffic)) >= 0.95

    def test_in_the_end_when_known_programs_keep_the_wait_at_over_a_second(self):
        def traffic(scene):
            scene.end = 60
            scene.visitors()
            for bot in [Client() for _ in range(20)]:
                scene.send("flood", [1, 3], lambda bot=bot: bot, lambda: ("/", 0.01))
                scene.scripts.append(scene.loop("flood", START, lambda bot=bot: bot))
            scene.measured_from = 40

        assert share(play(traffic)) >= 0.9

    @named({"always": {"pause": 0.002}, "now and then": {"delayed": 0.03}})
    def test_where_the_sockets_tell_nothing_and_the_machine_is_busy(self, case):
        played = play(crawl(5), Site(sees="nothing", **case), seeds=4)
        for scene in played:
            scene.measured_from += 1
        assert share(played) >= 0.99

    def test_where_the_sockets_tell_nothing_and_the_pages_are_quick(self):
        def traffic(scene):
            scene.measured_from, scene.end = START + 5, START + 8
            scenes.crawl(scene, 1.5)

        assert share(play(traffic, Site(1, sees="nothing"), costs=(0.004, 0.005))) >= 0.99

    def test_behind_a_pool_after_one_request_has_hung(self):
        def traffic(scene):
            scenes.crawl(scene, 3)
            scene.send("outliers", [3], page=lambda: (scene.page()[0], 6))

        assert share(play(traffic, Site(threads=8, pool=4), kinds=1)) >= 0.95

    def test_when_one_client_was_busy_in_calm(self):
        def traffic(scene):
            poller = Client()
            times = [number / 15 for number in range(15 * START)]
            scene.send("polls", times, lambda: poller, lambda: ("/poll", 0.1))
            scenes.known_addresses(scene)

        assert share(play(traffic, seeds=2)) >= 0.95

    def test_ahead_of_light_bots_that_came_after_them(self):
        def traffic(scene):
            scene.measured_from, scene.end = 310, 330
            scene.visitors()
            bots = [Client() for _ in range(80)]
            for number, bot in enumerate(bots):
                times = [190 + number / 8, 200 + number / 8]
                scene.send("flood", times, lambda bot=bot: bot, lambda: ("/", 0.02))
            scene.send("flood", scene.times(2, 300), lambda: scene.random.choice(bots))

        assert share(play(traffic)) >= 0.95

    def test_in_the_end_when_a_very_slow_view_is_flooded_and_the_sockets_tell_nothing(self):
        def traffic(scene):
            scene.measured_from, scene.end = 40, 60
            scene.visitors()
            scene.send("flood", scene.times(0.2), page=lambda: ("/export", 5))

        assert share(play(traffic, BLIND, seeds=2)) >= 0.95

    def test_and_newcomers_while_others_wait_for_a_slow_page(self):
        def traffic(scene):
            scenes.crawl(scene, 2)
            scene.send("exports", [1, 4], page=export)
            for at in scene.times(0.1):
                scene.scripts.append(scene.enter("exports", at, Client(cookies={}), export))

        def export():
            return "/export", 2

        assert share(play(traffic, seeds=2), Scene.share_entered) >= 0.9

    def test_when_many_cheap_pages_are_flooded(self):
        def traffic(scene):
            scene.end = START + 6
            scenes.crawl(scene, 2)

        assert share(play(traffic, Site(1), costs=(0.007, 0.009), kinds=8)) >= 0.99

    def test_in_bursts_once_a_minute(self):
        assert play(scenes.bursts)[0].longest_wait() <= 4

    def test_when_one_address_claims_to_load_assets(self):
        def traffic(scene):
            bot = Client(accept="image/webp")
            scenes.crawl_by(scene, lambda: bot)
            scene.measured_from = START + 8

        assert share(play(traffic)) >= 0.99

    def test_in_a_flood_on_a_very_slow_view(self):
        def traffic(scene):
            scene.visitors(0.2)
            scene.send("flood", scene.times(2), page=lambda: ("/export", 5))
            scene.measured_from = START + 12

        assert share(play(traffic, seeds=6)) >= 0.95

    def test_on_random_sites(self):
        played = [random_site(seed) for seed in range(100, 124)]
        assert share(played) >= 0.98
        assert share(played, Scene.share_entered) >= 0.95


def random_site(seed):
    chance = random.Random(seed)
    sees = chance.choice(["all", "length"])
    site = Site(chance.choice([3, 4, 6]), chance.choice([1, 1, 2]), sees=sees)
    longest = chance.uniform(0.2, 0.5)
    costs = chance.uniform(0.05, longest), longest
    scene = Scene(site, seed, costs, chance.choice([1, 3, 40]), chance.uniform(0.2, 0.45))
    scene.end = START + 15
    flood = chance.choice([scenes.crawl, scenes.one_address, scenes.random_paths])
    host = Host(scene)
    flood(scene, chance.choice([1.5, 3, 6]))
    return host.run()


def polls(scene, at, busy_until=0):
    """One tab's long polls, which end when there is news."""
    client = Client()
    while at < 60:
        seconds = scene.random.uniform(0, 1 if at < busy_until else 25)
        yield (visit := scene.visit("polls", at, client, lambda s=seconds: ("/poll", s)))
        at = visit.end + visit.retry_after + 0.02


def visitor(scene):
    return scene.visits["visitors"][0].client


@once
class TestAPageThatIsNotFlooded:
    @pytest.mark.parametrize("times", [2, 5])
    def test_a_webhook_from_a_new_address(self, times):
        played = play(partial(scenes.webhook, times=times), seeds=4)
        assert share(played, Scene.share_served, "webhooks", 1.5) >= 0.95

    @named(
        {
            "fresh addresses": (Site(passes=True), {}),
            "one address": (Site(passes=True), {"client": lambda bot=Client(): bot}),  # noqa: B008
            "random paths": (Site(passes=True), {"target": lambda scene: f"/{scene.word()}"}),
            "CPU and threads": (Site(threads=8, burns=True, passes=True), {}),
            "CPU and gevent": (Site(server="gevent", burns=True, passes=True), {}),
        }
    )
    def test_a_cheap_page_and_a_pass(self, case):
        played = play(partial(scenes.flooded_search, **case[1]), case[0])
        assert share(played, Scene.share_served, "visitors", 0.5) >= 0.99
        assert share(played, Scene.share_served, "holders") >= 0.85
        assert played[0].capacity_used() >= 0.55
        assert case[0].burns or {visit.status for visit in played[0].visits["visitors"]} == {200}


@once
def test_a_surge_of_people_enters_in_order_of_arrival():
    [scene] = play(scenes.people, kinds=50)
    assert share([scene]) >= 0.99
    assert share([scene], Scene.share_in_order) >= 0.99
    assert scene.capacity_used() >= 0.7
    assert 2 < max(visit.retry_after for visit in scene.visits["arrivals"]) <= 20


@once
def test_of_a_crowd_those_who_are_in_keep_a_fast_site():
    played = play(scenes.crowd, seeds=5)
    assert share(played) >= 0.99
    assert share(played, Scene.share_served, "newcomers") >= 0.95
    assert share(played, Scene.share_in_order) >= 0.95
    assert min(scene.capacity_used() for scene in played) >= 0.7


@once
def test_and_so_they_do_where_a_click_is_several_requests():
    def person(scene, who, at, clicks):
        client = Client(cookies={})
        for number in range(6 * clicks):
            visit = yield from scene.enter(who if number else "arrivals", at, client)
            if not visit or visit.end > scene.end:
                return
            at = visit.end + (scene.random.uniform(3, 7) if number % 6 == 5 else 0)

    def traffic(scene):
        scene.measured_from, scene.end = 33, 68
        scene.scripts += [person(scene, "visitors", n / 3, 99) for n in range(16)]
        scene.scripts += [person(scene, "newcomers", 28 + n / 24, 9) for n in range(96)]

    played = play(traffic, costs=(0.05, 0.1))
    assert share(played) >= 0.99
    assert share(played, Scene.share_served, "newcomers") >= 0.9


@once
def test_in_a_long_line_the_page_says_about_how_long():
    def traffic(scene):
        scene.end = 400
        scene.visitors()
        for at in scene.times(0.2, START, 120):
            scene.scripts.append(scene.newcomer(at, 9, Client(cookies={})))

    [scene] = play(traffic)
    first_pages = {visit.at: visit.page for visit in scene.visits["arrivals"]}
    errors = []
    for came, entered in scene.entries[-100:]:
        number, unit = re.search(rb"in about (\d+) (\w+)", first_pages[came]).groups()
        errors.append(int(number) * {b"seconds": 1, b"minutes": 60}[unit] / (entered - came))
    assert 0.6 < statistics.median(errors) < 1.5


@once
def test_a_long_line_keeps_its_tickets_from_lapsing():
    def traffic(scene):
        scene.end = 200
        scene.send("first", [1], page=lambda: ("/", 0.9))
        for at in scene.times(6):
            scene.scripts.append(scene.enter("line", at, Client(cookies={}), lambda: ("/", 0.9)))

    [scene] = play(traffic, Site(1), costs=(0.9, 0.9))
    assert 10 < max(visit.retry_after for visit in scene.visits["line"]) <= 20


def test_the_price_of_a_page_is_what_it_takes_now():
    host = Host(Scene(Site()))
    scenes.slow_upstream(host.scene)
    seen = []
    host.at(END - 1, lambda: seen.append(figures(host.processes[0].guard.limiter.table)))
    host.run()
    [rates] = [row for row in seen[0]["paths"] if row["path"] == "GET /rates"]
    assert rates["seconds"] > 2


@once
class TestNothingIsRefused:
    @named(
        {
            "sync": Site(),
            "unix socket": UNIX,
            "unix socket and threads": Site(1, 8, sees="length"),
            "one worker": Site(1),
            "threads and a pool": Site(threads=8, pool=4),
            "threads and CPU": Site(threads=8, burns=True),
        }
    )
    @pytest.mark.parametrize("strangers", [0.2, 0.65, 0.8])
    def test_at_80_percent_of_capacity(self, case, strangers):
        seconds = 240 if case == Site() else 60
        traffic = partial(scenes.steady, strangers=strangers, seconds=seconds)
        assert share(play(traffic, case), Scene.refused) == 0

    @pytest.mark.parametrize(
        "site",
        [Site(), UNIX, Site(2, 8), Site(2, 8, sees="length")],
        ids=["tcp", "unix", "threads", "unix and threads"],
    )
    @named(
        {
            "a warm-up": scenes.warm_up,
            "a stall": scenes.stall,
            "a long stall": partial(scenes.stall, seconds=8),
            "300 assets": scenes.assets,
            "60 thumbnails": scenes.thumbnails,
            "a short burst": scenes.short_burst,
            "a few programs": scenes.programs,
            "one program": partial(scenes.programs, waiting=0, one_address=True),
        }
    )
    def test_in(self, case, site):
        assert share(play(case, site), Scene.refused) == 0

    def test_in_ten_minutes_at_80_percent_with_many_strangers(self):
        traffic = partial(scenes.steady, strangers=0.65, seconds=600)
        assert share(play(traffic, seeds=2), Scene.refused) == 0

    @pytest.mark.parametrize("site", [Site(), Site(1)], ids=["four workers", "one"])
    def test_at_80_percent_on_a_host_that_knows_nobody_yet(self, site):
        traffic = partial(scenes.steady, strangers=0.65, seconds=15)
        assert share(play(traffic, site, seeds=20), Scene.refused) == 0

    @pytest.mark.parametrize(("site", "kinds"), [(Site(2), 12), (Site(), 1)])
    def test_when_the_time_of_each_page_varies_widely(self, site, kinds):
        def traffic(scene):
            scenes.varying(scene)
            scenes.steady(scene, 0.25, 0.5, 120)

        assert share(play(traffic, site, seeds=6, kinds=kinds), Scene.refused) == 0

    @pytest.mark.parametrize(
        "site", [Site(2, 8, cpu=0.015, pool=5), Site(threads=8, pool=4)], ids=["2 x 8", "4 x 8"]
    )
    def test_likewise_behind_a_pool(self, site):
        def traffic(scene):
            scenes.varying(scene)
            scene.end = 80
            scene.visitors()
            scene.send("strangers", scene.times(0.4, 0))

        assert share(play(traffic, site, seeds=4), Scene.refused) == 0

    @named(MIXED)
    def test_at_80_percent_when_pages_both_burn_and_wait(self, case):
        assert share(play(partial(scenes.steady, strangers=0.4), case), Scene.refused) == 0

    def test_with_a_slow_upstream_under_gevent_when_pages_also_burn(self):
        played = play(partial(scenes.slow_upstream, rate=10), MIXED["gevent"])
        assert share(played, Scene.refused) == 0

    @pytest.mark.parametrize("site", [Site(), Site(2, 4)], ids=["sync", "threads"])
    def test_at_60_percent_when_each_click_is_six_requests(self, site):
        def traffic(scene):
            for tab in [Client() for _ in range(int(scene.capacity * 0.8))]:
                clicks = [*poisson(scene.random, 1 / 8, 0, 200)]
                scene.send("visitors", clicks * 6, lambda tab=tab: tab)

        assert share(play(traffic, site, seeds=3), Scene.refused) == 0

    def test_beside_an_export_that_burns_in_the_only_process(self):
        def traffic(scene):
            scene.send("strangers", poisson(scene.random, 10, 0, 20), page=lambda: ("/", 0.02))
            scene.send("exports", [1, 12], page=lambda: ("/export", 6))

        assert share(play(traffic, Site(1, 8, burns=True)), Scene.refused) == 0

    def test_at_80_percent_when_most_requests_are_cheap(self):
        assert share(play(scenes.with_cheap_requests, seeds=3), Scene.refused) == 0

    def test_of_a_few_programs_that_go_on_for_minutes(self):
        def traffic(scene):
            scene.end = 200
            scenes.programs(scene)

        assert share(play(traffic), Scene.refused) == 0

    @pytest.mark.parametrize("site", [Site(), Site(2, 8)], ids=["sync", "threads"])
    def test_in_a_burst_that_clears_just_within_three_seconds(self, site):
        def traffic(scene):
            scene.end = START
            scene.visitors(0.3)
            scene.send("strangers", [START + n / 1000 for n in range(int(2.7 * scene.capacity))])

        assert share(play(traffic, site, seeds=8), Scene.refused) == 0

    def test_at_80_percent_where_only_the_wait_is_known(self):
        assert share(play(scenes.steady, Site(sees="wait"), 2), Scene.refused) == 0

    def test_after_a_stall_of_the_only_kind_of_page(self):
        assert share(play(scenes.stall, seeds=4, kinds=1), Scene.refused) == 0

    def test_after_a_stall_with_many_threads(self):
        def traffic(scene):
            scene.send("visitors", poisson(scene.random, 60, 0, 5), page=lambda: ("/", 0.05))
            scene.stall = (1, 4)

        assert share(play(traffic, Site(4, 8)), Scene.refused) == 0

    @named({"assets": scenes.assets, "thumbnails": scenes.thumbnails})
    def test_of_a_page_where_the_queue_is_seldom_counted(self, case):
        assert share(play(case, Site(counting=0.02), seeds=3), Scene.refused) == 0

    @named({"half the site": (Site(), 0.5), **{name: (MIXED[name], 1 / 3) for name in MIXED}})
    def test_of_a_page_of_300_assets_while_others_browse(self, case):
        assert share(play(scenes.assets, case[0], seeds=2, share=case[1]), Scene.refused) == 0

    def test_of_a_page_whose_assets_wait_behind_a_visitor(self):
        def traffic(scene):
            scene.send("others", [START - 0.01] * 5, page=lambda: ("/", 0.2))
            scenes.assets(scene)

        assert share(play(traffic, seeds=3), Scene.refused) == 0

    def test_for_slow_thumbnails_that_do_not_say_what_they_are(self):
        traffic = partial(scenes.assets, count=60, seconds=0.4, accept="*/*")
        assert share(play(traffic), Scene.refused) == 0

    def test_of_a_cheap_app_that_is_never_idle(self):
        def traffic(scene):
            times = [number / 2400 for number in range(19_000)]
            scene.send("strangers", times, page=lambda: ("/", 0.00018))

        assert share(play(traffic, Site(1, sees="nothing")), Scene.refused) == 0

    def test_soon_after_a_flood_of_a_site_that_its_visitors_keep_busy(self):
        def traffic(scene):
            scene.end = 70
            scene.visitors(0.76)
            scene.send("flood", scene.times(5, START, START + 5))
            for at in scene.times(0.03, START):
                who = "newcomers" if at > 40 else "too soon"
                scene.scripts.append(scene.enter(who, at, Client(cookies={})))

        played = play(traffic, Site(8), seeds=2)
        assert share(played, Scene.share_served, "newcomers", 3) == 1

    @pytest.mark.parametrize(("load", "pages"), [(0.7, 1), (0.8, 4)])
    def test_soon_after_a_flood_of_a_busy_site_whose_visits_are_short(self, load, pages):
        def traffic(scene):
            scene.measured_from, scene.end = 60, 90
            scene.send("flood", scene.times(5, 20, 30))
            for at in scene.times(load / (pages + 1), 0):
                scene.scripts.append(scene.newcomer(at, pages, Client(cookies={})))

        assert share(play(traffic, seeds=4), Scene.share_served, "arrivals", 60) == 1

    def test_soon_after_a_flood_of_a_site_with_a_slow_report(self):
        def traffic(scene):
            scene.measured_from, scene.end = 70, 120
            scene.visitors(0.2)
            scene.send("flood", scene.times(5, 30, 40))
            for at in poisson(scene.random, 0.3, 0, 120):
                reader = scene.newcomer(at, 2, Client(cookies={}), lambda: ("/report", 2))
                scene.scripts.append(reader)

        assert share(play(traffic, seeds=4), Scene.share_served, "arrivals", 60) == 1

    @pytest.mark.parametrize("until", [40, 99], ids=["for ten seconds", "for good"])
    def test_soon_after_all_pages_have_become_slower_with_threads_to_spare(self, until):
        def traffic(scene):
            scenes.steady(scene, 0.1, 0.2, 80)
            scene.measured_from = 55
            for visit in scene.visits["visitors"] + scene.visits["strangers"]:
                visit.seconds *= 3 if 30 <= visit.at < until else 1

        assert share(play(traffic, Site(2, 8), 8), Scene.share_served, "strangers", 60) == 1

    def test_soon_after_a_flood(self):
        assert share(play(scenes.after_a_flood), Scene.refused) == 0

    def test_of_a_few_programs_where_the_sockets_tell_nothing(self):
        assert share(play(scenes.programs, BLIND), Scene.refused) == 0

    def test_or_held_for_long_of_a_sudden_crowd_under_gevent(self):
        def traffic(scene):
            scene.visitors()
            scene.send("strangers", [START + 3] * 40)

        assert share(play(traffic, GEVENT), Scene.share_served, "strangers", 2) == 1

    def test_of_a_sudden_crowd_on_a_new_page_under_gevent(self):
        def traffic(scene):
            scene.visitors(0.05)
            times = [START + 3] * 200 + [*poisson(scene.random, 50, START + 3, START + 10)]
            scene.send("strangers", times, page=lambda: ("/sale", 0.4))

        played = play(traffic, Site(1, server="gevent"))
        assert share(played, Scene.share_served, "strangers", 2.5) == 1

    def test_with_event_streams_on_most_threads(self):
        assert share(play(scenes.streams, Site(1, 8)), Scene.refused) == 0

    @pytest.mark.parametrize("rate", [3, 30])
    def test_with_a_slow_upstream_under_gevent(self, rate):
        played = play(partial(scenes.slow_upstream, rate=rate), GEVENT)
        assert share(played, Scene.refused) == 0
        assert share(played) == 1

    @pytest.mark.parametrize("seconds", [8, 30])
    def test_behind_a_slow_view_on_the_only_worker(self, seconds):
        def traffic(scene):
            scene.send("visitors", poisson(scene.random, 5, 0, 90), page=lambda: ("/", 0.005))
            scene.send("reports", [5, 45], page=lambda: ("/report", seconds))

        assert share(play(traffic, Site(1)), Scene.refused) == 0

    def test_when_one_request_in_ten_misses_the_cache(self):
        assert share(play(scenes.cache_misses, seeds=24), Scene.refused) == 0

    def test_beside_long_polls_when_the_news_becomes_rare(self):
        def traffic(scene):
            scene.scripts += [polls(scene, scene.random.uniform(0, 5), 25) for _ in range(60)]

        assert share(play(traffic, GEVENT, seeds=2), Scene.refused) == 0

    @pytest.mark.parametrize(("site", "tabs"), [(GEVENT, 200), (Site(2, 32), 40)])
    def test_beside_long_polls_that_end_when_there_is_news(self, site, tabs):
        def traffic(scene):
            scene.send("visitors", poisson(scene.random, 3, 0, 60), page=lambda: ("/", 0.05))
            scene.scripts += [polls(scene, scene.random.uniform(5, 15)) for _ in range(tabs)]
            scene.measured_from = 25

        played = play(traffic, site, seeds=2)
        assert share(played, Scene.refused) == 0
        assert share(played, Scene.share_served, "visitors", 0.1) == 1
