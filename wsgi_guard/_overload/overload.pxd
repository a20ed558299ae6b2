cimport cython
from wsgi_guard._address.address cimport ClientAddress
from wsgi_guard._address.proxies cimport is_near
from wsgi_guard._address.ranges cimport Ranges
from wsgi_guard._http.context cimport RequestContext
from wsgi_guard._http.environ cimport has_body, is_asset, whole_path
from wsgi_guard._http.kinds cimport kind_of
from wsgi_guard._http.refusals cimport Response
from wsgi_guard._http.traffic cimport Traffic
from wsgi_guard._http.waiting_page cimport shed_response
from wsgi_guard._overload.request cimport Request
from wsgi_guard._overload.shedder cimport Shedder
from wsgi_guard._overload.tickets cimport Tickets
from wsgi_guard._store.clock cimport Clock

cdef class Visit(Request)

cdef long long _COMPILED, _SHED, _HOLD, _GRANTED, _KNOWN, _SOLVED, _UNKNOWN, _LONGEST_RETRY
cdef long long _SLOW_RETRY
cdef Ranges _CLOUDFLARE, _LOOPBACK, _LOCALHOST

@cython.final
cdef class Overload:
    cdef object table, pages, gate
    cdef Tickets tickets
    cdef Clock clock
    cdef unsigned long long salt
    cdef readonly long long tolerated
    cdef bint request_start, has_server
    cdef readonly Shedder shedder
    cdef Traffic traffic
    cdef public object sockets, sleep
    @cython.locals(request=Visit)
    cpdef Response check(self, dict environ, RequestContext context, str path, Response earlier)
    cdef bint find_server(self, dict environ, RequestContext context) except -1
    cdef Response decide(self, dict environ, RequestContext context, Visit request)
    cdef identify(self, dict environ, RequestContext context, Visit request)
    cdef long long read_wait(self, dict environ, RequestContext context, Visit request) except? 0
    cdef long long ask(self, Visit request, long long wait) except? 0
    cdef long long hold(self, Visit request, long long wait) except? 0
    cdef Response shed(self, dict environ, RequestContext context, Visit request)

@cython.final
cdef class Visit(Request):
    cdef Overload overload
    cdef dict environ
    cdef RequestContext context

cdef bint _may_be_proxy(ClientAddress client) except -1
