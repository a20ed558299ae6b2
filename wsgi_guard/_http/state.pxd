cimport cython
from wsgi_guard._http.context cimport RequestContext
from wsgi_guard._limits.hit cimport Hit

@cython.final
cdef class RequestState:
    cdef public RequestContext _context
    cdef public object _peer
    cdef Hit _tightest(self)

@cython.locals(outer=RequestContext, state=RequestState)
cpdef attach_state(environ, RequestContext context)
@cython.locals(state=RequestState)
cpdef RequestContext context_of(environ)
