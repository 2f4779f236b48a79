# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False, autotestdict=False
"""Sums of terms by class, and the scores of terms. Private: use pyneuro.text.

Each function does one share of a job without the GIL. pyneuro._base.counts cuts the shares, and
checks the arrays' shapes and the class numbers. A sparse matrix's indices are checked here.
"""

from libc.math cimport INFINITY, fabs, log, log1p
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free

cdef extern from *:
    void prefetch "__builtin_prefetch" (const void*, int, int) noexcept nogil

ctypedef fused index:
    int32_t
    int64_t

ctypedef fused value:
    double
    float
    int64_t
    int32_t
    int16_t
    int8_t
    uint64_t
    uint32_t
    uint16_t
    uint8_t

cdef enum Outcome:
    FINE
    BAD_VALUE
    BAD_INDEX
    NO_MEMORY

# What a cell x adds to its class: x itself, which must not be negative, or else 1 if it lies
# outside [low, high].
cdef struct Rule:
    bint binary
    double low, high


cdef inline double amount(Rule rule, double x, bint* bad) noexcept nogil:
    if rule.binary:
        bad[0] |= not fabs(x) < INFINITY
        return (x > rule.high) | (x < rule.low)
    bad[0] |= (x < 0) | (not x < INFINITY)
    return x


cdef bint finish(Outcome outcome) except -1:
    if outcome == BAD_INDEX:
        raise ValueError("the sparse matrix is damaged: an index is out of order or range")
    if outcome == NO_MEMORY:
        raise MemoryError
    return outcome == FINE


cdef inline bint all_above(const value* stored, Py_ssize_t count, double bound) noexcept nogil:
    """Whether every value is finite and above the bound."""
    cdef Py_ssize_t p
    for p in range(count):
        if not stored[p] > bound:
            return False
        if value is double or value is float:
            if stored[p] == INFINITY:
                return False
    return True


cdef inline Outcome add_line(
    const index* at, const value* stored, Py_ssize_t count, size_t width, Rule rule,
    double** spare, const int32_t* labels, const double* weights, double weight, double* totals,
) noexcept nogil:
    """Add a row to totals[column] or, given `labels`, a column to totals[labels[row]]."""
    cdef Py_ssize_t p
    cdef size_t j
    cdef bint bad = False, unordered = False
    cdef double x
    cdef double* sums = NULL
    if not rule.binary and labels == NULL and all_above(stored, count, 0):
        for p in range(count):
            if <size_t>at[p] >= width:
                return BAD_INDEX
            totals[at[p]] += weight * stored[p]
        return FINE
    # An index may repeat, and then stands for the sum of its values.
    if rule.binary:
        for p in range(1, count):
            unordered |= at[p] <= at[p - 1]
    if unordered:
        if spare[0] == NULL:
            spare[0] = <double*>calloc(width, sizeof(double))
        sums = spare[0]
        if sums == NULL:
            return NO_MEMORY
        for p in range(count):
            if <size_t>at[p] >= width:
                return BAD_INDEX
            sums[at[p]] += stored[p]
    for p in range(count):
        j = at[p]
        if j >= width:
            return BAD_INDEX
        if sums == NULL:
            x = amount(rule, stored[p], &bad)
        else:
            x = amount(rule, sums[j], &bad)
            sums[j] = 0
        if labels == NULL:
            totals[j] += weight * x
        else:
            totals[labels[j]] += x if weights == NULL else weights[j] * x
    return BAD_VALUE if bad else FINE


cdef inline Outcome tally_row(
    const index* at, Py_ssize_t count, size_t width, uint32_t number, uint32_t* tallies
) noexcept nogil:
    """Count a row once for each of its columns, in half the cache that totals would take.

    A tally's low 16 bits are its count, and the others the number of the last row in it.
    """
    cdef Py_ssize_t p
    cdef uint32_t mark = number << 16, tally
    for p in range(count):
        if <size_t>at[p] >= width:
            return BAD_INDEX
        tally = tallies[at[p]]
        tallies[at[p]] = (mark | <uint16_t>tally) + (tally < mark)
    return FINE


def add_rows(
    const index[::1] starts, const index[::1] columns, const value[::1] stored,
    const int64_t[::1] rows, const int32_t[::1] labels, const double[::1] weight, Rule rule,
    double[:, ::1] totals, double[::1] first_totals, uint32_t[::1] tallies,
):
    """Add these rows of a CSR matrix, which are sorted by class so that its totals stay in cache.

    Those of the first class, which another share may have too, go to `first_totals`. `tallies` is
    a zero for each column.
    """
    cdef Py_ssize_t i, j, p, row, first, last, count = rows.shape[0], width = totals.shape[1]
    cdef Py_ssize_t size = min(columns.shape[0], stored.shape[0])
    cdef uint32_t tallied = 0
    cdef Outcome outcome = FINE
    cdef double* spare = NULL
    cdef double* target
    with nogil:
        for i in range(count):
            if i + 8 < count:
                prefetch(&starts[rows[i + 8]], 0, 3)
                prefetch(&labels[rows[i + 8]], 0, 3)
                first, last = starts[rows[i + 3]], starts[rows[i + 3] + 1]
                if 0 <= first <= last <= size:
                    for p in range(first, min(last + 7, first + 128), 8):
                        prefetch(&columns[p], 0, 0)
                        prefetch(&stored[p], 0, 0)
            row = rows[i]
            first, last = starts[row], starts[row + 1]
            target = &first_totals[0] if labels[row] == labels[rows[0]] else &totals[labels[row], 0]
            if not 0 <= first <= last <= size:
                outcome = BAD_INDEX
            elif rule.binary and weight is None and all_above(&stored[first], last - first, rule.high):
                tallied += 1
                outcome = tally_row(&columns[first], last - first, width, tallied, &tallies[0])
            else:
                outcome = add_line(
                    &columns[first], &stored[first], last - first, width, rule, &spare, NULL, NULL,
                    1 if weight is None else weight[row], target,
                )
            if outcome != FINE:
                break
            if tallied and (tallied == 0xFFFF or i + 1 == count or labels[rows[i + 1]] != labels[row]):
                for j in range(width):
                    target[j] += <int32_t>(tallies[j] & 0xFFFFu)
                    tallies[j] = 0
                tallied = 0
        free(spare)
    return finish(outcome)


def add_columns(
    const index[::1] starts, const index[::1] rows, const value[::1] stored,
    Py_ssize_t first, Py_ssize_t last, const int32_t[::1] labels, const double[::1] weight,
    Rule rule, double[:, ::1] totals, double[::1] zeros,
):
    """Set the totals of these columns of a CSC matrix. `zeros` has room for each class."""
    cdef Py_ssize_t j, c, size = min(rows.shape[0], stored.shape[0])
    cdef Outcome outcome = FINE
    cdef double* spare = NULL
    cdef const double* weights = NULL if weight is None else &weight[0]
    with nogil:
        for j in range(first, last):
            if not 0 <= starts[j] <= starts[j + 1] <= size:
                outcome = BAD_INDEX
                break
            outcome = add_line(
                &rows[starts[j]], &stored[starts[j]], starts[j + 1] - starts[j], labels.shape[0],
                rule, &spare, &labels[0], weights, 1, &zeros[0],
            )
            if outcome != FINE:
                break
            for c in range(totals.shape[0]):
                totals[c, j] = zeros[c]
                zeros[c] = 0
        free(spare)
    return finish(outcome)


def add_dense(
    const value[:, :] X, const int32_t[::1] labels, const double[::1] weight, Rule rule,
    double[:, ::1] totals,
):
    """Add every row of a dense matrix."""
    cdef Py_ssize_t strip, i, j, columns = X.shape[1]
    # Unless rows are contiguous, so few columns are read at once that their cache lines last.
    cdef Py_ssize_t step = columns if X.strides[1] == sizeof(value) else 8
    cdef bint bad = False
    cdef double w
    cdef double* target
    with nogil:
        for strip in range((columns + step - 1) // step):
            for i in range(X.shape[0]):
                w = 1 if weight is None else weight[i]
                target = &totals[labels[i], 0]
                for j in range(strip * step, min(strip * step + step, columns)):
                    target[j] += w * amount(rule, X[i, j], &bad)
    return not bad


cdef inline double entropy(double p) noexcept nogil:
    """Of a coin, in bits."""
    return -(p * log(p) + (1 - p) * log1p(-p)) / log(2) if 0 < p < 1 else 0


cdef inline double function_of_share(bint is_entropy, double share) noexcept nogil:
    return entropy(share) if is_entropy else log(share)


cdef void add_weighted(
    bint is_entropy, const double* counts, Py_ssize_t n, double size, double prior, double* out
) noexcept nogil:
    """out += prior * f(counts / size). Most counts are small, and their f is found only once."""
    cdef double known[64]
    cdef Py_ssize_t j
    for j in range(64):
        known[j] = prior * function_of_share(is_entropy, j / size)
    for j in range(n):
        if 0 <= counts[j] < 64:
            out[j] += known[<int>counts[j]]
        else:
            out[j] += prior * function_of_share(is_entropy, counts[j] / size)


def score(
    const double[:, ::1] counts, const double[::1] sizes, const double[::1] frequency, str method,
    bint average, Py_ssize_t first, Py_ssize_t last, double[::1] out,
):
    """Score terms from the documents of each class that hold them. `out` starts as zeros.

    With A documents of a class of size S holding a term that is in F of all N:
    ig = H(F / N) - sum of S / N * H(A / S), which is H(term) - H(term | class)
    chi2 = N (A N - S F)^2 / (S (N - S) F (N - F))
    mi = log(A / S) - log(F / N)
    """
    cdef bint is_ig = method == "ig", is_chi2 = method == "chi2"
    cdef Py_ssize_t c, j, n = last - first
    cdef double total = sum(sizes), size, factor, x, f
    cdef const double* a
    cdef const double* found = &frequency[first]
    cdef double* result = &out[first]
    with nogil:
        for c in range(sizes.shape[0]):
            size, a = sizes[c], &counts[c, first]
            if size == 0:
                continue
            if is_ig or (average and not is_chi2):
                add_weighted(is_ig, a, n, size, size / total, result)
            elif not is_chi2:
                for j in range(n):
                    result[j] = max(result[j], a[j] / size)
            elif size < total:
                factor = (size / total if average else 1) / (size * (total - size))
                for j in range(n):
                    x = a[j] * total - size * found[j]
                    x *= x * factor
                    result[j] = result[j] + x if average else max(result[j], x)
        for j in range(n):
            f = found[j]
            if f == 0 or f == total:
                result[j] = 0
            elif is_ig:
                result[j] = max(entropy(f / total) - result[j], 0)
            elif is_chi2:
                result[j] *= total / (f * (total - f))
            elif average:
                result[j] -= log(f / total)
            else:
                result[j] = log(result[j] * total / f)
