cimport cython
from wsgi_guard._overload.request cimport Request
from wsgi_guard._overload.shared cimport Scale, averaged, decayed, step_of
from wsgi_guard._store.fields cimport Fields

cdef long long _CUTOFF, _QUIET_BELOW, _CHEAP_BELOW, _LIGHT, _IS_OPEN, _ENTERED, _HEAD, _LIGHT_SHARE
cdef long long _UPDATED_AT, _WINDOW_AT, _WINDOW_DEMAND, _ANY_WAIT, _IF_ROOM, _NOT_NOW, _HEAVY
cdef long long _UNKNOWN, _BEGAN_AT, _MEMORY, _SILENCE, _SECOND, _LEVELS, _PERCENT, _UPDATE_EVERY
cdef long long _WINDOW, _HEAD_MEMORY, _CHEAP, _QUIET_STEPS, _SAMPLES, _FITS, _FULL, _WITH_HEAVY
cdef long long _CRAWLED, _FOR_THE_LINE, _FOR_QUIET_KINDS, _UNSEEN, _ENTERED_BEFORE, _LEEWAY

@cython.final
cdef class Cutoff:
    cdef Fields fields, state
    cdef Scale by_level, by_kind
    cdef long long tolerated
    @cython.locals(is_in=cython.bint, is_light=cython.bint, is_cheap=cython.bint, is_near=cython.bint)
    cdef long long place(self, Request request) noexcept
    cdef void note_verdict(self, Request request, bint admitted) noexcept
    cdef void begin(self, long long now) noexcept
    cdef void update(self, long long delay, long long now) noexcept
    @cython.locals(has_room=cython.bint, has_share=cython.bint)
    cdef void move_line(
        self, long long inside, long long light, bint is_crawled, long long elapsed,
    ) noexcept
    cdef long long threads_for_slow_kind(self, long long threads) noexcept
    cdef long long lasted(self) noexcept
    cdef long long behind_head(self, Request request) noexcept
    cdef long long expected_wait(self, long long behind) except? 0
    cdef void prolong(self, long long now) noexcept
    cdef bint all_fits(self, long long now) noexcept
