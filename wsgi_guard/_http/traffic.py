"""Recording who uses the host, in fixed memory, for `top` and the dashboard.

A quiet host records every request. A busy one records a random sample, in which each request is
weighted by the inverse of its chance, so that sums are unbiased. A request that took much of the
workers' time has a higher chance, as a few of those may be most of the load. The samples go round
a ring, and whoever reads them does the ranking.
"""

from random import Random
from typing import Any
from zlib import crc32

from wsgi_guard._config.rates import SECOND
from wsgi_guard._http.context import RequestContext
from wsgi_guard._http.environ import has_body, whole_path, wire_text
from wsgi_guard._http.kinds import Kind, kind_of
from wsgi_guard._store import process
from wsgi_guard._store.fields import Records
from wsgi_guard._store.hashing import mix, multiply_hash
from wsgi_guard._store.table import Table, side_records

# What became of a request. A dry run adds `DRY` to what it would have done.
SERVED, LIMITED, CHALLENGED, SHED = range(4)
DRY = 3

# The fields of a sample. Agents and kinds are hashes of 32 bits, and an outcome has three.
# `_reports/leaders.py` reads them in this order.
_TIME, _KEY_ID, _WEIGHT_AND_AGENT, _BOTH_KINDS, _SPENT_AND_OUTCOME = range(5)
_SAMPLES = 16_900

# The last hour, in intervals of ten seconds. A count of each outcome begins at `OUTCOMES`.
INTERVAL = 10 * SECOND
NUMBER, REQUESTS, SPENT, WAITED, OUTCOMES = range(5)
_INTERVALS, _INTERVAL_WIDTH = 367, 11

# The texts that the hashes stand for, in sets of four.
HASH, _KEPT_UNTIL, _SIGHTINGS, TEXT = range(4)
_LONGEST_AGENT = 192
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0)).decode("latin-1")  # of a character in UTF-8
_TEXTS, _TEXT_WIDTH = 1024, TEXT + _LONGEST_AGENT // 8
_LABELLED_AT = 3  # sightings of a kind, so that a path with a one-time token is never kept
_KEPT_FOR = 500  # samples, for each sighting

# Addresses are counted by linear counting: one in `STAMPED` puts the time in a cell of its hash.
CELLS, STAMPED = 8192, 32

# Requests are all recorded up to this many in three intervals. That is enough to put a share of 5%
# within a fifth of the truth at least 99 times in 100, whatever the load.
_EXACT_UP_TO = 3000
_GOLDEN_STEP = 0.6180339887498949

_INTERVAL, _CELLS, _STAMPED_BELOW = INTERVAL, CELLS, 2**64 // STAMPED
_NUMBER, _REQUESTS, _SPENT, _WAITED, _OUTCOMES = NUMBER, REQUESTS, SPENT, WAITED, OUTCOMES
_HASH, _TEXT = HASH, TEXT
_AREAS = (  # stored layout: how many records each part has, and of how many words
    (1, 1),
    (_INTERVALS, _INTERVAL_WIDTH),
    (_TEXTS, _TEXT_WIDTH),
    (CELLS, 1),
    (_SAMPLES, 5),
)


class Traffic:
    def __init__(self, table: Table) -> None:
        self.lock = table.lock
        self.clock = table.clock
        self.salt = table.region.salt
        size = sum([count * width for count, width in _AREAS])
        words, areas = side_records(table, "traffic", 1, size).tail(0, 0).cast("q"), []
        for count, width in _AREAS:
            areas.append(words[: count * width])
            words = words[count * width :]
        records = [Records(area, width) for area, (_, width) in zip(areas, _AREAS, strict=True)]
        self.taken, self.intervals, self.texts, self.cells, self.ring = records
        self.ring_words = areas[-1]  # for a reader to copy at once
        self.agent_hashes: dict[str, int] = {}  # hashing anew would be much of a sample's cost
        self.chance = self.chance_by_time = 1.0
        # The two chances are set anew at this time, or after this many samples.
        self.chances_until = self.samples_left = 0
        self.after_fork()
        process.notify_of_forks(self)

    def after_fork(self) -> None:
        self.draw = Random().random()

    def note(self, environ: dict[str, Any], context: RequestContext, spent: int) -> None:
        """Take note of a request, which held a worker for `spent` ns. Call it without the lock."""
        # Reading the clock is much of the cost here, and a rule has just done it.
        now = self.clock.read() if context.hits is None else context.hits.at
        if multiply_hash(context.key_id) < _STAMPED_BELOW:
            self.cells.set((mix(context.key_id ^ self.salt) >> 32) % _CELLS, 0, now)
        if now >= self.chances_until:
            self.set_chances(now // _INTERVAL)
        chance = max(self.chance, self.chance_by_time * spent) if spent else self.chance
        # Steps of the golden ratio cover 0 to 1 evenly, and fall in with no rhythm of requests.
        draw = self.draw + _GOLDEN_STEP
        self.draw = draw = draw - 1 if draw >= 1 else draw
        if draw < chance:
            # The draw is still uniform below the chance, so it can also round the weight fairly.
            weight = 1 if chance >= 1 else int((1 + draw) / chance)
            self.record(environ, context, spent, weight, self.clock.read())

    def set_chances(self, number: int) -> None:
        requests = spent = 1
        for recent in range(max(number - 2, 0), number + 1):
            if self.intervals.get(recent % _INTERVALS, _NUMBER) == recent:
                requests += self.intervals.get(recent % _INTERVALS, _REQUESTS)
                spent += self.intervals.get(recent % _INTERVALS, _SPENT)
        self.chances_until, self.samples_left = (number + 1) * _INTERVAL, 16
        self.chance = _EXACT_UP_TO / requests
        self.chance_by_time = _EXACT_UP_TO / spent

    def record(
        self, environ: dict[str, Any], context: RequestContext, spent: int, weight: int, now: int
    ) -> None:
        # Crawlers name themselves at the end of a long agent.
        agent = environ.get("HTTP_USER_AGENT", "")
        if len(agent) > _LONGEST_AGENT:
            agent = agent[-_LONGEST_AGENT:].lstrip(_CONTINUATION_BYTES)
        agent_hash = self.agent_hashes.get(agent, -1)
        if agent_hash < 0:
            agent_hash = self.hash_agent(agent)
        method, query = environ.get("REQUEST_METHOD", ""), environ.get("QUERY_STRING", "")
        kind = kind_of(method, whole_path(environ), query, has_body(environ), self.salt)
        outcome = _outcome(context)
        try:
            if not self.lock.acquire():
                return
            serial = self.taken.get(0, 0)
            self.taken.set(0, 0, serial + 1)
            self.add_to_interval(now // _INTERVAL, outcome, weight, spent, context.wait)
            entry = self.sight(agent_hash, serial)
            if self.texts.get(entry, _SIGHTINGS) == 1:
                self.texts.set_text(entry, _TEXT, wire_text(agent))
            exact, wide = self.sight_kind(kind, False, serial), self.sight_kind(kind, True, serial)
            ring, at = self.ring, serial % _SAMPLES
            ring.set(at, _TIME, now)
            ring.set_id(at, _KEY_ID, context.key_id)
            ring.set(at, _WEIGHT_AND_AGENT, weight << 32 | agent_hash)
            ring.set_id(at, _BOTH_KINDS, exact << 32 | wide)
            ring.set(at, _SPENT_AND_OUTCOME, spent << 3 | outcome)
        finally:
            self.lock.release()
        self.samples_left -= 1
        if self.samples_left <= 0:
            self.set_chances(now // _INTERVAL)

    def hash_agent(self, agent: str) -> int:
        if len(self.agent_hashes) >= _TEXTS:
            self.agent_hashes.clear()
        hashed = self.agent_hashes[agent] = crc32(agent.encode("utf-8", "replace"))
        return hashed

    def add_to_interval(
        self, number: int, outcome: int, weight: int, spent: int, wait: int
    ) -> None:
        intervals, at = self.intervals, number % _INTERVALS
        if intervals.get(at, _NUMBER) != number:
            intervals.clear(at)
            intervals.set(at, _NUMBER, number)
        intervals.add(at, _REQUESTS, weight)
        intervals.add(at, _OUTCOMES + outcome, weight)
        if spent:
            intervals.add(at, _SPENT, weight * spent)
        if wait > 0:
            intervals.add(at, _WAITED, weight * wait)

    def sight_kind(self, kind: Kind, wide: bool, serial: int) -> int:
        """Return the hash of one of a request's two kinds, or 0 if it lacks that one."""
        hashed = (kind.wide if wide else kind.exact) >> 31
        if hashed:
            entry = self.sight(hashed, serial)
            if self.texts.get(entry, _SIGHTINGS) == _LABELLED_AT:
                self.texts.set_text(entry, _TEXT, kind.label(wide))
        return hashed

    def sight(self, hashed: int, serial: int) -> int:
        """Return a text's entry. A new one replaces that of its set which is the least in use."""
        texts = self.texts
        at = first = hashed % _TEXTS & ~3
        for entry in range(first, first + 4):
            if texts.get(entry, _HASH) == hashed:
                until = max(texts.get(entry, _KEPT_UNTIL), serial) + _KEPT_FOR
                texts.set(entry, _KEPT_UNTIL, min(until, serial + _SAMPLES))
                texts.add(entry, _SIGHTINGS, 1)
                return entry
            if texts.get(entry, _KEPT_UNTIL) < texts.get(at, _KEPT_UNTIL):
                at = entry
        texts.clear(at)
        texts.set(at, _HASH, hashed)
        texts.set(at, _KEPT_UNTIL, serial + 1)
        texts.set(at, _SIGHTINGS, 1)
        return at


def _outcome(context: RequestContext) -> int:
    refusal = context.refusal
    if refusal is None:
        return SERVED
    if context.shed or refusal.code == "overloaded":
        outcome = SHED
    else:
        outcome = CHALLENGED if refusal.line.startswith("428") else LIMITED
    return outcome if context.refused else outcome + DRY
