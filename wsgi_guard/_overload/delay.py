# cython: infer_types=True
"""Is there a queue, and is it an overload? It does no I/O. Use it under the table's lock.

A queue stands for as long as no thread has been idle, which is CoDel's test. Its delay is the wait
that a request reports, or the time that the queue's length will take to serve. Where neither can
be read, it is the time for which the queue has stood.

An overload begins when the queue outlasts a burst, and is longer than a busy site's ever is by
chance. What a stall or one browser's page has put in the queue is excused while it shrinks.
"""

from wsgi_guard._config.rates import SECOND
from wsgi_guard._overload.load import Load
from wsgi_guard._overload.request import UNKNOWN, Request
from wsgi_guard._overload.shared import SILENCE, WAIT, averaged, shared_fields
from wsgi_guard._store.table import Table

_TAKEN_AT = 0  # when a worker last took a request
_MEAN_COST, _MEAN_CPU = 1, 2
_TYPICAL_COST = 3  # in calm: see `note_finished`
_STRANGERS = 4  # per mille of the requests: from an unknown client, or one that has just asked
_CALM_STRANGERS, _CALM_OTHERS = 5, 6  # of those that met no queue; both grow from 0 on a new host
_CIRCLING = 7  # per mille of the requests: from a client that waits for each answer
_CLEAR_AT = 8  # when there last was no queue
_SEEN_AT = 9  # when there last was none, or a reading showed it
_EXCESS_SINCE = 10  # when it last was no longer than what is excused
_LONG_SINCE = 11  # when the wait for that excess last was tolerable
# The rest are 0 while there is no queue.
_TAKEN, _WAITING, _IS_SEEN, _DELAY = range(12, 16)
_STALL, _EXCUSED, _EXCUSED_UNTIL = 16, 17, 18  # a stall's length, and the requests that it has left
_CAME = 19  # how many requests had come to the queue in all when it was last counted
_PAGE_SIZE, _PAGE_ENDS = 20, 21  # how many a page may have, and when they should be served
_FOLLOWING = 22  # per mille of the requests: from a client that has just asked, as within a click

_WAIT, _SILENCE, _UNKNOWN = WAIT, SILENCE, UNKNOWN
_BURST = 5 * SECOND // 2  # plus the tolerated wait, in which a burst may clear
_ERROR = 25  # percent, by which the time that a queue will take may be misjudged
_BY_CHANCE = 36  # requests, a queue that a site at 80% of its capacity hardly ever has
_BY_CHANCE_FOR = 45 * SECOND  # the longer the wait has been too long, the less is by chance
_PER_CLICK = 6  # requests at most, or a few bots that never pause would pass for one click
_IN_A_SURGE = 13  # requests; chance is a poor excuse when strangers have suddenly come
_SURGE = 400  # per mille more strangers than in calm
_STALL_CLEARS = 5  # times its length, in which a site at 80% makes up for a stall
_PAGE = 75  # requests: 60 thumbnails that do not say what they are, and others meanwhile
_ASSETS = 340  # likewise, for 300 assets
_AT_ONCE = 4  # a page takes this many times longer to serve than to arrive; a small flood does not
_LEAST_SHARE = 500_000  # refusing requests that are served faster than this would save nothing
_IDLE_WEIGHT = 30  # an idle moment makes up for this many busy ones, as a site at 80% has plenty
_CALM = 32  # requests, of which the first of a flood must be few
_TYPICAL_OF = 10 * SECOND  # of work, so that no one slow request decides what is typical
_RECENT = 16  # requests, which make a mean


class Delay:
    def __init__(self, table: Table, load: Load) -> None:
        self.fields = table.fields
        self.state = shared_fields(table, "delay")
        self.load = load
        self.tolerated = load.tolerated
        self.patience = load.tolerated + _BURST

    def value(self) -> int:
        return self.state.get(_DELAY)

    def stood(self, now: int) -> int:
        return now - self.state.get(_CLEAR_AT)

    def is_seen(self) -> bool:
        """Did the latest reading show a queue?"""
        return self.state.get(_IS_SEEN) != 0

    def waiting(self) -> int:
        """Return the queue's length, or -1 if that cannot be had."""
        return self.state.get(_WAITING)

    def share(self) -> int:
        """Return how long all the workers together need for a request."""
        return self.load.share_of(self.state.get(_MEAN_COST), self.state.get(_MEAN_CPU)) + 1

    def page_share(self) -> int:
        """Likewise for a typical page, which no number of static files makes seem cheap."""
        return max(self.share(), self.load.share_of(self.state.get(_TYPICAL_COST), 0) * 4 // 5)

    def note_taken(self, request: Request, idle_time: int, now: int) -> None:
        """Count a request out of the queue. `idle_time` is how long its worker had been idle."""
        state = self.state
        pause = now - state.get(_TAKEN_AT) if state.get(_TAKEN_AT) else _SILENCE  # a warm-up
        state.set(_TAKEN_AT, now)
        stranger = 1000 if request.rank == _UNKNOWN or request.is_circling else 0
        # A few requests say little of a long queue, and those from before it say nothing.
        like_the_queue = max(min(self.waiting(), state.get(_TAKEN)), _RECENT)
        self.average(_MEAN_COST, min(request.usual, self.patience), like_the_queue)
        self.average(_MEAN_CPU, request.cpu, like_the_queue)
        self.average(_STRANGERS, stranger, _RECENT)
        self.average(_FOLLOWING, 1000 * request.is_circling, _CALM)
        if idle_time > self.only_seems_idle(request, now):
            self.average(_CALM_STRANGERS, stranger, _CALM)
            self.average(_CALM_OTHERS, 1000 - stranger, _CALM)
            self.clear(now)
            return
        if not state.get(_CLEAR_AT):
            self.clear(now)
        state.add(_TAKEN, 1)
        if idle_time and not self.is_seen():
            request.was_idle = False
            for field in range(_CLEAR_AT, _TAKEN):
                state.set(field, min(state.get(field) + idle_time * _IDLE_WEIGHT, now))
        # A socket that shows no queue is believed even of a client with several connections.
        waits = request.is_circling and (request.has_one_connection or self.waiting() == 0)
        self.average(_CIRCLING, 1000 if waits or not request.address else 0, _RECENT)
        # A queue that cannot be counted is excused once, or a flood of a slow view always would be.
        if pause > self.load.slow and (self.waiting() > 0 or self.stood(now) // 2 < pause):
            state.set(_STALL, max(state.get(_STALL), pause))
            state.set(_EXCUSED, state.get(_STALL) // self.share())
            state.set(_EXCUSED_UNTIL, now + min(pause, _SILENCE) * _STALL_CLEARS)
            state.set(_EXCESS_SINCE, now + self.tolerated)  # by when the queue has been counted

    def note_finished(self, wall: int) -> None:
        """Learn the mean cost in calm, with each request weighted by its time.

        That is what the waits that come by chance grow with. The plain mean would have them shrink
        with each cached page and static file.
        """
        wall = min(wall, self.load.slow, _TYPICAL_OF)
        step = (wall - self.state.get(_TYPICAL_COST)) * (wall / float(_TYPICAL_OF))
        self.state.add(_TYPICAL_COST, int(step))

    def only_seems_idle(self, request: Request, now: int) -> int:
        """Return for how long a busy machine may keep a worker from the queue.

        A queue that cannot be read is not gone after such a moment, but only seems to be younger.
        """
        if not self.is_seen():
            return 0 if request.overloaded else self.stood(now) // _IDLE_WEIGHT
        return self.tolerated if self.value() > self.patience else self.load.brief

    def average(self, field: int, sample: int, weight: int) -> None:
        self.state.set(field, averaged(self.state.get(field), sample, weight))

    def clear(self, now: int) -> None:
        for field in range(_CLEAR_AT, _PAGE_ENDS + 1):
            self.state.set(field, now if field < _TAKEN else 0)

    def may_hide(self, now: int) -> bool:
        """May a queue stand that matters, although no reading shows it?"""
        return self.stood(now) > max(self.load.brief, self.state.get(_TAKEN) * _LEAST_SHARE)

    def wants_length(self, request: Request, now: int) -> bool:
        """Is it worth asking the system how long the queue is?"""
        if self.is_under_control(request):
            return False
        wait = request.wait
        return wait > self.load.brief or self.is_seen() or (wait <= 0 and self.may_hide(now))

    def is_under_control(self, request: Request) -> bool:
        """In an overload, a wait that is tolerated makes the queue's length of no account."""
        return request.overloaded and 0 < request.wait <= self.tolerated

    def note_length(self, waiting: int, inside: int) -> None:
        """Of those waiting, some are `inside` the guard or the app, and so have been taken."""
        self.state.set(_WAITING, waiting)
        self.state.set(_CAME, max(self.state.get(_TAKEN) - inside, 0) + waiting)

    def note_sample(self, request: Request, wait: int, now: int) -> None:
        """Measure the delay. The request's `wait` is -1 if that cannot be read."""
        state = self.state
        if self.is_under_control(request):
            self.note_length(0, 0)
        if wait < 0 and self.waiting() < 0 and self.is_seen():
            return  # a request that tells nothing does not overturn one that did
        state.set(_IS_SEEN, wait > self.load.brief or self.waiting() > 0)
        if self.is_seen():
            state.set(_SEEN_AT, now)
        elif request.was_idle:
            self.clear(now)
        delay = max(wait, self.waiting() * self.share(), 0)
        if wait < 0 < self.waiting():  # Little's law gives the wait, whatever the pages cost now
            delay = max(delay, self.stood(now) // state.get(_CAME) * self.waiting())
        # A few clients that each wait for their answer keep the workers busy, but make no queue.
        if self.may_hide(now) and (request.overloaded or 2 * state.get(_CIRCLING) < 1000):
            delay = max(delay, now - state.get(_SEEN_AT))
        state.set(_DELAY, delay)
        self.fields.set(_WAIT, wait if wait > 0 else self.estimate(now))
        self.note_page(request, wait, now)
        self.note_excess(now)

    def note_excess(self, now: int) -> None:
        """What a stall has left is excused only down to the shortest that the queue has been."""
        state, length = self.state, self.value() // self.share()
        if now > state.get(_EXCUSED_UNTIL):
            state.set(_STALL, 0)
        state.set(_EXCUSED, min(state.get(_EXCUSED), state.get(_STALL) // self.share()))
        if state.get(_EXCUSED) >= max(length, 1) and now > state.get(_EXCESS_SINCE):
            state.set(_EXCUSED, length)
            state.set(_EXCESS_SINCE, now)
        if self.excess() <= self.tolerated:
            state.set(_LONG_SINCE, now)

    def excess(self) -> int:
        """Return the delay that is not excused."""
        excused = min(self.state.get(_EXCUSED), self.value() // self.share()) * self.share()
        return self.value() - excused * (100 + _ERROR) // 100

    def estimate(self, now: int) -> int:
        """Return the wait of a request that cannot tell its own."""
        return min(self.stood(now), self.value())

    def note_page(self, request: Request, wait: int, now: int) -> None:
        """Give a browser the time to load its page. Anyone can claim that, hence the bounds."""
        state = self.state
        came_at_once = self.value() > _AT_ONCE * (self.stood(now) - max(wait, 0))
        if (request.is_circling or not request.address) and (request.is_asset or came_at_once):
            size = _ASSETS if request.is_asset else _PAGE
            state.set(_PAGE_SIZE, max(state.get(_PAGE_SIZE), size))
            state.set(_PAGE_ENDS, now + self.value())
        # Those that have been served count half, since other visitors go on coming meanwhile.
        taken = state.get(_TAKEN)
        if max(state.get(_CAME), taken) - taken // 2 > state.get(_PAGE_SIZE):
            state.set(_PAGE_ENDS, 0)

    def overloads(self, is_hogged: bool, now: int) -> bool:
        """Does an overload begin? A page that has slowed and hogs the workers has no excuse."""
        state, share = self.state, self.share()
        if is_hogged:
            by_chance = 2 * state.get(_TYPICAL_COST)  # slow requests meet where they are usual
            return self.value() > max(self.patience - self.stood(now), self.tolerated, by_chance)
        excused = state.get(_EXCUSED)
        stood = now - max(state.get(_EXCESS_SINCE), state.get(_PAGE_ENDS))
        to_come = max(self.waiting() - excused, 0) * share * 100 // (100 + _ERROR)
        # A page's assets may wait behind a few other requests, so those must have been seen.
        is_known = 2 * state.get(_TAKEN) >= _RECENT or self.stood(now) > self.patience
        if stood + to_come * is_known < self.patience:
            return False
        chance = _IN_A_SURGE if self.is_surge() and not excused else self.by_chance()
        percent = max(100 - (now - state.get(_LONG_SINCE)) // (_BY_CHANCE_FOR // 100), 0)
        return self.excess() > max(chance * self.page_share() * percent // 100, self.tolerated)

    def by_chance(self) -> int:
        """With n requests to a click, a queue that comes by chance is (n + 1) / 2 times as long."""
        per_click = min(1_000_000 // (1001 - self.state.get(_FOLLOWING)), 1000 * _PER_CLICK)
        return _BY_CHANCE * (per_click + 1000) // 2000

    def is_surge(self) -> bool:
        """Have strangers suddenly crowded out the others?"""
        state, strangers = self.state, self.state.get(_STRANGERS)
        has_risen = strangers > state.get(_CALM_STRANGERS) + _SURGE
        return has_risen and 1000 - strangers < state.get(_CALM_OTHERS)
