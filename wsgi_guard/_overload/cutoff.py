# cython: infer_types=True
"""How many are served: one cutoff in the order of clients. Use it under the table's lock.

The host adds up what the clients that are in have lately asked for, at each level of their order
(see clients.py). If that is too much, the cutoff is the level at which the sum passes what the
workers can do, as in DAGOR. What they leave goes to the line of tickets, the oldest first, and what
the line leaves goes to strangers. Kinds of page that are no part of the trouble are found from the
same kind of sum, and are served to anyone.
"""

from wsgi_guard._config.rates import SECOND
from wsgi_guard._overload import shared
from wsgi_guard._overload.clients import HEAVY
from wsgi_guard._overload.request import UNKNOWN, Request
from wsgi_guard._overload.shared import Scale, averaged, decayed, shared_fields, step_of
from wsgi_guard._store.table import Table

# How long a request may have waited, where that is not a time.
ANY_WAIT, IF_ROOM, NOT_NOW = 2**62, 0, -1

_CUTOFF = 0
_QUIET_BELOW, _CHEAP_BELOW = 1, 2  # steps of a kind's demand
_LIGHT = 3  # what the light clients ask for
_IS_OPEN = 4  # whether more are let in
_ENTERED = 5  # what those who were let in from the line asked for then
_ENTERED_BEFORE = 6  # a moving average of that
_HEAD = 7  # tickets younger than this wait for older ones
_LIGHT_SHARE = 8  # the percentage of the latest requests that came from light clients
_UPDATED_AT, _WINDOW_AT, _WINDOW_DEMAND = range(9, 12)
_LEEWAY = 12  # how long a client that is in may have waited, even if it is past the cutoff

_ANY_WAIT, _IF_ROOM, _NOT_NOW, _HEAVY, _UNKNOWN = ANY_WAIT, IF_ROOM, NOT_NOW, HEAVY, UNKNOWN
_BEGAN_AT, _MEMORY, _SILENCE, _SECOND = shared.BEGAN_AT, shared.MEMORY, shared.SILENCE, SECOND
_LEVELS = shared.LEVELS
_PERCENT = shared.MEMORY // 100  # of the host's time, as a sum of demand
_UPDATE_EVERY = SECOND // 25  # since adding up the levels takes longer than a refusal
_WINDOW = 3 * SECOND  # in which all must fit, so that an overload ends within 10 s of its flood
_HEAD_MEMORY = 10 * SECOND  # so that the line moves on when its oldest tickets have been given up
_CHEAP = SECOND // 100  # a kind that takes less is quiet whenever it fits, like a static file
_QUIET_STEPS = 6  # a quiet kind has an eighth of a flooded one's demand, which is beyond chance
_SAMPLES = 8  # requests, so that one visitor among a flood does not make the queue theirs

_FITS = 90 * _PERCENT  # up to here nobody who is in is shed
_FULL = 75 * _PERCENT  # at which waits are still short
_WITH_HEAVY = 60 * _PERCENT  # up to which heavy clients may queue, once not all fit
_CRAWLED = 150 * _PERCENT  # more than people who were let in ask for, so the line must not wait
_FOR_THE_LINE = 15 * _PERCENT  # which clients that ask for too much cannot take from it
_FOR_QUIET_KINDS = 25 * _PERCENT  # so that a flood of a cheap page is not quiet
_UNSEEN = 60 * _PERCENT  # what those served just before an overload may yet come back for


class Cutoff:
    def __init__(self, table: Table, tolerated: int) -> None:
        self.fields = table.fields
        self.state = shared_fields(table, "cutoff")
        self.by_level = Scale(table, "levels")
        self.by_kind = Scale(table, "demand")
        self.tolerated = tolerated

    def place(self, request: Request) -> int:
        """Count what the request asks for, and return how long it may have waited."""
        state, level, is_in = self.state, request.level, request.rank != _UNKNOWN
        if not request.is_in_line():  # a retry from the line asks for nothing new
            state.add(_WINDOW_DEMAND, request.share)
        is_light = request.is_light()
        state.set(_LIGHT_SHARE, averaged(state.get(_LIGHT_SHARE), 100 * is_light, _SAMPLES))
        if is_in:
            # All that the client has asked for moves to its present level, as a bot begins light.
            if request.counted_at >= 0:
                self.by_level.add(request.counted_at, -request.counted)
            self.by_level.add(level, request.counted + request.share)
            if level < state.get(_CUTOFF) and (is_light or state.get(_CUTOFF) == _LEVELS):
                # Once the sums show that all fit, a client may wait behind a burst of its own.
                is_burst = request.used < 2 * self.tolerated and self.lasted() > _MEMORY
                return _ANY_WAIT if is_light else self.tolerated * (1 + is_burst)
        step = step_of(request.kind_demand, _CHEAP // 10, 2)
        self.by_kind.add(step, request.share)
        is_cheap = request.usual < _CHEAP
        if step < state.get(_CHEAP_BELOW if is_cheap else _QUIET_BELOW):
            request.gives_no_rank = True
            return _ANY_WAIT if is_cheap else self.tolerated
        if is_in:
            # Near the cutoff, half the wait leaves room for those ahead and for the line.
            is_near = level < state.get(_CUTOFF) + is_light
            return max(self.tolerated // 2 if is_near else _IF_ROOM, state.get(_LEEWAY))
        if not state.get(_IS_OPEN) or request.line_age < state.get(_HEAD):
            return _NOT_NOW
        return self.tolerated if request.has_ticket else _IF_ROOM

    def note_verdict(self, request: Request, admitted: bool) -> None:
        """Move the line, if the request is in it."""
        if request.is_in_line() and not request.gives_no_rank:
            if admitted:
                self.state.add(_ENTERED, request.share)
            else:
                self.state.set(_HEAD, max(self.state.get(_HEAD), request.line_age))

    def begin(self, now: int) -> None:
        self.state.set(_UPDATED_AT, 0)  # so that the next update forgets the last overload
        self.prolong(now)

    def update(self, delay: int, now: int) -> None:
        """Move the cutoff. `delay` is the work that is queued, if the wait is too long."""
        state, by_level, by_kind = self.state, self.by_level, self.by_kind
        elapsed = now - state.get(_UPDATED_AT)
        if elapsed < _UPDATE_EVERY:
            return
        state.set(_UPDATED_AT, now)
        by_level.decay(elapsed)
        by_kind.decay(elapsed)
        inside, light = by_level.total(_LEVELS), by_level.total(_HEAVY)
        unseen = decayed(_UNSEEN, now - self.fields.get(_BEGAN_AT), _MEMORY)
        self.move_line(inside + unseen, light + unseen, inside > _CRAWLED, elapsed)

        # Who asks for much shows only once the queue has been seen, so it must go quickly.
        queued = delay * state.get(_LIGHT_SHARE) // 100
        cutoff = min(by_level.passes(_FULL - queued), max(by_level.passes(_WITH_HEAVY), _HEAVY))
        state.set(_CUTOFF, _LEVELS if inside + queued <= _FITS else cutoff)
        # People often ask for a little too much by chance, and a short queue then absorbs it.
        spare = max(_CRAWLED - max(inside + unseen, _FITS), 0) / float(_CRAWLED - _FITS)
        state.set(_LEEWAY, int(self.tolerated * spare))

        flooded = by_kind.passes(by_kind.total(by_kind.steps) // 2)
        left = by_kind.passes(min(_FOR_QUIET_KINDS, _FULL - light))
        state.set(_CHEAP_BELOW, by_kind.passes(_FOR_QUIET_KINDS))
        state.set(_QUIET_BELOW, min(left, flooded + 1 - _QUIET_STEPS))

    def move_line(self, inside: int, light: int, is_crawled: bool, elapsed: int) -> None:
        state = self.state
        head = max(decayed(state.get(_HEAD), elapsed, _HEAD_MEMORY) - elapsed, 0)
        entered = decayed(state.get(_ENTERED), elapsed, _MEMORY)
        rise = decayed(entered - state.get(_ENTERED_BEFORE), elapsed, _MEMORY)
        # Those who enter will ask for more, so they count twice. But while they enter at a steady
        # rate, `inside` shows what they go on to ask, and then only a rise counts twice.
        is_steady = inside + 2 * max(rise, 0) < _FULL
        has_room = inside + (entered if is_steady else 2 * entered) < _FITS
        has_share = entered < _FOR_THE_LINE and (is_crawled or light + entered < _FULL)
        state.set(_IS_OPEN, has_room or has_share)
        state.set(_HEAD, head)
        state.set(_ENTERED, entered)
        state.set(_ENTERED_BEFORE, entered - rise)
        state.set(_LIGHT, light)

    def threads_for_slow_kind(self, threads: int) -> int:
        """Leave the other pages twice the threads that they keep busy, so that few of them wait."""
        return min(max(threads * (_MEMORY - 2 * self.state.get(_LIGHT)) // _MEMORY, 1), threads - 1)

    def lasted(self) -> int:
        return self.state.get(_UPDATED_AT) - self.fields.get(_BEGAN_AT)

    def behind_head(self, request: Request) -> int:
        """Return how many seconds after the head of the line a request's client came."""
        return max(self.state.get(_HEAD) - request.line_age, 0) // _SECOND

    def expected_wait(self, behind: int) -> int:
        """Return about how many seconds that takes, at the line's pace so far."""
        lasted = max(self.lasted(), 1)
        moved = max(lasted - self.state.get(_HEAD), lasted // 4, 1)  # at first it stands still
        return int(behind * (lasted / float(moved)))

    def prolong(self, now: int) -> None:
        self.state.set(_WINDOW_AT, now)
        self.state.set(_WINDOW_DEMAND, 0)

    def all_fits(self, now: int) -> bool:
        """Is the line short, and could the host have served all that was asked lately?

        The wait cannot tell, since shedding keeps it short.
        """
        elapsed, demand = now - self.state.get(_WINDOW_AT), self.state.get(_WINDOW_DEMAND)
        if elapsed < _WINDOW:
            return False
        self.prolong(now)
        fits = demand / float(elapsed) < _FITS / float(_MEMORY)
        return elapsed > _SILENCE or (fits and self.state.get(_HEAD) < _WINDOW)
