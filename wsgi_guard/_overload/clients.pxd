cimport cython
from wsgi_guard._overload.request cimport Request
from wsgi_guard._overload.shared cimport decayed, step_of
from wsgi_guard._store.fields cimport Fields, Records
from wsgi_guard._store.hashing cimport mix

cdef long long _MARK, _ASKED_AT, _STANDING, _USED, _USED_IN_CALM, _COUNTED_AT, _NEW, _TURNED_AWAY
cdef long long _INVITED, _BUCKET, _INVITED_AT, _USUAL_USE, _AGES, _KNOWN, _LET_IN, _UNKNOWN
cdef long long _MEMORY, _BEGAN_AT, _HEAVY, _LEVELS, _SECOND, _COMES_BACK_AFTER, _KNOWN_FOR
cdef long long _LET_IN_FOR, _INVITED_FOR, _CIRCLES_WITHIN, _FEW_CLICKS, _TIMES_THE_USUAL
cdef long long _ALWAYS_HEAVY, _PER_DOUBLING, _SETTLES

@cython.final
cdef class Clients:
    cdef Records records
    cdef Fields fields, invitations, order
    cdef long long buckets
    cdef unsigned long long salt
    cdef long long rank(
        self, Request request, unsigned long long key_id, long long charge, long long now,
    ) noexcept
    cdef identify(self, Request request, long long page_share, long long now)
    cdef long long level_of(self, Request request, long long heavy) noexcept
    cdef void note_calm(self, Request request) noexcept
    cdef void let_in(
        self, Request request, unsigned long long key_id, long long index, long long now,
    ) noexcept
    cdef void turn_away(self, unsigned long long key_id, long long now) noexcept
    cdef void invite(self, unsigned long long key_id, long long now) noexcept
    cdef bint has_invitations(self, long long now) noexcept
    cdef bint take_invitation(self, unsigned long long key_id, long long now) noexcept
    cdef long long mark(self, unsigned long long key_id) noexcept
    cdef long long bucket(self, long long mark) noexcept
    cdef void prefetch(self, unsigned long long key_id) noexcept
    cdef long long find(self, unsigned long long key_id, long long now) noexcept
    @cython.locals(has_rank=cython.bint)
    cdef long long enter(self, unsigned long long key_id, bint is_served, long long now) noexcept
    cdef long long ends_at(self, long long index) noexcept
