cimport cython
from wsgi_guard._store.fields cimport Fields

cdef long long _MEMORY

@cython.final
cdef class Scale:
    cdef Fields sums
    cdef long long steps
    cdef void add(self, long long step, long long amount) noexcept
    cdef void decay(self, long long elapsed) noexcept
    cdef long long total(self, long long end) noexcept
    cdef long long passes(self, long long budget) noexcept

cpdef long long decayed(long long total, long long elapsed, long long memory) noexcept

cpdef long long step_of(long long amount, long long first, long long per_doubling) noexcept

cpdef long long averaged(long long mean, long long sample, long long weight) noexcept
