"""Labelled polls of imagined interfaces. They hold what is assumed here, and no measurement."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyneuro._base.randomness import RandomState, draw_seed
from pyneuro._base.types import Array, Floats

FAULTS = ("healthy", "interface fault", "unstable network", "congestion", "protocol mismatch")


@dataclass(frozen=True)
class Conditions:
    """What a simulated network is like.

    Attributes
    ----------
    healthy : float
        The share of healthy interfaces. The four faults share the rest equally.
    load : float
        The median utilisation of an interface that is not congested.
    severity, noise : float
        Factors on the losses that faults cause, and on those that every interface has.
    packet_octets : (low, high)
        The range of an interface's mean packet size.
    speeds, intervals : sequence of float
        In bit/s and in seconds. Each interface gets one of each.
    absent : float
        The share of agents without a speed, and likewise of those without ifInUnknownProtos.
    """

    healthy: float = 0.4
    load: float = 0.03
    severity: float = 1.0
    noise: float = 1.0
    packet_octets: tuple[float, float] = (150, 1200)
    speeds: Sequence[float] = (1e7, 1e8, 1e9, 1e10)
    intervals: Sequence[float] = (10, 60, 300)
    absent: float = 0.15

    def __post_init__(self) -> None:
        sizes = np.r_[self.load, self.severity, self.packet_octets, self.speeds, self.intervals]
        shares = np.array([self.healthy, self.absent])
        if not ((sizes > 0).all() and self.noise >= 0 and (abs(shares - 0.5) <= 0.5).all()):
            raise ValueError(f"Shares must be from 0 to 1, and the rest positive. Got {self}.")


class _Dice:
    """One draw for each interface."""

    def __init__(self, count: int, random_state: RandomState) -> None:
        self.count, self.rng = count, np.random.default_rng(draw_seed(random_state))

    def chance(self, probability: float) -> Array:
        return self.rng.random(self.count) < probability

    def between(self, low: float, high: float) -> Floats:
        return self.rng.uniform(low, high, self.count)

    def decades(self, low: float, high: float) -> Floats:
        return np.exp(self.between(np.log(low), np.log(high)))


def simulate(
    n_interfaces: int = 1000, conditions: Conditions | None = None, random_state: RandomState = None
) -> pd.DataFrame:
    """Two polls of each of so many interfaces. The column `fault` holds one of `FAULTS`."""
    if n_interfaces < 1:
        raise ValueError(f"n_interfaces must be at least 1. Got {n_interfaces}.")
    given, dice = conditions or Conditions(), _Dice(n_interfaces, random_state)
    rng, n = dice.rng, n_interfaces
    fault = rng.choice(len(FAULTS), n, p=[given.healthy, *[(1 - given.healthy) / 4] * 4])
    healthy, faulty, unstable = fault == 0, fault == 1, fault == 2
    speed, seconds = rng.choice(given.speeds, n), rng.choice(given.intervals, n)
    down = faulty & dice.chance(0.4)
    flapping = unstable & dice.chance(0.6)
    moved = flapping | (down & dice.chance(0.3)) | (healthy & dice.chance(0.02))
    counts_protocols = ~dice.chance(given.absent)
    counts = _traffic(
        dice, given, fault, flapping, speed * seconds / 8 * (~down | moved), seconds * ~down
    )
    # An agent that does not count unknown protocols drops them as discards, as Linux does.
    counts["ifInDiscards"] += counts["ifInUnknownProtos"] * ~counts_protocols

    def twice(before: Any, after: Any, known: Any = True) -> Any:
        values = np.r_[np.broadcast_to(before, n), np.broadcast_to(after, n)].astype(np.uint64)
        return pd.arrays.IntegerArray(values, ~np.tile(np.broadcast_to(known, n), 2))

    uptime = rng.integers(10**5, 3 * 10**9, n)
    stated = speed * ~dice.chance(given.absent)
    polls = {
        "sysUpTime": twice(uptime, uptime + np.rint(100 * seconds)),
        "ifIndex": twice(*[np.arange(1, n + 1)] * 2),
        "ifSpeed": twice(*[np.minimum(stated, 2**32 - 1)] * 2),
        "ifHighSpeed": twice(*[np.rint(stated / 1e6)] * 2),
        "ifAdminStatus": twice(1, 1),
        "ifOperStatus": twice(1 + (down & ~moved), 1 + down),
        "ifLastChange": twice(0, moved * (uptime + np.rint(50 * seconds))),
    }
    for name, count in counts.items():
        size = 2**62 if "HC" in name else 2**32
        start = rng.integers(size, size=n)
        end = start + count if "HC" in name else (start + np.minimum(count, 2**30)) % size
        polls[name] = twice(start, end, counts_protocols | (name != "ifInUnknownProtos"))
    return pd.DataFrame(polls).assign(fault=np.tile(np.array(FAULTS)[fault], 2))


def _traffic(
    dice: _Dice, given: Conditions, fault: Array, flapping: Array, capacity: Floats, seconds: Floats
) -> dict[str, Array]:
    """What each counter gains. `capacity` is in octets, and `seconds` is the time spent up."""
    rng, n = dice.rng, dice.count
    healthy, faulty, unstable, congested, mismatched = (fault == i for i in range(len(FAULTS)))
    load = np.minimum(given.load * rng.lognormal(0, 2, n), dice.between(0.5, 0.9))
    load *= np.where(dice.chance(0.2) & (healthy | flapping), dice.decades(1e-7, 1e-2), 1)  # idle
    bursts = dice.chance(0.3)  # which overflow a queue while the mean load stays moderate
    load = np.where(congested, np.where(bursts, dice.between(0.2, 0.8), dice.between(0.8, 1)), load)
    busier = np.where(congested, dice.chance(0.8), dice.chance(0.5))  # whether that is the output
    broken = rng.choice(["In", "Out", "both"], n, p=[0.55, 0.2, 0.25])

    def loss(where: Array, low: float, high: float) -> Floats:
        return where * given.severity * dice.decades(low, high)

    counts = {}
    for way, outward in (("In", False), ("Out", True)):
        octets = capacity * load * np.where(busier == outward, 1, dice.decades(0.02, 1))
        packets = rng.poisson(octets / dice.between(*given.packet_octets))
        errors = given.noise * dice.chance(0.3) * dice.decades(1e-9, 3e-5)
        errors += loss(faulty & np.isin(broken, [way, "both"]), 1e-4, 0.1)
        discards = given.noise * dice.chance(0.4) * dice.decades(1e-8, 1e-4)
        discards += loss(congested & (busier == outward) & (bursts | dice.chance(0.9)), 1e-4, 0.1)
        # An unstable network loses packets in every way and both directions, unless it only flaps.
        lossy = unstable & (~flapping | dice.chance(0.5))
        errors += loss(lossy, 1e-5, 1e-2)
        discards += loss(lossy, 1e-5, 1e-2)
        lost = {"Errors": errors, "Discards": discards}
        if not outward:
            lost["UnknownProtos"] = loss(mismatched, 1e-3, 0.3)
        failed = {
            kind: rng.binomial(packets, np.minimum(rate, 1 / 3)) for kind, rate in lost.items()
        }
        counts[f"ifHC{way}Octets"] = octets.astype(np.int64) * (packets > 0)
        counts[f"ifHC{way}UcastPkts"] = packets - (0 if outward else sum(failed.values()))
        counts |= {f"if{way}{kind}": count for kind, count in failed.items()}
    # In packets a second: neighbours announce themselves in protocols that need not be known.
    chatter = given.noise * dice.chance(0.4) * dice.decades(0.01, 1)
    chatter += loss(mismatched, 1, 100)  # a mismatched neighbour talks whatever the load
    counts["ifInUnknownProtos"] += rng.poisson(chatter * seconds)
    return counts
