# cython: infer_types=True
"""What the host's workers are doing: whether a thread was idle, and whether there is room.

Each process writes in its own record of `Workers`. Nobody says how many threads a process has.
They are the most requests that any one has had in flight at once, which is all of them as soon as
a queue has formed.

The threads of a process also share one core, because of the GIL. Each request that begins adds its
CPU time to what that core has left to do, and time takes it away again. So any number of requests
may wait for a database without making the process seem busy. Use it under the table's lock.
"""

from wsgi_guard._overload.pool import Pool
from wsgi_guard._overload.request import Request
from wsgi_guard._store import layout
from wsgi_guard._store.table import Table
from wsgi_guard._store.workers import MAX_PROCESSES, RECORDS_USED, Workers

_IN_FLIGHT = 5
_THREADS = 6
_CPU = 10  # what its requests in flight are expected to use
_HELD = 11
_IDLE_AT = 12  # from when a free thread counts as idle
_UNREAD = 13  # the requests that it has accepted and not begun, where only it can count them
_BURNS_UNTIL = 14  # when its core will have done the work that has begun
_RECORDS_USED = RECORDS_USED

_PAUSE = 1_000_000  # a server takes a moment between two requests, and is not idle then
_PAUSE_SHARE = 20  # nor for this part of the last request, as a busy machine makes it wait


class Load:
    def __init__(self, table: Table, workers: Workers, tolerated: int, cores: int) -> None:
        self.pool = Pool(table, tolerated)
        self.fields = table.fields
        self.records = table.records(layout.OVERLOAD, MAX_PROCESSES, 16)
        self.workers = workers
        self.tolerated = tolerated
        self.brief = tolerated // 10  # a wait that nobody minds
        self.slow = 2 * tolerated  # a request or a pause that everybody minds
        self.cores = cores
        self.greenlets = False  # requests run in greenlets, so there is no thread to keep free
        self.measured_at = 0
        # These are as `measure` last found them.
        self.processes = self.threads = self.own_threads = 1
        self.in_flight = self.held = 0
        self.others_free = 0  # processes that could take a request at once
        self.burning = 0  # processes that keep a core busy

    def measure(self, now: int) -> None:
        records = self.records
        self.measured_at, self.own_threads = now, 1
        self.processes = self.in_flight = self.held = self.others_free = self.burning = 0
        for index in range(self.fields.get(_RECORDS_USED)):
            self.own_threads = max(self.own_threads, records.get(index, _THREADS))
        for index in range(self.fields.get(_RECORDS_USED)):
            if records.get(index, _THREADS):
                self.processes += 1
                self.in_flight += records.get(index, _IN_FLIGHT)
                self.held += records.get(index, _HELD)
                self.burning += self.cpu_left(index, now) >= self.brief
                self.others_free += index != self.workers.own and not self.is_full(index, now)
        self.processes = max(self.processes, 1)
        self.threads = self.processes * self.own_threads

    def taken(self, index: int) -> int:
        return self.records.get(index, _IN_FLIGHT) + self.records.get(index, _HELD)

    def is_full(self, index: int, now: int) -> bool:
        """A view that burns CPU holds the GIL, and with it all the threads of its process."""
        return self.taken(index) >= self.own_threads or self.cpu_left(index, now) >= self.brief

    def cpu_left(self, index: int, now: int) -> int:
        return max(self.records.get(index, _BURNS_UNTIL) - now, 0)

    def idle_time(self, now: int) -> int:
        """Return how long this process had room before it took a request: 0 if it had none."""
        records, own = self.records, self.workers.own
        threads, taken = records.get(own, _THREADS), self.taken(own)
        if taken >= threads:
            records.set(own, _THREADS, taken + 1)
            self.own_threads = max(self.own_threads, taken + 1)
            return threads > 0  # a thread's first request, which may have queued in a warm-up
        since = records.get(own, _IDLE_AT)
        if taken > 1:  # one long export slows the other threads, but keeps none of them waiting
            since = max(since, records.get(own, _BURNS_UNTIL) - self.brief)
        if now <= since:
            return 0
        records.set(own, _UNREAD, 0)
        return now - since

    def share_of(self, wall: int, cpu: int) -> int:
        """Return how long all the workers together need for a request."""
        width = min(self.pool.limit() or self.threads, self.threads)
        return max(wall // width, cpu // min(self.processes, self.cores))

    def has_room(self, request: Request, now: int) -> bool:
        """Would a worker still be free? It refuses a flood as fast as that comes."""
        if not request.was_idle and not request.tells_wait:
            return False  # each process may have a queue of its own
        own = self.workers.own
        cpu = self.cpu_left(own, now)
        if cpu >= self.brief:
            return False
        burns = cpu + request.cpu >= self.brief
        # A thread that burns also slows the refusals of its process, so threads keep a core free.
        if burns and self.burning >= max(self.cores - (self.own_threads > 1), 1):
            return False
        if self.own_threads > 1 and not burns:
            return self.greenlets or self.records.get(own, _IN_FLIGHT) + 1 < self.own_threads
        return self.others_free > 0 or self.processes == 1

    def is_under_limit(self, now: int) -> bool:
        """Has it just been seen that no more are in flight than a pool's limit allows?"""
        return self.measured_at == now and self.pool.limit() >= max(self.in_flight, 1)

    def has_two_free(self, now: int) -> bool:
        """Is a thread free besides the one that has just finished?"""
        self.measure(now)
        return self.in_flight + 1 < self.threads

    def is_crowded(self, request: Request, now: int) -> bool:
        """Would the request only wait for the GIL, and make those in flight wait for it?"""
        own = self.workers.own
        if self.records.get(own, _IN_FLIGHT) < 2:  # one alone may go on to idle
            return False
        return 2 * self.cpu_left(own, now) > self.tolerated and 2 * request.cpu > self.brief

    def note_unread(self, count: int) -> None:
        """An upload in flight has unread data too, and greenlets may have any number of those."""
        own = self.workers.own
        self.records.set(own, _UNREAD, max(count - self.taken(own) * self.greenlets, 0))

    def unread(self, now: int) -> int:
        """Add up the processes' own counts. That of one which has since had room is out of date."""
        total = 0
        for index in range(self.fields.get(_RECORDS_USED)):
            if index == self.workers.own or self.is_full(index, now):
                total += self.records.get(index, _UNREAD)
        return total

    def hold(self, step: int) -> None:
        self.records.add(self.workers.own, _HELD, step)

    def count(self, request: Request, step: int, now: int) -> None:
        """Count a request in or out. One that mostly burns counts twice, as cores are shared."""
        own = self.workers.own
        cpu = request.cpu * (2 if 2 * request.cpu > request.usual else 1)
        self.records.add(own, _IN_FLIGHT, step)
        self.records.add(own, _CPU, step * cpu)
        left = self.cpu_left(own, now) + max(step, 0) * cpu
        self.records.set(own, _BURNS_UNTIL, now + min(left, self.records.get(own, _CPU)))

    def finish(self, request: Request, now: int) -> None:
        if self.is_full(self.workers.own, now):
            pause = _PAUSE + min(now - request.started_at, self.tolerated) // _PAUSE_SHARE
            self.records.set(self.workers.own, _IDLE_AT, now + pause)
        self.count(request, -1, now)

    def refuse(self, now: int) -> None:
        """Note that a thread has answered a request without the app."""
        own = self.workers.own
        if self.records.get(own, _IN_FLIGHT) + 1 >= self.own_threads:
            self.records.set(own, _IDLE_AT, max(self.records.get(own, _IDLE_AT), now + _PAUSE))
