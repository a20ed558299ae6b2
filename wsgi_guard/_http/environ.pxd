cimport cython

cdef frozenset _EXTENSIONS, _ASSET_DESTINATIONS
cdef Py_ssize_t _LONGEST_EXTENSION

cpdef str wire_text(str text)
cpdef str whole_path(dict environ)
@cython.locals(header=str, value=str, key=str, found=str, at=Py_ssize_t, end=Py_ssize_t)
cpdef str cookie_value(dict environ, str name)
cpdef bint has_body(dict environ) except -1
@cython.locals(start=Py_ssize_t)
cpdef bint has_asset_name(str path) except -1
@cython.locals(accept=str)
cpdef bint is_asset(dict environ) except -1
@cython.locals(accept=str, referrer=str)
cpdef bint is_navigation(dict environ) except -1
@cython.locals(referrer=str)
cpdef bint is_from_elsewhere(dict environ) except -1
cpdef bint is_embedded(dict environ) except -1
