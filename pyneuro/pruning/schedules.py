"""How many channels a round cuts, and which."""

import heapq
import math
from numbers import Integral, Real

from torch import Tensor

from pyneuro._base.arguments import require_whole
from pyneuro.pruning.cutting import Cuts
from pyneuro.pruning.groups import Group

_DEFAULT_SHARES = {"adaptive": 0.25, "fixed": 0.125}
_VECTOR = 8  # float32 values in an AVX2 register, and a multiple that tensor cores take


class Schedule:
    """A cut is a share of each layer's width, or a number of channels in the whole network."""

    def __init__(
        self, kind: str, cut: float | None, threshold: float, shrink: float, round_to: int | None
    ) -> None:
        if kind not in _DEFAULT_SHARES:
            raise ValueError(f"schedule must be 'adaptive' or 'fixed'. Got {kind!r}.")
        self.is_adaptive, self.threshold, self.shrink = kind == "adaptive", threshold, shrink
        self.cut = _DEFAULT_SHARES[kind] if cut is None else cut
        self.is_count = isinstance(self.cut, Integral)
        self.round_to = (1 if self.is_count else _VECTOR) if round_to is None else round_to
        if not isinstance(self.cut, Real) or not 0 < self.cut < (math.inf if self.is_count else 1):
            raise ValueError(f"cut must be a share below 1, or a whole number from 1. Got {cut!r}.")
        if not (0 <= threshold <= 1 and 0 < shrink <= 1):
            raise ValueError("threshold must be from 0 to 1, and shrink above 0 and at most 1.")
        require_whole("round_to", self.round_to, 1)
        self._first_widths: dict[str, int] = {}
        self._kept: float = 1.0  # the share of its first width that each layer aims at
        self._reference: float | None = None

    def observe(self, accuracy: float) -> None:
        """Cut less from now on, if accuracy has fallen too far since the cut last changed."""
        if self._reference is None:
            self._reference = accuracy
        elif self.is_adaptive and self._reference - accuracy > self.threshold:
            self.cut, self._reference = self.cut * self.shrink, accuracy

    def begin_round(self, groups: list[Group]) -> None:
        for group in groups:
            self._first_widths.setdefault(group.name, group.width)
        # Rounding may leave every width as it is. Such a round would be wasted, so aim further.
        while not self.is_count and any(map(self._spare_units, groups)):
            share = max(self.cut, 1e-3)
            self._kept -= share * (self._kept if self.is_adaptive else 1)
            if self._kept <= 1e-9 or any(map(self._units_over_aim, groups)):
                break

    def choose(self, groups: list[Group], importances: dict[str, Tensor]) -> Cuts:
        """This round's channels. There are none when no layer can be narrower."""
        ranked = {group.name: importances[group.name].sort(stable=True) for group in groups}
        if self.is_count:
            counts = self._least_important(groups, {n: r.values for n, r in ranked.items()})
        else:
            counts = {group.name: self._units_over_aim(group) for group in groups}
        return {
            group.name: group.channels_of(ranked[group.name].indices[:count].tolist())
            for group in groups
            if (count := counts[group.name])
        }

    def _rounded(self, group: Group, n_units: float) -> int:
        """The fewest units, from `n_units` up, that make a width which runs well."""
        step = math.lcm(self.round_to, group.parts) // group.parts
        # One channel a part would turn a grouped convolution into a depthwise one.
        whole = max(math.ceil(n_units - 1e-6), 1 if group.parts == 1 else 2)
        return whole if whole <= step else math.ceil(whole / step) * step

    def _spare_units(self, group: Group) -> int:
        return max(group.n_units - self._rounded(group, 0), 0)

    def _units_over_aim(self, group: Group) -> int:
        if self._kept <= 1e-9:
            return 0
        aim = self._first_widths[group.name] / group.parts * self._kept
        return max(group.n_units - self._rounded(group, aim), 0)

    def _least_important(self, groups: list[Group], ranked: dict[str, Tensor]) -> dict[str, int]:
        counts = dict.fromkeys(ranked, 0)
        offers: list[tuple[float, int, int]] = []

        def offer(index: int) -> None:
            group = groups[index]
            gone = counts[group.name]
            left = group.n_units - gone
            for n_units in range(left - 1, 0, -1):  # down to the next width that runs well
                if self._rounded(group, n_units) == n_units:
                    cost = ranked[group.name][gone : gone + left - n_units].mean().item()
                    heapq.heappush(offers, (cost, index, left - n_units))
                    return

        for index in range(len(groups)):
            offer(index)
        wanted = max(round(self.cut), 1)
        while wanted > 0 and offers:
            _, index, n_units = heapq.heappop(offers)
            counts[groups[index].name] += n_units
            wanted -= n_units * groups[index].parts
            offer(index)
        return counts
