"""Threads and instruction sets."""

import functools
import operator
from pathlib import Path
from typing import Any

import threadpoolctl

from pyneuro import __version__, _core


def set_num_threads(n: int | None) -> None:
    """Set how many threads pyneuro uses in this process. Results do not depend on it.

    `None` restores the default: `OMP_NUM_THREADS` if it is set, or else the CPUs that the process
    may use. `threadpoolctl.threadpool_limits` sets the same number for a block of code.
    """
    if n is not None and operator.index(n) < 1:
        raise ValueError(f"The number of threads must be at least 1, or None. Got {n}.")
    _core.set_num_threads(min(n or 0, 2**16))


def build_info() -> dict[str, Any]:
    """The version, compiler, instruction sets and number of threads, for a bug report."""
    return {
        "version": __version__,
        "compiler": _core.compiler,
        "isa": _core.active_isa(),
        "available_isas": _core.available_isas(),
        "num_threads": _core.num_threads(),
    }


def get_cmake_dir() -> str:
    """The C library's folder for `find_package(pyneuro)`: give it to CMake as `pyneuro_DIR`."""
    return str(Path(_core.__file__).parent / "lib" / "cmake" / "pyneuro")


@functools.cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  # so that its BLAS is among them

    return threadpoolctl.ThreadpoolController()


def one_blas_thread() -> Any:
    """A context for LAPACK calls, whose bits change with the number of threads."""
    return _thread_pools().limit(limits=1, user_api="blas")


class _PoolController(threadpoolctl.LibController):
    user_api = internal_api = "pyneuro"
    filename_prefixes = ("_core.",)
    check_symbols = ("pyneuro_num_threads",)

    def get_num_threads(self) -> int:
        return _core.num_threads()

    def set_num_threads(self, num_threads: int) -> None:
        _core.set_num_threads(num_threads)

    def get_version(self) -> str:
        return __version__


threadpoolctl.register(_PoolController)
