# cython: infer_types=True
"""What each kind of page costs, in a table of fixed size. Use it under the table's lock.

A kind's hash picks a bucket. A full bucket gives up the kind with the fewest samples, so paths
that are asked for once push out only each other. A path that has no record yet is priced by its
wider kind, or failing that by all new paths together.

The requests of one kind may differ a hundredfold, as between a cache's hits and its misses. So a
kind has slowed only if its mean has. A crawl may miss where people hit, so the light clients that
are in have a mean of their own.
"""

from wsgi_guard._config.rates import MILLISECOND, SECOND
from wsgi_guard._overload.request import Request
from wsgi_guard._overload.shared import KINDS, MEMORY, SILENCE, averaged, decayed, shared_records
from wsgi_guard._store import in_flight, layout, workers
from wsgi_guard._store.in_flight import InFlight
from wsgi_guard._store.table import Table

# A kind's record in the table.
_MARK, _SAMPLES, _COST, _CPU, _SAMPLED_AT, _DEMAND, _ASKED_AT, _SHED, _LABEL = range(9)
_WIDTH = 16
# Its records beside the table.
_USUAL, _OVERDUE_AT, _SLOWED_SINCE, _OVERTAKEN_AT = 0, 2, 3, 4
_LIGHT_COST = 0
_FINISHED, _FINISHED_AT = 1, 2  # in thousandths of a request, within the memory

_MEMORY, _MILLISECOND, _SILENCE = MEMORY, MILLISECOND, SILENCE
_BUCKET = 8
_BUCKETS = KINDS // _BUCKET
_NEW_PATHS = 1  # the mark of all paths that have no record; with a body it is the next odd one
_HALF_LIFE = 3600 * SECOND  # of a kind's claim to its place, while it is not asked for
_MAX_SAMPLES = 255
_LABELLED_AT = 3  # samples, so that a path with a one-time token in it is never shown
_RECENT_SAMPLES = 8  # that make the cost now, so that one outlier does not
_USUAL_SAMPLES = 32  # that make the usual cost, so that it is not the first seconds of a flood
_SLOWED_TIMES = 4  # the usual cost, which the mean of a healthy kind hardly ever reaches
_SEVERAL = 8  # requests, whose mean age one outlier does not decide
_LONG_FOR = 60 * SECOND  # in which a kind that is long by nature shows it again
_FEARED = SECOND // 4  # a path that nobody has asked for yet may be the slow one
_SAMPLE_EVERY = SECOND // 4  # reading the CPU time is a system call, too dear for every quick page


class Costs:
    def __init__(self, table: Table, counts: InFlight, slow: int) -> None:
        offset = workers.WORDS + in_flight.WORDS
        self.records = table.records(layout.OVERLOAD, KINDS, _WIDTH, offset)
        self.extras = shared_records(table, "kinds")
        self.lately = shared_records(table, "lately")
        self.counts = counts
        self.slow = slow

    def price(self, request: Request, now: int) -> None:
        """Tell the request what its kind costs."""
        index = self.find(request.kind.exact)
        if index < 0 and request.kind.wide:
            index = self.find(request.kind.wide)
        is_new = index < 0
        index = self.enter(_new_paths(request), now) if is_new else index
        request.kind_record = index
        request.usual = self.extras.get(index, _USUAL) or self.records.get(index, _COST)
        is_stale = now - self.lately.get(index, _FINISHED_AT) > _SILENCE
        # Otherwise a hang long ago would still set the price of a page that is seldom asked for.
        if is_stale and not self.counts.count(request.kind.exact):
            self.records.set(index, _COST, request.usual)
            self.lately.set(index, _LIGHT_COST, 0)
        request.cost = self.records.get(index, _COST)
        request.feared = max(request.usual, _FEARED) if is_new else request.usual
        request.cpu = self.records.get(index, _CPU)

    def price_in_flight(self, request: Request, is_pooled: bool, now: int) -> None:
        """Add what the requests of its kind that are in flight tell. Call `price` first."""
        index = request.kind_record
        request.kind_in_flight = count = self.counts.count(request.kind.exact)
        request.kind_age = self.mean_age(request.kind.exact, now)
        age = 0 if is_pooled else request.kind_age  # in a pool's queue, every kind grows old
        request.cost += max(age - request.cost, 0) * count // (count + self.weight(index, now))
        request.light_cost = self.lately.get(index, _LIGHT_COST) or request.usual
        request.slowed_since = 0
        # Behind a pool only one of a slowed kind runs at a time, so less evidence has to do.
        cost = request.cost * (2 if is_pooled and request.overloaded else 1)
        if not self.is_far_over(cost, request.usual):
            return
        if self.was_overdue(index, _SILENCE if is_pooled else _MEMORY, now):
            request.slowed_since = self.extras.get(index, _SLOWED_SINCE)
        elif self.is_overdue(age, request.usual):
            request.slowed_since = now

    def finished(self, index: int, now: int) -> int:
        elapsed = now - self.lately.get(index, _FINISHED_AT)
        return decayed(self.lately.get(index, _FINISHED), elapsed, _MEMORY)

    def weight(self, index: int, now: int) -> int:
        """Return how many requests make a kind's cost now: all of late, if they are enough."""
        return max(self.finished(index, now) // 1000, _RECENT_SAMPLES)

    def was_overdue(self, index: int, within: int, now: int) -> bool:
        return now - self.extras.get(index, _OVERDUE_AT) < within

    def mean_age(self, mark: int, now: int) -> int:
        count = self.counts.count(mark)
        return count and max(now - self.counts.count(mark + 1) // count * _MILLISECOND, 0)

    def is_overdue(self, wall: int, usual: int) -> bool:
        return wall > self.slow and self.is_far_over(wall, usual)

    def is_far_over(self, wall: int, usual: int) -> bool:
        return wall > _SLOWED_TIMES * usual > 0

    def is_long(self, request: Request, now: int) -> bool:
        """Is it of a kind that is long by nature, like a long poll, a stream or a download?"""
        index = self.find(request.kind.exact)
        return index >= 0 and now - self.extras.get(index, _OVERTAKEN_AT) < _LONG_FOR

    def is_quick(self, request: Request, now: int) -> bool:
        """Has its kind been seen often enough to say that it is no long one?"""
        if 2 * self.records.get(request.kind_record, _SAMPLES) < _USUAL_SAMPLES:
            return False
        return request.usual < self.slow and not self.is_long(request, now)

    def note_overtaking(self, request: Request, wall: int, now: int) -> bool:
        """Return True if the request has just shown that its kind is long by nature.

        It has if it took far less than several others of its kind have taken already, for then
        those wait in no queue.
        """
        mark = request.kind.exact
        if self.counts.count(mark) < _SEVERAL or self.mean_age(mark, now) < wall + self.slow:
            return False
        was_long = self.is_long(request, now)
        self.extras.set(self.enter(mark, now), _OVERTAKEN_AT, now)
        return not was_long

    def count(self, request: Request, step: int) -> None:
        """Keep the number of a kind's requests in flight, and beside it the sum of their starts."""
        self.counts.add(request.kind.exact, step)
        self.counts.add(request.kind.exact + 1, step * (request.started_at // _MILLISECOND))

    def add_demand(self, request: Request, amount: int, now: int) -> None:
        """Add to what has lately been asked of its kind, and tell the request the sum."""
        request.kind_demand = self.demand(request.kind_record, now) + amount
        self.records.set(request.kind_record, _DEMAND, request.kind_demand)
        self.records.set(request.kind_record, _ASKED_AT, now)

    def demand(self, index: int, now: int) -> int:
        elapsed = now - self.records.get(index, _ASKED_AT)
        return decayed(self.records.get(index, _DEMAND), elapsed, _MEMORY)

    def count_shed(self, request: Request) -> None:
        self.records.add(request.kind_record, _SHED, 1)

    def wants_sample(self, request: Request, now: int) -> bool:
        """Should the request's CPU time be read, and its kind's usual cost be learned from it?"""
        index = request.kind_record
        if self.records.get(index, _MARK) > _NEW_PATHS + 2:
            since = now - self.records.get(index, _SAMPLED_AT)
            if since < _SAMPLE_EVERY and self.records.get(index, _SAMPLES) >= _RECENT_SAMPLES:
                return False
        self.records.set(index, _SAMPLED_AT, now)
        return True

    def learn(self, request: Request, wall: int, cpu: int, now: int) -> None:
        """Take a request's times, less its wait for a pool. `cpu` is -1 unless it is a sample."""
        index, lately = request.kind_record, self.lately
        if self.is_overdue(wall, request.usual):
            if not self.was_overdue(index, _MEMORY, now):
                self.extras.set(index, _SLOWED_SINCE, now)
            self.extras.set(index, _OVERDUE_AT, now)
        lately.set(index, _FINISHED, self.finished(index, now) + 1000)
        lately.set(index, _FINISHED_AT, now)
        weight = self.weight(index, now)
        if request.is_light() and request.usual:
            cost = lately.get(index, _LIGHT_COST) or request.usual
            lately.set(index, _LIGHT_COST, averaged(cost, wall, weight))
        if cpu < 0:
            self.records.set(index, _COST, averaged(self.records.get(index, _COST), wall, weight))
            return
        # Wider kinds learn only from paths that are new.
        is_known = self.add_sample(request, request.kind.exact, wall, cpu, now) > 1
        if not is_known and request.kind.wide:
            is_known = self.add_sample(request, request.kind.wide, wall, cpu, now) > 1
        if not is_known:
            self.add_sample(request, _new_paths(request), wall, cpu, now)

    def add_sample(self, request: Request, mark: int, wall: int, cpu: int, now: int) -> int:
        """Give one kind a sample, and return how many it has had."""
        records, extras, index = self.records, self.extras, self.enter(mark, now)
        samples = min(records.get(index, _SAMPLES) + 1, _MAX_SAMPLES)
        records.set(index, _SAMPLES, samples)
        cost = records.get(index, _COST)
        usual = extras.get(index, _USUAL) or cost
        # A kind's first request may load code and fill caches, and then the second replaces it.
        weight = 1 if samples == 2 and 2 * wall < cost else samples
        records.set(index, _COST, averaged(cost, wall, min(weight, self.weight(index, now))))
        cpu = averaged(records.get(index, _CPU), cpu, min(weight, _RECENT_SAMPLES))
        records.set(index, _CPU, cpu)
        # An outlier belongs to the usual cost, unless it may be the start of trouble.
        if self.is_overdue(wall, usual):
            wall = min(wall, _SLOWED_TIMES * max(usual, self.slow * request.left_room))
        if request.in_calm or weight == 1:
            extras.set(index, _USUAL, averaged(usual, wall, min(weight, _USUAL_SAMPLES)))
        if samples == _LABELLED_AT:
            is_new = mark == _new_paths(request)
            label = "(new paths)" if is_new else request.kind.label(mark == request.kind.wide)
            records.set_text(index, _LABEL, label)
        return samples

    def find(self, mark: int) -> int:
        first = (mark >> 32) % _BUCKETS * _BUCKET
        for index in range(first, first + _BUCKET):
            if self.records.get(index, _MARK) == mark:
                return index
        return -1

    def enter(self, mark: int, now: int) -> int:
        """Return the index of a kind's record, which may be a new one."""
        chosen = self.find(mark)
        if chosen >= 0:
            return chosen
        chosen = first = (mark >> 32) % _BUCKETS * _BUCKET
        least = _MAX_SAMPLES + 2
        for index in range(first, first + _BUCKET):
            age = max(now - self.records.get(index, _SAMPLED_AT), 0) // _HALF_LIFE
            claim = self.records.get(index, _SAMPLES) + 1 >> min(age, 30)
            if claim < least:
                chosen, least = index, claim
        self.records.clear(chosen)
        self.extras.clear(chosen)
        self.lately.clear(chosen)
        self.records.set(chosen, _MARK, mark)
        self.records.set(chosen, _SAMPLED_AT, now)
        return chosen

    def labelled(self, now: int) -> list[tuple[str, int, int, int, int]]:
        """Return each labelled kind's label, cost, CPU time, demand and number shed. No lock."""
        records = self.records
        return [
            (
                records.get_text(index, _LABEL),
                max(records.get(index, _COST), self.mean_age(records.get(index, _MARK), now)),
                records.get(index, _CPU),
                self.demand(index, now),
                records.get(index, _SHED),
            )
            for index in range(records.count)
            if records.get(index, _LABEL)
        ]


def _new_paths(request: Request) -> int:
    """A crawl of random paths says nothing of a webhook that is new too."""
    return _NEW_PATHS + 2 * request.has_body
