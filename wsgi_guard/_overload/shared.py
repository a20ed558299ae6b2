# cython: infer_types=True
"""Where the workers of a host keep what they together know of its load, and how it fades."""

from math import log2

from wsgi_guard._config.rates import SECOND
from wsgi_guard._store import layout
from wsgi_guard._store.fields import Fields, Records
from wsgi_guard._store.table import Table, side_records

# What reports read is in the table's fields. Stored tables depend on these places.
SAMPLED_AT = layout.OVERLOAD_FIELDS + 1
WAIT = layout.OVERLOAD_FIELDS + 3
BEGAN_AT = layout.OVERLOAD_FIELDS + 15  # 0 while there is no overload
OVERLOADS = layout.OVERLOAD_FIELDS + 21
SHED = layout.OVERLOAD_FIELDS + 22  # three counters: with no pass, a bought one, a granted one
SHED_BEFORE = layout.OVERLOAD_FIELDS + 25  # their sum when the overload began

MEMORY = 4 * SECOND  # of use and demand: sixty requests on a small host, so chance counts little
SILENCE = 10 * SECOND  # with no request for this long, a flood is over however large it was
KINDS = 2048
CLIENTS = 38_000
LEVELS = 224

_MEMORY = MEMORY

# The rest is in files beside the table. Stored layout: each part's records, and their words.
_FILES = {
    "overload": {
        "tickets": (1, 4),
        "invitations": (1, 4),
        "unused": (1, 32),
        "pool": (1, 16),
        "unused too": (1, 400),
        "kinds": (KINDS, 5),
        "clients": (CLIENTS, 6),
    },
    "queue": {
        "delay": (1, 24),
        "order": (1, 8),
        "cutoff": (1, 16),
        "levels": (LEVELS, 1),
        "demand": (48, 1),
        "lately": (KINDS, 3),
    },
}


def shared_records(table: Table, part: str) -> Records:
    return Records(*_part(table, part))


def shared_fields(table: Table, part: str) -> Fields:
    return Fields(_part(table, part)[0])


def _part(table: Table, part: str) -> tuple[memoryview, int]:
    name = "overload" if part in _FILES["overload"] else "queue"
    parts = _FILES[name]
    sizes, at = [count * width for count, width in parts.values()], list(parts).index(part)
    words = side_records(table, name, 1, sum(sizes)).tail(0, 0).cast("q")
    return words[sum(sizes[:at]) :][: sizes[at]], parts[part][1]


class Scale:
    """What has lately been asked at each of some steps."""

    def __init__(self, table: Table, part: str) -> None:
        self.sums = shared_fields(table, part)
        self.steps = shared_records(table, part).count

    def add(self, step: int, amount: int) -> None:
        step = min(step, self.steps - 1)
        self.sums.set(step, max(self.sums.get(step) + amount, 0))

    def decay(self, elapsed: int) -> None:
        for step in range(self.steps):
            if self.sums.get(step):
                self.sums.set(step, decayed(self.sums.get(step), elapsed, _MEMORY))

    def total(self, end: int) -> int:
        total = 0
        for step in range(end):
            total += self.sums.get(step)
        return total

    def passes(self, budget: int) -> int:
        """Return the step at which the sum reaches `budget`, or else the number of steps."""
        for step in range(self.steps):
            budget -= self.sums.get(step)
            if budget <= 0:
                return step
        return self.steps


def decayed(total: int, elapsed: int, memory: int) -> int:
    """Return about total * exp(-elapsed / memory). A steady rate adds up to rate * memory."""
    if elapsed <= 0:
        return total
    ratio = elapsed / float(memory)
    return int(total / (1 + ratio + ratio * ratio / 2))


def step_of(amount: int, first: int, per_doubling: int) -> int:
    """Put an amount on a logarithmic scale, whose first steps are about `first` wide."""
    return int(per_doubling * log2(1 + amount / float(first)))


def averaged(mean: int, sample: int, weight: int) -> int:
    """Return a moving average of about `weight` samples, after one more."""
    return (mean * (weight - 1) + sample) // weight
