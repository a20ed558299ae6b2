"""What is known of one request, from its arrival until its response is closed."""

from wsgi_guard._http.kinds import Kind

# A client's rank, the best first.
GRANTED, KNOWN, SOLVED, LET_IN, UNKNOWN = range(5)

_UNKNOWN = UNKNOWN


class Request:
    """Times are in nanoseconds."""

    kind: Kind

    def __init__(self) -> None:
        """Set nothing here but 0 and False: compiled, they are so without this call."""
        # Of its client.
        self.address = 0  # the key id, or 0 where it may be a proxy's
        self.holder = 0  # the key id that its pass or ticket is counted under
        self.record = 0  # the index of its address's record plus one, if that has been found
        self.rank = 0
        self.has_pass = False  # or a proof, and that gave it its rank
        self.has_ticket = False  # and that holds a place in the line
        self.line_age = 0  # how long it has had that place
        self.since = 0  # when it got that rank
        self.used = 0  # how much of the host's time it had asked for lately, before this request
        self.counted = 0  # how much of that the cutoff has counted
        self.counted_at = 0  # and at which level, or -1
        self.is_heavy = False  # that is much
        self.level = 0  # its place in the order of the clients that are in
        self.is_circling = False  # the client's last request came only just before
        self.has_one_connection = False  # it keeps no more than one worker busy

        # Of its kind.
        self.has_body = False
        self.is_asset = False
        self.kind_record = 0  # the index of the record that priced it
        self.usual = 0  # how long it takes in calm
        self.cost = 0  # how long it takes now
        self.light_cost = 0  # and for the light clients that are in
        self.cpu = 0
        self.feared = 0  # the usual cost, or a long one if its path is new
        self.share = 0  # how long all the workers together need for it
        self.kind_demand = 0
        self.kind_in_flight = 0  # counted only where there is a queue
        self.kind_age = 0  # how long those have taken so far
        self.slowed_since = 0  # when its kind was seen to take far longer than usual, or 0

        # Of its way through the guard.
        self.exempt = False  # it is counted, but never shed
        self.invitation = 0  # the key id under which the app may have redirected the client here
        self.samples = False  # it is its turn to measure the queue
        self.overloaded = False
        self.changed = False  # an overload began or ended with it
        self.gives_no_rank = False  # it is served for its page, and not in its client's turn
        self.held_at = 0  # when it was first held back, or 0
        self.token = 0  # of the process's record, while it is in flight
        self.started_at = 0
        self.unproven = 0  # what it added to the work that may wait for a pool
        self.in_calm = False  # it started with no queue in sight
        self.left_room = False  # it was slow, but another thread was free when it ended
        self.under_limit = False  # it started with no more in flight than the pool allows
        self.pool_wait = 0  # about how much of its time it waited inside the app
        self.cpu_at = 0  # the thread's CPU time at its start, or 0 if that is not measured
        self.finished_before = 0  # how many requests the process had finished by then

        self.was_idle = False  # the worker that took it
        self.tells_wait = False  # some sockets always say that there was none
        self.wait = 0  # for a worker, or -1 if that cannot be read

    def is_light(self) -> bool:
        """Is its client in, and does it ask for no more than a person does?"""
        return self.rank != _UNKNOWN and not self.is_heavy

    def is_in_line(self) -> bool:
        return self.has_ticket and self.rank == _UNKNOWN
