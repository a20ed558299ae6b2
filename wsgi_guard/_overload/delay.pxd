cimport cython
from wsgi_guard._overload.load cimport Load
from wsgi_guard._overload.request cimport Request
from wsgi_guard._overload.shared cimport averaged
from wsgi_guard._store.fields cimport Fields

cdef long long _TAKEN_AT, _MEAN_COST, _MEAN_CPU, _STRANGERS, _CALM_STRANGERS, _CALM_OTHERS
cdef long long _CIRCLING, _CLEAR_AT, _SEEN_AT, _EXCESS_SINCE, _LONG_SINCE, _TAKEN, _WAITING
cdef long long _IS_SEEN, _DELAY, _STALL, _EXCUSED, _EXCUSED_UNTIL, _CAME, _PAGE_SIZE, _PAGE_ENDS
cdef long long _WAIT, _SILENCE, _UNKNOWN, _BURST, _ERROR, _BY_CHANCE, _BY_CHANCE_FOR, _IN_A_SURGE
cdef long long _SURGE, _STALL_CLEARS, _PAGE, _ASSETS, _AT_ONCE, _LEAST_SHARE, _CALM, _RECENT
cdef long long _TYPICAL_COST, _TYPICAL_OF, _IDLE_WEIGHT
cdef long long _FOLLOWING, _PER_CLICK

@cython.final
cdef class Delay:
    cdef Fields fields, state
    cdef Load load
    cdef long long tolerated, patience
    cdef long long value(self) noexcept
    cdef long long stood(self, long long now) noexcept
    cdef bint is_seen(self) noexcept
    cdef long long waiting(self) noexcept
    cdef long long share(self) noexcept
    cdef long long page_share(self) noexcept
    @cython.locals(stranger=cython.longlong, waits=cython.bint)
    cdef void note_taken(self, Request request, long long idle_time, long long now) noexcept
    cdef void note_finished(self, long long wall) noexcept
    cdef long long only_seems_idle(self, Request request, long long now) noexcept
    cdef void average(self, long long field, long long sample, long long weight) noexcept
    cdef void clear(self, long long now) noexcept
    cdef bint may_hide(self, long long now) noexcept
    cdef bint wants_length(self, Request request, long long now) noexcept
    cdef bint is_under_control(self, Request request) noexcept
    cdef void note_length(self, long long waiting, long long inside) noexcept
    cdef void note_sample(self, Request request, long long wait, long long now) noexcept
    cdef void note_excess(self, long long now) noexcept
    cdef long long excess(self) noexcept
    cdef long long estimate(self, long long now) noexcept
    cdef void note_page(self, Request request, long long wait, long long now) noexcept
    cdef bint overloads(self, bint is_hogged, long long now) noexcept
    cdef long long by_chance(self) noexcept
    cdef bint is_surge(self) noexcept
