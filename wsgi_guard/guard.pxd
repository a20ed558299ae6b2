cimport cython
from wsgi_guard._http.environ cimport has_body
from wsgi_guard._http.state cimport attach_state
from wsgi_guard._http.traffic cimport Traffic
from wsgi_guard._match.access cimport Access
from wsgi_guard._address.proxies cimport Proxies
from wsgi_guard._limits.hit cimport Hit
from wsgi_guard._limits.host_limiter cimport HostLimiter
from wsgi_guard._rules.rule_set cimport RuleSet
from wsgi_guard._http.refusals cimport Response
from wsgi_guard._http.responder cimport Responder
from wsgi_guard._rules.enforcer cimport Enforcer
from wsgi_guard._http.context cimport RequestContext, closing, plain_dict

cdef bint _COMPILED

cdef class BaseGuard:
    cdef public object app
    cdef public object sync, pages
    cdef public HostLimiter limiter
    cdef public Proxies proxies
    cdef public Access access
    cdef public RuleSet rule_set
    cdef public object overload, gate
    cdef public Enforcer enforcer
    cdef public Responder responder
    cdef public Traffic traffic
    cdef public bint serving
    @cython.locals(context=RequestContext)
    cdef RequestContext identify(self, dict environ, start_response)
