cimport cython
from wsgi_guard._http.context cimport RequestContext
from wsgi_guard._http.environ cimport has_body, whole_path
from wsgi_guard._http.kinds cimport Kind, kind_of
from wsgi_guard._store.clock cimport Clock
from wsgi_guard._store.fields cimport Records
from wsgi_guard._store.hashing cimport mix, multiply_hash
from wsgi_guard._store.lock cimport Lock

cdef long long _INTERVAL, _INTERVALS, _CELLS, _TEXTS, _SAMPLES, _LONGEST_AGENT
cdef Py_ssize_t _TIME, _KEY_ID, _WEIGHT_AND_AGENT, _BOTH_KINDS, _SPENT_AND_OUTCOME
cdef long long _LABELLED_AT, _KEPT_FOR
cdef Py_ssize_t _NUMBER, _REQUESTS, _SPENT, _WAITED, _OUTCOMES, _HASH, _KEPT_UNTIL, _SIGHTINGS
cdef unsigned long long _STAMPED_BELOW
cdef double _EXACT_UP_TO, _GOLDEN_STEP

@cython.final
cdef class Traffic:
    cdef Clock clock
    cdef unsigned long long salt
    cdef long long chances_until, samples_left
    cdef double chance, chance_by_time
    cdef public double draw
    cdef Lock lock
    cdef readonly Records taken, intervals, texts, cells, ring
    cdef readonly object ring_words
    cdef dict agent_hashes
    cdef object __weakref__
    @cython.locals(now=cython.longlong, chance=double, draw=double, weight=cython.longlong)
    cpdef note(self, dict environ, RequestContext context, long long spent)
    @cython.locals(requests=cython.longlong, spent=cython.longlong, recent=cython.longlong)
    cdef void set_chances(self, long long number) noexcept
    @cython.locals(kind=Kind, outcome=int, serial=cython.longlong, entry=Py_ssize_t,
                   ring=Records, at=Py_ssize_t, agent_hash=cython.longlong,
                   exact=cython.ulonglong, wide=cython.ulonglong)
    cdef record(self, dict environ, RequestContext context, long long spent, long long weight,
                long long now)
    @cython.locals(intervals=Records, at=Py_ssize_t)
    cdef void add_to_interval(self, long long number, int outcome, long long weight,
                              long long spent, long long wait) noexcept
    @cython.locals(hashed=cython.longlong, entry=Py_ssize_t)
    cdef long long sight_kind(self, Kind kind, bint wide, long long serial) except? 0
    @cython.locals(texts=Records, at=Py_ssize_t, first=Py_ssize_t, entry=Py_ssize_t,
                   until=cython.longlong)
    cdef Py_ssize_t sight(self, long long hashed, long long serial) noexcept

cdef int _outcome(RequestContext context) except -1
