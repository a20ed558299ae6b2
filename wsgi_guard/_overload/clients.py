# cython: infer_types=True
"""Who goes first: each client's rank, and how much it has asked for lately.

1. GRANTED: it holds a pass that the app gave it.
2. KNOWN: its address came back for more in calm.
3. SOLVED: it holds a proof, or a pass bought with one.
4. LET_IN: it has been served lately.
5. UNKNOWN. Of these, one with a ticket goes first: see cutoff.py.

Those who are in have a level: by their rank, and within it the longest in first. A heavy client,
which asks for much, sinks below all the light ones whatever it holds, and the more the further.

A request is counted under its address, and under its pass or ticket too. It has the better of
their ranks and the greater of their use, so that copies of a cookie gain nothing. Use this under
the table's lock.
"""

from wsgi_guard._config.rates import DAY, SECOND
from wsgi_guard._overload.request import KNOWN, LET_IN, UNKNOWN, Request
from wsgi_guard._overload.shared import (
    BEGAN_AT,
    LEVELS,
    MEMORY,
    decayed,
    shared_fields,
    shared_records,
    step_of,
)
from wsgi_guard._store.hashing import mix
from wsgi_guard._store.table import Table

_MARK, _ASKED_AT, _STANDING, _USED, _USED_IN_CALM = range(5)
_COUNTED_AT = 5  # the level at which the cutoff has counted its use, plus one
# The standing is one of these, or else the time since when the client has been in. That time is
# odd once the client has come back.
_NEW, _TURNED_AWAY, _INVITED = range(3)
_BUCKET = 4
_INVITED_AT = 0  # of "invitations"
_USUAL_USE = 0  # of "order": the median in calm
_AGES = 48  # the levels of each rank, which tell apart those who came in the last hour of calm
HEAVY = UNKNOWN * _AGES

_KNOWN, _LET_IN, _UNKNOWN, _MEMORY = KNOWN, LET_IN, UNKNOWN, MEMORY
_BEGAN_AT, _HEAVY, _LEVELS, _SECOND = BEGAN_AT, HEAVY, LEVELS, SECOND
_COMES_BACK_AFTER = SECOND  # sooner than this, it is a redirect or a part of the same page
_KNOWN_FOR = DAY  # since its last request, so that yesterday's visitor is known today
_LET_IN_FOR = 600 * SECOND  # likewise, which is time to read a page or fill a form
_INVITED_FOR = 10 * SECOND  # in which a browser has followed a redirect
_CIRCLES_WITHIN = SECOND  # of its last answer, sooner than a person asks again
_FEW_CLICKS = 2  # requests within the memory, for which nobody is heavy
_TIMES_THE_USUAL = 3  # nor for less than this, since a click may be many requests
_ALWAYS_HEAVY = MEMORY // 16  # of the host, as one busy client in calm can make anything usual
_PER_DOUBLING = 4  # levels, so that few clients share the one at the cutoff
_SETTLES = 16  # the usual use moves by one part in this many, so that no one request sets it


class Clients:
    def __init__(self, table: Table) -> None:
        self.records = shared_records(table, "clients")
        self.fields = table.fields
        self.invitations = shared_fields(table, "invitations")
        self.order = shared_fields(table, "order")
        self.buckets = self.records.count // _BUCKET
        self.salt = table.region.salt

    def rank(self, request: Request, key_id: int, charge: int, now: int) -> int:
        """Tell the request what is known under one of its keys, and add to that key's use.

        Return the index of the key's record, or -1 if there was no room for one.
        """
        index = self.find(key_id, now)
        is_new = index < 0
        if is_new and (index := self.enter(key_id, False, now)) < 0:
            return index
        records = self.records
        elapsed, standing = now - records.get(index, _ASKED_AT), records.get(index, _STANDING)
        used = decayed(records.get(index, _USED), elapsed, _MEMORY)
        request.counted_at = records.get(index, _COUNTED_AT) - 1
        # A busy visitor who goes on as before is lighter than a bot that has only just begun.
        excused = min(records.get(index, _USED_IN_CALM), used // 2) if request.overloaded else 0
        request.counted, request.used = used, max(request.used, used - excused)
        records.set(index, _USED, used + charge)
        records.set(index, _COUNTED_AT, 0)
        records.set(index, _ASKED_AT, now)
        request.is_circling = not is_new and elapsed < request.cost + _CIRCLES_WITHIN
        rank = _UNKNOWN if standing <= _INVITED else _KNOWN if standing & 1 else _LET_IN
        if rank < request.rank:
            request.rank, request.since = rank, standing
        return index

    def identify(self, request: Request, page_share: int, now: int) -> None:
        """Rank a request by all that it holds. The cutoff is about to count its use."""
        index = self.find(request.holder, now) if request.has_ticket else -1
        is_in = index >= 0 and self.records.get(index, _STANDING) > _INVITED
        # Waiting in the line, as the page tells it to, is no use of the workers.
        charge = 0 if request.has_ticket and not is_in else request.share
        if request.address:
            index = self.rank(request, request.address, charge, now)
        if request.holder and request.holder != request.address:
            index = self.rank(request, request.holder, charge, now)
        usual = min(_TIMES_THE_USUAL * self.order.get(_USUAL_USE), _ALWAYS_HEAVY)
        heavy = max(_FEW_CLICKS * page_share, usual)
        # A bot's use varies by chance, so one that has sunk rises only at half of that.
        request.is_heavy = request.used * (1 + (request.counted_at >= _HEAVY)) >= heavy
        if request.rank != _UNKNOWN:
            request.level = self.level_of(request, heavy)
            if index >= 0:
                self.records.set(index, _COUNTED_AT, request.level + 1)

    def level_of(self, request: Request, heavy: int) -> int:
        if request.is_heavy:
            return min(_HEAVY + step_of(request.used, heavy, _PER_DOUBLING), _LEVELS - 1)
        before = max(self.fields.get(_BEGAN_AT) - request.since, 0)
        age = min(step_of(before, _SECOND, _PER_DOUBLING), _AGES - 1)
        return (request.rank + 1) * _AGES - 1 - age

    def note_calm(self, request: Request) -> None:
        """Learn what a client usually asks for."""
        usual = self.order.get(_USUAL_USE)
        step = (usual + request.share) // _SETTLES
        self.order.set(_USUAL_USE, usual + step if request.used > usual else max(usual - step, 0))

    def let_in(self, request: Request, key_id: int, index: int, now: int) -> None:
        """Note that a request is served. `index` is where the key's record last was, or -1."""
        if index < 0 or self.records.get(index, _MARK) != self.mark(key_id):
            index = self.find(key_id, now)
        if index < 0:
            index = self.enter(key_id, True, now)
        standing = self.records.get(index, _STANDING)
        # One that threw its ticket away may get in by luck. If that gave it a rank, a crawl from a
        # fixed set of addresses would in time be let in whole.
        has_turn = request.has_ticket or request.has_pass or not request.overloaded
        if standing == _NEW or (standing == _TURNED_AWAY and has_turn):
            self.records.set(index, _STANDING, now & ~1)
        elif request.in_calm and standing > _INVITED and now - standing >= _COMES_BACK_AFTER:
            self.records.set(index, _STANDING, standing | 1)
            self.records.set(index, _USED_IN_CALM, request.used)

    def turn_away(self, key_id: int, now: int) -> None:
        index = self.find(key_id, now)
        if index >= 0 and self.records.get(index, _STANDING) == _NEW:
            self.records.set(index, _STANDING, _TURNED_AWAY)

    def invite(self, key_id: int, now: int) -> None:
        """Promise one request. Its `key_id` stands for both the client and the target."""
        index = self.find(key_id, now)
        index = self.enter(key_id, True, now) if index < 0 else index
        self.records.set(index, _ASKED_AT, now)
        self.records.set(index, _STANDING, _INVITED)
        self.invitations.set(_INVITED_AT, now)

    def has_invitations(self, now: int) -> bool:
        return now - self.invitations.get(_INVITED_AT) < _INVITED_FOR

    def take_invitation(self, key_id: int, now: int) -> bool:
        index = self.find(key_id, now)
        if index >= 0:
            self.records.clear(index)
        return index >= 0

    def mark(self, key_id: int) -> int:
        return mix(key_id ^ self.salt) >> 1 | 1

    def bucket(self, mark: int) -> int:
        return (mark >> 32) % self.buckets * _BUCKET

    def prefetch(self, key_id: int) -> None:
        """A client's record is seldom in the processor's cache. This needs no lock."""
        self.records.prefetch(self.bucket(self.mark(key_id)))

    def find(self, key_id: int, now: int) -> int:
        mark = self.mark(key_id)
        first = self.bucket(mark)
        for index in range(first, first + _BUCKET):
            if self.records.get(index, _MARK) == mark and now < self.ends_at(index):
                return index
        return -1

    def enter(self, key_id: int, is_served: bool, now: int) -> int:
        """Replace the record that ends first. A flood that is turned away takes nobody's rank."""
        mark = self.mark(key_id)
        chosen = first = self.bucket(mark)
        for index in range(first + 1, first + _BUCKET):
            if self.ends_at(index) < self.ends_at(chosen):
                chosen = index
        has_rank = self.records.get(chosen, _STANDING) >= _INVITED and now < self.ends_at(chosen)
        if has_rank and not is_served:
            return -1
        self.records.clear(chosen)
        self.records.set(chosen, _MARK, mark)
        self.records.set(chosen, _ASKED_AT, now)
        return chosen

    def ends_at(self, index: int) -> int:
        standing, asked_at = self.records.get(index, _STANDING), self.records.get(index, _ASKED_AT)
        if standing > _INVITED:
            return asked_at + (_KNOWN_FOR if standing & 1 else _LET_IN_FOR)
        return asked_at + (_INVITED_FOR if standing == _INVITED else 8 * _MEMORY)
