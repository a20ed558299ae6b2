cimport cython
from wsgi_guard._http.context cimport RequestContext
from wsgi_guard._http.environ cimport is_embedded, is_navigation
from wsgi_guard._http.refusals cimport Response

cdef str _DETAIL
cdef bytes _BODY

@cython.locals(response=Response)
cpdef Response shed_response(dict environ, RequestContext context, pages, gate, retry_after,
                             expected, str cookie)
cpdef str cookie_site(dict environ)
