cimport cython
from wsgi_guard._overload.clients cimport Clients
from wsgi_guard._overload.costs cimport Costs
from wsgi_guard._overload.cutoff cimport Cutoff
from wsgi_guard._overload.delay cimport Delay
from wsgi_guard._overload.load cimport Load
from wsgi_guard._overload.pool cimport Pool
from wsgi_guard._overload.request cimport Request

cdef long long _KNOWN, _ANY_WAIT, _IF_ROOM

@cython.final
cdef class Policy:
    cdef Load load
    cdef Costs costs
    cdef Pool pool
    cdef Delay delay
    cdef Clients clients
    cdef Cutoff cutoff
    cdef long long tolerated
    cdef bint admits(self, Request request, long long delay, long long now) noexcept
    cdef bint fits(self, Request request, long long delay, long long longest, long long now) noexcept
    cdef bint is_invited(self, Request request, long long now) noexcept
    @cython.locals(is_spared=cython.bint)
    cdef bint takes_too_many(self, Request request, long long longest, long long now) noexcept
    cdef bint has_slowed_for_all(self, Request request) noexcept
    cdef bint has_room(self, Request request, long long now) noexcept
    cdef bint should_hold(self, Request request, long long now) noexcept
    cdef bint holds_for_cause(self) noexcept
    cdef bint is_hogged(self, Request request, long long now) noexcept
