# cython: infer_types=True
"""A queue inside the app, as for a pool of database connections. Use it under the table's lock.

It shows as requests that take longer than their kinds usually do. A slow upstream makes them late
too, but all by about as much, whereas a queue makes them later and later. By Little's law, the
usual work that the app then finishes each second is the number that it really runs at once: the
pool's size. Cutting the requests in flight to that is the cure only if they are then on time,
which is Protego's test.
"""

from wsgi_guard._config.rates import SECOND
from wsgi_guard._overload.request import Request
from wsgi_guard._overload.shared import averaged, decayed, shared_fields
from wsgi_guard._store.table import Table

_SIZE = 0  # in thousandths of a request, or 0 while no pool is seen
_LATE_LEAD = 1  # by how many the latest requests were late ones
_FIRST_LATENESS = 2  # of the request that began that lead
_LATENESS = 3
_WINDOW_AT = 4
_WINDOW_WORK = 5  # the usual cost of what has finished since
_WINDOW_WALL = 6  # and what it took
_FUTILE = 7  # by how many the requests that started under the limit were late all the same
_UNPROVEN = 8  # see `is_surging`
_UNPROVEN_AT = 9
_FUTILE_AT = 10  # when a limit was last dropped because it did not help
_SLOWER_BY = 11  # the lateness excused since then: twice its mean, for the longer pages

_CLEAR_LEAD = 5  # one slow page among quick ones does not reach it
_WINDOW = SECOND  # in which enough requests finish to tell the pool's size
_RELEARN = 60 * SECOND  # in which pages that have all become slower get a new usual cost
_STEP = 500  # by which a limit rises while nothing waits, since it caps what can be measured
_SMALLEST = 2000  # under a lower limit, too few requests finish to show that it could rise
_SLOW_START = 2 * SECOND  # of usual work, which a small pool clears within the tolerated wait


class Pool:
    def __init__(self, table: Table, tolerated: int) -> None:
        self.state = shared_fields(table, "pool")
        self.margin = tolerated // 5  # of lateness, which any page has now and then

    def limit(self) -> int:
        """Return how many requests may be in flight, or 0 for any number."""
        return (self.state.get(_SIZE) + 500) // 1000

    def lateness(self) -> int:
        return self.state.get(_LATENESS)

    def forget(self) -> None:
        for field in range(_UNPROVEN):
            self.state.set(field, 0)

    def is_surging(self, now: int) -> bool:
        """Has much more work begun than the app has shown that it can do at once?

        What has entered a pool's queue cannot be shed any more, and with greenlets there is no end
        to what may enter. So, as in TCP's slow start, each request that finishes on time makes way
        for two.
        """
        return self.add_unproven(0, now) > _SLOW_START

    def may_queue(self) -> bool:
        return self.limit() > 0 or self.is_forming()

    def is_forming(self) -> bool:
        """May a queue be forming? Then what requests take now is not their usual time."""
        return self.state.get(_LATE_LEAD) > 0 and self.state.get(_UNPROVEN) > 0

    def add_unproven(self, work: int, now: int) -> int:
        elapsed = now - self.state.get(_UNPROVEN_AT)
        total = decayed(self.state.get(_UNPROVEN), elapsed, _SLOW_START) + work
        self.state.set(_UNPROVEN, total)
        self.state.set(_UNPROVEN_AT, now)
        return total

    def start(self, request: Request, now: int) -> None:
        """A slow kind is never held back, so it must not cause others to be."""
        request.unproven = request.feared if request.feared <= _WINDOW else 0
        self.add_unproven(request.unproven, now)

    def finish(self, request: Request, wall: int, is_sample: bool, now: int) -> None:
        state = self.state
        excused = state.get(_SLOWER_BY) if now - state.get(_FUTILE_AT) < _RELEARN else 0
        lateness = max(wall - request.usual - excused, 0)
        is_late = is_sample and 2 * (lateness - self.margin) > request.usual
        self.add_unproven(request.unproven * (-1 if is_late else -2), now)
        lead = state.get(_LATE_LEAD)
        if not (is_sample and (is_late or lead or self.limit())):
            return
        if request.cost < self.margin // 10:
            return  # a static file says nothing of a database
        if request.slowed_since and self.limit():  # it is late for a reason of its own
            self.adjust(request, is_late, now)
            return
        if not (lead or self.limit()):
            state.set(_FIRST_LATENESS, lateness)
            state.set(_LATENESS, lateness)
            self.open_window(now)
        else:
            state.add(_WINDOW_WORK, request.usual)
            state.add(_WINDOW_WALL, min(wall, 3 * request.usual))
            state.set(_LATENESS, averaged(state.get(_LATENESS), lateness, _CLEAR_LEAD))
        state.set(_LATE_LEAD, min(max(lead + (1 if is_late else -1), 0), _CLEAR_LEAD))
        if self.limit():
            self.adjust(request, is_late, now)
        elif (
            state.get(_LATE_LEAD) == _CLEAR_LEAD
            and state.get(_LATENESS) > state.get(_FIRST_LATENESS) + self.margin
        ):
            state.set(_SIZE, self.delivered(now))
            self.open_window(now)

    def adjust(self, request: Request, is_late: bool, now: int) -> None:
        """Follow the pool's size, or drop a limit that does not help."""
        state = self.state
        if request.under_limit:
            state.set(_FUTILE, max(state.get(_FUTILE) + (1 if is_late else -1), 0))
        if state.get(_FUTILE) >= _CLEAR_LEAD:
            state.set(_FUTILE_AT, now)
            state.set(_SLOWER_BY, 2 * state.get(_LATENESS))
            self.forget()
        elif not (request.overloaded or state.get(_LATE_LEAD)):
            self.forget()
        elif now - state.get(_WINDOW_AT) >= _WINDOW:
            size = max(averaged(state.get(_SIZE), self.delivered(now), 2), _SMALLEST)
            # While requests are on time, it may be only that too few came to fill the pool.
            is_full = 5 * state.get(_WINDOW_WALL) > 6 * state.get(_WINDOW_WORK)
            step = _STEP if state.get(_LATENESS) < self.margin // 10 else 0
            state.set(_SIZE, size if is_full else max(size, state.get(_SIZE)) + step)
            self.open_window(now)

    def delivered(self, now: int) -> int:
        return 1000 * self.state.get(_WINDOW_WORK) // max(now - self.state.get(_WINDOW_AT), 1)

    def open_window(self, now: int) -> None:
        self.state.set(_WINDOW_AT, now)
        self.state.set(_WINDOW_WORK, 0)
        self.state.set(_WINDOW_WALL, 0)
