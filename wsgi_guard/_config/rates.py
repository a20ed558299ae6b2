"""Rates and durations as people write them: `120/minute`, `5 per 10 seconds`, `10/s; 1000/day`."""

import re
from decimal import Decimal
from typing import NamedTuple

from wsgi_guard._config.errors import ConfigError

MILLISECOND = 1_000_000
SECOND = 1000 * MILLISECOND
DAY = 86_400 * SECOND
LONGEST = 3650 * DAY
MAX_COUNT = 10**12

_UNITS = {
    "millisecond": (SECOND // 1000, "ms msec"),
    "second": (SECOND, "s sec"),
    "minute": (60 * SECOND, "m min"),
    "hour": (3600 * SECOND, "h hr"),
    "day": (DAY, "d"),
    "week": (7 * DAY, "w wk"),
    "month": (30 * DAY, "mo"),
    "year": (360 * DAY, "y yr"),  # twelve months, as in Flask-Limiter
}
_SPELLINGS = {
    spelling + plural: unit
    for unit, (_, short) in _UNITS.items()
    for spelling in (unit, *short.split())
    for plural in ("", "s")[: len(spelling)]
} | {"": "second"}
_MONTHS = {"month": 1, "year": 12}
_LONGEST_TEXT = 500

_COUNT = r"\d{1,3}(?:_\d{3})+|\d+"
_SPAN = r"(?P<times>\d+(?:\.\d+)?)? ?(?P<unit>[a-z]*)"
_RATE = (
    rf"(?P<count>{_COUNT}) ?(?:requests? |reqs? ?|r)?(?:/|per |an? |every ) ?{_SPAN}"
    rf"(?: burst ?[ =:] ?(?P<burst>{_COUNT}))?"
)


class Rate(NamedTuple):
    requests: int
    period: int  # nanoseconds
    burst: int | None = None
    months: int = 0  # when it was written in months or years, for the calendar

    def times(self, factor: int) -> "Rate":
        """Return a multiple of the rate, or as much as can be counted."""
        requests = min(self.requests * factor, MAX_COUNT, self.period)
        return Rate(requests, self.period, self.burst and min(self.burst * factor, MAX_COUNT))

    def __str__(self) -> str:
        burst = "" if self.burst is None else f" burst {self.burst}"
        return f"{self.requests}/{spell(self.period, self.months).removeprefix('1 ')}{burst}"


def spell(span: int, months: int = 0) -> str:
    """Write a duration in the largest unit that divides it. This is part of a rule's identity."""
    for unit, (size, _) in reversed(_UNITS.items()):
        if span % size == 0 and size >= SECOND and (months or unit not in _MONTHS):
            return f"{span // size} {unit}{'s' * (span != size)}"
    return f"{span / SECOND:g} seconds"


def _tidy(text: object) -> str:
    return " ".join(str(text).lower().split())


def _span(match: re.Match[str] | None) -> tuple[int, int]:
    """Return the nanoseconds and the whole months of a matched span; 0 if it is none."""
    if not match or not (match["times"] or match["unit"]) or match["unit"] not in _SPELLINGS:
        return 0, 0
    unit, times = _SPELLINGS[match["unit"]], Decimal(match["times"] or 1)
    months = times * _MONTHS.get(unit, 0)
    return int(times * _UNITS[unit][0]), int(months) if months == int(months) else 0


def read_duration(setting: str, text: object, least: int = SECOND) -> int:
    """Read `15 minutes`, `1h`, a number of seconds or a timedelta, as nanoseconds."""
    if hasattr(text, "total_seconds"):
        text = text.total_seconds()
    span, _ = _span(re.fullmatch(_SPAN, _tidy(text)[:_LONGEST_TEXT], re.ASCII))
    if not least <= span <= LONGEST:
        raise ConfigError(
            f"{setting} is {text!r}: write a duration from {spell(least)} to 10 years, "
            "such as '15 minutes'"
        )
    return span


def read_rates(setting: str, text: object) -> tuple[Rate, ...]:
    """Read one rate, or several: a list, or text with `;`, `,` or `|` between them."""
    joined = ";".join(map(str, text)) if isinstance(text, list | tuple) else str(text)
    if len(joined) > _LONGEST_TEXT:
        raise ConfigError(f"{setting} is over {_LONGEST_TEXT} characters long: write fewer rates")
    if re.search(r"(^|[;,|\n])\s*\d{1,3},\d{3}", joined):
        raise ConfigError(f"{setting} is {text!r}: a comma separates rates, so write 1000")
    joined = re.sub(r",\s*(?=burst)", " ", joined, flags=re.IGNORECASE)
    parts = [part for part in map(_tidy, re.split(r"[;,|\n]", joined)) if part]
    return tuple(dict.fromkeys(_rate(setting, text, part) for part in parts or [""]))


def _rate(setting: str, text: object, part: str) -> Rate:
    match = re.fullmatch(_RATE, part, re.ASCII)
    period, months = _span(match)
    if not match or not period:
        raise ConfigError(
            f"{setting} is {text!r}: write a rate such as '120/minute', '5 per 10 seconds', "
            "'10/second burst 20' or '10/s; 1000/day'"
        )
    requests, burst = int(match["count"]), int(match["burst"]) if match["burst"] else None
    if not MILLISECOND <= period <= LONGEST:
        fix = "a period from a millisecond to 10 years"
    elif requests > min(MAX_COUNT, period):
        fix = f"a count of at most {min(MAX_COUNT, period)} for this period"
    elif burst is not None and not requests:
        fix = "no burst with a count of 0"
    elif burst is not None and not 1 <= burst <= min(MAX_COUNT, LONGEST * requests // period):
        fix = "a burst of at least 1 that refills within 10 years"
    else:
        return Rate(requests, period, burst, months)
    raise ConfigError(f"{setting} is {text!r}: write {fix}")
