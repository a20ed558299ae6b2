cimport cython
from wsgi_guard._overload.clients cimport Clients
from wsgi_guard._overload.costs cimport Costs
from wsgi_guard._overload.cutoff cimport Cutoff
from wsgi_guard._overload.delay cimport Delay
from wsgi_guard._overload.load cimport Load
from wsgi_guard._overload.policy cimport Policy
from wsgi_guard._overload.pool cimport Pool
from wsgi_guard._overload.request cimport Request
from wsgi_guard._store.clock cimport Clock
from wsgi_guard._store.fields cimport Fields
from wsgi_guard._store.in_flight cimport InFlight
from wsgi_guard._store.lock cimport Lock
from wsgi_guard._store.workers cimport Workers

cdef long long _ADMIT, _SHED, _HOLD, _GRANTED, _KNOWN, _SAMPLED_AT, _BEGAN_AT, _WAIT, _MEMORY
cdef long long _SHED_COUNTS, _COSTLY, _BODY_WEIGHT, _PROBE_COST, _UNKNOWN

@cython.final
cdef class Shedder:
    cdef Lock lock
    cdef Clock clock
    cdef Fields fields
    cdef InFlight in_flight
    cdef Workers workers
    cdef long long tolerated, finished, probe_at, woke_at
    cdef readonly Load load
    cdef Costs costs
    cdef Pool pool
    cdef Delay delay
    cdef Clients clients
    cdef Cutoff cutoff
    cdef Policy policy
    cdef bint dry_run
    cdef public object thread_time
    cdef count_refused(self)
    cdef bint arrive(self, Request request) except -1
    cdef price(self, Request request, long long now)
    cdef void charge(self, Request request, long long cost) noexcept
    cdef take_turn_to_sample(self, Request request, long long now)
    cdef bint wants_length(self, Request request) except -1
    cdef note_length(self, long long backlog, long long accepted, long long own, long long took)
    cdef long long decide(self, Request request) except? 0
    cdef bint has_invitations(self) except -1
    cdef hold(self, Request request, long long step)
    cdef long long measure_wait(self, Request request, long long now) except? 0
    cdef begin_or_end(self, Request request, long long now)
    cdef bint admits(self, Request request, long long now) noexcept
    cdef void count_kind(self, Request request, long long now) noexcept
    cdef bint should_hold(self, Request request, long long now) except -1
    @cython.locals(holds=cython.longlong)
    cdef turn_away(self, Request request, long long now)
    cdef start(self, Request request, long long now)
    @cython.locals(cpu=cython.longlong, is_sample=cython.bint)
    cdef long long finish(self, Request request, bint served) except? 0
    @cython.locals(cpu=cython.longlong)
    cdef long long cpu_time(self, Request request) except? 0
    @cython.locals(had_limit=cython.bint, is_hit=cython.bint)
    cdef tell_pool(self, Request request, long long wall, bint is_sample, long long now)
