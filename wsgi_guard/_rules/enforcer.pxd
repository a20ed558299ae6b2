cimport cython
from wsgi_guard._address.address cimport ClientAddress
from wsgi_guard._http.context cimport RequestContext
from wsgi_guard._http.rate_headers cimport RateHeaders
from wsgi_guard._http.refusals cimport Response, over_limit
from wsgi_guard._http.responder cimport Responder
from wsgi_guard._limits.concurrency cimport Lease
from wsgi_guard._limits.hit cimport Hit
from wsgi_guard._limits.host_limiter cimport HostLimiter

cdef Py_ssize_t _CHECKS
cdef bint _COMPILED

@cython.final
cdef class Enforcer:
    cdef readonly HostLimiter limiter
    cdef readonly RateHeaders rate_headers
    cdef readonly Responder responder
    cdef readonly object pages, ban_checks
    cdef public object proxies, gate
    cdef object __weakref__
    @cython.locals(context=RequestContext)
    cpdef RequestContext new_context(self, server_start_response)
    @cython.locals(hit=Hit, earlier=Hit, refusal=Response)
    cpdef Response hit(self, dict environ, RequestContext context, Hit hits)
    @cython.locals(hit=Hit)
    cpdef bint waives(self, dict environ, RequestContext context, Response refusal) except -1
    cdef end_on_close(self, RequestContext context, Hit hit)
    @cython.locals(response=Response)
    cpdef Response hit_in_view(self, dict environ, RequestContext context, Hit hits)

@cython.final
cdef class _Stopwatch:
    cdef HostLimiter limiter
    cdef Hit hit
