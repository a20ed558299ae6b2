# cython: infer_types=True
"""Takes each request through the delay, the order of clients and the cutoff, under one lock.

It knows no HTTP and reads no socket. `arrive` settles most requests of a calm host by itself. For
the others the caller finds out more, outside the lock, and then calls `decide`.
"""

from time import thread_time_ns

from wsgi_guard._config.rates import SECOND
from wsgi_guard._overload import shared
from wsgi_guard._overload.clients import Clients
from wsgi_guard._overload.costs import Costs
from wsgi_guard._overload.cutoff import Cutoff
from wsgi_guard._overload.delay import Delay
from wsgi_guard._overload.load import Load
from wsgi_guard._overload.policy import Policy
from wsgi_guard._overload.request import GRANTED, KNOWN, UNKNOWN, Request
from wsgi_guard._store.in_flight import InFlight
from wsgi_guard._store.table import Table

ADMIT, SHED, HOLD = range(3)

_ADMIT, _SHED, _HOLD = ADMIT, SHED, HOLD
_GRANTED, _KNOWN, _UNKNOWN = GRANTED, KNOWN, UNKNOWN
_SAMPLED_AT, _BEGAN_AT, _WAIT = shared.SAMPLED_AT, shared.BEGAN_AT, shared.WAIT
_MEMORY, _SHED_COUNTS = shared.MEMORY, shared.SHED
_COSTLY = SECOND // 10  # a kind's cost counts up to here, or a crowd's quicker pages seem quiet
_BODY_WEIGHT = 16  # crawls send few bodies, and a webhook or a form is the worst request to lose
_PROBE_COST = 100  # asking for the queue's length may take one part in this many of a worker


class Shedder:
    def __init__(self, table: Table, in_flight: InFlight, tolerated: int, cores: int) -> None:
        self.lock = table.lock
        self.clock = table.clock
        self.fields = table.fields
        self.in_flight = in_flight
        self.workers = in_flight.workers
        self.tolerated = tolerated
        self.load = Load(table, self.workers, tolerated, cores)
        self.costs = Costs(table, in_flight, self.load.slow)
        self.pool = self.load.pool
        self.delay = Delay(table, self.load)
        self.clients = Clients(table)
        self.cutoff = Cutoff(table, tolerated)
        self.policy = Policy(
            self.load, self.costs, self.pool, self.delay, self.clients, self.cutoff
        )
        self.dry_run = False
        self.finished = self.probe_at = self.woke_at = 0
        self.thread_time = thread_time_ns

    def count_refused(self) -> None:
        """Count a request that the guard answers anyway. It has left the queue all the same."""
        try:
            if self.lock.acquire() and self.workers.enter(now := self.clock.now()):
                self.delay.note_taken(Request(), self.load.idle_time(now), now)
                self.load.refuse(now)
        finally:
            self.lock.release()

    def arrive(self, request: Request) -> bool:
        """Return True if the request is admitted, and False if `decide` must be called."""
        try:
            if not self.lock.acquire():
                return True
            now = self.clock.now()
            if not self.workers.enter(now):
                return True
            idle_time = self.load.idle_time(now)
            request.was_idle = idle_time > 0
            if now - self.load.measured_at > self.tolerated:
                self.load.measure(now)
            self.price(request, now)
            request.overloaded = self.fields.get(_BEGAN_AT) != 0
            if request.address and not request.overloaded:
                request.record = self.clients.rank(request, request.address, request.share, now) + 1
                # Its use is counted in the time of all the workers together.
                request.has_one_connection = 2 * request.used * self.load.threads < 3 * _MEMORY
            if not request.overloaded and (self.load.held or self.pool.may_queue()):
                idle_time = 0  # the queue is behind this point
            self.delay.note_taken(request, idle_time, now)
            self.take_turn_to_sample(request, now)
            if request.samples or request.overloaded or self.delay.is_seen():
                return False
            if self.should_hold(request, now):
                return False
            self.start(request, now)
            return True
        finally:
            self.lock.release()

    def price(self, request: Request, now: int) -> None:
        self.costs.price(request, now)
        self.charge(request, request.usual)

    def charge(self, request: Request, cost: int) -> None:
        request.share = self.load.share_of(min(cost, self.delay.patience), request.cpu)

    def take_turn_to_sample(self, request: Request, now: int) -> None:
        request.samples = not 0 <= now - self.fields.get(_SAMPLED_AT) < self.load.brief
        if request.samples:
            self.fields.set(_SAMPLED_AT, now)

    def wants_length(self, request: Request) -> bool:
        """Should the caller ask for the queue's length? This needs no lock."""
        now = self.clock.read()
        return request.samples and now >= self.probe_at and self.delay.wants_length(request, now)

    def note_length(self, backlog: int, accepted: int, own: int, took: int) -> None:
        """Take the numbers of `SocketQueue.count`, and the CPU time that it took."""
        try:
            if self.lock.acquire():
                now, load = self.clock.now(), self.load
                self.probe_at = now + took * _PROBE_COST
                load.note_unread(own)
                load.measure(now)
                inside = load.held if self.policy.holds_for_cause() else 0
                if self.pool.limit() and not self.fields.get(_BEGAN_AT):
                    inside += max(load.in_flight - self.pool.limit(), 0)
                accepted = max(accepted - load.in_flight - load.held - 1, 0) + load.unread(now)
                self.delay.note_length(-1 if backlog < 0 else backlog + accepted + inside, inside)
        finally:
            self.lock.release()

    def decide(self, request: Request) -> int:
        """Return the verdict. After `HOLD`, pause a moment and ask again."""
        try:
            if not self.lock.acquire():
                return _ADMIT
            now = self.clock.now()
            if not self.workers.enter(now):
                return _ADMIT
            self.load.measure(now)
            self.price(request, now)
            self.costs.price_in_flight(request, self.pool.limit() > 0, now)
            request.wait = self.measure_wait(request, now)
            if self.delay.is_seen() and not (request.overloaded or request.held_at):
                self.count_kind(request, now)  # so that the log can name what is flooded
            self.begin_or_end(request, now)
            if request.overloaded:
                verdict = _ADMIT if self.admits(request, now) else _SHED
            else:
                verdict = _HOLD if self.should_hold(request, now) else _ADMIT
            if verdict == _SHED:
                self.turn_away(request, now)
            if verdict == _ADMIT or self.dry_run:
                self.start(request, now)
            elif verdict == _HOLD and not request.held_at:
                request.held_at = now
            return verdict
        finally:
            self.lock.release()

    def invite(self, invitation: int) -> None:
        try:
            if self.lock.acquire():
                self.clients.invite(invitation, self.clock.now())
        finally:
            self.lock.release()

    def has_invitations(self) -> bool:
        """This needs no lock."""
        return self.clients.has_invitations(self.clock.read())

    def hold(self, request: Request, step: int) -> None:
        """Count a request into those that this process holds back, or out of them."""
        try:
            self.lock.acquire()  # without it too, as no other process writes there
            self.load.hold(step)
            if step < 0:
                self.woke_at = self.clock.read()
                self.take_turn_to_sample(request, self.woke_at)
        finally:
            self.lock.release()

    def measure_wait(self, request: Request, now: int) -> int:
        """Return how long the request has waited, from all that can be seen."""
        wait = request.wait
        if request.held_at and self.policy.holds_for_cause():
            wait = max(wait, now - request.held_at)
        if not request.overloaded and self.pool.limit():
            wait = max(wait, self.pool.lateness())
        if request.samples:
            self.delay.note_sample(request, wait, now)
            if request.address and request.was_idle and not request.overloaded:
                self.clients.note_calm(request)
        return max(wait, 0) if wait > 0 or request.was_idle else self.delay.estimate(now)

    def begin_or_end(self, request: Request, now: int) -> None:
        fields = self.fields
        if fields.get(_BEGAN_AT):
            is_short = self.delay.value() <= self.tolerated
            if request.samples and self.cutoff.all_fits(now) and is_short:
                fields.set(_BEGAN_AT, 0)
                self.delay.clear(now)
                request.changed = True
        elif self.delay.overloads(self.policy.is_hogged(request, now), now):
            fields.set(_BEGAN_AT, now)
            fields.add(shared.OVERLOADS, 1)
            fields.set(shared.SHED_BEFORE, sum([fields.get(shared.SHED + n) for n in range(3)]))
            self.cutoff.begin(now)
            request.changed = True
        request.overloaded = fields.get(_BEGAN_AT) != 0

    def admits(self, request: Request, now: int) -> bool:
        """Count what a request asks for during an overload, and judge it."""
        # A slowed kind and a pool have limits of their own, so their clients pay the usual cost.
        pays_usual = request.slowed_since or self.pool.limit()
        if not pays_usual:
            self.charge(request, request.light_cost)
        self.clients.identify(request, self.delay.page_share(), now)
        if not pays_usual and request.rank == _UNKNOWN:
            self.charge(request, request.cost)
        self.count_kind(request, now)
        # A long queue whose wait is short is a wave of retries, which are soon turned away.
        queued = min(self.delay.value(), 2 * request.wait) if request.wait > self.tolerated else 0
        self.cutoff.update(queued, now)
        # The wait from before the overload began is not the doing of those who are in.
        delay = min(request.wait, now - self.fields.get(_BEGAN_AT))
        return self.policy.admits(request, delay, now)

    def count_kind(self, request: Request, now: int) -> None:
        """A kind is in trouble for how often strangers ask for it, unless it is cheap."""
        weight = min(request.usual, _COSTLY) // (_BODY_WEIGHT if request.has_body else 1)
        self.costs.add_demand(request, weight * (request.rank > _KNOWN), now)

    def should_hold(self, request: Request, now: int) -> bool:
        return not self.dry_run and self.policy.should_hold(request, now)

    def turn_away(self, request: Request, now: int) -> None:
        self.costs.count_shed(request)
        if request.slowed_since:  # its demand is counted at the usual cost, and seems to fit
            self.cutoff.prolong(now)
        holds = 0 if not request.has_pass else 2 if request.rank == _GRANTED else 1
        self.fields.add(_SHED_COUNTS + holds, 1)
        self.load.refuse(now)
        if request.address:
            self.clients.turn_away(request.address, now)

    def start(self, request: Request, now: int) -> None:
        """Count the request as in flight. It has just been priced."""
        request.token, request.started_at = self.workers.token, now
        request.finished_before = self.finished
        request.in_calm = not request.overloaded and self.fields.get(_WAIT) <= self.tolerated // 2
        request.under_limit = self.load.is_under_limit(now)
        self.load.count(request, 1, now)
        self.costs.count(request, 1)
        if self.load.own_threads > 1 and not self.costs.is_long(request, now):
            self.pool.start(request, now)
        if not request.gives_no_rank:
            if request.address:
                self.clients.let_in(request, request.address, request.record - 1, now)
            if request.holder:
                self.clients.let_in(request, request.holder, -1, now)
        if self.costs.wants_sample(request, now):
            request.cpu_at = self.thread_time() + 1

    def finish(self, request: Request, served: bool) -> int:
        """Count the request out, and return its time. That tells nothing unless it was `served`."""
        self.finished += 1
        cpu = self.cpu_time(request) if request.cpu_at else -1
        try:
            locked = self.lock.acquire()
            now = self.clock.now() if locked else self.clock.read()
            wall = max(now - request.started_at, 0)
            if not self.workers.owns(request.token):
                return wall
            self.load.finish(request, now)  # no other process writes there
            self.costs.count(request, -1)
            # A process's first requests may load half the app, or wait for one that does.
            is_sample = served and request.finished_before > 0
            request.overloaded = self.fields.get(_BEGAN_AT) != 0
            # Judged after this request, slow ones would be left out of the usual cost.
            request.in_calm &= not (request.overloaded or self.pool.is_forming())
            if locked and self.load.own_threads > 1:
                self.tell_pool(request, wall, is_sample, now)
            if locked and is_sample:
                if request.in_calm:
                    self.delay.note_finished(wall)
                request.left_room = wall > self.load.slow and self.load.has_two_free(now)
                own = max(wall - request.pool_wait, min(wall, request.usual))
                self.costs.learn(request, own, min(cpu, own), now)
            return wall
        finally:
            self.lock.release()

    def cpu_time(self, request: Request) -> int:
        """Greenlets share their thread's clock, also with those that are held back."""
        cpu = max(self.thread_time() - request.cpu_at, 0)
        if not self.load.greenlets:
            return cpu
        if self.woke_at > request.started_at:  # or holding would make it seem worth holding more
            return request.cpu
        return cpu // (self.finished - request.finished_before)

    def tell_pool(self, request: Request, wall: int, is_sample: bool, now: int) -> None:
        """Long polls that pile up look like a pool's queue, until one overtakes the others.

        In a flood on a quick page, one that does has only had a hit in a cache.
        """
        is_hit = (request.overloaded or self.delay.is_surge()) and self.costs.is_quick(request, now)
        had_limit = self.pool.limit() > 0
        if is_sample and not is_hit and self.costs.note_overtaking(request, wall, now):
            self.pool.forget()
        is_sample = is_sample and request.usual > 0 and not self.costs.is_long(request, now)
        if self.pool.may_queue() and not request.under_limit:
            request.pool_wait = self.pool.lateness()
        self.pool.finish(request, wall, is_sample, now)
        if had_limit and not (self.pool.limit() or request.overloaded):
            self.delay.clear(now)  # the queue has gone with the pool
