"""What all algorithms have in common, and the simplest of them: a ban.

An algorithm keeps a client's state in a slot, as a time and a number, and is integer arithmetic
on those and `now`. Every method runs under the table's lock. Amounts are in units: a request, or
for a rule that counts seconds 1/`scale` of a second.
"""

from wsgi_guard._limits import eviction_priority
from wsgi_guard._limits.key_ids import EVERYONE
from wsgi_guard._store.slots import Slots

_STEP = eviction_priority.STEP
_FULL = eviction_priority.FULL
_BANNED = eviction_priority.BANNED
_PINNED = eviction_priority.PINNED
_EVERYONE = EVERYONE


class Outcome:
    """A claim of `cost` on the allowance of `key_id`, and what the algorithm made of it."""

    __slots__ = ("cost", "key_id", "refill_at", "remaining", "reset_at", "retry_after", "used")

    key_id: int
    cost: int
    retry_after: int  # 0 if it fits, else the time until it would
    used: int  # with any debt, so it can exceed the allowance
    remaining: int
    reset_at: int  # when the allowance is whole again
    refill_at: int  # when more of it comes back


class Algorithm:
    """One rate of one rule. `tag` names its counts on every host, and `key` in this table."""

    def __init__(self, slots: Slots, tag: str, key: int, burst: int, interval: int) -> None:
        self.slots = slots
        self.tag = tag
        self.key = key
        self.burst = burst  # the whole allowance
        self.interval = interval  # GCRA's interval, or a window's period
        self.owner = 0  # its rule's number in the slots
        self.counter = 0  # its rule's counter, where the rule is known
        self.listed_until = 2**63 - 1  # how long its tag is listed; the factory starts it at 0
        self.network = 0  # the length of the IPv6 prefixes that it counts, if it counts networks
        self.networks: tuple[Algorithm, ...] | None = None  # those for its clients' networks
        self.formers: tuple[Algorithm, ...] | None = None  # whose use carries over to it
        self.is_tier = False  # a callable chose its rate
        self.counts_seconds = False
        self.remainder = 0.0  # of a unit, left over from rounding the last cost in seconds
        self.v1_tag: str | None = None  # its tag in format 1, where that differed
        self.describe(burst, interval, 1)

    def describe(self, requests: int, period: int, scale: int) -> None:
        """Set the figures that people see, in whole requests or seconds."""
        self.requests = requests
        self.period = period
        self.scale = scale
        self.limit = self.burst // scale
        self.header = ("X-RateLimit-Limit", str(self.limit))

    def hit(self, outcome: Outcome, now: int) -> None:
        """Charge `outcome.cost` (at most `burst`) if it fits, and leave `slots` at the client."""
        raise NotImplementedError

    def check(self, outcome: Outcome, now: int) -> None:
        """As `hit`, but charge nothing, and give the figures as they stand."""
        self.hit(outcome, now)
        if not outcome.retry_after:
            self.refund(outcome.key_id, outcome.cost, outcome.reset_at, now, now)
            outcome.remaining += outcome.cost
        outcome.used = self.burst - outcome.remaining

    def force(self, outcome: Outcome, now: int) -> None:
        """Charge `outcome.cost` and set `reset_at`. What exceeds the allowance is debt."""
        raise NotImplementedError

    def refund(self, key_id: int, cost: int, reset_at: int, when: int, now: int) -> None:
        """Undo `cost` of a charge whose outcome had `reset_at`, as of `when`."""

    def read(self, key_id: int, now: int) -> list[int]:
        """Return a client's state, in the form that each algorithm describes; [] if it has none."""
        raise NotImplementedError

    def write(self, key_id: int, state: list[int], now: int) -> int:
        """Replace a client's state. Return when its slot ends."""
        raise NotImplementedError

    def rank(self, key_id: int, used: int) -> int:
        """Return the eviction priority and the owner for a client's slot."""
        if key_id == _EVERYONE:
            return _PINNED | self.owner
        return (_FULL if used >= self.burst else used * _FULL // self.burst & -_STEP) | self.owner


class Ban(Algorithm):
    """Its state is [until]."""

    def until(self, key_id: int, now: int) -> int:
        """Return when a client's ban ends, or 0 if there is none."""
        return self.slots.find(self.key, key_id, now)

    def set(self, key_id: int, until: int, now: int) -> None:
        """Replace a client's ban. A time that has passed lifts it."""
        self.slots.find(self.key, key_id, now)
        if until > now:
            self.slots.put(until, 0, (_PINNED if key_id == _EVERYONE else _BANNED) | self.owner)
        else:
            self.slots.drop()

    def read(self, key_id: int, now: int) -> list[int]:
        until = self.until(key_id, now)
        return [until] if until else []

    def write(self, key_id: int, state: list[int], now: int) -> int:
        until = state[0] if state else 0
        self.set(key_id, until, now)
        return until
