# cython: infer_types=True
"""The verdict on one request, from the cutoff and the room. Use it under the lock."""

from wsgi_guard._overload.clients import Clients
from wsgi_guard._overload.costs import Costs
from wsgi_guard._overload.cutoff import ANY_WAIT, IF_ROOM, Cutoff
from wsgi_guard._overload.delay import Delay
from wsgi_guard._overload.load import Load
from wsgi_guard._overload.pool import Pool
from wsgi_guard._overload.request import KNOWN, Request

_KNOWN, _ANY_WAIT, _IF_ROOM = KNOWN, ANY_WAIT, IF_ROOM


class Policy:
    def __init__(
        self, load: Load, costs: Costs, pool: Pool, delay: Delay, clients: Clients, cutoff: Cutoff
    ) -> None:
        self.load = load
        self.costs = costs
        self.pool = pool
        self.delay = delay
        self.clients = clients
        self.cutoff = cutoff
        self.tolerated = load.tolerated

    def admits(self, request: Request, delay: int, now: int) -> bool:
        """Judge a request during an overload.

        `delay` leaves out the wait from before that began, which those who are in did not cause.
        """
        longest = self.cutoff.place(request)
        if request.exempt or self.is_invited(request, now):
            return True
        if self.takes_too_many(request, longest, now):
            return False
        admitted = self.fits(request, delay, longest, now)
        self.cutoff.note_verdict(request, admitted)
        return admitted

    def fits(self, request: Request, delay: int, longest: int, now: int) -> bool:
        if longest <= _IF_ROOM:
            return longest == _IF_ROOM and self.has_room(request, now)
        # The wait for a pool is yet to come, and counts twice as its size is not known exactly.
        queued = self.load.in_flight - self.pool.limit() if self.pool.limit() else 0
        return max(delay, 2 * queued * self.delay.share()) <= longest

    def is_invited(self, request: Request, now: int) -> bool:
        if not request.invitation or request.is_heavy:
            return False
        if not self.clients.take_invitation(request.invitation, now):
            return False
        request.gives_no_rank = True
        return True

    def takes_too_many(self, request: Request, longest: int, now: int) -> bool:
        """Where there are several workers, no slow kind may hold them all."""
        threads = self.load.threads
        if threads == 1 or not (request.slowed_since or request.usual > self.load.slow):
            return False
        if request.slowed_since and self.pool.limit():  # its size is too uncertain to share out
            is_spared = request.is_light() and request.light_cost < self.load.slow
            return request.kind_in_flight > 0 and not is_spared
        if self.load.greenlets and self.has_room(request, now):
            return False
        if longest == _ANY_WAIT and not self.has_slowed_for_all(request):
            is_slow = request.usual > self.load.slow or request.kind_age > self.delay.patience
            return is_slow and request.kind_in_flight >= threads - 1
        if request.wait > self.tolerated:
            return request.kind_in_flight > 0
        # A flood takes each thread that comes free, so a newcomer whose turn it is gets one more.
        has_turn = request.is_in_line() and longest > _IF_ROOM and request.slowed_since != 0
        return request.kind_in_flight >= self.cutoff.threads_for_slow_kind(threads) + has_turn

    def has_slowed_for_all(self, request: Request) -> bool:
        """Is the kind slow for the light clients too, and not only for those who flood it?"""
        cost = request.light_cost
        return 2 * cost > self.tolerated and self.costs.is_far_over(cost, request.usual)

    def has_room(self, request: Request, now: int) -> bool:
        if 0 < self.pool.limit() <= self.load.in_flight:
            return False
        # A wait shows that the free worker cannot refuse fast enough. A thread that only sleeps
        # does not slow it down.
        has_threads = self.load.own_threads > 1 and not self.load.greenlets
        most = self.tolerated // 2 if has_threads else self.load.brief
        return request.wait <= most and self.load.has_room(request, now)

    def should_hold(self, request: Request, now: int) -> bool:
        """Should it wait here, where it can still be shed, rather than inside the app?

        A known client need not, unless it has only just asked, as a bot would have.
        """
        goes_first = request.exempt or (request.rank <= _KNOWN and not request.is_circling)
        if goes_first or self.load.own_threads == 1:
            return False
        held = now - request.held_at if request.held_at else 0
        if held < self.delay.patience and self.load.is_crowded(request, now):
            return True
        if request.feared < self.load.brief // 5:
            return False
        if self.pool.limit():
            return held < self.delay.patience and self.load.in_flight > self.pool.limit()
        # Neither an old queue nor a kind that is slow already is a surge into an unseen pool.
        if request.wait - held > self.tolerated or request.cost > self.load.slow:
            return False
        return 2 * held < self.delay.patience and self.pool.is_surging(now)

    def holds_for_cause(self) -> bool:
        """Are those who are held back a queue? In a slow start, there may prove to be none."""
        return self.pool.limit() > 0 or self.load.burning > 0

    def is_hogged(self, request: Request, now: int) -> bool:
        """Would a kind that has slowed hold half the workers with this request?

        A few slow requests meet by chance on any site. After a stall, all end together.
        """
        half = (self.pool.limit() + 1) // 2 or self.load.threads // 2
        return (
            request.slowed_since != 0
            and now - request.slowed_since > 2 * request.usual + self.load.brief
            and self.costs.is_far_over(request.kind_age, request.usual)
            and 0 < half <= request.kind_in_flight + 1
        )
