"""Floods and false alarms, which both the simulated host and `benchmarks/flood.py` run.

Each is a function that fills a Scene with traffic. Pages take 50 to 500 ms, and the earlier
visitors use a third of the capacity.
"""

import random
import string
from collections import defaultdict
from dataclasses import dataclass

from flooding import Client, Visit, once, poisson

START, END = 8, 28  # of a flood, in seconds


@dataclass
class Site:
    processes: int = 4
    threads: int = 1
    server: str = "gunicorn"  # or gevent, asgi, waitress, uwsgi, granian
    sees: str = "all"  # or "length", as on a unix socket; "wait"; "nothing"; or "zeros"
    pool: int = 0  # connections to the database, which each view needs
    burns: bool = False  # the views use the CPU, on two cores
    cpu: float = 0  # otherwise, the seconds of it that each uses besides its waits
    passes: bool = False
    counting: float = 0  # the CPU time that asking for the queue's length takes
    delayed: float = 0  # the share of requests that a busy machine hands over 20 ms late
    pause: float = 0.0003  # what the server spends on any request, and all that a refusal costs

    @property
    def width(self):
        return self.pool or (
            min(self.processes, 2) if self.burns else self.processes * self.threads
        )

    def capacity(self, seconds):
        """Return how many pages it can serve a second."""
        if self.pool or not self.cpu:
            return self.width / seconds
        cores = min(self.processes, 2) / self.cpu
        return cores if self.server == "gevent" else min(self.width / (seconds + self.cpu), cores)


class Scene:
    def __init__(self, site, seed=0, costs=(0.05, 0.5), kinds=12, share=1 / 3, pause=4):
        self.share, self.pause = share, pause  # of the earlier visitors
        self.site = site
        self.random = random.Random(seed)
        low, high = costs
        self.pages = [
            (f"/{self.word()}/{{}}", low + (high - low) * (n + 0.5) / kinds) for n in range(kinds)
        ]
        self.capacity = site.capacity((low + high) / 2)
        self.width = self.capacity * (low + high) / 2  # the pages that can wait at once
        self.scripts = []
        self.visits = defaultdict(list)  # by who sent them
        self.entries = []  # when each newcomer came, and when it was in
        self.buy_pass = None  # set by whoever runs the scene: it returns cookies
        self.stall = (0, 0)  # from when to when the database stands still
        self.measured_from, self.end = START + 3, END

    def word(self):
        return "".join(self.random.choices(string.ascii_lowercase, k=9))

    def page(self):
        target, seconds = self.random.choice(self.pages)
        return target.format(self.random.randrange(10**6)), seconds

    def times(self, share, start=START, end=None):
        return poisson(self.random, share * self.capacity, start, end or self.end)

    def visit(self, who, at, client, page=None, method="GET"):
        self.visits[who].append(Visit(at, *(page or self.page)(), client, method))
        return self.visits[who][-1]

    def send(self, who, times, client=Client, page=None, method="GET"):
        self.scripts += [once(self.visit(who, at, client(), page, method)) for at in times]

    def visitors(self, share=None, page=None, method="GET"):
        """Each asks every few seconds. Half of them are programs that keep no cookies."""
        share = share or self.share
        count = max(round(share * self.capacity * self.pause), 1)
        pause = count / (share * self.capacity)
        for number in range(count):
            client = Client(cookies={} if number % 2 else None)
            times = [self.random.uniform(0, min(pause, START - 2))]
            while (at := times[-1] + pause * self.random.uniform(0.5, 1.5)) < self.end:
                times.append(at)
            self.send("visitors", times, lambda client=client: client, page, method)

    def enter(self, who, at, client, page=None):
        """Follow the waiting page until it lets the client in. Return the visit that it did."""
        chosen = (page or self.page)()
        while at < self.end + 5:
            yield (visit := self.visit(who, at, client, lambda: chosen))
            if visit.status != 503:
                return visit
            at = visit.end + visit.retry_after
        return None

    def loop(self, who, at, client, obeys=False):
        """Ask again as soon as the answer has come, or if it `obeys`, when Retry-After says."""
        while at < self.end:
            yield (visit := self.visit(who, at, client()))
            at = visit.end + (visit.retry_after if obeys else 0.1)

    def newcomer(self, at, pages, client, page=None):
        entry = [at, float("inf")]
        self.entries.append(entry)
        visit = yield from self.enter("arrivals", at, client, page)
        entry[1] = visit.end if visit else entry[1]
        for _ in range(pages):
            if visit and (at := visit.end + self.random.uniform(2, 6)) < self.end:
                visit = yield from self.enter("newcomers", at, client, page)

    def newcomers(self, share=0.05, pages=2, page=None, solve=False):
        for at in self.times(share, START + 3, self.end - 3):
            client = Client(cookies=self.buy_pass() if solve else {})
            self.scripts.append(self.newcomer(at, pages, client, page))

    def share_served(self, who="visitors", within=1):
        visits = [visit for visit in self.visits[who] if visit.at >= self.measured_from]
        return sum(v.status == 200 and v.latency <= within for v in visits), len(visits)

    def share_entered(self, within=3):
        return sum(end - at <= within for at, end in self.entries), len(self.entries)

    def capacity_used(self):
        work = sum(
            visit.seconds
            for visits in self.visits.values()
            for visit in visits
            if visit.status == 200 and self.measured_from <= visit.end < self.end
        )
        return work / (self.end - self.measured_from) / self.width

    def refused(self):
        visits = [visit for some in self.visits.values() for visit in some]
        return sum(visit.status != 200 for visit in visits), len(visits)

    def longest_wait(self):
        return max(v.latency if v.status == 200 else float("inf") for v in self.visits["visitors"])

    def share_in_order(self):
        """Of newcomers who came over 5 s apart, the pairs in which the later was not in first."""
        pairs = [(a, b) for a in self.entries for b in self.entries if b[0] - a[0] > 5]
        pairs = [(a, b) for a, b in pairs if min(a[1], b[1]) < self.end]
        return sum(a[1] <= b[1] for a, b in pairs), len(pairs)


def crawl(scene, times=5, page=None, method="GET"):
    scene.visitors()
    scene.newcomers()
    scene.send("flood", scene.times(times), page=page, method=method)


def one_path(scene, target, method="GET", times=5):
    """The visitors use the flooded path for half of what they do."""

    def page():
        return target, scene.random.uniform(0.05, 0.5)

    scene.visitors(1 / 6)
    scene.visitors(1 / 6, page, method)
    scene.newcomers()
    scene.send("flood", scene.times(times), page=page, method=method)


def crawl_by(scene, clients, times=5):
    scene.visitors()
    scene.newcomers()
    scene.send("flood", scene.times(times), clients)


def known_addresses(scene, times=5, count=40):
    bots = [Client(cookies={}) for _ in range(count)]
    for number, bot in enumerate(bots):
        first = number / count * (START - 4)
        scene.send("flood", [first, first + 3], lambda bot=bot: bot, lambda: ("/", 0.02))
    crawl_by(scene, lambda: scene.random.choice(bots), times)


def solved_passes(scene, times=5):
    passes = [scene.buy_pass() for _ in range(50)]
    crawl_by(scene, lambda: Client(cookies=dict(scene.random.choice(passes))), times)


def shared_tickets(scene, times=5):
    jars = [{} for _ in range(5)]
    crawl_by(scene, lambda: Client(cookies=scene.random.choice(jars)), times)


def one_address(scene, times=20):
    bot = Client()
    crawl_by(scene, lambda: bot, times)


def random_paths(scene, times=20):
    crawl(scene, times, lambda: (f"/{scene.word()}", scene.page()[1]))


def flooded_search(scene, times=20, client=Client, target=lambda scene: "/search?q=a"):
    """The visitors are strangers too, but read a 5 ms home page. Pass holders use the search."""
    scene.capacity = scene.site.width / 0.2
    scene.measured_from, scene.end = START + 2, START + 8
    scene.send("visitors", poisson(scene.random, 20, 0, scene.end), page=lambda: ("/", 0.005))
    scene.send("flood", scene.times(times), client, lambda: (target(scene), 0.2))
    for at in scene.times(0.15) if scene.site.passes else ():
        holder = Client(cookies=scene.buy_pass())
        scene.scripts.append(once(scene.visit("holders", at, holder, lambda: ("/search?q=b", 0.2))))


def varying(scene, spread=1):
    """Make the time of each page lognormal, with the same mean."""
    page = scene.page

    def varied():
        target, seconds = page()
        return target, seconds * scene.random.lognormvariate(-(spread**2) / 2, spread)

    scene.page = varied


def cached(scene):
    """Make the site one kind of page, which takes 20 ms, but 1.5 s one time in ten."""
    scene.page = lambda: ("/product/1", 1.5 if scene.random.random() < 0.1 else 0.02)
    scene.capacity = scene.site.width / 0.168


def varying_crawl(scene, times=5):
    varying(scene)
    crawl(scene, times)


def cached_crawl(scene, times=5):
    cached(scene)
    crawl(scene, times)


def cold_crawl(scene, times=1):
    """The crawl asks only for what is not cached."""
    cached(scene)
    crawl(scene, times, lambda: ("/product/2", 1.5))


def patient_crawl(scene, times=5):
    """Each fresh address keeps its cookies and follows the waiting page."""
    scene.visitors()
    if scene.site.passes:
        scene.newcomers(solve=True)
    scene.scripts += [scene.enter("flood", at, Client(cookies={})) for at in scene.times(times)]


def slow_queries(scene):
    end = scene.end
    scene.visitors()
    scene.send("searches", poisson(scene.random, 3, 0, end), page=lambda: ("/search?q=a", 0.03))
    scene.send("flood", poisson(scene.random, 3, START, end), page=lambda: ("/search?q=b", 3))
    scene.measured_from = START + 5


def slow_upstream(scene, rate=3):
    scene.visitors()
    users = [Client() for _ in range(4 * rate)]
    for seconds, start, end in (0.1, 0, START), (3, START, scene.end):
        times = poisson(scene.random, rate, start, end)
        page = ("/rates", seconds)
        scene.send("slow", times, lambda: scene.random.choice(users), lambda page=page: page)
    scene.measured_from = START + 5


def lasting(scene, traffic):
    """The trouble lasts a minute, of which the second half counts."""
    scene.end = START + 60
    traffic(scene)
    scene.measured_from = START + 30


def bursts(scene, size=600):
    scene.end = START + 70
    scene.visitors()
    scene.send("flood", [at + n / 5000 for at in (START, START + 60) for n in range(size)])
    scene.measured_from = 0


def people(scene, times=2, pages=9):
    """Newcomers who would together ask for twice what the site can do."""
    scene.end = START + 60
    scene.visitors()
    for at in scene.times(times / (pages + 1), START):
        scene.scripts.append(scene.newcomer(at, pages, Client(cookies={})))
    scene.measured_from = START + 30  # the load takes 20 s to build up


def crowd(scene, times=2, pages=9):
    """As many people, but they come within four seconds, and others follow as they leave."""
    people(scene, times, pages)
    for _ in range(round(times * scene.capacity * scene.pause)):
        at = scene.random.uniform(START, START + 4)
        scene.scripts.append(scene.newcomer(at, pages, Client(cookies={})))
    scene.measured_from = START + 3


def webhook(scene, times=5):
    crawl(scene, times)
    hooks = poisson(scene.random, 0.7, START, END)
    scene.send("webhooks", hooks, page=lambda: ("/hooks/payment", 0.7), method="POST")


# No request of these may be refused.


def steady(scene, strangers=0.8, load=0.8, seconds=60):
    scene.end = seconds
    if load > strangers:
        scene.visitors(load - strangers)
    scene.send("strangers", scene.times(strangers, 0))


def with_cheap_requests(scene, seconds=60):
    """Four in five requests take 2 ms."""
    steady(scene, 0.38, 0.77, seconds)
    scene.send("cheap", scene.times(4, 0), page=lambda: ("/ping", 0.002))


def cache_misses(scene, seconds=60):
    cached(scene)
    steady(scene, 0.2, 0.5, seconds)


def stall(scene, seconds=2, load=0.7):
    steady(scene, load / 2, load, END)
    scene.stall = (START, START + seconds)


def warm_up(scene, seconds=5):
    scene.send("strangers", scene.times(0.7, 0))
    scene.stall = (0, seconds)


def assets(scene, count=300, seconds=0.05, accept="image/webp,*/*"):
    scene.end = START + 10
    scene.visitors()
    browser = Client(accept=accept)
    times = [START + n / 1000 for n in range(count)]
    scene.send("assets", times, lambda: browser, lambda: (f"/thumb/{scene.word()}", seconds))


def thumbnails(scene):
    assets(scene, 60, 0.2, "*/*")


def after_a_flood(scene):
    scene.send("flood", scene.times(20, 2, START))
    del scene.visits["flood"]
    scene.send("too soon", scene.times(0.7, START, START + 10))
    del scene.visits["too soon"]
    scene.send("strangers", scene.times(0.7, START + 10))


def short_burst(scene):
    scene.end = START + 10
    scene.visitors(0.1)
    scene.send("strangers", [START + n / 1000 for n in range(int(2.5 * scene.capacity))])


def streams(scene):
    count = scene.site.processes * scene.site.threads * 5 // 8
    scene.send("streams", [1 + n / 10 for n in range(count)], page=lambda: ("/events", END - 2))
    scene.send("strangers", scene.times(0.1, 0))


def programs(scene, waiting=2, one_address=False):
    count = scene.site.width + waiting
    clients = [Client()] * count if one_address else [Client() for _ in range(count)]
    scene.scripts += [
        scene.loop("programs", n / 10, lambda c=c: c, True) for n, c in enumerate(clients)
    ]
    scene.send("strangers", scene.times(0.03, 0))
