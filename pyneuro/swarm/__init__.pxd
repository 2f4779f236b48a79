# Hands a Cython function to pyneuro.swarm.minimize. Nothing needs to be linked.
#
#     from pyneuro.swarm cimport compiled
#
#     cdef double cost(int n, const double* x, void* data) noexcept nogil:
#         ...
#
#     objective = compiled(cost, NULL)

from cpython.pycapsule cimport PyCapsule_New, PyCapsule_SetContext

# The cost of the n numbers at x. Return NaN where there is none.
ctypedef double (*objective_function)(int n, const double* x, void* data) noexcept nogil


cdef inline object compiled(objective_function function, void* data):
    """A scipy.LowLevelCallable. `data` is passed to each call, and must outlive the search."""
    from scipy import LowLevelCallable

    capsule = PyCapsule_New(<void*>function, "double (int, double const *, void *)", NULL)
    PyCapsule_SetContext(capsule, data)
    return LowLevelCallable(capsule)
