cimport cython
from wsgi_guard._overload.request cimport Request
from wsgi_guard._overload.shared cimport averaged, decayed
from wsgi_guard._store.fields cimport Records
from wsgi_guard._store.in_flight cimport InFlight

cdef long long _MARK, _SAMPLES, _COST, _CPU, _SAMPLED_AT, _DEMAND, _ASKED_AT, _SHED, _LABEL, _WIDTH
cdef long long _USUAL, _OVERDUE_AT, _SLOWED_SINCE, _OVERTAKEN_AT, _MEMORY, _MILLISECOND
cdef long long _BUCKET, _BUCKETS, _NEW_PATHS, _HALF_LIFE, _MAX_SAMPLES, _LABELLED_AT
cdef long long _RECENT_SAMPLES, _USUAL_SAMPLES, _SLOWED_TIMES, _SEVERAL, _LONG_FOR
cdef long long _FEARED, _SAMPLE_EVERY, _LIGHT_COST, _FINISHED, _FINISHED_AT, _SILENCE

@cython.final
cdef class Costs:
    cdef Records records, extras, lately
    cdef InFlight counts
    cdef long long slow
    @cython.locals(is_new=cython.bint)
    cdef void price(self, Request request, long long now) noexcept
    cdef void price_in_flight(self, Request request, bint is_pooled, long long now) noexcept
    cdef long long finished(self, long long index, long long now) noexcept
    cdef long long weight(self, long long index, long long now) noexcept
    cdef bint was_overdue(self, long long index, long long within, long long now) noexcept
    cdef long long mean_age(self, long long mark, long long now) noexcept
    cdef bint is_overdue(self, long long wall, long long usual) noexcept
    cdef bint is_far_over(self, long long wall, long long usual) noexcept
    cdef bint is_long(self, Request request, long long now) noexcept
    cdef bint is_quick(self, Request request, long long now) noexcept
    cdef bint note_overtaking(self, Request request, long long wall, long long now) noexcept
    cdef void count(self, Request request, long long step) noexcept
    cdef void add_demand(self, Request request, long long amount, long long now) noexcept
    cdef long long demand(self, long long index, long long now) noexcept
    cdef void count_shed(self, Request request) noexcept
    cdef bint wants_sample(self, Request request, long long now) noexcept
    cdef learn(self, Request request, long long wall, long long cpu, long long now)
    cdef long long add_sample(
        self, Request request, long long mark, long long wall, long long cpu, long long now,
    ) except? 0
    cdef long long find(self, long long mark) noexcept
    cdef long long enter(self, long long mark, long long now) noexcept

cdef long long _new_paths(Request request) noexcept
