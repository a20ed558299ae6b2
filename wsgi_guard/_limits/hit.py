"""A hit, which is one request's charge on one rate of one rule, and the decision on it."""

from wsgi_guard._limits.algorithm import Algorithm, Ban, Outcome


class BaseRule:
    """What the limiter needs to know of a rule."""

    def __init__(
        self,
        label: str,
        counter: int,
        *,
        key_kind: str = "key",
        on_exceed: str = "refuse",
        ban: Ban | None = None,
        ban_time: int = 0,
        strict: bool = False,
        shared: bool = True,
        kept_on_refusal: bool = False,
        refund_on: frozenset[int] | None = None,
        shown: bool = True,
    ) -> None:
        self.label = label
        self.counter = counter  # of its requests within the limit; the next counts those over
        self.key_kind = key_kind  # "ip", "global" or "key"
        self.refuses = on_exceed == "refuse"
        self.challenges = on_exceed == "challenge"
        self.ban = ban
        self.ban_time = ban_time  # 0 if exceeding it starts no ban
        self.strict = strict
        self.shared = shared  # other hosts hear of its counts
        self.kept_on_refusal = kept_on_refusal  # its charge stands if something later refuses
        self.refund_on = refund_on
        self.shown = shown  # it appears in the rate headers
        self.reported = shown and on_exceed != "log"  # and does so for an admitted request
        self.is_limit = False  # it is the Guard's `limit`, or is derived from that
        self.has_cost = True  # it counts a cost that can be settled, and not a place
        self.ends_on_close = False  # its hits are settled when the response is closed


class Hit(Outcome):
    """A request's hits are linked through `next`, those of one rule side by side."""

    __slots__ = """added admitted algorithm at debt held next rule sent
        settled_reset_at""".split()  # noqa: SIM905

    rule: BaseRule
    algorithm: Algorithm
    next: "Hit | None"
    at: int
    admitted: bool  # so it can be settled
    held: bool  # its cost is in the table
    sent: bool  # Redis has it, or the outbox does
    debt: bool  # it is a later addition to a hit, charged whether it fits or not
    added: "Hit | None"  # the latest such addition; earlier ones are linked to it
    settled_reset_at: int  # 0 until it is settled, which leaves `reset_at` as it was

    def too_costly(self) -> bool:
        return 0 < self.algorithm.burst < self.cost

    def shown(self) -> bool:
        """May its figures be those of an admitted request?"""
        return self.rule.shown and not self.algorithm.network

    def left(self) -> int:
        """Return what remains in whole requests or seconds, which is 0 only when nothing does."""
        scale = self.algorithm.scale
        return self.remaining if scale == 1 else (self.remaining + scale - 1) // scale

    def whole_at(self) -> int:
        """Return when the allowance is whole again."""
        return self.settled_reset_at or self.reset_at


def new_hit(rule: BaseRule, algorithm: Algorithm, key_id: int, cost: int, rest: Hit | None) -> Hit:
    hit = Hit.__new__(Hit)  # compiled, this skips a call of the class
    hit.rule = rule
    hit.algorithm = algorithm
    hit.key_id = key_id
    hit.cost = cost
    hit.next = rest
    hit.admitted = hit.held = hit.sent = hit.debt = False
    hit.retry_after = hit.settled_reset_at = 0
    hit.added = None
    return hit


def past_hit(rule: BaseRule, algorithm: Algorithm, key_id: int, at: int) -> Hit:
    """Stand in for a hit of cost 1 that this host admitted `at` a time, so as to refund it."""
    hit = new_hit(rule, algorithm, key_id, 1, None)
    hit.at, hit.reset_at, hit.remaining = at, at + algorithm.interval, 0
    hit.admitted = hit.held = True
    hit.sent = rule.shared
    return hit


class Decision:
    """What the limiter has made of one client's hits."""

    __slots__ = """challenged deferred hits key_id logged_hit refused_by should_log tentative
        waived""".split()  # noqa: SIM905

    key_id: int  # the client's own, which operators ban and under which refusals are listed
    hits: Hit | None  # those that were admitted
    refused_by: Hit | None
    logged_hit: Hit | None  # it would have been refused but for on_exceed="log"; log it
    challenged: bool  # over a limit with on_exceed="challenge"
    should_log: bool  # the refusal is worth a log line
    tentative: bool  # over the Guard's `limit`, it is to be `deferred` and not refused
    deferred: bool  # nothing was charged or counted, and the caller has to try again
    waived: bool  # it would have been refused but for a dry run, so no further rule counts it

    def __init__(self) -> None:
        self.hits = self.refused_by = self.logged_hit = None
        self.challenged = self.should_log = self.waived = self.tentative = self.deferred = False
