"""The five signs of each interval between two polls: status, input, output, utilisation, protocol.

The rules for counters are those of the Interfaces Group MIB, RFC 2863.
"""

from typing import Any

import numpy as np
import pandas as pd

from pyneuro._base.types import Array, Floats
from pyneuro.faults import mib
from pyneuro.faults.pairs import Change, Pairs
from pyneuro.faults.polls import tidy_polls

# Each rate's counter, and the direction whose packets it is a share of.
RATES = {
    "in_errors": ("ifInErrors", "in"),
    "in_discards": ("ifInDiscards", "in"),
    "out_errors": ("ifOutErrors", "out"),
    "out_discards": ("ifOutDiscards", "out"),
    "unknown_protocols": ("ifInUnknownProtos", "in"),
}
SIGNS = ["down", "status_changed", *RATES, "utilisation"]

_WRAP = 2.0**32
_SMALLEST_PACKET = 20  # octets: an IP header
_ETHERNET_FRAME = 84  # octets that the smallest one takes on the wire
_STALE_SECONDS = 5  # agents answer from a cache


class _Remarks:
    """For each interval, the first reason not to trust it, and any number of notes."""

    def __init__(self, count: int) -> None:
        self.problem, self.note = np.full(count, "", object), np.full(count, "", object)
        self.trusted = np.ones(count, bool)

    def distrust(self, where: Any, reason: str) -> None:
        self.problem[where & self.trusted] = reason
        self.trusted &= ~where

    def add(self, where: Array, note: str) -> None:
        self.note[where] = [f"{old}; {note}" if old else note for old in self.note[where]]


def derive_signs(polls: pd.DataFrame, interval: float | None = None) -> pd.DataFrame:
    """The signs of each interface between each of its polls and the one before.

    Parameters
    ----------
    polls : DataFrame
        As from `read_polls`. Without a `time` column, the oldest comes first.
    interval : float or None
        The seconds between polls. It is needed if they have neither `time` nor sysUpTime.

    Returns
    -------
    DataFrame
        A row for each interval, and one for an interface with a single poll. `poll` is the position
        of the later poll in `polls`. `problem` says why the counters cannot be trusted, and then
        all that comes from them is missing. `note` says which signs could not be derived.
    """
    polls = tidy_polls(polls)
    if not len(polls):
        raise ValueError("There are no polls.")
    pairs = Pairs(polls)
    remarks = _Remarks(len(pairs))
    remarks.distrust(pairs.before == pairs.after, "it was polled only once")
    if not remarks.trusted.any():
        devices = polls[pairs.device].nunique() if pairs.device else 1
        raise ValueError(
            "Rates need two polls of one interface, but each is polled only once"
            + (f", on {devices} differently named devices." if devices > 1 else ".")
        )
    seconds = _elapsed(pairs, interval, remarks)
    remarks.distrust(
        pairs.differs("ifName") | pairs.differs("ifDescr") & ("ifName" not in polls),
        "its ifIndex now has another name",
    )
    remarks.distrust(
        pairs.differs("ifCounterDiscontinuityTime"), "ifCounterDiscontinuityTime changed"
    )
    status = _status(pairs, remarks)
    counted = _counted(pairs, seconds, remarks)
    for name, values in counted.items():
        values[~remarks.trusted] = pd.NA if name.endswith("octets") else np.nan
    return pd.DataFrame(
        {
            **_identity(pairs),
            "seconds": seconds,
            **status,
            **counted,
            "problem": pd.array(remarks.problem, "string"),
            "note": pd.array(np.where(remarks.trusted, remarks.note, ""), "string"),
        }
    )


def _identity(pairs: Pairs) -> dict[str, Any]:
    polls, columns = pairs.polls, {}
    if pairs.device:
        columns["device"] = polls[pairs.device]
    if "ifIndex" in polls:
        columns["ifIndex"] = polls["ifIndex"]
    for name in ("ifIndex", "ifDescr", "interface", "ifName"):  # each is better than the last
        if name in polls:
            texts = polls[name].astype("string").replace("", None)
            columns["interface"] = texts.fillna(columns.get("interface", ""))
    if "time" in polls:
        columns["time"] = polls["time"]
    return {name: column.array[pairs.after] for name, column in columns.items()} | {
        "poll": pairs.after
    }


def _elapsed(pairs: Pairs, interval: float | None, remarks: _Remarks) -> Floats:
    """By the agent's clock where there is one. The collector's then serves to notice a restart."""
    wall = np.full(len(pairs), np.nan if interval is None else interval, np.float64)
    if interval is not None and not 0 < interval < np.inf:
        raise ValueError(f"The interval must be a positive number of seconds. Got {interval}.")
    if pairs.clock is not None:
        if interval is not None:
            raise ValueError("The polls have their own times, so they take no interval.")
        wall = pairs.clock[pairs.after] - pairs.clock[pairs.before]
    before, after = pairs.numbers("sysUpTime")
    agent = (after - before) % _WRAP / 100
    seconds = np.where(np.isnan(agent), wall, agent)
    if np.isnan(seconds).all():
        raise ValueError(
            "The polls have neither sysUpTime nor a time column. Walk 1.3.6.1.2.1.1.3 too, or give "
            "the seconds between them with --interval (in Python, interval)."
        )
    # Times may be cut to the minute. After 497 days, sysUpTime wraps in step with them.
    agree = abs(agent - wall) <= np.minimum(60 + wall / 100, np.maximum(wall, 60))
    remarks.distrust(
        (after < before) & ~agree,
        "sysUpTime fell: the agent restarted, or the polls are out of order",
    )
    remarks.distrust(
        ~np.isnan(agent + wall) & ~agree,
        "sysUpTime disagrees with the time between the polls, as after a restart",
    )
    remarks.distrust(np.isnan(seconds), "a poll lacks sysUpTime")
    remarks.distrust(seconds == 0, "no time passed between the polls")
    return np.where(remarks.trusted, seconds, np.nan)


def _status(pairs: Pairs, remarks: _Remarks) -> dict[str, Array]:
    admin, (was, oper) = pairs.numbers("ifAdminStatus")[1], pairs.numbers("ifOperStatus")
    enabled, disabled = admin == mib.UP, admin > mib.UP
    up, not_up = oper == mib.UP, (oper > mib.UP) & (oper != mib.UNKNOWN)
    moved = pairs.differs("ifLastChange") | pairs.differs("ifOperStatus")
    # A restart, or an operator, moves the status too.
    moved &= remarks.trusted & ~pairs.differs("ifAdminStatus")
    changed = np.where(np.isnan(was + oper) | ~remarks.trusted, np.nan, moved)
    remarks.distrust(not_up & ~enabled & ~disabled, "it is not up, and there is no ifAdminStatus")
    remarks.add(~up & ~not_up & ~disabled, "no status")
    down = np.select([disabled | up, enabled & not_up], [0, 1], np.nan)
    return {"disabled": disabled, "down": down, "status_changed": changed}


def _speeds(pairs: Pairs) -> list[Floats]:
    """In bit/s, before and after. NaN if unknown."""
    speeds = []
    for low, high in zip(pairs.numbers("ifSpeed"), pairs.numbers("ifHighSpeed"), strict=True):
        # ifSpeed sticks at 2^32 - 1. Some agents let it wrap instead, or leave it 0.
        usable = (low > 0) & (low != _WRAP - 1) & ~(high * 1e6 > _WRAP)
        speeds.append(np.where(usable, low, np.where(high > 0, high * 1e6, np.nan)))
    return speeds


def _counter(pairs: Pairs, name: str) -> Change:
    return pairs.change(f"ifHC{name}").or_else(pairs.change(f"if{name}"))


def _packet_counters(pairs: Pairs, way: str) -> list[Change]:
    """Unicast first."""
    multicast, broadcast = (_counter(pairs, f"{way}{kind}castPkts") for kind in ("Multi", "Broad"))
    both = pairs.change(f"if{way}NUcastPkts")
    use = both.known & ~(multicast.known & broadcast.known)  # it is deprecated
    parts = zip((multicast, broadcast, both), (~use, ~use, use), strict=True)
    others = [Change(*(field * used for field in vars(part).values())) for part, used in parts]
    return [_counter(pairs, f"{way}UcastPkts"), *others]


def _counted(pairs: Pairs, seconds: Floats, remarks: _Remarks) -> dict[str, Any]:
    """All that comes from the counters."""
    speed_before, speed = _speeds(pairs)
    most_octets = np.fmax(speed_before, speed) / 8 * seconds
    most_frames = most_octets / _ETHERNET_FRAME
    slack = 1.05 + _STALE_SECONDS / seconds
    # A saturated ifSpeed alone still says that the link is fast.
    saturated = pairs.numbers("ifSpeed")[1] == _WRAP - 1
    octets_can_lap = (most_octets >= _WRAP) | (saturated & (seconds >= 8))
    failures = {sign: pairs.change(name) for sign, (name, _) in RATES.items()}
    result: dict[str, Any] = {}
    for way in ("In", "Out"):
        octets, packets = _counter(pairs, f"{way}Octets"), _packet_counters(pairs, way)
        lost = [change for sign, change in failures.items() if RATES[sign][1] == way.lower()]
        # A 32-bit counter that fell has wrapped, unless that takes more than the link could carry.
        limits = [(octets, most_octets * slack)]
        limits += [(change, np.fmin(most_frames * slack, _WRAP / 2)) for change in lost]
        limits += [
            (change, np.where(np.isnan(most_frames), _WRAP / 2, most_frames * slack))
            for change in packets
        ]
        for change, limit in limits:
            remarks.distrust(
                change.fell & (~change.narrow | (change.amount > limit)), "its counters were reset"
            )
        could_hold = np.fmin(
            most_frames, np.where(octets.narrow, np.nan, octets.floats()) / _SMALLEST_PACKET
        )
        remarks.distrust(
            (octets.narrow & octets_can_lap) | (packets[0].narrow & (could_hold >= _WRAP)),
            "its 32-bit counters could have wrapped unseen: poll more often, or walk ifXTable too",
        )
        delivered = packets[0].floats() + sum(change.amount for change in packets[1:])
        failed = sum(change.amount.astype(np.float64) for change in lost)
        # Input counts only what was delivered. Output includes what failed, or should.
        total = delivered + failed if way == "In" else np.maximum(delivered, failed)
        result[f"{way.lower()}_packets"] = total
        result[f"{way.lower()}_octets"] = pd.arrays.IntegerArray(
            octets.amount.copy(), ~octets.known
        )
        result[f"{way.lower()}_bps"] = 8 * octets.floats() / seconds

    for sign, (_, way) in RATES.items():
        result[sign] = failures[sign].floats() / np.maximum(result[f"{way}_packets"], 1)
    half_duplex = pairs.numbers("dot3StatsDuplexStatus")[1] == mib.HALF_DUPLEX
    inward, outward = result["in_bps"], result["out_bps"]
    used = np.where(half_duplex, inward + outward, np.maximum(inward, outward)) / speed
    for where, reason in (
        (np.isnan(speed), "its speed is not known"),
        (abs(speed - speed_before) > 0, "its speed changed"),
        (used > slack, "it carried more than its stated speed"),
        (np.isnan(used) & ~np.isnan(speed), "its octets are not counted"),
    ):
        remarks.add(where, f"no utilisation, as {reason}")
        used[where] = np.nan
    for sign in RATES:
        remarks.add(np.isnan(result[sign]), f"no rate of {sign.replace('_', ' ')}")
    signs = [result.pop(sign) for sign in RATES] + [used]
    remarks.distrust(np.isnan(signs).all(0), "the polls have too few of its counters")
    return dict(zip([*RATES, "utilisation"], signs, strict=True)) | result
