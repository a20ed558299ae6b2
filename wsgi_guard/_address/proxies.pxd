cimport cython
from wsgi_guard._address.address cimport ClientAddress
from wsgi_guard._address.ranges cimport Ranges

cdef Py_ssize_t _MAX_HOPS, _LONGEST_ENTRY
cdef Ranges _PRIVATE

@cython.final
cdef class Proxies:
    cdef readonly Ranges trusted
    cdef readonly object description, headers, client_header, key
    cdef readonly bint trusts_any, believes_request_start, lists_hops, rfc_7239
    cdef bint trusts_unix, trusts_cloudflare, behind_cloudflare, ends_in_port
    cdef readonly int prefix
    cdef int left_to_inspect
    cdef object warnings, fix, last_node
    @cython.locals(peer=str, header=str)
    cpdef identify(self, dict environ, ClientAddress client)
    cpdef bint trusts(self, ClientAddress hop) noexcept
    cdef follow(self, dict environ, str header, ClientAddress client)
    cdef bint read_single(self, str header, ClientAddress client) except -1
    @cython.locals(end=Py_ssize_t, comma=Py_ssize_t, entry=str)
    cdef bint walk(self, dict environ, str header, ClientAddress client) except -1

cdef str _trim(str text, Py_ssize_t start, Py_ssize_t end)
cpdef bint is_near(ClientAddress client) except -1
cpdef bint hides_sender(dict environ, ClientAddress client) except -1
cpdef bint is_local(dict environ, ClientAddress client) except -1
cpdef bint is_loopback(dict environ, ClientAddress client) except -1
