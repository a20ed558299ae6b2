cimport cython
from wsgi_guard._http.kinds cimport Kind

cdef long long _UNKNOWN

cdef class Request:
    cdef Kind kind
    cdef readonly unsigned long long address
    cdef public unsigned long long holder
    cdef long long record, rank, since, used, counted, counted_at, usual, cost, cpu
    cdef long long kind_record, light_cost, pool_wait
    cdef long long feared, share, kind_demand, kind_in_flight, kind_age, slowed_since, level
    cdef long long held_at, token, started_at, unproven, cpu_at, finished_before, wait
    cdef bint has_pass, is_circling, is_heavy, has_one_connection, has_body, is_asset, exempt
    cdef bint samples, overloaded, changed, in_calm, under_limit, was_idle, tells_wait, gives_no_rank
    cdef bint left_room
    cdef public bint has_ticket
    cdef public long long line_age
    cdef unsigned long long invitation
    @cython.final
    cdef bint is_light(self) noexcept
    @cython.final
    cdef bint is_in_line(self) noexcept
