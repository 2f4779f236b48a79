"""The ask-and-tell optimiser."""

import hashlib
import json
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy
from scipy.optimize import OptimizeResult

from pyneuro import _core
from pyneuro._base.files import PathLike, write_atomically
from pyneuro._base.types import Data, Floats
from pyneuro.swarm._objective import as_costs
from pyneuro.swarm._options import search_arguments
from pyneuro.swarm._space import read_space

FORMAT_VERSION = 1
_HEADER = "pyneuro.swarm"
_LOST = 1e101  # the core's violation for a point whose cost is not finite, and so on upwards


class Swarm:
    """A search that you drive: ask for points, evaluate them anywhere, and tell their costs.

    The parameters are those of `minimize`. Without `max_evals` the search never ends, and plans as
    if it had 2000 evaluations for each variable. It can be saved or pickled between any two calls,
    and then continues as it would have.

    Examples
    --------
    >>> swarm = Swarm([(-5, 5)] * 2, max_evals=2000, rng=0)
    >>> while not swarm.done:
    ...     points = swarm.ask()
    ...     swarm.tell((points**2).sum(axis=1))
    >>> swarm.result.fun < 1e-10
    True
    """

    def __init__(
        self,
        bounds: Any,
        *,
        method: str = "auto",
        n_particles: int = 30,
        max_evals: int | None = None,
        x0: Data = None,
        integrality: Data = None,
        rng: Any = None,
        **options: Any,
    ) -> None:
        space = read_space(bounds, x0, integrality)
        self._start(search_arguments(space, method, n_particles, max_evals, rng, options))

    def _start(self, arguments: dict[str, Any]) -> Self:
        self._arguments, self._asked = arguments, False
        self._search = _core.swarm.Search(**arguments)
        return self

    @property
    def done(self) -> bool:
        """Whether `max_evals` costs have been told."""
        return self._search.done

    @property
    def nfev(self) -> int:
        """How many costs have been told."""
        return self._search.evaluations

    def ask(self) -> Floats:
        """The points to evaluate next, a row for each. They stay the same until `tell`.

        There are at most `n_particles`. With "auto", their number varies.
        """
        if self.done:
            raise RuntimeError(f"The search is over, after {self.nfev} evaluations. See `result`.")
        self._asked = True
        return self._search.ask()

    def tell(self, costs: Data, violations: Data = None) -> None:
        """Give the cost of each point that was asked, in order. NaN marks one that has none.

        With constraints, `violations` says how far each point is from meeting them: 0 or less if
        it does.
        """
        if not self._asked:
            raise RuntimeError("tell needs the costs of the points from ask. Call ask first.")
        count = self._search.asked
        self._search.tell(
            as_costs(costs, count, "costs"),
            None if violations is None else as_costs(violations, count, "violations"),
        )
        self._asked = False

    @property
    def result(self) -> OptimizeResult:
        """The best point so far, as `minimize` reports it."""
        if not self.nfev:
            raise RuntimeError("There is no result before the first call of tell.")
        result = self._standing()
        result.history, evaluations = self._search.history()
        result.history_nfev = evaluations.astype(np.int64)
        return conclude(result, "max_evals" if self.done else "running", self._feasible())

    def _standing(self) -> OptimizeResult:
        """What a result holds, but for the parts that grow with the run."""
        x, cost, _ = self._search.best()
        return OptimizeResult(
            x=x, fun=cost, nfev=self.nfev, nit=self._search.steps, **self._tuned()
        )

    def _tuned(self) -> dict[str, float]:
        return dict(zip(("inertia", "c1", "c2"), self._search.coefficients or (), strict=False))

    def _feasible(self) -> bool:
        return self._search.best()[2] in (0, _LOST)

    def __getstate__(self) -> dict[str, Any]:
        return {"arguments": self._arguments, "asked": self._asked, "state": self._search.state()}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self._start(saved["arguments"])._search.restore(saved["state"])
        self._asked = bool(saved["asked"])

    def save(self, path: PathLike) -> None:
        """Write the search to a safetensors file. If that fails, an earlier file stays whole."""
        saved = self.__getstate__()
        state = saved.pop("state")
        text = json.dumps(saved | {"format_version": FORMAT_VERSION})
        header = {_HEADER: text, "sha256": _digest(text, state)}
        write_atomically(path, safetensors.numpy.save({"state": state}, header))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a search that `save` wrote. No code from the file is ever run."""
        Path(path).open("rb").close()  # the usual errors for a missing or unreadable file
        try:
            with safetensors.safe_open(path, framework="np") as file:
                header = file.metadata()
                text, state = header[_HEADER], file.get_tensor("state")
            saved = json.loads(text)
            if (version := saved["format_version"]) <= FORMAT_VERSION:
                if header["sha256"] != _digest(text, state):
                    raise ValueError("its checksum is wrong")
                swarm = object.__new__(cls)
                swarm.__setstate__(saved | {"state": state})
                return swarm
        except (safetensors.SafetensorError, LookupError, TypeError, ValueError) as error:
            raise ValueError(f"{path} is not a saved Swarm, or is damaged ({error}).") from None
        raise ValueError(
            f"{path} has format version {version}, and this pyneuro reads up to {FORMAT_VERSION}. "
            "Upgrade pyneuro to open it."
        )

    def __repr__(self) -> str:
        return f"<Swarm {self._arguments['method']!r} after {self.nfev} evaluations>"


def _digest(text: str, state: Floats) -> str:
    return hashlib.sha256(text.encode() + state.tobytes()).hexdigest()


_MESSAGES = {
    "max_evals": "The budget of evaluations is spent.",
    "goal": "The cost reached the goal.",
    "time_limit": "The time limit was reached.",
    "callback": "The callback stopped the search.",
    "running": "The search can go on.",
}


def conclude(result: OptimizeResult, reason: str, feasible: bool) -> OptimizeResult:
    """Add why the search stopped, and whether its point is of use."""
    result.stop_reason, result.message = reason, _MESSAGES[reason]
    result.success = bool(feasible and np.isfinite(result.fun))
    result.status = int(not result.success)
    if not result.success:
        missing = "had a finite cost" if feasible else "met the constraints with a finite cost"
        result.message = f"No point {missing}. {result.message}"
    return result
