cimport cython
from wsgi_guard._overload.request cimport Request
from wsgi_guard._overload.shared cimport averaged, decayed
from wsgi_guard._store.fields cimport Fields

cdef long long _SIZE, _LATE_LEAD, _FIRST_LATENESS, _LATENESS, _WINDOW_AT, _WINDOW_WORK
cdef long long _WINDOW_WALL, _FUTILE, _UNPROVEN, _UNPROVEN_AT, _CLEAR_LEAD, _WINDOW, _SLOW_START
cdef long long _FUTILE_AT, _SLOWER_BY, _RELEARN, _STEP
cdef long long _SMALLEST

@cython.final
cdef class Pool:
    cdef Fields state
    cdef long long margin
    cdef long long limit(self) noexcept
    cdef long long lateness(self) noexcept
    cdef void forget(self) noexcept
    cdef bint is_surging(self, long long now) noexcept
    cdef bint may_queue(self) noexcept
    cdef bint is_forming(self) noexcept
    cdef long long add_unproven(self, long long work, long long now) noexcept
    cdef void start(self, Request request, long long now) noexcept
    @cython.locals(is_late=cython.bint)
    cdef void finish(self, Request request, long long wall, bint is_sample, long long now) noexcept
    cdef void adjust(self, Request request, bint is_late, long long now) noexcept
    cdef long long delivered(self, long long now) noexcept
    cdef void open_window(self, long long now) noexcept
