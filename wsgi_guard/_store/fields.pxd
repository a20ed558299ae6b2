cimport cython
from wsgi_guard._store cimport native

cdef unsigned long long _ALL
cdef long long _LOW

@cython.final
cdef class Fields:
    cdef long long[::1] words
    cpdef long long get(self, Py_ssize_t field) noexcept
    cpdef void set(self, Py_ssize_t field, long long value) noexcept
    cpdef void add(self, Py_ssize_t field, long long amount) noexcept

@cython.final
cdef class Records:
    cdef readonly Py_ssize_t count, width
    cdef long long[::1] words
    cdef object view
    cpdef long long get(self, Py_ssize_t record, Py_ssize_t field) noexcept
    cpdef void set(self, Py_ssize_t record, Py_ssize_t field, long long value) noexcept
    cpdef void add(self, Py_ssize_t record, Py_ssize_t field, long long amount) noexcept
    cdef void prefetch(self, Py_ssize_t record) noexcept
    @cython.locals(value=cython.longlong)
    cpdef unsigned long long get_id(self, Py_ssize_t record, Py_ssize_t field) noexcept
    @cython.locals(low=cython.longlong)
    cpdef void set_id(self, Py_ssize_t record, Py_ssize_t field, unsigned long long value) noexcept
    @cython.locals(field=Py_ssize_t)
    cpdef void clear(self, Py_ssize_t record) noexcept
