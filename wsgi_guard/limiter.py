# cython: binding=True
"""`Limiter`: a rate limit for what is not a view, such as a task or a helper function."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from wsgi_guard._config.arguments import AlgorithmName, RedisSetting, known_arguments
from wsgi_guard._config.errors import ConfigError
from wsgi_guard._config.values import parse_bool, parse_choice
from wsgi_guard._limits import admin_commands
from wsgi_guard._limits.factory import LETTERS
from wsgi_guard._limits.hit import Decision, Hit
from wsgi_guard._limits.host_limiter import HostLimiter
from wsgi_guard._limits.key_ids import hash_key, spell_key
from wsgi_guard._limits.rate_rule import RateRule
from wsgi_guard._limits.units import read_rates, round_cost
from wsgi_guard._limits.usage import Usage, tightest, usage_of
from wsgi_guard._store import files, open_table, process
from wsgi_guard._store.counters import digest
from wsgi_guard._store.region import private_region
from wsgi_guard._store.table import Table, size_for

if TYPE_CHECKING:
    from wsgi_guard._redis.sync import RedisSync

__all__ = ["Limiter"]

_CAPACITY = 250_000
_REDIS_NAME = "limiters"  # stored text


class Limiter:
    """A rate limit on anything that has a key: `Limiter("3/hour", name="texts").hit(phone)`.

    Limiters of one name share their counts among all of a user's processes on the host.

    :param limit: A rate such as "3/hour", or several.
    :param name: What its counts are kept under, and its label in `wsgi-guard status`.
    :param algorithm: How it counts, as for a `Rule`.
    :param redis: A URL, a redis-py client or a function that makes one, to share between hosts.
    :param strict: Ask Redis during each hit, to be exact across hosts.
    :param clock: For tests: a function that returns the Unix time in nanoseconds. Only Limiters
        of this process with the same clock share their counts.
    """

    @known_arguments
    def __init__(
        self,
        limit: str | list[str],
        *,
        name: str,
        algorithm: AlgorithmName = "gcra",
        redis: RedisSetting | None = None,
        strict: bool = False,
        clock: Callable[[], int] | None = None,
    ) -> None:
        if not isinstance(name, str) or not name.strip():
            raise ConfigError(f"a Limiter's name is {name!r}: write one such as 'texts'")
        self.name = name.strip()
        try:
            kind = parse_choice("algorithm", algorithm, LETTERS)
            rates = read_rates(limit, kind)
            strict = parse_bool("strict", strict)
            self._shared = _shared(redis, clock)
        except ConfigError as error:
            raise ConfigError(f"Limiter {self.name!r}: {error}") from None
        self._sync = self._shared.sync
        self._rule = RateRule(self._shared.limiter, self.name, rates, algorithm=kind, strict=strict)

    def hit(self, key: object, cost: float = 1) -> Usage:
        """Charge `key` if the cost fits its allowance. The result is true if it did.

        :param key: Whom to count: text, a number, or anything with a stable `str()`.
        :param cost: How much to charge. It is rounded up.
        """
        if self._sync is not None:
            self._sync.start()
        return _hit(self._rule, key, cost)

    def peek(self, key: object) -> Usage:
        """Return the usage of `key` and charge nothing. It is true if a hit would be admitted.

        :param key: As for `hit`.
        """
        hits = _hits(self._rule, key, 1)
        return _unused(hits) if process.disabled else self._rule.usage_for(hits)

    def refund(self, key: object, cost: float = 1) -> None:
        """Give back part of what `key` has used, such as for a text that could not be sent.

        :param key: As for `hit`.
        :param cost: How much to give back. No more than has been used is.
        """
        self._take_back(key, round_cost(cost))

    def reset(self, key: object) -> None:
        """Make the allowance of `key` whole. Other Limiters keep their counts of it.

        :param key: As for `hit`.
        """
        self._take_back(key, None)

    def _take_back(self, key: object, cost: int | None) -> None:
        if self._sync is not None:
            self._sync.start()
        if not process.disabled:
            self._rule.limiter.take_back(_hits(self._rule, key, 0), cost)

    def __repr__(self) -> str:
        return f"<Limiter {self.name}>"


def _hits(rule: RateRule, key: object, cost: int) -> Hit:
    key_id = hash_key(key if type(key) is str else "" if key is None else spell_key(key))
    hits = rule.new_hits(rule.algorithms, key_id, cost, None)
    assert hits is not None
    return hits


def _hit(rule: RateRule, key: object, cost: Any) -> Usage:
    hits = _hits(rule, key, 1 if cost == 1 else round_cost(cost))
    if process.disabled:
        return _unused(hits)
    decision = Decision.__new__(Decision)
    decision.hits = decision.refused_by = None
    decision.key_id = hits.key_id
    rule.limiter.hit(decision, hits)
    over = decision.refused_by
    if over is not None and over.rule is not rule:  # the operator's ban, which has no figures
        rule.limiter.fits(hits)
        over = None
    return usage_of(tightest(hits) if over is None else over)


def _unused(hit: Hit) -> Usage:
    hit.used = hit.at = hit.reset_at = 0
    hit.remaining = hit.algorithm.burst
    return usage_of(hit)


def open_limiter(
    table: Table, redis: object, name: str | None
) -> "tuple[HostLimiter, RedisSync | None]":
    """Return a table's limiter and, with `redis`, what shares its counts under `name`."""
    limiter = HostLimiter(table)
    if redis is None:
        admin_commands.stop_sharing(table)
    if redis is None or process.isolated:
        return limiter, None
    from wsgi_guard._redis.sync import RedisSync

    return limiter, RedisSync(redis, name, limiter)


class _Shared:
    """The table, the connections and the thread of all Limiters with one Redis and one clock."""

    def __init__(self, redis: object, clock: Callable[[], int] | None, suffix: str) -> None:
        if clock is None:
            table = open_table.limiter_table(_CAPACITY, None, suffix)
        else:  # its time must not reach a table that others use
            table = Table(private_region(size_for(_CAPACITY)), clock)
        self.limiter, self.sync = open_limiter(table, redis, _REDIS_NAME)


def _shared(redis: object, clock: Callable[[], int] | None) -> _Shared:
    suffix = ""
    if redis is not None:
        from wsgi_guard._redis.connection import database_name

        suffix = f"-{digest(database_name(redis)):x}"
    key = suffix, clock, process.isolated or files.chosen_home()
    opened = process.shared_by_limiters
    shared: _Shared = opened.get(key) or opened.setdefault(key, _Shared(redis, clock, suffix))
    if clock is None:
        process.kept_for_limiters.add(shared)
    return shared
