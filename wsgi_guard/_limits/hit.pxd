cimport cython
from wsgi_guard._limits.algorithm cimport Ban, Algorithm, Outcome

cdef class BaseRule:
    cdef readonly Py_ssize_t counter
    cdef readonly Ban ban
    cdef readonly frozenset refund_on
    cdef readonly bint refuses, challenges, strict, shared, kept_on_refusal
    cdef readonly bint shown, reported, has_cost, ends_on_close
    cdef public bint is_limit
    cdef readonly long long ban_time
    cdef readonly str label, key_kind

@cython.final
@cython.no_gc  # nothing that a hit holds leads back to it
cdef class Hit(Outcome):
    cdef readonly BaseRule rule
    cdef readonly Algorithm algorithm
    cdef readonly Hit next, added
    cdef public long long at
    cdef readonly long long settled_reset_at
    cdef readonly bint admitted, held, debt
    cdef public bint sent
    cpdef bint too_costly(self) noexcept
    cpdef bint shown(self) noexcept
    @cython.locals(scale=cython.longlong)
    cpdef long long left(self) noexcept
    cpdef long long whole_at(self) noexcept

@cython.locals(hit=Hit)
cpdef Hit new_hit(BaseRule rule, Algorithm algorithm, unsigned long long key_id, long long cost, Hit rest)
@cython.locals(hit=Hit)
cpdef Hit past_hit(BaseRule rule, Algorithm algorithm, unsigned long long key_id, long long at)

cdef class Decision:
    cdef public unsigned long long key_id
    cdef public Hit hits, refused_by, logged_hit
    cdef public bint challenged, should_log, waived, tentative, deferred
