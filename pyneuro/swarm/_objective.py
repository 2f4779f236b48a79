"""Turns each kind of objective into one that the core can call, here or on workers."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from scipy import LowLevelCallable

from pyneuro import _core
from pyneuro._base.types import Floats
from pyneuro.swarm.functions import NativeFunction

OfRows: TypeAlias = Callable[[Floats], Floats]

_WIDE = "long|long long|ssize_t|Py_ssize_t|size_t|unsigned long|intptr_t|npy_intp|int64_t"
_SIGNATURE = re.compile(
    rf"double \((?:int|(?P<wide>{_WIDE})), (?:double|double const|const double) \*"
    r"(?P<data>, void \*)?\)"
)


def as_costs(answer: Any, count: int, what: str = "The objective's result") -> Floats:
    """One real number for each of `count` points."""
    values = np.asanyarray(answer)
    if values.dtype.kind == "O" and not any(v is None or isinstance(v, str) for v in values.flat):
        values = values.astype(np.float64)  # such as Decimal or Fraction
    if values.dtype.kind not in "fiub":
        raise TypeError(f"{what} must be real numbers. Got {answer!r:.80}.")
    if values.size != count or values.squeeze().ndim > 1:
        wanted = "one number" if count == 1 else f"({count},): a number for each row of points"
        raise ValueError(f"{what} has shape {values.shape}, but must be {wanted}.")
    return np.require(
        np.ma.filled(values.astype(np.float64), np.nan).reshape(count), None, ("C", "E")
    )


@dataclass(frozen=True)
class Objective:
    native: _core.swarm.Cost
    of_rows: OfRows  # it may overwrite the rows


@dataclass(frozen=True)
class _WithArguments:
    function: Callable[..., Any]
    args: tuple[Any, ...]

    def __call__(self, x: Floats) -> Any:
        return self.function(x, *self.args)


class _SquareChecked:
    """Splits the first batch if it has as many points as variables.

    A function that takes points as columns, as SciPy's do, then gives a shape error. On a square
    batch it would give nonsense.
    """

    def __init__(self, function: Callable[[Floats], Any]) -> None:
        self._function, self._checked = function, False

    def __call__(self, rows: Floats) -> Any:
        if self._checked or len(rows) != rows.shape[1] or len(rows) == 1:
            return self._function(rows)
        self._checked = True
        return np.concatenate([as_costs(self._function(p), len(p)) for p in (rows[:-1], rows[-1:])])


@contextmanager
def open_objective(
    fun: Any, args: Any, vectorized: bool, workers: Any, dims: int, particles: int
) -> Iterator[Objective]:
    """The objective, with any worker processes running for as long as it is open."""
    if not callable(workers):
        if not isinstance(workers, Integral) or not (int(workers) >= 1 or workers == -1):
            raise ValueError(
                f"workers must be a count, -1 for all CPUs, or a map. Got {workers!r}."
            )
        workers = _core.num_threads() if workers == -1 else int(workers)
    args = args if isinstance(args, tuple) else (args,)
    if isinstance(fun, LowLevelCallable | NativeFunction) and args:
        raise ValueError("A compiled objective takes no args. Use LowLevelCallable's user_data.")
    if isinstance(fun, LowLevelCallable):
        native = _compiled(fun, workers)
        yield Objective(native, native.of_rows)
    elif isinstance(fun, NativeFunction) and not callable(workers):
        native = _core.swarm.test_cost(fun.name, dims)
        yield Objective(native, native.of_rows)
    elif not callable(fun):
        raise TypeError(f"fun must be a function or a scipy.LowLevelCallable. Got {fun!r:.80}.")
    else:
        fun = _WithArguments(fun, args) if args else fun
        if vectorized and particles == dims:
            fun = _SquareChecked(fun)
        if workers == 1:
            yield _in_process(fun, vectorized)
        elif callable(workers):
            yield _from_rows(partial(_mapped, workers, partial(_costs_of, fun, vectorized)))
        else:
            with _process_pool(fun, vectorized, workers) as of_rows:
                yield _from_rows(of_rows)


def _compiled(fun: LowLevelCallable, workers: Any) -> _core.swarm.Cost:
    if callable(workers):
        raise ValueError("A LowLevelCallable runs on threads, so workers must be a count.")
    if not (match := _SIGNATURE.fullmatch(fun.signature)):
        raise ValueError(
            "A compiled objective must be 'double (int n, double *x)' or "
            f"'double (int n, double *x, void *data)'. Got {fun.signature!r}."
        )
    capsule = tuple.__getitem__(fun, 0)  # where SciPy's own C code finds it
    return _core.swarm.compiled_cost(
        capsule, bool(match["wide"]), bool(match["data"]), min(workers, 2**16)
    )


def _costs_of(fun: Callable[[Floats], Any], vectorized: bool, rows: Floats) -> Floats:
    if vectorized:
        return as_costs(fun(rows.copy()), len(rows))
    return np.concatenate([as_costs(fun(row.copy()), 1) for row in rows])


def _in_process(fun: Callable[[Floats], Any], vectorized: bool) -> Objective:
    native = (
        _core.swarm.vectorised_cost(fun, as_costs)
        if vectorized
        else _core.swarm.plain_cost(fun, as_costs)
    )
    return Objective(native, partial(_costs_of, fun, vectorized))


def _from_rows(of_rows: OfRows) -> Objective:
    return Objective(_core.swarm.vectorised_cost(of_rows, as_costs), of_rows)


def _mapped(
    map_like: Callable[[OfRows, list[Floats]], Iterable[Any]],
    of_rows: OfRows,
    rows: Floats,
    n_parts: int | None = None,
) -> Floats:
    parts = np.array_split(rows, min(n_parts or len(rows), len(rows)))
    # Dask's map gives futures.
    answers = [a.result() if hasattr(a, "result") else a for a in map_like(of_rows, parts)]
    if len(answers) != len(parts):
        raise ValueError(f"workers gave {len(answers)} results for {len(parts)} points.")
    return np.concatenate(answers)


_worker_objective: OfRows  # set in each worker process, so that it is sent only once


def _adopt(of_rows: OfRows) -> None:
    global _worker_objective
    _worker_objective = of_rows


def _work(rows: Floats) -> Floats:
    return _worker_objective(rows)


@contextmanager
def _process_pool(fun: Any, vectorized: bool, workers: int) -> Iterator[OfRows]:
    # Unlike the standard library's pool, loky's takes lambdas and a notebook's functions.
    from joblib import wrap_non_picklable_objects  # type: ignore[import-untyped]
    from joblib.externals.loky import ProcessPoolExecutor  # type: ignore[import-untyped]

    of_rows = wrap_non_picklable_objects(partial(_costs_of, fun, vectorized), keep_wrapper=False)
    pool = ProcessPoolExecutor(workers, initializer=_adopt, initargs=(of_rows,))
    try:
        # More parts than workers even out calls that take unequal times.
        yield partial(_mapped, pool.map, _work, n_parts=workers * (1 if vectorized else 4))
    finally:
        pool.shutdown(kill_workers=True)
