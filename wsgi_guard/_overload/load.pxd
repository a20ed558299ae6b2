cimport cython
from wsgi_guard._overload.pool cimport Pool
from wsgi_guard._overload.request cimport Request
from wsgi_guard._store.fields cimport Fields, Records
from wsgi_guard._store.workers cimport Workers

cdef long long _IN_FLIGHT, _THREADS, _CPU, _HELD, _IDLE_AT, _RECORDS_USED, _PAUSE, _PAUSE_SHARE
cdef long long _UNREAD, _BURNS_UNTIL

@cython.final
cdef class Load:
    cdef Fields fields
    cdef Records records
    cdef Workers workers
    cdef Pool pool
    cdef readonly long long tolerated, slow, processes, threads, in_flight
    cdef long long brief, measured_at, own_threads, held, others_free, burning
    cdef public long long cores
    cdef public bint greenlets
    cpdef void measure(self, long long now) noexcept
    cdef long long taken(self, long long index) noexcept
    cdef bint is_full(self, long long index, long long now) noexcept
    cdef long long cpu_left(self, long long index, long long now) noexcept
    cdef long long idle_time(self, long long now) noexcept
    cdef long long share_of(self, long long wall, long long cpu) noexcept
    cdef bint has_room(self, Request request, long long now) noexcept
    cdef bint is_under_limit(self, long long now) noexcept
    cdef bint has_two_free(self, long long now) noexcept
    cdef bint is_crowded(self, Request request, long long now) noexcept
    cdef void note_unread(self, long long count) noexcept
    cdef long long unread(self, long long now) noexcept
    cdef void hold(self, long long step) noexcept
    cdef void count(self, Request request, long long step, long long now) noexcept
    cdef void finish(self, Request request, long long now) noexcept
    cdef void refuse(self, long long now) noexcept
