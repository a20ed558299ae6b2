cimport cython
from wsgi_guard._http.waiting_page cimport cookie_site
from wsgi_guard._overload.request cimport Request
from wsgi_guard._pow.signer cimport Signer

cdef long long _MILLISECOND, _LAPSES_AFTER, _KEPT_FOR

@cython.final
cdef class Tickets:
    cdef Signer signer
    cdef readonly str name
    cdef object find
    cpdef read(self, str cookies, Request request, long long wall)
    @cython.locals(holder=cython.ulonglong, issued=cython.longlong, fields=str, value=str)
    cpdef str cookie(self, dict environ, Request request, long long wall)
