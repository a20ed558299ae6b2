cimport cython
from wsgi_guard._address.address cimport ClientAddress
from wsgi_guard._http.rate_headers cimport RateHeaders, is_reported, is_tighter
from wsgi_guard._limits.hit cimport Decision, Hit
from wsgi_guard._limits.host_limiter cimport HostLimiter

@cython.final
cdef class RequestContext(Decision):
    cdef public object enforcer, cookie_scope, on_answer, refusal
    cdef readonly HostLimiter limiter
    cdef public RequestContext outer
    cdef public object server_start_response
    cdef readonly ClientAddress address
    cdef readonly RateHeaders rate_headers
    cdef public list refusal_headers
    cdef list extra_headers, replacement
    cdef object on_close
    cdef public bint cross_origin, allowed, local, counted, refused, shed, proven, answered, headers_added
    cdef public bint timed
    cdef public long long wait
    cpdef call_on_close(self, function)
    cpdef close(self)
    @cython.locals(best=Hit, hit=Hit)
    cpdef Hit tightest(self)
    @cython.locals(hit=Hit)
    cpdef refuse(self)
    @cython.locals(hit=Hit)
    cpdef complete(self, status, headers)
    @cython.locals(hit=Hit)
    cdef settle_by_answer(self, status, headers)
    @cython.locals(hit=Hit)
    cpdef list hits_of(self, rule)

@cython.final
cdef class ClosingBody:
    cdef object body, close_body
    cdef RequestContext context

@cython.locals(wrapper=ClosingBody)
cpdef closing(body, dict environ, RequestContext context)
cpdef dict plain_dict(environ)
